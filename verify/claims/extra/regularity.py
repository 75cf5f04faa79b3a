"""Regularity constants for the Laplace and non-negative models, which WWY leave open."""

import numpy as np
from sympy import Abs, gamma, pi, sqrt

import theory
from numerics import estimate_seminorm
from theory.symbolic import SL, Family, K, NonNegativeSG, mu, s
from verify import (
    Claim,
    Equality,
    Expectation,
    Inequality,
    Integer,
    Matrix,
    Mutant,
    Symbolic,
    grid,
)
from verify.claims.proofs import collinearity
from verify.claims.shared.common import SPARSITY_RANGES, attach_cross_checks
from verify.claims.wwy import corollary_checks, theorem_5
from verify.engine.checks.base import Check

pair_probability = s * (K - s) / (K * (K - 1))
max_eigenvalue = 1 + mu * (K - 1)
terms = {
    "ratio": lambda model, A: theory.seminorm(model, A / np.linalg.norm(A), rtol=1e-8),
    "sharpness": lambda c, b: c * (1 - b) / (sqrt(2) * max_eigenvalue),
    "theorem": lambda model, K, mu: theory.identifiability(model, theory.constant_collinearity(K, mu)),
}


def build_one_row_matrix(K: int, *entries: int) -> list[list[int]]:
    """Return the K×K matrix whose first row starts with 0 and `entries`, with zeros elsewhere."""
    return [[0, *entries] + [0] * (K - 1 - len(entries))] + [[0] * K] * (K - 1)


def build_constant_checks(family: Family, worst_matrix: list[list[int]], budget: int) -> list[Check]:
    """Return the checks of the term `c`, given the 3×3 matrix with the smallest known ratio."""
    tight_cases = [{"K": 3, "s": 2, "A": worst_matrix}]
    return [
        Inequality(
            "The worst matrix",
            "ratio",
            ">=",
            "c",
            over={"K": Integer(2, 6), "s": Integer(1, K - 1), "A": Matrix("K", hollow=True)},
            cases=tight_cases,
            given=lambda A: A.any(),
            budget=budget,
        ),
        Symbolic(
            "The sharpness is Theorem 4's",
            family.sharpness,
            "==",
            "sharpness",
            over=corollary_checks.SPARSE_RANGES,
            names=("by Theorem 4", "as stated"),
        ),
        Symbolic(
            "The radius, as a multiple of the sharpness, is Theorem 5's",
            family.radius / family.sharpness,
            "==",
            "factor",
            over=SPARSITY_RANGES,
            names=("by Theorem 5", "as stated"),
        ),
        Equality(
            "The library gives that sharpness",
            {"formula": "sharpness", "quadrature": lambda theorem: theorem.sharpness},
            cases=grid(K=[6], s=[2, 3], mu=[0.25]),
        ),
        Expectation(
            "Simulation at the worst matrix known",
            "ratio",
            lambda model, A, draws, rng: estimate_seminorm(model, A / np.linalg.norm(A), draws, rng=rng),
            cases=tight_cases,
            cross_check=True,
        ),
    ]


laplace = Claim(
    "extra.regularity-laplace",
    "The regularity constant for sparse Laplace coefficients",
    source="Beyond the papers",
    statement=r"""Under $SL(s)$, $|||A|||_\alpha \ge c\,\|A\|_F$ for every $A$ with zero diagonal, with
        $$c = \frac{s(K-s)}{K(K-1)}.$$ So constant collinearity with
        $b < 1$ in Corollary 14 has a sharpness of at least $c\,(1-b) / (\sqrt{2}\,(1 + \mu(K-1)))$, and
        Theorem 5 holds with $K/(8s)$ times that as its radius.""",
    hypotheses=[r"$s < K$ and $0 < \mu < 1$."],
    notes=["A cross-check finds the constant attained by a matrix with one entry."],
    terms=terms
    | {
        "model": theory.SparseLaplace,
        "c": pair_probability,
        "factor": K / (8 * s),
        "b": mu * (K - 1) * sqrt(pi) * gamma(s + 1) / (2 * (K - s) * gamma((2 * s + 1) / 2)),
    },
    checks=attach_cross_checks(
        corollary_checks.build_proof(collinearity.prove_laplace_corollary, theorem_5.claim),
        *build_constant_checks(SL, build_one_row_matrix(3, 1), budget=120),
    ),
    mutants=[
        Mutant("constant 0.1% larger", c=lambda c: c * 1001 / 1000),
        Mutant("the Gaussian constant", c=lambda c: c * sqrt(2 / pi)),
        Mutant("radius without the factor K/s", factor=lambda factor: factor * s / K),
    ],
)

non_negative = Claim(
    "extra.regularity-non-negative",
    "A regularity constant for non-negative coefficients",
    source="Beyond the papers",
    statement=r"""Under $|SG(s)|$, $|||A|||_\alpha \ge c\,\|A\|_F$ for every $A$ with zero diagonal, with
        $$c = \frac{s(K-s)}{K(K-1)}\,\frac{\sqrt{2} - 1}{\sqrt{\pi}}.$$ So constant collinearity with $b < 1$
        in Corollary 7 has a sharpness of at least $c\,(1-b) / (\sqrt{2}\,(1 + \mu(K-1)))$, and Theorem 5
        holds with $K\sqrt{\pi/2}/(8s)$ times that as its radius.""",
    hypotheses=[r"$s < K$ and $0 < \mu < 1$."],
    notes=[
        r"For an independent copy $a'$ of the amplitudes, $2\,\mathbb{E}|w \cdot a| \ge "
        r"\mathbb{E}|w \cdot (a - a')| \ge \mathbb{E}|a_1 - a_1'|\,\|w\|_2/\sqrt{2}$, by Khintchine's "
        "inequality. Averaging over supports gives $c$.",
        r"The constant need not be the best. A matrix with one entry shows that it is conservative by a "
        r"factor of $2 + \sqrt{2} \approx 3.41$ at most, and at $K = 2$ by exactly that. For "
        r"$s = K - 1 \ge 2$, a row $(1, -1, 0, \dots)$ lowers the factor to $2$.",
    ],
    terms=terms
    | {
        "model": theory.NonNegativeSparseGaussian,
        "c": pair_probability * (sqrt(2) - 1) / sqrt(pi),
        "factor": K * sqrt(pi / 2) / (8 * s),
        "b": (K - 1) / (K - s) * Abs(mu - (s - 1) / (K - 1)),
    },
    checks=[
        *build_constant_checks(NonNegativeSG, build_one_row_matrix(3, 1, -1), budget=60),
        Equality(
            "The constant is conservative by these factors at most",
            {"ratio": "ratio", "factor × c": lambda c, excess: excess * c},
            cases=[
                {"K": 2, "s": 1, "A": build_one_row_matrix(2, 1), "excess": 2 + sqrt(2)},
                {"K": 5, "s": 3, "A": build_one_row_matrix(5, 1), "excess": 2 + sqrt(2)},
                {"K": 3, "s": 2, "A": build_one_row_matrix(3, 1, -1), "excess": 2},
                {"K": 5, "s": 4, "A": build_one_row_matrix(5, 1, -1), "excess": 2},
            ],
        ),
    ],
    mutants=[
        Mutant("constant 2.02 times larger, just past the worst matrix", c=lambda c: c * 101 / 50),
        Mutant("the signed model's constant", c=pair_probability * sqrt(2 / pi)),
        Mutant("radius without the factor √(π/2)", factor=K / (8 * s)),
    ],
)
