"""Running whole claims: evidence, crashes, mutants, seeds and selection."""

import os
import sys
import threading
from dataclasses import replace

import pytest
from sympy import symbols

from numerics.runtime import processes
from theory import InputError
from verify import (
    Claim,
    Exact,
    Expectation,
    Inequality,
    Mutant,
    Real,
    Symbolic,
    as_tests,
    run_claim,
    run_claims,
)
from verify.engine import runner
from verify.engine.checks.base import Check
from verify.records import CheckResult, Evidence, Outcome

x = symbols("x")
PROOF = Symbolic("proof", x, "<=", "c", over={"x": Real(0, 1)})
SIMULATION = Expectation("simulation", 0.5, lambda draws, rng: rng.random(draws))


def make_claim(*checks, name="test", **options):
    return Claim(name, "title", checks=checks, terms={"c": 1}, **options)


def test_pass_has_weakest_evidence():
    assert run_claim(make_claim(PROOF, SIMULATION)).evidence == "statistical"
    assert run_claim(make_claim(PROOF, replace(SIMULATION, cross_check=True))).evidence == "proved"


def test_cross_check_can_refute_and_failure_has_strongest_evidence():
    wrong = replace(SIMULATION, predicted=0.6, cross_check=True)
    assert run_claim(make_claim(PROOF, wrong)).verdict == "fail"
    assert run_claim(make_claim(wrong, Exact("exact", 2, "<", 1))).evidence == "certified"


@pytest.mark.slow
@pytest.mark.parametrize("crash", [lambda: 1 / 0, lambda: sys.exit(0), lambda unknown: 1])
def test_exception_affects_only_its_claim(crash):
    claims = [make_claim(Inequality("crash", crash, "<=", 1), Exact("false", 2, "<", 1)), make_claim(PROOF)]
    assert [result.verdict for result in run_claims(claims)] == ["error", "pass"]


@pytest.mark.slow
@pytest.mark.parametrize("fork", sorted({processes.CAN_FORK, False}))
def test_crashing_or_unpicklable_claim_affects_no_other(monkeypatch, fork):
    monkeypatch.setattr(processes, "CAN_FORK", fork)
    monkeypatch.setattr(runner, "CAN_FORK", fork)
    lock = threading.Lock()
    checks = {
        "dies": Inequality("exit", lambda: os._exit(1), "<=", 1),
        "stays": Inequality("lock", lambda: int(lock.locked()), "<=", 1),
        "plain": PROOF,
    }
    results = run_claims([make_claim(check, name=name) for name, check in checks.items()], jobs=1)
    assert sorted((r.id, r.verdict) for r in results) == [
        ("dies", "error"),
        ("plain", "pass"),
        ("stays", "pass"),
    ]


def test_only_a_failure_kills_a_mutant():
    calls = []
    later = Inequality("later", lambda c: calls.append(c) or 0, "<=", 1)
    mutants = [Mutant("false", c=lambda c: c / 2), Mutant("true", c=2), Mutant("crash", c=lambda: 1 / 0)]
    result = run_claim(make_claim(PROOF, later, mutants=mutants), mutants=True)
    assert [mutant.verdict for mutant in result.mutants] == ["fail", "pass", "error"]
    assert calls == [1, 2]


def test_mutant_that_breaks_proof_is_rejected_but_not_refuted():
    class Proof(Check):
        def run(self, context):
            broken = context.create_scope({}).of("c") != 1
            verdict = Outcome.INCONCLUSIVE if broken else Outcome.PASS
            return CheckResult(self.title, verdict, Evidence.PROVED, "", broken=broken)

    proved = make_claim(
        Proof("steps"), Exact("instance", 1, "<=", "c"), mutants=[Mutant("a", c=2), Mutant("b", c=0)]
    )
    mutant_results = run_claim(proved, mutants=True).mutants
    assert [(m.verdict, m.unproved) for m in mutant_results] == [("inconclusive", True), ("fail", False)]
    as_tests(mutants=True)(proved)


@pytest.mark.slow
def test_results_depend_on_seed_but_not_on_jobs_or_selection():
    claims = [make_claim(SIMULATION, name=name) for name in "abc"]

    def collect_checks(claims, **options):
        return {result.id: result.checks for result in run_claims(claims, **options)}

    expected = collect_checks(claims[1:2], seed=7)["b"]
    assert collect_checks(claims, seed=7, jobs=2)["b"] == expected
    assert collect_checks(claims, seed=8)["b"] != expected


def test_error_levels_sum_to_run_level():
    result = run_claim(make_claim(SIMULATION, replace(SIMULATION, title="again")))
    assert 1000 * sum(check.level for check in result.checks) == pytest.approx(1e-6)
    with pytest.raises(InputError, match="at most 1000"):
        run_claims([make_claim(PROOF)] * 1001)


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: make_claim(PROOF, name="../x"), "letters, digits"),
        (lambda: make_claim(), "needs a check"),
        (lambda: make_claim(PROOF, PROOF), "one title"),
        (lambda: make_claim(PROOF, notes="one note"), "list of str"),
        (lambda: make_claim(PROOF, mutants=[Mutant("typo", d=2)]), "must change"),
        (lambda: Claim("a", "b", checks=[PROOF], terms={"rng": 1}), "runner defines rng"),
        (lambda: Inequality("a", 1, "=<", 2), "relation"),
        (lambda: Expectation("a", 1, 2, relation="=<"), "relation"),
        (lambda: Inequality("a", 1, "<", 2, over={"K": [2, 3]}), "takes ranges"),
    ],
)
def test_malformed_claim_is_rejected(construct, message):
    with pytest.raises(InputError, match=message):
        construct()


@pytest.mark.slow
def test_as_tests_fails_on_unexpected_verdict_or_surviving_mutant():
    test, false = as_tests(mutants=True), Exact("false", 2, "<", 1)
    test(make_claim(PROOF))
    test(make_claim(false, expected="fail"))
    for bad in (
        make_claim(false),
        make_claim(PROOF, expected="fail"),
        make_claim(PROOF, mutants=[Mutant("true", c=2)]),
    ):
        with pytest.raises(pytest.fail.Exception):
            test(bad)
