"""Wu and Yu's Lemma 6.5, as WWY restate it: the normalised sum over supports falls with their size."""

import math

import theory
from theory.symbolic import K, l
from verify import Claim, Inequality, Integer, Mutant, Vector
from verify.claims.shared.common import integrate_support_norm, sum_support_norms

claim = Claim(
    "wwy.lemma-6-5",
    "Sums of norms over larger supports are smaller",
    source="WWY, proof of Proposition 2, restating Wu and Yu's Lemma 6.5",
    statement=r"""For $z \in \mathbb{R}^{K-1}$ and $1 \le l \le m \le K - 1$, $${\binom{K-2}{l-1}}^{-1}
        \sum_{|S| = l} \|z_S\|_2 \ge {\binom{K-2}{m-1}}^{-1} \sum_{|S| = m} \|z_S\|_2.$$""",
    notes=[
        "The search keeps $l < m$. A vector with one entry makes the sides equal.",
        "The left side is found by listing supports, and the right side by quadrature.",
    ],
    terms={
        "count": lambda K, l: math.comb(K - 2, l - 1),
        "smaller_supports": lambda z, l, count: sum_support_norms(z, l) / count,
        "larger_supports": lambda K, m, z: (
            (K - 1) / m * integrate_support_norm(theory.SparseGaussian(K, m), z)
        ),
    },
    checks=[
        Inequality(
            "The worst vector",
            "smaller_supports",
            ">=",
            "larger_supports",
            cases=[{"K": 5, "l": 2, "m": 3, "z": [1, 0, 0, 0]}],
            over={
                "K": Integer(3, 10),
                "l": Integer(1, K - 2),
                "m": Integer(l + 1, K - 1),
                "z": Vector(K - 1),
            },
            budget=450,
        ),
    ],
    mutants=[
        Mutant("right side 1% larger", larger_supports=lambda larger_supports: 1.01 * larger_supports),
        Mutant("the left side is a mean over supports", count=lambda K, l: math.comb(K - 1, l)),
    ],
)
