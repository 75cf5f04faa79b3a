"""WWY's section 5.3, on sample sizes: its parameters are not sharp as printed, and those of its code are."""

from numpy.random import Generator
from sympy import Rational, Symbol, sqrt

import theory
from theory.symbolic import SG, K, s
from verify import Boundary, Claim, Exact, Frequency, Integer, Mutant, Symbolic, grid
from verify.claims.shared import common
from verify.experiments.sharpness_trials import run_sharpness_trial

PRINTED_SAMPLE_SIZES = [{"K": 12, "printed": 253}, {"K": 16, "printed": 316}, {"K": 20, "printed": 375}]


def run_algorithm_1(K: int, s: int, mu: float, n: float, rng: Generator) -> theory.Verdict:
    return theory.Verdict(
        run_sharpness_trial(K, float(mu), round(n), "gram", rng, rho=0.01, s=int(s))["verdict"]
    )


printed = Claim(
    "wwy.section-5-3",
    "The dictionary of the experiment on sample sizes is sharp",
    source="WWY, section 5.3",
    statement=r"""Under $SG(5)$, the dictionary of constant collinearity $\mu = 0.5$ is a sharp local minimum
        for $K = 12$, $16$ and $20$, given enough signals. Algorithm 1 accepts it half of the time at
        $n = 253$, $316$ and $375$.""",
    expected="fail",
    severity="experiment",
    by_hand=r"""Corollary 6 asks for $\mu\sqrt{s} < (K-s)/(K-1)$. Here the left side is $\sqrt{5}/2 > 1$ and
        the right side is below $1$, whatever $K$ is.""",
    notes=[
        "These parameters break the condition of Corollary 6. We infer that the sample sizes belong to other "
        "parameters: the authors' code uses others, and those give sizes near the printed ones. The paper "
        "does not say so."
    ],
    terms={"model": theory.SparseGaussian, "b": common.compute_exact_b},
    checks=[
        Exact("The dual norm b is below 1", "b", "<", 1, cases=grid(K=[12, 16, 20], s=[5], mu=["1/2"])),
        Frequency(
            "Algorithm 1 accepts the dictionary half of the time",
            run_algorithm_1,
            ">=",
            0.5,
            cases=grid(K=[12], s=[5], mu=["1/2"], n=[253]),
        ),
    ],
)

corrected = Claim(
    "wwy.section-5-3.corrected",
    "The experiment on sample sizes, with the parameters of the authors' code",
    source="WWY, section 5.3, corrected",
    statement=r"""For even $K$ and $s = K/2$, the dictionary of constant collinearity
        $$\mu = \frac{1}{\sqrt{s}}\left(\frac{K-s}{K-1} - 0.2\right)$$ is a sharp local minimum under $SG(s)$.
        For $K = 12$, $16$ and $20$, the sample size at which Algorithm 1 accepts it half of the time is
        within 40% of $253$, $316$ and $375$.""",
    hypotheses=[r"Algorithm 1 perturbs the rows of $M$, with $\rho = 0.01$ and $T = 10^{-6}$."],
    notes=[
        "The parameters are those of `simulation/sim2.m` in the authors' repository, shifwang/DL-BCD. That "
        "the printed sample sizes came from them is our inference.",
        "The margin of 40% keeps this check quick. `sharpmin reproduce sample-size` estimates the sizes "
        "themselves.",
    ],
    terms={
        "s": K / 2,
        "delta": Rational(-1, 5),
        "mu": lambda delta: ((K - s) / (K - 1) + delta) / sqrt(s),
        "b": SG.dual_norm,
        "size": lambda printed: printed,
    },
    checks=[
        Symbolic(
            "The dual norm is below 1 for every even K",
            "b",
            "<",
            1,
            over={"h": Integer(1)},
            cases=[{"K": 2 * Symbol("h"), "s": Symbol("h")}],
        ),
        Boundary(
            "Algorithm 1 mostly rejects at a smaller sample size, and mostly accepts at a larger one",
            "n",
            "size",
            run_algorithm_1,
            cases=PRINTED_SAMPLE_SIZES,
            inside="above",
            margin=0.4,
        ),
    ],
    mutants=[
        Mutant("0.2 added, not subtracted", delta=Rational(1, 5)),
        Mutant("sample sizes of 8K, not about 20K", size=8 * K),
    ],
)
