"""Laws of the amplitudes: the values that a coefficient vector takes on its support."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy

from theory.core.arrays import Array, Exact, Expr, Floats, Indices
from theory.core.entries import to_sympy
from theory.core.errors import InputError
from theory.core.validation import EPS, validate_number
from theory.models.beta import compute_asymptotic_start, evaluate_beta_characteristic
from theory.models.consistency import check_law_consistency
from theory.row_norms.base import Norm
from theory.row_norms.concave import ConcaveQuadrature
from theory.row_norms.enumeration import ROOT_2_OVER_PI, EnumeratedSigns
from theory.row_norms.grids import Oscillation
from theory.row_norms.quadrature import Quadrature
from theory.supports.base import Support

if TYPE_CHECKING:
    from theory.row_norms.ball_quadrature import BallLaw

SPECIAL_FUNCTION_ERROR = 1e-12
"""The relative error assumed for a truncated moment that is known only in floating point."""


class BiasMoments(NamedTuple):
    """The moments that define B, excluding amplitudes of size τ or more.

    They are E|a_j| 1(|a_j| < τ) and E a_j sign(a_k) 1(|a_k| < τ), with the signatures of the `Amplitude`
    methods of the same names. `error` estimates the error of even the exact ones, relative to E|a_j|.
    """

    mean_abs: Callable[[int], Floats]
    sign_moments: Callable[[int], Floats]
    exact_mean_abs: Callable[[int], Expr]
    exact_sign_moment: Callable[[int, int], Expr]
    error: float = 0.0


class Amplitude(ABC):
    """A joint law of K amplitudes: the values that the nonzero coefficients take.

    It is the base of every law. For a new law of independent amplitudes, subclass `IidAmplitude` instead.

    Attributes
    ----------
    size : int or None
        K, if the law fixes it.
    iid : bool
        Whether the amplitudes are independent, with one law.
    symmetric : bool
        Whether flipping the sign of any one amplitude leaves the law unchanged.
    one_sided : bool
        Whether the amplitudes are all positive, or all negative.

    Examples
    --------
    >>> from theory import Amplitude, Laplace
    >>> isinstance(Laplace(), Amplitude), Laplace().symmetric
    (True, True)
    """

    size: int | None = None
    iid: bool = False
    symmetric: bool = False
    one_sided: bool = False
    is_gaussian: bool = False
    """Whether the law is a mixture of Gaussians, and so has `covariances`."""
    has_exact_combinations: bool = False

    @property
    def moment_error(self) -> float:
        """An estimate of the relative error in the law's moments; 0 if they are known exactly."""
        return 0.0

    @abstractmethod
    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Draw an n×K array of amplitudes."""

    @abstractmethod
    def mean_abs(self, K: int) -> Floats:
        """Return E|a_j| for every j."""

    @abstractmethod
    def sign_moments(self, K: int) -> Floats:
        """Return E a_j sign(a_k) at [k, j], for j != k."""

    @abstractmethod
    def exact_mean_abs(self, j: int) -> Expr:
        """Return E|a_j| in SymPy."""

    @abstractmethod
    def exact_sign_moment(self, k: int, j: int) -> Expr:
        """Return E a_j sign(a_k) in SymPy."""

    @abstractmethod
    def norm(self, support: Support, atoms: Indices) -> Norm:
        """Return the norm E|w · α| on the coordinates `atoms`, whose support has the law `support`."""

    def require_consistent(self) -> None:  # noqa: B027  (most laws have nothing to check)
        """Raise InputError if the members of a user's law disagree with each other."""

    def bias_moments(self, tau: Exact) -> BiasMoments:
        """Return the moments in B, for an objective truncated at `tau`, which is exact or infinite."""
        if tau != math.inf:
            return self._truncate_bias_moments(tau)
        return BiasMoments(
            self.mean_abs, self.sign_moments, self.exact_mean_abs, self.exact_sign_moment, self.moment_error
        )

    def _truncate_bias_moments(self, tau: Exact) -> BiasMoments:
        raise InputError(f"{type(self).__name__} has no truncated moments, so tau must be infinite")

    @property
    def has_exact_sums(self) -> bool:
        return self.iid and (self.one_sided or type(self).exact_sum is not Amplitude.exact_sum)

    def exact_sum(self, l: Expr) -> Expr:
        """Return E|a_1 + ... + a_l| in SymPy, for l >= 1. The default is valid for one-sided laws."""
        return l * self.exact_mean_abs(0)

    def exact_combination(self, w: list[Expr], atoms: list[int]) -> Expr:
        """Return E|Σ w_i a_{atoms[i]}| in SymPy, for laws that declare `has_exact_combinations`."""
        raise NotImplementedError

    def exact_difference(self) -> Expr:
        """Return a proven lower bound on E|a - a'| in SymPy, for i.i.d. amplitudes a and a'."""
        return to_sympy(0)

    def covariances(self, atoms: Indices, *, exact: bool = False) -> list[tuple[Any, Array]] | None:
        """Return the weight and covariance of each component on `atoms`, for a mixture of Gaussians."""
        return None

    def ball_law(self) -> BallLaw | None:
        """Return the law for quadrature in ball arithmetic, if it has proven error bounds."""
        return None

    def exact_variances(self, atoms: Indices) -> list[tuple[Exact, list[Expr]]]:
        """Return, for each component of the law, its weight and the squared factors that scale `ball_law`."""
        return [(1, [1] * len(atoms))]

    def listed_terms(self, support: Support) -> int:
        """Return the number of terms that `norm` enumerates."""
        return 0

    def spans(self, atoms: Indices) -> bool:
        """Return whether exact arithmetic proves that these amplitudes lie in no hyperplane."""
        return False

    def can_cancel(self, support: Support) -> bool:
        """Return whether w · α = 0 can have positive probability without every term being zero."""
        return False


class Moments(NamedTuple):
    """Four moments of an amplitude a. Closed forms are exact only if the first three are not floats.

    Attributes
    ----------
    mean, absolute, sign : number
        E a, E|a| and E sign(a).
    difference : number
        E|a - a'|, for an independent copy a'. A symmetric law may give None.

    Examples
    --------
    >>> from theory import Laplace
    >>> Laplace().moments.difference
    Fraction(3, 2)
    """

    mean: Any
    absolute: Any
    sign: Any
    difference: Any


class IidAmplitude(Amplitude):
    """Independent amplitudes with one density and a finite third moment.

    A new law gives `moments`, `draw` and `characteristic`, and `truncated_moments` if it is to be used with a
    finite tau. The first model that takes it checks these against each other. For a `scipy.stats`
    distribution no class is needed: see `ScipyAmplitude`.

    Attributes
    ----------
    moments : Moments
        It may be a class attribute.
    symmetric, one_sided : bool
        Set one to True if it holds. That gives tighter bounds and more closed forms.

    Raises
    ------
    InputError
        From the model, if the parts of the law disagree. The message names the part.

    Examples
    --------
    >>> from theory import ExactSparse, IidAmplitude, Moments
    >>> class Wide(IidAmplitude):
    ...     symmetric, moments = True, Moments(mean=0, absolute=2, sign=0, difference=3)
    ...
    ...     def draw(self, shape, rng):
    ...         return rng.laplace(scale=2, size=shape)
    ...
    ...     def characteristic(self, t):
    ...         return 1 / (1 + 4 * t * t), -8 * t / (1 + 4 * t * t) ** 2
    >>> ExactSparse(4, 2, Wide()).mean_abs.tolist()
    [1.0, 1.0, 1.0, 1.0]
    """

    iid = True

    @property
    @abstractmethod
    def moments(self) -> Moments:
        """The four moments. A subclass may define them as a class attribute."""

    @abstractmethod
    def characteristic(self, t: Floats) -> tuple[Array, Array]:
        """Return φ(t) = E exp(i t a) and its derivative, for an array of real t."""

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        """Return E|a| 1(|a| < τ) and E sign(a) 1(|a| < τ). Only a finite `tau` needs them."""
        raise InputError(
            f"a finite tau needs the method {type(self).__name__}.truncated_moments(tau), which returns "
            "E|a| 1(|a| < tau) and E sign(a) 1(|a| < tau)"
        )

    def exact_truncated_moments(self, tau: Expr) -> tuple[Expr, Expr] | None:
        """Return `truncated_moments` in SymPy, for a SymPy `tau`, or None if they have no closed form."""
        return None

    def _truncate_bias_moments(self, tau: Exact) -> BiasMoments:
        absolute, sign = self.truncated_moments(float(tau))
        exact = self.exact_truncated_moments(to_sympy(tau))
        exact_absolute, exact_sign = exact or map(to_sympy, (absolute, sign))
        return BiasMoments(
            lambda K: np.full(K, float(absolute)),
            lambda K: np.broadcast_to(float(self.moments.mean) * sign, (K, K)),
            lambda j: exact_absolute,
            lambda k, j: self.exact_mean() * exact_sign,
            max(self.moment_error, 0.0 if exact else SPECIAL_FUNCTION_ERROR),
        )

    @property
    def moment_error(self) -> float:
        inexact = any(isinstance(moment, float | np.floating) and moment % 1 for moment in self.moments[:3])
        return max(4 * EPS if inexact else 0.0, self._consistency_error)

    @cached_property
    def _consistency_error(self) -> float:
        cls = type(self)
        built_in = next(base for base in cls.__mro__ if base.__module__.startswith("theory."))
        if built_in is IidAmplitude:
            return check_law_consistency(self, cls.truncated_moments is not IidAmplitude.truncated_moments)
        members = "moments", "draw", "characteristic", "symmetric", "one_sided"
        if all(getattr(cls, member) is getattr(built_in, member) for member in members):
            return 0.0  # the tests check the built-in laws
        raise InputError(
            f"{cls.__name__} changes the law of {built_in.__name__}, but would inherit its formulas. "
            "Subclass IidAmplitude instead"
        )

    def require_consistent(self) -> None:
        self._consistency_error  # noqa: B018  (it raises, and runs once for each law)

    def exact_mean(self) -> Expr:
        """Return E a in SymPy."""
        if self.one_sided:
            return self.exact_mean_abs(0) * to_sympy(self.moments.sign)
        return to_sympy(self.moments.mean)

    def mean_abs(self, K: int) -> Floats:
        return np.full(K, float(self.moments.absolute))

    def sign_moments(self, K: int) -> Floats:
        return np.broadcast_to(float(self.moments.mean * self.moments.sign), (K, K))

    def exact_mean_abs(self, j: int) -> Expr:
        return to_sympy(self.moments.absolute)

    def exact_sign_moment(self, k: int, j: int) -> Expr:
        return self.exact_mean() * to_sympy(self.moments.sign)

    @property
    def ripples(self) -> Oscillation | None:
        """The oscillating part of φ, for a law that can separate it from the rest of φ."""
        return None

    def floor(self, support: Support) -> Floats:
        """Return κ with E|w · a| >= κ ||w||, by symmetrisation and Khintchine's constant 1/√2."""
        if support.sizes[-1] == 1:
            return self.mean_abs(support.m)
        dispersion = self.moments.absolute if self.symmetric else self.moments.difference / 2
        return np.full(support.m, float(dispersion) / math.sqrt(2) * (1 - 1e-12))

    def norm(self, support: Support, atoms: Indices) -> Norm:
        phi, components, mean_abs = self.characteristic, [(1.0, np.ones(support.m))], self.mean_abs(support.m)
        floor, sign = self.floor(support), float(self.moments.sign)
        return Quadrature(support, phi, components, mean_abs, floor, self.ripples, self.moment_error, sign)


@dataclass(frozen=True)
class Laplace(IidAmplitude):
    """The density exp(-|a|) / 2, a scale mixture of Gaussians.

    Examples
    --------
    >>> from theory import Laplace
    >>> Laplace().moments.absolute
    1
    """

    symmetric = True
    moments = Moments(mean=0, absolute=1, sign=0, difference=Fraction(3, 2))

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        return rng.laplace(size=shape)

    def characteristic(self, t: Floats) -> tuple[Array, Array]:
        phi = 1 / (1 + t * t)
        return phi, -2 * t * phi * phi

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        return float(scipy.special.gammainc(2, tau)), 0.0

    def exact_truncated_moments(self, tau: Expr) -> tuple[Expr, Expr]:
        import sympy

        return 1 - (1 + tau) * sympy.exp(-tau), sympy.S.Zero

    def exact_sum(self, l: Expr) -> Expr:
        import sympy

        return 2 * sympy.gamma(l + sympy.S.Half) / (sympy.sqrt(sympy.pi) * sympy.gamma(l))

    def norm(self, support: Support, atoms: Indices) -> Norm:
        ones = np.ones(support.m)
        return ConcaveQuadrature(support, self.characteristic, [(1.0, ones)], ones, ones)

    def ball_law(self) -> BallLaw:
        from theory.row_norms.ball_quadrature import LAPLACE

        return LAPLACE


@dataclass(frozen=True)
class HalfNormal(IidAmplitude):
    """The absolute value of a standard Gaussian.

    Examples
    --------
    >>> from theory import HalfNormal
    >>> HalfNormal().exact_mean_abs(0)
    sqrt(2)/sqrt(pi)
    """

    one_sided = True
    moment_error = 0.0  # `exact_mean_abs` is exact
    moments = Moments(ROOT_2_OVER_PI, ROOT_2_OVER_PI, 1, difference=(4 - math.sqrt(8)) / math.sqrt(math.pi))

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        return np.abs(rng.standard_normal(shape))

    def characteristic(self, t: Floats) -> tuple[Array, Array]:
        phi = np.exp(-0.5 * t * t) + 2j / math.sqrt(math.pi) * scipy.special.dawsn(t / math.sqrt(2))
        # For large t the difference cancels, and the Hessian would multiply its error by t.
        derivative, is_large = np.asarray(1j * ROOT_2_OVER_PI - t * phi), np.abs(t) > 1000
        x = np.asarray(t, dtype=float)[is_large] ** -2
        derivative[is_large] = -1j * ROOT_2_OVER_PI * x * (1 + 3 * x * (1 + 5 * x))
        return phi, derivative

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        return -ROOT_2_OVER_PI * math.expm1(-tau * tau / 2), math.erf(tau / math.sqrt(2))

    def exact_truncated_moments(self, tau: Expr) -> tuple[Expr, Expr]:
        import sympy

        return self.exact_mean_abs(0) * (1 - sympy.exp(-(tau**2) / 2)), sympy.erf(tau / sympy.sqrt(2))

    def exact_mean_abs(self, j: int) -> Expr:
        import sympy

        return sympy.sqrt(2 / sympy.pi)

    def exact_difference(self) -> Expr:
        import sympy

        return (4 - sympy.sqrt(8)) / sympy.sqrt(sympy.pi)

    def ball_law(self) -> BallLaw:
        from theory.row_norms.ball_quadrature import HALF_NORMAL

        return HALF_NORMAL


def _validate_shape_parameter(law: Amplitude, name: str, high: int) -> None:
    """Replace the field `name` of a frozen dataclass with its exact value in (1/100, high]."""
    value = validate_number(name, getattr(law, name), Fraction(1, 100), high, closed=True)
    object.__setattr__(law, name, value)


@dataclass(frozen=True)
class Gamma(IidAmplitude):
    """The density proportional to a^(shape - 1) exp(-a), for positive a.

    Parameters
    ----------
    shape : number
        Above 1/100, and at most 1000.

    Raises
    ------
    InputError
        If `shape` is outside that range.

    Examples
    --------
    >>> from theory import Gamma
    >>> Gamma("3/2").moments.mean
    Fraction(3, 2)
    """

    shape: Any
    one_sided = True

    def __post_init__(self) -> None:
        _validate_shape_parameter(self, "shape", 1000)

    def __repr__(self) -> str:
        return f"Gamma({self.shape})"

    @cached_property
    def moments(self) -> Moments:
        k = float(self.shape)
        difference = 2 * math.exp(math.lgamma(k + 0.5) - math.lgamma(k)) / math.sqrt(math.pi)
        return Moments(self.shape, self.shape, 1, difference)

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        # A small shape can underflow to zero, which would change the support.
        return np.maximum(rng.gamma(float(self.shape), size=shape), np.finfo(float).tiny)

    def characteristic(self, t: Floats) -> tuple[Array, Array]:
        k = float(self.shape)
        phi = np.exp(k * (1j * np.arctan(t) - 0.5 * np.log1p(t * t)))
        return phi, 1j * k * phi / (1 - 1j * t)

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        k = float(self.shape)
        return k * float(scipy.special.gammainc(k + 1, tau)), float(scipy.special.gammainc(k, tau))


@dataclass(frozen=True)
class Beta(IidAmplitude):
    """The density proportional to x^(a - 1) (1 - x)^(b - 1) on (0, 1). Beta(1, 1) is the uniform law.

    With b below 1/2 the law is nearly discrete, and brackets can be wide.

    Parameters
    ----------
    a, b : number
        Above 1/100, and at most 50.

    Raises
    ------
    InputError
        If a or b is outside that range.

    Examples
    --------
    >>> from theory import Beta
    >>> Beta(1, 1).moments.mean
    Fraction(1, 2)
    """

    a: Any
    b: Any
    one_sided = True

    def __post_init__(self) -> None:
        for name in "ab":
            _validate_shape_parameter(self, name, 50)

    def __repr__(self) -> str:
        return f"Beta({self.a}, {self.b})"

    @cached_property
    def moments(self) -> Moments:
        a, b, log_beta = float(self.a), float(self.b), scipy.special.betaln
        difference = 4 / (a + b) * math.exp(log_beta(a + b, a + b) - log_beta(a, a) - log_beta(b, b))
        mean = self.a / (self.a + self.b)
        return Moments(mean, mean, 1, difference)

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        return np.maximum(rng.beta(float(self.a), float(self.b), size=shape), np.finfo(float).tiny)

    def characteristic(self, t: Floats, kept: Floats | float = 1.0) -> tuple[Array, Array]:
        a, b = float(self.a), float(self.b)
        phi, shifted = (evaluate_beta_characteristic(a + shift, b, t, kept) for shift in (0, 1))
        return phi, 1j * a / (a + b) * shifted

    @property
    def ripples(self) -> Oscillation | None:
        if self.b < Fraction(1, 2):  # beats would then grow with t, and the tapered integral not converge
            return None
        start = compute_asymptotic_start(float(self.a) + 1, float(self.b))
        return Oscillation(1.0, start, self.characteristic)

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        a, b, x = float(self.a), float(self.b), min(tau, 1.0)
        return a / (a + b) * float(scipy.special.betainc(a + 1, b, x)), float(scipy.special.betainc(a, b, x))


@dataclass(frozen=True)
class Rademacher(IidAmplitude):
    """Random signs. They have no density, so outcomes are listed and Assumption II fails.

    Examples
    --------
    >>> from theory import ExactSparse, Rademacher
    >>> ExactSparse(4, 2, Rademacher()).assumption_ii
    False
    """

    symmetric = has_exact_combinations = True
    moments = Moments(mean=0, absolute=1, sign=0, difference=1)

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        return rng.choice([-1.0, 1.0], size=shape)

    def characteristic(self, t: Floats) -> tuple[Array, Array]:
        return np.cos(t), -np.sin(t)

    def truncated_moments(self, tau: float) -> tuple[float, float]:
        if tau == 1:
            raise InputError("tau must not be 1: every random sign would lie on the kink of min(|β|, tau)")
        return float(tau > 1), 0.0

    def exact_truncated_moments(self, tau: Expr) -> tuple[Expr, Expr]:
        return to_sympy(int(bool(tau > 1))), to_sympy(0)

    def exact_sum(self, l: Expr) -> Expr:
        import sympy

        return 2 * l * sympy.binomial(l - 1, (l - 1) // 2) / sympy.Integer(2) ** l

    def exact_combination(self, w: list[Expr], atoms: list[int]) -> Expr:
        sums = [w[0]]
        for entry in w[1:]:
            sums = [total + sign * entry for total in sums for sign in (1, -1)]
        return sum(map(abs, sums)) / len(sums)

    def norm(self, support: Support, atoms: Indices) -> Norm:
        return EnumeratedSigns(support, self.mean_abs(support.m), self.floor(support))

    def listed_terms(self, support: Support) -> int:
        return support.count_subsets(lambda size: 1 << (size - 1))

    def can_cancel(self, support: Support) -> bool:
        return support.sizes[-1] > 1
