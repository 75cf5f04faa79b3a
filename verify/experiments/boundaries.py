"""WWY Figure 9: the boundary of identifiability for Laplace amplitudes and for Gaussian ones."""

import math
from collections.abc import Iterator

import numpy as np

from theory import SparseGaussian, SparseLaplace, constant_collinearity, identifiability
from verify.experiments.comparison import build_result, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext
from verify.experiments.plotting import Style
from verify.records import Figure, Result, Row, Series

MODELS = {"Laplace": SparseLaplace, "Gaussian": SparseGaussian}
STYLES: dict[str, Style] = {"Laplace": "line", "Gaussian": "dashed"}


def compute_boundary(amplitude: str, K: int, s: int, rng: np.random.Generator) -> Row:
    """Compute the critical μ by quadrature, not by the printed formulas. The dual norm is linear in μ."""
    D = constant_collinearity(K, 0.5)
    return {"mu": 0.5 / identifiability(MODELS[amplitude](K, s), D, method="quadrature").dual_norm.value}


def evaluate_printed_boundary(amplitude: str, K: int, s: int) -> float:
    """Evaluate Corollaries 6 and 14. The double integral of the second is 2Γ(s + ½)/(√π Γ(s))."""
    integral = 2 * math.gamma(s + 0.5) / (math.sqrt(math.pi) * math.gamma(s))
    return (K - s) / (K - 1) * (integral if amplitude == "Laplace" else math.sqrt(s)) / s


def run(context: ExperimentContext) -> Iterator[Result]:
    dimensions = context.choose_by_size([4], [10, 20], [10, 20])
    grid = [{"amplitude": name, "K": K, "s": s} for K in dimensions for name in MODELS for s in range(1, K)]
    rows, panels = [], []
    for K, trials in context.run_sweep("boundaries", compute_boundary, grid).group_by("K"):
        curves = dict(trials.group_by("amplitude"))
        series = [Series(name, c["s"].tolist(), c["mu"].tolist(), STYLES[name]) for name, c in curves.items()]
        panels.append(Figure(f"K = {K}: sharp below the curve", "s", "μ", series))
        formulas = [evaluate_printed_boundary(row["amplitude"], K, row["s"]) for row in trials.rows]
        error = np.abs(trials["mu"] / formulas - 1).max()
        ratios = (curves["Laplace"]["mu"] / curves["Gaussian"]["mu"])[1:]
        quantity = f"K = {K}: least ratio of Laplace to Gaussian, s > 1"
        rows += [
            check_range(f"K = {K}: largest relative error of the formulas", error, "exact", (0, 1e-6)),
            check_range(quantity, ratios.min(), "slightly higher", (1, math.inf)),
            make_row(f"K = {K}: largest ratio", ratios.max()),
        ]
    figures = context.save_figure("wwy-09-boundaries", panels)
    summary = "The critical μ at every s. At s = 1 both are 1."
    yield build_result(
        "boundaries",
        "Laplace amplitudes allow more coherence than Gaussian ones",
        [build_table("Figure 9", summary, rows, figures, exact=True)],
        unjudged=context.describe_if_quick("Run at K = 4; the statement is about K = 10 and 20."),
        source="WWY Appendix A, Figure 9",
        statement="For constant collinearity with $K$ = 10 and 20, the boundary under SL($s$) is slightly "
        "higher than that under SG($s$).",
    )
