"""The discussion after WWY's Corollary 6: its condition as K grows, misprinted and corrected."""

import sympy
from sympy import oo, sqrt

import theory
from theory.symbolic import SG, K, mu
from verify import Claim, Exact, Integer, Mutant, Real, Symbolic, grid
from verify.claims.shared.common import compute_exact_b


def compute_limit_of_b() -> sympy.Expr:
    return sympy.limit(SG.dual_norm, K, oo)


printed = Claim(
    "wwy.corollary-6-limit",
    "The condition of Corollary 6 for large K",
    source="WWY, the paragraph after Corollary 6",
    statement=r"""As $K \to \infty$, the condition $\mu\sqrt{s} < (K-s)/(K-1)$ becomes $s < 1/\sqrt{\mu}$.""",
    expected="fail",
    severity="misprint",
    by_hand=r"""The right side tends to 1, so the condition becomes $\mu\sqrt{s} < 1$. Take $\mu = 1/2$ and
        $s = 2$. Then $\mu\sqrt{s} \approx 0.707$ is below $(K-2)/(K-1)$ for every $K \ge 5$, although
        $s > 1/\sqrt{\mu} \approx 1.414$.""",
    notes=[
        r"This is a misprint: after Corollary 7 the paper has the right form, $\mu < 1/\sqrt{s}$. The "
        "printed condition is sufficient, but far from necessary."
    ],
    terms={"threshold": 1 / sqrt(mu), "limit": compute_limit_of_b},
    checks=[
        Exact(
            "Where s is past the threshold, the limit of b is at least 1",
            "limit",
            ">=",
            1,
            given=lambda s, threshold: s >= threshold,
            cases=[{"mu": "1/2", "s": 2}, {"mu": "1/4", "s": 15}],
        ),
    ],
)

corrected = Claim(
    "wwy.corollary-6-limit.corrected",
    "The condition of Corollary 6 for large K, with the right power",
    source="WWY, the paragraph after Corollary 6, corrected",
    statement=r"""As $K \to \infty$, the condition $\mu\sqrt{s} < (K-s)/(K-1)$ becomes $s < 1/\mu^2$.""",
    hypotheses=[r"$s$ and $0 < \mu < 1$ are fixed."],
    notes=[r"The condition is $b < 1$, and SymPy finds that $b^2$ tends to $s$ over the threshold."],
    depends=["wwy.corollary-6"],
    terms={"threshold": 1 / mu**2},
    checks=[
        Symbolic(
            "The limit of b²",
            lambda: compute_limit_of_b() ** 2,
            "==",
            lambda s, threshold: s / threshold,
            names=("limit of b²", "s / threshold"),
            over={"s": Integer(1), "mu": Real(0, 1)},
        ),
        Exact(
            "At K = 300, b is below 1 exactly where s is below the threshold",
            lambda K, s, mu: compute_exact_b(theory.SparseGaussian(K, s), mu).exact < 1,
            "==",
            lambda s, threshold: s < threshold,
            names=("b is below 1", "s is below the threshold"),
            cases=grid(K=[300], mu=["1/2"], s=[3, 4]),
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("the printed power", threshold=printed.terms["threshold"]),
        Mutant("threshold 1/μ", threshold=1 / mu),
        Mutant("threshold 5% higher", threshold=lambda threshold: 1.05 * threshold),
    ],
)
