"""The distributions of the instances on which the lines of the proofs are tested: each is a `draw`."""

import itertools

import numpy as np
from numpy.random import Generator

from theory import constant_collinearity
from theory.core.arrays import Floats
from verify.claims.shared.common import build_tangent, normalize_columns


def _draw_nearby_dictionary(center: Floats, rng: Generator, min_exponent: float) -> Floats:
    return normalize_columns(center + 10 ** rng.uniform(min_exponent, 0) * rng.standard_normal(center.shape))


def _draw_reference(K: int, rng: Generator) -> Floats:
    return _draw_nearby_dictionary(np.eye(K), rng, -1.5)


def _draw_tangent(D: Floats, rng: Generator, min_exponent: float, max_exponent: float) -> Floats:
    """Draw A with M[j,] A_j = 0 whose norm lies between 10**min_exponent and 10**max_exponent."""
    return build_tangent(D, rng.standard_normal(D.shape), 10 ** rng.uniform(min_exponent, max_exponent))


def _draw_sparse_outcomes(K: int, rng: Generator) -> Floats:
    """Draw equally likely outcomes. Each coefficient is the only nonzero in one, so the law is regular."""
    shape = (int(rng.integers(1, 7)), K)
    mixed = rng.normal(rng.choice([0, 1]), size=shape) * (rng.random(shape) < rng.uniform(0.3, 0.9))
    return np.concatenate([np.diag(rng.choice([-1, 1], K) * rng.uniform(0.5, 2, K)), mixed])


def _draw_exchangeable_outcomes(K: int, rng: Generator) -> Floats:
    outcomes = np.concatenate([np.eye(K)[:1], rng.normal(0.5, size=(2, K)) * (rng.random((2, K)) < 0.7)])
    return np.concatenate([outcomes[:, list(order)] for order in itertools.permutations(range(K))])


def _list_symmetric_outcomes(K: int) -> Floats:
    """List the outcomes with one or two nonzero coefficients, whose amplitudes are ±1/2 and ±2."""
    values, eye = [-2, -0.5, 0.5, 2], np.eye(K)
    pairs = [x * eye[a] + y * eye[b] for a in range(K) for b in range(a) for x in values for y in values]
    return np.array([x * row for row in eye for x in values] + pairs)


def _draw_integer_normal(K: int, rng: Generator) -> Floats:
    """Draw the matrix Z of Lemma 20, which is zero outside the off-diagonal entries of its first row."""
    Z = np.zeros((K, K))
    Z[0, 1:] = np.round(2 * rng.standard_normal(K - 1))
    return Z


def _draw_degenerate_outcomes(K: int, Z: Floats, rng: Generator) -> Floats:
    """Draw outcomes that are orthogonal to the first row of Z wherever their first entry is zero."""
    outcomes = rng.standard_normal((8, K)) * (rng.random((8, K)) < 0.7)
    outcomes[:, 0] = rng.choice([-1.0, 1.0], 8)
    outcomes[:2] = 0
    if K > 2:
        outcomes[0, 1:3] = Z[0, 2], -Z[0, 1]
    return outcomes


DEFAULT: dict[str, object] = {
    "K": lambda rng: int(rng.integers(2, 5)),
    "D_star": _draw_reference,
    "D_prime": lambda D_star: D_star,
    "D": lambda D_star, rng: _draw_nearby_dictionary(D_star, rng, -5),
    "alpha": _draw_sparse_outcomes,
    "c": lambda rng: 10 ** rng.uniform(-2, -0.5),
    "epsilon": lambda rng: 10 ** rng.uniform(-1.5, 1),
    "tau": lambda rng: rng.uniform(0.3, 2),
    "t": lambda rng: 10 ** rng.uniform(-7, -3),
}
"""Laws with a few outcomes, and dictionaries near and far from the reference."""
TANGENTS = DEFAULT | {"A": lambda D_star, rng: _draw_tangent(D_star, rng, -2, 0)}
SMALL_TANGENTS = DEFAULT | {"A": lambda D_star, rng: _draw_tangent(D_star, rng, -7, -3)}
ROW_UPDATES = DEFAULT | {"v": lambda K, rng: rng.integers(2) * rng.standard_normal(K) + 0.0}
DEGENERATE = DEFAULT | {"Z": _draw_integer_normal, "alpha": _draw_degenerate_outcomes}
DISTANT = DEFAULT | {"D": lambda K, rng: normalize_columns(np.eye(K) + 0.4 * rng.standard_normal((K, K)))}

_SMALL_K = DEFAULT | {"K": lambda rng: int(rng.integers(2, 4))}
SYMMETRIC = _SMALL_K | {"alpha": _list_symmetric_outcomes, "tau": 1, "kappa": 0.2}
MODELS = _SMALL_K | {"s": lambda K, rng: int(rng.integers(1, K)), "p": lambda rng: rng.uniform(0.1, 0.9)}
UNEQUAL_PROBABILITIES = MODELS | {"q": lambda K, rng: rng.uniform(0.2, 0.8, K)}
COLLINEAR = MODELS | {"mu": lambda rng: rng.uniform(0.02, 0.98), "D_star": constant_collinearity}
EXCHANGEABLE = MODELS | {
    "alpha": _draw_exchangeable_outcomes,
    "X": lambda K, x, rng: x + np.diag(rng.standard_normal(K)),
}
COHERENT = MODELS | {
    "mu": lambda rng: rng.uniform(0.05, 0.95),
    "gamma": lambda rng: rng.uniform(0.05, 1),
    "D_star": lambda K, mu, rng: (
        constant_collinearity(K, mu) if rng.random() < 0.5 else _draw_reference(K, rng)
    ),
}
OUTLIERS = COHERENT | {"p": lambda K, s: s / K}
