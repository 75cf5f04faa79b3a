"""WWY Figures 4 and 12: how Algorithm 1 depends on ρ, beside the exact test."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verify.experiments.comparison import MAJORITY, MINORITY, build_result, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import Measurement, estimate_median, estimate_rate
from verify.experiments.plotting import make_interval_series
from verify.experiments.sharpness_trials import (
    COLORS,
    TESTS,
    THRESHOLD,
    compute_offset_coherence,
    run_sharpness_trial,
)
from verify.records import CheckResult, Figure, Result, Series

K, S, N = 20, 10, 1600
COHERENCES = {
    4: {"not sharp": compute_offset_coherence(K, S, 0.1), "sharp": compute_offset_coherence(K, S, -0.2)},
    12: {"not sharp": compute_offset_coherence(K, S, 0.05), "sharp": compute_offset_coherence(K, S, -0.1)},
}
MAX_RHO = {4: 0.3, 12: 0.1}
"""By figure number: the μ of each case, and the largest ρ that is said to work."""
MIN_DISTANCE = 1e-14
"""The value at which a distance of exactly 0 is plotted."""
QUICK_NOTE = "Run at ρ = 0.05 and 0.45 only; the statement is about a range of ρ."


def run(context: ExperimentContext) -> Iterator[Result]:
    rhos = context.choose_by_size([0.05, 0.45], *2 * [[step / 20 for step in range(1, 11)]])
    tests = [(test, rho) for test in ("gram", "atoms") for rho in rhos] + [("exact", 0.0)]
    grid = [
        {"K": K, "s": S, "n": N, "mu": mu, "test": test, "rho": rho}
        for by_case in COHERENCES.values()
        for mu in by_case.values()
        for test, rho in tests
    ]
    repeats = context.choose_by_size(1, 14, 20)
    trials = context.run_sweep("sensitivity", run_sharpness_trial, grid, repeats, paired=["test", "rho"])
    cases = {
        number: {name: trials.filter_by(mu=mu) for name, mu in by_case.items()}
        for number, by_case in COHERENCES.items()
    }
    figures = {number: _plot_sensitivity(context, number, cases[number]) for number in cases}
    make_result = partial(
        build_result,
        unjudged=context.describe_if_quick(QUICK_NOTE),
        source="WWY section 5.2 and Appendix B, Figures 4 and 12",
        statement="At $K = 20$, $s = 10$ and $n = 1600$, Algorithm 1 tells the sharp case from the other "
        "for $\\rho$ from 0.05 to 0.3, and up to 0.1 when the two are closer to the boundary.",
    )
    notes = ["The section gives no threshold, so we take $T = 10^{-6}$ from section 5.3."]
    yield make_result(
        "sensitivity.printed",
        "Sensitivity to ρ, adding N(0, ρI) to each atom as Algorithm 1 is printed",
        [_check_acceptance(number, "atoms", cases[number], []) for number in cases],
        notes=[*notes, "The figures are under the next result, with both perturbations."],
    )
    yield make_result(
        "sensitivity.authors",
        "Sensitivity to ρ, adding a vector of length ρ to each row of M as the authors' code does",
        [_check_acceptance(number, "gram", cases[number], figures[number]) for number in cases],
        notes=notes,
    )
    yield build_result(
        "sensitivity.distances",
        "The distances r that Algorithm 1 finds, under either perturbation",
        [_check_distances(test, cases[4]) for test in ("atoms", "gram")],
        source="WWY section 5.2, Figure 4",
        statement="For small $\\rho$, $r$ is around 1.0 in the case that is not sharp and around $10^{-12}$ "
        "in the sharp one, where it rises to $10^{-3}$ beyond $\\rho = 0.35$.",
        notes=[
            "A distance fits a printed one that is within a factor of 10. The printed $10^{-12}$ "
            "stands for an exact 0, so anything smaller fits too."
        ],
    )


def _check_acceptance(number: int, test: str, cases: dict[str, Trials], figures: list[Figure]) -> CheckResult:
    rows = []
    for name, case in cases.items():
        rate = estimate_rate(case.filter_by(test="exact")["verdict"])
        rows.append(make_row(f"{name} case: share sharp by the exact test", rate))
        for rho, cell in case.filter_by(test=test).group_by("rho"):
            if rho <= MAX_RHO[number]:
                rate, bounds = estimate_rate(cell["verdict"]), MAJORITY if name == "sharp" else MINORITY
                rows.append(check_range(f"{name} case: share accepted at ρ = {rho}", rate, name, bounds))
    summary = f"{len(cases['sharp'].filter_by(test='exact'))} samples of each case, the same ones at every ρ."
    return build_table(f"Figure {number}", summary, rows, figures)


def _check_distances(test: str, cases: dict[str, Trials]) -> CheckResult:
    rows = []
    for name, rho, printed, bounds in (
        ("not sharp", 0.05, "around 1.0", (0.1, 10)),
        ("sharp", 0.05, "around 1e-12", (0, 1e-11)),
        ("sharp", 0.45, "1e-3 beyond ρ = 0.35", (1e-4, 1e-2)),
    ):
        r = estimate_median(cases[name].filter_by(test=test, rho=rho)["distance"])
        rows.append(check_range(f"{name} case at ρ = {rho}", r, printed, bounds))
    return build_table(TESTS[test], "The median of r over the samples.", rows)


def _plot_sensitivity(context: ExperimentContext, number: int, cases: dict[str, Trials]) -> list[Figure]:
    r_panels, rate_panels = [], []
    for name, case in cases.items():
        r_series, rate_series = [], []
        for test in ("gram", "atoms"):
            ranges, rates = {}, {}
            for rho, cell in case.filter_by(test=test).group_by("rho"):
                distances = np.maximum(cell["distance"], MIN_DISTANCE)
                ranges[rho] = Measurement(*np.quantile(distances, [0.5, 0, 1]))
                rates[rho] = estimate_rate(cell["verdict"])
            r_series.append(make_interval_series(TESTS[test], ranges, "line", COLORS[test]))
            rate_series.append(make_interval_series(TESTS[test], rates, "line", COLORS[test]))
        ends, exact = [min(rates), max(rates)], estimate_rate(case.filter_by(test="exact")["verdict"]).value
        r_series.append(Series("threshold T", ends, [THRESHOLD] * 2, "dashed", color=6))
        rate_series.append(Series(TESTS["exact"], ends, [exact] * 2, "dashed", color=COLORS["exact"]))
        title = f"{name.capitalize()}: μ = {case['mu'][0]:.3f}"
        r_label = f"r: median and range (0 at {MIN_DISTANCE:g})"
        r_panels.append(Figure(title, "ρ", r_label, r_series, log_y=True))
        rate_panels.append(Figure(title, "ρ", "share called sharp", rate_series))
    return context.save_figure(f"wwy-{number:02}-sensitivity", r_panels + rate_panels)
