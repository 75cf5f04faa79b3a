"""Ranges of vectors and matrices whose entries lie in an interval."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from theory.core.arrays import Floats
from theory.core.errors import InputError
from verify.engine.ranges import patterns
from verify.engine.ranges.base import EmptyRangeError, Range, RangeTooLargeError, format_quantity
from verify.engine.ranges.scalars import Real
from verify.engine.scope import Quantity, Scope

MAX_ENTRIES = 4_000_000


class Box(Range):
    """Arrays with entries in [low, high]. Zeros and ties are oversampled, since extrema often have them."""

    def __init__(self, shape: tuple[Quantity, ...], low: float, high: float) -> None:
        if not -math.inf < low <= high < math.inf:
            raise InputError(f"the entries of an array need finite ends, low ≤ high; got {low} and {high}")
        self.shape, self.low, self.high = shape, low, high

    def at(self, scope: Scope) -> Self:
        resolved = copy.copy(self)
        resolved.shape = tuple(int(scope.of(size)) for size in self.shape)
        if min(resolved.shape) < 1:
            raise EmptyRangeError
        if math.prod(resolved.shape) > MAX_ENTRIES:
            raise RangeTooLargeError
        return resolved

    def draw(self, rng: Generator) -> Floats:
        raw = rng.uniform(self.low, self.high, self.shape)
        match rng.integers(6):
            case 0:
                raw[...] = raw.flat[0]
            case 1:
                raw = np.where(rng.random(self.shape) < 0.5, self.low, self.high)
            case 2 | 3:
                raw *= rng.random(self.shape) <= rng.random() ** 2
                raw.flat[rng.integers(raw.size)] = self.high
        return self.fit(raw)

    def explore(self, rng: Generator) -> Floats:
        pattern = self._draw_pattern(rng) * (1 if rng.random() < 0.7 else 10 ** (-3 * rng.random() ** 2))
        if self.low < 0 < self.high:
            return self.fit(pattern * min(-self.low, self.high) * rng.choice([1, 1, 1, -1]))
        inner_end, outer_end = sorted((self.low, self.high), key=abs)
        fraction = np.abs(pattern) if rng.random() < 0.7 or pattern.min() >= 0 else (pattern + 1) / 2
        return self.fit(inner_end + (outer_end - inner_end) * fraction)

    def _draw_pattern(self, rng: Generator) -> Floats:
        if len(self.shape) == 1:
            return patterns.draw_vector(self.shape[0], rng)
        return patterns.draw_matrix(self.shape[0], math.prod(self.shape[1:]), rng).reshape(self.shape)

    def fit(self, raw: Any) -> Floats:
        raw, fitted = np.asarray(raw, float), np.zeros(self.shape)
        overlap = tuple(map(slice, np.minimum(raw.shape, self.shape)))
        fitted[overlap] = raw[overlap]
        return fitted.clip(self.low, self.high)

    def resized(self, raw: Floats, rng: Generator) -> Floats:
        if raw.shape != self.shape and rng.random() < 0.5:  # resampling keeps it flat or smooth
            positions = [np.linspace(0, old - 1, new) for old, new in zip(raw.shape, self.shape, strict=True)]
            raw = raw[np.ix_(*(position.round().astype(int) for position in positions))]
        return self.fit(raw)

    def moved(self, raw: Floats, step: float, rng: Generator) -> Floats:
        noise = step * (self.high - self.low) / 2 * rng.standard_normal(raw.shape)
        selected = np.arange(raw.size).reshape(raw.shape) == rng.integers(raw.size)
        match rng.integers(11):
            case 0:
                return np.where(np.abs(raw) < rng.random() * np.abs(raw).max(), 0, raw)
            case 1:
                return np.where(selected, rng.choice([0, -1, 1]) * rng.choice(raw.ravel()), raw)
            case 2 | 3:
                return np.where(selected, raw + noise, raw)
            case 4:
                return np.where(raw != 0, raw + noise / math.sqrt(raw.size), 0)
            case 5:  # to an end, or to the other sign
                return np.where(selected, rng.choice([self.low, self.high, -raw[selected][0]]), raw)
            case 6:  # multiplicative noise, which preserves a decay
                return raw * np.exp(2 * step * rng.standard_normal(raw.shape if rng.random() < 0.7 else ()))
            case 7:
                return raw + noise.flat[0] * self._draw_pattern(rng)
            case 8:  # tied entries move together
                return np.where(abs(raw) == abs(raw[selected][0]), raw + np.sign(raw) * noise.flat[0], raw)
        return raw + noise / math.sqrt(raw.size)

    def coordinates(self, raw: Floats) -> tuple[Floats, float] | None:
        radius = (self.high - self.low) / 2
        return ((raw.ravel() - self.low) / radius - 1, 1) if radius else None

    def from_coordinates(self, coordinates: Floats) -> Floats:
        return self.low + (coordinates.reshape(self.shape) + 1) * (self.high - self.low) / 2

    def simpler(self, raw: Floats) -> Iterator[Floats]:
        for denominator in (1, 2, 4, 10, 100, 1000):
            rounded = np.round(raw * denominator) / denominator + 0.0
            if np.array_equal(rounded, raw):
                break
            yield rounded
            # Many statements do not depend on scale, so try a largest entry of 1.
            yield np.round(raw / np.abs(raw).max() * denominator) / denominator + 0.0
        entry_range = Real(self.low - 1, self.high + 1).at(Scope([]))
        for index, entry in np.ndenumerate(raw):
            for candidate in entry_range.simpler(float(entry)):
                modified = raw.copy()
                modified[index] = candidate
                yield modified

    @property
    def _size_text(self) -> str:
        return " × ".join(map(format_quantity, self.shape))

    def declared(self) -> str:
        return f"arrays of size {self._size_text} with entries from {self.low:g} to {self.high:g}"

    def searched(self, raws: Sequence[Floats]) -> str:
        shapes = sorted({raw.shape for raw in raws}, key=lambda shape: (math.prod(shape), shape))
        sizes = dict.fromkeys(" × ".join(map(str, shape)) for shape in (shapes[0], shapes[-1]))
        return f"{super().searched(raws)}, of size {' to '.join(sizes)}"


class Vector(Box):
    """Vectors with entries from `low` to `high`, both included.

    Parameters
    ----------
    length : quantity
        The number of entries, such as 5 or "K".
    low, high : float
        The ends.

    Raises
    ------
    InputError
        If an end is infinite, or `low` exceeds `high`.

    Examples
    --------
    >>> from verify import Vector
    >>> Vector("K", 0, 1).declared()
    'arrays of size K with entries from 0 to 1'
    """

    def __init__(self, length: Quantity, low: float = -1, high: float = 1) -> None:
        super().__init__((length,), low, high)


class Matrix(Box):
    """Matrices with entries from `low` to `high`, both included.

    Parameters
    ----------
    rows, columns : quantity
        The size. Without `columns` the matrix is square.
    low, high : float
        The ends.
    hollow : bool
        Whether the diagonal is zero.

    Raises
    ------
    InputError
        If an end is infinite, or `low` exceeds `high`.

    Examples
    --------
    >>> from verify import Matrix
    >>> Matrix("K", hollow=True).declared()
    'arrays of size K × K with entries from -1 to 1, and a zero diagonal'
    """

    def __init__(
        self,
        rows: Quantity,
        columns: Quantity = None,
        low: float = -1,
        high: float = 1,
        *,
        hollow: bool = False,
    ) -> None:
        super().__init__((rows, rows if columns is None else columns), low, high)
        self.hollow = hollow

    def fit(self, raw: Any) -> Floats:
        fitted = super().fit(raw)
        if self.hollow:
            np.fill_diagonal(fitted, 0)
        return fitted

    def declared(self) -> str:
        return super().declared() + ", and a zero diagonal" * self.hollow
