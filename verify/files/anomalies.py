"""Detecting rows and columns that may not be data: totals, numeric headers, times and labels.

Each function maps the suspect indices to a reason. The user is asked about them, so a false positive loses
no data. Samples are in rows here.
"""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from theory.core.arrays import Array, Floats

EDGE_ROW_COUNT = 8
"""Summaries are searched for in this many rows at each end of a table."""
MIN_MATCHING_DIGITS = 4
"""A row that equals a statistic in this many digits, over all its columns, is unlikely to do so by chance."""
MAX_SUMMED_ROWS = 2**20
"""Sums are checked in tables with at most the rows of a spreadsheet."""
MAX_SAMPLE = 500
"""Other rules examine at most this many rows or columns."""
OUTLIER_RANGE_FACTOR = 10
"""A row is an outlier if its distance from the other rows is this many times their range, in every column."""

_SUMMARY_NAME = re.compile(
    r"\W*((grand|sub|row|col|column)\W*)?(totals?|sums?|means?|average|avg|median|min(imum)?|max(imum)?|count"
    r"|s\.?d|std?\W*dev|std|standard (deviation|error)|var(iance)?)\W*",
    re.I,
)
_STATISTICS: list[tuple[str, Callable[[Floats], Any]]] = [
    ("total", np.sum),
    ("mean", np.mean),
    ("standard deviation", np.std),
    ("standard deviation", partial(np.std, ddof=1)),
]


def find_summaries(values: Array, names: Sequence[str] | None) -> dict[int, str]:
    """Find rows that are named like a statistic, or that equal a statistic of the interior rows."""
    row_count = len(values)
    labeled = [i for i, name in enumerate(names or ()) if _SUMMARY_NAME.fullmatch(name)]
    reasons = dict.fromkeys(labeled, "is named like a summary of the others")
    if len(labeled) > 1 and labeled[0] >= row_count - EDGE_ROW_COUNT:
        reasons = dict.fromkeys(range(labeled[0], labeled[-1]), "lies among summaries") | reasons
    counts = range(max(3, row_count - EDGE_ROW_COUNT), row_count if row_count <= MAX_SUMMED_ROWS else 0)
    for step, count, (kind, statistic) in product((1, -1), counts, _STATISTICS):
        rows, ordered = range(row_count)[::step], values[::step]
        min_digits: float = MIN_MATCHING_DIGITS
        if kind == "total" and count == row_count - 1:
            # A single total is common, so it needs less evidence, especially below named nonnegative rows.
            min_digits = 0.5 if names and step == 1 and values.real.min() >= 0 else 2.5
        if _count_matching_digits(ordered[count], ordered[:count], kind, statistic) >= min_digits:
            reasons = dict.fromkeys(rows[count:], "lies beyond a summary") | reasons
            return reasons | {rows[count]: f"is the {kind} of the others"}
    return reasons


@np.errstate(all="ignore")
def _count_matching_digits(row: Array, body: Array, kind: str, statistic: Callable[[Floats], Any]) -> float:
    """Count the digits in which `row` equals each column's statistic; 0 if any differs beyond rounding."""
    digit_count = 0.0
    for value, entries in zip(_to_floats(row[:MAX_SAMPLE]).tolist(), body.T, strict=False):
        column = _to_floats(entries)
        decimals = -min(0, int(Decimal(f"{np.nan_to_num(value):.6g}").as_tuple().exponent))
        tolerance = max(0.5 * 10.0 ** -min(decimals, 300), 1e-5 * abs(value))
        if kind == "total" and decimals:
            tolerance *= math.sqrt(len(column))  # it has the rounding errors of all its terms
        if not abs(statistic(column) - value) <= tolerance:
            return 0.0
        # Digits that every entry of the column shares are no evidence of a mean.
        size = abs(value) if kind == "total" else min(abs(value), np.ptp(column))
        digit_count += math.log10(max(1, size / (2 * tolerance)))
    return digit_count


@np.errstate(all="ignore")
def find_anomalous_samples(values: Array, names: Sequence[str] | None) -> dict[int, str]:
    """Find summaries, outliers in the first and last two rows, and a first row that is an axis."""
    reasons = {}
    if len(values) > 5:
        interior, sampled = values[2:-2, :MAX_SAMPLE], _sample_rows(values[1:, :MAX_SAMPLE])
        for i in (0, 1, len(values) - 2, len(values) - 1):
            row = _to_floats(values[i, :MAX_SAMPLE])
            if len(interior) > 2 and _is_outlier(row, _sample_rows(interior)) and _is_outlier(row, interior):
                reasons[i] = "lies far outside the other rows"
        if _is_axis(_to_floats(values[0, :MAX_SAMPLE])) and not any(map(_is_axis, sampled)):
            reasons[0] = "rises or falls steadily, like a header of wavelengths or times"
    return reasons | find_summaries(values, names)


@np.errstate(all="ignore")
def find_anomalous_channels(values: Array, names: Sequence[str] | None) -> dict[int, str]:
    """Find summaries, and columns that look like times, counts or labels while others do not."""
    if len(values) < 5 or not 2 <= values.shape[1] <= len(values) + EDGE_ROW_COUNT:
        return {}
    columns, prefixes = _sample_rows(values).T, _to_floats(values[:MAX_SAMPLE]).T
    distinct = np.array([len(np.unique(column)) for column in columns])
    nonzero, fractions = np.count_nonzero(columns, axis=1), np.count_nonzero(columns % 1, axis=1)
    is_categorical = (distinct**2 < np.median(distinct)) & (nonzero > 4 * distinct)
    is_integer = (fractions == 0) & (nonzero > 2) & (fractions.sum() > nonzero[fractions > 0].sum() / 2)
    is_steady = np.array([*map(_is_monotonic, columns)]) | np.array([*map(_is_evenly_spaced, prefixes)])
    masks = {
        "takes only a few values, like labels": is_categorical,
        "has integers among decimals, like labels or counts": is_integer,
        "may be row names or data: it rises or falls steadily, like a time": is_steady,
    }
    reasons = {int(j): text for text, mask in masks.items() if not mask.all() for j in np.flatnonzero(mask)}
    reasons |= find_summaries(columns, names)
    return reasons if len(reasons) < len(columns) else {}


def find_axis(atoms: Array) -> dict[int, str]:
    """Find a dictionary's first column if it is an axis, such as wavelengths, and the norms differ."""
    first_column = _to_floats(atoms[:MAX_SAMPLE, 0])
    norms = np.linalg.norm(_to_floats(atoms[:, :MAX_SAMPLE]), axis=0)
    is_axis = len(first_column) > 4 and _is_axis(first_column) and not np.allclose(norms, norms[0], 0.01, 0)
    return {0: "may be row names or data: it rises or falls steadily"} if is_axis else {}


def _is_outlier(row: Floats, reference: Array) -> bool:
    low, high = _to_floats(reference.min(axis=0)), _to_floats(reference.max(axis=0))
    return bool((np.maximum(row - high, low - row) > OUTLIER_RANGE_FACTOR * (high - low).max()).all())


def _is_axis(row: Floats) -> bool:
    return _is_monotonic(row) or (len(row) > 3 and _is_evenly_spaced(row))


def _is_monotonic(values: Floats) -> bool:
    """Return whether `values` are monotonic, over too many steps for that to be chance."""
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    return bool(min(rises, falls) == 0 and max(rises, falls) > 10)


def _is_evenly_spaced(values: Floats) -> bool:
    """Return whether nearly all steps are equal. Times may have gaps, or restart with each trial."""
    steps = np.diff(values)
    median_step = np.sort(steps)[len(steps) // 2]
    return bool(np.mean(np.abs(steps - median_step) < 0.01 * abs(median_step)) > 0.8)


def _sample_rows(values: Array) -> Floats:
    """Draw random rows, in order. A fixed stride could alias with periodic labels."""
    rows = np.random.default_rng(0).choice(len(values), min(MAX_SAMPLE, len(values)), replace=False)
    return _to_floats(values[np.sort(rows)])


def _to_floats(values: Array) -> Floats:
    return np.asarray(values.real, dtype=float)
