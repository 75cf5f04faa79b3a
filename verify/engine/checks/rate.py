"""Rates with an unknown constant, such as error ≤ C √(K log K / n), tested by fitting the exponent."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from theory.core.arrays import Floats
from theory.core.errors import InputError
from verify.arithmetic.enclosure import RELATION_SYMBOLS, enclose_number
from verify.arithmetic.variables import Case, convert_numbers, to_float
from verify.engine.checks.base import CaseResult, Check, Context, describe_case
from verify.engine.checks.confidence_intervals import (
    FINAL_LEVEL,
    INTERIM_LEVEL,
    ConfidenceInterval,
    compute_checkpoints,
    compute_median_interval,
)
from verify.engine.scope import Quantity
from verify.records import CheckResult, Evidence, Figure, Outcome, Series
from verify.serialize import format_count

DEFAULT_GAP = 0.1
MIN_TRIALS, MAX_TRIALS = 40, 8000
EXPONENT_TOLERANCE = 1e-7
"""The error in a fitted exponent that rounding alone may cause."""
MIN_CORRECTION_DECAY = 0.3
"""An excess in the exponent that decays at least like this power of the base is a term of lower order."""


@dataclass(frozen=True)
class Rate(Check):
    """A check that `value` is at most, at least, or of the order of C × base ** `exponent`, for some C.

    The base is `variable` itself, or `against`. The exponent is fitted on logarithmic scales, over the
    earlier and over the later half of the sizes. The check passes if the later fit agrees with the claim
    and is not drifting away from it. It fails if the fit disagrees by more than its drift could make up.
    For a random value the claim is about its typical size, and the fit has a confidence interval.

    Parameters
    ----------
    title : str
        The name of the check.
    value : quantity
        A number that is not negative. It may take `rng`.
    relation : {"<=", ">=", "=="}
        "<=" claims O(base ** exponent), ">=" claims Ω, and "==" both.
    exponent : quantity
        The claimed exponent.
    variable : str
        The name that takes the sizes.
    sizes : list of numbers
        Three or more, in the direction of the limit. The wider their range, the fewer trials are needed.
    against : quantity, optional
        The base, such as `sqrt(K * log(K) / n)`. It is positive, and rises or falls along the sizes.
    gap : float, optional
        Accept an exponent that is certainly within `gap` of the claim, even if it visibly differs. By default
        a pass excludes an error of 0.1, and any smaller one that is visible and does not decay.
    cases, cross_check, asymptotic : optional
        As for every check. Each case has a constant of its own.

    Raises
    ------
    InputError
        If the relation is strict, there are fewer than three sizes, or `gap` is not positive.

    Examples
    --------
    >>> import numpy as np
    >>> from verify import Claim, Rate, run_claim
    >>> def draw_error(n, rng):
    ...     return np.linalg.norm(rng.standard_normal((n, 20)).mean(axis=0))
    >>> def get_verdict(exponent):
    ...     check = Rate("Error of a mean", draw_error, "<=", exponent, "n", [10, 100, 1000])
    ...     return run_claim(Claim("mine.rate", "The law of large numbers", checks=[check])).verdict.value
    >>> get_verdict(-1 / 2), get_verdict(-1)
    ('pass', 'fail')
    """

    value: Quantity
    relation: Literal["<=", ">=", "=="]
    exponent: Quantity
    variable: str
    sizes: Sequence[Any]
    _: KW_ONLY
    against: Quantity = None
    gap: float | None = None
    asymptotic: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relation not in ("<=", ">=", "=="):
            raise InputError(f"{self.title}: `relation` must be <=, >= or ==; got {self.relation!r}")
        if isinstance(self.sizes, str) or not np.iterable(self.sizes) or len(self.sizes) < 3:
            raise InputError(f"{self.title}: a Rate needs a list of at least three sizes; got {self.sizes!r}")
        if self.gap is not None:
            self._validate_positive_field("gap")

    @property
    def claimed(self) -> str:
        base = self.variable if self.against is None else "the base"
        return f"value {RELATION_SYMBOLS[self.relation]} a constant × {base} to the claimed exponent"

    def run(self, context: Context) -> CheckResult:
        curves: list[Series] = []
        results = context.collect_results(self._run_case(context, case, curves) for case in self.instances)
        log_x, log_y = (all(min(getattr(curve, axis)) > 0 for curve in curves) for axis in "xy")
        label = "median value" if context.is_random else "value"
        result = self.build_result(
            results,
            f"The fitted exponent agrees in {format_count(len(results), 'case')}, "
            f"from {self.variable} = {self.sizes[0]} to {self.sizes[-1]}.",
            "Undecided: the fitted exponent is still drifting, or is imprecise. Try a wider range of sizes.",
            figures=[Figure(self.title, self.variable, label, curves, log_x, log_y)],
        )
        alternative = f"an exponent out by {self.gap or DEFAULT_GAP:.3g}"
        return replace(result, level=context.level, alternative=alternative) if context.is_random else result

    def _get_required_names(self, context: Context) -> set[str]:
        return super()._get_required_names(context) | {self.variable}

    def _run_case(self, context: Context, case: Case, curves: list[Series]) -> CaseResult:
        """Fit the exponent of one case, and append its measured and claimed curves to `curves`."""
        sizes = [float(convert_numbers(size, to_float)) for size in self.sizes]
        sized_cases = [{**case, self.variable: size} for size in self.sizes]
        # The value itself must read the variable, so reads by the base and the exponent are tracked apart.
        base_context = replace(context, used_names=set())
        scopes = list(map(base_context.create_case_scope, sized_cases))
        exponent, bases = enclose_number(scopes[0].of(self.exponent)).value, np.array(sizes)
        if self.against is not None:
            bases = np.array([enclose_number(scope.of(self.against)).value for scope in scopes])
        row = describe_case(case, scopes[0])
        context.used_names.update(base_context.used_names - {self.variable})
        directions = {np.sign(b - a) for a, b in pairwise(bases)}
        if not (np.isfinite(bases).all() and bases.min() > 0 and directions in ({1}, {-1})):
            raise InputError(f"the base of a Rate must be positive and strictly monotonic; got {bases}")
        fit = _ExponentFit(np.log(bases), exponent)

        def run_trial() -> list[ConfidenceInterval]:
            values = [enclose_number(context.create_case_scope(x).of(self.value)) for x in sized_cases]
            if any(value.upper < 0 for value in values):
                raise InputError("the `value` of a Rate must not be negative: take its absolute value")
            return [ConfidenceInterval(max(float(value.lower), 0.0), float(value.upper)) for value in values]

        trials, is_random = [run_trial()], context.is_random
        counts = compute_checkpoints(MIN_TRIALS, MAX_TRIALS * context.budget_factor) if is_random else [1]
        level = context.level / (len(self.instances) * len(counts))
        for count in counts:
            trials += [run_trial() for _ in range(count - len(trials))]
            bound = partial(_bound_excess, fit.compute_slopes(trials), is_random)
            loose_level = FINAL_LEVEL if count == counts[-1] else INTERIM_LEVEL
            verdict = Outcome.of_all(
                self._decide_side(fit, bound(level, sign), bound(loose_level, sign), is_random)
                for sign in {"<=": [1], ">=": [-1], "==": [1, -1]}[self.relation]
            )
            if verdict != Outcome.INCONCLUSIVE:
                break

        medians = np.median(np.mean(trials, axis=2), axis=0)
        claimed, color = medians[-1] * (bases / bases[-1]) ** exponent, len(curves) // 2
        label = ", ".join(f"{name} = {value}" for name, value in row.items())
        curves.append(Series(label or "measured", sizes, medians.tolist(), "points", color=color))
        curves.append(Series("" if color else "claimed rate", sizes, claimed.tolist(), "dashed", color=color))
        sides = {
            "claimed exponent": exponent,
            "earlier fit": fit.format_exponent(bound(level, 1).early, bound(1, 1).early),
            "fitted exponent": fit.format_exponent(bound(level, 1).late, bound(1, 1).late),
            "constant": float(medians[-1] / bases[-1] ** exponent),
        } | ({"trials": len(trials)} if is_random else {})
        return CaseResult(row, sides, verdict, Evidence.STATISTICAL if is_random else Evidence.NUMERICAL)

    def _decide_side(self, fit: _ExponentFit, strict: _Excess, loose: _Excess, is_random: bool) -> Outcome:
        """Return the verdict on "the excess is eventually not positive", from intervals at two levels."""
        rise, fall, gap = max(loose.drift.lower, 0), max(-loose.drift.upper, 0), self.gap or DEFAULT_GAP
        # Noise can hide a slow drift, so a random value must miss by the whole gap to fail.
        threshold = gap if is_random or self.gap else EXPONENT_TOLERANCE
        if strict.late.lower - fit.drift_factor * fall > threshold:
            return Outcome.FAIL
        early, late = max(loose.early.upper, -loose.early.lower), max(loose.late.lower, -loose.late.upper)
        is_decaying = rise <= 3 * gap and late <= early * math.exp(-MIN_CORRECTION_DECAY * fit.half_range)
        is_nonpositive = loose.late.lower + rise <= EXPONENT_TOLERANCE
        if strict.late.upper < gap and (self.gap or is_decaying or is_nonpositive):
            return Outcome.PASS
        return Outcome.INCONCLUSIVE


class _Excess(NamedTuple):
    """The power at which value / base ** exponent grows over each half of the sizes, and its change."""

    early: ConfidenceInterval
    late: ConfidenceInterval
    drift: ConfidenceInterval


class _ExponentFit:
    """Least squares for the exponent, over the earlier and the later half of the sizes."""

    def __init__(self, log_bases: Floats, exponent: float) -> None:
        self.exponent, self.direction = exponent, float(np.sign(log_bases[-1] - log_bases[0]))
        times = self.direction * log_bases
        middle = 1 + int(np.abs(times[1:-1] - (times[0] + times[-1]) / 2).argmin())
        self.weights = np.zeros((3, len(times)))  # a row for each field of _Excess
        for row, half in enumerate((slice(middle + 1), slice(middle, None))):
            centered = times[half] - times[half].mean()
            self.weights[row, half] = centered / (centered @ centered)
        self.weights[2] = self.weights[1] - self.weights[0]
        self.half_range = float(times[-1] - times[0]) / 2
        # A logarithmic factor adds 1/t to the exponent, which is t/h times its drift over a step of h.
        self.drift_factor = 3 * max(float(np.abs(times).max()), 3) / self.half_range

    def compute_slopes(self, trials: list[list[ConfidenceInterval]]) -> list[list[ConfidenceInterval]]:
        """Return each trial's excess over the earlier half, over the later half, and their difference."""
        slopes, claimed = [], self.direction * self.exponent
        # A value of zero has an infinite logarithm, and two of them make a slope NaN, that is, unbounded.
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(trials)
            for weights, offset in zip(self.weights, [claimed, claimed, 0], strict=True):
                is_nonzero = np.abs(weights) > 1e-12
                terms = logs[:, is_nonzero] * weights[is_nonzero, None]
                lower = np.fmax(terms.min(axis=2).sum(axis=1) - offset, -np.inf)
                upper = np.fmin(terms.max(axis=2).sum(axis=1) - offset, np.inf)
                slopes.append(list(map(ConfidenceInterval, lower.tolist(), upper.tolist(), strict=True)))
        return slopes

    def format_exponent(self, excess: ConfidenceInterval, median: ConfidenceInterval) -> object:
        """Return the table cell for an excess, converted to an exponent of the base."""
        lower, upper = sorted(self.exponent + self.direction * end for end in excess)
        value = self.exponent + self.direction * (median.lower + median.upper) / 2
        return value if lower == upper else {"value": value, "lower": lower, "upper": upper}


def _bound_excess(
    slopes: list[list[ConfidenceInterval]], is_random: bool, level: float, sign: int
) -> _Excess:
    """Return intervals for the slopes, or for their medians over random trials, multiplied by `sign`."""
    intervals = (compute_median_interval(trials, level) if is_random else trials[0] for trials in slopes)
    return _Excess(*(ConfidenceInterval(*sorted([sign * x.lower, sign * x.upper])) for x in intervals))
