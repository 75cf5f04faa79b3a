"""The change of coordinates in which the learner works."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from numerics.data.blocks import make_strided_slice
from numerics.data.linalg import compute_row_norms
from theory.core.arrays import Array, Floats, Mask
from theory.core.validation import EPS

type Singles = NDArray[np.float32]
"""White samples are well scaled, so single precision holds them to 1e-7 and halves the work."""

MAX_PASSES = 30


@dataclass(frozen=True, eq=False)
class White:
    """K×n `samples` with mean 0 and covariance I. A sample z stands for `basis` @ (z + `mean`)."""

    samples: Singles
    basis: Floats
    mean: Floats


def whiten(X: Floats) -> White:
    """Whiten the rows of X, less those that are zero.

    Very long rows are scaled down first, so that a few do not decide the covariance.
    """
    K = X.shape[1]
    Z, basis = X.T, np.eye(K)
    for _ in range(MAX_PASSES):
        variances, axes = np.linalg.eigh(Z @ Z.T / Z.shape[1])
        # Small eigenvalues drown in the rounding of large ones; another pass then finds them.
        resolved = variances[0] > 1e-8 * variances[-1]
        deviations = np.sqrt(np.maximum(variances, EPS * variances[-1]))
        Z, basis = axes / deviations @ axes.T @ Z, basis @ (axes * deviations @ axes.T)
        lengths = compute_row_norms(Z.T)
        if not lengths.all():
            Z, lengths, resolved = Z[:, lengths > 0], lengths[lengths > 0], False
        rank = 3 * len(lengths) // 4
        limit = 2 * np.partition(lengths, rank)[rank]
        if resolved and np.maximum(lengths**2 - limit**2, 0).mean() < 0.1 * K:
            break
        Z *= limit / np.maximum(lengths, limit)
    mean = Z.mean(axis=1)
    variance = 1 - mean @ mean  # along the mean; it stays 1 across
    if variance < 1e-6:
        # Samples on one affine plane would lose a dimension. With their negatives the mean is 0 already.
        return White(np.hstack([Z, -Z]).astype(np.float32), basis, 0 * mean)
    root = np.eye(K) - np.outer(mean, mean) / (1 + np.sqrt(variance))
    inverse = np.linalg.inv(root)
    return White((inverse @ (Z - mean[:, None])).astype(np.float32), basis @ root, inverse @ mean)


@dataclass(frozen=True, eq=False)
class Coordinates:
    """x = `origin` + `basis` @ z and z = `inverse` @ (x - `origin`), for x in the span of the data.

    `basis` is N×r, where r is the rank of the centred data. Typical samples are white in z.
    `longest` is three times the length of z that one sample in twenty exceeds.
    """

    origin: Floats
    basis: Floats
    inverse: Floats
    longest: float

    @classmethod
    def of(cls, X: Floats, rank: int) -> tuple[Coordinates, White]:
        """Coordinates for the rows of X, and those rows in them: shortened and centred, for the starts."""
        # The origin is a mean of typical rows. A median of each column can lie far outside a thin cloud.
        few = X[:: 1 + len(X) // 512]
        distances = compute_row_norms(few - np.sort(few, axis=0)[len(few) // 2])
        origin = few[np.argsort(distances)[: 1 + 3 * len(few) // 4]].mean(axis=0)
        axes = np.eye(rank) if rank == X.shape[1] else _span((X - origin) * (np.ptp(X, axis=0) > 0), rank)
        white = whiten((X - origin) @ axes if rank < X.shape[1] else X - origin)
        inverse = np.linalg.inv(white.basis) @ axes.T
        lengths = compute_row_norms((X[:: 1 + len(X) // 4096] - origin) @ inverse.T)
        coordinates = cls(origin, axes @ white.basis, inverse, 3 * np.sort(lengths)[19 * len(lengths) // 20])
        return coordinates, White(white.samples, np.eye(rank), white.mean)

    def project(self, X: Floats) -> Floats:
        """The rows of X as the columns of an r×n array, above a row of ones that multiplies the mean."""
        Z = np.ones((len(self.inverse) + 1, len(X)))
        np.matmul(self.inverse, (X - self.origin).T, out=Z[:-1])
        return Z

    def singles(self, X: Floats) -> Singles:
        """The same in single precision, with each column scaled down to a length of at most `longest`.

        That gives each long sample a scale of its own, for its coefficients and its noise alike. It keeps its
        zeros, and cannot outweigh the other samples.
        """
        Z = self.project(X)
        Z *= self.longest / np.maximum(compute_row_norms(Z[:-1].T), self.longest)
        return Z.astype(np.float32)

    @cached_property
    def log_volume(self) -> float:
        """The logarithm of the volume that the unit cube here has in the data."""
        return float(np.log(np.linalg.svd(self.basis, compute_uv=False)).sum())

    @cached_property
    def noise_gains(self) -> Floats:
        """The length here of a unit of noise in each channel. That of a dead channel is tiny, not 0."""
        gains = np.linalg.norm(self.inverse, axis=0)
        positive: Floats = np.where(gains > 0, gains, EPS * gains.max())
        return positive


def long_rows(Z: Floats) -> Mask:
    """The rows that are long when measured by the scatter of the shortest three quarters."""
    few = Z[make_strided_slice(len(Z) / max(2000, 50 * Z.shape[1]), Z.shape[1])]
    squares, rank = compute_row_norms(few) ** 2, 3 * len(few) // 4
    for rows in *[few] * 5, Z:
        core = few[np.argpartition(squares, rank)[:rank]]
        centred = rows - core.mean(axis=0)
        squares = np.vecdot(centred @ np.linalg.pinv(np.atleast_2d(np.cov(core.T)), hermitian=True), centred)
    long: Mask = squares > 2.25 * np.quantile(squares, 0.75, method="higher")
    return long


def _span(X: Floats, rank: int) -> Floats:
    """An orthonormal basis, in columns, for the span of the rows of X, whatever the sizes of its columns."""
    sizes = np.linalg.norm(X, axis=0)
    axes = np.linalg.svd(np.linalg.qr(X / np.where(sizes > 0, sizes, 1), mode="r"))[2][:rank]
    basis: Floats = np.linalg.qr((axes * sizes).T)[0] * (sizes > 0)[:, None]
    return basis


def single(matrix: Array) -> Singles:
    """A matrix in single precision, or a vector as a column that broadcasts along the samples."""
    return matrix.astype(np.float32).reshape(len(matrix), -1)


def mean_products(A: Array, B: Array) -> Floats:
    """The mean over the samples of a bᵀ. BLAS's matrix product is slow on a few long rows."""
    product: Floats = (np.vecdot(A[:, None], B) if len(A) < 10 else A @ B.T).astype(float) / A.shape[1]
    return product
