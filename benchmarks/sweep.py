"""The sweep engine: what it adds to the trials' own processor time, and its memory as the grid grows.

Every row comes from a fresh process, so it includes starting the workers.
The default `sharpmin reproduce` has about 10,000 cells.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import print_table

from numerics import certify, sample, sweep
from theory import SparseGaussian

MODEL = SparseGaussian(16, 6)


def get_peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def get_processor_seconds():
    """Return the processor time of this process and of its finished workers."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def run_trial(problem, signals, rng):
    """Certify `signals` samples. With none it costs nothing, so only the engine is measured."""
    return {"verdict": signals and certify(np.eye(16), sample(MODEL, signals, rng=rng)).verdict.value}


def measure_sweep(signals, cells, jobs):
    """Return the milliseconds per cell, inside and outside its trial, and the caller's peak memory."""
    run_trial(0, signals, 0)  # so that imports are not counted
    with tempfile.TemporaryDirectory() as directory:
        start, grid = get_processor_seconds(), {"problem": range(cells), "signals": signals}
        rows = sweep(run_trial, grid, jobs=jobs, store=Path(directory, "store"), progress=False)
        rows.to_csv(Path(directory, "table.csv"))
        seconds = get_processor_seconds() - start
    assert not rows.failed
    trial_seconds = sum(row["seconds"] for row in rows)
    return 1000 * trial_seconds / cells, 1000 * (seconds - trial_seconds) / cells, get_peak_mib()


def measure_in_subprocess(signals, cells, jobs):
    output = subprocess.check_output([sys.executable, __file__, *map(str, (signals, cells, jobs))])
    return "certify" if signals else "empty", f"{cells:,}", jobs, *json.loads(output)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure_sweep(*map(int, sys.argv[1:]))))
    else:
        print_table(
            ["trial", "cells", "jobs", "ms in a trial", "other ms for a cell", "peak MiB, caller"],
            (
                measure_in_subprocess(*size, jobs)
                for size in [(2000, 500), (0, 10_000), (0, 100_000)]
                for jobs in (1, 2)
            ),
        )
