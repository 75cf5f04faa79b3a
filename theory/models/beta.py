"""The characteristic function of the Beta law, 1F1(a; a + b; it), for which SciPy suffers cancellation."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import scipy

from theory.core.arrays import Array, Floats


def compute_asymptotic_start(a: float, b: float) -> float:
    """Return the t from which the terms of the asymptotic series fall below rounding before they grow."""
    return 45 + a + b + a * b / 4


@lru_cache(maxsize=16)
def _build_spline(a: float, b: float) -> Any:
    """Interpolate Gauss–Jacobi values on a fine grid. The function has no frequency above 1."""
    t = np.arange(-1, compute_asymptotic_start(a, b) + 1, 0.05)
    nodes, weights = scipy.special.roots_jacobi(int(t[-1] / 3) + 30, b - 1, a - 1)
    values = np.exp(0.5j * np.outer(t, 1 + nodes)) @ (weights / weights.sum())
    return scipy.interpolate.make_interp_spline(t, values, k=7)


@lru_cache(maxsize=64)
def _compute_series_coefficients(a: float, b: float, start: float) -> Floats:
    """Return the coefficients of the powers of i / t that are significant for t >= start, highest first."""
    k = np.arange(45)
    coefficients = np.append(1, np.cumprod((a + k) * (1 - b + k) / (k + 1)))
    factors = np.exp(math.lgamma(a + b) - math.lgamma(b) - (a + np.arange(46)) * math.log(start))
    return coefficients[: np.flatnonzero(np.abs(coefficients) * factors > 1e-19).max(initial=-1) + 1][::-1]


def _evaluate_endpoint_series(a: float, b: float, t: Floats, start: float) -> Array:
    """Evaluate the contribution of the endpoint x = 0, for t >= start. Larger t need fewer terms."""
    values = np.zeros(len(t), dtype=complex)
    bands = np.searchsorted(edges := start * np.array([1.0, 3, 20, 1000]), t, side="right")
    for band, edge in enumerate(edges, 1):
        coefficients, in_band = _compute_series_coefficients(a, b, edge), bands == band
        if len(coefficients) and len(points := t[in_band]):
            x, series = 1j / points, np.full(len(points), coefficients[0], dtype=complex)
            for coefficient in coefficients[1:]:
                series *= x
                series += coefficient
            values[in_band] = series * np.exp(math.lgamma(a + b) - math.lgamma(b) - a * np.log(points))
    return values * 1j**a


def evaluate_beta_characteristic(a: float, b: float, t: Floats, taper: Floats | float) -> Array:
    """Evaluate E exp(i t x) for x ~ Beta(a, b), to about 1e-13. `taper` scales its asymptotic oscillation."""
    abs_t, tapers = np.abs(t), np.broadcast_to(taper, t.shape)
    is_small = abs_t <= (start := compute_asymptotic_start(a, b))
    oscillates = ~is_small & (tapers > 1e-17)
    x, values = abs_t[oscillates], np.empty(t.shape, dtype=complex)
    values[is_small] = _build_spline(a, b)(abs_t[is_small])
    values[~is_small] = _evaluate_endpoint_series(a, b, abs_t[~is_small], start)
    right_endpoint = _evaluate_endpoint_series(b, a, x, start).conj()
    values[oscillates] += tapers[oscillates] * np.exp(1j * x) * right_endpoint
    return np.where(t < 0, values.conj(), values)
