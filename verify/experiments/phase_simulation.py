"""Wu and Yu's phase diagram for a family of dictionaries with Gram matrices I + μE, where max |E| = 1."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

import theory
from numerics import certify
from numerics.sweeping.cells import ParameterGrid, Trial
from theory.core.arrays import Floats
from theory.routes.rows import drop_diagonal
from verify.experiments.comparison import MAJORITY, MINORITY, build_table, check_range, make_row
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.estimators import estimate_rate
from verify.experiments.plotting import THEORY_COLOR, Style
from verify.experiments.sharpness_trials import sample_signals
from verify.records import CheckResult, Figure, Row, Scale, Series

MODELS = ("SG", "BG")
CURVES: dict[str, tuple[str, Style, int]] = {
    "exact boundary": ("exact", "line", THEORY_COLOR),
    "cheap bound, necessary": ("necessary", "dashed", 4),
    "cheap bound, sufficient": ("sufficient", "dashed", 2),
    "Gribonval and Schnass": ("gribonval_schnass", "dashed", 1),
}
"""The column, style and colour of each curve. The last exists only for BG."""
INSIDE, OUTSIDE = 0.75, 1.25
"""The multiples of the critical μ at which the simulation is compared with the theory."""


def make_model(name: str, K: int, s: int) -> theory.Model:
    """Return the Gaussian model with s nonzeros, exactly ("SG") or on average ("BG")."""
    return theory.SparseGaussian(K, s) if name == "SG" else theory.BernoulliGaussian(K, s / K)


def run_phase_trial(E: Floats, model: str, s: int, mu: float, n: int, rng: np.random.Generator) -> Row:
    D = np.linalg.cholesky(np.eye(len(E)) + mu * E).T.astype(float)
    return {"verdict": certify(D, sample_signals(make_model(model, len(E), s), D, n, rng)).verdict.value}


def compute_critical_coherences(E: Floats, model: str, s: int, rng: np.random.Generator) -> Row:
    """Return the μ at which the exact condition, the two cheap bounds and Gribonval and Schnass's reach 1.

    All four are proportional to μ, so one small μ gives them.
    """
    K, mu = len(E), 0.5 / float(np.linalg.norm(E, 2))
    M = np.eye(K) + mu * E
    law: Row = {"s": s} if model == "SG" else {"p": s / K}
    numerator = mu * ((K - s) / (K - 1) if model == "SG" else 1 - s / K)
    rows = np.unique(np.sort(np.abs(drop_diagonal(M))), axis=0)
    bounds = [theory.group_dual_bounds(z, **law) for z in rows]
    return {
        "exact": mu / theory.identifiability(make_model(model, K, s), gram=M, rtol=1e-7).dual_norm.value,
        "sufficient": numerator / max(bound.upper for bound in bounds),
        "necessary": numerator / max(bound.lower for bound in bounds),
        "gribonval_schnass": mu / theory.gribonval_schnass(s / K, gram=M) if model == "BG" else None,
    }


@dataclass(frozen=True)
class PhaseDiagram:
    """The family I + μE for μ up to `max_mu`, on samples of size n, at the sparsities `levels`."""

    name: str
    E: Floats
    max_mu: float
    n: int
    levels: Sequence[int]
    context: ExperimentContext

    def _run_sweep(self, name: str, trial: Trial, grid: ParameterGrid, repeats: int = 1) -> Trials:
        return self.context.run_sweep(f"{self.name}-{name}", partial(trial, self.E), grid, repeats)

    @cached_property
    def boundaries(self) -> Trials:
        return self._run_sweep("theory", compute_critical_coherences, {"model": MODELS, "s": self.levels})

    def simulate_grid(self, mus: Sequence[float], repeats: int) -> Trials:
        grid = {"model": MODELS, "s": self.levels, "mu": mus, "n": [self.n]}
        return self._run_sweep("tiles", run_phase_trial, grid, repeats)

    def simulate_near_boundary(self, levels: Sequence[int], factors: Sequence[float], repeats: int) -> Trials:
        """Simulate at multiples of the critical μ."""
        grid = [
            {"model": row["model"], "s": row["s"], "mu": mu, "n": self.n}
            for row in self.boundaries.rows
            for factor in factors
            if row["s"] in levels and (mu := round(factor * row["exact"], 5)) < self.max_mu
        ]
        return self._run_sweep("probes", run_phase_trial, grid, repeats)

    def build_tables(self, probes: Trials, make_series: Callable[[str], list[Series]]) -> list[CheckResult]:
        """Return the tables with their figures. `make_series` gives the data under a model's curves."""
        K = len(self.E)
        titles = {"SG": f"SG(s), K = {K}", "BG": f"BG(p) with p = s/K, K = {K}"}
        panels = []
        for model, title in titles.items():
            labels = list(CURVES)[: None if model == "BG" else -1]
            curves = [self._make_curve(label, model, *CURVES[label]) for label in labels]
            panels.append(Figure(title, "s", "coherence μ", make_series(model) + curves))
        exact = [
            self._make_curve("SG boundary", "SG", "exact", "line", 0),
            self._make_curve("BG boundary", "BG", "exact", "dashed", 1),
        ]
        sg, bg = (self.boundaries.filter_by(model=model) for model in MODELS)
        percent = (100 * (sg["exact"] / bg["exact"] - 1)).tolist()
        gain = Series("", sg["s"].tolist(), percent, color=THEORY_COLOR)
        ratio_panels = [
            Figure(f"SG(s) against BG(s/K), K = {K}", "s", "coherence μ", exact),
            Figure("The price of outliers", "s", "critical μ of SG above that of BG, %", [gain]),
        ]
        scale = Scale("share in which D* is sharp")
        diagrams = self.context.save_figure(f"wy-{self.name}", panels, scale=scale)
        ratio_figures = self.context.save_figure(f"wy-{self.name}-sg-against-bg", ratio_panels)
        summary = f"The exact test on samples of {self.n:,} signals, pooled over the sparsities. A finite "
        summary += "sample is sharp in a smaller region than the population."
        ratio_summary = "Ratios of critical μ, over all the sparsities."
        return [
            build_table("The simulated boundary", summary, self._check_simulation(probes), diagrams),
            build_table("The curves", ratio_summary, self._check_ordering(), ratio_figures, exact=True),
        ]

    def _make_curve(self, label: str, model: str, column: str, style: Style, color: int) -> Series:
        """Return one critical μ as a series, clipped at `max_mu`."""
        trials = self.boundaries.filter_by(model=model)
        s, mu = trials["s"].astype(float), trials[column]
        if (first := int(np.argmax(mu <= self.max_mu))) > 0:
            edge = np.interp(self.max_mu, mu[[first, first - 1]], s[[first, first - 1]])
            s, mu = np.r_[edge, s[first:]], np.r_[self.max_mu, mu[first:]]
        return Series(label, s.tolist(), mu.tolist(), style, color=color)

    def _check_simulation(self, probes: Trials) -> list[Row]:
        critical = {(row["model"], row["s"]): row["exact"] for row in self.boundaries.rows}
        factors = np.array([row["mu"] / critical[row["model"], row["s"]] for row in probes.rows])
        rows = []
        for factor, bounds in (INSIDE, MAJORITY), (OUTSIDE, MINORITY):
            rate = estimate_rate(probes["verdict"][np.abs(factors - factor) < 0.01])
            quantity = f"share sharp at {factor} times the critical μ"
            rows.append(check_range(quantity, rate, "the boundaries agree", bounds))
        return rows

    def _check_ordering(self) -> list[Row]:
        both, sg, bg = self.boundaries, *(self.boundaries.filter_by(model=model) for model in MODELS)
        # A bound that is attained may be exceeded by the width of the exact value's bracket.
        at_least_one = (1 - 1e-6, math.inf)
        earlier_bound = bg["gribonval_schnass"]
        rows = []
        for name, ratio, printed in [
            ("exact over the sufficient bound", both["exact"] / both["sufficient"], "a bound"),
            ("necessary bound over exact", both["necessary"] / both["exact"], "a bound"),
            ("exact over Gribonval and Schnass", bg["exact"] / earlier_bound, "theirs is well below"),
            ("SG over BG", sg["exact"] / bg["exact"], "SG is always above"),
        ]:
            rows.append(check_range(f"{name}, least", ratio.min(), printed, at_least_one))
            rows.append(make_row(f"{name}, largest", ratio.max()))
        return rows
