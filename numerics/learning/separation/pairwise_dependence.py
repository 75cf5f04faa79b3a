"""Dependence between pairs of sources: the sign of a false optimum, and the way out of it."""

import numpy as np

from numerics.learning.local_variance import loudness
from numerics.learning.propagation import Descent
from numerics.learning.source_distributions import Laws, bins_of, histograms
from numerics.learning.whitening import Singles, mean_products, single
from theory.core.arrays import Array, Floats

ANGLES = np.arange(24) * np.pi / 24
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
MAX_SAMPLES = 4000
LEAST_GAIN = 0.05
"""In nats a sample: above the sampling error of the entropies."""


def correlations(Y: Singles) -> tuple[Floats, Floats]:
    """The correlations of the sources' clipped values, and of the sizes of those, with zero diagonals.

    From the second, a positive level that all pairs share is left out. It only means that some samples are
    fuller than others.
    """
    clipped = np.clip(Y, np.float32(-0.5), np.float32(0.5))
    sizes = _correlation(np.abs(clipped))
    sizes -= max(np.sort(sizes, axis=None)[int(0.4 * sizes.size)], 0) if len(Y) > 4 else 0
    values = _correlation(clipped)
    return values - np.diag(values.diagonal()), sizes - np.diag(sizes.diagonal())


def _correlation(Y: Singles) -> Floats:
    centred = Y - Y.mean(axis=1, keepdims=True)
    covariance = mean_products(centred, centred)
    deviations = np.sqrt(covariance.diagonal()) + 1e-12
    return covariance / np.outer(deviations, deviations)


def misfits(descent: Descent, runs: int) -> Floats:
    """For each source, a chi-square for its dependence on the others, less what chance readily gives.

    Sources that are merely loud together do not bias the atoms, so only odd functions are compared. They are
    made orthogonal to the scores psi, whose correlations the fit and the noise account for.
    """
    Y, psi = descent.estimates, descent.scores
    K, n = Y.shape
    if K == 1:
        return np.zeros(1)
    sizes = np.abs(Y)
    scale = sizes.mean(axis=1, keepdims=True) + single(4 * np.sqrt(descent.model.leftover) + 1e-20)
    knees = scale[:, None] * np.array([[4], [1], [0.25]], np.float32)
    damping = 1 / (sizes[:, None] + knees)
    features = np.concatenate([np.ones((K, 1, n), Y.dtype), psi[:, None], Y[:, None] * damping], axis=1)
    gram = np.vecdot(features[:, :, None], features[:, None]).astype(float) / n
    gram[:, 1, 1] = np.maximum(gram[:, 1, 1], descent.signal.information)  # exact zeros have no score
    # On a source with few values, or few nonzeros, some combinations of the functions vary only with the
    # noise, which the sources share. Those must not be scaled up to count like the others.
    slopes = knees * damping**2
    gram[:, 2:, 2:] += (
        4 * descent.model.leftover[:, None, None] * np.vecdot(slopes[:, :, None], slopes[:, None]) / n
    )
    factor = np.linalg.cholesky(gram + np.eye(5) * (1e-3 * gram + 1e-30))
    signs = np.copysign(1, Y.sum(axis=1))[:, None, None]
    odd = ((signs * np.linalg.inv(factor)[:, 2:]).astype(np.float32) @ features).reshape(3 * K, n)
    # Products of different runs estimate the squared correlations without bias, and the rest their variance.
    total, own = np.zeros((2, K, 3, K, 3), np.float32)
    others = (1 - np.eye(K, dtype=np.float32))[:, None, :, None]
    for part in np.array_split(odd, runs, axis=1):
        product = (part @ part.T).reshape(K, 3, K, 3) * others
        total += product
        own += product * product
    if K > 3:  # for one-sided sources, a level that all pairs share only says how many are used at once
        total -= total.sum(axis=(0, 2), keepdims=True) * others / (K * (K - 1))
    excess, variance = (q.sum(axis=(1, 2, 3)) / (n * (K - 1)) for q in (total**2 - own, own))
    chance = variance * np.sqrt(2 / (9 * (K - 1)))
    # A wrong model tends to spoil all atoms, and shows more clearly in all of them together.
    shared = np.median(excess - 2 * chance * np.sqrt(2 / K))
    beyond: Floats = np.maximum(np.maximum(excess - 2 * chance, shared), 0)
    return beyond


def contrasts(descent: Descent, enough: float) -> Floats:
    """For each source, the evidence in nats that it is not a mixture with the source that is most like one.

    The likelihood of that pair is compared with the likelihood of the pair turned by 45°. They are the same
    if both are Gaussian, or are always loud together. If the descent used the sources' loudness, pairs with
    less than `enough` evidence are compared again with it.
    """
    Y, laws, signal = descent.estimates, descent.model.laws, descent.signal
    K, n = Y.shape
    if K == 1:
        return np.full(1, np.inf)
    curvature = signal.information[:, None] * signal.variances + 1
    partners = np.argmin(curvature * curvature.T + np.diag(np.full(K, np.inf)), axis=1)
    scales = np.abs(Y).mean(axis=1) + 1e-20
    even, noise = Y / single(scales), descent.model.leftover / scales**2
    turned = np.array([even + even[partners], even - even[partners]]) / 2**0.5
    before = laws.log_densities().astype(np.float32).take(bins_of(Y)) + single(np.log(scales))
    after = _fitted_logs(turned.reshape(-1, n), np.tile(noise, 2)).reshape(2, K, n)
    memory = _memory(Y)
    samples = 2 * n / (memory + memory[partners]) - 2 * K  # each hyperplane was fitted to K of them
    evidence: Floats = samples * _evidence_per_sample(before + before[partners] - after[0] - after[1])
    if descent.lags is not None and len(weak := np.flatnonzero(evidence < enough)):
        rows, noise = np.vstack([even[weak], even[partners[weak]], *turned[:, weak]]), np.tile(noise[weak], 4)
        loud = loudness(rows, descent.lags, noise)
        logs = (_fitted_logs(rows / loud, noise) - np.log(loud)).reshape(4, -1, n)
        # Neighbours predict each other, so every sample has counted twice.
        again = samples[weak] / 2 * _evidence_per_sample(logs[0] + logs[1] - logs[2] - logs[3])
        evidence[weak] = np.maximum(evidence[weak], again)
    np.minimum.at(evidence, partners, evidence.copy())
    if K > 2:  # exactly one of the sum and the difference of two binary sources vanishes in each sample
        evidence[correlations(Y)[1].min(axis=1) < -0.8] = 0
    return evidence


def _fitted_logs(Y: Array, noise: Floats) -> Singles:
    """The log-density of each entry under a law fitted to its row, which has noise of that variance."""
    bins = bins_of(Y)
    return Laws.broad(len(Y)).refit(histograms(bins), noise / 4).log_densities().astype(np.float32).take(bins)


def _evidence_per_sample(gains: Singles) -> Floats:
    evidence: Floats = np.maximum(gains.mean(axis=1), 0) ** 2 / (2 * gains.var(axis=1) + 1e-20)
    return evidence


def _memory(Y: Singles) -> Floats:
    """How many samples of each row count as one, for the shape of a Gaussian process with its spectrum.

    That is the sum over all lags of the fourth power of the autocorrelation, taken at the powers of two.
    """
    centred = Y - Y.mean(axis=1, keepdims=True)
    lags = 2 ** np.arange(max(Y.shape[1].bit_length() - 3, 1))
    products = np.array([np.vecdot(centred[:, lag:], centred[:, :-lag]) for lag in lags], dtype=float)
    fourth = (products / (np.vecdot(centred, centred) + 1e-20)) ** 4
    # A tone comes back at long lags, but adds no chance of a false shape.
    memory: Floats = 1 + 2 * np.maximum(0.75 * lags, 1) @ np.minimum.accumulate(fourth, axis=0)
    return memory


def untangle(Y: Singles) -> Floats | None:
    """A K×K matrix T such that T @ Y has some pairs of rows unmixed, or None if no pair gains by it.

    Two mixtures of the same atoms are correlated, in value or in size. Each such pair is replaced by the two
    directions of its plane with the least entropy, found by search.
    """
    K, n = Y.shape
    T, seen = np.eye(K), set[int]()
    dependence = np.triu(np.abs(correlations(Y)).max(axis=0))
    suspects = np.argwhere(dependence > max(4 / np.sqrt(n), 0.1))
    for pair in suspects[np.argsort(-dependence[tuple(suspects.T)])].tolist():
        if seen.isdisjoint(pair):
            seen.update(pair)
            T[np.ix_(pair, pair)] = _unmixing(Y[pair, :: -(-n // MAX_SAMPLES)])
    return None if np.array_equal(T, np.eye(K)) else T


def entropies(Y: Singles) -> Singles:
    """The entropy of each row, less log 41, from the spacings that cut it into 41 equal shares."""
    quantiles = np.sort(Y, axis=1)[:, np.linspace(0, Y.shape[1] - 1, 42).astype(int)[1:-1]]
    # The floor is what the grid of angles can resolve.
    entropy: Singles = np.log(np.diff(quantiles, axis=1) + 0.01).mean(axis=1)
    return entropy


def _unmixing(pair: Singles) -> Floats:
    """The 2×2 matrix T with the least entropy(row 1 of T y) + entropy(row 2) - log |det T|."""
    entropy = entropies(single(DIRECTIONS) @ pair)
    cost = entropy[:, None] + entropy - np.log(np.abs(np.sin(ANGLES[:, None] - ANGLES)) + 1e-12)
    best = np.unravel_index(cost.argmin(), cost.shape)
    if cost[best] > cost[0, len(ANGLES) // 2] - LEAST_GAIN:
        return np.eye(2)
    chosen = DIRECTIONS[list(best)]
    unit: Floats = chosen / (chosen @ pair).std(axis=1, keepdims=True)
    return unit
