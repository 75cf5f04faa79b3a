"""Confidence intervals for means, probabilities and medians, and the rule that turns one into a verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy

from numerics.sharpness.sample_sizes import compute_binomial_lower_bound
from numerics.simulation.monte_carlo import Estimate
from theory.core.arrays import Floats, Mask
from verify.arithmetic.enclosure import (
    MIN_ASSUMED_SKEWNESS,
    Relation,
    compute_mean_intervals,
    enclose_truth_value,
)
from verify.records import Outcome, Row

INTERIM_LEVEL, FINAL_LEVEL = 0.1, 1e-5
"""Sampling continues while the interval at INTERIM_LEVEL contradicts the claim. When the budget is exhausted,
a contradiction at FINAL_LEVEL prevents a pass. Neither refutes the claim."""
MAX_TAIL_DRAWS = 400
"""The number of extreme draws from which a tail index is estimated."""
MAX_MAJORITY_TRIALS = 600


class ConfidenceInterval(NamedTuple):
    lower: Any
    upper: Any


def decide_relation(
    compute_interval: Callable[[float], ConfidenceInterval],
    level: float,
    relation: Relation,
    claimed: ConfidenceInterval,
    alternatives: ConfidenceInterval,
    is_final: bool,
) -> Outcome:
    """Return the verdict on `quantity relation claimed`, given the quantity's interval at each error level.

    It fails if the interval excludes the claim. No sample can confirm an equality, so it passes if the
    interval excludes the nearest `alternatives` on either side and the claim is not rejected at a looser
    level. A strict inequality passes only if the interval confirms it. `is_final` marks the last sample.
    """
    interval = compute_interval(level)
    if relation in ("<", ">"):
        small, large = (interval, claimed) if relation == "<" else (claimed, interval)
        if small.upper < large.lower:
            return Outcome.PASS
        return Outcome.FAIL if small.lower >= large.upper else Outcome.INCONCLUSIVE

    def is_contradicted(lower: float, upper: float) -> bool:
        is_above, is_below = lower > claimed.upper, upper < claimed.lower
        return bool((is_above and relation != ">=") or (is_below and relation != "<="))

    if is_contradicted(*interval):
        return Outcome.FAIL
    is_low_enough = relation == ">=" or interval.upper < alternatives.upper
    is_high_enough = relation == "<=" or interval.lower > alternatives.lower
    is_plausible = not is_contradicted(*compute_interval(FINAL_LEVEL if is_final else INTERIM_LEVEL))
    return Outcome.PASS if is_low_enough and is_high_enough and is_plausible else Outcome.INCONCLUSIVE


@dataclass(frozen=True)
class SampleMeans:
    """The means of the columns of n draws, with the statistics that their intervals need.

    `extremes` and `tail_indices` have a row for the lower tail and one for the upper. The first has the
    largest distance of a draw from the mean. The second has Hill's estimate of ξ, where the probability of a
    distance above x falls like x^(-1/ξ). The mean is infinite if ξ ≥ 1.
    """

    values: Floats
    errors: Floats
    skewness: Floats
    n: int
    extremes: Floats
    tail_indices: Floats

    @classmethod
    def from_draws(cls, sample: Floats) -> SampleMeans:
        n, scale = len(sample), float(np.abs(sample).max()) or 1.0
        columns = np.divide(sample.T, scale, order="C")  # so that cubes neither overflow nor underflow
        means = columns.mean(axis=1)
        columns -= means[:, None]
        variances = np.einsum("ij,ij->i", columns, columns) / (n - 1)
        third_moments = np.einsum("ij,ij,ij->i", columns, columns, columns) / n
        skewness = third_moments / np.maximum(variances**1.5, np.finfo(float).tiny)

        k = _count_tail_draws(n)
        columns.partition([k, n - 1 - k], axis=1)
        # Each tail ends with its threshold. The offset keeps rounding errors from being fitted as a tail.
        tails = np.array([-columns[:, : k + 1], columns[:, : -k - 2 : -1]]).clip(min=0) + 1e-14
        tail_indices = np.log(tails[..., :k] / tails[..., k:]).mean(axis=2)
        is_varying = columns.min(axis=1) != columns.max(axis=1)
        errors, extremes = is_varying * np.sqrt(variances / n), is_varying * tails.max(axis=2)
        return cls(scale * means, scale * errors, skewness, n, scale * extremes, tail_indices)

    @classmethod
    def from_estimate(cls, estimate: Estimate) -> SampleMeans:
        """Convert an Estimate, which has no statistics of its tails."""
        values, errors = np.ravel(estimate.value), np.ravel(estimate.stderr)
        skewness = np.maximum(np.abs(np.ravel(estimate.skewness)), MIN_ASSUMED_SKEWNESS)
        zeros = np.zeros((2, len(values)))
        return cls(values, errors, skewness, estimate.n, zeros, zeros)

    def compute_intervals(self, level: float) -> list[ConfidenceInterval]:
        """Return intervals that contain all the means at once, except with a probability of about `level`.

        The normal interval is widened for skewness by the Cornish-Fisher term, and then for values beyond
        the most extreme draw, which n draws may miss if their probability is log(1/level)/n. An end is
        infinite if the tail on that side may be too heavy to have a mean.
        """
        tail_level, k = level / (2 * len(self.values)), _count_tail_draws(self.n)
        indices = self.tail_indices * k / scipy.special.gammaincinv(k, tail_level)  # upper confidence bounds
        padding = np.full_like(indices, np.inf)
        np.divide(self.extremes * -math.log(tail_level) / self.n, 1 - indices, out=padding, where=indices < 1)
        intervals = compute_mean_intervals(self.values, self.errors, self.skewness, self.n, level)
        padded = zip(intervals, *padding.tolist(), strict=True)
        return [ConfidenceInterval(x.lower - below, x.upper + above) for x, below, above in padded]


def _count_tail_draws(n: int) -> int:
    return max(min(MAX_TAIL_DRAWS, n // 10), 1)


@dataclass
class TrialCounts:
    """Bounds on the number of successes in `total` trials. They differ by the number of undecided trials."""

    min_successes: int = 0
    max_successes: int = 0
    total: int = 0

    def add_outcomes(self, outcomes: Mask | Sequence[object]) -> None:
        """Count a Boolean array, or a list of truth values and Verdicts."""
        if isinstance(outcomes, np.ndarray):
            lower = upper = int(np.count_nonzero(outcomes))
        else:
            enclosures = list(map(enclose_truth_value, outcomes))
            lower, upper = sum(x.lower for x in enclosures), sum(x.upper for x in enclosures)
        self.min_successes += lower
        self.max_successes += upper
        self.total += len(outcomes)

    def compute_interval(self, level: float) -> ConfidenceInterval:
        """Return the exact Clopper-Pearson interval. An undecided trial counts against each end."""
        counts = self.min_successes, self.total - self.max_successes
        # In fractions, because a single failure can move the upper end from 1 by less than rounding.
        success, failure = (Fraction(compute_binomial_lower_bound(k, self.total, level / 2)) for k in counts)
        return ConfidenceInterval(success, 1 - failure)

    def format_cells(self, level: float) -> Row:
        lower, upper = map(float, self.compute_interval(level))
        frequency = {"value": self.min_successes / self.total, "lower": lower, "upper": upper}
        return {"frequency": frequency, "trials": self.total}


def compute_checkpoints(first: int, last: int, growth: float = 1.25) -> list[int]:
    """Return the sample sizes at which a sequential test examines its interval. They share its level."""
    count = math.ceil(math.log(last / first, growth)) + 1
    return sorted({round(n) for n in np.geomspace(first, last, count).tolist()})


def compute_binomial_checkpoints(first: int, last: int, probability: float, level: float) -> list[int]:
    """Return checkpoints that include the first size at which successes alone exclude `probability`."""
    sizes = compute_checkpoints(first, last, growth=1.1)
    if not 0 < probability < 1:
        return sizes
    run_length = math.ceil(math.log(level / (2 * len(sizes) + 2), probability))
    return sorted({*sizes, min(max(run_length, first), last)})


def run_majority_test(trial: Callable[[], object], expected: bool, level: float) -> tuple[Outcome, Row]:
    """Test whether `trial` returns `expected` more often than not. Return the verdict and the table cells."""
    sizes = compute_binomial_checkpoints(20, MAX_MAJORITY_TRIALS, 0.5, level)
    counts, half, level = TrialCounts(), ConfidenceInterval(0.5, 0.5), level / len(sizes)
    for n in sizes:
        counts.add_outcomes([trial() for _ in range(n - counts.total)])
        verdict = decide_relation(counts.compute_interval, level, ">" if expected else "<", half, half, False)
        if verdict != Outcome.INCONCLUSIVE:
            break
    return verdict, counts.format_cells(level)


def compute_median_interval(draws: Sequence[ConfidenceInterval], level: float) -> ConfidenceInterval:
    """Return a distribution-free interval for the median, from independent draws known up to intervals."""
    n = len(draws)
    rank = int(np.count_nonzero(scipy.special.bdtr(np.arange(n // 2), n, 0.5) <= level / 2))
    if not rank:
        return ConfidenceInterval(-math.inf, math.inf)
    return ConfidenceInterval(sorted(x.lower for x in draws)[rank - 1], sorted(x.upper for x in draws)[-rank])
