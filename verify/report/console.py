"""A report as text for the terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from verify.records import Result
from verify.report.cell_format import format_assignments
from verify.report.descriptions import (
    ASYMPTOTIC_CAVEAT,
    JsonRecord,
    classify_result,
    describe_evidence,
    format_run_totals,
    list_failure_reasons,
)
from verify.report.outline import Outline
from verify.serialize import to_jsonable
from verify.terminal import print_stdout, to_single_line

COLORS = {"pass": "green", "erratum": "magenta", "fail": "bold red", "inconclusive": "yellow"}
PIPED_WIDTH = 200


def format_progress_line(result: Result, index: int, total_count: int) -> str:
    label = classify_result(to_jsonable(result), "claims").label
    return f"[{index:>{len(str(total_count))}}/{total_count}] {result.id}: {label} ({result.seconds:.1f} s)"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """Print a table whose last column wraps. Text is never interpreted as markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, no_wrap=header == headers[0], overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(to_single_line(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else PIPED_WIDTH).print(table)


def print_report(report: JsonRecord) -> None:
    """Print the table of results, the reasons for each unexpected verdict, and the conclusion."""
    outline, rows = Outline(report), []
    for result in outline.results:
        label, tone, _ = outline.get_status(result)
        if label == "erratum" and result["severity"]:
            label += f" ({result['severity']})"
        evidence = describe_evidence(result, caveat="*")
        rows.append((result["id"], Text(label, COLORS[tone]), evidence, result["title"]))
    print_table((report["kind"][:-1], "verdict", "evidence", "title"), rows)
    if any(evidence.endswith("*") for _, _, evidence, _ in rows):
        print_stdout(f"* A statement about a limit: {ASYMPTOTIC_CAVEAT}.")
    for result in outline.unexpected_results:
        lines = [f"{result['id']}: {outline.get_status(result).label}", *list_failure_reasons(result)]
        lines += [f"Coverage: {format_assignments(row)}" for c in result["checks"] for row in c["coverage"]]
        _print_paragraph(lines, indent="  ")
    lines = [f"{r['id']} {outline.describe_dependencies(r)}." for r in outline.main_passes if r["depends"]]
    facts = {name: None for r in outline.results for check in r["checks"] for name, _ in check["facts"]}
    _print_paragraph(lines + [f"Textbook facts taken on trust: {'; '.join(facts)}."] * bool(facts))
    lines = [*outline.list_warnings(), *outline.build_conclusion(), *outline.describe_errata_impact()]
    _print_paragraph([*lines, format_run_totals(report)])


def _print_paragraph(lines: list[str], indent: str = "") -> None:
    if lines:
        print_stdout("\n" + f"\n{indent}".join(map(to_single_line, lines)))
