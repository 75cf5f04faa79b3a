"""WY Figures 1 and 2: the simulated phase diagram of constant collinearity, under the theory's curves."""

from collections.abc import Iterator

import numpy as np

from verify.experiments.comparison import build_result
from verify.experiments.context import ExperimentContext
from verify.experiments.estimators import estimate_rate
from verify.experiments.phase_simulation import INSIDE, OUTSIDE, PhaseDiagram
from verify.records import Result, Series


def run(context: ExperimentContext) -> Iterator[Result]:
    K, n, steps, repeats = context.choose_by_size((4, 1000, 4, 2), (10, 5000, 20, 5), (10, 5000, 20, 20))
    diagram = PhaseDiagram("phase-diagram", 1 - np.eye(K), 1.0, n, range(1, K), context)
    grid_trials = diagram.simulate_grid(((np.arange(steps) + 0.5) / steps).tolist(), repeats)

    def make_series(model: str) -> list[Series]:
        trials = grid_trials.filter_by(model=model)
        return [trials.make_heatmap("s", "mu", lambda cell: estimate_rate(cell["verdict"]).value)]

    probes = diagram.simulate_near_boundary(diagram.levels, [INSIDE, OUTSIDE], repeats)
    yield build_result(
        "phase-diagram",
        "The phase diagram of constant collinearity",
        diagram.build_tables(probes, make_series),
        unjudged=context.describe_if_quick("Run at K = 4, with four values of μ."),
        source="WY Figures 1 and 2",
        statement="The exact boundary agrees well with the simulated one, the bound of Gribonval and Schnass "
        "falls well below it, and the boundary under SG($s$) is above that under BG($s/K$).",
        notes=[
            "The text at hand does not give the paper's $K$, $n$ and grid, so these are ours. A sample "
            "counts by the exact test of sharpness. The cheap bounds are reconstructed from the paper's "
            "remarks."
        ],
    )
