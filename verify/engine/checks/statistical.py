"""Means and probabilities, by simulation. Sampling continues until an interval decides or the budget ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numerics.simulation.monte_carlo import Estimate
from theory.core.arrays import Floats, Mask
from theory.core.errors import InputError
from verify.arithmetic.enclosure import (
    RELATION_SYMBOLS,
    Enclosure,
    Relation,
    enclose_number,
    flatten_entries,
    pair_entries,
)
from verify.arithmetic.variables import Case
from verify.engine.checks.base import CaseResult, Check, Context, describe_case
from verify.engine.checks.confidence_intervals import (
    ConfidenceInterval,
    SampleMeans,
    TrialCounts,
    compute_binomial_checkpoints,
    compute_checkpoints,
    decide_relation,
)
from verify.engine.scope import Quantity, get_free_names
from verify.records import CheckResult, Evidence, Outcome, Row
from verify.serialize import format_count

BATCH_SIZE = 50_000
"""The size of the first sample for a mean, and the most draws that a function returns in one array."""
MAX_DRAWS = 4_000_000
MAX_SAMPLE_ENTRIES = 40_000_000
MIN_REFUTING_DRAWS = 400_000
"""A smaller sample refutes no mean, since it may have missed a rare and large value."""
PREDICTION_TOLERANCE = 1e-9
"""The error that rounding alone may cause in a predicted mean or probability, relative to its scale."""
DEFAULT_ODDS_RATIO = 1.25
"""By default a pass excludes a probability whose odds differ from the claim by this factor."""


class _TrialBudget(NamedTuple):
    """Bounds on the number of trials for a probability, and the default gap for a probability of 0 or 1."""

    min_trials: int
    max_trials: int
    boundary_gap: float


_SCALAR_BUDGET, _BATCH_BUDGET = _TrialBudget(20, 200_000, 2e-3), _TrialBudget(20_000, 200_000_000, 1e-5)


@dataclass(frozen=True)
class Expectation(Check):
    """A check that the mean of a random variable equals a prediction, or lies on one side of it.

    It fails if the interval for the mean excludes the claim, and passes if the interval excludes an error
    of `gap` × `scale`. A sample whose tail is too heavy to bound the mean is inconclusive.

    Parameters
    ----------
    title : str
        The name of the check.
    predicted : quantity
        The claimed mean: a number, or an array.
    simulated : quantity
        A function of `draws` and `rng`. It returns that many independent draws along its first axis, or an
        Estimate from as many.
    relation : {"==", "<=", ">=", "<", ">"}, optional
        The claim is `mean relation predicted`.
    scale : quantity, optional
        The size against which errors are measured. By default each predicted entry is its own scale, and
        one that is zero takes the largest.
    gap : float, optional
        The relative error that a pass excludes.
    cases, cross_check, asymptotic : optional
        As for every check.

    Raises
    ------
    InputError
        If the relation is unknown, or `gap` is not positive.

    Examples
    --------
    >>> from verify import Claim, Expectation, run_claim
    >>> check = Expectation("Variance", 1, lambda draws, rng: rng.standard_normal(draws) ** 2)
    >>> run_claim(Claim("mine.variance", "A standard Gaussian", checks=[check])).verdict.value
    'pass'
    """

    predicted: Quantity
    simulated: Quantity
    _: KW_ONLY
    relation: Relation = "=="
    scale: Quantity = None
    gap: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        self._validate_positive_field("gap")

    @property
    def claimed(self) -> str:
        return f"measured {RELATION_SYMBOLS[self.relation]} predicted"

    def run(self, context: Context) -> CheckResult:
        results = context.collect_results(self._run_case(context, case) for case in self.instances)
        has_heavy_tail = any("tail" in result.sides for result in results)
        unit = "prediction" if self.scale is None else "scale"
        return self.build_result(
            results,
            f"Simulation agrees in {format_count(len(results), 'case')}.",
            "Undecided: the sample's tail is too heavy to bound its mean." if has_heavy_tail else "",
            level=context.level,
            alternative=f"an error of {100 * self.gap:.3g}% of the {unit}",
        )

    def _run_case(self, context: Context, case: Case) -> CaseResult:
        scope = context.create_case_scope(case)
        predicted = [enclose_number(entry) for entry in flatten_entries(scope.of(self.predicted))]
        scales = _compute_scales(predicted, None if self.scale is None else scope.of(self.scale))
        sizes = compute_checkpoints(BATCH_SIZE, MAX_DRAWS, growth=3)
        level = context.level / (len(self.instances) * len(sizes))
        min_draws = {Outcome.PASS: BATCH_SIZE * context.budget_factor, Outcome.FAIL: MIN_REFUTING_DRAWS}

        for means, is_final in self._iter_sample_means(context, case, sizes):
            compute_intervals = cache(means.compute_intervals)
            pairs = pair_entries(list(range(len(predicted))), list(range(len(means.values))))
            outcomes = [
                self._decide_entry(compute_intervals, j, level, predicted[i], scales[i], is_final)
                for i, j in pairs
            ]
            verdict = Outcome.of_all(outcomes)
            if means.n >= min_draws.get(verdict, math.inf):
                break

        deciding = [pair for pair, outcome in zip(pairs, outcomes, strict=True) if outcome == verdict]
        i, j = max(deciding, key=lambda ij: abs(predicted[ij[0]].value - means.values[ij[1]]) / scales[ij[0]])
        lower, upper = compute_intervals(level)[j]
        measured = {"value": float(means.values[j]), "lower": lower, "upper": upper}
        sides: Row = {"predicted": predicted[i].format_cell(), "measured": measured, "draws": means.n}
        if self.scale is not None or scales[i] != abs(predicted[i].value):
            sides["scale"] = scales[i]
        if verdict == Outcome.INCONCLUSIVE and upper - lower == math.inf:
            sides["tail"] = "too heavy"
        return CaseResult(describe_case(case, scope), sides, verdict, Evidence.STATISTICAL)

    def _decide_entry(
        self,
        compute_intervals: Callable[[float], list[ConfidenceInterval]],
        index: int,
        level: float,
        mean: Enclosure,
        scale: float,
        is_final: bool,
    ) -> Outcome:
        tolerance, (lower, upper) = PREDICTION_TOLERANCE * scale, compute_intervals(level)[index]
        claimed = ConfidenceInterval(mean.lower - tolerance, mean.upper + tolerance)
        alternatives = ConfidenceInterval(mean.upper - self.gap * scale, mean.lower + self.gap * scale)
        outcome = decide_relation(
            lambda x: compute_intervals(x)[index], level, self.relation, claimed, alternatives, is_final
        )
        # A constant sample may have missed a rare event. It refutes nothing, and if it is zero it does not
        # bound the size of that event either.
        if lower == upper and not claimed.lower <= lower <= claimed.upper:
            return Outcome.INCONCLUSIVE if outcome == Outcome.FAIL or not lower else outcome
        return outcome

    def _iter_sample_means(
        self, context: Context, case: Case, sizes: list[int]
    ) -> Iterator[tuple[SampleMeans, bool]]:
        """Yield the means at each of the `sizes` that fits in memory, and whether it is the last."""

        def simulate_draws(n: int) -> Any:
            return context.create_case_scope(case, draws=n).of(self.simulated)

        first = simulate_draws(sizes[0])
        if isinstance(first, Estimate):
            for n in sizes:
                yield SampleMeans.from_estimate(first if n == sizes[0] else simulate_draws(n)), n == sizes[-1]
            return
        batches = [_validate_draws(first, sizes[0])]
        sizes = [n for n in sizes if n == sizes[0] or n * batches[0].shape[1] <= MAX_SAMPLE_ENTRIES]
        for n in sizes:
            while count := min(n - sum(map(len, batches)), BATCH_SIZE):
                batches.append(_validate_draws(simulate_draws(count), count))
            yield SampleMeans.from_draws(np.concatenate(batches)), n == sizes[-1]


def _compute_scales(predicted: list[Enclosure], scale: object) -> list[float]:
    scales = [abs(entry.value if scale is None else enclose_number(scale).value) for entry in predicted]
    if not 0 < (largest := max(scales, default=0.0)) < math.inf:
        raise InputError(f"`scale` (by default the prediction) must be positive and finite; got {largest}")
    return [x if x > PREDICTION_TOLERANCE * largest else largest for x in scales]


def _validate_draws(draws: Any, n: int) -> Floats:
    if np.iscomplexobj(draws):
        raise InputError("`simulated` must return real numbers; check real and imaginary parts separately")
    sample = np.asarray(draws, float)
    if sample.shape[:1] != (n,) or not sample.size or not np.isfinite(sample).all():
        raise InputError(f"`simulated` must return {n} finite draws along axis 0; got shape {sample.shape}")
    return sample.reshape(n, -1)


@dataclass(frozen=True)
class Frequency(Check):
    """A check of P(event) `relation` `probability`, with exact binomial intervals.

    It fails if the interval excludes the claim, and passes if the interval excludes a probability that
    misses by `gap`. Sampling stops as soon as it decides.

    Parameters
    ----------
    title : str
        The name of the check.
    event : quantity
        A function of `rng` that returns a truth value or a Verdict. If it also takes `draws`, it returns
        that many, which is far faster for rare events.
    relation : {"<=", ">=", "==", "<", ">"}
        A strict inequality passes only if the whole interval satisfies it.
    probability : quantity
        The claimed probability.
    gap : float, optional
        The error in the probability that a pass excludes. By default it is the error that changes the odds
        by a factor of 1.25. For a probability of 0 or 1 it is 0.002, or 0.00001 if `event` takes `draws`.
    cases, cross_check, asymptotic : optional
        As for every check.

    Raises
    ------
    InputError
        If the relation is unknown, or `gap` is not in (0, 1].

    Examples
    --------
    >>> from verify import Claim, Frequency, run_claim
    >>> check = Frequency("Tail", lambda draws, rng: rng.standard_normal(draws) > 3, "<=", 1e-6)
    >>> run_claim(Claim("mine.tail", "A Gaussian tail", checks=[check])).verdict.value
    'fail'
    """

    event: Quantity
    relation: Relation
    probability: Quantity
    _: KW_ONLY
    gap: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gap is not None:
            self._validate_positive_field("gap", 1, closed=True)

    @property
    def claimed(self) -> str:
        return f"frequency {RELATION_SYMBOLS[self.relation]} predicted"

    def run(self, context: Context) -> CheckResult:
        event = context.terms.get(self.event) if isinstance(self.event, str) else self.event
        budget = _BATCH_BUDGET if callable(event) and "draws" in get_free_names(event) else _SCALAR_BUDGET
        results = context.collect_results(self._run_case(context, case, budget) for case in self.instances)
        summary = f"The frequency agrees in {format_count(len(results), 'case')}."
        alternative = f"a probability out by {self.gap:.3g}" if self.gap else "a probability out by the gap"
        if self.relation in ("<", ">"):
            alternative = "every probability that breaks the claim"
        result = self.build_result(results, summary, level=context.level, alternative=alternative)
        is_exhausted = any(x.sides["trials"] >= budget.max_trials for x in results)
        if result.verdict == Outcome.INCONCLUSIVE and is_exhausted:
            advice = "Let the event take `draws`, or give" if budget is _SCALAR_BUDGET else "Give"
            return replace(result, summary=f"{result.summary} {advice} a larger `gap`.")
        return result

    def _run_case(self, context: Context, case: Case, budget: _TrialBudget) -> CaseResult:
        scope = context.create_case_scope(case)
        predicted = enclose_number(scope.of(self.probability))
        p, claimed = predicted.value, ConfidenceInterval(predicted.lower, predicted.upper)
        below, above = self._compute_gaps(p, budget)
        alternatives = ConfidenceInterval(claimed.upper - below, claimed.lower + above)
        gaps = {">": [below], "<": [above], "=": [below, above]}[self.relation[0]]

        # By Bernstein's inequality this many trials give an interval well within the gap.
        level, gap = context.level / len(self.instances), min(gaps)
        sufficient_trials = 16 * math.log(100 / level) * min(p * (1 - p) / gap + 1, 1 / (4 * gap)) / gap
        min_trials = (_SCALAR_BUDGET if self.gap else budget).min_trials
        max_trials = min(max(sufficient_trials, min_trials), budget.max_trials * context.budget_factor)
        to_exclude = {">": p, ">=": p - below, "<": 1 - p, "<=": 1 - p - above}.get(self.relation, 0)
        sizes = compute_binomial_checkpoints(min_trials, math.ceil(max_trials), to_exclude, level)
        counts, level = TrialCounts(), level / len(sizes)
        for n in sizes:
            while batch_size := min(n - counts.total, BATCH_SIZE):
                counts.add_outcomes(self._run_trials(context, case, batch_size, budget))
            verdict = decide_relation(
                counts.compute_interval, level, self.relation, claimed, alternatives, n == sizes[-1]
            )
            if verdict != Outcome.INCONCLUSIVE:
                break
        sides: Row = {"predicted": predicted.format_cell(), **counts.format_cells(level)}
        if not self.gap and self.relation not in ("<", ">"):
            sides["gap"] = max(gaps)
        return CaseResult(describe_case(case, scope), sides, verdict, Evidence.STATISTICAL)

    def _compute_gaps(self, p: float, budget: _TrialBudget) -> tuple[float, float]:
        """Return the distances from p to the alternatives below and above it."""
        if not 0 <= p <= 1:
            raise InputError(f"`probability` must lie between 0 and 1; got {p:.6g}")
        if self.gap is not None:
            max_gap = {">": p, "<": 1 - p, "=": max(p, 1 - p)}[self.relation[0]]
            if self.gap > (1 + PREDICTION_TOLERANCE) * max_gap:
                raise InputError(f"no probability violates {p:.6g} by {self.gap:.3g}: give a smaller `gap`")
            return self.gap, self.gap
        if not (change := (DEFAULT_ODDS_RATIO - 1) * p * (1 - p)):
            return budget.boundary_gap, budget.boundary_gap
        return change / (p + DEFAULT_ODDS_RATIO * (1 - p)), change / (DEFAULT_ODDS_RATIO * p + 1 - p)

    def _run_trials(self, context: Context, case: Case, n: int, budget: _TrialBudget) -> Mask | list[object]:
        if budget is _SCALAR_BUDGET:
            return [context.create_case_scope(case).of(self.event) for _ in range(n)]
        batch = context.create_case_scope(case, draws=n).of(self.event)
        is_mask = isinstance(batch, np.ndarray) and batch.dtype == bool
        outcomes: Mask | list[object] = batch.ravel() if is_mask else flatten_entries(batch)
        if len(outcomes) != n:
            raise InputError(f"an event that takes `draws` must return {n} outcomes; got {len(outcomes)}")
        return outcomes
