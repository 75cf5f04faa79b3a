"""A matrix as a set of rows: the seminorm is a sum over rows, and its dual a maximum."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import Array, Expr, Floats
from theory.core.entries import Entries, to_sympy
from theory.core.errors import InputError
from theory.core.validation import validate_square_array
from theory.models.model import Model, RowLaw
from theory.supports.base import Convert


def drop_diagonal(X: Array) -> Array:
    """Return the K×(K-1) array of each row without its diagonal entry. X may be only a first row."""
    if (K := len(X)) == 1:
        return X[:, 1:]
    return X.reshape(-1)[1:].reshape(K - 1, K + 1)[:, :-1].reshape(K, K - 1)


def build_one_row_matrix(k: int, w: Array) -> Array:
    """Build the matrix with zero diagonal whose only nonzero row, k, holds w."""
    A = np.zeros((len(w) + 1, len(w) + 1), dtype=w.dtype)
    A[k] = np.insert(w, k, 0)
    return A


@dataclass(frozen=True)
class Rows:
    """Vectors Z[k], each with the law of the coefficients that it multiplies.

    Row k multiplies the other coefficients given that coefficient `absent[k]` is zero, or all of them if that
    is None. `convert_row(k, convert)` computes row k from the exact input, in SymPy or in balls; Z only
    approximates it. Rows with equal `codes` and the same law are exactly equal. `is_exact` is True if the
    input contained no float.
    """

    model: Model
    Z: Floats
    absent: Sequence[int | None]
    convert_row: Callable[[int, Convert], list[Any]]
    codes: Array
    is_exact: bool

    @classmethod
    def from_matrix(cls, model: Model, name: str, X: object, power: int) -> Rows:
        """Return the rows of X without its diagonal, each times P(α_k = 0) to the given power."""
        entries = Entries.from_input(name, validate_square_array(name, X, model.K), 2)
        codes = drop_diagonal(entries.codes)

        def convert_row(k: int, convert: Convert) -> list[Any]:
            factor = convert(1 - model.support.get_inclusion(k)) ** power
            return decode_row(entries, codes[k], factor, convert)

        Z = scale_rows(validate_magnitude(name, drop_diagonal(entries.floats)), model.absence, power)
        return cls(model, Z, range(model.K), convert_row, codes, entries.is_exact)

    def get_exact_row(self, k: int) -> list[Expr]:
        return self.convert_row(k, to_sympy)

    def get_law(self, k: int) -> RowLaw:
        """Return the law of the coefficients that row k multiplies."""
        absent = self.absent[k]
        return self.model.law if absent is None else self.model.given_zero(absent)

    @property
    def exchangeable(self) -> bool:
        """Whether all rows have the same law, and the order of a row's entries does not matter."""
        return self.model.law.exchangeable

    def select_rows(self, indices: list[int]) -> Rows:
        def convert_row(k: int, convert: Convert) -> list[Any]:
            return self.convert_row(indices[k], convert)

        absent = [self.absent[k] for k in indices]
        return Rows(self.model, self.Z[indices], absent, convert_row, self.codes[indices], self.is_exact)

    def group_equivalent(self, indices: Iterable[int]) -> list[list[int]]:
        """Partition `indices` into groups of rows that pose exactly the same problem."""
        groups: dict[bytes | int, list[int]] = {}
        for k in indices:
            groups.setdefault(np.sort(self.codes[k]).tobytes() if self.exchangeable else k, []).append(int(k))
        return list(groups.values())

    def set_precision(self, request: Request) -> AbstractContextManager[None]:
        # A correlated variance can cancel, and its square root then keeps only half the digits.
        return request.set_precision(factor=1 if self.model.amplitude.symmetric else 2)


def decode_row(entries: Entries, codes: Array, factor: Any, convert: Convert) -> list[Any]:
    """Decode and convert `codes`, and multiply by `factor`. Zeros stay zero even if `factor` is infinite."""

    @cache
    def decode_entry(code: Any) -> Any:
        number = entries.decode_entry(code)
        return convert(0) if number == 0 else convert(number) * factor

    return list(map(decode_entry, codes.tolist()))


def validate_magnitude(name: str, Z: Floats) -> Floats:
    """Return Z if its norms are far from overflow and from the subnormal numbers."""
    if (max_abs := np.abs(Z).max()) and not 1e-250 <= max_abs <= 1e250:
        raise InputError(f"the largest entry of {name} is {max_abs:.3g}; scale it into [1e-250, 1e250]")
    return Z


def scale_rows(Z: Floats, absence: Floats, power: int) -> Floats:
    """Multiply row k by absence[k]**power. Division by zero makes the nonzero entries infinite."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.multiply(Z, absence[:, None] ** power, out=np.zeros(Z.shape), where=Z != 0)


def compute_row_scales(Z: Floats) -> Floats:
    """For each row, compute the power of two that scales its largest entry to near 1, without rounding."""
    return np.asarray(np.ldexp(1.0, -np.frexp(np.abs(Z).max(axis=1))[1].clip(-1000, 1000)))


def compute_unit_scale(z: Floats) -> float:
    """Compute the power of two that scales the largest entry of z to near 1."""
    return float(compute_row_scales(z.reshape(1, -1))[0])
