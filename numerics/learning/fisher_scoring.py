"""One step of Fisher scoring on the atoms, the mean and the noise together.

Let u be the white residuals, Ã the atoms in their coordinates, and M the variances of the stand-in means R. A
change X of Ã and a change B of the residuals' covariance are fitted by least squares to two moments:

    E[u Rᵀ] ≈ X M        and        E[u uᵀ] - I ≈ X V Ãᵀ + Ã V Xᵀ + B.

The first is unbiased whatever the noise. The second matters for sources that are nearly Gaussian. In the
singular vectors of Ã V M^(-1/2) they separate into pairs of entries, which leaves a small system for B. The
step is linear in the moments, so it also turns the scatter of the moments into error bars.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from numerics.learning.mixing_model import Mixing
from numerics.learning.whitening import mean_products
from theory.core.arrays import Array, Floats

_RATES = np.exp(np.arange(-10, 2.5, 1.4))
"""1 / x is 1.4 Σ rate exp(-rate x) to within a few percent, for x from 1 to 1000."""
FALL, RISE = 0.01, 4
"""The least and the most that a variance is multiplied by in one step."""


@dataclass(frozen=True, eq=False)
class Signal:
    """How much the stand-in means R vary in the samples that inform each source.

    A source is informative where it is near zero. Real sources are often quiet together, and outliers are
    large in all of them, so the plain variances of R can be far too high for a step.

    Attributes
    ----------
    centre
        The weighted mean of R.
    variances
        [j, k]: the variance of R_k, weighted by the precision of source j.
    plain
        M: the variance of each R_k over all samples.
    information
        The Fisher information of each source.
    """

    centre: Floats
    variances: Floats
    plain: Floats
    information: Floats

    @classmethod
    def of(cls, R: Array, Y: Array, psi: Array, information: Floats) -> Signal:
        """From the estimates Y and their scores."""
        weights = Y + 1e-20
        np.abs(np.divide(psi, weights, out=weights), out=weights)
        totals = weights.sum(axis=1)
        centre = R @ (1 / (len(R) * totals) @ weights)
        squares = R - centre[:, None]
        squares *= squares
        variances = mean_products(weights, squares) * (Y.shape[1] / totals[:, None])
        return cls(centre.astype(float), variances, squares.mean(axis=1).astype(float), information)


def _by_pairs(model: Mixing, variances: Floats) -> Floats:
    """The inverse curvature for the share of atom j in atom k, if each pair of sources stood alone.

    The first K×K matrix multiplies the slope for [j, k], and the second that for [k, j].
    """
    shares = model.spread * model.precisions
    own, coupling = model.precisions[:, None] * (variances + model.spread * shares), np.outer(shares, shares)
    inverses: Floats = np.array([own.T, -coupling]) / (own * own.T - coupling**2)
    return inverses * (1 - np.eye(len(shares)))


class Scoring:
    """The linear map from the moments of n samples to a step. Moments may be stacked along a first axis.

    `ridge` times V is added to M, since the atoms of Gaussian sources are not determined.
    """

    def __init__(self, model: Mixing, signal: Signal, n: int, ridge: float) -> None:
        self.model, self.signal = model, signal
        A, V, N = model.white_atoms, model.spread, len(model.noise)
        r, K = A.shape
        self.power = signal.plain + ridge * V
        self.left, values, right = np.linalg.svd(A * (V / np.sqrt(self.power)))
        self.right = right / np.sqrt(self.power)
        self.values = np.append(values, np.zeros(r - K))
        self.weights = 1 / (1 + self.values[:, None] ** 2 + self.values**2)
        # Where source j is informative, R_k may vary less or more than M_k. This allows for that.
        self.dependence = _by_pairs(model, signal.variances + ridge * V) - _by_pairs(model, self.power)

        # B is a sum of these columns' squares, times the relative changes of the noise and of V.
        noise = model.whitener @ (model.channels * np.sqrt(model.noise))
        self.factors = f = self.left.T @ np.column_stack([noise, A * np.sqrt(V)])
        # Sums of exponentials turn the weights into products, which saves a factor r in forming the Hessian.
        decays = np.sqrt(np.sqrt(1.4 * _RATES))[:, None] * np.exp(
            -np.outer(_RATES, 0.25 + self.values**2 / 2)
        )
        scaled = decays[:, :, None] * f
        products = scaled.mT @ scaled
        self.hessian = np.einsum("qij,qij->ij", products, products)
        # A prior worth one sample holds the levels that the data leave open near those of other channels.
        self.prior = 1 / n
        self.hessian.flat[:: N + K + 1] += self.prior
        self.hessian[:N, :N] -= self.prior / (2 * N)

    def split(self, moments: Floats) -> tuple[Floats, Floats]:
        """E[u Rᵀ] and E[u uᵀ] - I, both centred, from the means of u (1, R, u)ᵀ."""
        r, A = len(self.left), self.model.white_atoms
        mean = moments[..., :1]
        first = moments[..., 1:-r] - mean * self.signal.centre
        # The scale of a source belongs to its law, so it must not pull on the atoms.
        first -= A / self.model.precisions * np.sum(A * first, axis=-2, keepdims=True)
        return first, moments[..., -r:] - mean * mean.mT - np.eye(r)

    def step(
        self, first: Floats, second: Floats, pull: Floats, *, bounded: bool = False, dependent: bool = True
    ) -> tuple[Floats, Floats]:
        """The change of the atoms, and the relative changes of the noise and of V.

        `pull` is the gradient of the prior on the logarithms of the noise. With `bounded`, no variance
        changes by more than `FALL` and `RISE` allow. `dependent` allows for sources that are loud together.
        """
        A, f, K = self.model.white_atoms, self.factors, len(self.right)
        regression = self.left.T @ first @ self.right.T
        explained = np.zeros_like(second)
        explained[..., :K] = regression * self.values[:K]
        excess = self.left.T @ second @ self.left - explained - explained.mT
        gradient = np.sum((excess * self.weights) @ f * f, axis=-2)
        gradient[..., :-K] += self.prior * pull
        changes = self._bounded(gradient) if bounded else np.linalg.solve(self.hessian, gradient.T).T
        B = (f * changes[..., None, :]) @ f.T
        X = self.left @ (regression + ((excess - B) * self.weights * self.values)[..., :K]) @ self.right
        if dependent:
            slope = A.T @ (first + (second - self.left @ B @ self.left.T) @ (A * self.model.spread))
            X += A @ (self.dependence[0] * slope + self.dependence[1] * slope.mT)
        return self.model.root @ X, changes

    def ascent(self, moments: Floats, noise_gains: Floats) -> tuple[Floats, Floats, Floats]:
        """The bounded step for these moments: of the atoms, of the sources' centres, and of the variances."""
        levels = np.log(self.model.noise / noise_gains**2)
        pull = np.tanh(np.sort(levels)[len(levels) // 2] - levels)
        step, changes = self.step(*self.split(moments), pull, bounded=True)
        return step, self.model.root @ moments[:, 0], changes

    def _bounded(self, gradient: Floats) -> Floats:
        """The solution with the entries that leave their bounds held there, in a few rounds."""
        changes, free = np.zeros_like(gradient), np.ones(len(gradient), dtype=bool)
        for _ in range(4):
            rows = self.hessian[free]
            changes[free] += scipy.linalg.lapack.dgesv(rows[:, free], gradient[free] - rows @ changes)[2]
            inside = (changes > FALL - 1) & (changes < RISE - 1)
            changes = np.minimum(np.maximum(changes, FALL - 1), RISE - 1)
            if np.array_equal(inside, free) or not inside.any():
                break
            free = inside
        return changes
