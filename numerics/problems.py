"""WWY's synthetic problems: the learning problem of section 5.4, and the example of section 3.2."""

import math
from dataclasses import dataclass, field

import numpy as np

from numerics.data.linalg import normalize_columns
from numerics.simulation.sampling import make_generator, sample
from theory.core.arrays import Floats, NumberInput, Seed
from theory.core.validation import validate_number
from theory.models.gaussians import GaussianMixture
from theory.models.model import BernoulliType, Model

RECOVERED = 0.01
"""The paper counts a dictionary as recovered when its NMSE is below this."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples X = coefficients @ dictionary.T + noise, with their ground truth."""

    X: Floats = field(repr=False)
    dictionary: Floats = field(repr=False)
    coefficients: Floats = field(repr=False)
    model: Model
    snr: float


def random_problem(
    model: Model, n: int | None = None, *, snr: NumberInput = 100, rng: Seed = None
) -> Problem:
    """Draw n samples (100 K by default) of a dictionary with independent, uniformly random unit atoms.

    The noise is white and Gaussian, with mean ||D a|| / mean ||noise|| = `snr` over the samples. That is a
    ratio of lengths: 100 dB is 1e5, and `math.inf` gives noiseless data.

    >>> from numerics.problems import random_problem
    >>> from theory import SparseGaussian
    >>> random_problem(SparseGaussian(5, 2), rng=0).X.shape
    (500, 5)
    """
    snr = (
        math.inf if np.isscalar(snr) and snr == math.inf else float(validate_number("snr", snr, 0, math.inf))
    )
    rng = make_generator(rng)
    A = sample(model, 100 * model.K if n is None else n, rng=rng)
    D = normalize_columns(rng.standard_normal((model.K, model.K)))
    signal, noise = A @ D.T, rng.standard_normal(A.shape)
    level = np.linalg.norm(signal, axis=1).sum() / np.linalg.norm(noise, axis=1).sum() / snr
    return Problem(signal + level * noise, D, A, model, snr)


def two_dimensional_model(p: NumberInput = "0.67", covariance: int = 99) -> Model:
    """Return a model for which the identity is a sharp minimum, and its 45° rotation a lower point."""
    covariances = [[[101, c], [c, 101]] for c in (-covariance, covariance)]
    return BernoulliType(2, p, GaussianMixture(["1/2", "1/2"], covariances))
