"""Text, prose and tables as LaTeX.

The output is ASCII and uses no custom macro, so that any document that loads amsmath, amssymb, booktabs and
graphicx can include it.
"""

import operator
import re
import unicodedata
from collections.abc import Sequence

from verify.report import cell_format
from verify.report.cell_format import CHARACTER_WIDTH, DisplayTable, estimate_min_width, format_array
from verify.report.markup.formula_parser import MAX_CHUNK_WIDTH, Chunk, UnknownLatexError, split_formula
from verify.report.markup.latex_commands import map_characters_to_commands
from verify.report.markup.prose import split_paragraphs, split_prose
from verify.terminal import to_printable, to_single_line

LINE_WIDTH = 70
"""The width of a line, in the overestimated ems of `estimate_min_width`."""
MAX_TABULAR_LINES = 36
"""A longer table continues in another tabular, so that pages can break."""
MAX_WORD_LENGTH = 24
_TEX_WIDTH_RATIO = 0.7  # the width of running text in TeX's fonts, divided by that estimate

_ESCAPES = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after \\ or \item they would start an option
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\`{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "§": r"\S{}",
    "°": r"\ensuremath{^\circ}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "⁄": "/",
    "◆": r"\ensuremath{\blacklozenge}",
}
_COMBINING_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING_MARKS, "`'^~=u.\"rHvc", strict=True))


def escape_latex(text: object) -> str:
    r"""Return `text` as one escaped line. A character that TeX's fonts lack becomes its code point.

    >>> print(escape_latex(r"50% of μ² \input é 中"))
    50\% of \ensuremath{\mu}\textsuperscript{2} \textbackslash{}input \'{e} {[}U+4E2D{]}
    """
    words = unicodedata.normalize("NFC", to_single_line(text)).split(" ")
    escaped = " ".join(
        (r"\allowbreak{}" if len(word) > MAX_WORD_LENGTH else "").join(map(_escape_character, word))
        for word in words
    )
    return escaped.replace(",,", ",{},")  # in some fonts two commas make a quotation mark


def render_latex_code(text: str) -> str:
    lines = (escape_latex(line).replace("--", "-{}-") for line in to_printable(text).strip("\n").split("\n"))
    return r"\newline ".join(rf"\texttt{{{line}}}" for line in lines)


def render_latex_math(latex: str, display: str = "inline") -> str:
    r"""Return a formula that TeX can break across lines. One with an unsupported command is shown as code.

    >>> print(render_latex_math(r"\frac12"), render_latex_math(r"\input{x}"))
    $\frac{1}{2}$ \texttt{\textbackslash{}input\{x\}}
    """

    def render_chunk(chunk: Chunk) -> str:
        math = f"${chunk.latex}$" if display == "inline" else rf"$\displaystyle {chunk.latex}$"
        return _shrink_to_line_width(math) if chunk.width > MAX_CHUNK_WIDTH else math

    try:
        lines = [[chunk for group in line for chunk in group] for line in split_formula(latex, escape_latex)]
    except UnknownLatexError:
        formula = render_latex_code(" ".join(latex.split()))
    else:
        separator = r"\quad " if display == "inline" else r"\\{}"
        formula = separator.join(r"\allowbreak".join(map(render_chunk, line)) for line in lines)
    if display == "block":
        return f"\n\\begin{{center}}\\lineskip=4pt\\lineskiplimit=4pt\\mbox{{}}{formula}\\end{{center}}\n"
    return formula


def render_latex_prose(prose: str) -> str:
    parts = []
    for kind, segment in split_prose(prose):
        if kind == "text":
            parts.append("\n\n".join(map(escape_latex, split_paragraphs(segment))))
        else:
            parts.append(render_latex_code(segment) if kind == "code" else render_latex_math(segment, kind))
    return "".join(parts).strip()


def render_latex_cell(cell: object) -> str:
    """Render a table cell. A matrix that is too large for a page becomes running text."""
    rows = format_array(cell)
    if rows and estimate_min_width(cell) <= LINE_WIDTH and len(rows) <= MAX_TABULAR_LINES / 2:
        lines = (" & ".join(rf"\text{{{_escape_numbers(entry)}}}" for entry in row) for row in rows)
        body = r" \\ ".join(lines)
        note = escape_latex(cell_format.get_cell_note(cell))
        array = rf"\begin{{array}}{{@{{}}{'r' * len(rows[0])}@{{}}}} {body} \end{{array}}"
        return (_shrink_to_line_width(rf"$\left[{array}\right]$") + f" {note}").rstrip()
    if latex := cell_format.get_cell_latex(cell):
        suffix = _escape_numbers(cell_format.format_decimal_suffix(cell))
        return f"{render_latex_math(latex)} {suffix}".rstrip()
    return _escape_numbers(cell_format.format_cell(cell))


def render_latex_table(table: DisplayTable) -> str:
    """Render tabulars that fit the line width; or, if `table` is too large, one paragraph per row."""
    if not table.rows:
        return "\n"
    headers = [escape_latex(header) for header in table.headers]
    rows = [list(map(render_latex_cell, row)) for row in table.rows]
    widths, wrap_widths = _allocate_column_widths(table)
    heights = [max(map(_estimate_line_count, row, widths, strict=True)) for row in table.rows]
    if table.min_width > 1.25 * LINE_WIDTH or max(heights) > MAX_TABULAR_LINES / 2:
        paragraphs = (
            ";\\quad ".join(rf"\textit{{{h}}}: {cell}" for h, cell in zip(headers, row, strict=True) if cell)
            for row in rows
        )
        return "".join(f"{{\\noindent\\raggedright {line}\\par}}\\smallskip\n" for line in paragraphs)
    blocks: list[list[list[str]]] = [[]]
    block_height = 0.0
    for row, height in zip(rows, heights, strict=True):
        if block_height + height > MAX_TABULAR_LINES:
            blocks, block_height = [*blocks, []], 0
        blocks[-1].append(row)
        block_height += height
    return "\\par\\medskip\n".join(_render_tabular([headers, *block], wrap_widths) for block in blocks)


def _allocate_column_widths(table: DisplayTable) -> tuple[list[float], list[float]]:
    """Return the estimated width of each column, and the width at which it wraps, or 0 if it does not."""
    min_widths, columns = table.min_column_widths, list(zip(table.headers, *table.rows, strict=True))
    max_widths = [
        max(min_width, *map(_estimate_unwrapped_width, cells), CHARACTER_WIDTH * len(header))
        for min_width, (header, *cells) in zip(min_widths, columns, strict=True)
    ]
    fraction = min(1, max(LINE_WIDTH - table.min_width, 0) / (sum(max_widths) - sum(min_widths) or 1))
    widths = [low + (high - low) * fraction for low, high in zip(min_widths, max_widths, strict=True)]
    return widths, [
        max(_TEX_WIDTH_RATIO * width, _estimate_unbreakable_width(column)) if width < max_width else 0
        for width, max_width, column in zip(widths, max_widths, columns, strict=True)
    ]


def _render_tabular(rows: Sequence[Sequence[str]], wrap_widths: Sequence[float]) -> str:
    """Render a header row and body rows. A column with a wrap width of 0 takes its natural width."""
    prefixes = [r"\raggedright " if width else "" for width in wrap_widths]
    lines = (" & ".join(map(operator.add, prefixes, row, strict=True)) for row in rows)
    header, *body = (line + "\\tabularnewline\n" for line in lines)
    columns = "".join(f"p{{{width:.1f}em}}" if width else "l" for width in wrap_widths)
    content = f"\\toprule\n{header}\\midrule\n{''.join(body)}\\bottomrule\n"
    tabular = f"%\n\\begin{{tabular}}{{@{{}}{columns}@{{}}}}\n{content}\\end{{tabular}}"
    return f"\\noindent{_shrink_to_line_width(tabular)}\n"


def _estimate_line_count(cell: object, column_width: float) -> float:
    return len(format_array(cell)) or 1 + _estimate_unwrapped_width(cell) // (column_width + 1)


def _estimate_unwrapped_width(cell: object) -> float:
    if format_array(cell):
        return estimate_min_width(cell) + CHARACTER_WIDTH * len(cell_format.get_cell_note(cell))
    return CHARACTER_WIDTH * len(cell_format.format_cell(cell))


def _estimate_unbreakable_width(cells: Sequence[object]) -> float:
    """Return the width of the widest word or matrix in a column."""
    word_length = max(len(word) for cell in cells for word in cell_format.format_cell(cell).split(" "))
    matrix_widths = (0.85 * estimate_min_width(cell) for cell in cells if format_array(cell))
    return max([0.58 * min(word_length, MAX_WORD_LENGTH) + 0.3, *matrix_widths])


def _shrink_to_line_width(box: str) -> str:
    return rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{box}}}"


def _escape_numbers(text: str) -> str:
    """Escape `text`, with a minus sign instead of the hyphen of each negative number."""
    return escape_latex(re.sub(r"(?:^|(?<=[\[ ]))-(?=\d)", "−", text))


def _escape_character(char: str) -> str:
    if char in _ESCAPES or char.isascii():
        return _ESCAPES.get(char, char)
    if char in map_characters_to_commands():
        return rf"\ensuremath{{{map_characters_to_commands()[char]}}}"
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if len(marks) == 1 and marks[0] in _ACCENTS and letter.isascii() and letter.isalpha():
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    if (normalized := unicodedata.normalize("NFKC", char)) != char:
        form = unicodedata.decomposition(char).partition(">")[0]
        command = {"<super": r"\textsuperscript", "<sub": r"\textsubscript"}.get(form, "")
        return f"{command}{{{''.join(map(_escape_character, normalized))}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
