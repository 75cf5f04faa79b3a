"""WWY Figure 8: the running time of each learner at K = 20 and s = 10."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from numerics.problems import RECOVERED
from verify.experiments.comparison import build_result, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.cpu_time import measure_cpu_time
from verify.experiments.estimators import Measurement, estimate_geometric_mean
from verify.experiments.learners import FAST, LABELS, LEARNERS, NOTES, SET_UP_TITLES, SLOW, prepare_learner
from verify.records import Figure, Outcome, Result, Row, Series

QUICK_NOTE = "Run at K = 4 and s = 2; the statement is about K = 20 and s = 10."
SLOWER = (1.0, math.inf)
CLAIMS = [
    *((other, "spams", "SPAMS is the fastest", SLOWER) for other in ("dl-bcd-0.5", "k-svd", "em-big-amp")),
    ("dl-bcd-0.5", "k-svd", "roughly the same", (1 / 3, 3.0)),
    *(("er-spud", other, "ER-SpUD is the slowest", SLOWER) for other in ("dl-bcd-0.5", *SLOW[:3])),
]


def count_problems(learner: str, context: ExperimentContext) -> int:
    default = 20 if learner in FAST else 1 if learner in ("em-big-amp", "er-spud") else 3
    return context.get_problem_limit(learner) or context.choose_by_size(1, default, 100)


def time_learner(learner: str, set_up: str, K: int, s: int, problem: int, rng: np.random.Generator) -> Row:
    """Run one learner on one problem, and measure the processor time per start."""
    _warm_up_learner(learner)
    row, seconds = measure_cpu_time(prepare_learner(learner, set_up, K, s, rng))
    return row | {"start_seconds": seconds / row["starts"]}


@cache
def _warm_up_learner(learner: str) -> None:
    """Run a fast learner once, since its first call in a process is dominated by imports."""
    if learner in FAST:
        prepare_learner(learner, "printed", 3, 1, np.random.default_rng(0))()


def run(context: ExperimentContext) -> Iterator[Result]:
    K, s = context.choose_by_size((4, 2), (20, 10), (20, 10))
    grid = [
        {"set_up": set_up, "learner": learner, "K": K, "s": s, "problem": problem}
        for set_up in SET_UP_TITLES
        for learner in LEARNERS
        if not context.get_skip_reason(learner)
        for problem in range(count_problems(learner, context))
    ]
    all_trials = context.run_sweep("learning-time", time_learner, grid, paired=["learner"])
    groups = {set_up: dict(trials.group_by("learner")) for set_up, trials in all_trials.group_by("set_up")}
    panels = [_make_panel(f"K = {K}, s = {s}; {SET_UP_TITLES[set_up]}", groups[set_up]) for set_up in groups]
    figures = context.save_figure("wwy-08-learning-time", panels)
    for (set_up, by_learner), figure in zip(groups.items(), figures, strict=True):
        rows = [_make_time_row(learner, by_learner.get(learner), context) for learner in LEARNERS]
        for first, second, printed, bounds in CLAIMS:
            quantity = f"time of {LABELS[first]} over that of {LABELS[second]}"
            if first in by_learner and second in by_learner:
                ratio = _estimate_time_ratio(by_learner[first], by_learner[second])
                rows.append(check_range(quantity, ratio, printed, bounds))
            else:
                rows.append({"quantity": quantity, "ours": "not run", "verdict": Outcome.INCONCLUSIVE})
        summary = (
            "Geometric means of the processor time of one start, on one thread. A ratio is over the problems "
            "that both ran."
        )
        yield build_result(
            f"learning-time.{set_up}",
            f"Learning times of the programs here, at {SET_UP_TITLES[set_up]}",
            [build_table("Figure 8", summary, rows, [figure])],
            unjudged=context.describe_if_quick(QUICK_NOTE),
            source="WWY section 5.4, Figure 8",
            statement="At $K = 20$ and $s = 10$, SPAMS is the fastest, DL-BCD takes about as long as K-SVD, "
            "and ER-SpUD is the slowest.",
            notes=[
                "Times belong to programs, so a difference here is no fault of the paper. Its DL-BCD solves "
                "each row by BFGS and ours by Newton's method, and SPAMS can use many threads.",
                *NOTES,
            ],
        )


def _make_time_row(learner: str, trials: Trials | None, context: ExperimentContext) -> Row:
    quantity = f"{LABELS[learner]}: seconds"
    if trials is None:
        return make_row(quantity, context.get_skip_reason(learner) or "every cell failed")
    row = make_row(quantity, estimate_geometric_mean(trials["start_seconds"]))
    return row | {"recovered": f"{trials['recovered'].sum()} of {len(trials)}"}


def _estimate_time_ratio(first: Trials, second: Trials) -> Measurement:
    _, i, j = np.intersect1d(first["problem"], second["problem"], return_indices=True)
    return estimate_geometric_mean(first["start_seconds"][i] / second["start_seconds"][j])


def _make_panel(title: str, by_learner: dict[str, Trials]) -> Figure:
    series = [
        Series(
            LABELS[learner],
            [estimate_geometric_mean(trials["start_seconds"]).value],
            [float(np.median(trials["nmse"]))],
            "crosses" if learner in SLOW else "points",
            color=LEARNERS.index(learner) % 6 if learner not in FAST else 2 + FAST.index(learner),
        )
        for learner, trials in by_learner.items()
    ]
    times = [point.x[0] for point in series]
    series.append(Series("recovered below", [min(times), max(times)], [RECOVERED] * 2, "dashed", color=6))
    return Figure(title, "processor time of one start, s", "median NMSE", series, log_x=True, log_y=True)
