"""The model z = mean + A a + noise in white coordinates, and inference in it by expectation propagation.

The inverse of an ill-conditioned dictionary magnifies the noise, which blurs every coefficient. But the
coefficients of a sample that are near zero show its noise, which can then be taken out of the others.
Expectation propagation does so. It stands in for the law of a by a Gaussian N(R, diag(V)), with a mean R for
each sample. Then the residual z - mean - A R has covariance S = noise + A diag(V) Aᵀ, and the rest is linear.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from numerics.learning.source_distributions import Laws, bins_of
from numerics.learning.whitening import mean_products
from theory.core.arrays import Array, Floats

INFERENCE_SWEEPS = 15
NIL = 1e-14
"""The least variance of the noise: that of single precision's rounding."""
FLAT = 1e4
"""A V so large that the estimates are the linear ones, whatever R is."""


@dataclass(frozen=True, eq=False)
class Mixing:
    """The parameters, for K sources in r dimensions that were measured in N channels.

    Attributes
    ----------
    atoms
        A, r×K.
    mean
        The sample whose coefficients are all zero.
    channels
        r×N: the unit direction along which each channel's noise acts.
    noise
        The variance along each of those directions.
    spread
        V: the variance of each coefficient about its stand-in mean.
    laws
        The law of each coefficient's estimate, which includes the noise that is left in it.
    """

    atoms: Floats
    mean: Floats
    channels: Floats
    noise: Floats
    spread: Floats
    laws: Laws

    @property
    def noisy(self) -> bool:
        """Whether there is any noise. A model without stays so."""
        return bool(self.noise.max() > NIL)

    @cached_property
    def root(self) -> Floats:
        """The Cholesky factor of S, kept invertible when the noise is nil and atoms are nearly dependent."""
        S = (self.channels * self.noise) @ self.channels.T + (self.atoms * self.spread) @ self.atoms.T
        S.flat[:: len(S) + 1] *= 1 + 1e-13
        return np.asarray(np.linalg.cholesky(S), dtype=float)

    @cached_property
    def whitener(self) -> Floats:
        """The matrix that makes the residuals white."""
        inverse: Floats = scipy.linalg.lapack.dtrtri(self.root, lower=True)[0]
        return inverse

    @cached_property
    def white_atoms(self) -> Floats:
        """The atoms in the coordinates of the white residuals."""
        atoms: Floats = self.whitener @ self.atoms
        return atoms

    @cached_property
    def precisions(self) -> Floats:
        """The diagonal of Aᵀ inv(S) A."""
        precisions: Floats = np.square(self.white_atoms).sum(axis=0)
        return precisions

    @cached_property
    def leftover(self) -> Floats:
        """The variance of the noise that is left in the estimate of each coefficient."""
        return np.maximum(1 / self.precisions - self.spread, 0)

    def stepped(self, step: Floats, shift: Floats, changes: Floats) -> Mixing:
        """The model after a step of the atoms, a shift of the mean, and relative changes of noise and V."""
        K = len(self.spread)
        noise = np.maximum(self.noise * (1 + changes[:-K]), NIL) if self.noisy else self.noise
        spread = self.spread * (1 + changes[-K:])
        return replace(self, atoms=self.atoms + step, mean=self.mean + shift, noise=noise, spread=spread)

    def with_information(self, information: Floats, leftover: Floats | None = None) -> Mixing:
        """The same with the V that suits estimates of this Fisher information."""
        leftover = self.leftover if leftover is None else leftover
        return replace(self, spread=np.maximum(1 / information - leftover, 0.02 / information))


class Beliefs:
    """The state of expectation propagation on n samples, in their own precision.

    Z holds them in columns, above a row that multiplies the mean. Z, the stand-in means R and the white
    residuals U are the rows of one array, so that one matrix product serves each linear step.
    """

    def __init__(self, Z: Array, K: int) -> None:
        r, n = len(Z) - 1, Z.shape[1]
        self.rows = np.zeros((2 * r + K + 1, n), Z.dtype)
        self.rows[: r + 1] = Z
        self.R, self.U = self.rows[r + 1 : -r], self.rows[-r:]
        self.started = False

    def cast(self, matrix: Floats) -> Array:
        """A matrix in the precision of the samples, or a vector as a column that broadcasts along them."""
        return matrix.astype(self.rows.dtype).reshape(len(matrix), -1)

    def whiten_residuals(self, model: Mixing) -> None:
        """Bring U up to date."""
        matrix = np.column_stack([model.whitener, -model.whitener @ model.mean, -model.white_atoms])
        np.matmul(self.cast(matrix), self.rows[: -len(self.U)], out=self.U)

    def estimates(self, model: Mixing, *, cautious: bool = False) -> tuple[Array, float]:
        """Y, the best unbiased estimate of each coefficient given the other coefficients' stand-ins.

        Also returns the Gaussian terms of minus the approximate log-likelihood, to which the laws add theirs.
        One of them is r - K at a fixed point of the fit. With `cautious`, any departure from that is a loss.
        """
        self.whiten_residuals(model)
        Y = self.cast((model.white_atoms / model.precisions).T) @ self.U
        misfit = (np.vecdot(self.U, self.U).sum() - model.precisions @ np.vecdot(Y, Y)) / Y.shape[1]
        if cautious:
            misfit = len(self.U) - len(Y) + abs(misfit - len(self.U) + len(Y))
        constant = (len(self.U) - len(Y)) * np.log(2 * np.pi)
        loss = np.log(model.root.diagonal()).sum() + (np.log(model.precisions).sum() + misfit + constant) / 2
        Y += self.R
        return Y, float(loss)

    def update(self, model: Mixing, Y: Array, psi: Array, information: Floats) -> None:
        """Move R towards Y - psi / information, by no more in any sample than would overshoot and grow.

        The next estimates answer a change c with (I - crosstalk) c, which coherent atoms make large.
        """
        change = psi * self.cast(-1 / information)
        change += Y
        # Without noise there is no crosstalk.
        if self.started and (model.leftover @ information) > 1e-3:
            change -= self.R
            echo = self.cast(model.white_atoms) @ change
            echo = np.einsum("ki,ki->i", echo, echo)
            size = self.cast(model.precisions).T @ np.square(change) + 1e-20
            change *= size / np.maximum(size, echo / 1.2)
            self.R += change
        else:
            self.R[:], self.started = change, True

    def moments(self, model: Mixing, runs: int = 1) -> Floats:
        """The sums of u (1, R, u)ᵀ over runs of consecutive samples, where u is the white residual."""
        self.whiten_residuals(model)
        r = len(self.U)
        parts = np.array_split(self.rows[r:], runs, axis=1)
        return np.array([part.shape[1] * mean_products(part[-r:], part) for part in parts])


def infer(model: Mixing, Z: Array) -> Beliefs:
    """Expectation propagation on new samples, each by itself.

    It starts from the linear estimates, and narrows the laws as the noise in the estimates falls.
    """
    beliefs = Beliefs(Z, len(model.spread))
    current = replace(model, spread=np.full_like(model.spread, FLAT))
    for _ in range(INFERENCE_SWEEPS):
        Y = beliefs.estimates(current)[0]
        laws = model.laws.widened(current.leftover / 2)
        information = laws.information()
        beliefs.update(current, Y, laws.score(Y, bins_of(Y))[0], information)
        current, before = current.with_information(information), current
        if np.abs(current.leftover - before.leftover) @ information < 1e-4:
            break
    return beliefs
