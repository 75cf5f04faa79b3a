"""Locating the block of numbers among titles, headers and row names.

A row or column is skipped only if it is text (`is_text`), or if the header marks it as an index. Anything
else is data, and fails as data if it is not numbers; if both interpretations are valid, the user is asked.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from verify.files.cells import (
    has_operand,
    is_counter,
    is_integer,
    is_number,
    is_numeric,
    is_row_name,
    is_text,
)
from verify.files.lines import SplitLine, detect_separator, has_decimal_comma, split_line
from verify.files.table import ReadOptions, Shape

MAX_HEADING_LINES = 100
"""The numbers must begin within this many lines, excluding comments and blank lines."""

_INDEX_NAME = re.compile(r"#|index|idx|id|no\.|(row|sample|obs)[ _.]?(s|id|no|names?|number)?", re.I)


class Layout(NamedTuple):
    """The numbers are in the 0-based `columns` of every line after the `heading_lines`.

    Every row has at least `width` cells, and most have `cell_count`. `ambiguities` are keyed by line number
    for rows, and by position in `columns` for columns.
    """

    separator: str
    decimal_comma: bool
    heading_lines: list[int]
    width: int
    cell_count: int
    columns: list[int]
    names: list[str] | None
    index_columns: list[int]
    text_columns: list[int]
    empty_columns: list[int]
    unselected_columns: list[int]
    ambiguities: tuple[dict[int, str], dict[int, str]]

    @property
    def label_columns(self) -> list[int]:
        """The columns that can name the rows."""
        return self.index_columns + self.text_columns

    def can_skip_cell(self, cell: str, column: int) -> bool:
        """Return whether `cell`, which is outside the block, can be skipped with no loss of data."""
        if column in self.index_columns:
            return is_row_name(cell)
        is_name = column in self.text_columns and not is_number(cell)
        return not cell or is_name or column in self.unselected_columns

    def is_named_row(self, text: str) -> bool:
        """Return whether a line that starts like a comment also fits the table, like "#1" or "% fat"."""
        cells = split_line(0, text, self.separator).cells if 0 in self.label_columns else []
        if len(cells) < self.width:
            return False
        shift = len(cells) - self.width if self.separator == " " else 0
        entries = [cell for j in self.columns if (cell := cells[j + shift])]
        return 2 * sum(map(is_numeric, entries)) > len(entries) - (self.separator != " ") >= 0


def find_layout(lines: list[tuple[int, str]], options: ReadOptions, separator: str | None) -> Layout | None:
    """Infer the layout of a table from its first numbered lines; None if they contain no numbers."""
    sample = dict([*lines[:MAX_HEADING_LINES], *lines[MAX_HEADING_LINES :: len(lines) // 20 + 1]])
    separator = separator or detect_separator([*sample.items()], options.shape)
    _check_column_count(sample.values(), separator, options)
    rows = [row for line in sample.items() if (row := split_line(*line, separator)).width]
    widths = Counter(row.width for row in reversed(rows) if any(map(is_numeric, row.cells)))
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    start = _find_first_data_row(rows, width)
    # One row alone cannot show that its empty first cell is a margin.
    margins = rows[start:] if start < len(rows) - 1 else rows
    indent = min(row.indent for row in margins) if len(sample) > 1 else 0

    row_reasons, column_reasons = {}, {}
    if not (start and rows[start - 1].width == width and rows[start - 1].line + 1 == rows[start].line):
        if is_numbered := _is_numbered_header(rows[start:], indent, width, options):
            start += 1
        elif is_numbered is None:
            row_reasons[rows[start].line] = "may be column numbers or data"
        elif _has_detached_title(rows[start:]):
            row_reasons[rows[start].line] = "may be a title or data"
    body = rows[start:]
    header = _find_header(rows[:start], body, indent, width)

    named_columns = [j for j, name in enumerate(header or []) if name]
    span = range(min([indent, *named_columns]), max([width, *(j + 1 for j in named_columns)]))
    allow_dates = len(body) > 1 and bool(header or options.shape is not Shape.SQUARE)
    text_columns = [j for j in span if is_text([row.get_cell(j) for row in body], allow_dates=allow_dates)]
    if len(body) == 1:  # a single row can have a name, but any other word in it is a mistyped entry
        text_columns = [j for j in text_columns if j == indent and not has_operand(body[0].get_cell(j))]
    columns, index_columns = [j for j in span if j not in text_columns], []
    if header and columns[1:] and indent == columns[0]:
        is_quoted = re.fullmatch(r'".*[^"]', sample[body[0].line]) is not None
        if is_index := _is_index(header[indent], body, columns, is_quoted):
            index_columns = [columns.pop(0)]
        elif is_index is None and options.columns is None:
            column_reasons[0] = "may be row names or data"
    if not (selected := options.parse_columns(span.stop, header) or columns):
        return None
    return Layout(
        separator=separator,
        decimal_comma=has_decimal_comma(body, selected),
        heading_lines=[row.line for row in rows[:start]],
        width=max(columns + selected) + 1,
        cell_count=len(body[-1].cells),
        columns=selected,
        names=[header[j] or "" for j in selected] if header else None,
        index_columns=index_columns,
        text_columns=text_columns,
        empty_columns=[j for j in range(len(body[-1].cells)) if j not in span],
        unselected_columns=sorted({*columns} - {*selected}),
        ambiguities=(row_reasons, column_reasons),
    )


def _check_column_count(texts: Iterable[str], separator: str, options: ReadOptions) -> None:
    """Raise InputError for too many columns, before the lines are fully split."""
    if options.columns in (None, "all"):
        max_splits = 2 * min(options.limits.columns, options.limits.entries)
        longest = max((text.strip(",;\t") for text in texts), key=len, default="")
        cells = longest.split(separator.strip(" ") or None, max_splits)
        count = len(cells) if len(cells) > max_splits else sum(map(is_number, cells))
        options.limits.require_shape((1, count - 1))  # one may be a row number


def _find_first_data_row(rows: Sequence[SplitLine], width: int) -> int:
    """Return the index of the first row that is not a heading, which has text in the numeric columns."""
    full_rows = {row.line: row for row in rows if row.width == width and any(map(is_numeric, row.cells))}
    lower_half = list(full_rows.values())[len(full_rows) // 2 :]
    numeric_columns = [j for j in range(width) if any(is_numeric(row.cells[j]) for row in lower_half)]
    full_width_lines = {row.line for row in rows if row.width == width}

    def is_heading(row: SplitLine) -> bool:
        cells = [cell for j in [*numeric_columns, *range(width, row.width)] if (cell := row.get_cell(j))]
        # A single cell next to the data is weak evidence of a header.
        is_single = len(numeric_columns) == 1 and row.line + 1 in full_rows and width in (1, row.width)
        if is_single and has_operand(" ".join(cells)):
            return False
        if row.width != width:
            if not cells:  # a title, unless it is a name whose numbers are missing
                return len(row.cells) != width
            name_count = sum(not is_numeric(cell) for cell in cells)  # a title, or a line like "rate,0.5"
            return name_count >= max(1, sum(map(is_number, cells))) and not is_number(row.cells[0])
        if width > 1 and row.line - 1 in full_width_lines:  # below a header
            if re.fullmatch(r"[-–—]+", "".join(row.cells)):  # a rule, or no units
                return True
            if is_single and not re.fullmatch(r"\W*(units?)?\W*", row.cells[0], re.I):  # a mistyped entry
                return False
        return is_text(cells, allow_dates=len(cells) > 1 and not row.cells[0])

    start = rows.index(next(filterfalse(is_heading, full_rows.values()), next(iter(full_rows.values()))))
    while start and not is_heading(rows[start - 1]):
        start -= 1
    for i, row in enumerate(rows[:start]):  # a row that is mostly numbers is data, even above a heading
        if 2 * sum(map(is_numeric, row.cells)) > sum(map(bool, row.cells)) and not is_heading(row):
            return i
    return start


def _is_numbered_header(rows: list[SplitLine], indent: int, width: int, options: ReadOptions) -> bool | None:
    """Return whether the first row numbers the columns, like pandas' 0,1,2; None if it is ambiguous."""
    row, *body = rows
    cells = [cell for cell in row.cells if cell]
    is_named = not is_numeric(cells[0])
    if not (body and (cells := cells[is_named:]) and all(map(is_integer, cells))):
        return False
    body_cells = [cell for other in body for cell in other.cells[width - len(cells) : width]]
    has_integers = any(map(is_integer, body_cells))
    if is_counter(cells) and len(cells) < width - indent and row.width >= min(width, len(row.cells)):
        labels = [other.get_cell(indent) for other in body]  # the row leaves room for row names
        if len(body) + len(cells) > 2 and is_counter(labels[:20]):
            return True
        if not is_named:
            return is_text(labels, allow_dates=True) or (all(map(str.isdigit, labels)) and not has_integers)
    if options.shape is Shape.SQUARE and len(rows) == len(cells):
        return False
    if len(cells) > 1 and is_counter(cells, [0]):
        is_data_matrix = options.shape is Shape.MATRIX and len(cells) > 2 and not has_integers
        is_row_vector = options.shape is Shape.VECTOR and len(body) == 1 and options.columns is None
        return ((is_data_matrix or is_row_vector) and options.skip_rows != "none") or None
    if cells == ["0"]:
        return False if has_integers else None
    integers = [is_integer(cell) for cell in body_cells if cell != "0"]  # wavelengths or years above decimals
    return None if len({*cells} - {"0"}) > 2 and 10 * sum(integers) < len(integers) else False


def _has_detached_title(rows: Sequence[SplitLine]) -> bool:
    """Return whether the first row is a word and a number, like "Run 3", with a larger gap than the next."""
    if len(rows) < 3 or rows[0].width != 2 or is_numeric(rows[0].cells[0]):
        return False
    return rows[1].line - rows[0].line > rows[2].line - rows[1].line


def _find_header(
    heading: Sequence[SplitLine], body: Sequence[SplitLine], indent: int, width: int
) -> list[str | None] | None:
    """Return the column names. R omits the cell above the row names; None represents it."""
    widths = range(width, max(len(row.cells) for row in body) + 1)
    if rows := [r for r in heading if r.width in widths and sum(map(bool, r.cells)) >= width - indent - 1]:
        return list(max(rows, key=lambda row: sum(map(bool, row.cells[indent + 1 :]))).cells)
    return [None, *heading[-1].cells] if heading and indent == 0 and heading[-1].width == width - 1 else None


def _is_index(name: str | None, body: list[SplitLine], columns: list[int], is_quoted: bool) -> bool | None:
    """Return whether the first of `columns`, headed `name`, labels the rows; None if it is ambiguous."""
    cells = [row.get_cell(columns[0]) for row in body]
    if not all(map(is_row_name, cells)):
        return None if name == "" else False
    is_sequential = is_counter([cell for cell in cells[:20] if cell.isdigit()])
    if name is None:  # a header one cell short may also be a title, unless R's quotes mark the names
        if is_quoted or (is_sequential and len(body) not in (1, len(columns))):
            return True
        has_integers = any(is_integer(row.get_cell(j)) for row in body for j in columns[1:])
        return None if not has_integers or (is_sequential and len(body) == 1) else False
    if _INDEX_NAME.fullmatch(name):
        return is_sequential or None
    return name in ("", "Unnamed: 0") or (is_sequential and name.casefold() == "no")
