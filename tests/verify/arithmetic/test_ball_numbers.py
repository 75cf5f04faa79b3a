"""Balls in NumPy's arrays of objects, in ufuncs, and in SymPy formulas."""

import sys

import flint
import numpy as np
import pytest
import scipy
import sympy
from sympy.codegen import cfunctions, numpy_nodes

from verify.arithmetic.ball_numbers import BallNumber, evaluate_in_balls, start_computation, to_ball_number

x = sympy.Symbol("x")


def test_failed_matrix_product_keeps_reference_counts():
    x = sympy.Symbol("only_here")
    extra_references = [x] * 10  # so that a wrong count does not crash the test
    left, right = np.array([[x, 0]]), np.array([[1, BallNumber(flint.arb(2))], [0, 0]])

    def multiply_matrices():
        with pytest.raises(TypeError), start_computation(30):
            left @ right

    multiply_matrices()
    before = sys.getrefcount(x)
    for _ in range(5):
        multiply_matrices()
    assert sys.getrefcount(x) >= before >= len(extra_references)


@pytest.mark.parametrize(
    ("term", "expected"), [(sympy.frac(3 * x), 0), (sympy.Heaviside(3 * x - 1), 0.5), (sympy.floor(3 * x), 1)]
)
def test_ball_at_a_discontinuity_gives_a_nonrigorous_value(term, expected):
    with start_computation(30) as computation:
        value = evaluate_in_balls(term, {x: to_ball_number(1 / 3)})
    assert value.ball.contains(expected)
    assert value.ball.rad() < 1e-20
    assert not computation.is_rigorous


def test_undefined_value_stays_nan():
    with start_computation(30):
        assert scipy.special.binom(to_ball_number(-2), 3).ball.is_nan()
        assert np.sign(np.log(to_ball_number(-1))).ball.is_nan()
        assert evaluate_in_balls(sympy.sqrt(3 * x - 1), {x: to_ball_number(1 / 3)}).ball.is_nan()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (cfunctions.log1p(x), sympy.log(4)),
        (cfunctions.expm1(x), sympy.exp(3) - 1),
        (cfunctions.log2(x), sympy.log(3) / sympy.log(2)),
        (cfunctions.log10(x), sympy.log(3) / sympy.log(10)),
        (cfunctions.hypot(sympy.sign(x), x), sympy.sqrt(10)),
        (numpy_nodes.logaddexp(x, 1), sympy.log(sympy.exp(3) + sympy.E)),
        (numpy_nodes.minimum(x, 2), sympy.Integer(2)),
        (sympy.digamma(x, evaluate=False), sympy.Rational(3, 2) - sympy.EulerGamma),
    ],
)
def test_sympy_function_with_a_ufunc_name_is_enclosed_rigorously(term, expected):
    with start_computation(30) as computation:
        difference = evaluate_in_balls(term - expected, {x: to_ball_number(3)})
    assert abs(difference.ball) < 1e-25
    assert computation.is_rigorous


@pytest.mark.parametrize("term", [sympy.Function("log1p")(x), cfunctions.fma(x, x, x)])
def test_function_without_an_arb_method_raises(term):
    with pytest.raises(TypeError, match="Arb cannot evaluate"), start_computation(30):
        evaluate_in_balls(term, {x: to_ball_number(3)})
