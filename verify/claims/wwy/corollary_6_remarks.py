"""The rest of the discussion of WWY's Corollary 6: the monotonicity of its condition and its region."""

from sympy import Matrix, diff, limit, oo, pi, sqrt, symbols

from theory import symbolic
from theory.symbolic import mu
from verify import Claim, Mutant, Real, Symbolic
from verify.claims.wwy import corollary_6

# The formulas are extended from integers K and s to real ones.
K, s = symbols("K s", positive=True)
margin, radius, sharpness = (
    formula.subs({symbolic.K: K, symbolic.s: s})
    for formula in (
        corollary_6.margin,
        corollary_6.claim.terms["radius"],
        corollary_6.claim.terms["sharpness"],
    )
)
real_ranges = {"s": Real(1), "K": Real(s), "mu": Real(0, 1)}

claim = Claim(
    "wwy.corollary-6-remarks",
    "How the condition and the region of Corollary 6 vary",
    source="WWY, the paragraph after Corollary 6, and its proof",
    statement=r"""The margin $g = (K-s)/(K-1) - \mu\sqrt{s}$ falls as $\mu$ or $s$ grows, and rises with $K$.
        The radius of the region falls as $\mu$ or $s$ grows, and at $\mu = 0$ it is
        $(K-s)/(8\sqrt{2}\,(K-1))$. For large $K$, the sharpness is about
        $s(1 - \mu\sqrt{s})/(\sqrt{\pi}\,\mu K^2)$ and the radius about
        $(1 - \mu\sqrt{s})/(8\sqrt{2}\,\mu K)$.""",
    hypotheses=[r"$1 < s < K$ and $0 < \mu < 1$. At $s = 1$ the margin does not depend on $K$."],
    notes=[
        "The proofs take $s$ and $K$ as real numbers, and find the signs of derivatives.",
        r"The region's bound on $\|D\|_2$ grows with $\mu$, but it never binds, because the radius is below "
        "1.",
    ],
    depends=["wwy.corollary-6"],
    terms={
        "radius_at_zero": (K - s) / (8 * sqrt(2) * (K - 1)),
        "leading_sharpness": s * (1 - mu * sqrt(s)) / (sqrt(pi) * mu),
        "leading_radius": (1 - mu * sqrt(s)) / (8 * sqrt(2) * mu),
    },
    checks=[
        Symbolic(
            "The margin and the radius fall with μ and with s",
            Matrix([margin, radius]).jacobian([mu, s]),
            "<",
            0,
            names=("derivatives", "0"),
            over=real_ranges,
        ),
        Symbolic(
            "The margin rises with K",
            diff(margin, K),
            ">",
            0,
            names=("derivative of the margin", "0"),
            over=real_ranges,
        ),
        Symbolic(
            "The radius at μ = 0",
            radius.subs(mu, 0),
            "==",
            "radius_at_zero",
            names=("Corollary 6's radius", "formula"),
            over=real_ranges,
        ),
        Symbolic(
            "K² times the sharpness, in the limit",
            lambda: limit(K**2 * sharpness, K, oo),
            "==",
            "leading_sharpness",
            names=("limit", "formula"),
            over=real_ranges,
        ),
        Symbolic(
            "K times the radius, in the limit",
            lambda: limit(K * radius, K, oo),
            "==",
            "leading_radius",
            names=("limit", "formula"),
            over=real_ranges,
        ),
    ],
    mutants=[
        Mutant("radius at μ = 0 without √2", radius_at_zero=(K - s) / (8 * (K - 1))),
        Mutant(
            "sharpness without the factor s",
            leading_sharpness=lambda leading_sharpness: leading_sharpness / s,
        ),
        Mutant("radius with the sign of μ√s flipped", leading_radius=(1 + mu * sqrt(s)) / (8 * sqrt(2) * mu)),
    ],
)
