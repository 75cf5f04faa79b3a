"""The objective and the NMSE against their definitions, and the synthetic problem against the paper's."""

import itertools
import math

import numpy as np
import pytest

from numerics import nmse, objective
from numerics.data.linalg import normalize_columns
from numerics.problems import random_problem
from theory import InputError, SparseGaussian


@pytest.mark.parametrize("tau", [0.1, 1, math.inf])
def test_objective_uses_unit_atoms(tau):
    rng = np.random.default_rng(0)
    D, A = rng.normal(size=(4, 4)), rng.normal(size=(30, 4))
    expected = sum(min(abs(a), tau) for a in A.flat) / 30
    X = A @ normalize_columns(D).T
    assert objective(D * [1, -3, 1e-8, 1e8], X, tau=tau) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_nmse_is_minimum_over_signed_permutations(seed):
    D_hat, D = np.random.default_rng(seed).normal(size=(2, 4, 4))
    errors = [
        np.sum((normalize_columns(D_hat)[:, order] * signs - normalize_columns(D)) ** 2) / 4
        for order in itertools.permutations(range(4))
        for signs in itertools.product([-1, 1], repeat=4)
    ]
    assert nmse(D_hat, D) == pytest.approx(min(errors), rel=1e-12)


def test_nmse_resolves_errors_below_cosine_rounding():
    assert nmse([[1, 1e-12], [0, 1]], np.eye(2)) == pytest.approx(0.5e-24, rel=1e-9, abs=0)


def test_nmse_matches_atoms_one_to_one():
    assert nmse([[1, 1], [0, 0]], np.eye(2)) == pytest.approx(1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: objective([[1, 2], [2, 4]], np.eye(2)),
        lambda: objective(np.eye(2), np.ones((2, 5))),
        lambda: objective(np.eye(2), [[1, math.nan]]),
        lambda: objective(np.eye(2), np.eye(2), tau=0),
        lambda: objective(np.eye(2), np.eye(2), tau=math.nan),
        lambda: objective(np.eye(2), np.eye(2), tau=np.ones(2)),
        lambda: nmse(np.eye(3), np.eye(2)),
        lambda: nmse([[1, 0], [0, 0]], np.eye(2)),
        lambda: random_problem(SparseGaussian(3, 1), snr=0),
    ],
)
def test_invalid_input_is_rejected(call):
    with pytest.raises(InputError):
        call()


def test_random_problem_has_requested_snr():
    problem = random_problem(SparseGaussian(6, 2), snr=50, rng=0)
    signal = problem.coefficients @ problem.dictionary.T
    lengths = [np.linalg.norm(part, axis=1).mean() for part in (signal, problem.X - signal)]
    assert lengths[0] / lengths[1] == pytest.approx(50)
    np.testing.assert_allclose(np.linalg.norm(problem.dictionary, axis=0), 1)
