"""The cells of a grid, their random streams, and running one of them."""

import hashlib
import itertools
import json
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from numerics.sweeping.hooks import trace_accesses
from numerics.sweeping.inputs import CodeVersion, InputRecord
from numerics.sweeping.installation import compute_source_version
from numerics.sweeping.recorder import InputRecorder
from theory.core.errors import InputError

type TrialRow = dict[str, Any]
type ParameterGrid = Mapping[str, object] | Iterable[Mapping[str, object]]
type Trial = Callable[..., Mapping[str, object]]

MAX_CELLS = 10_000_000
RESERVED_COLUMNS = ("repeat", "status", "error", "seconds")


@dataclass(frozen=True, slots=True)
class Cell:
    """One call of a trial."""

    parameters: TrialRow
    repeat: int

    def compute_digest(self, *context: object, exclude: Collection[str] = ()) -> str:
        """Return a SHA-256 hash of the cell and `context` that ignores the order of the parameters."""
        parameters = {name: value for name, value in self.parameters.items() if name not in exclude}
        text = json.dumps([parameters, self.repeat, *context], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class TrialOutput:
    """A trial's return value and processor time, or its error.

    `record` has the inputs that it used, and `code_versions` the code of a remote worker.
    """

    values: TrialRow = field(default_factory=dict)
    error: str | None = None
    seconds: float | None = None
    record: InputRecord | None = None
    code_versions: tuple[CodeVersion, ...] = ()

    @classmethod
    def from_exception(cls, error: BaseException) -> TrialOutput:
        return cls(error=f"{type(error).__name__}: {error}")


@dataclass
class CellRunner:
    """The state that a worker needs to run any cell of a sweep.

    `is_remote`: the worker imports the user's modules itself, so its code may differ from the caller's.
    """

    trial: Trial
    seed: int
    paired: tuple[str, ...]
    version: str
    records_inputs: bool
    is_remote: bool = False
    recorder: InputRecorder | None = None

    def ensure_recorder(self) -> InputRecorder | None:
        """Return this process's recorder, created at the first call, or None if the sweep needs none."""
        if not self.recorder and (self.records_inputs or self.is_remote):
            self.recorder = InputRecorder(self.trial, is_remote=self.is_remote)
        return self.recorder

    def run_cell(self, cell: Cell) -> TrialOutput:
        if not (recorder := self.ensure_recorder()):
            return self._call_trial(cell)
        with trace_accesses(recorder.record_access):
            output = self._call_trial(cell)
        record = recorder.build_input_record(has_failed=output.error is not None)
        return replace(output, record=record, code_versions=recorder.code_versions) if record else output

    def _call_trial(self, cell: Cell) -> TrialOutput:
        rng = np.random.default_rng(int(cell.compute_digest(self.seed, exclude=self.paired), 16))
        try:
            if compute_source_version() != self.version:
                raise RuntimeError(f"this worker has {compute_source_version()}, not {self.version}")
            start_time = time.thread_time()
            values = self.trial(**cell.parameters, rng=rng)
            seconds = time.thread_time() - start_time
            return TrialOutput(_validate_row("a trial's result", values, cell.parameters), None, seconds)
        except (Exception, SystemExit) as error:
            return TrialOutput.from_exception(error)


def iterate_cells(grid: ParameterGrid, repeats: int) -> Iterator[Cell]:
    """Yield the cells in the order of the table: the repeat varies fastest, and then the last parameter."""
    points: Iterable[object]
    if isinstance(grid, Mapping):
        axes = [_validate_axis(name, values) for name, values in grid.items()]
        _check_cell_count(math.prod(map(len, axes)) * repeats)
        points = (dict(zip(grid, values, strict=True)) for values in itertools.product(*axes))
    elif isinstance(grid, Iterable):
        points = grid
    else:
        raise InputError(f"grid must be a dict of lists or a list of dicts; got {grid!r}")
    for point_count, point in enumerate(points, 1):
        _check_cell_count(point_count * repeats)
        parameters = _validate_row("a point of the grid", point, ["rng"])
        yield from (Cell(parameters, repeat) for repeat in range(repeats))


def _validate_axis(parameter_name: str, values: Any) -> Collection[object]:
    """Return a parameter's values as a collection. A scalar or a string is one value."""
    if isinstance(values, str | bytes) or not np.iterable(values):
        return [values]
    if isinstance(values, Mapping):
        raise InputError(f"the values of {parameter_name!r} must be a list, not a dict")
    return values if isinstance(values, Collection) else list(values)


def _check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(f"the grid has at least {cell_count:,} cells; the limit is {MAX_CELLS:,}")


def _validate_row(label: str, entries: object, reserved_names: Collection[str]) -> TrialRow:
    """Return `entries` with Python scalars, which round-trip through the store, and valid column names."""
    if not isinstance(entries, Mapping):
        raise InputError(f"{label} must be a dict from names to values; got {type(entries).__name__}")
    row = {}
    for name, entry in entries.items():
        if not isinstance(name, str) or name in RESERVED_COLUMNS or name in reserved_names:
            raise InputError(f"{label} cannot use the name {name!r}: it is reserved, or is not a string")
        value = entry.item() if isinstance(entry, np.generic | np.ndarray) and entry.ndim == 0 else entry
        if not isinstance(value, str | int | float | None):
            raise InputError(
                f"{name} in {label} must be a real number, str, bool or None; got {type(entry).__name__}"
            )
        row[name] = value
    return row
