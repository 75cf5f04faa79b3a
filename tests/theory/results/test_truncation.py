"""The truncated objective, against simulation, integrals of densities and its own slopes."""

import math

import numpy as np
import pytest
import scipy
import sympy

import numerics
import theory
from theory import BernoulliType, ExactSparse, InputError, constant_gram, identifiability, symbolic

K = 4
_rng = np.random.default_rng(0)
_root = _rng.standard_normal((K, K))
D_STAR = np.eye(K) + 0.4 * _rng.standard_normal((K, K))
D_STAR /= np.linalg.norm(D_STAR, axis=0)
M = D_STAR.T @ D_STAR

LAWS = [
    (theory.Gaussian(), 0.5),
    (theory.Gaussian(np.diag([1, 4, 0.25, 2])), 1),
    (theory.GaussianMixture([0.3, 0.7], [_root @ _root.T, np.eye(K)]), 1.5),
    (theory.Laplace(), 2),
    (theory.HalfNormal(), 0.8),
    (theory.Gamma(2), 1.7),
    (theory.Beta(2, 3), 0.45),
    (theory.Rademacher(), 1.2),
    (theory.Rademacher(), 0.7),
]


@pytest.mark.slow
@pytest.mark.parametrize(("law", "tau"), LAWS, ids=str)
def test_bias_and_the_objective_agree_with_simulation(law, tau):
    for model in (ExactSparse(K, 2, law), BernoulliType(K, [0.2, 0.5, 0.3, 0.4], law)):
        A = numerics.sample(model, 200_000, rng=1)
        is_below_tau = np.abs(A) < tau
        B = (np.sign(A) * is_below_tau).T @ A / len(A) - M * (np.abs(A) * is_below_tau).mean(axis=0)
        assert theory.bias(model, M, tau=tau) == pytest.approx(B, abs=10 * A.std() / math.sqrt(len(A)))
        losses = np.minimum(np.abs(A @ D_STAR.T), tau).sum(axis=1)
        result = theory.population_objective(model, np.eye(K), D_STAR, tau=tau, rtol=1e-6)
        assert result.value == pytest.approx(losses.mean(), abs=5 * losses.std() / math.sqrt(len(A)))
        assert result.relative_width <= 1e-6


@pytest.mark.parametrize("tau", [1e-3, 0.5, 3, 1e6])
def test_quadrature_encloses_a_sum_over_supports(tau):
    w = np.array([1, -0.3, 1e-4, 2])
    stds = np.array([math.hypot(w[i], w[j]) for i in range(K) for j in range(i)])
    x = tau / stds / math.sqrt(2)
    expected = np.mean(tau * scipy.special.erfc(x) - math.sqrt(2 / math.pi) * stds * np.expm1(-x * x))
    D_star = np.outer([1, 0, 0, 0], w)
    result = theory.population_objective(theory.SparseGaussian(K, 2), np.eye(K), D_star, tau=tau)
    assert expected in result
    assert (result.relative_width < 1e-9, result.guarantee) == (True, "estimate")


@pytest.mark.parametrize(("law", "tau"), [LAWS[0], LAWS[2], LAWS[4]], ids=str)
def test_slope_along_the_witness_is_one_minus_b(law, tau):
    model = ExactSparse(K, 3, law)
    b, step = identifiability(model, D_STAR, tau=tau).dual_norm, 1e-5
    A = b.witness / theory.seminorm(model, b.witness).value
    perturbed = D_STAR @ np.linalg.inv(np.eye(K) - step * A)
    before, after = (
        theory.population_objective(model, D / np.linalg.norm(D, axis=0), D_STAR, tau=tau)
        for D in (D_STAR, perturbed)
    )
    assert (after - before).value / step == pytest.approx(1 - b.value, abs=2e-3)


@pytest.mark.parametrize(
    ("family", "model"),
    [
        (symbolic.SG, theory.SparseGaussian(8, 5)),
        (symbolic.SL, theory.SparseLaplace(8, 5)),
        (symbolic.NonNegativeSG, theory.NonNegativeSparseGaussian(8, 5)),
        (symbolic.BG, theory.BernoulliGaussian(8, "1/2")),
    ],
)
def test_formulas_agree_with_the_routes(family, model):
    def evaluate_formula(expression):
        return symbolic.at(expression, K=8, s=5, p="1/2", mu="3/5", tau="4/5")

    expected = evaluate_formula(family.truncated.dual_norm).evalf(50)
    exact = identifiability(model, gram=constant_gram(8, "3/5"), tau="4/5", digits=40).dual_norm
    assert exact.guarantee == "exact"
    assert abs(sympy.Float(exact.value, 50) / expected - 1) < 1e-40
    D = theory.constant_collinearity(8, 0.6)
    assert float(expected) in identifiability(model, D, tau=0.8, method="quadrature").dual_norm
    boundary = min(float(evaluate_formula(family.truncated.centre + family.truncated.boundary)), 1)
    assert theory.critical_mu(model, tau="4/5").value == pytest.approx(boundary, rel=1e-6)


@pytest.mark.parametrize(
    "law", [theory.Gaussian(), theory.HalfNormal(), theory.Gamma(2), theory.Rademacher()], ids=repr
)
def test_largest_tau_is_a_boundary(law):
    model, gram = ExactSparse(6, 5, law), constant_gram(6, "1/2" if law.symmetric else "1/10")
    result = theory.largest_tau(model, gram=gram)
    assert result.relative_width < 1e-5
    verdicts = [
        identifiability(model, gram=gram, tau=x).verdict for x in (result.lower, result.upper, np.inf)
    ]
    assert verdicts == ["sharp", "not_sharp", "not_sharp"]


def test_largest_tau_at_zero_and_infinity():
    model = theory.SparseGaussian(10, 4)
    assert theory.largest_tau(model, np.eye(10)).lower == math.inf
    assert theory.largest_tau(theory.SparseGaussian(3, 3), np.eye(3)).upper == 0
    on_the_boundary = theory.largest_tau(model, gram=constant_gram(10, "1/3"))
    assert on_the_boundary.lower > 3
    assert on_the_boundary.upper == math.inf


def test_truncated_verdict_fields_and_descent():
    model, D = theory.SparseGaussian(8, 5), theory.constant_collinearity(8, 0.6)
    sharp, not_sharp = (identifiability(model, D, tau=tau) for tau in (0.5, 1.2))
    assert (sharp.verdict, sharp.radius, sharp.unique) == ("sharp", None, False)
    assert not_sharp.verdict == "not_sharp"
    before, after = (
        theory.population_objective(model, X, D, tau=1.2, rtol=1e-6) for X in (D, not_sharp.descent)
    )
    assert after.upper < before.lower
    assert theory.largest_s(D, tau=0.5) > 5 > theory.largest_s(D)


@pytest.mark.parametrize("tau", [0, -1, math.nan, -math.inf, "half", None, [1, 2], 1e30])
def test_invalid_tau_raises(tau):
    with pytest.raises(InputError, match="tau must"):
        theory.bias(theory.SparseGaussian(K, 2), M, tau=tau)


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_truncated_objective_is_scale_equivariant(scale):
    models = {c: ExactSparse(K, 2, theory.Gaussian(c * c * np.eye(K))) for c in (1, scale)}
    unit, scaled = (theory.population_objective(m, np.eye(K), D_STAR, tau=c) for c, m in models.items())
    assert unit.value in scaled / scale
    assert scaled.relative_width < 1e-9


def test_invalid_input_raises():
    with pytest.raises(InputError, match="kink"):
        identifiability(ExactSparse(K, 2, theory.Rademacher()), D_STAR, tau=1)
    with pytest.raises(InputError, match="floating point"):
        theory.population_objective(theory.SparseGaussian(K, 2), D_STAR, D_STAR, tau=1, digits=20)
