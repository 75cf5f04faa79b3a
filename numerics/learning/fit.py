"""The result of a learner, and its warning."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from numerics.data.blocks import Blocks
from numerics.data.validation import validate_samples
from numerics.learning.mixing_model import Mixing, infer
from numerics.learning.source_distributions import bins_of, histograms
from numerics.learning.whitening import Coordinates
from theory.core.arrays import ArrayInput, Floats, Indices, Mask
from theory.core.errors import InputError


class LearningWarning(UserWarning):
    """A learned dictionary may be wrong. The message names the atoms and the cause.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from numerics import learn
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     fit = learn(np.random.default_rng(0).normal(size=(300, 2)), rng=0)
    >>> print(caught[0].message)
    the dictionary may be wrong: atoms 1, 2: not determined by the data (counting from 1)
    """


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The model of the data over `scale`. The coefficient of atom k is source order[k] times gains[k]."""

    mixing: Mixing
    coordinates: Coordinates
    scale: float
    order: Indices
    gains: Floats

    def estimates(self, X: Floats) -> Iterator[tuple[Floats, float]]:
        """For each block of rows of X, the unbiased estimates of the sources and the Gaussian loss."""
        for block in Blocks.from_rows(len(X), X.shape[1], lambda rows: X[rows]):
            yield infer(self.mixing, self.coordinates.project(block / self.scale)).estimates(self.mixing)

    def histograms(self, X: Floats, bins: int) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each atom: the edges of equal bins, the share of its estimates in each, and its law's share."""
        Y = np.hstack([part for part, _ in self.estimates(X)])
        for k, gain in zip(self.order, self.gains, strict=True):
            low, high = np.quantile(Y[k], [0.001, 0.999])
            edges = np.linspace(low - 1e-6, high + 1e-6, bins + 1)
            shares, chances = np.histogram(Y[k], edges)[0] / len(X), self.mixing.laws.chances(k, edges)
            way = slice(None, None, 1 if gain > 0 else -1)
            yield edges[way] * gain * self.scale, shares[way], chances[way]

    def posterior_means(self, X: Floats) -> Floats:
        """The n×K expected values of the sources, given the rows of X."""
        laws, leftover = self.mixing.laws, self.mixing.leftover[:, None]
        return np.hstack([Y - leftover * laws.score(Y, bins_of(Y))[0] for Y, _ in self.estimates(X)]).T


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A dictionary learned from samples x = mean + D a + noise, with an error bound for each atom.

    `dl_bcd` fits no such model. Its mean and noise are 0, and no atom is marked reliable: pass its
    dictionary to `learn` as `init` to have it assessed.

    Attributes
    ----------
    dictionary
        N×K, with unit atoms in its columns.
    history
        The learner's objective at its start, then after each sweep.
    converged
        Whether the learner stopped on its tolerance, not on a limit.
    mean
        The sample whose coefficients are all zero, of length N. It is the samples' average only if the
        coefficients average zero.
    noise
        The standard deviation of the noise in each of the N channels.
    errors
        For each atom, a 95% bound in degrees on its angle to a true atom; 90 if it is not determined.
    reliable
        For each atom, whether the data determine it to within 7.5° and the model fits.
    reasons
        For each atom, why it is not reliable; empty if it is.
    moved
        The angle in degrees from each atom of `init` to the fitted one. None without `init`.
    model
        The fitted laws and noise, for the methods below. None from `dl_bcd`.

    Examples
    --------
    >>> from numerics import learn
    >>> from numerics.problems import random_problem
    >>> from theory import SparseGaussian
    >>> fit = learn(random_problem(SparseGaussian(5, 2), rng=0).X, rng=0)
    >>> fit.dictionary.shape, bool(fit.reliable.all()), bool(fit.errors.max() < 1)
    ((5, 5), True, True)
    """

    dictionary: Floats
    history: tuple[float, ...]
    converged: bool
    mean: Floats = field(default_factory=lambda: np.empty(0))
    noise: Floats = field(default_factory=lambda: np.empty(0))
    errors: Floats = field(default_factory=lambda: np.empty(0))
    reliable: Mask = field(default_factory=lambda: np.empty(0, dtype=bool))
    reasons: tuple[str, ...] = ()
    moved: Floats | None = None
    model: FittedModel | None = None

    def __post_init__(self) -> None:
        if not self.reasons:
            N, K = self.dictionary.shape
            vars(self).update(mean=np.zeros(N), noise=np.zeros(N), errors=np.full(K, 90.0))
            vars(self).update(reliable=np.zeros(K, dtype=bool), reasons=("not assessed",) * K)

    def codes(self, X: ArrayInput) -> Floats:
        """Compute the coefficients of samples, with the noise removed as far as the model allows.

        They are the posterior means. Without noise they solve x = mean + D a exactly.

        Parameters
        ----------
        X
            n×N, samples in rows.

        Returns
        -------
        ndarray
            n×K. The samples without their noise are `mean + codes @ dictionary.T`.

        Raises
        ------
        InputError
            If X is not a finite matrix with N columns.

        Examples
        --------
        >>> import numpy as np
        >>> from numerics import Fit
        >>> Fit(np.array([[1, 0.6], [0, 0.8]]), (1.0,), True).codes([[1.6, 0.8]]).round(12).tolist()
        [[1.0, 1.0]]
        """
        X = validate_samples(X, *self.dictionary.shape)
        model, unmixing = self.model, np.linalg.pinv(self.dictionary)
        if model is not None and self.noise.any():
            to_codes = unmixing @ model.coordinates.basis @ model.mixing.atoms * model.scale
            return np.asarray(model.posterior_means(X) @ to_codes.T)
        return np.asarray((X - self.mean) @ unmixing.T)

    def log_likelihood(self, X: ArrayInput) -> float:
        """Estimate the mean log-density of samples under the model, in nats, by expectation propagation.

        Compare it between fits on samples that neither has seen. If the fitted data were deficient in rank,
        it is a density within their span.

        Parameters
        ----------
        X
            n×N, samples in rows.

        Returns
        -------
        float
            Higher is better.

        Raises
        ------
        InputError
            If X is not a finite matrix with N columns, or the fit is from `dl_bcd`.

        Examples
        --------
        >>> import numpy as np
        >>> from numerics import learn
        >>> X = np.random.default_rng(0).laplace(size=(4000, 2))
        >>> round(learn(X[:2000], rng=0).log_likelihood(X[2000:]), 1)  # the entropy is 2 log 2e
        -3.4
        """
        if self.model is None:
            raise InputError("this fit has no likelihood, since it is not from learn")
        X, laws, total = validate_samples(X, *self.dictionary.shape), self.model.mixing.laws, 0.0
        for Y, gaussian_loss in self.model.estimates(X):
            total += Y.shape[1] * (gaussian_loss + laws.losses(histograms(bins_of(Y))).sum())
        coordinates, scale = self.model.coordinates, self.model.scale
        return float(-total / len(X) - coordinates.log_volume - len(coordinates.inverse) * np.log(scale))

    def __repr__(self) -> str:
        (N, K), history = self.dictionary.shape, self.history
        reliable = f", reliable={np.count_nonzero(self.reliable)} of {K}" if self.model else ""
        return (
            f"Fit(dictionary=<{N}×{K}>, history=<{len(history) - 1} sweeps, from {history[0]:.6g} "
            f"to {history[-1]:.6g}>, converged={self.converged}{reliable})"
        )
