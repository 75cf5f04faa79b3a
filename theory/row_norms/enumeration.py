"""E|w · α| by enumerating supports, for laws with no product form: correlated Gaussians and random signs."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from theory.core.arrays import Array, Floats, Mask
from theory.core.validation import EPS
from theory.row_norms.base import Gradient, Norm, Solution, StoppingRule
from theory.row_norms.newton import solve_from_cold_start
from theory.supports.base import Support

MAX_TERMS = 300_000
"""The maximum number of supports, or sign patterns, that are enumerated for a model."""
INITIAL_FREE_COUNT = 1000
"""The number of sign patterns in the first linear program."""
ROOT_2_OVER_PI = math.sqrt(2 / math.pi)
_HIGHS_OPTIONS: Any = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "presolve": False,
}


def compute_gaussian_terms(masks: Mask, cov: Array, w: Array, smoothing: Any) -> tuple[Array, Array]:
    """For each support S, compute C_S w and the standard deviation of w · α + ε Z, in floats or in balls."""
    masked = masks * w
    products = masks * (masked @ cov)
    return products, np.sqrt(np.abs((products * masked).sum(axis=1)) + smoothing * smoothing)


def compute_correlated_floor(
    components: Sequence[tuple[Any, Array]],
    mean_abs: Array,
    inclusion: Array,
    conditional_inclusion: Array,
    bound_spectrum: Callable[[Array], tuple[Any, Any]],
) -> Array:
    """Compute the floor of a mixture of Gaussians, divided by sqrt(2/π), in floats or in balls.

    It is the larger of two bounds, with each covariance R of `components` in units of E|a_j|. One is the
    smallest eigenvalue of R. The other uses sqrt(x) >= x / sqrt(largest x) and then averages R over supports;
    it is positive exactly when f is a norm, even for singular R.
    """
    joint_inclusion = np.outer(inclusion, conditional_inclusion)
    np.fill_diagonal(joint_inclusion, inclusion)
    eigenvalue_bound, average = 0, np.zeros_like(joint_inclusion)
    for weight, cov in components:
        R = cov / mean_abs / mean_abs[:, None]
        low, high = bound_spectrum(R)
        eigenvalue_bound += weight * low**0.5 if low > 0 else 0
        average += joint_inclusion * R * weight / high**0.5
    return np.asarray(mean_abs * max(eigenvalue_bound, bound_spectrum(average)[0]))


def _bound_spectrum(matrix: Floats) -> tuple[float, float]:
    """Return the extreme eigenvalues of a symmetric matrix, the lower one minus a rounding allowance."""
    low, high = np.linalg.eigvalsh(matrix)[[0, -1]]
    return low - 10 * len(matrix) * EPS * high, high


@dataclass
class EnumeratedGaussian(Norm):
    """f_ε(w) = sqrt(2/π) Σ weight P(S) sqrt(wᵀ C_S w + ε²), over supports and `components` (weight, C)."""

    support: Support
    components: Sequence[tuple[float, Floats]]
    mean_abs: Floats
    method = "listing"

    @cached_property
    def masks(self) -> Mask:
        return np.concatenate(list(self.support.iter_masks()))

    @cached_property
    def probabilities(self) -> Floats:
        return self.support.compute_probabilities(self.masks)

    @cached_property
    def floor(self) -> Floats:  # type: ignore[override]
        if self.support.sizes[-1] == 1:
            return self.mean_abs
        p, q = self.support.inclusion, self.support.conditional_inclusion
        floor = compute_correlated_floor(self.components, self.mean_abs, p, q, _bound_spectrum)
        return ROOT_2_OVER_PI * floor

    def compute_gradient(self, w: Floats, smoothing: float, tolerance: float) -> Gradient:
        g, error = np.zeros(len(w)), np.zeros(len(w))
        for weight, cov in self.components:
            products, stds = compute_gaussian_terms(self.masks, cov, w, smoothing)
            # Rounding is relative to the terms of C_S w, which cancel where C is nearly singular.
            abs_products, abs_stds = compute_gaussian_terms(self.masks, np.abs(cov), np.abs(w), smoothing)
            factors = ROOT_2_OVER_PI * weight * self.probabilities / stds
            g += factors @ products
            error += factors @ abs_products + (factors * (abs_stds / stds) ** 2) @ np.abs(products)
        return Gradient(g, (len(w) + math.sqrt(len(self.masks))) * EPS * error)

    def compute_hessian(self, w: Floats, smoothing: float, tolerance: float) -> tuple[Floats, Floats]:
        H, drift = np.zeros((len(w), len(w))), np.zeros(len(w))
        for weight, cov in self.components:
            products, stds = compute_gaussian_terms(self.masks, cov, w, smoothing)
            factors, units = ROOT_2_OVER_PI * weight * self.probabilities / stds, products / stds[:, None]
            H += cov * ((self.masks.T * factors) @ self.masks) - (units.T * factors) @ units
            drift -= (factors * (smoothing / stds) ** 2) @ products
        np.fill_diagonal(H, 0)
        active = np.flatnonzero(w)
        return H[np.ix_(active, active)], drift[active]

    def enclose_truncated_value(self, w: Floats, tau: float, rtol: float) -> tuple[float, float]:
        """Propagate the rounding error of each variance, since E min(σ|Z|, τ) increases with σ."""
        ends, relative_error = np.zeros(2), (len(w) + math.sqrt(len(self.masks)) + 8) * EPS
        for weight, cov in self.components:
            variances = compute_gaussian_terms(self.masks, cov, w, 0.0)[1] ** 2
            errors = relative_error * compute_gaussian_terms(self.masks, np.abs(cov), np.abs(w), 0.0)[1] ** 2
            stds = np.sqrt(np.maximum([variances - errors, variances + errors], 0))
            x = tau / np.maximum(stds * math.sqrt(2), tau / 40)
            means = tau * scipy.special.erfc(x) - ROOT_2_OVER_PI * stds * np.expm1(-x * x)
            ends += weight * means @ self.probabilities
        return ends[0] * (1 - relative_error), ends[1] * (1 + relative_error)

    def solve_dual(self, z: Floats, stopping: StoppingRule) -> Solution:
        return solve_from_cold_start(self, z, z / self.unit_values / self.mean_abs, stopping)


@dataclass
class EnumeratedSigns(Norm):
    """f(w) = Σ P(α) |w · α| over the outcomes of random signs. Its dual is a linear program."""

    support: Support
    mean_abs: Floats
    floor: Floats
    method = "listing"

    @cached_property
    def patterns(self) -> Floats:
        """Every nonzero outcome of α, up to a change of all signs."""
        blocks = []
        for masks in self.support.iter_masks():
            tails = itertools.product((1, -1), repeat=int(masks[0].sum()) - 1)
            signs = np.array([(1, *tail) for tail in tails], dtype=np.int8)
            block = np.zeros((len(masks) * len(signs), self.support.m), dtype=np.int8)
            block[np.repeat(masks, len(signs), axis=0)] = np.tile(signs, (len(masks), 1)).ravel()
            blocks.append(block)
        return np.concatenate(blocks).astype(float)

    @cached_property
    def probabilities(self) -> Floats:
        masks = self.patterns != 0
        return np.asarray(self.support.compute_probabilities(masks) / 2.0 ** (masks.sum(axis=1) - 1))

    def _combine_patterns(self, coefficients: Floats) -> Gradient:
        error = (self.support.m + math.sqrt(len(self.patterns))) * EPS * self.unit_values
        return Gradient(coefficients @ self.patterns, error)

    def compute_gradient(self, w: Floats, smoothing: float, tolerance: float) -> Gradient:
        return self._combine_patterns(self.probabilities * np.sign(self.patterns @ w))

    def enclose_truncated_value(self, w: Floats, tau: float, rtol: float) -> tuple[float, float]:
        value = float(self.probabilities @ np.minimum(np.abs(self.patterns @ w), tau))
        radius = float(np.abs(w) @ self._combine_patterns(self.probabilities).error)
        return value - radius, value + radius

    def _solve_restricted_program(self, z: Floats, signs: Floats, is_free: Mask) -> Solution:
        """Maximise θ = 1 / dual(z) subject to θ z = Σ u_α α and |u_α| <= P(α); the multipliers are w.

        Only the outcomes `is_free` have a variable u_α. The others share one, in proportion to `signs`.
        """
        tied, free = signs * self.probabilities * ~is_free, self.probabilities[is_free]
        unit = math.sqrt(free.max() * max(free.min(), 1e-10 * free.max()))
        limits = np.append(free / unit, [1 / unit, np.inf])
        bounds: Any = np.column_stack([-limits, limits])
        cost = np.append(np.zeros(len(free) + 1), -1)
        A, b = np.column_stack([self.patterns[is_free].T, tied @ self.patterns, -z]), np.zeros(len(z))
        result = scipy.optimize.linprog(cost, A_eq=A, b_eq=b, bounds=bounds, options=_HIGHS_OPTIONS)
        if result.x is None or result.eqlin.marginals is None:
            return Solution(0.0, np.inf, z)
        w = result.eqlin.marginals * np.sign(result.eqlin.marginals @ z)
        u = tied * np.clip(result.x[-2] * unit, -1, 1)
        u[is_free] = np.clip(result.x[:-2] * unit, -free, free)
        dual_point = self._combine_patterns(u)
        upper = self.certify_dual(z, w, dual_point, 0.0).upper if dual_point.g @ w > 0 else np.inf
        return Solution(z @ w / self.enclose_value(w, EPS)[1], upper, w)

    def solve_dual(self, z: Floats, stopping: StoppingRule) -> Solution:
        """Fix the sign of most outcomes from an approximate w, and solve the program for the others.

        Outcomes are freed, those nearest to zero first, until the bounds meet.
        """
        patterns, probabilities, w = self.patterns, self.probabilities, z
        if len(patterns) <= 2 * INITIAL_FREE_COUNT:
            return self._solve_restricted_program(z, probabilities, np.ones(len(patterns), dtype=bool))
        for level in np.geomspace(0.3, 1e-3, 12):  # iteratively reweighted least squares
            weights = probabilities / np.hypot(patterns @ w, level * np.abs(w).max())
            w = np.linalg.solve(patterns.T @ (patterns * weights[:, None]), z)
        u = probabilities * (patterns @ w) / np.hypot(patterns @ w, 1e-3 * np.abs(w).max())
        upper = self.certify_dual(z, w, self._combine_patterns(u), 0.0).upper
        best, free_count = Solution(z @ w / self.enclose_value(w, EPS)[1], upper, w), INITIAL_FREE_COUNT
        order, is_free = np.argsort(np.abs(patterns @ w)), np.zeros(len(patterns), dtype=bool)
        while not stopping.is_met_by(best) and not is_free.all():
            is_free[order[:free_count]] = True
            best = best.intersect_with(self._solve_restricted_program(z, np.sign(u), is_free))
            free_count *= 2
        return best
