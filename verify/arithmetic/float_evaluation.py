"""Recheck an instance whose sides are floats, with a tolerance for their measured rounding error."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from verify.arithmetic.enclosure import round_to_float
from verify.arithmetic.findings import Finding, Pair, filter_pairs
from verify.arithmetic.instance import Instance
from verify.arithmetic.rounding import MAX_LINE_LENGTH, ZERO_TOLERANCE, RoundingEstimator, find_extreme_values
from verify.records import Outcome

MAX_SMALL_INTEGER = 12
"""A larger integer variable is tested for an overflow of NumPy's integers."""
UNMEASURED_OBSTACLE = (
    "the gap may be rounding, which cannot be measured here because no variable moves it; give `atol`"
)


def recheck_violation(instance: Instance, pairs: list[Pair], rounding: RoundingEstimator) -> Finding:
    """Decide whether pairs that fail in floats still fail, pass within their rounding, or are undecided."""
    findings, values = instance.compare_pairs(pairs), instance.float_values
    rtol, atol = instance.check.tolerances
    worst, failed_pairs = instance.select_worst(findings), filter_pairs(Outcome.FAIL, pairs, findings)
    undecided = worst.mark_inconclusive()
    if _has_integer_overflow(instance):
        return worst.mark_inconclusive("NumPy's integers overflow")
    is_discrete = not all(pair.has_float for pair in failed_pairs)  # integers or truth values
    if is_discrete and not any(isinstance(value, float) for value in values.values()):
        return worst
    if rounding.is_past_limit(values):
        return undecided
    has_small_gaps = all(abs(pair.gap) <= ZERO_TOLERANCE for pair in failed_pairs)
    gaps = np.array([pair.gap for pair in pairs])
    for bound in rounding.iter_error_bounds(instance.evaluate_floats_at, values, gaps):
        for index in np.flatnonzero(bound.errors):
            if findings[index].verdict == Outcome.FAIL:
                findings[index] = pairs[index].compare_sides(rtol, atol + bound.errors[index])
        if (worst := instance.select_worst(findings)).verdict != Outcome.FAIL:
            # On the longest line a fast oscillation also looks like rounding, so it shows no equality.
            is_equal = has_small_gaps or (bound.length < MAX_LINE_LENGTH and not find_extreme_values(values))
            return replace(worst, score=-math.inf) if is_equal else undecided
    failures = [i for i, finding in enumerate(findings) if finding.verdict == Outcome.FAIL]
    if not atol and all(pairs[i].is_rounding_residue(pairs) and not bound.has_changed[i] for i in failures):
        if all(pairs[i].has_zero and pairs[i].has_negligible_gap(pairs) for i in failures):
            return worst.mark_equal()
        return undecided.mark_inconclusive(UNMEASURED_OBSTACLE)
    is_lost = rounding.detect_precision_loss(instance.evaluate_floats_at, values, is_discrete=is_discrete)
    return undecided if is_lost else worst


def recheck_overlap(instance: Instance, pairs: list[Pair], rounding: RoundingEstimator) -> Finding:
    """Treat undecided intervals that are no wider than rounding, such as [0, 1e-16] and 0, as equal."""
    findings, (rtol, atol) = instance.compare_pairs(pairs), instance.check.tolerances
    worst, undecided = instance.select_worst(findings), filter_pairs(Outcome.INCONCLUSIVE, pairs, findings)
    sides = [side for pair in undecided for side in (pair.left, pair.right)]
    are_zero = all(-ZERO_TOLERANCE < side.lower <= 0 <= side.upper < ZERO_TOLERANCE for side in sides)
    if are_zero and all(pair.allows_equality for pair in undecided):
        return worst.mark_equal()
    if 0 < max(round_to_float(pair.max_width) for pair in undecided) < 1e-6:
        evaluate, values = instance.evaluate_floats_at, instance.float_values
        errors = next(rounding.iter_error_bounds(evaluate, values, np.zeros(len(pairs)))).errors
        findings = [pair.compare_sides(rtol, atol + error) for pair, error in zip(pairs, errors, strict=True)]
        if (finding := instance.select_worst(findings)).verdict == Outcome.PASS:
            return finding.mark_equal()
    return worst


def check_rounding_margin(
    instance: Instance, pairs: list[Pair], finding: Finding, rounding: RoundingEstimator
) -> Finding:
    """Keep the `finding` of an exact check with a float side only if its margin exceeds the rounding."""
    evaluate, values = instance.evaluate_floats_at, instance.float_values
    *_, bound = rounding.iter_error_bounds(evaluate, values, np.array([pair.gap for pair in pairs]))
    pairs = [p.add_uncertainty(e) if p.has_float else p for p, e in zip(pairs, bound.errors, strict=True)]
    is_lost = instance.select_worst(instance.compare_pairs(pairs)).verdict != finding.verdict
    with suppress(Exception):  # the sides may accept only SymPy numbers
        is_lost = is_lost or rounding.detect_precision_loss(evaluate, values)
    return finding.mark_inconclusive() if is_lost else finding


def _has_integer_overflow(instance: Instance) -> bool:
    """Return whether the violation disappears when the large integers are passed as floats."""
    values = instance.float_values
    floats = {name: float(n) for name, n in values.items() if type(n) is int and abs(n) > MAX_SMALL_INTEGER}
    if floats:
        with suppress(Exception):  # most sides that count with an integer reject a float
            pairs = instance.evaluate_pairs_at({**values, **floats})
            return instance.select_worst(instance.compare_pairs(pairs)).verdict == Outcome.PASS
    return False
