"""Every type of number as an interval with its evidence, and comparisons that read only the endpoints."""

import math
import numbers
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import scipy
import sympy
from flint import arb

from numerics.simulation.monte_carlo import Estimate
from theory.core.bracket import Bracket, Verdict
from theory.core.errors import InputError
from theory.core.validation import to_exact_number
from verify.arithmetic.ball_numbers import BallNumber, evaluate_in_balls, start_computation
from verify.records import Evidence, Outcome

type Relation = Literal["<", "<=", "==", ">=", ">"]
type Endpoint = float | Fraction
RELATION_SYMBOLS = {"<": "<", "<=": "≤", "==": "=", ">=": "≥", ">": ">"}
DEFAULT_DIGITS = 50
MAX_BINARY_EXPONENT = 2**17
"""An endpoint beyond 2 to this power, or nearer to 0 than its inverse, is rounded outwards."""
MIN_ASSUMED_SKEWNESS = 5
"""A sample tends to understate its skewness. That of an exponential distribution is 2."""


@dataclass(frozen=True)
class Enclosure:
    """lower <= number <= upper, with the certainty of `evidence`. The endpoints are floats or Fractions.

    `exact` is the number itself where it is known, and `label` the text of a truth value or a verdict.
    """

    lower: Any
    upper: Any
    evidence: Evidence
    exact: Any = None
    label: str = ""

    @property
    def value(self) -> float:
        return round_to_float(self.midpoint)

    @property
    def midpoint(self) -> Any:
        if self.upper == math.inf or self.lower == self.upper:
            return self.lower
        return self.upper if self.lower == -math.inf else (self.lower + self.upper) / 2

    def to_numerical(self) -> Enclosure:
        """Return a copy whose evidence is no stronger than numerical."""
        return replace(self, evidence=Evidence.weakest([self.evidence, Evidence.NUMERICAL]))

    def format_cell(self) -> Any:
        """Format the number for a table."""
        if self.label:
            return self.label
        cell: dict[str, object] = {"value": self.value}
        if self.exact is not None and is_printable_within(self.exact, 60):
            return cell | {"exact": str(self.exact), "latex": sympy.latex(self.exact)}
        is_nonzero = self.lower > 0 or self.upper < 0
        if isinstance(self.midpoint, Fraction) and not 1e-300 < abs(self.midpoint) < 1e300 and is_nonzero:
            return f"{Context(prec=10).divide(*map(Decimal, self.midpoint.as_integer_ratio())):g}"
        if self.exact is not None:
            return cell
        if self.lower == self.upper:
            return self.value
        lower = math.nextafter(round_to_float(self.lower), -math.inf)
        return cell | {"lower": lower, "upper": math.nextafter(round_to_float(self.upper), math.inf)}


def is_printable_within(number: sympy.Expr, max_length: int) -> bool:
    """Return whether `number` prints in `max_length` characters. Python does not print huge integers."""
    has_huge_integer = any(max(abs(x.p), x.q) >= 10**max_length for x in number.atoms(sympy.Rational))
    return not has_huge_integer and len(str(number)) <= max_length


def round_to_float(number: Any) -> float:
    """Return the nearest float, which is infinite for a `number` beyond the range of floats."""
    if abs(number) > sys.float_info.max:
        return math.inf if number > 0 else -math.inf
    return float(number)


def enclose_number(number: Any, *, exactly: bool = False, digits: int = DEFAULT_DIGITS) -> Enclosure:
    """Return the interval that `number` stands for. Only with `exactly` can the evidence be "certified".

    True and "sharp" count as 1, False and "not_sharp" as 0, and "undecided" as anything between. A SymPy
    number is computed to `digits` digits.
    """
    best_evidence = Evidence.CERTIFIED if exactly else Evidence.NUMERICAL
    match number:
        case Enclosure():
            return number
        case Verdict():
            lower, upper = int(number == Verdict.SHARP), int(number != Verdict.NOT_SHARP)
            return Enclosure(lower, upper, Evidence.NUMERICAL, label=number.value)
        case bool() | np.bool_() | sympy.logic.boolalg.BooleanAtom():
            # Only SymPy's truth values are known to come from exact comparisons.
            evidence = best_evidence if isinstance(number, sympy.Basic) else Evidence.NUMERICAL
            return Enclosure(int(bool(number)), int(bool(number)), evidence, label=str(number).lower())
        case Bracket(guarantee="exact") if exactly and number.exact is not None:
            return enclose_number(number.exact, exactly=True, digits=digits)
        case Bracket():
            evidence = best_evidence if number.guarantee in ("exact", "rigorous") else Evidence.NUMERICAL
            return Enclosure(*_to_common_type(*map(_to_endpoint, (number.lower, number.upper))), evidence)
        case numbers.Rational() if exactly:
            fraction = to_exact_number("a side", number)
            return Enclosure(fraction, fraction, best_evidence, sympy.Rational(fraction))
        case BallNumber():
            return enclose_number(number.ball, exactly=exactly)
        case arb():
            return Enclosure(*_compute_endpoints(number), best_evidence)
        case sympy.Expr() if number.is_number:
            return _enclose_expression(number, exactly, digits)
        case Estimate():
            return Enclosure(_to_endpoint(number.lower), _to_endpoint(number.upper), Evidence.STATISTICAL)
    return Enclosure(_to_endpoint(number), _to_endpoint(number), Evidence.NUMERICAL)


def enclose_truth_value(value: object) -> Enclosure:
    """Return a truth value or a Verdict as an interval. A number raises InputError; it is not false."""
    if not (enclosure := enclose_number(value)).label:
        raise InputError(f"expected a truth value or a Verdict; got {value!r}")
    return enclosure


def compute_mean_intervals(means: Any, errors: Any, skewness: Any, n: int, level: float) -> list[Enclosure]:
    """Compute simultaneous normal intervals from standard `errors`, widened by the Cornish-Fisher term."""
    z = -scipy.special.ndtri(level / (2 * np.size(means)))
    radii = (z + np.abs(skewness) * (2 * z**2 + 1) / (6 * math.sqrt(n))) * errors
    bounds = zip(np.ravel(means - radii), np.ravel(means + radii), strict=True)
    return [Enclosure(_to_endpoint(low), _to_endpoint(high), Evidence.STATISTICAL) for low, high in bounds]


def enclose_if_estimate(value: object, level: float) -> object:
    """Return an Estimate's intervals at `level`, whatever its own confidence, or else `value` itself."""
    if isinstance(value, Estimate):
        skewness = np.maximum(MIN_ASSUMED_SKEWNESS, np.abs(value.skewness))
        return compute_mean_intervals(value.value, value.stderr, skewness, value.n, level)
    return value


def flatten_entries(value: Any) -> list[Any]:
    """List the entries of nested lists, arrays and matrices. Any other value is its own only entry."""
    if isinstance(value, np.ndarray):
        entries: list[Any] = value.ravel().tolist()
        return flatten_entries(entries) if value.dtype == object else entries
    if isinstance(value, list | tuple | sympy.MatrixBase):
        return [entry for part in value for entry in flatten_entries(part)]
    return [value]


def pair_entries(left: Any, right: Any) -> list[tuple[Any, Any]]:
    """Pair the entries of two sides. A single number is paired with every entry of the other side."""
    lefts, rights = flatten_entries(left), flatten_entries(right)
    shapes = [side.shape for side in (left, right) if isinstance(side, np.ndarray | sympy.MatrixBase)]
    if len({shape for shape in shapes if sum(size > 1 for size in shape) > 1}) > 1:
        raise InputError(f"the sides have the shapes {shapes[0]} and {shapes[1]}")
    if not (lefts and rights) or len({len(lefts), len(rights)} - {1}) > 1:
        raise InputError(f"the sides have {len(lefts)} and {len(rights)} entries")
    if len(lefts) != len(rights):
        lefts, rights = lefts * len(rights), rights * len(lefts)
    return list(zip(lefts, rights, strict=True))


def compare_enclosures(
    left: Enclosure, relation: Relation, right: Enclosure, *, rtol: float, atol: float
) -> tuple[Outcome, Evidence]:
    """Decide whether `relation` holds for all numbers in the intervals, for none, or neither.

    Certified sides that do not overlap are compared with no tolerance. Others may differ by atol + rtol ×
    their magnitude.

    >>> compare_enclosures(enclose_number(0.1 + 0.2), "<=", enclose_number(0.3), rtol=1e-9, atol=0)[0].value
    'pass'
    """
    if relation in (">", ">="):
        return compare_enclosures(right, "<" if relation == ">" else "<=", left, rtol=rtol, atol=atol)
    evidence = Evidence.weakest([left.evidence, right.evidence])
    if evidence == Evidence.CERTIFIED:
        if (outcome := _compare_endpoints(left, relation, right, 0)) != Outcome.INCONCLUSIVE:
            return outcome, evidence
        if left.exact is not None and left.exact == right.exact:
            return (Outcome.FAIL if relation == "<" else Outcome.PASS), evidence
        evidence = Evidence.NUMERICAL  # intervals that overlap certify no equality, however narrow
    sizes = [abs(end) for end in (left.lower, left.upper, right.lower, right.upper) if abs(end) < math.inf]
    size = max(sizes, default=0.0)
    tolerance = atol + rtol * size if isinstance(size, float) else Fraction(atol) + Fraction(rtol) * size
    return _compare_endpoints(left, relation, right, tolerance), evidence


def _compare_endpoints(left: Enclosure, relation: Relation, right: Enclosure, tolerance: Endpoint) -> Outcome:
    def is_above(a: Endpoint, b: Endpoint) -> bool:
        return bool(a > b and subtract_endpoints(a, b) > tolerance)

    holds, fails = not is_above(left.upper, right.lower), is_above(left.lower, right.upper)
    if relation == "<":
        holds = is_above(right.lower, left.upper)
        fails = fails or (not tolerance and left.lower >= right.upper)
    elif relation == "==":
        holds = holds and not is_above(right.upper, left.lower)
        fails = fails or is_above(right.lower, left.upper)
    return Outcome.FAIL if fails else Outcome.PASS if holds else Outcome.INCONCLUSIVE


def subtract_endpoints(a: Any, b: Any) -> Any:
    """Return a - b, with no overflow where one is a huge Fraction and the other a float."""
    if math.inf in (abs(a), abs(b)):
        return 0.0 if a == b else math.inf if a > b else -math.inf
    a, b = _to_common_type(a, b)
    return a - b


def _to_common_type(a: Any, b: Any) -> tuple[Endpoint, Endpoint]:
    return (a, b) if type(a) is type(b) or math.inf in (abs(a), abs(b)) else (Fraction(a), Fraction(b))


def _to_endpoint(number: Any) -> Any:
    if isinstance(number, float | np.floating):
        if math.isnan(number):
            raise InputError("a side evaluated to NaN")
        return float(number)
    return float(number) if number in (math.inf, -math.inf) else to_exact_number("a side", number)


def _compute_endpoints(ball: arb) -> tuple[Endpoint, Endpoint]:
    if not ball.is_finite():
        return (float(ball), float(ball)) if ball.is_exact() and not ball.is_nan() else (-math.inf, math.inf)
    limit = arb(2) ** MAX_BINARY_EXPONENT
    if not abs(ball) < limit:
        half_limit = Fraction(2) ** (MAX_BINARY_EXPONENT - 1)
        return half_limit if ball > limit / 2 else -math.inf, -half_limit if ball < -limit / 2 else math.inf
    parts = (ball.mid(), ball.rad())
    midpoint, radius = (_to_fraction(x) if abs(x) >= 1 / limit else Fraction(0) for x in parts)
    if any(0 < abs(x) < 1 / limit for x in parts):
        radius += Fraction(2, 2**MAX_BINARY_EXPONENT)
    return midpoint - radius, midpoint + radius


def _to_fraction(exact_ball: arb) -> Fraction:
    mantissa, exponent = exact_ball.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def _enclose_expression(number: sympy.Expr, exactly: bool, digits: int) -> Enclosure:
    float_bits = [part._prec for part in number.atoms(sympy.Float)] if exactly else []
    if not exactly or any(bits <= 53 for bits in float_bits):
        value = number.evalf(20)
        in_range = not value.is_Float or 1e-300 < abs(value) < 1e300
        end = _to_endpoint(float(value)) if in_range else _compute_endpoints(arb(str(value)).mid())[0]
        return Enclosure(end, end, Evidence.NUMERICAL)
    if not float_bits:
        with suppress(TypeError), start_computation(digits + 10) as computation:
            ball = evaluate_in_balls(number, {}).ball
            if ball.is_nan() and number.is_extended_real is False:
                raise InputError(f"a side is not a real number: {number}")
            if not computation.is_rigorous:  # it depends on a tie, such as the floor of a near-integer
                return Enclosure(-math.inf, math.inf, Evidence.CERTIFIED, number)
            return Enclosure(*_compute_endpoints(ball), Evidence.CERTIFIED, number)
    # SymPy's own evaluation tracks its accuracy, but has no guarantee.
    digits = min(digits, 4 * DEFAULT_DIGITS, *(int(bits * math.log10(2)) for bits in float_bits))
    try:
        midpoint = _to_endpoint(number.evalf(digits, strict=True))
    except sympy.PrecisionExhausted:
        return Enclosure(-math.inf, math.inf, Evidence.NUMERICAL, number)
    radius = abs(midpoint) / 10 ** (digits - 5)
    return Enclosure(midpoint - radius, midpoint + radius, Evidence.NUMERICAL, number)
