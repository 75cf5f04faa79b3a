"""Wu and Yu's Lemma 6.6, as WWY restate it: a normalisation is missing."""

from sympy import Expr, binomial, ceiling, floor

import theory
from theory.core.arrays import Array
from theory.symbolic import K, p
from verify import Claim, Exact, Inequality, Integer, Mutant, Real, Vector
from verify.claims.shared.common import integrate_support_norm, sum_support_norms

STATEMENT = r"""Let $0 < p < 1$ and $\tilde s = \lceil (K-2)p + 1 \rceil$. For $z \in \mathbb{R}^{K-1}$,
    $$\sum_S p^{|S|} (1-p)^{K-1-|S|}\,\|z_S\|_2 \ge FACTOR \sum_{|S| = \tilde s} \|z_S\|_2.$$"""
terms = {
    "support_size": ceiling((K - 2) * p + 1),
    "bound": lambda z, support_size, factor: factor * sum_support_norms(z, support_size),
}


def enumerate_mean_norm(K: int, p: Expr, z: Array) -> Expr:
    return sum(p**s * (1 - p) ** (K - 1 - s) * sum_support_norms(z, s) for s in range(K))


printed = Claim(
    "wwy.lemma-6-6",
    "Bernoulli supports against supports of one size",
    source="WWY, proof of Proposition 2, restating Wu and Yu's Lemma 6.6",
    statement=STATEMENT.replace("FACTOR", r"{\binom{K-1}{\tilde s}}^{-1}"),
    expected="fail",
    severity="proof",
    by_hand=r"""Take $K = 2$, $p = 1/2$ and $z = 1$. Then $\tilde s = 1$, the left side is $1/2$ and the right
        side is 1. For any $K$ and $p$, a unit vector with one entry gives $p \ge \tilde s / (K-1)$, which is
        false because $\tilde s \ge (K-2)p + 1 > (K-1)p$.""",
    notes=[
        "The bound has lost a normalisation. Proposition 2 survives: the corrected form gives its constant "
        "directly.",
        "This concerns WWY's restatement only. Wu and Yu's own wording is not in the excerpt checked.",
    ],
    terms=terms | {"factor": lambda K, support_size: 1 / binomial(K - 1, support_size)},
    checks=[
        Exact(
            "Listing the supports",
            enumerate_mean_norm,
            ">=",
            "bound",
            names=("left side", "bound"),
            cases=[{"K": 2, "p": "1/2", "z": [1]}, {"K": 5, "p": "1/2", "z": [1, 2, 3, 4]}],
        ),
    ],
)

corrected = Claim(
    "wwy.lemma-6-6.corrected",
    "Bernoulli supports against supports of one size, normalised",
    source="WWY, restatement of Wu and Yu's Lemma 6.6, corrected",
    statement=STATEMENT.replace("FACTOR", r"p\,{\binom{K-2}{\tilde s - 1}}^{-1}"),
    notes=[r"A vector with one entry makes the sides equal. Rounding $\tilde s$ down would be wrong."],
    terms=terms | {"factor": lambda K, p, support_size: p / binomial(K - 2, support_size - 1)},
    checks=[
        Inequality(
            "The worst vector",
            lambda K, p, z: integrate_support_norm(theory.BernoulliGaussian(K, p), z),
            ">=",
            "bound",
            names=("mean norm", "bound"),
            cases=[{"K": 4, "p": "2/5", "z": z} for z in ([1, 0, 0], [1, 1, 1])],
            over={"K": Integer(2, 10), "p": Real(0.01, 0.99), "z": Vector(K - 1)},
            budget=450,
        ),
    ],
    mutants=[
        Mutant("the printed factor", factor=printed.terms["factor"]),
        Mutant("factor 1% larger", factor=lambda factor: 1.01 * factor),
        Mutant("the size rounded down", support_size=floor((K - 2) * p + 1)),
    ],
)
