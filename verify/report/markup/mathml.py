"""Formulas as MathML that wraps to the width of the page."""

import functools
import html
import itertools
import math
import re
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from verify.report.markup.formula_parser import MAX_UNSPLIT_WIDTH, Chunk, UnknownLatexError, split_formula
from verify.terminal import to_printable

# latex2mathml would copy the href, style and class of \href, \style and \class.
_ALLOWED_ATTRIBUTES = {
    *("accent", "columnalign", "display", "displaystyle", "fence", "form", "largeop", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "stretchy"),
    "width",
}
_FUNCTIONS = {"ln", "log", "exp", "sin", "cos", "tan"}
_SCRIPT_TAGS = {"msub", "msup", "msubsup", "munder", "munderover"}
_TALL_TAGS = {"mfrac", "mtable", "munder", "munderover", "msqrt", "mroot"}
_PRECEDING_UNARY_SIGN = {*"=<>≤≥≈≠([{,"}
_ARRAY_COLUMNS = {"aligned": "rl" * 50, "gathered": "c"}


@functools.lru_cache(4096)
def render_mathml(latex: str, display: str = "inline") -> Markup:
    """Convert LaTeX to MathML. If that fails, return the source in a code element of the class "latex".

    `display` is "inline", "block", or "large" for the style of a block within a line.
    """
    latex = to_printable(latex.replace("\t", " "))
    try:
        lines = split_formula(latex, lambda words: words.translate(str.maketrans("{}\\", "() ")))
    except UnknownLatexError:  # latex2mathml supports more commands, but the formula then cannot wrap
        lines = [[[Chunk(latex, 0.3 * len(latex))]]]
    try:
        rendered = [[[_render_chunk(chunk, display) for chunk in group] for group in line] for line in lines]
    except UnknownLatexError:
        return Markup('<code class="latex">{}</code>').format(latex)
    side = Markup('<span class="side">{}</span>').format
    formula = Markup("<br>").join(
        Markup("<wbr>").join(side(Markup("<wbr>").join(group)) if group[1:] else group[0] for group in line)
        for line in rendered
    )
    return Markup('<span class="display">{}</span>').format(formula) if display == "block" else formula


def _render_chunk(chunk: Chunk, display: str) -> Markup:
    latex = re.sub(r"\\arg(?![A-Za-z])", r"\\operatorname{arg}", chunk.latex)  # latex2mathml lacks \arg
    for name, columns in _ARRAY_COLUMNS.items():
        latex = latex.replace(rf"\begin{{{name}}}", rf"\begin{{array}}{{{columns}}}")
        latex = latex.replace(rf"\end{{{name}}}", r"\end{array}")
    try:
        root = convert_to_element(latex, display="inline" if display == "inline" else "block")
    except Exception as error:  # latex2mathml raises many exception types, with no common base
        raise UnknownLatexError(latex) from error
    for element in root.iter():
        _normalize_element(element)
    for row in root.iter("mrow"):
        _set_operator_spacing(row)
    for script in (child for parent in root.iter() if parent.tag in _SCRIPT_TAGS for child in parent[1:]):
        for operator in script.iter("mo"):
            operator.attrib = {"lspace": "0", "rspace": "0"} | operator.attrib  # as in TeX
    if display != "inline" and chunk.latex.startswith(tuple(rf"\begin{{{name}}}" for name in _ARRAY_COLUMNS)):
        next(root.iter("mtable"), root).set("displaystyle", "true")
    root.attrib = {} if display == "inline" else {"displaystyle": "true"}
    if chunk.width > MAX_UNSPLIT_WIDTH:  # the style sheet shrinks it where it would not fit
        root.set("style", f"--width: {math.ceil(chunk.width)}")
    return Markup(tostring(root, encoding="unicode", short_empty_elements=False))


def _normalize_element(element: Element) -> None:
    if re.match(r"\\[A-Za-z]", element.text or "") or (element.text == "&" and element.tag != "mtext"):
        raise UnknownLatexError(element.text)
    element.attrib = {name: value for name, value in element.attrib.items() if name in _ALLOWED_ATTRIBUTES}
    element.text = element.text and html.unescape(element.text)
    if element.text == "*" and element.tag == "mo":
        element.text = "∗"  # the ASCII asterisk is already raised
    if element.text == "~":
        element.tag, element.text = "mo", "∼"
    if element.tag == "mi" and re.fullmatch("[Γ-Ω]", element.text or ""):
        element.set("mathvariant", "normal")
    if element.tag == "msup" and html.unescape(element[1].text or "") in ("′", "″"):
        element.tag = "mrow"  # the glyph is already raised
    if element.tag == "mo" and element.text in ("‖", "|", "/"):  # browsers space these as operators
        stretchy = "true" if {"fence", "minsize"} & set(element.attrib) else "false"
        element.attrib = {"lspace": "0", "rspace": "0", "stretchy": stretchy} | element.attrib
    elif element.tag != "mtext" and (
        (element.tag == "mo" and (element.text or "").isalpha()) or element.text in _FUNCTIONS
    ):
        element.tag = "mo"
        element.attrib = {"lspace": "0.1em", "rspace": "0.17em"} | element.attrib


def _set_operator_spacing(row: Element) -> None:
    """Match TeX where browsers differ: unary signs, ":=", and brackets around one-line content."""
    for previous, element in itertools.pairwise(row):
        if element.text in ("−", "+") and previous.text in _PRECEDING_UNARY_SIGN:
            element.set("form", "prefix")
        if (previous.text, element.text) == (":", "="):
            previous.tag, previous.attrib = "mo", {"lspace": "0.28em", "rspace": "0"}
            element.set("lspace", "0")
    fences = [child for child in row if child.get("fence") == "true" and "minsize" not in child.attrib]
    if fences and not any(part.tag in _TALL_TAGS or part.text in ("∑", "∫", "∏") for part in row.iter()):
        for fence in fences:
            fence.set("stretchy", "false")
