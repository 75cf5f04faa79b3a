"""WWY's section 4 as printed: the change to one row of inv(D), and the subproblem that chooses it.

`numerics` has the fast versions. These follow the paper literally, in floats or in exact numbers.
"""

import numpy as np
from sympy import Expr, Rational

from theory.core.arrays import Array


def compute_row_scales(m: Array, w: Array) -> Array:
    """Return r_h = sqrt((w_h - m_h)² + 1 - m_h²), for m a row of DᵀD."""
    squares: Array = (w - m) ** 2 + abs(1 - m**2)  # rounding can put m_k above 1
    return squares ** (Rational(1, 2) if squares.dtype == object else 0.5)


def update_inverse(Q: Array, k: int, row: Array, r: Array) -> Array:
    """Return Q with row k replaced by `row`, and every other row h multiplied by r_h."""
    return np.where(np.arange(len(Q))[:, None] == k, row, r[:, None] * Q)


def evaluate_subproblem(beta: Array, k: int, m: Array, w: Array) -> Array | Expr:
    """Evaluate (11) for the coefficients in the rows of beta, at w or at each row of w, with w_k = 1."""
    costs = abs(beta).mean(axis=0)
    return abs(w @ beta.T).mean(axis=-1) + np.delete(compute_row_scales(m, w) * costs, k, axis=-1).sum(
        axis=-1
    )
