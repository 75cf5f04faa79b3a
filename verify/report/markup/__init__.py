"""Text and formulas as HTML, Markdown and LaTeX. No input becomes a tag, a link or a command."""

from verify.report.markup.html import render_html_prose
from verify.report.markup.latex import render_latex_prose
from verify.report.markup.markdown import render_markdown_prose

__all__ = ["render_html_prose", "render_latex_prose", "render_markdown_prose"]
