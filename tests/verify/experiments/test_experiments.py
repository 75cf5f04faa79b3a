import csv
import json
import math
import time

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from scipy.special import expit

from numerics import dl_bcd, nmse
from numerics.peers import PEERS, Peer
from numerics.problems import random_problem
from theory import InputError, SparseGaussian
from verify.commands.cli import main
from verify.experiments import EXPERIMENT_NAMES, estimators, learners, run_experiment, truncation
from verify.experiments.comparison import check_range
from verify.experiments.context import ExperimentContext, Trials
from verify.experiments.cpu_time import measure_cpu_time
from verify.experiments.estimators import Measurement
from verify.experiments.phase_simulation import compute_critical_coherences
from verify.experiments.recovery import plan_grid
from verify.experiments.running_time import fit_exponent
from verify.experiments.sample_size import LogisticCurve
from verify.records import Figure, Series

pytestmark = pytest.mark.slow

UNJUDGED = "not judged"
QUICK_PEERS = dict.fromkeys(["dl-bcd-0.5", "dl-bcd-inf", "er-spud", "fastica"])


def read_trials(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def index_rows(result):
    return {row["quantity"]: row for check in result.checks for row in check.rows}


@pytest.mark.parametrize(
    ("name", "figure_count", "verdicts"),
    [
        ("landscape", 1, ["pass"]),
        ("running-time", 1, [UNJUDGED]),
        ("sensitivity", 2, [UNJUDGED, UNJUDGED, "inconclusive"]),
        ("sample-size", 3, ["fail", UNJUDGED]),
        ("recovery", 2, [UNJUDGED] * 2),
        ("ranking", 2, [UNJUDGED] * 2),
        ("learning-time", 1, [UNJUDGED] * 2),
        ("boundaries", 1, [UNJUDGED]),
        ("phase-diagram", 2, [UNJUDGED]),
        ("random-dictionary", 2, [UNJUDGED]),
        ("truncation", 1, [UNJUDGED]),
    ],
)
def test_experiment_runs_at_quick_size(name, figure_count, verdicts, tmp_path):
    """A statement is judged only at its own sizes."""
    results = run_experiment(name, ExperimentContext(tmp_path, "quick", peers=QUICK_PEERS))
    for result, verdict in zip(results, verdicts, strict=True):
        assert result.verdict == ("inconclusive" if verdict == UNJUDGED else verdict)
        assert bool(result.unjudged) == (verdict == UNJUDGED)
        assert any("verdict" in row for row in index_rows(result).values()) == (verdict != UNJUDGED)
    for kind, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert [path.read_bytes()[:4] for path in tmp_path.glob(f"plates/*.{kind}")] == [magic] * figure_count
    statuses = {row["status"] for path in tmp_path.glob("trials/*") for row in read_trials(path)}
    assert statuses == {"ok"}


def test_command_writes_reports_and_resumes(tmp_path, capsys):
    command = ["reproduce", "boundaries", "--quick", "--jobs", "1", "--out", str(tmp_path), "--json"]
    assert main(command) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["kind"], report["toy"]) == ("experiments", True)
    assert "K = 4" in report["results"][0]["unjudged"]
    assert report["results"][0]["replay"].startswith("sharpmin reproduce boundaries --quick --seed 0 --out ")
    assert "agrees" not in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert main(command) == 0
    assert "6 of 6 cells, 6 from the store" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["figure-1"], ", ".join(EXPERIMENT_NAMES)),
        (["--full", "--quick"], "not both"),
        (["--hours", "0"], "hours must"),
        (["--jobs", "0"], "jobs must"),
        (["--peers", "learn,ksvd"], "no peer 'ksvd'"),
        (["--peers", ""], "no peer ''"),
        (["--peers", "spams,spams:2"], "twice"),
        (["--peers", "spams:0"], "from 1 to 1000"),
        (["--peers", "spams:1.5"], "from 1 to 1000"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, cause, tmp_path, capsys):
    assert main(["reproduce", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_missing_peer_is_skipped_and_crash_is_not_counted(tmp_path, monkeypatch):
    monkeypatch.setitem(PEERS, "picard", Peer("Picard", PEERS["picard"].method, module="no_such_package"))
    monkeypatch.setitem(PEERS, "fastica", Peer("FastICA", lambda X, rng: 1 / 0))
    with pytest.raises(InputError, match="none of these peers is installed"):
        learners.parse_peers("picard")
    context = ExperimentContext(tmp_path, "quick", peers=learners.parse_peers("learn,picard,fastica"))
    printed, _, error_result = run_experiment("recovery", context)
    label, cells = learners.LABELS["learn"], index_rows(printed)
    assert cells[f"{label} against Picard"]["ours"] == "not run: not installed"
    assert cells[f"{label} against {learners.LABELS['k-svd']}"]["ours"] == "not run: left out"
    assert cells[f"{label} against FastICA"]["recovered"] == "0 and 0 of 0"
    assert (error_result.verdict, error_result.checks[0].summary[:2]) == ("error", "2 ")
    rows = read_trials(tmp_path / "trials" / "recovery.csv")
    assert {(row["status"], row["recovered"]) for row in rows if row["learner"] == "fastica"} == {
        ("failed", "")
    }


def test_boundaries_pass_at_default_size(tmp_path):
    (result,) = run_experiment("boundaries", ExperimentContext(tmp_path))
    assert (result.verdict, result.unjudged) == ("pass", "")


@pytest.mark.parametrize("tau", [0.5, math.inf])
def test_true_dictionary_is_fixed_point_only_below_boundary(tau):
    K, s, rng = 10, 9, np.random.default_rng(0)
    mu = truncation.compute_boundary(K, s, tau)
    assert mu == pytest.approx((K - s) / (K - 1) / math.sqrt(s) / (1 - math.exp(-(tau**2) / 2)))
    trials = [truncation.run_fixed_point_trial(K, s, factor * mu, 30_000, tau, rng) for factor in (0.3, 1.5)]
    assert [trial["stays"] for trial in trials] == [True, False]


def test_cpu_time_is_accurate_on_coarse_clock(monkeypatch):
    now = [0.0]

    def read_clock():
        now[0] += 1e-5
        return now[0] // 0.0156 * 0.0156

    def advance_clock():
        now[0] += 1e-3
        return now[0]

    monkeypatch.setattr(time, "thread_time", read_clock)
    first, seconds = measure_cpu_time(advance_clock)
    assert (first, seconds) == pytest.approx((0.0166, 1e-3), rel=0.1)


def test_full_run_uses_wwy_grid_and_repeats(tmp_path):
    for learner in learners.LEARNERS:
        points, repeats = plan_grid(learner, ExperimentContext(tmp_path, "full"))
        assert (min(points), max(points), len(set(points)), repeats) == ((2, 2), (20, 20), 190, 100)


def test_limited_learners_use_nested_grids(tmp_path):
    context = ExperimentContext(tmp_path, "full", peers=learners.parse_peers("spams:2,dl-bcd-inf:7,learn"))
    (coarse, medium, fine), counts = zip(*(plan_grid(name, context) for name in context.peers), strict=True)
    assert set(coarse) < set(medium) < set(fine)
    assert counts == (2, 7, 100)


def test_dl_bcd_starts_at_random_and_runs_plain_l1_first(monkeypatch):
    calls = []

    def record_call(X, **options):
        calls.append((options["tau"], options["init"]))
        return dl_bcd(X, **options)

    monkeypatch.setattr(learners, "dl_bcd", record_call)
    problem = random_problem(SparseGaussian(5, 2), rng=0)
    D, starts = learners.run_authors_dl_bcd(problem.X, 0.5, np.random.default_rng(0))
    assert nmse(D, problem.dictionary) < 0.01
    assert [tau for tau, _ in calls] == [math.inf, 0.5] * starts
    assert starts == 2
    for _, start in calls[::2]:
        assert start.T @ start == pytest.approx(np.eye(5))


def test_figures_contain_no_unrendered_math(tmp_path, monkeypatch):
    texts = []
    draw = RendererAgg.draw_text

    def record_call(self, gc, x, y, text, prop, angle, ismath=False, mtext=None):
        texts.append((text, ismath))
        draw(self, gc, x, y, text, prop, angle, ismath, mtext)

    monkeypatch.setattr(RendererAgg, "draw_text", record_call)
    panel = Figure("", "x", "y", [Series("", [1, 2], [1e-9, 1])], log_y=True)
    ExperimentContext(tmp_path).save_figure("log", [panel])
    assert texts
    assert not [text for text, _ in texts if "$" in text]


@pytest.mark.parametrize(
    ("ends", "slack", "verdict"),
    [
        ((1.2, 1.8), 0, "pass"),
        ((0.5, 0.9), 0, "fail"),
        ((2.1, 2.2), 5, "fail"),
        ((0.9, 1.5), 0, "inconclusive"),
        ((0.9, 1.5), 0.2, "pass"),
        ((math.nan, math.nan), 0, "inconclusive"),
    ],
)
def test_range_check_verdicts(ends, slack, verdict):
    assert check_range("", Measurement(ends[0], *ends), "", (1, 2), slack)["verdict"] == verdict


def test_intervals_match_tables_and_closed_forms():
    assert estimators.estimate_rate(np.array([True] * 10)) == pytest.approx((1, 0.005**0.1, 1))
    assert estimators.estimate_rate(np.array(["not_sharp"] * 10)) == pytest.approx((0, 0, 1 - 0.005**0.1))
    assert estimators.estimate_rate(np.array(["undecided"] * 10))[1:] == (0, 1)
    assert estimators.estimate_mean(np.array([0.0, 2.0])) == pytest.approx(
        (1, 1 - 63.657, 1 + 63.657), abs=1e-3
    )
    assert estimators.estimate_mean(np.array([3.0])) == (3, -math.inf, math.inf)
    assert estimators.estimate_geometric_mean(np.array([3.0])) == pytest.approx((3, 0, math.inf))
    assert estimators.estimate_geometric_mean(np.array([1.0, 4.0])).value == pytest.approx(2)
    assert estimators.estimate_median(np.arange(1.0, 21)) == (10.5, 4, 17)
    assert estimators.estimate_median(np.arange(1.0, 8)) == (4, -math.inf, math.inf)


def test_logistic_midpoint_stderr_is_calibrated():
    rng, n = np.random.default_rng(0), np.repeat(np.arange(50, 1001, 50), 20)
    errors = []
    for _ in range(100):
        verdicts = np.where(rng.random(len(n)) < expit((n - 300) / 40), "sharp", "not_sharp")
        fit = LogisticCurve.fit(Trials([{"n": a, "verdict": b} for a, b in zip(n, verdicts, strict=True)]))
        errors.append((fit.midpoint - 300) / fit.stderr)
    assert (np.mean(errors), np.std(errors)) == pytest.approx((0, 1), abs=0.3)


@pytest.mark.parametrize("verdict", ["sharp", "not_sharp"])
def test_constant_verdicts_do_not_pass(verdict):
    label = LogisticCurve.fit(Trials([{"n": n, "verdict": verdict} for n in range(50, 1001, 10)])).interval
    assert check_range("", label, "", (200, 300), slack=50)["verdict"] != "pass"


@pytest.mark.parametrize("power", [1, 2, 3])
def test_exponent_fit_ignores_constant_overhead(power):
    sizes = np.arange(5.0, 51, 5)
    assert fit_exponent(sizes, 0.3 + (sizes / 30) ** power).value == pytest.approx(power, abs=1e-3)


def test_critical_coherences_match_closed_forms():
    E = 1 - np.eye(10)
    sg, bg = compute_critical_coherences(E, "SG", 4, None), compute_critical_coherences(E, "BG", 4, None)
    assert [sg[name] for name in ("exact", "sufficient", "necessary")] == pytest.approx([1 / 3] * 3)
    root = sum(math.comb(9, k) * 0.4**k * 0.6 ** (9 - k) * math.sqrt(k) for k in range(10))
    assert (bg["exact"], bg["gribonval_schnass"]) == pytest.approx((0.6 * root / 3.6, 0.2))
    assert bg["sufficient"] == pytest.approx(0.6 / math.sqrt(5))
