"""A report prints the statement that was checked: ambiguous notation is marked or rejected."""

import re

import numpy as np
import pytest
import sympy

from theory import InputError
from verify import Claim, Derivation, run_claim
from verify.proving.calculus import (
    Argument,
    E,
    Sum,
    array,
    delta,
    exp,
    identity,
    index,
    inverse,
    matrix,
    maximum,
    named,
    norm,
    pi,
    random,
    scalar,
    size,
    sqrt,
    vector,
)
from verify.proving.calculus.falsification.evaluator import Evaluator
from verify.proving.calculus.language.terms import as_term

K = size("K")
j, k, other_j = index("j", K), index("k", K), index("j", K)
x, y, A, B, a = vector("x", K), vector("y", K), matrix("A", K), matrix("B", K), scalar("a")
X, Y, V = random("X"), random("Y"), random("V", K)
u, v = sympy.symbols("u v")


def check_line(line):
    check = Derivation("Proof", lambda proof: proof.step(line, by=()))
    return run_claim(Claim("mine.line", "A line", checks=[check])).checks[0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (A**2 >= 0, r"{A}^{\circ 2} \ge 0 \text{ in every entry}"),
        (A**-1, r"{A}^{\circ (-1)}"),
        (inverse(A), r"{A}^{-1}"),
        (2**A, r"{2}^{\circ A}"),
        (exp(A), r"\exp(A)_{\circ}"),
        (sqrt(A), r"\sqrt{A}_{\circ}"),
        (abs(A), r"|A|_{\circ}"),
        (1 / A, r"1 \oslash A"),
        (A + a, r"A + a\,\mathbf{1}\mathbf{1}^{T}"),
        (A - x, r"A - \mathbf{1} {x}^{T}"),
        (A * x, r"A \circ (\mathbf{1} {x}^{T})"),
        ((A @ B) * A, r"(A B) \circ A"),
        (A == 1, r"A = 1 \text{ in every entry}"),
        (x != y, r"x \ne y \text{ in every entry}"),
        (x @ A, r"{A}^{T} x"),
        (x * y.T, r"x \circ y"),
        (norm(A, 1), r"\|A\|_{1,1}"),
        (norm(x != 0, 1), r"\|\mathbf{1}_{\circ}(x \ne 0)\|_1"),
        (E(V == 0), r"\mathbb{E}[\mathbf{1}_{\circ}(V = 0)]"),
        (E(X * Y, X), r"\mathbb{E}_{X, Y}[X\,Y]"),
        (Sum(x * y[j]), r"\sum_{\text{entries}} (x\,y_{j})"),
        (Sum(a, j), r"\sum_{j \le K} a"),
        (a + Sum(x[j], j) + y[j], r"(a + \sum_{j} x_{j}) + y_{j}"),
        (maximum(x[j], j) * y[j], r"(\max_{j} x_{j})\,y_{j}"),
        (identity(3), "I_{3}"),
        (2 * as_term("1/2"), r"2 \cdot \frac{1}{2}"),
        (2 * 3**a, r"2 \cdot {3}^{a}"),
        (a * 1e-7, r"a \cdot 1 \cdot 10^{-7}"),
        (2 ** (a > 0), r"{2}^{\mathbf{1}(a > 0)}"),
        (2 * named("a + 1", a + 1), r"2\,(a + 1)"),
        (delta(index("mu", K), k), r"\delta_{\mu,k}"),
        (Argument().formula(u * v, u=A, v=B), r"A \circ B"),
        (Argument().formula(sympy.exp(u), u=A), r"\exp(A)_{\circ}"),
    ],
    ids=str,
)
def test_term_has_unambiguous_latex(value, expected):
    assert re.sub(r"\\left|\\right", "", value.latex) == expected


@pytest.mark.parametrize(
    "build_invalid",
    [
        lambda: Sum(x[j] * y[j]),
        lambda: maximum(x[j]),
        lambda: Sum(x[j], j, j),
        lambda: Sum(x[j], other_j),
        lambda: Sum(x[j] * y[other_j], j, other_j),
        lambda: maximum(x[j], other_j),
        lambda: array(x[j], other_j),
        lambda: Argument().assume(x[j] <= y[other_j]),
    ],
)
def test_ambiguous_indices_are_rejected(build_invalid):
    with pytest.raises(InputError, match="indices"):
        build_invalid()


@pytest.mark.parametrize(
    "line",
    [
        Sum(scalar("j") * x[j], j) == scalar("j") * Sum(x),
        a == scalar("a", latex="b"),
        a + scalar("b", latex="a") > a - 1 + scalar("b", latex="a"),
        scalar("x1") + scalar("x_1") == scalar("x_1") + scalar("x1"),
        Sum(scalar("x_j") + 0 * x[j], j) == K * scalar("x_j"),
        pi + scalar("pi") > scalar("pi"),
    ],
    ids=str,
)
def test_symbols_with_equal_latex_are_rejected(line):
    result = check_line(line)
    assert result.verdict == "error"
    assert "two meanings" in result.summary


def test_separate_sums_can_share_index_name():
    assert check_line(Sum(x[j], j) == Sum(x[other_j], other_j)).evidence == "proved"


def draw_term(rng, depth):
    if not depth:
        return [A, B, x, a, as_term(2), as_term("1/2"), x[j], A[j, k], A[:, j]][rng.integers(9)]
    left, right = draw_term(rng, depth - 1), draw_term(rng, rng.integers(depth))
    operations = [
        lambda: left + right,
        lambda: left - right,
        lambda: left * right,
        lambda: left @ right,
        lambda: left**2,
        lambda: Sum(left),
        lambda: Sum(left, j),
        lambda: maximum(left, j),
        lambda: left.T,
    ]
    try:
        return operations[rng.integers(len(operations))]()
    except InputError:
        return left


@pytest.mark.slow
def test_terms_with_equal_latex_have_equal_values():
    rng, entries_by_latex, repeat_count = np.random.default_rng(0), {}, 0
    values = {"K": 3, "a": 0.7, "x": rng.normal(size=3), "A": rng.normal(size=(3, 3)), "B": np.tri(3) - 0.3}
    evaluator = Evaluator(lambda variable: np.asarray(values[variable.name], float))
    for _ in range(2000):
        value = draw_term(rng, rng.integers(1, 4))
        latex = re.sub(r"\\,|\s", "", value.latex)
        entries = np.sort(evaluator.evaluate_node(value.node).midpoint, axis=None)
        repeat_count += latex in entries_by_latex
        assert entries_by_latex.setdefault(latex, entries) == pytest.approx(entries), value.latex
    assert repeat_count > 400
