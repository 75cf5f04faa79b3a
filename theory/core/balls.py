"""Conversion of exact numbers to balls (python-flint's `arb`), and their working precision."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Rational
from typing import Any

import flint
import numpy as np

from theory.core.arrays import Array
from theory.core.errors import InputError

_precision_lock = threading.RLock()


def _replace_precision_lock() -> None:
    """Replace the lock in a forked process, where the thread that holds it may not exist."""
    global _precision_lock
    _precision_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_precision_lock)


@contextmanager
def set_working_digits(digits: int) -> Iterator[None]:
    """Set the precision of balls to `digits` decimal digits within a context.

    python-flint keeps one precision for the whole process, so the context holds a lock.
    """
    with _precision_lock, flint.ctx.workdps(digits):
        yield


def to_ball(number: object) -> Any:
    """Return a ball that contains an int, a float, a Fraction or a SymPy number."""
    if isinstance(number, int | float | flint.arb):
        return flint.arb(number)
    if isinstance(number, Rational):
        return flint.arb(flint.fmpq(int(number.numerator), int(number.denominator)))
    from theory.core.evaluator import Evaluator  # imports SymPy, which the other numbers do not need

    try:
        return flint.arb(Evaluator({}).evaluate(number))
    except TypeError as error:
        raise InputError(f"{number} cannot be enclosed exactly: {error}") from None


def to_balls(numbers: object) -> Array:
    """Return an array with a ball for each entry of `numbers`."""
    result: Array = np.frompyfunc(to_ball, 1, 1)(np.asarray(numbers, dtype=object))
    return result


def enclose_closed_form(exact: Any) -> tuple[Any, Any]:
    """Return a SymPy number and its ball. A ratio of equal sums becomes 1, the threshold of the verdicts."""
    enclosure = to_ball(exact)
    if enclosure.contains(1) and not exact.is_Rational:
        numerator, denominator = exact.as_numer_denom()
        if (numerator - denominator).expand() == 0:
            return numerator / numerator, to_ball(1)
    return exact, enclosure
