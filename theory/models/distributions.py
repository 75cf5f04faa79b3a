"""Amplitudes from a `scipy.stats` distribution, with every quantity derived from its CDF F.

F is approximated by polynomials on panels, whose Fourier transform is known exactly at any t. The density is
split smoothly into one term around each corner x of F, so that φ(t) = Σ exp(itx) B(t) with every B smooth in
log t. Interpolants of those B then give φ quickly.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.polynomial import chebyshev, legendre

from theory.core.arrays import Array, Floats
from theory.core.errors import InputError
from theory.models.amplitudes import IidAmplitude, Moments
from theory.models.piecewise import Piecewise
from theory.row_norms.grids import Oscillation, compute_taper

MAX_CORNERS = 8
MAX_MOMENT_ERROR = 1e-6
_NODES, _WEIGHTS = legendre.leggauss(24)
_TO_LEGENDRE = legendre.legvander(_NODES, 23).T * _WEIGHTS * (np.arange(24) + 0.5)[:, None]


def _compute_fourier_transform(masses: Array, offsets: Floats, radii: Floats, t: Floats) -> Array:
    """Sum ∫ m(y) exp(it (offset + radius y)) dy on [-1, 1] over the panels, for m given at the Gauss nodes.

    `masses` is [node, panel, function], and the result [t, function].
    """
    series = np.tensordot(_TO_LEGENDRE, masses, 1) * (2 * 1j ** np.arange(24))[:, None, None]
    total = np.zeros((len(t), masses.shape[2]), dtype=complex)
    for panel, (offset, radius) in enumerate(zip(offsets, radii, strict=True)):
        is_resolved, term = radius * t < 12, np.empty_like(total)
        phases, weighted = np.outer(radius * t[is_resolved], _NODES), _WEIGHTS[:, None] * masses[:, panel]
        term[is_resolved] = np.exp(1j * phases) @ weighted
        # The transform of a Legendre polynomial is a spherical Bessel function, and these have a recurrence.
        x = radius * t[~is_resolved]
        bessel = [np.sin(x) / x, (np.sin(x) / x - np.cos(x)) / x]
        for n in range(1, 23):
            bessel.append((2 * n + 1) / x * bessel[n] - bessel[n - 1])
        term[~is_resolved] = np.transpose(bessel) @ series[:, panel]
        total += np.exp(1j * offset * t)[:, None] * term
    return total


class ScipyAmplitude(IidAmplitude):
    """Independent amplitudes that follow a frozen continuous distribution of `scipy.stats`.

    A model wraps such a distribution by itself. Wrap it yourself to share the work, a second or so, between
    models. Results have the guarantee "estimate".

    Parameters
    ----------
    distribution : scipy.stats frozen distribution
        For instance ``scipy.stats.t(5)``.

    Attributes
    ----------
    moments : Moments
        Computed from the distribution function.
    symmetric, one_sided : bool
        Found from it too.

    Raises
    ------
    InputError
        If the distribution is discrete or has no valid parameters, if its tails are so heavy that its mean
        cannot be computed to six digits, or if its density has more than eight jumps and corners.

    Examples
    --------
    >>> import scipy.stats
    >>> from theory import ScipyAmplitude
    >>> law = ScipyAmplitude(scipy.stats.logistic())
    >>> law.symmetric, round(law.moments.absolute, 9)  # 2 log 2
    (True, 1.386294361)
    """

    def __init__(self, distribution: Any) -> None:
        if isinstance(distribution, scipy.stats.rv_continuous) and not vars(distribution)["shapes"]:
            distribution = distribution()
        if not isinstance(getattr(distribution, "dist", None), scipy.stats.rv_continuous):
            name = type(getattr(distribution, "dist", distribution)).__name__
            raise InputError(f"distribution must be continuous and frozen, like scipy.stats.t(5); got {name}")
        self.distribution = distribution
        with np.errstate(all="ignore"):  # SciPy's formulas overflow harmlessly in the tails
            self._fit_cdf()
            self._envelopes = [self._fit_envelope(i) for i in range(len(self._corners))]
        F, x = self._cdf, self._cdf.edges
        self.symmetric = bool(np.abs(F(x) + F(-x) - 1).max() <= 100 * self._tolerance)
        self.one_sided = bool(x[0] >= 0 or x[-1] <= 0)
        # The mass beyond the last panel, and the rounding of F on the widest ones, grow with their distance.
        self._error = 300 * self._tolerance + 1e-15 * np.abs(x).max() / self.moments.absolute
        if self._error > MAX_MOMENT_ERROR:
            raise InputError(f"the tails of {self!r} are too heavy to compute its mean to six digits")

    def __repr__(self) -> str:
        frozen = self.distribution
        arguments = [*map(str, frozen.args), *(f"{name}={value}" for name, value in frozen.kwds.items())]
        return f"ScipyAmplitude({frozen.dist.name}({', '.join(arguments)}))"

    def _find_tail_end(self, limit: float, center: float, step: float) -> float:
        """Return where the tail in the direction of `step` reaches `limit`, or becomes negligible."""
        tail_probability = self.distribution.sf if step > 0 else self.distribution.cdf
        for distance in step * 1.5 ** np.arange(70):
            if abs(distance) >= abs(limit - center):
                return limit
            x = center + distance
            if not self.distribution.pdf(x) * abs(distance) > 1e-16 and tail_probability(x) < 1e-9:
                return float(x)
        raise InputError(f"the tails of {self!r} are too heavy to compute its mean to six digits")

    def _fit_piecewise(
        self, function: Callable[[Floats], Array], edges: Floats, min_width: float, factor: float = 1
    ) -> Piecewise:
        """Fit `function` to `factor` times the tolerance, which is increased if the function is noisier."""
        edges = np.unique(edges)
        while (fit := Piecewise.from_function(function, edges, factor * self._tolerance, min_width)) is None:
            self._tolerance *= 10
            if 300 * self._tolerance > MAX_MOMENT_ERROR:
                raise InputError(f"the distribution function of {self!r} is too rough to be interpolated")
        return fit

    def _fit_cdf(self) -> None:
        """Fit F, find its corners, and fit it again with edges at the corners and between them."""
        # Irregular quantiles, so that no corner coincides with an edge and goes undetected.
        quantiles = np.array([self.distribution.ppf(q) for q in (0.2371, 0.4713, 0.7817)], dtype=float)
        if quantiles.shape != (3,) or not 0 < quantiles[2] - quantiles[0] < math.inf:
            raise InputError(f"{self!r} must have one valid value for each parameter")
        self._scale, self._tolerance = float(quantiles[2] - quantiles[0]), 1e-14
        limits, center = [float(limit) for limit in self.distribution.support()], float(quantiles[1])
        low = self._find_tail_end(limits[0], center, -self._scale)
        high = self._find_tail_end(limits[1], center, self._scale)
        corners = list({x for x in (0.0, *limits) if low <= x <= high})
        edges, min_width = np.array([low, high, *quantiles, *corners]), 1e-19 * self._scale
        refined = self._fit_piecewise(self.distribution.cdf, edges, min_width).edges
        widths = np.diff(refined)
        for panel in np.argsort(widths)[: np.count_nonzero(widths < 1e-4 * self._scale)]:
            if all(abs(refined[panel] - x) > max(30 * widths[panel], 1e-6 * self._scale) for x in corners):
                corners.append(float(refined[panel]))
        if len(corners) > MAX_CORNERS:
            raise InputError(f"the density of {self!r} has more than {MAX_CORNERS} jumps and corners")
        self._corners = np.sort(corners or [center])
        interior = np.linspace(self._corners[:-1], self._corners[1:], 13).ravel()
        edges = np.concatenate([edges, interior, self._corners])
        self._cdf = self._fit_piecewise(self.distribution.cdf, edges, min_width)
        if abs(np.diff(self._cdf(np.array([low, high])))[0] - 1) > 1e-9:
            raise InputError(f"the distribution function of {self!r} does not increase from 0 to 1")

    def _fit_envelope(self, i: int) -> Piecewise:
        """Fit the B of corner i, for φ and for φ', as functions of log t."""
        corners, edges = self._corners, self._cdf.edges
        radii = np.diff(edges) / 2
        offsets = edges[:-1] - corners[i] + radii
        x = corners[i] + offsets + radii * _NODES[:, None]
        masses = chebyshev.chebval(_NODES, chebyshev.chebder(self._cdf.series)).T
        if i > 0:
            masses *= 1 - compute_taper(x, corners[i - 1], corners[i])
        if i + 1 < len(corners):
            masses *= compute_taper(x, corners[i], corners[i + 1])
        used, unit = np.abs(masses).max(axis=0) > 1e-18, self.moments.absolute
        panels = np.stack([masses, 1j * x / unit * masses], axis=2)[:, used], offsets[used], radii[used]
        log_t = np.linspace(-38, 46, 13) - math.log(unit)
        return self._fit_piecewise(lambda y: _compute_fourier_transform(*panels, np.exp(y)), log_t, 0.0, 100)

    def _integrate_on_panels(self, function: Callable[[Floats], Floats], low: float, high: float) -> float:
        edges = np.clip([low, *self._cdf.edges, high], low, high)
        radii = np.diff(edges) / 2
        return float(_WEIGHTS @ function(edges[:-1] + radii * (1 + _NODES[:, None])) @ radii)

    def _compute_partial_moments(self, tau: float) -> tuple[float, float, float]:
        """Compute E|a| over (0, τ) and over (-τ, 0), and E sign(a) over both."""
        F, tau = self._cdf, min(tau, float(np.abs(self._cdf.edges).max()))
        left, center, right = F(np.array([-tau, 0.0, tau])).tolist()
        positive = self._integrate_on_panels(lambda x: right - F(x), 0, tau)
        negative = self._integrate_on_panels(lambda x: F(x) - left, -tau, 0)
        return positive, negative, right - 2 * center + left

    @cached_property
    def moments(self) -> Moments:
        (positive, negative, sign), F = self._compute_partial_moments(math.inf), self._cdf
        difference = 2 * self._integrate_on_panels(lambda x: F(x) * (1 - F(x)), F.edges[0], F.edges[-1])
        return Moments(positive - negative, positive + negative, sign, difference)

    @property
    def moment_error(self) -> float:
        return float(self._error)

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        positive, negative, sign = self._compute_partial_moments(tau)
        return positive + negative, sign

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        values = self.distribution.rvs(size=shape, random_state=rng)
        tiny = math.copysign(np.finfo(float).tiny, self.moments.mean)
        return np.asarray(np.where(values == 0, tiny, values))  # an underflow to 0 would change the support

    def characteristic(self, t: Floats, kept: Floats | float = 1.0) -> tuple[Array, Array]:
        """Return φ(t) and its derivative, with the terms of the corners away from 0 scaled by `kept`."""
        abs_t, taper = np.abs(t), np.broadcast_to(kept, t.shape)
        log_t, total = np.log(np.maximum(abs_t, 1e-300)), np.zeros((*t.shape, 2), dtype=complex)
        for corner, envelope in zip(self._corners, self._envelopes, strict=True):
            if corner:
                mask = taper > 1e-17
                factors = taper[mask] * np.exp(1j * corner * abs_t[mask])
                total[mask] += envelope(log_t[mask]) * factors[:, None]
            else:
                total += envelope(log_t)
        phi, slope = total[..., 0], total[..., 1] * self.moments.absolute
        phi, slope = np.where(t < 0, phi.conj(), phi), np.where(t < 0, -slope.conj(), slope)
        return (phi.real.copy(), slope.real.copy()) if self.symmetric else (phi, slope)

    @cached_property
    def ripples(self) -> Oscillation | None:
        frequency, log_t = float(np.abs(self._corners).max()), np.log(np.array([1e5, 1e7]) / self._scale)
        sizes = [np.abs(B(log_t)[:, 0]) for x, B in zip(self._corners, self._envelopes, strict=True) if x]
        if not frequency or any(second > 0.11 * first + self._error for first, second in sizes):
            return None  # as for a Beta law, tapering converges only if each term decays at least like 1/√t
        return Oscillation(frequency, 16 * frequency / self._scale, self.characteristic)
