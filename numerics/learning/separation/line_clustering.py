"""A start for sparse sources when noise fills a direction of the data: the lines of the loudest samples.

Whitening makes that direction as strong as any. A rotation then spends an atom on the noise, and drops a true
one. But a loud sample of sparse sources lies near the line of one atom, and lines need not be orthogonal.
"""

import numpy as np

from numerics.learning.whitening import Singles
from theory.core.arrays import Floats

LOUDEST = 0.15
"""The share of the samples that is looked at."""
STEPS = 4
CANDIDATES = 100
NEEDLESS = 0.35
"""A line is needless if the nearness falls without it by less than this share of what it does for most."""


def along_lines(Z: Singles, atoms: Floats) -> Floats | None:
    """Atoms along the K lines nearest to the loudest of the white samples Z, found from the given atoms.

    Nearness is the sum over those samples of cos⁴ of the angle to the nearest line. The line that adds least
    to it is tried afresh among the samples that the others leave far away. The result is None if a line is
    still needless, as when there are fewer sources than channels.
    """
    squares = np.einsum("ki,ki->i", Z, Z)
    loud = np.flatnonzero(squares >= max(np.quantile(squares, 1 - LOUDEST), 1e-20))
    units = Z[:, loud] / np.sqrt(squares[loud])
    lines, shares = _settled(units, atoms / np.linalg.norm(atoms, axis=0))
    others = np.delete(lines, shares.argmin(), axis=1)
    nearness = _fourth(others.T @ units).max(axis=0)
    far = units[:, np.argsort(nearness)[:CANDIDATES]]
    gains = np.maximum(_fourth(far.T @ units) - nearness, 0).sum(axis=1)
    fresh, fresh_shares = _settled(units, np.column_stack([others, far[:, gains.argmax()]]))
    lines = fresh if fresh_shares.sum() > shares.sum() else lines
    near = _fourth(lines.T.astype(np.float32) @ units)
    own = np.bincount(near.argmax(axis=0), np.diff(np.sort(near, axis=0)[-2:], axis=0)[0], len(shares))
    if own.min() < NEEDLESS * np.median(own):
        return None
    # The lengths for which sources of variance 1 come nearest to the samples' covariance, which is I.
    variances = np.linalg.solve(np.square(lines.T @ lines) + 1e-3 * np.eye(len(shares)), np.ones(len(shares)))
    scaled: Floats = lines * np.sqrt(np.clip(variances, 0.2, 1))
    return scaled


def _settled(units: Singles, lines: Floats) -> tuple[Floats, Singles]:
    """The lines after some steps towards the samples that are nearest to each, and each one's nearness."""
    for _ in range(STEPS):
        cosines = lines.T.astype(np.float32) @ units
        weights = _fourth(cosines)
        weights *= weights == weights.max(axis=0)
        lines = units @ (weights * cosines).T + 1e-6 * lines  # a line with no sample stays
        lines /= np.linalg.norm(lines, axis=0)
    return lines, weights.sum(axis=1)


def _fourth(cosines: Singles) -> Singles:
    return np.square(np.square(cosines))
