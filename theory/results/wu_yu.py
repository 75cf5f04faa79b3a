"""Wu and Yu's closed-form bounds on their dual norm, and the earlier condition of Gribonval and Schnass."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theory.core.arrays import ArrayInput, Floats, NumberInput
from theory.core.bracket import Bracket, Guarantee
from theory.core.validation import EPS, MAX_ATOMS, validate_integer, validate_number
from theory.dictionaries.gram import Geometry
from theory.results.dual_norms import build_group_norm_rows
from theory.routes.rows import compute_unit_scale, drop_diagonal


def _compute_mean_roots(m: int, max_count: int, probability: Callable[[int, Floats], Any]) -> Floats:
    """Compute E sqrt(L_d) for d = 0..m; step d increments L <= max_count with `probability(d, L)`."""
    counts = np.arange(max_count + 1.0)
    pmf, roots, means = np.eye(1, max_count + 1)[0], np.sqrt(counts), np.zeros(m + 1)
    for d in range(m):
        transitions = pmf * probability(d, counts)
        pmf -= transitions
        pmf[1:] += transitions[:-1]
        pmf[pmf < 1e-200] = 0  # subnormal numbers are slow
        means[d + 1] = pmf @ roots
    return means


def tau(m: int, d: ArrayInput, k: int) -> Any:
    """Compute τ_m(d, k) = E sqrt(L), for L the overlap of d fixed coordinates with a uniform k-subset of m.

    d may be an array. All of d = 0..m together cost O(mk).

    Parameters
    ----------
    m : int
        The number of coordinates.
    d : int or array_like
        How many are fixed, from 0 to m.
    k : int
        The size of the random subset, from 0 to m.

    Returns
    -------
    float or ndarray
        In the shape of d.

    Raises
    ------
    InputError
        If a number is not whole, or is out of range.

    Examples
    --------
    >>> from theory import tau
    >>> tau(4, [0, 1, 4], 1).tolist()
    [0.0, 0.25, 1.0]
    """
    m = validate_integer("m", m, 1, MAX_ATOMS)
    k = validate_integer("k", k, 0, m)
    validate_entries = np.vectorize(lambda entry: validate_integer("d", entry, 0, m), otypes=[int])
    indices = validate_entries(np.asarray(d, dtype=object))
    return _compute_mean_roots(m, k, lambda d, counts: (k - counts) / (m - d))[indices]


def group_dual_bounds(z: ArrayInput, *, s: int | None = None, p: NumberInput | None = None) -> Bracket:
    """Compute Wu and Yu's bounds on `group_dual_norm`.

    With |z| sorted downwards and top(k) the 2-norm of its first k entries:

        (s/m) max_d (z_1 + ... + z_d) / τ_m(d, s)         <= dual <= top(s)
        p max_d (z_1 + ... + z_d) / E sqrt(Bin(d, p))     <= dual <= top(ceil(p(m - 1) + 1))

    The witness is the vector of signs that attains the lower bound.

    Parameters
    ----------
    z, s, p
        As for `group_dual_norm`.

    Returns
    -------
    Bracket
        Its ends are the two bounds.

    Raises
    ------
    InputError
        If z is not a finite vector, or not exactly one of s and p is given.

    Examples
    --------
    >>> from theory import group_dual_bounds
    >>> bounds = group_dual_bounds([3, 4, 0], s=2)
    >>> round(bounds.lower, 6), round(bounds.upper, 6)
    (4.100505, 5.0)
    """
    rows = build_group_norm_rows(z, s, p)
    support, scale = rows.model.support, compute_unit_scale(rows.Z[0])
    row, m, inclusion = rows.Z[0] * scale / rows.model.mean_abs, support.m, support.inclusion[0]
    order = np.argsort(-np.abs(row), kind="stable")
    sizes = np.abs(row)[order]
    if p is None:
        means, count = tau(m, np.arange(m + 1), support.sizes[0]), support.sizes[0]
    else:
        means = _compute_mean_roots(m, m, lambda d, counts: inclusion)
        count = math.ceil(support.get_inclusion(0) * (m - 1) + 1)
    ratios, error = inclusion * sizes.cumsum() / means[1:], (m + 8) * EPS
    witness = np.where(row < 0, -1.0, 1.0) * np.isin(np.arange(m), order[: ratios.argmax() + 1])
    lower = float(ratios.max() * (1 - error) / scale)
    upper = float(np.linalg.norm(sizes[:count]) * (1 + error) / scale)
    return Bracket.between(lower, upper, method="bounds", witness=witness, guarantee=Guarantee.FLOATING_POINT)


def gribonval_schnass(
    p: NumberInput, D: ArrayInput | None = None, *, gram: ArrayInput | None = None, normalize: bool = False
) -> float:
    """Compute max_j ||M[-j, j]||₂ / (1 - p), a bound on b. Below 1 it shows that D is sharp under BG(p).

    Parameters
    ----------
    p : number
        The probability that a coefficient is nonzero, in (0, 1).
    D, gram, normalize
        As for `identifiability`.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If p or the dictionary is not valid.

    Examples
    --------
    >>> from theory import gribonval_schnass
    >>> gribonval_schnass("1/2", gram=[[1, 0.25], [0.25, 1]])
    0.5
    """
    absence = 1 - validate_number("p", p, 0, 1)
    M = Geometry.from_input(D, gram, None, normalize=normalize).M.floats
    return float(np.linalg.norm(drop_diagonal(M), axis=1).max() / float(absence))
