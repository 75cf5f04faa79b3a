"""WWY Figure 7's ranking of the learners, by sign tests that stop as soon as they are significant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from numerics.sweeping.cells import TrialRow
from verify.experiments import learners
from verify.experiments.comparison import build_result, build_table, format_cell
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import Measurement, estimate_sequential_rate
from verify.experiments.learners import LABELS, LEARNERS
from verify.records import Figure, Result, Row, Series
from verify.terminal import print_stderr

MAX_PROBLEMS = 2000
QUICK_NOTE = "Run at K = 4, on one problem; the comparison is about K = 10 and 20."


@dataclass
class PairedComparison:
    """Two learners on one sequence of problems, and which of them recovered each problem so far.

    `sizes` are the values of K to draw from, and `drawn_sizes` those that were drawn.
    """

    set_up: str
    sizes: Sequence[int]
    learners: tuple[str, str]
    limit: int
    recovered: list[tuple[bool, bool]] = field(default_factory=list)
    drawn_sizes: list[int] = field(default_factory=list)
    problem_count: int = 0
    seconds: float = 0.0

    def count_wins(self) -> tuple[int, int]:
        """Count the problems that only the first learner recovered, and that only the second did."""
        return self.recovered.count((True, False)), self.recovered.count((False, True))

    @property
    def win_rate(self) -> Measurement:
        return estimate_sequential_rate(*self.count_wins())

    @property
    def is_finished(self) -> bool:
        _, lower, upper = self.win_rate
        return self.problem_count >= self.limit or not lower <= 0.5 <= upper

    @property
    def cost(self) -> float:
        """The seconds spent for each problem by which one learner leads."""
        wins, losses = self.count_wins()
        return self.seconds / (1 + abs(wins - losses))

    def make_next_cells(self, seed: int) -> dict[tuple[object, ...], TrialRow]:
        """Return both learners' cells for the next problem. K is uniform, and then s is uniform on 2 to K."""
        rng = np.random.default_rng([seed, self.problem_count])
        K = int(rng.choice(self.sizes))
        s = int(rng.integers(2, K + 1))
        problem = {"set_up": self.set_up, "K": K, "s": s, "problem": self.problem_count}
        return {(*problem.values(), learner): problem | {"learner": learner} for learner in self.learners}

    def record_outcome(self, first: TrialRow, second: TrialRow) -> None:
        self.problem_count += 1
        if first["error"] or second["error"]:
            self.limit = self.problem_count  # a learner that crashes would otherwise use the whole budget
        else:
            self.recovered.append((first["recovered"], second["recovered"]))
            self.drawn_sizes.append(first["K"])
            self.seconds += first["seconds"] + second["seconds"]


def run(context: ExperimentContext) -> Iterator[Result]:
    sizes, max_count = context.choose_by_size(([4], 1), ([10, 20], MAX_PROBLEMS), ([10, 20], MAX_PROBLEMS))
    limits = {
        name: 0 if context.get_skip_reason(name) else context.get_problem_limit(name) or max_count
        for name in LEARNERS
    }
    comparisons = [
        PairedComparison(set_up, sizes, pair, min(limits[name] for name in pair))
        for set_up in learners.SET_UP_TITLES
        for pair in learners.RANKED
    ]
    budget = 3600 * (context.hours or context.choose_by_size(0.1, 0.1, 2.0))
    trials = Trials([])
    if cells := run_comparisons(comparisons, context, budget):
        trials = context.run_sweep("ranking", learners.run_recovery_trial, cells, paired=["learner"])
    summary = (
        "Two learners are given the same problems. Ours is the share of the first among the problems that "
        "only one of them recovered. Their rates of recovery differ by no more than the share of such "
        "problems."
    )
    for set_up, title in learners.SET_UP_TITLES.items():
        selected = [comparison for comparison in comparisons if comparison.set_up == set_up]
        panels = [_make_rate_panel(K, trials.filter_by(set_up=set_up, K=K)) for K in sizes]
        panels += [_make_lead_panel(selected, learner) for learner in (learners.BEST, learners.SECOND)]
        figures = context.save_figure(f"wwy-07-ranking-{set_up}", panels)
        rows = [_make_comparison_row(comparison, context) for comparison in selected]
        yield build_result(
            f"ranking.{set_up}",
            f"The ranking of the learners at {title}",
            [build_table("The nine comparisons", summary, rows, figures)],
            unjudged=context.describe_if_quick(QUICK_NOTE),
            source="WWY section 5.4, Figure 7",
            statement=learners.RANKING,
            notes=[
                "The paper ranks the learners over its whole figure, which has every $K$ up to 20. Here each "
                "problem has $K = 10$ or 20 with equal chance, and $s$ drawn evenly from 2 to $K$. A verdict "
                "is on the rate of recovery over those two columns together, not on each point.",
                "A comparison ends when its interval leaves out one half, or when the time is used up. The "
                "intervals are confidence sequences, which hold whenever one stops; each has its own error "
                "level.",
                "ER-SpUD keeps its authors' threshold for a zero. Noise can exceed it, and ER-SpUD then "
                "fails even at small $s$.",
                *learners.NOTES,
            ],
        )


def run_comparisons(
    comparisons: Sequence[PairedComparison], context: ExperimentContext, budget: float
) -> list[TrialRow]:
    """Advance the unfinished comparisons of lowest cost until `budget` seconds are spent. Return the cells.

    Cheap comparisons then finish first, and a near tie cannot use the time of the others. A learner runs each
    problem once, however many comparisons it is in. Stored cells count with their recorded time, so a resumed
    run ends where an uninterrupted one would.
    """
    cells: dict[tuple[object, ...], TrialRow] = {}
    results: dict[tuple[object, ...], TrialRow] = {}
    spent, reported, seed = 0.0, -math.inf, context.seed
    while spent < budget and (pending := [pair for pair in comparisons if not pair.is_finished]):
        if spent >= reported + min(60, budget / 10):
            time_text = f"{spent:,.0f} of {budget:,.0f} seconds spent"
            print_stderr(f"ranking: {len(pending)} comparisons open, {time_text}")
            reported = spent
        batch = sorted(pending, key=lambda pair: pair.cost)[: None if context.scheduler else context.jobs]
        candidates = (item for pair in batch for item in pair.make_next_cells(seed).items())
        if new_cells := {key: cell for key, cell in candidates if key not in cells}:
            cells |= new_cells
            rows = context.run_cells(learners.run_recovery_trial, new_cells.values(), paired=["learner"])
            results.update(zip(new_cells, rows, strict=True))
            spent += sum(results[key]["seconds"] or 0 for key in new_cells)
        for pair in pending:  # each also uses the cells that were run for the others
            while not pair.is_finished and (keys := pair.make_next_cells(seed).keys()) <= results.keys():
                pair.record_outcome(*(results[key] for key in keys))
    return list(cells.values())


def _make_comparison_row(comparison: PairedComparison, context: ExperimentContext) -> Row:
    row = learners.compare_learners(comparison.learners, comparison.recovered, comparison.win_rate, context)
    if any(map(context.get_skip_reason, comparison.learners)):
        return row
    a, b = np.array(comparison.recovered, dtype=bool).reshape(-1, 2).T
    for K in comparison.sizes:
        mask = np.equal(comparison.drawn_sizes, K)
        row[f"by one only, K = {K}"] = f"{(a > b)[mask].sum():,} and {(a < b)[mask].sum():,}"
    rate = estimate_sequential_rate(int((a != b).sum()), int((a == b).sum()))
    return row | {"share by one only": format_cell(rate)}


def _make_rate_panel(K: int, trials: Trials) -> Figure:
    """Plot the recovery rates. The learners are offset in s, since most of their rates are 0 or 1."""
    series = []
    for color, learner in enumerate(LEARNERS):
        if groups := dict(trials.filter_by(learner=learner).group_by("s")):
            s = [s + (color - 2.5) / 8 for s in groups]
            rates = [group["recovered"].mean() for group in groups.values()]
            series.append(Series(LABELS[learner], s, rates, "points", color=color))
    return Figure(f"K = {K}: recovery at each s", f"s, from 2 to {K}", "share recovered", series)


def _make_lead_panel(comparisons: Sequence[PairedComparison], learner: str) -> Figure:
    """Plot the cumulative lead of `learner` over each learner that is ranked below it."""
    series = []
    for comparison in comparisons:
        first, second = comparison.learners
        if first == learner and comparison.recovered:
            lead = np.cumsum([0, *(a - b for a, b in comparison.recovered)]).tolist()
            series.append(Series(LABELS[second], [*range(len(lead))], lead, color=LEARNERS.index(second)))
    return Figure(f"The lead of {LABELS[learner]}", "problems", "wins less losses", series)
