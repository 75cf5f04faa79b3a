"""The convex problem in one row of inv(D) (WWY Proposition 10), and the corresponding update (11).

With beta the n×K coefficients, m row k of DᵀD and c_h = Σ_i |beta[i, h]|, the problem is

    minimise  Σ_i |beta[i] · w|  +  Σ_{h ≠ k} c_h sqrt((w_h - m_h)² + 1 - m_h²)   over w with w_k = 1.

Every term has the form sqrt(r² + floor), with r affine in w, so this is a sum of Euclidean norms. It is
solved by a primal-dual Newton method on a smoothed sum while the smoothing shrinks. A method that follows
gradients of the sum itself stalls at w = e_k, where many terms have their kink at once.
"""

import numpy as np
import scipy

from numerics.data.linalg import normalize_columns
from theory.core.arrays import Floats
from theory.core.validation import EPS

MAX_NEWTON_STEPS = 200
_SAMPLED_STEPS = 4  # most problems end within these; the later steps use the exact Hessian
_HESSIAN_ROWS = 32  # per atom


class _NormSum:
    """The sum above as Σ sqrt(r² + floor), with r = (beta @ w, c (w - m)): n terms and then K."""

    def __init__(self, beta: Floats, k: int, m: Floats, c: Floats) -> None:
        self.beta, self.k, self.c = np.asfortranarray(beta), k, c
        self.offset = np.concatenate([beta[:, k], -c * m])
        self.floor = np.concatenate([np.zeros(len(beta)), c * c * (1 - m * m)])
        self.squared_lengths = np.einsum("ij,ij->i", beta, beta)

    def find_minimizer(self, smoothing: float, rtol: float) -> Floats:
        """Return the minimiser minus e_k, to `rtol` in value: 0 unless that improves on e_k by `rtol`."""
        n, v, r = len(self.beta), np.zeros(len(self.c)), self.offset
        initial_total, floor = _compute_norms(r, self.floor).sum(), self.floor + smoothing**2
        lengths = _compute_norms(r, floor)
        total, dual = lengths.sum(), 0.8 * r / lengths
        for iteration in range(MAX_NEWTON_STEPS):
            inverses = 1 / lengths
            signs = r * inverses
            # With dual = 0 these are the weights of reweighted least squares, and with dual = signs Newton's.
            weights = (1 - dual * signs) * inverses
            gradient = signs[:n] @ self.beta + signs[n:] * self.c
            gradient[self.k] = 0
            H = self._build_hessian(np.abs(weights), sampled=iteration < _SAMPLED_STEPS)
            step = scipy.linalg.lapack.dposv(H, -gradient)[1]
            change, decrement = np.concatenate([self.beta @ step, self.c * step]), -gradient @ step
            dual = np.minimum(np.maximum(signs + weights * change, -1), 1)
            max_total = total * (1 + 16 * EPS)
            while (total := (lengths := _compute_norms(trial := r + change, floor)).sum()) > max_total:
                step, change = step / 2, change / 2
            v, r = v + step, trial
            bias = smoothing**2 * inverses.sum() / 2  # about what the smoothing adds to the sum
            if decrement / 2 + bias <= rtol * initial_total:
                break
            if decrement < bias:
                smoothing /= 30
                floor = self.floor + smoothing**2
                lengths = _compute_norms(r, floor)
                total = lengths.sum()
        return v if _compute_norms(r, self.floor).sum() < initial_total * (1 - rtol) else np.zeros_like(v)

    def _build_hessian(self, weights: Floats, *, sampled: bool) -> Floats:
        """Return the weighted Gram matrix of the terms, with w_k fixed.

        Forming it dominates the cost, and the few samples near a kink dominate its value. If `sampled`, those
        are all included, and the others are subsampled at regular intervals and reweighted.
        """
        (n, K), columns = self.beta.shape, self.beta.T
        if sampled and n > 1.5 * _HESSIAN_ROWS * K:
            importance = weights[:n] * self.squared_lengths
            importance /= importance.sum() + 1e-300
            rates = np.minimum((importance + 0.125 / n) * (_HESSIAN_ROWS * K), 1)
            cumulative = np.cumsum(rates)
            indices = np.flatnonzero(np.floor(cumulative) > cumulative - rates)
            scaled = columns.take(indices, axis=1)
            scaled *= np.sqrt(weights[indices] / rates[indices])
        else:
            scaled = columns * np.sqrt(weights[:n])
        H: Floats = scaled @ scaled.T
        H[self.k], H[:, self.k] = 0, 0
        diagonal = H.reshape(-1)[:: K + 1]
        diagonal += weights[n:] * self.c * self.c
        # A ridge at the level of rounding covers directions that no term depends on.
        diagonal += 100 * EPS * diagonal.sum() + 1e-300
        return H


def _compute_norms(r: Floats, floor: Floats) -> Floats:
    return np.sqrt(r * r + floor)


def solve_row_subproblem(
    beta: Floats, k: int, m: Floats, costs: Floats | None = None, *, rtol: float = 1e-12
) -> Floats:
    """Return the minimiser w of the problem above; exactly e_k if no point is lower by a fraction `rtol`.

    `beta` is n×K. `m` has K entries in [-1, 1], and m[k] is ignored. `costs` replaces the sums c_h.

    >>> beta = np.array([[1.0, 0], [0, 1], [1, 1], [-1, 1]])
    >>> solve_row_subproblem(beta, 0, np.array([1, 0.2])).tolist()
    [1.0, 0.0]
    >>> solve_row_subproblem(beta, 0, np.array([1, 0.6])).round(4).tolist()
    [1.0, 0.3172]
    """
    n, K = beta.shape
    c = np.abs(beta).sum(axis=0) if costs is None else costs.copy()
    # Truncation can leave only zeros in column k, so the other columns also count towards a typical size.
    typical_size = (c[k] + c.sum() / K) / (n + K)
    c[k] = 0
    w = _NormSum(beta, k, m, c).find_minimizer(0.02 * typical_size, rtol) if typical_size else np.zeros(K)
    w[k] = 1
    return w


def compute_row_scales(w: Floats, k: int, m: Floats) -> Floats:
    """Return the factors sqrt((w_h - m_h)² + 1 - m_h²) on the other rows of inv(D), with 1 at index k."""
    scales: Floats = np.sqrt((w - m) ** 2 + np.maximum(1 - m * m, 0))
    scales[k] = 1
    return scales


def update_row(D: Floats, k: int, w: Floats) -> Floats:
    """Return the dictionary whose inverse has row k equal to wᵀ inv(D), and the other rows rescaled.

    Atom k is unchanged, and atom h becomes d_h - w_h d_k at unit length: no inverse is needed.

    >>> update_row(np.array([[1, 0.6], [0, 0.8]]), 0, np.array([1, 0.6])).round(12).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    updated = D - np.outer(D[:, k], w)
    updated[:, k] = D[:, k]
    return normalize_columns(updated)
