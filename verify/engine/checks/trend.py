"""Statements about limits, which a computation can only find consistent with the sizes that it tries."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from theory.core.errors import InputError
from verify.arithmetic.enclosure import enclose_number
from verify.arithmetic.variables import Case, convert_numbers, to_float
from verify.engine.checks.base import CaseResult, Check, Context, describe_case
from verify.engine.checks.confidence_intervals import (
    ConfidenceInterval,
    TrialCounts,
    compute_checkpoints,
    compute_median_interval,
)
from verify.engine.checks.extrapolation import extrapolate_limit, interpolate_sizes
from verify.engine.scope import Quantity
from verify.records import CheckResult, Evidence, Figure, Outcome, Row, Series

PLOTTED_DRAWS = 5
MAX_TRIALS = 2000
DISTANCE_TOLERANCE = 1e-9
"""The distance from the limit that rounding alone may cause, relative to the limit or the first distance."""
DRIFTS_AHEAD, DRIFTS_BEHIND = 2.5, 0.25
"""The claim agrees with an extrapolated limit if it lies between so many drifts ahead of it and behind it.
A limit that is approached like 1/log(size) lies two drifts ahead."""
MAX_ERROR_MULTIPLE = 30
"""The claim is refuted if it lies more than this many error bounds from the extrapolated limit."""
MAX_NOISE_FRACTION = 0.05
"""Noise in the values moves an extrapolated limit either way, by at most this fraction of the distance."""
MIN_RATE_RATIO = 0.8
"""A decay is steady if its rate over the later sizes is at least this fraction of its earlier rate."""
MAX_DISTANCE_RATIO = 0.25
"""A distance that cannot be extrapolated must fall to this fraction of itself."""
MAX_STATIONARY_POWER = 0.03
"""A median that changes more slowly than this power of the size is stationary."""


@dataclass(frozen=True)
class Trend(Check):
    """A check that `value` tends to `limit` as `variable` runs through `sizes`.

    A smooth sequence is extrapolated, with the help of a few more sizes between the last two. It passes if
    it tends to `limit`, and fails if it clearly has another limit. An irregular or random one passes if
    its distance from the limit falls steadily. Anything else is inconclusive: a value may converge late.

    Parameters
    ----------
    title : str
        The name of the check.
    value, limit : quantity
        The sequence, which may take `rng`, and its claimed limit.
    variable : str
        The name that takes the sizes.
    sizes : list of numbers
        Two or more, all rising or all falling.
    shrink : float, optional
        A further claim: the last distance from the limit is at most this fraction of the first, more often
        than not if `value` is random. The check fails if it is not.
    cases, cross_check, asymptotic : optional
        As for every check.

    Raises
    ------
    InputError
        If there are fewer than two sizes, or `shrink` is not in (0, 1).

    Examples
    --------
    >>> import math
    >>> from verify import Claim, Trend, run_claim
    >>> def get_verdict(limit):
    ...     check = Trend("Limit", lambda K: (1 + 1 / K) ** K, limit, "K", [10, 100, 1000])
    ...     return run_claim(Claim("mine.e", "Euler's number", checks=[check])).verdict.value
    >>> get_verdict(math.e), get_verdict(2.73)
    ('pass', 'fail')
    """

    value: Quantity
    limit: Quantity
    variable: str
    sizes: Sequence[Any]
    _: KW_ONLY
    shrink: float | None = None
    asymptotic: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.sizes, str) or not np.iterable(self.sizes) or len(self.sizes) < 2:
            raise InputError(f"{self.title}: a Trend needs a list of at least two sizes; got {self.sizes!r}")
        if self.shrink is not None:
            self._validate_positive_field("shrink", 1)

    def run(self, context: Context) -> CheckResult:
        sizes = [convert_numbers(size, to_float) for size in self.sizes]
        if not (all(a < b for a, b in pairwise(sizes)) or all(a > b for a, b in pairwise(sizes))):
            raise InputError(f"`sizes` must be strictly increasing or strictly decreasing; got {sizes}")
        results = context.collect_results(self._run_case(context, case, sizes) for case in self.instances)
        figures = [] if context.fail_fast else [self._plot_distances(context, sizes)]
        span = f"from {self.variable} = {self.sizes[0]} to {self.sizes[-1]}"
        summary = f"Consistent at the sizes tried, {span}."
        if not context.is_random:
            summary += " A limit that is out by less than the resolution would look the same."
        undecided_summary = "Undecided: the value does not steadily approach the limit at these sizes."
        result = self.build_result(results, summary, undecided_summary, figures=figures)
        alternative = "even odds that the distance falls"
        return replace(result, level=context.level, alternative=alternative) if context.is_random else result

    def _get_required_names(self, context: Context) -> set[str]:
        return super()._get_required_names(context) | {self.variable}

    def _compute_residual(self, context: Context, case: Case, size: float) -> _Residual:
        scope = context.create_case_scope({**case, self.variable: size})
        value, limit = enclose_number(scope.of(self.value)), enclose_number(scope.of(self.limit))
        if not math.isfinite(limit.value):
            raise InputError("`limit` must be finite; to show growth, let the reciprocal tend to 0")
        return _Residual(float(value.lower - limit.upper), float(value.upper - limit.lower), limit.value)

    def _run_case(self, context: Context, case: Case, sizes: list[float]) -> CaseResult:
        row = describe_case(case, context.create_case_scope({**case, self.variable: sizes[0]}))
        compute_residual = partial(self._compute_residual, context, case)
        get_residual = cache(compute_residual)
        get_residual(sizes[0])  # sets context.is_random
        if context.is_random:
            level = context.level / len(self.instances)
            verdict, cells = _decide_random_trend(compute_residual, sizes, self.shrink, level)
            return CaseResult(row, cells, verdict, Evidence.STATISTICAL)
        verdict, cells = _decide_deterministic_trend(get_residual, sizes, self.shrink)
        return CaseResult(row, cells, verdict, Evidence.NUMERICAL)

    def _plot_distances(self, context: Context, sizes: list[float]) -> Figure:
        draw_count, curves = PLOTTED_DRAWS if context.is_random else 1, []
        for case in self.instances:
            samples = [[self._compute_residual(context, case, n) for _ in range(draw_count)] for n in sizes]
            medians = [np.median([x.distance.upper for x in sample]) for sample in samples]
            row = describe_case(case, context.create_case_scope({**case, self.variable: sizes[0]}))
            label = ", ".join(f"{name} = {value}" for name, value in row.items())
            curves.append(Series(label, list(map(float, sizes)), medians))
        log_x, log_y = (all(min(getattr(curve, axis)) > 0 for curve in curves) for axis in "xy")
        return Figure(self.title, self.variable, "distance from the limit", curves, log_x, log_y)


class _Residual(NamedTuple):
    """Bounds on the value minus the limit at one size, and that limit."""

    lower: float
    upper: float
    limit: float

    @property
    def midpoint(self) -> float:
        return (self.lower + self.upper) / 2

    @property
    def distance(self) -> ConfidenceInterval:
        return ConfidenceInterval(max(self.lower, -self.upper, 0.0), max(self.upper, -self.lower))


def _is_unbounded(sizes: Sequence[float]) -> bool:
    """Return whether the sizes tend to infinity or to 0, and not to a number such as 1 (0.9, 0.99)."""
    if min(sizes) <= 0:
        return False
    if all(isinstance(size, int) for size in sizes):
        return sizes[0] < sizes[-1]
    span, last_step = (abs(math.log(sizes[-1] / size)) for size in (sizes[0], sizes[-2]))
    return span >= math.log(4) and last_step >= math.log(1.2) and (sizes[-1] > 1) == (sizes[-1] > sizes[0])


def _compute_times(sizes: Sequence[float], is_unbounded: bool) -> list[float]:
    """Return each size's logarithmic distance from the first if `is_unbounded`, and otherwise its index."""
    return [abs(math.log(size / sizes[0])) if is_unbounded else i for i, size in enumerate(sizes)]


def _is_decay_slowing(distances: Sequence[ConfidenceInterval], times: Sequence[float]) -> bool:
    """Return whether the distance certainly decays more slowly after the second of three times."""
    (first, middle, last), (early_span, late_span) = distances, (b - a for a, b in pairwise(times))
    if not (early_span and last.lower):
        return False
    if last.lower >= middle.upper or not first.lower:
        return True
    late_rate = math.log(middle.upper / last.lower) / late_span
    return late_rate < MIN_RATE_RATIO * math.log(first.lower / middle.upper) / early_span


def _decide_deterministic_trend(
    get_residual: Callable[[float], _Residual], sizes: list[float], shrink: float | None
) -> tuple[Outcome, Row]:
    first, last = get_residual(sizes[0]), get_residual(sizes[-1])
    scale = max(abs(last.limit), first.distance.upper if math.isfinite(first.midpoint) else 0)
    tolerance = DISTANCE_TOLERANCE * scale
    cells: Row = {"first distance": first.distance.upper, "last distance": last.distance.upper}
    if shrink and last.distance.lower > shrink * first.distance.upper + tolerance:
        return Outcome.FAIL, cells | {"allowed": shrink * first.distance.upper}

    grid, is_unbounded = sizes, _is_unbounded(sizes)
    if is_unbounded:
        with suppress(ArithmeticError, LookupError, ValueError):  # the value may be undefined at other sizes
            refined = [*sizes[:-1], *interpolate_sizes(sizes), sizes[-1]]
            grid = refined if all(math.isfinite(get_residual(n).midpoint) for n in refined) else sizes
    residuals, times = list(map(get_residual, grid)), _compute_times(grid, is_unbounded)
    if max(x.distance.upper for x in residuals[-2:]) <= tolerance:
        return Outcome.PASS, cells | {"resolution": tolerance}
    is_constant = max(x.upper for x in residuals) - min(x.lower for x in residuals) <= tolerance
    if is_unbounded and len(sizes) > 2 and is_constant:
        return Outcome.FAIL, cells | {"heads for": last.limit + last.midpoint}

    step = last.midpoint - residuals[-2].midpoint
    has_decreased = last.distance.upper < (shrink or 1) * first.distance.lower + tolerance
    # Extrapolation magnifies errors, so it needs values that are known far better than their differences.
    is_precise = all(x.upper - x.lower <= 1e-4 * abs(step) for x in residuals[-5:])
    if is_precise and (extrapolation := extrapolate_limit(times, [x.midpoint for x in residuals])):
        offset, drift, error = extrapolation
        cells["heads for"] = last.limit + offset
        if is_unbounded and abs(offset) > MAX_ERROR_MULTIPLE * error + tolerance:
            return Outcome.FAIL, cells
        capped_drift = min(abs(drift), max(last.distance.upper, abs(step)) / DRIFTS_AHEAD)
        noise = min(4 * abs(drift), MAX_NOISE_FRACTION * last.distance.upper)
        behind, ahead = (max(k * capped_drift, noise) + tolerance for k in (DRIFTS_BEHIND, DRIFTS_AHEAD))
        is_consistent = -behind <= -offset * math.copysign(1, drift) <= ahead
        if has_decreased and step * last.midpoint <= 0 and is_consistent:
            return Outcome.PASS, cells | {"resolution": behind + max(ahead, DRIFTS_AHEAD * abs(drift))}
        return Outcome.INCONCLUSIVE, cells

    # An irregular sequence is decided by its envelope: the largest distance from each size on.
    envelope = np.maximum.accumulate([x.distance.upper for x in residuals[::-1]])[::-1].tolist()
    indices = 0, (len(residuals) - 1) // 2, -1
    distances = [ConfidenceInterval(envelope[i], envelope[i]) for i in indices]
    is_slowing = _is_decay_slowing(distances, [times[i] for i in indices])
    tail_max = envelope[max(indices[1], 1)]
    is_small = tail_max <= max(x.distance.lower for x in residuals) * MAX_DISTANCE_RATIO
    if has_decreased and is_small and not is_slowing:
        return Outcome.PASS, cells | {"resolution": 2 * tail_max}
    return Outcome.INCONCLUSIVE, cells


def _decide_random_trend(
    draw_residual: Callable[[float], _Residual], sizes: list[float], shrink: float | None, level: float
) -> tuple[Outcome, Row]:
    """Run a sequential test, each trial of which draws the value at the first, a middle and the last size."""
    is_unbounded, indices = _is_unbounded(sizes), (0, (len(sizes) - 1) // 2, len(sizes) - 1)
    times = [_compute_times(sizes, is_unbounded)[i] for i in indices]
    samples_by_index = {i: list[_Residual]() for i in indices}
    first, middle, last = samples = [samples_by_index[i] for i in indices]
    counts = compute_checkpoints(20, MAX_TRIALS)
    level /= 2 * len(counts)
    for count in counts:
        while len(first) < count:
            for i, sample in samples_by_index.items():
                sample.append(draw_residual(sizes[i]))
        decreases = _count_decreases(first, last, shrink or 1)
        lower, upper = decreases.compute_interval(level)
        if (shrink and upper < 0.5) or (is_unbounded and _has_other_limit(samples, times, level)):
            return Outcome.FAIL, decreases.format_cells(level)
        # The further conditions can only prevent a pass, so they need no share of the error level.
        if lower > 0.5 and _count_decreases(middle, last, 1).compute_interval(1e-4).lower > 0.5:
            medians = [compute_median_interval([x.distance for x in sample], 0.05) for sample in samples]
            if not _is_decay_slowing(medians, times) and _is_bias_vanishing(samples, times):
                return Outcome.PASS, decreases.format_cells(level)
    return Outcome.INCONCLUSIVE, decreases.format_cells(level)


def _bound_median(sample: list[_Residual], level: float) -> ConfidenceInterval:
    return compute_median_interval([ConfidenceInterval(x.lower, x.upper) for x in sample], level)


def _is_bias_vanishing(samples: list[list[_Residual]], times: Sequence[float]) -> bool:
    """Return whether the last median is indistinguishable from the limit, or the medians approach it.

    The distance from the limit also decreases if the value concentrates at some other number.
    """
    first, _, last = biases = [_Residual(*_bound_median(sample, 0.05), 0).distance for sample in samples]
    if not last.lower:
        return True
    return last.upper <= MAX_DISTANCE_RATIO * first.lower and not _is_decay_slowing(biases, times)


def _count_decreases(before: list[_Residual], after: list[_Residual], ratio: float) -> TrialCounts:
    """Count the trials in which the distance fell below `ratio` times itself, or to zero."""
    pairs = [(a.distance, b.distance) for a, b in zip(before, after, strict=True)]
    certain_count = sum(b.upper < ratio * a.lower or not b.upper for a, b in pairs)
    return TrialCounts(certain_count, sum(b.lower <= ratio * a.upper for a, b in pairs), len(pairs))


def _has_other_limit(samples: list[list[_Residual]], times: Sequence[float], level: float) -> bool:
    """Return whether the value concentrates at a stationary median that is not the limit."""
    ends = [end for sample in samples for end in _bound_median(sample, level / 3)]
    if not all(map(math.isfinite, ends)) or min(ends) <= 0 <= max(ends):
        return False
    midpoints = [[x.midpoint for x in sample] for sample in samples]
    first_iqr, _, last_iqr = (np.ptp(np.quantile(xs, [0.25, 0.75], method="nearest")) for xs in midpoints)
    is_stationary = math.log(max(map(abs, ends)) / min(map(abs, ends))) < MAX_STATIONARY_POWER * times[-1]
    return bool(is_stationary and last_iqr < first_iqr / 2)
