"""Laws and inputs at which a plausible simplification gives an invalid bracket."""

import itertools

import numpy as np
import pytest
import sympy

import numerics
import theory
from tests.theory.helpers import make_first_row_matrix
from theory import Beta, ExactSparse, Gamma, Gaussian, InputError, constant_gram


@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")
@pytest.mark.parametrize("rtol", [1e-2, 1e-9])
def test_amplitudes_that_are_nearly_constant(rtol):
    A = make_first_row_matrix(*[1] * 10, -0.834)  # the sum is nearly always positive, so f is linear
    assert 1000 * A.sum() / 12 in theory.seminorm(ExactSparse(12, 11, Gamma(1000)), A, rtol=rtol)


@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")
def test_amplitudes_that_are_nearly_zeros_and_ones():
    model, X = ExactSparse(4, 2, Beta("1/50", "1/50")), make_first_row_matrix(-8, -4, 8)
    b = theory.dual_norm(model, X)
    simulated = numerics.estimate_seminorm(model, b.witness, 400_000, rng=0)
    assert b.lower <= (X * b.witness).sum() / (simulated.value - 5 * simulated.stderr)
    assert b.lower < b.upper < 1.05 * b.lower
    norm = theory.seminorm(model, b.witness)
    assert norm.lower - 5 * simulated.stderr < simulated.value < norm.upper + 5 * simulated.stderr
    assert norm.relative_width < 0.05


class RareOutliers(theory.IidAmplitude):
    """Gaussian, with a standard deviation of 10,000 with probability 1e-4."""

    symmetric = True
    weights, scales = np.array([1 - 1e-4, 1e-4]), np.array([1, 1e4])
    moments = theory.Moments(0, np.sqrt(2 / np.pi) * weights @ scales, 0, None)

    def draw(self, shape, rng):
        return rng.standard_normal(shape) * rng.choice(self.scales, shape, p=self.weights)

    def characteristic(self, t):
        terms = self.weights * np.exp(-0.5 * (t[..., None] * self.scales) ** 2)
        return terms.sum(axis=-1), -t * (terms @ self.scales**2)


def test_rare_large_amplitudes():
    law, gram = RareOutliers(), [[1, 0.4, 0.3], [0.4, 1, 0], [0.3, 0, 1]]
    draws = [list(indices) for indices in itertools.product((0, 1), repeat=3)]
    weights = [law.weights[indices].prod() for indices in draws]
    mixture = theory.GaussianMixture(weights, [np.diag(law.scales[indices] ** 2) for indices in draws])
    result, expected = (theory.identifiability(ExactSparse(3, 2, a), gram=gram) for a in (law, mixture))
    assert result.dual_norm.value == pytest.approx(expected.dual_norm.value, rel=1e-8)


def test_correlations_do_not_matter_when_one_coefficient_is_present():
    model = ExactSparse(3, 1, Gaussian([["81/100", 0, 0], [0, 1, "99/100"], [0, "99/100", 1]]))
    assert theory.regularity_constant(model).exact == theory.seminorm(model, np.eye(3, k=-2, dtype=int)).exact


def test_correlated_amplitudes_of_unequal_scales():
    scales = np.array([1, 1e-8, 1])
    model = ExactSparse(3, 2, Gaussian((np.eye(3) + 1) / 2 * scales * scales[:, None]))
    assert np.sqrt(2 / np.pi) * 1e-8 / 3 in theory.seminorm(model, make_first_row_matrix(1, 0), method="cone")
    draws = model.amplitude.draw((20_000, 3), np.random.default_rng(0)) / scales
    assert np.cov(draws.T) == pytest.approx((np.eye(3) + 1) / 2, abs=0.05)


@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")
def test_singular_covariances_in_balls():
    cancelled = theory.seminorm(
        ExactSparse(3, 2, Gaussian(np.ones((3, 3)))), make_first_row_matrix(1, -1), digits=20
    )
    assert cancelled.lower <= 0 <= cancelled.upper < 1e-20
    model = ExactSparse(3, 2, Gaussian(np.outer([1, 2, 3], [1, 2, 3])))
    assert np.inf in theory.dual_norm(model, make_first_row_matrix(1, 2), digits=25)


def test_exact_covariance_that_floats_would_call_singular():
    close = "0.999999999999999"
    assert ExactSparse(3, 2, Gaussian([[1, 0, 0], [0, 1, close], [0, close, 1]])).assumption_i
    assert not ExactSparse(3, 2, Gaussian([[1, 0, 0], [0, 1, 1], [0, 1, 1]])).assumption_i


def test_exact_value_that_cancels_keeps_its_digits():
    z = sympy.sqrt(2) - sympy.Rational(str(sympy.sqrt(2).n(61)))
    assert theory.group_dual_norm([z], s=1, digits=50).relative_width < 1e-50


def test_dictionary_of_square_roots():
    D = sympy.Matrix(4, 4, lambda i, j: sympy.sqrt(1 + (3 * i + j * j + i * j) % 7))
    model = ExactSparse(4, 2, Gaussian())
    result = theory.population_objective(model, D, np.eye(4, dtype=int))
    expected = theory.population_objective(model, np.array(D, float), np.eye(4))
    assert result.value == pytest.approx(expected.value)


@pytest.mark.parametrize(("mu", "p"), [("1/2", 0.5), ("9/10", 0.1), ("99/100", 0.01)])
def test_largest_p_on_grid_point(mu, p):
    result = theory.largest_p(gram=constant_gram(2, mu))
    assert p in result
    assert result.relative_width < 1e-4


def test_largest_s_respects_enumeration_limit():
    gram, law = constant_gram(20, "3/10"), theory.Rademacher()
    s = theory.largest_s(gram=gram, amplitude=law)
    verdicts = [theory.identifiability(ExactSparse(20, size, law), gram=gram).verdict for size in (s, s + 1)]
    assert verdicts == ["sharp", "not_sharp"]
    assert not ExactSparse(40, 20, Gaussian(np.ones((40, 40)))).assumption_ii
    with pytest.raises(InputError, match="the limit is 30,000"):
        theory.dual_norm(ExactSparse(500, 2, law), np.random.default_rng(0).standard_normal((500, 500)))


@pytest.mark.parametrize("z", [["1e-400", "2e-400", "3e-400"], [1e-320, 2e-320, 0], [1.7e308, 1e308, 1]])
def test_near_overflow_and_underflow_raises(z):
    with pytest.raises(InputError, match=r"range of floats|scale it"):
        theory.group_dual_norm(z, s=2)
