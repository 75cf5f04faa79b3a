"""Parsing lines of text. NumPy converts the regular batches, and the others are parsed cell by cell."""

import json
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from theory.core.arrays import Array
from theory.core.errors import InputError
from verify.files.cells import parse_number
from verify.files.layout import Layout, find_layout
from verify.files.lines import SplitLine, split_line
from verify.files.table import Block, ReadOptions, format_list, format_spans

MAX_HEAD_LINES = 20_000
"""The layout is inferred from at most this many lines. The names of more rows than this are not kept."""
MAX_HEAD_CHARACTERS = 2**22
LONG_LINE_CHARACTERS = 2**13
MAX_BATCH_CELLS = 100_000
MAX_BATCH_ROWS = 5000
CHANNELS_COMMENT = "# channels: "

# A spreadsheet's #N/A, #REF! or ##### is a cell, and so is the heading "#" of a column of row numbers.
COMMENT_PATTERN = re.compile(r'\s*("?#(?!N/?[ADV]\b|[¡¿A-Z/0]+[!?]|#*"?[,;\t]\s*[^\s,;])|%|//|```)')
_END_COMMENT = re.compile(r"(?<=[\d.,;])\s+(#|%(?= +[^\W\d])) .*|\s# [^\d,;\t]*$")
# What MATLAB and Octave display above a matrix, and above each part of one that is too wide for the window.
_SCALE_FACTOR = re.compile(
    r"(?:\w+ = +)?(1[.0]*e[-+]?\d+) *\*|Common scale factor is +([\d.]+(?:e[-+]\d+)?)|10\^(-?\d+) *×", re.I
)
_WRAPPED = re.compile(r"Columns \d+ (through|and) \d+:?")


@dataclass
class _RowFilter:
    """Selects the lines that are rows, and records the numbers of the others."""

    layout: Layout
    skipped: list[range]
    comments: list[int]
    blanks: list[int] = field(default_factory=list)
    ambiguities: dict[int, str] = field(default_factory=dict)

    def select_rows(self, texts: Iterable[str], first_line: int) -> dict[int, str]:
        """Return the rows among `texts`, by line number."""
        rows = {}
        for line, text in enumerate(texts, first_line):
            if self.skipped and any(line - 1 in span for span in self.skipped):
                continue
            if not text.strip(' \t,;"\xa0\f') and text != '""':
                self.blanks.append(line)
            elif not COMMENT_PATTERN.match(text):
                rows[line] = _strip_comment(text)
            elif self.layout.is_named_row(text):
                rows[line] = text
                if not text.startswith('"'):
                    self.ambiguities[line] = "may be a comment or data"
            else:
                self.comments.append(line)
        return rows


def parse_table(
    source: Iterable[str],
    options: ReadOptions,
    separator: str | None = None,
    on_rows: Callable[[int, int], None] | None = None,
) -> Block:
    """Parse `source` in one pass. `on_rows` receives the row count and cell count of each batch."""
    remaining, skipped = iter(source), options.parse_skip_rows()
    head, layout, scale = _read_head(remaining, options, separator)
    columns, line = layout.columns, max(layout.heading_lines, default=0) + 1
    comments = [number for number, text in enumerate(head[: line - 1], 1) if COMMENT_PATTERN.match(text)]
    row_filter = _RowFilter(layout, skipped, comments)
    row_lines, labels = array("q"), list[str]()
    numbers: Any = [] if options.exact else array("d")  # it grows in place, where joining arrays would copy
    body, can_use_numpy = chain(head[line - 1 :], remaining), not options.exact and scale == 1
    batch_size = min(min(MAX_BATCH_CELLS, options.limits.entries) // layout.width, MAX_BATCH_ROWS) + 1
    while texts := list(islice(body, batch_size)):
        batch: Sequence[int] = range(line, line + len(texts))
        # A comment cannot be parsed as a number, but it could be as a row name.
        parsed = _parse_with_numpy(texts, layout) if can_use_numpy and not skipped and 0 in columns else None
        if parsed is None:
            batch = list(rows := row_filter.select_rows(texts, line))
        if len(row_filter.comments) > (max_comments := MAX_HEAD_LINES + 10 * (len(row_lines) + len(batch))):
            raise InputError(f"it exceeds the limit of {max_comments:,} comment lines")
        options.limits.require_shape((len(row_lines) + len(batch), len(columns)))
        if parsed or (can_use_numpy and (parsed := _parse_with_numpy(list(rows.values()), layout))):
            numbers.frombytes(parsed[0].tobytes())
            labels += parsed[1]
        else:
            for row in (split_line(*pair, layout.separator) for pair in rows.items()):
                values = _parse_row(row, layout, not can_use_numpy, not row_lines and row.line == batch[0])
                numbers.extend(values if scale == 1 else [value * scale for value in values])
                labels += [row.get_cell(j) for j in layout.label_columns[:1]]
        del labels[MAX_HEAD_LINES:]
        row_lines.frombytes(np.asarray(batch, dtype=np.int64).tobytes())
        line += len(texts)
        if on_rows:
            row_count = len(texts) if skipped and not batch else len(batch)
            on_rows(row_count, row_count * layout.cell_count)
    options.parse_skip_rows(line - 1)
    _check_blank_lines(layout, row_lines, row_filter.blanks)

    is_all_ambiguous = layout.names and len(row_filter.ambiguities) == len(row_lines)  # no row would be left
    reasons = layout.ambiguities[0] | ({} if is_all_ambiguous else row_filter.ambiguities)
    notes = _format_notes(layout, row_filter.comments)
    notes += [f"skipped the lines {options.skip_rows}"] * bool(skipped)
    notes += ["decimal commas"] * layout.decimal_comma + [f"scaled by {float(scale):g}"] * (scale != 1)
    row_names, column_names = _parse_first_comment(head[0], layout) if comments[:1] == [1] else (None, None)
    row_names = row_names or labels
    return Block(
        np.asarray(numbers, dtype=object if options.exact else float).reshape(-1, len(columns)),
        notes,
        (row_names if len(row_names) == len(row_lines) else None, layout.names or column_names),
        (row_lines, [j + 1 for j in columns]),
        ({bisect_left(row_lines, line): reason for line, reason in reasons.items()}, layout.ambiguities[1]),
    )


def _read_head(
    source: Iterator[str], options: ReadOptions, separator: str | None
) -> tuple[list[str], Layout, Fraction | float]:
    """Return the first lines, their layout, and the scale factor of the numbers."""
    head, lines, commented = list[str](), list[tuple[int, str]](), list[tuple[int, str]]()
    scale: Fraction | float = 1
    scale_line, skipped = 0, options.parse_skip_rows()
    long_line_count, remaining_characters = 0, min(MAX_HEAD_CHARACTERS, 16 * options.limits.entries)
    for number, text in enumerate(islice(source, MAX_HEAD_LINES), 1):
        head.append(text)
        if not (content := text.strip()) or any(number - 1 in span for span in skipped):
            continue
        if COMMENT_PATTERN.match(text):
            commented += [(number, text)] * text.rstrip(" \t,;")[-1].isdigit()
        elif not scale_line and (match := _SCALE_FACTOR.fullmatch(content)):
            scale_line, scale = number, parse_number(match[1] or match[2] or f"1e{match[3]}", False, True)
        elif _WRAPPED.fullmatch(content):
            raise InputError(f"line {number}: {content!r} marks wrapped rows. Save it with save -ascii")
        else:
            lines.append((number, _strip_comment(text)))
            long_line_count += len(text) > LONG_LINE_CHARACTERS
            remaining_characters -= min(len(text), LONG_LINE_CHARACTERS)
            if remaining_characters < 0 or long_line_count > 4:
                break
    layout = find_layout(lines, options, separator)
    if commented and (layout is None or len(lines) == 1):  # every row may have a name like #1
        candidate = find_layout(sorted(lines + commented), options, separator)
        if (
            candidate
            and 0 in candidate.label_columns
            and (not layout or lines[0][0] in candidate.heading_lines)
        ):
            layout = candidate
    if layout is None:
        extent = f"its first {MAX_HEAD_LINES:,} lines" if len(head) == MAX_HEAD_LINES else "it"
        raise InputError(f"there are no numbers in {extent}")
    if scale_line and all(number in layout.heading_lines for number, _ in lines if number < scale_line):
        return head, layout._replace(heading_lines=sorted([*layout.heading_lines, scale_line])), scale
    return head, layout, 1


def _check_blank_lines(layout: Layout, row_lines: Sequence[int], blanks: Sequence[int]) -> None:
    """Raise InputError for a blank line after an entry or a one-word name in a single column."""
    if len(layout.columns) > 1 or layout.label_columns or layout.unselected_columns or not row_lines:
        return
    first = layout.heading_lines[-1] if layout.names and " " not in layout.names[0] else row_lines[0]
    if missing := [line for line in blanks if first < line < row_lines[-1]]:
        advice = f"Fill it in, or give --skip-rows {format_spans(missing)} if no entry is missing"
        raise InputError(f"line {missing[0]}, column 1: the cell is empty. {advice}")


def _parse_first_comment(text: str, layout: Layout) -> tuple[list[str] | None, list[str] | None]:
    """Return the row names in the writer's comment, or the column names in a header like "% fat,salt"."""
    if text.startswith(CHANNELS_COMMENT):
        with suppress(ValueError, TypeError):
            return list(map(str, json.loads(text.removeprefix(CHANNELS_COMMENT)))), None
    elif not layout.heading_lines and layout.separator != " " and re.match("%|#[^ ]", text):
        header = split_line(1, text, layout.separator)
        if header.width == layout.width > 1:
            return None, [header.get_cell(j) for j in layout.columns]
    return None, None


def _format_notes(layout: Layout, comments: Sequence[int]) -> list[str]:
    """Describe the skipped lines and columns, by kind."""
    skipped = {"heading on line": layout.heading_lines, "comment on line": comments}
    for kind, columns in [
        ("empty column", layout.empty_columns),
        ("row names in column", layout.index_columns),
        ("words in column", layout.text_columns),
        ("unselected column", layout.unselected_columns),
    ]:
        skipped[kind] = [j + 1 for j in columns if j not in layout.columns]
    groups = [(kind, numbers) for kind, numbers in skipped.items() if numbers]
    return [
        f"skipped the {kind}{'s' * (len(numbers) > 1)} {format_list(numbers)}" for kind, numbers in groups
    ]


def _strip_comment(text: str) -> str:
    return _END_COMMENT.sub("", text) if "# " in text or "% " in text else text


def _parse_with_numpy(texts: Sequence[str], layout: Layout) -> tuple[Array, list[str]] | None:
    """Return the numbers and row names in `texts`, or None if they need parsing cell by cell."""
    if not texts or not texts[0].strip():
        return None
    if layout.decimal_comma:
        if layout.separator == "," or any("." in text for text in texts):
            return None
        texts = [text.replace(",", ".") for text in texts]

    # Every column is converted, since NumPy's `usecols` would accept rows of any length.
    def convert_skipped_cell(column: int, cell: str) -> float:
        if column in layout.label_columns[:1]:
            labels.append(cell.strip().replace(".", ",") if layout.decimal_comma else cell.strip())
        return 0.0 if layout.can_skip_cell(cell.strip(), column) else np.nan

    labels: list[str] = []
    width, delimiter = max(layout.cell_count, layout.width), layout.separator.strip(" ") or None
    converters: Any = {j: partial(convert_skipped_cell, j) for j in {*range(width)} - {*layout.columns}}
    with suppress(ValueError):
        values = np.loadtxt(
            texts, delimiter=delimiter, comments=None, quotechar='"', converters=converters, ndmin=2
        )
        if values.shape == (len(texts), width) and np.isfinite(values).all():
            return values.take(layout.columns, axis=1), labels
    return None


def _parse_row(row: SplitLine, layout: Layout, exact: bool, is_first: bool) -> list[Fraction | float]:
    """Return the numbers of `row`, or raise InputError for its first invalid cell."""
    numbers: dict[int, Fraction | float] = dict.fromkeys(layout.columns, 0.0)
    for j in range(max(row.width, layout.width)):
        try:
            if j >= len(row.cells):
                present_count = sum(k < j for k in numbers)
                raise InputError(f"the row ends after {present_count} of {len(numbers)} numbers")
            if j in numbers:
                numbers[j] = parse_number(row.cells[j], layout.decimal_comma, exact)
            elif not layout.can_skip_cell(row.cells[j], j):
                raise InputError(f"{row.get_cell(j)!r} lies outside the {len(numbers)} columns of numbers")
        except InputError as error:
            name = f" ({layout.names[layout.columns.index(j)]!r})" if layout.names and j in numbers else ""
            if is_first:
                advice = f"If this line is a title or a header, give --skip-rows {row.line}"
            else:
                advice = f"Correct it, or leave it out with --skip-rows {row.line} or --columns"
            raise InputError(f"line {row.line}, column {j + 1}{name}: {error}. {advice}") from None
    return list(numbers.values())
