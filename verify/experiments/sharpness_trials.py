"""The trial that several experiments share: is constant collinearity a sharp minimum of a new sample?"""

import math
from collections.abc import Callable
from typing import Literal, cast

import numpy as np

from numerics import certify, perturbation_test, sample
from theory import Model, SparseGaussian, constant_collinearity
from theory.core.arrays import Floats
from verify.records import Row

THRESHOLD = 1e-6
"""WWY's T. They give it only in section 5.3."""
TESTS = {"gram": "Algorithm 1, perturbing M", "atoms": "Algorithm 1, perturbing atoms", "exact": "exact test"}
COLORS = {"gram": 0, "atoms": 1, "exact": 2}


def compute_offset_coherence(K: int, s: int, offset: float) -> float:
    """Return WWY's ((K - s)/(K - 1) + offset)/√s, at which SG(s) is sharp if `offset` is negative."""
    return ((K - s) / (K - 1) + offset) / math.sqrt(s)


def sample_signals(model: Model, D: Floats, n: int, rng: np.random.Generator) -> Floats:
    return np.asarray(sample(model, n, rng=rng) @ D.T)


def prepare_sharpness_test(
    model: Model, mu: float, n: int, test: str, rng: np.random.Generator, rho: float = 0.01
) -> Callable[[], Row]:
    """Draw a sample, and return the function that runs one of the TESTS on it."""
    D = constant_collinearity(model.K, mu)
    X = sample_signals(model, D, n, rng)

    def run_test() -> Row:
        if test == "exact":
            return {"verdict": certify(D, X).verdict.value}
        perturb = cast(Literal["gram", "atoms"], test)
        result = perturbation_test(D, X, rho=rho, threshold=THRESHOLD, perturb=perturb, rng=rng)
        return {"verdict": "sharp" if result.sharp else "not_sharp", "distance": result.distance}

    return run_test


def run_sharpness_trial(
    K: int, mu: float, n: int, test: str, rng: np.random.Generator, *, s: int, rho: float = 0.01
) -> Row:
    """Return the verdict of one of the TESTS on a new sample of SG(s), with Algorithm 1's distance r."""
    return prepare_sharpness_test(SparseGaussian(K, s), mu, n, test, rng, rho)()
