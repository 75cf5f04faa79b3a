"""WWY's section 5.2 and Appendix B: which dictionaries of the experiment on ρ are sharp."""

from sympy import sqrt

import theory
from numerics import certify
from theory.symbolic import K, s
from verify import Claim, Exact, Frequency, Mutant, grid
from verify.claims.shared import common
from verify.experiments.sharpness_trials import sample_signals

SHARP_CASES, NOT_SHARP_CASES = grid(delta=["-1/5", "-1/10"]), grid(delta=["1/10", "1/20"])

claim = Claim(
    "wwy.section-5-2",
    "The sharp and the other dictionary of the sensitivity experiment",
    source="WWY, section 5.2 and Appendix B",
    statement=r"""Let $K = 20$ and $s = 10$. Under $SG(s)$, the dictionary of constant collinearity
        $$\mu = \frac{1}{\sqrt{s}}\left(\frac{K-s}{K-1} + \delta\right)$$ is a sharp local minimum for
        $\delta = -0.2$ and $-0.1$, and is not one for $\delta = 0.1$ and $0.05$.""",
    notes=[
        "This is about the population. What Algorithm 1 makes of these dictionaries is the claim "
        "`wwy.algorithm-1`.",
    ],
    terms={
        "K": 20,
        "s": 10,
        "mu": lambda delta: ((K - s) / (K - 1) + delta) / sqrt(s),
        "model": theory.SparseGaussian,
        "b": common.compute_exact_b,
        "D": lambda K, mu: theory.constant_collinearity(K, float(mu)),
        "sharp": lambda D, model, rng: certify(D, sample_signals(model, D, 1600, rng)).verdict,
    },
    checks=[
        Exact("The sharp dictionaries", "b", "<", 1, cases=SHARP_CASES),
        Exact("The others", "b", ">", 1, cases=NOT_SHARP_CASES),
        Frequency(
            "Most samples of 1,600 signals agree on the sharp dictionaries",
            "sharp",
            ">=",
            0.8,
            cases=SHARP_CASES,
            gap=0.3,
            cross_check=True,
        ),
        Frequency("And on the others", "sharp", "<=", 0.2, cases=NOT_SHARP_CASES, gap=0.3, cross_check=True),
    ],
    mutants=[
        Mutant("δ with the other sign", mu=lambda delta: ((K - s) / (K - 1) - delta) / sqrt(s)),
        Mutant("μ 10% lower", mu=lambda mu: 9 * mu / 10),
    ],
)
