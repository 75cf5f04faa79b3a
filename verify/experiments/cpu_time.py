"""Processor time on a clock of any resolution. That of Windows ticks only every 15.6 ms."""

import time
from collections.abc import Callable

MIN_TICKS = 10


def measure_cpu_time[T](function: Callable[[], T]) -> tuple[T, float]:
    """Return the first result of `function`, and its mean time over enough calls to span MIN_TICKS."""
    previous_tick = time.thread_time()
    while (start := time.thread_time()) == previous_tick:
        pass
    result, call_count = function(), 1
    while (elapsed := time.thread_time() - start) < MIN_TICKS * (start - previous_tick):
        function()
        call_count += 1
    return result, elapsed / call_count
