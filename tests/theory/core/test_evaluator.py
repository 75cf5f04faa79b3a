"""Each function of the evaluator against mpmath: a ball contains the true value, or is not finite."""

import itertools
import random

import mpmath
import pytest
import sympy
from flint import arb, fmpq

from theory import InputError
from theory.core.balls import set_working_digits, to_ball
from theory.core.evaluator import FUNCTIONS, NAN, Evaluator, UnsupportedTermError

CONSTANTS = [kind for kind in FUNCTIONS if issubclass(kind, sympy.AtomicExpr)]
BINARY = {
    "Add": lambda a, b: a + b,
    "Mul": lambda a, b: a * b,
    "Pow": mpmath.power,
    "Max": max,
    "Min": min,
    "Mod": lambda a, b: a - b * mpmath.floor(a / b + mpmath.mpf("1e-100")),
    "Heaviside": lambda x, at_zero: at_zero if x == 0 else int(x > 0),
    "KroneckerDelta": lambda i, j: int(i == j),
    "log": lambda x, base: mpmath.log(x) / mpmath.log(base) if x > 0 < base else mpmath.nan,
    "polygamma": lambda order, x: mpmath.psi(int(order), x),
    "binomial": lambda n, k: compute_binomial(n, k),
    "beta": lambda a, b: mpmath.gamma(a) * mpmath.gamma(b) * mpmath.rgamma(a + b),
    "harmonic": lambda n, order: compute_harmonic(n, order),
    **{name: getattr(mpmath, name) for name in ("atan2", "zeta", "besselj", "besseli")},
}
UNARY = {"Abs": abs, "ceiling": mpmath.ceil, "conjugate": mpmath.conj, "LambertW": mpmath.lambertw}
UNARY |= {"erfcinv": lambda x: mpmath.erfinv(1 - x)}
UNARY |= {name: getattr(mpmath, name) for name in ("log", "harmonic", "zeta")}
UNARY |= {
    name: getattr(mpmath, name)
    for name in (kind.__name__ for kind in FUNCTIONS if kind not in CONSTANTS)
    if name not in UNARY | BINARY
}
EDGES = [fmpq(n) for n in range(-3, 4)] + [fmpq(1, 2), fmpq(-3, 2)]
"""The poles, jumps and ends of domains that are rational."""
EPSILON = fmpq(1, 2**40)


def compute_binomial(n, k):
    if not mpmath.isint(k):
        return mpmath.gamma(n + 1) * mpmath.rgamma(k + 1) * mpmath.rgamma(n - k + 1)
    return mpmath.fprod((n - i) / (i + 1) for i in range(int(k))) * (k >= 0)


def compute_harmonic(n, order):
    if mpmath.isint(n) and n >= 0:
        return mpmath.fsum(mpmath.mpf(k + 1) ** -order for k in range(int(n)))
    return mpmath.harmonic(n) if order == 1 else mpmath.zeta(order) - mpmath.zeta(order, n + 1)


@pytest.fixture(autouse=True)
def _set_precision():
    with set_working_digits(20), mpmath.workdps(110):
        yield


def assert_encloses(ball, reference, point):
    """Assert that a finite `ball` contains the value at `point`, which must be a real number."""
    with mpmath.workdps(110 if reference is BINARY["Mod"] else 45):
        expected = mpmath.mpmathify(reference(*(mpmath.mpf(int(x.p)) / int(x.q) for x in point)))
    assert mpmath.isfinite(expected), point
    assert abs(expected.imag) < 1e-35, point
    with set_working_digits(60):
        assert ball.overlaps(arb(expected.real) * arb(1, 1e-35) + arb(0, 1e-35)), point


@pytest.mark.parametrize(("name", "arity"), [*((name, 1) for name in UNARY), *((name, 2) for name in BINARY)])
def test_finite_ball_contains_the_value_at_each_point(name, arity):
    function, reference = FUNCTIONS[getattr(sympy, name)], (UNARY, BINARY)[arity - 1][name]
    rng, finite_count = random.Random(0), 0
    numbers = [*EDGES, *(fmpq(rng.randint(-300, 300), 97) for _ in range(3))]
    if arity == 1:
        numbers += [fmpq(450), fmpq(-450), *(edge + sign * EPSILON for edge in EDGES for sign in (1, -1))]
    for center in itertools.product(numbers, repeat=arity):
        # Each argument is a fraction, an exact ball, a narrow ball or a wide ball.
        for radius in (None, fmpq(0), EPSILON, fmpq(1, 3)):
            radii = [rng.choice([radius, None]) for _ in center] if arity == 2 else [radius]
            arguments = [
                x if r is None else arb(x - r).union(x + r) for x, r in zip(center, radii, strict=True)
            ]
            try:
                ball = arb(function(*arguments))
            except ZeroDivisionError, UnsupportedTermError:
                continue
            if ball.is_finite():
                finite_count += 1
                ends = [{x - (r or 0), x, x + (r or 0)} for x, r in zip(center, radii, strict=True)]
                for point in itertools.product(*ends):
                    assert_encloses(ball, reference, point)
    assert finite_count > 20


@pytest.mark.parametrize("name", {**UNARY, **BINARY})
def test_undefined_argument_gives_nan(name):
    function = FUNCTIONS[getattr(sympy, name)]
    cases = [[NAN]] if name in UNARY else []
    if name in BINARY:
        cases += [[NAN, x] for x in EDGES if name != "polygamma"]
        cases += [[x, NAN] for x in EDGES[3:7] if name != "Heaviside"]
    assert not any(arb(function(*arguments)).is_finite() for arguments in cases)


@pytest.mark.parametrize("kind", CONSTANTS)
def test_constant_matches_sympy(kind):
    assert float(to_ball(kind())) == pytest.approx(float(kind()), rel=1e-15)


def test_sum_and_product_are_evaluated_term_by_term():
    k = sympy.Symbol("k")
    subclass = type("SumSubclass", (sympy.Sum,), {})
    terms = [subclass(k, (k, 1, 4)), sympy.Product(k, (k, 1, 4)), sympy.Sum(k, (k, 5, 2))]
    assert [Evaluator({}).evaluate(term) for term in terms] == [10, 24, 0]


@pytest.mark.parametrize("term", [sympy.Function("exp")(1), sympy.Float(0.5), sympy.I, sympy.LambertW(-1, 2)])
def test_unsupported_term_raises_input_error(term):
    with pytest.raises(InputError, match="cannot be enclosed"):
        to_ball(term)
