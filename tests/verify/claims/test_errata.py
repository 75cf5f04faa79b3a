"""docs/errata.md equals the page that is generated from the catalogue."""

from dataclasses import replace
from pathlib import Path

import pytest

from verify import Exact, builtin_claims, run_claim, write_reports
from verify.records import Report

pytestmark = pytest.mark.slow

COMMITTED_PAGE = Path(__file__).parents[3] / "docs" / "errata.md"


@pytest.fixture(scope="module")
def errata_page(tmp_path_factory):
    # The page takes only prose from the true claims, and their verdicts have tests of their own.
    trivial_checks = [Exact("Nothing", 0, "<", 1)]
    claims = [
        c if c.expected == "fail" else replace(c, checks=trivial_checks, depends=()) for c in builtin_claims()
    ]
    directory = tmp_path_factory.mktemp("errata")
    write_reports(Report(3, {}, [run_claim(claim, seed=3) for claim in claims]), directory)
    return (directory / "errata.md").read_text(encoding="utf-8")


def test_committed_page_is_up_to_date(errata_page):
    assert COMMITTED_PAGE.read_text(encoding="utf-8") == errata_page, (
        "run `sharpmin verify`, and copy its errata.md to docs/"
    )


def test_every_erratum_has_all_sections(errata_page):
    erratum_ids = [claim.id for claim in builtin_claims() if claim.expected == "fail"]
    for heading in ("Statement", "Counterexample", "Scope", "Correction"):
        assert errata_page.count(f"**{heading}.**") == len(erratum_ids)
    assert all(
        f"sharpmin verify {name} {name}.corrected --out reports/replay\n" in errata_page
        for name in erratum_ids
    )


@pytest.mark.parametrize(
    "source", ["Proposition 2", "Corollary 6", "Theorem 8", "Lemma 19", "WY, the remarks"]
)
def test_minor_errors_in_proofs_are_listed(errata_page, source):
    assert source in errata_page.partition("## Slips")[2]
