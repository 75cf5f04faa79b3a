"""`learn` recovers the dictionary that generated the data, or warns that it may not have."""

import contextvars
import math
import warnings

import numpy as np
import pytest

from numerics import certify, learn, nmse
from numerics.learning.fit import LearningWarning
from numerics.problems import random_problem
from theory import BernoulliGaussian, InputError, NonNegativeSparseGaussian, SparseGaussian, SparseLaplace
from theory.core.progress import stage_listener

pytestmark = pytest.mark.filterwarnings("error::numerics.learning.fit.LearningWarning")

MODELS = [
    SparseGaussian(2, 1),
    SparseGaussian(20, 1),
    SparseGaussian(20, 2),
    SparseGaussian(20, 8),
    SparseGaussian(20, 14),
    SparseLaplace(12, 6),
    BernoulliGaussian(12, 0.4),
    NonNegativeSparseGaussian(12, 5),
]
NOISY = random_problem(SparseGaussian(8, 3), rng=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_wwy_problem_is_recovered(model, seed):
    problem = random_problem(model, rng=seed)
    fit = learn(problem.X, rng=seed)
    assert fit.converged
    assert fit.history[-1] < fit.history[0]
    assert nmse(fit.dictionary, problem.dictionary) < 1e-3
    np.testing.assert_allclose(np.linalg.norm(fit.dictionary, axis=0), 1)


@pytest.mark.parametrize("snr", [30, 1e3, 1e5])
def test_error_is_within_ten_times_oracle_error(snr):
    problem = random_problem(SparseGaussian(12, 4), snr=snr, rng=0)
    oracle = np.linalg.lstsq(problem.coefficients, problem.X)[0].T
    fit = learn(problem.X, rng=0)
    assert nmse(fit.dictionary, problem.dictionary) < 10 * nmse(oracle, problem.dictionary)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "seed"),
    [
        *((model, 0) for model in MODELS),
        *((NonNegativeSparseGaussian(20, 16), seed) for seed in (20, 21, 33, 53)),
    ],
    ids=str,
)
def test_noiseless_data_give_exact_dictionary(model, seed):
    problem = random_problem(model, snr=math.inf, rng=[seed, 1])
    D = learn(problem.X, rng=seed).dictionary
    assert nmse(D, problem.dictionary) < 1e-20
    assert certify(D, problem.X).identified


@pytest.mark.parametrize("scale", [1e-250, 3e-7, 255, 1e250])
def test_result_is_scale_invariant(scale):
    expected = learn(NOISY.X, rng=0).dictionary
    np.testing.assert_allclose(learn(scale * NOISY.X, rng=0).dictionary, expected, atol=1e-5)


def test_atoms_are_sorted_by_energy_with_positive_coefficients():
    problem = random_problem(NonNegativeSparseGaussian(5, 2), snr=math.inf, rng=0)
    X = problem.coefficients * [16, 8, 4, 2, 1] @ problem.dictionary.T
    np.testing.assert_allclose(learn(X, rng=0).dictionary, problem.dictionary, atol=1e-10)


AMPLITUDES = {
    "Cauchy": lambda A, rng: (A != 0) * rng.standard_cauchy(A.shape),
    "signs": lambda A, rng: np.sign(A),
    "ones": lambda A, rng: 1.0 * (A != 0),
    "proportions": lambda A, rng: np.abs(A) / np.abs(A).sum(axis=1, keepdims=True),
    "away from zero": lambda A, rng: (A != 0) * rng.uniform(1, 2, A.shape),
    "proportions at irregular lengths": lambda A, rng: (
        np.abs(A) / np.abs(A).sum(axis=1, keepdims=True) * rng.uniform(0.5, 1, (len(A), 1))
    ),
    "uneven lengths": lambda A, rng: A * rng.lognormal(sigma=1.5, size=(len(A), 1)),
    "unequal atoms": lambda A, rng: A * np.geomspace(0.2, 20, A.shape[1]),
    "mostly silence": lambda A, rng: np.vstack([A, np.zeros((9 * len(A), A.shape[1]))]),
}
CORRUPTIONS = {
    "a tenth are outliers": lambda X, rng: np.vstack([X, rng.normal(size=X[::10].shape)]),
    "huge outliers": lambda X, rng: np.vstack([X, 1e4 * rng.normal(size=X[::50].shape)]),
    "zero rows": lambda X, rng: np.vstack([X, np.zeros((5000, X.shape[1]))]),
    "every sample repeated": lambda X, rng: np.tile(X, (4, 1)),
    "one sample repeated": lambda X, rng: np.vstack([X, np.tile(X[0], (1000, 1))]),
    "an offset": lambda X, rng: X + 100 * rng.normal(size=X.shape[1]),
    "float32": lambda X, rng: X.astype(np.float32),
    "integers": lambda X, rng: np.rint(1000 * X).astype(int),
    "fifteen samples an atom": lambda X, rng: X[:150],
}


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("name", AMPLITUDES)
def test_recovery_with_other_amplitude_distributions(name, noise):
    problem, rng = random_problem(SparseGaussian(10, 3), rng=0), np.random.default_rng(1)
    X = AMPLITUDES[name](problem.coefficients, rng) @ problem.dictionary.T
    fit = learn(X + noise * rng.normal(size=X.shape), rng=0)
    assert nmse(fit.dictionary, problem.dictionary) < (1e-4 if noise else 1e-20)


@pytest.mark.slow
@pytest.mark.parametrize("snr", [100, math.inf])
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_recovery_from_corrupted_data(name, snr):
    problem = random_problem(SparseGaussian(10, 3), snr=snr, rng=1)
    fit = learn(CORRUPTIONS[name](problem.X, np.random.default_rng(2)), rng=0)
    assert nmse(fit.dictionary, problem.dictionary) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_recovery_with_large_outliers_for_every_seed(seed):
    problem = random_problem(SparseGaussian(10, 3), rng=1, snr=math.inf)
    fit = learn(CORRUPTIONS["huge outliers"](problem.X, np.random.default_rng(2)), rng=seed)
    assert nmse(fit.dictionary, problem.dictionary) < 1e-20


def test_recovery_with_heteroscedastic_noise():
    problem = random_problem(SparseGaussian(10, 3), rng=1)
    with warnings.catch_warnings(action="ignore", category=LearningWarning):
        fit = learn(problem.X * np.random.default_rng(2).lognormal(sigma=1.5, size=(1000, 1)), rng=0)
    assert nmse(fit.dictionary, problem.dictionary) < 1e-3
    assert fit.reliable.sum() >= 9


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(300, 2), (1000, 10), (10, 10), (25, 10)])
@pytest.mark.parametrize("repeats", [1, 30])
def test_gaussian_data_warn(shape, repeats):
    X = np.tile(np.random.default_rng(0).normal(size=shape), (repeats, 1))
    with pytest.warns(LearningWarning, match="may be wrong"):
        learn(X, rng=0)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (5, 5), (7, 2)])
def test_tiny_sample_gives_no_reliable_atom(shape):
    with pytest.warns(LearningWarning):
        assert not learn(np.random.default_rng(0).laplace(size=shape), rng=0).reliable.any()


def test_ill_conditioning_matters_only_with_noise():
    left, _, right = np.linalg.svd(NOISY.dictionary)
    D = left * np.geomspace(1, 1e-6, 8) @ right
    X = NOISY.coefficients @ (D / np.linalg.norm(D, axis=0)).T
    assert nmse(learn(X, rng=0).dictionary, D) < 1e-20
    with pytest.warns(LearningWarning, match="not determined"):
        fit = learn(X + 0.01 * np.random.default_rng(0).normal(size=X.shape), rng=0)
    assert not fit.reliable.any()


def test_sweep_limit_warns(monkeypatch):
    monkeypatch.setattr("numerics.learning.propagation.MAX_SWEEPS", 2)
    with pytest.warns(LearningWarning, match=r"did not converge \(sweep 2 moved the loss by \d"):
        assert not learn(NOISY.X, rng=0).converged


def test_result_is_reproducible_and_input_is_not_modified():
    X = NOISY.X.copy()
    assert np.array_equal(learn(X, rng=3).dictionary, learn(X, rng=3).dictionary)
    assert np.array_equal(X, NOISY.X)


@pytest.mark.parametrize(
    "X",
    [NOISY.X[:20].T, NOISY.X[:, :1], np.ones((50, 3)), np.where(NOISY.X > 2, np.nan, NOISY.X)],
    ids=["transposed", "one column", "constant", "missing values"],
)
def test_degenerate_data_are_rejected(X):
    with pytest.raises(InputError):
        learn(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_atoms": 0}, "n_atoms"),
        ({"n_atoms": 8}, "rank 7"),
        ({"n_atoms": 3, "init": np.eye(8)[:, :4]}, "init has 4 atoms"),
        ({"init": np.eye(5)}, "dictionary is 5×5"),
        ({"refine": False}, "needs init"),
    ],
)
def test_inconsistent_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        learn(NOISY.X - NOISY.X.mean(axis=1, keepdims=True), **options)


def make_tall_problem(n=1000):
    """Draw four sparse sources in eight channels."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 4)) * (rng.random((n, 4)) < 0.3), NOISY.dictionary[:, :4]


@pytest.mark.parametrize("offset", [0, 30])
def test_noiseless_data_give_exact_rank_mean_and_codes(offset):
    A, D = make_tall_problem()
    D = np.vstack([D, np.zeros(4)])  # a dead channel
    X = A @ D.T + offset
    fit = learn(X, rng=0)
    assert nmse(fit.dictionary, D) < 1e-20
    np.testing.assert_allclose(fit.mean, offset, atol=1e-9)
    np.testing.assert_allclose(np.sort(abs(fit.codes(X))), np.sort(abs(A)), atol=1e-9)
    assert not fit.noise.any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_average_reference_removes_one_atom(dtype):
    X = random_problem(SparseGaussian(7, 2), rng=0).X @ NOISY.dictionary[:, :7].T
    assert learn((X - X.mean(axis=1, keepdims=True)).astype(dtype), rng=0).dictionary.shape == (8, 7)


def test_tall_dictionary_and_channel_noise_are_recovered():
    (A, D), noise = make_tall_problem(3000), np.geomspace(0.005, 0.1, 8)
    X = 3 + A @ D.T + noise * np.random.default_rng(1).normal(size=(len(A), 8))
    fit = learn(X, n_atoms=4, rng=0)
    assert nmse(fit.dictionary, D) < 1e-4
    np.testing.assert_allclose(fit.noise[2:], noise[2:], rtol=0.15)
    np.testing.assert_allclose(fit.mean, 3, atol=0.01)
    linear = (X - fit.mean) @ np.linalg.pinv(fit.dictionary).T
    errors = [np.std(codes @ fit.dictionary.T - A @ D.T) for codes in (fit.codes(X), linear)]
    assert errors[0] < 0.6 * errors[1]


def test_recovery_with_one_very_noisy_channel():
    (A, D), noise = make_tall_problem(3000), [0.2] + [0.005] * 7
    fit = learn(A @ D.T + noise * np.random.default_rng(1).normal(size=(len(A), 8)), n_atoms=4, rng=0)
    assert nmse(fit.dictionary, D) < 1e-3
    assert fit.noise[0] == pytest.approx(0.2, rel=0.2)


def test_single_atom_is_recovered():
    A, D = make_tall_problem()
    X = A[:, :1] @ D[:, :1].T
    for data, K in (X, None), (X + 0.01 * np.random.default_rng(1).normal(size=X.shape), 1):
        assert abs(learn(data, n_atoms=K, rng=0).dictionary.T @ D[:, 0]) == pytest.approx([1], abs=1e-4)


@pytest.mark.slow
def test_all_rows_are_used_after_search_on_subsample(monkeypatch):
    """One row in twenty is searched, so all the rows should give a twentieth of the squared error."""
    rng, D, messages = np.random.default_rng(0), np.linalg.qr(NOISY.dictionary[:4, :4]).Q, []
    datasets = rng.normal(size=(3, 64_000, 4)) * (rng.random((3, 64_000, 4)) < 0.5) @ D.T
    datasets += 0.05 * rng.normal(size=datasets.shape)
    full_fits, subset_fits = ([learn(X[::step], rng=0) for X in datasets] for step in (1, 20))
    monkeypatch.setattr("numerics.learning.learner.SEARCH_ENTRIES", 1)
    monkeypatch.setattr("numerics.data.blocks.BLOCK_ENTRIES", 2**15)
    context = contextvars.copy_context()
    context.run(stage_listener.set, messages.append)
    fits = [context.run(learn, X, rng=0) for X in datasets]
    assert (messages[0], messages[-1]) == ("sweep 1", "sample 64,000 of 64,000")
    error, subset_error = (sum(nmse(fit.dictionary, D) for fit in group) for group in (fits, subset_fits))
    assert error < subset_error / 5
    for fit, full, subset in zip(fits, full_fits, subset_fits, strict=True):
        assert nmse(fit.dictionary, full.dictionary) < nmse(subset.dictionary, full.dictionary) / 4
        assert fit.errors.max() < 2.5 * full.errors.max()
