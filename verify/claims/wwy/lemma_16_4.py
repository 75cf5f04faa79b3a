"""WWY's Lemma 16, part 4: false as printed, and true to first order."""

from typing import Any

import numpy as np
import sympy
from numpy.linalg import norm

from theory.core.arrays import Array, Floats
from verify import (
    Claim,
    Derivation,
    Dictionary,
    Exact,
    Inequality,
    Integer,
    Matrix,
    Mutant,
    Real,
    Symbolic,
    grid,
)
from verify.claims.proofs import decomposition, instances
from verify.claims.shared.common import build_tangent, compute_lambda_diagonal, normalize_columns

epsilon = sympy.Symbol("epsilon")
unknowns = sympy.symarray("D", (2, 2))


def compute_groebner_basis(A: Array) -> list[sympy.Expr]:
    """Return a Gröbner basis of the equations for D when D′ = I: unit atoms, and D (I + Λ + A) = I."""
    identity = np.eye(2, dtype=int)
    product = unknowns @ (identity + np.diag(compute_lambda_diagonal(unknowns, identity)) + A) - identity
    equations = [*product.flat, *((unknowns**2).sum(axis=0) - 1)]
    return list(sympy.groebner(equations, *unknowns.flat, epsilon, order="lex"))


def is_solvable(A: Array) -> sympy.Basic:
    """Return whether the basis is not 1, which even a complex solution needs, by the Nullstellensatz."""
    return sympy.sympify(compute_groebner_basis(A) != [1])


def compute_error_norm(D: Floats, D_prime: Floats, A: Floats) -> Any:
    return norm(np.linalg.solve(D, D_prime) - np.diag(1 + compute_lambda_diagonal(D, D_prime)) - A)


printed = Claim(
    "wwy.lemma-16-4",
    "Every small tangent matrix comes from a dictionary",
    source="WWY, Lemma 16, part 4",
    statement=r"""Let $M' = D'^T D'$. For every small enough $A$ with $M'[j,]\,A_j = 0$ for all $j$, some
        dictionary $D$ has $$D^{-1}D' - I - \Lambda(D, D') = A.$$""",
    expected="fail",
    severity="proof",
    by_hand=r"""Take $K = 2$, $D' = I$, and $A$ zero except for $A_{12} = \epsilon$. Then
        $D^{-1} = I + \Lambda + A$ is upper triangular, and so is $D$. For unit atoms
        $1 + \Lambda_{22} = \langle D_2, D'_2\rangle = D_{22}$, so $1/D_{22} = D_{22}$ and $D_{22} = \pm 1$.
        A unit second atom then has $D_{12} = 0$. So $D$ is diagonal and $\epsilon = 0$.""",
    notes=[
        "The proof takes the map to have values with $M'[j,]\\,A_j = 0$. By part 1 they satisfy this with "
        "$M = D^T D$ in place of $M'$. The error is of second order, and "
        "the proof of Theorem 4 needs only the first.",
    ],
    terms={"A": lambda epsilon: np.array([[0, epsilon], [0, 0]]), "claimed": sympy.true},
    checks=[
        Exact(
            "The equations for D have a solution, when D′ = I and A = ε E₁₂",
            is_solvable,
            "==",
            "claimed",
            names=("solvable", "claimed"),
            cases=grid(epsilon=["1/10", "1/1000000000", 0]),
        ),
        Symbolic(
            "For any ε: eliminating D from the equations leaves no condition on ε",
            lambda: compute_groebner_basis(np.array([[0, epsilon], [0, 0]]))[-1],
            "==",
            0,
            names=("condition left on ε", "0"),
            over={"epsilon": Real(0, "1/10")},
        ),
    ],
)

corrected = Claim(
    "wwy.lemma-16-4.corrected",
    "Every small tangent matrix comes from a dictionary, to first order",
    source="WWY, Lemma 16, part 4, corrected",
    statement=r"""Let $M'[j,]\,A_j = 0$ for all $j$ and $a = \|A\|_F < 1$. Let $D$ be $D'(I - A)$ with its
        columns scaled to length 1. Then
        $$\|D^{-1}D' - I - \Lambda(D, D') - A\|_F \le \frac{(1 + \|D'\|_2^2)\,a^2}{1 - a}.$$""",
    notes=[
        r"In outline: the columns of $D'(I - A)$ have the lengths $n_j = (1 + \|D'A_j\|_2^2)^{1/2}$. With "
        "$N$ their diagonal matrix, the difference is $N - N^{-1} + (N - I)A(I - A)^{-1} + A^2(I - "
        "A)^{-1}$.",
    ],
    terms={
        "A": build_tangent,
        "D_unscaled": lambda D_prime, A: D_prime - D_prime @ A,
        "D": lambda D_unscaled: normalize_columns(D_unscaled),
        "order": 2,
        "bound": lambda order, D_prime, size: (1 + norm(D_prime, 2) ** 2) * size**order / (1 - size),
    },
    checks=[
        Derivation("The proof", decomposition.prove_lemma_16_4, draw=instances.TANGENTS),
        Inequality(
            "The worst dictionary and direction",
            compute_error_norm,
            "<=",
            "bound",
            names=("miss", "bound"),
            cases=[{"D_prime": [[1, 0], [0, 1]], "direction": [[0, 1], [1, 0]], "size": "1/1000"}],
            over={
                "K": Integer(2, 5),
                "D_prime": Dictionary("K"),
                "direction": Matrix("K", hollow=True),
                "size": Real(0.001, 0.9),
            },
            given=lambda direction: direction.any(),
            budget=900,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("the step taken as I + A", D_unscaled=lambda D_prime, A: D_prime + D_prime @ A),
        Mutant("an error of third order", order=3),
        Mutant("bound 30% lower, just past 1/√2", bound=lambda bound: 0.7 * bound),
    ],
)
