"""`certify` with a truncation level, with tall dictionaries, and on data that do not fit in memory."""

import itertools
import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from numerics import certify, nmse, objective, sample
from numerics.data import blocks
from numerics.sharpness import certificate, row_programs
from theory import (
    BernoulliGaussian,
    InputError,
    NonNegativeSparseGaussian,
    SparseGaussian,
    constant_collinearity,
)

CASES_PATH = Path(__file__).parents[3] / "benchmarks" / "certify_cases.py"
solve_with_highs = runpy.run_path(str(CASES_PATH))["solve_with_highs"]


def draw_dictionary(N, K, spread, rng):
    D = np.linalg.qr(rng.normal(size=(N, K)))[0] @ (np.eye(K) + spread * rng.normal(size=(K, K)))
    return D / np.linalg.norm(D, axis=0)


@pytest.mark.parametrize("seed", range(12))
def test_truncated_dual_norm_agrees_with_highs_and_objective(seed):
    rng = np.random.default_rng(seed)
    model = (SparseGaussian(4, 3), NonNegativeSparseGaussian(4, 2), BernoulliGaussian(4, 0.6))[seed % 3]
    A, D = 100 * sample(model, 200, rng=rng), draw_dictionary(4, 4, 0.3, rng)
    X, tau = A @ D.T, rng.uniform(30, 200)
    result = certify(D, X, tau=tau, rtol=1e-7)
    assert result.dual_norm.value == pytest.approx(solve_with_highs(A, D.T @ D, np.abs(A) < tau), rel=1e-6)
    if result.verdict == "sharp":
        nearby = (D + 1e-6 * rng.normal(size=D.shape) for _ in range(20))
        assert min(objective(other, X, tau=tau) for other in nearby) > objective(D, X, tau=tau)
    else:
        assert objective(result.descent, X, tau=tau) < objective(D, X, tau=tau)


def test_truncation_scales_dual_norm_by_gaussian_factor():
    D = constant_collinearity(4, 0.6)
    X = sample(SparseGaussian(4, 3), 40_000, rng=0) @ D.T
    plain, truncated = (certify(D, X, tau=tau, rtol=0.01) for tau in (np.inf, 0.8))
    assert (plain.verdict, truncated.verdict) == ("not_sharp", "sharp")
    ratio = truncated.dual_norm.value / plain.dual_norm.value
    assert ratio == pytest.approx(1 - np.exp(-(0.8**2) / 2), rel=0.1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")
@pytest.mark.parametrize("seed", range(12))
def test_bracket_contains_worst_case_at_kinks(seed):
    rng = np.random.default_rng(seed)
    K = 2 + seed % 2
    A, D = sample(BernoulliGaussian(K, 0.5), 12 * K, rng=rng), draw_dictionary(K, K, 0.3, rng)
    kinks = tuple(rng.permutation(np.argwhere(A))[:3].T)
    A[kinks] = np.sign(A[kinks])
    included, norms = np.abs(A) < 1, []
    for included[kinks] in itertools.product([False, True], repeat=3):
        norms.append(solve_with_highs(A, D.T @ D, included))
    result = certify(D, A @ D.T, tau=1, rtol=1e-6).dual_norm
    assert result.lower - 1e-7 <= max(norms) <= result.upper + 1e-7
    if K == 2:
        assert result.lower == pytest.approx(max(norms), rel=1e-6)
    rounded = certify(D, (A @ D.T).astype(np.float32), tau=1, rtol=1e-6).dual_norm
    assert rounded.lower <= min(norms) <= max(norms) <= rounded.upper


def test_kink_at_tau_can_break_sharpness():
    X = np.array([[3, 0], [0, 3]] + [[1, 1], [1, -1]] * 4, dtype=float)
    assert [certify(np.eye(2), X, tau=tau).verdict for tau in (0.999, 1.001)] == ["sharp", "sharp"]
    result = certify(np.eye(2), X, tau=1)
    assert result.verdict == "not_sharp"
    assert "kink" in result.reason
    assert objective(result.descent, X, tau=1) < objective(np.eye(2), X, tau=1)


@pytest.mark.parametrize("tau", [0, -1, "high"])
def test_invalid_tau_is_rejected(tau):
    with pytest.raises(InputError, match="tau"):
        certify(np.eye(2), np.eye(2), tau=tau)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("mu", "verdict"), [(0.1, "sharp"), (0.7, "not_sharp")])
def test_tall_dictionary_matches_square_equivalent(mu, verdict, dtype):
    rng = np.random.default_rng(0)
    A, square = sample(SparseGaussian(4, 2), 400, rng=rng), constant_collinearity(4, mu)
    D = np.vstack([draw_dictionary(8, 4, 0, rng) @ square, np.zeros(4)])  # with a dead channel
    X = (A @ D.T).astype(dtype)
    result = certify(D, X)
    assert (result.verdict, result.identified, result.dictionary.shape) == (verdict, True, (9, 4))
    assert certify(square, A @ square.T, rtol=1e-8).dual_norm.value in result.dual_norm
    if verdict == "not_sharp":
        assert objective(result.descent, X) < objective(D, X)
    approximate = D + 0.01 * rng.normal(size=D.shape)
    assert not certify(approximate, X).exact_zeros
    polished = certify(approximate, X, polish=True)
    assert polished.identified
    assert nmse(polished.dictionary, D) < 100 * np.finfo(dtype).eps ** 2


@pytest.mark.parametrize("polish", [False, True])
def test_subset_of_true_atoms_is_not_sharp(polish):
    D = draw_dictionary(5, 5, 0, np.random.default_rng(0))
    result = certify(D[:, :3], sample(SparseGaussian(5, 2), 400, rng=0) @ D.T, polish=polish)
    assert (result.verdict, result.identified, result.exact_zeros) == ("not_sharp", False, False)
    assert "do not lie in the span of the 3 atoms" in result.reason


def set_small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 2**13)
    monkeypatch.setattr(blocks, "MAX_CACHED_ENTRIES", 0)
    monkeypatch.setattr(certificate, "MAX_SUBSAMPLE_ENTRIES", 2**13)
    monkeypatch.setattr(row_programs, "_MAX_PROGRAM_ENTRIES", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [SparseGaussian(5, 3), BernoulliGaussian(6, 0.15), NonNegativeSparseGaussian(4, 2)], ids=str
)
@pytest.mark.parametrize("tau", [np.inf, 1])
def test_blockwise_result_matches_in_memory_result(monkeypatch, model, tau):
    D = draw_dictionary(model.K, model.K, 0.25, np.random.default_rng(1))
    X = np.vstack([sample(model, 4000, rng=0), np.zeros((4000, model.K))]) @ D.T
    expected = certify(D, X, tau=tau, rtol=1e-7)
    set_small_blocks(monkeypatch)
    result = certify(D, X, tau=tau, rtol=1e-5)
    assert result.identified
    assert (result.verdict, result.worst_atom) == (expected.verdict, expected.worst_atom)
    assert expected.dual_norm.value in result.dual_norm
    assert result.dual_norm.relative_width <= 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.01])
def test_data_are_not_copied(monkeypatch, noise):
    set_small_blocks(monkeypatch)
    D, rng = constant_collinearity(8, 0.1), np.random.default_rng(0)
    X = rng.normal(sample(SparseGaussian(8, 2), 100_000, rng=rng) @ D.T, noise).astype(np.float32)
    certify(D, X[:100], polish=True)  # loads the modules
    tracemalloc.start()
    try:
        result = certify(D, X, polish=True)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 2
    finally:
        tracemalloc.stop()
    assert result.identified == result.exact_zeros == (result.descent is None) == (noise == 0)


def test_descent_can_be_disabled():
    D = constant_collinearity(3, 0.8)
    result = certify(D, sample(SparseGaussian(3, 2), 100, rng=0) @ D.T, descent=False)
    assert (result.verdict, result.descent) == ("not_sharp", None)
