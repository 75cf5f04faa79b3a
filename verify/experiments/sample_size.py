"""WWY Figures 5 and 6: the sample size at which the reference dictionary is sharp half of the time."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from theory import SparseGaussian, constant_collinearity, identifiability
from theory.core.arrays import Floats
from verify.experiments.comparison import MAJORITY, build_result, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import Measurement, estimate_rate
from verify.experiments.plotting import THEORY_COLOR, Style, make_interval_series
from verify.experiments.sharpness_trials import COLORS, TESTS, compute_offset_coherence, run_sharpness_trial
from verify.records import CheckResult, Figure, Result, Row, Series

MIDPOINTS = {12: 253, 16: 316, 20: 375}
"""The printed 50% sizes, by K."""
SLOPE, INTERCEPT = 16.5, 63
STYLES: dict[str, Style] = {"gram": "points", "exact": "crosses"}
"""The two tests that are compared, and their markers."""


class LogisticCurve(NamedTuple):
    """P(sharp) = expit(steepness × (n - midpoint))."""

    midpoint: float
    steepness: float
    stderr: float

    @classmethod
    def fit(cls, trials: Trials) -> LogisticCurve:
        """Fit the curve by maximum likelihood, with the standard error of `midpoint` by the delta method."""
        n, sharp = trials["n"], trials["verdict"] == "sharp"
        design, theta = np.column_stack([np.ones(len(n)), (n - n.mean()) / n.std()]), np.zeros(2)
        ridge = 1e-3  # keeps the curve finite when a size separates the successes from the failures
        for _ in range(50):
            probability = scipy.special.expit(design @ theta)
            information = design.T * (probability * (1 - probability)) @ design + ridge * np.eye(2)
            theta += np.linalg.solve(information, design.T @ (sharp - probability) - ridge * theta)
        a, b = theta[0], max(theta[1], 1e-9)
        gradient = n.std() * np.array([-1 / b, a / b**2])
        error = np.sqrt(gradient @ np.linalg.solve(information, gradient))
        return cls(n.mean() - n.std() * a / b, b / n.std(), float(error))

    @property
    def interval(self) -> Measurement:
        return Measurement.from_stderr(self.midpoint, self.stderr)

    def __call__(self, n: Floats) -> Floats:
        return np.asarray(scipy.special.expit(self.steepness * (n - self.midpoint)))


def make_authors_set_up(K: int) -> Row:
    s = (K + 1) // 2
    return {"K": K, "s": s, "mu": compute_offset_coherence(K, s, -0.2)}


def run(context: ExperimentContext) -> Iterator[Result]:
    make_result = partial(
        build_result,
        source="WWY section 5.3, Figures 5 and 6",
        statement="Algorithm 1, with $\\rho = 0.01$ and $T = 10^{-6}$, accepts the reference dictionary "
        "half of the time at $n$ = 253, 316 and 375 for $K$ = 12, 16 and 20, and at $n = 16.5K + 63$ up to "
        "$K = 70$.",
    )
    title = "Sample sizes at μ = 0.5 and s = 5, as printed"
    yield make_result("sample-size.printed", title, [_check_printed_set_up(context)])
    yield make_result(
        "sample-size.authors",
        "Sample sizes at s = K/2 and μ = ((K − s)/(K − 1) − 0.2)/√s, as in the authors' code",
        [_check_small_K(context), _check_large_K(context)],
        unjudged=context.describe_if_quick("Run up to K = 30, at a few n; the statement goes up to K = 70."),
        notes=[
            "The printed sizes come from 20 samples at each $n$ and have errors of their own. So a size fits "
            "if it is within 10% of the printed one, and a pass excludes a difference of 25%.",
            "The paper gives no set-up for Figure 6, so that of Figure 5 is carried on. It takes the first "
            "$n$ of its grid at which half are accepted, and we the middle of a logistic curve.",
        ],
    )


def _check_size(quantity: str, estimate: Measurement, printed: float) -> Row:
    return check_range(quantity, estimate, f"{printed:g}", (0.9 * printed, 1.1 * printed), 0.15 * printed)


def _sweep_sizes(
    context: ExperimentContext, name: str, set_ups: list[Row], step: int, repeats: int
) -> Trials:
    sizes = range(step, 1001, step)
    grid = [point | {"n": n, "test": test} for point in set_ups for n in sizes for test in STYLES]
    return context.run_sweep(f"sample-size-{name}", run_sharpness_trial, grid, repeats, paired=["test"])


def _plot_rate_curves(context: ExperimentContext, name: str, trials: Trials, fitted: bool) -> list[Figure]:
    panels, sizes = [], np.linspace(0, 1000, 101)
    for K, K_trials in trials.group_by("K"):
        series = []
        for test, group in K_trials.group_by("test"):
            rates = {n: estimate_rate(cell["verdict"]).value for n, cell in group.group_by("n")}
            series.append(Series(TESTS[test], [*rates], [*rates.values()], STYLES[test], color=COLORS[test]))
        if fitted:
            curve = LogisticCurve.fit(K_trials.filter_by(test="gram"))(sizes)
            series.append(Series("logistic fit", sizes.tolist(), curve.tolist(), color=0))
        series.append(Series("printed 50% size", [MIDPOINTS[K]] * 2, [0, 1], "dashed", color=THEORY_COLOR))
        title = f"K = {K}, s = {K_trials['s'][0]}, μ = {K_trials['mu'][0]:.2f}"
        panels.append(Figure(title, "n", "share called sharp", series))
    return context.save_figure(f"wwy-05-sample-size-{name}", panels, column_count=3)


def _check_printed_set_up(context: ExperimentContext) -> CheckResult:
    step, repeats = context.choose_by_size((500, 2), (100, 10), (50, 20))
    set_ups = [{"K": K, "s": 5, "mu": 0.5} for K in MIDPOINTS]
    trials = _sweep_sizes(context, "printed", set_ups, step, repeats)
    rows = []
    for K, size in MIDPOINTS.items():
        group = trials.filter_by(K=K, test="gram")
        accepted = estimate_rate(group["verdict"][group["n"] > size])
        rows.append(check_range(f"K = {K}: share accepted at n > {size}", accepted, "above a half", MAJORITY))
    for K in (*MIDPOINTS, 25, 70):
        b = identifiability(SparseGaussian(K, 5), constant_collinearity(K, 0.5)).dual_norm
        dual_norm = Measurement(b.value, b.lower, b.upper)
        rows.append(check_range(f"K = {K}: dual norm", dual_norm, "sharp for large n", (0, 1)))
    summary = "With a dual norm above 1 the chance of sharpness falls to 0 as n grows: Figure 6 has no line."
    figures = _plot_rate_curves(context, "printed", trials, fitted=False)
    return build_table("Figures 5 and 6", summary, rows, figures)


def _check_small_K(context: ExperimentContext) -> CheckResult:
    step, repeats = context.choose_by_size((200, 2), (50, 20), (50, 20))
    trials = _sweep_sizes(context, "authors", list(map(make_authors_set_up, MIDPOINTS)), step, repeats)
    rows = []
    for K, size in MIDPOINTS.items():
        estimate, exact = (LogisticCurve.fit(trials.filter_by(K=K, test=test)).interval for test in STYLES)
        rows.append(_check_size(f"K = {K}: 50% size", estimate, size))
        rows.append(make_row(f"K = {K}: by the exact test", exact))
    figures = _plot_rate_curves(context, "authors", trials, fitted=True)
    return build_table("Figure 5", f"{repeats} samples at each n.", rows, figures)


def _check_large_K(context: ExperimentContext) -> CheckResult:
    all_K = range(25, 71, 5)
    plans = {
        "gram": context.choose_by_size(([25, 30], 1), (all_K[::3], 8), (all_K, 20)),
        "exact": context.choose_by_size(([25, 30], 2), (all_K, 10), (all_K, 20)),
    }
    rows, series = [], []
    for test, (dimensions, repeats) in plans.items():
        set_ups = map(make_authors_set_up, dimensions)
        grid = [point | {"n": point["K"] * r, "test": test} for point in set_ups for r in range(13, 24, 2)]
        trials = context.run_sweep(f"sample-size-large-{test}", run_sharpness_trial, grid, repeats, ["test"])
        fits = {K: LogisticCurve.fit(group) for K, group in trials.group_by("K")}
        shift = -0.25 if test == "gram" else 0.25  # the two tests nearly coincide
        points = {K + shift: fit.interval for K, fit in fits.items()}
        series.append(make_interval_series(TESTS[test], points, STYLES[test], COLORS[test]))
        midpoints, _, errors = np.array(list(fits.values())).T
        # Errors grow in proportion to K. Weights from the fits themselves would favour underestimated errors.
        estimator = np.linalg.pinv(np.array([[1, 1 / K] for K in fits])) / list(fits)
        for quantity, weights, printed in [
            ("slope of the line", estimator[0], SLOPE),
            *((f"the line at K = {K}", [K, 1] @ estimator, SLOPE * K + INTERCEPT) for K in (25, 70)),
        ]:
            estimate = Measurement.from_stderr(weights @ midpoints, float(np.linalg.norm(weights * errors)))
            if test == "gram":
                rows.append(_check_size(quantity, estimate, printed))
            else:
                rows.append(make_row(f"{quantity}, by the exact test", estimate))
    line = [SLOPE * K + INTERCEPT for K in all_K]
    series.append(Series("16.5 K + 63", all_K, line, "dashed", color=THEORY_COLOR))
    panel = Figure("Sample size for a 50% chance", "K", "n", series)
    figures = context.save_figure("wwy-06-sample-size", [panel], 1)
    summary = f"{plans['gram'][1]} samples at each of six sizes for each K."
    return build_table("Figure 6", summary, rows, figures)
