"""Comparisons of numbers: on listed cases, and at the worst instance that a search can find."""

import itertools
import math
import numbers
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import sympy

from theory.core.errors import InputError
from theory.core.validation import validate_integer
from verify.arithmetic.enclosure import (
    RELATION_SYMBOLS,
    Enclosure,
    Relation,
    is_printable_within,
    subtract_endpoints,
)
from verify.arithmetic.findings import OPPOSITE_SIGN_SCORE, Finding
from verify.arithmetic.variables import Arithmetic, to_exact, to_float
from verify.engine.checks.base import RESERVED_NAMES, CaseResult, Check, Context
from verify.engine.checks.relation_evaluator import RelationEvaluator
from verify.engine.counterexample_search import CounterexampleSearch
from verify.engine.coverage import build_coverage_rows, describe_search_limits
from verify.engine.ranges.base import Range
from verify.engine.scope import Quantity
from verify.records import CheckResult, Counterexample, Evidence, Outcome
from verify.serialize import format_count

_NUMERAL = re.compile(r"-?\d[\d./e+-]*")
DEFAULT_RTOL = 1e-7
"""A hundred times the default width of a bracket, so that a bound which is attained can pass."""
MAX_DISPLAYED_ENTRIES = 400
RECHECK_COUNT = 3
"""How many of the tightest instances of a passing search are recomputed in interval arithmetic."""


@dataclass(frozen=True, kw_only=True)
class Comparison(Check):
    """A relation between quantities, tested on the `cases` and then `over` ranges, where `given` is true.

    Arrays are compared entry by entry. `budget` is the number of instances that the search evaluates.
    """

    over: Mapping[str, Range] = field(default_factory=dict)
    given: Quantity = True
    budget: int = 2000
    rtol: float | None = None
    atol: float = 0.0

    uses_optimizer: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(domain, Range) for domain in self.over.values()):
            raise InputError(f"{self.title}: `over` takes ranges, such as Integer(2, 8); lists go in `cases`")
        if reserved := RESERVED_NAMES & set(self.over):
            raise InputError(f"{self.title}: the runner defines {', '.join(sorted(reserved))}")
        validate_integer("budget", self.budget, 1, 10**7)
        tolerances = (self.rtol or 0, self.atol)
        if not all(isinstance(x, numbers.Real) and 0 <= float(x) < math.inf for x in tolerances):
            raise InputError(f"{self.title}: `rtol` and `atol` must be finite numbers ≥ 0; got {tolerances}")

    @property
    def tolerances(self) -> tuple[float, float]:
        """The relative and the absolute tolerance. Exact arithmetic has none by default."""
        default = DEFAULT_RTOL if self.arithmetic is to_float else 0
        return float(default if self.rtol is None else self.rtol), float(self.atol)

    @property
    def has_explicit_tolerance(self) -> bool:
        """Whether `rtol` or `atol` was given, which makes the tolerance part of the statement."""
        return bool(self.rtol or self.atol)

    @property
    def arithmetic(self) -> Arithmetic:
        """The conversion applied to the variables before the sides receive them."""
        return to_float

    @abstractmethod
    def relations(self) -> list[tuple[str, Relation, str]]:
        """Return the relations that must hold, in terms of the names of the sides."""

    @abstractmethod
    def sides(self) -> Mapping[str, Quantity]:
        """Return the quantities by their column names."""

    def run(self, context: Context) -> CheckResult:
        evaluator = RelationEvaluator(self, context)
        findings = map(evaluator.evaluate_case, self.cases if self.over else self.instances)
        listed = context.collect_results(filter(None, findings))
        if self.over and not any(finding.verdict == Outcome.FAIL for finding in listed):
            return self._search_ranges(evaluator, listed)
        return self._report_findings(context, listed, f"Holds in {format_count(len(listed), 'listed case')}.")

    def _get_required_names(self, context: Context) -> set[str]:
        required = super()._get_required_names(context)
        # Checks often share their ranges, and a statement holds for all values of a variable that it lacks.
        # So such a variable is required only if it may be a misspelling of a term that was read instead.
        used_terms = context.used_names.intersection(context.terms).difference(required, self.over)
        has_constant = any(isinstance(context.terms[name], numbers.Real | np.ndarray) for name in used_terms)
        spellings = {name.casefold() for name in used_terms}
        return required | {name for name in self.over if has_constant or name.casefold() in spellings}

    def _get_referenced_names(self) -> set[str]:
        return super()._get_referenced_names().union(*(domain.mentions() for domain in self.over.values()))

    def _search_ranges(self, evaluator: RelationEvaluator, listed: list[Finding]) -> CheckResult:
        context, budget = evaluator.context, self.budget * evaluator.context.budget_factor
        search = evaluator.create_search(evaluator.evaluate_point)
        if context.replay:
            search.replay(context.replay)
        should_shrink = not (context.fail_fast or search.has_failed)
        search.sample_instances(max(budget // 3, 1) if self.uses_optimizer else budget)
        is_mostly_skipped = len(search.undecidable_points) > len(search.findings)
        if self.uses_optimizer and not (search.has_failed or is_mostly_skipped):
            search.maximize_violation(2 * budget // 3)
        for finding in sorted(search.findings, key=lambda finding: -finding.score)[:RECHECK_COUNT]:
            if not search.has_failed and (precise := evaluator.recheck_pass(finding)).verdict == Outcome.FAIL:
                search.findings.append(precise)
        if search.has_failed:
            return self._report_failure(evaluator, search, should_shrink)
        undecided = [finding for finding in search.findings if finding.verdict == Outcome.INCONCLUSIVE]
        # However exact its arithmetic, a search that finds nothing is only numerical evidence.
        worst = [
            replace(finding, evidence=Evidence.weakest([finding.evidence, Evidence.NUMERICAL]))
            for finding in sorted(undecided or search.findings, key=lambda finding: finding.score)[-1:]
        ]
        method = "tried by an optimiser" if self.uses_optimizer else "drawn at random"
        instances = format_count(len(search.findings), "instance")
        summary = f"No counterexample among {instances} {method}; the worst is shown."
        result = self._report_findings(context, (listed + worst) if worst else [], summary)
        if is_mostly_skipped and not undecided:
            summary = f"Most instances could not be evaluated: {search.skipped[0].reason}."
            result = replace(result, verdict=Outcome.INCONCLUSIVE, summary=summary, tightest=None)
        elif result.verdict == Outcome.PASS and self.relations()[0][1] != "==" and _are_sides_zero(search):
            summary = "Both sides were 0.0 at every instance, perhaps by underflow. Compare their logarithms."
            result = replace(result, verdict=Outcome.INCONCLUSIVE, summary=summary)
        elif result.verdict == Outcome.PASS:
            result = replace(result, summary=result.summary + describe_search_limits(search))
        return replace(result, coverage=build_coverage_rows(search, context.used_names))

    def _report_failure(
        self, evaluator: RelationEvaluator, search: CounterexampleSearch, should_shrink: bool
    ) -> CheckResult:
        original, instances = search.findings[-1], format_count(len(search.findings), "instance")
        evaluate = partial(evaluator.evaluate_point, measure_rounding=False)
        # Shrinking can turn a real violation into a rounding error, so fall back on the original.
        for failure in [search.shrink_failure(original, evaluate), original] if should_shrink else [original]:
            finding, note = evaluator.recheck_failure(failure)
            if finding and finding.verdict == Outcome.FAIL:
                values, sides, *_ = _to_case_result(replace(finding, values=failure.values))
                return replace(
                    self._report_findings(evaluator.context, [finding]),
                    summary=f"False: a counterexample was found after {instances}.",
                    counterexample=Counterexample(values, sides, note, failure.point, self.claimed),
                )
        summary = "An apparent counterexample failed the recheck: it was due to rounding or sampling error."
        result = self._report_findings(evaluator.context, [replace(original, verdict=Outcome.INCONCLUSIVE)])
        return replace(result, summary=summary)

    def _report_findings(self, context: Context, findings: list[Finding], summary: str = "") -> CheckResult:
        """Return the result with a row for each finding. `summary` applies if they all pass."""
        undecided_summary = next((f"Undecided: {x.obstacle}." for x in findings if x.obstacle), "")
        result = self.build_result(list(map(_to_case_result, findings)), summary, undecided_summary)
        if result.evidence == Evidence.STATISTICAL:
            result = replace(result, level=context.level, alternative="any violation of the relation")
        if result.verdict != Outcome.PASS:
            return result
        worst, tightest = max(findings, key=lambda finding: finding.score), None
        if self.uses_optimizer and (relation := self.relations()[0][1]) != "==":
            small, large = [side.value for side in worst.sides.values()][:: 1 if relation[0] == "<" else -1]
            if 0 < small < math.inf and 0 < large < math.inf:
                tightest = small / large
                summary += f" Tightest ratio {tightest:.4g}."
        if (score := worst.score) > 1e-12:  # more than rounding
            excess = f"by {score:.1g} of their size" if score < OPPOSITE_SIGN_SCORE else "slightly"
            summary += f" The sides violate the relation {excess}, which is within the tolerance."
        return replace(result, summary=summary, tightest=tightest)


@dataclass(frozen=True)
class Inequality(Comparison):
    """`left relation right` in floating point. An optimizer searches the ranges for a violation.

    A violation counts only if it is not rounding: the sides are recomputed in interval arithmetic, or their
    rounding error is measured. Arrays are compared entry by entry.

    Parameters
    ----------
    title : str
        What the report calls the check.
    left, right : quantity
        The sides: names, functions of names, SymPy expressions or constants.
    relation : {"<", "<=", "==", ">=", ">"}
        What must hold between them.
    names : pair of str, optional
        What tables call the sides. By default a side has its own name, or its function's.
    cases : list of dict, optional
        Instances that are tried first.
    over : dict of Range, optional
        The variables of the search, in an order in which each range depends only on earlier ones.
    given : quantity, optional
        A hypothesis. Instances where it is false are skipped.
    budget : int
        The number of instances that the search evaluates.
    rtol, atol : float, optional
        Sides may differ by `atol + rtol * size`. By default that is 1e-7 of their size, for the sake of
        solvers, and nothing where interval arithmetic shows a violation.
    cross_check, asymptotic : bool
        Whether the check only corroborates others, and whether it is about a limit.

    Raises
    ------
    InputError
        If the relation, a range, the budget or a tolerance is not valid.

    Examples
    --------
    >>> import numpy as np
    >>> from verify import Claim, Inequality, Real, run_claim
    >>> check = Inequality("Entropy", lambda p: np.log(1 / p), "<=", 15, over={"p": Real(0, 1)})
    >>> run_claim(Claim("mine.log", "A bound that fails near 0", checks=[check])).counterexample.values
    {'p': 1e-07}
    """

    left: Quantity
    relation: Relation
    right: Quantity
    _: KW_ONLY
    names: tuple[str, str] | None = None

    uses_optimizer: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        names = ("left", "right") if self.names is None else self.names
        if isinstance(names, str) or [type(name) for name in names] != [str, str] or names[0] == names[1]:
            raise InputError(f"{self.title}: `names` takes two different names, one per side; got {names!r}")

    def sides(self) -> Mapping[str, Quantity]:
        return self._sides

    @cached_property
    def _sides(self) -> Mapping[str, Quantity]:
        left, right = self.names or (_format_header(self.left, "left"), _format_header(self.right, "right"))
        if left == right:
            left, right = "left", "right"
        return {left: self.left, right: self.right}

    @property
    def claimed(self) -> str:
        return f" {RELATION_SYMBOLS[self.relation]} ".join(self.sides())

    def relations(self) -> list[tuple[str, Relation, str]]:
        left, right = self.sides()
        return [(left, self.relation, right)]


@dataclass(frozen=True)
class Exact(Inequality):
    """`left relation right` on listed cases, whose numbers arrive as SymPy numbers.

    It certifies sides that are exact numbers, Arb balls, or Brackets whose guarantee is "exact" or
    "rigorous". It has no tolerance. It raises the precision, up to 5,000 digits, until the sides differ or
    algebra shows them equal; otherwise it is inconclusive. A side that is a float gives numerical evidence.

    Parameters
    ----------
    title, left, relation, right, names, cases, given
        As for `Inequality`. In a case, text such as "3/5" is that exact number, and 0.6 is 3/5 too.

    Raises
    ------
    InputError
        If the relation or the cases are not valid.

    Examples
    --------
    >>> from sympy import sinh
    >>> from verify import Claim, Exact, run_claim
    >>> check = Exact("Nearly equal", lambda x: sinh(x), "==", "x", cases=[{"x": "1/2000"}])
    >>> result = run_claim(Claim("mine.sinh", "sinh x is not x", checks=[check]))
    >>> result.verdict.value, result.evidence.value
    ('fail', 'certified')
    """

    uses_optimizer: ClassVar[bool] = False

    @property
    def arithmetic(self) -> Arithmetic:
        return to_exact


@dataclass(frozen=True)
class Equality(Comparison):
    """Independent `routes` to one number or array agree, on listed cases and on random instances.

    Parameters
    ----------
    title : str
        What the report calls the check.
    routes : dict of quantity
        Two or more ways to compute the same thing, by their names.
    cases, over, given, budget, rtol, atol
        As for `Inequality`, but no optimiser is used, and the default budget is 20.

    Raises
    ------
    InputError
        If there are fewer than two routes.

    Examples
    --------
    >>> from verify import Claim, Equality, Vector, run_claim
    >>> routes = {"sum": lambda z: sum(z * z), "dot": lambda z: z @ z}
    >>> check = Equality("The squared length", routes, over={"z": Vector(5)})
    >>> run_claim(Claim("mine.length", "Two routes", checks=[check])).verdict.value
    'pass'
    """

    routes: Mapping[str, Quantity]
    _: KW_ONLY
    budget: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.routes) < 2:
            raise InputError(f"{self.title}: an Equality needs at least two routes; got {len(self.routes)}")

    def sides(self) -> Mapping[str, Quantity]:
        return self.routes

    def relations(self) -> list[tuple[str, Relation, str]]:
        return [(first, "==", second) for first, second in itertools.combinations(self.routes, 2)]


def _format_header(side: Quantity, default: str) -> str:
    """Return the column header of a side: its name, its function's name, or its formula if that is short."""
    if type(side) is str:
        return side
    if isinstance(side, numbers.Real | sympy.Expr):
        return str(side) if is_printable_within(sympy.sympify(side), 30) else default
    name = getattr(side, "__name__", "<lambda>")
    return default if name == "<lambda>" else name.strip("_").replace("_", " ")


def _are_sides_zero(search: CounterexampleSearch) -> bool:
    sides = [side for finding in search.findings for side in finding.sides.values()]
    return all(isinstance(side.lower, float) and side.lower == side.upper == 0 for side in sides)


def _to_case_result(finding: Finding) -> CaseResult:
    values = finding.values()
    for name, raw in finding.point.items():
        if finding.verdict == Outcome.PASS and np.size(raw) > MAX_DISPLAYED_ENTRIES:
            values[name] = f"an array of size {' × '.join(map(str, np.shape(raw)))}"
    sides = {name: x.format_cell() for name, x in finding.sides.items() if not _NUMERAL.fullmatch(name)}
    if finding.verdict == Outcome.FAIL and len(finding.sides) == 2:
        left, right = finding.sides.values()
        if left.value == right.value and left.midpoint != right.midpoint:  # equal once rounded to floats
            difference = subtract_endpoints(left.midpoint, right.midpoint)
            sides["difference"] = Enclosure(difference, difference, finding.evidence).format_cell()
    return CaseResult(values, sides, finding.verdict, finding.evidence)
