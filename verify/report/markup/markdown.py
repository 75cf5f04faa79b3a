"""Text, prose and code as Markdown, with mathematics in GitHub's syntax."""

import re

from verify.report.markup.prose import split_paragraphs, split_prose
from verify.terminal import to_printable, to_single_line


def escape_markdown(text: object) -> str:
    r"""Return `text` as one line, with all Markdown syntax escaped.

    >>> print(escape_markdown("=a|b <i>"))
    \=a\|b \<i\>
    """
    return _escape_markup(to_single_line(text))


def render_markdown_prose(prose: str) -> str:
    """Render prose with those forms of GitHub's math syntax that other viewers show as code."""
    parts = []
    for kind, segment in split_prose(prose):
        paragraphs = map(_escape_markup, split_paragraphs(segment))
        parts.append("\n\n".join(paragraphs) if kind == "text" else render_markdown_math(segment, kind))
    return re.sub(r" *\n *", "\n", "".join(parts)).strip()


def render_markdown_math(latex: str, kind: str = "inline") -> str:
    latex = " ".join(to_printable(latex).replace("`", "'").split())
    return {"code": f"`{latex}`", "inline": f"$`{latex}`$", "block": f"\n\n```math\n{latex}\n```\n\n"}[kind]


def render_markdown_code(text: str) -> str:
    """Return a code block whose fence is longer than any run of backticks in `text`."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{to_printable(text).rstrip()}\n{fence}"


def _escape_markup(line: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]|(?<=^)[-+=](?![\d.])|:(?=//)", r"\\\g<0>", line)
