"""Verdicts, sharpness, descent, planning and the symbolic forms."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.linalg import cholesky, toeplitz

import theory
from tests.theory.helpers import make_random_dictionary
from theory import (
    BernoulliGaussian,
    InputError,
    NonNegativeSparseGaussian,
    SparseGaussian,
    SparseLaplace,
    constant_collinearity,
    constant_gram,
    identifiability,
    symbolic,
)

pytestmark = pytest.mark.filterwarnings("error")

FAMILIES = [
    (symbolic.SG, SparseGaussian(7, 3), {"K": 7, "s": 3}),
    (symbolic.BG, BernoulliGaussian(6, "3/10"), {"K": 6, "p": "3/10"}),
    (symbolic.SL, SparseLaplace(7, 4), {"K": 7, "s": 4}),
    (symbolic.NonNegativeSG, NonNegativeSparseGaussian(8, 6), {"K": 8, "s": 6}),
]
MODELS = [model for _, model, _ in FAMILIES]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "model", "sizes"), FAMILIES)
@pytest.mark.parametrize("mu", ["-1/20", "1/5", "3/5"])
def test_symbolic_forms_agree_with_quadrature(family, model, sizes, mu):
    def to_approx(expression):
        return pytest.approx(float(symbolic.at(expression, **sizes, mu=mu)), rel=1e-8)

    D = constant_collinearity(model.K, mu)
    result = identifiability(model, D, method="quadrature")
    assert theory.bias(model, D.T @ D)[2, 0] == to_approx(family.bias)
    assert theory.seminorm(model, np.ones_like(D), method="quadrature").value == to_approx(family.seminorm)
    assert result.dual_norm.value == to_approx(family.dual_norm)
    assert identifiability(model, D, method="closed_form").dual_norm.value == to_approx(family.dual_norm)
    assert theory.regularity_constant(model).lower == to_approx(family.regularity)
    if result.verdict == "sharp":
        assert (result.sharpness, result.radius) == (to_approx(family.sharpness), to_approx(family.radius))


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_boundary_verdict_requires_exact_input(model):
    mu = theory.critical_mu(model).exact
    on_boundary = identifiability(model, gram=constant_gram(model.K, mu))
    assert (on_boundary.verdict, on_boundary.dual_norm.exact, on_boundary.descent) == ("not_sharp", 1, None)
    assert identifiability(model, constant_collinearity(model.K, mu)).verdict == "undecided"
    assert identifiability(model, gram=constant_gram(model.K, mu).astype(float)).verdict == "undecided"
    just_inside = constant_gram(model.K, mu - sympy.Rational(1, 10**30))
    assert identifiability(model, gram=just_inside).verdict == "undecided"
    assert identifiability(model, gram=just_inside, digits=40).verdict == "sharp"


def test_exact_boundaries_of_other_shapes():
    assert identifiability(BernoulliGaussian(2, 0.7), gram=constant_gram(2, "3/10")).verdict == "not_sharp"
    assert identifiability(BernoulliGaussian(2, "2/5"), [[1, "3/5"], [0, "4/5"]]).dual_norm.exact == 1
    pair = [[1, "1/2", "1/10"], ["1/2", 1, "1/7"], ["1/10", "1/7", 1]]
    assert identifiability(BernoulliGaussian(3, "1/2"), gram=pair).dual_norm.exact == 1
    model = NonNegativeSparseGaussian(8, 6)
    assert theory.critical_mu(model, side="lower").exact == Fraction(3, 7)
    assert theory.critical_mu(model).exact == 1
    assert identifiability(model, gram=constant_gram(8, "3/7")).dual_norm.exact == 1
    assert identifiability(model, gram=constant_gram(8, "5/7")).dual_norm.exact == 0


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_descent_lowers_the_objective(model):
    D = make_random_dictionary(model.K, 1.5, seed=1)
    result = identifiability(model, D)
    assert (result.verdict, result.sharpness, result.radius) == ("not_sharp", None, None)
    assert np.linalg.norm(result.descent, axis=0) == pytest.approx(1)
    assert np.linalg.norm(result.descent - D) < 0.3
    assert theory.population_objective(model, result.descent, D).upper < model.mean_abs.sum()


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_objective_increases_at_sharpness_rate(model):
    D = make_random_dictionary(model.K, 0.05, seed=2)
    result, rng = identifiability(model, D), np.random.default_rng(3)
    assert (result.verdict, result.descent, result.unique) == ("sharp", None, True)
    for _ in range(5):
        perturbed = D + 1e-4 * rng.standard_normal(D.shape) * (rng.random(D.shape) < 0.2)
        perturbed /= np.linalg.norm(perturbed, axis=0)
        increase = theory.population_objective(model, perturbed, D).lower - model.mean_abs.sum()
        assert increase >= result.sharpness * np.linalg.norm(perturbed - D)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [SparseGaussian(30, 4), BernoulliGaussian(30, 0.1), SparseLaplace(30, 4)], ids=repr
)
@pytest.mark.parametrize("column", [0.6 ** np.arange(30), np.r_[1, 0.3, -0.1, np.zeros(27)], None])
def test_pruned_dual_norm_matches_atom_margins(model, column):
    D = make_random_dictionary(30, 1, seed=4) if column is None else cholesky(toeplitz(column))
    result, margins = identifiability(model, D), theory.atom_margins(model, D, rtol=1e-9)
    assert result.dual_norm.relative_width <= 1e-9
    assert 1 - min(margin.value for margin in margins) == pytest.approx(result.dual_norm.value, rel=2e-9)
    assert 1 - margins[result.worst_atom].value == pytest.approx(result.dual_norm.value, rel=2e-9)


def test_violated_assumptions_are_reported():
    for model in (SparseGaussian(3, 3), BernoulliGaussian(3, [0.5, 1, 0.5])):
        D = constant_collinearity(3, 0.2)
        orthogonal, coherent = identifiability(model, np.eye(3)), identifiability(model, D)
        assert (orthogonal.verdict, orthogonal.sharpness) == ("not_sharp", None)
        assert coherent.dual_norm.lower == np.inf
        assert "Assumption I:" in orthogonal.reason
        assert theory.regularity_constant(model).exact == 0
        assert theory.population_objective(model, coherent.descent, D).upper < model.mean_abs.sum()
    signs = identifiability(theory.BernoulliType(2, 0.5, theory.Rademacher()), np.eye(2))
    assert (signs.verdict, signs.unique) == ("sharp", False)
    assert "Assumption II" in signs.reason


@pytest.mark.slow
def test_singular_covariances():
    singular_law = theory.Gaussian([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    models = [theory.ExactSparse(3, s, singular_law) for s in (1, 2)]
    assert [(m.assumption_i, m.assumption_ii) for m in models] == [(True, True), (False, False)]
    model = theory.BernoulliType(3, 0.3, singular_law)
    assert (model.assumption_i, model.assumption_ii) == (True, False)
    D = make_random_dictionary(3, 0.1, seed=5)
    b = identifiability(model, D, rtol=1e-6).dual_norm.value
    assert b == pytest.approx(theory.cone_program(model, theory.bias(model, D.T @ D)).solve(), rel=1e-5)


def test_two_dimensional_counterexample_is_exact():
    law = theory.GaussianMixture(["1/2", "1/2"], [[[101, -99], [-99, 101]], [[101, 99], [99, 101]]])
    model, r = theory.BernoulliType(2, "0.67", law), 1 / sympy.sqrt(2)
    identity = np.eye(2, dtype=int)
    values = [theory.population_objective(model, D, identity) for D in (identity, [[r, -r], [r, r]])]
    assert [float(value.exact) for value in values] == pytest.approx([10.7450, 10.5864], abs=5e-5)


@pytest.mark.parametrize("law", [theory.Gaussian(), theory.Laplace(), theory.HalfNormal()], ids=repr)
def test_largest_sparsity(law):
    D = make_random_dictionary(7, 0.12, seed=6)
    verdicts = [identifiability(theory.ExactSparse(7, s, law), D).verdict for s in range(1, 8)]
    assert theory.largest_s(D, law) == max(s + 1 for s in range(7) if verdicts[s] == "sharp")
    p = theory.largest_p(D, law)
    assert p.relative_width < 1e-5
    verdicts = [identifiability(theory.BernoulliType(7, end, law), D).verdict for end in (p.lower, p.upper)]
    assert verdicts == ["sharp", "not_sharp"]


def test_boundaries_at_parameter_limits():
    assert theory.largest_s(np.eye(5)) == 4
    assert theory.largest_p(np.eye(5)).upper == 1
    assert theory.critical_mu(SparseGaussian(5, 1)).exact == 1
    assert theory.critical_mu(SparseGaussian(5, 2), side="lower").exact == Fraction(-1, 4)


def test_critical_mu_without_a_closed_form():
    model = theory.BernoulliType(3, [0.2, 0.4, 0.6], theory.Gaussian(np.eye(3) + 0.3))
    for side, order in (("upper", 1), ("lower", -1)):
        mu = theory.critical_mu(model, side=side)
        results = [identifiability(model, constant_collinearity(3, end)) for end in (mu.lower, mu.upper)]
        assert [result.verdict for result in results[::order]] == ["sharp", "not_sharp"]


def test_gribonval_schnass_is_never_below_the_dual_norm():
    for seed in range(5):
        D = make_random_dictionary(6, 0.2, seed)
        b = identifiability(BernoulliGaussian(6, 0.3), D).dual_norm
        assert theory.gribonval_schnass(0.3, D) > b.upper


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"D": 2 * np.eye(3)}, "length 2"),
        ({"D": make_random_dictionary(3, 1, 0).T}, "unit rows"),
        ({"D": np.eye(4)}, "K = 3"),
        ({"D": np.eye(3)[:, [0, 1, 1]]}, "rank 2 of 3"),
        ({"gram": np.ones((3, 3))}, "positive definite"),
        ({"gram": 2 * np.eye(3)}, "ones on its diagonal"),
        ({"gram": np.triu(np.ones((3, 3)))}, "symmetric"),
        ({"gram": [[1, "x", 0], [0, 1, 0], [0, 0, 1]]}, "row 1, column 2"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(InputError, match=message):
        identifiability(SparseGaussian(3, 2), **arguments)


def test_float_verdict_imports_no_optional_library():
    program = (
        "import sys, theory;"
        "theory.identifiability(theory.SparseGaussian(5, 2), theory.constant_collinearity(5, .9));"
        "print(sorted({'sympy', 'cvxpy', 'matplotlib', 'sklearn', 'numerics', 'verify'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_fewer_atoms_than_dimensions():
    model, D = SparseGaussian(4, 3), make_random_dictionary(4, 1.5, seed=1)
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((9, 4)))[0]
    square, tall = identifiability(model, D), identifiability(model, basis @ D)
    assert tall.dual_norm.value == pytest.approx(square.dual_norm.value, rel=2e-9)
    assert tall.descent == pytest.approx(basis @ square.descent, abs=1e-6)
    assert identifiability(BernoulliGaussian(2, "2/5"), [[1, "3/5"], [0, 0], [0, "4/5"]]).dual_norm.exact == 1
    for invalid, message in (
        ((basis @ D).T, "D.T"),
        (basis[:, :3], "3 atoms"),
        (basis[:, [0, 1, 2, 2]], "rank 3 of 4"),
    ):
        with pytest.raises(InputError, match=message):
            identifiability(model, invalid)


@pytest.mark.parametrize(("model", "tau"), [(MODELS[0], np.inf), (MODELS[1], 0.5), (MODELS[3], 2)], ids=repr)
def test_gradient_matches_finite_differences(model, tau):
    rng = np.random.default_rng(7)
    D, step = rng.standard_normal((2, model.K + 2, model.K))
    D /= np.linalg.norm(D, axis=0)
    gradient = theory.dual_norm_gradient(model, D, tau=tau)
    below, above = (
        identifiability(model, D + h * step, normalize=True, tau=tau).dual_norm for h in (-1e-4, 1e-4)
    )
    assert (gradient * step).sum() == pytest.approx((above - below).value / 2e-4, rel=1e-4)
    assert (gradient * D).sum(axis=0) == pytest.approx(0, abs=1e-12)
