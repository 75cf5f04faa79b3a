"""A number known to lie between two bounds, and the verdict that such bounds allow."""

import operator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, cast

from theory.core.arrays import Array, NumberInput
from theory.core.entries import to_sympy
from theory.core.errors import InputError


class Verdict(StrEnum):
    """Whether a dictionary is a sharp local minimum. The members are strings.

    Attributes
    ----------
    SHARP
        The upper end of the dual norm is below 1.
    NOT_SHARP
        Its lower end is at least 1, or the seminorm vanishes in some direction.
    UNDECIDED
        The bracket on the dual norm contains 1.

    Examples
    --------
    >>> from theory import Bracket, Verdict
    >>> str(Verdict.of(Bracket(0.9, 1.1, 1.0)))
    'undecided'
    """

    SHARP = "sharp"
    NOT_SHARP = "not_sharp"
    UNDECIDED = "undecided"

    @classmethod
    def of(cls, dual_norm: Bracket) -> Verdict:
        """Compare both ends of `dual_norm` with 1; its point value is ignored."""
        if dual_norm.upper < 1:
            return cls.SHARP
        return cls.NOT_SHARP if dual_norm.lower >= 1 else cls.UNDECIDED


class Guarantee(StrEnum):
    """How far the ends of a `Bracket` can be trusted. The members are strings, strongest first.

    Attributes
    ----------
    EXACT
        The number is a closed form, held in `Bracket.exact`, and the ends are its roundings.
    RIGOROUS
        Every error is bounded, and the arithmetic was done in balls.
    FLOATING_POINT
        The bounds are theorems, evaluated in floating point with an allowance for rounding.
    ESTIMATE
        Some error was estimated, not bounded, so the number could lie outside the ends.

    Examples
    --------
    >>> from theory import Guarantee
    >>> str(Guarantee.weakest("exact", "floating_point"))
    'floating_point'
    """

    EXACT = "exact"
    RIGOROUS = "rigorous"
    FLOATING_POINT = "floating_point"
    ESTIMATE = "estimate"

    @classmethod
    def weakest(cls, *guarantees: str) -> Guarantee:
        """Return the guarantee of a result that depends on results with all of `guarantees`."""
        return max(map(cls, guarantees), key=_GUARANTEES.index)


_GUARANTEES = tuple(Guarantee)


@dataclass(frozen=True, eq=False, repr=False)
class Bracket:
    """A number with lower <= number <= upper.

    Brackets can be added, subtracted, multiplied and divided, with each other and with numbers. The ends are
    rounded outwards, and the result has the weaker guarantee and no witness. `float` and a format such as
    ``f"{b:.3f}"`` give `value`.

    Attributes
    ----------
    lower, upper : float or mpmath.mpf
        The ends. They are mpmath numbers when `digits` was given.
    value : float or mpmath.mpf
        The best single estimate.
    exact : sympy.Expr or None
        The closed form, where one applies.
    witness : ndarray or None
        The point that attains the lower end of a supremum, or the upper end of an infimum.
    method : str
        The route taken.
    guarantee : {"exact", "rigorous", "floating_point", "estimate"}
        How far the ends can be trusted; see `Guarantee`. The default is the weakest.

    Examples
    --------
    >>> from theory import Bracket
    >>> b = Bracket.between(1.0, 2.0, method="example")
    >>> margin = 1 - b / 4
    >>> margin.lower, margin.upper, f"{margin:.2f}"
    (0.5, 0.75, '0.62')
    """

    lower: Any
    upper: Any
    value: Any
    exact: Any = None
    witness: Array | None = None
    method: str = ""
    guarantee: str = Guarantee.ESTIMATE

    def __post_init__(self) -> None:
        if self.guarantee not in _GUARANTEES:
            raise InputError(f"guarantee must be one of {', '.join(Guarantee)}; got {self.guarantee!r}")
        object.__setattr__(self, "guarantee", str(self.guarantee))

    @classmethod
    def between(
        cls,
        lower: Any,
        upper: Any,
        *,
        method: str,
        witness: Array | None = None,
        guarantee: str = Guarantee.ESTIMATE,
    ) -> Bracket:
        """Return the bracket whose value is the midpoint, or `lower` if `upper` is infinite."""
        value = lower if upper == float("inf") else lower + (upper - lower) / 2
        return cls(lower, upper, value, witness=witness, method=method, guarantee=guarantee)

    def __repr__(self) -> str:
        ends = ", ".join(f"{name}={_format_end(getattr(self, name))}" for name in ("lower", "upper", "value"))
        exact = self.exact if self.exact is None or self.has_short_formula else "<a long sum>"
        return f"Bracket({ends}, exact={exact}, method={self.method!r}, guarantee={self.guarantee!r})"

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        is_mpmath = hasattr(self.value, "context")
        return format(Decimal(_format_end(self.value)) if is_mpmath else float(self.value), spec)

    _op_priority = 100  # SymPy then defers `sqrt(2) * b` to __rmul__, and does not convert b to a float

    def __add__(self, other: Bracket | NumberInput) -> Bracket:
        return _apply_operator("add", self, other)

    def __sub__(self, other: Bracket | NumberInput) -> Bracket:
        return _apply_operator("sub", self, other)

    def __rsub__(self, other: NumberInput) -> Bracket:
        return _apply_operator("sub", other, self)

    def __mul__(self, other: Bracket | NumberInput) -> Bracket:
        return _apply_operator("mul", self, other)

    def __truediv__(self, other: Bracket | NumberInput) -> Bracket:
        return _apply_operator("truediv", self, other)

    def __rtruediv__(self, other: NumberInput) -> Bracket:
        return _apply_operator("truediv", other, self)

    def __neg__(self) -> Bracket:
        return 0 - self

    __radd__, __rmul__ = __add__, __mul__

    def __contains__(self, number: object) -> bool:
        return bool(self.lower <= number <= self.upper)

    @property
    def has_short_formula(self) -> bool:
        """Whether `exact` is set, and short enough to print."""
        return self.exact is not None and len(self.exact.atoms()) <= 40

    @property
    def relative_width(self) -> float:
        """(upper - lower) / upper; 0 when the ends are equal, and 1 when only the upper end is infinite."""
        if self.lower == self.upper:
            return 0.0
        if self.upper == float("inf"):
            return 1.0
        return float((self.upper - self.lower) / max(abs(self.lower), abs(self.upper)))


def _get_closed_form(operand: Any) -> Any:
    """Return the SymPy value of an operand, or None if it is a float or a Bracket without `exact`."""
    if isinstance(operand, Bracket):
        return operand.exact
    is_exact = hasattr(operand, "denominator") or (hasattr(operand, "is_Float") and not operand.is_Float)
    return to_sympy(operand) if is_exact else None


def _apply_operator(operation: str, *operands: object) -> Bracket:
    """Apply the function of `operator` named `operation` to two operands, at least one of them a Bracket."""
    from theory.core.intervals import choose_bit_count, combine_intervals, to_interval

    brackets = [operand for operand in operands if isinstance(operand, Bracket)]
    bit_count = choose_bit_count((b.lower, b.upper, b.value) for b in brackets)
    if any(isinstance(operand, str) for operand in operands):
        return cast(Bracket, NotImplemented)
    try:
        left, right = (
            (x.lower, x.upper, x.value) if isinstance(x, Bracket) else to_interval(x, 2 * bit_count)
            for x in operands
        )
    except InputError:
        return cast(Bracket, NotImplemented)
    lower, upper, value = combine_intervals(operation, left, right, bit_count)
    method = " and ".join(dict.fromkeys(b.method for b in brackets))
    guarantee = Guarantee.weakest(*(b.guarantee for b in brackets))
    forms = [*map(_get_closed_form, operands)] if all(b.exact is not None for b in brackets) else [None]
    if None not in forms:
        return Bracket(lower, upper, value, getattr(operator, operation)(*forms), None, method, guarantee)
    return Bracket(lower, upper, value, method=method, guarantee=Guarantee.weakest(guarantee, "rigorous"))


def _format_end(number: Any) -> str:
    """Format a float, or an mpmath number with all its digits regardless of the current precision."""
    if not hasattr(number, "context"):
        return repr(float(number))
    return str(number.context.nstr(number, max(17, int(number.bc * 0.30103))))
