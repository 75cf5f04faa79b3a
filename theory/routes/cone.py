"""The seminorm and its dual as second-order-cone programs, with one cone per support.

The other routes use the law of a support given that one coefficient is zero. This one uses the definition: it
enumerates the model's supports that exclude that coefficient, each with its unconditional probability. So a
fault in the conditional laws makes the routes disagree.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from theory.core.arrays import ArrayInput, Floats, Indices
from theory.core.bracket import Guarantee
from theory.core.errors import InputError
from theory.core.validation import format_size, validate_square_matrix
from theory.core.warning_filters import ignore_warnings
from theory.models.gaussians import GaussianMixture
from theory.models.model import Model, validate_model
from theory.row_norms.base import Solution, StoppingRule

if TYPE_CHECKING:
    import cvxpy

MAX_CONE_ENTRIES = 1_000_000
"""The maximum number of entries in all cones of one program. Clarabel needs about a gigabyte at this size."""
CONE_NORM_RELATIVE_ERROR = 1e-14
"""A bound on the rounding error of the norms of the cones, relative to the sizes of their terms."""


@dataclass(frozen=True)
class _Cones:
    """Cones of one size. Their part of f(w) sums the norms of the rows of (G w).reshape(-1, size)."""

    G: Any
    size: int

    def sum_norms(self, w: Floats) -> float:
        return float(np.linalg.norm((self.G @ w).reshape(-1, self.size), axis=1).sum())


def _require_buildable(model: Model, m: int, row_count: int = 1) -> None:
    """Raise InputError for a non-Gaussian law, or too large a program for `row_count` rows of m entries."""
    amplitude = model.amplitude
    if not isinstance(amplitude, GaussianMixture):
        raise InputError(f"the cone route needs Gaussian amplitudes or a mixture of them; got {amplitude!r}")
    cone_count = entry_count = 0
    count = row_count * len(amplitude.weights) * math.comb(m, model.support.sizes[0])
    for size in model.support.sizes:
        cone_count, entry_count = cone_count + count * (size > 0), entry_count + count * size
        count = count * (m - size) // (size + 1)
    if entry_count > MAX_CONE_ENTRIES:
        advice = "'quadrature'" if amplitude.symmetric else "'auto', or numerics.certify on a sample"
        raise InputError(
            f"the cone program would have {format_size(cone_count)} cones with {format_size(entry_count)} "
            f"entries, and the limit is {MAX_CONE_ENTRIES:,} entries. Use method={advice}"
        )


def _iter_supports(model: Model, atoms: Indices) -> Iterator[tuple[Indices, Floats]]:
    """For each size, yield the non-empty supports within `atoms`, as indices into it, with probabilities."""
    for size in model.support.sizes:
        if 0 < size <= len(atoms):
            members = np.array(list(itertools.combinations(range(len(atoms)), size)))
            masks = np.zeros((len(members), model.K), dtype=bool)
            np.put_along_axis(masks, atoms[members], True, axis=1)
            yield members, model.support.compute_probabilities(masks)


def _build_cones(model: Model, atoms: Indices, direction: int = -1) -> list[_Cones]:
    """Build the cones of E|w · α| 1(S within `atoms`) = sqrt(2/π) Σ weight P(S) ||C_S^(1/2) w[S]||.

    The constants are absorbed in G. The roots of correlations are rounded down, or up if `direction` is 1.
    """
    blocks = []
    for members, probabilities in _iter_supports(model, atoms):
        count, size = members.shape
        for weight, cov in model.amplitude.covariances(atoms) or ():
            scales = np.sqrt(np.diag(cov))
            factors = math.sqrt(2 / math.pi) * weight * probabilities[:, None] * scales[members]
            if model.amplitude.symmetric:
                entries, columns = factors, members
            else:
                R = cov / scales / scales[:, None]
                values, vectors = np.linalg.eigh(R[members[:, :, None], members[:, None, :]])
                roots = np.sqrt(np.maximum(values + direction * size * 1e-15 * values[:, -1:], 0))
                entries = roots[:, :, None] * vectors.transpose(0, 2, 1) * factors[:, None, :]
                columns = np.repeat(members, size, axis=0)
            indptr = np.arange(count * size + 1) * (entries.size // (count * size))
            csr = entries.ravel(), columns.ravel(), indptr
            blocks.append(_Cones(scipy.sparse.csr_array(csr, shape=(count * size, len(atoms))), size))
    return blocks


def _build_epigraph(blocks: list[_Cones], w: cvxpy.Expression, scale: float = 1.0) -> tuple[Any, list[Any]]:
    """Return an expression, and constraints under which its minimum is scale * f(w)."""
    import cvxpy

    heights = [cvxpy.Variable(block.G.shape[0] // block.size) for block in blocks]
    cones = [
        cvxpy.SOC(height, cvxpy.reshape((scale * block.G) @ w, (block.size, height.size), order="F"), axis=0)
        for height, block in zip(heights, blocks, strict=True)
    ]
    return sum(cvxpy.sum(height) for height in heights), cones


class ConeNorm:
    """f(w) = E[|w · α| given that coefficient `absent` is zero], by cones. With None, f(w) = E|w · α|."""

    method = "cone"
    guarantee: str = Guarantee.FLOATING_POINT

    def __init__(self, model: Model, absent: int | None) -> None:
        atoms = np.flatnonzero(np.arange(model.K) != absent)
        _require_buildable(model, len(atoms))
        # The row was scaled by this same number, so that it cancels from every result.
        absence = 1.0 if absent is None else model.absence[absent]

        def build_blocks(direction: int) -> list[_Cones]:
            return [_Cones(block.G / absence, block.size) for block in _build_cones(model, atoms, direction)]

        self.lower_blocks = build_blocks(-1)
        self.upper_blocks = self.lower_blocks if model.amplitude.symmetric else build_blocks(1)

    def enclose_value(self, w: Floats, rtol: float) -> tuple[float, float]:
        """Return bounds on f(w). The minimum heights of the cones are their norms, so no solver is needed."""
        error = CONE_NORM_RELATIVE_ERROR * math.fsum((abs(b.G) @ np.abs(w)).sum() for b in self.upper_blocks)
        lower = math.fsum(block.sum_norms(w) for block in self.lower_blocks)
        return lower - error, math.fsum(block.sum_norms(w) for block in self.upper_blocks) + error

    def solve_dual(self, z: Floats, stopping: StoppingRule) -> Solution:
        """Bracket dual(z) for max|z| near 1, with bounds recomputed from the points that the solver returns.

        The primal point gives z · w / f(w). A dual point y with Gᵀy = z gives the largest norm of its blocks;
        the solver's y is first projected onto that equation by least squares.
        """
        import cvxpy

        blocks, w = self.lower_blocks, cvxpy.Variable(len(z))
        G = scipy.sparse.vstack([block.G for block in blocks])
        max_abs = abs(G).max()  # heights of order one suit the solver's absolute tolerances
        total, cones = _build_epigraph(blocks, w, scale=1 / max_abs)
        problem = cvxpy.Problem(cvxpy.Maximize(z @ w), [total <= abs(G).sum(axis=0).max() / max_abs, *cones])
        tol = max(stopping.rtol / 100, 1e-14)
        with suppress(cvxpy.SolverError), ignore_warnings(UserWarning):  # the bounds below measure inaccuracy
            problem.solve(solver=cvxpy.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
        if w.value is None:
            return Solution(0.0, np.inf, z)
        point = np.asarray(w.value)
        lower = z @ point / self.enclose_value(point, 0.0)[1]
        duals = zip(cones, blocks, strict=True)
        y = [-np.reshape(cone.dual_value[1], (block.size, -1)).T / max_abs for cone, block in duals]
        upper = _bound_from_dual_point(G, y, z, lower)
        return Solution(lower * (1 - CONE_NORM_RELATIVE_ERROR), upper * (1 + CONE_NORM_RELATIVE_ERROR), point)


def _bound_from_dual_point(G: Any, y: list[Floats], z: Floats, radius: float) -> float:
    """Return the largest block norm of a solution of Gᵀy = z near y, after clipping y's norms to `radius`."""
    y = [block * (radius / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), radius)) for block in y]
    flat = np.concatenate([block.ravel() for block in y])
    # With these weights every cone moves by about as much, whatever its probability.
    weights = 1 / np.maximum(abs(G).sum(axis=1), 1e-300)
    normal = (G.T @ G.multiply(weights[:, None])).toarray()
    if np.linalg.matrix_rank(normal) < len(z):
        return math.inf
    flat = flat + weights * (G @ np.linalg.solve(normal, z - G.T @ flat))
    pairs = zip(np.split(flat, np.cumsum([block.size for block in y])[:-1]), y, strict=True)
    return max(float(np.linalg.norm(new.reshape(old.shape), axis=1).max()) for new, old in pairs)


def cone_program(model: Model, X: ArrayInput) -> "cvxpy.Problem":  # noqa: UP037  (cvxpy is loaded on use)
    """Build max tr(XᵀA) over |||A||| <= 1 and zero diagonal, as a cvxpy problem in the K×K variable "A".

    Solvers have absolute tolerances, so keep the entries of X near 1, or call `dual_norm(method="cone")`,
    which rescales and checks the answer.

    Parameters
    ----------
    model : Model
        A model with Gaussian amplitudes, or a mixture of them.
    X : array_like
        A K×K matrix. Its diagonal plays no part.

    Returns
    -------
    cvxpy.Problem
        Not yet solved. Its value is the dual norm of X.

    Raises
    ------
    InputError
        If the amplitudes are not Gaussian, or the cones would hold more than a million entries.

    Examples
    --------
    >>> from theory import SparseGaussian, cone_program
    >>> round(float(cone_program(SparseGaussian(2, 1), [[0, 1], [1, 0]]).solve()), 5)  # √(2π)
    2.50663
    """
    K = validate_model(model).K
    matrix = validate_square_matrix("X", X, K)
    _require_buildable(model, K - 1, row_count=K)
    import cvxpy

    A = cvxpy.Variable((K, K), name="A")
    objective, total, constraints = 0, cvxpy.Constant(0), [cvxpy.diag(A) == 0]
    for k in range(K):
        others = np.delete(np.arange(K), k)
        z, w = matrix[k, others], A[k, others]
        row_total, cones = _build_epigraph(_build_cones(model, others), w)
        objective, total = objective + z @ w, total + row_total
        constraints += cones
    return cvxpy.Problem(cvxpy.Maximize(objective), [total <= 1, *constraints])
