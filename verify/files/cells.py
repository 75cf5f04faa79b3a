"""Classifying and parsing the text of one cell: a number, a number-like value, a date, or a name."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from theory.core.errors import InputError
from theory.core.validation import to_exact_number

UNSAVED_FORMULA = "#UNSAVED!"
"""The placeholder for a spreadsheet formula with no saved value."""

# D is Fortran's letter for the exponent, and − the minus sign of typeset text.
_NUMBER = re.compile(r"[-+−]?(\d+/\d+|(\d+([.,]\d+|\.)?|\.\d+)([eEdD][-+−]?\d+)?)")
_TO_PYTHON_SYNTAX = str.maketrans("−,dD", "-.ee")
_INTEGER = re.compile(r"[-+−]?\d+")
_MISSING = (
    r"[-+]?(nan|inf|infinity|∞)|n/?a|n\.[ad]\.|<\w+>?|null|none|missing|[-−–—?.]+"
    r"|#n/?[adv]|#\S+[!?]|##+|err:\d+"
)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|m[aä]r(ch)?|mrz|apr(il)?|ma[iy]|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?)\.?"
)
_DATE_OR_TIME = re.compile(
    rf"\d{{4}}[-/]\d\d?\b|\d\d?([-/.])\d\d?\1\d\d|\d\d?:\d\d|\d\d?\W+{_MONTH}\b|{_MONTH}\W+\d", re.I
)
_FUNCTION = r"sqrt|exp|log\d*|ln|a?(sin|cos|tan)h?|abs|pow|frac(tion)?|rational|float\d*"
_NUMBER_LIKE = re.compile(
    rf"^({_MISSING}|true|false|tbd|[Ol][.,]\d+|=\w.*|[\W\d]*((\w+\.)?pi|π|(?-i:e))([-+*/^ ][\W\d]*)?)$"
    rf"|\b({_FUNCTION})[(\[{{][^\w]*(\d|pi\b|π)|sqrt\W*\d|^(ca|about|approx)\W+\d|^-?\d+ \S{{1,3}}$",
    re.I,
)
_OPERAND = re.compile(r"^\d+\b|\s-?\d+[.,]\d|([/*=] ?-?|\w\w\(-?)\d+\b|^[^\W\dA-Z]{3,4}\.?-\d\d$")
_COMPLEX = re.compile(r"\(?[-+\d.eE ]*\d[ij]\)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


def is_numeric(cell: str) -> bool:
    """Return whether `cell` is a number, or a typo, formula or missing value for one. A date is not.

    >>> [is_numeric(cell) for cell in ("1.5", "1.5x", "sqrt(2)", "#N/A", "x1", "2024-01-31")]
    [True, True, True, True, False, False]
    """
    if is_number(cell) or _NUMBER_LIKE.search(cell):
        return True
    if not cell or cell[0].isalpha() or re.fullmatch(r"#\d+|1/[a-z]", cell) or _DATE_OR_TIME.match(cell):
        return False
    return sum(map(str.isnumeric, cell)) >= max(1, sum(map(str.isalpha, cell)))


def is_text(cells: Sequence[str], *, allow_dates: bool) -> bool:
    """Return whether a row or column has no data: no cell is a number, and at least half are names.

    A spreadsheet turns 1/2 and 1.5 into dates, so they are names only if `allow_dates`.
    """
    nonempty = [cell for cell in cells if cell]
    names = [
        cell for cell in nonempty if not is_numeric(cell) and (allow_dates or not _DATE_OR_TIME.match(cell))
    ]
    return not any(map(is_number, nonempty)) and 2 * len(names) >= max(1, len(nonempty))


def has_operand(text: str) -> bool:
    """Return whether `text` has a number outside a name, as formulas, dates and quantities do.

    >>> [has_operand(text) for text in ("PM2.5", "run 1", "erf(1)", "1-févr", "x=1.5")]
    [False, False, True, True, True]
    """
    return bool(_OPERAND.search(text) or _DATE_OR_TIME.search(text))


def is_row_name(cell: str) -> bool:
    """Return whether `cell` is text or a row number."""
    return cell.isdigit() or not is_number(cell)


def has_digit_groups(cell: str) -> bool:
    return bool(_GROUPED.fullmatch(cell))


def is_counter(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Return whether `cells` count up by 1 from one of `starts`."""
    return bool(cells) and any(all(c == str(i) for i, c in enumerate(cells, start)) for start in starts)


@lru_cache(maxsize=1024)
def parse_number(cell: str, decimal_comma: bool, exact: bool) -> Fraction | float:
    """Return the value of `cell`, as a Fraction if `exact`, or raise InputError with the reason."""
    if not is_number(cell):
        raise InputError(_describe_invalid_cell(cell))
    if ("." if decimal_comma else ",") in cell:
        mark = "comma" if decimal_comma else "point"
        raise InputError(f"{cell!r} does not have the decimal {mark} of the others")
    text = cell.translate(_TO_PYTHON_SYNTAX)
    with suppress(InputError, OverflowError):
        number: Fraction | float = to_exact_number("cell", text) if exact or "/" in text else float(text)
        if math.isfinite(number):
            return number
    raise InputError(f"{_quote_cell(cell)} is not a number in the range of double precision")


def _describe_invalid_cell(cell: str) -> str:
    if not cell:
        return "the cell is empty"
    if cell == UNSAVED_FORMULA:
        return "the cell is a formula with no saved value; open the file in a spreadsheet program and save it"
    if _COMPLEX.fullmatch(cell):
        return f"{_quote_cell(cell)} is a complex number"
    if has_digit_groups(cell):
        return f"{_quote_cell(cell)} has a thousands separator; save the numbers without one"
    return f"{_quote_cell(cell)} is not a {'finite ' if re.fullmatch(_MISSING, cell, re.I) else ''}number"


def _quote_cell(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")
