"""Wu and Yu's finite-sample result: O(K log K) signals determine local identifiability."""

import math
from functools import cache

import numpy as np

import theory
from numerics import certify, sample
from theory import BernoulliGaussian, SparseGaussian, Verdict
from theory.core.arrays import Floats
from verify import Claim, Frequency, Mutant, Rate

MODELS = [SparseGaussian(20, 3), SparseGaussian(8, 3), BernoulliGaussian(12, "1/4")]


@cache
def build_collinear_dictionary(model: theory.Model, b: float) -> Floats:
    """Return the dictionary of constant collinearity with the dual norm b."""
    return theory.constant_collinearity(model.K, b * float(theory.critical_mu(model)))


def are_both_verdicts_correct(model: theory.Model, n: int, rng: np.random.Generator) -> bool:
    """Return whether one sample is sharp at b = 1/2 and not at b = 3/2. If n is too small, neither is."""
    A = sample(model, n, rng=rng)
    inside, outside = build_collinear_dictionary(model, 0.5), build_collinear_dictionary(model, 1.5)
    if certify(inside, A @ inside.T).verdict != Verdict.SHARP:
        return False
    return certify(outside, A @ outside.T).verdict == Verdict.NOT_SHARP


def draw_cover_time_per_atom(K: int, rng: np.random.Generator) -> float:
    """Draw n / K, for the n signals of SG(1) that use every atom: with j unused, one is used at rate j/K."""
    return float(rng.geometric(np.arange(1, K + 1) / K).sum() / K)


claim = Claim(
    "wy.sample-size",
    "15 K ln K signals settle the verdict, at the sizes tried",
    source="WY, section 1, contributions (constant supplied)",
    statement=r"""At a fixed level of sparsity, $n = O(K \log K)$ independent signals determine, with high
        probability, whether the reference dictionary is locally identifiable. What is checked is narrower.
        With a probability above $0.9$, the same $n = 15 K \ln K$ coefficient vectors make constant
        collinearity sharp at $b = 1/2$, and not sharp at $b = 3/2$. The factor $\ln K$ is needed under
        $SG(1)$.""",
    hypotheses=[r"$SG(3)$ with $K = 8$ or $20$, or $BG(1/4)$ with $K = 12$."],
    notes=[
        "The text checked is an excerpt, which has this summary but not the paper's explicit bounds. The "
        "constant 15 and the probability 0.9 are ours.",
        r"These sizes cannot tell $K \log K$ from a slightly higher order. The second check shows that it "
        r"cannot be lowered to $K$: a sample that leaves an atom unused is not sharp, and the number of "
        r"signals until all are used grows like $K \ln K$.",
    ],
    terms={"n": lambda K: round(15 * K * math.log(K)), "power": 1},
    checks=[
        Frequency(
            "One sample gives the right verdict on both sides of the boundary",
            are_both_verdicts_correct,
            ">",
            0.9,
            cases=[{"K": model.K, "model": model} for model in MODELS],
            asymptotic=True,
        ),
        Rate(
            "The signals per atom until every atom is used grow like ln K",
            draw_cover_time_per_atom,
            "==",
            "power",
            "K",
            [4, 32, 16_384],
            against=lambda K: math.log(K),
            gap=0.25,
        ),
    ],
    mutants=[
        Mutant("100 signals, whatever K is", n=100),
        Mutant("the constant 3 in place of 15", n=lambda n: n // 5),
        Mutant("of the order of K signals use every atom", power=0),
    ],
)
