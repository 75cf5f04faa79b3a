"""The options and the result types of the reader."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from numerics.data.validation import MAX_ENTRIES
from theory.core.arrays import Array
from theory.core.errors import InputError

MAX_BYTES = 8 * 2**30


class Shape(Enum):
    """The expected kind of array. It determines which rows and columns are checked for anomalies.

    Attributes
    ----------
    VECTOR, SQUARE, MATRIX
        One row or column; a dictionary or Gram matrix, which need not be square; data.

    Examples
    --------
    >>> from verify.files import Shape
    >>> Shape.SQUARE.value
    'square matrix'
    """

    VECTOR = "vector"
    SQUARE = "square matrix"
    MATRIX = "matrix"


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of a file.

    Attributes
    ----------
    path : Path
        The file.
    values : ndarray
        The numbers, in the type in which they were stored.
    names, row_names : sequence of str, or None
        The names of the columns and of the rows, if the file has them.
    notes : sequence of str
        What was selected and what was skipped.
    quantization_step : float or None
        The spacing of the values, if the file stores them as scaled integers.

    Examples
    --------
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from verify.files import Table
    >>> Table(Path("x.csv"), np.eye(2), None, ["transposed"]).summary
    'Read x.csv: 2×2; transposed'
    """

    path: Path
    values: Array = field(repr=False)
    names: Sequence[str] | None
    notes: Sequence[str]
    row_names: Sequence[str] | None = field(default=None, repr=False)
    quantization_step: float | None = None

    @property
    def summary(self) -> str:
        """One line on what was read."""
        size = "×".join(map(str, self.values.shape)) + " entries" * (self.values.ndim == 1)
        return "; ".join([f"Read {self.path}: {size}", *self.notes])

    @property
    def named(self) -> ArrayLike:
        """`values` with their `quantization_step`, and with `columns` like a data frame's, for messages."""
        step = self.quantization_step
        return _Frame(self.values, self.names, step) if self.names or step else self.values


@dataclass(frozen=True, eq=False)
class _Frame:
    values: Array
    columns: Sequence[str] | None
    quantization_step: float | None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)


class Limits(NamedTuple):
    """The largest table that the caller accepts. A larger one is rejected before it is loaded.

    Attributes
    ----------
    rows, columns, entries : int
        The maximum counts. `rows` and `columns` are swapped for a file that is read transposed.
    single_column_rows : int
        The maximum number of rows if there is only one column, which cannot be used as data.

    Examples
    --------
    >>> from verify.files import Limits
    >>> Limits(columns=4096).entries
    1000000000
    """

    rows: int = MAX_ENTRIES
    columns: int = MAX_ENTRIES
    entries: int = MAX_ENTRIES
    single_column_rows: int = MAX_ENTRIES

    def require_shape(self, shape: Sequence[int]) -> None:
        """Raise InputError if a table of at least this shape exceeds a limit."""
        rows, columns = (*shape, 1, 1)[:2]
        for name, count, limit in [
            ("entries", math.prod(shape), self.entries),
            ("columns", columns, self.columns),
            ("rows", rows, self.rows),
            ("rows, but only one column", rows if columns == 1 else 0, self.single_column_rows),
        ]:
            if count > limit:
                raise InputError(f"it has at least {count:,} {name}; the limit is {limit:,}")


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read` that the formats need. `name` selects a variable or sheet."""

    shape: Shape = Shape.MATRIX
    exact: bool = False
    name: str | None = None
    columns: str | None = None
    skip_rows: str | None = None
    limits: Limits = field(default_factory=Limits)

    def check_selected_shape(self, shape: Sequence[int], names: Sequence[str] | None = None) -> None:
        """Raise InputError if the selected part of an array of this shape exceeds the limits."""
        Limits().require_shape(shape)
        rows, columns = (*shape, 1, 1)[:2]
        rows = max(0, rows - sum(map(len, self.parse_skip_rows(rows))))
        columns = len(self.parse_columns(columns, names) or range(columns))
        self.limits.require_shape((rows, columns, *shape[2:]))

    def wrap_loader(self, shape: Sequence[int], load_array: Callable[[], Any], kind: str = "f") -> Variable:
        """Return a variable that checks `shape` before it loads a dense or sparse array of dtype `kind`."""

        def load_checked_array() -> Block:
            self.check_selected_shape(shape)
            if isinstance(array := load_array(), Block):
                return array
            if hasattr(array, "check_format"):  # `toarray` trusts a sparse matrix's indices
                array.check_format(full_check=True)
            return Block(array.toarray() if hasattr(array, "nnz") else array)

        return Variable(load_checked_array, kind in "biufc" and math.prod(shape) > 1)

    def parse_columns(self, column_count: int, names: Sequence[str | None] | None) -> list[int] | None:
        """Return the 0-based indices that the option `columns` selects, or None for all."""
        if self.columns in (None, "all"):
            return None
        indices: list[int] = []
        for entry in map(str.strip, str(self.columns).split(",")):
            if span := _parse_span(entry, column_count):
                indices += span
            elif names and names.count(entry) == 1:
                indices.append(names.index(entry))
            else:
                hint = (
                    f", or one of the names {format_list([repr(n) for n in names if n], 12)}" if names else ""
                )
                raise InputError(f"{entry!r} is not one column: give a number from 1 to {column_count}{hint}")
        if len(set(indices)) < len(indices):
            raise InputError(f"the columns {self.columns} name one column twice")
        return indices

    def parse_skip_rows(self, row_count: int = sys.maxsize) -> list[range]:
        """Return the 0-based ranges in the option `skip_rows`."""
        entries = [] if self.skip_rows in (None, "none") else str(self.skip_rows).split(",")
        if not all(spans := [_parse_span(entry.strip(), row_count) for entry in entries]):
            raise InputError(f"--skip-rows must be rows of the file, such as 1-3,57; got {self.skip_rows!r}")
        return spans


def _parse_span(text: str, size: int) -> range:
    """Parse "3", "3-5" or "3-" into 0-based indices; empty if `text` is invalid or exceeds `size`."""
    if not (match := re.fullmatch(r"([1-9]\d{0,17})(-(\d{0,18}))?", text)):
        return range(0)
    stop = int((match[3] or size) if match[2] else match[1])
    return range(int(match[1]) - 1, stop if stop <= size else 0)


@dataclass(frozen=True)
class Block:
    """The numbers that a format's loader returns. Each pair is indexed by axis: rows, then columns.

    `positions` are 1-based, in the file. `ambiguities` maps an index to the reason that it may not be data.
    """

    values: Array
    notes: Sequence[str] = ()
    names: tuple[Sequence[str] | None, Sequence[str] | None] = (None, None)
    positions: tuple[Sequence[int], Sequence[int]] | None = None
    ambiguities: tuple[Mapping[int, str], Mapping[int, str]] = ({}, {})
    quantization_step: float | None = None


class Variable(NamedTuple):
    """A variable or sheet that is not loaded yet. Only a candidate is read without being named."""

    load: Callable[[], Block]
    is_candidate: bool = True


NON_NUMERIC = Variable(lambda: Block(np.array(None)), False)

type Variables = dict[str, Variable]
"""The variables of a file, by name. A single unnamed variable has the key ""."""


def format_list(items: Sequence[object], limit: int = 3) -> str:
    """Format `items` as in "1, 2, 3 and 7 more"."""
    return ", ".join(map(str, items[:limit])) + f" and {len(items) - limit:,} more" * (len(items) > limit)


def format_spans(numbers: Iterable[int]) -> str:
    """Format `numbers` as in "2-5,7"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
