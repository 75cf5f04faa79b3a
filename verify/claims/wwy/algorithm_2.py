"""WWY's Algorithm 2, DL-BCD: the update of a row as printed, and as Proposition 11 has it."""

import numpy as np
import sympy

from numerics import objective
from theory.core.arrays import Array
from theory.symbolic import K
from verify import Claim, Derivation, Dictionary, Equality, Exact, Inequality, Integer, Matrix, Mutant, Vector
from verify.claims.proofs import instances, row_updates
from verify.claims.shared.common import attach_cross_checks
from verify.claims.shared.rows import compute_row_scales, evaluate_subproblem, update_inverse
from verify.claims.wwy import proposition_11

oblique_D = [[1, "3/5"], [0, "4/5"]]
step_ranges = {"K": Integer(2, 6), "j": Integer(0, K - 1), "D": Dictionary("K"), "step": Vector("K", -3, 3)}
terms = {
    "Q": lambda D: invert_matrix(D),
    "m": lambda D, j: D[:, j] @ D,
    "r": compute_row_scales,
    "new_D": lambda Q, j, row, r: invert_matrix(update_inverse(Q, j, row, r)),
    "squared_lengths": lambda new_D: (new_D**2).sum(axis=0),
}


def invert_matrix(A: Array) -> Array:
    return np.array(sympy.Matrix(A).inv()) if A.dtype == object else np.linalg.inv(A)


printed = Claim(
    "wwy.algorithm-2",
    "The update of DL-BCD gives a dictionary",
    source="WWY, Algorithm 2",
    statement=r"""Let $Q = D^{-1}$ and $m_h = \langle D_h, D_j\rangle$, and let $w$ solve the subproblem for
        row $j$. Replace row $j$ of $Q$ by $Qw$, and multiply every other row $h$ by
        $\sqrt{(w_h - m_h)^2 + 1 - m_h^2}$. Then $Q^{-1}$ is the next dictionary, with atoms of length 1.""",
    expected="fail",
    severity="misprint",
    by_hand=r"""Let $D$ have the atoms $(1, 0)$ and $(3/5, 4/5)$, let the samples be these two atoms, and
        $\tau > 1$. The subproblem for the first row is $1 + |w_2| + \sqrt{1 - 6w_2/5 + w_2^2}$, which is
        least at $w = (1, 0)$, so nothing should change. But the first row of $Q$ is $(1, -3/4)$, and
        $Qw = (1, 0)$ is its first column. The new dictionary has the atoms $(1, 0)$ and $(0, 4/5)$.""",
    notes=[
        "This is a misprint: Proposition 11 has $w^T Q$. The listing also closes the loop over $j$ before "
        "the update, which belongs inside it.",
    ],
    terms=terms | {"row": lambda Q, w: Q @ w},
    checks=[
        Exact(
            "The new atoms have length 1, with j counted from 0",
            "squared_lengths",
            "==",
            1,
            cases=[
                {"D": oblique_D, "j": 0, "w": [1, 0]},
                {"D": oblique_D, "j": 1, "w": [0, 1]},
            ],
        ),
    ],
)

corrected = Claim(
    "wwy.algorithm-2.corrected",
    "The update of DL-BCD, with the row vector on the left",
    source="WWY, Algorithm 2, corrected",
    statement=r"""For any $w$ with $w_j = 1$, replace row $j$ of $Q = D^{-1}$ by $w^T Q$, and multiply every
        other row $h$ by $\sqrt{(w_h - m_h)^2 + 1 - m_h^2}$. Then $Q^{-1}$ has atoms of length 1, and its
        objective is the value of the subproblem at $w$.""",
    hypotheses=[r"$\tau = \infty$ for the objective; Proposition 12 covers a finite $\tau$."],
    terms=terms | {"w": lambda K, j, step: np.where(np.arange(K) == j, 1, step), "row": lambda Q, w: w @ Q},
    checks=attach_cross_checks(
        Derivation(
            "The proof", row_updates.prove_algorithm_2, cites=[proposition_11.claim], draw=instances.DEFAULT
        ),
        Inequality("The new atoms have length 1", "squared_lengths", "==", 1, over=step_ranges, budget=150),
        Equality(
            "The subproblem is the new objective",
            {
                "objective": lambda new_D, D, beta: objective(new_D, beta @ D.T),
                "subproblem": lambda beta, j, m, w: evaluate_subproblem(beta, j, m, w),
            },
            over=step_ranges | {"beta": Matrix(6, "K")},
            given=lambda beta: beta.any(),
        ),
    ),
    mutants=[
        Mutant("the printed update", row=printed.terms["row"]),
        Mutant("the other rows are not scaled", r=lambda K: np.ones(K)),
        Mutant("the sign of m flipped", m=lambda m: -m),
    ],
)
