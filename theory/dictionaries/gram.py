"""The Gram matrix of a dictionary, with a bound on its rounding error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from theory.core.arrays import Floats
from theory.core.entries import Entries
from theory.core.errors import InputError
from theory.core.validation import EPS, format_index, validate_square_array
from theory.dictionaries.atoms import (
    UNIT_TOLERANCE,
    constant_collinearity,
    require_full_rank,
    validate_unit_atoms,
)

MAX_EXACT_GRAM_COST = 40**3
"""The maximum N K² at which the Gram matrix of an exact N×K dictionary is computed exactly."""


@dataclass(frozen=True)
class Geometry:
    """M = DᵀD for unit atoms. `entry_error` bounds the error of its entries; `max_eigenvalue` is ||D||₂².

    For constant collinearity M stores only its first row, so that the cost need not grow like K².
    """

    M: Entries
    entry_error: float
    max_eigenvalue: float
    D: Floats | None

    @classmethod
    def from_input(cls, D: object, gram: object, K: int | None, *, normalize: bool) -> Geometry:
        if (D is None) == (gram is None):
            raise InputError("give exactly one of the dictionary D and its Gram matrix, gram")
        if isinstance(gram, Geometry):
            return gram
        return cls._from_gram(gram, K) if D is None else cls._from_dictionary(D, K, normalize)

    @classmethod
    def from_collinearity(cls, K: int, mu: Any) -> Geometry:
        """Return (1 - mu) I + mu 11ᵀ for a validated mu. It is exact unless mu is a float."""
        M = Entries.from_input("mu", np.array([[1, *[mu] * (K - 1)]], dtype=object), 2)
        return cls(M, 0.0 if M.is_exact else EPS, float(max(1 + mu * (K - 1), 1 - mu)), None)

    @classmethod
    def _from_dictionary(cls, D: object, K: int | None, normalize: bool) -> Geometry:
        atoms = validate_unit_atoms(D, K, normalize=normalize, tall=True)
        (N, K), M = atoms.shape, atoms.T @ atoms
        np.fill_diagonal(M, 1)
        spectrum = np.linalg.eigvalsh(M)
        if spectrum[0] < 10 * N * EPS * spectrum[-1]:  # forming M squares the condition number, so test D
            require_full_rank(atoms)
        if N * K * K <= MAX_EXACT_GRAM_COST and (entries := Entries.from_input("D", D, 2)).is_exact:
            return cls(_compute_exact_gram(entries), 0.0, float(spectrum[-1]), atoms)
        return cls(Entries(M, M, None, is_exact=False), (N + 4) * EPS, float(spectrum[-1]), atoms)

    @classmethod
    def _from_gram(cls, gram: object, K: int | None) -> Geometry:
        M = Entries.from_input("gram", validate_square_array("gram", gram, K), 2)
        asymmetry = np.abs(M.floats - M.floats.T)
        if len(indices := np.argwhere(M.codes != M.codes.T if M.is_exact else asymmetry > 1e-12)):
            raise InputError(f"gram must be symmetric; it is not at {format_index(indices[0])}")
        diagonal_errors = np.abs(np.diag(M.floats) - 1)
        k = int(diagonal_errors.argmax())
        if diagonal_errors[k] > 2 * UNIT_TOLERANCE:
            index = format_index((k, k))
            raise InputError(f"gram must have ones on its diagonal; it has {M.floats[k, k]:.9g} at {index}")
        spectrum = np.linalg.eigvalsh(M.floats)
        if (rank := int((spectrum > len(spectrum) * EPS * spectrum[-1]).sum())) < len(spectrum):
            raise InputError(
                f"gram must be positive definite; it has {rank} of {len(spectrum)} eigenvalues above zero, "
                f"and the smallest is {spectrum[0]:.3g}"
            )
        is_exact = M.is_exact and all(M.get_exact_entry(j, j) == 1 for j in range(len(spectrum)))
        entry_error = float(asymmetry.max() + diagonal_errors[k]) + (0.0 if is_exact else EPS)
        return cls(M, entry_error, float(spectrum[-1]), None)

    @property
    def K(self) -> int:
        return int(self.M.floats.shape[1])

    def expand_gram(self) -> Entries:
        """Return M with all K rows."""
        if len(self.M.floats) == self.K:
            return self.M
        floats, codes = (np.where(np.eye(self.K), M[0, 0], M[0, 1]) for M in (self.M.floats, self.M.codes))
        return replace(self.M, floats=floats, codes=codes)

    def to_dictionary(self) -> Floats:
        """Return D, or the symmetric root of M if only M was given."""
        if self.D is not None:
            return self.D
        if len(self.M.floats) == 1:
            return constant_collinearity(self.K, self.M.get_exact_entry(0, 1))
        values, vectors = np.linalg.eigh(self.M.floats)
        return np.asarray((vectors * np.sqrt(values)) @ vectors.T)


def _compute_exact_gram(D: Entries) -> Entries:
    import sympy

    atoms, K = D.to_sympy_matrix(), D.floats.shape[1]
    products = (atoms.T * atoms).expand()
    M = sympy.Matrix(K, K, lambda i, j: products[i, j] / sympy.sqrt(products[i, i] * products[j, j]))
    return Entries.from_input("gram", np.array(M), 2)
