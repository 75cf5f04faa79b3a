"""WWY's Proposition 3: coefficients with a density do not cancel."""

import itertools

import numpy as np
from sympy import Expr, symbols

import theory
from numerics import sample
from theory.core.arrays import Floats, Mask, Seed
from theory.symbolic import K
from verify import (
    Choice,
    Claim,
    Derivation,
    Frequency,
    Inequality,
    Integer,
    Mutant,
    Real,
    Symbolic,
    Vector,
    grid,
)
from verify.claims.proofs import regularity
from verify.claims.shared.common import attach_cross_checks

p_1, p_2 = symbols("p_1 p_2")
families = [theory.ExactSparse, theory.BernoulliType]
amplitudes = [
    theory.Gaussian(),
    theory.Laplace(),
    theory.HalfNormal(),
    theory.Gamma(2),
    theory.Beta(2, 3),
    lambda K: theory.Gaussian(0.9 + 0.1 * np.eye(K)),
]


def simulate_cancellations(model: theory.Model, c: Floats, draws: int, rng: Seed) -> Mask:
    """Return, for each draw, whether the terms c_l α_l sum to zero without all being zero."""
    terms = c * sample(model, draws, rng=rng)
    cancelled: Mask = (terms.sum(axis=1) == 0) & terms.any(axis=1)
    return cancelled


def compute_cancellation_probability() -> Expr:
    """Return P(α₁ - α₂ = 0 ≠ α₁) for Bernoulli-Rademacher coefficients, over their nine outcomes."""
    laws = [[(0, 1 - p), (1, p / 2), (-1, p / 2)] for p in (p_1, p_2)]
    return sum(p_a * p_b for (a, p_a), (b, p_b) in itertools.product(*laws) if a == b != 0)


claim = Claim(
    "wwy.proposition-3",
    "Both families of models satisfy Assumption II",
    source="WWY, Proposition 3 and the second remark after it",
    statement=r"""Under a Bernoulli type or an exact sparse model, for any fixed $c \in \mathbb{R}^K$,
        $$P\left(\sum_l c_l \alpha_l = 0 \text{ and some } c_l \alpha_l \ne 0\right) = 0.$$
        Bernoulli-Rademacher coefficients break this: for $K = 2$ and $c = (1, -1)$ the probability is
        $p_1 p_2 / 2$.""",
    hypotheses=["The amplitudes have a joint density, as both families require."],
    notes=[
        "The reason is that on each support the event is empty or lies in a hyperplane. The proof allows "
        "any law of the support.",
        "Section 2.1 calls Assumption II weaker than linear independence, and Bernoulli-Gaussian "
        r"coefficients linearly dependent. That is right if independence means $P(c^T\alpha = 0) = 0$ for "
        r"every $c \ne 0$. In the usual sense, $P(c^T\alpha = 0) < 1$, they are independent, and so are "
        "Bernoulli-Rademacher ones.",
    ],
    terms={
        "amplitude": theory.Gaussian(),
        "model": theory.ExactSparse,
        "chance": p_1 * p_2 / 2,
        "cancellations": lambda model, c, rng: simulate_cancellations(model, c, 500, rng).sum(),
    },
    checks=attach_cross_checks(
        [
            Derivation("The proof", regularity.prove_proposition_3),
            Symbolic(
                "Random signs cancel, by listing the outcomes",
                compute_cancellation_probability,
                "==",
                "chance",
                names=("chance that signs cancel", "chance"),
                over={"p_1": Real(0, 1), "p_2": Real(0, 1)},
            ),
        ],
        Frequency(
            "A difference of two coefficients never cancels",
            simulate_cancellations,
            "<=",
            0,
            cases=grid(K=[3], s=[2], p=["1/2"], c=[[1, -1, 0]], model=families),
            gap=0.002,
        ),
        Inequality(
            "No combination cancels in 500 draws, under six laws",
            "cancellations",
            "<=",
            0,
            over={
                "K": Integer(2, 6),
                "s": Integer(1, K),
                "p": Real(0.05, 0.95),
                "amplitude": Choice(*amplitudes),
                "model": Choice(*families),
                "c": Vector("K"),
            },
            budget=200,
        ),
    ),
    mutants=[
        Mutant("no density is needed: Rademacher amplitudes", amplitude=theory.Rademacher()),
        Mutant("the remark's probability without its 1/2", chance=p_1 * p_2),
    ],
)
