"""The bound on hidden nonzeros, against known counts."""

import numpy as np
import pytest

from numerics.data.spurious_zeros import bound_hidden_nonzeros, build_ratio_histograms


@pytest.mark.parametrize("exponent", [0.05, 0.2, 0.5, 0.8, 1])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-6])
def test_hidden_nonzero_count_is_within_bound(exponent, tolerance):
    sizes = np.random.default_rng(0).random((100, 300)) ** (1 / exponent)
    ratios = np.hstack([sizes / tolerance, np.zeros((100, 1000))])
    hidden = (sizes <= tolerance).sum(axis=1)
    histograms = build_ratio_histograms(ratios)
    bounds = bound_hidden_nonzeros(histograms, lengths=0 * histograms[0])  # as atoms of one data set
    assert (hidden <= bounds).all()


def test_true_zeros_exceed_bound_for_bounded_density():
    ratios = np.abs(np.random.default_rng(0).normal(size=(20, 1000))) * 1e4
    ratios[:10, :30] = 0
    histograms = build_ratio_histograms(ratios)
    assert (histograms[:, 0] > bound_hidden_nonzeros(histograms)).tolist() == [True] * 10 + [False] * 10


def test_bound_grows_with_candidate_count():
    histograms = build_ratio_histograms(np.append(np.zeros(500), np.arange(1, 500) / 10)[None])
    single, many = (bound_hidden_nonzeros(histograms, candidate_count=count) for count in (1, 10**6))
    assert 10 < single < many < 100
