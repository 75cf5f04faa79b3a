"""Running a random trial over a grid of parameters: in parallel, reproducibly and resumably."""

import inspect
import os
import warnings
from collections.abc import Collection
from contextlib import closing
from functools import lru_cache

from numerics.runtime.progress import Progress
from numerics.sweeping.cells import (
    MAX_CELLS,
    Cell,
    CellRunner,
    ParameterGrid,
    Trial,
    TrialOutput,
    iterate_cells,
)
from numerics.sweeping.executors import run_cells_in_processes, run_cells_on_dask, run_cells_serially
from numerics.sweeping.fingerprint import compute_fingerprint
from numerics.sweeping.inputs import InputValidator
from numerics.sweeping.installation import compute_source_version, is_library_module
from numerics.sweeping.store import open_store
from numerics.sweeping.table import Sweep
from theory.core.errors import InputError
from theory.core.validation import validate_integer

__all__ = ["Sweep", "sweep"]

MAX_JOBS = 1024


def sweep(
    trial: Trial,
    grid: ParameterGrid,
    *,
    repeats: int = 1,
    seed: int = 0,
    paired: Collection[str] = (),
    store: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool | str = True,
) -> Sweep:
    """Call `trial(**parameters, rng=rng)`, which returns a dict, `repeats` times at each point of `grid`.

    Parameters
    ----------
    trial : callable
        One call of it is a cell. Its parameters and results are numbers, strings, booleans or None. A cell
        whose trial raises is recorded as failed.
    grid : dict of lists, or iterable of dicts
        The points: all combinations of the lists, or one for each dict. At most 10 million cells.
    repeats : int, optional
        The number of cells at each point.
    seed : int, optional
        A cell's `rng` depends only on this, its parameters and its repeat. Neither the rest of the grid nor
        the process that runs it changes its numbers.
    paired : collection of str, optional
        Parameters that do not change `rng`, so that methods can be compared on the same problems.
    store : str or path, optional
        The file in which each cell is saved as it finishes. A saved cell is reused while the trial's code,
        the files that it reads and the installed packages stay the same.
    jobs : int, optional
        The number of processes, each with one BLAS thread.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead of `jobs`.
    progress : bool or str, optional
        The label of the line on stderr that shows the remaining time, or False for none.

    Returns
    -------
    Sweep
        The table, with one row for each cell.

    Raises
    ------
    InputError
        If the grid is empty, too large or repeats a point, if the trial cannot take its parameters, or if
        `store` is some other kind of file.

    Examples
    --------
    >>> from numerics import sweep
    >>> def mean_of_draws(n, rng):
    ...     return {"mean": rng.random(n).mean()}
    >>> table = sweep(mean_of_draws, {"n": [10, 1000]}, repeats=2, progress=False)
    >>> [(row["n"], row["repeat"], row["status"]) for row in table]
    [(10, 0, 'ok'), (10, 1, 'ok'), (1000, 0, 'ok'), (1000, 1, 'ok')]
    """
    repeats = validate_integer("repeats", repeats, 1, MAX_CELLS)
    seed = validate_integer("seed", seed, 0, 2**128)
    jobs = validate_integer("jobs", jobs, 1, MAX_JOBS)
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler):
        raise InputError(f"scheduler must be an address such as tcp://127.0.0.1:8786; got {scheduler!r}")
    paired = (paired,) if isinstance(paired, str) else tuple(sorted(paired))
    runner = CellRunner(trial, seed, paired, compute_source_version(), records_inputs=store is not None)
    context = seed, paired, runner.version, compute_fingerprint(trial)
    check_names = lru_cache(lambda *names: _check_parameter_names(runner, names))

    cells: dict[str, Cell] = {}
    for cell in iterate_cells(grid, repeats):
        check_names(*cell.parameters)
        if cells.setdefault(cell.compute_digest(*context), cell) is not cell:
            raise InputError(f"the grid has the point {cell.parameters} twice; use repeats for more trials")
    if not cells:
        raise InputError("the grid is empty")

    with open_store(store) as cell_store:
        validator = InputValidator(cell_store.load_record)
        outputs = {key: output for key in cells if (output := cell_store.load_output(key, validator))}
        reused_count, failed_count = len(outputs), 0
        meter, label = Progress(len(cells), reused_count), progress if isinstance(progress, str) else "sweep"

        def print_progress() -> None:
            if progress:
                text = f"{label}: {len(outputs):,} of {len(cells):,} cells"
                text += f", {reused_count:,} from the store" if reused_count else ""
                text += f", {failed_count:,} failed" if failed_count else ""
                meter.print_estimate(len(outputs), text)

        print_progress()
        # Hash order mixes fast cells with slow ones, so the rate so far predicts the remaining time.
        pending = (cells[key] for key in sorted(cells.keys() - outputs.keys()))
        if scheduler and reused_count < len(cells):
            completed = run_cells_on_dask(runner, pending, scheduler)
        elif jobs > 1:
            completed = run_cells_in_processes(runner, pending, jobs)
        else:
            completed = run_cells_serially(runner, pending)
        with closing(completed):
            for cell, worker_output in completed:
                key = cell.compute_digest(*context)
                outputs[key] = output = _reject_outdated_code(worker_output, validator)
                cell_store.save_output(key, cell, output)
                failed_count += output.error is not None
                print_progress()
    rows = [(cell, outputs[key]) for key, cell in cells.items()]
    return Sweep(len(cells) - reused_count, reused_count, failed_count, rows)


def _reject_outdated_code(output: TrialOutput, validator: InputValidator) -> TrialOutput:
    """Return `output`, or a failure if its worker ran another version of the user's code."""
    for name, is_edited in validator.find_code_mismatches(output.code_versions):
        modules = sorted({reference.partition(":")[0] for reference in name.split()})
        names = ", ".join([module for module in modules if not is_library_module(module)] or modules)
        if is_edited:
            error = (
                f"the worker and the caller hold different versions of {names}, or of a module imported "
                "there; restart whichever was started before the edit"
            )
            return TrialOutput(error=error, record=output.record)
        warnings.warn(
            f"global variables of {names} differ between a worker and the caller. The cells used the "
            "worker's values, and are not reused with the caller's",
            stacklevel=3,
        )
    return output


def _check_parameter_names(runner: CellRunner, names: tuple[str, ...]) -> None:
    """Raise InputError for `names` that would make every cell fail, or silently leave cells unpaired."""
    try:
        inspect.signature(runner.trial, follow_wrapped=False).bind(**dict.fromkeys([*names, "rng"]))
    except TypeError as error:
        raise InputError(f"the trial cannot be called with {', '.join([*names, 'rng'])}: {error}") from None
    for name in set(runner.paired).difference(names):
        raise InputError(f"paired names {name!r}, which is not a parameter of the grid")
