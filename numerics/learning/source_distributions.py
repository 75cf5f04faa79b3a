"""The law of each source: a mixture of fixed Gaussians, whose weights are fitted to a histogram.

The components centred on zero double in width from single precision's rounding to far beyond the data, so
they cover exact zeros, many scales and outliers. The others lie to either side, for one-sided and
light-tailed values. The bins of the histogram grow in proportion to their distance from zero, so the bits of
a float give its bin, and the cost of a sample does not depend on the number of components.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from numerics.learning.whitening import Singles
from theory.core.arrays import Array, Floats, Indices, Mask

_LOWEST, _HIGHEST = -19, 13  # the histogram spans these powers of two, with four bins in each octave
_SIDE = 4 * (_HIGHEST - _LOWEST)
_ENDS = np.append(np.outer(2.0 ** np.arange(_LOWEST, _HIGHEST), [1, 1.25, 1.5, 1.75]), 2.0**_HIGHEST)
_ENDS[0] = 0
_KNOTS = np.array([_ENDS, -_ENDS])
_WIDTHS = np.tile(np.diff(_ENDS), 2)
_MIDDLES = (_KNOTS[:, 1:] + _KNOTS[:, :-1]).ravel() / 2

_SCALES = 2.0 ** np.arange(_LOWEST + 2, _HIGHEST)
_SHIFTS = 2.0 ** np.arange(-1.5, 2.6, 0.5)
MEANS = np.concatenate([0 * _SCALES, _SHIFTS, -_SHIFTS])
DEVIATIONS = np.concatenate([_SCALES, _SHIFTS / 3, _SHIFTS / 3])


def _between(edges: Floats) -> Floats:
    """For each component, the chance of each interval between consecutive edges."""
    z = (edges - MEANS[:, None]) / DEVIATIONS[:, None]
    chances: Floats = np.abs(np.diff(np.vectorize(math.erf)(z / math.sqrt(2)) / 2))
    return chances


def _tables() -> tuple[Singles, Floats, Floats]:
    """For each component: the chance of each bin, and the density and minus its slope at each knot."""
    chances = np.hstack([_between(side) for side in _KNOTS])
    z = (_KNOTS.ravel() - MEANS[:, None]) / DEVIATIONS[:, None]
    density = np.exp(-np.minimum(z**2 / 2, 200)) / DEVIATIONS[:, None]
    return chances.astype(np.float32), density, density * z / DEVIATIONS[:, None]


_CHANCES, _DENSITY, _FALL = _tables()
_CHANCES[_CHANCES < 1e-15] = 0  # subnormal products are slow
_LEAST = np.where(DEVIATIONS >= 1, 1e-7 / DEVIATIONS, 1e-7 * DEVIATIONS).astype(np.float32)
_SEEDS = np.where((MEANS == 0) & (DEVIATIONS < 8), 1e-3, 2e-4).astype(np.float32)
"""Added to the weights before each refit, since EM cannot revive a weight that is nil."""
EM_STEPS = 10


def bins_of(Y: Array) -> Indices:
    """The bin of each entry of the K×n array Y, in K histograms that are laid end to end."""
    Y = Y.astype(np.float32, copy=False)
    bits = np.abs(Y).view(np.int32)
    bits >>= 21  # leaves the exponent and two bits of the mantissa
    first = 4 * (127 + _LOWEST)
    np.clip(bits, np.int32(first), np.int32(first + _SIDE - 1), out=bits)
    sides = Y.view(np.int32) >> 31
    sides &= _SIDE
    bits += sides
    bits += (2 * _SIDE * np.arange(len(Y), dtype=np.int32) - first)[:, None]
    return bits.astype(np.intp)


def histograms(bins: Indices) -> Singles:
    """The count in each bin, with a row for each source."""
    K = len(bins)
    return np.bincount(bins.ravel(), minlength=2 * _SIDE * K).reshape(K, -1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Laws:
    """The laws of K sources: row k of `weights` mixes the Gaussians with `MEANS` and `DEVIATIONS`."""

    weights: Singles

    @classmethod
    def broad(cls, K: int) -> Self:
        """A start for sources of variance about 1."""
        weights = np.minimum(DEVIATIONS, 1 / DEVIATIONS) ** 2 * np.where(MEANS == 0, 1, 0.1)
        return cls(np.tile(weights / weights.sum(), (K, 1)).astype(np.float32))

    def widened(self, variances: Floats) -> Laws:
        """These laws with no component below the given variances: the next wider one takes its weight."""
        allowed = _allowed(variances)
        weights = self.weights * allowed
        weights[np.arange(len(weights)), allowed.argmax(axis=1)] += (self.weights - weights).sum(axis=1)
        return Laws(weights)

    def refit(self, counts: Singles, narrowest: Floats) -> Laws:
        """The laws after some steps of EM on the histograms, with no variance below `narrowest`."""
        K = len(counts)
        # A hyperplane can be put through any K samples, so the K values nearest to zero are no evidence.
        sides = counts.reshape(K, 2, _SIDE)
        both = sides[:, 0] + sides[:, 1]
        spare = min(K, int(both[0].sum()) // 4)
        kept = np.minimum(np.maximum(both.cumsum(axis=1) - spare, 0) / np.maximum(both, 1), 1)
        shares = (sides * kept[:, None]).reshape(K, -1)
        shares /= shares[0].sum()

        allowed = _allowed(narrowest)
        weights, least = self.widened(narrowest).weights + _SEEDS * allowed, _LEAST * allowed
        factors = np.ones_like(weights)
        for step in range(EM_STEPS):
            plain = (shares / (weights @ _CHANCES)) @ _CHANCES.T
            # Overlapping components make EM slow. Momentum helps, once the large first changes are over.
            momentum = np.minimum(np.maximum(factors, 0.5), 1.5) if 1 < step < EM_STEPS - 1 else 1
            factors = plain * momentum**0.8
            weights = np.maximum(weights * factors, least)
        return Laws(weights / weights.sum(axis=1, keepdims=True))

    def log_densities(self) -> Floats:
        """The logarithm of the mean density in each bin, with a row for each source."""
        logarithms: Floats = np.log(self.weights @ _CHANCES / _WIDTHS)
        return logarithms

    def losses(self, counts: Singles) -> Floats:
        """Minus the mean log-density of each source, from its histogram."""
        losses: Floats = -np.vecdot(counts, self.log_densities()) / counts[0].sum()
        return losses

    def chances(self, k: int, edges: Floats) -> Floats:
        """The chance that source k lies between each edge and the next."""
        chances: Floats = self.weights[k] @ _between(edges)
        return chances

    def peaks(self, counts: Singles, narrowest: Floats) -> Floats:
        """Where each histogram is clearly higher than its law is at zero, or 0 if it is nowhere."""
        heights = (counts - 3 * np.sqrt(counts)) / (_WIDTHS * counts[0].sum())
        heights *= 4 * narrowest[:, None] < _MIDDLES**2
        at_zero = self.weights @ _CHANCES[:, 0] / _WIDTHS[0]
        peaks: Floats = np.where(heights.max(axis=1) > at_zero, _MIDDLES[heights.argmax(axis=1)], 0)
        return peaks

    def information(self) -> Floats:
        """The Fisher information for the location of each law: the mean of psi² under it."""
        squares = np.square(self._at_knots())
        means = (squares[..., 1:] + squares[..., :-1]).reshape(len(squares), -1) / 2
        information: Floats = np.vecdot(self.weights @ _CHANCES, means)
        return information

    def score(self, Y: Array, bins: Indices) -> tuple[Array, Array]:
        """psi = -(log density)' at Y, taken to be linear within each bin, and its slope."""
        at_knots = self._at_knots()
        slopes = np.diff(at_knots) / np.diff(_KNOTS)
        intercepts = at_knots[..., :-1] - slopes * _KNOTS[:, :-1]
        slope = slopes.astype(Y.dtype).take(bins, mode="wrap")  # this mode skips the check of the bounds
        psi = intercepts.astype(Y.dtype).take(bins, mode="wrap")
        psi += slope * Y
        return psi, slope

    def _at_knots(self) -> Floats:
        weights = self.weights.astype(float)
        scores: Floats = (weights @ _FALL / (weights @ _DENSITY)).reshape(len(weights), 2, -1)
        return scores


def _allowed(variances: Floats) -> Mask:
    allowed: Mask = np.square(DEVIATIONS) >= np.minimum(variances, 1)[:, None]
    return allowed
