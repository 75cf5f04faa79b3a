"""Interval arithmetic by mpmath. Each operation is given its precision, so threads share no state."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import mpmath
from mpmath import libmp

from theory.core.validation import to_exact_number

type Interval = tuple[Any, Any, Any]
"""The lower end, the upper end and the point value."""
type RawFloat = tuple[int, int, int, int]
"""mpmath's sign, mantissa, exponent and bit count."""

FLOAT_BITS = 53
_OPERATIONS = {"add": libmp.mpi_add, "sub": libmp.mpi_sub, "mul": libmp.mpi_mul, "truediv": libmp.mpi_div}


def choose_bit_count(intervals: Iterable[Interval]) -> int:
    """Return the precision of a result. It exceeds FLOAT_BITS exactly when an end is an mpmath number."""
    bit_counts = [int(end.bc) for interval in intervals for end in interval if isinstance(end, mpmath.mpf)]
    return max(*bit_counts, 2 * FLOAT_BITS) if bit_counts else FLOAT_BITS


def to_interval(operand: object, bit_count: int) -> Interval:
    """Enclose a plain number. `bit_count` matters only if it is irrational."""
    number = to_exact_number("operand", operand)
    if hasattr(number, "denominator"):
        return number, number, number
    from theory.core.rounding import enclose_to_digits, round_outward, set_target_digits

    ball = enclose_to_digits(number, bit_count / 3)[1]
    with set_target_digits(bit_count / 3):
        return round_outward(ball, ball, as_mpmath=True)


def _to_raw(end: Any, bit_count: int, rounding_mode: str) -> Any:
    """Convert `end` to a `RawFloat`. Only a fraction needs rounding."""
    if hasattr(end, "_mpf_"):
        return end._mpf_
    if isinstance(end, float) or not math.isfinite(end):
        return libmp.from_float(float(end))
    number = end if isinstance(end, Fraction) else to_exact_number("an end", end)
    return libmp.from_rational(number.numerator, number.denominator, bit_count, rounding_mode)


def _round_to_float(raw: RawFloat, direction: float) -> float:
    """Round towards `direction`. This changes the value only outside the range of normal floats."""
    nearest: float = libmp.to_float(raw)
    is_inside = libmp.mpf_cmp(raw, libmp.from_float(nearest)) * direction > 0
    return math.nextafter(nearest, direction) if is_inside else nearest


def combine_intervals(operation: str, left: Interval, right: Interval, bit_count: int) -> Interval:
    """Apply the function of `operator` named `operation`, rounding outwards to `bit_count` bits."""
    ends = [(_to_raw(x[0], 2 * bit_count, "f"), _to_raw(x[1], 2 * bit_count, "c")) for x in (left, right)]
    if operation == "truediv" and right[0] <= 0 <= right[1]:
        raise ZeroDivisionError("the divisor is zero, or a bracket that contains zero")
    points = [(_to_raw(x[2], 2 * bit_count, "n"),) * 2 for x in (left, right)]
    (lower, upper), (value, _) = (_OPERATIONS[operation](*pair, bit_count) for pair in (ends, points))
    if bit_count > FLOAT_BITS:
        return mpmath.mp.make_mpf(lower), mpmath.mp.make_mpf(upper), mpmath.mp.make_mpf(value)
    return _round_to_float(lower, -math.inf), _round_to_float(upper, math.inf), libmp.to_float(value)
