"""WWY Figure 7: how often each learner recovers a random dictionary, over K and s."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from verify.experiments import learners
from verify.experiments.comparison import build_result, build_table
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import estimate_rate
from verify.experiments.learners import FAST, LABELS, LEARNERS, NOTES, RANKED, RANKING, SET_UP_TITLES, TAUS
from verify.records import Figure, Result, Row, Scale

COARSE_GRID_NOTE = (
    "The paper's learners ran on only some of its points, 2 ≤ s ≤ K ≤ 20. The experiment named ranking "
    "compares them at K = 10 and 20."
)


def make_grid(max_K: int, K_step: int, s_step: int) -> list[tuple[int, int]]:
    """Return the points (K, s) with 2 ≤ s ≤ K ≤ `max_K`."""
    return [(K, s) for K in range(K_step, max_K + 1, K_step) for s in range(2, K + 1, s_step)]


def plan_grid(learner: str, context: ExperimentContext) -> tuple[list[tuple[int, int]], int]:
    """Return a learner's points, and the problem count at each. A coarse grid lies within the finer ones."""
    coarse = make_grid(*((20, 2, 2) if learner in FAST else (20, 4, 2) if learner in TAUS else (12, 4, 4)))
    count = 5 if learner in FAST else 1
    if limit := context.get_problem_limit(learner):
        return context.choose_by_size([(4, 2)], coarse, coarse), limit
    return context.choose_by_size(([(4, 2)], 1), (coarse, count), (make_grid(20, 1, 1), 100))


def run(context: ExperimentContext) -> Iterator[Result]:
    plans = {name: plan_grid(name, context) for name in LEARNERS if not context.get_skip_reason(name)}
    grid = [
        {"set_up": set_up, "learner": learner, "K": K, "s": s, "problem": problem}
        for set_up in SET_UP_TITLES
        for learner, (points, repeats) in plans.items()
        for K, s in points
        for problem in range(repeats)
    ]
    all_trials = context.run_sweep("recovery", learners.run_recovery_trial, grid, paired=["learner"])
    is_coarse = any(points != make_grid(20, 1, 1) for name, (points, _) in plans.items() if name not in FAST)
    for set_up, title in SET_UP_TITLES.items():
        trials = {learner: all_trials.filter_by(set_up=set_up, learner=learner) for learner in LEARNERS}
        panels = [_make_panel(learner, group) for learner, group in trials.items()]
        scale = Scale("share recovered (NMSE < 0.01)")
        figures = context.save_figure(f"wwy-07-recovery-{set_up}", panels, 3, scale)
        pairs = [*RANKED, *(("learn", other) for other in LEARNERS if other != "learn")]
        rows = [_run_sign_test(pair, trials, context) for pair in pairs]
        summary = (
            "Two learners are compared on the problems that both were given. Ours is the share of the first "
            "among the problems that only one of them recovered."
        )
        yield build_result(
            f"recovery.{set_up}",
            f"Recovery at {title}",
            [build_table("Figure 7", summary, rows, figures)],
            source="WWY section 5.4, Figure 7",
            statement=RANKING,
            unjudged=COARSE_GRID_NOTE if is_coarse else "",
            notes=[*NOTES, "Picard, FastICA and learn are not in the paper, so their rows have no verdict."],
        )


def _make_panel(learner: str, trials: Trials) -> Figure:
    if not trials:
        return Figure(LABELS[learner], "K", "s", [])
    count = trials["problem"].max() + 1
    title = f"{LABELS[learner]}; {count} {'problem' if count == 1 else 'problems'} a point"
    return Figure(title, "K", "s", [trials.make_heatmap("K", "s", lambda cell: cell["recovered"].mean())])


def _run_sign_test(pair: tuple[str, str], trials: dict[str, Trials], context: ExperimentContext) -> Row:
    """Return the table row of the sign test of two learners on the problems that they share."""
    get_key = itemgetter("K", "s", "problem")
    first, second = ({get_key(row): row["recovered"] for row in trials[name].rows} for name in pair)
    outcomes = [(first[key], second[key]) for key in first if key in second]
    win_rate = estimate_rate(np.array([a for a, b in outcomes if a != b]))
    return learners.compare_learners(pair, outcomes, win_rate, context)
