"""WWY's Corollary 13, on Bernoulli-Gaussian coefficients: false as printed, and its correction."""

from sympy import pi, sqrt

import theory
from theory.symbolic import BG, K, mu, p, root_binomial
from verify import Claim, Derivation, Equality, Exact, Inequality, Integer, Mutant, Real, grid
from verify.claims.proofs import collinearity, instances
from verify.claims.shared import common
from verify.claims.wwy import corollary_checks, theorem_5

full_ranges = {"K": Integer(2), "p": Real(0, 1), "mu": Real(0, 1)}
small_ranges = {"K": Integer(2, 7), "p": Real(0.02, 0.98), "mu": Real(0.01, 0.99)}
minimal_case = {"K": 2, "p": "1/2", "mu": "3/5"}
shared_terms = {"model": theory.BernoulliGaussian, "D_star": theory.constant_collinearity}
diagram_cases = grid(K=[3], p=[tenths / 10 for tenths in range(1, 10)])
max_eigenvalue = 1 + mu * (K - 1)

printed = Claim(
    "wwy.corollary-13",
    "A sufficient condition for Bernoulli-Gaussian coefficients",
    source="WWY, Corollary 13 (Appendix A)",
    statement=r"""Under $BG(p)$, the dictionary of constant collinearity $\mu$ is a sharp local minimum if
        $$\frac{\mu\sqrt{p(K-1)}}{1-p} < 1,$$ and then $L(D) \ge L(D^*)$ whenever
        $\|D\|_2 \le 2\sqrt{1 + \mu(K-1)}$ and
        $$\|D - D^*\|_F^2 \le \frac{1 - p - \mu\sqrt{p(K-1)}}{8\sqrt{2}\,(1 + \mu(K-1))}.$$""",
    expected="fail",
    severity="result",
    by_hand=r"""Take $K = 2$, $p = 1/2$ and $\mu = 3/5$. The printed quantity is
        $3\sqrt{2}/5 \approx 0.849 < 1$. Add $t > 0$ times the second row of $(D^*)^{-1}$ to the first, and
        multiply the second row by $\sqrt{1 - 2\mu t + t^2}$, which keeps the atoms at length 1. Averaging
        over the four supports,
        $$\sqrt{\frac{\pi}{2}}\,L(t) = \frac{1 + t + \sqrt{1 + t^2}}{4} + \frac{\sqrt{1 - 2\mu t + t^2}}{2}.$$
        The slope at $t = 0$ is $1/4 - \mu/2 = -1/20$, so $D^*$ is not even a local minimum.""",
    notes=[
        r"The proof uses Jensen's inequality backwards: $\mathbb{E}\sqrt{N} \le \sqrt{\mathbb{E}N}$. So the "
        "printed condition is necessary, not sufficient. The same proof has the exact value of $b$ just "
        "before that step, and the corrected statement uses it. Theorems 4 and 5 are not affected.",
    ],
    slips=[
        r"The proof also has $1 - \mu + \mu(K-1)$ for $\|D^*\|_2^2 = 1 + \mu(K-1)$. The statement has it "
        "right.",
    ],
    terms=shared_terms
    | {
        "limit": (1 - p) / sqrt(p * (K - 1)),
        "b": common.compute_exact_b,
        "region": (1 - p - mu * sqrt(p * (K - 1))) / (8 * sqrt(2) * max_eigenvalue),
    },
    checks=[
        Exact(
            "Where the condition holds, the dual norm b is below 1",
            "b",
            "<",
            1,
            given=lambda mu, limit: mu < limit,
            cases=[minimal_case, {"K": 10, "p": "1/10", "mu": "4/5"}],
        ),
        Exact(
            "The objective does not fall inside the printed region",
            theory.population_objective,
            ">=",
            lambda model, D_star: theory.population_objective(model, D_star, D_star),
            names=("L(D)", "L(D*)"),
            given=lambda D, D_star, region: ((D - D_star) ** 2).sum() <= region,
            cases=[
                minimal_case | {"D_star": [[1, "3/5"], [0, "4/5"]], "D": [[1, "104/185"], [0, "153/185"]]}
            ],
        ),
        Inequality(
            "A search by quadrature",
            common.compute_b_by_quadrature,
            "<=",
            1,
            names=("b", "1"),
            over=small_ranges,
            given=lambda mu, limit: mu < limit,
        ),
        common.build_sample_boundary(
            "mu",
            "limit",
            cases=grid(K=[3], p=["1/5", "1/4"]),
            diagram=diagram_cases[2:],
            margin=0.25,
            within=(0, 1),
            converse=False,
            along="p",
        ),
        Derivation("The printed proof", collinearity.write_printed_corollary_13, draw=instances.COLLINEAR),
    ],
)

corrected = Claim(
    "wwy.corollary-13.corrected",
    "The phase boundary for Bernoulli-Gaussian coefficients",
    source="WWY, Corollary 13, corrected",
    statement=r"""Under $BG(p)$, with $N$ binomial on $K - 1$ trials, the dictionary of constant
        collinearity $\mu$ is a sharp local minimum if and only if
        $$b = \frac{\mu\,p\,(K-1)}{(1-p)\,\mathbb{E}\sqrt{N}} < 1.$$ Its sharpness is then at least
        $p(1-p)(1-b) / (\sqrt{\pi}\,(1 + \mu(K-1)))$, and Theorem 5 holds for
        $\|D - D^*\|_F \le (1-p)(1-b) / (8\sqrt{2}\,(1 + \mu(K-1)))$.
        A simpler sufficient condition is $\mu\sqrt{1 + p(K-2)} < 1 - p$.""",
    hypotheses=[r"$K \ge 2$, $0 < \mu < 1$ and $0 < p < 1$."],
    notes=["This formula for $b$ is the authors' own: it is in their proof of Corollary 13."],
    slips=[
        r"The printed region bounds $\|D - D^*\|_F^2$; Theorem 5 bounds the norm itself.",
    ],
    terms=shared_terms
    | {
        "limit": (1 - p) * root_binomial / (p * (K - 1)),
        "simpler": (1 - p) / sqrt(1 + p * (K - 2)),
        "b": lambda limit: mu / limit,
        "sharpness": lambda b: p * (1 - p) * (1 - b) / (sqrt(pi) * max_eigenvalue),
        "radius": lambda b: (1 - p) * (1 - b) / (8 * sqrt(2) * max_eigenvalue),
    },
    checks=common.attach_cross_checks(
        corollary_checks.build_proof(collinearity.prove_corollary_13, theorem_5.claim),
        *corollary_checks.build_formula_checks(BG, full_ranges),
        Inequality(
            "The simpler condition is sufficient",
            "simpler",
            "<=",
            theory.critical_mu,
            over={"K": Integer(2, 40), "p": Real(0.001, 0.999)},
            budget=60,
        ),
        Equality(
            "Three routes to b",
            corollary_checks.THREE_ROUTES,
            over=small_ranges | {"p": Real(0.1, 0.9)},
            budget=4,
        ),
        common.build_objective_boundary("mu", "limit", cases=grid(K=[2, 10], p=["1/10", "1/2"])),
        common.build_sample_boundary(
            "mu",
            "limit",
            cases=grid(K=[3], p=["1/4", "1/2"]),
            diagram=diagram_cases,
            margin=0.25,
            within=(0, 1),
            along="p",
        ),
    ),
    mutants=[
        Mutant("the printed boundary", limit=printed.terms["limit"]),
        Mutant("boundary 5% lower", limit=lambda limit: 0.95 * limit),
        Mutant("simpler condition 1% weaker", simpler=lambda simpler: 1.01 * simpler),
        Mutant("radius without the factor 1 − p", radius=lambda radius: radius / (1 - p)),
    ],
)
