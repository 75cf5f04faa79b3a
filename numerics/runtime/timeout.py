"""A timeout for one call, also inside z3, FLINT or SymPy, none of which can always be interrupted.

The prover makes thousands of short calls, so this uses a bare fork. A worker of `processes` costs twice as
much to start, and cannot be started from a daemonic process.
"""

import gc
import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress

from theory.core.warning_filters import ignore_warnings


class CrashError(Exception):
    """The child process ended without a result, and not because of its timeout."""


def run_with_timeout[Result](timeout: float, function: Callable[[], Result]) -> Result | None:
    """Return `function()`, computed in a forked process, or None if that exceeds `timeout` seconds.

    The operating system kills the child at the timeout, also if this process has died. Any other abnormal
    exit raises CrashError. Without fork (Windows), `function` runs here and must check the clock itself.
    """
    if not hasattr(os, "fork"):
        return function()
    # A pipe would stay open in any process that another thread forks meanwhile, so reading it could block.
    with tempfile.TemporaryFile() as result_file:
        with ignore_warnings(DeprecationWarning):  # about other threads, which the child does not use
            child_pid = os.fork()
        if child_pid == 0:
            try:
                gc.freeze()  # a collection would copy every page of the parent
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM})
                signal.setitimer(signal.ITIMER_REAL, min(max(timeout, 1e-3), 1e8))
                try:
                    message = pickle.dumps((function(), ""))
                except Exception:
                    message = pickle.dumps((None, traceback.format_exc()))
                signal.setitimer(signal.ITIMER_REAL, 0)
                result_file.write(message)
                result_file.flush()
            finally:
                os._exit(0)
        exit_code = _wait_for_exit(child_pid)
        result_file.seek(0)
        message = result_file.read()
    if exit_code == -signal.SIGALRM:
        return None
    if not message:
        raise CrashError(f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}")
    result: Result
    result, error = pickle.loads(message)
    if error:
        raise RuntimeError(f"the child process raised an exception:\n{error}")
    return result


def _wait_for_exit(child_pid: int) -> int:
    """Return the exit code of a child process, which is killed if the wait is interrupted."""
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    except ChildProcessError:  # SIGCHLD is ignored, so the child has ended and its status is lost
        return 0
    except BaseException:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child_pid, signal.SIGKILL)
            os.waitpid(child_pid, 0)
        raise
