"""Exact coincidences among nonzero coefficients, which continuous independent amplitudes never have.

Magnitudes tie when amplitudes are discrete, or were rounded before they were rescaled. Ratios tie when
samples lie on a hyperplane that the dictionary lacks. The same cause can also produce zeros.
"""

import numpy as np

from numerics.data.coefficients import Coefficients
from theory.core.arrays import Floats


def count_tied_samples(coefficients: Coefficients) -> Floats:
    """For each atom, count the samples that share a magnitude or a ratio with another, in excess of chance.

    The ratio is to the atom that is most rarely seen without this one, since a false hyperplane that mixes
    two atoms contains hardly any sample of the second.

    >>> A = np.random.default_rng(0).normal(size=(100, 2))
    >>> A[:, 1] = np.sign(A[:, 1])
    >>> count_tied_samples(Coefficients.from_exact(A)).tolist()
    [0.0, 98.0]
    """
    is_zero, tolerance_ratios = coefficients.is_zero, coefficients.tolerance_ratios
    support = (~is_zero).astype(np.float32)
    cooccurrence = support @ support.T / np.maximum(support.sum(axis=1), 1)
    np.fill_diagonal(cooccurrence, -1)
    partners = cooccurrence.argmax(axis=1)

    magnitudes = np.abs(coefficients.beta.T, order="C")
    widths = coefficients.noise.sum() * coefficients.gains / np.maximum(magnitudes.sum(axis=1), 1e-140)
    with np.errstate(invalid="ignore"):
        magnitudes *= support / support  # NaN marks the zeros
    ratios = magnitudes / magnitudes[partners]
    ties = np.zeros(len(is_zero))
    for k in _find_clustered_rows(magnitudes, widths):
        ties[k] = _count_excess_ties(magnitudes[k], tolerance_ratios[k])
    for k in _find_clustered_rows(ratios, widths + widths[partners]):
        min_ratios = np.minimum(tolerance_ratios[k], tolerance_ratios[partners[k]])
        ties[k] = max(ties[k], _count_excess_ties(ratios[k], min_ratios))
    return ties


def _find_clustered_rows(values: Floats, widths: Floats) -> list[int]:
    """Return the rows with several adjacent values within their relative width. Most rows have none."""
    values = np.sort(values, axis=1)
    close = values[:, 1:] <= values[:, :-1] * (1 + widths[:, None])
    return [int(k) for k in np.flatnonzero(np.count_nonzero(close, axis=1) > 2)]


def _count_excess_ties(values: Floats, ratios: Floats) -> float:
    """Count the values with a neighbour within one tolerance, minus those with one in the next tolerance.

    Under a density both are equally likely. A value's tolerance is value / ratio, and NaN marks no value.
    """
    valid = np.flatnonzero(~np.isnan(values))
    order = valid[np.argsort(values[valid])]
    values, ratios = values[order], ratios[order]
    first, second = (np.searchsorted(values, values * (1 + scale / ratios), "right") for scale in (1, 2))
    inner, outer = first - np.arange(1, len(values) + 1), second - first
    tied = np.count_nonzero(inner > 2 * outer + 3 * np.sqrt(outer))
    baseline = np.count_nonzero(outer > 2 * inner + 3 * np.sqrt(inner))
    return max(tied - baseline - 4 * (2 * baseline) ** 0.5 - 1, 0)
