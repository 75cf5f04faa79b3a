"""Measure the rounding error of sides that can be evaluated only in floats.

The variables are moved a little along a line. A smooth function then follows a cubic, and the residual is
rounding (Moré and Wild, "Estimating computational noise", 2011). Several lengths of line are needed, because
a cancellation such as 1 - cos(x) changes in steps far wider than one ulp of x.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from theory.core.arrays import Array, Floats

NODES = np.sqrt([2, 3, 4.1, 5, 6, 7, 7.7, 8.7]) / 3
"""The points of a line, as fractions of its length. They are uneven, so that no regular steps fit them. The
instance itself, at 0, is excluded: a tie there is not rounding."""
MIN_LINE_LENGTH, MAX_LINE_LENGTH = 1e-14, 1e-3
SAFETY_FACTOR = 100
"""The tolerance for rounding, in standard deviations, which are estimated from few points."""
ZERO_TOLERANCE = 1e-12
"""The rounding error of an exact zero, in a computation on numbers of magnitude 1."""
MAX_NOISE_RATIO = 1e-5
"""A side with more noise is not trusted at any more extreme value of the variable."""
MAX_ORDINARY_MAGNITUDE = 1e3
PROBE_FRACTIONS = (0.5, 0.7, 0.8, 0.9, 0.96)
"""Where the noise is measured between magnitude 1 and an instance, as fractions on a log scale."""

type Values = Mapping[str, Any]
type Sides = Callable[[Values], Floats]
"""Maps values of the variables to an array with a row for each pair of sides, and two columns."""


class ErrorBound(NamedTuple):
    """For each pair, the rounding `errors` on lines up to `length`, and whether a side `has_changed`."""

    length: float
    errors: Floats
    has_changed: Array


class LineSample(NamedTuple):
    """The `sides` at each node, and their standard deviation about a cubic."""

    sides: Floats
    noise: Floats


@dataclass
class RoundingEstimator:
    """Estimates the rounding error of one check.

    `limits` maps a variable and a direction to the number of decades from 1 at which precision was lost.
    """

    limits: dict[tuple[str, bool], float] = field(default_factory=dict)
    evaluation_count: int = 0

    def iter_error_bounds(self, sides: Sides, values: Values, gaps: Floats) -> Iterator[ErrorBound]:
        """Yield increasing bounds, from ever longer lines. `gaps` has left - right for each pair at `values`.

        The lines do not overlap, so a real jump lies on at most one of them. The second noisiest is used.
        """
        noises, has_changed, has_vanished = [np.zeros(len(gaps))] * 2, *np.zeros((2, len(gaps)), bool)
        numbers = [x for x in values.values() if isinstance(x, float | np.ndarray)]
        is_generic = all(isinstance(x, float) and float(f"{x:.12g}") != x for x in numbers)
        for length in (MIN_LINE_LENGTH, 1e-11, 1e-8, MAX_LINE_LENGTH):
            crossings = np.zeros(len(gaps), int)
            for line in (self._sample_line(sides, values, sign * length) for sign in (1, -1)):
                if line is None or len(line.noise) != len(gaps):
                    continue
                with np.errstate(invalid="ignore"):  # sides may be infinite
                    change = np.nan_to_num(np.ptp(line.sides, axis=0), posinf=0).sum(axis=-1)
                    crossings += ((line.sides[..., 0] - line.sides[..., 1]) * np.sign(gaps) <= 0).any(axis=0)
                # The shortest line is as long as the variables' own rounding, so all change along it counts.
                noise = SAFETY_FACTOR * line.noise.sum(axis=-1)
                noises.append(noise + 8 * change * (length == MIN_LINE_LENGTH))
                has_changed |= change > 0
            # A tiny gap that vanishes nearby is rounding. So is any gap that vanishes at once on both sides,
            # unless the instance is special: a tie, or a round number.
            has_vanished |= (crossings > 0) & (np.abs(gaps) < ZERO_TOLERANCE)
            has_vanished |= (crossings == 2) & np.isfinite(gaps) & (is_generic and length <= 1e-11)
            errors = np.maximum(np.sort(noises, axis=0)[-2], np.where(has_vanished, 2 * np.abs(gaps), 0))
            yield ErrorBound(length, errors, has_changed)

    def detect_precision_loss(self, sides: Sides, values: Values, *, is_discrete: bool = False) -> bool:
        """Return whether a side loses its precision as one variable goes from magnitude 1 to its value.

        Far enough out, 1 - cos(x) is exactly 0 and exp(-x) underflows. Nothing near the instance shows that.
        If `is_discrete`, a side that jumps to zero may be correct.
        """
        if self.is_past_limit(values):
            return True
        for name, decades in _compute_decades(values).items():
            probes = np.arange(0.5, min(abs(decades), 17) if abs(decades) > 3 else 0, 0.5)
            for probe in [*probes, *(fraction * abs(decades) for fraction in PROBE_FRACTIONS)]:
                line = self._sample_line(sides, _set_magnitude(values, name, probe), MAX_LINE_LENGTH, name)
                if line and (line.noise.T > MAX_NOISE_RATIO * np.abs(line.sides).max(axis=(0, 2))).any():
                    self.limits[name, decades > 0] = probe
                    return True
            if not is_discrete and (limit := self._find_range_limit(sides, values, name)):
                self.limits[name, decades > 0] = limit
                return True
        return False

    def is_past_limit(self, values: Values) -> bool:
        """Return whether a variable is beyond the magnitude at which a side has lost its precision."""
        decades = _compute_decades(values)
        return any(abs(x) >= self.limits.get((name, x > 0), math.inf) for name, x in decades.items())

    def _find_range_limit(self, sides: Sides, values: Values, name: str) -> float:
        """Return the decades from 1 at which a side jumps to its 0 or infinity at `values`; 0 if none."""

        def evaluate_at(decades: float) -> Floats:
            self.evaluation_count += 1
            return np.abs(sides(_set_magnitude(values, name, decades)))

        def is_saturated(numbers: Floats) -> Array:
            return np.asarray((numbers < 1e-300) | np.isinf(numbers))

        low, high = 0.0, abs(_compute_decades(values)[name])
        try:
            mask = is_saturated(np.abs(sides(values)))
            if not mask.any() or not (mask := mask & ~is_saturated(evaluate_at(low))).any():
                return 0
            for _ in range(40):
                middle = (low + high) / 2
                low, high = (low, middle) if is_saturated(evaluate_at(middle))[mask].any() else (middle, high)
            # A side that really reaches zero, such as max(0, 5 - x), was far larger a little earlier.
            return high if (evaluate_at(low) > evaluate_at(low - 1e-7) / 2)[mask].any() else 0
        except Exception:  # the probes may leave the range, and the sides are user code
            return 0

    def _sample_line(self, sides: Sides, values: Values, length: float, only: str = "") -> LineSample | None:
        """Sample a line of relative `length`, in all variables or `only` one; None if a side raises."""
        rng, spans = np.random.default_rng(0), dict[str, Any]()
        has_arrays = any(isinstance(value, np.ndarray) for value in values.values())
        for name in [only] if only else values:
            value = values[name]
            if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
                shape = np.shape(value)
                spans[name] = value * length * rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape)
            elif isinstance(value, int) and abs(value * length) >= 1 and not has_arrays:  # not a dimension
                spans[name] = int(math.copysign(max(abs(value * length), 80), length))
        if not spans:
            return None
        # An integer moves by even numbers, so that it keeps its parity, and the nodes are rounded to match.
        steps = min((abs(span) for span in spans.values() if isinstance(span, int)), default=0)
        nodes = 2 * np.round(NODES * steps / 2) / steps if steps else NODES

        def shift_values(node: float) -> Values:
            moves = {n: 2 * round(node * x / 2) if isinstance(x, int) else node * x for n, x in spans.items()}
            return {**values, **{name: values[name] + move for name, move in moves.items()}}

        self.evaluation_count += len(nodes)
        try:
            samples = np.array([sides(shift_values(node)) for node in nodes.tolist()])
        except Exception:  # the line may leave the range, and the sides are user code
            return None
        return LineSample(samples, _estimate_noise(nodes, samples))


def find_extreme_values(values: Values) -> dict[str, Any]:
    """Return the scalar variables that are very large or very small."""
    limit = MAX_ORDINARY_MAGNITUDE
    scalars = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return {name: x for name, x in scalars.items() if 0 < abs(x) < 1 / limit or limit < abs(x) < math.inf}


def _compute_decades(values: Values) -> dict[str, float]:
    """Compute log10 of each scalar whose magnitude is not near 1, other than small integers."""
    floats = {name: x for name, x in values.items() if isinstance(x, float) and 0 < abs(x) < math.inf}
    logarithms = {name: math.log10(abs(x)) for name, x in (floats | find_extreme_values(values)).items()}
    return {name: decades for name, decades in logarithms.items() if abs(decades) > 0.5}


def _set_magnitude(values: Values, name: str, decades: float) -> Values:
    """Return `values` with the variable `name` moved to `decades` decades from 1, on its current side."""
    value = values[name]
    new_value = math.copysign(10 ** math.copysign(decades, math.log10(abs(value))), value)
    return {**values, name: round(new_value) if isinstance(value, int) else new_value}


@np.errstate(invalid="ignore", over="ignore")
def _estimate_noise(nodes: Floats, sides: Floats) -> Floats:
    """Estimate the standard deviation about a cubic, for each side of each pair; 0 for an infinite side."""
    changes = np.nan_to_num(sides - sides[0], nan=0, posinf=0, neginf=0).reshape(len(nodes), -1)
    scale = np.abs(changes).max(axis=0)
    changes /= np.where(scale > 0, scale, 1)  # squares of tiny sides would underflow
    cubics = np.linalg.qr(np.vander(nodes - nodes.mean(), 4))[0]
    residuals = changes - cubics @ (cubics.T @ changes)
    noise: Floats = scale * np.sqrt((residuals**2).sum(axis=0) / (len(nodes) - 4))
    return noise.reshape(sides.shape[1:])
