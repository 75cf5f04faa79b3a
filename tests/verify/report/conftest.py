"""Sample reports, each written once: the catalogue, a user's claims with edge cases, and released reports."""

import functools
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from verify import builtin_claims, open_report, write_reports
from verify.records import (
    CheckResult,
    Counterexample,
    Evidence,
    MutantResult,
    Outcome,
    Report,
    Result,
    StepResult,
)

RELEASED = Path(__file__).parent / "released"
PASS, FAIL, INCONCLUSIVE = Outcome.PASS, Outcome.FAIL, Outcome.INCONCLUSIVE
LONG_SUM = " + ".join(rf"\left|\sum_{{j \ne {k}}} \Delta_{{{k}, j}} \alpha_j\right|" for k in range(1, 9))
LONG_FORMULA = (
    rf"\mathbb{{E}}\left[{LONG_SUM}\right] \ge \frac{{8\sqrt2\,\|D\|_2^2 \max_j |\alpha_j| + (1 - b)^2}}{{c}}"
)


def make_result(name, verdict=PASS, expected=PASS, evidence=Evidence.PROVED, checks=(), **fields):
    title = fields.pop("title", f"Title of {name}")
    return Result(name, title, Outcome(verdict), Outcome(expected), evidence, checks, **fields)


@pytest.fixture(name="make_result")
def provide_make_result():
    return make_result


def build_catalogue_report():
    """Return the prose and the dependencies of every built-in claim, with its expected verdict."""
    names = ("title", "source", "statement", "hypotheses", "notes", "slips", "by_hand", "severity", "main")
    results = []
    for claim in builtin_claims():
        fields = {name: getattr(claim, name) for name in names} | {"depends": claim.dependency_ids}
        results.append(make_result(claim.id, claim.expected, claim.expected, **fields))
    return Report(0, {}, results)


def build_user_report():
    """Return a theorem with a false lemma and a wrong 40-line proof, plus wide tables and long words."""
    rng = np.random.default_rng(0)
    counterexample = Counterexample(
        {"z": [1.0000002, 1.0000001], "A": rng.normal(size=(7, 7)).tolist()}, {"gap": 1e-7}, claimed="gap ≤ 0"
    )
    steps = [StepResult("h", "0 < b < 1", "hypothesis", PASS, None)]
    for i in range(1, 40):
        statement = LONG_FORMULA if i % 8 == 1 else rf"x_{{{i}}} \le 1"
        steps.append(StepResult(str(i), statement, "by mine.lemma", PASS, Evidence.PROVED, 0.25))
    row = " & ".join(rf"\frac{{a_{i} + b_{i} + c}}{{2}}" for i in range(8))
    matrix = rf"\left[\begin{{matrix}} {row} \\ {row} \end{{matrix}}\right]"
    steps[2] = replace(steps[2], statement=f"A = {matrix}")
    steps[20] = replace(steps[20], verdict=INCONCLUSIVE, evidence=None)
    steps[30] = replace(steps[30], verdict=FAIL, evidence=Evidence.CERTIFIED, note="The sides are swapped.")
    proof = CheckResult(
        "The proof",
        INCONCLUSIVE,
        None,
        "A line is false.",
        counterexample=Counterexample({"t": 0.125}, {"left": 2.0}, claimed="left ≤ 1"),
        steps=steps,
        facts=[("Cauchy–Schwarz", r"$|\langle x, y\rangle| \le \|x\| \|y\|$")],
        broken=True,
    )
    wide_row = {f"quantity {i}": {"value": 1 / 3, "lower": 0.3, "upper": 0.4} for i in range(12)}
    tall_row = {
        "M": rng.normal(size=(40, 12)).tolist(),
        "v": rng.normal(size=200).tolist(),
        "word": "w" * 150,
    }
    coverage = [{"variable": "K", "declared": "2 to 1000", "searched": "2 to 37"}]
    tables = [
        CheckResult("Wide", PASS, Evidence.NUMERICAL, "Holds.", [wide_row] * 6, coverage=coverage),
        CheckResult("Tall", PASS, Evidence.NUMERICAL, "Holds.", [tall_row]),
        CheckResult("Long", PASS, Evidence.NUMERICAL, "Holds.", [{"n": f"row{n}"} for n in range(120)]),
    ]
    statement = f"If ${LONG_FORMULA}$, then"
    helpers = [make_result(f"mine.helper-{i}") for i in range(16)]
    results = [
        make_result("mine.lemma", FAIL, source="Lemma 2", counterexample=counterexample, statement=statement),
        *helpers,
        make_result(
            "mine.theorem",
            INCONCLUSIVE,
            evidence=None,
            checks=[proof],
            source="Theorem 1",
            statement=rf"$$\begin{{aligned}} a &= b \\ &\le c \end{{aligned}}$$ and "
            rf"$${LONG_FORMULA} \frac{{\sqrt{{{LONG_SUM}}}}}2$$",
            depends=["mine.lemma", *(helper.id for helper in helpers)],
            unsupported=["mine.lemma"],
            main=True,
        ),
        make_result(
            "mine." + "x" * 90,
            title="Long" * 40,
            evidence=Evidence.NUMERICAL,
            checks=tables,
            depends=["mine.helper-0"],
            mutants=[MutantResult("Halved", INCONCLUSIVE, "The proof", unproved=True)],
        ),
    ]
    return Report(0, {}, results, unfinished=["mine.late"])


SAMPLES = {
    "catalogue": build_catalogue_report,
    "user": build_user_report,
    "0.1.0/claims": lambda: open_report(RELEASED / "0.1.0/claims.json"),
    "0.1.0/experiments": lambda: open_report(RELEASED / "0.1.0/experiments.json"),
    "0.2.0/claims": lambda: open_report(RELEASED / "0.2.0/claims"),
    "0.2.0/experiments": lambda: open_report(RELEASED / "0.2.0/experiments"),
}


@pytest.fixture(scope="session")
def write_sample(tmp_path_factory):
    """A function that writes the report of a sample, once, and returns its directory."""

    @functools.cache
    def write_once(name):
        write_reports(SAMPLES[name](), directory := tmp_path_factory.mktemp("report"))
        return directory

    return write_once


# .ci/run sets SHARPMIN_REPORTS to a directory that holds the report directories of real runs.
RUNS_DIRECTORY = os.environ.get("SHARPMIN_REPORTS")
FULL_RUNS = sorted(Path(RUNS_DIRECTORY).iterdir()) if RUNS_DIRECTORY else []


@pytest.fixture(params=[*SAMPLES, *(pytest.param(path, id=f"whole_run_{path.name}") for path in FULL_RUNS)])
def report_directory(request, write_sample):
    return request.param if request.param in FULL_RUNS else write_sample(request.param)
