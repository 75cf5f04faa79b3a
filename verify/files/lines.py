"""Splitting lines of text into cells: the separator, and the decimal mark."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from theory.core.errors import InputError
from verify.files.cells import has_digit_groups, is_number
from verify.files.table import Shape

_TWO_INTEGERS = re.compile(r"\s*[-+−]?\d+(,\d+([eE][-+]?\d+)?)?\s*")
_ONLY_A_DECIMAL = re.compile(r"\s*([-−]0,|.*,0\d|.*[eE]|[^,]*$)")


class SplitLine(NamedTuple):
    """The cells of a line, its number in the file, and its `width` without the empty cells at its end."""

    line: int
    cells: list[str]
    width: int

    @property
    def indent(self) -> int:
        """The number of empty cells at its start."""
        return next(j for j, cell in enumerate(self.cells) if cell)

    def get_cell(self, column: int) -> str:
        """Return the cell in the 0-based `column`; empty past the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""


def split_line(line: int, text: str, separator: str) -> SplitLine:
    """Split `text` into cells without quotes or padding. The separator " " matches any run of blanks."""
    text = text.replace("\t", " ").strip() if separator == " " else text
    try:
        fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a very long line that this separator does not split
        fields = [text[:1000] + "..."]  # no number, and short enough to classify quickly
    cells = [field.strip() for field in fields]
    return SplitLine(line, cells, next((j + 1 for j in reversed(range(len(cells))) if cells[j]), 0))


def detect_separator(lines: Sequence[tuple[int, str]], shape: Shape) -> str:
    """Return the separator that maximizes the fraction, and then the count, of cells that are numbers."""
    with_digits = [(line, text[:4096]) for line, text in lines if re.search(r"\d", text)]
    last_lines, tail = with_digits[-8:], with_digits[len(with_digits) // 2 :][-8:]

    def compute_score(separator: str, sample: Sequence[tuple[int, str]] = tail) -> tuple[float, int]:
        cells = [cell for line in sample for cell in split_line(*line, separator).cells if cell]
        count = sum(is_number(cell) or has_digit_groups(cell) for cell in cells)
        return count / max(1, len(cells)), count

    marks = [mark for mark in "\t;, " if any(mark in text for _, text in tail)]
    # A semicolon or tab between cells overrides the comma of "a;1,5" and the space of "run 1", which would
    # score higher by making one more number. Only a cell of several numbers shows that spaces separate too.
    for mark in ";\t":
        if all(re.search(f"[^,]{mark}[^,]", text) for _, text in tail) and compute_score(mark, last_lines)[1]:
            words = [cell.split() for line in tail for cell in split_line(*line, mark).cells]
            has_spaces = any(len(cell) > 1 and all(map(is_number, cell)) for cell in words)
            marks = [other for other in marks if other in ";\t" or (other == " " and has_spaces)]
    best = max(marks or "\t", key=compute_score)
    if best == "," and compute_score(" ", last_lines)[1] and re.search(r" -?[\d.]*\d,\d+(\s|$)", tail[-1][1]):
        raise InputError(
            f"line {tail[-1][0]}, column 1: in {tail[-1][1].strip()!r} the comma may separate cells or mark "
            "decimals. Save the file with semicolons or tabs"
        )
    return ";" if best == "," and shape is Shape.VECTOR and _is_column_of_decimals(lines) else best


def _is_column_of_decimals(lines: Sequence[tuple[int, str]]) -> bool:
    """Return whether lines such as 1,5 contain one number each, given that a vector is expected."""
    start = next((i for i, (_, text) in enumerate(lines) if _TWO_INTEGERS.fullmatch(text)), len(lines))
    texts = [text for _, text in lines[start:]]
    if len(texts) < 2 or not all(map(_TWO_INTEGERS.fullmatch, texts)):
        return False
    if start and lines[start - 1][0] + 1 == lines[start][0]:  # a header
        return len(split_line(*lines[start - 1], ",").cells) == 1
    if any(map(_ONLY_A_DECIMAL.match, texts)):
        return True
    raise InputError(
        f"line {lines[start][0]}, column 1: {texts[0].strip()!r} may be two numbers, or one with a decimal "
        "comma. A vector is one row or one column: write decimal points, or give the column a name"
    )


def has_decimal_comma(body: Sequence[SplitLine], columns: Sequence[int]) -> bool:
    """Return whether most decimal marks are commas. Raise InputError if all are ambiguous, like 1,234."""
    cells = [(row.line, j, cell) for row in body for j in columns if "," in (cell := row.get_cell(j))]
    commas = [(line, j, cell) for line, j, cell in cells if is_number(cell)]
    if commas and all(has_digit_groups(cell) for *_, cell in commas):
        line, j, cell = commas[0]
        raise InputError(
            f"line {line}, column {j + 1}: the comma in {cell!r} may mark decimals or thousands. Save the "
            "numbers with decimal points and no thousands separator"
        )
    return bool(commas) and len(commas) > sum("." in row.get_cell(j) for row in body for j in columns)
