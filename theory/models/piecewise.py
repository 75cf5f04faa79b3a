"""A function of one variable as Chebyshev series on panels, which are halved until the series converge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from theory.core.arrays import Array, Floats
from theory.core.validation import EPS

DEGREE = 16
MAX_PANELS = 600
_POINTS = chebyshev.chebpts2(DEGREE + 1)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_POINTS, DEGREE))


@dataclass(frozen=True)
class Piecewise:
    """`series[:, i]` holds the coefficients between edges i and i + 1. Further axes hold further functions.

    Neighbouring series agree where they meet. Outside the edges the function keeps its last value.
    """

    edges: Floats
    series: Array

    @classmethod
    def from_function(
        cls, function: Callable[[Floats], Array], edges: Floats, tolerance: float, min_width: float
    ) -> Piecewise | None:
        """Return None if `tolerance` needs more than MAX_PANELS. `function` returns a row for each point."""
        left, right, accepted = edges[:-1], edges[1:], []
        starts: list[Floats] = []
        while len(left):
            if len(left) + sum(map(len, starts)) > MAX_PANELS:
                return None
            widths = right - left
            x = left + widths * (1 + _POINTS[:, None]) / 2
            x[-1] = right
            values = function(x.ravel())
            series = np.tensordot(_TO_SERIES, values.reshape(*x.shape, *values.shape[1:]), 1)
            sizes = np.abs(series).reshape(*x.shape, -1).max(axis=2)
            # Rounding x changes a steep function by more than a narrower panel could correct.
            noise = 8 * EPS * np.maximum(np.abs(left), np.abs(right)) * sizes[1] / widths
            has_converged = (sizes[-3:].max(axis=0) <= tolerance + noise) | (widths <= min_width)
            starts.append(left[has_converged])
            accepted.append(series[:, has_converged])
            middle = (left + widths / 2)[~has_converged]
            left, right = np.append(left[~has_converged], middle), np.append(middle, right[~has_converged])
        order = np.argsort(all_starts := np.concatenate(starts))
        return cls(np.append(all_starts[order], edges[-1]), np.concatenate(accepted, axis=1)[:, order])

    def __call__(self, x: Floats) -> Array:
        x = np.clip(x, self.edges[0], self.edges[-1])
        panel = np.searchsorted(self.edges[1:-1], x, side="right")
        left, right = self.edges[panel], self.edges[panel + 1]
        local = (2 * (x - left) / (right - left) - 1).reshape(x.shape + (1,) * (self.series.ndim - 2))
        twice_local, b1, b2 = 2 * local, 0.0, 0.0
        for coefficients in self.series[:0:-1]:  # Clenshaw's recurrence
            b1, b2 = coefficients.take(panel, axis=0) + twice_local * b1 - b2, b1
        return np.asarray(self.series[0].take(panel, axis=0) + local * b1 - b2)
