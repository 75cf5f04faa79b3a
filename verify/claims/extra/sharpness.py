"""A better rate of growth than that of WWY's Theorem 4, which orthogonal dictionaries attain."""

import numpy as np

import theory
from theory import BernoulliGaussian, SparseGaussian, SparseLaplace
from verify import Claim, Derivation, Equality, Inequality, Mutant, grid
from verify.claims.extra import growth
from verify.claims.proofs import instances
from verify.claims.proofs.growth import prove_improved_sharpness
from verify.claims.shared import common

c_alpha, b_star, S, _ = common.THEOREM_SYMBOLS

claim = Claim(
    "extra.sharpness",
    "A larger sharpness than that of Theorem 4",
    source="Beyond the papers",
    statement=r"""If $b < 1$, the sharpness of $D^*$ is at least $$\frac{c_\alpha\,(1 - b)}{\|D^*\|_2},$$
        which is $\sqrt{2}\,\|D^*\|_2$ times that of WWY's Theorem 4.""",
    hypotheses=["Those of Theorem 4."],
    notes=[
        "A cross-check finds it attained at orthogonal dictionaries under $SG(s)$, $BG(p)$ and $SL(s)$. At "
        r"other dictionaries it can be far from the true rate: in the next example the slope is $\sqrt{(1 + "
        r"\mu(K-1))/(1 - \mu^2)}$ times as large.",
        r"Theorem 4 can be loose by any factor. Under $SG(1)$ with constant collinearity, a matrix with one "
        r"entry is the worst direction, and its slope is $\sqrt{2}\,(1 + \mu(K-1))/\sqrt{1 - \mu^2}$ times "
        r"the theorem's rate: 11 times at $K = 10$, $\mu = 0.6$, and 19 times at $\mu = 0.8$.",
        r"Slopes are differences over a step of $10^{-4}$, so comparisons allow 0.1% for the second order.",
    ],
    terms={
        "A": lambda K: -np.eye(K, k=K - 1),
        "D_star": theory.constant_collinearity,
        "theorem": lambda model, D_star: theory.identifiability(model, D_star, rtol=1e-5),
        "b": lambda theorem: theorem.dual_norm.value,
        "formula": c_alpha * (1 - b_star) / S,
        "rate": lambda formula, model, b, D_star: common.evaluate_formula(formula, model, b, D_star),
        "slope": common.compute_directional_slope,
    },
    checks=common.attach_cross_checks(
        Derivation("The proof", prove_improved_sharpness, cites=[growth.claim], draw=instances.DEFAULT),
        Equality(
            "Orthogonal dictionaries attain it",
            {"slope": "slope", "rate": "rate"},
            cases=grid(
                K=[4], mu=[0], s=[2], p=["3/10"], model=[SparseGaussian, BernoulliGaussian, SparseLaplace]
            ),
            rtol=1e-3,
        ),
        Inequality(
            "The slope in the worst direction",
            "slope",
            ">=",
            "rate",
            over=common.DIRECTION_RANGES,
            given=lambda A, b: A.any() and b < 0.95,
            budget=300,
            rtol=1e-3,
        ),
        Equality(
            "How loose Theorem 4 is under SG(1)",
            {
                "slope over the theorem's rate": lambda slope, theorem: slope.value / theorem.sharpness,
                "formula": lambda K, mu: np.sqrt(2 / (1 - mu**2)) * (1 + mu * (K - 1)),
            },
            cases=grid(K=[10], s=[1], mu=[0, 0.6, 0.8], model=[SparseGaussian]),
            rtol=1e-3,
        ),
    ),
    mutants=[
        Mutant("rate 1% larger", formula=lambda formula: formula * 101 / 100),
        Mutant("without the factor 1 − b", formula=c_alpha / S),
    ],
)
