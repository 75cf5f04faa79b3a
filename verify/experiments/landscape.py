"""WWY Figure 2: in two dimensions the reference dictionary can be sharp and yet not the global minimum."""

import math
from collections.abc import Iterator

import numpy as np

from numerics import certify, objective, sample
from numerics.problems import two_dimensional_model
from theory import population_objective
from theory.core.arrays import Floats
from verify.experiments.comparison import MAJORITY, build_result, build_table, check_range
from verify.experiments.context import ExperimentContext
from verify.experiments.estimators import estimate_mean, estimate_rate
from verify.experiments.plotting import THEORY_COLOR
from verify.records import Figure, Result, Row, Scale, Series

N = 2000


def make_dictionary(angle: float, opening: float = 90) -> Floats:
    """Return two unit atoms, the first at `angle` degrees and the second `opening` degrees further on."""
    theta = np.radians([angle, angle + opening])
    return np.array([np.cos(theta), np.sin(theta)])


def run_objective_trial(angle: float, opening: float, rng: np.random.Generator) -> Row:
    X = sample(two_dimensional_model(), N, rng=rng)
    return {"objective": objective(make_dictionary(angle, opening), X)}


def compare_minima(rng: np.random.Generator) -> Row:
    X = sample(two_dimensional_model(), N, rng=rng)
    gap = objective(np.eye(2), X) - objective(make_dictionary(45), X)
    return {"gap": gap, "verdict": certify(np.eye(2), X).verdict.value}


def compute_population_loss(angle: float) -> float:
    return float(population_objective(two_dimensional_model(), make_dictionary(angle), np.eye(2)))


def run(context: ExperimentContext) -> Iterator[Result]:
    step, repeats = context.choose_by_size((15, 20), (1.25, 200), (1.25, 1000))
    grid = {"angle": np.arange(-15, 106, step), "opening": np.arange(75, 106, step)}
    surface = context.run_sweep("landscape", run_objective_trial, grid, paired=list(grid))
    samples = context.run_sweep("landscape-samples", compare_minima, {}, repeats)

    L, orthogonal = surface["objective"], surface.filter_by(opening=90)
    shades = ((L.max() - L) / np.ptp(L)).tolist()
    heatmap = Series("", surface["angle"].tolist(), surface["opening"].tolist(), "shaded", shade=shades)
    angles = orthogonal["angle"].tolist()
    losses = [compute_population_loss(angle) for angle in angles]
    curves = [
        Series(f"sample of {N}", angles, orthogonal["objective"].tolist(), color=0),
        Series("population", angles, losses, "dashed", color=THEORY_COLOR),
    ]
    panels = [
        Figure(
            f"All dictionaries, L from {L.min():.2f} to {L.max():.2f}",
            "angle of the first atom, degrees",
            "angle between the atoms, degrees",
            [heatmap, Series("reference dictionary", [0, 90], [90, 90], "points", color=THEORY_COLOR)],
        ),
        Figure("Orthogonal dictionaries", "angle of the first atom, degrees", "objective L", curves),
    ]
    gap, positive = compute_population_loss(0) - compute_population_loss(45), (0, math.inf)
    gap_rate, sharp_rate = estimate_rate(samples["gap"] > 0), estimate_rate(samples["verdict"])
    rows = [
        check_range("L(I) − L(45°) in the population", gap, "I is not the global minimum", positive),
        check_range("L(I) − L(45°), mean over samples", estimate_mean(samples["gap"]), "likewise", positive),
        check_range("share of samples with L(I) > L(45°)", gap_rate, "so in its one sample", MAJORITY),
        check_range("share of samples in which I is sharp", sharp_rate, "I is sharp", MAJORITY),
    ]
    summary = f"{len(samples):,} samples of {N} signals; the figure shows another."
    figures = context.save_figure("wwy-02-landscape", panels, scale=Scale("objective L", L.max(), L.min()))
    yield build_result(
        "landscape",
        "The reference dictionary need not be the global minimum",
        [build_table("The two minima", summary, rows, figures)],
        source="WWY section 3.2, Figure 2",
        statement="For Bernoulli(0.67) supports and amplitudes from a mixture of two strongly correlated "
        "Gaussians, $D^* = I$ is a sharp local minimum but not the global one.",
    )
