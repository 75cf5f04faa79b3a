"""Text output of brackets and labelled values."""

from collections.abc import Mapping

from theory.core.bracket import Bracket
from verify.serialize import format_bracket_bounds, format_decimal
from verify.terminal import print_stdout

DEFAULT_DIGITS = 10
MAX_FORMULA_LENGTH = 80


def print_fields(fields: Mapping[str, object]) -> None:
    """Print labels and values in two columns, omitting the values that are None."""
    width = max(map(len, fields))
    for label, value in fields.items():
        if value is not None:
            print_stdout(f"{label:{width}}  {f'{value:.4g}' if isinstance(value, float) else value}")


def format_interval(bracket: Bracket, digits: int) -> str:
    """Format the two bounds, rounded outwards."""
    return "[{}, {}]".format(*format_bracket_bounds(bracket, digits))


def format_bracket_value(bracket: Bracket, digits: int | None = None) -> str:
    """Format the value, with its formula if that is short, or its bounds if the last digit is uncertain."""
    digits = digits or DEFAULT_DIGITS
    text = format_decimal(bracket.value, digits)
    if bracket.has_short_formula and len(formula := str(bracket.exact)) <= MAX_FORMULA_LENGTH:
        return f"{text}, exactly {formula}"
    is_precise = bracket.relative_width <= 10.0**-digits
    return text if is_precise else f"{text} in {format_interval(bracket, digits)}"
