"""Ranges for variables that are declared with no bounds, such as those of a derivation."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from theory.core.arrays import Floats
from verify.engine.ranges.arrays import Box
from verify.engine.ranges.base import RangeTooLargeError
from verify.engine.ranges.scalars import Integer, Real
from verify.engine.scope import Scope

MAX_VARIABLE_ENTRIES = 5000
"""The largest array whose sizes the search chooses: a vector of 4,097 entries, or a 65 × 65 matrix."""
MAX_MAGNITUDE = 1e100
SIMPLE_VALUE_PROBABILITY = 0.3
"""The fraction of draws made of small integers and halves, at which ties and exact zeros occur."""


@dataclass(frozen=True)
class Size(Integer):
    """The integers from 1 up, of which those to `max_ordinary` are ordinary."""

    max_ordinary: int = field(default=4, kw_only=True)

    def at(self, scope: Scope) -> Self:
        return replace(self, low=1, high=self.max_ordinary, ends=(1, math.inf))

    def explore(self, rng: Generator) -> int:
        """Return a size beyond the ordinary ones, on a log scale that favours small sizes."""
        return self.fit(math.ceil(self.high * (self.ends[1] / self.high) ** (rng.random() ** 2)))


class UnboundedReal(Real):
    """All real numbers. Draws are simple numbers, or have a magnitude from about 0.03 to 10."""

    def draw(self, rng: Generator) -> float:
        if rng.random() < SIMPLE_VALUE_PROBABILITY:
            return float(_draw_simple_values((), rng))
        return float(rng.standard_normal() * 10 ** rng.uniform(-1.5, 1))


class UnboundedArray(Box):
    """All real arrays of a shape, given by integers and names: the values of a `Box` at any scale."""

    def __init__(self, shape: tuple[int | str, ...]) -> None:
        super().__init__(shape, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        self.unit_box = Box(shape, -1, 1)

    def at(self, scope: Scope) -> Self:
        shape = tuple(int(scope.of(size)) for size in self.shape)
        variable_sizes = [n for n, size in zip(shape, self.shape, strict=True) if isinstance(size, str)]
        if math.prod(variable_sizes) > MAX_VARIABLE_ENTRIES:
            raise RangeTooLargeError
        return type(self)(shape)

    def draw(self, rng: Generator) -> Floats:
        if rng.random() < SIMPLE_VALUE_PROBABILITY:
            return _draw_simple_values(self.shape, rng)
        raw = self.unit_box.draw(rng) * 10 ** rng.uniform(-1.5, 1)
        return abs(raw) if rng.random() < 0.3 else raw

    def explore(self, rng: Generator) -> Floats:
        scale = 1 if rng.random() < 0.5 else 10 ** rng.laplace(0, 1.5)
        return self.fit(self.unit_box.explore(rng) * scale)

    def moved(self, raw: Floats, step: float, rng: Generator) -> Floats:
        scale = float(abs(raw).max()) or 1
        return self.unit_box.moved(raw / scale, step, rng) * scale

    def coordinates(self, raw: Floats) -> tuple[Floats, float]:
        return np.asinh(raw.ravel()), math.asinh(MAX_MAGNITUDE)

    def from_coordinates(self, coordinates: Floats) -> Floats:
        return np.sinh(coordinates).reshape(self.shape)


def _draw_simple_values(shape: tuple[int, ...], rng: Generator) -> Floats:
    return np.asarray(rng.integers(-2, 3, shape) / rng.choice([1, 1, 2]))
