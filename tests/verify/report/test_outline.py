"""The conclusion, the errata and the graph are consistent with the results."""

import random
from dataclasses import replace

import pytest

from verify.records import Evidence, Outcome, Report
from verify.report import graph_layout
from verify.report.outline import Outline
from verify.report.rendering import render_report_files
from verify.serialize import to_jsonable


def build_outline(results):
    return Outline(to_jsonable(Report(0, {}, results)))


@pytest.fixture
def paper_results(make_result):
    lemmas = ["wwy.lemma-17", "wwy.lemma-19.corrected"]
    return [
        make_result("wwy.theorem-4", main=True, depends=lemmas),
        make_result("wwy.theorem-5", main=True, depends=lemmas),
        make_result("wwy.corollary-6", depends=["wwy.theorem-4"]),
        make_result(
            "wwy.theorem-9", evidence=Evidence.STATISTICAL, main=True, severity="proof", slips=["Gap", "Typo"]
        ),
        make_result("wwy.algorithm-2", "fail", "fail", severity="misprint"),
        make_result("wwy.algorithm-2.corrected"),
        make_result("wwy.corollary-13", "fail", "fail", severity="result"),
        make_result("wwy.lemma-17"),
        *(make_result(f"wwy.lemma-{n}", "fail", "fail", severity="wording") for n in (1, 2, 3)),
        make_result("wwy.lemma-19", "fail", "fail", severity="proof", source="WWY, Lemma 19"),
        make_result(
            "wwy.lemma-19.corrected", source="WWY, Lemma 19, corrected", slips=["A factor is missing."]
        ),
    ]


def test_conclusion_lists_passes_and_failures(paper_results):
    outline = build_outline(paper_results)
    assert outline.build_conclusion() == [
        "Theorems 4 and 5 are proved.",
        "Theorem 9 stands on statistical evidence.",
        "4 other claims pass.",
        "The printed proof of Theorem 9 has a gap.",
        "Corollary 13 is false as stated.",
        "There are 5 lesser errata: 1 in a proof, 1 misprint and 3 in wording.",
    ]
    assert outline.describe_errata_impact() == [
        "Lemma 19 is false as stated. Its corrected form holds, "
        "and carries Theorems 4 and 5, and 1 other claim."
    ]


def test_conclusion_changes_when_a_corrected_lemma_fails(paper_results):
    paper_results[-1] = correction = replace(paper_results[-1], verdict=Outcome.FAIL)
    for index, result in enumerate(paper_results[:3]):
        paper_results[index] = replace(result, verdict=Outcome.INCONCLUSIVE, unsupported=[correction.id])
    outline = build_outline(paper_results)
    conclusion = " ".join(outline.build_conclusion() + outline.describe_errata_impact())
    assert "proved" not in conclusion
    assert "holds" not in conclusion
    assert "Theorem 4, Theorem 5 and Corollary 6 are not settled." in conclusion
    assert outline.list_caveats(outline.results[0]) == ["Rests on Lemma 19 (corrected), which did not pass."]


def test_conclusion_says_corrections_hold_only_if_all_pass(make_result):
    results = [make_result("a", "fail", "fail", severity="misprint"), make_result("a.corrected")]
    last_sentence = build_outline(results).build_conclusion()[-1]
    assert last_sentence.endswith("1 misprint; it has a corrected form that holds.")
    results[1] = make_result("a.corrected", "inconclusive")
    assert "There is 1 erratum: 1 misprint." in build_outline(results).build_conclusion()


def test_user_claims_are_named_by_source_or_title(make_result):
    results = [make_result("a", source="Lemma 3"), make_result("b", "fail", title="AM-GM", source="My notes")]
    assert build_outline(results).build_conclusion() == ["Lemma 3 is proved.", "“AM-GM” is false as stated."]
    dependent_results = [
        make_result("a", source="Lemma 3", depends=["wwy.theorem-4"]),
        make_result("wwy.theorem-4", main=True),
    ]
    assert build_outline(dependent_results).build_conclusion() == ["Lemma 3 and Theorem 4 of WWY are proved."]
    results = [make_result(f"c{i}") for i in range(9)]
    assert build_outline(results).build_conclusion() == ["9 claims are proved."]


def test_errata_are_sorted_by_severity_and_source_errors_go_to_the_original(paper_results):
    files = render_report_files(to_jsonable(Report(0, {}, paper_results)))
    errata, _, source_errors = files["errata.md"].partition("## Slips")
    headings = ["## Results", "## Proofs", "**Gap.** Gap", "## Misprints"]
    assert sorted(headings, key=errata.index) == headings
    assert "**WWY, Lemma 19.** A factor is missing." in source_errors
    assert "Typo" in source_errors
    assert "Gap" not in source_errors
    for page in ("errata.md", "report.md", "report.html", "report.tex"):
        assert "Only an excerpt was checked" in files[page]


@pytest.mark.parametrize("seed", range(10))
def test_graph_edges_equal_the_dependencies(make_result, seed):
    rng = random.Random(seed)
    dependencies = {
        f"c{i}": rng.sample([f"c{j}" for j in range(i)], min(i, rng.randrange(4))) for i in range(45)
    }
    results = [
        make_result(name, depends=dependencies[name], main=rng.random() < 0.1)
        for name in rng.sample(list(dependencies), 45)
    ]
    sources_by_x, traced = {}, {}  # trace the lines by their x coordinates alone, as a reader does
    for row in graph_layout.compute_graph_layout(build_outline(results)):
        assert sorted(lane.entry_x for lane in row.lanes) == sorted(sources_by_x)
        assert all(lane.x < row.x < 200 for lane in row.lanes)
        traced[row.result["id"]] = {sources_by_x[lane.entry_x] for lane in row.lanes if lane.is_dependency}
        sources_by_x = {lane.x: sources_by_x[lane.entry_x] for lane in row.lanes if not lane.is_last}
        sources_by_x |= {row.exit_x: row.result["id"]} if row.exit_x else {}
    assert not sources_by_x
    assert {name: traced.get(name, set()) for name in dependencies} == {
        name: set(dependencies[name]) for name in dependencies
    }
