"""Validation of numbers and arrays, done once where they enter. `name` is the parameter to report."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from theory.core.arrays import Array, Floats
from theory.core.errors import InputError

MAX_ATOMS = 10_000
MAX_TAU = 1e20
EPS = float(np.finfo(float).eps)

# The short exponent keeps "1e999999999" from being expanded into an integer.
_NUMBER_PATTERN = re.compile(
    r"[+-]?(\d{1,2000}/\d{1,2000}|(\d{1,2000}\.?\d{0,2000}|\.\d{1,2000})([eE][+-]?\d{1,3})?)"
)


def to_exact_number(name: str, value: Any) -> Any:
    """Return `value` as a Fraction, or unchanged if it is an irrational SymPy number.

    Text such as "3/10" or "0.3" is parsed, never evaluated. A float is converted to its binary value.

    >>> to_exact_number("p", "0.3")
    Fraction(3, 10)
    """
    try:
        if isinstance(value, str):
            if _NUMBER_PATTERN.fullmatch(value.strip()):
                return Fraction(value)
        elif isinstance(value, numbers.Rational):
            return Fraction(int(value.numerator), int(value.denominator))
        elif isinstance(value, float | np.floating | Decimal):
            return Fraction(*value.as_integer_ratio())  # type: ignore[union-attr]  # absent from the stub
        elif type(value).__name__ in ("mpf", "Float") and abs(value) < math.inf:  # from mpmath or SymPy
            sign, mantissa, exponent, _ = value._mpf_
            return (-1) ** sign * int(mantissa) * Fraction(2) ** exponent
        elif getattr(value, "is_number", False) and value.is_real:
            return value
    except ValueError, OverflowError, ZeroDivisionError:
        pass
    raise InputError(f"{name} must be a finite real number, written like 0.3 or 3/10; got {value!r}")


def validate_number(name: str, value: object, low: Any, high: Any, *, closed: bool = False) -> Any:
    """Return `value` as an exact number in (low, high), or in (low, high] if `closed`.

    A float that is the rounding of a simple fraction is converted to that fraction, so that p = 0.7 and
    p = 7/10 lie on the same side of a boundary.
    """
    requirement = f"{name} must lie in ({low}, {high}{']' if closed else ')'}"
    try:
        number = to_exact_number(name, value)
    except InputError:
        raise InputError(f"{requirement}, written like 0.3 or 3/10; got {value!r}") from None
    if isinstance(value, float) and float(simple_fraction := number.limit_denominator(10**6)) == value:
        number = simple_fraction
    if not (low < number < high or (closed and number == high)):
        raise InputError(f"{requirement}; got {value}")
    return number


def validate_tau(tau: Any) -> Any:
    """Return the τ of min(|β|, τ) as an exact number, or `math.inf` for the plain l1 objective."""
    if tau == "inf" if isinstance(tau, str) else np.ndim(tau) == 0 and tau == math.inf:
        return math.inf
    try:
        return validate_number("tau", tau, 1 / MAX_TAU, MAX_TAU)
    except InputError:
        message = f"tau must be inf, or lie between {1 / MAX_TAU:g} and {MAX_TAU:g}; got {tau!r}"
        raise InputError(message) from None


def validate_integer(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int in [low, high]."""
    try:
        number = to_exact_number(name, value)
    except InputError:
        number = None
    if isinstance(value, bool) or number is None or number != int(number) or not low <= number <= high:
        raise InputError(f"{name} must be an integer from {low} to {high:,}; got {value!r}")
    return int(number)


def validate_array(name: str, value: Any, ndim: int) -> Array:
    """Return `value` as a non-empty array of `ndim` dimensions, without converting its entries."""
    if np.ma.is_masked(value):
        raise InputError(f"{name} has a masked entry at {format_index(np.argwhere(value.mask)[0])}")
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths") from None
    if array.dtype.kind == "U":  # NumPy would convert the floats of a mixed list to text
        array = np.asarray(value, dtype=object)
    elif array.dtype.kind == "f" and not isinstance(value, np.ndarray) and (abs(array) >= 2**53).any():
        # NumPy rounds large integers that are mixed with floats, or that need both int64 and uint64.
        objects = np.array(value.astype(object) if hasattr(value, "columns") else value, dtype=object)
        if any(isinstance(entry, numbers.Integral) for entry in objects[abs(array) >= 2**53]):
            array = objects
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    if array.ndim != ndim:
        raise InputError(f"{name} must be a {('vector', 'matrix')[ndim - 1]}; its shape is {array.shape}")
    return array


def format_index(index: Any) -> str:
    """Format a zero-based index for a message, counting from 1: "entry 3" or "row 1, column 2"."""
    labels = ("entry",) if len(index) == 1 else ("row", "column")
    return ", ".join(f"{label} {i + 1}" for label, i in zip(labels, index, strict=True))


def validate_real_array(name: str, value: object, ndim: int) -> Floats:
    """Return `value` as finite float64. The result may share memory with `value`: do not write to it."""
    array = validate_array(name, value, ndim)
    if array.dtype.kind == "c":
        if array.imag.any():
            raise InputError(f"{name} has a complex number at {format_index(np.argwhere(array.imag)[0])}")
        array = array.real
    if array.dtype.kind not in "biuf":
        array = _convert_objects_to_floats(name, array)
    array = array.astype(np.float64, copy=False)
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name} has {array[tuple(index)]} at {format_index(index)}")
    return array


def _convert_objects_to_floats(name: str, array: Array) -> Floats:
    entries = array.ravel().tolist()
    floats: dict[int, float] = {}
    for flat_index, entry in enumerate(entries):
        if id(entry) not in floats:
            try:
                number = entry if isinstance(entry, float) else to_exact_number(name, entry)
                floats[id(entry)] = float(number)
                if number != 0 and not floats[id(entry)]:
                    raise OverflowError
            except InputError, OverflowError:
                index = format_index(np.unravel_index(flat_index, array.shape))
                raise InputError(
                    f"{name} has {entry!r} at {index}, which is not a real number in the range of floats"
                ) from None
    return np.array([floats[id(entry)] for entry in entries]).reshape(array.shape)


def validate_square_array(name: str, value: object, K: int | None = None) -> Array:
    """Return a K×K array without converting its entries; K=None allows any size from 2 to MAX_ATOMS."""
    array = validate_array(name, value, 2)
    row_count, column_count = array.shape
    if row_count != column_count:
        raise InputError(f"{name} must be square; it is {row_count}×{column_count}")
    if K is not None and row_count != K:
        raise InputError(f"{name} is {row_count}×{row_count}, but K = {K}")
    if not 2 <= row_count <= MAX_ATOMS:
        raise InputError(f"{name} is {row_count}×{row_count}; K must be from 2 to {MAX_ATOMS:,}")
    return array


def validate_square_matrix(name: str, value: object, K: int | None = None) -> Floats:
    """Return a K×K array of finite floats."""
    return validate_real_array(name, validate_square_array(name, value, K), 2)


def format_size(count: int) -> str:
    """Format an integer of any size for a message."""
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.2e}"
