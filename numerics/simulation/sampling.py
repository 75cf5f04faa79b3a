"""Random coefficients from a model."""

import numpy as np

from theory.core.arrays import Floats, Seed
from theory.core.errors import InputError
from theory.core.validation import validate_integer
from theory.models.model import Model, validate_model

MAX_ENTRIES = 500_000_000


def make_generator(rng: Seed) -> np.random.Generator:
    """Return `rng` as a generator, or raise InputError if it is not a valid seed."""
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(
            f"rng must be a non-negative integer or a numpy.random.Generator; got {rng!r}"
        ) from None


def sample(model: Model, n: int, *, rng: Seed) -> Floats:
    """Draw n coefficient vectors as the rows of an n×K array A. The signals of a dictionary D are A @ D.T.

    Parameters
    ----------
    model : Model
        The law of the coefficients.
    n : int
        The number of independent samples.
    rng : int or numpy.random.Generator
        The seed, or the generator to draw from.

    Returns
    -------
    ndarray, n×K
        One sample in each row, with exact zeros off its support.

    Raises
    ------
    InputError
        If `model` is not a model, `rng` is not a seed, or the array would have over 500 million entries.

    Examples
    --------
    >>> from numerics import sample
    >>> from theory import SparseGaussian
    >>> (sample(SparseGaussian(5, 2), 3, rng=0) != 0).sum(axis=1).tolist()
    [2, 2, 2]
    """
    K = validate_model(model).K
    n, rng = validate_integer("n", n, 1, MAX_ENTRIES // K), make_generator(rng)
    support = model.support.draw(n, rng)
    if not model.amplitude.iid:
        return np.where(support, model.amplitude.draw((n, K), rng), 0.0)
    A = np.zeros((n, K))
    positions = np.flatnonzero(support)
    A.ravel()[positions] = model.amplitude.draw((len(positions), 1), rng).ravel()
    return A
