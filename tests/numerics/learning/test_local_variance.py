"""Sources whose variance changes slowly, and sparse sources whose weakest direction is dominated by noise."""

import numpy as np
import pytest
import scipy

from numerics import learn, nmse
from numerics.data.linalg import normalize_columns
from numerics.learning.local_variance import loudness, telling_lags
from numerics.learning.separation.line_clustering import along_lines

pytestmark = pytest.mark.filterwarnings("ignore::numerics.learning.fit.LearningWarning")


def draw_ar1(rng, K, n, pole):
    """Draw stationary Gaussian AR(1) rows of variance 1."""
    return scipy.signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=(K, n)))


@pytest.mark.parametrize("seed", range(3))
def test_stationary_sources_have_no_informative_lags(seed):
    rng = np.random.default_rng(seed)
    sparse = rng.normal(size=(5, 8000)) * (rng.random((5, 8000)) < 0.2)
    for Y in sparse, rng.standard_cauchy((5, 8000)), draw_ar1(rng, 5, 8000, 0.8):
        assert not len(telling_lags(np.float32(Y)))


def test_image_row_stride_is_detected_as_lag():
    rng = np.random.default_rng(0)
    scales = np.exp(draw_ar1(rng, 4 * 50, 200, 0.95)).reshape(4, 50, 200).mT.reshape(4, -1)
    assert set(telling_lags(np.float32(scales * rng.normal(size=scales.shape)))) == set(range(50, 401, 50))


def test_local_scale_tracks_true_scale_and_is_constant_under_noise():
    rng = np.random.default_rng(0)
    logs = draw_ar1(rng, 3, 20_000, 0.99)
    Y = np.float32(np.exp(logs - 1) * rng.normal(size=logs.shape))
    lags = telling_lags(Y)
    for estimated, expected in zip(np.log(loudness(Y, lags, np.zeros(3))), logs, strict=True):
        assert np.corrcoef(estimated, expected)[0, 1] > 0.9
        assert np.polyfit(estimated, expected, 1)[0] == pytest.approx(1, abs=0.2)
    assert np.mean(loudness(Y, lags, np.ones(3)) ** -2) < 1.01


def draw_modulated_mixture(seed):
    """Draw four sources with a common variance pattern, and a weaker slow one each."""
    rng = np.random.default_rng(seed)
    S = rng.normal(size=(4, 12_000))
    S *= np.exp(0.5 * draw_ar1(rng, 4, 12_000, 0.98) + draw_ar1(rng, 1, 12_000, 0.98))
    D = np.eye(4) + 0.3 * rng.normal(size=(4, 4))
    return (D @ S).T, normalize_columns(D), rng


@pytest.mark.slow
def test_sample_order_improves_fit_but_does_not_affect_codes():
    gains = []
    for seed in range(3):
        X, D, rng = draw_modulated_mixture(seed)
        X += 1e-3 * rng.normal(size=X.shape)
        fit = learn(X, rng=0)
        assert fit.reliable.all()
        gains.append(nmse(learn(rng.permutation(X), rng=0).dictionary, D) / nmse(fit.dictionary, D))
    assert scipy.stats.gmean(gains) > 2
    np.testing.assert_allclose(fit.codes(X[::-7]), fit.codes(X)[::-7], atol=1e-6)


def draw_near_singular(rng, K=6):
    """Draw unit atoms that almost lie in one hyperplane."""
    left, values, right = np.linalg.svd(rng.normal(size=(K, K)))
    return normalize_columns(left * np.append(values[:-1], 0.01) @ right)


def test_line_clustering_recovers_from_bad_start():
    rng = np.random.default_rng(0)
    lines = np.array([[1, 0, 0], [0.5, 0.75**0.5, 0], [-0.5, 0.75**0.5, 0]]).T
    Z = lines[:, rng.integers(3, size=3000)] * rng.laplace(size=3000) + 0.05 * rng.normal(size=(3, 3000))
    assert nmse(along_lines(np.float32(Z), np.eye(3)), lines) < 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_surplus_atom_is_unreliable(seed):
    rng = np.random.default_rng(seed)
    S, D = rng.normal(size=(3000, 5)) * (rng.random((3000, 5)) < 0.1), np.linalg.qr(rng.normal(size=(6, 5))).Q
    fit = learn(S @ D.T + 0.01 * rng.normal(size=(3000, 6)), rng=0)
    assert fit.reliable.tolist() == [True] * 5 + [False]
    assert nmse(fit.dictionary[:, :5], D) < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_recovery_with_noise_dominated_direction(seed):
    rng = np.random.default_rng(seed)
    S, D = rng.normal(size=(8000, 6)) * rng.lognormal(sigma=1.2, size=(8000, 6)), draw_near_singular(rng)
    X = S / S.std(axis=0) @ D.T + 0.05 * rng.normal(size=S.shape)
    assert nmse(learn(X, rng=0).dictionary, D) < 5e-3


SORT_KEYS = {
    "length": lambda X: np.linalg.norm(X, axis=1),
    "a column": lambda X: X[:, 0],
    "the size of a column": lambda X: np.abs(X[:, 0]),
    "the size of the sum": lambda X: np.abs(X.sum(axis=1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("K", [2, 3])
@pytest.mark.parametrize("order", SORT_KEYS)
def test_sorted_rows_give_no_biased_or_spurious_atoms(order, K):
    rng = np.random.default_rng(K)
    D = np.eye(K) + 0.4 * rng.normal(size=(K, K))
    X, noise = rng.laplace(size=(3000, K)) @ D.T, rng.normal(size=(3000, K))
    assert nmse(learn(X[np.argsort(SORT_KEYS[order](X))], rng=0).dictionary, D) < 3e-3
    assert not learn(noise[np.argsort(SORT_KEYS[order](noise))], rng=0).reliable.any()


def test_bounds_cover_smooth_one_sided_sources():
    """Its neighbours predict its value, which would make the bounds far too narrow."""
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        D = np.linalg.qr(rng.normal(size=(3, 3))).Q
        fit = learn((D @ np.exp(draw_ar1(rng, 3, 3000, 0.98))).T, rng=0)
        angles = np.degrees(np.arccos(np.abs(fit.dictionary.T @ D).max(axis=1).clip(max=1)))
        ratios.extend((angles / fit.errors)[fit.reliable])
    assert np.mean(np.array(ratios) < 1) > 0.8
    assert max(ratios) < 2.5


@pytest.mark.slow
@pytest.mark.parametrize("K", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_noiseless_bursts_give_exact_dictionary(K, seed):
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(K, K))
    S = rng.normal(size=(K, 3000)) * (draw_ar1(rng, K, 3000, 0.98) > 0)
    assert nmse(learn((D @ S).T, rng=0).dictionary, D) < 1e-20
