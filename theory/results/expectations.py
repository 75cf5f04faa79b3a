"""The seminorm and the population objective. Both are sums over rows of E|w · α|."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, Exact, NumberInput
from theory.core.bracket import Bracket
from theory.core.entries import Entries
from theory.core.errors import InputError
from theory.core.validation import EPS, validate_square_array, validate_tau
from theory.dictionaries.atoms import require_full_rank
from theory.models.model import Model, validate_model
from theory.routes.closed_forms import evaluate_form, match_value_form
from theory.routes.rows import Rows
from theory.routes.selection import Route

MAX_EXACT_SIZE = 40
"""The maximum K at which a dictionary is inverted exactly on request. By default it is 8, or 2 with roots."""


def _sum_closed_forms(rows: Rows, request: Request) -> Bracket | None:
    terms, allow_long = [], rows.is_exact or request.prefers_exact
    for k, *duplicates in rows.group_equivalent(range(len(rows.Z))):
        form = match_value_form(rows.get_law(k), rows.Z[k], allow_long=allow_long, is_exact=rows.is_exact)
        if form is None:
            return None
        terms.append((k, 1 + len(duplicates), form))
    values = [(count, evaluate_form(form, rows.get_exact_row(k))) for k, count, form in terms]
    if any(value is None for _, value in values):
        return None
    return rows.model.closed_form(request, sum(count * value for count, value in values))


def _sum_row_norms(
    rows: Rows, request: Request, input_error: float = 0.0, *, try_exact: bool = True, tau: Exact = math.inf
) -> Bracket:
    """Compute Σ_k E min(|Z[k] · α|, τ). `input_error` bounds the effect of errors in the floats Z."""
    try_exact = try_exact and request.method in ("auto", "closed_form")
    if try_exact and (result := _sum_closed_forms(rows, request)):
        return result
    route, lower, upper = Route(rows, request), 0.0, 0.0
    with rows.set_precision(request):
        # A row that underflows to zero in floats is not zero in balls.
        for group in rows.group_equivalent(np.flatnonzero(rows.Z.any(axis=1) | request.uses_balls)):
            low, high = route.enclose_value(group[0], tau)
            lower, upper = lower + low * len(group), upper + high * len(group)
        if not request.uses_balls:
            error = input_error + (len(rows.Z) + 4) * EPS * upper
            lower, upper = max(lower - error, 0.0), upper + error
        return request.make_bracket(lower, upper, route.method, route.guarantee)


def seminorm(
    model: Model,
    A: ArrayInput,
    *,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> Bracket:
    """Compute |||A||| = Σ_k E |Σ_j A[k, j] α_j| 1(α_k = 0), the nonsmooth part of the objective's slope.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    A : array_like
        A K×K matrix. Its diagonal plays no part.
    method, rtol, digits, rigorous
        As for `dual_norm`.

    Returns
    -------
    Bracket

    Raises
    ------
    InputError
        If A is not a finite K×K matrix, or the requested route does not apply to the law.

    Examples
    --------
    >>> from theory import SparseLaplace, seminorm
    >>> seminorm(SparseLaplace(3, 2), [[0, 1, 1], [0, 0, 0], [0, 0, 0]]).exact
    1/2
    """
    request = Request.from_input(method, rtol, digits, rigorous)
    return request.warn_if_wide(_sum_row_norms(Rows.from_matrix(validate_model(model), "A", A, 1), request))


def _solve_exactly(D: Entries, D_star: Entries) -> Any:
    """Return inv(D) D* as a SymPy matrix."""
    import sympy

    if (K := len(D.floats)) > MAX_EXACT_SIZE:
        raise InputError(f"an exact objective inverts D, which needs K <= {MAX_EXACT_SIZE}; got K = {K}")
    matrix, rhs = D.to_sympy_matrix(), D_star.to_sympy_matrix()
    if all(entry.is_Rational for entry in matrix):
        return (matrix.inv() * rhs).expand()
    return matrix.LUsolve(rhs).applyfunc(sympy.simplify)


def population_objective(
    model: Model,
    D: ArrayInput,
    D_star: ArrayInput,
    *,
    tau: NumberInput = math.inf,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> Bracket:
    """Compute L(D) = E Σ_k min(|β_k|, tau) for β = inv(D) D* α, which by default is E ||β||₁.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    D, D_star : array_like
        The K×K dictionary tried, and the one that made the signals. Their atoms are not rescaled.
    tau : number, default inf
        Where the objective is truncated. A finite one is computed in floating point.
    method, rtol, digits, rigorous
        As for `dual_norm`.

    Returns
    -------
    Bracket

    Raises
    ------
    InputError
        If D is singular, or the requested route does not apply to the law or to a finite `tau`.

    Examples
    --------
    >>> import numpy as np
    >>> from theory import SparseLaplace, population_objective
    >>> population_objective(SparseLaplace(2, 1), [[1, "3/5"], [0, "4/5"]], [[1, 0], [0, 1]]).exact
    3/2
    >>> f"{population_objective(SparseLaplace(2, 1), np.eye(2), np.eye(2), tau=1):.6f}"  # 1 - 1/e
    '0.632121'
    """
    request, K = Request.from_input(method, rtol, digits, rigorous), validate_model(model).K
    is_truncated = (tau := validate_tau(tau)) != math.inf
    if is_truncated and (request.prefers_exact or method == "cone"):
        raise InputError(
            "with a finite tau the objective is computed by quadrature or by listing, in floating point: "
            "digits, rigorous, and the methods 'closed_form' and 'cone' do not apply"
        )
    arguments = ("D", D), ("D_star", D_star)
    inputs = [Entries.from_input(name, validate_square_array(name, X, K), 2) for name, X in arguments]
    matrix, rhs = (entries.floats for entries in inputs)
    require_full_rank(matrix)
    is_exact = all(entries.is_exact for entries in inputs)
    is_rational = all(isinstance(entry, Fraction) for entries in inputs for entry in entries.table or ())
    is_cheap = is_exact and K <= (8 if is_rational else 2)
    try_exact = request.prefers_exact or (is_cheap and method == "auto" and not is_truncated)
    exact_A = cache(lambda: _solve_exactly(*inputs))
    if try_exact:
        A, input_error = np.array(exact_A(), dtype=float), 0.0
        codes = Entries.from_input("A", np.array(exact_A()), 2).codes
    else:
        codes = A = np.linalg.solve(matrix, rhs)
        residual = np.abs(matrix @ A - rhs) + (K + 2) * EPS * (np.abs(matrix) @ np.abs(A))
        input_error = float(np.abs(np.linalg.inv(matrix)).sum(axis=0) @ residual @ model.mean_abs)
    rows = Rows(model, A, [None] * K, lambda k, convert: [*map(convert, exact_A()[k, :])], codes, is_exact)
    return request.warn_if_wide(_sum_row_norms(rows, request, input_error, try_exact=try_exact, tau=tau))
