"""Unproved lines: the search refutes false ones, and rounding never refutes a true one."""

import math
from fractions import Fraction

import numpy as np
import pytest

from verify import Claim, Derivation, Dictionary, Integer, Mutant, run_claim
from verify.engine.checks import derivation
from verify.proving.calculus import (
    E,
    Sum,
    bernoulli_support,
    binomial,
    by_hand,
    exp,
    gamma,
    gaussian,
    implies,
    index,
    log,
    matrix,
    maximum,
    norm,
    pi,
    random,
    scalar,
    sin,
    size,
    sqrt,
    vector,
)
from verify.proving.calculus.falsification.evaluator import Evaluator
from verify.proving.calculus.language.terms import as_term

K, n = size("K"), size("n")
i, j = index("i", n), index("j", K)
x, y, a, b, t = vector("x", K), vector("y", K), scalar("a"), scalar("b"), scalar("t")
Y, Z = random("Y", bounded=True), random("Z", n, bounded=True)
CENTRED = [abs(Z[i]) <= 1, E(Z[i]) == 0, t > 0]
X, w, beta, fit, lam = matrix("X", n, K), vector("w", n), vector("beta", K), vector("fit", K), scalar("lam")
error = X @ (fit - beta)
LASSO = [
    lam >= 2 * maximum(abs(X.T @ w)) / n,
    norm(error) ** 2 / n <= 2 * (w @ error) / n + 2 * lam * (norm(beta, 1) - norm(fit, 1)),
]


def check_line(line, hypotheses=(), by=by_hand, **options):
    def write(proof):
        for hypothesis in hypotheses:
            proof.assume(hypothesis)
        proof.step(line, by=by)

    return run_claim(Claim("mine.line", "A line", checks=[Derivation("Proof", write, **options)])).checks[0]


def find_counterexample(line, hypotheses=(), **options):
    """Return the values of the counterexample, as arrays of exact fractions."""
    result = check_line(line, hypotheses, **options)
    assert result.verdict == "fail", result.summary
    to_fractions = np.vectorize(Fraction, otypes=[object])
    return {name: to_fractions(value)[()] for name, value in result.counterexample.values.items()}


def test_bound_valid_up_to_size_four_is_refuted_at_five():
    values = find_counterexample(norm(x, 1) <= 2 * norm(x))
    assert values["K"] == 5
    assert abs(values["x"]).sum() ** 2 > 4 * (values["x"] ** 2).sum()


@pytest.mark.slow
def test_hoeffding_with_a_wrong_constant_is_refuted_by_a_centred_law():
    values = find_counterexample(E(Sum(Z) >= t) <= exp(-100 * t**2 / n), CENTRED)
    outcomes, level = values["Z"], values["t"]
    assert level > 0
    assert abs(outcomes).max() <= 1
    assert abs(outcomes.sum(axis=0)).max() < 1e-13
    assert np.mean(outcomes.sum(axis=1) >= level) > math.exp(-100 * level**2 / values["n"])


@pytest.mark.slow
def test_lasso_bound_with_a_wrong_constant_is_refuted_under_its_hypotheses():
    values = find_counterexample(norm(error) ** 2 / n <= 2 * lam * norm(beta, 1), LASSO)
    design, noise, truth, estimate, penalty, count = (
        values[x] for x in ("X", "w", "beta", "fit", "lam", "n")
    )
    residual = design @ (estimate - truth)
    gain = 2 * noise @ residual / count + 2 * penalty * (abs(truth).sum() - abs(estimate).sum())
    assert penalty >= 2 * abs(design.T @ noise).max() / count - Fraction(1, 10**13)
    assert 2 * penalty * abs(truth).sum() < residual @ residual / count <= gain + Fraction(1, 10**13)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "hypotheses"),
    [
        (norm(x, 1) <= sqrt(K) * norm(x), []),
        (E(Sum(Z) >= t) <= exp(-(t**2) / (2 * n**2)), CENTRED),  # the entries of Z may be dependent
        (norm(error) ** 2 / n <= 3 * lam * norm(beta, 1), LASSO),
    ],
)
def test_bounds_with_correct_constants_pass(line, hypotheses):
    result = check_line(line, hypotheses, budget=300)
    assert (result.verdict, result.evidence) == ("pass", "numerical")


@pytest.mark.slow
def test_condition_of_an_implication_is_solved():
    values = find_counterexample(implies(a**2 + b**2 == 3, a + b <= 2))
    assert abs(values["a"] ** 2 + values["b"] ** 2 - 3) < 1e-13
    assert values["a"] + values["b"] > 2
    assert abs(find_counterexample(a**2 != 3)["a"] ** 2 - 3) < 1e-13


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "hypotheses", "label"),
    [
        (norm(x, 1) <= a, [a > 0, norm(x) <= 0], "2"),
        (E(Y**3) == 1, [E(Y) == 1, E(Y**2) == 1], "2"),
        (norm(x, 1) <= norm(x), [K < 2, x >= 0], "1"),
        (norm(x, 1) <= 1, [K >= 30, x >= 0, Sum(x) <= 0], "3"),
    ],
)
def test_line_tested_only_on_degenerate_instances_is_inconclusive(line, hypotheses, label):
    result = check_line(line, hypotheses, budget=60)
    assert result.verdict == "inconclusive"
    assert "degenerate" in result.summary
    assert f"hypothesis ({label})" in result.summary


def test_small_budget_does_not_make_the_instances_degenerate():
    assert check_line(norm(error) <= norm(X) * norm(fit - beta), budget=1).verdict == "pass"


def test_proved_line_may_have_only_degenerate_instances():
    assert check_line(norm(x) ** 2 <= 1, [norm(x) <= 0], by=()).evidence == "proved"


@pytest.mark.slow
def test_unsatisfiable_hypothesis_is_reported():
    result = check_line(a == 7, [b > 0, a**2 < 0, t > 0])
    assert result.verdict == "inconclusive"
    assert "hypothesis (2)" in result.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "hypothesis"),
    [
        (a == 1, a * a - 2 * a + 1 == 0),
        (a == b, a * a - 2 * a * b + b * b <= 0),
        (a == 1, a**4 - 4 * a**3 + 6 * a**2 - 4 * a + 1 == 0),
        (b == 0, 1 + b * exp(-a) == 1),
        (b <= 0, a + b <= a),
        (x * (y @ y) == y * (x @ y), (x @ y) ** 2 == (x @ x) * (y @ y)),
    ],
)
def test_hypothesis_satisfied_only_by_rounding_gives_no_counterexample(line, hypothesis):
    assert check_line(line, [hypothesis], budget=200).counterexample is None


RARE_COUNT = binomial("N", 200, "1/100")
INEXACT_INTEGER, NEARLY_ONE = as_term(2**53 + 1), as_term("0." + "9" * 30)


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        E(RARE_COUNT == 200) > 0,
        E(binomial("N", 2000, "1/2")) == 1000,
        E(binomial("N", 2000, "1/2") == 0) > 0,
        E(Sum(bernoulli_support("xi", 4, 1e-100)) == 4) > 0,
        E(binomial("N", 3, NEARLY_ONE) == 0) > 0,
        E(RARE_COUNT == 150) * as_term(10) ** 60 * as_term(10) ** 60 > 0,
        INEXACT_INTEGER - 2**53 == 1,
        NEARLY_ONE < 1,
        as_term(Fraction(1, 10**400)) > 0,
        as_term(10**400) > 10**399,
        as_term(2**26) * 2**27 + 1 > as_term(2**26) * 2**27,
        sqrt(2**52 + 1) > 2**26,
        sin(122925461) < 1,
        log(exp(-800)) < -799,
        1 / (exp(400) * exp(400)) > 0,
        gamma(200) / gamma(199) == 199,
    ],
    ids=str,
)
def test_underflow_overflow_and_rounding_refute_no_true_line(line):
    assert check_line(line, budget=5).verdict in ("pass", "inconclusive")


@pytest.mark.parametrize(
    "line", [E(RARE_COUNT == 200) == 0, E(RARE_COUNT == 200) <= 0, exp(800 + norm(x)) <= exp(799 + norm(x))]
)
def test_line_that_floats_cannot_decide_does_not_pass(line):
    result = check_line(line, budget=5)
    assert result.verdict == "inconclusive"
    assert "Underflow or overflow" in result.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ((3 * a - 1) ** 2 > 0, "1/3"),
        ((a - pi) ** 2 > 0, "pi"),
        (exp(a) - 2 * a > 2 - 2 * log(2), "log(2)"),
    ],
)
def test_scalar_line_is_refuted_at_an_exact_tie(line, expected, monkeypatch):
    monkeypatch.setattr(derivation, "COUNTEREXAMPLE_TIMEOUT", 120)
    result = check_line(line, budget=20)
    assert (result.verdict, result.counterexample.values) == ("fail", {"a": expected})
    left, right = map(float, result.counterexample.sides.values())
    assert left == pytest.approx(right)


def test_scalar_line_beyond_the_range_of_floats_is_refuted(monkeypatch):
    monkeypatch.setattr(derivation, "COUNTEREXAMPLE_TIMEOUT", 120)
    result = check_line(exp(800) <= exp(799), budget=5)
    assert result.verdict == "fail"
    assert result.counterexample.sides["left side"].endswith("e+347")


def test_opaque_terms_give_no_spurious_counterexample():
    assert check_line(a * norm(x) <= a * norm(x, 1), [a > 0], budget=20).verdict == "pass"


@pytest.mark.parametrize(
    ("line", "hypotheses"), [(Sum(exp(x)) > K + Sum(x), []), (Sum(x**a) > K + a * Sum(log(x)), [x > 0])]
)
def test_strict_line_is_refuted_where_a_power_is_exactly_one(line, hypotheses):
    assert check_line(line, hypotheses).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "hypotheses"),
    [(E(RARE_COUNT <= 200) < 1, []), (-Sum(x * log(x)) < log(K), [x > 0, Sum(x) == 1, K >= 2])],
)
def test_strict_line_that_ties_at_a_simple_instance_is_inconclusive(line, hypotheses):
    result = check_line(line, hypotheses, budget=400)
    assert result.verdict == "inconclusive"
    assert "exactly equal" in result.summary


@pytest.mark.slow
def test_strict_line_that_ties_only_in_a_limit_passes():
    assert check_line(Sum(exp(x)) > K + Sum(x), [x > 0], budget=200).verdict == "pass"


def test_outcome_whose_weight_underflows_is_still_possible():
    assert check_line(RARE_COUNT < 200, budget=5).verdict == "fail"


@pytest.mark.parametrize(
    ("trials", "p"), [(7, "1/3"), (200, "1/100"), (1500, "999/1000"), (4, "1"), (4, "0")]
)
def test_binomial_probabilities_enclose_the_exact_ones(trials, p):
    for count in (0, 1, trials // 2, trials):
        exact = math.comb(trials, count) * Fraction(p) ** count * (1 - Fraction(p)) ** (trials - count)
        midpoint, radius, _ = Evaluator(None).evaluate_node(E(binomial("N", trials, p) == count).node)
        assert abs(Fraction(float(midpoint)) - exact) <= radius <= 1e-8 * exact + 1e-280


@pytest.mark.slow
def test_bound_on_gaussian_sample_is_not_a_counterexample():
    assert check_line(a >= 100, [abs(gaussian("g", 1)) <= a], budget=20).verdict == "inconclusive"


@pytest.mark.slow
def test_hypotheses_are_solved_around_the_variables_in_draw():
    D = matrix("D", K)
    draw = {"D": Dictionary("K"), "K": Integer(2, 3), "b": lambda a: 2 * a}
    values = find_counterexample(norm(x) <= 2 + b - 2 * a, [norm(D @ x) == 1], draw=draw)
    assert values["K"] in (2, 3)
    assert values["b"] == 2 * values["a"]
    assert np.allclose((values["D"] ** 2).sum(axis=0).astype(float), 1)
    assert abs(((values["D"] @ values["x"]) ** 2).sum() - 1) < 1e-9


@pytest.mark.slow
def test_mutant_of_unproved_line_is_searched():
    def write(proof, constant):
        proof.step(norm(x, 1) <= constant * norm(x), by=by_hand)

    checks, mutants = [Derivation("Proof", write, budget=100)], [Mutant("No size", constant=3)]
    claim = Claim("mine.norms", "Norms", terms={"constant": K}, checks=checks, mutants=mutants)
    assert run_claim(claim, mutants=True).mutants[0].verdict == "fail"
