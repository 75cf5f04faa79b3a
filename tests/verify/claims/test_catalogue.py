"""The built-in claims: one test of each verdict, and the fields that every claim must have."""

import pytest

from verify import as_tests, builtin_claims
from verify.report.markup import render_html_prose

pytestmark = pytest.mark.slow

CLAIMS = builtin_claims()
parametrize_claims = pytest.mark.parametrize("claim", CLAIMS, ids=[claim.id for claim in CLAIMS])

test_verdict = as_tests(*CLAIMS)


@parametrize_claims
def test_true_claim_has_mutants_and_erratum_has_explanation(claim):
    assert claim.source
    assert claim.statement
    assert claim.mutants if claim.expected == "pass" else claim.by_hand


@parametrize_claims
def test_all_formulas_are_typeset(claim):
    for prose in (claim.statement, claim.by_hand, *claim.hypotheses, *claim.notes, *claim.slips):
        html = render_html_prose(prose)
        assert 'class="latex"' not in html
        assert "$" not in html
        assert "\\" not in html


def test_numbered_results_are_sorted_as_in_the_paper():
    expected_order = [
        "proposition-2",
        "theorem-4",
        "corollary-13",
        "corollary-13.corrected",
        "corollary-14",
        "lemma-15",
    ]
    ids = [claim.id for claim in CLAIMS]
    indices = [ids.index(f"wwy.{name}") for name in expected_order] + [ids.index("wy.theorem-1")]
    assert indices == sorted(indices)
