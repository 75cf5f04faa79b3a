"""Claims that depend on other claims."""

import json
from dataclasses import dataclass

import pytest

from theory import InputError
from verify import Claim, as_tests, run_claim, run_claims
from verify.commands.cli import main
from verify.engine.checks.base import Check
from verify.records import CheckResult, Evidence, Outcome


@dataclass(frozen=True)
class StubCheck(Check):
    """A check with a given result, which writes its title to `log` when it runs."""

    verdict: str = "pass"
    evidence: str | None = "proved"
    cites: tuple = ()
    log: object = None

    def run(self, context):
        if self.log:
            with self.log.open("a") as file:
                print(self.title, file=file)
        return CheckResult(self.title, Outcome(self.verdict), self.evidence and Evidence(self.evidence), "")


def make_claim(name, *depends, **check_options):
    return Claim(name, name, checks=[StubCheck(name, **check_options)], depends=depends)


@pytest.mark.parametrize("evidence", [*Evidence, None])
def test_evidence_is_no_stronger_than_dependencies(evidence):
    middle = make_claim("middle", cites=(make_claim("bottom", evidence=evidence),))
    result = run_claim(make_claim("top", "middle", make_claim("other")), among=[middle])
    assert (result.verdict, result.evidence) == ("pass", evidence)
    assert (result.depends, result.unsupported) == (["middle", "other"], [])


def test_untested_step_removes_evidence():
    assert (
        run_claim(Claim("a", "a", checks=[StubCheck("proof"), StubCheck("hand", evidence=None)])).evidence
        is None
    )


@pytest.mark.slow
@pytest.mark.parametrize("verdict", ["fail", "inconclusive", "error"])
def test_failed_dependency_makes_claim_inconclusive(verdict):
    claims = [
        make_claim("top", "middle"),
        make_claim("middle", "bottom"),
        make_claim("bottom", verdict=verdict),
    ]
    bottom, middle, top = run_claims(claims, jobs=2)
    assert (bottom.verdict, middle.verdict, top.verdict) == (verdict, "inconclusive", "inconclusive")
    assert (top.evidence, top.unsupported) == (None, ["middle", "bottom"])
    assert "rests on bottom, which" in middle.checks[-1].summary


def test_counterexample_overrides_failed_dependency():
    result = run_claim(make_claim("top", make_claim("bottom", verdict="fail"), verdict="fail"))
    assert (result.verdict, result.evidence, result.unsupported) == ("fail", "numerical", ["bottom"])


def test_shared_dependency_runs_once(tmp_path):
    log = tmp_path / "log"
    shared = make_claim("shared", log=log)
    left, right = make_claim("left", "shared", log=log), make_claim("right", cites=(shared, shared), log=log)
    top = make_claim("top", left, right, log=log)
    test = as_tests(top, left, right)
    for run in (
        lambda: run_claim(top),
        lambda: list(run_claims([left, top], jobs=2)),
        lambda: [test(claim) for claim in (left, top, right)],
    ):
        log.write_text("")
        run()
        assert sorted(log.read_text().split()) == ["left", "right", "shared", "top"]


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        (
            [make_claim("a", "lema"), make_claim("lemma")],
            "a depends on 'lema', but no claim .* nearest are lemma",
        ),
        ([make_claim("a", "a")], "cycle: a -> a"),
        ([make_claim("a", "b"), make_claim("b", "c"), make_claim("c", "a")], "cycle: a -> b -> c -> a"),
        ([make_claim("a", make_claim("b", verdict="fail")), make_claim("b")], "two different claims"),
        (["a"], "expected a Claim"),
    ],
)
def test_invalid_graph_is_rejected_before_running(claims, message):
    with pytest.raises(InputError, match=message):
        run_claims(claims)


@pytest.mark.parametrize(
    "fields",
    [
        {"depends": "lemma"},
        {"depends": [3]},
        {"severity": "grave", "expected": "fail"},
        {"severity": "proof"},
        {"main": "yes"},
        {"statement": ["one", "two"]},
    ],
)
def test_malformed_fields_are_named(fields):
    with pytest.raises(InputError, match=f"`{next(iter(fields))}`"):
        Claim("a", "a", checks=[StubCheck("a")], **fields)


@pytest.mark.slow
def test_command_selects_dependencies_including_builtin_claims(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from verify import Claim, Exact\n"
        "checks = [Exact('order', 1, '<', 2)]\n"
        "top = Claim('top', 'top', checks=checks, depends=['middle'])\n"
        "middle = Claim('middle', 'middle', checks=checks, depends=['wwy.corollary-6-limit'])\n"
        "other = Claim('other', 'other', checks=checks)\n"
    )
    arguments = ["top", "--claims", str(tmp_path / "mine.py"), "--json"]
    assert main(["verify", *arguments, "--out", str(tmp_path / "out")]) == 3
    results = json.loads(capsys.readouterr().out)["results"]
    assert [result["id"] for result in results][:2] == ["top", "middle"]
    assert results[0]["unsupported"] == ["middle", "wwy.corollary-6-limit"]
    assert main(["list", *arguments]) == 0
    listed = json.loads(capsys.readouterr().out)["claims"]
    assert [(c["id"], c["depends"]) for c in listed] == [(r["id"], r["depends"]) for r in results]
