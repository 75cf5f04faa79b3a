r"""Parsing a formula: validating its commands, and finding the line breaks of a long one.

Browsers do not break MathML across lines, and TeX does not break inside \left and \right. So a long formula
is split into chunks, each of which is a valid formula. Widths are overestimates, in ems.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from verify.report.markup import latex_commands as commands

MAX_UNSPLIT_WIDTH = 10  # of a formula, or of one side of a relation
MAX_CHUNK_WIDTH = 18  # the width of a phone screen
MAX_STRUCTURE_WIDTH = 38  # of a fraction, a root or an environment, which can be scaled down instead
MAX_CHUNK_LENGTH = 3000
MAX_DEPTH = 30

_TOKEN = re.compile(r"\\(?:begin|end)\s*\{[A-Za-z]+\*?\}|\\\\(?:\[[\d.]+[a-z]{2}\])?|\\[A-Za-z]+|\\.|.")
_MAX_COLUMNS = {"cases": 2, "gathered": 1, "substack": 1, "aligned": 100, "array": 100}
_OPERATOR_COMMANDS = (r"\operatorname", r"\mathop")
_QUADS = (r"\quad", r"\qquad")
_FRACTIONS = (r"\frac", r"\dfrac", r"\tfrac", r"\cfrac")
_BRACKETS: dict[str, Sequence[str]] = {"pmatrix": "()", "bmatrix": "[]", "vmatrix": "||"}
_BRACKETS |= {"Vmatrix": (r"\|", r"\|"), "Bmatrix": (r"\{", r"\}"), "cases": (r"\{", r"\}")}
_BEFORE_UNARY_OPERATOR = commands.RELATIONS | commands.BINARY | commands.OPENING | {","}
_LETTER_WIDTH, _SCRIPT_SCALE = 0.7, 0.75


class Chunk(NamedTuple):
    """A fragment of a formula. `parts` replace it if it is too wide."""

    latex: str
    width: float
    parts: Sequence[Chunk] = ()


_NEW_LINE = Chunk("", 0)

type FormulaLine = list[list[Chunk]]
"""The chunks of a line, in groups. Breaks between groups, at a quad or a relation, are preferred."""


class UnknownLatexError(ValueError):
    """The formula is malformed, or uses a command that is not in `latex_commands`."""


def split_formula(latex: str, escape_text: Callable[[str], str] = str) -> list[FormulaLine]:
    r"""Return the lines of a formula, normalized so that TeX accepts them. `escape_text` applies to \text.

    >>> [line] = split_formula(r"\sum_j x_j y_j \le \|x\| \|y\| + 1")
    >>> [[chunk.latex for chunk in group] for group in line]
    [['\\sum_{j} x_{j} y_{j}'], ['{} \\le \\| x \\| \\| y \\| + 1']]
    """
    lines = []
    for row in _Parser(latex, escape_text).parse_rows(""):
        chunks = [part for cell in row for chunk in cell for part in _expand_wide_chunk(chunk)]
        unwrapped_lines = _split_chunks(chunks, lambda _, chunk: chunk is _NEW_LINE)
        lines += [_group_chunks(line) for line in unwrapped_lines if line]
    if any(len(chunk.latex) > MAX_CHUNK_LENGTH for line in lines for group in line for chunk in group):
        raise UnknownLatexError(latex)
    return lines


def _expand_wide_chunk(chunk: Chunk) -> list[Chunk]:
    is_structure = chunk.latex.startswith((r"\sqrt", *_FRACTIONS)) or r"\begin" in chunk.latex
    if chunk.width <= (MAX_STRUCTURE_WIDTH if is_structure else MAX_CHUNK_WIDTH) or not chunk.parts:
        return [chunk]
    return [subchunk for part in chunk.parts for subchunk in _expand_wide_chunk(part)]


def _group_chunks(chunks: list[Chunk]) -> FormulaLine:
    if _join_chunks(chunks).width <= MAX_UNSPLIT_WIDTH:
        return [[_join_chunks(chunks)]]
    line, is_list = [], any(chunk.latex in _QUADS for chunk in chunks)
    for group in _split_chunks(chunks, _is_after_quad if is_list else _is_relation_start):
        is_wide = _join_chunks(group).width > MAX_UNSPLIT_WIDTH
        terms = _split_chunks(group, _is_term_start) if is_wide else [group]
        line.append([_join_chunks(run) for term in terms for run in _wrap_product(term)])
    # A leading empty group preserves the spacing of an operator at the start of a chunk.
    return [
        [c._replace(latex=f"{{}} {c.latex}") if i or j else c for j, c in enumerate(group)]
        for i, group in enumerate(line)
    ]


def _is_after_quad(previous: Chunk, _: Chunk) -> bool:
    return previous.latex in _QUADS


def _is_relation_start(previous: Chunk, chunk: Chunk) -> bool:
    return chunk.latex in commands.RELATIONS and previous.latex not in {*commands.RELATIONS, r"\not", ":"}


def _is_term_start(previous: Chunk, chunk: Chunk) -> bool:
    if chunk.latex in commands.BINARY:
        return previous.latex not in _BEFORE_UNARY_OPERATOR and not previous.latex.startswith(r"\Bigl")
    return (previous.latex == "," and chunk.latex not in _QUADS) or _is_relation_start(previous, chunk)


def _split_chunks(chunks: list[Chunk], is_group_start: Callable[[Chunk, Chunk], bool]) -> list[list[Chunk]]:
    groups: list[list[Chunk]] = [[]]
    for chunk in chunks:
        if groups[-1] and is_group_start(groups[-1][-1], chunk):
            groups.append([])
        if chunk is not _NEW_LINE:
            groups[-1].append(chunk)
    return groups


def _wrap_product(chunks: list[Chunk]) -> list[list[Chunk]]:
    """Split a product, which has no operator to break at, wherever it exceeds MAX_CHUNK_WIDTH."""
    runs: list[list[Chunk]] = [[]]
    for chunk in chunks:
        if len(runs[-1]) > 1 and _join_chunks(runs[-1]).width + chunk.width > MAX_CHUNK_WIDTH:
            runs.append([])
        runs[-1].append(chunk)
    return runs


def _join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    return Chunk(" ".join(chunk.latex for chunk in chunks), sum(chunk.width for chunk in chunks), chunks)


def _add_parentheses(chunks: Sequence[Chunk], power: str = "") -> list[Chunk]:
    closing = Chunk(rf"{{\Bigr)}}{power}", 2 if power else _LETTER_WIDTH)
    return [Chunk(r"\Bigl(", _LETTER_WIDTH), *chunks, closing]


def _flatten_environment(environment: str, rows: list[list[list[Chunk]]]) -> list[Chunk]:
    """Return an environment as one line per row, without alignment. Commas separate matrix entries."""
    is_alignment, parts = environment in ("aligned", "gathered"), []
    for row in rows:
        for column, cell in enumerate(row):
            if column and not is_alignment:
                parts.append(Chunk(",", _LETTER_WIDTH))
            if column and not (is_alignment and column % 2):
                parts.append(Chunk(r"\quad", 1))
            parts += cell
        parts += [_NEW_LINE] if is_alignment else [Chunk(";", _LETTER_WIDTH), _NEW_LINE]
    parts = parts[: -1 if is_alignment else -2]
    if environment not in _BRACKETS:
        return parts
    left, right = _BRACKETS[environment]
    return [Chunk(rf"\Bigl{left}", _LETTER_WIDTH), *parts, Chunk(rf"\Bigr{right}", _LETTER_WIDTH)]


class _Parser:
    """Recursive descent over the tokens of one formula."""

    def __init__(self, latex: str, escape_text: Callable[[str], str]) -> None:
        tokens = _TOKEN.findall(" ".join(latex.split()))
        self._tokens = [commands.ALIASES.get(token, token) for token in reversed(tokens)]
        self._escape_text, self._depth = escape_text, 0

    def parse_rows(self, end: str) -> list[list[list[Chunk]]]:
        r"""Parse rows of cells, separated by \\ and &, up to the token `end`."""
        rows = [[self._parse_sequence()]]
        while (token := self._pop_token()) != end:
            if token == "&":
                rows[-1].append(self._parse_sequence())
            elif token.startswith("\\\\"):
                rows.append([self._parse_sequence()])
            else:
                raise UnknownLatexError(token)
        return rows[:-1] if rows[1:] and rows[-1] == [[]] else rows

    def _get_next_token(self) -> str:
        while self._tokens and self._tokens[-1] == " ":
            self._tokens.pop()
        return self._tokens[-1] if self._tokens else ""

    def _pop_token(self) -> str:
        return self._tokens.pop() if self._get_next_token() else ""

    def _require_token(self, allowed: set[str]) -> str:
        if (token := self._pop_token()) not in allowed:
            raise UnknownLatexError(token)
        return token

    def _parse_sequence(self, *extra_ends: str) -> list[Chunk]:
        chunks, ends = [], ("", "}", "&", r"\right", r"\middle", *extra_ends)
        while (token := self._get_next_token()) not in ends and not token.startswith(("\\\\", r"\end")):
            base = Chunk("{}", 0) if token in "^_'" else self._parse_number() or self._parse_atom()
            chunks.append(self._parse_scripts(base))
        return chunks

    def _parse_number(self) -> Chunk | None:
        """Parse consecutive digits as one chunk. (An argument without braces takes only one digit.)"""
        digits = ""
        while self._tokens and self._tokens[-1] in "0123456789.":
            digits += self._tokens.pop()
        return Chunk(digits, _LETTER_WIDTH * len(digits)) if digits else None

    def _parse_scripts(self, base: Chunk) -> Chunk:
        limits = self._pop_token() if self._get_next_token() in (r"\limits", r"\nolimits") else ""
        scripts: dict[str, Chunk] = {}
        primes = ""
        while self._get_next_token() == "'":
            primes += self._pop_token()
        while (sign := self._get_next_token()) in ("^", "_") and sign not in scripts:
            self._pop_token()
            scripts[sign] = self._parse_argument()
        if not scripts and not primes:
            return base
        tail = primes + "".join(f"{sign}{{{scripts[sign].latex}}}" for sign in sorted(scripts))
        script_width = max((script.width for script in scripts.values()), default=0)
        width = _SCRIPT_SCALE * script_width + 0.4 * len(primes)
        if base.latex in commands.LARGE_OPERATORS and "int" not in base.latex:
            width = max(width - base.width / 2, 0)
        parts: list[Chunk] = []
        if base.latex.startswith(r"\left"):
            *parts, delimiter = base.parts
            parts.append(Chunk(f"{{{delimiter.latex}}}{tail}", delimiter.width + width))
        if base.latex not in commands.LARGE_OPERATORS and not base.latex.startswith(_OPERATOR_COMMANDS):
            limits = ""
        head = f"{{{base.latex}}}" if base.latex in commands.SPACES else base.latex + limits
        return Chunk(head + tail, base.width + width, parts)

    def _parse_argument(self) -> Chunk:
        if self._get_next_token() != "{":
            return self._parse_atom()
        group = self._parse_atom()
        return group._replace(latex=group.latex[1:-1])

    def _parse_atom(self) -> Chunk:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise UnknownLatexError(f"The nesting depth exceeds {MAX_DEPTH}")
        chunk = self._parse_token(self._pop_token())
        self._depth -= 1
        return chunk

    def _parse_token(self, token: str) -> Chunk:
        if token == "{":
            inner = _join_chunks(self._parse_sequence())
            self._require_token({"}"})
            return inner._replace(latex=f"{{{inner.latex}}}")
        if token == r"\left":
            return self._parse_left_right()
        if token.startswith(r"\begin{"):
            return self._parse_environment(token)
        if token == r"\substack":
            self._require_token({"{"})
            body = self._join_table_rows("substack", self.parse_rows("}"))
            return Chunk(rf"\substack{{{body.latex}}}", body.width)
        if token in commands.SIZES:
            return Chunk(token + self._require_token(commands.DELIMITERS), _LETTER_WIDTH)
        if token in commands.WITH_TEXT:
            text = self._parse_text_group()
            words = [self._make_text_chunk(token, word) for word in re.findall(r"\s*\S+\s*", text)]
            return self._make_text_chunk(token, text)._replace(parts=words)
        if token in commands.WITH_TWO_ARGUMENTS:
            first, second = self._parse_argument(), self._parse_argument()
            latex = f"{token}{{{first.latex}}}{{{second.latex}}}"
            width = max(first.width, second.width) + (1.8 if "binom" in token else 0.4)
            quotient = [*_add_parentheses([first]), Chunk(r"\Big/", 1), *_add_parentheses([second])]
            return Chunk(latex, width, _add_parentheses(quotient) if token in _FRACTIONS else ())
        if token in commands.WITH_ONE_ARGUMENT:
            return self._parse_unary_command(token)
        return self._parse_symbol(token)

    def _parse_unary_command(self, name: str) -> Chunk:
        if name == r"\operatorname" and self._get_next_token() == "*":
            name += self._pop_token()
        if name == r"\sqrt" and self._get_next_token() == "[":
            self._pop_token()
            name += f"[{{{_join_chunks(self._parse_sequence(']')).latex}}}{self._require_token({']'})}"
        argument = self._parse_argument()
        if name == r"\mathbb" and argument.latex.isdigit():  # amssymb has blackboard capitals only
            name = r"\mathbf"
        is_word = re.fullmatch("[A-Za-z ]+", argument.latex)
        latex = argument.latex.replace(" ", "") if is_word else argument.latex
        margin = 4 if name == r"\pmod" else 1.2 if name.startswith((r"\sqrt", r"\x", r"\boxed")) else 0.1
        parts = _add_parentheses([argument], "^{1/2}") if name == r"\sqrt" else ()
        return Chunk(f"{name}{{{latex}}}", argument.width + margin, parts)

    def _parse_symbol(self, token: str) -> Chunk:
        if not token.isascii() and token in commands.map_characters_to_commands():
            token = commands.map_characters_to_commands()[token]
            if "{" in token:
                return Chunk(f"{{{token}}}", 1)
        elif token not in commands.SYMBOLS and not re.fullmatch(r"[A-Za-z0-9,;:!?*@]", token):
            raise UnknownLatexError(token)
        if token in commands.RELATIONS or token in commands.BINARY:
            return Chunk(token, 2.6 if "ong" in token or token in (r"\iff", r"\implies") else 1.4)
        if token in commands.LARGE_OPERATORS or token in commands.FUNCTIONS:
            return Chunk(token, 2.3)
        width = 0.5 if token in commands.DELIMITERS else _LETTER_WIDTH
        return Chunk(token, commands.SPACES.get(token, width))

    def _parse_left_right(self) -> Chunk:
        chunks, parts, side = [], [], r"\left"
        while True:
            delimiter = self._require_token(commands.DELIMITERS)
            size = {r"\left": r"\Bigl", r"\middle": r"\Bigm", r"\right": r"\Bigr"}[side]
            inner = [] if side == r"\right" else self._parse_sequence()
            chunks += [Chunk(side + delimiter, _LETTER_WIDTH), *inner]
            parts += [Chunk("{}" if delimiter == "." else size + delimiter, _LETTER_WIDTH), *inner]
            if side == r"\right":
                return _join_chunks(chunks)._replace(parts=parts)
            side = self._require_token({r"\middle", r"\right"})

    def _parse_environment(self, begin: str) -> Chunk:
        source_name = begin.removeprefix(r"\begin{").rstrip("*}")
        if (name := commands.ENVIRONMENTS.get(source_name)) is None:
            raise UnknownLatexError(begin)
        has_column_argument = source_name in ("array", "alignat", "alignedat")
        columns = re.findall("[lcr]", self._parse_text_group()) if has_column_argument else []
        rows = self.parse_rows(begin.replace("begin", "end", 1))
        if source_name == "eqnarray":
            rows = [[row[0], [chunk for cell in row[1:] for chunk in cell]] for row in rows]
        body, count = self._join_table_rows(name, rows), max(map(len, rows))
        layout = f"{{{''.join(columns)[:count].ljust(count, 'c')}}}" * (name == "array")
        latex = rf"\begin{{{name}}}{layout} {body.latex} \end{{{name}}}"
        return Chunk(latex, body.width + 1.5, _flatten_environment(name, rows))

    def _join_table_rows(self, name: str, rows: list[list[list[Chunk]]]) -> Chunk:
        count = max(map(len, rows))
        if count > (max_count := _MAX_COLUMNS.get(name, 10)):
            raise UnknownLatexError(f"{name} has {count} columns; the maximum is {max_count}")
        cells = [[_join_chunks(cell) for cell in row] for row in rows]
        width = sum(max(row[i].width for row in cells if row[i:]) + (count > 1) for i in range(count))
        texts = [" & ".join(cell.latex for cell in row) for row in cells]
        # TeX would parse a bracket or an asterisk at the start of a row as an option.
        return Chunk(r" \\ ".join("{}" * text.startswith(("[", "*")) + text for text in texts), width)

    def _parse_text_group(self) -> str:
        """Return the text between a pair of braces, which must contain no command."""
        self._require_token({"{"})
        characters, depth = list[str](), 1
        while self._tokens:
            token = self._tokens.pop()
            depth += (token == "{") - (token == "}")
            if not depth:
                return "".join(characters)
            if token not in ("{", "}"):
                if re.match(r"\\[A-Za-z\\]", token):
                    raise UnknownLatexError(token)
                characters.append(" " if token in commands.SPACES else token[-1])
        raise UnknownLatexError("A text group has no closing brace")

    def _make_text_chunk(self, command: str, words: str) -> Chunk:
        return Chunk(f"{command}{{{self._escape_text(words)}}}", 0.6 * len(words))
