"""No float decides any part of an exact or rigorous result."""

from fractions import Fraction

import flint
import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy

import theory
from tests.theory.helpers import assert_overlap, solve_each_row
from theory import BernoulliType, ExactSparse, Gaussian, HalfNormal, InputError, Laplace
from theory.core.balls import set_working_digits, to_ball
from theory.core.ordering import compute_sign, find_max_index
from theory.routes import ball_bounds, max_over_rows
from theory.routes.rows import Rows
from theory.row_norms import base, enumeration

TINY = Fraction(1, 10**20)
COVARIANCE = np.array([[1, "1/2", "1/4"], ["1/2", 1, "1/3"], ["1/4", "1/3", 1]], dtype=object)
CORRELATIONS = np.vectorize(Fraction)(COVARIANCE)
LAWS = [Gaussian(), Laplace(), HalfNormal(), Gaussian(COVARIANCE), Gaussian(np.diag([1, 4, 9]))]


@pytest.mark.parametrize("options", [{"rigorous": True}, {"digits": 20}])
@pytest.mark.parametrize("exponent", [17, 20, 40])
def test_row_that_cancels_in_floats_is_solved(exponent, options):
    """With M = p C - (1 - p) E, row k of B over P(α_k = 0) is p E|a| E[k], whatever p is."""
    absence = Fraction(1, 10**exponent)
    p, offsets = 1 - absence, np.array([[0, 3, 2], [3, 0, 1], [2, 1, 0]])
    gram = p * CORRELATIONS - absence * offsets
    np.fill_diagonal(gram, 1)
    result = theory.identifiability(BernoulliType(3, p, Gaussian(COVARIANCE)), gram=gram, **options)
    # As p tends to 1, the dual norm of z is sqrt(zᵀ inv(C) z) on the other two coordinates.
    others = [np.arange(3) != k for k in range(3)]
    C = CORRELATIONS.astype(float)
    expected = max(
        np.sqrt(row[mask] @ np.linalg.solve(C[np.ix_(mask, mask)], row[mask]))
        for row, mask in zip(offsets, others, strict=True)
    )
    assert (result.verdict, result.dual_norm.guarantee) == ("not_sharp", "rigorous")
    assert float(result.dual_norm) == pytest.approx(expected, rel=1e-8)


def test_irrational_terms_that_cancel_get_more_digits():
    difference = sympy.sqrt(10**80 + 1) - 10**40
    result = theory.group_dual_norm([difference, 2 * difference, 3 * difference], s=2, digits=30)
    assert result.relative_width < 1e-30
    assert_overlap(result, theory.group_dual_norm([1, 2, 3], s=2, digits=30) * difference)


def test_row_that_underflows_in_floats_counts_in_the_seminorm():
    model = BernoulliType(3, [1 - Fraction(1, 10**45), "1/2", "1/3"], Laplace())
    A = np.array([[0, 1, 2], [0, 0, 0], [0, 0, 0]])
    tiny = A * Fraction(1, 10**290)
    tiny[1, 0] = Fraction(1, 10**240)
    total = theory.seminorm(model, tiny, digits=110)
    with mpmath.workdps(150):
        first_row = total.value - mpmath.mpf(10) ** -240 / 2 * (1 - mpmath.mpf(10) ** -45)
        expected = theory.seminorm(model, A).value * 1e45
        assert float(first_row * mpmath.mpf(10) ** 335) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "z",
    [
        [2**63 + 1, 1, 2],
        [2**63 + 1, -1, 2],
        [2**53 + 1, 0.5, 2],
        [2**70 + 1, 2**70, 2],
        (np.int64(2**53 + 1), 0.5),
        np.array([2**63 + 1, 2**63, 2], dtype=np.uint64),
        np.array([2**62 + 1, 2**62, -(2**62)]),
        np.array([1 + np.finfo(np.longdouble).eps, 1], dtype=np.longdouble),
    ],
    ids=str,
)
@pytest.mark.parametrize("step", [1, -1])
def test_entries_are_converted_exactly(z, step):
    result = theory.group_dual_norm(z[::step], s=1, digits=30)
    expected = Fraction(int(z[0])) if z[0] > 2 else Fraction(*z[0].as_integer_ratio())
    assert (result.exact, result.guarantee) == (expected, "exact")


def test_integers_of_a_data_frame_are_not_rounded():
    frame = pd.DataFrame({"a": [0, 2**53 + 1], "b": [0.5, 0.0]})
    assert theory.dual_norm(theory.SparseLaplace(2, 1), frame, digits=30).exact == 2 * (2**53 + 1)


@pytest.mark.parametrize("options", [{}, {"digits": 40}])
@pytest.mark.parametrize("row", range(3))
def test_rows_that_tie_in_floats_are_compared_exactly(row, options):
    X = 1 - np.eye(3, dtype=int).astype(object)
    X[row] *= 1 + TINY
    result = theory.dual_norm(theory.SparseLaplace(3, 1), X, **options)
    assert (result.exact, result.guarantee) == (3 * (1 + TINY), "exact")
    assert result.witness[row].any()


@pytest.mark.parametrize("options", [{}, {"rigorous": True}])
def test_wrong_float_bounds_cannot_make_a_wrong_exact_result(options, monkeypatch):
    model, X = theory.SparseGaussian(4, 2), [[0, 2, 2, 2], [1, 0, 2, 3], [0, 0, 0, 0], [0, 0, 0, 0]]
    expected = theory.dual_norm(model, X, method="cone")
    monkeypatch.setattr(max_over_rows, "compute_upper_bounds", lambda rows, Z: np.array([100.0, 0, 0, 0]))
    result = theory.dual_norm(model, X, **options)
    assert result.guarantee == ("rigorous" if options else "floating_point")
    if options:
        assert_overlap(result, expected)


@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")
@pytest.mark.parametrize("amplitude", LAWS, ids=repr)
def test_wrong_floats_cannot_make_a_wrong_rigorous_result(amplitude, monkeypatch):
    model, X = BernoulliType(3, "3/5", amplitude), [[0, 1, -2], [3, 0, 4], [-1, 1, 0]]
    expected = theory.dual_norm(model, X)
    true_bound = base.compute_jensen_bound
    for module in (base, ball_bounds):
        monkeypatch.setattr(module, "compute_jensen_bound", lambda Z, q: 0.9 * true_bound(Z, q))
    monkeypatch.setattr(enumeration, "_bound_spectrum", lambda matrix: (1e6, 1.0))
    assert_overlap(theory.dual_norm(BernoulliType(3, "3/5", amplitude), X, rigorous=True), expected)


def test_closed_form_is_exact_only_if_balls_exclude_other_rows():
    model, X = theory.SparseGaussian(4, 2), np.array([[0, 9, 9, 9], [1, 0, 2, 3], [1, 1, 0, 2], [0, 1, 5, 0]])
    exact, rounded = theory.dual_norm(model, X), theory.dual_norm(model, X * 1.0)
    assert (exact.guarantee, rounded.guarantee) == ("exact", "floating_point")
    assert exact.exact == rounded.exact == theory.dual_norm(model, X * 1.0, rigorous=True).exact


@pytest.mark.parametrize("amplitude", LAWS, ids=repr)
@pytest.mark.parametrize("p", ["1/10", "9/10", ["1/5", "1/2", "4/5"]], ids=str)
def test_ball_bounds_lie_above_the_dual_norm_of_each_row(amplitude, p):
    model, X = BernoulliType(3, p, amplitude), np.random.default_rng(0).integers(-9, 10, (3, 3))
    with set_working_digits(30):
        uppers = ball_bounds.bound_rows(Rows.from_matrix(model, "X", X, -1), np.arange(3))
    for b, upper in zip(solve_each_row(model, X), uppers, strict=True):
        assert b.lower <= upper < 5 * b.lower


@pytest.mark.parametrize("seed", range(5))
def test_spectrum_in_balls_contains_the_eigenvalues(seed):
    factor = np.random.default_rng(seed).integers(-5, 6, (4, 6))
    matrix = factor @ factor.T
    with set_working_digits(60):
        low, high = ball_bounds._bound_spectrum(np.vectorize(to_ball)(matrix.astype(object)))
        roots = [root.real for root, _ in flint.fmpz_mat(matrix.tolist()).charpoly().complex_roots()]
        assert low < min(roots) < low * (1 + 1e-10)
        assert high * (1 - 1e-10) < max(roots) < high


@pytest.mark.parametrize("k", range(3))
def test_regularity_constant_compares_probabilities_exactly(k):
    p = [Fraction(1, 2) + TINY * (j == k) for j in range(3)]
    expected = min((1 - p[i]) * p[j] for i in range(3) for j in range(3) if i != j)
    assert theory.regularity_constant(BernoulliType(3, p, Laplace())).exact == expected


def test_diagonal_that_is_1_only_in_floats_is_not_exact():
    gram = [[1 + TINY, "1/2"], ["1/2", 1]]  # unit atoms have a cosine below 1/2, so they are sharp
    assert theory.identifiability(theory.BernoulliGaussian(2, "1/2"), gram=gram).verdict == "undecided"


def test_assumption_i_holds_with_rare_supports():
    singular = Gaussian(np.ones((3, 3), dtype=int))
    assert BernoulliType(3, 1 - TINY, singular).assumption_i
    assert not ExactSparse(3, 2, singular).assumption_i


def test_probability_that_rounds_to_1_raises():
    with pytest.raises(InputError, match="at most 1 - 1e-50"):
        theory.BernoulliGaussian(3, 1 - Fraction(1, 10**400))


def test_exact_numbers_are_ordered_beyond_sympys_precision():
    excess = sympy.sqrt(10**400 + 1) - 10**200
    hidden_zero = sympy.sin(1) ** 2 + sympy.cos(1) ** 2 - 1
    assert [compute_sign(x) for x in (excess, -excess, sympy.S.Zero, hidden_zero)] == [1, -1, 0, None]
    assert find_max_index([sympy.S.One, 1 + excess, 1 - excess]) == 1
    assert find_max_index([sympy.S.One, 1 + hidden_zero]) is None


@pytest.mark.parametrize("options", [{}, {"rigorous": True}, {"method": "closed_form"}])
@pytest.mark.parametrize("model", [ExactSparse(3, 3, LAWS[3]), BernoulliType(3, 1, LAWS[3])], ids=repr)
@pytest.mark.parametrize(("offset", "expected"), [(0, 0), (TINY, np.inf), (-TINY, np.inf)])
def test_dense_row_is_infinite_unless_it_cancels_exactly(model, offset, expected, options):
    """With every coefficient present the seminorm is zero, and B is proportional to C - M."""
    gram = CORRELATIONS + offset * (1 - np.eye(3, dtype=int))
    result = theory.identifiability(model, gram=gram, **options)
    assert result.verdict == "not_sharp"
    assert result.dual_norm.lower == result.dual_norm.upper == expected
    assert [margin.upper for margin in theory.atom_margins(model, gram=gram)] == [1 - expected] * 3


def test_root_that_sympy_cannot_factor_is_enclosed():
    entry = 2**63 * 10**20  # entry² + 1 has the form 4n⁴ + 1
    with mpmath.workdps(120):
        length = mpmath.hypot(entry, 1)
        assert length in theory.group_dual_norm([entry, 1], s=2, digits=30)
        A = [[0, entry, 1], [0, 0, 0], [0, 0, 0]]
        expected = length * mpmath.sqrt(2 / mpmath.pi) / 3
        assert expected in theory.seminorm(ExactSparse(3, 2, Gaussian()), A, digits=30)
