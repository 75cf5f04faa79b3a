"""Closed forms for constant collinearity, in the SymPy symbols K, s, p, mu and tau.

Each of `SG`, `BG`, `NonNegativeSG` and `SL` is a `Family`. Substitute numbers with `at`, which adds the terms
of a sum one by one: SymPy's own `evalf` returns 0 for some of them.

>>> from theory.symbolic import BG, SG, at
>>> SG.boundary
(K - s)/(sqrt(s)*(K - 1))
>>> at(BG.dual_norm, K=2, p="1/2", mu="3/5")
6/5

`truncated` gives the same formulas for the objective that is truncated at tau.

>>> SG.truncated.kept
1 - exp(-tau**2/2)
>>> round(float(at(SG.truncated.dual_norm, K=8, s=5, mu="3/5", tau="1/2")), 3)
0.368
"""

from dataclasses import dataclass, replace

import sympy

from theory.core.arrays import NumberInput
from theory.core.entries import to_sympy
from theory.core.errors import InputError
from theory.models.amplitudes import Amplitude, HalfNormal, IidAmplitude, Laplace
from theory.models.gaussians import Gaussian

K, s, l = sympy.symbols("K s l", integer=True, positive=True)
p = sympy.Symbol("p", positive=True)
mu = sympy.Symbol("mu", real=True)
tau = sympy.Symbol("tau", positive=True)

stretch = sympy.Max(1 + mu * (K - 1), 1 - mu)
"""||D||₂², the largest eigenvalue of (1 - mu) I + mu 11ᵀ."""


@dataclass(frozen=True)
class Family:
    """A model with i.i.d. amplitudes and exchangeable supports, on the Gram matrix (1 - mu) I + mu 11ᵀ.

    Attributes
    ----------
    amplitude : Amplitude
        The law of an amplitude a.
    present, companion : sympy.Expr
        P(α_j ≠ 0), and P(α_j ≠ 0 | α_k ≠ 0).
    row_sum : sympy.Expr
        E[|Σ_j α_j| | α_k = 0].
    floor : sympy.Expr
        A κ with E|w · a| >= κ ||w||₂; the best one for Gaussian and Laplace amplitudes.
    kept : sympy.Expr
        E|a| 1(|a| < tau) / E|a|. It is 1 unless the family is `truncated`. Under a symmetric law, truncation
        multiplies b by this.
    sign_moment : sympy.Expr
        E a' sign(a) 1(|a| < tau) / E|a|, for an independent copy a'.

    Examples
    --------
    >>> from theory.symbolic import NonNegativeSG, at
    >>> at(NonNegativeSG.centre, K=5, s=3)
    1/2
    """

    amplitude: Amplitude
    present: sympy.Expr
    companion: sympy.Expr
    row_sum: sympy.Expr
    floor: sympy.Expr
    kept: sympy.Expr = sympy.S.One
    sign_moment: sympy.Expr = sympy.S.Zero

    @property
    def truncated(self) -> Family:
        """The family under the objective min(|β|, tau). The seminorm stays as it is, and B changes."""
        # A standard Gaussian has the size of a half-normal amplitude.
        law = self.amplitude if isinstance(self.amplitude, IidAmplitude) else HalfNormal()
        if (moments := law.exact_truncated_moments(tau)) is None:
            raise InputError(f"{self.amplitude!r} has no closed form for its truncated moments")
        sign_moment = sympy.S.Zero if self.amplitude.symmetric else law.exact_mean() * moments[1]
        unit = law.exact_mean_abs(0)
        return replace(self, kept=moments[0] / unit, sign_moment=sign_moment / unit)

    @property
    def mean_abs(self) -> sympy.Expr:
        """E|α_j|."""
        return self.present * self.amplitude.exact_mean_abs(0)

    @property
    def centre(self) -> sympy.Expr:
        """The mu at which B vanishes."""
        return self.companion * self.sign_moment / self.kept

    @property
    def bias(self) -> sympy.Expr:
        """Each off-diagonal entry of B."""
        return self.mean_abs * self.kept * (self.centre - mu)

    @property
    def seminorm(self) -> sympy.Expr:
        """|||11ᵀ|||."""
        return K * sympy.together(1 - self.present) * self.row_sum

    @property
    def dual_of_ones(self) -> sympy.Expr:
        """|||11ᵀ|||*. By symmetry and convexity the supremum is attained at 11ᵀ - I."""
        return K * (K - 1) / self.seminorm

    @property
    def dual_norm(self) -> sympy.Expr:
        """b = |||B|||*."""
        return sympy.Abs(mu - self.centre) * self.mean_abs * self.kept * self.dual_of_ones

    @property
    def boundary(self) -> sympy.Expr:
        """The dictionary is sharp exactly when |mu - centre| is below this."""
        return 1 / (self.mean_abs * self.kept * self.dual_of_ones)

    @property
    def regularity(self) -> sympy.Expr:
        """P(α_k = 0, α_j ≠ 0) κ: the regularity constant, or for `NonNegativeSG` a lower bound on it."""
        return self.present * sympy.together(1 - self.companion) * self.floor

    @property
    def sharpness(self) -> sympy.Expr:
        """WWY's Theorem 4."""
        return self.regularity * (1 - self.dual_norm) / (sympy.sqrt(2) * stretch)

    @property
    def radius(self) -> sympy.Expr:
        """WWY's Theorem 5, which does not cover a truncated objective."""
        if self.kept != 1:
            raise InputError("Theorem 5 gives no radius for a truncated objective")
        return self.sharpness / (8 * self.mean_abs)


def _make_exact_sparse_family(amplitude: Amplitude, floor: sympy.Expr | None = None) -> Family:
    floor = amplitude.exact_mean_abs(0) if floor is None else floor
    sign_moment = amplitude.exact_sign_moment(0, 1) / amplitude.exact_mean_abs(0)
    return Family(amplitude, s / K, (s - 1) / (K - 1), amplitude.exact_sum(s), floor, sign_moment=sign_moment)


root_binomial = sympy.Sum(
    sympy.binomial(K - 1, l) * p**l * (1 - p) ** (K - 1 - l) * sympy.sqrt(l), (l, 1, K - 1)
)
"""E sqrt(Bin(K - 1, p))."""

SG = _make_exact_sparse_family(Gaussian())
SL = _make_exact_sparse_family(Laplace())
NonNegativeSG = _make_exact_sparse_family(HalfNormal(), floor=(sympy.sqrt(2) - 1) / sympy.sqrt(sympy.pi))
BG = Family(Gaussian(), p, p, sympy.sqrt(2 / sympy.pi) * root_binomial, sympy.sqrt(2 / sympy.pi))


def _expand_sum(total: sympy.Expr) -> sympy.Expr:
    ((index, first, last),) = total.limits
    return sympy.Add(*(total.function.subs(index, i) for i in range(first, last + 1)))


def at(expression: sympy.Expr, **values: NumberInput) -> sympy.Expr:
    """Substitute exact numbers for the symbols of `expression`. Its sums are expanded once K is known.

    Parameters
    ----------
    expression : sympy.Expr
        A formula of this module.
    **values
        Finite numbers for any of K, s, p, mu and tau. Text such as "3/10" is taken exactly.

    Returns
    -------
    sympy.Expr

    Raises
    ------
    InputError
        If a name is not one of the symbols, or a value is not a number.

    Examples
    --------
    >>> from theory.symbolic import SG, at
    >>> at(SG.boundary, K=10, s=4)
    1/3
    """
    symbols = {symbol.name: symbol for symbol in (K, s, p, mu, tau)}
    if unknown := values.keys() - symbols.keys():
        raise InputError(f"the symbols are K, s, p, mu and tau; got {', '.join(sorted(unknown))}")
    result = expression.subs({symbols[name]: to_sympy(value) for name, value in values.items()})
    return result.replace(lambda x: isinstance(x, sympy.Sum) and x.limits[0][2].is_Integer, _expand_sum)
