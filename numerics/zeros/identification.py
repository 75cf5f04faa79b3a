"""A test of whether a sample has too many zeros to be spurious, so that the dictionary is the true one.

A hyperplane can be fitted through a few arbitrary samples, but removing any of those lowers the rank. If
independent samples with continuous amplitudes span a hyperplane even after any one is removed, it is almost
surely spanned by true atoms. docs/certificate-method.md has the argument.
"""

from enum import Enum

import numpy as np
import scipy

from numerics.data.blocks import make_strided_slice
from numerics.data.coefficients import MAX_RELATIVE_TOLERANCE, Coefficients
from numerics.data.linalg import compute_row_norms, compute_selected_gram
from numerics.data.precision import Precision
from numerics.data.spurious_zeros import bound_hidden_nonzeros
from numerics.zeros.duplicates import find_independent_samples
from numerics.zeros.ties import count_tied_samples
from numerics.zeros.visible import mark_visible_atoms
from theory.core.arrays import Floats, Mask

_FAILURE_PREFIX = "The zeros do not show that this is the true dictionary: "


class ZeroPattern(Enum):
    """The outcome of the test. Each value is a sentence of a certificate's `reason`."""

    SIGNIFICANT = "The zeros are too many to be chance, so this is the true dictionary."
    TOO_FEW = _FAILURE_PREFIX + "they rest on too few distinct samples."
    COARSE = _FAILURE_PREFIX + "the numbers are too coarsely rounded to tell them from small nonzeros."
    TIED = _FAILURE_PREFIX + (
        "other coefficients coincide as well, so the amplitudes are discrete, the samples depend on each "
        "other, or some atoms are mixtures."
    )
    VISIBLE = _FAILURE_PREFIX + (
        "they can be seen in the cells of the table, as after clipping, filling gaps or removing medians. "
        "If nothing of the kind was done, pass trust_zeros=True, or --trust-zeros on the command line."
    )


def is_identified(X: Floats, precision: Precision, coefficients: Coefficients) -> bool:
    """Return whether the samples without each atom keep rank K - 1 after spurious ones are removed."""
    return classify_zeros(X, precision, coefficients) is ZeroPattern.SIGNIFICANT


def classify_zeros(
    X: Floats, precision: Precision, coefficients: Coefficients, *, trust_zeros: bool = False
) -> ZeroPattern:
    """Run the test of `is_identified`, and return the cause of a failure. X has no zero rows."""
    n, K = coefficients.beta.shape
    if coefficients.is_zero.sum(axis=1).min() < K:
        return ZeroPattern.TOO_FEW
    # With few atoms, very many rounded samples all look like duplicates. A subsample is valid evidence too.
    stride = make_strided_slice(n // (1000 * K), K)
    pattern = _classify_subsample(X[stride], precision, coefficients.select_rows(stride))
    if pattern is not ZeroPattern.SIGNIFICANT and stride.step > 1:
        pattern = _classify_subsample(X, precision, coefficients)
    if pattern is ZeroPattern.SIGNIFICANT and not trust_zeros and mark_visible_atoms(coefficients).any():
        return ZeroPattern.VISIBLE
    return pattern


def _classify_subsample(X: Floats, precision: Precision, coefficients: Coefficients) -> ZeroPattern:
    rows = find_independent_samples(X, precision, coefficients)
    if len(rows) > len(coefficients.gains):
        distinct = coefficients.select_rows(rows)
        # Where most samples are duplicates, the few that remain may be the points of a coarse lattice.
        copy_count = len(X) // len(rows)
        lattice_count = min(2 * (copy_count - 1), 20)
        tie_counts = 2 * copy_count * count_tied_samples(distinct)
        spurious_counts = count_spurious_zeros(distinct.histogram, len(rows), distinct.length_histogram)
        if has_robust_span(distinct, np.maximum(spurious_counts, tie_counts).clip(min=lattice_count)):
            return ZeroPattern.SIGNIFICANT
        if tie_counts.max() > spurious_counts.max():
            return ZeroPattern.TIED
        if spurious_counts.max() > 10:
            return ZeroPattern.COARSE
    is_coarse = np.median(coefficients.relative_tolerance) > MAX_RELATIVE_TOLERANCE
    return ZeroPattern.COARSE if is_coarse else ZeroPattern.TOO_FEW


def has_robust_span(coefficients: Coefficients, removal_counts: Floats) -> bool:
    """Return whether the samples without atom k span the others after any removal_counts[k] are removed."""
    n, K = coefficients.beta.shape
    # Success on a subsample implies success on all the samples.
    if n >= 64 * K and has_robust_span(coefficients.select_rows(slice(None, None, 4)), removal_counts):
        return True
    unit_rows = coefficients.beta / coefficients.lengths[:, None]
    full_gram, noise = unit_rows.T @ unit_rows, coefficients.relative_tolerance**2
    for k, is_zero in enumerate(coefficients.is_zero[: len(removal_counts)]):
        gram = compute_selected_gram(unit_rows, full_gram, is_zero)
        gram[k, k] = n  # substitutes for the one direction that these samples must lack
        if not _has_robust_rank(unit_rows, is_zero, gram, float(noise @ is_zero), int(removal_counts[k])):
            return False
    return True


def count_spurious_zeros(histograms: Floats, n: int, lengths: Floats | None = None) -> Floats:
    """Bound the samples that a false hyperplane gains in one direction: one by fitting, the rest by chance.

    The hyperplane was chosen with knowledge of the n samples, so it is treated as the best of n² candidates.
    """
    return 1 + bound_hidden_nonzeros(histograms, lengths, candidate_count=n * n)


def _has_robust_rank(rows: Floats, selected: Mask, gram: Floats, noise: float, removal_count: int) -> bool:
    """Return whether `gram`, of the selected unit rows, exceeds `noise` after any `removal_count` removals.

    It does if that many of their largest leverages sum to less than 1.
    """
    identity = np.eye(len(gram))
    gram = gram - (noise + 1e-12 * len(rows)) * identity
    # No leverage exceeds the inverse of the smallest eigenvalue, which usually avoids computing them.
    if not scipy.linalg.lapack.dpotrf(gram - removal_count / 0.99 * identity)[1]:
        return True
    factor, singular = scipy.linalg.lapack.dpotrf(gram)
    if singular:
        return False
    leverages = compute_row_norms(rows[selected] @ scipy.linalg.lapack.dtrtri(factor)[0]) ** 2
    return bool(np.sort(leverages)[-removal_count:].sum() < 0.99)
