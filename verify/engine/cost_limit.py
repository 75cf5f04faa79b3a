"""The cost of one evaluation, which limits the sizes that a search tries.

Cost is counted in lines of Python and bytes of memory, not in seconds, so that a seed gives the same search
on any machine. Processor time is only a fallback, for compiled code that is slow but allocates little.
"""

import math
import sys
import sysconfig
import time
import tracemalloc
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple


class Cost(NamedTuple):
    lines: float
    memory: float
    seconds: float


DEFAULT_MAX_COST = Cost(lines=50_000, memory=2_000_000, seconds=0.25)
_LIBRARY_PATHS = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")


class _LineLimitExceeded(BaseException):
    """Not an Exception, so that the measured function does not catch it."""


def measure_cost(function: Callable[[], object], max_lines: float) -> Cost:
    """Return the cost of calling `function`, even if it raises. Interrupt it after `max_lines` lines."""
    lines = 0

    def count_line(frame: FrameType, event: str, _: object) -> Any:
        nonlocal lines
        lines += 1
        # Library code is never interrupted, because that could leave its caches inconsistent.
        if lines > max_lines and event == "line" and not frame.f_code.co_filename.startswith(_LIBRARY_PATHS):
            raise _LineLimitExceeded
        return count_line

    previous_tracer, was_tracing, start_time = sys.gettrace(), tracemalloc.is_tracing(), time.process_time()
    tracemalloc.start()
    tracemalloc.reset_peak()
    initial_memory = tracemalloc.get_traced_memory()[0]
    try:
        sys.settrace(count_line)
        function()
    except MemoryError, RecursionError:
        return Cost(math.inf, math.inf, math.inf)
    except _LineLimitExceeded, Exception:
        pass
    finally:
        sys.settrace(previous_tracer)
        memory = tracemalloc.get_traced_memory()[1] - initial_memory
        if not was_tracing:
            tracemalloc.stop()
    # Subtract the overhead of tracing, about 10 µs per line.
    return Cost(lines, memory, max(time.process_time() - start_time - 1e-5 * lines, 0))
