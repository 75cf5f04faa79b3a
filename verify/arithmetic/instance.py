"""One instance of a check, whose sides can be evaluated in any arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from theory.core.arrays import Floats
from theory.core.bracket import Verdict
from verify.arithmetic.enclosure import (
    DEFAULT_DIGITS,
    Relation,
    enclose_if_estimate,
    enclose_number,
    pair_entries,
)
from verify.arithmetic.findings import Finding, Pair, Point
from verify.arithmetic.rounding import Values
from verify.arithmetic.variables import Arithmetic, Case, convert_numbers, to_float
from verify.records import Evidence, Outcome, Row

MAX_ARRAY_ENTRIES = 2000
"""An instance with more entries in its arrays is evaluated only in floats."""


class Namespace(Protocol):
    """The values of a check's names at one instance, as the engine's Scope provides them."""

    def of(self, quantity: Any, /) -> Any: ...
    def evaluate_untracked(self, name: str, /) -> Any: ...


class RelationalCheck(Protocol):
    """The parts of a check that an instance reads: its variables, hypothesis, sides and tolerances."""

    @property
    def over(self) -> Mapping[str, Any]: ...
    @property
    def cases(self) -> Sequence[Case]: ...
    @property
    def given(self) -> object: ...
    @property
    def tolerances(self) -> tuple[float, float]: ...
    @property
    def has_explicit_tolerance(self) -> bool: ...
    @property
    def arithmetic(self) -> Arithmetic: ...
    def sides(self) -> Mapping[str, object]: ...
    def relations(self) -> list[tuple[str, Relation, str]]: ...


@dataclass(frozen=True)
class Instance:
    """A listed case, or a `point` of a search.

    `create_scope` takes `raw_values`, an arithmetic, and the value of the name "digits". `level` is the
    probability of a false alarm, and `factor` multiplies the right side.
    """

    check: RelationalCheck
    raw_values: Values
    create_scope: Callable[[Values, Arithmetic, int | None], Namespace]
    values: Callable[[], Row]
    level: float
    point: Point = field(default_factory=dict)
    factor: float = 1

    @cached_property
    def float_values(self) -> Values:
        """The raw values with their numbers as floats and integers."""
        values = self.raw_values
        return values if self.point else {name: convert_numbers(x, to_float) for name, x in values.items()}

    @property
    def array_entry_count(self) -> int:
        return sum(value.size for value in self.float_values.values() if isinstance(value, np.ndarray))

    def evaluate_pairs(
        self, arithmetic: Arithmetic, scope_digits: int | None = None, digits: int = DEFAULT_DIGITS
    ) -> list[Pair] | None:
        """Evaluate the sides, or return None if the hypotheses do not hold."""
        scope = self.create_scope(self.raw_values, arithmetic, scope_digits)
        return self.evaluate_sides(scope, arithmetic, digits) if self.is_hypothesis_met(scope) else None

    def is_hypothesis_met(self, scope: Namespace) -> bool:
        with np.errstate(all="ignore"):
            value = scope.of(self.check.given)
            # A Verdict is a string, so bool("not_sharp") would be true.
            return value == Verdict.SHARP if isinstance(value, Verdict) else bool(value)

    def evaluate_sides(self, scope: Namespace, arithmetic: Arithmetic, digits: int) -> list[Pair]:
        """Evaluate the sides in `scope`, whether or not the hypotheses hold."""
        sides, pairs = self.check.sides(), []
        # An interval can raise a false alarm at each listed case, and at each of the two rechecks.
        level = self.level / (len(sides) * (len(self.check.cases) + 2))
        with np.errstate(all="ignore"):  # an overflow shows in the sides
            values = {name: enclose_if_estimate(scope.of(side), level) for name, side in sides.items()}
        for first, relation, second in self.check.relations():
            for numbers in pair_entries(values[first], values[second]):
                # Unless the check asks for exact arithmetic, two plain integers may have come from floats.
                is_exact = arithmetic is not to_float
                if is_exact and arithmetic is not self.check.arithmetic:
                    is_exact = not all(isinstance(x, int | np.integer) for x in numbers)
                left, right = (enclose_number(x, exactly=is_exact, digits=digits) for x in numbers)
                pairs.append(Pair((first, second), left, relation, right))
        return pairs if self.factor == 1 else [pair.scale_right_side(self.factor) for pair in pairs]

    def evaluate_pairs_at(self, values: Values) -> list[Pair]:
        return self.evaluate_sides(self.create_scope(values, to_float, None), to_float, DEFAULT_DIGITS)

    def evaluate_floats_at(self, values: Values) -> Floats:
        return np.array([(pair.left.value, pair.right.value) for pair in self.evaluate_pairs_at(values)])

    def compare_pairs(self, pairs: Sequence[Pair]) -> list[Finding]:
        return [self._compare_pair(pair) for pair in pairs]

    def _compare_pair(self, pair: Pair) -> Finding:
        finding = pair.compare_sides(*self.check.tolerances)
        if finding.verdict == Outcome.FAIL and self.check.has_explicit_tolerance:
            # That tolerance is part of the statement, so it applies to certified sides too.
            tolerant_finding = pair.to_numerical().compare_sides(*self.check.tolerances)
            return finding if tolerant_finding.verdict == Outcome.FAIL else tolerant_finding
        return finding

    def select_worst(self, findings: Sequence[Finding]) -> Finding:
        """Return the finding that decides the instance. If the sides are scalars, it includes them all."""
        if len(findings) == 1:
            return findings[0]
        verdict = Outcome.of_all(finding.verdict for finding in findings)
        worst = max((finding for finding in findings if finding.verdict == verdict), key=lambda f: f.score)
        if verdict == Outcome.PASS:
            worst = replace(worst, evidence=Evidence.weakest(finding.evidence for finding in findings))
        if len(findings) == len(self.check.relations()):
            worst = replace(worst, sides={name: x for f in findings for name, x in f.sides.items()})
        return worst
