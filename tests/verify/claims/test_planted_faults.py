"""Fault injection: a wrong constant in a claim, or a fault in any one route, gives exit status 1."""

import json
from pathlib import Path

import pytest

import theory.routes.closed_forms
import theory.routes.cone
import verify.claims
from theory import Laplace
from theory.models.gaussians import GaussianMixture
from theory.row_norms.quadrature import LogGrid
from theory.supports.uniform import UniformSupport
from verify.commands.cli import main
from verify.engine import runner

pytestmark = pytest.mark.slow


@pytest.fixture
def run_verify(tmp_path, capsys, monkeypatch):
    if not runner.CAN_FORK:  # a new interpreter would not have the injected fault, so run in-process
        monkeypatch.setattr(runner, "_can_pickle", lambda claim: False)

    def run_verify(*arguments):
        status = main(["verify", *arguments, "--out", str(tmp_path), "--json", "--jobs", "1"])
        results = json.loads(capsys.readouterr().out)["results"]
        dependency_ids = {name for result in results for name in result["depends"]}
        return status, [result["verdict"] for result in results if result["id"] not in dependency_ids]

    return run_verify


@pytest.mark.parametrize(
    ("module", "original", "replacement"),
    [
        ("wwy/lemma_15", "* sqrt(pi / 2),", "* sqrt(pi / 3),"),
        ("wwy/proposition_2", '"c_p": p * (1 - p)', '"c_p": 1.001 * p * (1 - p)'),
        ("wwy/theorem_4", '"threshold": 1,', '"threshold": 1.02,'),
    ],
)
def test_changed_constant_fails(run_verify, tmp_path, module, original, replacement):
    source = Path(verify.claims.__file__).parent.joinpath(f"{module}.py").read_text(encoding="utf-8")
    assert original in source
    (tmp_path / "changed.py").write_text(source.replace(original, replacement), encoding="utf-8")
    claim = module.replace("/", ".").replace("_", "-")
    assert run_verify(claim, "--claims", str(tmp_path / "changed.py")) == (1, ["fail"])


def clear_first_atom(masks):
    masks[:, 0] = False
    return masks


@pytest.mark.parametrize(
    ("owner", "name", "inject_fault", "claim"),
    [
        (
            theory.routes.closed_forms,
            "_compute_equal_entries_ratio",
            lambda value: value * 1001 / 1000,
            "lemma-15",
        ),
        (
            theory.routes.cone,
            "_build_cones",
            lambda blocks: [type(b)(1.001 * b.G, b.size) for b in blocks],
            "lemma-15",
        ),
        (LogGrid, "compute_weights", lambda values: 1.001 * values, "lemma-15"),
        (LogGrid, "compute_weights", lambda values: 1.001 * values, "corollary-7"),
        (GaussianMixture, "draw", lambda values: 1.05 * values, "lemma-15"),
        (Laplace, "draw", lambda values: values / 2**0.5, "corollary-14"),
        (UniformSupport, "draw", clear_first_atom, "proposition-2"),
        (
            UniformSupport,
            "condition_on_absent",
            lambda law: UniformSupport(law.m, max(law.s - 1, 1)),
            "lemma-15",
        ),
    ],
    ids=[
        "closed form",
        "cones",
        "quadrature",
        "one-sided quadrature",
        "Gaussians",
        "Laplace",
        "supports",
        "reduction to rows",
    ],
)
def test_fault_in_one_route_fails_the_claim(run_verify, monkeypatch, owner, name, inject_fault, claim):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: inject_fault(original(*arguments)))
    assert run_verify(f"wwy.{claim}") == (1, ["fail"])


def test_tutorial_conjectures_have_expected_verdicts(run_verify):
    examples = Path(__file__).parents[3] / "examples/conjectures.py"
    assert run_verify("--claims", str(examples), "--mutants") == (1, ["pass", "fail"])
    assert run_verify("--claims", str(examples), "--mutants", "mine.upper") == (0, ["pass"])
