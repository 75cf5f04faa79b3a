"""Evaluate an instance in balls, which distinguish a violation from rounding if the sides accept them."""

import math
from dataclasses import dataclass, replace

from verify.arithmetic.ball_numbers import start_computation, to_ball_number, to_widened_ball_number
from verify.arithmetic.enclosure import DEFAULT_DIGITS, round_to_float
from verify.arithmetic.findings import Finding, Pair, filter_pairs
from verify.arithmetic.instance import MAX_ARRAY_ENTRIES, Instance
from verify.arithmetic.variables import Arithmetic
from verify.records import Evidence, Outcome

BALL_DIGITS = (80, 320, 1280)
MAX_FAILED_EVALUATIONS = 3


class BallEvaluationError(Exception):
    """The sides cannot be evaluated in balls at this instance."""


@dataclass
class BallEvaluator:
    """Evaluates the instances of one check. It stops trying if the first evaluations all raise an error."""

    failure_count: float = 0
    evaluation_count: int = 0

    def evaluate_instance(self, instance: Instance) -> Finding | None:
        """Compare the sides at increasing precision. They fail only if their balls do not overlap."""
        if self.failure_count >= MAX_FAILED_EVALUATIONS or instance.array_entry_count > MAX_ARRAY_ENTRIES:
            raise BallEvaluationError
        previous_width = math.inf
        for digits in BALL_DIGITS:
            if not (pairs := self.evaluate_pairs(instance, to_ball_number, digits)):
                return None
            undecided = filter_pairs(Outcome.INCONCLUSIVE, pairs, findings := instance.compare_pairs(pairs))
            width = max((pair.max_width for pair in undecided), default=0)
            if not undecided or previous_width / 2 < width < math.inf:  # float operands limit the width
                break
            if width < 1e-60 and instance.array_entry_count:  # probably an identity, and arrays are slow
                break
            previous_width = width
        if width == math.inf:
            raise BallEvaluationError
        findings = list(map(_resolve_overlap, pairs, findings, strict=True))
        if (finding := instance.select_worst(findings)).verdict != Outcome.FAIL:
            return replace(finding, evidence=Evidence.weakest([finding.evidence, Evidence.NUMERICAL]))
        failed_pairs = filter_pairs(Outcome.FAIL, pairs, findings)
        if all(pair.has_float and pair.is_rounding_residue(pairs) for pair in failed_pairs):
            raise BallEvaluationError  # those floats were not computed from the balls
        widened_pairs = self.evaluate_pairs(instance, to_widened_ball_number, digits)
        if not filter_pairs(Outcome.FAIL, widened_pairs, instance.compare_pairs(widened_pairs)):
            raise BallEvaluationError  # the violation may come from the rounding of the variables themselves
        return replace(finding, is_confirmed=True)

    def evaluate_pairs(self, instance: Instance, arithmetic: Arithmetic, digits: int) -> list[Pair]:
        """Evaluate the sides. Return no pairs if, in balls, the point violates its ranges or hypotheses."""
        self.evaluation_count += 1
        try:
            with start_computation(digits) as computation:
                scope = instance.create_scope(instance.raw_values, arithmetic, None)
                for name, domain in instance.check.over.items() if instance.point else ():
                    is_interval = all(hasattr(domain, member) for member in ("low", "high", "contains"))
                    if is_interval and not domain.contains(scope, scope.evaluate_untracked(name)):
                        return []
                is_met = instance.is_hypothesis_met(scope)
                pairs = instance.evaluate_sides(scope, arithmetic, DEFAULT_DIGITS) if is_met else []
        except Exception as error:  # the sides are user code, and may accept only floats
            self.failure_count += 1
            raise BallEvaluationError from error
        self.failure_count = -math.inf
        return pairs if computation.is_rigorous else [pair.to_numerical() for pair in pairs]


def _resolve_overlap(pair: Pair, finding: Finding) -> Finding:
    """Treat balls that overlap at the highest precision as equal, if they are narrow."""
    if finding.is_decided:
        return finding
    if round_to_float(pair.max_width) > 1e-9 * max(pair.magnitude, 1):
        return finding.mark_inconclusive()
    return finding.mark_equal() if pair.allows_equality else finding
