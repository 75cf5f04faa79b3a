"""Selection of the numerical route for a row: ball arithmetic, the cone program, or the law's own norm."""

import math
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import Array, Exact, Indices
from theory.core.bracket import Guarantee
from theory.core.errors import InputError
from theory.core.validation import EPS
from theory.routes.cone import ConeNorm
from theory.routes.rows import Rows, compute_row_scales, compute_unit_scale
from theory.row_norms.base import Norm, Solution, StoppingRule


class Route:
    """The route that `request` selects for `rows`. The constructor raises if their law does not support it.

    `method` and `guarantee` describe the rows evaluated so far. Use it inside `rows.set_precision(request)`.
    """

    def __init__(self, rows: Rows, request: Request) -> None:
        model, amplitude = rows.model, rows.model.amplitude
        if request.method == "closed_form":
            raise InputError(f"no closed form applies to this input under {model!r}; use method='auto'")
        if request.method == "quadrature" and rows.get_law(0).norm.method != "quadrature":
            raise InputError(f"quadrature needs independent amplitudes with a density, not {amplitude!r}")
        if request.method == "auto":
            model.require_listable()
        self.rows, self.request, self.method = rows, request, request.method
        self.guarantee: str = Guarantee.RIGOROUS if request.uses_balls else Guarantee.FLOATING_POINT

    def _prepare_row(self, k: int) -> tuple[Norm | ConeNorm, Array, Any]:
        """Return the norm of row k, the row in that norm's arithmetic, and its scale, a power of two."""
        rows, request = self.rows, self.request
        norm: Norm | ConeNorm
        if request.uses_balls:
            from theory.routes.rigorous import BallNorm, enclose_row

            z, scale = enclose_row(rows.get_exact_row(k))
            norm = BallNorm(rows.get_law(k), request, z)
        else:
            scale = compute_unit_scale(rows.Z[k])
            z = rows.Z[k] * scale
            norm = ConeNorm(rows.model, rows.absent[k]) if request.method == "cone" else rows.get_law(k).norm
        self.method, self.guarantee = norm.method, Guarantee.weakest(self.guarantee, norm.guarantee)
        return norm, z, scale

    def enclose_value(self, k: int, tau: float | Exact) -> tuple[Any, Any]:
        """Return bounds on E min(|w · α|, τ), for w the row k. In floating point it must not be zero."""
        norm, w, scale = self._prepare_row(k)
        if tau == math.inf:
            lower, upper = norm.enclose_value(w, self.request.rtol)
        else:
            float_norm = self.rows.get_law(k).norm
            lower, upper = float_norm.enclose_truncated_value(w, float(tau) * scale, self.request.rtol)
            if norm.method == "quadrature":  # with a finite τ, its error is an estimate under every law
                self.guarantee = Guarantee.ESTIMATE
        return lower / scale, upper / scale

    def solve_dual(self, k: int, stopping: StoppingRule) -> Solution:
        """Bracket the dual norm of row k."""
        norm, z, scale = self._prepare_row(k)
        if (z == 0).all():
            return Solution(0.0, 0.0, np.eye(1, len(z))[0])
        stopping = StoppingRule(stopping.rtol, stopping.incumbent * scale, stopping.threshold * scale)
        lower, upper, w = norm.solve_dual(z, stopping)
        return Solution(lower / scale, upper / scale, w)

    def solve_duals(self, indices: Indices, stopping: StoppingRule) -> list[Solution]:
        """Run `solve_dual` in floating point, for several nonzero rows of one law, with no incumbent."""
        norm, Z = self.rows.get_law(0).norm, self.rows.Z[indices]
        self.method, self.guarantee = norm.method, norm.guarantee
        if norm.support.sizes[-1] == 1 and self.request.method == "auto":  # f is a weighted 1-norm
            ratios, error = np.abs(Z / norm.unit_values), 4 * EPS + self.rows.model.amplitude.moment_error
            W = np.sign(Z) * (np.arange(Z.shape[1]) == ratios.argmax(axis=1)[:, None])
            maxima = zip(ratios.max(axis=1).tolist(), W, strict=True)
            return [Solution(b * (1 - error), b * (1 + error), w) for b, w in maxima]
        scales = compute_row_scales(Z)
        solutions = zip(norm.solve_duals(Z * scales[:, None], stopping), scales.tolist(), strict=True)
        return [Solution(lower / scale, upper / scale, w) for (lower, upper, w), scale in solutions]
