"""Monte Carlo estimates of B, the seminorm and the objective. Memory does not grow with n."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from numerics.simulation.sampling import make_generator, sample
from theory.core.arrays import ArrayInput, Floats, Seed
from theory.core.validation import validate_integer, validate_number, validate_square_matrix
from theory.dictionaries.atoms import require_full_rank
from theory.models.model import Model, validate_model
from theory.routes.rows import compute_unit_scale

CHUNK_ENTRIES = 65_536
MAX_SAMPLES = 10**11


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean of n samples with its standard error; floats, or arrays entry by entry.

    Attributes
    ----------
    value : float or ndarray
        The mean of the samples.
    lower, upper : float or ndarray
        The central-limit interval at the given `confidence`.
    stderr : float or ndarray
        The standard error of the mean.
    n : int
        The number of samples.
    confidence : float
        The nominal probability that the interval contains the true mean, for each entry.
    skewness : float or ndarray
        The skewness of the samples, or 0 if it is unknown. The interval needs n to be far above its square.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import estimate_objective
    >>> from theory import SparseLaplace
    >>> estimate = estimate_objective(SparseLaplace(2, 1), np.eye(2), np.eye(2), rng=0)
    >>> round(float(estimate), 1), estimate.n
    (1.0, 100000)
    """

    value: Any
    lower: Any
    upper: Any
    stderr: Any
    n: int
    confidence: float
    skewness: Any = 0.0

    def __float__(self) -> float:
        return float(self.value)


def _estimate_mean(
    model: Model,
    sum_powers: Callable[[Floats], tuple[Floats | float, ...]],
    n: int,
    rng: Seed,
    confidence: float,
    unit: float = 1.0,
) -> Estimate:
    """Estimate a mean. `sum_powers` sums the statistic / `unit`, its square and its cube over a chunk."""
    n = validate_integer("n", n, 2, MAX_SAMPLES)
    confidence = float(validate_number("confidence", confidence, 0, 1))
    rng, size = make_generator(rng), max(CHUNK_ENTRIES // model.K, 256)
    chunks = (sample(model, min(size, n - start), rng=rng) for start in range(0, n, size))
    mean, square, cube = np.asarray(sum(np.array(sum_powers(chunk)) for chunk in chunks)) / n
    variance = np.maximum(square - mean * mean, 0)
    is_random = variance > 1e-12 * square
    skewness = is_random * (cube - 3 * mean * variance - mean**3) / np.where(is_random, variance, 1) ** 1.5
    stderr = unit * np.sqrt(variance / (n - 1))
    radius = -NormalDist().inv_cdf((1 - confidence) / 2) * stderr
    fields = (unit * mean, unit * mean - radius, unit * mean + radius, stderr, skewness)
    value, lower, upper, stderr, skewness = (x if np.ndim(x) else float(x) for x in fields)
    return Estimate(value, lower, upper, stderr, n, confidence, skewness)


def estimate_bias(
    model: Model, M: ArrayInput, n: int = 100_000, *, rng: Seed, confidence: float = 0.99
) -> Estimate:
    """Estimate the K×K mean of α_j sign(α_k) - M[j, k] |α_j|, at [k, j], from n samples.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    M : array_like, K×K
        The Gram matrix of the dictionary.
    n : int, optional
        The number of samples.
    rng : int or numpy.random.Generator
        The seed, or the generator to draw from.
    confidence : float, optional
        The confidence of the interval.

    Returns
    -------
    Estimate
        The matrix B, with an interval for each entry.

    Raises
    ------
    InputError
        If a matrix is not K×K and finite, or `n` or `confidence` is out of range.

    Examples
    --------
    >>> from numerics import estimate_bias
    >>> from theory import SparseLaplace
    >>> estimate_bias(SparseLaplace(2, 1), [[1, 0.4], [0.4, 1]], rng=0).value.round(1).tolist()
    [[0.0, -0.2], [-0.2, 0.0]]
    """
    M = validate_square_matrix("M", M, validate_model(model).K).T

    def sum_powers(A: Floats) -> tuple[Floats, Floats, Floats]:
        signs, magnitudes, squares = np.sign(A), np.abs(A), A * A
        support, cubes = np.abs(signs), squares * magnitudes
        totals = magnitudes.sum(axis=0), squares.sum(axis=0), cubes.sum(axis=0)
        first = signs.T @ A - M * totals[0]
        second = support.T @ squares - 2 * M * (signs.T @ (A * magnitudes)) + M * M * totals[1]
        third = (1 + 3 * M * M) * (signs.T @ (A * squares)) - 3 * M * (support.T @ cubes) - M**3 * totals[2]
        for power, matrix in enumerate((first, second, third), 1):  # exactly zero for unit atoms
            np.fill_diagonal(matrix, (1 - np.diag(M)) ** power * totals[power - 1])
        return first, second, third

    return _estimate_mean(model, sum_powers, n, rng, confidence)


def _estimate_norm(
    model: Model, A: Floats, off_support: bool, n: int, rng: Seed, confidence: float
) -> Estimate:
    """Estimate the mean of ||A α||₁, over all coordinates or only those where α is zero."""
    scale = compute_unit_scale(A)
    scaled = (A * scale).T

    def sum_powers(alpha: Floats) -> tuple[float, float, float]:
        terms = np.abs(alpha @ scaled)
        values = (terms * (alpha == 0) if off_support else terms) @ np.ones(model.K)
        return values.sum(), float(values @ values), float(values**2 @ values)

    return _estimate_mean(model, sum_powers, n, rng, confidence, 1 / scale)


def estimate_seminorm(
    model: Model, A: ArrayInput, n: int = 100_000, *, rng: Seed, confidence: float = 0.99
) -> Estimate:
    """Estimate the mean of Σ_k |Σ_j A[k, j] α_j| 1(α_k = 0) from n samples.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    A : array_like, K×K
        The matrix whose seminorm is estimated.
    n : int, optional
        The number of samples.
    rng : int or numpy.random.Generator
        The seed, or the generator to draw from.
    confidence : float, optional
        The confidence of the interval.

    Returns
    -------
    Estimate
        The seminorm of A, with its interval.

    Raises
    ------
    InputError
        If a matrix is not K×K and finite, or `n` or `confidence` is out of range.

    Examples
    --------
    >>> from numerics import estimate_seminorm
    >>> from theory import SparseLaplace
    >>> estimate = estimate_seminorm(SparseLaplace(2, 1), [[0, 1], [1, 0]], rng=0)
    >>> estimate.lower < 1 < estimate.upper
    True
    """
    return _estimate_norm(
        model, validate_square_matrix("A", A, validate_model(model).K), True, n, rng, confidence
    )


def estimate_objective(
    model: Model, D: ArrayInput, D_star: ArrayInput, n: int = 100_000, *, rng: Seed, confidence: float = 0.99
) -> Estimate:
    """Estimate the mean of ||inv(D) D* α||₁ from n samples.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    D, D_star : array_like, K×K
        The dictionary at which the objective is evaluated, and the one that generates the signals.
    n : int, optional
        The number of samples.
    rng : int or numpy.random.Generator
        The seed, or the generator to draw from.
    confidence : float, optional
        The confidence of the interval.

    Returns
    -------
    Estimate
        The population objective at D, with its interval.

    Raises
    ------
    InputError
        If a matrix is not K×K and finite, D is singular, or `n` or `confidence` is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import estimate_objective
    >>> from theory import SparseLaplace
    >>> estimate = estimate_objective(SparseLaplace(2, 1), np.eye(2), [[1, 0.6], [0, 0.8]], rng=0)
    >>> estimate.lower < 1.2 < estimate.upper
    True
    """
    K = validate_model(model).K
    D, D_star = validate_square_matrix("D", D, K), validate_square_matrix("D_star", D_star, K)
    require_full_rank(D)
    return _estimate_norm(model, np.linalg.solve(D, D_star), False, n, rng, confidence)
