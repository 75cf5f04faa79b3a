"""Nodes and weights for integrals over log t, and the tapering of slowly decaying oscillations."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from theory.core.arrays import Array, Floats


@dataclass(frozen=True)
class LogGrid:
    """The trapezoid rule at u = start + step * k, for 0 <= k < count, where u = log t.

    With `frequencies`, u also grows by (max_phase / 8) arctan(f t / max_phase) for each frequency f. The
    nodes then resolve cos(f t) until its phase exceeds `max_phase`, and are sparse again after that.
    """

    start: float
    step: float
    count: int
    frequencies: tuple[float, ...] = ()
    max_phase: float = 1.0

    @classmethod
    def from_range(
        cls, low: float, high: float, step: float, frequencies: tuple[float, ...] = (), max_phase: float = 1.0
    ) -> LogGrid:
        grid = cls(0.0, step, 0, frequencies, max_phase)
        start, end = grid._map_to_u(np.log([low, high]))[0]
        return replace(grid, start=float(start), count=2 * math.ceil((end - start) / (2 * step)) + 1)

    def _map_to_u(self, log_t: Floats) -> tuple[Floats, Floats]:
        """Return u and its derivative in log t."""
        u, slope, t = log_t.copy(), np.ones_like(log_t), np.exp(log_t) / self.max_phase
        for frequency in self.frequencies:
            x = frequency * t
            u += self.max_phase / 8 * np.arctan(x)
            slope += self.max_phase / 8 * x / (1 + x * x)
        return u, slope

    def compute_nodes(self) -> tuple[Floats, Floats]:
        """Return t, and the derivative of log t in u."""
        u = self.start + self.step * np.arange(self.count)
        if not self.frequencies:
            return np.exp(u), np.ones(self.count)
        table = np.arange(u[0] - 1, min(u[-1], 120) + 1, 1 / 256)
        log_t = np.interp(u, self._map_to_u(table)[0], table)
        for _ in range(3):  # Newton's method
            current_u, slope = self._map_to_u(log_t)
            log_t += (u - current_u) / slope
        return np.exp(log_t), 1 / slope

    def compute_weights(self) -> Floats:
        weights = np.full(self.count, self.step)
        # Below the first node the integrand is proportional to t, so that node carries a geometric sum.
        weights[0] /= -math.expm1(-self.step)
        return weights


def estimate_aliasing(values: Floats, step: float) -> Floats:
    """Estimate from above the error of the trapezoid rule on each row of `values`.

    The error is the integrand's spectrum at twice the Nyquist frequency. The spectrum can be small at one
    frequency, so this takes its maximum over a band. The differences cancel the initial geometric growth.
    """
    differences = values[:, 1:] - math.exp(step) * values[:, :-1]
    length = differences.shape[1]
    length = length if length < 4096 else 2 * scipy.fft.next_fast_len(length // 2, real=True)
    band = scipy.fft.rfft(differences, length)[:, -max(length // 50, 12) :]
    return np.asarray(2 * step * np.abs(band).max(axis=1))


def compute_taper(x: Floats, start: float, end: float) -> Floats:
    """Evaluate a smooth step from 1 at `start` to 0 at `end`, both to rounding."""
    return np.asarray(scipy.special.erfc(12 * ((x - start) / (end - start) - 0.5)) / 2)


class Oscillation(NamedTuple):
    """The oscillation of a characteristic function φ whose density has a jump or a corner away from 0.

    Such a point x adds a term exp(itx) that decays only like a power of t. `frequency` is the largest |x|.
    `characteristic(t, taper)` is φ and φ' with these terms times `taper`, which is 1 up to the phase `start`.
    """

    frequency: float
    start: float
    characteristic: Callable[[Floats, Floats], tuple[Array, Array]]

    def evaluate_tapered(self, max_phase: float, t: Floats) -> tuple[Array, Array]:
        """Evaluate φ and φ' with the oscillation tapered to zero at `max_phase`."""
        return self.characteristic(t, compute_taper(self.frequency * np.abs(t), self.start, max_phase))


@lru_cache(maxsize=64)
def build_gaussian_rule(digits: int) -> tuple[Floats, Floats, float]:
    """Return the first nodes and weights, and the step, of a rule for 1/σ = √(2/π) ∫ t exp(-σ²t²/2) dlog t.

    It is the trapezoid rule, with the nodes at t = 1 and below replaced by their own Gauss rule in t². For σ
    <= 1 each of the two approximations has a relative error below 0.4 × 10^-digits.
    """
    tolerance = 10.0**-digits
    step = math.pi**2 / (2 * math.log(8 / tolerance))
    size = next(n for n in range(1, 10) if 16 / 64**n / math.factorial(2 * n) < tolerance)
    t = np.exp(-step * np.arange(math.ceil(45 / step)))
    masses = step * t
    # Lanczos' method gives the recurrence of the orthogonal polynomials, whose roots are the nodes.
    basis = np.sqrt(masses / masses.sum())[:, None]
    for _ in range(size - 1):
        basis = np.linalg.qr(np.column_stack([basis, t * t * basis[:, -1]]))[0]
    squares, vectors = np.linalg.eigh(basis.T * (t * t) @ basis)
    return np.sqrt(squares), masses.sum() * vectors[0] ** 2 / np.sqrt(squares), step
