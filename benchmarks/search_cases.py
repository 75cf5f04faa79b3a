"""False inequalities whose counterexamples are hard to find, each with one that shows it false.

The search was developed on DEVELOPMENT. HELD_OUT was written afterwards, and nothing was changed for it.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy
from numpy.linalg import eigvalsh, norm


class Variable(NamedTuple):
    """An integer, a real number, or a vector or square matrix of size n, between `low` and `high`."""

    kind: str
    low: float
    high: float


class Problem(NamedTuple):
    """The false claim that the first of the two `sides` is at most the second."""

    name: str
    variables: dict[str, Variable]
    sides: Callable[..., tuple[float, float]]
    counterexample: dict[str, object]


def make_arrays(kind, min_size, max_size, low=-1, high=1, *, names):
    return {"n": Variable("integer", min_size, max_size)} | dict.fromkeys(names, Variable(kind, low, high))


make_vectors = partial(make_arrays, "vector", names="z")
make_matrices = partial(make_arrays, "matrix", names="A")


def make_reals(**ends):
    return {name: Variable("real", *pair) for name, pair in ends.items()}


def make_indices(n):
    return np.arange(1.0, n + 1)


def compute_top_singular_vector(A):
    """Return the leading right singular vector, with largest entry 1."""
    z = np.linalg.svd(A)[2][0]
    return z / z[np.abs(z).argmax()]


def entropy(p):
    return -p * np.log(p) - (1 - p) * np.log(1 - p)


def kl_divergence(p, q):
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


DIRECTION = np.cos(make_indices(12) ** 2)
HILBERT = scipy.linalg.hilbert(10)
SPECTRUM = make_indices(9)
SPIKE = np.r_[1, np.full(24, 1 / 6)]

DEVELOPMENT = [
    Problem(
        "1-norm against 2-norm, 0.5% too tight",
        make_vectors(15, 30),
        lambda n, z: (norm(z, 1), 0.995 * np.sqrt(n) * norm(z)),
        {"n": 15, "z": np.ones(15)},
    ),
    Problem(
        "Cauchy–Schwarz in one direction of 12, 0.01% too tight",
        make_vectors(12, 12),
        lambda n, z: (DIRECTION @ z, 0.9999 * norm(DIRECTION) * norm(z)),
        {"n": 12, "z": DIRECTION},
    ),
    Problem(
        "Wirtinger's inequality, 1% too tight",
        make_vectors(10, 20),
        lambda n, z: (1.01 * 2 * np.sin(np.pi / (2 * n + 2)) * norm(z), norm(np.diff(np.r_[0, z, 0]))),
        {"n": 10, "z": np.sin(np.pi * make_indices(10) / 11)},
    ),
    Problem(
        "Hardy's inequality with the constant 1.485",
        make_vectors(2, 20, 0),
        lambda n, z: (norm(z.cumsum() / make_indices(n)), 1.485 * norm(z)),
        {"n": 20, "z": compute_top_singular_vector(np.tri(20) / make_indices(20)[:, None])},
    ),
    Problem(
        "Hilbert's matrix, 0.01% too tight",
        make_vectors(10, 10),
        lambda n, z: (z @ HILBERT @ z, 0.9999 * norm(HILBERT, 2) * (z @ z)),
        {"n": 10, "z": compute_top_singular_vector(HILBERT)},
    ),
    Problem(
        "1-norm times largest entry, 0.2% too tight",
        make_vectors(25, 25),
        lambda n, z: (norm(z, 1) * norm(z, np.inf), 0.998 * 3 * (z @ z)),
        {"n": 25, "z": SPIKE},
    ),
    Problem(
        "Kantorovich's inequality, 0.5% too tight",
        make_vectors(9, 9),
        lambda n, z: ((SPECTRUM @ z**2) * (z**2 @ (1 / SPECTRUM)), 0.995 * 25 / 9 * (z @ z) ** 2),
        {"n": 9, "z": np.eye(9)[0] + np.eye(9)[8]},
    ),
    Problem(
        "Böttcher and Wenzel's commutator bound, 1% too tight",
        make_matrices(3, 4, names="AB"),
        lambda n, A, B: (norm(A @ B - B @ A), 0.99 * np.sqrt(2) * norm(A) * norm(B)),
        {"n": 3, "A": np.diag([1.0, 0], 1), "B": np.diag([1.0, 0], -1)},
    ),
    Problem(
        "Determinants of order 5 are at most 47",
        make_matrices(5, 5),
        lambda n, A: (abs(np.linalg.det(A)), 47),
        {"n": 5, "A": 1 - 2 * np.eye(5)},
    ),
    Problem(
        "Nuclear norm against Frobenius norm, 0.1% too tight",
        make_matrices(5, 6),
        lambda n, A: (norm(A, "nuc"), 0.999 * np.sqrt(n) * norm(A)),
        {"n": 5, "A": np.eye(5)},
    ),
    Problem(
        "Triangular truncation has norm 1.3",
        make_matrices(2, 5),
        lambda n, A: (norm(np.tril(A), 2), 1.3 * norm(A, 2)),
        {"n": 5, "A": 0.2 / np.sin(np.pi * (make_indices(5)[:, None] - make_indices(5) + 0.5) / 5)},
    ),
    Problem(
        "Pinsker's inequality with 2.001",
        make_reals(p=(0, 1), q=(0, 1)),
        lambda p, q: (2.001 * (p - q) ** 2, kl_divergence(p, q) + 1e-12),
        {"p": 0.505, "q": 0.495},
    ),
    Problem(
        "Entropy is at most 25 p",
        make_reals(p=(0, 1)),
        lambda p: (entropy(p), 25 * p),
        {"p": 1e-12},
    ),
    Problem(
        "Rosenbrock's function of 4 variables is at least 0.001",
        make_vectors(4, 4, -2, 3),
        lambda n, z: (0.001, scipy.optimize.rosen(z)),
        {"n": 4, "z": np.ones(4)},
    ),
    Problem(
        "A narrow peak beside a broad one",
        make_reals(x=(0, 1), y=(0, 1)),
        lambda x, y: (
            0.9 * np.exp(-((x - 0.3) ** 2) - (y - 0.6) ** 2)
            + np.exp(-2e3 * ((x - 0.81) ** 2 + (y - 0.23) ** 2)),
            1.2,
        ),
        {"x": 0.81, "y": 0.23},
    ),
    Problem(
        "Carleman's inequality with the constant 1.69",
        make_vectors(2, 12, 1e-3),
        lambda n, z: (np.exp(np.log(z).cumsum() / make_indices(n)).sum(), 1.69 * z.sum()),
        {"n": 12, "z": np.array([1000, 396, 226, 148, 104, 76, 56, 42, 31, 22, 14, 7]) / 1000},
    ),
]


def normalize_sum(z):
    return z / z.sum()


def permanent(A):
    return sum(A[range(len(A)), order].prod() for order in itertools.permutations(range(len(A))))


def gaussian_tail(x):
    return scipy.special.erfc(x / np.sqrt(2)) / 2


UNSTRUCTURED = np.sin(np.fromfunction(lambda i, j: i * i + j * j + i * j, (17, 17))[1:, 1:])
"""A fixed symmetric 16 × 16 matrix with no structure."""
CENTER = np.cos(make_indices(8) ** 3) * 0.8
SHAPIRO = np.array([0, 42, 2, 42, 4, 41, 5, 39, 4, 38, 2, 38, 0, 40]) / 42

HELD_OUT = [
    Problem(
        "Shapiro's cyclic inequality",
        make_vectors(14, 16, 0),
        lambda n, z: (n / 2, (z / (np.roll(z, -1) + np.roll(z, -2))).sum()),
        {"n": 14, "z": SHAPIRO},
    ),
    Problem(
        "An unstructured quadratic form in 16 variables, 0.1% too tight",
        make_vectors(16, 16),
        lambda n, z: (abs(z @ UNSTRUCTURED @ z / (z @ z)), 0.999 * norm(UNSTRUCTURED, 2)),
        {"n": 16, "z": compute_top_singular_vector(UNSTRUCTURED)},
    ),
    Problem(
        "Stechkin's bound on the best 3-term approximation, 2% too tight",
        make_vectors(8, 16),
        lambda n, z: (norm(np.sort(abs(z))[:-3]), 0.98 * norm(z, 1) / (2 * np.sqrt(3))),
        {"n": 8, "z": 1.0 * (make_indices(8) <= 6)},
    ),
    Problem(
        "Samuelson's inequality, 0.1% too tight",
        make_vectors(10, 20),
        lambda n, z: (abs(z - z.mean()).max(), 0.999 * np.sqrt(n - 1) * z.std() + 1e-9),
        {"n": 10, "z": np.eye(10)[0]},
    ),
    Problem(
        "Grüss's inequality, 1% too tight",
        make_vectors(8, 12, names="zw"),
        lambda n, z, w: (abs(z @ w / n - z.mean() * w.mean()), 0.99 * np.ptp(z) * np.ptp(w) / 4 + 1e-9),
        {"n": 8, "z": (-1) ** make_indices(8), "w": (-1) ** make_indices(8)},
    ),
    Problem(
        "The variance of surprisal on 12 outcomes is at most 2.05",
        make_vectors(2, 12, 1e-6),
        lambda n, z: (normalize_sum(z) @ np.log(z) ** 2 - (normalize_sum(z) @ np.log(z)) ** 2, 2.05),
        {"n": 12, "z": np.r_[1, np.full(11, 0.03)]},
    ),
    Problem(
        "No sequence of 11 has all its autocorrelations below 0.14 of its energy, less 0.5",
        make_vectors(11, 11, -1),
        lambda n, z: (0.14 * (z @ z), abs(np.correlate(z, z, "full")[n:]).max() + 0.5),
        {"n": 11, "z": np.array([1.0, 1, 1, -1, -1, -1, 1, -1, -1, 1, -1])},
    ),
    Problem(
        "A distance in the 1-norm from a point in 8 dimensions is at least 0.05",
        make_vectors(8, 8),
        lambda n, z: (0.05, norm(z - CENTER, 1)),
        {"n": 8, "z": CENTER},
    ),
    Problem(
        "Rastrigin's function of 3 variables, shifted, is at least 0.5",
        make_vectors(3, 3, -4, 4),
        lambda n, z: (0.5, ((z - CENTER[:3]) ** 2 + 10 - 10 * np.cos(2 * np.pi * (z - CENTER[:3]))).sum()),
        {"n": 3, "z": CENTER[:3]},
    ),
    Problem(
        "The norm is at most 1.98 times the numerical radius",
        make_matrices(3, 4),
        lambda n, A: (
            norm(A, 2),
            1.98 * max(eigvalsh(t * A + (t * A).conj().T)[-1] / 2 for t in 1j ** (make_indices(16) / 4)),
        ),
        {"n": 3, "A": np.diag([1.0, 0], 1)},
    ),
    Problem(
        "Van der Waerden's permanent bound, 0.2% too tight, for rows scaled to sum 1",
        make_matrices(4, 4, 0.01),
        lambda n, A: (
            1.002 * 24 / 256,
            permanent(A / A.sum(axis=1)[:, None]) + norm((A / A.sum(axis=1)[:, None]).sum(axis=0) - 1),
        ),
        {"n": 4, "A": np.ones((4, 4))},
    ),
    Problem(
        "The matrix absolute value is 1.4-Lipschitz in the Frobenius norm",
        make_matrices(2, 3, names="AB"),
        lambda n, A, B: (norm(scipy.linalg.polar(A)[1] - scipy.linalg.polar(B)[1]), 1.4 * norm(A - B) + 1e-9),
        {"n": 2, "A": np.array([[1.0, 0], [0, 0]]), "B": np.array([[1.0, 0.1], [0, 0]])},
    ),
    Problem(
        "Gaussian elimination's growth on order 4 is at most 7.9, with multipliers at most 1",
        make_matrices(4, 4),
        lambda n, A: (abs(scipy.linalg.solve_triangular(A, A[0], lower=True, unit_diagonal=True)).max(), 7.9),
        {"n": 4, "A": np.r_[np.ones((1, 4)), -np.ones((3, 4))]},
    ),
    Problem(
        "Birnbaum's lower bound on the Gaussian tail, with 4 replaced by 3.99",
        make_reals(x=(0, 37)),
        lambda x: (
            2 * np.exp(-x * x / 2) / np.sqrt(2 * np.pi) / (x + np.sqrt(x * x + 3.99)),
            gaussian_tail(x),
        ),
        {"x": 35.0},
    ),
    Problem(
        "Hoeffding's lemma with 1/8.001",
        make_reals(p=(0, 1), x=(-20, 20)),
        lambda p, x: (np.log1p(p * np.expm1(x)) - p * x, x * x / 8.001 + 1e-12),
        {"p": 0.5, "x": 0.02},
    ),
    Problem(
        "The divergence is at most 12 times the squared Hellinger distance",
        make_reals(p=(0, 1), q=(0, 1)),
        lambda p, q: (
            kl_divergence(p, q),
            12 * ((np.sqrt(p) - np.sqrt(q)) ** 2 + (np.sqrt(1 - p) - np.sqrt(1 - q)) ** 2) + 1e-9,
        ),
        {"p": 0.5, "q": 1e-9},
    ),
]
