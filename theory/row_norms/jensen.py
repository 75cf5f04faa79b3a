"""An upper bound in O(m) on the dual of the norm N with gradient w_j E[1 / ||w[S]|| given j in S].

With q_i = P(i in S | j in S), Jensen's inequality bounds that below by w_j / sqrt(w_j² + Σ_{i≠j} q_i w_i²).
Setting this equal to z_j / λ gives Σ_j q_j z_j² / (λ² - (1 - q_j) z_j²) = 1, whose root bounds the dual norm.
"""

from typing import Any

import numpy as np

from theory.core.arrays import Floats

ROOT_RELATIVE_ERROR = 1e-12
"""A bound on the relative rounding error of the computed root λ."""


def _solve_secular_equation(Z: Floats, q: Floats) -> tuple[Floats, Floats, Floats]:
    """For rows with max|z| = 1, return the root λ² from below, the sum there, and its denominators."""
    squares = Z * Z
    numerators = q * squares
    offsets = (1 - squares) + numerators
    # The unknown is λ² - 1, which is as small as q. Newton's iterates on 1 / sum increase to the root.
    excess = np.maximum(numerators.sum(axis=-1, keepdims=True) - 1, 1e-300)
    for _ in range(40):
        denominators = excess + offsets
        terms = numerators / denominators
        total = terms.sum(axis=-1, keepdims=True)
        if total.max() <= 1 + 1e-10:
            break
        derivative = (terms / denominators).sum(axis=-1, keepdims=True).clip(1e-300)
        excess = excess + total * np.maximum(total - 1, 0) / derivative
    return 1 + excess[..., 0], total[..., 0], denominators


def compute_jensen_bound(Z: Floats, q: Floats) -> Any:
    """Compute the bound for a vector, or for each row of a matrix.

    >>> round(float(compute_jensen_bound(np.ones(9), np.full(9, 3 / 8))), 9)  # √s, exact for a constant z
    2.0
    """
    max_abs = np.abs(Z).max(axis=-1, keepdims=True)
    root, total, _ = _solve_secular_equation(Z / np.where(max_abs > 0, max_abs, 1), q)
    # Multiplying λ² by c >= 1 divides the sum by at least c, so this is a bound wherever Newton stopped.
    return max_abs[..., 0] * np.sqrt(root * np.maximum(total, 1)) * (1 + ROOT_RELATIVE_ERROR)


def compute_jensen_maximizer(Z: Floats, q: Floats) -> Floats:
    """For each row of Z, compute the w that attains the bound: a starting point for the true problem."""
    Z = Z / np.abs(Z).max(axis=-1, keepdims=True)
    W = Z / np.sqrt(_solve_secular_equation(Z, q)[2])
    return np.asarray(W / np.abs(W).max(axis=-1, keepdims=True))
