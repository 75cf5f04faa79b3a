"""Evaluation of a relation at one instance, in an arithmetic that can decide it, and rechecks of the result.

A violation in floats is recomputed in interval arithmetic, if the sides accept intervals. Otherwise its
rounding error is measured. Exact sides are computed at increasing precision until the relation is decided.
"""

import math
from contextlib import suppress
from dataclasses import replace

import mpmath

from theory.core.balls import set_working_digits
from verify.arithmetic.ball_evaluation import BALL_DIGITS, BallEvaluationError, BallEvaluator
from verify.arithmetic.ball_numbers import to_ball_number, to_widened_ball_number
from verify.arithmetic.enclosure import DEFAULT_DIGITS
from verify.arithmetic.exact_evaluation import compare_exactly, has_extreme_magnitude, has_short_fractions
from verify.arithmetic.findings import Finding, Point
from verify.arithmetic.float_evaluation import check_rounding_margin, recheck_overlap, recheck_violation
from verify.arithmetic.instance import Instance, RelationalCheck
from verify.arithmetic.rounding import RoundingEstimator, Values
from verify.arithmetic.variables import Arithmetic, Case, to_exact, to_float
from verify.engine.checks.base import Context, describe_case
from verify.engine.counterexample_search import CounterexampleSearch, PointEvaluator
from verify.engine.ranges.scalars import Interval
from verify.engine.scope import Scope
from verify.records import Evidence, Outcome, Row


class RelationEvaluator:
    """Computes a Finding for each instance of one check, or None where its hypotheses do not hold."""

    def __init__(self, check: RelationalCheck, context: Context) -> None:
        self.check, self.context = check, context
        self._rounding, self._balls = RoundingEstimator(), BallEvaluator()
        self._has_float_error = False

    def evaluate_case(self, case: Case) -> Finding | None:
        context, seed, scopes = self.context, int(self.context.rng.integers(2**63)), list[Scope]()

        def create_scope(raw: Values, arithmetic: Arithmetic, digits: int | None) -> Scope:
            scopes.append(context.create_case_scope(raw, arithmetic, seed=seed, digits=digits))
            return scopes[-1]

        instance = Instance(
            self.check, case, create_scope, lambda: describe_case(case, scopes[0]), context.level
        )
        finding = self._evaluate_instance(instance, measure_rounding=True)
        return finding and self.recheck_pass(finding, instance)

    def evaluate_point(
        self, point: Point, measure_rounding: bool = True, factor: float = 1
    ) -> Finding | None:
        """Without `measure_rounding`, trust sides that take only floats. `factor` scales the right side."""
        return self._evaluate_instance(self._create_instance(point, factor), measure_rounding)

    def create_search(self, evaluate: PointEvaluator) -> CounterexampleSearch:
        ranges, rng, factor = self.check.over, self.context.rng, self.context.budget_factor
        return CounterexampleSearch(ranges, self.create_scope, evaluate, rng, self._evaluate_sides, factor)

    def create_scope(
        self, point: Point, arithmetic: Arithmetic = to_float, digits: int | None = None
    ) -> Scope:
        """Return the scope of a point, which may so far have only its first variables."""
        case = {}
        for name, domain in self.check.over.items():
            if name in point:  # a scalar meets no constraint that its rounding could violate
                is_exact = arithmetic is to_widened_ball_number and isinstance(domain, Interval)
                case[name] = domain.value(point[name], to_ball_number if is_exact else arithmetic)
        return self.context.create_scope(case, seed=point["seed"], digits=digits)

    def recheck_pass(self, finding: Finding, instance: Instance | None = None) -> Finding:
        """Return `finding`, or a failure if interval arithmetic shows one that the default tolerance hid."""
        is_close = finding.verdict == Outcome.PASS and finding.score > -self.check.tolerances[0]
        if is_close and not self.check.has_explicit_tolerance and self.check.arithmetic is to_float:
            instance = instance or self._create_instance(finding.point)
            with suppress(BallEvaluationError):
                if (precise := self._balls.evaluate_instance(instance)) and precise.verdict == Outcome.FAIL:
                    self._has_float_error = True
                    return _attach_instance(precise, instance)
        return finding

    def recheck_failure(self, failure: Finding) -> tuple[Finding | None, str]:
        """Recompute a failure in the most precise arithmetic that the sides accept, with a note naming it."""
        if failure.evidence == Evidence.STATISTICAL:
            # The search compared many intervals, so only a new sample has the stated level.
            seed = int(self.context.rng.integers(10**6, 10**9))
            return self.evaluate_point(failure.point | {"seed": seed}), "Confirmed on a new sample."
        instance, note = self._create_instance(failure.point), "Confirmed in exact or interval arithmetic."
        if has_short_fractions(instance):
            with suppress(Exception):  # the sides are user code, and may accept only floats
                if not (findings := compare_exactly(instance, DEFAULT_DIGITS)[1]):
                    return None, note
                exact = instance.select_worst(findings)
                if exact.is_decided and exact.evidence == Evidence.CERTIFIED:
                    return _attach_instance(exact, instance), note
        finding = failure if failure.is_confirmed else self.evaluate_point(failure.point)
        if not finding or finding.verdict != Outcome.FAIL or finding.evidence == Evidence.CERTIFIED:
            return finding, note
        if "digits" in self.context.used_names:
            with suppress(Exception), set_working_digits(DEFAULT_DIGITS), mpmath.workdps(DEFAULT_DIGITS):
                pairs = instance.evaluate_pairs(to_float, DEFAULT_DIGITS)
                worst = instance.select_worst(instance.compare_pairs(pairs)) if pairs else None
                finding = worst and _attach_instance(worst, instance)
        sides = finding.sides if finding else {}
        if any(side.lower != side.upper and not isinstance(side.lower, float) for side in sides.values()):
            return finding, "Confirmed in high precision, though not rigorously."
        return finding, "Found in double precision, and larger than the rounding that was measured there."

    def _evaluate_sides(self, point: Point) -> bool:
        """Compute the sides once, so that their cost can be measured. Return whether the hypotheses hold."""
        instance = self._create_instance(point)
        arithmetic = to_float if has_extreme_magnitude(instance) else self.check.arithmetic
        return instance.evaluate_pairs(arithmetic) is not None

    def _create_instance(self, point: Point, factor: float = 1) -> Instance:
        def format_variables() -> Row:
            scope, ranges = self.create_scope(point), self.check.over
            cells = {name: x.cell(point[name], scope.evaluate_untracked(name)) for name, x in ranges.items()}
            return cells | ({"seed": point["seed"]} if self.context.is_random else {})

        def create_scope(raw: Values, arithmetic: Arithmetic, digits: int | None) -> Scope:
            return self.create_scope({**raw, "seed": point["seed"]}, arithmetic, digits)

        raw = {name: point[name] for name in self.check.over}
        return Instance(self.check, raw, create_scope, format_variables, self.context.level, point, factor)

    def _evaluate_instance(self, instance: Instance, measure_rounding: bool) -> Finding | None:
        initial_count = self._rounding.evaluation_count + self._balls.evaluation_count
        try:
            if self.check.arithmetic is to_exact:
                finding = self._evaluate_exactly(instance)
            else:
                finding = self._evaluate_in_floats(instance, measure_rounding)
        except Exception as error:
            with suppress(Exception):  # the error may come from computing the variables themselves
                error.add_note(f"at {instance.values()}")
            raise
        cost = 1 + self._rounding.evaluation_count + self._balls.evaluation_count - initial_count
        return finding and _attach_instance(finding, instance, cost)

    def _evaluate_in_floats(self, instance: Instance, measure_rounding: bool) -> Finding | None:
        try:
            pairs = instance.evaluate_pairs(to_float)
        except Exception:
            with suppress(BallEvaluationError):  # the cause may be an overflow, or 0/0 after an underflow
                return self._balls.evaluate_instance(instance)
            raise
        if pairs is None:
            return None
        finding = instance.select_worst(instance.compare_pairs(pairs))
        # Two zeros may be an underflow, and an infinite side an overflow.
        needs_balls = self._has_float_error or (math.isinf(finding.score) and not instance.array_entry_count)
        if finding.evidence == Evidence.STATISTICAL or (finding.verdict == Outcome.PASS and not needs_balls):
            return finding
        with suppress(BallEvaluationError):
            return self._balls.evaluate_instance(instance)
        if finding.verdict == Outcome.PASS or not measure_rounding:
            return finding
        recheck = recheck_violation if finding.verdict == Outcome.FAIL else recheck_overlap
        return replace(recheck(instance, pairs, self._rounding), is_confirmed=True)

    def _evaluate_exactly(self, instance: Instance) -> Finding | None:
        if has_extreme_magnitude(instance):  # as a fraction, (1 + 1/n)**n has about n log n digits
            with suppress(BallEvaluationError):
                if not (pairs := self._balls.evaluate_pairs(instance, to_ball_number, BALL_DIGITS[-1])):
                    return None
                finding = instance.select_worst(instance.compare_pairs(pairs))
                if finding.is_decided and finding.evidence == Evidence.CERTIFIED:
                    return finding
            if instance.point:
                reason = "the numbers are too large or too small for exact arithmetic"
                return Finding(Outcome.INCONCLUSIVE, Evidence.NUMERICAL, -math.inf, {}, obstacle=reason)
        pairs, findings = compare_exactly(instance, None)
        if not pairs:
            return None
        if (finding := instance.select_worst(findings)).is_decided and any(pair.has_float for pair in pairs):
            return check_rounding_margin(instance, pairs, finding, self._rounding)
        return finding


def _attach_instance(finding: Finding, instance: Instance, cost: int = 1) -> Finding:
    return replace(finding, values=instance.values, point=instance.point, cost=cost)
