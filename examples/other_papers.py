"""Five results from other papers, each with a wrong variant that its check must reject.

sharpmin verify --claims examples/other_papers.py --mutants
pytest examples/other_papers.py
"""

import itertools

import numpy as np
import scipy
from numpy.linalg import norm

from verify import (
    Claim,
    Frame,
    Inequality,
    Integer,
    Mutant,
    Orthogonal,
    Rate,
    Sphere,
    Subset,
    Vector,
    as_tests,
)


def coherence(A):
    return abs(np.triu(A.T @ A, 1)).max()


frames = {"N": Integer(2, 5), "K": Integer(lambda N: N + 1, lambda N: 2 * N), "A": Frame("N", "K")}

welch = Claim(
    "other.welch",
    "Welch's bound on coherence",
    source="Welch, 1974",
    statement=r"$K > N$ unit vectors in $\mathbb{R}^N$ have coherence at least $\sqrt{(K - N)/(N(K - 1))}$.",
    terms={"bound": lambda N, K: np.sqrt((K - N) / (N * (K - 1)))},
    checks=[Inequality("The least coherent frame", coherence, ">=", "bound", over=frames, budget=600)],
    mutants=[Mutant("1% higher", bound=lambda bound: 1.01 * bound)],
)


def mean_size(n, a):
    return abs(np.array(list(itertools.product((1, -1), repeat=n))) @ a).mean()


khintchine = Claim(
    "other.khintchine",
    "Khintchine's inequality with its best constant",
    source="Szarek, 1976",
    statement=r"For a unit vector $a$ and random signs, $\mathbb{E}|\sum_i \epsilon_i a_i| \ge 1/\sqrt{2}$.",
    terms={"constant": 2**-0.5},
    checks=[
        Inequality(
            "The worst vector", mean_size, ">=", "constant", over={"n": Integer(1, 8), "a": Sphere("n")}
        )
    ],
    mutants=[Mutant("0.1% higher", constant=lambda constant: 1.001 * constant)],
)


def least_one_norm(A, x):
    """Solve basis pursuit: return the least 1-norm of a vector with the same image as x."""
    return scipy.optimize.linprog(np.ones(2 * len(x)), A_eq=np.hstack([A, -A]), b_eq=A @ x).fun


sparse_signals = {
    "N": Integer(6, 12),
    "K": Integer(lambda N: N + 1, lambda N: N + 3),
    "s": Integer(1, 4),
    "A": Frame("N", "K", coherence="limit"),
    "S": Subset("K", "s"),
    "amplitudes": Vector("K"),
}

donoho_elad = Claim(
    "other.donoho-elad",
    "Basis pursuit finds sparse representations in incoherent frames",
    source="Donoho and Elad, 2003",
    statement=r"""If $x$ has $s < (1 + 1/\mu)/2$ nonzero entries, where $\mu$ is the coherence of $A$, then no
        $y$ with $Ay = Ax$ has a smaller $\|y\|_1$.""",
    terms={
        "limit": lambda s: 0.999 / (2 * s - 1),
        "x": lambda K, S, amplitudes: amplitudes * np.isin(np.arange(K), S),
        "one_norm": lambda x: norm(x, 1),
    },
    checks=[
        Inequality(
            "The worst signal", least_one_norm, ">=", "one_norm", over=sparse_signals, budget=150, atol=1e-6
        )
    ],
    mutants=[Mutant("for any coherence", limit=1)],
)


def fourth_powers(Q):
    return (Q**4).sum()


def squared_distance(K, Q):
    """Return the squared Frobenius distance from Q to the nearest signed permutation."""
    return 2 * K - 2 * abs(Q)[scipy.optimize.linear_sum_assignment(-abs(Q))].sum()


rotations = {"K": Integer(1, 8), "Q": Orthogonal("K")}

maximisers = Claim(
    "other.fourth-powers",
    "Signed permutations maximise the sum of fourth powers over the orthogonal group",
    source="Zhai, Yang, Liao, Wright and Ma, 2020",
    statement=r"""An orthogonal $K \times K$ matrix has $\sum_{ij} Q_{ij}^4 \le K - d^2/2$, where $d$ is its
        distance from the nearest signed permutation. So those are the only maximisers.""",
    terms={"c": 0.5, "d2": squared_distance, "bound": lambda K, c, d2: K - c * d2},
    checks=[Inequality("The worst orthogonal matrix", fourth_powers, "<=", "bound", over=rotations)],
    mutants=[Mutant("d² in place of d²/2", c=1)],
)


def draw_covariance_error(K, n, rng):
    X = rng.standard_normal((n, K))
    return norm(X.T @ X / n - np.eye(K), 2)


covariance = Claim(
    "other.covariance",
    "The error of a sample covariance matrix",
    source="Davidson and Szarek, 2001",
    statement=r"For $n \ge K$ Gaussian samples, $\|\hat\Sigma - I\|_2$ is typically of order $\sqrt{K/n}$.",
    terms={"K": 8, "exponent": 0.5, "ratio": lambda K, n: K / n},
    checks=[
        Rate("As n grows", draw_covariance_error, "==", "exponent", "n", [100, 1000, 10_000], against="ratio")
    ],
    mutants=[Mutant("of the order K/n", exponent=1)],
)

test_other_papers = as_tests(welch, khintchine, donoho_elad, maximisers, covariance, mutants=True)
