"""WWY's Proposition 2: the regularity constants."""

import numpy as np
from sympy import binomial, pi, sqrt

import theory
from numerics import estimate_seminorm
from theory import BernoulliGaussian, SparseGaussian, seminorm
from theory.results.regularity import compute_regularity_floor
from theory.symbolic import K, p, s
from verify import (
    Choice,
    Claim,
    Derivation,
    Equality,
    Exact,
    Expectation,
    Inequality,
    Integer,
    Matrix,
    Mutant,
    Real,
    Symbolic,
    grid,
)
from verify.claims.proofs import instances, regularity
from verify.claims.shared.common import SPARSITY_RANGES, attach_cross_checks

matrix_ranges = {"K": Integer(2, 7), "A": Matrix("K", hollow=True)}
sg_ranges = matrix_ranges | {"s": Integer(1, K - 1), "model": Choice(SparseGaussian)}
bg_ranges = matrix_ranges | {"p": Real(0.001, 0.999), "model": Choice(BernoulliGaussian)}
other_law_ranges = sg_ranges | {
    "K": Integer(2, 4),
    "model": Choice(
        theory.SparseLaplace,
        theory.NonNegativeSparseGaussian,
        lambda K: theory.BernoulliType(K, np.linspace(0.2, 0.8, K), theory.Gaussian(0.5 + 0.5 * np.eye(K))),
    ),
}
one_entry = {"K": 4, "A": [[0, 1, 0, 0], [0] * 4, [0] * 4, [0] * 4]}
tight_cases = [
    {"model": SparseGaussian, "s": 2, "c": lambda c_s: c_s},
    {"model": BernoulliGaussian, "p": "3/10", "c": lambda c_p: c_p},
]

claim = Claim(
    "wwy.proposition-2",
    "The seminorm is regular, with explicit constants",
    source="WWY, Proposition 2",
    statement=r"""Under an exact sparse or a Bernoulli type model there is a $c > 0$ with
        $|||A|||_\alpha \ge c\,\|A\|_F$ for every $A$ with zero diagonal. Under $SG(s)$ and $BG(p)$ one may
        take $$c_s = \frac{s(K-s)}{K(K-1)}\sqrt{\frac{2}{\pi}}, \qquad c_p = p(1-p)\sqrt{\frac{2}{\pi}}.$$""",
    hypotheses=[
        r"$1 \le s < K$, which the paper leaves unsaid: otherwise the seminorm vanishes.",
        r"$K \ge 2$, and the amplitudes have a finite mean, so that the seminorm is finite.",
    ],
    notes=[
        "Neither constant can be improved: a matrix with one entry attains both.",
    ],
    slips=[
        "One line of the printed proof has $s/K$ in place of the constant. The statement is not affected.",
    ],
    terms={
        "c_s": s * (K - s) / (K * (K - 1)) * sqrt(2 / pi),
        "c_p": p * (1 - p) * sqrt(2 / pi),
        "ratio": lambda model, A: seminorm(model, A / np.linalg.norm(A)),
    },
    checks=attach_cross_checks(
        Derivation("The proof", regularity.prove_proposition_2, draw=instances.UNEQUAL_PROBABILITIES),
        *(
            Inequality(
                f"{law}: the worst matrix", "ratio", ">=", c, over=over, given=lambda A: A.any(), budget=150
            )
            for law, c, over in (("SG(s)", "c_s", sg_ranges), ("BG(p)", "c_p", bg_ranges))
        ),
        Inequality(
            "Other laws have a positive constant too",
            "ratio",
            ">=",
            lambda model: compute_regularity_floor(model) or np.inf,
            names=("ratio", "proven constant"),  # a lower bound of 0 would be vacuous
            over=other_law_ranges,
            given=lambda A: A.any(),
            budget=45,
        ),
        Symbolic(
            "One entry attains the SG constant, by counting supports",
            binomial(K - 2, s - 1) / binomial(K, s) * sqrt(2 / pi),
            "==",
            "c_s",
            names=("seminorm of one entry", "c_s"),
            over=SPARSITY_RANGES,
        ),
        Exact(
            "At s = K no positive constant exists",
            lambda K: seminorm(SparseGaussian(K, K), np.ones((K, K), int)),
            "==",
            0,
            names=("seminorm", "0"),
            cases=grid(K=[2, 5]),
        ),
        Equality(
            "Quadrature and cones give one seminorm",
            {
                "quadrature": lambda model, A: seminorm(model, A, method="quadrature"),
                "cones": lambda model, A: seminorm(model, A, method="cone"),
            },
            over=sg_ranges | bg_ranges | {"model": Choice(SparseGaussian, BernoulliGaussian)},
            budget=8,
        ),
        Expectation(
            "Simulation at the matrix with one entry",
            "c",
            lambda model, A, draws, rng: estimate_seminorm(model, A, draws, rng=rng),
            cases=[one_entry | case for case in tight_cases],
        ),
    ),
    mutants=[
        Mutant("SG constant 1% larger", c_s=lambda c_s: 1.01 * c_s),
        Mutant("BG constant 1% larger", c_p=lambda c_p: 1.01 * c_p),
        Mutant("SG constant without (K − s)/(K − 1)", c_s=s / K * sqrt(2 / pi)),
        Mutant("BG constant without √(2/π)", c_p=p * (1 - p)),
    ],
)
