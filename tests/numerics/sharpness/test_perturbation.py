"""WWY's Algorithm 1 against the exact verdict and a closed form."""

import numpy as np
import pytest

from numerics import certify, perturbation_test, sample
from theory import InputError, SparseGaussian, constant_collinearity

A = sample(SparseGaussian(6, 3), 600, rng=0)


def make_problem(mu):
    D = constant_collinearity(6, mu)
    return D, A @ D.T


@pytest.mark.parametrize(("perturb", "rho"), [("gram", 0.01), ("atoms", 1e-5)])
@pytest.mark.parametrize(("mu", "sharp"), [(0, True), (0.2, True), (0.45, False), (0.9, False)])
def test_small_perturbation_matches_exact_verdict(mu, sharp, perturb, rho):
    assert (certify(*make_problem(mu)).verdict == "sharp") == sharp
    result = perturbation_test(*make_problem(mu), rho=rho, rng=0, perturb=perturb)
    assert (result.sharp, result.distance == 0) == (sharp, sharp)


def test_distance_matches_closed_form():
    # Row 0 minimises 2 + w + 3 sqrt((w - m)² + 1 - m²) on 0 < w < 1, and row 1 stays where it is.
    D, m = constant_collinearity(2, 0.6), 0.6
    X = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [1, 1], [-1, 1]]) @ D.T
    result = perturbation_test(D, X, rho=1e-9, rng=0)
    assert (result.sharp, result.worst_atom) == (False, 0)
    assert result.distance == pytest.approx((m - np.sqrt((1 - m * m) / 8)) ** 2, rel=1e-5)
    assert perturbation_test(D, X, rho=1e-9, threshold=0.2, rng=0).sharp


def test_large_perturbation_rejects_sharp_minimum():
    assert not perturbation_test(*make_problem(0.2), rho=2, rng=0).sharp


def test_distance_depends_on_seed_but_not_scale():
    D, X = make_problem(0.6)
    first, scaled, other = (
        perturbation_test(D, X * scale, rng=seed).distance for scale, seed in [(1, 0), (1e-100, 0), (1, 1)]
    )
    assert scaled == pytest.approx(first, rel=1e-5)
    assert other != pytest.approx(first, rel=1e-4)


@pytest.mark.parametrize("option", [{"rho": 0}, {"threshold": -1}, {"perturb": "rows"}, {"rng": "seed"}])
def test_invalid_options_are_rejected(option):
    with pytest.raises(InputError, match=next(iter(option))):
        perturbation_test(*make_problem(0), **option)
