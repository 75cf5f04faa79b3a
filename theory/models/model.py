"""Models of the coefficients α: a law of supports times a law of amplitudes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import Array, ArrayInput, Expr, Floats, Indices, NumberInput
from theory.core.bracket import Bracket
from theory.core.errors import InputError
from theory.core.validation import MAX_ATOMS, format_size, validate_array, validate_integer, validate_number
from theory.models.amplitudes import Amplitude, HalfNormal, Laplace
from theory.models.gaussians import Gaussian
from theory.row_norms.base import Norm
from theory.row_norms.enumeration import MAX_TERMS
from theory.supports.base import Support
from theory.supports.bernoulli import BernoulliSupport
from theory.supports.uniform import UniformSupport


@dataclass(frozen=True, eq=False)
class RowLaw:
    """The law of the coefficients `atoms`, which one row of a matrix multiplies."""

    support: Support
    amplitude: Amplitude
    atoms: Indices

    @cached_property
    def norm(self) -> Norm:
        """w ↦ E|w · α|."""
        return self.amplitude.norm(self.support, self.atoms)

    @property
    def exchangeable(self) -> bool:
        return self.support.exchangeable and self.amplitude.iid


def validate_amplitude(amplitude: object) -> Amplitude:
    """Return `amplitude` if it is a consistent law, or wrap it if it is a `scipy.stats` distribution."""
    if isinstance(amplitude, Amplitude):
        amplitude.require_consistent()
        return amplitude
    if not isinstance(amplitude, type) and hasattr(amplitude, "cdf"):
        from theory.models.distributions import ScipyAmplitude

        return ScipyAmplitude(amplitude)
    examples = "Gaussian(), Laplace() or scipy.stats.t(5)"
    raise InputError(f"amplitude must be a law such as {examples}; got {amplitude!r}")


class Model:
    """The law of the coefficients α in R^K: a law of supports times a law of amplitudes.

    Build one with `ExactSparse`, `BernoulliType` or their special cases. Models with the same laws are equal.

    Attributes
    ----------
    K : int
        The number of atoms.
    amplitude : Amplitude
        The law of the nonzero values.
    mean_abs, absence : ndarray
        E|α_j| and P(α_j = 0), for every j.
    assumption_i : bool
        Whether the seminorm is a norm on matrices with zero diagonal. Without this, nothing is sharp.
    assumption_ii : bool
        Whether a fixed combination of coefficients almost never cancels. Without this, no minimum is called
        unique.

    Examples
    --------
    >>> from theory import SparseLaplace
    >>> model = SparseLaplace(4, 1)
    >>> model.absence.tolist(), model.assumption_i
    ([0.75, 0.75, 0.75, 0.75], True)
    """

    def __init__(self, support: Support, amplitude: Amplitude) -> None:
        amplitude = validate_amplitude(amplitude)
        if amplitude.size not in (None, support.m):
            raise InputError(f"the amplitudes have {amplitude.size} coordinates, but K = {support.m}")
        self.K, self.support, self.amplitude = support.m, support, amplitude

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and (self.support, self.amplitude) == (other.support, other.amplitude)

    def __hash__(self) -> int:
        return hash((self.support, type(self.amplitude)))

    @cached_property
    def mean_abs(self) -> Floats:
        """E|α_j| for every j."""
        return self.support.inclusion * self.amplitude.mean_abs(self.K)

    @property
    def absence(self) -> Floats:
        """P(α_k = 0) for every k."""
        return self.support.exclusion

    @cached_property
    def law(self) -> RowLaw:
        """The law of all of α."""
        return RowLaw(self.support, self.amplitude, np.arange(self.K))

    @cached_property
    def _first_row_law(self) -> RowLaw:
        return RowLaw(self.support.condition_on_absent(0), self.amplitude, np.arange(1, self.K))

    @property
    def distinct_row_count(self) -> int:
        return 1 if self.law.exchangeable else self.K

    def given_zero(self, k: int) -> RowLaw:
        """Return the law of the other coefficients, given α_k = 0."""
        if k == 0 or self.law.exchangeable:
            return self._first_row_law
        return RowLaw(self.support.condition_on_absent(k), self.amplitude, np.delete(np.arange(self.K), k))

    def closed_form(self, request: Request, exact: Expr, witness: Array | None = None) -> Bracket:
        """Return the bracket on a formula in the law's moments. It is exact only if they are."""
        b, error = request.make_exact_bracket(exact, witness), self.amplitude.moment_error
        if not error:
            return b
        return replace(b * Bracket(1 - error, 1 + error, 1.0), witness=b.witness, method=b.method)

    @property
    def _max_terms(self) -> int:
        return MAX_TERMS * 50 // max(self.K, 50)  # each term holds K numbers, so fewer fit beyond K = 50

    @cached_property
    def is_listable(self) -> bool:
        """Whether the number of terms that the law needs enumerated, if any, is within the limit."""
        return self.amplitude.listed_terms(self.support) <= self._max_terms

    def require_listable(self) -> None:
        if not self.is_listable:
            term_count = format_size(self.amplitude.listed_terms(self.support))
            raise InputError(
                f"{self!r} needs {term_count} supports or sign patterns listed, and the limit is "
                f"{self._max_terms:,}. Lower K or the sparsity, or simulate with numerics.certify"
            )

    @cached_property
    def assumption_i(self) -> bool:
        """Whether the seminorm is a norm on matrices with zero diagonal (WWY's Assumption I)."""
        # Amplitudes that lie in a hyperplane matter only if every support contains them all.
        is_norm = (
            law.support.get_inclusion(0) < 1 or law.norm.floor.all() or self.amplitude.spans(law.atoms)
            for law in map(self.given_zero, range(self.distinct_row_count))
        )
        return bool(self.absence.all()) and (self.amplitude.symmetric or all(is_norm))

    @cached_property
    def assumption_ii(self) -> bool:
        """Whether a fixed combination of coefficients almost never cancels (WWY's Assumption II)."""
        return not self.amplitude.can_cancel(self.support)


def validate_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"model must be a model such as SparseGaussian(10, 3); got {type(model).__name__}")
    return model


def make_uniform_support(m: int, s: object) -> UniformSupport:
    return UniformSupport(m, validate_integer("s", s, 1, m))


def make_bernoulli_support(m: int, p: Any) -> BernoulliSupport:
    is_scalar = isinstance(p, str) or not np.iterable(p)
    entries = [p] if is_scalar else validate_array("p", p, 1).tolist()
    if not is_scalar and len(entries) != m:
        raise InputError(f"p must be one number or {m} of them; got {len(entries)}")
    exact = tuple(validate_number("p", entry, 0, 1, closed=True) for entry in entries)
    if min(exact) < 1e-12:
        raise InputError(f"p must lie in (0, 1], and be at least 1e-12; got {float(min(exact)):g}")
    if any(0 < 1 - probability < 1e-50 for probability in set(exact)):
        raise InputError("p must be 1 or at most 1 - 1e-50")
    return BernoulliSupport(m, exact[:1] if len(set(exact)) == 1 else exact)


def _format_probability(p: Any) -> str:
    """Format p as it was given: a float that is not a simple fraction stays a float."""
    return repr(float(p)) if len(str(p)) > 15 and p == float(p) else str(p)


class ExactSparse(Model):
    """Exactly s of the K coefficients are nonzero, every choice being equally likely.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    s : int
        The number of nonzero coefficients, from 1 to K.
    amplitude : Amplitude or frozen scipy.stats distribution
        The law of the nonzero values.

    Raises
    ------
    InputError
        If K or s is out of range, or the law is not valid.

    Examples
    --------
    >>> from theory import ExactSparse, Laplace
    >>> ExactSparse(10, 3, Laplace())
    ExactSparse(K=10, s=3, amplitude=Laplace())
    """

    def __init__(self, K: int, s: int, amplitude: Amplitude) -> None:
        support = make_uniform_support(validate_integer("K", K, 2, MAX_ATOMS), s)
        super().__init__(support, amplitude)
        self.s = support.s

    def __repr__(self) -> str:
        law = f", amplitude={self.amplitude!r}" if type(self) is ExactSparse else ""
        return f"{type(self).__name__}(K={self.K}, s={self.s}{law})"


class BernoulliType(Model):
    """Coefficient j is nonzero with probability p, or p[j], independently of the others.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    p : number or array_like
        One probability in (0, 1], or K of them. Text such as "3/10" is taken exactly.
    amplitude : Amplitude or frozen scipy.stats distribution
        The law of the nonzero values.

    Raises
    ------
    InputError
        If K or p is out of range, or the law is not valid.

    Examples
    --------
    >>> from theory import BernoulliType, Laplace
    >>> BernoulliType(2, [0.1, 0.5], Laplace()).mean_abs.tolist()
    [0.1, 0.5]
    """

    def __init__(self, K: int, p: NumberInput | ArrayInput, amplitude: Amplitude) -> None:
        support = make_bernoulli_support(validate_integer("K", K, 2, MAX_ATOMS), p)
        super().__init__(support, amplitude)
        self.p: Any = support.p[0] if support.exchangeable else support.p

    def __repr__(self) -> str:
        law = f", amplitude={self.amplitude!r}" if type(self) is BernoulliType else ""
        p = ", ".join(map(_format_probability, [self.p] if self.support.exchangeable else self.p))
        return f"{type(self).__name__}(K={self.K}, p={p if self.support.exchangeable else f'[{p}]'}{law})"


class SparseGaussian(ExactSparse):
    """SG(s): exactly s standard Gaussian coefficients.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    s : int
        The number of nonzero coefficients, from 1 to K.

    Raises
    ------
    InputError
        If K or s is out of range.

    Examples
    --------
    >>> from theory import SparseGaussian
    >>> float(SparseGaussian(10, 3).absence[0])
    0.7
    """

    def __init__(self, K: int, s: int) -> None:
        super().__init__(K, s, Gaussian())


class NonNegativeSparseGaussian(ExactSparse):
    """|SG(s)|: exactly s half-normal coefficients.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    s : int
        The number of nonzero coefficients, from 1 to K.

    Raises
    ------
    InputError
        If K or s is out of range.

    Examples
    --------
    >>> from theory import NonNegativeSparseGaussian
    >>> float(NonNegativeSparseGaussian(10, 3).absence[0])
    0.7
    """

    def __init__(self, K: int, s: int) -> None:
        super().__init__(K, s, HalfNormal())


class SparseLaplace(ExactSparse):
    """SL(s): exactly s standard Laplace coefficients.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    s : int
        The number of nonzero coefficients, from 1 to K.

    Raises
    ------
    InputError
        If K or s is out of range.

    Examples
    --------
    >>> from theory import SparseLaplace
    >>> float(SparseLaplace(10, 3).absence[0])
    0.7
    """

    def __init__(self, K: int, s: int) -> None:
        super().__init__(K, s, Laplace())


class BernoulliGaussian(BernoulliType):
    """BG(p): standard Gaussian coefficients, each present with probability p.

    Parameters
    ----------
    K : int
        The number of atoms, from 2 to 10,000.
    p : number or array_like
        One probability in (0, 1], or K of them. Text such as "3/10" is taken exactly.

    Raises
    ------
    InputError
        If K or p is out of range.

    Examples
    --------
    >>> from theory import BernoulliGaussian
    >>> BernoulliGaussian(10, 0.3)
    BernoulliGaussian(K=10, p=3/10)
    """

    def __init__(self, K: int, p: NumberInput | ArrayInput) -> None:
        super().__init__(K, p, Gaussian())
