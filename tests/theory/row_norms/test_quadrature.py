"""The rules of quadrature, against sums over supports and against exact integrals."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import theory
from tests.theory.helpers import make_first_row_matrix
from theory import BernoulliType, ExactSparse
from theory.core.balls import set_working_digits, to_ball, to_balls
from theory.row_norms import ball_quadrature
from theory.row_norms.grids import build_gaussian_rule
from theory.supports.uniform import UniformSupport


@pytest.mark.parametrize("digits", [1, 4, 9, 14])
def test_gaussian_rule_error_is_near_tolerance(digits):
    t, weights, step = build_gaussian_rule(digits)
    tail_nodes, deviations = np.exp(step * np.arange(1, 12 / step)), np.geomspace(1e-3, 1, 3000)
    t, weights = np.append(t, tail_nodes), np.append(weights, np.full(len(tail_nodes), step))
    rule = math.sqrt(2 / math.pi) * np.exp(-0.5 * np.outer(deviations, t) ** 2) @ (t * weights)
    assert 0.1 < np.abs(rule * deviations - 1).max() * 10**digits < 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("m", "s"), [(20, 5), (80, 20), (400, 40)])
@pytest.mark.parametrize("tolerance", [1e-4, 1e-15])
def test_large_row_gradient_matches_scans(monkeypatch, m, s, tolerance):
    """Compare the gradient with and without power sums and the shortened grid."""
    w = np.random.default_rng(m).standard_normal(m) * (np.arange(m) > 1)
    laws = theory.Gaussian(), theory.Laplace(), theory.HalfNormal()
    norms = [ExactSparse(m, s, law).law.norm for law in laws]
    fast = [norm.compute_gradient(w / 3, 1e-3, tolerance) for norm in norms]
    monkeypatch.setattr(UniformSupport, "_should_use_power_sums", lambda self, d: False)
    monkeypatch.setattr(UniformSupport, "bound_leave_one_out", lambda self, mean: np.ones_like(mean))
    for norm, (g, error) in zip(norms[: 2 if m > 100 else 3], fast, strict=False):
        assert (np.abs(g - norm.compute_gradient(w / 3, 1e-3, 1e-15).g) <= error).all()


def test_hessian_from_power_sums():
    rng, support = np.random.default_rng(0), UniformSupport(30, 10)
    x, y = np.exp(1j * rng.normal(size=(2, 28, 3))) * rng.random((2, 28, 3))
    H = support.sum_pairs(x, y, np.ones(3), np.arange(28), 1e-12)
    x = np.vstack([x, np.ones((2, 3))])
    products = [np.poly(-np.delete(column, [4, 9]))[8] for column in x.T]
    assert H[4, 9] == pytest.approx((y[4] * y[9] @ products).real / math.comb(30, 10), rel=1e-10)


def compute_uniform_mean_abs(w):
    """Compute E|w · u| for independent uniforms: a mixed difference of the repeated integral of |y|."""
    w, total = [Fraction(entry) for entry in w if entry], 0
    for flags in itertools.product((0, 1), repeat=len(w)):
        y = sum(entry for entry, flag in zip(w, flags, strict=True) if flag)
        total += (-1) ** (len(w) - sum(flags)) * y ** len(w) * abs(y)
    return total / math.factorial(len(w) + 1) / math.prod(w)


@pytest.mark.slow
@pytest.mark.parametrize(
    "w", [(1, -0.37, 0.81, -0.02), (1, -1, 0.5, -0.5), (1, -1.01, 1e-5, 0), (1, -0.6, -0.4001, 1e-3)]
)
@pytest.mark.parametrize("s", [2, 3])
def test_uniform_amplitudes_reach_nine_digits(w, s):
    expected = sum(map(compute_uniform_mean_abs, itertools.combinations(w, s))) / math.comb(5, s)
    result = theory.seminorm(ExactSparse(5, s, theory.Beta(1, 1)), make_first_row_matrix(*w))
    assert expected in result
    assert result.relative_width <= 1e-9


def test_arcsine_law_reaches_six_digits():
    def evaluate_integrand(angle):  # E|y - sin²θ| for a uniform θ
        y = 0.7 * mpmath.sin(angle) ** 2
        root = mpmath.sqrt(y - y * y)
        return (y - 0.5) * (4 * mpmath.asin(mpmath.sqrt(y)) / mpmath.pi - 1) + 2 * root / mpmath.pi

    expected = float(mpmath.quad(evaluate_integrand, [0, mpmath.pi / 2]) * 2 / mpmath.pi) / 3
    result = theory.seminorm(
        ExactSparse(3, 2, theory.Beta(0.5, 0.5)), make_first_row_matrix(1, -0.7), rtol=1e-6
    )
    assert expected in result
    assert result.relative_width <= 1e-6


MEAN_ABS_DIFFERENCE = {
    "GAUSSIAN": lambda a, b: mpmath.sqrt(2 / mpmath.pi * (a * a + b * b)),
    "LAPLACE": lambda a, b: (a * a + a * b + b * b) / (a + b),
    "HALF_NORMAL": lambda a, b: mpmath.sqrt(2 / mpmath.pi) * (2 * mpmath.hypot(a, b) - a - b),
}
"""E|a x - b y| for independent amplitudes x and y, and positive a and b."""


@pytest.mark.parametrize("name", MEAN_ABS_DIFFERENCE)
@pytest.mark.parametrize("digits", [2, 8, 25])
@pytest.mark.parametrize("b", [0.75, 2.0**-20])
def test_ball_gradient_contains_exact_value(name, digits, b):
    with set_working_digits(60), mpmath.workdps(60):
        law, support = getattr(ball_quadrature, name), UniformSupport(2, 2)
        g = ball_quadrature.enclose_gradient(law, support, to_balls([1, -b]), to_ball(1e-30), 10.0**-digits)
        for entry, order, sign in zip(g, [(1, 0), (0, 1)], (1, -1), strict=True):
            expected = sign * mpmath.diff(MEAN_ABS_DIFFERENCE[name], (1, b), order)
            assert entry.contains(type(entry)(str(expected)))
            assert entry.rad() < 10.0**-digits


@pytest.mark.parametrize("law", [theory.Laplace(), theory.HalfNormal()], ids=repr)
def test_digits_for_laplace_and_half_normal(law):
    model, X = BernoulliType(4, "2/5", law), make_first_row_matrix(5, -4, 3, dtype=int)
    precise, default = theory.dual_norm(model, X, digits=15), theory.dual_norm(model, X)
    assert (precise.guarantee, precise.value in default) == ("rigorous", True)
    assert precise.relative_width < 1e-15
    with mpmath.workdps(40):
        formula = MEAN_ABS_DIFFERENCE["LAPLACE" if law.symmetric else "HALF_NORMAL"]
        expected = formula(mpmath.mpf(3), mpmath.mpf(2)) / 3
    assert expected in theory.seminorm(
        ExactSparse(3, 2, law), make_first_row_matrix(3, -2, dtype=int), digits=20
    )


def test_precision_is_thread_safe():
    def has_requested_digits(digits):
        result = theory.group_dual_norm([3, 4, 5, 6], p="1/2", digits=digits, method="quadrature")
        return result.relative_width < 10.0**-digits

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(has_requested_digits, [60, 2, 5, 40, 3, 8] * 2))
