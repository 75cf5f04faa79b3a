"""Formatting of numbers, table cells and tables, shared by all report formats."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import NamedTuple

from verify.records import Row
from verify.serialize import format_decimal
from verify.terminal import to_single_line

DEFAULT_DIGITS, ARRAY_DIGITS, MAX_DIGITS = 6, 4, 17
CHARACTER_WIDTH, _BOLD_WIDTH, _COLUMN_PADDING = 0.65, 0.75, 1.0  # in ems, in a wide font
_TEXT_WRAP_LENGTH, _FORMULA_WRAP_LENGTH = 16, 56  # in characters

_GREEK_NAME = re.compile(r"\b(?:alpha|beta|delta|epsilon|mu|rho|tau|theta)\b")
_UNNAMED_SIDE = re.compile(r"(?:^|(?<=[<>=≤≥≠] ))(left|right)(?=$| [<>=≤≥≠])")
_CONSTANT = re.compile(r"(?<!\S)(-?\d+(?:\.\d*)?(?:e[-+]?\d+)?)(?:/([1-9]\d*))?(?!\S)")


class DisplayTable(NamedTuple):
    """Headers and rows of cells. If `has_verdicts`, the last column holds verdicts."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    has_verdicts: bool = False

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> DisplayTable:
        """Build a table with a column for every key in `rows`, and the verdict last."""
        names = sorted(dict.fromkeys(name for row in rows for name in row), key="verdict".__eq__)
        cells = [[row.get(name) for name in names] for row in rows] if names else []
        return cls(list(map(format_label, names)), cells, "verdict" in names)

    @property
    def min_column_widths(self) -> list[float]:
        """An overestimate of the minimum width of each column, in ems."""
        return [
            max(_BOLD_WIDTH * max(map(len, header.split(" "))), *map(estimate_min_width, cells))
            for header, *cells in zip(self.headers, *self.rows, strict=True)
        ]

    @property
    def min_width(self) -> float:
        return sum(width + _COLUMN_PADDING for width in self.min_column_widths)

    def is_small(self) -> bool:
        """Return whether to expand the table by default: it has few rows, and no vector or matrix."""
        return len(self.rows) <= 4 and not any(format_array(cell) for row in self.rows for cell in row)


def format_label(text: str) -> str:
    """Convert the identifiers in `text` to mathematical notation.

    >>> format_label("limit_of_mu < D_star"), format_label("left < 0")
    ('limit of μ < D*', 'left side < 0')
    """
    text = re.sub(r"_star\b", "*", re.sub(r"_prime\b", "′", text))
    text = _UNNAMED_SIDE.sub(r"\1 side", re.sub(r"(?<=[a-z]{2})_(?=[a-z])", " ", text))
    return _GREEK_NAME.sub(lambda match: unicodedata.lookup(f"GREEK SMALL LETTER {match[0].upper()}"), text)


def with_distinguishing_digits(row: Row, side_names: Collection[str], relation: str) -> Row:
    """Return `row`, which violates `relation`, with enough digits for the violation to be visible.

    The variables keep all their digits, since a rounded instance may satisfy the relation. The sides get
    enough to differ from each other, and from every constant in `relation`.

    >>> with_distinguishing_digits({"z": [1.0000002, 0.5], "b": 1.000000123456}, ["b"], "b < 1")
    {'z': ['1.0000002', '0.5'], 'b': '1.0000001'}
    """
    values = {float(number) / float(divisor or 1) for number, divisor in _CONSTANT.findall(relation)}
    values.update(value for name in side_names for value in _iter_numbers(row.get(name)))
    digits = DEFAULT_DIGITS
    while digits < MAX_DIGITS and len({_format_number(value, digits) for value in values}) < len(values):
        digits += 1
    return {name: _with_digits(row[name], digits if name in side_names else MAX_DIGITS) for name in row}


def format_interval(cell: Row) -> tuple[str, str]:
    """Return a cell's value and its interval, rounded outwards. The interval is "" if its ends look equal."""
    value, lower, upper = cell["value"], cell.get("lower"), cell.get("upper")
    digits = cell.get("digits", DEFAULT_DIGITS)
    if lower is None or upper is None or _format_number(lower, digits) == _format_number(upper, digits):
        return _format_number(value, digits), ""
    lower, upper = float(lower), float(upper)
    if digits == DEFAULT_DIGITS and 0 < upper - lower < math.inf:
        digits = max(3, min(7, 2 + math.ceil(math.log10(max(-lower, upper) / (upper - lower)))))
    bounds = (_round_bound(lower, digits, ROUND_FLOOR), _round_bound(upper, digits, ROUND_CEILING))
    return _format_number(value, digits), "[{}, {}]".format(*bounds)


def format_cell(cell: object) -> str:
    """Return a table cell as one line of plain text."""
    if isinstance(cell, list):
        return f"[{', '.join(map(format_cell, cell))}]"
    if not isinstance(cell, dict):
        return "" if cell is None else to_single_line(_format_number(cell))
    if isinstance(cell.get("value"), list):
        return to_single_line(f"{format_cell(cell['value'])} {get_cell_note(cell)}".strip())
    value, interval = format_interval(cell) if "value" in cell else ("", "")
    text = cell.get("exact") or value or cell.get("latex", "")
    return to_single_line(f"{text} {format_decimal_suffix(cell) or interval}".strip())


def format_array(cell: object) -> list[list[str]]:
    """Return the formatted entries of a matrix by row. A vector has one row, and any other cell none."""
    value = cell.get("value") if isinstance(cell, dict) else cell
    if not isinstance(value, list) or not value:
        return []
    is_matrix = all(isinstance(row, list) and row and len(row) == len(value[0]) for row in value)
    rows = value if is_matrix else [value]
    return [[format_cell(_with_digits(entry, ARRAY_DIGITS)) for entry in row] for row in rows]


def get_cell_latex(cell: object) -> str:
    """Return the LaTeX of a cell; or "" for a plain fraction, which is more legible on one line."""
    if not isinstance(cell, dict) or ("value" in cell and re.fullmatch(r"-?[\d/]+", cell.get("exact", ""))):
        return ""
    return str(cell.get("latex", ""))


def get_cell_note(cell: object) -> str:
    return str(cell.get("note") or "") if isinstance(cell, dict) else ""


def format_decimal_suffix(cell: object) -> str:
    """Return the decimal value that is printed after an exact number, or "" if there is none.

    >>> [format_decimal_suffix({"exact": text, "value": float(Fraction(text))}) for text in ("6/5", "1/3")]
    ['= 1.2', '≈ 0.333333']
    """
    if not isinstance(cell, dict) or "value" not in cell:
        return ""
    if cell.get("exact") in (None, "", value := format_interval(cell)[0]):
        return ""
    is_fraction = re.fullmatch(r"-?\d+/[1-9]\d*", cell["exact"]) and math.isfinite(float(value))
    return f"{'=' if is_fraction and Fraction(cell['exact']) == Fraction(value) else '≈'} {value}"


def estimate_min_width(cell: object) -> float:
    """Return the minimum legible width of a cell, in ems. Text may wrap; numbers and matrices may not."""
    if rows := format_array(cell):
        width = 1 + sum(CHARACTER_WIDTH * max(map(len, column)) + 0.7 for column in zip(*rows, strict=True))
        return max(width, estimate_min_width(get_cell_note(cell)))
    text = format_cell(cell)
    if get_cell_latex(cell):
        return CHARACTER_WIDTH * min(len(text), _FORMULA_WRAP_LENGTH) + 2
    return CHARACTER_WIDTH * max(min(len(text), _TEXT_WRAP_LENGTH), *map(len, re.split("(?<!,) ", text)))


def format_assignments(row: Row) -> str:
    return ", ".join(f"{to_single_line(format_label(name))} = {format_cell(row[name])}" for name in row)


def _format_number(value: object, digits: int = DEFAULT_DIGITS) -> str:
    """Format a float to `digits` significant digits, or fewer if those identify it."""
    if not isinstance(value, float):
        return str(value)
    return repr(value + 0.0).removesuffix(".0") if digits >= MAX_DIGITS else f"{value + 0.0:.{digits}g}"


def _round_bound(bound: float, digits: int, rounding: str) -> str:
    """Round the shortest decimal representation of `bound`, so that 0.1 stays 0.1."""
    if not math.isfinite(bound):
        return str(bound)
    return _format_number(float(format_decimal(Fraction(repr(bound)), digits, rounding)), digits)


def _iter_numbers(cell: object) -> Iterator[float]:
    if isinstance(cell, dict):
        yield from _iter_numbers(cell.get("value"))
    elif isinstance(cell, list):
        yield from (value for item in cell for value in _iter_numbers(item))
    elif isinstance(cell, int | float):
        yield float(cell)


def _with_digits(cell: object, digits: int) -> object:
    if isinstance(cell, list):
        return [_with_digits(item, digits) for item in cell]
    if isinstance(cell, dict) and isinstance(cell.get("value"), list):
        return cell | {"value": _with_digits(cell["value"], digits)}
    if isinstance(cell, dict):
        return {"digits": digits, **cell}
    return _format_number(cell, digits) if isinstance(cell, float) else cell
