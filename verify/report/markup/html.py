"""Prose and table cells as HTML."""

import re

from markupsafe import Markup, escape

from verify.report import cell_format
from verify.report.markup.mathml import render_mathml
from verify.report.markup.prose import PARAGRAPH_BREAK, split_prose
from verify.terminal import to_single_line

WIDTH_BREAKPOINTS = range(18, 79, 4)
"""The widths, in ems, at which the style sheet can change the layout of a table or a matrix."""
_PUNCTUATED_FORMULA = re.compile(r"<math(?:(?!<math).)*?</math>[.,;:)]+")


def render_html_prose(prose: str) -> Markup:
    parts = []
    for kind, segment in split_prose(prose):
        if kind == "text":
            parts.append(Markup("<br><br>").join(PARAGRAPH_BREAK.split(segment)))
        elif kind == "code":
            parts.append(Markup("<code>{}</code>").format(segment))
        else:
            parts.append(render_mathml(segment, kind))
    # A browser may break a line after a formula, which would separate it from its punctuation.
    return Markup(_PUNCTUATED_FORMULA.sub(r'<span class="whole">\g<0></span>', "".join(parts)))


def render_html_cell(cell: object) -> Markup:
    """Render a matrix in brackets, an exact number as MathML, and an interval after its value."""
    if rows := cell_format.format_array(cell):
        span = Markup("<span>{}</span>").format
        grid = Markup(" ").join(span(Markup(" ").join(map(span, row))) for row in rows)
        width_class = get_width_class(cell_format.estimate_min_width(cell))
        matrix = Markup('<span class="matrix {}">{}</span>').format(width_class, grid)
        note = to_single_line(cell_format.get_cell_note(cell))
        return matrix + Markup(' <small class="note">{}</small>').format(note) if note else matrix
    if latex := cell_format.get_cell_latex(cell):
        return render_mathml(latex, "large") + f" {cell_format.format_decimal_suffix(cell)}".rstrip()
    if isinstance(cell, dict) and "value" in cell and not cell.get("exact"):
        value, interval = cell_format.format_interval(cell)
        if interval:
            return Markup("{} <small>{}</small>").format(value, interval)
    return escape(cell_format.format_cell(cell))


def get_width_class(min_width: float) -> str:
    """Return the CSS class that lays an element out as running text in less than `min_width` ems."""
    return f"needs-{next((width for width in WIDTH_BREAKPOINTS if width >= min_width), 'more')}"
