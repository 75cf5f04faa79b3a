"""Wu and Yu's vector norm: routes, hard cases, digits, witnesses and closed-form bounds."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy

import theory
from tests.theory.helpers import assert_overlap
from theory import InputError, WideBracketWarning, group_dual_norm

pytestmark = pytest.mark.filterwarnings("error")

SHAPES = {
    "plain": lambda z, rng: z,
    "twelve orders": lambda z, rng: z * 10 ** rng.uniform(-12, 0, len(z)),
    "zeros": lambda z, rng: z * (np.arange(len(z)) % 3 == 0),
    "ties": lambda z, rng: np.ceil(2 * np.abs(z)),
    "mostly zero optimum": lambda z, rng: 0.1 * z + (np.arange(len(z)) < 2),
    "decaying": lambda z, rng: rng.uniform(0.1, 0.99) ** np.arange(len(z)),
    "nearly constant": lambda z, rng: 1 + 1e-7 * z,
}
LARGE_LAWS = [{"s": 1}, {"s": 3}, {"s": 12}, {"p": 1e-4}, {"p": 0.02}, {"p": 0.9999}]


def list_support_laws(m):
    return [{"s": s} for s in sorted({1, 2, m // 2, m - 1, m})] + [{"p": p} for p in (1e-4, 0.3, 0.9999)]


def compute_norm_by_enumeration(w, s=None, p=None):
    """Compute N(w) from its definition, at mpmath's working precision."""
    m, total = len(w), 0
    for size in [s] if p is None else range(1, m + 1):
        weight = (
            Fraction(1, math.comb(m - 1, s - 1)) if p is None else p ** (size - 1) * (1 - p) ** (m - size)
        )
        total += weight * sum(mpmath.norm(part) for part in itertools.combinations(w, size))
    return total


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_quadrature_agrees_with_the_cone_program(shape):
    rng = np.random.default_rng(1)
    for law in list_support_laws(6):
        z = SHAPES[shape](rng.standard_normal(6), rng)
        routes = [group_dual_norm(z, **law, method=method) for method in ("quadrature", "cone")]
        assert_overlap(*routes)
        for route in routes:
            attained = z @ route.witness / compute_norm_by_enumeration(route.witness, **law)
            assert attained >= route.lower * (1 - 1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_three_routes_agree(seed):
    rng = np.random.default_rng(seed)
    m = int(rng.integers(4, 9))
    z = rng.uniform(0.1, 9) * rng.choice([-1, 1], m) * (rng.permutation(m) <= rng.integers(m))
    law = list_support_laws(m)[seed % len(list_support_laws(m))]
    routes = [group_dual_norm(z, **law, method=method) for method in ("closed_form", "cone", "quadrature")]
    assert [route.method for route in routes] == ["closed_form", "cone", "quadrature"]
    assert_overlap(*routes)


@pytest.mark.slow
@pytest.mark.parametrize("m", [3, 20, 150])
@pytest.mark.parametrize("shape", SHAPES)
def test_hard_vectors_converge_within_closed_form_bounds(shape, m):
    rng = np.random.default_rng(m)
    for law in list_support_laws(m) if m < 100 else LARGE_LAWS:
        z = SHAPES[shape](rng.standard_normal(m), rng)
        bracket = group_dual_norm(z, **law, method="quadrature")
        assert bracket.relative_width <= 1e-9
        assert_overlap(bracket, theory.group_dual_bounds(z, **law))


@pytest.mark.parametrize("method", ["quadrature", "cone"])
@pytest.mark.parametrize("law", [{"s": 3}, {"p": 0.4}])
def test_invariance_under_scale_permutation_and_signs(law, method):
    rng = np.random.default_rng(2)
    z = rng.standard_normal(6)
    value = group_dual_norm(z, **law).value
    for scale in (1e-150, 1e-12, 1, 1e12, 1e150):
        changed = scale * rng.permutation(z) * rng.choice([-1, 1], 6)
        result = group_dual_norm(changed, **law, method=method)
        assert result.value == pytest.approx(scale * value, rel=1e-9, abs=0)


def test_unreachable_rtol_warns_and_bracket_is_valid():
    with pytest.warns(WideBracketWarning, match="relative width"):
        bracket = group_dual_norm([1, 2, 3], s=2, rtol=1e-16)
    assert 3.1446132912374306 in bracket
    assert bracket.relative_width < 1e-12


@pytest.mark.parametrize(
    ("z", "law", "exact"),
    [
        ([1, -7, 3], {"s": 1}, 7),
        ([1, 2, 2], {"s": 3}, 3),
        (["1/3"] * 9, {"s": 4}, sympy.Rational(2, 3)),
        ([0, 0], {"p": 0.5}, 0),
        ([1, "1/2"], {"p": "1/2"}, 1),
        ([sympy.sqrt(2)] * 2, {"s": 2}, 2),
    ],
)
def test_exact_values(z, law, exact):
    bracket = group_dual_norm(z, **law)
    assert bracket.exact == exact
    assert bracket.upper <= math.nextafter(bracket.lower, math.inf)


def test_long_exact_sum_evaluates_and_prints():
    bracket = group_dual_norm([1] * 150, p="3/10")
    mean_root = scipy.stats.binom.pmf(np.arange(151), 150, 0.3) @ np.sqrt(np.arange(151))
    assert float(bracket.exact) == pytest.approx(45 / mean_root, rel=1e-13)
    assert len(repr(bracket)) < 200


@pytest.mark.parametrize(
    ("z", "law"),
    [
        ([3, -2, Fraction(1, 10**12), 0, 2], {"s": 3}),
        ([10, 9, 1, 1, Fraction(1, 2)], {"s": 2}),
        ([1, Fraction(99999, 100000), Fraction(1, 7)], {"p": Fraction(1, 10**4)}),
        ([5, 4, Fraction(1, 10**30)], {"p": Fraction(9999, 10**4)}),
        ([1, Fraction(1, 2) + Fraction(1, 10**20)], {"p": Fraction(1, 2)}),
    ],
)
def test_fifty_digits(z, law):
    bracket = group_dual_norm(z, **law, digits=50)
    assert bracket.relative_width < 1e-50
    assert_overlap(bracket, group_dual_norm(z, **law, method="cone", rtol=1e-7))
    with mpmath.workdps(70):
        attained = mpmath.fdot(z, bracket.witness) / compute_norm_by_enumeration(bracket.witness, **law)
        rounding = attained * mpmath.mpf(10) ** -65  # of this test's own arithmetic
        assert bracket.lower - rounding <= attained <= bracket.upper + rounding
    assert theory.recheck(z, bracket.witness, **law, digits=50).relative_width < 1e-49


def test_digits_at_nonsmooth_boundary():
    """The second entry is the largest at which the maximiser is zero there, so the value is 1."""
    bracket = group_dual_norm([1, "1/2"], p="1/2", digits=25, method="quadrature")
    assert 1 in bracket
    assert bracket.relative_width < 1e-25


def test_any_witness_gives_valid_bracket():
    rng = np.random.default_rng(3)
    for law in list_support_laws(5):
        z = rng.standard_normal(5)
        expected = group_dual_norm(z, **law, method="cone")
        assert_overlap(expected, theory.recheck(z, rng.standard_normal(5) * [1, 1, 1, 0, 1], **law))
        assert theory.recheck(z, group_dual_norm(z, **law).witness, **law).relative_width < 1e-8


def test_tau_is_the_hypergeometric_mean():
    d, l = np.arange(0, 2001, 125), np.arange(1001)
    expected = scipy.stats.hypergeom.pmf(l, 2000, d[:, None], 1000) @ np.sqrt(l)
    assert theory.tau(2000, d, 1000) == pytest.approx(expected, rel=1e-12)
    assert theory.tau(9, 9, 4) == pytest.approx(2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"s": 1, "p": 0.5}, "exactly one"),
        ({"s": 4}, "from 1 to 3"),
        ({"s": 1.5}, "must be an integer"),
        ({"p": 0}, r"\(0, 1\]"),
        ({"p": "0,3"}, r"\(0, 1\]"),
        ({"p": "__import__('os')"}, r"\(0, 1\]"),
        ({"s": 2, "method": "magic"}, "method must be"),
        ({"s": 2, "method": "closed_form"}, "no closed form"),
        ({"s": 2, "method": "cone", "digits": 20}, "floating point"),
        ({"s": 2, "digits": 500}, "at most 120"),
        ({"s": 2, "digits": 10**6}, "from 1 to 1,000"),
        ({"s": 2, "rtol": 0}, "rtol"),
    ],
)
def test_invalid_input_raises(options, message):
    with pytest.raises(InputError, match=message):
        group_dual_norm([1, 2, 3], **options)


def test_large_cone_program_error_gives_size_and_alternative():
    with pytest.raises(InputError, match=r"352,716 cones.*quadrature"):
        group_dual_norm(np.arange(21.0), s=10, method="cone")
    with pytest.raises(InputError, match=r"e\+\d+ cones.*quadrature"):
        theory.cone_program(theory.BernoulliGaussian(2000, 0.1), np.eye(2000))
