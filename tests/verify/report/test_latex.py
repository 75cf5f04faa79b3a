"""report.tex and its parts, compiled by pdflatex."""

import random
import re
import shutil
import subprocess

import pytest

from verify import builtin_claims
from verify.report.markup import latex_commands, render_latex_prose
from verify.report.markup.formula_parser import split_formula
from verify.report.markup.latex import escape_latex, render_latex_math
from verify.report.markup.mathml import render_mathml
from verify.report.markup.prose import split_prose

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{amsmath,amssymb,booktabs,graphicx}"
TOKENS = r"""x y 1 { } { } ^ _ ' & \\ [ ] * \frac \sqrt \hat \left( \right) \middle| \sum \limits \text \not
    \, \displaystyle \mathbb \operatorname \substack \le - \big \begin{cases} \end{cases} \begin{aligned}
    \end{aligned} % # μ é \quad \dots \underbrace \mathop \pmod \boldsymbol \overset \phantom"""


def compile_latex(source, output_directory, cwd=None):
    """Compile `source` to test.pdf in `output_directory`, and return the log."""
    (path := output_directory / "test.tex").write_text(source, encoding="ascii")
    options = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
    command = ["pdflatex", *options, f"-output-directory={output_directory}", path]
    process = subprocess.run(command, cwd=cwd or output_directory, capture_output=True, timeout=300)
    assert process.returncode == 0, process.stdout.decode(errors="replace")[-1500:]
    return (output_directory / "test.log").read_text(errors="replace")


def build_document(parts, preamble=PREAMBLE):
    return preamble + "\\begin{document}\n" + "\n\n".join(parts) + "\n\\end{document}\n"


@pytest.mark.slow
@needs_tex
def test_report_compiles_without_overfull_boxes(report_directory, tmp_path):
    source = (report_directory / "report.tex").read_text(encoding="ascii")
    log = compile_latex(source, tmp_path, cwd=report_directory)
    assert "Missing character" not in log
    assert [size for size in re.findall(r"Overfull \\[hv]box \(([\d.]+)pt", log) if float(size) > 5] == []


@pytest.mark.slow
@needs_tex
@pytest.mark.parametrize("name", ["0.1.0/claims", "0.1.0/experiments"])
def test_tables_and_figures_fit_the_floats_of_another_document(write_sample, tmp_path, name):
    directory = write_sample(name)
    tables = [rf"\input{{tables/{path.name}}}" for path in directory.glob("tables/*")]
    figures = [
        rf"\includegraphics[width=\linewidth]{{figures/{p.name}}}" for p in directory.glob("figures/*.pdf")
    ]
    assert tables
    assert figures
    floats = [rf"\begin{{table}}{part}\caption{{Ours}}\end{{table}}\clearpage" for part in tables + figures]
    assert "Overfull" not in compile_latex(build_document(floats), tmp_path, directory)


@needs_tex
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_user_text_is_not_interpreted_as_latex(tmp_path):
    texts = [r"\input{absent}", "50%_of#a&b", "}{$x^$", "[1]<a>|b~", r"\end{document}", "^^5cdef"]
    formulas = [r"\input{absent}", r"\def\a{b}", r"\text{\input{absent}}", "x^", "a}", r"\nosuch", "^^5cdef"]
    parts = [*map(escape_latex, texts), *(render_latex_prose(f"${formula}$") for formula in formulas), "last"]
    compile_latex(build_document(parts, PREAMBLE + r"\usepackage[T1]{fontenc}\usepackage{lmodern}"), tmp_path)
    pdf_text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "test.pdf", "-"], text=True)
    assert pdf_text.split()[:-1] == [*texts, *formulas, "last"]


@pytest.mark.slow
@needs_tex
def test_all_rendered_latex_compiles(tmp_path):
    """Cover every supported command, many characters, and formulas of random tokens."""
    formulas = [f"a {symbol} b" for symbol in sorted(latex_commands.SYMBOLS)]
    formulas += [rf"\left{d} x \middle{d} \right{d} \bigl{d}" for d in sorted(latex_commands.DELIMITERS)]
    commands = latex_commands.WITH_ONE_ARGUMENT | latex_commands.WITH_TWO_ARGUMENTS | latex_commands.WITH_TEXT
    formulas += [f"{command}{{A}}{{b}}" for command in sorted(commands)]
    formulas += [rf"\begin{{{name}}}{{c}} [a \\ [b \end{{{name}}}" for name in latex_commands.ENVIRONMENTS]
    assert not [formula for formula in formulas if "texttt{\\textb" in render_latex_math(formula)]

    tokens = TOKENS.split()
    rng = random.Random(0)
    random_formulas = [" ".join(rng.choices(tokens, k=rng.randint(1, 7))) for _ in range(6000)]
    accepted = [formula for formula in random_formulas if "texttt" not in render_latex_math(formula)]
    assert len(accepted) > 500
    formulas += accepted + random_formulas[:200]
    parts = [render_latex_math(formula, rng.choice(["inline", "block"])) for formula in formulas]
    characters = [*range(0x20, 0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600, 0xD800]
    parts += [escape_latex(chr(code)) for code in characters]
    compile_latex(build_document(parts), tmp_path)


def test_catalogue_formulas_use_only_supported_commands():
    for claim in builtin_claims():
        for prose in (claim.statement, claim.by_hand, *claim.hypotheses, *claim.notes, *claim.slips):
            formulas = [segment for kind, segment in split_prose(prose) if kind in ("inline", "block")]
            assert all(map(split_formula, formulas))


def test_splitting_a_long_formula_preserves_every_token():
    terms = [rf"a_{{{i}}} x" for i in range(40)]
    [line] = split_formula(rf"\left( {' - '.join(terms)} \right)^2 = -1")
    chunks = [chunk.latex.removeprefix("{} ") for group in line for chunk in group]
    assert len(chunks) > 20
    assert " ".join(chunks) == rf"\Bigl( {' - '.join(terms)} {{\Bigr)}}^{{2}} = - 1"


def test_every_supported_symbol_converts_to_mathml():
    assert [symbol for symbol in latex_commands.SYMBOLS if "<code" in render_mathml(f"a {symbol} b")] == []
