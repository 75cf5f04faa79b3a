"""The LaTeX that a formula may use: mathematics from LaTeX itself, amsmath and amssymb, and nothing else.

None of these commands reads a file, defines a macro or has an effect outside its formula.
"""

import functools

from latex2mathml.symbols_parser import convert_symbol


def _parse_commands(names: str) -> set[str]:
    return {f"\\{name}" for name in names.split()}


RELATIONS = {*"=<>"} | _parse_commands(
    """le leq ge geq ne neq leqslant geqslant lesssim gtrsim ll gg approx sim simeq cong equiv propto asymp
    doteq triangleq prec succ preceq succeq in ni notin subset supset subseteq supseteq subsetneq supsetneq
    nleq ngeq nless ngtr nsubseteq mid nmid parallel perp models vdash to gets mapsto longmapsto rightarrow
    leftarrow leftrightarrow Rightarrow Leftarrow Leftrightarrow longrightarrow longleftarrow Longrightarrow
    Longleftarrow Longleftrightarrow implies impliedby iff uparrow downarrow nearrow searrow hookrightarrow
    rightharpoonup rightsquigarrow therefore"""
)
BINARY = {*"+-"} | _parse_commands(
    """pm mp times cdot div ast star circ bullet oplus ominus otimes odot oslash cup cap sqcup setminus wedge
    vee land lor bmod"""
)
LARGE_OPERATORS = _parse_commands(
    """sum prod coprod bigcup bigcap bigoplus bigotimes bigvee bigwedge int iint iiint oint lim liminf limsup
    max min sup inf det gcd Pr"""
)
FUNCTIONS = _parse_commands(
    "exp log ln lg sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth arg deg dim ker hom"
)
OPENING = {*"([", r"\{"} | _parse_commands("langle lceil lfloor lvert lVert lbrace lbrack")
DELIMITERS = OPENING | {*")]|/.", r"\}", r"\|"}
DELIMITERS |= _parse_commands("rangle rceil rfloor rvert rVert rbrace rbrack vert Vert backslash")
SPACES = {r"\,": 0.2, r"\:": 0.25, r"\;": 0.3, r"\!": 0, "\\ ": 0.35, "~": 0.35, r"\quad": 1, r"\qquad": 2}
SPACES |= dict.fromkeys(_parse_commands("displaystyle textstyle scriptstyle"), 0)
"""The width of each spacing command, in ems."""
LETTERS = {r"\%", r"\#", r"\&", r"\_", r"\$"} | _parse_commands(
    """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi
    pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi
    Sigma Upsilon Phi Psi Omega ell hbar imath jmath aleph wp Re Im infty partial nabla forall exists nexists
    neg lnot not emptyset varnothing top bot prime dagger ddagger angle triangle square blacksquare Box surd
    sharp flat colon dots ldots cdots vdots ddots dotsc dotsb checkmark complement intercal"""
)
SYMBOLS = RELATIONS | BINARY | LARGE_OPERATORS | FUNCTIONS | DELIMITERS | LETTERS | set(SPACES)

SIZES = _parse_commands(
    " ".join(size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m"))
)
WITH_ONE_ARGUMENT = _parse_commands(
    """mathbb mathbf mathcal mathfrak mathit mathrm mathsf mathtt boldsymbol operatorname mathop mathrel
    mathbin hat widehat tilde widetilde bar overline underline vec dot ddot check breve acute grave mathring
    overrightarrow underbrace overbrace sqrt boxed phantom pmod xrightarrow xleftarrow"""
)
WITH_TWO_ARGUMENTS = _parse_commands("frac dfrac tfrac cfrac binom dbinom tbinom overset underset stackrel")
WITH_TEXT = _parse_commands("text textrm textit textbf textsf texttt mbox")

ALIASES = {
    r"\lt": "<",
    r"\gt": ">",
    r"\bm": r"\boldsymbol",
    r"\mathscr": r"\mathcal",
    r"\mathbbm": r"\mathbb",
    r"\mathds": r"\mathbb",
    r"\textnormal": r"\text",
    r"\emph": r"\textit",
    r"\nonumber": " ",
    r"\notag": " ",
    **dict(zip((r"\C", r"\N", r"\Q", r"\R", r"\Z"), "ℂℕℚℝℤ", strict=True)),
    "−": "-",
    "′": "'",
    "·": r"\cdot",
}
ENVIRONMENTS = {
    **dict.fromkeys(("aligned", "align", "alignedat", "alignat", "split", "eqnarray"), "aligned"),
    **dict.fromkeys(("gathered", "gather", "multline", "equation"), "gathered"),
    **{name: name for name in ("matrix", "pmatrix", "bmatrix", "Bmatrix", "vmatrix", "Vmatrix")},
    **{name: name for name in ("smallmatrix", "array", "cases")},
}
"""The environment that replaces each one inside a formula."""


@functools.cache
def map_characters_to_commands() -> dict[str, str]:
    r"""Return the LaTeX command for each Unicode mathematical character.

    >>> map_characters_to_commands()["≤"], map_characters_to_commands()["μ"]
    ('\\leq', '\\mu')
    """
    codes = {command: convert_symbol(command) for command in sorted(SYMBOLS - set(SPACES))}
    commands = {chr(int(code, 16)): command for command, code in codes.items() if code}
    commands |= {char: rf"\mathbb{{{letter}}}" for char, letter in zip("ℂℕℙℚℝℤ𝔼", "CNPQRZE", strict=True)}
    return commands | {"‖": r"\|", "−": "-", "√": r"\surd", "′": "{}'", "″": "{}''", "·": r"\cdot"}
