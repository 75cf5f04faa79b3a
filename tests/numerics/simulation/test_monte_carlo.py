import tracemalloc

import numpy as np
import pytest
import scipy.stats

import numerics
import theory


@pytest.mark.parametrize("s", [1, 2, 4, 5])
def test_supports_are_uniformly_distributed(s):
    support = numerics.sample(theory.SparseGaussian(6, s), 30_000, rng=0) != 0
    assert (support.sum(axis=1) == s).all()
    counts = np.unique(support @ 2 ** np.arange(6), return_counts=True)[1]
    assert len(counts) == scipy.special.comb(6, s)
    assert scipy.stats.chisquare(counts).pvalue > 1e-4


def test_seed_and_generator_give_same_sample():
    model = theory.BernoulliGaussian(4, [0.1, 0.3, 0.5, 0.9])
    A = numerics.sample(model, 20_000, rng=1)
    assert np.array_equal(A, numerics.sample(model, 20_000, rng=np.random.default_rng(1)))
    assert (A != 0).mean(axis=0) == pytest.approx([0.1, 0.3, 0.5, 0.9], abs=0.015)


def test_intervals_have_nominal_coverage():
    model, M = theory.NonNegativeSparseGaussian(3, 2), [[1, 0.3, -0.2], [0.3, 1, 0.6], [-0.2, 0.6, 1]]
    B, norm, covered = theory.bias(model, M)[1, 2], theory.seminorm(model, M).value, np.zeros(2)
    for seed in range(400):
        bias = numerics.estimate_bias(model, M, 500, rng=seed, confidence=0.8)
        seminorm = numerics.estimate_seminorm(model, M, 500, rng=seed, confidence=0.8)
        covered += bias.lower[1, 2] <= B <= bias.upper[1, 2], seminorm.lower <= norm <= seminorm.upper
    assert covered / 400 == pytest.approx(0.8, abs=0.07)


def test_memory_does_not_grow_with_n():
    tracemalloc.start()
    estimate = numerics.estimate_objective(theory.SparseLaplace(10, 2), np.eye(10), np.eye(10), 10**6, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimate.lower < 2 < estimate.upper
    assert peak < 8e6  # the samples would take 80 MB


@pytest.mark.parametrize(
    ("n", "rng", "message"), [(0, 0, "n must"), (10**12, 0, "n must"), (5, "x", "rng must")]
)
def test_invalid_arguments_are_rejected(n, rng, message):
    with pytest.raises(theory.InputError, match=message):
        numerics.sample(theory.SparseGaussian(3, 1), n, rng=rng)
