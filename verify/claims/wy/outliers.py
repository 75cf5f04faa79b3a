"""WY on the effect of non-sparse outliers: SG(s) against BG(s/K)."""

from sympy import sqrt

from theory import BernoulliGaussian, SparseGaussian, critical_mu
from theory.symbolic import K, s
from verify import Claim, Derivation, Dictionary, Equality, Exact, Inequality, Integer, Mutant, grid
from verify.claims.proofs import coherence, instances
from verify.claims.shared import common
from verify.claims.wwy import proposition_2

dictionary_ranges = {"K": Integer(2, 6), "D_star": Dictionary("K")}

claim = Claim(
    "wy.outliers",
    "Non-sparse outliers lower the boundary",
    source="WY, the effect of non-sparse outliers",
    statement=r"""For constant collinearity and $p = s/K$, the boundary of $BG(p)$ lies below that of $SG(s)$:
        $$\frac{1-p}{p(K-1)}\,\mathbb{E}\sqrt{\mathrm{Bin}(K-1, p)} < \frac{1}{\sqrt{s}}
        \left(1 - \frac{s-1}{K-1}\right).$$ Under $SG(1)$ every dictionary of coherence $\mu < 1$ is locally
        identifiable; under $BG(1/K)$ none is with $\mu > 1 - 1/K$.""",
    hypotheses=["$s < K$: at $s = K$ both sides vanish."],
    notes=[
        r"Jensen's inequality bounds the left side by $(1-p)/\sqrt{p(K-1)}$. The statement on $SG(1)$ is "
        "WWY's condition on the largest collinearity, at $s = 1$."
    ],
    depends=["wwy.coherence", "wwy.corollary-6", "wwy.corollary-13.corrected"],
    terms={
        "p": s / K,
        "SG": (1 - (s - 1) / (K - 1)) / sqrt(s),
        "Jensen": lambda K, p: (1 - p) / sqrt(p * (K - 1)),
        "BG": lambda K, p: critical_mu(BernoulliGaussian(K, p)),
        "coherence": common.compute_coherence,
        "penalty": 1 / K,
    },
    checks=common.attach_cross_checks(
        Derivation(
            "The proof",
            coherence.prove_outlier_effect,
            cites=[proposition_2.claim],
            draw=instances.OUTLIERS,
        ),
        Exact(
            "The BG boundary is below Jensen's bound",
            "BG",
            "<",
            "Jensen",
            cases=grid(K=[2, 10, 60], s=[1]) + grid(K=[10, 60], s=[5, 9]) + [{"K": 60, "s": 59}],
        ),
        Equality(
            "SG(1): b is the coherence",
            {
                "b": lambda K, D_star: common.compute_b_by_quadrature(SparseGaussian(K, 1), D_star),
                "coherence": "coherence",
            },
            over=dictionary_ranges,
        ),
        Inequality(
            "BG(1/K): b is at least the coherence over 1 − 1/K",
            lambda K, D_star: common.compute_b_by_quadrature(BernoulliGaussian(K, 1 / K), D_star),
            ">=",
            lambda coherence, penalty: coherence / (1 - penalty),
            names=("b", "coherence over 1 − 1/K"),
            over=dictionary_ranges,
            budget=60,
        ),
    ),
    mutants=[
        Mutant("SG boundary 5% lower", SG=lambda SG: SG * 19 / 20),
        Mutant("Jensen's bound 1% lower", Jensen=lambda Jensen: Jensen * 99 / 100),
        Mutant("a price of 1.05/K", penalty=lambda penalty: 1.05 * penalty),
    ],
)
