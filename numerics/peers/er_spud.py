"""ER-SpUD(proj) (Spielman, Wang and Wright, 2012): our implementation."""

import numpy as np

from theory.core.arrays import Array, Floats

ZERO_TOLERANCE = 1e-5
"""Entries below this count as zero, as in its authors' package, for samples with orthonormal columns."""
BLOCK_ENTRIES = 2**17
"""The number of dual variables in a block, chosen to fit in the processor's cache."""


def run_er_spud(X: Floats, rng: np.random.Generator) -> Floats:
    """Find the columns of A in X = A Dᵀ one at a time, as sparse vectors in the range of X.

    With V an orthonormal basis of that range, each round solves min ‖Vw‖₁ subject to r·w = 1 for every
    sample r, projected off the w of earlier rounds, and keeps the sparsest Vw: nK linear programs in all.
    Nothing in it is random.
    """
    V = np.linalg.svd(X, full_matrices=False).U
    n, K = V.shape
    solutions = np.empty((K, 0))
    for _ in range(K):
        basis = np.linalg.qr(solutions).Q
        R = V.T - basis @ (basis.T @ V.T)
        lengths = np.linalg.norm(R, axis=0)
        R = R[:, lengths > 1e-6 * lengths.max()]
        blocks = np.array_split(R, min(R.shape[1], 1 + n * R.shape[1] // BLOCK_ENTRIES), axis=1)
        candidates = [minimize_l1_norms(V, block) for block in blocks]
        counts = [np.count_nonzero(np.abs(V @ W) > ZERO_TOLERANCE, axis=0) for W in candidates]
        solutions = np.column_stack([solutions, np.hstack(candidates)[:, np.concatenate(counts).argmin()]])
    return np.asarray(np.linalg.lstsq(V @ solutions, X)[0].T, dtype=float)


def minimize_l1_norms(V: Floats, R: Floats, *, iterations: int = 200) -> Floats:
    """For each column r of R, minimise ‖Vw‖₁ over w subject to r·w = 1. V has orthonormal columns.

    This is the alternating direction method of multipliers with a growing penalty, with the split variable
    eliminated: a step is two matrix products and a clip of the dual variables to [-1, 1].
    """
    lengths = np.linalg.norm(R, axis=0)
    basis, normals = V.astype(np.float32), (R / lengths).astype(np.float32)
    W, gradient = normals.copy(), np.zeros_like(normals)
    dual: Array = np.zeros((len(V), R.shape[1]), dtype=np.float32)
    for penalty in (np.sqrt(len(V)) * np.geomspace(0.5, 200, iterations)).tolist():
        dual += basis @ (penalty * W)
        np.clip(dual, -1, 1, out=dual)
        previous, gradient = gradient, basis.T @ dual
        W += (previous - 2 * gradient) / penalty
        W += normals * (1 - (normals * W).sum(axis=0))
    return np.asarray(W / lengths, dtype=float)
