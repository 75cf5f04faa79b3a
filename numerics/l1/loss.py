"""The two metrics of a dictionary: its objective on data, and its error relative to another dictionary."""

import math

import numpy as np
import scipy

from numerics.data.linalg import invert_transposed
from numerics.data.validation import validate_dictionary, validate_samples
from theory.core.arrays import ArrayInput, Floats, NumberInput
from theory.core.errors import InputError
from theory.core.validation import validate_number
from theory.dictionaries.atoms import validate_unit_atoms


def validate_threshold(tau: NumberInput) -> float:
    """Validate a truncation level: any positive number in the units of the data, or infinity for none."""
    if np.isscalar(tau) and tau in (math.inf, "inf"):
        return math.inf
    return float(validate_number("tau", tau, 0, math.inf))


def compute_truncated_l1(beta: Floats, tau: float) -> float:
    """Return Σ min(|beta|, tau) over all entries."""
    return float(np.minimum(np.abs(beta), tau).sum())


def objective(D: ArrayInput, X: ArrayInput, *, tau: NumberInput = math.inf) -> float:
    """Compute the mean over the samples x of Σ_k min(|beta_k|, tau), where x = D beta.

    Parameters
    ----------
    D
        N×K with K ≤ N. Its atoms, the columns, are taken at unit length. If K < N, beta is the least-squares
        solution, and the component outside the span of the atoms is ignored.
    X
        n×N, samples in rows.
    tau
        The level, in the units of X, at which the coefficients are truncated. By default there is none,
        which gives the ℓ1 objective.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If an entry is not a finite real number, the shapes do not fit, D has rank below K, or tau is not
        positive.

    Examples
    --------
    >>> from numerics import objective
    >>> objective([[1, 0], [0, 1]], [[3, -1], [0, 2]])
    3.0
    >>> objective([[1, 0], [0, 1]], [[3, -1], [0, 2]], tau=0.5)
    0.75
    """
    D = validate_dictionary(D)
    X = validate_samples(X, *D.shape)
    return compute_truncated_l1(X @ invert_transposed(D), validate_threshold(tau)) / len(X)


def nmse(D_hat: ArrayInput, D: ArrayInput) -> float:
    """Compute min ||D_hat J - D||² / ||D||² over signed permutations J, with unit atoms (WWY section 5.4).

    The paper counts a value below 0.01 as a recovery.

    Parameters
    ----------
    D_hat
        The estimate, of the same shape as D. It may be singular.
    D
        The true dictionary, N×K with K ≤ N and atoms in columns.

    Returns
    -------
    float
        From 0 to 2.

    Raises
    ------
    InputError
        If an entry is not a finite real number, an atom is zero, or the shapes differ.

    Examples
    --------
    >>> from numerics import nmse
    >>> nmse([[0, -2], [5, 0]], [[1, 0], [0, 1]])
    0.0
    >>> round(nmse([[1, 0.6], [0, 0.8]], [[1, 0], [0, 1]]), 12)
    0.2
    """
    D = validate_unit_atoms(D, normalize=True, tall=True)
    D_hat = validate_unit_atoms(D_hat, normalize=True, name="D_hat", tall=True)
    if D_hat.shape != D.shape:
        raise InputError("D_hat is {}×{}, but D is {}×{}".format(*D_hat.shape, *D.shape))
    cosines = D_hat.T @ D
    rows, columns = scipy.optimize.linear_sum_assignment(np.abs(cosines), maximize=True)
    # 2 - 2 cos would lose everything below 1e-16, so the atoms are subtracted.
    errors = D_hat[:, rows] * np.copysign(1, cosines[rows, columns]) - D[:, columns]
    return float(np.sum(errors**2) / D.shape[1])
