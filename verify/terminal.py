"""Printing users' text literally: markup is not interpreted, and control characters are escaped."""

import sys


def to_printable(text: str) -> str:
    r"""Escape the control characters of `text`, except line breaks.

    >>> print(to_printable("[red]\x1b[2J"))
    [red]\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def to_single_line(text: object) -> str:
    """Escape the control characters of `text`, including line breaks."""
    return to_printable(str(text)).replace("\n", "\\n")


def print_stdout(text: str) -> None:
    """Print part of a result, on stdout."""
    print(to_printable(text), flush=True)  # so that a log keeps the order of stdout and stderr


def print_stderr(text: str) -> None:
    """Print progress, a warning or an error, on stderr."""
    print(to_printable(text), file=sys.stderr)
