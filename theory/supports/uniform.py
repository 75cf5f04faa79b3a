"""A support drawn uniformly from the subsets of one size."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from theory.core.arrays import Array, Exact, Floats, Indices, Mask
from theory.supports import power_sums, saddle_point
from theory.supports.base import Convert, Support

MAX_SCAN_WIDTH = 24
"""The s above which the Fourier sum of `saddle_point` costs less than two scans of the coordinates."""


@dataclass(frozen=True)
class UniformSupport(Support):
    """Every subset of size s is equally likely."""

    m: int
    s: int
    exchangeable = True

    @property
    def sizes(self) -> range:  # type: ignore[override]
        return range(self.s, self.s + 1)

    @property
    def kernel_width(self) -> int:
        return self.s

    def get_inclusion(self, j: int) -> Fraction:
        return Fraction(self.s, self.m)

    def get_conditional_inclusion(self, j: int) -> Fraction:
        return Fraction(self.s - 1, max(self.m - 1, 1))

    def condition_on_absent(self, k: int) -> Support:
        return UniformSupport(self.m - 1, min(self.s, self.m - 1))

    def condition_on_present(self) -> Support:
        return UniformSupport(self.m - 1, self.s - 1)

    def compute_overlap_pmf(self, d: int) -> dict[int, Exact]:
        m, s, total = self.m, self.s, math.comb(self.m, self.s)
        overlaps = range(max(0, s + d - m), min(s, d) + 1)
        return {l: Fraction(math.comb(d, l) * math.comb(m - d, s - l), total) for l in overlaps}

    def compute_probabilities(self, masks: Mask, convert: Convert = float) -> Array:
        return np.full(len(masks), convert(Fraction(1, math.comb(self.m, self.s))))

    def _compute_prefix_and_suffix(self, x: Array, convert: Convert) -> tuple[Array, Array]:
        """For each j, compute the products over the coordinates before j and after j, by how many lie in S.

        S is treated as Bernoulli(q) and conditioned on its size at the end, so every entry is an expectation
        of numbers no larger than 1 and nothing overflows. Both scans run in one loop.
        """
        d, node_count = x.shape
        compute_factors = _compute_size_factors if convert is float else _compute_size_factors.__wrapped__
        q, q_complement, size_factors = compute_factors(self, d, convert)
        factors = q * np.concatenate([x, x[::-1]], axis=1)
        state = np.empty((d, len(size_factors), 2 * node_count), dtype=x.dtype)
        state[0] = 0
        state[0, 0, :node_count] = 1
        state[0, :, node_count:] = size_factors[:, None]
        for previous, current, factor in zip(state, state[1:], factors, strict=False):
            np.multiply(previous, q_complement, out=current)
            current[1:] += previous[:-1] * factor
        return state[:, :, :node_count], state[::-1, ::-1, node_count:]

    def _should_use_power_sums(self, d: int) -> bool:
        """Return whether power sums are stable for d active coordinates, and cheaper than the scans."""
        return self.s > 1 and d > max(self.s, 16) and bool(power_sums.is_stable(self.s / self.m, self.s))

    def compute_leave_one_out(
        self, x: Array, active: Indices, convert: Convert = float, tolerance: float = 0.0
    ) -> Array:
        m, s = self.m, self.s
        if convert is not float or not self._should_use_power_sums(len(x)):
            return self._compute_stable_leave_one_out(x, convert)
        if x.dtype == complex or x.min() < 0:  # the products cancel, so small ones need not be accurate
            return power_sums.compute_leave_one_out(x, m, s, np.ones(x.shape[1]), s / m, tolerance)
        means = (np.ones(len(x)) @ x + (m - len(x))) / m
        ratios = s / m / np.maximum(means, 1e-300)
        if (stable := power_sums.is_stable(ratios, s)).all():
            return power_sums.compute_leave_one_out(x, m, s, means, ratios.max(), tolerance)
        L = np.empty_like(x)
        L[:, ~stable] = self._compute_stable_leave_one_out(x[:, ~stable], convert)
        if stable.any():
            columns, ratio = x[:, stable], ratios[stable].max()
            L[:, stable] = power_sums.compute_leave_one_out(columns, m, s, means[stable], ratio, tolerance)
        return L

    def _compute_stable_leave_one_out(self, x: Array, convert: Convert) -> Array:
        d = len(x)
        if x.dtype == float and d * min(d, self.s) > MAX_SCAN_WIDTH * self.m and x.min() > 1e-140:
            padded = np.vstack([x, np.ones((self.m - d, x.shape[1]))])
            return saddle_point.compute_leave_one_out(padded, self.s)[:d]
        return np.asarray(np.einsum("jrt,jrt->jt", *self._compute_prefix_and_suffix(x, convert)))

    def sum_pairs(self, x: Array, y: Array, weights: Floats, active: Indices, tolerance: float) -> Array:
        if x.dtype == complex and power_sums.should_sum_pairs(self.m, self.s):
            return power_sums.sum_pairs(x, y, weights, self.m, self.s, tolerance)
        prefix, suffix = self._compute_prefix_and_suffix(x, float)
        q, d = self.conditional_inclusion[0], len(x)
        marked = np.zeros(prefix.shape, dtype=x.dtype)  # row i: the forward scan with y_i instead of x_i
        H = np.zeros((d, d), dtype=x.dtype)
        for j in range(d):
            H[:j, j] = marked[:j].reshape(j, marked[0].size) @ (suffix[j] * (y[j] * weights)).ravel()
            extended = marked[:j, :-1] * (q * x[j])
            marked[:j] *= 1 - q
            marked[:j, 1:] += extended
            marked[j, 1:] = prefix[j, :-1] * (q * y[j])
        return np.asarray(self.inclusion[0] * (H + H.T))

    def estimate_coupling(self, x: Floats, L: Floats, active: Indices) -> Floats:
        # Hájek's approximation: joint probabilities are products of marginal ones, scaled to sum to s(s - 1).
        marginals = x * L
        if inactive_count := self.m - len(x):
            inactive = self.compute_leave_one_out(np.vstack([x, np.ones(x.shape[1])]), active)[-1]
            marginals = np.vstack([marginals, np.tile(inactive, (inactive_count, 1))])
        total = marginals.sum(axis=0) + 1e-300
        off_diagonal = total - np.einsum("jt,jt->t", marginals, marginals / total)
        return np.asarray((self.s - 1) / self.inclusion[0] / np.maximum(off_diagonal, total / 4))

    def bound_leave_one_out(self, mean: Floats) -> Floats:
        return mean ** (self.s - 1)  # Maclaurin's inequality

    def draw(self, n: int, rng: np.random.Generator) -> Mask:
        # Floyd's algorithm, for the support or its complement, whichever is smaller.
        size = min(self.s, self.m - self.s)
        masks, rows = np.zeros((n, self.m), dtype=bool), np.arange(n)
        for last in range(self.m - size, self.m):
            columns = rng.integers(last + 1, size=n)
            masks[rows, np.where(masks[rows, columns], last, columns)] = True
        return masks if size == self.s else ~masks


@lru_cache(maxsize=256)
def _compute_size_factors(support: UniformSupport, d: int, convert: Convert) -> tuple[Any, Any, Array]:
    """Return q, 1 - q and, for r descending, P(r of d - 1 others in S | j in S) / its Bernoulli(q) value."""
    m, s, q = support.m, support.s, support.get_conditional_inclusion(0)
    ratios = []
    for r in reversed(range(min(s, d))):
        count = math.comb(m - d, s - 1 - r)
        ratios.append(count and count / (math.comb(m - 1, s - 1) * q**r * (1 - q) ** (d - 1 - r)))
    return convert(q), convert(1 - q), np.array([convert(ratio) for ratio in ratios])
