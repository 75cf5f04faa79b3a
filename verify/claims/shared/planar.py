"""Samples in the plane, where sharp minima can be computed exactly and listed. No claim is defined here."""

import numpy as np
from sympy import Expr

from theory.core.arrays import Array, Floats

ANGLE_TOLERANCE = 1e-9


def compute_dual_norm(beta: Array, mu: float | Expr) -> float | Expr:
    """Return b for the n×2 coefficients `beta` of atoms with inner product `mu`, in the arithmetic given.

    Adding w times the other row of inv(D) to row k changes Σ_i ||β_i||₁ by |w| kink + w slope + O(w²). The
    dictionary is a sharp minimum when |slope| < kink for both rows, and b is the larger |slope| / kink.

    >>> float(compute_dual_norm(np.array([[1, 0], [0, 1], [1, 1], [1, -1]]), 0.25))
    0.75
    """
    ratios = []
    for beta_k, beta_other in (beta.T, beta.T[::-1]):
        slope = beta_other @ np.sign(beta_k) - mu * abs(beta_other).sum()
        ratios.append(abs(slope) / abs(beta_other[beta_k == 0]).sum())
    return max(ratios)


def find_sharp_minima(X: Floats) -> list[tuple[Floats, float]]:
    """Return every sharp local minimum D of the mean of ||inv(D) x||₁ over the rows of X, and its sharpness.

    With atoms at the angles s < t the objective is (h(s) + h(t)) / sin(t - s), where h(t) is the mean
    distance of the signals from the line at angle t. It has kinks only where an atom lies along a signal, so
    only pairs of signals have to be tried.

    >>> [(D.round(9).tolist(), round(rate, 9)) for D, rate in find_sharp_minima(np.array([[2.0, 0], [0, 1]]))]
    [([[1.0, 0.0], [0.0, 1.0]], 0.5)]
    """
    n, X = len(X), X[X.any(axis=1)]
    angles = (np.arctan2(X[:, 1], X[:, 0]) + ANGLE_TOLERANCE) % np.pi - ANGLE_TOLERANCE
    order = np.argsort(angles)
    line_starts = np.flatnonzero(np.diff(angles[order], prepend=-1) > ANGLE_TOLERANCE)
    t, kink = angles[order][line_starts], np.add.reduceat(np.hypot(*X[order].T), line_starts) / n

    # For each line, the sum of the signals at smaller angles minus those at larger ones, in its coordinates.
    line_sums = kink * np.exp(-1j * t)
    frame = (2 * line_sums.cumsum() - line_sums - line_sums.sum()) * np.exp(1j * t)
    h, slope = frame.imag, frame.real

    i, j = np.triu_indices(len(t), 1)
    coupling = (h[i] + h[j]) / np.tan(t[j] - t[i])
    rates = np.minimum(kink[i] - abs(slope[i] + coupling), kink[j] - abs(slope[j] - coupling))
    atoms, is_sharp = np.array([np.cos(t), np.sin(t)]), rates > ANGLE_TOLERANCE / n
    return [
        (atoms[:, [a, b]], float(rate / np.sin(t[b] - t[a])))
        for a, b, rate in zip(i[is_sharp], j[is_sharp], rates[is_sharp], strict=True)
    ]


def find_spurious_minima(X: Floats) -> list[tuple[Floats, float]]:
    """Return the sharp minima other than the identity."""
    return [(D, rate) for D, rate in find_sharp_minima(X) if abs(D - np.eye(2)).max() > 2 * ANGLE_TOLERANCE]
