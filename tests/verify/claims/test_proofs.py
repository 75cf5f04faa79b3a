"""The coverage of the catalogue's proofs, and their failure on wrong input. test_catalogue.py runs them."""

from dataclasses import replace

import pytest

from verify import Derivation, builtin_claims, run_claim
from verify.engine.scope import Scope
from verify.proving.calculus import by_hand

CLAIMS = {claim.id: claim for claim in builtin_claims()}
PROVED_CLAIMS = [
    *(f"lemma-{n}" for n in (15, 16, "16-4.corrected", 17, 18, "19.corrected")),
    *(f"theorem-{n}" for n in (4, 5, 8)),
    *(f"corollary-{n}" for n in (6, 7, "13.corrected", 14)),
    "proposition-2",
]


def get_derivation(name):
    [derivation] = [check for check in CLAIMS[f"wwy.{name}"].checks if isinstance(check, Derivation)]
    return derivation


@pytest.mark.slow
@pytest.mark.parametrize("name", PROVED_CLAIMS)
def test_main_result_has_a_proof_with_a_reason_for_every_line(name):
    """A line with a reason is proved or inconclusive, so a pass of such a claim is a proof."""
    claim = CLAIMS[f"wwy.{name}"]
    assert not get_derivation(name).cross_check
    assert {type(check).__name__ for check in claim.checks if not check.cross_check} <= {
        "Derivation",
        "Symbolic",
    }
    assert all(
        by_hand not in (line.by or ()) for line in get_derivation(name).argument(Scope([claim.terms])).lines
    )


@pytest.mark.slow
def test_theorem_5_is_proved_and_its_mutants_are_rejected():
    claim = CLAIMS["wwy.theorem-5"]
    titles = ["without 8√2", "without ‖D*‖²", "without 1 − b", "radius 30 times larger"]
    mutants = [mutant for mutant in claim.mutants if mutant.title in titles]
    result = run_claim(replace(claim, checks=[get_derivation("theorem-5")], mutants=mutants), mutants=True)
    assert result.evidence == "proved"
    assert [mutant.rejected for mutant in result.mutants] == [True] * 4


@pytest.mark.slow
@pytest.mark.parametrize(("name", "line"), [("lemma-19", "28"), ("corollary-13", "Jensen")])
def test_first_wrong_line_of_printed_proof_is_reported(name, line):
    [result] = run_claim(replace(CLAIMS[f"wwy.{name}"], checks=[get_derivation(name)])).checks
    assert result.summary.startswith(f"The first wrong line is ({line}).")
    assert result.counterexample.values
