"""Refining an approximate dictionary to the one under which noiseless data have exact zeros.

Each row of inv(D) is the normal of a hyperplane that contains all the samples without that atom, so the
dictionary is exact once each of those hyperplanes has been refitted.
"""

import numpy as np

from numerics.data.coefficients import Coefficients
from numerics.data.linalg import drop_zero_rows, normalize_columns
from numerics.data.precision import FLOAT64, Precision
from numerics.zeros.duplicates import find_independent_samples
from numerics.zeros.hyperplanes import fit_exact_normals
from numerics.zeros.identification import has_robust_span
from theory.core.arrays import Floats

INITIAL_WIDTHS = (0.5, 0.05, 0.005)
"""Initial widths of the refit. A large one has a wider basin, but can miss the zeros when they are few."""


def polish_dictionary(
    D: Floats, X: Floats, precision: Precision = FLOAT64, *, width: float | None = None
) -> Floats | None:
    """Return the exact dictionary near D, in the same order and signs, or None if X has no zeros near it.

    D is N×K, of full rank with unit atoms. X and `precision` are the `values` and `precision` of validated
    data. If D is known to be close, a `width` of about 100 times its error saves most of the work. It is
    tried before the default widths.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3)) * (rng.random((200, 3)) < 0.5)
    >>> rough = np.eye(3) + 0.02 * rng.normal(size=(3, 3))
    >>> bool(np.abs(polish_dictionary(rough, X) - np.eye(3)).max() < 1e-14)
    True
    >>> polish_dictionary(rough, X + 1e-4 * rng.normal(size=X.shape)) is None
    True
    """
    return _refit_atoms(D, drop_zero_rows(X), precision, D.shape[1], width)


def polish_affine(
    D: Floats, mean: Floats, X: Floats, precision: Precision = FLOAT64, *, width: float | None = None
) -> tuple[Floats, Floats] | None:
    """Polish the dictionary and the mean of samples x = mean + D a. Return both, or None.

    >>> rng = np.random.default_rng(0)
    >>> X = 5 + rng.normal(size=(200, 3)) * (rng.random((200, 3)) < 0.5)
    >>> polish_affine(np.eye(3), np.full(3, 5.01), X)[1].round(12).tolist()
    [5.0, 5.0, 5.0]
    """
    # The mean is one more atom, whose coefficient is the same in every sample and has no zeros to refit.
    (N, K), rms = D.shape, float(np.sqrt(np.mean(X * X)))
    atoms = normalize_columns(np.block([[D, mean[:, None]], [np.zeros(K), rms]]))
    polished = _refit_atoms(atoms, np.column_stack([X, np.full(len(X), rms)]), precision, K, width)
    return None if polished is None else (polished[:N, :K], polished[:N, K] * (rms / polished[N, K]))


def _refit_atoms(
    D: Floats, X: Floats, precision: Precision, count: int, width: float | None
) -> Floats | None:
    """Refit the hyperplanes of the first `count` atoms."""
    N, K = D.shape
    widths = INITIAL_WIDTHS if width is None else (width, *INITIAL_WIDTHS)
    # Values with few digits may be exact or rounded, so both are tried.
    for candidate in dict.fromkeys([precision.drop_if_coarse(), precision]):
        coefficients = Coefficients.from_samples(X, D, candidate)
        precise = coefficients.select_rows(coefficients.is_precise)
        normals = fit_exact_normals(precise, count, widths) if len(precise.beta) > K else None
        if normals is None:
            continue
        atoms = D
        if N > K:  # move the atoms into the span of the samples, which leaves the coefficients as they are
            errors, samples = precise.noise[:, None], X[coefficients.is_precise]
            atoms = np.asarray(np.linalg.lstsq(precise.beta / errors, samples / errors)[0].T)
        polished = normalize_columns(np.asarray(np.linalg.solve(normals.T, atoms.T).T))
        # A hyperplane that depends on any single sample is overfitted to it.
        coefficients = Coefficients.from_samples(X, polished, candidate)
        evidence = coefficients.select_rows(find_independent_samples(X, candidate, coefficients))
        if coefficients.can_reproduce(X) and has_robust_span(evidence, np.ones(count)):
            return polished
    return None
