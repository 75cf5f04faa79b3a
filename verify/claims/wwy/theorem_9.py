"""WWY's Theorem 9: on large samples, the sharpness of minima other than the reference tends to 0."""

import numpy as np
import scipy
import sympy

from theory.core.arrays import Floats
from theory.symbolic import K
from verify import Claim, Exact, Frequency, Mutant, Rate, grid
from verify.claims.shared import planar


def draw_bounded_signals(n: int, p: float, min_magnitude: float, rng: np.random.Generator) -> Floats:
    """Draw signals with Bernoulli(p) supports, random signs, and magnitudes uniform on (min_magnitude, 1)."""
    signs = rng.choice([-1, 0, 1], (n, 2), p=[p / 2, 1 - p, p / 2])
    return np.asarray(signs * rng.uniform(min_magnitude, 1, (n, 2)))


def find_max_sharpness(minima: list[tuple[Floats, float]], rho: float) -> float:
    return max((rate for D, rate in minima if np.linalg.norm(np.linalg.inv(D), 2) <= rho), default=0.0)


def compute_hadamard_factor(K: sympy.Expr) -> sympy.Expr:
    """Return |wᵀβ| for D* = I, α = (1, ..., 1), an orthogonal Hadamard matrix as inv(D), and w = e_1."""
    inverse = sympy.Matrix(scipy.linalg.hadamard(int(K))) / sympy.sqrt(K)
    beta = inverse * sympy.ones(K, 1)
    assert beta[1] == 0  # the coefficients cancel in the second row, as the proof requires
    return abs(beta[0])


claim = Claim(
    "wwy.theorem-9",
    "The sharpness of spurious minima tends to zero (checked for two atoms only)",
    source="WWY, Theorem 9",
    main=True,
    severity="proof",
    statement=r"""Fix $\epsilon, \rho > 0$ and $K = 2$, and let $n \to \infty$. The probability tends to $0$
        that some dictionary $D \ne D^*$ with $\|D^{-1}\|_2 \le \rho$ is a local minimum of the objective of
        $n$ independent signals with sharpness $\epsilon$ or more.""",
    hypotheses=[r"Assumptions I and II, and $\|\alpha\|_\infty$ is bounded."],
    notes=[
        r"The paper lets $K$ grow too, with $K \ln K / n \to 0$. That is not checked, because only for "
        r"$K = 2$ can every sharp minimum of a sample be listed.",
        r"The checks take $D^* = I$, $\rho = 10$, and amplitudes that are uniform from $-1$ to $1$. Most "
        "samples then have spurious sharp minima at every $n$ tried.",
    ],
    slips=[
        r"The last step of the proof needs a bound on $|w^T\beta|$, and takes it from a bound on "
        r"$\|\alpha\|_1$. The theorem bounds only $\|\alpha\|_\infty$. With $D^* = I$, "
        r"$\alpha = (1, \dots, 1)$ and an orthogonal Hadamard matrix as $D^{-1}$, $|w^T\beta|$ reaches "
        r"$\sqrt{K}$ at $\rho = 1$. So as printed the proof does not cover a growing $K$, unless "
        r"$\|\alpha\|_1$ stays bounded. This is no counterexample to the theorem.",
    ],
    terms={"min_magnitude": 0, "rho": 10, "X": draw_bounded_signals, "minima": planar.find_spurious_minima},
    checks=[
        Rate(
            "The greatest sharpness of a spurious minimum falls, roughly like 1/n",
            find_max_sharpness,
            "<=",
            -1,
            "n",
            [25, 50, 400],
            cases=grid(p=[0.9]),
            gap=0.6,
        ),
        Frequency(
            "At the largest size, a spurious minimum of sharpness ε is rare",
            lambda minima, rho, epsilon: find_max_sharpness(minima, rho) >= epsilon,
            "<",
            0.2,
            cases=grid(n=[400], p=[0.9], epsilon=[0.02]),
            asymptotic=True,
        ),
        Exact(
            "The gap in the proof: the factor that it takes to be bounded reaches √K",
            compute_hadamard_factor,
            "==",
            sympy.sqrt(K),
            cases=grid(K=[2, 8, 32]),
            names=("|wᵀβ|", "√K"),
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("without Assumption II: amplitudes ±1", min_magnitude=1),
        Mutant("the reference is no exception", minima=planar.find_sharp_minima),
    ],
)
