"""The condition on the largest collinearity that WWY's section 2.1 quotes from Wu and Yu."""

from sympy import sqrt

import theory
from theory.symbolic import K, s
from verify import Claim, Derivation, Dictionary, Inequality, Integer, Mutant
from verify.claims.proofs import coherence, instances
from verify.claims.shared import common
from verify.claims.wwy import proposition_2

claim = Claim(
    "wwy.coherence",
    "A sufficient condition on the largest collinearity",
    source="WWY, section 2.1, quoting Wu and Yu",
    statement=r"""Under $SG(s)$, any dictionary with
        $$\mu = \max_{i \ne j} |\langle D^*_i, D^*_j\rangle| < \frac{K-s}{\sqrt{s}\,(K-1)}$$
        is locally identifiable.""",
    notes=[
        r"The proof shows that the dual norm $b$ is at most $\mu$ over this limit, so that Theorem 4 "
        "applies. Constant collinearity attains that bound.",
    ],
    depends=["wwy.theorem-4"],
    terms={
        "limit": (K - s) / (sqrt(s) * (K - 1)),
        "model": theory.SparseGaussian,
        "b": common.compute_b_by_quadrature,
        "bound": lambda D_star, limit: common.compute_coherence(D_star) / limit,
    },
    checks=[
        Derivation(
            "The proof",
            coherence.prove_coherence_condition,
            cites=[proposition_2.claim],
            draw=instances.COHERENT,
        ),
        Inequality(
            "The worst dictionary",
            "b",
            "<=",
            "bound",
            cases=[{"K": 4, "s": 2, "D_star": lambda K: theory.constant_collinearity(K, 0.25)}],
            over={"K": Integer(3, 7), "s": Integer(2, K - 1), "D_star": Dictionary("K")},
            budget=120,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("limit 1% higher", limit=lambda limit: 1.01 * limit),
        Mutant("without √s", limit=(K - s) / (K - 1)),
    ],
)
