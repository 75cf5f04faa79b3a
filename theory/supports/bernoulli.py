"""A support that contains each coordinate independently of the others."""

import math
from dataclasses import dataclass

import numpy as np

from theory.core.arrays import Array, Exact, Floats, Indices, Mask
from theory.supports.base import Convert, Support


@dataclass(frozen=True)
class BernoulliSupport(Support):
    """Coordinate j lies in S with probability p[j], independently. A single p applies to every coordinate."""

    m: int
    p: tuple[Exact, ...]

    @property
    def exchangeable(self) -> bool:  # type: ignore[override]
        return len(self.p) == 1

    @property
    def sizes(self) -> range:  # type: ignore[override]
        return range(self.m if self.p == (1,) else 0, self.m + 1)

    def get_inclusion(self, j: int) -> Exact:
        return self.p[0 if self.exchangeable else j]

    def get_conditional_inclusion(self, j: int) -> Exact:
        return self.get_inclusion(j)

    def condition_on_absent(self, k: int) -> Support:
        if self.exchangeable:
            return BernoulliSupport(self.m - 1, self.p)
        reduced = BernoulliSupport(self.m - 1, self.p[:k] + self.p[k + 1 :])
        # Converting m fractions again for each of m rows would cost more than solving the rows.
        for name in ("inclusion", "exclusion", "conditional_inclusion"):
            vars(reduced)[name] = np.delete(getattr(self, name), k)
        return reduced

    def condition_on_present(self) -> Support:
        return self.condition_on_absent(0)

    def compute_overlap_pmf(self, d: int) -> dict[int, Exact]:
        p = self.p[0]
        return {l: math.comb(d, l) * p**l * (1 - p) ** (d - l) for l in range(d + 1)}

    def _convert_probabilities(self, active: Indices, convert: Convert) -> tuple[Array, Array]:
        """Return p and 1 - p as columns, each rounded once."""
        if convert is float:
            return self.inclusion[active, None], self.exclusion[active, None]
        exact = self.p if self.exchangeable else [self.p[j] for j in active]
        return np.array([[convert(p)] for p in exact]), np.array([[convert(1 - p)] for p in exact])

    def compute_probabilities(self, masks: Mask, convert: Convert = float) -> Array:
        factors = np.where(masks.T, *self._convert_probabilities(np.arange(self.m), convert))
        return np.asarray(factors.prod(axis=0))

    def compute_leave_one_out(
        self, x: Array, active: Indices, convert: Convert = float, tolerance: float = 0.0
    ) -> Array:
        inclusion, exclusion = self._convert_probabilities(active, convert)
        factors = inclusion * x + exclusion
        L: Array = np.ones_like(factors)
        np.cumprod(factors[:-1], axis=0, out=L[1:])
        L[:-1] *= np.cumprod(factors[:0:-1], axis=0)[::-1]
        return L

    def sum_pairs(self, x: Array, y: Array, weights: Floats, active: Indices, tolerance: float) -> Array:
        inclusion, exclusion = self._convert_probabilities(active, float)
        factors = inclusion * x + exclusion
        ratios = inclusion * y / np.where(np.abs(factors) < 1e-150, 1, factors)  # a factor is 0 only if p = 1
        H: Array = (ratios * (weights * factors.prod(axis=0))) @ ratios.T
        np.fill_diagonal(H, 0)
        return H

    def estimate_coupling(self, x: Floats, L: Floats, active: Indices) -> Floats:
        p = self.inclusion[active[0]]
        return np.asarray(1 / (L[0] * (1 - p + p * x[0]) + 1e-300))  # exact for this law

    def bound_leave_one_out(self, mean: Floats) -> Floats:
        return np.asarray((self.exclusion[0] + self.inclusion[0] * mean) ** (self.m - 1))

    def draw(self, n: int, rng: np.random.Generator) -> Mask:
        return rng.random((n, self.m)) < self.inclusion
