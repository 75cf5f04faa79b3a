"""Iteration over tall arrays in blocks of rows, so that memory does not grow with the row count."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from theory.core.arrays import Floats

BLOCK_ENTRIES = 2**19
MAX_CACHED_ENTRIES = 2**23
"""The blocks of a table with at most this many entries are computed once and cached."""


class Blocks[T]:
    """A re-iterable sequence. Unless `cache` is set, each pass calls `make_iterator` again.

    >>> squares = Blocks(lambda: iter([1, 2, 3]), cache=False).map(lambda x: x * x)
    >>> list(squares), sum(squares)
    ([1, 4, 9], 14)
    """

    def __init__(self, make_iterator: Callable[[], Iterator[T]], *, cache: bool) -> None:
        self._make_iterator, self._cached = make_iterator, list(make_iterator()) if cache else None

    @classmethod
    def from_rows(cls, n: int, column_count: int, compute_block: Callable[[slice], T]) -> Blocks[T]:
        """Apply `compute_block` to consecutive slices of the n rows of a table."""
        size = max(BLOCK_ENTRIES // column_count, 2 * column_count)
        slices = [slice(start, start + size) for start in range(0, n, size)]
        return cls(lambda: map(compute_block, slices), cache=n * column_count <= MAX_CACHED_ENTRIES)

    def __iter__(self) -> Iterator[T]:
        return self._make_iterator() if self._cached is None else iter(self._cached)

    def map[U](self, function: Callable[[T], U]) -> Blocks[U]:
        """Apply `function` to each block. The results are cached if these blocks are."""
        return Blocks(lambda: map(function, self), cache=self._cached is not None)


def make_strided_slice(min_step: float, column_count: int) -> slice:
    """Return a slice whose step is at least `min_step` and is coprime to `column_count`.

    >>> make_strided_slice(0.3, 7).step, make_strided_slice(6.5, 7).step
    (1, 8)
    """
    step = max(math.ceil(min_step), 1)
    while math.gcd(step, column_count) > 1:
        step += 1
    return slice(None, None, step)


def subsample_rows(blocks: Blocks[Floats], max_entries: int) -> Floats:
    """Return evenly spaced rows with at most about `max_entries` entries. A block may be returned uncopied.

    >>> subsample_rows(Blocks.from_rows(14, 1, lambda rows: np.arange(14.0)[rows, None]), 2).tolist()
    [[0.0], [7.0]]
    """
    shapes = [block.shape for block in blocks]
    rows = make_strided_slice(sum(map(math.prod, shapes)) / max_entries, shapes[0][1])
    if len(shapes) == 1 and rows.step == 1:
        return next(iter(blocks))
    return np.concatenate([block[rows].copy() for block in blocks])
