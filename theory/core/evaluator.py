"""Evaluate SymPy expressions in Arb's balls, or in exact fractions where the operands allow it.

A result contains the true value at every point of the argument balls. It is NaN if the expression may be
undefined, or not real, at one of them.
"""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import ClassVar

import sympy
from flint import acb, arb, fmpq

type Number = fmpq | arb
type Functions = Mapping[type, Callable[..., Number]]
type Signs = frozenset[int]
"""The signs, among -1, 0 and 1, that a number may have."""

ANY_SIGN: Signs = frozenset({-1, 0, 1})
POSITIVE: Signs = frozenset({1})
NEGATIVE: Signs = frozenset({-1})
NAN = arb.nan()
MAX_EXACT_BITS = 50_000
"""A power or a factorial with more bits than this is computed as a ball."""
MAX_ORDER = 400
"""The bound on the order of a polygamma function, and on the terms of an exact binomial or harmonic."""


class UnsupportedTermError(TypeError):
    """The evaluator has no method for a term, which may still be defined."""


def get_possible_signs(x: Number) -> Signs:
    if isinstance(x, arb) and not x.is_finite():
        return ANY_SIGN
    if x > 0:
        return POSITIVE
    if x < 0:
        return NEGATIVE
    return frozenset({0, -int(not x >= 0), int(not x <= 0)})


def _to_integer(x: Number) -> int | None:
    """Return `x` as an int, or None if it is not exactly an integer or is a ball above 2⁶⁴."""
    if isinstance(x, fmpq):
        return int(x.p) if x.q == 1 else None
    return int(x.fmpz()) if x.is_integer() and abs(x) < 2**64 else None


def _compute_hull(numbers: list[Number]) -> Number:
    return reduce(lambda a, b: arb(a).union(b), numbers)


def compute_power(base: Number, exponent: Number, *, ignore_undefined: bool = False) -> Number:
    """Compute base**exponent. With `ignore_undefined`, a root ignores the negative part of `base`."""
    if isinstance(base, fmpq) and isinstance(exponent, fmpq):
        if 1 < exponent.q < 100 and base >= 0:
            root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
            if root**exponent.q == base:
                base, exponent = root, fmpq(exponent.p)
        if exponent.q == 1 and base.height_bits() * abs(exponent.p) < MAX_EXACT_BITS:
            return base**exponent.p
    ball, power = arb(base), arb(exponent)
    if ball.is_finite() and ball.contains(0) and power > 0:  # Arb's own power of such a ball may be NaN
        bound = ball.abs_upper() ** power
        if power.is_integer() and not (power / 2).is_integer():
            return bound.union(-bound)
        is_root = isinstance(exponent, fmpq) and exponent.q > 1
        if power.is_integer() or ball >= 0 or (ignore_undefined and is_root):
            return bound.union(0).nonnegative_part()
    return NAN if ball.is_nan() else ball**power


def compute_floor(x: Number) -> Number:
    if isinstance(x, fmpq):
        return fmpq(x.floor())
    if not abs(x) < arb(2) ** MAX_EXACT_BITS:
        return NAN
    low, high = x.lower().floor(), x.upper().floor()
    return low.fmpq() if low.is_exact() and low == high else low.union(high)


def _compute_maximum(*numbers: Number) -> Number:
    return reduce(lambda a, b: a if a >= b else b if b >= a else arb(a).max(b), numbers)


def _compute_gamma(x: Number) -> Number:
    if isinstance(x, fmpq) and x.q == 1 and 0 < x < MAX_EXACT_BITS // 12:
        return fmpq(math.factorial(int(x.p) - 1))
    return arb(x).gamma()


def _compute_binomial(n: Number, k: Number) -> Number:
    if (count := _to_integer(k)) is None or count >= MAX_ORDER or arb(n).is_nan():
        return arb(n + 1).gamma() * arb(k + 1).rgamma() * arb(n - k + 1).rgamma()
    result: Number = fmpq(int(count >= 0))
    for i in range(count):
        result = result * (n - i) / (i + 1)
    return result


def _compute_polygamma(order: Number, x: Number) -> Number:
    if (count := _to_integer(order)) is None or not 0 <= count < MAX_ORDER:
        raise UnsupportedTermError(f"polygamma has order {order}; expected an integer below {MAX_ORDER}")
    return acb(arb(x)).polygamma(count).real if count else arb(x).digamma()


def _compute_harmonic(n: Number, order: Number | None = None) -> Number:
    order = fmpq(1) if order is None else order
    if isinstance(n, fmpq) and n.q == 1 and 0 <= n < MAX_ORDER and not arb(order).is_nan():
        terms: list[Number] = [fmpq(0), *(compute_power(fmpq(k + 1), -order) for k in range(int(n.p)))]
        return reduce(lambda a, b: a + b, terms)
    if order == 1:
        return arb(n + 1).digamma() + arb.const_euler()
    return arb(order).zeta() - arb(order).zeta(arb(n + 1))


def _wrap_arb_method(name: str) -> Callable[[Number], Number]:
    method = getattr(arb, name)

    def apply_method(x: Number) -> Number:
        result: arb = NAN if (ball := arb(x)).is_nan() else method(ball)
        return result.fmpq() if result.is_zero() or result == 1 else result

    return apply_method


def build_step_functions(
    floor: Callable[[Number], Number], get_signs: Callable[[Number], Collection[int]]
) -> Functions:
    """Build the discontinuous functions from `floor` and `get_signs`, which decide the value at a jump."""

    def select_by_sign(x: Number, negative: Number, zero: Number, positive: Number) -> Number:
        branches = (zero, positive, negative)
        return NAN if arb(x).is_nan() else _compute_hull([branches[sign] for sign in get_signs(x)])

    return {
        sympy.sign: lambda x: select_by_sign(x, fmpq(-1), fmpq(0), fmpq(1)),
        sympy.Heaviside: lambda x, at_zero: select_by_sign(x, fmpq(0), at_zero, fmpq(1)),
        sympy.KroneckerDelta: lambda i, j: select_by_sign(i - j, fmpq(0), fmpq(1), fmpq(0)),
        sympy.floor: floor,
        sympy.ceiling: lambda x: -floor(-x),
        sympy.frac: lambda x: x - floor(x),
        sympy.Mod: lambda a, b: a - b * floor(a / b),
    }


_ARB_METHODS = """exp sin cos tan cot sec csc sinc asin acos atan sinh cosh tanh coth sech csch
asinh acosh atanh erf erfc erfi erfinv erfcinv"""
_compute_log = _wrap_arb_method("log")
FUNCTIONS: Functions = {
    **{getattr(sympy, name): _wrap_arb_method(name) for name in _ARB_METHODS.split()},
    **build_step_functions(compute_floor, get_possible_signs),
    type(sympy.pi): arb.pi,
    type(sympy.E): arb.const_e,
    type(sympy.EulerGamma): arb.const_euler,
    type(sympy.Catalan): arb.const_catalan,
    type(sympy.GoldenRatio): lambda: (1 + arb(5).sqrt()) / 2,
    type(sympy.oo): arb.pos_inf,
    type(-sympy.oo): arb.neg_inf,
    sympy.Add: lambda *terms: reduce(operator.add, terms),
    sympy.Mul: lambda *factors: reduce(operator.mul, factors),
    sympy.Pow: compute_power,
    sympy.Abs: lambda x: abs(x).nonnegative_part() if isinstance(x, arb) else abs(x),
    sympy.conjugate: lambda x: x,
    sympy.Max: _compute_maximum,
    sympy.Min: lambda *numbers: -_compute_maximum(*(-x for x in numbers)),
    sympy.log: lambda x, base=None: _compute_log(x) if base is None else _compute_log(x) / arb(base).log(),
    sympy.atan2: lambda y, x: NAN if arb(x).is_nan() or arb(y).is_nan() else arb.atan2(arb(y), arb(x)),
    sympy.gamma: _compute_gamma,
    sympy.loggamma: _wrap_arb_method("lgamma"),
    sympy.polygamma: _compute_polygamma,
    sympy.factorial: lambda n: _compute_gamma(n + 1),
    sympy.binomial: _compute_binomial,
    sympy.beta: lambda a, b: _compute_gamma(a) * _compute_gamma(b) * arb(a + b).rgamma(),
    sympy.harmonic: _compute_harmonic,
    sympy.zeta: lambda s, a=1: arb(s).zeta(arb(a)),
    sympy.LambertW: _wrap_arb_method("lambertw"),
    sympy.besselj: lambda order, x: arb(x).bessel_j(order),
    sympy.besseli: lambda order, x: arb(x).bessel_i(order),
}


class Evaluator:
    """Evaluates expressions at given `values` of their symbols, and caches each subexpression.

    A subclass may change its `functions`, keep rational constants as fractions, list the `nan_errors` that
    give NaN instead of propagating, and decide the conditions of a Piecewise.

    >>> Evaluator({}).evaluate(sympy.binomial(-2, 3, evaluate=False)) == -4
    True
    """

    functions: ClassVar[Functions] = FUNCTIONS
    keeps_fractions: ClassVar[bool] = False
    max_terms: ClassVar[int] = 10_000
    nan_errors: ClassVar[tuple[type[Exception], ...]] = (ZeroDivisionError,)

    def __init__(self, values: Mapping[sympy.Expr, Number]) -> None:
        self._values, self._cache = values, dict(values)

    def evaluate(self, term: sympy.Expr) -> Number:
        """Return a number that contains `term`, or raise UnsupportedTermError."""
        if (value := self._cache.get(term)) is None:
            try:
                value = self._compute_term(term)
            except self.nan_errors:
                value = NAN
            self._cache[term] = value
        return value

    def decide_condition(self, condition: sympy.Basic, /) -> bool | None:
        """Return the truth value of a SymPy `condition`, or None if the balls leave it undecided."""
        raise UnsupportedTermError(f"Arb cannot decide the condition {condition}")

    def _convert_fraction(self, fraction: fmpq) -> Number:
        return fraction if self.keeps_fractions else arb(fraction)

    def _compute_term(self, term: sympy.Expr) -> Number:
        if term.is_Rational:
            return self._convert_fraction(fmpq(term.p, term.q))
        if function := self.functions.get(type(term)):
            return function(*map(self.evaluate, term.args))
        if isinstance(term, sympy.Piecewise):
            return self._compute_piecewise(term)
        if isinstance(term, sympy.Sum | sympy.Product):
            return self._compute_sum_or_product(term)
        raise UnsupportedTermError(f"Arb cannot evaluate {type(term).__name__}")

    def _compute_piecewise(self, term: sympy.Expr) -> Number:
        branches = []
        for value, condition in term.args:
            if (applies := self.decide_condition(condition)) is not False:
                branches.append(self.evaluate(value))
            if applies:
                break
        if not branches:
            raise UnsupportedTermError("No condition of the Piecewise holds")
        return _compute_hull(branches)

    def _compute_sum_or_product(self, term: sympy.Expr) -> Number:
        *inner_limits, (index, *limits) = term.limits
        body = term.func(term.function, *inner_limits) if inner_limits else term.function
        low, high = (_to_integer(self.evaluate(limit)) for limit in limits)
        if low is None or high is None:
            raise UnsupportedTermError(f"The limits of {index} are not exact integers")
        if high - low >= self.max_terms:
            raise UnsupportedTermError(f"{index} takes more than the maximum of {self.max_terms} values")
        is_sum = isinstance(term, sympy.Sum)
        result: Number = fmpq(int(not is_sum))
        for k in range(low, high + 1):
            value = type(self)({**self._values, index: self._convert_fraction(fmpq(k))}).evaluate(body)
            result = result + value if is_sum else result * value
        return result
