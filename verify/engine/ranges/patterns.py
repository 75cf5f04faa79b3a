"""Vectors and matrices with the structures at which inequalities tend to be tight or false.

Random entries almost never have them. Every pattern has entries from -1 to 1.
"""

from typing import Any

import numpy as np
import scipy
from numpy.random import Generator

from theory.core.arrays import Floats

MAX_CROPPED_ENTRIES = 10_000
"""The most entries of a square pattern that may be discarded to give a matrix that is not square."""


def draw_vector(n: int, rng: Generator) -> Floats:
    """Draw a flat, sparse, tied, decaying, smooth or periodic vector, perhaps with signs or reordered."""
    k, count = np.arange(1.0, n + 1), int(rng.integers(1, n + 1))
    z: Any
    match rng.integers(10):
        case 0:
            z = np.ones(n)
        case 1:  # flat on its support
            z = 1.0 * (k <= count)
        case 2:  # one large entry, and the others equal
            z = np.where(k == 1, 1, n ** -rng.choice([0.5, 1, 2 * rng.random()]))
        case 3:  # two levels
            z = np.where(k <= count, 1, rng.uniform(-1, 1))
        case 4:
            z = k ** -rng.choice([0.5, 1, 2, 2 * rng.random()])
        case 5:
            z = np.exp(-(k - 1) / n * 18 * rng.random() ** 2)
        case 6:  # an eigenvector of the second difference, with either condition at each end
            frequency = rng.choice([0.5, 1, 1, 2, count]) * np.pi
            z = np.sin(frequency * k / (n + 1)) if rng.random() < 0.5 else np.cos(frequency * (k - 0.5) / n)
        case 7:  # a random smooth curve
            z = np.polynomial.chebyshev.chebval(np.linspace(-1, 1, n), rng.normal(size=rng.integers(2, 5)))
        case 8:  # periodic
            z = np.resize(rng.choice([-1.0, 0, 1, rng.random()], rng.integers(2, 5)), n)
        case _:  # entries of very different sizes
            z = 10 ** (-rng.choice([1, 3, 6]) * rng.random(n))
    match rng.integers(10):
        case 0:
            z = z * (-1) ** k
        case 1:
            z = z * rng.choice([-1, 1], n)
        case 2:
            z = rng.permutation(z)
        case 3 | 4:
            z = z[::-1]
    return _normalize_entries(z)


def draw_matrix(rows: int, columns: int, rng: Generator) -> Floats:
    """Draw a matrix of low rank, or an orthogonal, sign, diagonal, triangular, Toeplitz or symmetric one."""
    n = max(rows, columns)
    if n * n - rows * columns > MAX_CROPPED_ENTRIES:
        if rng.random() < 0.5:
            return np.outer(draw_vector(rows, rng), draw_vector(columns, rng))
        A = np.array([draw_vector(n, rng) for _ in range(min(rows, columns))])
        return A if rows < columns else A.T
    match rng.integers(9):
        case 0:
            A = np.outer(z := draw_vector(n, rng), z if rng.random() < 0.5 else draw_vector(n, rng))
        case 1:
            rank = rng.integers(1, min(rows, columns, 3) + 1)
            A = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, n))
        case 2 | 3:
            A = draw_orthogonal(n, rng)
        case 4:
            A = np.sign(draw_orthogonal(n, rng))
        case 5:  # one diagonal, perhaps beside the main one
            A = np.eye(n, k=rng.choice([0, 0, 1])) * draw_vector(n, rng) + rng.choice([0, 0, 1]) * np.eye(n)
        case 6:
            A = np.triu(np.full((n, n), rng.choice([-1.0, 1])), 1)
            A = A - rng.choice([0, 1]) * A.T + rng.choice([0, 1]) * np.eye(n)
        case 7:
            z = draw_vector(n, rng)
            A = scipy.linalg.toeplitz(z, (z, -z, np.roll(z[::-1], 1), 0 * z)[rng.integers(4)])
        case _:
            A = rng.normal(size=(n, n))
            A = A + rng.choice([-1, 1]) * A.T
    A = A if rng.random() < 0.7 else A.T
    return _normalize_entries(A[:rows, :columns])


def draw_orthogonal(n: int, rng: Generator) -> Floats:
    """Draw a signed permutation, a reflection, or a flat, DCT or uniformly random orthogonal matrix."""
    match rng.integers(6):
        case 0:
            return np.asarray(np.eye(n)[rng.permutation(n)] * rng.choice([-1, 1], n))
        case 1:
            z = draw_vector(n, rng)
            return np.asarray(np.eye(n) - 2 * np.outer(z, z) / (z @ z))
        case 2 | 3:
            return build_flat_orthogonal(n)
        case 4:
            return np.asarray(scipy.fft.dct(np.eye(n), norm="ortho"))
    return draw_haar(n, n, rng)


def build_flat_orthogonal(n: int) -> Floats:
    """Return Hadamard's matrix if n is a power of 2, else Hartley's, whose entries are at most sqrt(2/n)."""
    if n & (n - 1) == 0:
        return np.asarray(scipy.linalg.hadamard(n) / np.sqrt(n))
    angles = 2 * np.pi * np.outer(np.arange(n), np.arange(n)) / n
    return np.asarray((np.cos(angles) + np.sin(angles)) / np.sqrt(n))


def draw_haar(rows: int, columns: int, rng: Generator) -> Floats:
    """Draw uniformly distributed orthonormal columns."""
    return orthonormalize_columns(rng.standard_normal((rows, columns)))


def orthonormalize_columns(A: Floats) -> Floats:
    """Return the result of the Gram–Schmidt process, computed by QR decomposition."""
    Q, R = np.linalg.qr(A)
    return np.asarray(Q * np.where(R.diagonal() < 0, -1, 1))


def _normalize_entries(A: Floats) -> Floats:
    """Scale to a largest magnitude of 1, and set entries of the size of rounding errors to zero."""
    largest = np.abs(A).max()
    return np.where(np.abs(A) > 1e-14 * largest, A / largest, 0) if largest > 1e-14 else np.ones(A.shape)
