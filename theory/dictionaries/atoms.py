"""Validation of dictionaries, and the constant-collinearity family."""

from fractions import Fraction
from typing import Any

import numpy as np

from theory.core.arrays import Array, Floats, NumberInput
from theory.core.errors import InputError
from theory.core.validation import (
    MAX_ATOMS,
    validate_array,
    validate_integer,
    validate_number,
    validate_real_array,
    validate_square_matrix,
)

UNIT_TOLERANCE = 1e-5
"""The maximum deviation of an atom's length from 1. A unit atom written with six digits satisfies it."""


def _validate_tall_matrix(name: str, D: object, K: int | None) -> Floats:
    N, atom_count = (array := validate_array(name, D, 2)).shape
    if atom_count == N:
        return validate_square_matrix(name, array, K)
    prefix = f"{name} is {N}×{atom_count}"
    if atom_count > N:
        raise InputError(
            f"{prefix}, so it has more atoms (columns) than dimensions (rows), which the theory does not "
            f"cover. If its atoms are in rows, pass {name}.T, or use --transpose-dictionary on the "
            "command line"
        )
    if K is not None and atom_count != K:
        raise InputError(f"{prefix}, so it has {atom_count} atoms, but K = {K}")
    if not 2 <= atom_count <= MAX_ATOMS:
        raise InputError(f"{prefix}; K, its number of columns, must be from 2 to {MAX_ATOMS:,}")
    return validate_real_array(name, array, 2)


def validate_unit_atoms(
    D: object, K: int | None = None, *, normalize: bool, name: str = "D", tall: bool = False
) -> Floats:
    """Return a copy of D with unit columns. D is K×K, or N×K with K <= N if `tall`.

    Columns of other lengths are rejected unless `normalize`. Unit rows without unit columns are always
    rejected, because they indicate that the atoms are in the rows. `require_full_rank` checks the rank.
    """
    matrix = _validate_tall_matrix(name, D, K) if tall else validate_square_matrix(name, D, K)
    max_abs = np.abs(matrix).max(axis=0)
    if not max_abs.all():
        require_full_rank(matrix, name)
    scaled = matrix / max_abs
    lengths = np.linalg.norm(scaled, axis=0)
    errors = np.abs(lengths * max_abs - 1)
    if errors.max() > UNIT_TOLERANCE:
        if max_abs.max() < 2 and np.abs(np.linalg.norm(matrix, axis=1) - 1).max() <= UNIT_TOLERANCE:
            raise InputError(
                f"{name} has unit rows but not unit columns, like scikit-learn's components_. Atoms go in "
                f"columns: pass {name}.T, or use --transpose-dictionary on the command line"
            )
        if not normalize:
            k = int(errors.argmax())
            raise InputError(
                f"column {k + 1} of {name} has length {lengths[k] * max_abs[k]:.6g}, not 1, and the lengths "
                "of atoms change the model. To rescale them pass normalize=True, or --normalize on the "
                "command line"
            )
    return np.ascontiguousarray(scaled / lengths)


def require_full_rank(D: Floats, name: str = "D") -> None:
    """Raise InputError if the columns of D are linearly dependent to working precision."""
    if (rank := int(np.linalg.matrix_rank(D))) < D.shape[1]:
        raise InputError(f"{name} is singular: it has rank {rank} of {D.shape[1]}")


def validate_collinearity(K: object, mu: object) -> tuple[int, Any]:
    """Return K and an exact mu for which a dictionary of constant collinearity exists."""
    atom_count = validate_integer("K", K, 2, MAX_ATOMS)
    return atom_count, validate_number("mu", mu, Fraction(-1, atom_count - 1), 1)


def constant_collinearity(K: int, mu: NumberInput) -> Floats:
    """Return the symmetric root of (1 - mu) I + mu 11ᵀ, whose atoms all have inner product mu.

    Parameters
    ----------
    K : int
        The number of atoms.
    mu : number
        The inner product of any two atoms, in (-1/(K-1), 1).

    Returns
    -------
    ndarray
        K×K floats, with unit atoms in its columns.

    Raises
    ------
    InputError
        If K or mu is out of range.

    Examples
    --------
    >>> from theory import constant_collinearity
    >>> D = constant_collinearity(3, 0.5)
    >>> (D.T @ D).round(12)[0].tolist()
    [1.0, 0.5, 0.5]
    """
    K, exact_mu = validate_collinearity(K, mu)
    repeated_root, simple_root = np.sqrt([float(1 - exact_mu), float(1 + exact_mu * (K - 1))])
    return np.asarray(repeated_root * np.eye(K) + (simple_root - repeated_root) / K)


def constant_gram(K: int, mu: NumberInput) -> Array:
    """Return the Gram matrix (1 - mu) I + mu 11ᵀ exactly, for `identifiability(model, gram=...)`.

    Parameters
    ----------
    K : int
        The number of atoms.
    mu : number
        The inner product of any two atoms, in (-1/(K-1), 1).

    Returns
    -------
    ndarray
        K×K exact numbers.

    Raises
    ------
    InputError
        If K or mu is out of range.

    Examples
    --------
    >>> from theory import constant_gram
    >>> constant_gram(2, "1/5")[0].tolist()
    [1, Fraction(1, 5)]
    """
    K, exact_mu = validate_collinearity(K, mu)
    M = np.full((K, K), exact_mu, dtype=object)
    np.fill_diagonal(M, 1)
    return M
