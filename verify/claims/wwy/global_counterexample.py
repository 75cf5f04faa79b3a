"""WWY's example of a reference dictionary that is a sharp local minimum but not the global one."""

import numpy as np
from sympy import sqrt

import numerics
import theory
from numerics.problems import two_dimensional_model
from theory.core.arrays import Floats, Seed
from verify import Claim, Exact, Expectation, Mutant

IDENTITY = [[1, 0], [0, 1]]
ROTATED = [[1 / sqrt(2), -1 / sqrt(2)], [1 / sqrt(2), 1 / sqrt(2)]]


def simulate_loss_differences(model: theory.Model, draws: int, rng: Seed) -> Floats:
    x, y = numerics.sample(model, draws, rng=rng).T
    return np.asarray(abs(x) + abs(y) - (abs(x + y) + abs(x - y)) / 2**0.5)


claim = Claim(
    "wwy.global-counterexample",
    "A sharp reference dictionary need not be the global minimum",
    source="WWY, section 3.2",
    statement=r"""Let $K = 2$ and $D^* = I$. Each coefficient is present with probability $0.67$, and the
        amplitudes come from an even mixture of two centred Gaussians with variances $101$ and covariance
        $\pm 99$. Then $D^*$ is a sharp local minimum of $L$, but not a global minimum.""",
    notes=[
        r"The paper shows this on one sample of 2,000 signals. Here it is exact, in the population: turning "
        r"both atoms by $45^\circ$ lowers $L$. That dictionary is not a sharp minimum, by Theorem 8.",
        "The example is close to its limit: below a probability of about $0.647$ the turn raises $L$.",
    ],
    terms={
        "p": "0.67",
        "covariance": 99,
        "model": two_dimensional_model,
        "b": lambda model: theory.identifiability(model, gram=IDENTITY).dual_norm,
        "reference": lambda model: theory.population_objective(model, IDENTITY, IDENTITY),
        "turned": lambda model: theory.population_objective(model, ROTATED, IDENTITY, digits=30),
    },
    checks=[
        Exact("The reference is a sharp local minimum", "b", "<", 1),
        Exact("The objective is lower at the dictionary turned by 45°", "turned", "<", "reference"),
        Expectation(
            "The difference, on simulated signals",
            lambda reference, turned: float(reference) - float(turned),
            simulate_loss_differences,
            gap=0.5,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("probability 0.64", p="0.64"),
        Mutant("uncorrelated amplitudes", covariance=0),
    ],
)
