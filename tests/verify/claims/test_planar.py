"""The enumeration of a planar sample's sharp minima, against `certify` and the objective."""

import itertools

import numpy as np
import pytest

from numerics import certify, nmse, objective, sample
from theory import BernoulliGaussian
from verify.claims.shared import planar


def draw_signals(seed):
    return sample(BernoulliGaussian(2, 0.85), 9, rng=seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_enumerated_minima_match_certified_signal_pairs(seed):
    X = draw_signals(seed)
    pairs = [np.array(pair).T for pair in itertools.combinations(X, 2) if np.linalg.det(pair)]
    certified = [D for D in pairs if certify(D, X).verdict == "sharp"]
    enumerated = [D for D, _ in planar.find_sharp_minima(X)]
    for subset, superset in ((certified, enumerated), (enumerated, certified)):
        assert all(any(nmse(D, other) < 1e-20 for other in superset) for D in subset)


def test_sharpness_equals_minimum_slope_of_objective():
    minima = [(X, *minimum) for X in map(draw_signals, range(30)) for minimum in planar.find_sharp_minima(X)]
    assert len(minima) >= 8
    for X, D, rate in minima:
        angles, directions = np.arctan2(D[1], D[0]), np.linspace(0, 2 * np.pi, 17)
        perturbed_angles = angles + 1e-7 * np.column_stack([np.cos(directions), np.sin(directions)])
        min_value = min(objective([np.cos(t), np.sin(t)], X) for t in perturbed_angles)
        assert (min_value - objective(D, X)) / 1e-7 == pytest.approx(rate, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_dual_norm_matches_linear_programs(seed):
    beta, D = sample(BernoulliGaussian(2, 0.6), 30, rng=seed), np.array([[1, 0.28], [0, 0.96]])
    expected = certify(D, beta @ D.T, rtol=1e-8).dual_norm
    assert planar.compute_dual_norm(beta, 0.28) == pytest.approx(expected.value, rel=1e-7)
