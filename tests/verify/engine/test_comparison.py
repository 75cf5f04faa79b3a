"""Statements on which floating point, a tolerance or a short search would give the wrong verdict."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from operator import attrgetter

import flint
import mpmath
import numpy as np
import pytest
import scipy
import sympy
from numpy.linalg import eigvalsh
from sympy import Derivative, E, Integral, Rational, Sum, besselk, factorial, pi, sin, sinh, sqrt, symbols

import theory
from theory import Bracket
from verify import Claim, Equality, Exact, Inequality, Integer, Real, Vector, grid, run_claim

k, n, x, f = symbols("k n x f")
UNIT, POSITIVE = {"x": Real(0, 1)}, {"x": Real(0)}
COUNTS, HUGE = {"n": Integer(1)}, {"n": Integer(1, 10**12)}
VECTORS = {"K": Integer(1), "z": Vector("K")}


def run_check(check, seed=0, **terms):
    return run_claim(Claim("test", "test", checks=[check], terms=terms), seed=seed).checks[0]


def make_search(title, left, relation, right, over, **options):
    return Inequality(title, left, relation, right, over=over, **{"budget": 240} | options)


def make_tail_bound(library):
    return lambda t: library.exp(-0.52 * t**2) / (t * library.sqrt(2 * np.pi))


def gaussian_tail(t):
    return scipy.special.erfc(t / np.sqrt(2)) / 2


def one_norm(z):
    return abs(z).sum()


def dct_gram(K):
    Q = scipy.fft.dct(np.eye(K), norm="ortho")
    return Q.T @ Q


def make_cancellation_checks(library):
    name, cos, exp, log, sin, sqrt = attrgetter("__name__", "cos", "exp", "log", "sin", "sqrt")(library)
    return [
        make_search(f"{name} cosine", lambda x: (1 - cos(x)) / x**2, "<=", 0.5, UNIT),
        make_search(f"{name} cosine, below", lambda x: (1 - cos(x)) / x**2, ">=", 0.45, UNIT),
        make_search(f"{name} log", lambda x: log(1 + x), ">=", lambda x: x / (1 + x), POSITIVE),
        make_search(f"{name} exp", lambda x: (exp(x) - 1) / x, ">=", 1, POSITIVE),
        make_search(f"{name} root", lambda x: x * (sqrt(x * x + 1) - x), "<=", 0.5, POSITIVE),
        make_search(f"{name} underflow", lambda x: exp(-x) ** (1 / x), ">=", 0.3, {"x": Real(1)}),
        make_search(f"{name} strict", lambda x: exp(-x), ">", 0, POSITIVE),
        make_search(f"{name} near 1", lambda x: (1 - sqrt(x)) / (1 - x), ">=", 0.5, UNIT),
        make_search(f"{name} zero", lambda x: sin(x) ** 2 + cos(x) ** 2 - 1, "==", 0, UNIT),
        make_search(f"{name} e", lambda n: exp(n * log(1 + 1 / n)), "<=", np.e, HUGE),
    ]


TRUE_CHECKS = [
    # NumPy's functions accept intervals and those of `math` do not, so both tests for rounding are covered.
    *make_cancellation_checks(np),
    *make_cancellation_checks(math),
    make_search("a power", lambda n: (1 + 1 / n) ** n, "<=", np.e, HUGE),
    make_search("a truth value", lambda x: (1 - math.cos(x)) / x**2 <= 0.5, "==", True, UNIT),
    make_search("a power in SymPy", (1 + 1 / n) ** n, "<=", E, HUGE, budget=9),
    make_search("int64 overflow", lambda n: (np.arange(n + 1) ** 5).sum(), ">=", lambda n: n**6 / 6, COUNTS),
    make_search("a dependent end", lambda x, y: y / (1 - x), "<=", 1, UNIT | {"y": Real(0, lambda x: 1 - x)}),
    make_search("a zero eigenvalue", lambda z: eigvalsh(np.outer(z, z)), ">=", 0, {"z": Vector(4)}),
    Inequality("a rounded case", lambda x: x * x - 2, "<=", 0, cases=[{"x": np.sqrt(2)}]),
    Equality("zero entries", {"product": dct_gram, "identity": lambda K: np.eye(K)}, cases=grid(K=[3, 7])),
    make_search("an explicit tolerance", lambda x: np.sin(x), "==", "x", {"x": Real(0, 0.01)}, rtol=1e-4),
]
FALSE_CHECKS = [
    make_search("a tail", gaussian_tail, "<=", make_tail_bound(np), {"t": Real(8, 12)}),
    make_search("a tail, by math", gaussian_tail, "<=", make_tail_bound(math), {"t": Real(8, 12)}),
    make_search("a tail below all floats", gaussian_tail, "<=", make_tail_bound(np), {"t": Real(40, 50)}),
    make_search("K from 15", one_norm, "<=", lambda z: 3.8 * np.linalg.norm(z), VECTORS),
    make_search("K from 901", one_norm, "<=", lambda z: 30 * math.sqrt(z @ z), VECTORS),
    make_search("near 0", lambda x: np.log(1 / x), "<=", 15, UNIT),
    make_search("very near 0", lambda x: math.log(1 / x), "<=", 500, UNIT),
    make_search("near 1", lambda x: -math.log(1 - x), "<=", 25, UNIT),
    make_search("far out", lambda x: math.log(x), "<=", lambda x: x**0.05, {"x": Real(1e-3)}),
    make_search("a huge n", lambda n: (1 + 1 / n) ** n, "<=", 2.71828, HUGE),
    make_search("a huge n in SymPy", (1 + 1 / n) ** n, "<=", Rational(271828, 10**5), HUGE),
    make_search("a long sum", lambda n: sum(1 / k for k in range(1, n + 1)), "<=", 8, COUNTS),
    make_search("within the default tolerance", lambda x: np.sin(x), ">=", "x", {"x": Real(0, 1e-5)}),
    make_search("a jump", lambda x: math.floor(x), ">=", lambda x: x - 0.99, {"x": Real(0, 5)}),
    Inequality("a real zero", lambda x: max(0.0, 5 - math.fabs(x)), ">=", 0.1, cases=[{"x": 70.5}]),
    make_search("a truth value", lambda x: math.sqrt(x) < 300, "==", True, POSITIVE),
    make_search("tiny sides", lambda x: 2e-20 * math.sqrt(x), "<=", lambda x: 1e-20 * math.sqrt(x), UNIT),
    Inequality("a tiny entry", lambda x: [1.0, 2e-20 * math.exp(x)], "<=", [1.0, 1e-20], cases=grid(x=[0.3])),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("check", TRUE_CHECKS, ids=lambda check: check.title)
def test_true_statement_passes(check, seed):
    result = run_check(replace(check, budget=min(check.budget, 60)), seed)
    assert (result.verdict, result.evidence) == ("pass", "numerical"), (result.summary, result.rows)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("check", FALSE_CHECKS, ids=lambda check: check.title)
def test_false_statement_fails(check, seed):
    result = run_check(check, seed)
    assert result.verdict == "fail", (result.summary, result.coverage)


def make_bracket(**fields):
    return Bracket(mpmath.mpf(1), mpmath.mpf(2), mpmath.mpf(1.5), **fields)


def compute_rigorous_norm():
    return theory.group_dual_norm([1, 2, 3], s=2, rigorous=True)


EXACT_CHECKS = [
    ("fail certified", Exact("sinh", sinh(x), "==", x, cases=[{"x": "1/2000"}])),
    ("fail certified", Exact("sinh, 900 digits in", sinh(x), "<=", x, cases=[{"x": Rational(1, 10**450)}])),
    ("fail certified", Exact("nearly an integer", sympy.exp(pi * sqrt(163)), "==", 640320**3 + 744)),
    ("fail numerical", Exact("no Arb function", besselk(1, x), "==", 1 / x, cases=[{"x": "1/10000000"}])),
    ("fail numerical", Exact("floats", lambda x: math.sinh(x), "==", x, cases=[{"x": "1/2000"}])),
    ("inconclusive numerical", Exact("floats tie", lambda x: math.sinh(x), "==", x, cases=[{"x": "1e-9"}])),
    (
        "inconclusive numerical",
        Exact("floats cancel", lambda x: (1 - math.cos(x)) / x**2, "<", "1/2", cases=[{"x": "1e-6"}]),
    ),
    ("pass certified", Exact("factorial", factorial(200), ">", 2**200)),
    ("pass certified", Exact("longer than Python prints", factorial(3000), ">", 2**3000)),
    ("pass certified", Exact("a huge power", lambda n: (1 + 1 / n) ** n, "<", E, cases=[{"n": 10**12}])),
    ("pass certified", Exact("a derivative", Derivative(sin(x), x), "==", sympy.cos(x), cases=[{"x": 1}])),
    ("pass certified", Exact("of a term", Derivative(f, x, 2), "==", 6 * x, cases=[{"x": 2, "f": x**3}])),
    ("pass certified", Exact("an index", Sum(k, (k, 1, n)) + k, "==", 17, cases=[{"k": 7, "n": 4}])),
    ("pass certified", Exact("an empty sum", Sum(k, (k, 5, n)), "==", 0, cases=[{"n": 2}])),
    ("pass certified", Exact("its own limit", Sum(k, (k, 1, k)), "==", 10, cases=[{"k": 4}])),
    ("pass numerical", Exact("an integral", Integral(x, (x, 0, x)), "==", 2, cases=[{"x": 2}])),
    ("pass certified", Exact("nested roots", sqrt(3 + 2 * sqrt(2)), "==", 1 + sqrt(2))),
    ("pass certified", Exact("a refined ball", lambda: flint.arb.pi(), "<", pi + Rational(1, 10**300))),
    ("pass numerical", Exact("an unverified bracket", make_bracket(), "<", 3)),
    ("pass numerical", Exact("an unverified formula", make_bracket(exact=Rational(3, 2)), "<", 3)),
    ("pass certified", Exact("a rigorous bracket", compute_rigorous_norm, "<", 10)),
    ("error None", Exact("not real", sqrt(x), "<", 1, cases=[{"x": -1}])),
]


@pytest.mark.slow
@pytest.mark.parametrize(("expected", "check"), EXACT_CHECKS, ids=[check.title for _, check in EXACT_CHECKS])
def test_exact_returns_expected_verdict_and_evidence(expected, check):
    result = run_check(check)
    assert f"{result.verdict} {result.evidence}" == expected, result.summary


def test_unmeasurable_rounding_is_inconclusive():
    check = Inequality("sin π", lambda: np.sin(np.pi), "==", 0)
    assert (run_check(check).verdict, "atol" in run_check(check).summary) == ("inconclusive", True)
    assert run_check(Inequality("sin π", lambda: np.sin(np.pi), "==", 0, atol=1e-12)).verdict == "pass"


@pytest.mark.parametrize("x", [8.1, 8.25, 21.0, 35.0])
def test_cancellation_causes_no_false_failure(x):
    def mills_ratio(x):
        return (1 - math.erf(x / math.sqrt(2))) * math.exp(x * x / 2) * math.sqrt(math.pi / 2)

    for relation, bound in ((">=", lambda x: x / (1 + x * x)), ("<=", lambda x: 1 / x)):
        check = Inequality("Mills", mills_ratio, relation, bound, cases=[{"x": x}])
        assert run_check(check).verdict != "fail"


def test_underflow_at_every_instance_is_inconclusive():
    sides = (lambda x: math.exp(-x), "<=", lambda x: math.exp(-2 * x))
    assert run_check(make_search("false", *sides, {"x": Real(800, 900)}, budget=30)).verdict == "inconclusive"


def test_range_dominated_by_rounding_is_inconclusive():
    check = make_search("lost", lambda x: (1 - math.cos(x)) / x**2, ">=", 0.45, {"x": Real(1e-12, 1e-9)})
    assert run_check(check).verdict == "inconclusive"


@pytest.mark.parametrize(
    "check",
    [
        Inequality("a case", "c", "<=", 1, cases=[{"C": 2}]),
        Inequality("one case of two", "c", "<=", 1, cases=[{"c": 1}, {"C": 2}]),
        Inequality("a false refutation", "c", ">=", 1, cases=[{"C": lambda: 2}]),
        Exact("exact", "c", "<=", 1, cases=[{"C": 2}]),
        make_search("a range", "c", "<=", 1, {"C": Real(0, 2)}, budget=9),
    ],
    ids=lambda check: check.title,
)
def test_unused_variable_is_error(check):
    result = run_check(check, c=0)
    assert (result.verdict, "nothing reads 'C'" in result.summary) == ("error", True)


def test_unused_label_is_displayed():
    result = run_check(Inequality("label", "c", "<=", 1, cases=[{"_source": "Table 2", "c": 1}]))
    assert (result.verdict, result.rows[0]["source"]) == ("pass", "Table 2")


def test_error_names_cycle_of_terms():
    result = run_check(Inequality("cycle", "a", "<=", 1), a=lambda b: b, b=symbols("c") + 1, c=lambda a: a)
    assert (result.verdict, "a → b → c → a" in result.summary) == ("error", True)


def test_coverage_lists_declared_and_searched_ranges():
    [row] = run_check(make_search("true", lambda x: np.log(x), "<=", "x", UNIT)).coverage
    assert (row["variable"], row["declared"]) == ("x", "the real numbers between 0 and 1")
    assert row["searched"] == "from 1e-300 to 1 − 1e-14"


def test_cost_limit_is_reproducible():
    def count_subsets(n):
        return sum(1 for _ in range(2**n))

    check = make_search("count", count_subsets, "<=", lambda n: 2**n, COUNTS, budget=30)
    first, second = run_check(check), run_check(check)
    assert first == second
    assert first.verdict == "pass"
    assert re.search(r"reached n = 1\d; at 1\d a side is too costly", first.summary)


def test_cost_limit_applies_to_side_that_raises():
    check = make_search("overflow", lambda n: float(1 << int(n)), ">=", 1, COUNTS, budget=9)
    assert "too costly" in run_check(check).summary


def test_exception_at_ordinary_value_is_error():
    assert run_check(make_search("undefined", lambda x: math.sqrt(x - 0.5), "<=", 1, UNIT)).verdict == "error"


def test_stored_counterexample_violates_claim():
    over = {"z": Vector(2, 1, 1.000001)}
    failure = run_check(make_search("close", lambda z: z[0] - z[1], "<=", 1e-7, over)).counterexample
    assert failure.values["z"][0] - failure.values["z"][1] > 1e-7
    sides = run_check(Exact("closer", 1 + Fraction(1, 10**80), "<=", lambda: 1)).counterexample.sides
    assert sides["difference"] == 1e-80


@pytest.mark.parametrize("title", ["K from 15", "very near 0", "a huge n"])
def test_extreme_counterexample_replays(title):
    [check] = [check for check in FALSE_CHECKS if check.title == title]
    saved = run_check(check).counterexample
    replayed = run_claim(Claim("test", "test", checks=[check]), seed=5, replay={title: saved.point})
    assert replayed.counterexample.values == saved.values


def test_shrinking_finds_smallest_size():
    assert run_check(FALSE_CHECKS[3]).counterexample.values["K"] == 15
