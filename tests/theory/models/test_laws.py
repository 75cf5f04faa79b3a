"""Every law, against simulation, the sample's linear program and mpmath."""

import mpmath
import numpy as np
import pytest
import scipy.optimize
import sympy

import numerics
import theory
from tests.theory.helpers import ShiftedLaplace, assert_overlap, solve_each_row
from theory import BernoulliType, ExactSparse, InputError

K = 4
_rng = np.random.default_rng(0)
_root = _rng.standard_normal((K, K))
D_STAR = np.eye(K) + 0.25 * _rng.standard_normal((K, K))
D_STAR /= np.linalg.norm(D_STAR, axis=0)
M = D_STAR.T @ D_STAR


LAWS = {
    "gaussian": (theory.Gaussian(), 1e-9),
    "scaled": (theory.Gaussian(np.diag([1, 4, 0.25, 2])), 1e-9),
    "correlated": (theory.Gaussian(_root @ _root.T), 1e-9),
    "mixture": (theory.GaussianMixture([0.3, 0.7], [_root @ _root.T, np.eye(K)]), 1e-9),
    "scale mixture": (theory.GaussianMixture([0.5, 0.5], [np.diag([9, 1, 1, 4]), np.eye(K)]), 1e-9),
    "laplace": (theory.Laplace(), 1e-9),
    "half-normal": (theory.HalfNormal(), 1e-9),
    "gamma 0.3": (theory.Gamma(0.3), 1e-9),
    "gamma 20": (theory.Gamma(20), 1e-9),
    "beta": (theory.Beta(2, 3), 1e-6),
    "signs": (theory.Rademacher(), 1e-9),
    "custom": (ShiftedLaplace(), 1e-6),
}


@pytest.fixture(params=[(name, kind) for name in LAWS for kind in "sp"], ids=lambda pair: " ".join(pair))
def model_and_rtol(request):
    name, kind = request.param
    law, rtol = LAWS[name]
    return ExactSparse(K, 2, law) if kind == "s" else BernoulliType(K, [0.2, 0.5, 0.3, 0.4], law), rtol


def assert_within_noise(estimate, expected):
    assert np.all(np.abs(estimate.value - expected) <= 5 * estimate.stderr + 1e-12)
    assert np.max(estimate.stderr) < 0.02 * np.abs(expected).max()


@pytest.mark.slow
def test_expectations_agree_with_simulation(model_and_rtol):
    model, rtol = model_and_rtol
    A = np.random.default_rng(1).standard_normal((K, K))
    assert_within_noise(numerics.estimate_bias(model, M, 200_000, rng=2), theory.bias(model, M))
    seminorm = theory.seminorm(model, A, rtol=rtol)
    assert_within_noise(numerics.estimate_seminorm(model, A, rng=3), seminorm.value)
    objective = theory.population_objective(model, A, D_STAR, rtol=rtol)
    assert_within_noise(numerics.estimate_objective(model, A, D_STAR, rng=4), objective.value)
    assert objective.relative_width <= rtol


@pytest.mark.slow
def test_dual_norm_matches_sample_linear_program(model_and_rtol):
    model, rtol = model_and_rtol
    B = theory.bias(model, M)
    result = theory.identifiability(model, D_STAR, rtol=rtol)
    assert result.dual_norm.relative_width <= rtol
    A, values = numerics.sample(model, 12_000, rng=5), []
    for k in range(K):
        Z = np.delete(A[A[:, k] == 0], k, axis=1) / len(A)
        program = scipy.optimize.linprog(
            np.r_[np.zeros(len(Z)), -1],
            A_eq=np.c_[Z.T, -np.delete(B[k], k)] * len(A),
            b_eq=np.zeros(K - 1),
            bounds=[(-1, 1)] * len(Z) + [(0, None)],
            method="highs-ipm",
        )
        values.append(1 / program.x[-1])
    assert result.dual_norm.value == pytest.approx(max(values), rel=0.08)
    witness = result.dual_norm.witness
    attained = np.sum(B * witness) / theory.seminorm(model, witness, rtol=rtol).value
    assert attained == pytest.approx(result.dual_norm.value, rel=3 * rtol)


@pytest.mark.slow
def test_pruning_preserves_maximum(model_and_rtol):
    model, rtol = model_and_rtol
    X = np.random.default_rng(6).standard_normal((K, K))
    expected = max(b.value for b in solve_each_row(model, X, rtol=rtol))
    for scale in (1e-150, 1, 1e150):
        result = theory.dual_norm(model, scale * X, rtol=rtol)
        assert result.value / scale == pytest.approx(expected, rel=2 * rtol)


@pytest.mark.slow
def test_regularity_bracket_is_valid(model_and_rtol):
    model, _ = model_and_rtol
    c = theory.regularity_constant(model)
    assert 0 < c.lower <= c.upper
    assert np.linalg.norm(c.witness) == pytest.approx(1)
    assert theory.seminorm(model, c.witness, rtol=1e-5).value == pytest.approx(c.upper, rel=1e-5)
    for A in np.random.default_rng(7).standard_normal((8, K, K)) ** 3:
        A = A * (1 - np.eye(K)) * (np.arange(K) == np.abs(A).sum(axis=1).argmax())[:, None]
        assert theory.seminorm(model, A, rtol=1e-4).upper >= c.lower * np.linalg.norm(A)


@pytest.mark.parametrize("name", [name for name, (law, _) in LAWS.items() if law.iid])
def test_permutation_invariance_and_sign_invariance_if_symmetric(name):
    law, rtol = LAWS[name]
    model, rng = ExactSparse(5, 3, law), np.random.default_rng(8)
    X, order = rng.uniform(0.5, 1, (5, 5)), rng.permutation(5)
    value = theory.dual_norm(model, X, rtol=rtol).value
    assert theory.dual_norm(model, X[order][:, order], rtol=rtol).value == pytest.approx(value, rel=2 * rtol)
    flipped = theory.dual_norm(model, X * [1, -1, 1, -1, 1], rtol=rtol).value
    assert (flipped == pytest.approx(value, rel=2 * rtol)) == law.symmetric


@pytest.mark.parametrize("name", [name for name, (law, _) in LAWS.items() if hasattr(law, "moments")])
def test_declared_moments(name):
    law = LAWS[name][0]
    a, other = law.draw((2, 200_000), np.random.default_rng(9))
    for declared, values in zip(law.moments, (a, np.abs(a), np.sign(a), np.abs(a - other)), strict=True):
        assert values.mean() == pytest.approx(float(declared), abs=5 * values.std() / np.sqrt(len(a)) + 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 3), (0.5, 0.5), (0.02, 7), (50, 50), (50, 0.3)])
def test_beta_characteristic_matches_mpmath(a, b):
    t = np.r_[0, -3.3, np.geomspace(0.1, 1e6, 40)]
    expected = [complex(mpmath.hyp1f1(a, a + b, 1j * x)) for x in t]
    assert theory.Beta(a, b).characteristic(t)[0] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("law", "difference"),
    [(theory.HalfNormal(), (4 - 8**0.5) / np.pi**0.5), (theory.Gamma(1), 1), (theory.Beta(1, 1), 1 / 3)],
)
def test_one_sided_quadrature_encloses_the_mean_difference(law, difference):
    A = np.zeros((3, 3))
    A[0, 1:] = 1, -1
    assert difference / 3 in theory.seminorm(ExactSparse(3, 2, law), A, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gaussian", "scaled", "correlated", "mixture", "scale mixture"])
def test_routes_agree_for_gaussian_laws(name):
    model = BernoulliType(K, ["1/5", "1/2", "3/10", "2/5"], LAWS[name][0])
    X = np.random.default_rng(10).integers(-5, 6, (K, K))
    exact = theory.seminorm(model, X).exact
    for options in ({}, {"method": "cone"}, {"rigorous": True}):
        assert float(exact) in theory.seminorm(model, X.astype(float), **options)
    precise = theory.seminorm(model, X.astype(float), digits=30)
    assert abs(sympy.Float(precise.value, 40) / exact.evalf(50) - 1) < 1e-30
    duals = [theory.dual_norm(model, X, **options) for options in ({}, {"method": "cone"}, {"digits": 20})]
    assert_overlap(*duals)
    assert theory.cone_program(model, X).solve() == pytest.approx(duals[0].value, rel=1e-6)


def test_exact_sums_of_signs():
    model = ExactSparse(6, 4, theory.Rademacher())
    ones = np.ones((6, 6), dtype=int)
    # Six rows, each absent with probability 1/3, and E|sum of 4 signs| = 3/2.
    assert theory.seminorm(model, ones).exact == 3
    perturbed = ones + 1e-9 * np.random.default_rng(0).standard_normal((6, 6))
    assert theory.dual_norm(model, perturbed).value == pytest.approx(
        float(theory.dual_norm(model, ones).exact)
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (theory.SparseLaplace(4, 2), {"method": "cone"}, "Gaussian"),
        (ExactSparse(4, 2, theory.Gamma(2)), {"digits": 20}, "Gaussian, Laplace or half-normal"),
        (ExactSparse(4, 2, theory.Rademacher()), {"rigorous": True}, "Gaussian, Laplace or half-normal"),
        (ExactSparse(4, 2, theory.Rademacher()), {"method": "quadrature"}, "density"),
        (BernoulliType(40, 0.5, theory.Rademacher()), {}, "limit is 300,000"),
        (ExactSparse(40, 9, theory.Gaussian(np.eye(40) + 1)), {}, "273,438,880"),
    ],
)
def test_unsupported_route_raises(model, options, message):
    X = np.random.default_rng(0).standard_normal((model.K, model.K))
    for function in (theory.dual_norm, theory.seminorm):
        with pytest.raises(InputError, match=message):
            function(model, X, **options)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: theory.SparseGaussian(4, 0), "from 1 to 4"),
        (lambda: theory.SparseGaussian(10**9, 1), "from 2 to 10,000"),
        (lambda: theory.BernoulliGaussian(3, [0.5, 0.5]), "one number or 3"),
        (lambda: theory.BernoulliGaussian(3, float("nan")), r"\(0, 1\]"),
        (lambda: ExactSparse(3, 1, theory.Gaussian(np.eye(2))), "2 coordinates"),
        (lambda: ExactSparse(3, 1, theory.Gaussian), "must be a law"),
        (lambda: theory.Gaussian([[1, 2], [2, 1]]), "semidefinite"),
        (lambda: theory.Gaussian([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: theory.GaussianMixture([0.5, 0.4], [np.eye(2)] * 2), "sum to 1"),
        (lambda: theory.Gamma(-1), "shape must lie"),
    ],
)
def test_invalid_model_raises(build, message):
    with pytest.raises(InputError, match=message):
        build()
