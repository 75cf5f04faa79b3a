"""Evaluate an instance with SymPy numbers for its variables, to as many digits as the comparison needs."""

from collections.abc import Callable
from dataclasses import replace

import mpmath
import numpy as np
import sympy

from theory.core.balls import set_working_digits
from verify.arithmetic.enclosure import DEFAULT_DIGITS, enclose_number
from verify.arithmetic.findings import Finding, Pair, filter_pairs
from verify.arithmetic.instance import MAX_ARRAY_ENTRIES, Instance
from verify.arithmetic.variables import MAX_EXACT_MAGNITUDE, to_exact, to_short_fraction
from verify.records import Evidence, Outcome

EXACT_DIGITS = (DEFAULT_DIGITS, 200, 1000, 5000)
MAX_SCOPE_DIGITS = 200
"""The largest value of the name "digits". Solvers are slow beyond it."""
_SIMPLIFIERS: tuple[Callable[[sympy.Expr], sympy.Expr], ...] = (
    sympy.expand,
    sympy.factor,
    sympy.simplify,
    lambda term: sympy.expand(sympy.sqrtdenest(term)),
    lambda term: sympy.simplify(sympy.expand_func(term.doit())),
)


def compare_exactly(instance: Instance, scope_digits: int | None) -> tuple[list[Pair], list[Finding]]:
    """Return the pairs of sides and the finding on each; both are empty if the hypotheses do not hold."""
    pairs, findings, undecided = list[Pair](), list[Finding](), list[Pair]()
    for digits in EXACT_DIGITS:
        if pairs and all(map(_has_exact_sides, undecided)):
            pairs = [_refine_pair(*result, digits) for result in zip(pairs, findings, strict=True)]
        else:
            scope_digits = min(digits, MAX_SCOPE_DIGITS) if pairs else scope_digits
            with set_working_digits(digits + 10), mpmath.workdps(digits):
                pairs = instance.evaluate_pairs(to_exact, scope_digits, digits) or []
        undecided = filter_pairs(Outcome.INCONCLUSIVE, pairs, findings := instance.compare_pairs(pairs))
        if all(pair.has_float for pair in undecided):
            break
    return pairs, list(map(_resolve_by_simplification, pairs, findings, strict=True))


def has_extreme_magnitude(instance: Instance) -> bool:
    """Return whether a variable is so large or small that a power with it may have too many digits."""
    numbers = [x for x in instance.float_values.values() if isinstance(x, int | float) and x]
    return not all(1 / MAX_EXACT_MAGNITUDE <= abs(x) <= MAX_EXACT_MAGNITUDE for x in numbers)


def has_short_fractions(instance: Instance) -> bool:
    """Return whether exact algebra is fast here. On 17-digit fractions and their roots it can take hours."""
    if has_extreme_magnitude(instance) or instance.array_entry_count > MAX_ARRAY_ENTRIES:
        return False
    return all(
        to_short_fraction(number).denominator <= (1000 if isinstance(value, np.ndarray) else 10**6)
        for value in instance.float_values.values()
        if isinstance(value, float | np.ndarray)
        for number in np.ravel(value).tolist()
    )


def _has_exact_sides(pair: Pair) -> bool:
    return pair.left.exact is not None and pair.right.exact is not None


def _refine_pair(pair: Pair, finding: Finding, digits: int) -> Pair:
    if finding.is_decided:
        return pair
    left, right = (enclose_number(x.exact, exactly=True, digits=digits) for x in (pair.left, pair.right))
    return replace(pair, left=left, right=right)


def _resolve_by_simplification(pair: Pair, finding: Finding) -> Finding:
    """Decide an undecided `finding` if SymPy simplifies the difference of the sides to zero."""
    if finding.is_decided or not _has_exact_sides(pair):
        return finding
    difference = pair.left.exact - pair.right.exact
    if difference != 0 and not any(simplify(difference) == 0 for simplify in _SIMPLIFIERS):
        return finding
    evidence = Evidence.weakest([pair.left.evidence, pair.right.evidence])
    return pair.create_finding(Outcome.PASS if pair.allows_equality else Outcome.FAIL, evidence)
