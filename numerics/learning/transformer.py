"""`learn` as a scikit-learn transformer. Nothing else in the package imports this module."""

from typing import Self

import numpy as np

from numerics.learning.learner import learn
from theory.core.arrays import ArrayInput, Floats
from theory.core.errors import format_install_command

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data
except ImportError as error:
    command = format_install_command("scikit-learn")
    raise ImportError(f"DictionaryLearner needs scikit-learn; install it with {command}") from error


class DictionaryLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`learn` for scikit-learn: X = mean_ + codes @ components_ + noise.

    Parameters
    ----------
    n_components
        The number of atoms. By default it is the rank of the centred data.
    random_state
        A seed, a `numpy.random.RandomState` or None, for the starting point.

    Attributes
    ----------
    components_
        K×N, with unit atoms in its rows. The rest of this package takes `components_.T`.
    n_components_
        K.
    mean_
        The sample whose codes are all zero.
    noise_
        The standard deviation of the noise in each feature.
    errors_
        For each atom, a 95% bound in degrees on its angle to a true atom.
    reliable_
        For each atom, whether the data determine it and the model fits.
    converged_
        Whether the learner stopped on its tolerance.
    n_iter_
        The number of sweeps in its last descent.
    fit_
        The whole `Fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import DictionaryLearner
    >>> from numerics.problems import random_problem
    >>> from theory import SparseGaussian
    >>> X = random_problem(SparseGaussian(6, 2), snr=np.inf, rng=0).X
    >>> codes = DictionaryLearner(random_state=0).fit_transform(X)
    >>> np.unique(np.sum(np.abs(codes) > 1e-9, axis=1)).tolist()
    [2]
    """

    def __init__(
        self, n_components: int | None = None, *, random_state: int | np.random.RandomState | None = None
    ) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayInput, y: object = None) -> Self:
        """Learn the atoms.

        Parameters
        ----------
        X
            n×N, samples in rows.
        y
            Ignored.

        Returns
        -------
        DictionaryLearner
            This estimator.

        Raises
        ------
        ValueError
            If X cannot determine `n_components` atoms.
        """
        X = validate_data(self, X, ensure_min_samples=2, ensure_min_features=2)
        seed = self.random_state
        rng = seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1)
        self.fit_ = fit = learn(X, n_atoms=self.n_components, rng=rng)
        self.components_, self.n_components_ = fit.dictionary.T, len(fit.errors)
        self.mean_, self.noise_, self.errors_, self.reliable_ = fit.mean, fit.noise, fit.errors, fit.reliable
        self.converged_, self.n_iter_ = fit.converged, len(fit.history) - 1
        return self

    def transform(self, X: ArrayInput) -> Floats:
        """Find the codes of samples, with the noise removed as far as the model allows.

        Parameters
        ----------
        X
            n×N, samples in rows.

        Returns
        -------
        ndarray
            n×K.
        """
        check_is_fitted(self)
        return self.fit_.codes(validate_data(self, X, dtype=np.float64, reset=False))

    def inverse_transform(self, X: ArrayInput) -> Floats:
        """Reconstruct noiseless samples from their codes.

        Parameters
        ----------
        X
            n×K codes.

        Returns
        -------
        ndarray
            n×N.
        """
        check_is_fitted(self)
        return np.asarray(self.mean_ + check_array(X, dtype=np.float64) @ self.components_)

    def score(self, X: ArrayInput, y: object = None) -> float:
        """Estimate the mean log-likelihood of samples, by which `GridSearchCV` can choose `n_components`.

        Parameters
        ----------
        X
            n×N, samples in rows.
        y
            Ignored.

        Returns
        -------
        float
            In nats for each sample.
        """
        check_is_fitted(self)
        return self.fit_.log_likelihood(validate_data(self, X, dtype=np.float64, reset=False))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)
