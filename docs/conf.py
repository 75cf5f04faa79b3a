"""The site: `sphinx-build -W docs build/site`."""

import dataclasses
import importlib.metadata
import re

from docutils import nodes

from verify.report.markup.mathml import render_mathml

project, release = "sharpmin", importlib.metadata.version("sharpmin")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", "sharpmin"
html_show_copyright, html_math_renderer = False, "mathml"
html_static_path = ["static", "../verify/report/templates/math.css"]
html_css_files = ["math.css", "site.css"]
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 4
myst_dmath_double_inline, myst_fence_as_directive = True, ["math"]
default_role = "literal"
autodoc_typehints, autodoc_preserve_defaults = "none", True
autodoc_default_options = {"members": True, "imported-members": True}
napoleon_google_docstring, napoleon_use_ivar, napoleon_use_rtype = False, True, False


def visit_math(translator, node):
    """Write a formula as MathML, which browsers render natively, so that the site needs no network."""
    tag, display = ("span", "inline") if isinstance(node, nodes.math) else ("div", "block")
    latex = node.astext().strip("`")  # MyST keeps the backticks of GitHub's $`x`$ syntax
    translator.body.append(f'<{tag} class="formula">{render_mathml(latex, display)}</{tag}>')
    raise nodes.SkipNode


def escape_docstring_formulas(app, what, name, obj, options, lines):
    """Escape |x|, D* and mean_ outside examples, since reStructuredText would parse them as markup."""
    is_example = False
    for index, line in enumerate(lines):
        is_example = line.lstrip().startswith(">>>") or (is_example and bool(line.strip()))
        if not is_example and not line.startswith(":"):
            lines[index] = re.sub(r"(`[^`]*`)|(?<!\\)([|*]|_\b)", lambda m: m[1] or rf"\{m[2]}", line)


def expand_default_factories(app, what, name, obj, options, signature, return_annotation):
    """Show the default value of a dataclass field instead of `<factory>`."""
    if signature and what == "class" and dataclasses.is_dataclass(obj):
        factories = {field.name: field.default_factory for field in dataclasses.fields(obj)}
        signature = re.sub(r"(\w+)=<factory>", lambda m: f"{m[1]}={factories[m[1]]()!r}", signature)
    return signature, return_annotation


def setup(app):
    app.connect("autodoc-process-signature", expand_default_factories)
    app.add_html_math_renderer("mathml", (visit_math, None), (visit_math, None))
    app.connect("autodoc-process-docstring", escape_docstring_formulas, priority=400)
