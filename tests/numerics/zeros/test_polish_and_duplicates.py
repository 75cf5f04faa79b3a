"""Polishing from a close start, with and without a mean, and the detection of duplicate rows."""

import numpy as np
import pytest

from numerics.problems import random_problem
from numerics.zeros.duplicates import find_distinct_rows
from numerics.zeros.polish import polish_affine, polish_dictionary
from theory import NonNegativeSparseGaussian, SparseGaussian


@pytest.mark.parametrize("error", [1e-7, 1e-2])
@pytest.mark.parametrize("model", [SparseGaussian(12, 3), NonNegativeSparseGaussian(6, 4)], ids=str)
def test_small_initial_width_converges_from_any_distance(model, error):
    problem, rng = random_problem(model, snr=np.inf, rng=0), np.random.default_rng(0)
    D, mean = problem.dictionary, rng.normal(size=model.K)
    approximate = D @ rng.normal(np.eye(model.K), error)
    assert np.abs(polish_dictionary(approximate, problem.X, width=1e-4) - D).max() < 1e-13
    atoms, offset = polish_affine(approximate, mean + error * D[:, 0], problem.X + mean, width=1e-4)
    assert max(np.abs(atoms - D).max(), np.abs(offset - mean).max()) < 1e-12
    assert polish_affine(approximate, mean, rng.normal(problem.X + mean, 1e-6), width=1e-4) is None


@pytest.mark.parametrize("scales", [[1, 1, 1], [1e20, 1, 1e-20]])
@pytest.mark.parametrize("seed", range(5))
def test_distinct_rows_are_first_occurrences_up_to_sign(seed, scales):
    X = np.random.default_rng(seed).integers(-3, 4, (500, 3))
    first = {}
    for i, row in enumerate(X):
        first.setdefault(max(tuple(row), tuple(-row)), i)
    assert find_distinct_rows(X * np.array(scales, dtype=float)).tolist() == list(first.values())
