"""Upper bounds on the dual norms of rows that cost O(m) each, so that most rows need not be solved."""

import numpy as np
import scipy

from theory.core.arrays import Floats, Indices
from theory.core.validation import EPS
from theory.routes.rows import Rows


def compute_upper_bounds(rows: Rows, Z: Floats) -> Floats:
    """Bound the dual norm of each row of Z, under the laws of `rows`."""
    if rows.exchangeable:
        chunks = np.array_split(Z, -(-Z.size // 50_000))
        return np.concatenate([rows.get_law(0).norm.bound_dual(chunk) for chunk in chunks if len(chunk)])
    return np.array([rows.get_law(k).norm.bound_dual(z) for k, z in enumerate(Z)])


def compute_majorant(rows: Rows, indices: Indices) -> Floats:
    """Compute a vector that tightly majorises each row in `indices`, up to an additive constant."""
    Z = np.sort(np.abs(rows.Z[indices]) if rows.model.amplitude.symmetric else rows.Z[indices], axis=1)
    means = Z.mean(axis=1)
    sums = (Z - means[:, None]).cumsum(axis=1).min(axis=0)
    # The increments of the greatest convex minorant of `sums` are the isotonic fit to those of `sums`.
    increments = scipy.optimize.isotonic_regression(np.diff(sums, prepend=0)).x
    return np.asarray(increments + (means.min() + means.max()) / 2)


def bound_by_majorization(rows: Rows, y: Floats, upper: float, indices: Indices) -> Floats:
    """Bound the rows `indices` of an exchangeable law, given dual(y) <= upper. It is tight for ties."""
    norm, amplitude, Z = rows.get_law(0).norm, rows.model.amplitude, np.vstack([y, rows.Z[indices]])
    max_abs, relative_error = np.abs(Z).max(), Z.shape[1] * EPS
    if norm.is_concave:
        # The squared dual norm is convex and symmetric in z², so it respects weak majorisation.
        sums = np.sort(-np.square(Z / np.abs(Z[0]).max()), axis=1).cumsum(axis=1)
        return np.asarray(upper * np.sqrt((sums[1:] / sums[0]).max(axis=1)) * (1 + relative_error))
    Z = np.sort(np.abs(Z) if amplitude.symmetric else Z, axis=1)
    triangle_bounds = upper + norm.bound_dual(Z[1:] - Z[0])
    # By majorisation, a row is a constant plus a multiple of an average of permutations of y.
    means, slack = Z.mean(axis=1), Z.shape[1] * relative_error * max_abs
    sums = (means[:, None] - Z).cumsum(axis=1)[:, :-1]
    if not sums.size or sums[0].min() <= 2 * slack:
        return np.asarray(triangle_bounds)
    multiples = ((sums[1:] + slack) / (sums[0] - slack)).max(axis=1)
    constants = np.abs(means[1:] - multiples * means[0]) + (1 + multiples) * slack
    ones_bound = 1 / norm.unit_values[0] if amplitude.one_sided else norm.bound_dual(np.ones(Z.shape[1]))
    return np.asarray(np.minimum(triangle_bounds, multiples * upper + constants * ones_bound))
