"""Estimation of the limit of a smooth sequence from its last few terms."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import scipy

WINDOW_SIZE = 5


class Extrapolation(NamedTuple):
    """An estimated limit, and how far it may still move.

    `drift` has the direction in which the estimate last moved. `error` is a far more conservative bound,
    which is infinite unless there were three estimates.
    """

    limit: float
    drift: float
    error: float


def extrapolate_limit(times: Sequence[float], values: Sequence[float]) -> Extrapolation | None:
    """Estimate the limit of `values` as `times` grow. Return None if the last four do not converge smoothly.

    Three consecutive values determine a curve L + c exp(-a t), which is a power law if t is the logarithm of
    a size. Successive fits give different limits L. The drift is how far L would still move if its
    increments decayed as fast as those of the sequence.

    >>> sizes = [10, 20, 40, 80]
    >>> round(extrapolate_limit([math.log(n) for n in sizes], [3 + 1 / n for n in sizes]).limit, 9)
    3.0
    """
    starts = range(max(len(times) - WINDOW_SIZE, 0), len(times) - 2)
    fits = [_fit_exponential(times[i : i + 3], values[i : i + 3]) for i in starts]
    slopes = [
        (after[0] - before[0]) / ((times[i + 3] - times[i]) / 3) if before and after else math.inf
        for i, (before, after) in zip(starts, pairwise(fits), strict=False)
    ]
    if not slopes or slopes[-1] == math.inf or fits[-1] is None:
        return None
    limit, decay_rate = fits[-1]
    error = max(map(abs, slopes)) / min(decay_rate, 1) if len(slopes) > 1 else math.inf
    return Extrapolation(limit, slopes[-1] / decay_rate, error)


def _fit_exponential(times: Sequence[float], values: Sequence[float]) -> tuple[float, float] | None:
    """Return L and a > 0 of the curve L + c exp(-a t) through three points, if there is one."""
    (dt1, dt2), (dy1, dy2) = ([b - a for a, b in pairwise(xs)] for xs in (times, values))
    if not (dy1 and 0 < (ratio := dy2 / dy1) < (1 - 1e-6) * dt2 / dt1):
        return None

    def compute_residual(a: float) -> float:
        return math.log(math.expm1(-a * dt2) / math.expm1(-a * dt1) / ratio) - a * dt1

    max_rate = (1 + math.log(max(dt2 / dt1, 1)) - math.log(ratio)) / dt1
    a = scipy.optimize.brentq(compute_residual, 1e-12, max_rate, xtol=1e-15)
    return values[2] - dy2 * math.exp(-a * dt2) / math.expm1(-a * dt2), a


def interpolate_sizes(sizes: Sequence[float]) -> list[float]:
    """Return up to three sizes between the last two, evenly spaced on a logarithmic scale.

    For integer sizes they are multiples of the greatest common divisor, so that even sizes stay even.

    >>> interpolate_sizes([10, 100, 1000]), interpolate_sizes([20, 40, 80])
    ([180, 320, 560], [60])
    """
    low, high = sizes[-2:]
    interior = [low * (high / low) ** (step / (WINDOW_SIZE - 1)) for step in range(1, WINDOW_SIZE - 1)]
    if not all(isinstance(size, int) for size in sizes):
        return interior
    divisor = math.gcd(*map(int, sizes))
    return sorted({divisor * round(size / divisor) for size in interior} - {low, high}, reverse=high < low)
