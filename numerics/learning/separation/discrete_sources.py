"""Sources that take only a few values, such as 0 and 1.

A law is narrow at zero only, so it cannot see that the other values are sharp too. The sum or difference of
two such sources is zero about as often as either, and the likelihood may prefer it. Such sources are told
from their mixtures by entropies that assume no law.
"""

import itertools

import numpy as np
import scipy

from numerics.learning.propagation import Descent
from numerics.learning.separation.pairwise_dependence import DIRECTIONS, LEAST_GAIN, MAX_SAMPLES, entropies
from numerics.learning.separation.rotation import by_kurtosis
from numerics.learning.source_distributions import bins_of
from numerics.learning.whitening import Singles, single
from theory.core.arrays import Floats, Mask

MAX_SWEEPS = 8
UNSEEN = 0.5
"""In nats a sample: by how much a source's entropy is below its loss when its law misses sharp values."""
SAME = 0.95
"""The least correlation of two versions of one source. That of a source with a sum of two is 0.71."""


def has_levels(descent: Descent) -> bool:
    """Whether there are several sources, and one has sharp values that its law misses."""
    return len(descent.estimates) > 1 and bool(with_levels(descent).any())


def with_levels(descent: Descent) -> Mask:
    """Whether each source has sharp values that its law misses."""
    Y = _few(descent.estimates)
    densities = np.exp(descent.model.laws.log_densities().take(bins_of(Y)))
    # `entropies` resolves no density above 2.4, so the law gets no credit for one either.
    sharp: Mask = np.log(1 / densities + 0.41).mean(axis=1) - np.log(41) - entropies(Y) > UNSEEN
    return sharp


def dependence(Y: Singles) -> float:
    """The mutual information between the rows of Y, but for a term that no linear mixing changes."""
    Y = _standard(_few(Y))
    return float(_smoothed_entropies(Y).sum() - np.linalg.slogdet(np.cov(Y))[1] / 2)


def separation(Y: Singles) -> Floats:
    """The K×K matrix T for which the rows of T @ Y are white and have the least entropy.

    Each pair in turn is rotated to its best angle, as in the RADICAL method of Learned-Miller and Fisher.
    """
    variances, axes = np.linalg.eigh(np.corrcoef(Y))
    T: Floats = axes / np.sqrt(np.maximum(variances, 1e-6)) @ axes.T / Y.std(axis=1)
    # No turn of a pair improves four sources that are each a sum of three, so another start is offered.
    T = min(T, by_kurtosis(single(T) @ _few(Y)) @ T, key=lambda start: dependence(single(start) @ Y))
    white, quarter = single(T) @ _few(Y), len(DIRECTIONS) // 2
    for _ in range(MAX_SWEEPS):
        before = T.copy()
        for pair in map(list, itertools.combinations(range(len(Y)), 2)):
            costs = _smoothed_entropies(single(DIRECTIONS) @ white[pair]).reshape(2, quarter).sum(axis=0)
            if costs.min() < costs[0] - LEAST_GAIN:
                turn = DIRECTIONS[costs.argmin() :: quarter]
                white[pair], T[pair] = turn @ white[pair], turn @ T[pair]
        if np.array_equal(T, before):
            break
    return T


def unmixed(Y: Singles) -> Mask:
    """Whether each row of Y is one of the sources that `separation` gives."""
    same: Mask = np.abs(np.corrcoef(Y, single(separation(Y)) @ Y)[: len(Y), len(Y) :]).max(axis=1) > SAME
    return same


def _smoothed_entropies(Y: Singles) -> Floats:
    """The entropy of each row of variance 1, but for a constant. Unlike spacings, it weighs each level.

    The histograms are smoothed over about as much as half a step between the `DIRECTIONS` blurs a level.
    """
    bins = np.clip(20 * (Y - Y.mean(axis=1, keepdims=True)) + 256, 0, 511).astype(np.intp)
    counts = np.bincount((bins + 512 * np.arange(len(Y))[:, None]).ravel(), minlength=512 * len(Y))
    shares = scipy.ndimage.gaussian_filter1d(counts.reshape(-1, 512) / Y.shape[1], 1.5)
    entropy: Floats = scipy.special.entr(shares).sum(axis=1)
    return entropy


def _few(Y: Singles) -> Singles:
    return Y[:, :: -(-Y.shape[1] // MAX_SAMPLES)]


def _standard(Y: Singles) -> Singles:
    return Y / single(Y.std(axis=1) + 1e-20)
