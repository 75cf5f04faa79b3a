"""Detection of duplicate samples, up to sign, scale and rounding. A duplicate is not independent evidence."""

from collections.abc import Iterable

import numpy as np

from numerics.data.coefficients import Coefficients, bound_rounding_errors
from numerics.data.linalg import compute_row_norms
from numerics.data.precision import Precision
from theory.core.arrays import Floats, Indices, Mask

_DIRECTION_COUNT = 4


def find_distinct_rows(X: Floats) -> Indices:
    """Return the index of the first of each set of rows that are equal up to sign, in order.

    >>> find_distinct_rows(np.array([[1.0, 2], [3, 4], [-1, -2], [2, 4], [3, 4]])).tolist()
    [0, 1, 3]
    """
    # Columns of very different sizes have equal weight. Unlike a BLAS, einsum rounds equal rows equally.
    directions = _make_directions(X.shape[1]) / np.maximum(compute_row_norms(X.T), 1e-140)
    if np.diff(np.sort(np.abs(np.einsum("ik,k->i", X, directions[0])))).all():
        return np.arange(len(X))
    keys = (np.abs(np.einsum("ik,k->i", X, direction)) for direction in directions)
    return np.sort(_find_first_indices(_group_by_keys(keys, np.zeros(len(X)))))


def find_independent_samples(X: Floats, precision: Precision, coefficients: Coefficients) -> Indices:
    """Return the indices of the rows of X that are precise and duplicate no other, even approximately."""
    projections, lengths = _make_directions(X.shape[1]) @ X.T, compute_row_norms(X)
    errors = 2 * bound_rounding_errors(X, precision) + 1e-12 * lengths
    precise = np.flatnonzero(coefficients.is_precise & ~_mark_interpolated(projections, errors))
    lengths, radii = lengths[precise], errors[precise] / lengths[precise]
    labels = _group_by_keys(np.abs(projections[:, precise]) / lengths, radii)
    if labels.max(initial=-1) + 1 == len(precise):
        return precise
    distinct = _find_first_indices(_split_groups(labels, np.log(lengths), radii))
    rows, labels = precise[distinct], labels[distinct]

    # Samples of a single atom are proportional by nature, so they are kept. But if other samples come in
    # rescaled copies then these may too, and they are thinned by as much.
    is_one_sparse = np.count_nonzero(~coefficients.is_zero, axis=0)[rows] == 1
    _, first, copies = np.unique(labels[~is_one_sparse], return_index=True, return_counts=True)
    thinned = rows[is_one_sparse][:: copies.max(initial=1)]
    return np.sort(np.concatenate([rows[~is_one_sparse][first], thinned]))


def _mark_interpolated(projections: Floats, errors: Floats) -> Mask:
    """Mark the samples that are the mean of their neighbours, as after upsampling or gap filling."""
    mask = np.zeros(len(errors), dtype=bool)
    mask[1:-1] = np.abs(np.diff(projections, 2)).max(axis=0) <= errors[:-2] + errors[1:-1] + errors[2:]
    return mask


def _make_directions(N: int) -> Floats:
    """Return unit rows in irrational directions, so that no pattern in the data aligns with them."""
    directions = np.sin(np.outer(np.sqrt(np.pi + np.arange(_DIRECTION_COUNT)), np.arange(1, N + 1) ** 2))
    return np.asarray(directions / compute_row_norms(directions)[:, None])


def _group_by_keys(keys: Iterable[Floats], radii: Floats) -> Indices:
    """Label the samples so that those share a label whose keys all agree to within `radii`."""
    groups = np.zeros(len(radii), dtype=np.intp)
    for key in keys:
        if groups.max(initial=-1) + 1 == len(groups):
            break
        groups = _split_groups(groups, key, radii)
    return groups


def _find_first_indices(groups: Indices) -> Indices:
    first = np.full(groups.max(initial=-1) + 1, len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return first


def _split_groups(groups: Indices, key: Floats, radii: Floats) -> Indices:
    """Split labelled groups wherever the intervals key ± radii leave a gap, preserving the labels' order."""
    # Complex numbers are ordered by their real parts first, so groups stay apart and no key is rounded.
    starts, ends = groups + 1j * (key - radii), groups + 1j * (key + radii)
    order = np.argsort(starts if groups.any() else starts.imag)
    new_groups = np.zeros_like(groups)
    new_groups[order[1:]] = np.cumsum(starts[order[1:]] > np.maximum.accumulate(ends[order[:-1]]))
    return new_groups
