"""The error bounds cover the true atoms, and atoms that may be wrong are not marked reliable."""

import numpy as np
import pytest
import scipy
import skimage

from numerics import LearningWarning, dl_bcd, learn, nmse
from numerics.data.linalg import normalize_columns
from numerics.learning.separation.compositional import share_a_total
from numerics.learning.separation.discrete_sources import unmixed
from numerics.peers import PEERS

pytestmark = pytest.mark.filterwarnings("ignore::numerics.learning.fit.LearningWarning")


def draw_atoms(rng, N=6, K=6):
    """Draw a dictionary that is not so ill-conditioned that noise hides a source."""
    return normalize_columns(np.eye(N, K) + 0.4 * rng.normal(size=(N, K)))


def draw_sparse(rng, n=800, K=6):
    return rng.normal(size=(n, K)) * (rng.random((n, K)) < 0.3)


def compute_angles(D_hat, D):
    return np.degrees(np.arccos(np.abs(D_hat.T @ D).max(axis=1).clip(max=1)))


def assess_fits(sources, distort=lambda X, rng: X, seed_count=3):
    """Return the true errors, the bounds and the reliability of the atoms of several problems."""
    results = []
    for seed in range(seed_count):
        rng = np.random.default_rng(seed)
        S = sources(rng)
        D = draw_atoms(rng, K=S.shape[1])
        fit = learn(distort(S @ D.T + 0.02 * rng.normal(size=(len(S), 6)), rng), rng=seed)
        results.append([compute_angles(fit.dictionary, D), fit.errors, fit.reliable])
    errors, bounds, reliable = np.hstack(results)
    return errors, bounds, reliable.astype(bool)


def filter_ar1(S, pole):
    return scipy.signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], S, axis=0)


WELL_SPECIFIED = {
    "sparse": draw_sparse,
    "Laplace": lambda rng: rng.laplace(size=(3000, 6)),
    "each sample held for eight": lambda rng: (
        draw_sparse(rng, 600).repeat(8, axis=0) + 0.1 * rng.laplace(size=(600, 6)).repeat(8, 0)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WELL_SPECIFIED)
def test_bounds_cover_true_error_and_are_tight(name):
    errors, bounds, reliable = assess_fits(WELL_SPECIFIED[name], seed_count=8)
    assert np.mean(errors <= bounds) > 0.85
    assert np.median(bounds / errors) < 3
    assert reliable.mean() > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("repeat_count", [4, 8])
def test_bounds_cover_repeated_samples_with_varying_variance(repeat_count):
    def draw_sources(rng):
        scales = np.exp(0.7 * filter_ar1(rng.normal(size=(1200, 6)), 0.97))
        return (scales * rng.laplace(size=scales.shape) / 2).repeat(repeat_count, axis=0)

    errors, bounds, _ = assess_fits(draw_sources, seed_count=12)
    assert np.mean(errors <= bounds) > 0.9
    assert np.median(bounds / errors) < 3


MISSPECIFIED = {
    "Gaussian": (lambda rng: rng.normal(size=(800, 6)),),
    "slow Gaussian": (lambda rng: filter_ar1(rng.normal(size=(800, 6)), 0.98),),
    "multivariate t": (lambda rng: rng.normal(size=(3000, 6)) / np.sqrt(rng.chisquare(3, (3000, 1))),),
    "Poisson": (lambda rng: rng.poisson(10, (800, 6)),),
    "clipped": (draw_sparse, lambda X, rng: X.clip(-0.2, 0.2)),
    "nine atoms": (lambda rng: draw_sparse(rng, 3000, 9),),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MISSPECIFIED)
def test_wrong_atoms_are_unreliable(name):
    errors, _, reliable = assess_fits(*MISSPECIFIED[name], seed_count=2)
    assert (errors > 15).any()
    assert not (reliable & (errors > 15)).any()


DISCRETE_SOURCES = {
    "±1": lambda rng, shape: rng.choice([-1, 1], shape),
    "0 or 1": lambda rng, shape: rng.random(shape) < 0.3,
    "three values": lambda rng, shape: rng.integers(3, size=shape),
    "small counts": lambda rng, shape: rng.poisson(2, shape),
}


@pytest.mark.slow
@pytest.mark.parametrize("K", [3, 10])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("name", DISCRETE_SOURCES)
def test_discrete_sources_are_recovered(name, noise, K):
    rng = np.random.default_rng(K)
    D = draw_atoms(rng, K, K)
    fit = learn(DISCRETE_SOURCES[name](rng, (1000, K)) @ D.T + noise * rng.normal(size=(1000, K)), rng=0)
    assert nmse(fit.dictionary, D) < (1e-3 if noise else 1e-12)
    assert (fit.errors < 15).all() or (K, noise) == (3, 0)  # few distinct rows are little evidence
    assert "the model does not fit" not in fit.reasons


def test_sums_of_three_discrete_sources_are_detected():
    S = np.random.default_rng(0).choice([-1, 1], (2000, 4))
    Y = np.array([[0, 1, 1, 1], [-1, 0, 1, -1], [-1, -1, 0, 1], [-1, 1, -1, 0]]) @ S.T
    assert unmixed(S.T.astype(np.float32)).all()
    assert not unmixed(Y.astype(np.float32)).any()


def test_initial_sum_of_discrete_atoms_is_unreliable():
    rng = np.random.default_rng(0)
    D = draw_atoms(rng, 8, 8)
    init = np.column_stack([D[:, 0] + D[:, 1], D[:, 1:]])
    assert not learn(rng.integers(-1, 2, (1500, 8)) @ D.T, init=init, refine=False).reliable[0]


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_compositional_and_offset_data_are_recovered(noise):
    rng = np.random.default_rng(0)
    D, perturbation = draw_atoms(rng), noise * rng.normal(size=(800, 6))
    for signals in rng.dirichlet([0.3] * 6, 800) @ D.T, 5 + np.abs(draw_sparse(rng)) @ D.T:
        X = signals + perturbation
        fit = learn(X, rng=0)
        assert nmse(fit.dictionary, D) < 1e-3
        assert fit.reliable.all()
        np.testing.assert_allclose(fit.mean + fit.codes(X) @ fit.dictionary.T, X, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("use_count", [1, 5])
def test_rarely_used_atom_is_unreliable(use_count, seed):
    rng = np.random.default_rng(seed)
    A, D = draw_sparse(rng), draw_atoms(rng)
    A[np.flatnonzero(A[:, 0])[use_count:], 0] = 0
    with pytest.warns(LearningWarning):
        fit = learn(A @ D.T + 1e-3 * rng.normal(size=A.shape), rng=0)
    assert (compute_angles(fit.dictionary[:, fit.reliable], D[:, 1:]) < 1).all()
    assert fit.reliable.sum() >= 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("concentration", "centred", "max_rate"), [(0.3, True, 0), (1, True, 0), (3, False, 0.1), (3, True, 0.1)]
)
def test_simplex_edges_are_unreliable(concentration, centred, max_rate):
    """Proportions that stay far from zero are only weakly skewed, and a few of their edges are accepted."""
    reliable_flags = []
    for seed, noise in enumerate([0, 1e-3] * 3):
        rng = np.random.default_rng(seed)
        D = draw_atoms(rng, 8, 8)
        X = rng.dirichlet([concentration] * 8, 1500) @ D.T + noise * rng.normal(size=(1500, 8))
        fit = learn(X - centred * X.mean(axis=0), rng=0)
        reliable_flags.extend(fit.reliable[compute_angles(fit.dictionary, D) > 15])
    assert np.mean(reliable_flags) <= max_rate


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_coarse_integer_grid_gives_no_reliable_atom(seed):
    rng = np.random.default_rng(seed)
    X = np.rint(2 * rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 3))).astype(int)
    assert not learn(X, rng=0).reliable.any()


def test_only_sum_constrained_sources_are_compositional():
    rng = np.random.default_rng(0)
    assert not share_a_total(rng.exponential(size=(1, 2000)).astype(np.float32), 32)
    for K in 2, 3, 5, 12:
        assert share_a_total(rng.dirichlet([1] * (K + 1), 2000).T[:K].astype(np.float32), 32)
        for S in rng.exponential(size=(K, 2000)), draw_sparse(rng, 2000, K).T, rng.normal(size=(K, 2000)):
            assert not share_a_total(S.astype(np.float32), 32)


def test_warning_lists_gaussian_atoms():
    rng = np.random.default_rng(0)
    S, D = np.hstack([3 * draw_sparse(rng, 4000, 4), rng.normal(size=(4000, 2))]), draw_atoms(rng)
    with pytest.warns(LearningWarning, match="atoms 5, 6: not determined"):
        fit = learn(S @ D.T + 0.01 * rng.normal(size=S.shape), rng=0)
    assert fit.reliable.tolist() == [True] * 4 + [False] * 2
    assert fit.errors[4:].tolist() == [90, 90]


def test_initial_atoms_are_assessed_in_order():
    rng = np.random.default_rng(0)
    D = draw_atoms(rng)
    X = draw_sparse(rng) @ D.T + 0.01 * rng.normal(size=(800, 6))
    init = -D
    init[:, 2] = -(D[:, 2] + 0.4 * D[:, 3]) / np.linalg.norm(D[:, 2] + 0.4 * D[:, 3])
    refined, unrefined = learn(X, init=init), learn(X, init=init, refine=False)
    np.testing.assert_allclose(refined.dictionary, -D, atol=0.01)
    np.testing.assert_allclose(refined.moved, compute_angles(init, D), atol=0.5)
    np.testing.assert_allclose(unrefined.dictionary, init)
    assert refined.reliable.all()
    assert unrefined.reliable.tolist() == [True, True, False, True, True, True]
    assert unrefined.errors[2] > compute_angles(init, D)[2] - 0.1


def test_dl_bcd_marks_no_atom_reliable():
    fit = dl_bcd(draw_sparse(np.random.default_rng(0)), rng=0)
    assert not fit.reliable.any()
    assert (fit.errors == 90).all()


@pytest.mark.slow
def test_learn_outperforms_fastica_on_noisy_photographs():
    names = "camera", "brick", "grass", "text", "coins"
    images = [getattr(skimage.data, name)()[:100, :101] for name in names]
    S = np.column_stack([np.diff(image.astype(float)).ravel() for image in images])
    covered = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        D = draw_atoms(rng, 5, 5)
        X = 100 + S / S.std(axis=0) @ D.T + np.geomspace(0.02, 0.1, 5) * rng.normal(size=S.shape)
        fit = learn(X, rng=0)
        assert nmse(fit.dictionary, D) < min(nmse(PEERS["fastica"](X, rng=0), D) / 3, 1e-3)
        assert fit.reliable.all()
        covered.extend(compute_angles(fit.dictionary, D) <= fit.errors)
    assert np.mean(covered) >= 0.95
