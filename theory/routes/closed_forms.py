"""The rows whose norm f(w) = E|w · α|, or its dual, is a finite exact expression.

A form is first matched in floats, which is cheap and does not import SymPy. A match is a function that
confirms the form on the exact entries and builds the expression, or returns None. Unless `allow_long`, only
short forms match: for float input, quadrature is as accurate and faster.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key, partial
from itertools import compress
from typing import Any

import numpy as np

from theory.core.arrays import Exact, Expr, Floats, Mask
from theory.core.entries import to_sympy
from theory.core.ordering import compute_sign, find_max_index
from theory.models.gaussians import Gaussian
from theory.models.model import RowLaw

type Form = Callable[[list[Expr]], Any]
MAX_SUM_TERMS = 2500
MAX_ENUMERATED_TERMS = 256


def evaluate_form(form: Form, entries: list[Expr]) -> Any:
    """Return `form(entries)`, or None if SymPy 1.14 fails to factor an integer under a root, like 4n⁴ + 1."""
    try:
        return form(entries)
    except ValueError as error:
        if "is not a prime factor" not in str(error):
            raise
        return None


def _compute_unit_value(law: RowLaw, j: int) -> Expr:
    """Compute f(e_j)."""
    return to_sympy(law.support.get_inclusion(j)) * law.amplitude.exact_mean_abs(int(law.atoms[j]))


def _compute_equal_entries_ratio(law: RowLaw, d: int) -> Expr:
    """Compute f(e_1 + ... + e_d) / f(e_1)."""
    import sympy

    pmf, mean_abs = law.support.compute_overlap_pmf(d), law.amplitude.exact_sum(1)
    terms = (to_sympy(pmf[l]) * (law.amplitude.exact_sum(l) / mean_abs) for l in pmf if l)
    return sympy.Add(*terms) / to_sympy(law.support.get_inclusion(0))


def _has_equal_entries_form(law: RowLaw, d: int, allow_long: bool) -> bool:
    """Return whether `_compute_equal_entries_ratio` applies, and has few enough terms."""
    sizes, max_terms = law.support.sizes, MAX_SUM_TERMS if allow_long else 64
    term_count = min(d, sizes[-1]) - max(sizes[0] + d - law.support.m, 0)
    return law.exchangeable and law.amplitude.has_exact_sums and term_count <= max_terms


def _solve_zero_dual(z: list[Expr]) -> tuple[Expr, Floats] | None:
    return None if any(z) else (z[0], np.eye(1, len(z))[0])


def _solve_weighted_l1_dual(law: RowLaw, z: list[Expr]) -> tuple[Expr, Floats] | None:
    ratios = [abs(x) / _compute_unit_value(law, 0 if law.exchangeable else j) for j, x in enumerate(z)]
    if (j := find_max_index(ratios)) is None:
        return None
    return ratios[j], (np.arange(len(z)) == j) * float(compute_sign(z[j]) or 1)


def _solve_l2_dual(law: RowLaw, floats: Floats, z: list[Expr]) -> tuple[Expr, Floats]:
    import sympy

    unit = _compute_unit_value(law, 0)
    return sympy.sqrt(sympy.Add(*((entry / unit) ** 2 for entry in z))), floats / np.abs(floats).max()


def _compute_miss_probability(law: RowLaw, d: int) -> Exact:
    """Compute P(S contains none of the d leading entries | S contains a given other entry)."""
    return law.support.condition_on_present().compute_overlap_pmf(d).get(0, Fraction(0))


def _solve_tied_maxima_dual(law: RowLaw, floats: Floats, z: list[Expr]) -> tuple[Expr, Floats] | None:
    """Solve for d equal leading entries. By symmetry w is their signs, if the other entries are small enough.

    At that w, the subgradients on the other entries fill a ball. It contains every vector whose largest
    entries, as many as S can contain, have a squared 2-norm of at most `limit`.
    """
    is_leading, unit = np.abs(floats) == np.abs(floats).max(), _compute_unit_value(law, 0)
    d, leading = int(is_leading.sum()), z[int(is_leading.argmax())]
    if leading == 0:  # the floats were only the rounding error of a cancellation
        return _solve_zero_dual(z)
    sizes = {entry: abs(entry / leading) if law.amplitude.symmetric else entry / leading for entry in set(z)}
    if any(sizes[entry] != 1 for entry in compress(z, is_leading)):
        return None
    value = abs(leading) / unit * d / _compute_equal_entries_ratio(law, d)
    if tail := [sizes[entry] ** 2 for entry in compress(z, ~is_leading) if entry != 0]:
        if law.amplitude != Gaussian():
            return None
        if (max_size := law.support.sizes[-1]) < len(tail):
            tail.sort(key=cmp_to_key(_compare_exactly))
        limit = (to_sympy(_compute_miss_probability(law, d)) * value * unit / leading) ** 2
        if compute_sign(limit - sum(tail[-max_size:])) not in (0, 1):
            return None
    signs = {entry: float(compute_sign(entry) or 1) for entry in set(compress(z, is_leading))}
    return value, np.array([signs.get(entry, 0.0) for entry in z]) * is_leading


def _compare_exactly(left: Expr, right: Expr) -> int:
    return compute_sign(left - right) or 0


def can_match_dual_form(law: RowLaw, Z: Floats) -> Mask:
    """Test all rows of Z at once for a necessary condition of `match_dual_form`."""
    support, sizes = law.support, np.abs(Z)
    if support.sizes[-1] == 1 or support.sizes[0] == support.m:
        return np.ones(len(Z), dtype=bool)
    maxima = sizes.max(axis=1, keepdims=True)
    second_largest = np.where(sizes < maxima, sizes, 0).max(axis=1)
    # A support is most likely to miss the leading entries when there is only one.
    limit = float(_compute_miss_probability(law, 1)) * np.sqrt((sizes == maxima).sum(axis=1))
    return np.asarray(second_largest <= limit * maxima[:, 0] * (1 + 1e-6))


def match_dual_form(law: RowLaw, z: Floats, *, allow_long: bool) -> Form | None:
    """Return a function from the exact z to (dual norm, maximiser), if a closed form may apply."""
    amplitude, support = law.amplitude, law.support
    if support.sizes[-1] == 1:  # with at most one coefficient present, f is a weighted 1-norm
        return partial(_solve_weighted_l1_dual, law)
    if not z.any():
        return _solve_zero_dual
    if amplitude == Gaussian() and support.sizes[0] == support.m:  # with all present, f is the 2-norm
        return partial(_solve_l2_dual, law, z)
    sizes = np.abs(z) / np.abs(z).max()
    d, tail = int((sizes == 1).sum()), np.sort(sizes[(sizes < 1) & (sizes > 0)])
    if not _has_equal_entries_form(law, d, allow_long) or not (amplitude.symmetric or (z == z[0]).all()):
        return None
    if len(tail):
        if not allow_long or amplitude != Gaussian():
            return None
        # The dual norm of the leading entries is at most √d in these units.
        limit = float(_compute_miss_probability(law, d)) * math.sqrt(d) * (1 + 1e-9)
        if math.hypot(*tail[-support.sizes[-1] :]) > limit:
            return None
    return partial(_solve_tied_maxima_dual, law, z)


def _evaluate_weighted_l1(law: RowLaw, w: list[Expr]) -> Expr | None:
    """Evaluate f if no two terms can cancel, which makes it a weighted 1-norm."""
    nonzero = {j: entry for j, entry in enumerate(w) if entry != 0}
    has_one_sign = law.amplitude.one_sided and set(map(compute_sign, set(nonzero.values()))) in ({1}, {-1})
    if not (len(nonzero) <= 1 or law.support.sizes[-1] == 1 or has_one_sign):
        return None
    return sum((abs(entry) * _compute_unit_value(law, j) for j, entry in nonzero.items()), to_sympy(0))


def _evaluate_equal_entries(law: RowLaw, w: list[Expr]) -> Expr | None:
    sizes = [abs(entry) for entry in w if entry != 0]
    if len(set(sizes)) > 1:
        return None
    return sizes[0] * _compute_unit_value(law, 0) * _compute_equal_entries_ratio(law, len(sizes))


def _evaluate_by_enumeration(law: RowLaw, w: list[Expr]) -> Expr:
    return sum(
        probability * law.amplitude.exact_combination(list(compress(w, mask)), law.atoms[mask].tolist())
        for masks in law.support.iter_masks()
        for mask, probability in zip(masks, law.support.compute_probabilities(masks, to_sympy), strict=True)
    )


def match_value_form(law: RowLaw, w: Floats, *, allow_long: bool, is_exact: bool) -> Form | None:
    """Return a function from the exact w to f(w), if a closed form may apply."""
    amplitude, nonzero = law.amplitude, w[w != 0]
    d = len(nonzero)
    if d <= 1 or law.support.sizes[-1] == 1 or (amplitude.one_sided and np.ptp(np.sign(nonzero)) == 0):
        return partial(_evaluate_weighted_l1, law)
    if amplitude.symmetric and np.ptp(np.abs(nonzero)) == 0 and _has_equal_entries_form(law, d, allow_long):
        return partial(_evaluate_equal_entries, law)
    if not (is_exact and amplitude.has_exact_combinations):  # enumeration is worthwhile only for exact input
        return None
    term_count = max(law.support.count_subsets(), amplitude.listed_terms(law.support))
    return partial(_evaluate_by_enumeration, law) if term_count <= MAX_ENUMERATED_TERMS else None
