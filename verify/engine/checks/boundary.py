"""Phase boundaries: a property holds on one side of a predicted value, and not on the other."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from theory.core.errors import InputError
from verify.arithmetic.enclosure import Enclosure, enclose_truth_value
from verify.arithmetic.variables import Case
from verify.engine.checks.base import CaseResult, Check, Context, describe_case
from verify.engine.checks.confidence_intervals import run_majority_test
from verify.engine.scope import Quantity
from verify.records import CheckResult, Evidence, Figure, Outcome, Row, Series
from verify.serialize import format_count

DIAGRAM_ROW_COUNT = 12
DEFAULT_MARGIN = 0.01
FINE_MARGINS = (1e-4, 1e-6)
DISTANT_FRACTIONS = (0.1, 0.5, 0.9)
"""Fractions of the distance from the limit to the end of the range, or of the scale if that is infinite."""


@dataclass(frozen=True)
class Boundary(Check):
    """A check that `holds` is true when `variable` is on one side of `limit`, and false on the other.

    Each case is probed at limit ± margin × scale. If no `margin` is given and `holds` is not random, it is
    also probed much nearer to the limit, and far from it.

    Parameters
    ----------
    title : str
        The name of the check.
    variable : str
        The name that takes the values of the probes.
    limit : quantity
        The predicted boundary.
    holds : quantity
        A truth value or a Verdict. If it takes `rng` it is a random trial, and must match the prediction
        more often than not.
    inside : {"below", "above"}, optional
        The side on which `holds` is true.
    margin : float, optional
        The distance of the probes, as a fraction of `scale`; by default 0.01. Give it if `holds` can locate
        the boundary only that well.
    scale : quantity, optional
        By default the size of the limit.
    within : (quantity, quantity), optional
        The open interval of values that the variable can take. Probes outside it are left out.
    converse : bool, optional
        False for a condition that is only sufficient: nothing is claimed beyond the limit.
    along : str, optional
        A variable of the cases, along which to draw a phase diagram.
    diagram : list of dict, optional
        The cases of that diagram, if they are not those of the check.
    cases, cross_check, asymptotic : optional
        As for every check.

    Raises
    ------
    InputError
        If `margin` is not positive, or `inside` is neither "below" nor "above".

    Examples
    --------
    >>> import math
    >>> from verify import Boundary, Claim, run_claim
    >>> def get_verdict(limit):
    ...     check = Boundary("Phase", "x", limit, lambda x: x * x < 2)
    ...     return run_claim(Claim("mine.root", "The root of 2", checks=[check])).verdict.value
    >>> get_verdict(math.sqrt(2)), get_verdict(1.414), get_verdict(1.5)
    ('pass', 'inconclusive', 'fail')
    """

    variable: str
    limit: Quantity
    holds: Quantity
    _: KW_ONLY
    inside: Literal["below", "above"] = "below"
    margin: float | None = None
    scale: Quantity = None
    within: tuple[Quantity, Quantity] = (-math.inf, math.inf)
    converse: bool = True
    along: str = ""
    diagram: Sequence[Case] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.margin is not None:
            self._validate_positive_field("margin")
        if self.inside not in ("below", "above"):
            raise InputError(f'{self.title}: `inside` must be "below" or "above"; got {self.inside!r}')

    def run(self, context: Context) -> CheckResult:
        probes = context.collect_results(self._iter_probe_results(context))
        at_margin = f"at a margin of {100 * (self.margin or DEFAULT_MARGIN):.3g}%"
        summary = f"As predicted at {format_count(len(probes), 'point')}, {at_margin}."
        if self.margin is None and not context.is_random:
            summary += " Probes nearer to the boundary and far from it found no exception."
        undecided_summary = ""
        if any("note" in probe.sides for probe in probes):
            undecided_summary = (
                f"Undecided: as predicted {at_margin}, but not at all distances. "
                "If the test is only that accurate, give `margin`; if the range is limited, give `within`."
            )
        figures = [self._plot_diagram(context)] if self.along and not context.fail_fast else []
        result = self.build_result(probes, summary, undecided_summary, figures=figures)
        if context.is_random:
            result = replace(result, level=context.level, alternative="even odds at any of these points")
        predictions = {probe.sides["predicted"] for probe in probes}
        if result.verdict == Outcome.PASS and self.converse and len(predictions) < 2:
            summary = "Only one side of the boundary lies `within` the range, so the other was not tested."
            return replace(result, verdict=Outcome.INCONCLUSIVE, summary=summary)
        return result

    def _iter_probe_results(self, context: Context) -> Iterator[CaseResult]:
        for case in self.instances:
            scope = context.create_case_scope(case)
            limit = float(scope.of(self.limit))
            scale = abs(limit if self.scale is None else float(scope.of(self.scale)))
            if not 0 < scale < math.inf:
                raise InputError(f"`scale` (by default the limit) must be positive and finite; got {scale}")
            low, high = (float(scope.of(end)) for end in self.within)
            row = describe_case(case, scope) | {"boundary": limit}
            for expected in (True, False) if self.converse else (True,):
                sign, end = (-1, low) if expected == (self.inside == "below") else (1, high)
                if low < (value := limit + sign * (self.margin or DEFAULT_MARGIN) * scale) < high:
                    probe = partial(self._evaluate_probe, context, case, expected, row)
                    yield (result := probe(value))
                    if result.verdict == Outcome.PASS and self.margin is None and not context.is_random:
                        yield from _find_failing_probes(probe, min(max(limit, low), high), sign * scale, end)

    def _evaluate_property(self, context: Context, case: Case, x: float) -> Enclosure:
        return enclose_truth_value(context.create_case_scope({**case, self.variable: x}).of(self.holds))

    def _evaluate_probe(self, context: Context, case: Case, expected: bool, row: Row, x: float) -> CaseResult:
        evaluate = partial(self._evaluate_property, context, case, x)
        actual, values = evaluate(), row | {self.variable: x}
        sides = {"predicted": "holds" if expected else "does not hold"}
        if not context.is_random:
            verdict = Outcome.PASS if actual.lower == expected else Outcome.FAIL
            verdict = verdict if actual.lower == actual.upper else Outcome.INCONCLUSIVE
            return CaseResult(values, sides | {"found": actual.format_cell()}, verdict, Evidence.NUMERICAL)
        level = context.level / (2 * len(self.instances))
        verdict, cells = run_majority_test(evaluate, expected, level)
        return CaseResult(values, sides | cells, verdict, Evidence.STATISTICAL)

    def _plot_diagram(self, context: Context) -> Figure:
        """Plot the predicted boundary over a grid of single evaluations, which do not affect the verdict."""
        cases = self.diagram or self.instances
        scopes = [context.create_case_scope(case) for case in cases]
        xs, limits = ([float(scope.of(name)) for scope in scopes] for name in (self.along, self.limit))
        points = {outcome: (list[float](), list[float]()) for outcome in (True, False)}
        for case, scope, x in zip(cases, scopes, xs, strict=True):
            ends = [float(scope.of(end)) for end in self.within]
            low, high = np.nan_to_num(ends, neginf=min(0, 2 * min(limits)), posinf=max(0, 2 * max(limits)))
            for y in (low + (high - low) * (np.arange(DIAGRAM_ROW_COUNT) + 0.5) / DIAGRAM_ROW_COUNT).tolist():
                actual = self._evaluate_property(context, case, y)
                if actual.lower == actual.upper:
                    points[actual.lower][0].append(x)
                    points[actual.lower][1].append(y)
        series = [
            Series("holds", *points[True], "points"),
            Series("does not hold", *points[False], "crosses"),
            Series("predicted boundary", sorted(xs), np.take(limits, np.argsort(xs)).tolist(), color=-1),
        ]
        title = self.title + (". Each mark is one random trial." if context.is_random else "")
        return Figure(title, self.along, self.variable, series)


def _find_failing_probes(
    probe: Callable[[float], CaseResult], limit: float, scale: float, end: float
) -> Iterator[CaseResult]:
    """Yield the probes that contradict the claim, far from `limit` and very near it, on the side of `end`.

    A distant probe within a declared range refutes the claim. The others are inconclusive, since the test
    may be inexact, or the value may be outside the variable's domain.
    """
    is_bounded = math.isfinite(end)
    distant = [limit + fraction * (end - limit if is_bounded else scale) for fraction in DISTANT_FRACTIONS]
    for value in (*distant, *(limit + margin * scale for margin in FINE_MARGINS)):
        can_refute = is_bounded and value in distant and abs(value - limit) >= DEFAULT_MARGIN * abs(scale)
        with suppress(*() if can_refute else (ArithmeticError, ValueError)):
            if (result := probe(value)).verdict == Outcome.FAIL:
                sides = result.sides | {"note": "a further probe"}
                yield result if can_refute else result._replace(sides=sides, verdict=Outcome.INCONCLUSIVE)
