"""Splitting prose into text, LaTeX between dollar signs, and code between backticks."""

import itertools
import re
from collections.abc import Iterator

from verify.terminal import to_printable

PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_DELIMITED_SEGMENT = re.compile(
    r"(?<!\\)(?:\$\$(.+?)\$\$|\\\[(.+?)\\\]|\$(.+?)(?<!\\)\$|\\\((.+?)\\\))|`([^`$\n]+)`", re.DOTALL
)
_SEGMENT_KINDS = ("text", "block", "block", "inline", "inline", "code")


def split_prose(prose: str) -> Iterator[tuple[str, str]]:
    r"""Yield each segment as ("text", "inline", "block" or "code", content). Bare LaTeX is one block.

    >>> list(split_prose(r"If $x$ then \[y\]"))
    [('text', 'If '), ('inline', 'x'), ('text', ' then '), ('block', 'y')]
    """
    prose = to_printable(re.sub(r"[ \t\r]+", " ", prose)).strip()
    has_delimiters = re.search(r"\$|(?<!\\)\\[(\[]", prose)
    if not has_delimiters and re.search(r"\\[A-Za-z|]", prose) and not re.search(r"\\x[0-9a-f]{2}", prose):
        prose = f"$${prose}$$"
    for kind, segment in zip(itertools.cycle(_SEGMENT_KINDS), _DELIMITED_SEGMENT.split(prose)):
        if segment and (segment.strip() or kind == "text"):
            yield kind, segment.replace(r"\$", "$") if kind == "text" else segment


def split_paragraphs(text: str) -> list[str]:
    """Split `text` at blank lines, and collapse all other whitespace."""
    return [re.sub(r"\s+", " ", paragraph) for paragraph in PARAGRAPH_BREAK.split(text)]
