"""Wu and Yu's phase diagram for a random dictionary with K = 200, beyond the reach of their cone programs."""

from collections.abc import Iterator

import numpy as np

from numerics.data.linalg import normalize_columns
from verify.experiments.comparison import build_result
from verify.experiments.context import ExperimentContext
from verify.experiments.phase_simulation import INSIDE, OUTSIDE, PhaseDiagram
from verify.experiments.plotting import Style
from verify.records import Result, Series

COLORS = {"sharp": 0, "not_sharp": 1, "undecided": 6}


def run(context: ExperimentContext) -> Iterator[Result]:
    K, n = context.choose_by_size((20, 2000), (200, 15_000), (200, 15_000))
    atoms = normalize_columns(np.random.default_rng(context.seed).standard_normal((K, K)))
    # Rounded, so that the last bits of one machine's BLAS do not make its stored cells stale on another.
    E = (atoms.T @ atoms - np.eye(K)).round(12)
    coherence = float(np.abs(E).max())
    diagram = PhaseDiagram(
        "random-dictionary", E / coherence, coherence, n, range(K // 20, K, K // 20), context
    )
    levels, factors = context.choose_by_size(
        ([12], [INSIDE, OUTSIDE]),
        ([100, 110, 120, 130], [INSIDE, OUTSIDE]),
        (range(50, 150, 10), [0.5, INSIDE, OUTSIDE]),
    )
    probes = diagram.simulate_near_boundary(levels, factors, 1)

    def make_series(model: str) -> list[Series]:
        series = []
        for verdict, color in COLORS.items():
            if trials := probes.filter_by(model=model, verdict=verdict):
                label = f"a sample: {verdict.replace('_', ' ')}"
                style: Style = "points" if verdict == "sharp" else "crosses"
                series.append(Series(label, trials["s"].tolist(), trials["mu"].tolist(), style, color=color))
        return series

    yield build_result(
        "random-dictionary",
        f"The phase diagram of a random dictionary with K = {K}",
        diagram.build_tables(probes, make_series),
        unjudged=context.describe_if_quick(
            "Run at K = 20 and one sparsity; the experiment is about K = 200."
        ),
        source="not in the papers; after WY Figure 1",
        statement="The dictionaries run from an orthogonal one to one with independent Gaussian atoms and "
        "Gram matrix $M$, through the Gram matrices $I + t(M - I)$. What WY say of their diagram is tested "
        "on this one.",
        notes=[
            "The axis is the coherence, the largest inner product of two atoms; at $t = 1$ it is "
            f"{coherence:.3f}. The exact curve comes from quadrature, since the cone program has a cone for "
            "every support."
        ],
    )
