"""Sample sizes, against the coupon collector: 1-sparse samples are sharp once every atom has occurred."""

from math import comb

import numpy as np
import pytest
import scipy

from numerics import certify, sample, sample_size, sharp_chance
from numerics.sharpness.sample_sizes import compute_binomial_interval
from theory import BernoulliGaussian, InputError, SparseGaussian, constant_collinearity


def compute_coverage_probability(K, n):
    return sum((-1) ** j * comb(K, j) * (1 - j / K) ** n for j in range(K + 1))


@pytest.mark.parametrize("n", [1, 4, 10, 16])
def test_sharp_chance_matches_coupon_collector(n):
    result = sharp_chance(SparseGaussian(5, 1), constant_collinearity(5, 0.5), n, confidence=0.999, rng=n)
    assert result.lower - 1e-12 <= compute_coverage_probability(5, n) <= result.upper
    assert result.upper - result.lower < 0.25
    assert (result.trials, result.undecided, float(result)) == (200, 0, result.value)


@pytest.mark.slow
@pytest.mark.parametrize("chance", [0.5, 0.9])
def test_sample_size_matches_coupon_collector(chance):
    size = sample_size(SparseGaussian(8, 1), np.eye(8), chance, confidence=0.999, rng=0)
    exact = next(n for n in range(1, 99) if compute_coverage_probability(8, n) >= chance)
    assert size.lower <= exact <= size.upper < 1.7 * size.lower
    assert int(size) == pytest.approx(exact, rel=0.15)


def test_trial_verdicts_match_certify():
    model, D, rng = SparseGaussian(4, 2), constant_collinearity(4, 0.25), np.random.default_rng(5)
    sharp = [certify(D, sample(model, 40, rng=rng) @ D.T).verdict == "sharp" for _ in range(40)]
    assert 0 < sharp_chance(model, D, 40, trials=40, rng=5).value == np.mean(sharp) < 1


@pytest.mark.parametrize("count", [0, 1, 17, 30])
def test_binomial_interval_matches_scipy(count):
    expected = scipy.stats.binomtest(count, 30).proportion_ci(0.9)
    assert compute_binomial_interval(count, count, 30, 0.9) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: sample_size(model, constant_collinearity(4, 0.9)), "infinitely many samples"),
        (lambda model: sample_size(model, np.eye(4), 1), "chance"),
        (lambda model: sample_size(model, np.eye(4), trials=10), "trials"),
        (lambda model: sharp_chance(model, 2 * np.eye(4), 10), "normalize=True"),
        (lambda model: sharp_chance(model, np.eye(3), 10), "K = 4"),
        (lambda model: sharp_chance(model, np.eye(4), 0), "n must"),
        (lambda model: sharp_chance(model, np.eye(4), 10, confidence=95), "confidence"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(InputError, match=message):
        call(SparseGaussian(4, 2))


@pytest.mark.slow
def test_extrapolated_size_matches_gaussian_limit():
    # With two atoms, b_k - mu / (1 - p) is a mean of independent terms, whose law is known at this size.
    p, margin, rng = 0.3, 1e-4, np.random.default_rng(0)
    model, mu = BernoulliGaussian(2, p), (1 - p) * (1 - margin)
    a, b = sample(model, 10**6, rng=rng).T
    terms = [(mu * abs(y) - np.sign(x) * y - (x == 0) * abs(y)) for x, y in ((a, b), (b, a))]
    errors = rng.multivariate_normal([0, 0], np.cov(terms), 10**5) / ((1 - p) * abs(a).mean())
    exact = (np.quantile(errors.max(axis=1), 0.9) / margin) ** 2
    size = sample_size(model, constant_collinearity(2, mu), confidence=0.999, rng=0)
    assert size.scaled_from < 5000
    assert size.lower <= exact <= size.upper < 4 * size.lower


def test_size_determined_by_rare_atoms_is_not_extrapolated():
    size = sample_size(SparseGaussian(3, 1), constant_collinearity(3, 0.999), trials=100, rng=0)
    assert size.scaled_from is None
    assert size.value < 15
