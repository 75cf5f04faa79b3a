"""Random statistical and asymptotic statements whose truth is known by construction.

Each generator returns a true check and a false variant. No true one may fail, and no false one may pass.
"""

import math
from collections import Counter

import numpy as np
import pytest

from verify import Boundary, Claim, Expectation, Frequency, Rate, Trend, run_claim


def draw_log_uniform(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_relations(rng, truth, lower, higher):
    """Return a true relation to a claimed number, often a tight one, and a false one."""
    true = [("==", truth), ("<=", truth), (">=", truth), ("<=", higher), (">=", lower)]
    false = [("==", lower), ("==", higher), ("<=", lower), (">=", higher)]
    return true[rng.integers(5)], false[rng.integers(4)]


def make_frequency_checks(rng):
    odds, error = draw_log_uniform(rng, 1e-3, 1e3), draw_log_uniform(rng, 1.25, 100)
    p, lower, higher = (x / (1 + x) for x in (odds, odds / error, odds * error))

    def draw_event(draws, rng):
        return rng.random(draws) < p

    return [Frequency("P", draw_event, *claimed) for claimed in draw_relations(rng, p, lower, higher)]


def make_mean_checks(rng):
    unit, error = draw_log_uniform(rng, 1e-20, 1e20), draw_log_uniform(rng, 1.06, 10)
    shape, sigma, p = draw_log_uniform(rng, 1.02, 6), rng.uniform(0.2, 5), draw_log_uniform(rng, 1e-7, 0.5)
    mean, draw = [
        (shape / (shape - 1), lambda n, rng: rng.random(n) ** (-1 / shape)),
        (math.exp(sigma**2 / 2), lambda n, rng: rng.lognormal(0, sigma, n)),
        (p, lambda n, rng: rng.random(n) < p),
        (1, lambda n, rng: 1 + rng.random(n) ** (-1 / shape) - shape / (shape - 1)),
        (sigma, lambda n, rng: rng.normal(sigma, 1, n)),
    ][rng.integers(5)]
    sign = rng.choice([-1, 1])
    lower, truth, higher = sorted(sign * unit * mean * factor for factor in (1 / error, 1, error))
    return [
        Expectation("E", claimed, lambda draws, rng: sign * unit * draw(draws, rng), relation=relation)
        for relation, claimed in draw_relations(rng, truth, lower, higher)
    ]


def draw_sizes(rng):
    first, factor = int(rng.integers(5, 50)), int(rng.choice([2, 3, 4, 10]))
    return [first * factor**k for k in range(rng.integers(3, 6))]


def make_limit_checks(rng):
    """The false limit is off by at least twice the distance that remains at the second-last size."""
    sizes, limit, unit = draw_sizes(rng), rng.normal(), rng.choice([-1, 1]) * draw_log_uniform(rng, 1e-2, 1e2)
    power, correction = draw_log_uniform(rng, 0.2, 2), rng.uniform(-2, 2)
    decay = [
        lambda K: K**-power * (1 + correction / K),
        lambda K: (math.log(K) / K) ** power,
        lambda K: K**-power + abs(correction) * K ** (-2 * power),
        lambda K: math.exp(-power * 10 * K / sizes[-1]),
        lambda K: (2 + math.sin(K)) * K**-power,
        lambda K: math.log(K) ** -power,
    ][rng.integers(6)]
    error = rng.choice([-1, 1]) * draw_log_uniform(rng, 2, 100) * unit * decay(sizes[-2])
    return [Trend("L", lambda K: limit + unit * decay(K), x, "K", sizes) for x in (limit, limit + error)]


def make_noisy_limit_checks(rng):
    """The value has a bias and a spread that both vanish. The false limit is off by more than both."""
    sizes, limit = draw_sizes(rng), rng.normal()
    power, bias, spread = draw_log_uniform(rng, 0.3, 1), rng.normal(), draw_log_uniform(rng, 0.01, 10)
    error = rng.choice([-1, 1]) * draw_log_uniform(rng, 2, 100) * (abs(bias) + spread) * sizes[-2] ** -power

    def value(K, rng):
        return limit + rng.normal(bias, spread) * K**-power

    return [Trend("L", value, claimed, "K", sizes) for claimed in (limit, limit + error)]


def make_rate_checks(rng):
    sizes, exponent, error = draw_sizes(rng), rng.uniform(-1, 1), rng.uniform(0.3, 1)
    correction, noise = rng.uniform(-2, 2), rng.uniform(0, 0.3)
    value = [
        lambda K: K**exponent * (1 + correction / K),
        lambda K: K**exponent * (1 + correction / 2 / math.sqrt(K)),
        lambda K, rng: K**exponent * (1 + correction / K) * rng.lognormal(0, noise),
    ][rng.integers(3)]
    claims = draw_relations(rng, exponent, exponent - error, exponent + error)
    return [Rate("R", value, *claimed, "K", sizes) for claimed in claims]


def make_boundary_checks(rng):
    limit, power = draw_log_uniform(rng, 1e-9, 1e9), rng.uniform(0.1, 5)
    false_limit = limit * (1 + rng.choice([-1, 1]) * draw_log_uniform(rng, 1e-5, 0.5))
    return [Boundary("B", "x", value, lambda x: (x / limit) ** power < 1) for value in (limit, false_limit)]


def count_verdicts(make_checks, seeds):
    """Count the verdicts on the true statements, and those on the false ones."""
    counts = Counter(), Counter()
    for seed in seeds:
        for count, check in zip(counts, make_checks(np.random.default_rng(seed)), strict=True):
            count[run_claim(Claim("random", "random", checks=[check]), seed=seed).verdict.value] += 1
    return counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_checks", "count"),
    [
        (make_frequency_checks, 20),
        (make_mean_checks, 8),
        (make_limit_checks, 100),
        (make_noisy_limit_checks, 6),
        (make_rate_checks, 25),
        (make_boundary_checks, 30),
    ],
)
def test_verdicts_never_contradict_ground_truth(make_checks, count):
    true, false = count_verdicts(make_checks, range(count))
    assert set(true) <= {"pass", "inconclusive"}
    assert set(false) <= {"fail", "inconclusive"}
    # Not all verdicts are inconclusive. A random sequence can seldom be refuted.
    assert true["pass"] >= count / 5
    assert false["fail"] >= count / 5 or make_checks is make_noisy_limit_checks
