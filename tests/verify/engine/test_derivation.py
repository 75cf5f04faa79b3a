"""Derivations as a user writes them: valid proofs, invalid proofs and invalid input."""

from dataclasses import replace

import pytest
import sympy

from theory import InputError
from verify import Claim, Derivation, Mutant, Vector, run_claim
from verify.proving.calculus import (
    Argument,
    E,
    Reason,
    Sum,
    binomial,
    by_hand,
    exp,
    facts,
    gaussian,
    identity,
    index,
    inverse,
    jensen,
    matrix,
    named,
    norm,
    one_term,
    random,
    scalar,
    size,
    size_of_sum,
    sqrt,
    substituted,
    summed,
    termwise,
    vector,
)

K, n = size("K"), size("n")
j, k = index("j", K), index("k", K)
x, y, A, a, b = vector("x", K), vector("y", K), matrix("A", K), scalar("a"), scalar("b")
X, Y = random("X"), random("Y")


def make_claim(write, name="mine.proof", terms=None, mutants=(), **options):
    return Claim(
        name,
        "A proof",
        terms=terms or {},
        mutants=mutants,
        checks=[Derivation("Proof", write, budget=90, **options)],
    )


def run_derivation(write, **options):
    return run_claim(make_claim(write, **options)).checks[0]


def make_proof(line, by=(), hypotheses=()):
    def write(proof):
        for hypothesis in hypotheses:
            proof.assume(hypothesis)
        proof.step(line, by=by)

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "by", "hypotheses"),
    [
        (norm(x + y) ** 2 + norm(x - y) ** 2 == 2 * norm(x) ** 2 + 2 * norm(y) ** 2, (), ()),
        ((A @ x) @ y == x @ (A.T @ y), (), ()),
        (Sum((A @ A.T)[j, j], j) == norm(A) ** 2, (), ()),
        (E((X - E(X)) ** 2) == E(X**2) - E(X) ** 2, (), ()),
        (E(X * random("Z", independent=True)) == E(X) * E(random("Z", independent=True)), (), ()),
        (norm(x + y, 1) <= norm(x, 1) + norm(y, 1), termwise(j), ()),
        (a * E(a <= X) <= E(X), termwise(E), [X >= 0]),
        (abs(E(X)) <= E(abs(X)), size_of_sum(X, E), ()),
        (abs(x[j]) <= norm(x), one_term(x[j] ** 2, j), ()),
        (E(X) ** 4 <= E(X**4), jensen(sympy.Symbol("t") ** 4, X), ()),
        (norm(x) == norm(y), substituted(x == y, norm), [x == y]),
        (norm(x / a) == norm(x) / a, (), [a > 0]),
    ],
)
def test_true_lines_are_proved(line, by, hypotheses):
    result = run_derivation(make_proof(line, by, hypotheses))
    assert (result.verdict, result.evidence) == ("pass", "proved"), result.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "by"),
    [
        (E(X * Y) == E(X) * E(Y), ()),
        (A @ x == A.T @ x, ()),
        (Sum(x[j] * y[j], j) == Sum(x) * Sum(y), ()),
        (norm(x, 1) <= norm(x), termwise(j)),
        (x[j] == x[k], ()),
        (norm(x) > 0, ()),
    ],
)
def test_false_lines_fail_with_a_counterexample(line, by):
    result = run_derivation(make_proof(line, by))
    assert result.verdict == "fail"
    assert result.counterexample.values


@pytest.mark.slow
def test_first_false_line_is_reported_and_true_conclusion_does_not_fail():
    def write(proof):
        proof.step(x @ y <= abs(x @ y))
        proof.then("<=", abs(Sum(x)) * abs(Sum(y)))
        proof.conclude(x @ y <= norm(x, 1) * norm(y, 1))

    result = run_derivation(write)
    assert (result.verdict, result.broken) == ("inconclusive", True)
    assert result.summary.startswith("The first wrong line is (2).")
    u, v = (result.counterexample.values[name] for name in "xy")
    assert abs(sum(p * q for p, q in zip(u, v, strict=True))) > abs(sum(u) * sum(v))


@pytest.mark.slow
@pytest.mark.parametrize("by", [None, by_hand])
def test_line_without_reason_has_numerical_evidence(by):
    result = run_derivation(make_proof(norm(x + y) <= norm(x) + norm(y), by))
    assert (result.verdict, result.evidence) == ("pass", "numerical")


def test_true_line_with_invalid_reason_marks_proof_broken():
    result = run_derivation(make_proof(norm(x, 1) >= norm(x), facts.triangle(x, y)))
    assert (result.verdict, result.broken, result.counterexample) == ("inconclusive", True, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [a / a == a / a, sqrt(a) ** 2 == a, inverse(A) == inverse(A), 0 * (1 / x) == 0]
)
def test_possibly_undefined_line_is_not_proved(line):
    result = run_derivation(make_proof(line))
    assert result.verdict == "inconclusive"
    assert "undefined" in result.summary


@pytest.mark.slow
def test_contradictory_hypotheses_are_inconclusive():
    result = run_derivation(make_proof(a == 7, hypotheses=[a > 1, a < 0]))
    assert (result.verdict, result.broken) == ("inconclusive", False)
    assert "No instance" in result.summary


@pytest.mark.slow
def test_draw_range_is_not_a_hypothesis():
    line, draw = norm(x) ** 2 <= K, {"x": Vector("K")}
    assert run_derivation(make_proof(line, termwise(j), [abs(x[j]) <= 1]), draw=draw).evidence == "proved"
    assert run_derivation(make_proof(line, termwise(j)), draw=draw).broken


def test_hypotheses_are_scoped_to_their_part():
    def write(proof, cites_inner_line):
        with proof.part("positive"):
            line = proof.step(1 / a > 0, by=proof.assume(a > 0))
        proof.step(a * (1 / a) == 1, by=[line] if cites_inner_line else [])

    assert run_derivation(write, terms={"cites_inner_line": False}).verdict == "inconclusive"
    assert "not in force" in run_derivation(write, terms={"cites_inner_line": True}).summary


@pytest.mark.slow
def test_true_mutant_is_unproved_and_false_mutant_fails():
    def write(proof, constant):
        proof.step(x @ y <= norm(x) * norm(y), by=facts.cauchy_schwarz(x, y))
        proof.then("<=", norm(x, 1) ** 2 * 0 + (norm(x) ** 2 + norm(y) ** 2) * constant)

    def write_norm_bound(proof, power):
        proof.step(norm(x) <= norm(x, power), by=[])

    [false_mutant] = run_claim(
        make_claim(write, terms={"constant": 0.5}, mutants=[Mutant("lower", constant=0.2)]), mutants=True
    ).mutants
    [true_mutant] = run_claim(
        make_claim(write_norm_bound, terms={"power": 2}, mutants=[Mutant("the 1-norm", power=1)]),
        mutants=True,
    ).mutants
    assert (false_mutant.verdict, true_mutant.verdict, true_mutant.unproved) == ("fail", "inconclusive", True)


BOUNDED = make_claim(make_proof(Sum(x) <= K * a, summed(x[j] <= a, j), [x[j] <= a]), "mine.bounded")
MEAN = make_claim(make_proof(E(a * X) == a * E(X)), "mine.mean")
SQUARE = make_claim(make_proof(E(X**2) >= 0), "mine.square")
GAUSSIAN = make_claim(
    make_proof(E(abs(x @ gaussian("g", K))) <= norm(x), facts.gaussian_sum(x, gaussian("g", K))),
    "mine.gaussian",
)


def run_with_citation(cited, line, hypotheses=(), **values):
    def write(proof):
        for hypothesis in hypotheses:
            proof.assume(hypothesis)
        proof.step(line, by=proof.cite(cited.id, **values))

    return run_claim(make_claim(write, cites=[cited]))


def test_citation_substitutes_terms_and_sizes():
    z = vector("z", n)
    result = run_with_citation(BOUNDED, Sum(-(z**2)) <= 0, K=n, x=-(z**2), a=0)
    assert (result.evidence, list(result.depends)) == ("proved", ["mine.bounded"])


def test_citation_requires_hypotheses_for_all_indices():
    """With a = x_j the hypothesis holds where the two indices are one, and no more."""
    assert run_with_citation(BOUNDED, Sum(x) <= K * x[j], a=x[j]).checks[0].verdict == "fail"
    result = run_with_citation(BOUNDED, Sum(x) <= K * norm(x) + abs(x[j]), a=x[j]).checks[0]
    assert "needs" in result.summary


@pytest.mark.parametrize(
    ("cited", "values", "message"),
    [
        (MEAN, {"a": Y}, "not independent"),
        (SQUARE, {"X": random("W", moments=1)}, "moments"),
        (GAUSSIAN, {"g": random("W", K)}, "law"),
        (BOUNDED, {"x": A}, "shape"),
        (BOUNDED, {"z": x}, "no variable"),
    ],
)
def test_inadmissible_citation_terms_are_rejected(cited, values, message):
    result = run_with_citation(cited, a == a, **values)
    assert result.verdict == "error"
    assert message in result.checks[0].summary


def test_evidence_is_limited_by_cited_claim():
    numerical_claim = make_claim(make_proof(norm(x) <= norm(x, 1), by_hand), "mine.tested")
    assert run_with_citation(numerical_claim, norm(y) <= norm(y, 1), x=y).evidence == "numerical"


@pytest.mark.parametrize(
    "build_invalid",
    [
        lambda: 0 <= a <= 1,
        lambda: x + vector("z", n),
        lambda: x[0],
        lambda: (x >= 0) | (y >= 0),
        lambda: E(random("W", moments=1) ** 2),
        lambda: E(exp(X)),
        lambda: E(1 / X),
        lambda: facts.gaussian_sum(gaussian("g", K), gaussian("g", K)),
        lambda: facts.exchangeable([gaussian("g", K)], lambda p, q, r: E(p * gaussian("g", K)[j])),
        lambda: identity(K - 1),
        lambda: sum(x),
        lambda: facts.neumann(x),
        lambda: facts.has_inverse(A, x),
        lambda: binomial("N", 1, x),
        lambda: E(exp(X) ** 0 * exp(X)),
        lambda: substituted(X == 1, lambda z: E(z * Y, z)),
        lambda: summed(Reason("a well-known bound", (K <= 4,))),
        lambda: Argument().step(K <= 4, by=Reason("a well-known bound", (K <= 4,))),
    ],
)
def test_invalid_terms_raise_input_error(build_invalid):
    with pytest.raises(InputError):
        build_invalid()


@pytest.mark.slow
@pytest.mark.parametrize("line", [E(gaussian("g", 1) ** 8) == 105, E(gaussian("g", 1) > 4) > 0])
def test_unsampled_tail_does_not_refute_true_line(line):
    assert run_derivation(make_proof(line, None)).verdict in ("pass", "inconclusive")


def test_underflow_does_not_refute_true_line():
    line = exp(-(a**2)) * exp(-(a**2)) > 0
    assert run_derivation(make_proof(line), draw={"a": 20.5}).evidence == "proved"


def test_citation_cache_is_not_reused_for_modified_claim():
    def write(proof, bound):
        proof.step(K <= K + bound, by=[])

    false_lemma = make_claim(write, "mine.lemma", terms={"bound": -1})
    assert run_with_citation(false_lemma, K <= K - 1).verdict != "pass"
    [check] = run_with_citation(replace(false_lemma, terms={"bound": 1}), norm(x) <= norm(x, 1)).checks
    assert check.broken


def test_ambiguous_name_is_rejected():
    assert "two meanings" in run_derivation(make_proof(named("a", b + 1) >= b + 0 * a)).summary
