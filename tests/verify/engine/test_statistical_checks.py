"""The checks that simulate or extrapolate: they pass only what they could have refuted."""

import itertools
import math

import numpy as np
import pytest

from numerics import estimate_seminorm
from theory import BernoulliGaussian, InputError, seminorm
from verify import Boundary, Claim, Expectation, Frequency, Mutant, Rate, Trend, grid, run_claim
from verify.engine.checks.confidence_intervals import (
    ConfidenceInterval,
    SampleMeans,
    compute_median_interval,
    run_majority_test,
)


def run_check(check, seed=0):
    return run_claim(Claim("test", "test", checks=[check]), seed=seed).checks[0]


def make_bernoulli(probability):
    return lambda draws, rng: rng.random(draws) < probability


@pytest.mark.parametrize(("relation", "probability", "typical"), [(">=", 1, True), ("<=", 0, False)])
def test_single_outcome_refutes_probability_zero_or_one(relation, probability, typical):
    outcomes = itertools.chain([not typical], itertools.repeat(typical))
    assert run_check(Frequency("once", lambda rng: next(outcomes), relation, probability)).verdict == "fail"
    assert run_check(Frequency("no exception", lambda rng: typical, relation, probability)).verdict == "pass"


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (Frequency("vacuous", make_bernoulli(0), ">=", 0.05, gap=0.1), "smaller `gap`"),
        (Frequency("vacuous", make_bernoulli(1), "<=", 0.95, gap=0.1), "smaller `gap`"),
        (Frequency("per cent", make_bernoulli(0.5), "<=", 50), "between 0 and 1"),
        (
            Frequency("copies", lambda draws, rng: [rng.random() < 0.5] * 9 * draws, "==", 0.5),
            "20000 outcomes",
        ),
    ],
)
def test_invalid_frequency_check_is_error(check, message):
    result = run_check(check)
    assert result.verdict == "error"
    assert message in result.summary


@pytest.mark.parametrize(
    "make_check",
    [
        lambda: Frequency("gap", make_bernoulli(0.5), "==", 0.5, gap=0),
        lambda: Expectation("gap", 1, make_bernoulli(1), gap=-1),
        lambda: Boundary("margin", "x", 1, True, margin=0),
        lambda: Trend("shrink", 1, 1, "K", [1, 2], shrink=1),
        lambda: Rate("gap", 1, "<=", 1, "K", [1, 2, 3], gap=0),
        lambda: Boundary("inside", "x", 1, True, inside="Below"),
    ],
)
def test_options_are_validated_at_construction(make_check):
    with pytest.raises(InputError, match=r"^(\w+): `?\1"):
        make_check()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_true_value_passes_and_alternative_does_not(seed):
    def draw_exponential(draws, rng):
        return rng.exponential(size=draws)

    assert run_check(Frequency("true", make_bernoulli(0.7), "==", 0.7), seed).verdict == "pass"
    assert run_check(Frequency("out by the gap", make_bernoulli(0.6), ">=", 0.7), seed).verdict == "fail"
    assert run_check(Expectation("true", 1, draw_exponential), seed).verdict == "pass"
    assert run_check(Expectation("out by the gap", 1 / 1.05, draw_exponential), seed).verdict == "fail"
    even_odds = Boundary("even odds", "x", 1, lambda rng: rng.random() < 0.5)
    assert run_check(even_odds, seed).verdict == "inconclusive"


def test_each_entry_has_its_own_scale():
    def draw_entries(draws, rng):
        return rng.normal([1.3, 1000], 20, (draws, 2))

    assert run_check(Expectation("each its own scale", np.array([1, 1000]), draw_entries)).verdict == "fail"
    result = run_check(Expectation("one scale", np.array([1.3, 1000]), draw_entries, scale=1000))
    assert (result.verdict, result.alternative) == ("pass", "an error of 5% of the scale")


def test_boundary_probed_on_one_side_is_inconclusive():
    assert run_check(Boundary("one side", "x", 1, True, within=(0, 1))).verdict == "inconclusive"
    assert run_check(Boundary("sufficient", "x", 1, True, within=(0, 1), converse=False)).verdict == "pass"


def test_trend_rejects_different_limit():
    sizes = [1, 10, 100, 1000]
    assert run_check(Trend("another limit", lambda K: 5 + 100 / K, 0, "K", sizes)).verdict == "fail"
    assert run_check(Trend("its own limit", lambda K: 5 + 100 / K, 5, "K", sizes)).verdict == "pass"


def test_mutant_stops_at_first_failure():
    probes = set()
    check = Boundary("b", "x", "c", lambda x, k: probes.add((k, x)) or x < 1, cases=grid(k=[1, 2]))
    run_claim(Claim("a", "a", checks=[check], terms={"c": 1}, mutants=[Mutant("m", c=5)]), mutants=True)
    assert [k for k, x in probes if x > 2] == [1]


def make_tail_event(t):
    return lambda draws, rng: rng.standard_normal(draws) > t


def make_pareto(shape):
    """Return a sampler whose mean is shape / (shape - 1)."""
    return lambda draws, rng: 1 + rng.pareto(shape, draws)


def draw_with_outliers(draws, rng):
    """Draw values with a mean of 2, half of which comes from one draw in 100,000."""
    return rng.normal(1, 1, draws) + 1e5 * (rng.random(draws) < 1e-5)


def euler_term(K):
    return (1 + 1 / K) ** K


def draw_mean(n, rng):
    return rng.normal(0.5, n**-0.5)


DECADES, DOUBLINGS = [10, 100, 1000], [20, 40, 80]
STATEMENTS = [
    ("fail", Frequency("a tail 1000 times too small", make_tail_event(3), "<=", 1e-6)),
    ("fail", Frequency("the same, one by one", lambda rng: rng.normal() > 3, "<=", 1e-6)),
    ("fail", Frequency("nearly always", lambda rng: rng.normal() < 3, ">=", 1 - 1e-6)),
    ("fail", Frequency("a tail 14% too small", make_tail_event(2), "<=", 0.02)),
    ("fail", Frequency("never", make_tail_event(4), "<=", 0)),
    ("pass", Frequency("a true tail", make_tail_event(3), "<=", 0.0014)),
    ("pass", Frequency("a rare event", lambda draws, rng: rng.random(draws) < 1e-7, "<=", 1e-5)),
    ("inconclusive", Frequency("a tie is not strict", make_bernoulli(0.5), "<", 0.5)),
    ("inconclusive", Expectation("a tie is not strict", 0.5, make_bernoulli(0.5), relation=">")),
    ("inconclusive", Expectation("heavy and true", 11, make_pareto(1.1))),
    ("inconclusive", Expectation("heavy and false", 8, make_pareto(1.1), relation="<=", gap=0.5)),
    ("pass", Expectation("a heavy tail only raises the mean", 1.5, make_pareto(1.5), relation=">=")),
    ("inconclusive", Expectation("no mean", 0, lambda draws, rng: rng.standard_cauchy(draws), scale=50)),
    ("inconclusive", Expectation("rare outliers", 2, draw_with_outliers)),
    ("inconclusive", Expectation("never seen", 1e-10, make_bernoulli(1e-9), relation="<=")),
    ("pass", Expectation("a finite variance", 1.5, make_pareto(3))),
    ("pass", Expectation("tiny", 1e-200, lambda draws, rng: rng.exponential(1e-200, draws))),
    ("fail", Expectation("tiny and false", 2e-200, lambda draws, rng: rng.exponential(1e-200, draws))),
    ("fail", Trend("2.72", euler_term, 2.72, "K", [10, 100, 1000, 10_000])),
    ("fail", Trend("2.72, on fewer sizes", euler_term, 2.72, "K", DECADES)),
    ("inconclusive", Trend("2.718", euler_term, 2.718, "K", DECADES, shrink=0.5)),
    ("pass", Trend("e", euler_term, math.e, "K", DECADES)),
    ("pass", Trend("e, from the other end", lambda x: euler_term(1 / x), math.e, "x", [0.1, 0.01, 0.001])),
    ("fail", Trend("the last value is no limit", lambda K: 1 / K, 0.001, "K", DECADES)),
    ("pass", Trend("slow", lambda K: math.sqrt(math.log(K) / K), 0, "K", DOUBLINGS)),
    ("pass", Trend("cancellation", lambda x: (np.exp(x) - 1 - x) / x**2, 0.5, "x", [0.1, 0.01, 1e-3])),
    ("pass", Trend("a little noise", lambda x: x + 1e-10 / x, 0, "x", [0.01, 1e-3, 1e-4])),
    ("pass", Trend("slower", lambda K: 1 / math.log(K), 0, "K", DECADES)),
    ("pass", Trend("fast", lambda K: 2.0**-K, 0, "K", [5, 10, 20])),
    ("pass", Trend("alternating", lambda K: (-1) ** K / K, 0, "K", [10, 101, 1001])),
    ("pass", Trend("towards 1", lambda p: 1 / p, 1, "p", [0.9, 0.99, 0.999])),
    ("pass", Trend("at these sizes only", lambda K: {10: 1, 100: 0.1}[K], 0, "K", [10, 100])),
    ("inconclusive", Trend("late", lambda K: K**2 / 1.01**K, 0, "K", DOUBLINGS)),
    ("fail", Trend("slower than declared", lambda K: 1 / math.log(K), 0, "K", DOUBLINGS, shrink=0.5)),
    ("fail", Trend("constant", lambda K: 1, 0, "K", DECADES)),
    ("pass", Trend("large numbers", draw_mean, 0.5, "n", DECADES)),
    ("inconclusive", Trend("a near miss", draw_mean, 0.51, "n", [100, 10**4, 10**6])),
    ("inconclusive", Boundary("2.72", "x", 2.72, lambda x: math.log(x) < 1)),
    ("pass", Boundary("2.72, roughly", "x", 2.72, lambda x: math.log(x) < 1, margin=0.01)),
    ("pass", Boundary("e", "x", math.e, lambda x: math.log(x - 2) < math.log(math.e - 2))),
    ("inconclusive", Boundary("a band", "x", 1, lambda x: 0.8 < x < 1)),
    ("fail", Boundary("a band within a range", "x", 1, lambda x: 0.8 < x < 1, within=(0, 2))),
    ("pass", Rate("lower order", lambda K: K**2 + 3 * K, "==", 2, "K", DECADES)),
    ("pass", Rate("with room", lambda K: K * math.log(K), "<=", 1.5, "K", DECADES)),
    ("fail", Rate("slightly more", lambda K: K**1.02, "<=", 1, "K", DECADES)),
    ("pass", Rate("within the gap", lambda K: K**1.02, "<=", 1, "K", DECADES, gap=0.05)),
    ("inconclusive", Rate("a logarithm", lambda K: K * math.log(K), "<=", 1, "K", [10**3, 10**6, 10**9])),
    ("inconclusive", Rate("a late term", lambda K: K + K**2 / 500, "<=", 1.5, "K", DECADES)),
    ("pass", Rate("a falling base", lambda n: 5 / n, "<=", 1, "n", DECADES, against=lambda n: n**-0.5)),
    ("fail", Rate("not from below", lambda n: 5 / n, ">=", 1, "n", DECADES, against=lambda n: n**-0.5)),
    ("pass", Rate("noise", lambda n, rng: abs(draw_mean(n, rng) - 0.5), "==", -0.5, "n", [1, 10**3, 10**6])),
    ("error", Rate("another name", lambda k: k**2, "<=", 1, "K", DECADES, cases=[{"k": 3}])),
    ("error", Trend("another name", lambda k: 1 / k, 0, "K", DECADES, cases=[{"k": 3}])),
    ("error", Rate("negative", lambda K: -K, "<=", 1, "K", DECADES)),
    ("error", Rate("out of order", "K", "<=", 1, "K", [1, 3, 2])),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expected", "check"), STATEMENTS, ids=[f"{type(c).__name__}: {c.title}" for _, c in STATEMENTS]
)
def test_verdict_is_same_for_every_seed(expected, check):
    for seed in range(3):
        result = run_check(check, seed)
        assert result.verdict == expected, (seed, result.summary, result.rows)
        if result.level is None:
            break


def test_interval_from_rare_events_contains_mean():
    model, A = BernoulliGaussian(2, 1e-5), [[0, 1], [1, 0]]
    mean = seminorm(model, A).value
    for seed in range(20):
        estimate = estimate_seminorm(model, A, 400_000, rng=seed)
        (interval,) = SampleMeans.from_estimate(estimate).compute_intervals(1e-3)
        assert interval.lower <= mean <= interval.upper


def test_skewed_mean_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).exponential(size=(1000, 4000, 1))
    intervals = [SampleMeans.from_draws(sample).compute_intervals(0.1)[0] for sample in samples]
    assert 0.02 < np.mean([not lower <= 1 <= upper for lower, upper in intervals]) <= 0.1


def test_sequential_test_controls_error_rate():
    rng = np.random.default_rng(0)
    verdicts = [run_majority_test(lambda: rng.random() < 0.5, True, 0.5)[0] for _ in range(100)]
    assert 0 < len(verdicts) - verdicts.count("inconclusive") <= 50


def test_median_interval_has_nominal_coverage():
    samples = np.random.default_rng(0).standard_cauchy((1000, 25))
    intervals = [compute_median_interval([ConfidenceInterval(x, x) for x in row], 0.05) for row in samples]
    assert 0.02 < np.mean([not lower <= 0 <= upper for lower, upper in intervals]) <= 0.06
