"""Ranges of arrays that meet a constraint: unit vectors, dictionaries, frames, orthogonal matrices and more.

The raw value is a free array, from which the value is computed, for instance by scaling its columns. So a
counterexample can have simple entries, and in exact arithmetic it meets the constraint exactly.
"""

import copy
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from theory.core.arrays import Array, Floats
from verify.arithmetic.variables import Arithmetic, convert_numbers, format_variable, to_float
from verify.engine.ranges import patterns
from verify.engine.ranges.arrays import MAX_ENTRIES, Box
from verify.engine.ranges.base import EmptyRangeError, Range, RangeTooLargeError, format_quantity
from verify.engine.scope import Quantity, Scope
from verify.records import Row


class _TransformedBox(Box):
    """A table shows the raw array, with a `note` on how the value is computed from it."""

    note: ClassVar[str]

    def cell(self, raw: Floats, value: object) -> Row:
        return {"value": format_variable(raw), "note": self.note}


class _UnitColumns(_TransformedBox):
    note = "with columns scaled to length 1"

    def fit(self, raw: Any) -> Floats:
        fitted = super().fit(raw)
        columns = fitted.reshape(len(fitted), -1)
        zero_columns = np.flatnonzero(np.abs(columns).max(axis=0) < 1e-100)
        columns[zero_columns % len(columns), zero_columns] = 1
        return fitted

    def value(self, raw: Floats, arithmetic: Arithmetic) -> Any:
        return _normalize_columns(convert_numbers(raw, arithmetic), arithmetic)


def _normalize_columns(A: Array, arithmetic: Arithmetic = to_float) -> Any:
    return A / (A**2).sum(axis=0) ** arithmetic(0.5)


class Sphere(_UnitColumns):
    """Vectors of Euclidean length 1.

    Parameters
    ----------
    length : quantity
        The number of entries.

    Examples
    --------
    >>> from verify import Sphere
    >>> Sphere("K").declared()
    'unit vectors of size K'
    """

    note = "scaled to length 1"

    def __init__(self, length: Quantity) -> None:
        super().__init__((length,), -1, 1)

    def declared(self) -> str:
        return f"unit vectors of size {self._size_text}"


class Simplex(_UnitColumns):
    """Probability vectors: their entries are at least 0, and add up to 1.

    Parameters
    ----------
    length : quantity
        The number of entries.

    Examples
    --------
    >>> from verify import Simplex
    >>> Simplex(3).declared()
    'probability vectors of size 3'
    """

    note = "scaled to sum 1"

    def __init__(self, length: Quantity) -> None:
        super().__init__((length,), 0, 1)

    def value(self, raw: Floats, arithmetic: Arithmetic) -> Any:
        weights = convert_numbers(raw, arithmetic)
        return weights / weights.sum()

    def declared(self) -> str:
        return f"probability vectors of size {self._size_text}"


class Dictionary(_UnitColumns):
    """Invertible square matrices with unit columns, not symmetric in general.

    Parameters
    ----------
    K : quantity
        The number of rows and of columns.
    condition : float
        The largest condition number.

    Examples
    --------
    >>> from verify import Dictionary
    >>> Dictionary("K", condition=8).declared()
    'K × K matrices with unit columns and condition number at most 8'
    """

    def __init__(self, K: Quantity = "K", *, condition: float = 20) -> None:
        super().__init__((K, K), -1, 1)
        self.condition = condition

    def draw(self, rng: Generator) -> Floats:
        return self._perturb_identity(Box(self.shape, -1, 1).draw(rng), rng)

    def explore(self, rng: Generator) -> Floats:
        pattern = self._draw_pattern(rng)
        return self.fit(pattern) if rng.random() < 0.5 else self._perturb_identity(pattern, rng)

    def _perturb_identity(self, pattern: Floats, rng: Generator) -> Floats:
        # Most statements assume some incoherence, which a uniformly random dictionary lacks.
        return self.fit(np.where(np.eye(self.shape[0]), 1, 10 ** rng.uniform(-2, 0) * pattern))

    def fit(self, raw: Any) -> Floats:
        fitted, identity = super().fit(raw), np.eye(self.shape[0])
        for weight in (0, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99):
            mixed = (1 - weight) * fitted + weight * identity
            if mixed.any(axis=0).all() and np.linalg.cond(_normalize_columns(mixed)) <= self.condition:
                return mixed
        return identity

    def declared(self) -> str:
        return f"{self._size_text} matrices with unit columns and condition number at most {self.condition:g}"


class Frame(_UnitColumns):
    """Rectangular matrices with unit columns, whose inner products are bounded.

    The search starts from incoherent frames too: unions of orthonormal bases, and random frames whose
    columns have been pushed apart. Sizes at which it finds no frame within the bound are skipped.

    Parameters
    ----------
    rows, columns : quantity
        The dimension, and the number of atoms.
    coherence : quantity
        The largest size of the inner product of two different columns.

    Examples
    --------
    >>> from verify import Frame
    >>> Frame("N", "K", coherence=0.5).declared()
    'N × K matrices with unit columns and coherence at most 0.5'
    """

    MAX_REPULSION_STEPS = 60

    def __init__(self, rows: Quantity, columns: Quantity, coherence: Quantity = 1) -> None:
        super().__init__((rows, columns), -1, 1)
        self.coherence = coherence

    def at(self, scope: Scope) -> Self:
        resolved = super().at(scope)
        resolved.coherence = float(scope.of(self.coherence))
        if resolved.shape[1] ** 2 > MAX_ENTRIES:
            raise RangeTooLargeError
        return resolved

    def draw(self, rng: Generator) -> Floats:
        if rng.random() < 0.3 and self.coherence >= 1:
            return super().draw(rng)
        return self.fit(_normalize_columns(rng.standard_normal(self.shape)))

    def explore(self, rng: Generator) -> Floats:
        N, K = self.shape
        match rng.integers(3):
            case 0:
                bases = [np.eye(N), patterns.build_flat_orthogonal(N)]
                bases += [patterns.draw_haar(N, N, rng) for _ in range(2, math.ceil(K / N))]
                return self.fit(np.hstack(bases))
            case 1:  # a tight frame: some rows of an orthogonal matrix
                return self.fit(patterns.draw_orthogonal(max(N, K), rng)[::-1][:N])
        return self.fit(self._reduce_coherence(_normalize_columns(rng.standard_normal(self.shape)), 0))

    def fit(self, raw: Any) -> Floats:
        fitted = super().fit(raw)
        if self.coherence >= 1 or _compute_coherence(_normalize_columns(fitted)) <= self.coherence + 1e-15:
            return fitted
        incoherent = self._reduce_coherence(_normalize_columns(fitted), self.coherence)
        if _compute_coherence(incoherent) > self.coherence:
            raise EmptyRangeError
        return incoherent

    def _reduce_coherence(self, A: Floats, target: float) -> Floats:
        """Move the closest columns apart until the coherence is `target`, or for MAX_REPULSION_STEPS."""
        for step in range(self.MAX_REPULSION_STEPS):
            gram = A.T @ A - np.eye(A.shape[1])
            if (coherence := np.abs(gram).max()) <= max(target, 1e-12):
                break
            # The gradient of a high power of the inner products; the power rises and the step shrinks.
            gradient = A @ (np.sign(gram) * np.abs(gram / coherence) ** (3 + step))
            gradient -= A * (A * gradient).sum(axis=0)
            if (gradient_norm := np.linalg.norm(gradient, axis=0).max()) < 1e-12:
                break
            step_size = min(0.3 * 0.93**step, coherence - 0.98 * target)
            A = _normalize_columns(A - step_size * gradient / gradient_norm)
        return A

    def declared(self) -> str:
        bound = "" if self.coherence == 1 else f" and coherence at most {format_quantity(self.coherence)}"
        return f"{self._size_text} matrices with unit columns{bound}"


def _compute_coherence(A: Floats) -> float:
    return float(np.abs(np.triu(A.T @ A, 1)).max())


class Orthogonal(_TransformedBox):
    """Matrices with orthonormal columns.

    Parameters
    ----------
    rows, columns : quantity
        The size. Without `columns` the matrix is square. There are none with more columns than rows.

    Examples
    --------
    >>> from verify import Orthogonal
    >>> Orthogonal("K").declared()
    'K × K matrices with orthonormal columns'
    """

    note = "with columns made orthonormal by Gram–Schmidt"

    def __init__(self, rows: Quantity, columns: Quantity = None) -> None:
        super().__init__((rows, rows if columns is None else columns), -1, 1)

    def at(self, scope: Scope) -> Self:
        resolved = super().at(scope)
        if resolved.shape[1] > resolved.shape[0]:
            raise EmptyRangeError
        return resolved

    def draw(self, rng: Generator) -> Floats:
        return patterns.draw_haar(self.shape[0], self.shape[1], rng)

    def explore(self, rng: Generator) -> Floats:
        return self.fit(patterns.draw_orthogonal(self.shape[0], rng))

    def fit(self, raw: Any) -> Floats:
        fitted = super().fit(raw)
        smallest, largest = np.linalg.svd(fitted, compute_uv=False)[[-1, 0]]
        return fitted if smallest > 1e-2 * largest else patterns.orthonormalize_columns(fitted).clip(-1, 1)

    def value(self, raw: Floats, arithmetic: Arithmetic) -> Any:
        if arithmetic is to_float:
            return patterns.orthonormalize_columns(raw)
        columns: list[Array] = []
        for column in convert_numbers(raw, arithmetic).T:
            columns.append(column - sum(q * ((q @ column) / (q @ q)) for q in columns))
        return _normalize_columns(np.array(columns).T, arithmetic)

    def declared(self) -> str:
        return f"{self._size_text} matrices with orthonormal columns"


class PositiveSemidefinite(_TransformedBox):
    """Symmetric matrices with no negative eigenvalue: F Fᵀ, where F has entries from -1 to 1.

    Parameters
    ----------
    size : quantity
        The number of rows and of columns.
    rank : quantity, optional
        The largest rank, which is the number of columns of F. Singular matrices are always among the values.

    Examples
    --------
    >>> from verify import PositiveSemidefinite
    >>> PositiveSemidefinite("K").declared()
    'positive semidefinite matrices F Fᵀ, for F of size K × K with entries from -1 to 1'
    """

    note = "times its own transpose"

    def __init__(self, size: Quantity, rank: Quantity = None) -> None:
        super().__init__((size, size if rank is None else rank), -1, 1)

    def value(self, raw: Floats, arithmetic: Arithmetic) -> Any:
        factor = convert_numbers(raw, arithmetic)
        return factor @ factor.T

    def declared(self) -> str:
        factor = f"F of size {self._size_text} with entries from -1 to 1"
        return f"positive semidefinite matrices F Fᵀ, for {factor}"


class Subset(Range):
    """Subsets of 0, 1, …, n − 1, as increasing arrays of integers that can index another array.

    Parameters
    ----------
    n : quantity
        The number of elements to choose from.
    size : quantity, optional
        The number chosen. Without it, the subsets have any size from 0 to n.

    Examples
    --------
    >>> from verify import Subset
    >>> Subset("K", "s").declared()
    'subsets of s of the indices below K'
    """

    def __init__(self, n: Quantity, size: Quantity = None) -> None:
        self.n, self.size = n, size

    def at(self, scope: Scope) -> Self:
        resolved = copy.copy(self)
        resolved.n = int(scope.of(self.n))
        resolved.size = None if self.size is None else int(scope.of(self.size))
        if not 0 <= (resolved.size or 0) <= resolved.n:
            raise EmptyRangeError
        if resolved.n > MAX_ENTRIES:
            raise RangeTooLargeError
        return resolved

    def _draw_size(self, rng: Generator) -> int:
        return int(rng.integers(self.n + 1) if self.size is None else self.size)

    def draw(self, rng: Generator) -> Array:
        return self.fit(rng.permutation(self.n)[: self._draw_size(rng)])

    def explore(self, rng: Generator) -> Array:
        """Return a block at either end, or evenly spaced elements."""
        count = self._draw_size(rng)
        block = np.arange(count)
        return self.fit((block, self.n - 1 - block, block * (self.n // max(count, 1)))[rng.integers(3)])

    def fit(self, raw: Any) -> Array:
        indices: Array = np.unique(np.asarray(raw, int))
        indices = indices[(indices >= 0) & (indices < self.n)]
        if self.size is None:
            return np.asarray(indices)
        return np.sort(np.concatenate([indices, np.setdiff1d(np.arange(self.n), indices)])[: self.size])

    def moved(self, raw: Array, step: float, rng: Generator) -> Array:
        """Replace one element; if the size is free, perhaps only remove or add one."""
        removals, additions = (1, 1) if self.size is not None else ((1, 1), (1, 0), (0, 1))[rng.integers(3)]
        complement = rng.permutation(np.setdiff1d(np.arange(self.n), raw))
        return np.concatenate([rng.permutation(raw)[removals:], complement[:additions]])

    def simpler(self, raw: Array) -> Iterator[Array]:
        if self.size is None:
            yield from (np.delete(raw, index) for index in range(len(raw)))
        if not np.array_equal(prefix := np.arange(len(raw)), raw):
            yield prefix

    def declared(self) -> str:
        size = "" if self.size is None else f" of {format_quantity(self.size)}"
        return f"subsets{size} of the indices below {format_quantity(self.n)}"
