"""Each kind of check, on statements whose truth is known."""

from fractions import Fraction

import flint
import numpy as np
import pytest
from numpy.linalg import norm
from sympy import Rational, pi, sqrt, symbols

from numerics import estimate_seminorm
from theory import Bracket, SparseLaplace, Verdict
from verify import (
    Boundary,
    Choice,
    Claim,
    Dictionary,
    Equality,
    Exact,
    Expectation,
    Frequency,
    Inequality,
    Integer,
    Matrix,
    Real,
    Trend,
    Vector,
    grid,
    run_claim,
)

K, s, x = symbols("K s x")
UNIT = {"x": Real(0, 1)}
VECTORS = {"K": Integer(1, 12), "z": Vector("K")}


def run_check(check, seed=0):
    return run_claim(Claim("test", "test", checks=[check]), seed=seed).checks[0]


def make_bracket(lower, upper):
    return Bracket.between(lower, upper, method="test")


def draw_half_normal(draws, rng):
    return abs(rng.standard_normal(draws))


def is_below_one(x, rng):
    return x + 0.05 * rng.normal() < 1


def draw_mean(n, rng):
    return rng.normal(size=n).mean()


CHECKS = [
    ("pass certified", Exact("1e-40 apart", sqrt(2), "<", sqrt(2 + Rational(1, 10**40)))),
    ("fail certified", Exact("no tolerance", 1 + Fraction(1, 10**40), "<=", 1)),
    ("pass certified", Exact("equal radicals", sqrt(3 + 2 * sqrt(2)) ** 2, "==", (1 + sqrt(2)) ** 2)),
    ("pass certified", Exact("text is exact", lambda x: 3 * x, "==", 1, cases=[{"x": "1/3"}])),
    ("pass certified", Exact("a ball", lambda: flint.arb.pi(), ">", 3)),
    ("pass numerical", Exact("a float side", 1.5, "<", pi)),
    ("inconclusive numerical", Exact("equal balls", lambda: flint.arb.pi(), "==", pi)),
    ("pass numerical", Inequality("rounding", 0.1 + 0.2, "<=", 0.3)),
    ("pass numerical", Inequality("infinity", 1.0, "<", make_bracket(2, np.inf))),
    ("inconclusive numerical", Inequality("the midpoint would pass", make_bracket(0, 1.1), "<=", 1)),
    ("inconclusive numerical", Inequality("the midpoint would fail", make_bracket(0.9, 2), "<=", 1)),
    ("inconclusive numerical", Inequality("a tie", 1.0, "<", 1.0)),
    ("inconclusive None", Inequality("vacuous", x, "<=", 0, over=UNIT, given=lambda x: x > 2, budget=30)),
    ("pass numerical", Inequality("noise", lambda x: (1e9 + x) - 1e9, "<=", "x", over=UNIT, budget=300)),
    ("error None", Inequality("nan", np.nan, "<=", 1)),
    ("error None", Inequality("shapes", np.ones(2), "<=", np.ones(3))),
    ("error None", Inequality("transposed", np.ones((2, 3)), "<=", np.ones((3, 2)))),
    ("inconclusive None", Inequality("not sharp is false", 1, "<=", 0, given=Verdict.NOT_SHARP)),
    ("fail numerical", Inequality("sharp is true", 1, "<=", 0, given=Verdict.SHARP)),
    ("fail numerical", Inequality("one entry", np.array([0, 2.0, 0]), "<=", 1)),
    ("pass numerical", Equality("routes", {"a": lambda z: z @ z, "b": lambda z: norm(z) ** 2}, over=VECTORS)),
    ("fail numerical", Equality("a third route", {"a": 1.0, "b": 1.0, "c": 1.00001})),
    ("inconclusive numerical", Equality("wide", {"a": make_bracket(0.9, 1.1), "b": 1})),
    ("inconclusive numerical", Equality("undecided", {"a": lambda: Verdict.UNDECIDED, "b": True})),
    ("pass statistical", Expectation("mean", sqrt(2 / pi), draw_half_normal)),
    ("fail statistical", Expectation("5% out", 1.05 * sqrt(2 / pi), draw_half_normal)),
    ("pass statistical", Expectation("one side", 0.5, draw_half_normal, relation=">=")),
    ("inconclusive statistical", Expectation("no power", sqrt(2 / pi), draw_half_normal, gap=1e-4)),
    ("inconclusive statistical", Expectation("rare", 1e-9, lambda draws, rng: rng.random(draws) < 1e-9)),
    ("error None", Expectation("no scale", 0, lambda draws, rng: rng.normal(size=draws))),
    ("pass statistical", Frequency("coin", lambda draws, rng: rng.random(draws) < 0.3, "==", 0.3)),
    ("fail statistical", Frequency("wrong coin", lambda rng: rng.random() < 0.3, ">=", 0.45)),
    ("fail statistical", Frequency("never", lambda rng: rng.random() < 0.4, "<=", 0)),
    ("inconclusive statistical", Frequency("undecided", lambda: Verdict.UNDECIDED, ">=", 0.9, gap=0.3)),
    ("error None", Frequency("not an event", lambda rng: rng.random(), ">=", 0.5)),
    ("pass numerical", Boundary("right", "x", 1 / sqrt(s), lambda x, s: s * x * x < 1, cases=grid(s=[2, 3]))),
    ("error None", Boundary("a number is not a truth value", "x", 1, lambda x: x)),
    ("error None", Boundary("no scale", "x", 0, lambda x: x < 0)),
    ("pass numerical", Equality("a verdict is not a name", {"a": Verdict.SHARP, "b": True})),
    ("pass certified", Exact("a number is not a name", Rational(6, 5), "==", "6/5")),
    ("fail numerical", Boundary("too high", "x", 1.05, lambda x: x < 1)),
    ("fail numerical", Boundary("too low", "x", 0.95, lambda x: x < 1)),
    ("pass numerical", Boundary("sufficient", "x", 0.95, lambda x: x < 1, converse=False)),
    ("pass numerical", Boundary("above", "x", -1, lambda x: x > -1, inside="above")),
    ("pass statistical", Boundary("simulated", "x", 1, is_below_one, margin=0.1)),
    ("fail statistical", Boundary("simulated, too high", "x", 1.3, is_below_one, margin=0.1)),
    ("pass numerical", Trend("limit", 1 / K, 0, "K", [10, 100])),
    ("fail numerical", Trend("another limit", 1 / K, 1, "K", [10, 100])),
    ("pass statistical", Trend("large numbers", draw_mean, 0, "n", [2, 2000])),
    ("fail statistical", Trend("another mean", draw_mean, 1, "n", [20, 2000])),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expected", "check"), CHECKS, ids=[f"{type(c).__name__}: {c.title}" for _, c in CHECKS]
)
def test_check_returns_expected_verdict_and_evidence(expected, check):
    result = run_check(check)
    assert f"{result.verdict} {result.evidence}" == expected, result.summary


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_optimizer_finds_narrow_violation(seed):
    """Cauchy-Schwarz is tight only along one direction of six dimensions."""
    a = np.array([3, -1, 4, 1, -5, 9]) / 9

    def check_bound(constant):
        right = lambda z: constant * norm(a) * norm(z)  # noqa: E731
        return run_check(Inequality("bound", lambda z: a @ z, "<=", right, over={"z": Vector(6)}), seed)

    assert check_bound(2).tightest == pytest.approx(0.5, abs=1e-4)
    assert check_bound(0.999).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_counterexample_is_shrunk_and_certified(seed):
    check = Inequality("false", lambda z: sum(abs(z)), "<=", lambda z: 3 * sqrt(z @ z) / 2, over=VECTORS)
    result = run_check(check, seed)
    values = result.counterexample.values
    assert (result.evidence, values["K"], np.abs(values["z"]).tolist()) == ("certified", 3, [1, 1, 1])


def test_rounded_variables_give_numerical_evidence():
    def to_ball(x):
        return flint.arb(x)  # it takes no SymPy number, so the recheck falls back on 50 digits

    result = run_check(Inequality("false", to_ball, "<=", 0, over=UNIT))
    assert (result.verdict, result.evidence) == ("fail", "numerical")


def test_shrinking_skips_values_where_side_is_undefined():
    result = run_check(Inequality("false", lambda x: 1 / x**2, "<=", -1, over={"x": Real(-3, 3)}))
    assert (result.verdict, result.counterexample.values) == ("fail", {"x": 1})


def test_estimate_is_compared_at_runner_level():
    def draw_estimate(rng):
        return estimate_seminorm(SparseLaplace(2, 1), [[0, 1], [1, 0]], 4000, rng=rng, confidence=0.01)

    relations = [(">=", 0.5), ("<=", 0.5), ("<=", 1), (">=", 1)]  # the true value is 1
    results = [run_check(Inequality("estimate", draw_estimate, *relation)) for relation in relations]
    assert [result.verdict for result in results] == ["pass", "fail", "inconclusive", "inconclusive"]
    assert {result.evidence for result in results} == {"statistical"}


@pytest.mark.slow
def test_instances_stay_in_their_ranges():
    instances = []

    def record_instance(K, s, mu, D, A, name):
        assert 1 <= s < K <= 5
        assert -1 / (K - 1) < mu < 1
        assert np.allclose(norm(D, axis=0), np.ones(K))
        assert np.linalg.cond(D) <= 5 + 1e-9
        assert A.shape == (K, K)
        assert not A.diagonal().any()
        instances.append((K, s, name, np.allclose(D, D.T)))
        return np.linalg.cond(D) + mu + A.sum()

    over = {
        "K": Integer(1, 5),
        "s": Integer(1, K - 1),
        "mu": Real(-1 / (K - 1), 1),
        "D": Dictionary(condition=5),
        "A": Matrix("K", hollow=True),
        "name": Choice("first", "second"),
    }
    result = run_check(Inequality("ranges", record_instance, "<=", 100, over=over, budget=600))
    assert result.verdict == "pass", result.summary
    assert len({instance[:3] for instance in instances}) == 20
    assert not all(symmetric for *_, symmetric in instances)
