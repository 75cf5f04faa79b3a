"""The table of one sweep."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from numerics.runtime.atomic import replace_atomically
from numerics.sweeping.cells import RESERVED_COLUMNS, Cell, TrialOutput, TrialRow


@dataclass(frozen=True, eq=False)
class Sweep:
    """The table that `sweep` returns. Iterating gives one dict for each cell, in the grid's order.

    Attributes
    ----------
    columns : tuple of str
        The keys of each dict: the parameters, `repeat`, the trial's results, `status` ("ok" or "failed"),
        `error`, and `seconds` of processor time. A missing value is None.
    computed, failed : int
        The number of cells that ran in this call, and of those that failed.
    reused : int
        The number of cells that were loaded from the store.

    Examples
    --------
    >>> from numerics import sweep
    >>> table = sweep(lambda n, rng: {"square": n * n}, {"n": [2, 3]}, progress=False)
    >>> table.columns, [row["square"] for row in table]
    (('n', 'repeat', 'square', 'status', 'error', 'seconds'), [4, 9])
    """

    computed: int
    reused: int
    failed: int
    _rows: list[tuple[Cell, TrialOutput]] = field(repr=False)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        parameters = (name for cell, _ in self._rows for name in cell.parameters)
        results = (name for _, output in self._rows for name in output.values)
        return tuple(dict.fromkeys(chain(parameters, ["repeat"], results, RESERVED_COLUMNS)))

    def __len__(self) -> int:
        return self.computed + self.reused

    def __iter__(self) -> Iterator[TrialRow]:
        defaults = dict.fromkeys(self.columns)
        for cell, output in self._rows:
            info = cell.repeat, "failed" if output.error else "ok", output.error, output.seconds
            yield defaults | cell.parameters | output.values | dict(zip(RESERVED_COLUMNS, info, strict=True))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table as UTF-8. Text that a spreadsheet would run as a formula gets a leading `'`."""
        with (
            replace_atomically(path) as scratch_path,
            scratch_path.open("x", newline="", encoding="utf-8", errors="backslashreplace") as file,
        ):
            writer = csv.writer(file)
            writer.writerow(map(_escape_formula, self.columns))
            writer.writerows(map(_escape_formula, row.values()) for row in self)


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value
