"""WWY's Proposition 11: how to change one row of inv(D) and keep the atoms at length 1."""

import numpy as np
from sympy import Expr, lambdify, sqrt, symbols

from theory.core.arrays import Floats
from theory.symbolic import K
from verify import Claim, Derivation, Dictionary, Inequality, Integer, Mutant, Vector
from verify.claims.proofs import instances, row_updates
from verify.claims.shared.rows import update_inverse

m, w_h = symbols("m w_h")


def compute_updated_atom_norms(D: Floats, k: int, w: Floats, r: Expr) -> Floats:
    w[k], Q = 1, np.linalg.inv(D)
    scales = lambdify((m, w_h), r)(np.clip(D[:, k] @ D, -1, 1), w)
    return np.asarray(np.linalg.norm(np.linalg.inv(update_inverse(Q, k, w @ Q, scales)), axis=0))


claim = Claim(
    "wwy.proposition-11",
    "A change to one row of the inverse that keeps unit atoms",
    source="WWY, Proposition 11",
    statement=r"""Let $D$ have unit atoms, $M = D^T D$ and $w_k = 1$. Let row $k$ of $Q$ be $w^T D^{-1}$, and
        every other row $h$ be $r_h$ times that of $D^{-1}$, where
        $$r_h = \sqrt{(w_h - M_{kh})^2 + 1 - M_{kh}^2}.$$ Then every column of $Q^{-1}$ has length 1.""",
    notes=[
        "The proof writes $w = e_k + u$, and finds that the new atoms are $(D_h - u_h D_k)/r_h$, with $r_k "
        "= 1$."
    ],
    slips=[
        "The printed definition has $Q[k,]$ on its left side for $Q[h,]$.",
    ],
    terms={"r": sqrt((w_h - m) ** 2 + 1 - m**2)},
    checks=[
        Derivation("The proof", row_updates.prove_proposition_11, draw=instances.DEFAULT),
        Inequality(
            "The lengths in floating point, on the worst dictionary found",
            compute_updated_atom_norms,
            "==",
            1,
            names=("lengths", "1"),
            over={
                "K": Integer(2, 8),
                "k": Integer(0, K - 1),
                "D": Dictionary("K"),
                "w": Vector("K", -3, 3),
            },
            budget=45,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("the sign of M flipped", r=sqrt((w_h + m) ** 2 + 1 - m**2)),
        Mutant("without the term −M²", r=sqrt((w_h - m) ** 2 + 1)),
        Mutant("without the square root", r=lambda r: r**2),
    ],
)
