"""Rendering a stored report in every format: the documents from their templates, the figures and tables."""

import base64
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jinja2

from verify.report import cell_format, descriptions, figures, graph_layout, papers
from verify.report.descriptions import JsonRecord, make_file_stem
from verify.report.junit import render_junit
from verify.report.markup import html, latex, markdown
from verify.report.markup.mathml import render_mathml
from verify.report.outline import EVIDENCE_DEFINITIONS, MAX_LISTED_NAMES, Outline
from verify.terminal import to_printable, to_single_line

GRAPH_ROWS_PER_PAGE = 32

_FILTERS: dict[str, dict[str, Callable[..., str]]] = {
    "html": {
        "text": to_single_line,
        "prose": html.render_html_prose,
        "math": render_mathml,
        "cell": html.render_html_cell,
        "code": to_printable,
        "width_class": html.get_width_class,
    },
    "md": {
        "text": markdown.escape_markdown,
        "prose": markdown.render_markdown_prose,
        "math": markdown.render_markdown_math,
        "cell": lambda cell: markdown.escape_markdown(cell_format.format_cell(cell)),
        "code": markdown.render_markdown_code,
    },
    "tex": {
        "text": latex.escape_latex,
        "prose": latex.render_latex_prose,
        "math": latex.render_latex_math,
        "cell": latex.render_latex_cell,
        "code": latex.render_latex_code,
    },
}
# LaTeX uses braces, so its templates are delimited by angle brackets.
_TEX_DELIMITERS: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def render_report_files(report: JsonRecord) -> dict[str, str | bytes]:
    """Return the content of every file except report.json, by its path in the report directory."""
    outline = Outline(report)
    graph_rows = graph_layout.compute_graph_layout(outline)
    pages = list(itertools.batched(graph_rows, GRAPH_ROWS_PER_PAGE, strict=False))
    images = {f"graph-{number}": figures.render_graph(page, outline) for number, page in enumerate(pages, 1)}
    for stem, check, _ in _iter_checks(outline):
        for number, figure in enumerate(check["figures"], 1):
            images[f"{stem}-{number}"] = figures.render_figure(figure)

    def make_data_url(stem: str) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(images[stem]["svg"]).decode()

    cites_papers = not outline.is_verification or any(map(papers.is_paper_claim, outline.by_id))
    context = {
        "report": report,
        "outline": outline,
        "title": "Verification report" if outline.is_verification else "Reproduction report",
        "papers": papers.PAPERS if cites_papers else (),
        "graph_rows": graph_rows,
        "graph_page_count": len(pages),
        "make_data_url": make_data_url,
    }
    names = ["report.html", "report.md", "report.tex"]
    names += ["errata.md"] * any(papers.is_paper_claim(erratum["id"]) for erratum in outline.errata)
    files: dict[str, str | bytes] = {name: _load_template(name).render(context) for name in names}
    files |= {f"figures/{stem}.{suffix}": data for stem in images for suffix, data in images[stem].items()}
    files |= {f"tables/{stem}.tex": text for stem, text in _iter_latex_tables(outline)}
    return files | {"junit.xml": render_junit(outline)}


def _iter_checks(outline: Outline) -> Iterator[tuple[str, JsonRecord, JsonRecord]]:
    """Yield the file stem of each check, the check, and its result."""
    for result in outline.results:
        for number, check in enumerate(result["checks"], 1):
            yield make_file_stem(result["id"], number), check, result


def _iter_latex_tables(outline: Outline) -> Iterator[tuple[str, str]]:
    """Yield the file stem and the source of each table that another document can include."""
    yield "summary", _render_summary_table(outline, outline.results)
    if results := outline.main_passes + outline.main_failures:
        yield "conclusion", _render_summary_table(outline, results)
    if outline.errata:
        yield "errata", _render_summary_table(outline, outline.errata, "severity")
    for stem, check, result in _iter_checks(outline):
        if (table := descriptions.build_check_table(check, result)).rows:
            yield stem, latex.render_latex_table(table)
        if check["coverage"]:
            yield f"{stem}-coverage", latex.render_latex_table(descriptions.build_coverage_table(check))
        if check["steps"]:
            yield f"{stem}-steps", _load_template("steps.tex").render(check=check, outline=outline)


def _render_summary_table(outline: Outline, results: list[JsonRecord], *extra_fields: str) -> str:
    columns = {
        outline.report["kind"][:-1]: [outline.get_name(result["id"]) for result in results],
        "title": list(map(outline.get_subtitle, results)),
        "verdict": [outline.get_status(result).label for result in results],
        "evidence": list(map(descriptions.describe_evidence, results)),
        **{name: [result[name] for result in results] for name in extra_fields},
    }
    headers = [name for name in columns if any(columns[name])]
    rows = list(zip(*(columns[name] for name in headers), strict=True))
    return latex.render_latex_table(cell_format.DisplayTable(headers, rows))


def _load_template(name: str) -> jinja2.Template:
    return _create_jinja_environment(name.rpartition(".")[2]).get_template(f"{name}.jinja")


@functools.cache
def _create_jinja_environment(language: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=language == "html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **(_TEX_DELIMITERS if language == "tex" else {}),
    )
    filters = _FILTERS[language]
    # Each function of `descriptions` is a filter too.
    environment.filters.update(inspect.getmembers(descriptions, inspect.isfunction), **filters)
    environment.filters["label"] = cell_format.format_label
    environment.filters["prose_if"] = lambda text, is_prose: filters["prose" if is_prose else "text"](text)
    environment.globals.update(
        EVIDENCE_DEFINITIONS=EVIDENCE_DEFINITIONS,
        NOTATION=papers.NOTATION,
        MAX_LISTED_NAMES=MAX_LISTED_NAMES,
        REPLAY_DIRECTORY=descriptions.REPLAY_DIRECTORY,
        ARROW_Y=graph_layout.ARROW_Y,
        STATUS_COLORS=figures.STATUS_COLORS,
        WIDTH_BREAKPOINTS=html.WIDTH_BREAKPOINTS,
        make_file_stem=make_file_stem,
    )
    return environment
