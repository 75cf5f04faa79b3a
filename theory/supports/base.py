"""Laws of the random support S, a subset of {0, ..., m - 1}."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from theory.core.arrays import Array, Exact, Floats, Indices, Mask

type Convert = Callable[[Any], Any]
"""Converts an exact number to the arithmetic in use: `float`, a ball, or SymPy."""


class Support(ABC):
    """The interface of a law of supports. `sizes` is the range of possible sizes of S.

    The arrays x and y have a row for each coordinate in `active` and a column for each quadrature node. The
    other coordinates have x = 1.
    """

    m: int
    exchangeable: bool
    sizes: range

    @abstractmethod
    def get_inclusion(self, j: int) -> Exact:
        """Return P(j in S)."""

    @abstractmethod
    def get_conditional_inclusion(self, j: int) -> Exact:
        """Return P(j in S | i in S) for i != j."""

    @abstractmethod
    def condition_on_absent(self, k: int) -> Support:
        """Return the law of S on the other m - 1 coordinates, given that k is not in S."""

    @abstractmethod
    def condition_on_present(self) -> Support:
        """Return the law of S on m - 1 coordinates, given that the other is in S. For exchangeable laws."""

    @abstractmethod
    def compute_overlap_pmf(self, d: int) -> dict[int, Exact]:
        """Compute the distribution of how many of d fixed coordinates lie in S. For exchangeable laws."""

    @abstractmethod
    def compute_probabilities(self, masks: Mask, convert: Convert = float) -> Array:
        """Compute the probability of each row of `masks`."""

    @abstractmethod
    def compute_leave_one_out(
        self, x: Array, active: Indices, convert: Convert = float, tolerance: float = 0.0
    ) -> Array:
        """Compute L_j = E[product of x_i over S without j | j in S], to rounding or to within `tolerance`.

        The error is relative where every x is positive, and absolute otherwise.
        """

    @abstractmethod
    def sum_pairs(self, x: Array, y: Array, weights: Floats, active: Indices, tolerance: float) -> Array:
        """Sum weights × E[y_i y_j (product of the other x in S); i, j in S] over the nodes, for i != j.

        Only the real part is used, and only in Newton's Hessian, so an error of `tolerance` is allowed.
        """

    @abstractmethod
    def estimate_coupling(self, x: Floats, L: Floats, active: Indices) -> Floats:
        """Return c per node such that a term of `sum_pairs` is near c P(i in S) y_i L_i P(j in S) y_j L_j.

        It requires positive x, and costs O(m) where `sum_pairs` costs O(m²).
        """

    @abstractmethod
    def bound_leave_one_out(self, mean: Floats) -> Floats:
        """Bound L_j from above by the mean of the other m - 1 x, all positive. For exchangeable laws."""

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Mask:
        """Draw n supports, one per row."""

    @property
    def kernel_width(self) -> int:
        """The cost of `compute_leave_one_out` for each entry of x, up to a constant."""
        return 1

    @cached_property
    def inclusion(self) -> Floats:
        """P(j in S) for every j."""
        return self._map_coordinates(self.get_inclusion)

    @cached_property
    def exclusion(self) -> Floats:
        """P(j not in S) for every j."""
        return self._map_coordinates(lambda j: 1 - self.get_inclusion(j))

    @cached_property
    def conditional_inclusion(self) -> Floats:
        """P(j in S | i in S) for every j."""
        return self._map_coordinates(self.get_conditional_inclusion)

    def _map_coordinates(self, get_probability: Callable[[int], Exact]) -> Floats:
        if self.exchangeable:
            return np.full(self.m, float(get_probability(0)))
        return np.array([float(get_probability(j)) for j in range(self.m)])

    def count_subsets(self, multiplicity: Callable[[int], int] = lambda size: 1) -> int:
        """Count the non-empty supports, each of them `multiplicity(size)` times."""
        total, subset_count = 0, math.comb(self.m, self.sizes[0])
        for size in self.sizes:
            total += subset_count * multiplicity(size) if size else 0
            subset_count = subset_count * (self.m - size) // (size + 1)
        return total

    def iter_masks(self) -> Iterator[Mask]:
        """Yield one array per size, with a row for each non-empty support of that size."""
        for size in filter(None, self.sizes):
            members = np.array(list(itertools.combinations(range(self.m), size)))
            masks = np.zeros((len(members), self.m), dtype=bool)
            np.put_along_axis(masks, members, True, axis=1)
            yield masks
