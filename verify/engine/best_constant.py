"""The best constant in a bound: the largest ratio of its sides that a search can find."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from numerics.runtime.native_threads import limit_native_threads
from theory.core.errors import InputError
from theory.core.validation import validate_integer
from verify.arithmetic.findings import OPPOSITE_SIGN_SCORE, Finding, Point
from verify.engine.checks.base import Context
from verify.engine.checks.comparison import Inequality
from verify.engine.checks.relation_evaluator import RelationEvaluator
from verify.engine.coverage import build_coverage_rows
from verify.engine.ranges.base import EmptyRangeError, Range
from verify.engine.ranges.scalars import Choice, Integer
from verify.engine.scope import Quantity, Scope
from verify.records import Outcome, Row

RATIO_TOLERANCE = 1e-6
"""The relative accuracy to which a new maximum is confirmed not to be a rounding error."""
MAX_ALONG_VALUES = 100


@dataclass(frozen=True)
class BestConstant:
    """The largest ratio that `best_constant` found. The true constant is at least this, and may be larger.

    Attributes
    ----------
    value : float
        The ratio. It is infinite if the left side is positive where the right side is not.
    instance : dict
        The values of the variables there.
    along : dict
        For each value of the variable named in `along`, the `BestConstant` at that value alone.
    coverage : list of dict
        For each variable, what was declared and what was searched.

    Examples
    --------
    >>> from verify import BestConstant
    >>> float(BestConstant(2.0, {"K": 4}))
    2.0
    """

    value: float
    instance: dict[str, Any]
    along: Mapping[Any, BestConstant] = field(default_factory=dict, repr=False)
    coverage: list[Row] = field(default_factory=list, repr=False)

    def __float__(self) -> float:
        return self.value


def best_constant(
    left: Quantity,
    right: Quantity,
    *,
    over: Mapping[str, Range],
    given: Quantity = None,
    along: str | Mapping[str, Iterable[object]] | None = None,
    terms: Mapping[str, Quantity] | None = None,
    budget: int = 2000,
    seed: int = 0,
) -> BestConstant:
    """Find the least C for which left ≤ C · right holds on every instance that a search tries.

    This is the search of `Inequality`, which here uses its whole budget. A ratio that is due to rounding
    does not count.

    Parameters
    ----------
    left, right : quantity
        The sides, as for `Inequality`. Arrays are divided entry by entry.
    over : dict of Range
        The variables.
    given : quantity, optional
        A hypothesis.
    along : str or dict, optional
        The name of an `Integer` variable with at most 100 values, or `{"K": [2, 4, 8]}`. Each value then gets
        a search of its own, which shows how the constant grows.
    terms : dict, optional
        Named quantities that the sides share, as in a `Claim`.
    budget : int
        The number of instances in each search.
    seed : int
        The same seed gives the same result.

    Returns
    -------
    BestConstant
        The largest ratio, with its instance.

    Raises
    ------
    InputError
        If no instance has a positive left side, or `along` is not one variable with few values.

    Examples
    --------
    >>> from verify import Integer, Vector, best_constant
    >>> over = {"K": Integer(2, 4), "z": Vector("K")}
    >>> one_norm, two_norm = (lambda z: sum(abs(z))), (lambda z: (z @ z) ** 0.5)
    >>> best = best_constant(one_norm, two_norm, over=over, along="K", budget=200)
    >>> round(best.value, 6), best.instance["K"], [round(at.value**2, 6) for at in best.along.values()]
    (2.0, 4, [2.0, 3.0, 4.0])
    """
    hypothesis = True if given is None else given
    check = Inequality("best_constant", left, "<=", right, over=over, given=hypothesis, budget=budget)
    rng = np.random.default_rng(validate_integer("seed", seed, 0, 2**53))
    context = Context(terms or {}, {}, rng, level=1e-6)
    checks: dict[object, Inequality] = {None: check}
    if along is not None:
        name, values = _resolve_along(along, over, context.create_scope({}))
        fixed_ranges = {value: {name: Choice(value)} for value in values}
        checks = {value: replace(check, over=x | dict(over) | x) for value, x in fixed_ranges.items()}
    with limit_native_threads():
        constants = {value: best for value in checks if (best := _maximize_ratio(checks[value], context))}
    if not constants:
        raise InputError("no instance satisfies `given` and has a positive `left`")
    check.reject_unused_variables(context)
    best = max(constants.values(), key=float)
    return best if along is None else replace(best, along=constants)


def _resolve_along(
    along: str | Mapping[str, Iterable[object]], over: Mapping[str, Range], scope: Scope
) -> tuple[str, Iterable[object]]:
    if isinstance(along, Mapping) and len(along) == 1:
        return next(iter(along.items()))
    if isinstance(along, str) and isinstance(domain := over.get(along), Integer):
        try:
            low, high = domain.at(scope).ends
        except EmptyRangeError:
            return along, []
        if high - low < MAX_ALONG_VALUES:
            return along, range(low, high + 1)
    raise InputError(
        f"`along` must name an Integer of `over` with at most {MAX_ALONG_VALUES} values, or list the values "
        f'of one variable, as in along={{"K": [2, 4, 8]}}; got {along!r}'
    )


def _maximize_ratio(check: Inequality, context: Context) -> BestConstant | None:
    # With this tolerance nothing fails, so the search continues, and a score is the logarithm of the ratio.
    lenient, strict = RelationEvaluator(replace(check, rtol=2.0), context), RelationEvaluator(check, context)
    max_ratio, best_point, confirmed_ratio = 0.0, dict[str, Any](), 0.0

    def evaluate_point(point: Point) -> Finding | None:
        nonlocal max_ratio, best_point, confirmed_ratio
        finding = lenient.evaluate_point(point, measure_rounding=False)
        if not finding or not (ratio := _compute_ratio(finding)):
            return None
        if ratio > confirmed_ratio * (1 + 2 * RATIO_TOLERANCE):
            factor = min(ratio, 1e300) * (1 - RATIO_TOLERANCE)
            recheck = strict.evaluate_point(point, factor=factor)
            if not recheck or recheck.verdict != Outcome.FAIL:
                return None
            confirmed_ratio = factor
        if ratio > max_ratio:
            max_ratio, best_point = ratio, point
        return replace(finding, verdict=Outcome.FAIL if ratio == math.inf else Outcome.PASS)

    search = lenient.create_search(evaluate_point)
    search.sample_instances(max(check.budget // 3, 1))
    search.maximize_violation(2 * check.budget // 3)
    if not max_ratio:
        return None
    scope = lenient.create_scope(best_point)
    instance = {name: scope.evaluate_untracked(name) for name in check.over}
    return BestConstant(max_ratio, instance, coverage=build_coverage_rows(search, context.used_names))


def _compute_ratio(finding: Finding) -> float:
    """Return the lower bound on left / right, or 0 if the left side is not positive."""
    left, _ = finding.sides.values()
    if not left.lower > 0 or finding.score == -math.inf:
        return 0
    return math.exp(finding.score) if finding.score < min(OPPOSITE_SIGN_SCORE, 700) else math.inf
