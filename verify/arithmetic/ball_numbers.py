"""Arb balls that NumPy code and SymPy formulas can compute with.

A side written for floats is called again on these, which measures its rounding error. A BallNumber cannot be
converted to a float, so code that would lose its digits raises TypeError instead.
"""

import math
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sympy
from flint import arb

from theory.core.balls import set_working_digits, to_ball
from theory.core.evaluator import FUNCTIONS, Evaluator, Functions, Number, build_step_functions, compute_floor
from verify.arithmetic.variables import to_short_fraction

FLOAT_RELATIVE_ERROR = 2.0**-43
"""The error assumed for a float operand, which may itself be the result of a long computation."""


@dataclass
class Computation:
    """`is_rigorous` stays true until an operand is a float, or overlapping balls are treated as equal.

    `deferred_error` comes from a failed sum or product. The next operation raises it.
    """

    is_rigorous: bool = True
    deferred_error: Exception | None = None


_current_computation: ContextVar[Computation | None] = ContextVar("computation", default=None)


@contextmanager
def start_computation(digits: int) -> Iterator[Computation]:
    """Compute with BallNumbers of `digits` decimal digits within a context."""
    token = _current_computation.set(computation := Computation())
    try:
        with set_working_digits(digits):
            yield computation
        if computation.deferred_error:
            raise computation.deferred_error
    finally:
        _current_computation.reset(token)


def _mark_nonrigorous() -> None:
    if computation := _current_computation.get():
        computation.is_rigorous = False


def _resolve_floor(x: Number) -> Number:
    """Return the floor of `x`. A narrow ball that contains an integer is treated as that integer."""
    if not isinstance(x, arb) or x.is_exact() or not x.contains_integer() or x.rad() > 0.25:
        return compute_floor(x)
    _mark_nonrigorous()
    return (x.mid() + 0.5).mid().floor()


def _resolve_sign(x: arb) -> int:
    """Return the sign of `x`. A ball that contains 0 is treated as 0."""
    if x.contains(0) and not x.is_exact():
        _mark_nonrigorous()
    return int(x > 0) - int(x < 0)


def _compare_balls(left: arb, right: arb) -> int:
    if (difference := left - right).is_nan():
        raise ArithmeticError(f"Cannot compare {left} with {right}: their difference is NaN")
    return _resolve_sign(difference)


class _TieBreakingEvaluator(Evaluator):
    """Accepts floats, and treats overlapping balls as equal in a condition and at a discontinuity."""

    functions: ClassVar[Functions] = {
        **FUNCTIONS,
        **build_step_functions(_resolve_floor, lambda x: [_resolve_sign(arb(x))]),
    }

    def _compute_term(self, term: sympy.Expr) -> Number:
        is_ufunc = isinstance(term, sympy.digamma) or str(type(term).__module__).startswith("sympy.codegen.")
        if is_ufunc and (ufunc := _UFUNCS.get(type(term).__name__)):
            return arb(ufunc(*(arb(self.evaluate(argument)) for argument in term.args)))
        return _convert_operand(term) if term.is_Float else super()._compute_term(term)

    def decide_condition(self, condition: sympy.Basic, /) -> bool:
        if condition.is_Relational:
            sign = _compare_balls(arb(self.evaluate(condition.lhs)), arb(self.evaluate(condition.rhs)))
            return bool(condition.func(sign, 0))
        parts = [self.decide_condition(part) for part in condition.args]
        return bool(condition.func(*parts) if parts else condition)


_ALIASES = {"power": "Pow", "float_power": "Pow", "absolute": "Abs", "fabs": "Abs", "remainder": "Mod"}
_ALIASES |= {"maximum": "Max", "minimum": "Min", "ceil": "ceiling", "gammaln": "loggamma"}
_ALIASES |= {"jv": "besselj", "iv": "besseli"}
_ALIASES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
_UFUNCS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: function for kind, function in _TieBreakingEvaluator.functions.items()},
    **{alias: _TieBreakingEvaluator.functions[getattr(sympy, name)] for alias, name in _ALIASES.items()},
    **{name: getattr(arb, name) for name in ("sqrt", "expm1", "log1p", "digamma")},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": lambda x, y: _resolve_floor(x / y),
    "negative": operator.neg,
    "positive": operator.pos,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "hypot": lambda x, y: (x * x + y * y).sqrt(),
    "log2": lambda x: x.log() / arb(2).log(),
    "log10": lambda x: x.log() / arb(10).log(),
    "logaddexp": lambda x, y: (x.exp() + y.exp()).log(),
    # Unlike SymPy's binomial, SciPy's is undefined for a negative integer n.
    "binom": lambda n, k: (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    "psi": arb.digamma,
    "ndtr": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
}
"""Functions of balls, under the names of NumPy's and SciPy's ufuncs."""


def _enclose_operand(number: Any) -> arb:
    """Return the ball of an operand. That of a float with over 24 bits covers FLOAT_RELATIVE_ERROR."""
    if isinstance(number, BallNumber):
        return number.ball
    if isinstance(number, sympy.Float | float | np.floating):
        value = float(number)
        is_short = not math.isfinite(value) or (math.frexp(value)[0] * 2**24).is_integer()
        return arb(value) if is_short else arb(value, abs(value) * FLOAT_RELATIVE_ERROR)
    if isinstance(number, arb | numbers.Rational | np.bool_):
        return arb(to_ball(int(number) if isinstance(number, np.bool_) else number))
    if isinstance(number, sympy.Expr):
        return arb(_TieBreakingEvaluator({}).evaluate(number))
    raise TypeError(f"{type(number).__name__} is not a real number")


def _convert_operand(number: object) -> arb:
    if isinstance(number, sympy.Float | float | np.floating):
        _mark_nonrigorous()
    return _enclose_operand(number)


def _make_operator(ufunc_name: str, *, reflected: bool = False) -> Callable[..., Any]:
    function = _UFUNCS[ufunc_name]

    def apply_operator(*operands: Any) -> object:
        if isinstance(operands[-1], np.ndarray):
            return np.frompyfunc(lambda entry: apply_operator(operands[0], entry), 1, 1)(operands[-1])
        computation = _current_computation.get()
        try:
            if computation and computation.deferred_error:
                raise computation.deferred_error
            result = function(*map(_convert_operand, operands[::-1] if reflected else operands))
            return BallNumber(result if isinstance(result, arb) else arb(result))
        except Exception as error:
            if not (computation and ufunc_name in ("multiply", "add")):
                raise
            # If an entry's product raises, NumPy's `@` frees the entry before it twice, and Python crashes.
            computation.deferred_error = error
            return BallNumber(arb.nan())

    return apply_operator


def _make_operator_pair(ufunc_name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _make_operator(ufunc_name), _make_operator(ufunc_name, reflected=True)


def _make_comparison(relation: Callable[[int, int], bool]) -> Callable[..., Any]:
    def compare_operands(self: BallNumber, other: object) -> object:
        if isinstance(other, np.ndarray):
            return np.vectorize(lambda entry: compare_operands(self, entry), otypes=[bool])(other)
        return relation(_compare_balls(self.ball, _enclose_operand(other)), 0)

    return compare_operands


class BallNumber:
    """A real number as a ball, with Python's operators and NumPy's and SciPy's elementary functions.

    >>> with start_computation(80):
    ...     x = to_ball_number(1e-10)
    ...     (1 - np.cos(x)) / x**2 < 0.5
    True
    """

    __slots__ = ("ball",)
    _op_priority = 100.0  # SymPy then leaves mixed arithmetic to this class

    def __init__(self, ball: arb) -> None:
        self.ball = ball

    __add__, __radd__ = _make_operator_pair("add")
    __sub__, __rsub__ = _make_operator_pair("subtract")
    __mul__, __rmul__ = _make_operator_pair("multiply")
    __truediv__, __rtruediv__ = _make_operator_pair("divide")
    __floordiv__, __rfloordiv__ = _make_operator_pair("floor_divide")
    __mod__, __rmod__ = _make_operator_pair("remainder")
    __pow__, __rpow__ = _make_operator_pair("power")
    __neg__, __pos__, __abs__ = map(_make_operator, ("negative", "positive", "absolute"))
    __floor__, __ceil__ = map(_make_operator, ("floor", "ceil"))
    __lt__, __le__, __eq__ = map(_make_comparison, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_make_comparison, (operator.gt, operator.ge, operator.ne))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        if not self.ball.is_integer():
            raise TypeError(f"{self} is not an exact integer")
        return int(self.ball.fmpz())

    def __float__(self) -> float:
        raise TypeError(f"Converting {self} to a float would lose its precision")

    def __repr__(self) -> str:
        return self.ball.str(20)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Return the method that NumPy calls to apply the ufunc `name` to an array of objects."""
        if name not in _UFUNCS:
            raise AttributeError(name)
        return lambda *others: _make_operator(name)(self, *others)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
        arrays = [np.asarray(operand, object) for operand in inputs]
        if method == "__call__" and ufunc.__name__ in _UFUNCS and not options:
            return np.frompyfunc(_make_operator(ufunc.__name__), len(inputs), 1)(*arrays)
        return getattr(ufunc, method)(*arrays, **options)


def to_ball_number(number: object) -> BallNumber:
    """Convert a variable to a BallNumber. A float stands for the short fraction that rounds to it."""
    if isinstance(number, float) and math.isfinite(number):
        number = to_short_fraction(number)
    return BallNumber(_enclose_operand(number))


def to_widened_ball_number(number: object) -> BallNumber:
    """Convert a variable to a BallNumber that also covers the rounding of a float with over 12 digits."""
    if isinstance(number, float) and float(f"{number:.12g}") != number:
        return BallNumber(_enclose_operand(number))
    return to_ball_number(number)


def evaluate_in_balls(formula: sympy.Basic, values: Mapping[sympy.Expr, object]) -> Any:
    """Evaluate a SymPy expression, matrix or relation in BallNumbers; TypeError if Arb has no method."""
    if isinstance(formula, sympy.MatrixBase):
        return np.array([[evaluate_in_balls(entry, values) for entry in row] for row in formula.tolist()])
    evaluator = _TieBreakingEvaluator({symbol: _convert_operand(x) for symbol, x in values.items()})
    if isinstance(formula, sympy.Expr):
        return BallNumber(arb(evaluator.evaluate(formula)))
    return evaluator.decide_condition(formula)
