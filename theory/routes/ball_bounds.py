"""Upper bounds on dual norms in ball arithmetic. Candidates are computed in floats and verified in balls."""

import math
from typing import Any

import flint
import numpy as np

from theory.core.arrays import Array, Indices
from theory.core.balls import to_ball, to_balls
from theory.models.amplitudes import Amplitude
from theory.models.model import RowLaw
from theory.routes.rows import Rows
from theory.row_norms.enumeration import compute_correlated_floor
from theory.row_norms.jensen import compute_jensen_bound


def enclose_mean_abs(amplitude: Amplitude, atoms: Indices) -> Array:
    """Return balls that contain E|a_j| for each j in `atoms`."""
    distinct = atoms[:1] if amplitude.iid else atoms
    return np.broadcast_to(to_balls([amplitude.exact_mean_abs(j) for j in distinct.tolist()]), atoms.shape)


def enclose_covariances(law: RowLaw) -> list[tuple[Any, Array]]:
    """Return the weight and the covariance of each Gaussian component, in balls."""
    return [(to_ball(w), to_balls(cov)) for w, cov in law.amplitude.covariances(law.atoms, exact=True) or []]


def normalize_balls(z: Array) -> tuple[Array, Any]:
    """Return z times the power of two that scales its largest entry to near 1, and that power as a ball."""
    mantissa, exponent = max(entry.abs_upper() for entry in z).man_exp()
    scale = flint.arb(2) ** -(exponent + mantissa.bit_length())
    return z * scale, scale


def _bound_spectrum(matrix: Array) -> tuple[Any, Any]:
    """Bound the eigenvalues of a symmetric matrix of balls; the lower bound holds if it is positive.

    With approximate eigenvectors V, Gershgorin's theorem bounds the spectra of VᵀAV and VᵀV.
    """
    V = flint.arb_mat(np.linalg.eigh(matrix.astype(float))[1].tolist())
    ends = []
    for product in V.transpose() * flint.arb_mat(matrix.tolist()) * V, V.transpose() * V:
        entries = np.array(product.tolist())
        centers = entries.diagonal()
        radii = np.abs(entries).sum(axis=1) - np.abs(centers)
        ends.append((min(x.lower() for x in centers - radii), max(x.upper() for x in centers + radii)))
    (low, high), (gram_low, gram_high) = ends
    return (low / gram_high).lower(), (high / gram_low).upper()


class DualBound:
    """Jensen's bound on the dual norm under `law`. `mean_abs` holds balls that contain its E|a_j|."""

    def __init__(self, law: RowLaw, mean_abs: Array) -> None:
        amplitude, support = law.amplitude, law.support
        distinct = range(1 if support.exchangeable else support.m)
        p = np.broadcast_to(to_balls([support.get_inclusion(j) for j in distinct]), support.m)
        q = np.broadcast_to(to_balls([support.get_conditional_inclusion(j) for j in distinct]), support.m)
        if law.norm.is_concave or support.sizes[-1] == 1:
            floor = mean_abs
        elif amplitude.is_gaussian:
            floor = compute_correlated_floor(enclose_covariances(law), mean_abs, p, q, _bound_spectrum)
            floor = floor * (2 / flint.arb.pi()).sqrt()
        else:  # the constant of `IidAmplitude.floor`
            dispersion = mean_abs[0] if amplitude.symmetric else to_ball(amplitude.exact_difference()) / 2
            floor = np.full(len(mean_abs), dispersion / to_ball(2).sqrt())
        self._units, self._q = p * floor, q

    def compute_upper(self, z: Array) -> Any:
        """Return an exact ball that is at least the dual norm of every vector in the balls z."""
        if all(entry.is_zero() for entry in z):
            return flint.arb(0)
        ratios = z / self._units
        if not all(entry.is_finite() for entry in ratios):
            return flint.arb.pos_inf()
        sizes, scale = normalize_balls(np.array([entry.abs_upper() for entry in ratios]))
        candidate = flint.arb(float(compute_jensen_bound(sizes.astype(float), self._q.astype(float))))
        squares = sizes * sizes
        numerators = self._q * squares
        total = (numerators / (candidate * candidate - squares + numerators)).sum()
        if not (candidate > max(sizes) and total.is_finite()):
            return flint.arb.pos_inf()
        return (candidate * total.max(1).sqrt() / scale).upper()


def bound_rows(rows: Rows, indices: Indices) -> Array:
    """Return upper bounds on the dual norms of the rows `indices`, as exact balls."""
    mean_abs = enclose_mean_abs(rows.model.amplitude, rows.model.law.atoms)
    uppers, bound = np.full(len(rows.Z), math.inf, dtype=object), None
    for group in rows.group_equivalent(indices):
        if bound is None or not rows.exchangeable:
            law = rows.get_law(group[0])
            bound = DualBound(law, mean_abs[law.atoms])
        uppers[group] = bound.compute_upper(np.array(rows.convert_row(group[0], to_ball)))
    return np.asarray(uppers[indices])
