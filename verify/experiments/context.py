"""The environment of an experiment: the size of the run, the sweep options, and the output directory."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from numerics import sweep
from numerics.peers import PEERS
from numerics.sweeping.cells import ParameterGrid, Trial, TrialRow
from numerics.sweeping.table import Sweep
from theory.core.arrays import Array
from verify.experiments.plotting import save_panels
from verify.records import Figure, Scale, Series


@dataclass(frozen=True)
class Trials:
    """The cells of a sweep that did not fail."""

    rows: Sequence[TrialRow]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Array:
        return np.array([row[column] for row in self.rows])

    def filter_by(self, **values: object) -> Trials:
        return Trials([row for row in self.rows if all(row[name] == values[name] for name in values)])

    def group_by(self, column: str) -> Iterator[tuple[Any, Trials]]:
        """Yield each value of `column`, in order of appearance, with the trials that have it."""
        groups: dict[object, list[TrialRow]] = {}
        for row in self.rows:
            groups.setdefault(row[column], []).append(row)
        return ((value, Trials(rows)) for value, rows in groups.items())

    def make_heatmap(self, x_column: str, y_column: str, statistic: Callable[[Trials], float]) -> Series:
        """Return a shaded series with the `statistic` of the trials at each pair of values."""
        groups = self.group_by(x_column)
        cells = [(x, y, statistic(cell)) for x, group in groups for y, cell in group.group_by(y_column)]
        xs, ys, shades = zip(*cells, strict=True)
        return Series("", xs, ys, "shaded", shade=shades)


@dataclass(frozen=True)
class ExperimentContext:
    """The options of `sharpmin reproduce`. `rows` collects every cell, failed or not.

    `peers` has the learners to run, each with an optional limit on its problem count, or is None for all.
    `hours` is the ranking's budget of processor time, or None for the default of this size.
    """

    output_directory: Path
    size: Literal["quick", "default", "full"] = "default"
    seed: int = 0
    store: Path | None = None
    jobs: int = 1
    scheduler: str | None = None
    peers: Mapping[str, int | None] | None = None
    hours: float | None = None
    rows: list[TrialRow] = field(default_factory=list, repr=False)

    def choose_by_size[T](self, quick: T, default: T, full: T) -> T:
        return {"quick": quick, "default": default, "full": full}[self.size]

    def describe_if_quick(self, message: str) -> str:
        """Return `message`, the reason why a result is unjudged, in a quick run, and "" otherwise."""
        return message if self.size == "quick" else ""

    def get_problem_limit(self, learner: str) -> int | None:
        """Return the learner's maximum number of problems per point; None if the run's size decides."""
        return (self.peers or {}).get(learner)

    def get_skip_reason(self, learner: str) -> str:
        """Return why a learner is not run, or "" if it is run."""
        if learner in PEERS and not PEERS[learner].installed:
            return "not run: not installed"
        return "" if self.peers is None or learner in self.peers else "not run: left out"

    def run_cells(
        self, trial: Trial, grid: ParameterGrid, paired: Collection[str], repeats: int = 1, label: str = ""
    ) -> Sweep:
        """Run a sweep with the options of this run. With a `label` it shows its progress."""
        return sweep(
            trial,
            grid,
            repeats=repeats,
            paired=paired,
            seed=self.seed,
            store=self.store,
            jobs=self.jobs,
            scheduler=self.scheduler,
            progress=label or False,
        )

    def run_sweep(
        self, name: str, trial: Trial, grid: ParameterGrid, repeats: int = 1, paired: Collection[str] = ()
    ) -> Trials:
        """Run a sweep and write trials/`name`.csv."""
        table = self.run_cells(trial, grid, paired, repeats, name)
        table.to_csv(self.output_directory / "trials" / f"{name}.csv")
        self.rows.extend(rows := list(table))
        return Trials([row for row in rows if not row["error"]])

    def save_figure(
        self, name: str, panels: Sequence[Figure], column_count: int = 2, scale: Scale | None = None
    ) -> list[Figure]:
        """Write plates/`name`.png and .pdf, and return the panels that are not empty."""
        save_panels(self.output_directory / "plates" / name, panels, column_count, scale)
        return [replace(panel, scale=scale) for panel in panels if panel.series]
