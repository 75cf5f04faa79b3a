"""E|w · α| for independent amplitudes, by the trapezoid rule in log t and without enumerating supports.

    f_ε(w) = (2/π) ∫ (1 - Re E exp(i t w · α) exp(-ε²t²/2)) / t² dt,
    g_j(w) = -(2/π) P(j in S) ∫ Re[φ'(t w_j) L_j(t)] exp(-ε²t²/2) dlog t,

where φ is the amplitudes' characteristic function and L_j the support's leave-one-out product of φ(t w_i).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from theory.core.arrays import Array, Floats, Indices
from theory.core.bracket import Guarantee
from theory.core.validation import EPS
from theory.row_norms.base import Gradient, Norm, Solution, StoppingRule
from theory.row_norms.grids import LogGrid, Oscillation, compute_taper, estimate_aliasing
from theory.row_norms.newton import solve_from_cold_start
from theory.supports.base import Support

type Characteristic = Callable[[Floats], tuple[Array, Array]]

MAX_CHUNK_SIZE = 400_000
"""The maximum number of entries in one call of the support's kernel."""
MAX_STEP, MIN_STEP = 1 / 8, 1 / 256
MAX_GRID_VALUES = 3_000_000
"""A grid that resolves oscillations is not extended once the integrand has this many values on it."""


class Integral(NamedTuple):
    """An integral for each active coordinate and its estimated error, with its rule and its φ."""

    total: Floats
    error: Floats
    t: Floats
    weights: Floats
    characteristic: Characteristic


def _compute_window(smoothing: float, tau: float, max_phase: float, t: Floats) -> Floats:
    """Multiply the factor that smooths |y| by the factor that turns |y| into min(|y|, τ).

    The second oscillates as it tends to 1, and is tapered to 1 at τ t = `max_phase`.
    """
    smoothed: Floats = np.exp(-0.5 * (smoothing * t) ** 2)
    if tau == math.inf:
        return smoothed
    x = tau * t
    truncated = 2 * np.sin(x / 2) ** 2 + x * (math.pi / 2 - scipy.special.sici(x)[0])
    taper = compute_taper(x, 0.0, max_phase)
    return np.asarray(smoothed * (taper * truncated + (1 - taper)))


@dataclass
class Quadrature(Norm):
    """Any independent law. The step is halved until the grid resolves the integrand.

    For each (weight, scales) of `components`, the amplitudes are scales * a with probability `weight`, with a
    i.i.d. `law_error` is the error of the characteristic function, and `mean_sign` is E sign(a).
    """

    support: Support
    characteristic: Characteristic
    components: Sequence[tuple[float, Floats]]
    mean_abs: Floats
    floor: Floats
    oscillation: Oscillation | None = None
    law_error: float = 0.0
    mean_sign: float = 0.0
    _last_integral: tuple[bytes, Integral] | None = field(default=None, init=False, repr=False)
    method = "quadrature"
    guarantee = Guarantee.ESTIMATE

    def _split_nodes(self, node_count: int, entry_count: int, d: int) -> Iterator[slice]:
        """Yield chunks of nodes, of at least 32 if memory allows, since each kernel call has a fixed cost."""
        per_node = entry_count * min(d, self.support.kernel_width)
        size = max(MAX_CHUNK_SIZE // per_node, min(20 * MAX_CHUNK_SIZE // per_node, 32), 1)
        return (slice(start, start + size) for start in range(0, node_count, size))

    def _evaluate_integrand(self, v: Floats, active: Indices, phi: Characteristic, t: Floats) -> Floats:
        """Evaluate the integrand of g_j / P(j in S) without smoothing, one row per active coordinate."""
        values = np.empty((len(v), len(t)))
        for chunk in self._split_nodes(len(t), len(v), len(v)):
            x, y = phi(v[:, None] * t[chunk])
            values[:, chunk] = (y * self.support.compute_leave_one_out(x, active)).real
        return -2 / math.pi * values

    def _apply_trapezoid_rule(
        self,
        v: Floats,
        active: Indices,
        phi: Characteristic,
        window: Callable[[Floats], Floats],
        grid: LogGrid,
        atol: float,
        min_step: float,
    ) -> Integral:
        """Halve the step until the aliasing is within `atol`. `window` multiplies the integrand."""
        evaluate = partial(self._evaluate_integrand, v, active, phi)
        t, spacing = grid.compute_nodes()
        values = evaluate(t) * (window(t) * spacing)
        while (aliasing := estimate_aliasing(values, grid.step)).max() > atol and grid.step > min_step:
            if grid.frequencies and values.size > MAX_GRID_VALUES:
                break
            grid = replace(grid, step=grid.step / 2, count=2 * grid.count - 1)
            (t, spacing), coarse, values = grid.compute_nodes(), values, np.empty((len(v), grid.count))
            values[:, ::2] = coarse
            values[:, 1::2] = evaluate(t[1::2]) * (window(t[1::2]) * spacing[1::2])
        weights = grid.compute_weights()
        tail = np.abs(values[:, 1] * math.exp(-grid.step) - values[:, 0]) / grid.step
        relative_error = (len(v) + 30 + grid.count * grid.step / 8) * EPS + self.law_error
        error = aliasing + tail + relative_error * (np.abs(values) @ weights + self._amplitude_scale)
        return Integral(values @ weights, error, t, weights * spacing * window(t), phi)

    def _integrate_gradient(
        self, v: Floats, active: Indices, smoothing: float, tolerance: float, tau: float = math.inf
    ) -> Integral:
        """Compute g_j / P(j in S) on `active`. With a finite τ, sign(y) becomes min(|y|, τ) / y.

        A slowly decaying oscillation would need unboundedly many nodes, yet contributes almost nothing unless
        it beats with another of nearly the same frequency. So it is tapered, at twice the phase each time,
        until the integral converges.
        """
        integrate = partial(self._apply_trapezoid_rule, v, active)
        oscillation, atol = self.oscillation, tolerance * self._amplitude_scale
        # The integrand is nearly linear for t below 1 / bandwidth.
        bandwidth = float(self._linear_scale * np.sort(np.abs(v))[-self.support.sizes[-1] :].sum())
        if tau == math.inf:
            grid = LogGrid.from_range(tolerance ** (1 / 3) / bandwidth, 8 / smoothing, MAX_STEP)
            window = partial(_compute_window, smoothing, tau, math.inf)
            min_step = MAX_STEP / 4 if oscillation else MIN_STEP
            integral = integrate(self.characteristic, window, grid, atol, min_step)
            if not oscillation or integral.error.max() <= 2 * atol:
                return integral
        frequencies = np.abs(v[v != 0]) * oscillation.frequency if oscillation else np.empty(0)
        frequencies = np.append(frequencies, [] if tau == math.inf else tau)
        octaves = np.unique(np.exp2(np.ceil(np.log2(np.maximum(frequencies, smoothing)))))
        min_t = math.sqrt(tolerance) / max(bandwidth, octaves[-1])
        max_phase, previous = 64 + 2 * (oscillation.start if oscillation else 0.0), None
        while True:
            phi = partial(oscillation.evaluate_tapered, max_phase) if oscillation else self.characteristic
            grid = LogGrid.from_range(min_t, 8 / smoothing, MAX_STEP, tuple(octaves), max_phase)
            window = partial(_compute_window, smoothing, tau, max_phase)
            integral = integrate(phi, window, grid, atol / 4, MIN_STEP)
            if previous is not None:
                change = 4 * np.abs(integral.total - previous.total).max()
                noise = 4 * (integral.error + previous.error).max() if integral.error.max() > atol else 0.0
                if change <= max(atol, noise) or len(v) * len(integral.t) > MAX_GRID_VALUES:
                    return integral._replace(error=integral.error + change)
            max_phase, previous = 2 * max_phase, integral

    @property
    def _amplitude_scale(self) -> float:
        """The size of the amplitude whose characteristic function is `characteristic`."""
        return float(self.mean_abs.max())

    @cached_property
    def _linear_scale(self) -> float:
        """1/t for the t below which Re φ'(t) is linear to 1%. Rare large amplitudes make it large."""
        t = np.geomspace(1e-9, 1 / 30, 40) / self._amplitude_scale
        slopes = self.characteristic(t)[1].real / t
        return float(1 / t[np.logical_and.accumulate(np.abs(slopes / slopes[0] - 1) < 0.01)][-1])

    def compute_gradient(self, w: Floats, smoothing: float, tolerance: float) -> Gradient:
        return self._sum_components(w, smoothing, tolerance, math.inf)

    def _sum_components(self, w: Floats, smoothing: float, tolerance: float, tau: float) -> Gradient:
        g, error, tolerance = np.zeros(len(w)), np.zeros(len(w)), max(tolerance, 1e-15, self.law_error)
        for weight, scales in self.components:
            integral = self._integrate_gradient(w * scales, np.arange(len(w)), smoothing, tolerance, tau)
            self._last_integral = np.append(w * scales, [smoothing, tau]).tobytes(), integral
            g += weight * scales * integral.total
            error += weight * scales * integral.error
        return Gradient(g * self.support.inclusion, error * self.support.inclusion)

    def enclose_truncated_value(self, w: Floats, tau: float, rtol: float) -> tuple[float, float]:
        """Use min(|y|, τ) = y h(y) for an h that tends to sign(y); smoothing h changes it by less than ε."""
        sizes = np.abs(w) * self.mean_abs
        max_term = (self.support.inclusion * np.minimum(sizes, tau)).max()
        smoothing, fraction = rtol / 100 * max_term, max_term / (self.support.inclusion @ sizes)
        g, error = self._sum_components(w, smoothing, rtol / 8 * fraction, tau)
        value, radius = float(w @ g), float(np.abs(w) @ error + smoothing)
        return value - radius, value + radius

    def _choose_hessian_rule(
        self, v: Floats, active: Indices, smoothing: float, tolerance: float
    ) -> tuple[Floats, Floats, Characteristic]:
        """Return nodes, weights and φ for the Hessian: those of the last gradient, if it had few nodes."""
        key, integral = self._last_integral or (None, None)
        if integral is None or key != np.append(v, [smoothing, math.inf]).tobytes() or len(integral.t) > 400:
            tolerance = max(tolerance, 1e-5 if self.oscillation else 1e-7)
            integral = self._integrate_gradient(v, active, smoothing, tolerance)
        return integral.t, integral.weights, integral.characteristic

    def compute_hessian(self, w: Floats, smoothing: float, tolerance: float) -> tuple[Floats, Floats]:
        active = np.flatnonzero(w)
        H, drift = np.zeros((len(active), len(active))), np.zeros(len(active))
        for weight, scales in self.components:
            v, scale = (w * scales)[active], scales[active]
            t, weights, phi = self._choose_hessian_rule(v, active, smoothing, tolerance)
            weights = -2 / math.pi * weight * weights
            for chunk in self._split_nodes(len(t), len(v), len(v)):
                x, y = phi(v[:, None] * t[chunk])
                values = (y * self.support.compute_leave_one_out(x, active)).real
                drift -= scale * (values @ (weights * (smoothing * t) ** 2)[chunk])
                pairs = self.support.sum_pairs(x, y, (weights * t)[chunk], active, max(tolerance, 1e-7))
                H += pairs.real * scale * scale[:, None]
        return H, drift * self.support.inclusion[active]

    @cached_property
    def _mean(self) -> float:
        return float(self.characteristic(np.zeros(1))[1].imag[0])

    def bound_dual(self, Z: Array) -> Any:
        """Add a bound from the randomness of S, for nearly constant amplitudes, whose floor is low.

        Let u be 1 where j is in S and -q_j / (1 - q_j) elsewhere. Then E[α u] is P(j in S) E a times e_j.
        """
        q = self.support.conditional_inclusion
        if not self._mean or q.max() == 1:
            return super().bound_dual(Z)
        unit_bounds = np.maximum(1, q / (1 - q)) / (self.support.inclusion * abs(self._mean))
        relative_error = 1e-12 / (1 - q.max()) + self.law_error * self.mean_abs.max() / abs(self._mean)
        return np.minimum(super().bound_dual(Z), np.abs(Z) @ unit_bounds * (1 + relative_error))

    def _compute_starting_point(self, z: Floats) -> Floats:
        """Maximise z · w under a bound on E (w · α)², whose matrix is diagonal plus rank one."""
        p, q, mean = self.support.inclusion, self.support.conditional_inclusion, self._mean
        diagonal, u, v = p * ((2 * self.floor) ** 2 + mean**2 * (1 - q)), mean * p, mean * q
        return np.asarray((z - u * (v @ (z / diagonal)) / (1 + v @ (u / diagonal))) / diagonal)

    def _find_best_vertex(self, z: Floats) -> Solution:
        """Return the best w with one nonzero entry, and `bound_dual`. Neither needs an integral."""
        ratios = z / self.unit_values
        j = np.abs(ratios).argmax()
        lower = abs(ratios[j]) * (1 - 4 * EPS - self.law_error)
        return Solution(lower, self.bound_dual(z), np.sign(z) * (np.arange(len(z)) == j))

    def _certify_vertex(self, z: Floats, vertex: Solution, stopping: StoppingRule) -> Solution:
        """Try to prove that `vertex` is optimal, a case in which Newton's method converges slowly.

        Let the supports that contain the vertex's coordinate j account for z_j, through the sign of a_j. The
        other supports must account for the residual of z, which is a dual norm with one coordinate fewer.
        """
        j, support, error = int(np.flatnonzero(vertex.w)[0]), self.support, self.law_error
        others, absence = np.arange(len(z)) != j, support.exclusion[j]
        fitted = z[j] * support.conditional_inclusion[others] * self._mean * self.mean_sign / self.mean_abs[j]
        residual, vertex_upper = z[others] - fitted, vertex.lower * (1 + 16 * EPS + 2 * error)
        reduced = replace(
            self,
            support=support.condition_on_absent(j),
            components=[(weight, scales[others]) for weight, scales in self.components],
            mean_abs=self.mean_abs[others],
            floor=self.floor[others],
        )
        upper = reduced.bound_dual((4 * EPS + 3 * error) * (np.abs(z[others]) + np.abs(fitted)))
        if (scale := np.abs(residual).max()) > 0:
            limit = max(vertex_upper, stopping.incumbent) * absence * (1 - 1e-3) / scale
            stopping = StoppingRule(1e-3, limit, limit)
            upper += scale * reduced.solve_dual_by_newton(residual / scale, stopping).upper
        return vertex._replace(upper=min(vertex.upper, max(vertex_upper, upper / absence * (1 + 8 * EPS))))

    def solve_dual_by_newton(self, z: Floats, stopping: StoppingRule) -> Solution:
        vertex = self._find_best_vertex(z)
        solution = solve_from_cold_start(self, z, self._compute_starting_point(z), stopping)
        is_error_underestimated = max(solution.lower, vertex.lower) > solution.upper
        return vertex if is_error_underestimated else solution

    def solve_dual(self, z: Floats, stopping: StoppingRule) -> Solution:
        best = vertex = self._find_best_vertex(z)
        if abs(self._mean) >= self.mean_abs.max() * (1 - 4 * EPS - self.law_error):
            # E α lies in the dual ball, which suffices for a z that is nearly a multiple of it.
            signs, error = np.full(len(z), np.sign(z.sum()) or 1.0), 8 * EPS + 2 * self.law_error
            gradient = Gradient(signs * self.unit_values, error * self.unit_values)
            best = best.intersect_with(self.certify_dual(z, signs, gradient, 0.0))
        if not stopping.is_met_by(best) and len(z) > 1 and self.support.exclusion.all():
            start = self._compute_starting_point(z)
            start /= np.abs(start).max()
            smoothing = 0.03 * (np.abs(start) * self.unit_values).max()
            if z @ start < vertex.lower * (self.compute_gradient(start, smoothing, 1e-3).g @ start):
                best = best.intersect_with(self._certify_vertex(z, vertex, stopping))
        if stopping.is_met_by(best):
            return best
        solution = self.solve_dual_by_newton(z, stopping)
        return best.intersect_with(solution) if best.lower <= solution.upper else best
