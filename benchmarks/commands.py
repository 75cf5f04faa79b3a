"""The cost of a command beyond importing NumPy and SciPy, and the reader against NumPy's and pandas'.

With the argument `memory`, it measures the peak memory of `learn` and `certify` on a file of 1 GB instead.
"""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from timing import print_table, time_call

from numerics import sample
from theory import SparseGaussian, constant_collinearity
from verify.files import read

MAIN = "import sys, verify.commands.cli; sys.exit(verify.commands.cli.main())"
COMMANDS = [
    "--help",
    "check D.csv --model sg:3",
    "check --K 20 --mu 1/5 --model bg:3/10",
    "dual-norm z.csv --s 3",
    "certify D.csv X.csv",
    "learn X.csv --out learned.csv",
]


def measure_process_time(directory: Path, *arguments: str) -> float:
    """Return the processor time of a new Python process, in seconds."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-c", *arguments], cwd=directory, env=one_thread, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_startup(directory: Path):
    rng = np.random.default_rng(0)
    D = constant_collinearity(10, 0.1) + 0.02 * rng.standard_normal((10, 10))
    D /= np.linalg.norm(D, axis=0)
    X = sample(SparseGaussian(10, 3), 1000, rng=rng) @ D.T
    for name, values in {"D": D, "X": X, "z": rng.standard_normal(20)}.items():
        np.savetxt(directory / f"{name}.csv", values, delimiter=",")

    runs = {"import numpy, scipy.linalg": ["import numpy, scipy.linalg"]}
    runs |= {f"sharpmin {command}": [MAIN, *command.split()] for command in COMMANDS}
    rounds = [[measure_process_time(directory, *arguments) for arguments in runs.values()] for _ in range(7)]
    seconds = [median(times) for times in zip(*rounds, strict=True)]
    for name, time in zip(runs, seconds, strict=True):
        yield f"`{name}`", time, time / seconds[0]


def measure_reader(directory: Path):
    path = directory / "data.csv"
    for n, K, form in [
        (2000, 20, "17 digits"),
        (500_000, 4, "17 digits"),
        (50_000, 256, "17 digits"),
        (50_000, 256, "6 digits"),
        (50_000, 64, "header, row names, decimal commas"),
    ]:
        X = np.random.default_rng(n + K).standard_normal((n, K))
        if form.endswith("digits"):
            np.savetxt(path, X, delimiter=",", fmt=f"%.{form.split()[0]}g")
            numpy_options, pandas_options = {"delimiter": ","}, {"header": None}
        else:
            pd.DataFrame(X).to_csv(path, sep=";", decimal=",")
            numpy_options = {"delimiter": ";", "skiprows": 1, "usecols": range(1, K + 1)}
            numpy_options["converters"] = lambda cell: float(cell.replace(",", "."))
            pandas_options = {"sep": ";", "decimal": ",", "index_col": 0}
        repeats = 9 if X.size < 1e5 else 1
        sharpmin_seconds, result = time_call(partial(read, path), repeats)
        numpy, expected = time_call(partial(np.loadtxt, path, **numpy_options), repeats)
        pandas, frame = time_call(partial(pd.read_csv, path, **pandas_options), repeats)
        assert np.array_equal(result.values, expected)
        assert np.allclose(frame, expected)
        yield (
            f"{n:,}×{K}, {form}",
            sharpmin_seconds,
            numpy,
            pandas,
            sharpmin_seconds / numpy,
            sharpmin_seconds / pandas,
        )


def measure_memory(directory: Path, K: int = 32, blocks: int = 39):
    rng, model = np.random.default_rng(0), SparseGaussian(K, 4)
    D = rng.standard_normal((K, K)) + 3 * np.eye(K)
    D /= np.linalg.norm(D, axis=0)
    np.save(directory / "D.npy", D)
    with (directory / "X.npy").open("wb") as file:  # in blocks, since a child inherits this process's peak
        header = {"descr": "<f8", "fortran_order": False, "shape": (blocks * 100_000, K)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(blocks):
            (sample(model, 100_000, rng=rng) @ D.T).tofile(file)
    size = (directory / "X.npy").stat().st_size
    for command in ("certify D.npy X.npy", "learn X.npy --out learned.npy"):
        child = subprocess.Popen(
            [sys.executable, "-c", MAIN, *command.split()], cwd=directory, stdout=sys.stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        peak = 1024 * usage.ru_maxrss  # Linux counts in KiB
        yield f"`sharpmin {command}`", peak / 1e9, peak / size, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["memory"]:
            print_table(
                ["3,900,000×32 noiseless samples", "peak GB", "× the file", "CPU s"],
                measure_memory(Path(scratch)),
            )
            sys.exit()
        print_table(
            ["new process, K = 10, n = 1000", "CPU s", "× the imports"], measure_startup(Path(scratch))
        )
        columns = ["sharpmin s", "numpy.loadtxt s", "pandas s", "× NumPy", "× pandas"]
        print_table(["CSV file", *columns], measure_reader(Path(scratch)))
