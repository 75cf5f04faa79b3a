"""Custom laws: the error names the faulty member, and a SciPy distribution needs no class."""

from functools import partial

import numpy as np
import pytest
import scipy.stats

import theory
from tests.theory.helpers import ShiftedLaplace, assert_overlap
from theory import ExactSparse, InputError, ScipyAmplitude
from theory.models.consistency import check_law_consistency

HISTOGRAM = np.arange(1, 21) % 3 + 1, np.arange(21.0)
GRAM = theory.constant_gram(4, 0.2) + np.diag([0.1, 0, 0], 1) + np.diag([0.1, 0, 0], -1)
MOMENTS = ShiftedLaplace.moments


def evaluate_phi(t, shift=0.5, scale=1.0, factor=2.0):
    phi = np.exp(1j * shift * t) / (1 + (scale * t) ** 2)
    return phi, phi * (1j * shift - factor * scale**2 * t / (1 + (scale * t) ** 2))


def make_shifted_laplace(**overrides):
    members = {name: staticmethod(value) if callable(value) else value for name, value in overrides.items()}
    return type("Custom", (ShiftedLaplace,), members)()


FAULTY_CHARACTERISTICS = {
    "a factor dropped from φ'": (partial(evaluate_phi, factor=1), "characteristic has a wrong φ':"),
    "φ' slightly off": (partial(evaluate_phi, factor=2.0001), "characteristic has a wrong φ':"),
    "the sign of φ'": (lambda t: (evaluate_phi(t)[0], -evaluate_phi(t)[1]), "wrong φ':"),
    "only φ is wrong": (lambda t: (evaluate_phi(t, scale=2)[0], evaluate_phi(t)[1]), "wrong φ:"),
    "exp(-ita)": (partial(evaluate_phi, shift=-0.5), "characteristic has a wrong φ:"),
    "φ of another scale": (partial(evaluate_phi, scale=1.2), "characteristic has a wrong φ:"),
    "φ for positive t only": (lambda t: evaluate_phi(np.abs(t)), "conjugate"),
    "φ undefined at 0": (lambda t: np.array(evaluate_phi(t)) * t / t, "not at t = 0"),
    "no φ'": (lambda t: evaluate_phi(t)[0], "must return φ and φ'"),
}
FAULTY_SAMPLERS = {
    "no shift": (lambda shape, rng: rng.laplace(size=shape), "draw does not follow"),
    "wrong scale": (lambda shape, rng: rng.laplace(0.5, 1.06, shape), "draw does not follow"),
    "another law with the same moments": (lambda shape, rng: rng.normal(0.5, 1.29, shape), "draw does not"),
    "constant rows": (
        lambda shape, rng: rng.laplace(0.5, size=(shape[0], 1)) * np.ones(shape),
        "independent",
    ),
    "unseeded generator": (lambda shape, rng: np.random.default_rng().laplace(0.5, size=shape), "rng alone"),
    "wrong shape": (lambda shape, rng: rng.laplace(0.5, size=shape[0]), "requested shape"),
    "no density": (lambda shape, rng: rng.laplace(0.5, size=shape).round(), "density"),
}
FAULTY_MOMENTS = {
    "mean": (MOMENTS._replace(mean=0), r"moments\.mean is 0"),
    "absolute": (MOMENTS._replace(absolute=1), r"moments\.absolute is 1, but φ gives E\|a\| = 1.10653"),
    "absolute, to four digits": (MOMENTS._replace(absolute=1.107), r"moments\.absolute"),
    "sign": (MOMENTS._replace(sign=np.exp(-0.5)), r"moments\.sign"),
    "difference": (MOMENTS._replace(difference=2), r"moments\.difference"),
    "no difference": (MOMENTS._replace(difference=None), "moments must"),
}
FAULTS = [
    *(pytest.param("characteristic", *case, id=name) for name, case in FAULTY_CHARACTERISTICS.items()),
    *(pytest.param("draw", *case, id=name) for name, case in FAULTY_SAMPLERS.items()),
    *(pytest.param("moments", *case, id=name) for name, case in FAULTY_MOMENTS.items()),
    ("symmetric", True, "symmetric is True"),
    ("one_sided", True, "one_sided is True"),
    ("truncated_moments", lambda tau: (0.5, 0.1), "truncated_moments does not agree"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("member", "value", "message"), FAULTS)
def test_error_names_faulty_member(member, value, message):
    with pytest.raises(InputError, match=message):
        ExactSparse(4, 2, make_shifted_laplace(**{member: value}))


@pytest.mark.slow
@pytest.mark.parametrize(
    "law",
    [
        theory.Laplace(),
        theory.HalfNormal(),
        *map(theory.Gamma, ("1/50", 2, 1000)),
        theory.Beta(1, 1),
        theory.Beta("1/2", "1/2"),
        theory.Beta(50, 2),
    ],
    ids=repr,
)
def test_built_in_laws_are_consistent(law):
    assert check_law_consistency(law, has_truncated_moments=True) < 1e-10


def test_overriding_built_in_law_raises():
    with pytest.raises(InputError, match="Subclass IidAmplitude"):
        ExactSparse(
            4,
            2,
            type("Wider", (theory.Laplace,), {"characteristic": lambda self, t: evaluate_phi(t, 0, 2)})(),
        )
    assert ExactSparse(4, 2, type("Renamed", (theory.Rademacher,), {})()).assumption_i


def test_float_moment_gives_estimate():
    rounded = make_shifted_laplace(moments=MOMENTS._replace(absolute=1.106531))
    X = np.ones((4, 4), dtype=int)
    for law in (make_shifted_laplace(), rounded):
        result = theory.seminorm(ExactSparse(4, 1, law), X, rtol=1e-5)
        assert (result.exact, result.guarantee) == (None, "estimate")
        assert 3 * MOMENTS.absolute in result
    with pytest.raises(InputError, match=r"Custom\.truncated_moments"):
        theory.identifiability(ExactSparse(4, 2, rounded), gram=GRAM, tau=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distribution", "law"),
    [
        (scipy.stats.norm, theory.Gaussian()),
        (scipy.stats.halfnorm(), theory.HalfNormal()),
        (scipy.stats.gamma(0.3), theory.Gamma(0.3)),
        (scipy.stats.beta(2, 3), theory.Beta(2, 3)),
        (scipy.stats.laplace(0.5), make_shifted_laplace()),
    ],
    ids=["normal", "half-normal", "gamma", "beta", "shifted Laplace"],
)
def test_scipy_distribution_matches_explicit_law(distribution, law):
    wrapped, explicit = (ExactSparse(4, 2, amplitude) for amplitude in (distribution, law))
    assert (wrapped.amplitude.symmetric, wrapped.amplitude.one_sided) == (law.symmetric, law.one_sided)
    for tau in [np.inf] if type(law).__name__ == "Custom" else [np.inf, 0.6]:
        options = {"gram": GRAM, "tau": tau, "rtol": 1e-7}
        result, expected = (theory.identifiability(m, **options).dual_norm for m in (wrapped, explicit))
        assert_overlap(result, expected)
        assert (result.guarantee, result.relative_width < 1e-7) == ("estimate", True)


@pytest.mark.slow
def test_characteristic_with_corners_and_heavy_tails():
    t = np.r_[-3, 0.5, np.geomspace(1, 1e6, 30)]
    triangle = ScipyAmplitude(scipy.stats.triang(0.5, -2, 4)).characteristic(t)[0]
    assert triangle == pytest.approx((np.sin(t) / t) ** 2, abs=1e-11)
    student = ScipyAmplitude(scipy.stats.t(3, scale=1e-6)).characteristic(1e6 * t)[0]
    assert student == pytest.approx((1 + 3**0.5 * abs(t)) * np.exp(-(3**0.5) * abs(t)), abs=1e-10)


@pytest.mark.parametrize(
    ("distribution", "message"),
    [
        (scipy.stats.cauchy(), "too heavy"),
        (scipy.stats.poisson(3), "continuous"),
        (scipy.stats.gamma, "frozen"),
        (scipy.stats.gamma(-1), "valid value"),
        (scipy.stats.norm([0, 1]), "valid value"),
        (scipy.stats.rv_histogram(HISTOGRAM), "jumps and corners|too rough"),
    ],
)
def test_invalid_distribution_raises(distribution, message):
    with pytest.raises(InputError, match=message):
        ExactSparse(4, 2, distribution)
