"""`identified` on wrong dictionaries and true ones, and polishing."""

import runpy
from math import inf
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy

from numerics import certify, nmse, objective, sample
from numerics.data.linalg import normalize_columns
from numerics.peers import PEERS
from numerics.problems import random_problem
from theory import BernoulliGaussian, NonNegativeSparseGaussian, SparseGaussian, constant_collinearity

cases = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "certify_cases.py")))


@pytest.mark.slow
@pytest.mark.parametrize("transform", cases.TRANSFORMS)
@pytest.mark.parametrize("storage", cases.FORMATS)
def test_wrong_dictionaries_are_not_identified(storage, transform):
    for seed in range(4):
        X, truth, wrong = cases.make_identification_case(seed, storage, transform)
        assert not certify(wrong, X).identified
        if storage in ("float64", "float32", "6 digits") and transform in ("none", "repeats", "upsampling"):
            assert certify(truth, X).identified


@pytest.mark.slow
@pytest.mark.parametrize("transform", [name for name in cases.GRID_TRANSFORMS if name != "rows rescaled"])
def test_coarse_grid_zeros_do_not_identify(transform):
    for seed in range(70):
        X, _, identity = cases.make_coarse_grid_case(seed, transform)
        assert not certify(identity, X).identified


@pytest.mark.slow
def test_grid_is_detected_after_row_rescaling():
    # With two columns, such data can be exactly what continuous amplitudes would generate.
    problems = [cases.make_coarse_grid_case(seed, "rows rescaled") for seed in range(40)]
    assert {certify(identity, X).identified for X, _, identity in problems if len(identity) > 2} == {False}


def test_discrete_amplitudes_do_not_identify():
    result = [certify(wrong, X) for X, _, wrong in map(cases.make_discrete_case, range(20))]
    assert not any(certificate.identified for certificate in result)
    assert "the amplitudes are discrete" in result[0].reason


def test_blended_samples_do_not_identify_mixed_atom():
    rng = np.random.default_rng(0)
    A = sample(SparseGaussian(6, 2), 600, rng=rng)
    chosen = A[A[:, :2].all(axis=1)][0]
    wrong = np.eye(6)
    wrong[0, 1] = chosen[0] / chosen[1]
    X = np.vstack([A, A[~A[:, :2].any(axis=1)][:12] + rng.uniform(0.5, 2, (12, 1)) * chosen])
    result = certify(wrong, X)
    assert not result.identified
    assert "some atoms are mixtures" in result.reason


@pytest.mark.slow
def test_spurious_sharp_minima_are_not_identified():
    sharp = 0
    for X, D in map(cases.make_two_dimensional_case, range(10)):
        result, truth = certify(D, X, trust_zeros=True), certify(np.eye(2), X, trust_zeros=True)
        assert (result.identified, truth.identified, truth.verdict) == (False, True, "sharp")
        assert objective(D, X) < objective(np.eye(2), X)
        assert not certify(D, np.vstack([X, -X, 2 * X]), polish=True).identified
        sharp += result.verdict == "sharp"
    assert sharp >= 5


def test_identification_requires_two_samples_per_atom():
    X = np.random.default_rng(0).normal(size=(4, 1)) * [[1, 0], [0, 1], [1, 0], [0, 1]]
    assert certify(np.eye(2), X, trust_zeros=True).identified
    result = certify(np.eye(2), np.vstack([X[:3], -X[:3]]))
    assert (result.verdict, result.identified) == ("sharp", False)
    assert "too few distinct samples" in result.reason


def test_large_rounded_sample_of_two_atoms_is_identified():
    problem = random_problem(BernoulliGaussian(2, 0.5), 100_000, snr=inf, rng=1)
    assert certify(problem.dictionary, problem.X.round(4)).identified


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["fastica", "picard"])
@pytest.mark.parametrize(
    "model",
    [
        SparseGaussian(20, 4),
        SparseGaussian(10, 7),
        BernoulliGaussian(8, 0.2),
        NonNegativeSparseGaussian(8, 3),
    ],
    ids=str,
)
def test_polishing_ica_solution_gives_true_dictionary(peer, model):
    if not PEERS[peer].installed:
        pytest.skip(f"{peer} is not installed")
    problem = random_problem(model, snr=inf, rng=0)
    approximate = normalize_columns(PEERS[peer](problem.X, rng=0))
    assert not certify(approximate, problem.X).identified
    result = certify(approximate, problem.X, polish=True)
    assert result.identified
    assert nmse(result.dictionary, problem.dictionary) < 1e-24
    nearest = np.abs(approximate.T @ problem.dictionary).max(axis=1)
    assert result.moved == pytest.approx(np.sqrt(2 - 2 * nearest.min()), rel=1e-6)
    assert f"moved the atoms by at most {result.moved:.2g}" in result.reason


@pytest.mark.parametrize(("storage", "error"), [("float64", 1e-26), ("float32", 1e-13), ("6 digits", 1e-10)])
def test_polishing_reaches_data_precision(storage, error):
    problem = random_problem(SparseGaussian(6, 3), snr=inf, rng=2)
    X = cases.FORMATS[storage](problem.X)
    for start in problem.dictionary, problem.dictionary.round(2):
        result = certify(start, X, polish=True)
        assert result.identified
        assert np.sum((result.dictionary - problem.dictionary) ** 2) < error  # in the same order and signs


@pytest.mark.parametrize("snr", [100, 1e5, 1e9])
def test_polishing_is_noop_on_noisy_data(snr):
    problem = random_problem(SparseGaussian(6, 3), snr=snr, rng=2)
    result = certify(problem.dictionary, problem.X, polish=True)
    assert (result.identified, result.moved) == (False, None)
    assert np.allclose(result.dictionary, problem.dictionary, rtol=0, atol=1e-15)
    assert "judged as given" in result.reason


@pytest.mark.slow
@pytest.mark.parametrize("transform", cases.TRANSFORMS)
def test_polishing_identifies_only_true_dictionary(transform):
    for seed in range(4, 10):
        X, truth, wrong = cases.make_identification_case(seed, "float32", transform)
        result = certify(wrong, X, polish=True)
        assert not result.identified or nmse(result.dictionary, truth) < 1e-8


def test_polishing_dense_non_negative_coefficients():
    problem = random_problem(NonNegativeSparseGaussian(20, 16), snr=np.inf, rng=0)
    start = problem.dictionary @ (np.eye(20) + 0.01 * np.random.default_rng(0).standard_normal((20, 20)))
    assert nmse(certify(start, problem.X, polish=True).dictionary, problem.dictionary) < 1e-20


@pytest.mark.slow
@pytest.mark.parametrize("step", cases.PREPROCESSING)
def test_preprocessed_noise_is_not_identified(step):
    for seed, storage in enumerate(["float64", "float32", "6 digits"]):
        X, D = cases.make_preprocessed_case(seed, step)
        assert not certify(D, cases.FORMATS[storage](X), polish=seed == 1).identified


@pytest.mark.parametrize("N", [3, 4, 5])
def test_visible_zeros_require_trust_zeros(N):
    X = np.random.default_rng(N).normal(size=(2000, N))
    X = X - np.median(X, axis=1, keepdims=True) if N % 2 else X.clip(0)
    default = certify(np.eye(N), X)
    assert not default.identified
    assert "trust_zeros=True" in default.reason
    assert certify(np.eye(N), X, trust_zeros=True).identified


@pytest.mark.parametrize("D", [constant_collinearity(3, 1e-4), scipy.linalg.hadamard(4) / 2])
def test_dictionary_mixing_three_cells_is_identified_by_default(D):
    assert certify(D, sample(BernoulliGaussian(len(D), 0.4), 400, rng=0) @ D.T).identified
