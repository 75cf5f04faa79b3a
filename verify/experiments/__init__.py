"""The papers' experiments, one to a module. Each has `run(context)`, which yields its results."""

import importlib
import traceback
from dataclasses import replace

from theory.core.errors import InputError
from verify.experiments.comparison import build_result
from verify.experiments.context import ExperimentContext
from verify.records import CheckResult, Outcome, Result

EXPERIMENT_NAMES = (
    "landscape",
    "running-time",
    "sensitivity",
    "sample-size",
    "recovery",
    "ranking",
    "learning-time",
    "boundaries",
    "phase-diagram",
    "random-dictionary",
    "truncation",
)
MAX_FAILURE_ROWS = 10


def run_experiment(name: str, context: ExperimentContext) -> list[Result]:
    """Run an experiment. Failed cells, or an exception, add one more result, whose verdict is "error"."""
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    context, results, errors = replace(context, rows=[]), [], []
    try:
        for result in module.run(context):
            results.append(result)
    except InputError, OSError:
        raise  # the output directory, the store or the scheduler would fail the other experiments too
    except Exception as error:
        trace = traceback.format_exc()
        errors.append(CheckResult("Analysis", Outcome.ERROR, None, repr(error), traceback=trace))
    if failed := [row for row in context.rows if row["error"]]:
        summary = f"{len(failed):,} of {len(context.rows):,} cells failed. No figure or rate counts them."
        rows = [{key: value for key, value in row.items() if value is not None} for row in failed]
        errors.insert(0, CheckResult("Failed cells", Outcome.ERROR, None, summary, rows[:MAX_FAILURE_ROWS]))
    if errors:
        results.append(build_result(f"{name}.faults", "What could not be computed", errors))
    seconds = sum(row["seconds"] or 0 for row in context.rows)
    return [replace(result, seconds=seconds / len(results)) for result in results]
