"""Bounds on a sample's dual norm, which is the largest of K linear programs, one for each atom:

    b_k = max_w z_k·w / ||Z_k w||_1 = min { ||u||_inf : Z_kᵀ u = z_k }.

Z_k holds the coefficients of the samples without atom k, and z_k is row k of the sample's B. Any w
gives a lower bound and any feasible u an upper one, so the solvers' own results are never trusted.
No u is stored: it is a function of w, computed again for each block of samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from numerics.data.coefficients import ARITHMETIC_ERROR, MAX_RELATIVE_TOLERANCE
from numerics.data.linalg import compute_row_norms, compute_selected_gram, update_qr_factor
from numerics.sharpness.interior_point import iter_central_path
from numerics.sharpness.slopes import TINY, Slopes
from numerics.sharpness.smoothing import Iterate, iter_smoothed_path
from theory.core.arrays import Floats, Indices
from theory.core.bracket import Bracket, Guarantee
from theory.core.validation import EPS

_MAX_CLIPPING_STEPS = 25
_MAX_GRAM_ENTRIES = 2**24  # of the Gram matrices held at one time
_MAX_PROGRAM_ENTRIES = 2**23  # of the largest Z_k that is held in memory


@dataclass(frozen=True)
class SampleNorm:
    """The dual norm, and the atom whose program gave its lower end. `dual_norm.witness` is that w.

    `degenerate` is true if the Z_k of that atom is rank-deficient.
    """

    dual_norm: Bracket
    atom: int
    degenerate: bool


def bound_sample_dual_norm(
    slopes: Slopes, rtol: float | None = None, *, exact_kinks: bool = True
) -> SampleNorm:
    """Bracket max_k b_k until the bracket excludes 1 and, if `rtol` is given, is that narrow.

    The bracket includes the rounding error, which may prevent either goal. It is infinite when some Z_k has
    rank below K - 1. Unless `exact_kinks`, a coefficient at tau may truly lie on either side.

    >>> A = np.array([[1.0, 0], [0, 1], [1, 1], [-1, 1]])
    >>> norm = bound_sample_dual_norm(Slopes.from_exact(A, np.array([[1, 0.2], [0.2, 1]])), rtol=1e-9)
    >>> round(norm.dual_norm.value, 6)
    0.6
    """
    programs, K = _RowPrograms(slopes, rtol), len(slopes.z)
    if slopes.zero_counts.min() < K - 1:
        return programs.build_degenerate_result(int(slopes.zero_counts.argmin()))
    for atoms in np.array_split(np.arange(K), min(-(-(K**3) // _MAX_GRAM_ENTRIES), K)):
        for k in programs.invert_grams(atoms):
            if programs.is_rank_deficient(k):
                return programs.build_degenerate_result(k)
        programs.clip_and_project(atoms)
        for k in programs.list_unfinished(atoms):
            programs.solve_program(k)
    if exact_kinks and slopes.spread.any():
        programs.raise_bounds_at_kinks()
    return programs.build_result()


class _RowPrograms:
    """The K programs and the best bounds so far.

    Projections onto Z_kᵀu = z_k weigh each row by the inverse of its length, so that samples of very
    different lengths cost no extra steps. With G_k the Gram matrix under those weights, adding a vector d to
    z_k then changes no entry of u by more than the length of inv(G_k) d.
    """

    def __init__(self, slopes: Slopes, rtol: float | None) -> None:
        self.slopes, self.z, self.rtol = slopes, slopes.z, rtol
        K = len(self.z)
        self.lower, self.upper, self.witnesses = np.zeros(K), np.full(K, np.inf), np.zeros((K, K))
        self.safe_lower = np.zeros(K)  # `lower` minus the effect of rounding and kinks
        # These turn an upper bound b into (b + kinks + rounding) / (1 - rounding).
        self.kinks, self.rounding = np.zeros(K), np.zeros(K)
        self.hidden = slopes.estimate_hidden_fraction()  # the part of `rounding` due to hidden nonzeros
        self.first_atom = 0  # of the current group
        self.inverses: Floats = np.empty(0)
        self.projection_errors = np.zeros(K)  # per unit of a projection's step in w

    def invert_grams(self, atoms: Indices) -> list[int]:
        """Invert the weighted Gram matrices of consecutive atoms, and return the nearly singular ones."""
        K = len(self.z)
        grams, imprecise, size = np.zeros((len(atoms), K, K)), np.zeros(len(atoms)), EPS
        for rows in self.slopes.rows:
            weighted = rows.values / np.sqrt(rows.lengths)[:, None]
            full_gram = weighted.T @ weighted
            for gram, k in zip(grams, atoms, strict=True):
                gram += compute_selected_gram(weighted, full_gram, rows.is_zero[k])
            imprecise += rows.is_zero[:, ~rows.is_precise][atoms] @ rows.lengths[~rows.is_precise]
            size += full_gram.trace()
        grams[np.arange(len(atoms)), atoms, atoms] = size  # column k of Z_k is zero: this keeps w_k at 0
        grams += ARITHMETIC_ERROR * size / 4 * np.eye(K)
        self.first_atom, self.inverses = atoms[0], np.asarray(np.linalg.inv(grams))
        magnitudes = np.abs(self.inverses, out=grams)
        sensitivity = magnitudes.sum(axis=2).max(axis=1)
        self.projection_errors[atoms] = ARITHMETIC_ERROR * size * sensitivity
        self.hidden[atoms] += sensitivity * imprecise  # any zero of an imprecise sample may be false
        self.rounding[atoms] = self.hidden[atoms] + sensitivity * self.slopes.errors.max()
        self.kinks[atoms] = compute_row_norms((magnitudes @ self.slopes.spread[atoms, :, None])[:, :, 0])
        return [int(k) for k in atoms[sensitivity * size > 1e10]]

    def _iter_Z_blocks(self, k: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield blocks of the rows of Z_k, whose column k is zero, with their lengths."""
        for rows in self.slopes.rows:
            yield rows.values.compress(rows.is_zero[k], axis=0), rows.lengths[rows.is_zero[k]]

    def _find_null_space(self, k: int) -> Floats:
        """Return orthonormal rows w with Z_k w = 0 and w_k = 0."""
        R = np.eye(len(self.z))[k : k + 1]
        for Z, lengths in self._iter_Z_blocks(k):
            R = update_qr_factor(R, Z / lengths[:, None])
        _, singular, directions = np.linalg.svd(R)
        return np.asarray(directions[np.count_nonzero(singular > ARITHMETIC_ERROR * singular[0]) :])

    def is_rank_deficient(self, k: int) -> bool:
        """Return whether Z_k has rank below K - 1, unless rounding is so coarse that it may be the cause."""
        return bool(self.slopes.errors.max() < MAX_RELATIVE_TOLERANCE and len(self._find_null_space(k)))

    def build_degenerate_result(self, k: int) -> SampleNorm:
        """Return the result for a rank-deficient Z_k. The witness is the steepest of its null directions."""
        null = self._find_null_space(k)
        w = (null @ self.z[k]) @ null
        return self._wrap_result(np.inf, np.inf, k, w if w.any() else null[0], degenerate=True)

    def _compute_targets(self) -> Floats:
        """Return, for each atom, the upper bound below which its program is finished."""
        sharp = 1 - 2 * self.rounding - self.kinks
        if self.safe_lower.max() >= 1:
            targets = np.full_like(sharp, np.inf)
        else:  # once "sharp" is impossible, it remains only to exclude "not_sharp"
            targets = sharp if (self.lower < sharp).all() else np.ones_like(sharp)
        if self.rtol is not None:
            np.minimum(targets, self.lower.max() * (1 + self.rtol / 4) + EPS, out=targets)
        return targets

    def _bound_below(self, atoms: Indices, w: Floats, norms: Floats, kinks: Floats | None = None) -> None:
        """Update the lower bounds from a w with ||Z w||_1 = norms, and a known gain at `kinks`."""
        gain, error = np.vecdot(self.z[atoms], w), compute_row_norms(w * self.slopes.errors) + TINY
        if kinks is None:
            safe_gain = gain - np.vecdot(self.slopes.spread[atoms], np.abs(w))
        else:
            safe_gain = gain = gain + kinks
        lower = gain / np.maximum(norms, EPS * error)
        better = lower > self.lower[atoms]
        self.lower[atoms[better]], self.witnesses[atoms[better]] = lower[better], w[better]
        self.safe_lower[atoms] = np.maximum(self.safe_lower[atoms], (safe_gain - error) / (norms + error))

    def _bound_above(self, atoms: Indices, largest: Floats, dw: Floats) -> None:
        """Update the upper bounds from the largest entry of a u that was projected by dw."""
        bounds = largest + self.projection_errors[atoms] * compute_row_norms(dw)
        self.upper[atoms] = np.minimum(self.upper[atoms], bounds)

    def _project_residual(self, atoms: Indices, residual: Floats) -> Floats:
        """Return the step in w whose step in u removes the residual z - Zᵀu."""
        indices = slice(None) if len(atoms) == len(self.inverses) else atoms - self.first_atom
        return np.asarray((self.inverses[indices] @ residual[:, :, None])[:, :, 0])

    def clip_and_project(self, atoms: Indices) -> None:
        """Search for w such that u = clip(Z w / lengths) is feasible, for all the atoms in each product.

        This is gradient descent on a Huber function, preconditioned by the projection, with the step
        lengths of Barzilai and Borwein. It finishes most atoms in a few steps.
        """
        # Projecting u = 0 gives the least-squares u, with its w.
        residual, step, caps = self.z[atoms], np.ones(len(atoms)), np.zeros(len(atoms))
        w, dw = np.zeros_like(residual), self._project_residual(atoms, residual)
        for iteration in range(_MAX_CLIPPING_STEPS):
            w = self._update_bounds(atoms, w, dw, step, caps)
            targets = self._compute_targets()[atoms]
            if iteration == 0:
                caps = 0.4 * self.lower[atoms] + 0.6 * targets
            mask = (self.upper[atoms] >= targets) & (self.lower[atoms] < caps)
            if not mask.any():
                return
            atoms, caps, step, w, direction = atoms[mask], caps[mask], step[mask], w[mask], dw[mask]
            slope, residual = np.vecdot(residual[mask], direction), self.z[atoms]
            for rows in self.slopes.rows:
                residual -= _clip_rows(rows.multiply_rows(atoms, w), caps) @ rows.values
            dw = self._project_residual(atoms, residual)
            decrease = slope - np.vecdot(residual, direction)
            step = np.clip(step * slope / np.maximum(decrease, 1e-3 * slope + TINY), 1, 100)

    def _update_bounds(self, atoms: Indices, w: Floats, dw: Floats, step: Floats, caps: Floats) -> Floats:
        """Bound b from above by the projected u of w, and from below by the next w, which is returned."""
        largest, norms = np.zeros(len(atoms)), np.zeros(len(atoms))
        for rows in self.slopes.rows:
            if w.any():
                v, du = rows.multiply_rows(atoms, np.stack([w, dw]))
                norms += np.abs(v + step[:, None] * du) @ rows.lengths
                u = np.abs(np.add(_clip_rows(v, caps), du, out=v), out=v)
            else:
                u = np.abs(rows.multiply_rows(atoms, dw))
                norms += step * (u @ rows.lengths)
            largest = np.maximum(largest, u.max(axis=1, initial=0))
        w = w + step[:, None] * dw
        self._bound_above(atoms, largest, dw)
        self._bound_below(atoms, w, norms)
        return w

    def list_unfinished(self, atoms: Indices) -> Indices:
        """Return the unfinished atoms, in decreasing order of their lower bounds."""
        atoms = atoms[self.upper[atoms] >= self._compute_targets()[atoms]]
        return np.asarray(atoms[np.argsort(-self.lower[atoms])])

    def solve_program(self, k: int) -> None:
        """Solve the program of atom k until it reaches its target."""
        if self.upper[k] < self._compute_targets()[k] or self.lower[k] <= 0:
            return
        atom = np.array([k])
        for point in self._iter_path(k):
            self._bound_below(atom, np.insert(point.w, k, 0)[None], np.array([point.norm]))
            dw = self._project_residual(atom, self.z[atom] - np.insert(point.image, k, 0))
            self._bound_above(atom, point.largest + compute_row_norms(dw), dw)
            if self.upper[k] < self._compute_targets()[k]:
                return

    def _iter_path(self, k: int) -> Iterator[Iterate]:
        """Iterate the interior-point method if Z_k fits in memory, and otherwise the smoothed method."""
        others = np.arange(len(self.z)) != k
        z, start = self.z[k, others], self.witnesses[k, others]

        def iter_blocks() -> Iterator[tuple[Floats, Floats]]:
            return ((Z[:, others], lengths) for Z, lengths in self._iter_Z_blocks(k))

        if self.slopes.zero_counts[k] * max(len(z), 8) > _MAX_PROGRAM_ENTRIES:
            return iter_smoothed_path(iter_blocks, z, start)
        Z = np.concatenate([Z for Z, _ in iter_blocks()])
        path = iter_central_path(Z, z, start)
        return (Iterate(w, np.abs(Z @ w).sum(), np.abs(u).max(), u @ Z) for w, u in path)

    def raise_bounds_at_kinks(self) -> None:
        """Raise the lower bounds by what the kinks gain along each witness and along the best single atom."""
        K, slopes = len(self.z), self.slopes
        atoms = np.arange(K)
        best = ((np.abs(self.z) + slopes.spread) / np.maximum(slopes.column_sums[:, :K], TINY)).argmax(axis=1)
        single = np.eye(K)[best] * np.copysign(1, self.z[atoms, best])[:, None]
        np.fill_diagonal(single, 0)
        for w in self.witnesses.copy(), single:
            norms = [np.abs(rows.multiply_rows(atoms, w)) @ rows.lengths for rows in slopes.rows]
            self._bound_below(atoms, w, np.sum(norms, axis=0), slopes.compute_kink_gains(w))

    def build_result(self) -> SampleNorm:
        """Return the bounds, widened for rounding and kinks."""
        # A hidden nonzero can only help a descent, so it lowers no bound of 1 or more.
        reduced = np.maximum(self.safe_lower - self.hidden, 0) / np.maximum(1 - self.hidden, EPS)
        lower = np.where(self.safe_lower >= 1, self.safe_lower, reduced)
        upper = np.inf
        if self.rounding.max() < 1:
            upper = ((self.upper + self.kinks + self.rounding) / (1 - self.rounding)).max()
        k = int((lower if lower.max() >= 1 else self.lower).argmax())
        return self._wrap_result(float(lower.max()), float(upper), k, self.witnesses[k])

    def _wrap_result(
        self, lower: float, upper: float, k: int, w: Floats, degenerate: bool = False
    ) -> SampleNorm:
        witness = w / self.slopes.scales
        witness[k] = 0
        witness /= np.abs(witness).max() or 1.0
        # Lower bounds converge much faster than upper ones, so the best of them is the estimate.
        value = min(max(float(self.lower.max()), lower), upper)
        guarantee = Guarantee.ESTIMATE if self.slopes.hidden_counts.any() else Guarantee.FLOATING_POINT
        bracket = Bracket(lower, upper, value, witness=witness, method="linear program", guarantee=guarantee)
        return SampleNorm(bracket, k, degenerate)


def _clip_rows(v: Floats, caps: Floats) -> Floats:
    return np.clip(v, -caps[:, None], caps[:, None], out=v)
