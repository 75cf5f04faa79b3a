"""Brackets: the guarantee of each route, and arithmetic."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest
import sympy

import theory
from theory import Bracket, InputError

X = np.random.default_rng(0).normal(size=(4, 4))
SG, HALF_NORMAL = theory.SparseGaussian(4, 2), theory.NonNegativeSparseGaussian(4, 2)


@pytest.mark.parametrize("function", [theory.dual_norm, theory.seminorm])
@pytest.mark.parametrize(
    ("model", "matrix", "options", "guarantee"),
    [
        (SG, np.ones((4, 4)), {}, "exact"),
        (SG, X, {"rigorous": True}, "rigorous"),
        (SG, X, {"digits": 20}, "rigorous"),
        (SG, X, {}, "floating_point"),
        (SG, X, {"method": "cone", "rtol": 1e-6}, "floating_point"),
        (theory.SparseLaplace(4, 2), X, {}, "floating_point"),
        (theory.ExactSparse(4, 2, theory.Rademacher()), X, {}, "floating_point"),
        (HALF_NORMAL, X, {}, "estimate"),
    ],
)
def test_route_reports_its_guarantee(function, model, matrix, options, guarantee):
    assert function(model, matrix, **options).guarantee == guarantee


def test_derived_results_inherit_guarantee():
    D = X / np.linalg.norm(X, axis=0)
    assert {margin.guarantee for margin in theory.atom_margins(HALF_NORMAL, D)} == {"estimate"}
    assert {margin.guarantee for margin in theory.atom_margins(SG, D)} == {"floating_point"}
    assert theory.regularity_constant(HALF_NORMAL).guarantee == "estimate"


def test_default_guarantee_is_estimate():
    assert Bracket(1.0, 2.0, 1.5).guarantee == "estimate"
    assert Bracket.between(1.0, 2.0, method="custom").guarantee == "estimate"
    with pytest.raises(InputError, match="guarantee"):
        Bracket(1.0, 2.0, 1.5, guarantee="true")


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_rounds_outwards(operation):
    rng = np.random.default_rng(1)
    for _ in range(100):
        ends = np.sort(rng.uniform(0.1, 1, (2, 2)) * rng.choice([-1e-160, 1, -1, 1e160], (2, 1)))
        a, b = (Bracket.between(*pair, method="m", guarantee="floating_point") for pair in ends.tolist())
        for left, right in ((a, b), (a, Fraction(1, 3)), (ends[1, 0], a), (7, b)):
            result = operation(left, right)
            endpoints = ((x.lower, x.upper) if isinstance(x, Bracket) else (x,) for x in (left, right))
            assert all(operation(*map(Fraction, pair)) in result for pair in itertools.product(*endpoints))
            assert result.guarantee == "floating_point"
            assert result.lower <= result.value <= result.upper


def test_arithmetic_keeps_digits_and_closed_forms():
    b = theory.group_dual_norm([1, 1, 1], s=2, digits=40)
    assert ((2 * b).exact, (2 * b).guarantee) == (sympy.sqrt(8), "exact")
    assert ((b * sympy.sqrt(2)).exact, (0.5 * b).exact, (0.5 * b).guarantee) == (2, None, "rigorous")
    square = sum([b * b, -b / 3, b / 3])
    assert 2 in square
    assert square.relative_width < 1e-39
    assert (b + Bracket(0.0, 1.0, 0.5)).guarantee == "estimate"
    assert (f"{b:.3f}", f"{b:.30f}", f"{b}") == ("1.414", "1.414213562373095048801688724210", repr(b))
    assert (2 * Bracket.between(1.0, np.inf, method="m")).upper == np.inf
    with pytest.raises(ZeroDivisionError):
        b / Bracket(-1.0, 1.0, 0.5)
    with pytest.raises(TypeError):
        b + "1"
