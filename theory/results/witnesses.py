"""Bounds on Wu and Yu's dual norm from a saved witness, with no optimiser."""

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, NumberInput
from theory.core.bracket import Bracket
from theory.core.entries import Entries
from theory.core.errors import InputError
from theory.results.dual_norms import build_group_norm_rows
from theory.routes.rows import compute_unit_scale


def recheck(
    z: ArrayInput,
    witness: ArrayInput,
    *,
    s: int | None = None,
    p: NumberInput | None = None,
    digits: int | None = None,
) -> Bracket:
    """Compute the rigorous bracket on `group_dual_norm(z)` that the gradient at the vector `witness` proves.

    Any nonzero witness gives a true bracket, and only a good one a narrow bracket. With `digits`, the
    result is in mpmath numbers and can be that narrow.

    Parameters
    ----------
    z, s, p
        As for `group_dual_norm`.
    witness : array_like
        A nonzero vector as long as z.
    digits : int, optional
        The digits to work to.

    Returns
    -------
    Bracket

    Raises
    ------
    InputError
        If the witness is zero or has another length than z.

    Examples
    --------
    >>> from theory import group_dual_norm, recheck
    >>> recheck([1, 2, 3], group_dual_norm([1, 2, 3], s=2).witness, s=2).relative_width < 1e-8
    True
    >>> recheck([1, 2, 3], [1, 1, 1], s=2).relative_width > 0.1
    True
    """
    from theory.core.balls import to_balls
    from theory.routes.rigorous import BallNorm, enclose_row

    request = Request.from_input(rtol=1e-11, digits=digits, rigorous=True)
    rows, entries = build_group_norm_rows(z, s, p), Entries.from_input("witness", witness, 1)
    if entries.floats.shape != rows.Z[0].shape or not entries.floats.any():
        raise InputError(f"the witness must be a nonzero vector of {rows.Z.shape[1]} entries, like z")
    with request.set_precision():
        (row, scale), is_zero = enclose_row(rows.get_exact_row(0)), entries.floats == 0
        w = to_balls([entries.get_exact_entry(j) for j in range(len(row))])
        w = w * compute_unit_scale(entries.floats) * (-1 if row @ w < 0 else 1)
        norm = BallNorm(rows.get_law(0), request, row)
        if not row @ w > 0:
            return request.make_bracket(0.0, norm.bound_dual(row) / scale, norm.method, norm.guarantee, w)
        # The norm is nonsmooth where w is zero, and a small step towards z selects a better subgradient.
        step = request.rtol * norm.unit_values[0] / len(row) / 100
        smoothing, points = step * step, [w, w + step * row * is_zero] if rows.Z[0][is_zero].any() else [w]
        gradients = ((v, norm.compute_gradient(v, smoothing, request.rtol / 10)) for v in points)
        solutions = [norm.certify_dual(row, v, gradient, smoothing) for v, gradient in gradients]
        lower, upper, _ = solutions[0].intersect_with(solutions[-1])
        return request.make_bracket(lower / scale, upper / scale, norm.method, norm.guarantee, w)
