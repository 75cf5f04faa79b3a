"""The dual of any norm: Newton's method on min f_ε(w) with z · w fixed, as ε decreases to zero.

The same code runs on floats and on arrays of balls.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theory.core.arrays import Array
from theory.row_norms.base import Norm, Solution, StoppingRule

MAX_STEPS = 400
MAX_STALLED_STEPS = 25
"""The maximum number of consecutive steps that do not narrow the bracket."""


@dataclass(frozen=True)
class _Iterate:
    """A point with its residual g - θ z. `residual_norm` and `noise` are relative to the dual norm."""

    w: Array
    smoothing: Any
    residual: Array
    residual_norm: float
    noise: float


class _SmoothingPath:
    def __init__(self, norm: Norm, z: Array, start: Array, rtol: float) -> None:
        self.norm, self.z, self.rtol = norm, z, rtol
        self.active = start.astype(float) != 0
        self.size = float((np.abs(start.astype(float)) * norm.unit_values).max())
        self.best = Solution(0.0, np.inf, start)

    def evaluate_point(self, w: Array, level: float) -> _Iterate:
        """Evaluate the gradient at w, with ε = `level` times the size of f, and update `best`."""
        norm, smoothing = self.norm, level * self.size
        w = norm.convert_point(w)
        g, error = gradient = norm.compute_gradient(w, smoothing, max(min(level, 1e-3) / 10, self.rtol / 30))
        residual = (g - (g @ w) / (self.z @ w) * self.z) * self.active
        self.best = self.best.intersect_with(norm.certify_dual(self.z, w, gradient, smoothing))
        residual_norm, noise = (np.abs(x.astype(float) / norm.unit_values).max() for x in (residual, error))
        return _Iterate(w, smoothing, residual, residual_norm, noise)

    def compute_directions(self, point: _Iterate, damping_factor: float) -> tuple[Array, Array]:
        """Compute Newton's step, and the derivative of the path in log ε.

        f is nonsmooth where coordinates vanish and can be flat in between. With `damping_factor` 1, the
        damping stops a coordinate at zero rather than past it. It decreases with the residual.
        """
        norm, active, w = self.norm, self.active, point.w[self.active]
        H, drift = norm.compute_hessian(point.w, point.smoothing, min(point.residual_norm / 10, 1e-3))
        metric = norm.unit_values[active] / (np.abs(w.astype(float)) + point.smoothing)
        inward = (point.residual[active] * np.sign(w.astype(float)) / norm.unit_values[active]).astype(float)
        damping = damping_factor * (np.maximum(inward, -inward / 4) + point.residual_norm / 1000)
        # f_ε is homogeneous in (w, ε), which gives the diagonal. It keeps the nearly flat directions exact.
        H = H + np.diag((damping + norm.resolution) * metric - (H @ w + drift) / w)
        scale = metric**-0.5
        border = (self.z[active] * scale)[None, :]
        system = np.block([[H * scale * scale[:, None], border.T], [border, np.zeros((1, 1))]])
        rhs = np.stack([point.residual[active], drift], axis=1) * scale[:, None]
        steps = np.zeros((2, len(active)), dtype=w.dtype)
        solution = norm.solve_linear_system(system, np.vstack([rhs, np.zeros((1, 2))]))
        steps[:, active] = -solution[:-1].T * scale
        return steps[0], steps[1]

    def run_line_search(self, point: _Iterate, step: Array, level: float) -> tuple[_Iterate, float]:
        """Return a point along `step`, not far past the minimum, and its step length; 0 on failure."""
        initial_slope, length = float(point.residual @ step), 1.0
        for _ in range(12):
            trial = self.evaluate_point(point.w + length * step, level)
            slope = float(trial.residual @ step)
            is_descent = initial_slope < 0 and slope <= -initial_slope / 10
            if is_descent or trial.residual_norm < max(point.residual_norm / 2, trial.noise):
                return trial, length
            if initial_slope >= 0:
                break
            length *= min(max(initial_slope / (initial_slope - slope), 0.3), 0.7)
        return point, 0.0


def solve_by_continuation(
    norm: Norm, z: Array, start: Array, stopping: StoppingRule, level: float
) -> Solution:
    """Bracket dual(z) from `start`, with initial relative smoothing `level`. Zeros of `start` stay zero."""
    path = _SmoothingPath(norm, z, start, stopping.rtol)
    min_level = max(stopping.rtol, norm.resolution) / 10
    level, damping, stalled_steps, best_width = max(level, min_level), 0.1, 0, np.inf
    point = path.evaluate_point(start, level)
    for _ in range(MAX_STEPS):
        width = float(path.best.upper - path.best.lower)
        stalled_steps += 1
        if width < 0.98 * best_width:
            stalled_steps, best_width = 0, width
        has_converged = point.residual_norm <= point.noise and (level <= min_level or level < point.noise)
        if stopping.is_met_by(path.best) or has_converged or stalled_steps > MAX_STALLED_STEPS:
            break
        try:
            step, tangent = path.compute_directions(point, damping)
        except ZeroDivisionError, np.linalg.LinAlgError:  # a singular system, in balls or in floats
            break
        if level > min_level and point.residual_norm <= max(level, 2 * point.noise):
            shrink_factor = max(min(0.05, level**0.5), 1e-10, min_level / level)
            level = max(level * shrink_factor, min_level)
            point = path.evaluate_point(point.w + step + (shrink_factor - 1) * tangent, level)
        else:
            point, length = path.run_line_search(point, step, level)
            damping = max(damping / 2, 0.01) if length == 1 else max(damping * (1.5 if length else 30), 1)
    return path.best


def solve_from_cold_start(norm: Norm, z: Array, guess: Array, stopping: StoppingRule) -> Solution:
    """Run `solve_by_continuation` from an approximate `guess` of any scale, with every coordinate free."""
    start = guess / np.abs(guess).max()
    return solve_by_continuation(norm, z, np.where(np.abs(start) < 1e-6, 1e-6, start), stopping, level=0.03)
