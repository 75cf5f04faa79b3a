"""K-SVD (Aharon, Elad and Bruckstein, 2006): our implementation."""

import numpy as np

from theory.core.arrays import Floats

MAX_COHERENCE = 0.99
MIN_USE_COUNT = 4


def run_k_svd(X: Floats, rng: np.random.Generator, *, s: int, iterations: int = 1000) -> Floats:
    """Minimise ‖X - A Dᵀ‖ over s-sparse rows of A: code by matching pursuit, then refit atom by atom.

    It starts from K of the samples and stops early only when an iteration changes nothing.
    """
    X = X[X.any(axis=1)]
    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    D: Floats = rng.choice(directions, X.shape[1], replace=False).T.copy()
    for _ in range(iterations):
        previous = D.copy()
        A = run_matching_pursuit(D, X, s)
        residual = X - A @ D.T
        _refit_atoms(D, A, residual)
        _replace_redundant_atoms(D, A, residual, directions)
        if np.abs(D - previous).max() < 1e-10:
            break
    return D


def run_matching_pursuit(D: Floats, X: Floats, s: int) -> Floats:
    """Return the n×K coefficients of orthogonal matching pursuit with s atoms, for all samples at once.

    Each sample has its own pivoted Cholesky factor of DᵀD, which grows by a column with each atom.
    """
    n, K = X.shape
    M, correlation, sample = D.T @ D, X @ D, np.arange(n)
    factor = np.zeros((n, s, K))
    support = np.empty((s, n), dtype=np.intp)
    weight, inverse_pivot = np.empty((2, s, n))
    for t in range(s):
        j = support[t] = np.abs(correlation).argmax(axis=1)
        column = M[j] - (factor[sample, :t, j][:, None] @ factor[:, :t])[:, 0]
        # An atom in the span of those already chosen gets no weight.
        square = column[sample, j]
        inverse_pivot[t] = np.where(square > 1e-12, square, np.inf) ** -0.5
        factor[:, t] = column = column * inverse_pivot[t, :, None]
        weight[t] = correlation[sample, j] * inverse_pivot[t]
        correlation -= column * weight[t, :, None]
    A = np.zeros((n, K))
    for t in reversed(range(s)):
        A[sample, support[t]] += (weight[t] - np.vecdot(factor[:, t], A)) * inverse_pivot[t]
    return A


def _refit_atoms(D: Floats, A: Floats, residual: Floats) -> None:
    """Replace each atom in place by the best rank-one fit to the residual of the samples that use it."""
    for k, atom in enumerate(D.T):
        rows = np.flatnonzero(A[:, k])
        if rows.size:
            error = residual[rows] + A[rows, k, None] * atom
            leading = np.linalg.eigh(error.T @ error).eigenvectors[:, -1]
            atom[:] = np.copysign(1, leading @ atom) * leading
            residual[rows] = error - (error @ atom)[:, None] * atom


def _replace_redundant_atoms(D: Floats, A: Floats, residual: Floats, directions: Floats) -> None:
    """Replace rarely used or nearly duplicate atoms in place by the samples with the largest residuals."""
    is_duplicate = np.abs(np.triu(D.T @ D, 1)).max(axis=0) > MAX_COHERENCE
    redundant = np.flatnonzero(is_duplicate | (np.count_nonzero(A, axis=0) < MIN_USE_COUNT))
    if redundant.size:
        D[:, redundant] = directions[np.argsort(np.vecdot(residual, residual))[-redundant.size :]].T
