"""The values of a check's variables: listed as cases, and converted to floats or to exact numbers."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from theory.core.errors import InputError
from theory.core.validation import to_exact_number

type Case = Mapping[str, Any]
type Arithmetic = Callable[[Any], Any]
"""Converts one number to the type that a check computes with."""

MAX_EXACT_MAGNITUDE = 10_000
"""Above this, an exponent or the argument of a factorial is too large for exact arithmetic."""


def grid(**values: Iterable[Any]) -> list[Case]:
    """Return every combination of the values, as cases.

    Parameters
    ----------
    **values : iterable
        The values that each variable takes.

    Returns
    -------
    list of dict
        The cases, with the last variable changing fastest.

    Examples
    --------
    >>> from verify import grid
    >>> grid(K=[3, 4], p=["1/2"])
    [{'K': 3, 'p': '1/2'}, {'K': 4, 'p': '1/2'}]
    """
    return [
        dict(zip(values, combination, strict=True)) for combination in itertools.product(*values.values())
    ]


def to_float(number: Any) -> Any:
    """Convert `number` to a float, unless it is an int."""
    return number if isinstance(number, int) else float(number)


def to_short_fraction(number: float) -> Fraction:
    """Return a fraction with a denominator up to 1000 that rounds to `number`, or else its decimal."""
    fraction = Fraction(number).limit_denominator(1000)
    return fraction if float(fraction) == number else Fraction(repr(float(number)))


def to_exact(number: object) -> sympy.Expr:
    """Convert `number` to SymPy. A float stands for the short fraction or the decimal that rounds to it.

    >>> to_exact(1 / 3), to_exact(0.6)
    (1/3, 3/5)
    """
    if isinstance(number, float) and np.isfinite(number):
        number = to_short_fraction(number)
    return sympy.sympify(number, strict=True)


def convert_numbers(value: Any, arithmetic: Arithmetic) -> Any:
    """Apply `arithmetic` to a number, to text such as "3/10", or to an array. Return others unchanged."""
    if isinstance(value, str):
        with suppress(InputError):
            value = to_exact_number("a case", value)
    if isinstance(value, np.ndarray | np.generic):
        if arithmetic is to_float and value.dtype.kind == "f" and value.ndim:
            return value
        value = value.tolist()
    if isinstance(value, list):
        array = np.array([convert_numbers(entry, arithmetic) for entry in value])
        return array.astype(float) if array.dtype.kind == "i" else array
    is_number = isinstance(value, int | float | Fraction) or getattr(value, "is_number", False)
    return arithmetic(value) if is_number and not isinstance(value, bool) else value


def format_variable(value: object) -> Any:
    """Format a variable's value for a table."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [format_variable(entry) for entry in value]
    if isinstance(value, float) and np.isfinite(value) and float(f"{value:.6g}") != value:
        fraction = to_short_fraction(value)
        return str(fraction) if 1 < fraction.denominator <= 12 else value
    return value if isinstance(value, int | float | str) else str(value)
