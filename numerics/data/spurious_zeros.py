"""An upper bound on the number of nonzero coefficients that rounding makes indistinguishable from zero.

A coefficient's *tolerance ratio* is its magnitude over its tolerance, and a ratio of at most 1 counts as a
zero. Nonzero coefficients can fall in that range too. Near zero, the number of them with a ratio below t is
modelled as Poisson with a mean proportional to t^a. The exponent a is 1 for amplitudes with a bounded
density, and smaller for a density that diverges at zero. The exponent and the constant are estimated from the
nonzeros nearest to the tolerance, and the prediction inside it includes the uncertainty of both.
"""

import numpy as np

from theory.core.arrays import Floats, Mask

FAILURE_PROBABILITY = 1e-3
"""The probability, for a whole call, that more nonzeros lie inside the tolerance than the bound allows."""

BINS_PER_OCTAVE = 2
BIN_COUNT = 112
# The law is fitted to a window of the nearest nonzeros, or of all within 6 octaves of the tolerance if those
# are more. It holds near zero only, so the larger half is left out, unless fewer than 4 would remain.
_WINDOW_OCTAVES, _MIN_WINDOW_COUNT = 6, 4
_WINDOW_SIZES = 12, 32  # the short window detects a small cluster that the long one averages out

_EXPONENTS = np.append(np.arange(0.01, 1, 0.02), 1)
_RATES = _EXPONENTS * np.log(2) / BINS_PER_OCTAVE
# The prior: a bounded density with probability 0.99, and otherwise a Gamma(6, 6) law for the exponent.
# A small log-uniform component lets the data select any exponent, however small.
_GAMMA, _LOG_UNIFORM = _EXPONENTS[:-1] ** 5 * np.exp(-6 * _EXPONENTS[:-1]), 1 / _EXPONENTS[:-1]
_PRIOR = np.append(0.0099 * _GAMMA / _GAMMA.sum() + 0.0001 * _LOG_UNIFORM / _LOG_UNIFORM.sum(), 0.99)
# The prior probability that an atom has its own exponent, or that the sample lengths indicate the exponent.
_SEPARATE_PRIOR = 0.02


def build_ratio_histograms(ratios: Floats, is_row_max: Mask | None = None) -> Floats:
    """For each row of `ratios`, count the entries at most 1, then those in each half octave above 1.

    The nonzeros marked by `is_row_max` are the largest in their samples and could not have been hidden. They
    indicate only the range of the others, so together they count as one. Histograms add over samples.

    >>> build_ratio_histograms(np.array([[0, 0.5, 1.2, 1.9, 2]]))[0, :4].tolist()
    [2.0, 1.0, 2.0, 0.0]
    """
    bins = np.log2(np.clip(ratios, 1, 0.999 * 2 ** ((BIN_COUNT - 1) / BINS_PER_OCTAVE)))
    bins *= BINS_PER_OCTAVE
    indices = np.ceil(bins, out=bins).astype(np.intp)
    if is_row_max is not None:
        indices[is_row_max & (indices > 0)] += BIN_COUNT
    indices += 2 * BIN_COUNT * np.arange(len(ratios))[:, None]
    counts = np.bincount(indices.ravel(), minlength=2 * BIN_COUNT * len(ratios))
    others, maxima = counts.reshape(len(ratios), 2, BIN_COUNT).swapaxes(0, 1)
    return np.asarray(others + maxima / np.maximum(maxima.sum(axis=1, keepdims=True), 1))


def bound_hidden_nonzeros(
    histograms: Floats, lengths: Floats | None = None, *, candidate_count: int = 1
) -> Floats:
    """Bound the number of zeros in each histogram that are nonzeros inside the tolerance.

    The probability that any bound is too small is at most `FAILURE_PROBABILITY`, even if the histograms are
    the most extreme of `candidate_count`. For the atoms of one data set, pass the histogram of the samples'
    `lengths`. The atoms then probably share an exponent, and where they have too few nonzeros to determine
    it, lengths that concentrate near zero indicate a small one.

    >>> rng = np.random.default_rng(0)
    >>> zeros, spread, crowded = np.zeros(500), rng.random(500), rng.gamma(0.1, size=500)
    >>> ratios = 1e9 * np.array([np.append(zeros, spread), np.append(zeros, crowded)])
    >>> few, many = bound_hidden_nonzeros(build_ratio_histograms(ratios))
    >>> int(few), int((1e9 * crowded <= 1).sum()), bool(many > 100)
    (0, 68, True)
    """
    zeros = histograms[:, 0]
    if lengths is not None:
        histograms = np.vstack([histograms, histograms.sum(axis=0), lengths])
    bounds = (_bound_from_window(zeros, histograms[:, 1:], size, candidate_count) for size in _WINDOW_SIZES)
    return np.maximum(*bounds)


def _bound_from_window(zeros: Floats, nonzeros: Floats, window_size: int, candidate_count: int) -> Floats:
    """Bound the counts from one window. `nonzeros` may have two extra rows: their sum, and the lengths."""
    K, prior = len(zeros), _PRIOR
    counts, widths, likelihoods = _fit_windows(nonzeros, window_size)
    if len(nonzeros) > K:
        given_lengths = _compute_posterior(prior, likelihoods[K + 1])
        prior = (1 - _SEPARATE_PRIOR) * prior + _SEPARATE_PRIOR * given_lengths
        prior = _SEPARATE_PRIOR * prior + (1 - _SEPARATE_PRIOR) * _compute_posterior(prior, likelihoods[K])
    weights = _compute_posterior(prior, likelihoods[:K])
    # Half of the failure probability goes to excluding the smallest exponents, and half to the counts.
    cdf, cutoff = weights.cumsum(axis=1), FAILURE_PROBABILITY / 2
    while np.vdot(weights, cdf <= cutoff) > FAILURE_PROBABILITY / 2:
        cutoff /= 2
    weights *= cdf > cutoff
    inside = np.exp(-_RATES * widths[:, None])  # the fraction of the nonzeros up to the window's end
    bounds, h = np.zeros(K), 0
    rows = np.flatnonzero((zeros > 0) & (counts[:K] > 0))
    while len(rows):
        tails = np.vecdot(weights[rows], _bound_tail(h + 1, counts[rows, None], inside[rows]))
        rows = rows[(tails > FAILURE_PROBABILITY / 2 / K / candidate_count) & (zeros[rows] > h)]
        h += 1 + h // 8
        bounds[rows] = h
    return np.minimum(bounds, zeros)


def _fit_windows(nonzeros: Floats, window_size: int) -> tuple[Floats, Floats, Floats]:
    """Return each window's count of nonzeros, its width in bins, and the likelihood of each exponent."""
    cumulative = nonzeros.cumsum(axis=1)
    total, close_count = cumulative[:, -1], cumulative[:, _WINDOW_OCTAVES * BINS_PER_OCTAVE - 1]
    target = np.clip(np.clip(close_count, window_size, total / 2), _MIN_WINDOW_COUNT, total)
    widths = 1.0 + (cumulative < target[:, None]).sum(axis=1)
    depths = widths[:, None] - 1 - np.arange(nonzeros.shape[1])
    counts, depth = np.vecdot(nonzeros, depths >= 0), np.vecdot(nonzeros, np.maximum(depths, 0))
    # The window ends at one of the nonzeros. The depths of the others below it are truncated geometric.
    top_bin = np.log(np.expm1(-_RATES) / np.expm1(-_RATES * widths[:, None]))
    logs = np.maximum(counts - 1, 0)[:, None] * top_bin - depth[:, None] * _RATES
    return counts, widths, np.exp(logs - logs.max(axis=1, keepdims=True))


def _compute_posterior(prior: Floats, likelihoods: Floats) -> Floats:
    weights = prior * likelihoods
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _bound_tail(h: int, counts: Floats, inside: Floats) -> Floats:
    """Bound the negative binomial probability of h or more nonzeros inside, given `counts` outside."""
    fraction = h / (h + counts)
    markov, inside = counts * inside / (1 - inside) / h, np.minimum(inside, fraction)
    chernoff = np.exp(h * np.log(inside / fraction) + counts * np.log((1 - inside) / (1 - fraction)))
    return np.asarray(np.minimum(markov, chernoff))
