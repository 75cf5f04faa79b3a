"""The formats of a report are rendered from the JSON alone, and escape users' text."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib.figure
import pytest
from markdown_it import MarkdownIt

from verify import open_report, write_reports
from verify.records import (
    CheckResult,
    Counterexample,
    Evidence,
    Figure,
    MutantResult,
    Outcome,
    Report,
    Result,
    Series,
    StepResult,
)
from verify.report.console import print_report
from verify.report.figures import draw_panel
from verify.report.markup import render_html_prose, render_markdown_prose
from verify.serialize import to_jsonable

STATEMENT = r"If $\mu < 1$ then $$\frac{s}{\sqrt{\pi}} \le \|A\|_F.$$"


def build_report(text, statement=STATEMENT, kind="claims"):
    cells = {text: text, "M": [[1, 0.5], [0.5, 1]], "b": {"value": 1.2, "lower": 1.1, "upper": float("inf")}}
    styles = ("line", "dashed", "points", "crosses", "shaded")
    series = [Series(text, [1, 2], [3, 4], style, [2, 3], [4, 5], [0, 1]) for style in styles]
    counterexample = Counterexample(cells, cells, text)
    figures = [Figure(text, text, text, series, log_y=True)]
    check = CheckResult(text, Outcome.FAIL, Evidence.CERTIFIED, text, [cells], figures, counterexample)
    step = StepResult(text, text, text, Outcome.FAIL, None, note=text)
    check = replace(check, traceback=text, steps=[step], facts=[(text, "$x$")], coverage=[cells])
    results = [
        Result(
            f"wwy.{verdict}-{expected}",
            text,
            Outcome(verdict),
            Outcome(expected),
            Evidence.CERTIFIED,
            [check] if verdict == expected == "fail" else [],
            source=text,
            statement=statement,
            notes=[text],
            counterexample=counterexample,
            mutants=[MutantResult(text, Outcome.FAIL, text)],
            replay=text,
        )
        for verdict, expected in map(str.split, ["fail fail", "fail pass", "error pass", "inconclusive pass"])
    ]
    return Report(0, {text: text}, results, text, kind)


def read_files(directory):
    return {
        path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*") if path.is_file()
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["claims", "experiments"])
def test_stored_report_renders_to_identical_files(tmp_path, kind):
    write_reports(build_report("title", kind=kind), tmp_path / "first")
    write_reports(open_report(tmp_path / "first"), tmp_path / "second")
    assert read_files(tmp_path / "first") == read_files(tmp_path / "second")
    markdown = (tmp_path / "first/report.md").read_text(encoding="utf-8")
    [figure] = re.findall(r"!\[.*\]\((.*)\)", markdown)
    assert ElementTree.parse(tmp_path / "first" / figure).getroot().tag.endswith("svg")
    assert "arXiv:1902.08380" in markdown


def test_every_internal_link_has_a_target(tmp_path):
    write_reports(build_report("title"), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    links = set(re.findall('href="#(.*?)"', page)) - {"top"}
    assert len(links) > 4
    assert links <= set(re.findall('id="(.*?)"', page))
    for name in ("report.md", "errata.md"):
        markdown = (tmp_path / name).read_text(encoding="utf-8")
        headings = [heading.replace(" ", "-") for heading in re.findall("^#+ (.*)", markdown.lower(), re.M)]
        links = set(re.findall(r"\]\(#(.*?)\)", markdown))
        assert links
        assert links <= {*headings, *re.findall('<a name="(.*?)"', markdown)}


def test_junit_counts_only_unexpected_results(tmp_path):
    write_reports(build_report("title"), tmp_path)
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]


def test_user_text_is_escaped_in_every_format(tmp_path, capsys):
    text = "=1+1 <script>alert(1)</script> [red] a|b *c* [d](e) ``` $x^$ \x1b[2J\x00\n# f"
    escaped = text.replace("\x1b", r"\x1b").replace("\x00", r"\x00").replace("\n", r"\n")
    print_report(write_reports(build_report(text), tmp_path))
    terminal = capsys.readouterr().out
    assert escaped in terminal
    assert "\x1b" not in terminal
    assert escaped in ElementTree.parse(tmp_path / "junit.xml").findtext(".//system-out")
    for path in tmp_path.glob("figures/*.svg"):
        assert escaped in " ".join(" ".join(ElementTree.parse(path).getroot().itertext()).split())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    markdown = MarkdownIt().enable("table").render((tmp_path / "report.md").read_text(encoding="utf-8"))
    for rendered in (page, markdown):
        assert f">{escaped.replace('<', '&lt;').replace('>', '&gt;')}</td>" in rendered
        assert not re.search('<script|[\x00\x1b]|href="e"|<em>c|<h1>f', rendered)
    errata = MarkdownIt().enable("table").render((tmp_path / "errata.md").read_text(encoding="utf-8"))
    assert not re.search('<script|[\x00\x1b]|href="e"|<em>c<|<h1>f', errata)


def test_latex_injects_no_html_and_unknown_macros_stay_visible():
    html = render_html_prose(r"$\text{<b>&#x3C;i>} \href{x}{y} \style{color:red}{z} a<b$ <u>")
    assert "<math" in html
    assert not re.search("<[biu]>|href|color", html)
    assert render_html_prose("`<b>_x_` or `") == "<code>&lt;b&gt;_x_</code> or `"
    assert render_html_prose(r"$\nosuchmacro x$") == r'<code class="latex">\nosuchmacro x</code>'


@pytest.mark.parametrize("prose", ["` ``<b>`", "$ $ `a``<b>`", "`a`$<b>$`", "$`<b>`$"])
def test_backticks_inject_no_html_into_markdown(prose):
    assert "<b>" not in MarkdownIt().render(render_markdown_prose(prose))


@pytest.mark.slow
def test_junit_failure_includes_the_counterexample(write_sample):
    junit = ElementTree.parse(write_sample("user") / "junit.xml")
    assert "z = [1.0000002, 1.0000001]" in junit.findtext(".//testcase[@name='mine.lemma']/failure")


@pytest.mark.parametrize("report_format", ["report.html", "report.md", "report.tex", "junit.xml", "console"])
def test_every_format_reports_a_wrong_proof_and_a_partial_run(write_sample, capsys, report_format):
    directory = write_sample("user")
    print_report(open_report(directory))
    paths = directory.rglob("*.tex" if report_format == "report.tex" else report_format)
    text = "".join(path.read_text(encoding="utf-8") for path in paths) or capsys.readouterr().out
    for expected in ("Partial run", "mine.late", "1.0000002", "Line 30", "sides are swapped", "t = 0.125"):
        assert expected in text
    assert "Schwarz" in text
    assert "Line 20" not in text  # a line that is false comes before one that is only inconclusive
    assert "survived" not in text
    if report_format != "console":
        for expected in ("2 to 37", "slack 0.25", "Rests on Lemma 2, which did not pass"):
            assert expected in text


def test_huge_error_bar_does_not_set_the_axis_limits():
    series = Series("", [25, 30], [450, 540], "points", [-2e11, 443], [2e11, 637])
    axes = matplotlib.figure.Figure().subplots()
    draw_panel(axes, to_jsonable(Figure("", "K", "n", [series])))
    low, high = axes.get_ylim()
    assert 0 <= low < 443 < 637 < high < 2000
