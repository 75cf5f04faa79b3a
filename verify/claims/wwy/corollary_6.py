"""WWY's Corollary 6: constant collinearity under sparse Gaussian coefficients."""

from sympy import pi, sqrt

import theory
from theory.symbolic import SG, K, mu, s
from verify import Claim, Equality, Exact, Integer, Mutant, Real, grid
from verify.claims.proofs import collinearity
from verify.claims.shared import common
from verify.claims.wwy import corollary_checks, theorem_5

small_ranges = {"K": Integer(2, 7), "s": Integer(1, K - 1), "mu": Real(0.01, 0.99)}
margin = (K - s) / (K - 1) - mu * sqrt(s)

claim = Claim(
    "wwy.corollary-6",
    "The phase boundary for sparse Gaussian coefficients",
    source="WWY, Corollary 6",
    statement=r"""Under $SG(s)$, the dictionary $D^* = ((1-\mu)I + \mu 11^T)^{1/2}$ is a sharp local minimum
        if and only if $$g = \frac{K-s}{K-1} - \mu\sqrt{s} > 0.$$ Its sharpness is then at least
        $s\,g / (\sqrt{\pi}\,K\,(1 + \mu(K-1)))$, and Theorem 5 holds with the radius
        $g / (8\sqrt{2}\,(1 + \mu(K-1)))$.""",
    hypotheses=[r"$0 < \mu < 1$ and $s < K$."],
    slips=[
        r"The printed proof has $1 - \mu + \mu(K-1)$ for $\|D^*\|_2^2 = 1 + \mu(K-1)$, and drops a factor "
        "$(K-s)/(K-1)$. The statement has both right.",
    ],
    terms={
        "limit": (K - s) / ((K - 1) * sqrt(s)),
        "b": lambda limit: mu / limit,
        "sharpness": s * margin / (sqrt(pi) * K * (1 + mu * (K - 1))),
        "radius": margin / (8 * sqrt(2) * (1 + mu * (K - 1))),
        "model": theory.SparseGaussian,
        "D_star": theory.constant_collinearity,
    },
    checks=common.attach_cross_checks(
        corollary_checks.build_proof(collinearity.prove_corollary_6, theorem_5.claim),
        *corollary_checks.build_formula_checks(SG),
        Equality(
            "Three routes to b",
            corollary_checks.THREE_ROUTES,
            over=small_ranges,
            budget=6,
        ),
        Exact(
            "On the boundary itself b is exactly 1",
            lambda model, limit: common.compute_exact_b(model, limit),
            "==",
            1,
            names=("b", "1"),
            cases=grid(K=[5, 20], s=[2, 4]),
        ),
        common.build_objective_boundary("mu", "limit", cases=grid(K=[10], s=[2, 5, 9])),
        corollary_checks.SPARSE_SAMPLE_BOUNDARY,
    ),
    mutants=[
        Mutant("boundary 5% higher", limit=lambda limit: 1.05 * limit),
        Mutant("s in place of √s", limit=(K - s) / ((K - 1) * s)),
        Mutant("the proof's value of ‖D*‖²", radius=margin / (8 * sqrt(2) * (1 + mu * (K - 2)))),
        Mutant("sharpness without √π", sharpness=lambda sharpness: sqrt(pi) * sharpness),
    ],
)
