"""The interface between the norm f(w) = E|w · α| of one row and the optimisers.

Its smoothed form is f_ε(w) = E|w · α + ε Z| with Z standard normal. A gradient of f_ε is E[α u] for some
|u| <= 1, so it lies in the dual ball of f: smoothing never invalidates a bound.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from theory.core.arrays import Array, Floats
from theory.core.bracket import Guarantee
from theory.row_norms.jensen import compute_jensen_bound
from theory.supports.base import Support

MAX_SMOOTHING_LOSS = 0.34
"""f(w) - w · ∇f_ε(w) <= MAX_SMOOTHING_LOSS ε: the maximum of y erfc(y / √2) is 0.33994."""


class Gradient(NamedTuple):
    """The gradient of f_ε, and a bound on the error of each entry."""

    g: Array
    error: Array


class Solution(NamedTuple):
    """lower <= dual(z) <= upper, with z · w / f(w) >= lower."""

    lower: Any
    upper: Any
    w: Array

    def intersect_with(self, other: Solution) -> Solution:
        best = other if other.lower > self.lower else self
        return Solution(best.lower, min(self.upper, other.upper), best.w)


@dataclass(frozen=True)
class StoppingRule:
    """When to stop solving a row.

    Stop when the bracket is within `rtol`, when the upper bound falls to `incumbent` (the lower bound of
    another row), or when the lower bound reaches `threshold` and so determines the verdict.
    """

    rtol: float
    incumbent: Any = 0.0
    threshold: float = math.inf
    drop_tolerance: float | None = None
    """The relative size of entries that a concave norm may omit; by default derived from `rtol`."""

    def should_stop(self, lower: Any, upper: Any) -> Any:
        """Apply the rule to two bounds, or elementwise to two arrays of them."""
        slack = self.rtol * lower
        return (upper - lower <= slack) | (upper - self.incumbent <= slack) | (lower >= self.threshold)

    def is_met_by(self, solution: Solution) -> bool:
        return bool(self.should_stop(solution.lower, solution.upper))


class Norm(ABC):
    """One algorithm for evaluating f. Its methods require max|w| and max|z| near 1.

    `mean_abs` is E|a_j|, for a the amplitudes. `floor` is a vector with f(w) >= E ||(floor * w)[S]||_2.
    If `is_concave`, f ignores the signs of w and is concave in w², which makes the floor E|a_j| valid.
    """

    method: str
    guarantee: str = Guarantee.FLOATING_POINT
    support: Support
    mean_abs: Array
    floor: Array
    is_concave: bool = False
    resolution: float = 1e-14
    """The minimum relative width that this arithmetic can reach."""

    @abstractmethod
    def compute_gradient(self, w: Array, smoothing: Any, tolerance: float) -> Gradient:
        """Compute the gradient of f_ε at w, to a relative error of about `tolerance`."""

    def compute_hessian(self, w: Array, smoothing: Any, tolerance: float) -> tuple[Array, Array]:
        """Compute the off-diagonal Hessian of f_ε, and ε ∂g/∂ε, on the nonzero coordinates of w."""
        raise NotImplementedError

    def solve_linear_system(self, matrix: Array, rhs: Array) -> Array:
        return np.linalg.solve(matrix, rhs)

    def convert_point(self, w: Array) -> Array:
        """Return a computed point as exact numbers of this arithmetic."""
        return w

    @abstractmethod
    def solve_dual(self, z: Array, stopping: StoppingRule) -> Solution:
        """Bracket the dual norm of z."""

    def solve_dual_by_newton(self, z: Array, stopping: StoppingRule) -> Solution:
        """Run `solve_dual` without the fast paths that leave zeros in w."""
        return self.solve_dual(z, stopping)

    def solve_duals(self, Z: Floats, stopping: StoppingRule) -> list[Solution]:
        """Run `solve_dual` on each row of Z. No row may be zero."""
        return [self.solve_dual(z, stopping) for z in Z]

    @property
    def unit_values(self) -> Floats:
        """f(e_j) for every j."""
        return np.asarray(self.support.inclusion * self.mean_abs.astype(float))

    def bound_dual(self, Z: Array) -> Any:
        """Return an upper bound on the dual norm of Z, or of each of its rows, in O(m)."""
        if not self.floor.all():
            return np.where(Z.any(axis=-1), np.inf, 0.0)[()]
        support = self.support
        return compute_jensen_bound(Z / (support.inclusion * self.floor), support.conditional_inclusion)

    def enclose_value(self, w: Array, rtol: float) -> tuple[Any, Any]:
        """Return lower and upper bounds on f(w)."""
        size = (np.abs(w.astype(float)) * self.unit_values).max()
        smoothing, lower, upper = rtol / 100 * size, 0, math.inf
        while True:
            low, high = _enclose_from_gradient(w, self.compute_gradient(w, smoothing, rtol / 4), smoothing)
            lower, upper = max(low, lower), min(high, upper)
            # If φ oscillates indefinitely, more smoothing adds less error than the aliasing that it removes.
            smoothing = max(10 * smoothing, float(upper - lower) / 100)
            if not upper - lower > max(rtol * upper, 1e-8 * size, smoothing):
                return lower, upper

    def enclose_truncated_value(self, w: Floats, tau: float, rtol: float) -> tuple[float, float]:
        """Return lower and upper bounds on E min(|w · α|, τ)."""
        raise NotImplementedError

    def certify_dual(self, z: Array, w: Array, gradient: Gradient, smoothing: Any) -> Solution:
        """Bracket dual(z) from one gradient: z = λ g + r gives dual(z) <= λ + dual(r)."""
        g, error = gradient
        lower = (z @ w) / _enclose_from_gradient(w, gradient, smoothing)[1]
        if not g @ w > 0:  # the norm vanishes at w, or nearly
            return Solution(lower, math.inf, w)
        ratio = (z @ w) / (g @ w)
        if not self.is_concave:
            return Solution(lower, ratio + self.bound_dual(np.abs(z - ratio * g) + ratio * error), w)
        # Here only an excess of |z| over λ|g| counts, and dual norms of disjoint parts add in squares.
        active = w.astype(float) != 0
        excess = np.abs(z) - ratio * (np.abs(g) - error)
        upper = ratio + self.bound_dual(active * (excess + np.abs(excess)) / 2)
        if not active.all():
            upper = (upper * upper + self.bound_dual(z * ~active) ** 2) ** 0.5
        return Solution(lower, upper, w)


def _enclose_from_gradient(w: Array, gradient: Gradient, smoothing: Any) -> tuple[Any, Any]:
    """Return lower and upper bounds on f(w)."""
    value, error = w @ gradient.g, np.abs(w) @ gradient.error
    return value - error, value + error + MAX_SMOOTHING_LOSS * smoothing
