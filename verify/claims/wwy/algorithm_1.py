"""WWY's Algorithm 1: as printed it does not give the results of section 5.2, and as coded it does."""

import numpy as np

import theory
from verify import Claim, Frequency, Mutant, grid
from verify.experiments.sharpness_trials import compute_offset_coherence, run_sharpness_trial

K, S, N = 20, 10, 1600


def run_algorithm_1(
    delta: float, perturb: str, noise_level: float, rng: np.random.Generator
) -> theory.Verdict:
    trial = run_sharpness_trial(
        K, compute_offset_coherence(K, S, delta), N, perturb, rng, rho=noise_level, s=S
    )
    return theory.Verdict(trial["verdict"])


def are_roots_real(rho: float, rng: np.random.Generator) -> bool:
    """Return whether (w - m)² + 1 - m² >= 0 for every w and every inner product m of two perturbed atoms."""
    D = theory.constant_collinearity(K, compute_offset_coherence(K, S, -0.2)) + rng.normal(
        0, np.sqrt(rho), (K, K)
    )
    return bool(abs(np.triu(D.T @ D, 1)).max() <= 1)


printed = Claim(
    "wwy.algorithm-1",
    "The perturbation test, with noise on the atoms",
    source="WWY, Algorithm 1 and section 5.2",
    statement=r"""Add $\mathcal{N}(0, \rho I)$ to each atom, and solve the subproblems (13) with the inner
        products $\tilde{M}$ of the perturbed atoms. For $K = 20$, $s = 10$, $n = 1600$ and every $\rho$ from
        $0.05$ to $0.3$, this accepts the sharp dictionary of section 5.2, whose collinearity is
        $\mu = ((K-s)/(K-1) - 0.2)/\sqrt{s}$.""",
    expected="fail",
    severity="experiment",
    by_hand=r"""The noise on one entry of $\tilde{M}$ has variance $2\rho + K\rho^2$, which is $0.15$ at
        $\rho = 0.05$: a standard deviation of $0.39$, around $\mu = 0.10$. In a large sample, $I_k$ stops
        being the minimiser as soon as one entry of row $k$ exceeds $(K-s)/(K-1) = 0.53$ in size. Each of the
        $190$ entries does so with a chance of about $0.2$. At $\rho = 0.3$ the deviation is $1.5$, so many
        entries exceed $1$, and the square root in (13) is not real.""",
    notes=[
        "The noise that is printed is far too large for the results of section 5.2. The fault is in the "
        "description: the authors' code perturbs the inner products instead, and that works.",
        r"The checks are lenient. They ask for acceptance only half of the time, take $T = 10^{-6}$ from "
        r"section 5.3, and clip $\tilde{M}$ to $[-1, 1]$.",
        r"Reading $\rho$ as the standard deviation does not help: the test then rejects at $\rho = 0.15$.",
    ],
    terms={"delta": -0.2, "perturb": "atoms", "noise_level": lambda rho: rho},
    checks=[
        Frequency("The sharp dictionary is accepted", run_algorithm_1, ">=", 0.5, cases=grid(rho=[0.05])),
        Frequency(
            "It is accepted if ρ is read as the standard deviation of the noise",
            lambda delta, rho, rng: run_algorithm_1(delta, "atoms", rho**2, rng),
            ">=",
            0.5,
            cases=grid(rho=[0.15]),
        ),
        Frequency("The objective (13) is real", are_roots_real, ">=", 0.5, cases=grid(rho=[0.3])),
    ],
)

corrected = Claim(
    "wwy.algorithm-1.corrected",
    "The perturbation test, with noise on the inner products",
    source="WWY, Algorithm 1, corrected",
    statement=r"""Add a random vector of length $\rho$ to each row of $M$, and clip the entries to $[-1, 1]$.
        For $K = 20$, $s = 10$ and $n = 1600$, the test then accepts the sharp dictionary of section 5.2 at
        $\rho = 0.05$ and at $0.3$, and rejects the other even at $\rho = 0.05$, each more often than not.
        They have $\mu = ((K-s)/(K-1) + \delta)/\sqrt{s}$, with $\delta = -0.2$ and $0.1$.""",
    notes=[
        "This is the perturbation of `is_sharp2.m` in the authors' repository, shifwang/DL-BCD, "
        "which their script for section 5.2 calls.",
        r"`sharpmin reproduce sensitivity` follows the whole range of $\rho$.",
    ],
    terms={"perturb": "gram", "noise_level": lambda rho: rho},
    checks=[
        Frequency(
            "The sharp dictionary is accepted",
            run_algorithm_1,
            ">",
            0.5,
            cases=grid(delta=[-0.2], rho=[0.3, 0.05]),
        ),
        Frequency("The other is rejected", run_algorithm_1, "<", 0.5, cases=grid(delta=[0.1], rho=[0.05])),
    ],
    mutants=[
        Mutant("noise on the atoms, as printed", perturb="atoms"),
        Mutant("length ρ√K, as if ρ were the size of each entry", noise_level=lambda rho: rho * np.sqrt(K)),
    ],
)
