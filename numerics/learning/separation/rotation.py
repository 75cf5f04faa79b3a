"""Starts: rotations of the white samples under which each coefficient piles up at one value.

Each is a symmetric fixed-point iteration from a random rotation, as in FastICA: every row of W takes a
Newton step on a contrast, and W returns to the nearest rotation. A start is W with the modes of W z.
"""

from collections.abc import Iterator

import numpy as np

from numerics.learning.whitening import Singles, mean_products, single
from theory.core.arrays import Floats

TOLERANCE = 2e-3
"""On 1 - cos of the largest turn of a row in one step."""


def starts(Z: Singles, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
    """The starts worth trying on the K×n white samples Z, the most promising first."""
    K, n = Z.shape
    energy = np.einsum("ki,ki->i", Z, Z) - (K + 2)
    skew = Z @ energy / n  # the sum of the coefficients' directions, each times its skewness
    skewed = n * skew @ skew > 3 * np.mean(energy**2 * (energy + K + 2))
    kinds = [_very_sparse, _sparse] if very_sparse(Z) else [_sparse, _very_sparse]
    if skewed:
        kinds.insert(kinds.index(_sparse), _one_sided)
    for kind in *kinds, _barely_sparse:
        yield kind(Z, np.linalg.qr(rng.standard_normal((K, K)))[0])


def very_sparse(Z: Singles) -> bool:
    """Whether few sources are loud in each of the white samples Z.

    The variance of the squared length over K is 2 for Gaussian samples, and 2K / s for s Gaussian sources.
    """
    return bool(np.einsum("ki,ki->i", Z, Z).var() / len(Z) > 7)


def by_kurtosis(Z: Singles) -> Floats:
    """The rotation of the white samples Z with extreme kurtoses, which has no false optimum in the limit."""
    W: Floats = np.linalg.qr(np.random.default_rng(0).standard_normal((len(Z), len(Z))))[0]
    Z = Z - Z.mean(axis=1, keepdims=True)
    for _ in range(40):
        Y = single(W) @ Z
        W, settled = _turn(W, mean_products(Y * Y * Y, Z) - 3 * W)
        if settled:
            break
    return W


def _sparse(Z: Singles, W: Floats) -> tuple[Floats, Floats]:
    """A wide kernel sees the piles from far, and a narrower one sees faint piles."""
    return _pile_up(Z, *_pile_up(Z, W, np.zeros(len(W)), 1.3, 10 + len(W) ** 2 // 20), 0.5, 40)


def _very_sparse(Z: Singles, W: Floats) -> tuple[Floats, Floats]:
    """So wide a kernel measures kurtosis. Narrow ones mistake a mixture of rare atoms for an atom."""
    return _pile_up(Z, W, np.zeros(len(W)), 3.0, 40, either_sign=True)


def _barely_sparse(Z: Singles, W: Floats) -> tuple[Floats, Floats]:
    return _pile_up(Z, *_pile_up(Z, W, np.zeros(len(W)), 0.6, 60), 0.35, 100)


def _one_sided(Z: Singles, W: Floats) -> tuple[Floats, Floats]:
    """The contrast y³ turns each coefficient's long tail to the right, so its zero is left of its mean."""
    for _ in range(30):
        W, settled = _turn(W, mean_products(np.square(single(W) @ Z), Z))
        if settled:
            break
    return _pile_up(Z, W, np.full(len(W), -0.5), 0.35, 5)


def _pile_up(
    Z: Singles, W: Floats, modes: Floats, width: float, steps: int, *, either_sign: bool = False
) -> tuple[Floats, Floats]:
    """Raise mean exp(-(y - mode)² / 2 width²) for each coefficient y, while its mode follows the mean shift.

    With `either_sign`, lower it instead where it is below a Gaussian's: that finds amplitudes such as ±1.
    """
    n, unit = Z.shape[1], width * np.sqrt(2)
    for _ in range(steps):
        U = single(W / unit) @ Z
        U -= single(modes / unit)
        kernel = np.square(U)
        np.exp(np.negative(np.minimum(kernel, 50, out=kernel), out=kernel), out=kernel)
        height = kernel.sum(axis=1) / n + 1e-6
        kernel *= U
        curvature = height - 2 * np.vecdot(kernel, U) / n
        modes = modes + unit * kernel.sum(axis=1) / n / np.maximum(curvature, height / 3)
        target = curvature[:, None] * W - unit * mean_products(kernel, Z)
        if not either_sign:
            target -= 2 * np.minimum(np.vecdot(target, W), 0)[:, None] * W
        W, settled = _turn(W, target, keep_signs=True)
        if settled:
            break
    return W, modes


def _turn(W: Floats, target: Floats, *, keep_signs: bool = False) -> tuple[Floats, bool]:
    """The rotation nearest to `target`, and whether it is close to W."""
    left, _, right = np.linalg.svd(target)
    turned = left @ right
    cosines = np.vecdot(turned, W)
    if keep_signs:
        turned *= np.copysign(1, cosines)[:, None]
    return turned, bool(1 - np.abs(cosines).min() < TOLERANCE)
