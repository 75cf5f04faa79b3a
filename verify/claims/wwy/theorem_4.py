"""WWY's Theorem 4: the condition for a sharp local minimum, and the rate of growth there."""

from functools import partial

import numpy as np
from sympy import Rational, sqrt

import theory
from theory import BernoulliGaussian, SparseGaussian, SparseLaplace
from verify import Claim, Derivation, Inequality, Mutant
from verify.claims.extra import first_order, growth
from verify.claims.proofs import instances, local_minimum
from verify.claims.shared import common

model_cases = [
    {"K": 4, "model": SparseGaussian(4, 3)},
    {"K": 4, "model": BernoulliGaussian(4, "3/5")},
    {"K": 4, "model": SparseLaplace(4, 3)},
    {"K": 3, "model": theory.BernoulliType(3, ["1/2", "3/5", "7/10"], theory.Gaussian(np.diag([1, 2, 3])))},
]
c_alpha, b_star, S, _ = common.THEOREM_SYMBOLS
orthogonal_case = {"K": 2, "model": SparseGaussian(2, 1), "D_star": [[1, 0], [0, 1]], "A": [[0, 1], [0, 0]]}

claim = Claim(
    "wwy.theorem-4",
    "A dual norm below 1 is the condition for a sharp local minimum",
    source="WWY, Theorem 4",
    main=True,
    statement=r"""Let $b = |||B(\alpha, M^*)|||_\alpha^*$. The reference $D^*$ is a sharp local minimum of
        $L(D) = \mathbb{E}\|D^{-1}x\|_1$ if and only if $b < 1$, and then its sharpness is at least
        $$\frac{c_\alpha\,(1 - b)}{\sqrt{2}\,\|D^*\|_2^2}.$$ If $b > 1$, it is not a local minimum.""",
    hypotheses=[
        r"$\mathbb{E}\|\alpha\|_1 < \infty$.",
        r"Assumption I, with $K \ge 2$. Without it the theorem fails: dense Gaussian coefficients give $B = "
        "0$ at $D^* = I$, and every rotation has the same objective.",
    ],
    notes=[
        r"For $b < 1$ the proof gives the $o(\cdot)$ of the definition as $6\,m\,d^2$, where $d = \|D - "
        r"D^*\|_F$ and $m = \max_j \mathbb{E}|\alpha_j|$. For $b \ge 1$ it names, for each $\epsilon$, "
        r"dictionaries that tend to $D^*$ with $L(D) - L(D^*) \le \epsilon\,d$, and with $L(D) < L(D^*)$ if "
        "$b > 1$.",
        r"In the cross-checks, slopes are differences of the exact objective over a step of $10^{-4}$. The "
        "searches keep $b$ 5% away from 1, where second-order terms could show at that step.",
        r"The bound is not attained: at an orthogonal dictionary it is conservative by $\sqrt{2}$.",
        r"Where $c_\alpha$ is not known, the searches use a lower bound on it.",
        "The remark after the theorem that $B_1$ and $B_2$ can vanish holds off their diagonals, which "
        "cancel.",
    ],
    slips=[
        "The printed proof uses Lemma 19 with the wrong sign and part 4 of Lemma 16, which is true only to "
        "first order. Their corrected forms serve equally.",
    ],
    terms={
        # Under a symmetric law b is proportional to the inner products of the atoms, so any b is attained.
        "D_star": lambda model, K, b: common.fit_dictionary_to_norm(
            K, partial(common.compute_b_by_quadrature, model), b
        ),
        "threshold": 1,
        "theorem": lambda model, D_star: theory.identifiability(model, D_star, rtol=1e-5),
        "b": lambda theorem: theorem.dual_norm.value,
        "rate": c_alpha * (1 - b_star) / (sqrt(2) * S**2),
        "sharpness": lambda rate, model, b, D_star: common.evaluate_formula(rate, model, b, D_star),
        "slope": common.compute_directional_slope,
    },
    checks=common.attach_cross_checks(
        Derivation(
            "The proof",
            local_minimum.prove_theorem_4,
            cites=[growth.claim, first_order.claim],
            draw=instances.DEFAULT,
        ),
        common.build_objective_boundary("b", "threshold", cases=model_cases),
        Inequality(
            "b < 1: the slope in the worst direction",
            "slope",
            ">=",
            "sharpness",
            cases=[orthogonal_case],
            over=common.DIRECTION_RANGES,
            given=lambda A, b: A.any() and b < 0.95,
            budget=300,
        ),
        Inequality(
            "b > 1: the slope along the witness",
            lambda model, D_star, theorem: common.compute_directional_slope(
                model, D_star, theorem.dual_norm.witness
            ),
            "<",
            0,
            names=("slope", "0"),
            over=common.REFERENCE_RANGES,
            given=lambda b: b > 1.05,
            budget=24,
        ),
        common.build_sample_boundary("b", "threshold", cases=model_cases[:2]),
    ),
    mutants=[
        Mutant("threshold 5% higher", threshold=1.05),
        Mutant("threshold 5% lower", threshold=0.95),
        Mutant("sharpness 45% larger, just past √2", rate=lambda rate: Rational(145, 100) * rate),
    ],
)
