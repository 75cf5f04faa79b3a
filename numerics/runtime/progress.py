"""Progress of a long task, on stderr."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from theory.core.progress import stage_listener

MIN_HEARTBEAT_SECONDS = 3.0


class Progress:
    """The progress of a task with `total_count` items, of which `initial_count` are already done."""

    def __init__(self, total_count: int = 0, initial_count: int = 0) -> None:
        self.total_count, self.initial_count = total_count, initial_count
        self.start_time = self.last_print_time = time.monotonic()
        self._line_width = 0

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.start_time

    def print_line(self, text: str, end: str = "\n") -> None:
        self.last_print_time = time.monotonic()
        print(text, end=end, file=sys.stderr, flush=True)

    def print_estimate(self, done_count: int, text: str) -> None:
        """Print `text` with the remaining time. A terminal rewrites one line; a log gets one every 15 s."""
        new_count, remaining_count = done_count - self.initial_count, self.total_count - done_count
        is_terminal = sys.stderr.isatty()
        if new_count and remaining_count:
            if time.monotonic() - self.last_print_time < (0.2 if is_terminal else 15):
                return
            text += f", {timedelta(seconds=round(self.elapsed_seconds * remaining_count / new_count))} left"
        elif new_count:
            text += f", took {timedelta(seconds=round(self.elapsed_seconds))}"
        self._line_width = max(self._line_width, len(text)) if is_terminal else 0
        self.print_line(text.ljust(self._line_width), "\r" if is_terminal and remaining_count else "\n")


@contextmanager
def show_progress(task_name: str) -> Iterator[None]:
    """Print the elapsed time, `task_name` and the last reported stage periodically while the block runs.

    The interval is `MIN_HEARTBEAT_SECONDS` or a quarter of the elapsed time, so a short task prints nothing.
    """
    progress, finished, labels = Progress(), threading.Event(), [task_name]

    def set_stage(stage: str) -> None:
        labels[1:] = [stage]

    def print_heartbeats() -> None:
        while not finished.wait(max(MIN_HEARTBEAT_SECONDS, progress.elapsed_seconds / 4)):
            progress.print_line(f"{progress.elapsed_seconds:.0f} s: {', '.join(labels)}")

    with stage_listener.set(set_stage):
        (thread := threading.Thread(target=print_heartbeats, daemon=True)).start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
