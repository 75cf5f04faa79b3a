"""Products over a small uniform subset of many numbers, from their power sums.

Newton's identities give e_k, the sum of all products of k of the numbers y. Leaving y_j out turns it into
e_k - y_j e_(k-1) + y_j² e_(k-2) - ... With y scaled so that Σ|y| <= s, the terms of both series fall like
powers of ρ = max|y|, and cancellation costs a factor of about exp(s ρ). No step loops over the coordinates.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from theory.core.arrays import Array, Floats

MAX_CANCELLATION = 5.0
"""The largest s ρ allowed."""


def is_stable(ratio: Floats | float, s: int) -> Array:
    """Return whether the series are stable where ρ is `ratio`."""
    return np.asarray(ratio <= min(0.25, MAX_CANCELLATION / s))


def _choose_series_length(ratio: float, s: int, tolerance: float) -> int:
    """Return the number R of powers that makes the truncation error s ρ^R at most `tolerance`."""
    return max(min(math.ceil(math.log(tolerance / s) / math.log(ratio)), s - 1), 1)


def _compute_elementary_polynomials(y: Array, padding: int, unit: Floats, s: int, length: int) -> Array:
    """Return e_(s-1), ..., e_0 and then zeros, for each column of y extended by `padding` entries `unit`."""
    sums, power = np.empty((length, y.shape[1]), dtype=y.dtype), y.copy()
    ones = np.ones(len(y), dtype=y.dtype)
    for r in range(length):
        sums[r] = (-1) ** r * (ones @ power + padding * unit ** (r + 1))
        if r + 1 < length:
            power *= y
    e = np.zeros((s + length, y.shape[1]), dtype=y.dtype)
    e[s - 1] = 1
    for k in range(1, s):
        e[s - 1 - k] = np.einsum("rt,rt->t", sums, e[s - k : s - k + length]) / k
    return e


@lru_cache(maxsize=64)
def _compute_normalizer(m: int, s: int) -> float:
    return float(Fraction(m, s) ** (s - 1) / math.comb(m - 1, s - 1))


def compute_leave_one_out(
    x: Array, m: int, s: int, means: Floats, ratio: float, tolerance: float = 0.0
) -> Array:
    """Compute the mean product of s - 1 of m numbers other than x_j. The numbers missing from x are 1.

    `means` bounds the mean size of each column's m numbers, and the error is `tolerance` times means^(s-1).
    `ratio` bounds s |x| / (m means).

    >>> compute_leave_one_out(np.array([[0.5], [0.25]]), 9, 2, np.ones(1), 2 / 9).ravel().round(12).tolist()
    [0.90625, 0.9375]
    """
    unit = s / m / means
    length = _choose_series_length(ratio, s, max(tolerance, 1e-15) / math.exp(1.25 * s * ratio))
    y = x * unit
    e = _compute_elementary_polynomials(y, m - len(x), unit, s, length)
    e = e[: length + 1] * (_compute_normalizer(m, s) * means ** (s - 1))
    e[1::2] *= -1
    L: Array = y * e[length]
    for coefficient in e[length - 1 : 0 : -1]:
        L += coefficient
        L *= y
    L += e[0]
    return L


def should_sum_pairs(m: int, s: int) -> bool:
    """Return whether `sum_pairs` is worthwhile. A Hessian can lose half its digits to cancellation."""
    return m > 16 and 1 < s <= m / 3 and s * s <= 3 * MAX_CANCELLATION * m


def sum_pairs(x: Array, y: Array, weights: Floats, m: int, s: int, tolerance: float) -> Floats:
    """Compute the real part of `Support.sum_pairs` for |x| <= 1, as one matrix product.

    Leaving out two numbers gives the double series Σ (-y_i)^a (-y_j)^b e_(k-a-b).
    """
    unit, length = s / m, _choose_series_length(s / (m - s), s, tolerance)
    powers = max(_choose_series_length(unit, s, tolerance / math.exp(1.25 * s * unit)), length)
    e = _compute_elementary_polynomials(x * unit, m - len(x), np.full(x.shape[1], unit), s, powers)
    e = e[1:] * (weights * _compute_normalizer(m, s) * unit**2)
    left = np.empty((length, *x.shape), dtype=np.result_type(x, y))
    left[0] = y
    for a in range(1, length):
        np.multiply(left[a - 1], -unit * x, out=left[a])
    H = np.zeros((len(x), len(x)))
    for a in range((length + 1) // 2):  # the terms with b >= a; the transpose has the others
        right = left[a] * (e[2 * a] / 2)
        for b in range(a + 1, length - a):
            right += left[b] * e[a + b]
        H += left[a].conj().view(float) @ right.view(float).T
    np.fill_diagonal(H, 0)
    return H + H.T
