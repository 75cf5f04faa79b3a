"""A row's norm in ball arithmetic, so that the errors of quadrature and of rounding are all enclosed."""

import math
from typing import Any

import flint
import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import Array, Expr
from theory.core.balls import set_working_digits, to_ball, to_balls
from theory.core.bracket import Guarantee
from theory.core.errors import InputError
from theory.core.validation import format_size
from theory.models.model import RowLaw
from theory.routes.ball_bounds import DualBound, enclose_covariances, enclose_mean_abs, normalize_balls
from theory.row_norms.ball_quadrature import enclose_gradient
from theory.row_norms.base import Gradient, Norm, Solution, StoppingRule
from theory.row_norms.enumeration import compute_gaussian_terms
from theory.row_norms.newton import solve_by_continuation

MAX_DIGITS = 120
MAX_NEWTON_SIZE = 500
"""The maximum number of nonzero entries when more digits are required than floating point provides."""
MAX_GRADIENT_COST = 300_000_000
"""The maximum estimated number of ball multiplications for one gradient."""

_get_midpoints = np.frompyfunc(lambda x: x.mid(), 1, 1)
_get_radii = np.frompyfunc(lambda x: x.rad(), 1, 1)
_floats_to_balls: Any = np.frompyfunc(flint.arb, 1, 1)


def enclose_row(entries: list[Expr]) -> tuple[Array, Any]:
    """Apply `normalize_balls` to exact numbers, increasing the precision while their terms cancel."""
    digits = flint.ctx.dps
    for factor in (1, 4, 16, 64):
        with set_working_digits(factor * digits):
            z, scale = normalize_balls(to_balls(entries))
        if max(_get_radii(z)) < to_ball(10) ** (5 - digits):
            break
    return z, scale


class BallNorm(Norm):
    """E|w · α| for a row whose entries are near the balls `z`. Use it inside `request.set_precision()`."""

    guarantee: str = Guarantee.RIGOROUS

    def __init__(self, law: RowLaw, request: Request, z: Array) -> None:
        amplitude, self.law = law.amplitude, law.amplitude.ball_law()
        if self.law is None and not amplitude.is_gaussian:
            raise InputError(
                "digits and rigorous need Gaussian, Laplace or half-normal amplitudes, or a closed form; "
                f"got {amplitude!r}"
            )
        self.float_norm, self.support, self.resolution = law.norm, law.support, request.rtol / 1e4
        self.mean_abs, self.floor, self.is_concave = law.norm.mean_abs, law.norm.floor, law.norm.is_concave
        size = int(np.count_nonzero(z.astype(float))) if amplitude.symmetric else len(z)
        self.method = self._choose_cheapest_method(request, size, can_enumerate=amplitude.is_gaussian)
        self._mean_abs_balls = enclose_mean_abs(amplitude, law.atoms)
        self._dual_bound = DualBound(law, self._mean_abs_balls)
        if self.method == "quadrature":
            variances = amplitude.exact_variances(law.atoms)
            self.components = [(to_ball(w), np.sqrt(to_balls(v))) for w, v in variances]
        else:
            self.components = enclose_covariances(law)
            self.masks = np.concatenate(list(self.support.iter_masks()))
            self.probabilities = self.support.compute_probabilities(self.masks, to_ball)

    def _choose_cheapest_method(self, request: Request, size: int, *, can_enumerate: bool) -> str:
        if request.target_digits > MAX_DIGITS + 1:
            raise InputError(f"digits must be at most {MAX_DIGITS} with no closed form; got {request.digits}")
        costs, law, support = dict[str, int](), self.law, self.support
        if law is not None:
            # The step shrinks with the digits and with the growth of φ off the real axis.
            density = (request.target_digits + 4 + support.sizes[-1] * math.log10(law.max_phi)) / 2
            node_count = density * (12 + math.log(law.cutoff(request.rtol)))
            costs["quadrature"] = int(node_count * size * (law.cost + 8 * min(size, support.kernel_width)))
        if can_enumerate and request.method != "quadrature":
            costs["listing"] = support.count_subsets() * support.m**2 // 2
        method = min(costs, key=costs.__getitem__)
        if costs[method] > MAX_GRADIENT_COST:
            raise InputError(
                f"one gradient in ball arithmetic would take {format_size(costs[method])} operations, and "
                f"the limit is {MAX_GRADIENT_COST:,}. Ask for fewer digits, or use floating point"
            )
        return method

    def compute_gradient(self, w: Array, smoothing: Any, tolerance: float) -> Gradient:
        g, noise = 0, to_ball(smoothing)
        tolerance /= math.sqrt(len(w))  # `bound_dual` can magnify errors by this factor
        for weight, scale in self.components:  # standard deviations for quadrature, otherwise a covariance
            if self.law and self.method == "quadrature":
                g += weight * scale * enclose_gradient(self.law, self.support, w * scale, noise, tolerance)
            else:
                products, stds = compute_gaussian_terms(self.masks, scale, w, noise)
                g += weight * (2 / flint.arb.pi()).sqrt() * ((self.probabilities / stds) @ products)
        return Gradient(_get_midpoints(g), _get_radii(g))

    def compute_hessian(self, w: Array, smoothing: Any, tolerance: float) -> tuple[Array, Array]:
        # Floats suffice: an error here slows Newton's method but cannot invalidate a bound.
        H, drift = self.float_norm.compute_hessian(w.astype(float), smoothing, tolerance)
        return _floats_to_balls(H), _floats_to_balls(drift)

    def solve_linear_system(self, matrix: Array, rhs: Array) -> Array:
        A, b = (flint.arb_mat(array.tolist()) for array in (matrix, rhs))
        return np.array(A.solve(b, algorithm="approx").tolist())

    def convert_point(self, w: Array) -> Array:
        return np.asarray(_get_midpoints(to_balls(w)))

    def bound_dual(self, Z: Array) -> Any:
        return self._dual_bound.compute_upper(Z)

    def enclose_value(self, w: Array, rtol: float) -> tuple[Any, Any]:
        if (w != 0).any():  # true only of a ball that excludes zero
            return super().enclose_value(w, rtol)
        return to_ball(0), (np.abs(w) @ self._mean_abs_balls).upper()

    def certify_dual(self, z: Array, w: Array, gradient: Gradient, smoothing: Any) -> Solution:
        if not z @ w > 0:
            return Solution(to_ball(0), flint.arb.pos_inf(), w)
        lower, upper, _ = super().certify_dual(z, w, gradient, to_ball(smoothing))
        return Solution(lower.lower(), to_ball(upper).upper(), w)

    def solve_dual(self, z: Array, stopping: StoppingRule) -> Solution:
        """Find the maximiser in floating point, then prove its bounds, refining it if they are too wide."""
        if not (z != 0).any():  # every ball contains zero
            return Solution(to_ball(0), self.bound_dual(z), to_balls(np.eye(1, len(z))[0]))
        if stopping.rtol < 1e-11 and (size := np.count_nonzero(z.astype(float))) > MAX_NEWTON_SIZE:
            raise InputError(f"digits > 9 needs at most {MAX_NEWTON_SIZE} nonzeros in a row; got {size}")
        level, drop_tolerance = max(stopping.rtol / 1000, 1e-12), math.sqrt(stopping.rtol) / len(z) / 10
        incumbent = float(stopping.incumbent) * (1 - 1e-6)
        # Zeros of the start stay zero, and only under a concave norm can such entries be bounded separately.
        solve = self.float_norm.solve_dual if self.is_concave else self.float_norm.solve_dual_by_newton
        start = solve(z.astype(float), StoppingRule(level, incumbent, drop_tolerance=drop_tolerance)).w
        return solve_by_continuation(self, z, to_balls(start), stopping, level / 30)
