"""WWY's Corollary 7: constant collinearity under non-negative sparse Gaussian coefficients."""

import numpy as np

import theory
from numerics import estimate_bias
from theory.symbolic import K, NonNegativeSG, mu, s
from verify import Claim, Equality, Expectation, Mutant, Real, Symbolic, grid
from verify.claims.extra import growth
from verify.claims.proofs import collinearity
from verify.claims.shared import common
from verify.claims.wwy import corollary_checks

mu_range = {"mu": Real(-1 / (K - 1), 1)}

claim = Claim(
    "wwy.corollary-7",
    "The phase boundary for non-negative coefficients",
    source="WWY, Corollary 7",
    statement=r"""Under $|SG(s)|$, the dictionary of constant collinearity $\mu$ is a sharp local minimum if
        $$\left|\mu - \frac{s-1}{K-1}\right| < \frac{K-s}{K-1},$$ that is, if $(2s-K-1)/(K-1) < \mu < 1$.""",
    hypotheses=[r"$-1/(K-1) < \mu < 1$ and $s < K$."],
    notes=[
        "The proof finds $b$ exactly, so the condition is necessary too. It excludes "
        "some dictionaries only when $s > K/2$.",
    ],
    terms={
        "centre": (s - 1) / (K - 1),
        "width": (K - s) / (K - 1),
        "limit": lambda centre, width: centre - width,
        "b": lambda centre, width: abs(mu - centre) / width,
        "model": theory.NonNegativeSparseGaussian,
        "D_star": theory.constant_collinearity,
    },
    checks=common.attach_cross_checks(
        [
            corollary_checks.build_proof(collinearity.prove_corollary_7, growth.claim),
            Symbolic(
                "The two forms of the condition agree",
                lambda centre, width: [centre - width, centre + width],
                "==",
                lambda K, s: [(2 * s - K - 1) / (K - 1), 1],
                names=("ends of the first form", "ends of the second form"),
                over=common.SPARSITY_RANGES,
            ),
        ],
        corollary_checks.build_condition_check(NonNegativeSG, common.SPARSITY_RANGES | mu_range),
        Equality(
            "Two routes to b",
            corollary_checks.TWO_ROUTES,
            cases=grid(K=[4, 7], s=[2, 3], mu=["-1/10", "3/4"]),
        ),
        common.build_objective_boundary("mu", "limit", cases=grid(K=[6], s=[4, 5]), inside="above"),
        Expectation(
            "Simulation gives the same B",
            lambda K, entry: float(entry) * (1 - np.eye(K)),
            lambda model, D_star, draws, rng: estimate_bias(model, D_star.T @ D_star, draws, rng=rng),
            cases=[{"K": 4, "s": 3, "mu": "1/10", "entry": NonNegativeSG.bias}],
        ),
        common.build_sample_boundary(
            "mu",
            "limit",
            cases=grid(K=[8], s=[6]),
            diagram=grid(K=[8], s=range(3, 8)),
            inside="above",
            margin=0.4,
            scale="width",
            within=(-1 / (K - 1), 1),
            along="s",
        ),
    ),
    mutants=[
        Mutant("centre at s/K, as in the proof's remark", centre=s / K),
        Mutant("interval 5% wider", width=lambda width: 1.05 * width),
        Mutant("sign of the centre flipped", b=lambda centre, width: abs(mu + centre) / width),
    ],
)
