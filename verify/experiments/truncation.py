"""The predicted boundaries for τ = 0.5 and ∞, against the points where DL-BCD started at the truth stays."""

import math
from collections.abc import Iterator

import numpy as np

from numerics import dl_bcd, nmse
from theory import SparseGaussian, constant_collinearity, identifiability
from verify.experiments.comparison import MAJORITY, MINORITY, build_result, build_table, check_range
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import estimate_rate
from verify.experiments.phase_simulation import INSIDE, OUTSIDE
from verify.experiments.plotting import THEORY_COLOR, Style
from verify.experiments.sharpness_trials import sample_signals
from verify.records import Figure, Result, Row, Scale, Series

TAUS = {0.5: "τ = 0.5", math.inf: "τ = ∞"}
MAX_MU = 0.95
"""The largest μ that is simulated. At 1 the atoms coincide."""
NMSE_TOLERANCE = 1e-16
"""The NMSE that rounding can account for."""
QUICK_NOTE = "Run at K = 6 and n = 500; the experiment is about K = 12 and n = 6,000."


def compute_boundary(K: int, s: int, tau: float) -> float:
    """Return the μ at which the dual norm reaches 1, even beyond μ = 1. The norm is proportional to μ."""
    D = constant_collinearity(K, 0.5)
    return 0.5 / float(identifiability(SparseGaussian(K, s), D, tau=tau).dual_norm.value)


def run_fixed_point_trial(K: int, s: int, mu: float, n: int, tau: float, rng: np.random.Generator) -> Row:
    """Test whether a sweep of DL-BCD leaves the true dictionary fixed. If one sweep does, all would."""
    D = constant_collinearity(K, mu)
    fit = dl_bcd(sample_signals(SparseGaussian(K, s), D, n, rng), tau=tau, init=D, max_sweeps=1, tol=1e-10)
    error = nmse(fit.dictionary, D)
    return {"nmse": error, "stays": error < NMSE_TOLERANCE}


def run(context: ExperimentContext) -> Iterator[Result]:
    K, n, steps, repeats = context.choose_by_size((6, 500, 2, 1), (12, 6000, 10, 3), (12, 6000, 10, 5))
    critical = {(tau, s): compute_boundary(K, s, tau) for tau in TAUS for s in range(2, K)}
    common = {"K": K, "n": n}
    mus = ((np.arange(steps) + 0.5) / steps).tolist()
    grid = common | {"s": range(2, K), "mu": mus, "tau": list(TAUS)}
    grid_trials = context.run_sweep("truncation-tiles", run_fixed_point_trial, grid, repeats, paired=["tau"])
    probe_grid = [
        common | {"s": s, "mu": round(factor * mu, 5), "tau": tau}
        for (tau, s), mu in critical.items()
        for factor in (INSIDE, OUTSIDE)
        if factor * mu <= MAX_MU
    ]
    probes = context.run_sweep("truncation-probes", run_fixed_point_trial, probe_grid, 4 * repeats)

    rows = []
    for tau, name in TAUS.items():
        for region, trials, is_inside in [
            (f"at {INSIDE} times the critical μ", probes, True),
            (f"at {OUTSIDE} times the critical μ", probes, False),
            ("on the grid, below the boundary", grid_trials, True),
            ("on the grid, above the boundary", grid_trials, False),
        ]:
            group = trials.filter_by(tau=tau)
            factors = group["mu"] / [critical[tau, s] for s in group["s"]]
            rate = estimate_rate(group["stays"][factors < 1 if is_inside else factors > 1])
            predicted, bounds = ("it stays", MAJORITY) if is_inside else ("it leaves", MINORITY)
            rows.append(check_range(f"{name}: share that stays {region}", rate, predicted, bounds))
    summary = f"K = {K} and {n:,} noiseless signals, pooled over s."
    panels = [_make_panel(tau, grid_trials.filter_by(tau=tau), critical) for tau in TAUS]
    figures = context.save_figure("wwy-truncation", panels, scale=Scale("share in which DL-BCD stays"))
    yield build_result(
        "truncation",
        "Truncation widens the region in which the truth is a minimum, as predicted",
        [build_table("The boundaries", summary, rows, figures)],
        unjudged=context.describe_if_quick(QUICK_NOTE),
        source="not in the papers; after WWY Algorithm 2",
        statement="Under SG($s$) and constant collinearity, DL-BCD started at $D^*$ stays there below the "
        "coherence at which $b_\\tau = (1 - e^{-\\tau^2/2})\\,b$ reaches 1, and leaves above it.",
        notes=[
            "The column named printed holds our prediction: the paper gives no theory of truncation.",
            "The prediction is for the population. A finite sample is sharp in a smaller region.",
        ],
    )


def _make_panel(tau: float, grid_trials: Trials, critical: dict[tuple[float, int], float]) -> Figure:
    series = [grid_trials.make_heatmap("s", "mu", lambda cell: cell["stays"].mean())]
    for level, name in TAUS.items():
        x, y = np.array([(s, mu) for (other, s), mu in critical.items() if other == level]).T
        if y[0] > 1 > y[-1]:  # the curve enters at the top of the panel
            x, y = np.r_[np.interp(1, y[::-1], x[::-1]), x[y < 1]], np.r_[1, y[y < 1]]
        style: Style = "dashed" if level == math.inf else "line"
        series.append(Series(f"predicted for {name}", x.tolist(), y.tolist(), style, color=THEORY_COLOR))
    return Figure(TAUS[tau], "s", "coherence μ", series)
