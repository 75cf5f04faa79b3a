"""Small linear-algebra routines on arrays of samples and on dictionaries."""

import numpy as np

from theory.core.arrays import Floats, Mask


def invert_transposed(D: Floats) -> Floats:
    """Return the N×K matrix that maps samples in rows to their least-squares coefficients."""
    # With the transpose inside, it is inv(D) D - I that is small, as zeros need.
    if D.shape[0] == D.shape[1]:
        return np.asarray(np.linalg.inv(D.T))
    Q, R = np.linalg.qr(D)
    return np.asarray(Q @ np.linalg.inv(R.T))


def compute_row_norms(A: Floats) -> Floats:
    # einsum needs no copy, but is slow on short rows.
    squares = np.einsum("ij,ij->i", A, A) if A.shape[1] > 8 else (A * A) @ np.ones(A.shape[1])
    return np.asarray(np.sqrt(squares))


def normalize_columns(D: Floats) -> Floats:
    return np.asarray(D / np.linalg.norm(D, axis=0))


def drop_zero_rows(A: Floats) -> Floats:
    """Drop the rows that are zero, or so small that their squares underflow. They affect no objective."""
    is_nonzero = compute_row_norms(A) > 1e-140
    return A if is_nonzero.all() else A[is_nonzero]


def compute_selected_gram(rows: Floats, full_gram: Floats, selected: Mask) -> Floats:
    """Return the Gram matrix of the selected rows, by subtraction from `full_gram` if most are selected."""
    is_majority = 2 * np.count_nonzero(selected) > len(selected)
    subset = rows.compress(~selected if is_majority else selected, axis=0)
    gram: Floats = subset.T @ subset
    return full_gram - gram if is_majority else gram


def update_qr_factor(R: Floats, rows: Floats) -> Floats:
    """Return the QR factor `R` updated with additional `rows`. It has the singular values of all the rows."""
    return np.asarray(np.linalg.qr(np.vstack([R, rows]), mode="r"))
