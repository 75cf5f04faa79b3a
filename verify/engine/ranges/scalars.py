"""Ranges of integers, real numbers and options.

The ends are quantities, so they may depend on earlier variables, as in `Integer(1, "K")`.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
import scipy
from numpy.random import Generator

from theory.core.arrays import Floats
from verify.arithmetic.variables import Arithmetic, convert_numbers, format_variable
from verify.engine.ranges.base import EmptyRangeError, Range, format_quantity
from verify.engine.scope import Quantity, Scope, get_free_names

ORDINARY_SPAN = 12
"""In a range that is open or wide, the ordinary values are those this close to its value nearest to zero."""
MAX_ORDINARY_WIDTH = 1000
ORDINARY_MARGIN = 1e-6
"""Ordinary values keep this fraction of the width away from the ends."""
MAX_INTEGER = 10**15
MAX_EXPONENT = 300
END_MARGIN = 2.0**-46
"""How close a value comes to an end that is not zero, relative to that end, which may itself be rounded."""


@dataclass(frozen=True)
class Interval(Range):
    """After `at`, `low` and `high` bound the ordinary values, which `draw` gives, and `ends` bounds all."""

    low: Quantity = -math.inf
    high: Quantity = math.inf
    ends: tuple[Any, Any] = field(default=(-math.inf, math.inf), repr=False, kw_only=True)

    def at(self, scope: Scope) -> Self:
        low, high = ends = self._validate_ends(scope.of(self.low), scope.of(self.high))
        if high - low > MAX_ORDINARY_WIDTH:
            origin = min(max(0, low), high)
            span = ORDINARY_SPAN if self.discrete else max(ORDINARY_SPAN, abs(origin))
            low, high = max(low, origin - span), min(high, origin + span)
        return replace(self, low=low, high=high, ends=ends)

    @abstractmethod
    def _validate_ends(self, low: float, high: float) -> tuple[Any, Any]:
        """Return the ends as plain numbers. Raise EmptyRangeError if nothing lies between them."""

    def contains(self, scope: Scope, value: Any) -> bool:
        """Return whether `value` lies between the ends, computed in the arithmetic of `scope`."""
        low, high = scope.of(self.low), scope.of(self.high)
        return bool(value >= low and value <= high if self.discrete else value > low and value < high)


class Integer(Interval):
    """The integers from `low` to `high`, both included.

    A search of an open or very wide range goes out on a log scale, up to 10¹⁵ or to the size at which a
    side becomes too costly.

    Parameters
    ----------
    low, high : quantity, optional
        The ends, which may depend on earlier variables. A missing end is infinite.

    Examples
    --------
    >>> from verify import Integer
    >>> Integer(1, "K").declared()
    'the integers from 1 to K'
    """

    discrete = True

    def _validate_ends(self, low: float, high: float) -> tuple[float, float]:
        low = math.ceil(low) if abs(float(low)) < math.inf else float(low)
        high = math.floor(high) if abs(float(high)) < math.inf else float(high)
        if low > high or math.inf in (low, -high):
            raise EmptyRangeError
        return low, high

    @property
    def origin(self) -> int:
        """The value nearest to zero."""
        return int(min(max(0, self.low), self.high))

    @property
    def is_wide(self) -> bool:
        return self.ends != (self.low, self.high)

    def within(self, reach: int) -> Self:
        """Return this range, truncated at the distance `reach` from its origin if it is wide."""
        ends = max(self.ends[0], self.origin - reach), min(self.ends[1], self.origin + reach)
        return replace(self, ends=ends) if self.is_wide else self

    def draw(self, rng: Generator) -> int:
        return int(self.low) + int(rng.integers(self.high - self.low, endpoint=True))

    def explore(self, rng: Generator) -> int:
        end = self.fit(self.origin + int(rng.choice([-1, 1, 1, 1])) * MAX_INTEGER)
        if rng.random() < (0.2 if self.is_wide else 0.6) or end == self.origin:
            return end
        distance = abs(end - self.origin) ** (rng.random() ** 1.5)
        return self.origin + round(math.copysign(distance, end - self.origin))

    def fit(self, raw: int) -> int:
        return int(min(max(int(raw), self.ends[0]), self.ends[1]))

    def moved(self, raw: int, step: float, rng: Generator) -> int:
        scale = max(self.high - self.low, 2 * abs(raw - self.origin) * self.is_wide)
        return raw + int(rng.choice([-1, 1])) * math.ceil(step * scale * rng.random())

    def is_far(self, raw: int) -> bool:
        return not self.low <= raw <= self.high

    def simpler(self, raw: int) -> Iterator[int]:
        distance, sign = abs(raw - self.origin), 1 if raw > self.origin else -1
        bisections = (distance - (distance >> power) for power in range(1, distance.bit_length()))
        offsets = sorted({0, 1, 2, 3, *bisections})
        return (self.origin + sign * offset for offset in offsets if offset < distance)

    def declared(self) -> str:
        return f"the integers from {format_quantity(self.low)} to {format_quantity(self.high)}"

    def searched(self, raws: Sequence[int]) -> str:
        count, low, high = len(set(raws)), min(raws), max(raws)
        return f"{'all' if count == high - low + 1 else f'{count:,} values'} from {low:,} to {high:,}"


class Real(Interval):
    """The real numbers strictly between `low` and `high`.

    A search goes towards each end, and towards zero, on a log scale: from 1e-300 to 1e300, and to 14 digits
    of an end that is not zero.

    Parameters
    ----------
    low, high : quantity, optional
        The ends, which may depend on earlier variables. A missing end is infinite.

    Examples
    --------
    >>> from verify import Real
    >>> Real(0).declared()
    'the real numbers between 0 and ∞'
    """

    def _validate_ends(self, low: float, high: float) -> tuple[float, float]:
        first, last = _compute_interior_bounds(float(low), float(high))
        if not first <= last:
            raise EmptyRangeError
        return float(low), float(high)

    def draw(self, rng: Generator) -> float:
        # Half the draws follow the arcsine law, which favours the ends, where bounds tend to be tight.
        fraction = rng.beta(0.5, 0.5) if rng.random() < 0.5 else rng.random()
        fraction = min(max(fraction, 2 * ORDINARY_MARGIN), 1 - 2 * ORDINARY_MARGIN)
        return self.fit(self.low + (self.high - self.low) * fraction)

    def explore(self, rng: Generator) -> float:
        low, high = self.ends
        if high - low < math.inf and rng.random() < 0.3:
            return self.fit(rng.uniform(low, high))
        anchor = self._anchors[rng.integers(len(self._anchors))]
        direction = 1 if anchor == low else -1 if anchor == high else rng.choice([-1, 1])
        max_distance = min(high - anchor if direction > 0 else anchor - low, 10.0**MAX_EXPONENT)
        start = min(max_distance, max(abs(anchor), 1))
        stop = max_distance if max_distance > start and rng.random() < 0.6 else _compute_margin(anchor)
        # Each doubling of the number of decades is equally likely, and `stop` has positive probability.
        decades = math.log10(stop) - math.log10(start)
        offset = min((1 + abs(decades)) ** (1.1 * rng.random()) - 1, abs(decades))
        return self.fit(anchor + direction * 10 ** (math.log10(start) + math.copysign(offset, decades)))

    def fit(self, raw: float) -> float:
        first, last = _compute_interior_bounds(*self.ends)
        return float(min(max(raw, first), last))

    def moved(self, raw: float, step: float, rng: Generator) -> float:
        anchor = self._find_nearest_anchor(raw)
        if self.is_far(raw) or rng.random() < 0.3:
            distance = (raw - anchor) * math.exp(min(8 * step * rng.standard_normal(), 18))
            return anchor + distance
        # A step past an end stops at the last ordinary value; only the steps above go nearer.
        margin = 2 * ORDINARY_MARGIN * (self.high - self.low)
        candidate = raw + step * (self.high - self.low) * rng.standard_normal() / 2
        return float(min(max(candidate, self.ends[0] + margin), self.ends[1] - margin))

    def is_far(self, raw: float) -> bool:
        distance = abs(raw - self._find_nearest_anchor(raw))
        return not self.low <= raw <= self.high or 0 < distance < ORDINARY_MARGIN * (self.high - self.low)

    def coordinates(self, raw: float) -> tuple[Floats, float]:
        low, high = self.ends
        log_below, log_above = (math.log(x) if x < math.inf else 0 for x in (raw - low, high - raw))
        position = math.asinh(raw) if self.ends == (-math.inf, math.inf) else log_below - log_above
        return np.array([position]), MAX_EXPONENT * math.log(10)

    def from_coordinates(self, coordinates: Floats) -> float:
        (low, high), position = self.ends, float(coordinates[0])
        if low == -math.inf:
            return math.sinh(position) if high == math.inf else high - math.exp(-position)
        if high == math.inf:
            return float(low + math.exp(position))
        fraction = float(scipy.special.expit(-abs(position)))
        return float(low + (high - low) * fraction if position < 0 else high - (high - low) * fraction)

    def simpler(self, raw: float) -> Iterator[float]:
        candidates = [0.0, 1.0, round(self.low + self.high) / 2]
        anchor = self._find_nearest_anchor(raw)
        if raw != anchor and abs(decades := math.log10(abs(raw - anchor))) > 2:
            powers = [k for k in (*range(1, 17), 20, 30, 50, 100, 200, 300) if k < abs(decades) + 1]
            sizes = [float(f"1e{k if decades > 0 else -k}") for k in powers]
            candidates += [anchor + math.copysign(size, raw - anchor) for size in sizes]
        candidates += [float(Fraction(round(raw * q), q)) for q in (1, 2, 3, 4, 5, 10, 20, 100)]
        candidates += [float(f"{raw:.{digits}g}") for digits in (1, 2, 3, 4, 6, 8, 10, 12)]
        for candidate in dict.fromkeys(candidates):
            if candidate == raw:
                return
            if self.fit(candidate) == candidate:
                yield candidate

    @property
    def _anchors(self) -> list[float]:
        """The points that a search approaches on a log scale."""
        low, high = self.ends
        return [end for end in self.ends if math.isfinite(end)] + [0.0] * (low < 0 < high)

    def _find_nearest_anchor(self, raw: float) -> float:
        return min(self._anchors, key=lambda anchor: (abs(raw - anchor), abs(anchor)))

    def declared(self) -> str:
        return f"the real numbers between {format_quantity(self.low)} and {format_quantity(self.high)}"

    def searched(self, raws: Sequence[float]) -> str:
        return f"from {_format_approximately(min(raws))} to {_format_approximately(max(raws))}"


def _compute_margin(end: float) -> float:
    return abs(end) * END_MARGIN or 10.0**-MAX_EXPONENT


def _compute_interior_bounds(low: float, high: float) -> tuple[float, float]:
    """Return the least and the greatest float that a search uses between these ends."""
    first = low + _compute_margin(low) if low > -math.inf else -(10.0**MAX_EXPONENT)
    last = high - _compute_margin(high) if high < math.inf else 10.0**MAX_EXPONENT
    return first, last


def _format_approximately(number: float) -> str:
    """Format three significant digits, followed by the remainder if it is tiny, as in 1 − 1e-14."""
    rounded = float(f"{number:.3g}")
    if 0 < abs(number - rounded) < 1e-5 * abs(rounded) and 1e-6 < abs(rounded) < 1e6:
        return f"{rounded:g} {'+' if number > rounded else '−'} {abs(number - rounded):.1g}"
    return f"{rounded:g}"


class Choice(Range):
    """One of some options.

    Parameters
    ----------
    *options : quantity
        The simplest first. A function or a model class is called with the names that it asks for, so
        `Choice(SparseGaussian, SparseLaplace)` is a model of the `K` and `s` of the instance.

    Examples
    --------
    >>> from verify import Choice
    >>> Choice(1, 2, "1/2").declared()
    '3 options'
    """

    discrete = True

    def __init__(self, *options: Quantity) -> None:
        self.options = options

    def at(self, scope: Scope) -> Self:
        if not self.options:
            raise EmptyRangeError
        return self

    def draw(self, rng: Generator) -> int:
        return int(rng.integers(len(self.options)))

    def fit(self, raw: int) -> int:
        return min(raw, len(self.options) - 1)

    def simpler(self, raw: int) -> Iterator[int]:
        return iter(range(raw))

    def value(self, raw: int, arithmetic: Arithmetic) -> Any:
        return convert_numbers(self.options[raw], arithmetic)

    def cell(self, raw: int, value: object) -> object:
        return format_variable(value)

    def mentions(self) -> set[str]:
        return {name for option in self.options for name in get_free_names(option)}

    def declared(self) -> str:
        return f"{len(self.options)} options"

    def searched(self, raws: Sequence[int]) -> str:
        return "all" if len(set(raws)) == len(self.options) else f"{len(set(raws))} of them"
