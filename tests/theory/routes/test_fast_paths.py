"""The fast paths for large problems, each compared with the general algorithm."""

from fractions import Fraction

import numpy as np
import pytest

import theory
from tests.theory.helpers import assert_overlap, solve_each_row
from theory import BernoulliType, ExactSparse, WideBracketWarning
from theory.dictionaries.gram import Geometry
from theory.routes.row_bounds import bound_by_majorization, compute_majorant
from theory.routes.rows import Rows
from theory.row_norms.base import StoppingRule
from theory.supports import saddle_point


def compute_mean_products(x, s):
    """Compute each mean product from the coefficients of the product of 1 + x_i t."""
    subset_count = np.poly(-np.ones(len(x) - 1))[s - 1]
    return np.array([np.poly(-np.delete(x, j))[s - 1] / subset_count for j in range(len(x))])


@pytest.mark.slow
@pytest.mark.parametrize("s", [1, 2, 30, 59, 60])
@pytest.mark.parametrize("spread", [0, 0.1, 3])
def test_fourier_sum_gives_the_mean_products(s, spread):
    x = 10 ** -np.random.default_rng(s).uniform(0, spread, (60, 2))
    expected = np.column_stack([compute_mean_products(column, s) for column in x.T])
    assert saddle_point.compute_leave_one_out(x, s) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("s", [30, 55])
def test_large_s_agrees_with_ball_arithmetic(s):
    rng = np.random.default_rng(s)
    z = rng.standard_normal(60) * 10 ** -rng.uniform(0, 3, 60) * (np.arange(60) > 3)
    fast, proven = theory.group_dual_norm(z, s=s), theory.group_dual_norm(z, s=s, rigorous=True)
    assert fast.relative_width < 1e-9
    assert_overlap(fast, proven)


@pytest.mark.slow
@pytest.mark.parametrize("law", [theory.Laplace(), theory.HalfNormal(), theory.Rademacher()], ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_one_solved_row_bounds_the_others(law, seed):
    rng = np.random.default_rng(seed)
    model = ExactSparse(6, seed + 2, law) if seed % 2 else BernoulliType(6, 0.4, law)
    X = rng.standard_normal((6, 6)) + rng.standard_normal((6, 1))
    X[1, [0, 2, 3, 4, 5]] = X[0, :0:-1]  # a tie
    duals = solve_each_row(model, X, rtol=1e-6)
    rows = Rows.from_matrix(model, "X", X, -1)
    bounds = bound_by_majorization(rows, rows.Z[0], duals[0].upper, np.arange(1, 6))
    assert (bounds >= [dual.lower for dual in duals[1:]]).all()
    assert bounds[0] == pytest.approx(duals[0].upper)


def test_digits_beyond_float_input_warn():
    with pytest.warns(WideBracketWarning):
        theory.identifiability(theory.SparseGaussian(4, 2), theory.constant_collinearity(4, 0.2), digits=30)


@pytest.mark.slow
@pytest.mark.parametrize("law", [{"s": 50}, {"p": 0.05}])
def test_optimal_start_skips_general_solver(monkeypatch, law):
    monkeypatch.delattr("theory.row_norms.concave.solve_by_continuation")
    result = theory.group_dual_norm(np.ones(999), **law, method="quadrature")
    assert result.relative_width < 1e-9
    assert theory.group_dual_norm([1] * 999, **law).value in result


@pytest.mark.slow
@pytest.mark.parametrize("law", [{"s": 2}, {"p": 1e-4}])
def test_sparse_optimum_skips_general_solver(monkeypatch, law):
    monkeypatch.delattr("theory.row_norms.concave.solve_by_continuation")
    z = np.random.default_rng(1).standard_normal(3000)
    assert theory.group_dual_norm(z, **law, method="quadrature").relative_width < 1e-9


@pytest.mark.parametrize("mu", ["-1/10", "1/5", "9/10"])
@pytest.mark.parametrize(
    "model",
    [theory.NonNegativeSparseGaussian(5, 4), theory.BernoulliGaussian(5, [0.2, 0.6, 0.3, 0.5, 0.4])],
    ids=repr,
)
def test_one_row_geometry_matches_full_gram(model, mu):
    grams = Geometry.from_collinearity(5, Fraction(mu)), theory.constant_gram(5, mu)
    compact, full = (theory.identifiability(model, gram=gram) for gram in grams)
    assert (compact.verdict, compact.worst_atom) == (full.verdict, full.worst_atom)
    assert (compact.dual_norm.value, compact.radius) == pytest.approx((full.dual_norm.value, full.radius))
    assert compact.descent == pytest.approx(full.descent)
    compact, full = ([margin.value for margin in theory.atom_margins(model, gram=gram)] for gram in grams)
    assert compact == pytest.approx(full)


@pytest.mark.slow
@pytest.mark.parametrize("law", [{"s": 1}, {"s": 4}, {"s": 9}, {"p": 0.3}])
@pytest.mark.parametrize("exact", [False, True])
def test_batched_rows_match_single_rows(law, exact):
    rng = np.random.default_rng(2)
    Z = rng.standard_normal((110, 9)) * (rng.random((110, 9)) < 0.9)
    Z[:4] = [np.zeros(9), np.ones(9), np.eye(9)[0] * -3, np.eye(9)[5] * -3]
    Z = (4 * Z[:12]).astype(int) if exact else Z * 10.0 ** rng.integers(-100, 100, (110, 1))
    batched = theory.group_dual_norms(Z, **law)
    assert max(b.relative_width for b in batched) <= 1e-9
    for z, result in zip(Z[:7], batched, strict=False):
        single = theory.group_dual_norm(z, **law)
        assert_overlap(result, single)
        assert result.exact == (single.exact if exact else None)
        assert theory.recheck(z, result.witness, **law).lower >= result.lower * (1 - 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_group_and_vertex_pruning_preserve_maximum(seed):
    rng = np.random.default_rng(seed)
    model, X = ExactSparse(14, seed + 2, theory.HalfNormal()), rng.standard_normal((14, 14)) + 0.3
    rows = Rows.from_matrix(model, "X", X, -1)
    norm = rows.get_law(0).norm
    solutions = [norm.solve_dual_by_newton(z / np.abs(z).max(), StoppingRule(1e-4)) for z in rows.Z]
    lowers, uppers = np.array([result[:2] for result in solutions]).T * np.abs(rows.Z).max(axis=1)
    assert lowers.max() <= theory.dual_norm(model, X).upper <= uppers.max() * (1 + 1e-9)
    y = compute_majorant(rows, np.arange(14))
    upper = norm.solve_dual(y / np.abs(y).max(), StoppingRule(1e-4)).upper * np.abs(y).max()
    assert (bound_by_majorization(rows, y, upper, np.arange(14)) >= lowers).all()


def test_restricted_linear_program_matches_full(monkeypatch):
    model, X = ExactSparse(11, 5, theory.Rademacher()), np.zeros((11, 11))
    X[0] = np.random.default_rng(0).uniform(0.5, 1, 11)
    monkeypatch.setattr("theory.row_norms.enumeration.INITIAL_FREE_COUNT", 50)
    fast = theory.dual_norm(model, X)
    monkeypatch.setattr("theory.row_norms.enumeration.INITIAL_FREE_COUNT", 10**6)
    assert fast.value == pytest.approx(theory.dual_norm(model, X).value, rel=1e-9)
