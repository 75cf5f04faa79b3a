"""WWY's Lemma 18: the absolute value between two linear bounds."""

from sympy import Abs, Heaviside, Rational, sign, symbols

from verify import Claim, Derivation, Inequality, Mutant, Real
from verify.claims.proofs import expansion
from verify.claims.shared.common import attach_cross_checks

x, y = symbols("x y", real=True)
plane_ranges = {"x": Real(-3, 3), "y": Real(-3, 3)}
abs_sum = Abs(x + y)

claim = Claim(
    "wwy.lemma-18",
    "Bounds on the absolute value of a sum",
    source="WWY, Lemma 18",
    statement=r"""For all real $x$ and $y$, $$y\,\mathrm{sign}(x) + |x| \le |x + y| \le
        y\,\mathrm{sign}(x) + |x| + 2|y|\,\mathbf{1}(|y| > |x|).$$""",
    notes=["The factor 2 cannot be lowered."],
    slips=["The printed proof leaves out the case $|x| = |y|$."],
    terms={
        "factor": 2,
        "lower": y * sign(x) + Abs(x),
        "upper": lambda lower, factor: lower + factor * Abs(y) * Heaviside(Abs(y) - Abs(x), 0),
    },
    checks=attach_cross_checks(
        Derivation("The proof", expansion.prove_lemma_18),
        Inequality(
            "A search of the lower bound",
            "lower",
            "<=",
            abs_sum,
            names=("lower bound", "size of x + y"),
            over=plane_ranges,
            budget=60,
            cases=[{"x": 2, "y": -1}],
        ),
        Inequality(
            "A search of the upper bound",
            abs_sum,
            "<=",
            "upper",
            names=("size of x + y", "upper bound"),
            over=plane_ranges,
            budget=60,
            cases=[{"x": 1, "y": -1000}],
        ),
    ),
    mutants=[
        Mutant("the sign flipped", lower=Abs(x) - y * sign(x)),
        Mutant("the factor 2 lowered by 1%", factor=Rational(198, 100)),
    ],
)
