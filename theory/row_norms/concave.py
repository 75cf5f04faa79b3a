"""Quadrature for Gaussian amplitudes and their scale mixtures, and the fast method for its dual.

Here every term of the integral is positive, so its error is known a priori, and any w > 0 gives

    z · w / f(w) <= dual(z) <= max_j z_j / g_j(w).

The bounds coincide where log g = log z + constant. In log w the Jacobian of that equation is a graph
Laplacian of low rank, with edge weights -w_i w_j H_ij, so Newton's step costs little more than the gradient.

Several problems are solved as a batch, one per row of W, so that they share every array operation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from theory.core.arrays import Floats, Indices
from theory.core.bracket import Guarantee
from theory.core.validation import EPS
from theory.row_norms.base import MAX_SMOOTHING_LOSS, Gradient, Solution, StoppingRule
from theory.row_norms.grids import LogGrid, build_gaussian_rule
from theory.row_norms.jensen import compute_jensen_maximizer
from theory.row_norms.newton import solve_by_continuation
from theory.row_norms.quadrature import Characteristic, Quadrature

MAX_LOG_STEP = 4.0
"""The maximum change of any log w_j in one step."""
MAX_STEPS = 60
MAX_BATCH_ENTRIES = 8000
"""A larger batch would not stay in the processor's cache."""
MAX_BATCH_ROWS = 100
QUANTILE_COUNT = 32
"""The number of order statistics of a row that are used to find where its integrand becomes negligible."""


class _Terms(NamedTuple):
    """The integrand of g / P(j in S) as [row, coordinate, node], with its nodes and weights as [row, node].

    x and L have the layout of `Support`: a column for each row and node.
    """

    values: Floats
    t: Floats
    weights: Floats
    x: Floats
    L: Floats


class _NewtonState:
    """For each row of Z: its bounds, its best and current points, its last step and its step limits."""

    def __init__(self, Z: Floats, start: Floats) -> None:
        self.Z, self.best, self.current = Z, start.copy(), start.copy()
        self.lowers, self.uppers = np.zeros(len(Z)), np.full(len(Z), np.inf)
        self.max_steps, self.steps = np.full(Z.shape, MAX_LOG_STEP), np.zeros(Z.shape)
        self.tolerances, self.is_done = np.full(len(Z), 1e-4), np.zeros(len(Z), dtype=bool)


@dataclass
class ConcaveQuadrature(Quadrature):
    """If `is_gaussian`, the amplitudes are Gaussian given their scales, which shortens the grid."""

    is_gaussian: bool = False
    is_concave = True
    guarantee = Guarantee.FLOATING_POINT

    @property
    def _amplitude_scale(self) -> float:
        return 1.0  # the scales are in `components`

    def _bound_std(self, squares: Floats, smoothing: float) -> tuple[Floats, Floats]:
        """For each sorted row, bound the standard deviations of w · α + ε Z that a rule must cover."""
        sizes = self.support.sizes
        min_active_count = max(sizes[0] - (self.support.m - squares.shape[1]), 1)  # in any support
        min_std = np.sqrt(squares[:, :min_active_count].sum(axis=1) * self.is_gaussian + smoothing**2)
        max_std = np.sqrt(squares[:, -sizes[-1] :].sum(axis=1) + smoothing**2)
        return min_std, max_std if self.is_gaussian else 4 * max_std

    def _build_rules(self, V: Floats, smoothing: float, tolerance: float) -> tuple[Floats, Floats]:
        """For each row of V, build nodes and smoothed weights for its gradient to a relative `tolerance`."""
        squares = np.sort(V * V, axis=1)
        min_std, max_std = self._bound_std(squares, smoothing)
        digits = min(math.ceil(-math.log10(tolerance) - 1e-9), 16)
        gauss_nodes, gauss_weights, step = build_gaussian_rule(digits)
        ratios, max_tail = max_std / min_std, 10.0**-digits / 8
        count = math.ceil(math.log(math.sqrt(-2 * math.log(max_tail)) * ratios.max()) / step)
        grid = LogGrid(0.0, step, count + 1)  # its first node is among those that the Gauss rule replaces
        nodes = grid.compute_nodes()[0][1:]
        if self.support.exchangeable and (stride := (V.shape[1] - 1) // QUANTILE_COUNT):
            # Supports of only small entries can have negligible probability, and then the grid ends sooner.
            quantiles = np.sqrt(squares[:, : stride * QUANTILE_COUNT : stride]) / max_std[:, None]
            deficit = stride * (1 - self.characteristic(quantiles[:, :, None] * nodes)[0]).sum(axis=1)
            tail = self.support.bound_leave_one_out(1 - deficit / (self.support.m - 1)) * 2 * ratios[:, None]
            nodes = nodes[: np.count_nonzero((tail > max_tail).any(axis=0)) + 1]
        t = np.concatenate([gauss_nodes, nodes]) / max_std[:, None]
        weights = np.concatenate([gauss_weights, grid.compute_weights()[1 : len(nodes) + 1]])
        return t, weights * np.exp(-0.5 * (smoothing * t) ** 2)

    def _choose_hessian_rule(
        self, v: Floats, active: Indices, smoothing: float, tolerance: float
    ) -> tuple[Floats, Floats, Characteristic]:
        t, weights = self._build_rules(v[None], smoothing, 1e-15)
        return t[0], weights[0], self.characteristic

    def _iter_terms(self, W: Floats, active: Indices, smoothing: float, tolerance: float) -> Iterator[_Terms]:
        """Yield the integrand in chunks of nodes. W contains only the active coordinates."""
        row_count, d = W.shape
        for weight, scales in self.components:
            V = W * scales[active]
            nodes, weights = self._build_rules(V, smoothing, tolerance)
            weights *= 2 / math.pi * weight
            for chunk in self._split_nodes(nodes.shape[1], W.size, d):
                x, y = self.characteristic((V.T[:, :, None] * nodes[:, chunk]).reshape(d, -1))
                L = self.support.compute_leave_one_out(x, active, tolerance=tolerance / 8)
                y *= L
                y *= -scales[active, None]
                values = y.reshape(d, row_count, -1).transpose(1, 0, 2)
                yield _Terms(values, nodes[:, chunk], weights[:, chunk], x, L)

    def _add_rounding_error(self, tolerance: float) -> float:
        return tolerance + (2 * self.support.m + 60) * EPS

    def compute_gradient(self, w: Floats, smoothing: float, tolerance: float) -> Gradient:
        active, g = np.flatnonzero(w), np.zeros(len(w))
        for terms in self._iter_terms(w[None, active], active, smoothing, tolerance):
            g[active] += self.support.inclusion[active] * (terms.values[0] @ terms.weights[0])
        return Gradient(g, self._add_rounding_error(tolerance) * np.abs(g))

    def _factor_edge_weights(self, chunks: list[_Terms], active: Indices, rows: Indices) -> Floats:
        """For each of `rows`, return U such that -H_ij is near P(i in S) P(j in S) (U Uᵀ)_ij."""
        factors = []
        for values, t, weights, x, L in chunks:
            coupling = self.support.estimate_coupling(x, L, active).reshape(t.shape)
            factors.append(values[rows] * (np.sqrt(weights * t) * np.sqrt(coupling))[rows, None, :])
        U: Floats = np.concatenate(factors, axis=2) if len(factors) > 1 else factors[0]
        return U

    def _advance_batch(
        self, state: _NewtonState, rows: Indices, active: Indices, smoothing: float, stopping: StoppingRule
    ) -> None:
        """Bound `rows` at their current points, and take Newton's step in log w where needed."""
        p, Z, W = self.support.inclusion[active], state.Z[rows], state.current[rows]
        tolerance, min_tolerance = float(np.sort(state.tolerances[rows])[len(rows) // 2]), stopping.rtol / 4
        tolerance = min_tolerance if tolerance < 30 * min_tolerance else tolerance
        chunks = list(self._iter_terms(W, active, smoothing, tolerance))
        error = self._add_rounding_error(tolerance)
        g = p * sum((terms.values @ terms.weights[:, :, None])[:, :, 0] for terms in chunks)
        masses, ratios = W * g, Z / g
        total = masses.sum(axis=1)
        lower = (Z * W).sum(axis=1) / (total * (1 + error) + MAX_SMOOTHING_LOSS * smoothing)
        improved = lower > state.lowers[rows]
        state.lowers[rows[improved]], state.best[rows[improved]] = lower[improved], W[improved]
        state.uppers[rows] = np.minimum(state.uppers[rows], ratios.max(axis=1) / (1 - error))
        residual = np.log(ratios)
        residual -= ((masses * residual).sum(axis=1) / total)[:, None]
        stalled = (np.abs(residual).max(axis=1) < 2 * EPS * len(active)) & (tolerance == min_tolerance)
        state.is_done[rows] = stopping.should_stop(state.lowers[rows], state.uppers[rows]) | stalled
        if not len(pending := (~state.is_done[rows]).nonzero()[0]):
            return
        rows, W, masses, residual = rows[pending], W[pending], masses[pending], residual[pending]
        max_steps = state.max_steps[rows]
        # Each coordinate has an edge to ε. A Laplacian obeys the maximum principle, so the damping that is
        # added to its diagonal keeps every step within `max_steps`.
        drift: Any = sum((c.values @ (c.weights * (smoothing * c.t) ** 2)[:, :, None]) for c in chunks)
        diagonal = p * W * drift[pending, :, 0] + masses * (np.abs(residual) / max_steps + 1e-13)
        diagonal[np.arange(len(rows)), masses.argmax(axis=1)] += total[pending]  # fixes the scale of w
        U = self._factor_edge_weights(chunks, active, pending)
        U *= (p * W)[:, :, None]
        step = _solve_laplacian(U, diagonal, masses * residual)
        is_reversal = step * state.steps[rows] < -(max_steps**2) / 8
        state.max_steps[rows], state.steps[rows] = np.where(is_reversal, max_steps / 2, max_steps), step
        W *= np.exp(step)
        state.current[rows] = W / W.max(axis=1, keepdims=True)
        gaps = state.uppers[rows] / state.lowers[rows] - 1
        state.tolerances[rows] = np.minimum(state.tolerances[rows], gaps**2 / 100)

    def _run_newton(self, state: _NewtonState, active: Indices, stopping: StoppingRule) -> None:
        size = min(max(MAX_BATCH_ENTRIES // len(active), 1), MAX_BATCH_ROWS)
        smoothing = max(stopping.rtol, 1e-15) / 4 * self.unit_values[active].min()
        for _ in range(MAX_STEPS):
            if not len(rows := (~state.is_done).nonzero()[0]):
                break
            if len(rows) > size:  # a batch needs as many nodes as its worst row, so group similar rows
                min_std, max_std = self._bound_std(np.sort(state.current[rows] ** 2, axis=1), smoothing)
                rows = rows[np.argsort(max_std / min_std)]
            for start in range(0, len(rows), size):
                self._advance_batch(state, rows[start : start + size], active, smoothing, stopping)

    def _solve_on_columns(self, Z: Floats, columns: Indices, stopping: StoppingRule) -> Iterator[Solution]:
        """Solve row k for the entries `columns[k]`. The others keep w = 0, and add to the dual in squares."""
        active, stopping = np.sort(columns[0]), replace(stopping, rtol=stopping.rtol * 0.9)
        index, sizes = (np.arange(len(Z))[:, None], columns), np.abs(Z) / self.unit_values
        q = self.support.conditional_inclusion[active]
        start = compute_jensen_maximizer(sizes[index], q) / self.mean_abs[active]
        sizes[index] = 0
        state = _NewtonState(np.abs(Z[index]), start / start.max(axis=1, keepdims=True))
        self._run_newton(state, active, stopping)
        lowers, uppers, W = state.lowers, state.uppers, np.zeros(Z.shape)
        W[index] = state.best
        for k in np.flatnonzero(~stopping.should_stop(lowers, uppers)):
            if (gap := uppers[k] / lowers[k] - 1) > 10 * self._add_rounding_error(0):
                z, w = np.zeros((2, Z.shape[1]))
                z[columns[k]], w[columns[k]] = state.Z[k], state.current[k]
                solution = solve_by_continuation(self, z, w, stopping, min(gap, 0.01))
                lowers[k], uppers[k], W[k] = solution.intersect_with(Solution(lowers[k], uppers[k], W[k]))
        totals = np.hypot(uppers, np.sqrt((sizes * sizes).sum(axis=1)))
        return map(Solution, lowers.tolist(), totals.tolist(), W * np.sign(Z), strict=True)

    def solve_duals(self, Z: Floats, stopping: StoppingRule) -> list[Solution]:
        """Batch the rows that have equally many significant entries, if the law is exchangeable."""
        sizes = np.abs(Z) / self.unit_values
        drop_tolerance = stopping.drop_tolerance or math.sqrt(stopping.rtol / Z.shape[1]) / 5
        is_significant = sizes > sizes.max(axis=1, keepdims=True) * drop_tolerance
        counts = is_significant.sum(axis=1)
        solutions: dict[int, Solution] = {}
        exchangeable = self.support.exchangeable and all(np.ptp(scales) == 0 for _, scales in self.components)
        for count in np.unique(counts):
            group = np.flatnonzero(counts == count)
            for rows in [group] if exchangeable else group[:, None]:
                columns = np.nonzero(is_significant[rows])[1].reshape(len(rows), count)
                batch = self._solve_on_columns(Z[rows], columns, stopping)
                solutions.update(zip(rows.tolist(), batch, strict=True))
        return [solutions[k] for k in range(len(Z))]

    def solve_dual(self, z: Floats, stopping: StoppingRule) -> Solution:
        return self.solve_duals(z[None], stopping)[0]


def _solve_laplacian(U: Floats, diagonal: Floats, rhs: Floats) -> Floats:
    """Solve (diag(U Uᵀ 1 + diagonal) - U Uᵀ) x = rhs for each U of a stack, in its smaller dimension."""
    root = np.sqrt((U @ U.sum(axis=1)[:, :, None])[:, :, 0] + diagonal)
    V, b = U / root[:, :, None], (rhs / root)[:, :, None]
    d, rank = V.shape[1:]
    if d <= rank:
        x = np.linalg.solve(np.eye(d) - V @ V.mT, b)
    else:
        V += 1e-30  # products of smaller entries are subnormal, and slow
        x = b + V @ np.linalg.solve(np.eye(rank) - V.mT @ V, V.mT @ b)
    return np.asarray(x[:, :, 0] / root)
