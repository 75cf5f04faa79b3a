"""The dual of the seminorm, for matrices and for Wu and Yu's vectors."""

from dataclasses import replace
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, NumberInput
from theory.core.bracket import Bracket
from theory.core.entries import Entries
from theory.core.errors import InputError
from theory.core.validation import MAX_ATOMS
from theory.models.gaussians import Gaussian
from theory.models.model import Model, make_bernoulli_support, make_uniform_support, validate_model
from theory.routes.max_over_rows import solve_all_duals, solve_max_dual
from theory.routes.rows import Rows, build_one_row_matrix, decode_row, validate_magnitude
from theory.supports.base import Convert


def with_matrix_witness(b: Bracket, k: int) -> Bracket:
    """Return `b` with its witness as row k of a matrix."""
    return b if b.witness is None else replace(b, witness=build_one_row_matrix(k, b.witness))


def dual_norm(
    model: Model,
    X: ArrayInput,
    *,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> Bracket:
    """Compute |||X|||* = sup tr(XᵀA) / |||A||| over K×K matrices A with zero diagonal.

    Parameters
    ----------
    model : Model
        The law of the coefficients, which defines the seminorm |||A|||.
    X : array_like
        A K×K matrix. Its diagonal plays no part. Integers, fractions and text such as "3/10" are exact.
    method : {"auto", "closed_form", "cone", "quadrature"}
        "auto" takes a closed form where one applies, else quadrature, else lists the supports.
    rtol : float, default 1e-9
        The required relative width of the bracket.
    digits : int, optional
        The number of correct digits required, instead of `rtol`. The result is rigorous, in mpmath numbers.
    rigorous : bool, default False
        Bound every error, in ball arithmetic. Like `digits`, this needs a closed form, or Gaussian, Laplace
        or half-normal amplitudes.

    Returns
    -------
    Bracket
        Its witness is an A that attains the lower end.

    Raises
    ------
    InputError
        If X is not a finite K×K matrix, or the requested route does not apply to the law.

    Warns
    -----
    WideBracketWarning
        If the bracket is wider than requested.

    Examples
    --------
    >>> from theory import SparseGaussian, dual_norm
    >>> dual_norm(SparseGaussian(3, 2), [[0, 1, 1], [1, 0, 1], [1, 1, 0]]).exact
    3*sqrt(pi)
    """
    request = Request.from_input(method, rtol, digits, rigorous)
    rows = Rows.from_matrix(validate_model(model), "X", X, -1)
    return request.warn_if_wide(with_matrix_witness(*solve_max_dual(rows, request)))


def build_group_norm_rows(z: object, s: object, p: object, name: str = "z", ndim: int = 1) -> Rows:
    """Scale a vector, or the rows of a matrix, so that Gaussian amplitudes give Wu and Yu's dual norm."""
    if (s is None) == (p is None):
        raise InputError("give exactly one of s (supports of that size) and p (Bernoulli supports)")
    entries = Entries.from_input(name, z, ndim)
    floats, codes = np.atleast_2d(entries.floats, entries.codes)
    if (m := floats.shape[1]) > MAX_ATOMS:
        subject = name if ndim == 1 else f"each row of {name}"
        raise InputError(f"{subject} has {m:,} entries, and the limit is {MAX_ATOMS:,}")
    support = make_uniform_support(m, s) if p is None else make_bernoulli_support(m, p)
    if not support.exchangeable:
        raise InputError("p must be one number; for unequal probabilities use dual_norm with BernoulliType")
    model = Model(support, Gaussian())

    def convert_row(k: int, convert: Convert) -> list[Any]:
        unit = convert(support.get_inclusion(0)) * convert(model.amplitude.exact_mean_abs(0))
        return decode_row(entries, codes[k], unit, convert)

    if (max_abs := np.abs(floats).max(axis=1)).any():
        for k in (max_abs.argmax(), np.where(max_abs > 0, max_abs, np.inf).argmin()):
            validate_magnitude(name if ndim == 1 else f"row {k + 1} of {name}", floats[k])
    return Rows(model, floats * model.mean_abs, [None] * len(codes), convert_row, codes, entries.is_exact)


def group_dual_norm(
    z: ArrayInput,
    *,
    s: int | None = None,
    p: NumberInput | None = None,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> Bracket:
    """Compute Wu and Yu's dual norm: the dual of N(w) = E ||w[S]||₂ / P(j in S), for a random support S.

    Parameters
    ----------
    z : array_like
        A vector of m entries.
    s : int, optional
        S is uniform among the subsets of this size.
    p : number, optional
        Instead of s: S contains each coordinate with this probability.
    method, rtol, digits, rigorous
        As for `dual_norm`.

    Returns
    -------
    Bracket
        Its witness is a w with z · w / N(w) >= lower.

    Raises
    ------
    InputError
        If z is not a finite vector, or not exactly one of s and p is given.

    Examples
    --------
    >>> from theory import group_dual_norm
    >>> round(group_dual_norm([1, 2, 3], s=2).value, 8)
    3.14461329
    """
    request = Request.from_input(method, rtol, digits, rigorous)
    return request.warn_if_wide(solve_max_dual(build_group_norm_rows(z, s, p), request)[0])


def group_dual_norms(
    Z: ArrayInput,
    *,
    s: int | None = None,
    p: NumberInput | None = None,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> list[Bracket]:
    """Compute `group_dual_norm` of each row of Z. In floating point they are batched, which is much faster.

    Parameters
    ----------
    Z : array_like
        An n×m matrix.
    s, p, method, rtol, digits, rigorous
        As for `group_dual_norm`.

    Returns
    -------
    list of Bracket
        One for each row, with its own witness. Closed forms are sought only for exact input.

    Raises
    ------
    InputError
        If Z is not a finite matrix, or not exactly one of s and p is given.

    Warns
    -----
    WideBracketWarning
        Once, for the widest bracket, if that is wider than requested.

    Examples
    --------
    >>> from theory import group_dual_norms
    >>> [f"{b:.6f}" for b in group_dual_norms([[1, 2, 3], [0, 0, 5]], s=2)]
    ['3.144613', '5.000000']
    """
    request = Request.from_input(method, rtol, digits, rigorous)
    rows = build_group_norm_rows(Z, s, p, "Z", 2)
    results = solve_all_duals(rows, request, try_exact=rows.is_exact or request.prefers_exact)
    request.warn_if_wide(max(results, key=lambda b: b.relative_width if b.exact is None else 0))
    return results
