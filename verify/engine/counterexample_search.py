"""The search for the instance that comes closest to violating a statement, and shrinking of counterexamples.

It samples random and structured instances, and then maximizes the violation score from the worst of them in
two ways: by an evolution strategy whose mutations the ranges define, which suits nonsmooth sides and maxima
at sparse or tied points, and by a quasi-Newton method, which suits smooth sides.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from theory.core.arrays import Floats
from verify.arithmetic.findings import Finding, Point
from verify.arithmetic.rounding import find_extreme_values
from verify.engine.cost_limit import DEFAULT_MAX_COST, Cost, measure_cost
from verify.engine.ranges.base import EmptyRangeError, Range, RangeTooLargeError
from verify.engine.ranges.scalars import MAX_INTEGER, ORDINARY_SPAN, Integer
from verify.engine.scope import Scope
from verify.records import Outcome

type PointEvaluator = Callable[[Point], Finding | None]

START_COUNT = 3
RESTART_SAMPLE_SIZE = 60
SHRINKING_BUDGET = 400
PROBE_SIZES = (15, 18, 22, 26, 32, 40, 50, *(2**k for k in (*range(6, 12), *range(12, 50, 2))), MAX_INTEGER)
"""The sizes tried in a wide range of integers. The first steps are short, for sides that cost 2**K."""
TOO_COSTLY = "a side is too costly"


class SkippedPoint(NamedTuple):
    """An instance that could not be decided, because the variables `extreme_names` have extreme values."""

    point: Point
    extreme_names: list[str]
    reason: str


@dataclass
class CounterexampleSearch:
    """One search. `evaluate_point` returns None where the hypotheses fail; `findings` has its other results.

    `evaluate_sides` is called to measure the cost of a point. Without it, integers stay among the ordinary
    values of their ranges. `budget_factor` multiplies the cost limit. Sampling and optimization stop early
    while `is_exhausted` reports that `evaluate_point` has used up a budget of its own.
    """

    ranges: Mapping[str, Range]
    create_scope: Callable[[Point], Scope]
    evaluate_point: PointEvaluator
    rng: Generator
    evaluate_sides: Callable[[Point], bool] | None = None
    budget_factor: int = 1
    is_exhausted: Callable[[], bool] = field(default=lambda: False)
    findings: list[Finding] = field(default_factory=list)
    skipped: list[SkippedPoint] = field(default_factory=list)
    call_count: int = 0
    _size_limits: dict[str, int] = field(default_factory=dict)
    _wide_names: dict[str, None] = field(default_factory=dict)
    _cost_cache: dict[tuple[object, ...], bool] = field(default_factory=dict)
    _max_cost: Cost = DEFAULT_MAX_COST

    def sample_instances(self, count: int) -> None:
        """Evaluate `count` instances that meet the hypotheses, or fewer if one fails or they are rare.

        Ordinary values come first, so that an error or a counterexample is reported at such a value.
        """
        self._sample_until(math.ceil(count / 6), unusual=0)
        self._find_size_limits()
        self._sample_until(count, unusual=0.55)

    def find_instance(self, max_calls: int) -> None:
        """Look for one instance that meets the hypotheses, at any size within the cost limit."""
        self.evaluate_proposal({})  # records the wide ranges
        self._find_size_limits()
        while not self.findings and self.call_count < max_calls:
            self.evaluate_proposal({}, unusual=0.3)

    def maximize_violation(self, budget: int) -> None:
        """Optimize the score from the worst few instances, then from the worst result, then from new ones."""
        if not self.findings or not self.ranges:
            return
        end, starts, names = self.call_count + budget, self._select_starts(), list(self.ranges)
        for start in starts[:START_COUNT]:
            self._run_evolution(start, budget // (3 * START_COUNT), names)
        stage_end = self.call_count + budget // 3
        for start in starts[: 3 * START_COUNT]:
            self._run_lbfgs(start, min(stage_end - self.call_count, budget // 6))
        self._run_evolution(_select_worst(self.findings), (end - self.call_count) // 3, names)
        self._run_lbfgs(_select_worst(self.findings), end - self.call_count)
        self._run_evolution(_select_worst(self.findings), end - self.call_count, names)
        while self.call_count < end and not self._should_stop:  # all runs have converged, so restart
            count = min(RESTART_SAMPLE_SIZE, end - self.call_count)
            sample = [self.evaluate_proposal({}, unusual=0.3) for _ in range(count) if not self.has_failed]
            if starts := [finding for finding in sample if finding]:
                self._run_lbfgs(_select_worst(starts), min(end - self.call_count, budget // 6))

    def shrink_failure(self, failure: Finding, evaluate: PointEvaluator | None = None) -> Finding:
        """Simplify the discrete variables, then all. `evaluate` is a faster stand-in for `evaluate_point`."""
        search = type(self)(self.ranges, self.create_scope, evaluate or self.evaluate_point, self.rng)
        search._size_limits, discrete = dict.fromkeys(self.ranges, MAX_INTEGER), self._discrete_names
        for names, repair_budget in ((discrete, 0), (discrete, 60), (list(self.ranges), 0)):
            max_calls = search.call_count + SHRINKING_BUDGET
            while simpler := search._find_simpler_failure(failure, names, repair_budget, max_calls):
                failure = simpler
        return failure

    def replay(self, point: Point) -> None:
        """Evaluate a saved point, with no limit on its size or cost."""
        previous = self._size_limits, self.evaluate_sides
        self._size_limits, self.evaluate_sides = dict.fromkeys(self.ranges, MAX_INTEGER), None
        self.evaluate_proposal(point)
        self._size_limits, self.evaluate_sides = previous

    @property
    def has_failed(self) -> bool:
        return bool(self.findings) and self.findings[-1].verdict == Outcome.FAIL

    @property
    def undecidable_points(self) -> list[SkippedPoint]:
        return [point for point in self.skipped if point.reason != TOO_COSTLY]

    @property
    def _should_stop(self) -> bool:
        return self.has_failed or self.is_exhausted()

    @property
    def _discrete_names(self) -> list[str]:
        return [name for name, domain in self.ranges.items() if domain.discrete]

    def evaluate_proposal(
        self, proposal: Point, mutated_name: str = "", step: float = 0, unusual: float = 0
    ) -> Finding | None:
        """Move the variable `mutated_name` by `step`, draw missing values, fit all into range, and evaluate.

        `unusual` is the probability that a missing variable gets an extreme or structured value.
        """
        self.call_count += 1
        point = {"seed": proposal["seed"] if "seed" in proposal else int(self.rng.integers(10**6))}
        extreme_names, has_changed = [], False
        try:
            for name in self.ranges:
                domain = self._resolve_range(name, point)
                if name not in proposal:
                    raw = self._draw_value(domain, point, unusual)
                elif has_changed:
                    raw = domain.resized(proposal[name], self.rng)
                else:
                    raw = domain.fit(proposal[name])
                if name == mutated_name:
                    raw, has_changed = domain.fit(domain.moved(raw, step, self.rng)) if step else raw, True
                point[name] = raw
                extreme_names += [name] * domain.is_far(raw)
            if any(isinstance(self.ranges[x], Integer) for x in extreme_names) and self._is_too_costly(point):
                raise RangeTooLargeError
            finding = self.evaluate_point(point)
        except RangeTooLargeError:
            reason = TOO_COSTLY
        except EmptyRangeError:
            return None
        except Exception as error:
            if not extreme_names:
                raise
            reason = f"a side cannot be computed ({type(error).__name__})"
        else:
            if not finding:
                return None
            self.call_count += finding.cost - 1
            if finding.obstacle and not extreme_names:  # rounding may be due to a value's magnitude
                extreme_names = list(find_extreme_values({x: finding.point[x] for x in self.ranges}))
            if finding.verdict != Outcome.INCONCLUSIVE or not extreme_names:
                self.findings.append(finding)
                return finding
            reason = finding.obstacle or "the sides are too close to tell"
        self.skipped.append(SkippedPoint(point, extreme_names, reason))
        return None

    def _resolve_range(self, name: str, point: Point) -> Range:
        domain = self.ranges[name].at(self.create_scope(point))
        if isinstance(domain, Integer) and domain.is_wide:
            self._wide_names[name] = None
            return domain.within(self._size_limits.get(name, ORDINARY_SPAN))
        return domain

    def _draw_value(self, domain: Range, point: Point, unusual: float) -> Any:
        if not unusual or self.rng.random() >= unusual:
            return domain.draw(self.rng)
        raw = domain.explore(self.rng)
        if not domain.discrete and self.rng.random() < 0.15:
            # Perturb an earlier variable, because many inequalities are tight where two are nearly equal.
            similar = [x for x in point.values() if type(x) is type(raw) and np.shape(x) == np.shape(raw)]
            if similar and domain.coordinates(raw) is not None:
                noise = 10 ** self.rng.uniform(-3, -1) * self.rng.standard_normal(np.shape(raw))
                return domain.fit(similar[-1] * (1 + noise) + noise * np.abs(similar[-1]).mean())
        return raw

    def _sample_until(self, finding_count: int, unusual: float) -> None:
        for _ in range(10 * finding_count):
            if len(self.findings) >= finding_count or self._should_stop:
                return
            self.evaluate_proposal({}, unusual=unusual)

    def _find_size_limits(self) -> None:
        """For each wide range of integers, try PROBE_SIZES in turn until one exceeds the cost limit."""
        evaluate_sides, names = self.evaluate_sides, list(self._wide_names)
        if not (evaluate_sides and names) or self.has_failed:
            return
        ordinary_cost = Cost(0, 0, 0)
        if self.findings:
            point = max(self.findings, key=lambda x: sum(abs(x.point[name]) for name in names)).point
            ordinary_cost = measure_cost(lambda: evaluate_sides(point), math.inf)
        cost_pairs = zip(DEFAULT_MAX_COST, ordinary_cost, strict=True)
        self._max_cost = Cost(*(self.budget_factor * max(default, 4 * cost) for default, cost in cost_pairs))
        for name in names:
            accepted_size = ORDINARY_SPAN
            for size in PROBE_SIZES:
                self._size_limits[name] = size
                if self.has_failed or not self._is_size_limit_affordable(name):
                    break
                accepted_size = size
            self._size_limits[name] = size if self.has_failed else accepted_size
        self._size_limits = dict.fromkeys(self.ranges, MAX_INTEGER) | self._size_limits

    def _is_size_limit_affordable(self, name: str) -> bool:
        """Evaluate points with `name` at its size limit. Return False only if one exceeds the cost limit."""
        for attempt in range(10):
            skipped_count = len(self.skipped)
            finding = self.evaluate_proposal({name: (-1) ** attempt * 10 * MAX_INTEGER})
            if any(point.reason == TOO_COSTLY for point in self.skipped[skipped_count:]):
                return False
            if finding and abs(finding.point[name]) > ORDINARY_SPAN:
                break
        return True

    def _is_too_costly(self, point: Point) -> bool:
        evaluate_sides, completions = self.evaluate_sides, [False]
        if evaluate_sides is None:
            return False
        key = tuple(point[name] for name in self._discrete_names)
        if key not in self._cost_cache:
            cost = measure_cost(lambda: completions.append(evaluate_sides(point)), self._max_cost.lines)
            is_too_costly = any(actual > limit for actual, limit in zip(cost, self._max_cost, strict=True))
            if not (is_too_costly or completions[-1]):  # the sides did not run: their cost is unknown
                return False
            self._cost_cache[key] = is_too_costly
        return self._cost_cache[key]

    def _select_starts(self) -> list[Finding]:
        """Return the findings by decreasing score, without those that repeat a score and discrete values."""
        starts: dict[tuple[object, ...], Finding] = {}
        discrete = self._discrete_names
        for finding in sorted(self.findings, key=lambda finding: -finding.score):
            starts.setdefault((*(finding.point[name] for name in discrete), round(finding.score, 6)), finding)
        return list(starts.values())

    def _run_evolution(self, best: Finding, budget: int, names: list[str]) -> Finding:
        """Run a (1+1) evolution strategy until it stalls. Each variable's step follows the 1/5 rule."""
        if not names:
            return best
        steps, end, last_gain = dict.fromkeys(names, 0.3), self.call_count + budget, self.call_count
        sizes = {name: max(np.size(best.point[name]), 1) for name in names}
        weights = np.array([0.3 if self.ranges[name].discrete else sizes[name] ** 0.5 for name in names])
        max_stalled_calls = 40 + 10 * sum(sizes.values())
        for name in self.rng.choice(names, max(budget, 0), p=weights / weights.sum()).tolist():
            if self._should_stop or self.call_count >= min(end, last_gain + max_stalled_calls):
                break
            finding = self.evaluate_proposal(best.point, name, steps[name])
            if finding and finding.rank > best.rank:
                if finding.score - best.score > 1e-3 * abs(best.score):
                    last_gain = self.call_count
                best, steps[name] = finding, min(1.0, 2 * steps[name])
            else:
                steps[name] = 0.85 * steps[name] if steps[name] > 1e-4 else 0.3
        return best

    def _run_lbfgs(self, start: Finding, budget: int) -> None:
        """Maximize the score by L-BFGS-B on finite differences, if `budget` allows a few steps."""
        ranges = {name: self._resolve_range(name, start.point) for name in self.ranges}
        blocks = {name: block for name in ranges if (block := ranges[name].coordinates(start.point[name]))}
        sizes = [len(coordinates) for coordinates, _ in blocks.values()]
        if self.has_failed or not blocks or budget < 6 * (sum(sizes) + 1) or math.isinf(start.score):
            return
        end = self.call_count + budget

        def compute_loss(x: Floats) -> float:
            if self._should_stop or self.call_count >= end:
                raise _BudgetExhaustedError
            parts = zip(blocks, np.split(x, np.cumsum(sizes)[:-1]), strict=True)
            raws = {name: ranges[name].from_coordinates(part) for name, part in parts}
            finding = self.evaluate_proposal(start.point | raws)
            return min(start.score - finding.score, 1) if finding else 1

        x0 = np.concatenate([coordinates for coordinates, _ in blocks.values()])
        radii = np.repeat([radius for _, radius in blocks.values()], sizes)
        # A structured start is often a stationary point, which the method would not leave.
        x0 = np.clip(x0 + 0.02 * self.rng.standard_normal(len(x0)), -radii, radii)
        bounds = scipy.optimize.Bounds(-radii, radii)
        options: Any = {"eps": 1e-7, "ftol": 1e-10, "gtol": 1e-9, "maxls": 8, "maxcor": 20}
        with suppress(_BudgetExhaustedError):
            scipy.optimize.minimize(compute_loss, x0, method="L-BFGS-B", bounds=bounds, options=options)

    def _find_simpler_failure(
        self, failure: Finding, names: list[str], repair_budget: int, max_calls: int
    ) -> Finding | None:
        continuous = [name for name, domain in self.ranges.items() if not domain.discrete]
        for name in names:
            mutated_name = name if self.ranges[name].discrete else ""
            for raw in self._resolve_range(name, failure.point).simpler(failure.point[name]):
                if self.call_count >= max_calls:
                    return None
                try:
                    finding = self.evaluate_proposal(failure.point | {name: raw}, mutated_name)
                    if finding and repair_budget:  # a smaller size crops arrays, which may lose the violation
                        finding = self._run_evolution(finding, repair_budget, continuous)
                except Exception:  # simple values, such as zero, are where a side is most often undefined
                    continue
                if finding and finding.verdict == Outcome.FAIL and np.array_equal(finding.point[name], raw):
                    return finding
        return None


class _BudgetExhaustedError(Exception):
    pass


def _select_worst(findings: list[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.rank)
