"""Tables that compare measurements with the printed values, and the rule for their verdicts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from verify.experiments.estimators import CONFIDENCE, Measurement
from verify.records import CheckResult, Evidence, Figure, Outcome, Result, Row

MAJORITY, MINORITY = (0.5, 1.0), (0.0, 0.5)


def _to_measurement(value: Measurement | float) -> Measurement:
    return value if isinstance(value, Measurement) else Measurement(float(value), float(value), float(value))


def format_cell(value: Measurement | float | str) -> str | Row:
    """Return the table cell for a measurement, an exact number or a text."""
    if isinstance(value, str):
        return value
    value = _to_measurement(value)
    return "no trial" if math.isnan(value.value) else value._asdict()


def make_row(quantity: str, value: Measurement | float | str) -> Row:
    """Return a table row without a verdict, for a value that has no printed counterpart."""
    return {"quantity": quantity, "ours": format_cell(value)}


def check_range(
    quantity: str, value: Measurement | float, printed: str, bounds: tuple[float, float], slack: float = 0
) -> Row:
    """Return a table row whose verdict says whether `value` lies in the `bounds` that fit `printed`.

    It fails if the interval is disjoint from the bounds. It passes if the interval meets them and exceeds
    them by no more than `slack`. Any other interval is inconclusive.

    >>> check_range("slope", Measurement(1.1, 0.9, 1.3), "linear", (0.5, 1.5))["verdict"].value
    'pass'
    """
    (_, lower, upper), (low, high) = _to_measurement(value), bounds
    verdict = Outcome.INCONCLUSIVE
    if upper < low or lower > high:
        verdict = Outcome.FAIL
    elif low - slack <= lower and upper <= high + slack:
        verdict = Outcome.PASS
    fits = f"≥ {low:.4g}" if high == math.inf else f"{low:.4g} to {high:.4g}"
    return make_row(quantity, value) | {"printed": printed, "fits": fits, "verdict": verdict}


def build_table(
    title: str, summary: str, rows: Sequence[Row], figures: Sequence[Figure] = (), *, exact: bool = False
) -> CheckResult:
    """Combine rows and figures under the verdict of all the rows, which are statistical unless `exact`."""
    if not exact:
        summary += f" Each interval has {CONFIDENCE:.0%} confidence."
    verdict = Outcome.of_all(row["verdict"] for row in rows if "verdict" in row)
    evidence = Evidence.NUMERICAL if exact else Evidence.STATISTICAL
    return CheckResult(title, verdict, evidence, summary, rows, figures)


def _drop_verdicts(table: CheckResult) -> CheckResult:
    rows = [{key: cell for key, cell in row.items() if key != "verdict"} for row in table.rows]
    return replace(table, verdict=Outcome.INCONCLUSIVE, evidence=None, rows=rows)


def build_result(
    id: str, title: str, tables: Sequence[CheckResult], unjudged: str = "", **texts: Any
) -> Result:
    """Return the result on one set-up. `texts` are its `source`, `statement` and `notes`.

    A statement is judged only at its own sizes. At any others, `unjudged` says how they differ, and the
    tables keep their numbers but have no verdicts.
    """
    if unjudged:
        tables = [_drop_verdicts(table) for table in tables]
    verdict = Outcome.of_all(table.verdict for table in tables)
    kinds = [table.evidence for table in tables if table.evidence and table.verdict == verdict]
    evidence = Evidence.weakest(kinds) if kinds else None
    return Result(id, title, verdict, None, evidence, tables, unjudged=unjudged, **texts)
