"""Leave-one-out products over a uniform s-subset of positive numbers, at a cost that does not grow with s.

For any r > 0, take independent trials with success probabilities π_i = r x_i / (1 + r x_i). Then the sum of
all products of k of the x is r^-k Π(1 + r x_i) P(k successes). At the r that makes k typical, a short
Fourier sum gives that probability with no cancellation.
"""

import math

import numpy as np

from theory.core.arrays import Floats

LOG_CUTOFF = 42.0
"""Terms below exp(-LOG_CUTOFF) are dropped."""


def _find_saddle_point(x: Floats, target_count: float) -> Floats:
    """For each column, find an r at which the expected number of successes is near `target_count`."""
    center = math.log(target_count / (len(x) - target_count))
    low, high = center - np.log(x.max(axis=0)), center - np.log(x.min(axis=0))
    log_r = center - np.log(x.mean(axis=0))
    while True:
        failure = 1 / (1 + np.exp(log_r) * x)
        excess = len(x) - target_count - failure.sum(axis=0)
        has_converged = np.abs(excess) < 0.2
        if has_converged.all():
            return np.asarray(np.exp(log_r))
        low, high = np.where(excess < 0, log_r, low), np.where(excess > 0, log_r, high)
        newton = log_r - excess / ((failure * (1 - failure)).sum(axis=0) + 1e-9)
        is_bracketed = (low < newton) & (newton < high)
        log_r = np.where(has_converged, log_r, np.where(is_bracketed, newton, (low + high) / 2))


def compute_leave_one_out(x: Floats, s: int) -> Floats:
    """For each j, compute the mean product of s - 1 rows of x other than row j; x lies in [1e-140, 1].

    >>> compute_leave_one_out(np.array([[1.0], [0.5], [0.25]]), 2).ravel().round(12).tolist()
    [0.375, 0.625, 0.75]
    """
    r = _find_saddle_point(x, s - 0.5)
    failure = 1 / (1 + r * x)
    success = r * x * failure
    variances = success * failure
    variance = variances.sum(axis=0)
    # By Bernstein's inequality, counts this far apart do not alias. An odd period keeps every factor from 0.
    period = math.ceil(LOG_CUTOFF / 3 + math.sqrt(LOG_CUTOFF**2 / 9 + 2 * LOG_CUTOFF * variance.max())) | 1
    probability = np.ones_like(x)
    for angle in 2 * math.pi / period * np.arange(1, period // 2 + 1):
        rotation = np.expm1(1j * angle)
        if -rotation.real * variance.min() > LOG_CUTOFF:
            break
        product = 2 * (1 + success * rotation).prod(axis=0) * np.exp(-1j * (s - 1) * angle)
        numerator = product.real + success * (product * rotation.conjugate()).real
        probability += numerator / (1 + 2 * rotation.real * variances)
    is_large = success > 0.5  # their factors take the powers of r, so that large logarithms do not cancel
    logs = np.asfortranarray(np.log(np.where(is_large, x + 1 / r, 1 + r * x)))  # for pairwise summation
    log_scale = logs.sum(axis=0) + (is_large.sum(axis=0) - s + 1) * np.log(r)
    log_scale -= math.log(math.comb(len(x) - 1, s - 1))
    return np.asarray(probability * failure * (np.exp(log_scale) / period))
