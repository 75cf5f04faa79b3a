"""The sequential comparison keeps its error level, stops once it is significant, and respects its budget."""

import math

import numpy as np
import pytest

from verify.experiments.context import ExperimentContext
from verify.experiments.estimators import estimate_sequential_rate
from verify.experiments.ranking import PairedComparison, run_comparisons


def test_interval_without_losses_matches_closed_form():
    lower = (0.01 * math.comb(24, 12) / 4**12) ** (1 / 12)
    assert estimate_sequential_rate(12, 0) == pytest.approx((1, lower, 1))
    assert estimate_sequential_rate(3, 8).upper == pytest.approx(1 - estimate_sequential_rate(8, 3).lower)


@pytest.mark.parametrize("p", [0.5, 0.8])
def test_anytime_error_probability_is_below_level(p):
    """Sum exactly over every path of 60 outcomes."""
    mass = np.ones(1)
    for n in range(1, 61):
        mass = np.convolve(mass, [1 - p, p])
        for wins in np.flatnonzero(mass):
            rate = estimate_sequential_rate(wins, n - wins)
            mass[wins] *= rate.lower <= p <= rate.upper
    assert 0.001 < 1 - mass.sum() < 0.01


class FakeContext(ExperimentContext):
    """Each learner recovers the problems up to its own s, in one second."""

    def run_cells(self, trial, grid, *_, **__):
        max_s = {"strong": 8, "twin": 8, "weak": 4}
        return [
            cell
            | {"recovered": cell["s"] <= max_s.get(cell["learner"], 0), "seconds": 1.0}
            | {"error": None if cell["learner"] in max_s else "it crashed"}
            for cell in grid
        ]


def test_significant_comparisons_stop_and_tie_uses_remaining_budget(tmp_path):
    pairs = [("strong", "weak"), ("weak", "twin"), ("strong", "twin"), ("strong", "broken")]
    won, lost, tie, broken = (PairedComparison("printed", [6, 10], pair, 1000) for pair in pairs)
    cells = run_comparisons([won, lost, tie, broken], FakeContext(tmp_path), 400)
    assert won.recovered.count((True, False)) == lost.recovered.count((False, True)) == 10
    assert won.win_rate.lower > 0.5 > lost.win_rate.upper
    assert (tie.is_finished, broken.problem_count, broken.recovered) == (False, 1, [])
    assert 400 <= len(cells) == len({tuple(cell.values()) for cell in cells}) <= 401
    assert {(cell["K"], cell["s"]) for cell in cells} == {(K, s) for K in (6, 10) for s in range(2, K + 1)}
    assert tie.drawn_sizes == [cell["K"] for cell in cells if cell["learner"] == "twin"]
