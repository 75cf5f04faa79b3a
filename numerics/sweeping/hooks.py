"""Observing which files and modules the process uses, by an audit hook and `sys.monitoring`.

Python cannot remove an audit hook. Outside `trace_accesses` the hooks do nothing.
"""

import importlib._bootstrap
import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

type Access = Literal[
    "read", "read_if_file", "read_tree", "list", "write", "write_tree", "import", "import_missing", "resolve"
]
type Observer = Callable[[Access, str], None]

_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_IMPORT_CODE: CodeType = vars(importlib._bootstrap)["_find_and_load"].__code__
"""Runs for every `importlib.import_module`, even of a loaded module, which raises no audit event."""
_FIND_SPEC_CODE: CodeType = vars(importlib._bootstrap)["_find_spec"].__code__
"""Returns None if a module does not exist."""
_PATH_CONVERTERS = (os.fsencode, os.path.expanduser)
"""C libraries open files without an audit event. h5py and PyArrow first pass the path through these."""

_observers: dict[object, tuple[int, Observer]] = {}
_thread_state = threading.local()
_REGISTRATION_LOCK = threading.Lock()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_observers.clear)


@contextmanager
def trace_accesses(observer: Observer) -> Iterator[None]:
    """Call `observer` with each access and its path or module name, until the block ends.

    Reads of all threads are reported, since a trial may start threads. Writes are the current thread's.
    """
    _observers[token := object()] = threading.get_ident(), observer
    try:
        yield
    finally:
        _observers.pop(token, None)


def register_hooks() -> None:
    """Enable `trace_accesses` in this process."""
    with _REGISTRATION_LOCK:
        _register_hooks_once()


def is_nested_import() -> bool:
    """Return whether the import that is being reported was started by another, unfinished import."""
    frame, depth = sys._getframe(), 0
    while frame.f_back:
        frame = frame.f_back
        depth += frame.f_code is _IMPORT_CODE
    return depth > 1


@cache
def _register_hooks_once() -> None:
    monitoring = sys.monitoring
    tool_id = next(index for index in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(index) is None)
    monitoring.use_tool_id(tool_id, "sharpmin")
    monitoring.register_callback(tool_id, monitoring.events.PY_RETURN, _handle_return)
    for code in (_IMPORT_CODE, _FIND_SPEC_CODE, *(function.__code__ for function in _PATH_CONVERTERS)):
        monitoring.set_local_events(tool_id, code, monitoring.events.PY_RETURN)
    sys.addaudithook(_handle_audit_event)


def _handle_return(code: CodeType, _offset: int, value: object) -> None:
    if code is _FIND_SPEC_CODE:
        if value is None:
            _report_access("import_missing", sys._getframe(1).f_locals["name"])
    elif code is not _IMPORT_CODE:
        is_pyarrow = str(sys._getframemodulename(2)).startswith("pyarrow")  # its datasets are directories
        _report_access("read_tree" if is_pyarrow else "read_if_file", value)
    elif isinstance(value, ModuleType):
        _report_access("import", sys._getframe(1).f_locals["name"])


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _observers:
        return
    match event:
        case "open":
            _report_access("write" if arguments[2] & _WRITE_FLAGS else "read", arguments[0])
        case "os.listdir" | "os.scandir":
            if "importlib" not in str(sys._getframemodulename(1)):  # it lists all of sys.path
                _report_access("list", arguments[0] or os.curdir)
        case "os.rename":
            _report_access("write", arguments[1])
        case "tempfile.mkdtemp":
            _report_access("write_tree", arguments[0])
        case "sqlite3.connect" if str(arguments[0]).startswith("file:"):
            _report_access("read_if_file", unquote(urlsplit(str(arguments[0])).path))
        case "sqlite3.connect" | "ctypes.dlopen":
            _report_access("read_if_file", arguments[0])
        case "subprocess.Popen":
            _report_command_files(
                arguments[1] if isinstance(arguments[1], list) else arguments[1:2], arguments[2]
            )
        case "os.system":
            _report_command_files(arguments, None)
        case "pickle.find_class":
            _report_access("resolve", ":".join(arguments))


def _report_command_files(
    arguments: Iterable[str | bytes | Path], working_directory: str | Path | None
) -> None:
    """Report the files that are named in `arguments`, also inside a shell command or after `--option=`."""
    for argument in map(os.fsdecode, arguments):
        words = [argument]
        with suppress(ValueError):  # an unmatched quote: it is not a shell command
            words += shlex.split(argument)
        for word in [*words, *(word.partition("=")[2] for word in words)]:
            _report_access("read_if_file", Path(os.fsdecode(working_directory or ""), word))


def _report_access(access: Access, target: object) -> None:
    if not _observers or getattr(_thread_state, "is_reporting", False):
        return
    if not isinstance(target, str | bytes | os.PathLike):  # a file descriptor
        return
    _thread_state.is_reporting = True  # the observers open files too
    try:
        name = os.fsdecode(target)
        if access == "read" and Path(name).suffix == ".pyc":
            with suppress(ValueError):  # it is not in a __pycache__
                name = source_from_cache(name)
        for thread_id, observer in list(_observers.values()):
            if not access.startswith("write") or thread_id == threading.get_ident():
                observer(access, name)
    finally:
        _thread_state.is_reporting = False
