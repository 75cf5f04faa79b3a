"""WY's sparsity of order 1/μ²: enough for every μ-coherent dictionary, and the limit for some."""

import math

from sympy import Rational, sqrt

from theory import BernoulliGaussian, SparseGaussian, constant_gram, critical_mu, largest_s
from theory.symbolic import SG, K, p, s
from verify import Choice, Claim, Dictionary, Exact, Inequality, Integer, Mutant, Real, Symbolic, Trend, grid
from verify.claims.shared import common

dictionary_ranges = {"K": Integer(2, 6), "D_star": Dictionary("K")}

claim = Claim(
    "wy.sparsity-order",
    "Sparsity of order 1/μ² is achievable, and is the limit",
    source="WY, the third contribution (constants supplied)",
    statement=r"""A dictionary of coherence $\mu$ is locally identifiable up to a sparsity of order
        $\mu^{-2}$, and in general not beyond. In detail, its dual norm $b$ satisfies
        $$b \le \mu\sqrt{s}\,\frac{K-1}{K-s} \quad \text{under } SG(s), \qquad
        b \le \frac{\mu\sqrt{1 + p(K-2)}}{1-p} \quad \text{under } BG(p),$$
        so $s \le \min(K/2, 1/(4\mu^2))$ suffices. Constant collinearity is not sharp once $s$ or $p(K-1)$
        reaches $1/\mu^2$, and as $K$ grows its largest $s$ tends to the largest whole number below that.""",
    hypotheses=["$s < K$ and $0 < p < 1$."],
    notes=["The text checked is an excerpt, which states only the order. The constants here are ours."],
    terms={
        "coherence": common.compute_coherence,
        "growth_s": sqrt(s) * (K - 1) / (K - s),
        "growth_p": sqrt(1 + p * (K - 2)) / (1 - p),
        "power": 2,
    },
    checks=[
        Symbolic(
            "s ≤ K/2 and s ≤ 1/(4μ²) make the SG bound less than 1",
            lambda growth_s, s: growth_s / (2 * sqrt(s)),
            "<",
            1,
            over={"s": Integer(1), "K": Integer(2 * s)},
            names=("bound at μ = 1/(2√s)", "1"),
        ),
        Symbolic(
            "SG(s): the boundary of constant collinearity is at most 1/√s",
            SG.boundary,
            "<=",
            lambda s, power: s ** -Rational(1, power),
            over=common.SPARSITY_RANGES,
            names=("boundary", "1/√s"),
        ),
        Exact(
            "BG(p): it is below 1/√(p(K − 1))",
            lambda K, p: critical_mu(BernoulliGaussian(K, p)),
            "<",
            lambda K, p, power: (p * (K - 1)) ** -Rational(1, power),
            cases=grid(K=[10, 60], p=["1/10", "1/2"]),
            names=("boundary", "1/√(p(K − 1))"),
        ),
        Inequality(
            "SG(s): the worst dictionary of a given coherence",
            common.compute_b_by_quadrature,
            "<=",
            lambda coherence, growth_s: coherence * growth_s,
            over=dictionary_ranges | {"s": Integer(1, K - 1), "model": Choice(SparseGaussian)},
            budget=90,
            names=("b", "bound"),
        ),
        Inequality(
            "BG(p): the worst dictionary of a given coherence",
            common.compute_b_by_quadrature,
            "<=",
            lambda coherence, growth_p: coherence * growth_p,
            over=dictionary_ranges | {"p": Real(0.01, 0.99), "model": Choice(BernoulliGaussian)},
            budget=90,
            names=("b", "bound"),
        ),
        Trend(
            "The largest s tends to the largest whole number below 1/μ²",
            lambda K, mu: largest_s(gram=constant_gram(K, mu).astype(float)),
            lambda mu, power: math.ceil(mu**-power) - 1,
            "K",
            [8, 64, 128],
            cases=grid(mu=[0.38, 0.45]),
        ),
    ],
    mutants=[
        Mutant("order 1/μ", power=1),
        Mutant("SG bound 1% lower", growth_s=lambda growth_s: growth_s * 99 / 100),
        Mutant("BG bound 1% lower", growth_p=lambda growth_p: growth_p * 99 / 100),
    ],
)
