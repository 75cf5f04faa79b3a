"""Validation of samples and dictionaries, done once at the public interface."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from numerics.data.blocks import Blocks
from numerics.data.linalg import update_qr_factor
from numerics.data.precision import Precision, infer_precision
from theory.core.arrays import Array, ArrayInput, Floats
from theory.core.errors import InputError
from theory.core.validation import validate_array, validate_real_array
from theory.dictionaries.atoms import require_full_rank, validate_unit_atoms

MAX_COLUMNS = 4096
MAX_ENTRIES = 1_000_000_000

_LAYOUT_HINT = "Samples go in rows: if yours are in columns, pass X.T, or use --transpose on the command line"


@dataclass(frozen=True, eq=False)
class Data:
    """Validated samples: X = `scale` * `values`.

    `stored` is X as it was given, in any real dtype, and is never written to. `values` is a float64 copy,
    made on first use, whose largest magnitude is in [1, 2), so that its squares neither overflow nor
    underflow. `blocks` yields its rows without that copy. `scale` is a power of two, so nothing is
    rounded. `precision` is in the units of `values`, and `gram` is valuesᵀ values.
    """

    stored: Array
    scale: float
    precision: Precision

    def _scale_rows(self, rows: slice) -> Floats:
        return np.divide(self.stored[rows], self.scale, dtype=np.float64, order="C")

    @cached_property
    def values(self) -> Floats:
        return self._scale_rows(slice(None))

    @cached_property
    def blocks(self) -> Blocks[Floats]:
        return Blocks.from_rows(len(self.stored), self.stored.shape[1], self._scale_rows)

    @cached_property
    def gram(self) -> Floats:
        return np.asarray(sum(block.T @ block for block in self.blocks))


def validate_dictionary(D: ArrayInput, K: int | None = None, *, name: str = "D", tall: bool = True) -> Floats:
    """Return D with unit atoms. It must have full column rank, and be square unless `tall`."""
    atoms = validate_unit_atoms(D, K, normalize=True, name=name, tall=tall)
    require_full_rank(atoms, name)
    return atoms


def validate_samples(X: ArrayInput, N: int | None = None, K: int | None = None) -> Floats:
    """Return X as finite float64 samples in rows, of any count and rank. It may share memory with X.

    N×K is the shape of a dictionary that X must fit; K is N by default.
    """
    return _validate_finite_samples(X, N, K)[0].astype(np.float64, copy=False)


def _validate_finite_samples(X: ArrayInput, N: int | None, K: int | None) -> tuple[Array, float]:
    """Return X, uncopied if its dtype is real, and its largest magnitude."""
    array = validate_array("X", X, 2)
    n, column_count = array.shape
    if N is not None and column_count != N:
        hint = f". {_LAYOUT_HINT}" if n == N else ""
        raise InputError(f"X is {n}×{column_count}, but the dictionary is {N}×{K or N}{hint}")
    if not 2 <= column_count <= MAX_COLUMNS:
        hint = f". {_LAYOUT_HINT}" if n < column_count else ""
        raise InputError(f"X is {n}×{column_count}; it must have from 2 to {MAX_COLUMNS:,} columns{hint}")
    if array.size > MAX_ENTRIES:
        raise InputError(f"X is {n:,}×{column_count:,}; the limit is {MAX_ENTRIES:,} entries")
    if not np.can_cast(array.dtype, np.float64):
        array = validate_real_array("X", array, 2)
    largest = max(float(array.max()), -float(array.min()))
    if not math.isfinite(largest):
        validate_real_array("X", array, 2)  # raises, with the index of the entry
    return array, largest


def validate_data(X: ArrayInput, N: int | None = None, K: int | None = None) -> Data:
    """Validate samples in rows, which must span K dimensions by more than their rounding error.

    N×K is the shape of a dictionary that X must fit. By default both are the number of columns.

    >>> data = validate_data([[4, 0], [0, 6], [2, 2]])
    >>> data.scale, data.values[1].tolist(), data.precision.name
    (4.0, [0.0, 1.5], 'steps of 2')
    """
    matrix, largest = _validate_finite_samples(X, N, K)
    n, N = matrix.shape
    K = K or N
    if n < K:
        raise InputError(f"X has {n} rows of {N} columns: too few samples. {_LAYOUT_HINT}")
    scale = math.ldexp(1.0, math.frexp(largest)[1] - 1)
    precision = infer_precision(matrix, getattr(X, "quantization_step", None))
    data = Data(matrix, scale, replace(precision, absolute=precision.absolute / scale))
    for column in np.flatnonzero(data.gram.diagonal() == 0):
        if K == N and not matrix[:, column].any():
            labels = getattr(X, "columns", None)
            label = "" if labels is None else f" ({str(labels[column])!r})"
            raise InputError(f"column {column + 1}{label} of X is all zero: remove it")
    rank = _compute_block_rank(data.blocks, data.gram, n, data.precision, K)
    if rank < K:
        raise InputError(
            f"X has rank {rank} of {N} at its precision ({precision.name}), so it cannot determine {K} "
            "atoms. Subtracting each row's mean lowers the rank, as does a linearly dependent column"
        )
    return data


def compute_rank(values: Floats, precision: Precision) -> int:
    """Count the singular values of an n×N array that rounding at `precision` cannot account for.

    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> centred = (X - X.mean(axis=1, keepdims=True)).round(5)
    >>> compute_rank(centred, infer_precision(centred))
    3
    """
    return _compute_block_rank([values], values.T @ values, len(values), precision, values.shape[1])


def _compute_block_rank(
    blocks: Iterable[Floats], gram: Floats, n: int, precision: Precision, required_rank: int
) -> int:
    """Return the rank, or `required_rank` if the Gram matrix shows that it is at least that."""
    precision = precision.drop_if_coarse()
    # Removing a large mean leaves errors well above the rounding of what remains.
    relative = max(precision.relative * (32 if precision.is_binary else 1), 1e-14)
    relative = min(relative, max(precision.relative, 1e-5))
    eigenvalues = np.linalg.eigvalsh(gram)
    if (
        eigenvalues[-required_rank]
        > (1e-12 + 4 * relative**2) * eigenvalues[-1] + 4 * n * precision.absolute**2
    ):
        return required_rank
    # Give every row, then every column, the same rounding error, so that large ones do not dominate.
    R, squares = np.empty((0, len(gram))), np.zeros(len(gram))
    for block in blocks:
        errors = relative * np.abs(block) + precision.absolute
        row_errors = np.maximum(errors.max(axis=1, keepdims=True), np.finfo(float).tiny)
        squares += ((errors / row_errors) ** 2).sum(axis=0)
        R = update_qr_factor(R, block / row_errors)
    return int(np.linalg.matrix_rank(R / np.maximum(np.sqrt(squares), 1e-100), tol=1.0))
