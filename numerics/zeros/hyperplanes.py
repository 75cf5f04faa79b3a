"""Refitting hyperplanes to the samples that lie on them exactly, among many that do not.

A hyperplane is refitted by least squares with the weights (r² + width²)^-2 on the samples' distances r from
it, while the width follows the steps down to the data's precision. No sample is discarded: the
nearest ones alone can lie in a smaller subspace and leave a direction undetermined.
"""

import numpy as np
import scipy

from numerics.data.coefficients import Coefficients
from numerics.data.linalg import compute_row_norms, compute_selected_gram
from numerics.data.spurious_zeros import build_ratio_histograms
from numerics.zeros.identification import count_spurious_zeros
from theory.core.arrays import Floats, Indices
from theory.core.validation import EPS

MAX_STEPS = 60
_MAX_GROUP_ENTRIES = 2**22


def fit_exact_normals(coefficients: Coefficients, count: int, widths: tuple[float, ...]) -> Floats | None:
    """Return a K×K matrix near I whose first `count` rows w make w · beta zero more often than by chance.

    Each row is searched for from the initial `widths` in turn. Return None if a row is not found, or if two
    coincide. On noisy data this costs only a few steps on one row.
    """
    fit = _HyperplaneFit(coefficients)
    n, K = coefficients.beta.shape
    group_size = max(_MAX_GROUP_ENTRIES // max(8 * n, K * K), 1)
    for atoms in np.split(np.arange(count), range(1, count, group_size)):
        for width in widths:
            atoms = fit.refit_rows(atoms, width)
            if not len(atoms):
                break
        else:
            return None
    if np.linalg.cond(fit.normals) > 1e8:
        return None
    return np.asarray(fit.normals * fit.scales[:, None] / fit.scales)


class _HyperplaneFit:
    """The samples, normalised by atom and then by sample so that one width suits them all."""

    def __init__(self, coefficients: Coefficients) -> None:
        K = len(coefficients.gains)
        self.scales = (1 / coefficients.lengths) @ np.abs(coefficients.beta) + EPS
        self.rows = coefficients.beta / self.scales
        sizes = compute_row_norms(self.rows) / np.sqrt(K)
        self.rows /= sizes[:, None]
        self.noise, self.gains = coefficients.noise / sizes, coefficients.gains / self.scales
        self.min_widths = float(np.median(self.noise)) * self.gains
        self.full_gram, self.normals = self.rows.T @ self.rows, np.eye(K)

    def refit_rows(self, atoms: Indices, initial_width: float) -> Indices:
        """Refit the rows `atoms` of `normals` together, and return those for which no zeros were found."""
        n, K = self.rows.shape
        self.normals[atoms] = np.eye(K)[atoms]
        active, step_norms = atoms, np.zeros(len(atoms))
        width = np.maximum(initial_width, self.min_widths[atoms])
        factors: dict[int, Floats] = {}
        finished: list[int] = []
        for _ in range(MAX_STEPS):
            r = self.normals[active] @ self.rows.T
            spread = np.outer(self.gains[active] ** 2, self.noise**2) + width[:, None] ** 2
            weights = r * r
            near_counts = np.count_nonzero(weights < 4 * spread, axis=1)
            weights += spread
            np.square(np.divide(width[:, None] ** 2, weights, out=weights), out=weights)
            totals = weights.sum(axis=1)
            gradients = np.multiply(weights, r, out=r) @ self.rows / totals[:, None]
            for index in np.flatnonzero(near_counts >= K):
                k, gradient = active[index], gradients[index]
                gradient[k] = 0
                # Once the steps shrink fast, the weights hardly change, and the last Hessian is reused.
                step = scipy.linalg.lapack.dpotrs(factors[k], gradient)[0] if k in factors else None
                max_norm = 0.03 * max(step_norms[index], 3 * self.min_widths[k])
                if step is None or np.sqrt(step @ step) > max_norm:
                    factors[k] = self._factorize_hessian(k, weights[index])
                    step = scipy.linalg.lapack.dpotrs(factors[k], gradient)[0]
                self.normals[k] -= step
                step_norms[index] = np.sqrt(step @ step)
            is_done = width <= self.min_widths[active]
            finished += active[is_done & (near_counts >= K)].tolist()
            # Shrink slowly while the fit still moves, unless so few rows are near that this must be noise.
            lower = np.minimum(0.25, np.sqrt(width)) * width
            upper = np.where(near_counts > n / 8, 0.85, 0.3) * width
            width = np.maximum(np.clip(6 * step_norms, lower, upper), self.min_widths[active])
            is_active = ~is_done & (near_counts >= K)
            active, width, step_norms = active[is_active], width[is_active], step_norms[is_active]
            if not len(active):
                break
        return np.setdiff1d(atoms, self._select_significant(np.array(finished, dtype=np.intp)))

    def _factorize_hessian(self, k: int, weights: Floats) -> Floats:
        """Return the Cholesky factor of the weighted mean of row rowᵀ, with the step's entry k fixed at 0."""
        # Near the end almost every weight is close to 0 or to 1, and only the others need a product.
        is_one, is_zero = weights > 0.99, weights < 1e-8
        is_partial = ~(is_one | is_zero)
        weighted = self.rows[is_partial] * np.sqrt(weights[is_partial])[:, None]
        H = weighted.T @ weighted + compute_selected_gram(self.rows, self.full_gram, is_one)
        H.flat[:: len(H) + 1] += 4 * EPS * self.full_gram.trace() + weights @ is_zero
        H /= weights.sum()
        H[k], H[:, k], H[k, k] = 0, 0, 1
        return np.asarray(scipy.linalg.lapack.dpotrf(H)[0])

    def _select_significant(self, atoms: Indices) -> Indices:
        """Return the atoms whose hyperplane contains more samples than fitting and chance explain."""
        if not len(atoms):
            return atoms
        n, K = self.rows.shape
        ratios = np.abs(self.normals[atoms] @ self.rows.T) / np.outer(self.gains[atoms], self.noise)
        histograms = build_ratio_histograms(ratios)
        return atoms.compress(histograms[:, 0] >= K - 1 + count_spurious_zeros(histograms, n))
