"""Running cells serially, in worker processes or on a Dask cluster, always with one BLAS thread."""

import itertools
import os
import threading
import uuid
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, lru_cache
from importlib.util import find_spec

from numerics.runtime import processes
from numerics.runtime.native_threads import limit_native_threads
from numerics.sweeping.cells import Cell, CellRunner, TrialOutput
from theory.core import IMPORT_TIME
from theory.core.errors import InputError, format_install_command

type CellOutputs = Generator[tuple[Cell, TrialOutput]]
"""Cells with their outputs, in order of completion."""

CRASH_OUTPUT = TrialOutput(error="the process that ran this cell died")
MAX_SWEEPS_PER_WORKER = 8
"""A Dask worker caches the trials and recorders of this many sweeps."""

_DASK_WORKER_LOCK = threading.Lock()
_PERMANENT_CONTEXTS = ExitStack()


def run_cells_serially(runner: CellRunner, cells: Iterator[Cell]) -> CellOutputs:
    with limit_native_threads():
        for cell in cells:
            yield cell, runner.run_cell(cell)


def run_cells_in_processes(runner: CellRunner, cells: Iterator[Cell], jobs: int) -> CellOutputs:
    runner = replace(runner, is_remote=not processes.CAN_FORK)
    attempts = processes.run_in_workers(lambda cell: [_run_cell_in_worker(runner, cell)], cells, jobs)
    with closing(attempts):
        for attempt in attempts:
            yield attempt.task, attempt.outputs[0] if attempt.outputs else CRASH_OUTPUT


def run_cells_on_dask(runner: CellRunner, cells: Iterator[Cell], address: str) -> CellOutputs:
    """Submit `cells` to the scheduler at `address`, which itself retries the cells of a crashed worker."""
    if find_spec("distributed") is None:
        command = format_install_command("dask[distributed]")
        raise InputError(f"a scheduler needs Dask. Install it with: {command}")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to a Dask scheduler at {address}: {error}") from error
    with client:
        sweep_id, caller_id = uuid.uuid4(), _get_process_id()
        cells_by_future: dict[object, Cell] = {}
        completed_futures = as_completed(loop=client.loop)
        for completed_count in itertools.count():
            # Only a few cells for each thread are in the cluster at once, however large the grid.
            if completed_count % 64 == 0:
                max_pending = 16 + 4 * sum(client.nthreads().values())
            for cell in itertools.islice(cells, max(0, max_pending - len(cells_by_future))):
                future = client.submit(_run_dask_task, runner, cell, sweep_id, caller_id, pure=False)
                cells_by_future[future] = cell
                completed_futures.add(future)
            if not cells_by_future:
                return
            if (future := next(completed_futures)).cancelled():
                raise ConnectionError(f"the Dask scheduler at {address} was lost; saved cells are kept")
            try:
                output = future.result()
            except Exception as error:
                output = (
                    CRASH_OUTPUT if isinstance(error, KilledWorker) else TrialOutput.from_exception(error)
                )
            yield cells_by_future.pop(future), output


def _run_dask_task(runner: CellRunner, cell: Cell, sweep_id: uuid.UUID, caller_id: object) -> TrialOutput:
    """Run `cell` with the first copy of `runner` that this worker received, so a sweep has one recorder."""
    with _DASK_WORKER_LOCK:
        if not (slot := _get_runner_slot(sweep_id)):
            slot.append(replace(runner, is_remote=caller_id != _get_process_id()))
        runner = slot[0]
        runner.ensure_recorder()
    if runner.is_remote:
        return _run_cell_in_worker(runner, cell)
    with limit_native_threads():  # the worker is a thread of the caller's process
        return runner.run_cell(cell)


def _get_process_id() -> tuple[int, float]:
    """Return a value that differs between any two processes, also on two machines."""
    return os.getpid(), IMPORT_TIME


@lru_cache(MAX_SWEEPS_PER_WORKER)
def _get_runner_slot(_sweep_id: uuid.UUID) -> list[CellRunner]:
    return []


def _run_cell_in_worker(runner: CellRunner, cell: Cell) -> TrialOutput:
    _set_permanent_thread_limit(os.getpid(), threading.get_ident())
    return runner.run_cell(cell)


@cache  # finding the thread pools takes milliseconds, so each thread of a worker does it once
def _set_permanent_thread_limit(_process_id: int, _thread_id: int) -> None:
    _PERMANENT_CONTEXTS.enter_context(limit_native_threads())
