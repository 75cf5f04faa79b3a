"""Shared code of the benchmarks: a single BLAS thread, repeated timing and Markdown tables."""

import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the limit below reaches it)
import threadpoolctl

threadpoolctl.threadpool_limits(1)


def time_call[T](call: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the median processor time of `call` in seconds, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return median(seconds), result


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
