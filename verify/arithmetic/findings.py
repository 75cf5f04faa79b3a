"""The sides of a check at one instance, as pairs of intervals, and the verdict on each pair."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from verify.arithmetic.ball_numbers import FLOAT_RELATIVE_ERROR
from verify.arithmetic.enclosure import (
    Enclosure,
    Relation,
    compare_enclosures,
    round_to_float,
    subtract_endpoints,
)
from verify.arithmetic.rounding import ZERO_TOLERANCE
from verify.records import Evidence, Outcome, Row

type Point = dict[str, Any]
"""Raw values by name, and under "seed" the seed of the instance's random draws."""

OPPOSITE_SIGN_SCORE = 2000
"""Scores beyond this magnitude belong to sides that have no ratio, because their signs differ."""
ROUNDING_OBSTACLE = "rounding hides the answer"


@dataclass(frozen=True)
class Finding:
    """The verdict on a statement at one instance. The higher the `score`, the closer it is to false.

    `obstacle` says why it is undecided, where that is not just the width of an interval. A failure
    `is_confirmed` once it has been distinguished from rounding. `cost` counts the evaluations that it took.
    """

    verdict: Outcome
    evidence: Evidence
    score: float
    sides: dict[str, Enclosure]
    values: Callable[[], Row] = dict
    point: Point = field(default_factory=dict)
    obstacle: str = ""
    is_confirmed: bool = False
    cost: int = 1

    @property
    def rank(self) -> tuple[bool, float]:
        return self.verdict == Outcome.FAIL, self.score

    @property
    def is_decided(self) -> bool:
        return self.verdict != Outcome.INCONCLUSIVE

    def mark_equal(self) -> Finding:
        """Return a pass for sides that are equal up to rounding, with a score that the search ignores."""
        return replace(self, verdict=Outcome.PASS, score=-math.inf)

    def mark_inconclusive(self, obstacle: str = ROUNDING_OBSTACLE) -> Finding:
        return replace(self, verdict=Outcome.INCONCLUSIVE, obstacle=obstacle)


@dataclass(frozen=True)
class Pair:
    """One entry of one side, `left`, and the entry of another side with which it is compared."""

    names: tuple[str, str]
    left: Enclosure
    relation: Relation
    right: Enclosure

    def compare_sides(self, rtol: float, atol: float) -> Finding:
        left, right = self.left, self.right
        if not (rtol or atol):  # with no tolerance, a float still has its rounding error
            left, right = _widen_if_float(left), _widen_if_float(right)
        return self.create_finding(*compare_enclosures(left, self.relation, right, rtol=rtol, atol=atol))

    def create_finding(self, verdict: Outcome, evidence: Evidence) -> Finding:
        orders = {"<": [(self.left, self.right)], ">": [(self.right, self.left)]}
        scores = (_compute_score(*order) for order in orders.get(self.relation[0], orders["<"] + orders[">"]))
        return Finding(verdict, evidence, max(scores), {self.names[0]: self.left, self.names[1]: self.right})

    def to_numerical(self) -> Pair:
        return replace(self, left=self.left.to_numerical(), right=self.right.to_numerical())

    def add_uncertainty(self, radius: float) -> Pair:
        return replace(self, left=_widen_enclosure(self.left.to_numerical(), radius))

    def scale_right_side(self, positive_factor: float) -> Pair:
        exact_factor, ends = Fraction(positive_factor), (self.right.lower, self.right.upper)
        lower, upper = (end * (positive_factor if isinstance(end, float) else exact_factor) for end in ends)
        return replace(self, right=Enclosure(lower, upper, self.right.evidence))

    @property
    def allows_equality(self) -> bool:
        return self.relation.endswith("=")

    @property
    def has_float(self) -> bool:
        return any(isinstance(side.midpoint, float) for side in (self.left, self.right))

    @property
    def max_width(self) -> Any:
        return max(subtract_endpoints(side.upper, side.lower) for side in (self.left, self.right))

    @property
    def magnitude(self) -> float:
        return max(abs(self.left.value), abs(self.right.value))

    @property
    def gap(self) -> float:
        return round_to_float(subtract_endpoints(self.left.midpoint, self.right.midpoint))

    @property
    def has_zero(self) -> bool:
        return 0 in (self.left.midpoint, self.right.midpoint)

    def has_negligible_gap(self, pairs: Sequence[Pair]) -> bool:
        """Return whether the gap is within the rounding error of the largest entry among `pairs`."""
        return abs(self.gap) <= FLOAT_RELATIVE_ERROR * max(pair.magnitude for pair in pairs) < math.inf

    def is_rounding_residue(self, pairs: Sequence[Pair]) -> bool:
        """Return whether the gap may be the rounding error of an exact zero, such as sin(pi)."""
        return self.has_negligible_gap(pairs) or (self.has_zero and abs(self.gap) < ZERO_TOLERANCE)


def filter_pairs(verdict: Outcome, pairs: Iterable[Pair], findings: Iterable[Finding]) -> list[Pair]:
    return [pair for pair, finding in zip(pairs, findings, strict=True) if finding.verdict == verdict]


def _widen_if_float(side: Enclosure) -> Enclosure:
    is_float = isinstance(side.lower, float) and side.lower == side.upper
    return _widen_enclosure(side, FLOAT_RELATIVE_ERROR * abs(side.lower)) if is_float else side


def _widen_enclosure(side: Enclosure, radius: float) -> Enclosure:
    if not 0 < radius < math.inf:
        return side
    lower = subtract_endpoints(side.lower, Fraction(radius))
    return replace(side, lower=lower, upper=subtract_endpoints(side.upper, -Fraction(radius)), exact=None)


def _compute_score(smaller: Enclosure, larger: Enclosure) -> float:
    """Measure how nearly smaller <= larger is false: positive where it is false, and independent of scale.

    The score is the logarithm of the ratio for sides of one sign. Otherwise it is that of the gap, shifted
    beyond OPPOSITE_SIGN_SCORE.
    """
    a, b = smaller.lower, larger.upper
    if a == b and a in (0, math.inf, -math.inf):  # 0 <= 0 is tight, but gives the optimiser no direction
        return -math.inf
    if math.inf in (abs(a), abs(b)):
        return math.inf if a > b else -math.inf
    if (a > 0 and b > 0) or (a < 0 and b < 0):
        return (_compute_log_abs(a) - _compute_log_abs(b)) * (1 if a > 0 else -1)
    magnitude = max(2 * OPPOSITE_SIGN_SCORE + _compute_log_abs(subtract_endpoints(a, b)), OPPOSITE_SIGN_SCORE)
    return magnitude if a > b else -magnitude


def _compute_log_abs(number: float | Fraction) -> float:
    if isinstance(number, Fraction):  # it may be beyond the range of floats
        return math.log(abs(number.numerator)) - math.log(number.denominator)
    return math.log(abs(number))
