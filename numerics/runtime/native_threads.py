"""Limiting BLAS and OpenMP to one thread, since more threads change the order of sums, and so the results."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

_LOCK = threading.Lock()
_active_blocks: set[object] = set()
_process_limits: dict[str, tuple[LibController, int]] = {}
"""By library path: the controller of a process-wide pool, and its limit before the first active block."""

if sys.platform != "win32":
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """Set every loaded thread pool to one thread. Blocks may overlap in several Python threads.

    A process-wide limit is restored when the last block ends. With `threadpoolctl.threadpool_limits`, the
    first block to end would remove the limit of the others, and the last would leave it at 1.
    """
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, and only loaded libraries are limited)

    libraries = ThreadpoolController().lib_controllers
    thread_limits = [(library, library.num_threads) for library in libraries if _is_thread_local(library)]
    block = object()
    try:
        with _LOCK:
            _active_blocks.add(block)
            for library in libraries:
                if not _is_thread_local(library):
                    _process_limits.setdefault(library.filepath, (library, library.num_threads))
            _set_thread_limits((library, 1) for library in libraries)
        yield
    finally:
        with _LOCK:
            _active_blocks.discard(block)
            _set_thread_limits(thread_limits)
            if not _active_blocks:
                _set_thread_limits(_process_limits.values())
                _process_limits.clear()


def _is_thread_local(library: LibController) -> bool:
    if library.internal_api == "openblas":
        return bool(library.threading_layer == "openmp")
    return library.internal_api in ("openmp", "mkl")


def _set_thread_limits(limits: Iterable[tuple[LibController, int]]) -> None:
    for library, thread_count in limits:
        library.set_num_threads(thread_count)
    OpenBLASController.clear_controlling_thread()  # or calls from other threads are ignored
