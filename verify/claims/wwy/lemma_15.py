"""WWY's Lemma 15: the dual norm of a constant matrix under sparse Gaussian coefficients."""

import numpy as np
from sympy import Symbol, pi, sqrt

from numerics import estimate_seminorm
from theory import SparseGaussian, dual_norm, seminorm
from theory.symbolic import K, s
from verify import (
    Claim,
    Derivation,
    Equality,
    Expectation,
    Inequality,
    Integer,
    Matrix,
    Mutant,
    Real,
    grid,
)
from verify.claims.extra import constant_matrix
from verify.claims.proofs import constant_matrices, instances
from verify.claims.shared.common import attach_cross_checks
from verify.claims.wwy import proposition_2

c = Symbol("c", positive=True)
small_ranges = {"K": Integer(2, 7), "s": Integer(1, K - 1)}

claim = Claim(
    "wwy.lemma-15",
    "The dual norm of a constant matrix",
    source="WWY, Lemma 15",
    statement=r"""Under $SG(s)$,
        $$|||c\,11^T|||_\alpha^* = \frac{c\,K(K-1)}{\sqrt{s}\,(K-s)}\sqrt{\frac{\pi}{2}}.$$""",
    hypotheses=["$c > 0$, which the paper leaves unsaid; in general read $|c|$.", "$s < K$."],
    terms={
        "formula": c * K * (K - 1) / (sqrt(s) * (K - s)) * sqrt(pi / 2),
        "model": SparseGaussian,
        "X": lambda K, c: np.full((K, K), c),
    },
    checks=attach_cross_checks(
        Derivation(
            "The proof",
            constant_matrices.prove_lemma_15,
            cites=[constant_matrix.claim, proposition_2.claim],
            draw=instances.MODELS,
        ),
        Equality(
            "Four routes, for c of either sign",
            {
                "|formula|": lambda formula: abs(formula),
                "closed form": lambda model, X: dual_norm(model, X, method="closed_form"),
                "quadrature": lambda model, X: dual_norm(model, X, method="quadrature"),
                "cones": lambda model, X: dual_norm(model, X, method="cone"),
            },
            cases=[{"K": 2, "s": 1, "c": 1}, {"K": 5, "s": 2, "c": "1/3"}, {"K": 9, "s": 5, "c": -2}],
        ),
        Inequality(
            "No matrix gives a larger ratio",
            lambda model, A, X: seminorm(model, A / np.vdot(A, X)),
            ">=",
            lambda formula: 1 / formula,
            names=("seminorm of A over ⟨A, X⟩", "inverse of the formula"),
            over=small_ranges | {"c": Real(0.5, 2), "A": Matrix("K", hollow=True)},
            given=lambda A: A.sum() > 0.01,
            budget=90,
        ),
        Expectation(
            "Simulation gives the same seminorm of the constant matrix",
            lambda K, formula: K * (K - 1) / formula,
            lambda model, X, draws, rng: estimate_seminorm(model, X, draws, rng=rng),
            cases=grid(K=[6], s=[2, 4], c=[1]),
        ),
    ),
    mutants=[
        Mutant("without √(π/2)", formula=lambda formula: formula / sqrt(pi / 2)),
        Mutant("K² in place of K(K − 1)", formula=lambda formula: formula * K / (K - 1)),
        Mutant("1% smaller", formula=lambda formula: 0.99 * formula),
    ],
)
