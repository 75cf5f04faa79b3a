"""WY's comparison with the earlier condition of Gribonval and Schnass."""

from sympy import sqrt

import theory
from theory.symbolic import K, p
from verify import Claim, Derivation, Dictionary, Equality, Exact, Inequality, Integer, Mutant, Real, grid
from verify.claims.proofs import coherence, instances
from verify.claims.shared.common import attach_cross_checks, compute_b_by_quadrature
from verify.claims.wwy import proposition_2

claim = Claim(
    "wy.gribonval-schnass",
    "The condition of Gribonval and Schnass is sufficient, but not necessary",
    source="WY, the first and third contributions",
    statement=r"""Under $BG(p)$, the condition $\max_j \|M_0[-j, j]\|_2 < 1 - p$ implies WY's, and covers
        fewer dictionaries. For constant collinearity it needs $\mu < (1-p)/\sqrt{K-1}$, so
        $K = O(\mu^{-2})$ however sparse the coefficients are.""",
    hypotheses=["$0 < p < 1$. At $K = 2$ the two conditions are the same."],
    notes=[
        "The excerpt checked does not print the earlier condition. This is its population form.",
        r"The proof bounds the dual norm $b$ of WWY's Theorem 4, and takes $b < 1$ for WY's condition.",
    ],
    depends=["wwy.corollary-13.corrected"],
    terms={
        "model": theory.BernoulliGaussian,
        "GS": lambda p, D_star: theory.gribonval_schnass(p, D_star),
        "GS_limit": (1 - p) / sqrt(K - 1),
    },
    checks=attach_cross_checks(
        Derivation(
            "The proof",
            coherence.prove_gribonval_schnass,
            cites=[proposition_2.claim],
            draw=instances.COHERENT,
        ),
        Equality(
            "Constant collinearity meets their condition at this μ",
            {
                "GS": lambda K, p, GS_limit: theory.gribonval_schnass(
                    p, theory.constant_collinearity(K, GS_limit)
                ),
                "1": 1,
            },
            over={"K": Integer(2, 30), "p": Real(0.01, 0.99)},
        ),
        Exact(
            "The true boundary lies strictly beyond it",
            "GS_limit",
            "<",
            theory.critical_mu,
            cases=grid(K=[3, 10, 60], p=["1/20", "1/2", "19/20"]),
        ),
        Inequality(
            "Their quantity is never below the dual norm b",
            compute_b_by_quadrature,
            "<=",
            "GS",
            names=("b", "their quantity"),
            over={"K": Integer(2, 6), "p": Real(0.01, 0.99), "D_star": Dictionary("K")},
            budget=120,
        ),
    ),
    mutants=[
        Mutant("their quantity 0.1% lower", GS=lambda GS: 0.999 * GS),
        Mutant("their quantity without 1 − p", GS=lambda GS, p: GS * (1 - p)),
        Mutant("their boundary 5% higher", GS_limit=lambda GS_limit: GS_limit * 21 / 20),
    ],
)
