"""WWY's remarks on Corollary 7: where B vanishes for non-negative coefficients, and when they help."""

from sympy import Expr, sqrt

import theory
from theory.symbolic import SG, K, NonNegativeSG, mu, s
from verify import Claim, Exact, Integer, Mutant, Real, Symbolic, grid
from verify.claims.shared.common import SPARSITY_RANGES, compute_exact_b


def compute_non_negative_b(K: int, s: int, centre: Expr) -> theory.Bracket:
    return compute_exact_b(theory.NonNegativeSparseGaussian(K, s), centre)


printed = Claim(
    "wwy.corollary-7-remark",
    "The collinearity at which B vanishes for non-negative coefficients",
    source="WWY, proof of Corollary 7",
    statement=r"""Under $|SG(s)|$ and constant collinearity, $B(\alpha, M^*) = 0$ if $\mu = s/K$.""",
    expected="fail",
    severity="misprint",
    by_hand=r"""Take $K = 2$ and $s = 1$, so $\mu = 1/2$. The two coefficients are never both nonzero, so
        $\mathbb{E}\,\alpha_2\,\mathrm{sign}(\alpha_1) = 0$ and $B_{12} = -\mu\,\mathbb{E}|\alpha_2| =
        -\sqrt{2/\pi}/4$. Its dual norm is $1/2$.""",
    notes=[
        "The misprint is in an aside: the formula for $B$ just above it is right, and so is Corollary 7. The "
        "two values of the collinearity differ by at most $1/K$.",
        "The paper concludes that non-negativity relaxes the condition. It argues this for large $K$, where "
        "it is true, so that is no erratum. The corrected claim says how large $K$ must be.",
    ],
    terms={"centre": s / K},
    checks=[
        Exact(
            "B has dual norm 0 at μ = s/K",
            compute_non_negative_b,
            "==",
            0,
            names=("dual norm of B", "0"),
            cases=[{"K": 2, "s": 1}, {"K": 10, "s": 4}],
        ),
    ],
)

corrected = Claim(
    "wwy.corollary-7-remark.corrected",
    "Where B vanishes, and when non-negative coefficients help",
    source="WWY, remarks on Corollary 7, corrected",
    statement=r"""Under $|SG(s)|$ and constant collinearity, $B(\alpha, M^*) = 0$ at $\mu = (s-1)/(K-1)$. If
        $K \ge 2s - 1$, every $0 < \mu < 1$ gives a sharp minimum, so non-negativity relaxes the condition. If
        $K < 2s - 1$, the orthogonal dictionary is sharp under $SG(s)$ and not under $|SG(s)|$. For $s > 1$
        and $\mu > 0$, non-negativity lowers the dual norm exactly when $\mu > (\sqrt{s} - 1)/(K-1)$.""",
    hypotheses=["$s < K$."],
    notes=[
        "The checks write $b$ for the dual norm under $SG(s)$, and $b_+$ for that under $|SG(s)|$.",
    ],
    depends=["wwy.corollary-6", "wwy.corollary-7"],
    terms={
        "centre": (s - 1) / (K - 1),
        "min_K": 2 * s - 1,
        "crossing": (sqrt(s) - 1) / (K - 1),
    },
    checks=[
        Symbolic(
            "B vanishes at the centre",
            lambda centre: NonNegativeSG.bias.subs(mu, centre),
            "==",
            0,
            names=("entry of B", "0"),
            over=SPARSITY_RANGES,
        ),
        Symbolic(
            "At μ = 0, b₊ exceeds 1 exactly when K is below 2s − 1",
            (NonNegativeSG.dual_norm.subs(mu, 0) - 1) * (K - s),
            "==",
            lambda K, min_K: min_K - K,
            names=("(b₊ − 1)(K − s)", "2s − 1 − K"),
            over=SPARSITY_RANGES,
        ),
        Symbolic(
            "From K = 2s − 1 on, b₊² is below 1",
            NonNegativeSG.dual_norm**2,
            "<",
            1,
            names=("b₊²", "1"),
            over={"s": Integer(2), "K": Integer("min_K"), "mu": Real(0, 1)},
        ),
        Symbolic(
            "The same at s = 1",
            NonNegativeSG.dual_norm.subs(s, 1),
            "<",
            1,
            names=("b₊", "1"),
            over={"K": Integer(2), "mu": Real(0, 1)},
        ),
        Symbolic(
            "b² − b₊² is a positive multiple of μ less the crossing",
            (SG.dual_norm**2 - NonNegativeSG.dual_norm**2) * (K - s) ** 2,
            "==",
            lambda crossing: (mu - crossing) * (s - 1) * (K - 1) * (mu * (K - 1) + sqrt(s) + 1),
            names=("(b² − b₊²)(K − s)²", "factored form"),
            over=SPARSITY_RANGES | {"mu": Real(0, 1)},
        ),
        Exact(
            "The general routine finds B = 0 too",
            compute_non_negative_b,
            "==",
            0,
            names=("dual norm of B", "0"),
            cases=grid(K=[4, 9], s=[2, 3]),
            cross_check=True,
        ),
        Exact(
            "An instance that is sharp only with signs: b < 1 < b₊",
            lambda K, s, mu: [compute_exact_b(theory.SparseGaussian(K, s), mu), 1],
            "<",
            lambda K, s, mu: [1, compute_non_negative_b(K, s, mu)],
            names=("(b, 1)", "(1, b₊)"),
            cases=[{"K": 4, "s": 3, "mu": "1/10"}],
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("the printed centre", centre=printed.terms["centre"]),
        Mutant("K = 2s − 2 is enough", min_K=2 * s - 2),
        Mutant("non-negativity always lowers the dual norm", crossing=0),
    ],
)
