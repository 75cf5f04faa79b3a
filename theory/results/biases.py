"""The bias matrix B(α, M), and its rows as a problem for the dual norm."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, Exact, Floats, NumberInput
from theory.core.bracket import Bracket, Guarantee
from theory.core.entries import Entries, to_sympy
from theory.core.ordering import compute_sign
from theory.core.validation import EPS, validate_square_matrix, validate_tau
from theory.dictionaries.gram import Geometry
from theory.models.amplitudes import BiasMoments
from theory.models.model import Model, validate_model
from theory.routes.max_over_rows import solve_all_duals, solve_max_dual
from theory.routes.row_bounds import compute_upper_bounds
from theory.routes.rows import Rows, drop_diagonal, scale_rows
from theory.supports.base import Convert


def compute_truncated_mean_abs(model: Model, moments: BiasMoments) -> Floats:
    """Compute E|α_j| 1(|α_j| < τ) for every j."""
    return model.support.inclusion * moments.mean_abs(model.K)


def _compute_bias(model: Model, moments: BiasMoments, columns: Floats) -> Floats:
    """Compute the first rows of B, from equally many columns of M."""
    mean_abs = compute_truncated_mean_abs(model, moments)
    B: Floats = columns * -mean_abs
    if not model.amplitude.symmetric:
        joint_inclusion = np.outer(model.support.inclusion[: len(B)], model.support.conditional_inclusion)
        B += joint_inclusion * moments.sign_moments(model.K)[: len(B)]
    np.fill_diagonal(B, mean_abs[: len(B)] * (1 - np.diag(columns)))
    return B + 0.0  # turns -0.0 into 0.0


def bias(model: Model, M: ArrayInput, *, tau: NumberInput = math.inf) -> Floats:
    """Compute the matrix B[k, j] = E α_j sign(α_k) 1(|α_k| < τ) - M[j, k] E|α_j| 1(|α_j| < τ).

    It is the smooth part of the objective's slope at the true dictionary. With τ infinite it is WWY's B.

    Parameters
    ----------
    model : Model
        The law of the coefficients α.
    M : array_like
        The K×K Gram matrix DᵀD.
    tau : number, default inf
        The objective is the sum of min(|β|, tau) over the coefficients β.

    Returns
    -------
    ndarray
        K×K.

    Raises
    ------
    InputError
        If M is not a finite K×K matrix, or `tau` is not positive.

    Examples
    --------
    >>> from theory import SparseLaplace, bias
    >>> bias(SparseLaplace(2, 1), [[1, 0.5], [0.5, 1]]).tolist()
    [[0.0, -0.25], [-0.25, 0.0]]
    """
    moments = validate_model(model).amplitude.bias_moments(validate_tau(tau))
    return _compute_bias(model, moments, validate_square_matrix("M", M, model.K).T)


def _build_bias_rows(model: Model, moments: BiasMoments, M: Entries) -> Rows:
    """Build the rows of B without its diagonal, each divided by P(α_k = 0), for a symmetric M."""
    support, codes, exchangeable = model.support, drop_diagonal(M.codes), model.law.exchangeable

    @cache
    def convert_mean_abs(j: int, convert: Convert) -> Any:
        return convert(support.get_inclusion(j)) * convert(moments.exact_mean_abs(j))

    def convert_bias(k: int, convert: Convert, divisor: Any = 1) -> list[Any]:
        @cache
        def convert_offset(j: int) -> Any:
            joint_inclusion = support.get_inclusion(k) * support.get_conditional_inclusion(j)
            return convert(joint_inclusion) * convert(moments.exact_sign_moment(k, j))

        @cache
        def convert_entry(j: int, code: Any) -> Any:
            B = -convert(M.decode_entry(code)) * convert_mean_abs(j, convert)
            if not model.amplitude.symmetric:
                B += convert_offset(j)
            return B if B == 0 else B / divisor

        row_codes = enumerate(codes[k].tolist())
        return [convert_entry(0 if exchangeable else j + (j >= k), code) for j, code in row_codes]

    def convert_row(k: int, convert: Convert) -> list[Any]:
        if absence := 1 - support.get_inclusion(k):
            return convert_bias(k, convert, convert(absence))
        return [convert(0)] * (model.K - 1)  # a nonzero Z[k] is infinite, and no route converts it

    B, absence = drop_diagonal(_compute_bias(model, moments, M.floats)), model.absence[: len(codes)]
    # Where P(α_k = 0) is 0 the dual norm is 0 or infinite, so floats must not decide whether a row is zero.
    for k in np.flatnonzero(absence == 0).tolist():
        has_terms = not model.amplitude.symmetric or np.delete(M.floats[k], k).any()
        if has_terms and np.abs(B[k]).max() <= 1e-12 * model.mean_abs.max():
            row = convert_bias(k, to_sympy)
            signs = {entry: compute_sign(entry) for entry in set(row)}
            B[k] = [signs[entry] or 0 for entry in row]
    return Rows(model, scale_rows(B, absence, -1), range(len(B)), convert_row, codes, M.is_exact)


def _bound_input_error(model: Model, moments: BiasMoments, entry_error: float, request: Request) -> float:
    """Bound, in balls, the change in the dual norm of a row from errors of `entry_error` in M."""
    from theory.routes.ball_bounds import bound_rows

    errors = np.full((model.distinct_row_count, model.K), entry_error)
    linear_part = moments._replace(exact_sign_moment=lambda k, j: 0)
    rows = _build_bias_rows(model, linear_part, Entries(errors, errors, None, is_exact=False))
    with request.set_precision():
        upper = max(bound_rows(rows, np.flatnonzero(model.absence[: len(errors)])), default=0)
    return math.nextafter(float(upper), math.inf)


@dataclass(frozen=True)
class BiasProblem:
    """The rows of B. Errors in M and in B change none of their dual norms by more than `input_error`."""

    rows: Rows
    request: Request
    input_error: float
    is_gram_exact: bool
    are_moments_exact: bool

    @classmethod
    def from_geometry(cls, model: Model, geometry: Geometry, request: Request, tau: Exact) -> BiasProblem:
        M = geometry.M if model.law.exchangeable else geometry.expand_gram()
        entry_error = geometry.entry_error
        if request.method == "closed_form" and not M.is_exact:  # rounding hides which entries are equal
            rounded = M.floats.round(12)
            entry_error += np.abs(rounded - M.floats).max()
            M = Entries(rounded, rounded, None, is_exact=False)
        moments = model.amplitude.bias_moments(tau)
        rows, row_count = _build_bias_rows(model, moments, M), model.distinct_row_count
        relative_error = 2 * moments.error + (0.0 if model.amplitude.symmetric else 8 * EPS)
        errors = entry_error * compute_truncated_mean_abs(model, moments) + relative_error * model.mean_abs
        errors = drop_diagonal(np.broadcast_to(errors, (row_count, model.K)))
        errors = errors / np.where(model.absence > 0, model.absence, np.inf)[:row_count, None]
        input_error = float(compute_upper_bounds(rows, errors).max()) if errors.any() else 0.0
        if request.uses_balls and geometry.entry_error and not moments.error:
            input_error = _bound_input_error(model, moments, entry_error, request)
        return cls(rows, request, input_error, not geometry.entry_error, not moments.error)

    def _add_input_error(self, b: Bracket) -> Bracket:
        """Widen a result of closed forms or balls, which treat the entries as exact."""
        uses_balls = self.request.uses_balls
        if (self.is_gram_exact and self.are_moments_exact) or not (uses_balls or b.method == "closed_form"):
            return b
        guarantee = Guarantee.RIGOROUS if uses_balls else Guarantee.FLOATING_POINT
        guarantee = guarantee if self.are_moments_exact else Guarantee.ESTIMATE
        wide = b + Bracket(-2 * self.input_error, 2 * self.input_error, 0.0, guarantee=guarantee)
        return replace(wide, lower=max(wide.lower, type(wide.lower)(0)), witness=b.witness, method=b.method)

    def solve_max(self) -> tuple[Bracket, int]:
        """Return b and its row index, valid for every Gram matrix within the rounding of the given one."""
        b, k = solve_max_dual(self.rows, self.request, self.input_error, try_exact=self.is_gram_exact)
        return self._add_input_error(b), k

    def solve_all(self) -> list[Bracket]:
        results = solve_all_duals(self.rows, self.request, self.input_error, try_exact=self.is_gram_exact)
        return list(map(self._add_input_error, results))
