"""Running tasks in worker processes, which may crash or time out."""

import itertools
import math
import multiprocessing
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Literal

import psutil

from theory.core.warning_filters import ignore_warnings

CAN_FORK = sys.platform == "linux"
"""Windows cannot fork, and the system libraries of macOS are not fork-safe."""
MAX_ATTEMPTS = 2
"""A worker may be killed for a reason unrelated to its task, so the task is retried once."""
POLL_SECONDS = 1.0

# A worker in a long computation cannot detect that its parent was killed. So each one has a watchdog: a small
# process that waits for the parent's end of a pipe to close, and then kills the worker.
_WATCHDOG_SCRIPT = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


@dataclass
class Attempt[Task, Output]:
    """One execution of a task. `seconds` is the time that the parent spent waiting for it."""

    task: Task
    number: int = 1
    outputs: list[Output] = field(default_factory=list)
    state: Literal["sent", "running", "finished", "crashed", "timed_out"] = "sent"
    seconds: float = 0.0


def run_in_workers[Task, Output](
    run_task: Callable[[Task], Iterable[Output]], tasks: Iterable[Task], jobs: int, timeout: float = math.inf
) -> Generator[Attempt[Task, Output]]:
    """Iterate over `run_task(task)` for each task, in `jobs` processes, and yield each attempt as it ends.

    A task that kills its worker or exceeds `timeout` seconds affects no other, and keeps the outputs that it
    had yielded. On Linux the workers are forked; elsewhere they are new interpreters, and `run_task` is
    pickled. No worker outlives the generator or this process, however they end.
    """
    pending = (Attempt[Task, Output](task) for task in tasks)
    workers: list[_Worker[Task, Output]] = []
    active: dict[_Worker[Task, Output], Attempt[Task, Output]] = {}

    def start_attempt(attempt: Attempt[Task, Output], worker: _Worker[Task, Output] | None) -> None:
        if worker is None:
            workers.append(worker := _Worker(run_task))
        active[worker] = attempt
        with suppress(ConnectionError):  # the loop below detects the crash
            worker.connection.send(attempt.task)

    try:
        while True:
            for attempt in itertools.islice(pending, jobs - len(active)):
                start_attempt(attempt, next((worker for worker in workers if worker not in active), None))
            if not active:
                return
            remaining_seconds = max(0, timeout - max(attempt.seconds for attempt in active.values()))
            start_time = time.monotonic()
            ready = wait([worker.connection for worker in active], min(remaining_seconds, POLL_SECONDS))
            # Only this wait counts, so that neither a slow caller nor a suspended run causes a timeout.
            wait_seconds = min(time.monotonic() - start_time, 2 * POLL_SECONDS)
            for worker, attempt in list(active.items()):
                attempt.seconds += wait_seconds if attempt.state == "running" else 0
                if worker.connection in ready:
                    worker.read_message(attempt)
                elif not worker.process.is_alive() and not worker.connection.poll():
                    attempt.state = "crashed"  # a child of the worker still holds the connection open
                elif attempt.seconds >= timeout:
                    attempt.state = "timed_out"
                if attempt.state in ("sent", "running"):
                    continue
                del active[worker]
                if attempt.state != "finished":
                    worker.terminate_processes()
                    workers.remove(worker)
                if attempt.state == "crashed" and attempt.number < MAX_ATTEMPTS:
                    start_attempt(Attempt(attempt.task, attempt.number + 1), None)
                else:
                    yield attempt
    finally:
        for worker in workers:
            worker.terminate_processes()


class _Worker[Task, Output]:
    """A process that runs tasks sequentially."""

    def __init__(self, run_task: Callable[[Task], Iterable[Output]]) -> None:
        if CAN_FORK:
            context: Any = multiprocessing.get_context("fork")
        else:  # unlike "spawn", "loky" pickles lambdas and does not run the caller's script again
            from loky.backend import get_context

            context = get_context("loky")
        self.connection, child_connection = context.Pipe()
        self.process = context.Process(target=_process_tasks, args=(run_task, child_connection), daemon=True)
        # Python warns about any thread, even the idle ones of BLAS, which is fork-safe.
        with child_connection, ignore_warnings(DeprecationWarning, ".*fork"):
            self.process.start()
        self.watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCHDOG_SCRIPT, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def read_message(self, attempt: Attempt[Task, Output]) -> None:
        """Update `attempt` with the worker's next message."""
        try:
            attempt.state, outputs = self.connection.recv()
            attempt.outputs += outputs
        except EOFError, OSError:
            attempt.state = "crashed"

    def terminate_processes(self) -> None:
        """Kill the worker, its watchdog, and any process that its tasks started."""
        with self.watchdog:
            self.watchdog.kill()
        if self.process.is_alive():
            with suppress(psutil.NoSuchProcess):
                worker = psutil.Process(self.process.pid)
                for process in [worker, *worker.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()
        self.process.join()
        self.connection.close()


def _process_tasks[Task](run_task: Callable[[Task], Iterable[object]], connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and terminates its workers
    multiprocessing.current_process().daemon = False  # a task may start its own processes
    with suppress(EOFError, ConnectionError):
        while True:
            task = connection.recv()
            connection.send(("running", []))
            for output in run_task(task):
                connection.send(("running", [output]))
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            connection.send(("finished", []))
