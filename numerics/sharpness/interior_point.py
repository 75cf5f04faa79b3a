"""An interior-point method for  max z·w / ||Z w||_1  =  min { ||u||_inf : Zᵀu = z }.

It works on the pair  min { ||Z w||_1 : z·w = 1 }  and  max { tau : Zᵀu = tau z, |u| <= 1 },  with
Z w = parts[0] - parts[1] and slacks = (1 - u, 1 + u), by Mehrotra's predictor and corrector.
A step costs one weighted Gram matrix of Z, so time is linear in the number of rows.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from theory.core.arrays import Floats
from theory.core.validation import EPS

MAX_STEPS = 100
_SIDES = np.array([[-1.0], [1.0]])


def iter_central_path(Z: Floats, z: Floats, start: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield improving pairs (w, u), from a `start` with z·start > 0, until rounding stops the progress.

    Their accuracy is not guaranteed: the caller computes its own bounds from each pair.

    >>> *_, (w, u) = iter_central_path(np.array([[1.0], [3.0]]), np.array([2.0]), np.array([1.0]))
    >>> u.round(9).tolist()
    [0.5, 0.5]
    """
    w, tau = start / (z @ start), 0.0
    residual = Z @ w
    parts = np.maximum(-_SIDES * residual, 0) + np.abs(residual).mean() + EPS
    slacks = np.ones_like(parts)
    for _ in range(MAX_STEPS):
        if (step := _compute_newton_step(Z, z, tau, parts, slacks)) is None:
            return
        dw, dtau, dparts, dslacks = step
        primal, dual = 0.9995 * _find_max_step(parts, dparts), 0.9995 * _find_max_step(slacks, dslacks)
        w, parts = w + primal * dw, parts + primal * dparts
        tau, slacks = tau + dual * dtau, slacks + dual * dslacks
        if tau > 0:
            yield w, (slacks[1] - slacks[0]) / (2 * tau)
        # If Z lacks rank the minimum is 0, and the gap never becomes small beside it.
        if np.vdot(parts, slacks) < 1e-14 * parts.sum() or parts.min() < 1e-150:
            return


def factorize_normal_matrix(H: Floats, z: Floats) -> Floats | None:
    """Return the Cholesky factor of a weighted Gram matrix H, for steps that fix z·w. None if singular."""
    # H loses rank along the optimal w. Adding z zᵀ restores the rank, and changes no such step.
    H = H + np.outer(z, z * (H.trace() / len(H) / (z @ z)))
    H.flat[:: len(H) + 1] *= 1 + 16 * EPS
    factor, failed = scipy.linalg.lapack.dpotrf(H)
    return None if failed else factor


def _compute_newton_step(
    Z: Floats, z: Floats, tau: float, parts: Floats, slacks: Floats
) -> tuple[Floats, float, Floats, Floats] | None:
    """Return the changes in w, tau, parts and slacks, or None if the normal equations are singular."""
    ratios = parts / slacks
    weights = 1 / (ratios[0] + ratios[1])
    scaled = Z * np.sqrt(weights)[:, None]
    if (factor := factorize_normal_matrix(scaled.T @ scaled, z)) is None:
        return None
    z_solution = scipy.linalg.lapack.dpotrs(factor, z)[0]
    u = (slacks[1] - slacks[0]) / 2

    def solve_direction(products: Floats | float) -> tuple[Floats, float, Floats, Floats]:
        rhs = products / slacks - parts
        shift = weights * (rhs[0] - rhs[1])
        dw = scipy.linalg.lapack.dpotrs(factor, (shift - u) @ Z + tau * z)[0]
        dtau = float(-(z @ dw) / (z @ z_solution))
        dw += dtau * z_solution
        dslacks = _SIDES * (weights * (Z @ dw) - shift)
        return dw, dtau, rhs - ratios * dslacks, dslacks

    _, _, dparts, dslacks = solve_direction(0.0)
    gap = np.vdot(parts, slacks)
    primal, dual = _find_max_step(parts, dparts), _find_max_step(slacks, dslacks)
    affine_gap = np.vdot(parts + primal * dparts, slacks + dual * dslacks)
    return solve_direction((affine_gap / gap) ** 3 * gap / parts.size - dparts * dslacks)


def _find_max_step(x: Floats, dx: Floats) -> float:
    """Return the longest step, up to 1, that keeps x positive."""
    return 1 / max(1.0, -float((dx / x).min()))
