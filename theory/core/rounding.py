"""Rounding of balls to the floats or mpmath numbers that a Bracket holds."""

import math
from contextlib import AbstractContextManager
from typing import Any

import mpmath
import numpy as np

from theory.core.arrays import Array, Expr
from theory.core.balls import enclose_closed_form, set_working_digits, to_ball

GUARD_DIGITS = 25


def set_target_digits(target_digits: float, factor: int = 1) -> AbstractContextManager[None]:
    return set_working_digits(factor * (math.ceil(target_digits) + GUARD_DIGITS))


def enclose_to_digits(exact: Expr, target_digits: float) -> tuple[Expr, Any]:
    """Repeat `enclose_closed_form` at increasing precision, since terms that cancel need more bits."""
    for factor in (1, 4, 16, 64):
        with set_target_digits(target_digits, factor):
            exact, ball = enclose_closed_form(exact)
        if ball.is_exact() or ball.rel_accuracy_bits() > 3.33 * max(target_digits, 17):
            break
    return exact, ball


def _round_to_float(point: Any, direction: float) -> float:
    nearest = float(point)
    is_inside = nearest < point if direction > 0 else nearest > point
    return math.nextafter(nearest, direction) if is_inside else nearest


def _to_mpmath(point: Any) -> mpmath.mpf:
    """Convert the midpoint of a ball without losing any bit."""
    if not (point := to_ball(point)).is_finite():
        return mpmath.mpf(float(point))
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(*map(int, point.mid().man_exp())))


def round_outward(lower: Any, upper: Any, *, as_mpmath: bool) -> tuple[Any, Any, Any]:
    """Return a number below the ball `lower`, a number above the ball `upper`, and their midpoint."""
    lower, upper = to_ball(lower).lower(), to_ball(upper).upper()
    value = (lower + upper) / 2 if upper.is_finite() else lower
    if as_mpmath:
        return _to_mpmath(lower), _to_mpmath(upper), _to_mpmath(value)
    return _round_to_float(lower, -math.inf), _round_to_float(upper, math.inf), float(value)


def round_witness(witness: Array | None, *, as_mpmath: bool) -> Array | None:
    if witness is None:
        return None
    return np.asarray(np.frompyfunc(_to_mpmath, 1, 1)(witness)) if as_mpmath else witness.astype(float)
