"""DL-BCD descends, keeps its atoms at unit length, and stops only where no row update helps."""

import math

import numpy as np
import pytest

from numerics import certify, dl_bcd, nmse, objective, sample
from numerics.learning.fit import LearningWarning
from numerics.problems import RECOVERED, random_problem
from theory import BernoulliGaussian, InputError, SparseGaussian, constant_collinearity

X = random_problem(SparseGaussian(6, 3), 200, rng=0).X


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:tau = ")
@pytest.mark.parametrize("seed", range(100))
def test_history_is_monotone_objective_and_atoms_have_unit_norm(seed):
    rng = np.random.default_rng(seed)
    K, snr = int(rng.integers(2, 8)), rng.choice([3, 100, math.inf])
    model = BernoulliGaussian(K, rng.uniform(0.3, 0.9))
    scale = 10.0 ** rng.integers(-30, 30)
    data = scale * random_problem(model, K * int(rng.integers(8, 40)), snr=snr, rng=rng).X
    tau = scale * rng.choice([0.001, 0.1, 0.5, 3, math.inf])
    init = rng.normal(size=(K, K)) if seed % 2 else None
    fit = dl_bcd(data, tau=tau, init=init, max_sweeps=8, rng=rng)
    assert (np.diff(fit.history) <= 0).all()
    np.testing.assert_allclose(np.linalg.norm(fit.dictionary, axis=0), 1, rtol=1e-14)
    assert fit.history[-1] == pytest.approx(objective(fit.dictionary, data, tau=tau), rel=1e-9, abs=0)
    if init is not None:
        assert fit.history[0] == pytest.approx(objective(init, data, tau=tau), rel=1e-9, abs=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("s", [2, 4, 6])
def test_default_start_recovers_wwy_problem(s):
    problem = random_problem(SparseGaussian(10, s), rng=s)
    fit = dl_bcd(problem.X, rng=0)
    assert fit.converged
    assert nmse(fit.dictionary, problem.dictionary) < RECOVERED


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("mu", "verdict"), [(0.05, "sharp"), (0.5, "not_sharp")])
def test_descent_leaves_kink_unless_sharp(mu, verdict, seed):
    D = constant_collinearity(6, mu)
    data = sample(SparseGaussian(6, 4), 1000, rng=seed) @ D.T
    certificate, fit = certify(D, data), dl_bcd(data, tau=math.inf, init=D)
    assert certificate.verdict == verdict
    if verdict == "sharp":
        assert nmse(fit.dictionary, D) < 1e-30
    else:
        assert fit.history[-1] < objective(certificate.descent, data) < fit.history[0]


def test_small_tolerance_converges_to_sharp_minimum():
    D = constant_collinearity(6, 0.1)
    data = sample(SparseGaussian(6, 2), 300, rng=0) @ D.T
    assert nmse(dl_bcd(data, tau=math.inf, tol=1e-12, rng=0).dictionary, D) < 1e-20


def test_restarts_return_best_run():
    problem = random_problem(SparseGaussian(8, 4), rng=1)
    single, multi = (dl_bcd(problem.X, tau=0.1, init=np.eye(8), restarts=count, rng=0) for count in (0, 2))
    assert multi.history[-1] < single.history[-1]
    assert nmse(multi.dictionary, problem.dictionary) < RECOVERED
    assert nmse(single.dictionary, problem.dictionary) > RECOVERED
    refit = dl_bcd(problem.X, tau=0.1, init=multi.dictionary, restarts=2, rng=1)
    assert refit.history[-1] <= multi.history[-1] * (1 + 1e-12)


def test_result_is_reproducible_and_inputs_are_not_modified():
    data, init = X.copy(), 2 * np.eye(6)
    first, second = (dl_bcd(data, init=init, restarts=1, rng=5) for _ in range(2))
    assert first.history == second.history
    assert np.array_equal(data, X)
    assert np.array_equal(init, 2 * np.eye(6))


@pytest.mark.filterwarnings("error")
def test_only_default_sweep_limit_warns(monkeypatch):
    fit = dl_bcd(X, init=np.eye(6), max_sweeps=2)
    assert (len(fit.history), fit.converged) == (3, False)
    monkeypatch.setattr("numerics.learning.bcd.MAX_SWEEPS", 2)
    with pytest.warns(LearningWarning, match=r"did not converge: sweep 2 .* fraction 0\.\d"):
        dl_bcd(X, init=np.eye(6))


def test_tau_far_below_data_warns():
    with pytest.warns(LearningWarning, match="tau = 0.5 is below nearly every coefficient"):
        dl_bcd(1e6 * X, rng=0)


@pytest.mark.parametrize(
    "options",
    [{"tau": -1}, {"init": np.ones((6, 6))}, {"init": np.eye(5)}, {"restarts": -1}, {"max_sweeps": 0},
     {"tol": 2}, {"rng": "a"}],
    ids=lambda options: next(iter(options)),
)  # fmt: skip
def test_invalid_options_are_rejected(options):
    with pytest.raises(InputError):
        dl_bcd(X, **options)
