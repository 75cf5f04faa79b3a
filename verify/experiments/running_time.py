"""WWY Figures 3, 10 and 11: the running time of Algorithm 1 against n and K."""

from collections.abc import Iterator

import numpy as np
import scipy

from theory import BernoulliGaussian
from theory.core.arrays import Array
from verify.experiments.comparison import MINORITY, build_result, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.cpu_time import measure_cpu_time
from verify.experiments.estimators import Measurement, estimate_rate
from verify.experiments.plotting import make_interval_series
from verify.experiments.sharpness_trials import COLORS, TESTS, prepare_sharpness_test
from verify.records import CheckResult, Figure, Result, Row

# The printed (I + 0.5·11ᵀ)^½ has coherence 1/3 once its atoms have unit length; the text asks for 0.5.
SET_UPS = [("03", 0.7, 0.5), ("03-printed-formula", 0.7, 1 / 3), ("10", 0.1, 0.1), ("11", 0.9, 0.9)]
GROWTH = [("n", "K", 20, "linear", (0.5, 1.5)), ("K", "n", 400, "quadratic", (1.5, 2.5))]
"""The varied parameter, the fixed one and its value, the printed growth, and the exponents that fit it."""
QUICK_NOTE = "Run up to n = 2,500 and K = 25; the figures go up to n = 5,000 and K = 50."


def fit_exponent(sizes: Array, seconds: Array) -> Measurement:
    """Fit γ in seconds = a + b size^γ by relative errors. The constant a absorbs the overhead."""

    def evaluate_power_law(size: Array, a: float, b: float, gamma: float) -> Array:
        return np.asarray(a + b * (size / sizes.max()) ** gamma)

    times = seconds / seconds.max()
    parameters, covariance = scipy.optimize.curve_fit(
        evaluate_power_law, sizes, times, (0.1, 1, 1.5), sigma=times, bounds=(0, (2, 2, 6)), max_nfev=10_000
    )
    return Measurement.from_stderr(parameters[2], np.sqrt(covariance[2, 2]), len(sizes) - 3)


def time_sharpness_test(p: float, mu: float, K: int, n: int, test: str, rng: np.random.Generator) -> Row:
    """Return the verdict of a test on a new sample, and the processor time of the test alone."""
    row, seconds = measure_cpu_time(prepare_sharpness_test(BernoulliGaussian(K, p), mu, n, test, rng))
    return row | {"test_seconds": seconds}


def run(context: ExperimentContext) -> Iterator[Result]:
    step_count, set_up_count, repeats = context.choose_by_size((5, 1, 1), (10, 4, 5), (10, 4, 20))
    steps = range(1, step_count + 1)
    sizes = [(20, 500 * step) for step in steps] + [(5 * step, 400) for step in steps]
    grid = [
        {"p": p, "mu": mu, "K": K, "n": n, "test": test}
        for _, p, mu in SET_UPS[:set_up_count]
        for K, n in sizes
        for test in ("gram", "exact")
    ]
    trials = context.run_sweep("running-time", time_sharpness_test, grid, repeats, paired=["test"])
    groups = {name: trials.filter_by(p=p, mu=mu) for name, p, mu in SET_UPS}
    yield build_result(
        "running-time",
        "Algorithm 1 takes time of order nK²",
        [_build_growth_table(context, name, group) for name, group in groups.items() if group],
        unjudged=context.describe_if_quick(QUICK_NOTE),
        source="WWY section 5.1 and Appendix B, Figures 3, 10 and 11",
        statement="Under BG($p$) and constant collinearity $\\mu$, the time of Algorithm 1 is roughly linear "
        "in $n$ and quadratic in $K$.",
        notes=[
            "An exponent fits if it rounds to the printed one. The paper solves each row's problem by BFGS, "
            "at $O(nK)$ a step; we use Newton's method, which takes few steps of $O(nK^2)$.",
            "Section 5.1 asks for coherence 0.5, but its formula gives atoms of coherence 1/3. Both are run.",
        ],
    )


def _build_growth_table(context: ExperimentContext, name: str, trials: Trials) -> CheckResult:
    p, mu = trials["p"][0], trials["mu"][0]
    rows, panels = [], []
    for variable, fixed, value, printed, bounds in GROWTH:
        series = []
        for test, group in trials.filter_by(**{fixed: value}).group_by("test"):
            # The n = 400 of the other panel is not one of this panel's sizes.
            times = {
                x: Measurement(*np.quantile(1000 * cell["test_seconds"], [0.5, 0.25, 0.75]))
                for x, cell in group.group_by(variable)
                if variable == "K" or x > 400
            }
            series.append(make_interval_series(TESTS[test], times, "points", COLORS[test]))
            x, y = np.array([(size, time.value) for size, time in times.items()]).T
            label, gamma = f"{TESTS[test]}: exponent of {variable} at {fixed} = {value}", fit_exponent(x, y)
            row = check_range(label, gamma, printed, bounds) if test == "gram" else make_row(label, gamma)
            rows.append(row)
        title = f"p = {p}, μ = {mu:.2g}, {fixed} = {value}"
        panels.append(Figure(title, variable, "processor time, ms: median, quartiles", series))
    if p == 0.7:
        rate = estimate_rate(trials.filter_by(test="exact")["verdict"])
        label = "share of samples in which D* is sharp"
        rows.append(check_range(label, rate, "not a local minimum", MINORITY))
    figures = context.save_figure(f"wwy-{name}-running-time", panels)
    title = f"Figure {int(name[:2])}: p = {p}, μ = {mu:.2g}"
    return build_table(title, f"{trials['repeat'].max() + 1} samples at each size.", rows, figures)
