"""Point estimates with confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from numerics.sharpness.sample_sizes import compute_binomial_interval
from theory.core.arrays import Array
from theory.core.bracket import Verdict

CONFIDENCE = 0.99


class Measurement(NamedTuple):
    value: float
    lower: float
    upper: float

    @classmethod
    def from_stderr(cls, value: float, stderr: float, dof: float = math.inf) -> Measurement:
        """Return Student's interval for `dof` degrees of freedom, or the whole line if there are none."""
        radius = stderr * scipy.stats.t.ppf((1 + CONFIDENCE) / 2, dof) if dof > 0 else math.inf
        return cls(float(value), float(value - radius), float(value + radius))


def estimate_rate(outcomes: Array) -> Measurement:
    """Return the Clopper–Pearson interval for the probability of True or "sharp". "undecided" is either."""
    if not (n := len(outcomes)):
        return Measurement(math.nan, 0.0, 1.0)
    min_count = sum(outcome in (True, Verdict.SHARP) for outcome in outcomes.tolist())
    max_count = min_count + outcomes.tolist().count(Verdict.UNDECIDED)
    return Measurement(min_count / n, *compute_binomial_interval(min_count, max_count, n, CONFIDENCE))


def estimate_sequential_rate(wins: int, losses: int) -> Measurement:
    """Return an interval for the probability of a win that is valid at every stopping time.

    This is Robbins's confidence sequence. It keeps each p whose likelihood is at least 1 - CONFIDENCE times
    the likelihood averaged over Jeffreys's prior. At the true p the inverse of that ratio is a martingale
    of mean 1, so by Ville's inequality the probability that p is ever excluded is at most 1 - CONFIDENCE.

    >>> estimate_sequential_rate(9, 0).lower < 0.5 < estimate_sequential_rate(10, 0).lower
    True
    """
    if not wins + losses:
        return Measurement(math.nan, 0.0, 1.0)
    threshold = scipy.special.betaln(wins + 0.5, losses + 0.5) + math.log((1 - CONFIDENCE) / math.pi)

    def find_lower_end(a: int, b: int) -> float:
        def compute_log_ratio(p: float) -> float:
            return float(a * math.log(p) + scipy.special.xlog1py(b, -p) - threshold)

        return float(scipy.optimize.brentq(compute_log_ratio, 1e-300, a / (a + b))) if a else 0.0

    return Measurement(wins / (wins + losses), find_lower_end(wins, losses), 1 - find_lower_end(losses, wins))


def estimate_mean(values: Array) -> Measurement:
    n = len(values)
    return Measurement.from_stderr(values.mean(), values.std(ddof=1) / math.sqrt(n) if n > 1 else 0, n - 1)


def estimate_median(values: Array) -> Measurement:
    """Return an interval between two order statistics, which is valid for any distribution."""
    rank = int(scipy.stats.binom.ppf((1 - CONFIDENCE) / 2, len(values), 0.5))
    ends = [-math.inf, *sorted(values.tolist()), math.inf]
    return Measurement(float(np.median(values)), ends[rank], ends[-1 - rank])


def estimate_geometric_mean(values: Array) -> Measurement:
    """Return Student's interval for the mean of the logarithms, on the scale of the values."""
    with np.errstate(over="ignore"):
        return Measurement(*np.exp(estimate_mean(np.log(values))).tolist())
