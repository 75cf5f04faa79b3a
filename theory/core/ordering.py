"""Comparison of exact SymPy numbers in ball arithmetic. SymPy's own comparisons use floating point."""

from collections.abc import Sequence

from theory.core.arrays import Expr


def compute_sign(number: Expr) -> int | None:
    """Return -1, 0 or 1, or None if 3,000 digits cannot distinguish `number` from zero."""
    if number.is_Rational:
        return int(number.p > 0) - int(number.p < 0)
    from theory.core.balls import set_working_digits, to_ball

    for digits in (30, 300, 3000):
        with set_working_digits(digits):
            enclosure = to_ball(number)
        if enclosure > 0 or enclosure < 0:
            return 1 if enclosure > 0 else -1
    return 0 if number.expand() == 0 else None


def find_max_index(numbers: Sequence[Expr]) -> int | None:
    """Return the index of the first maximum, or None if two of the numbers cannot be compared."""
    maximum, *others = dict.fromkeys(numbers)
    for number in others:
        if (sign := compute_sign(number - maximum)) is None:
            return None
        if sign > 0:
            maximum = number
    return numbers.index(maximum)
