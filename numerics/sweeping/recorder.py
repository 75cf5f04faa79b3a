"""Recording the inputs of one sweep in one process.

A cell may use data that an earlier cell read and cached. So its inputs are all that the sweep has used in
the process so far, and the `functools` caches of the user's functions are cleared first.
"""

import hashlib
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from numerics.sweeping.fingerprint import ObjectGraph
from numerics.sweeping.hooks import Access, is_nested_import, register_hooks
from numerics.sweeping.inputs import UNAVAILABLE, CodeVersion, Input, InputKind, InputRecord, hash_path
from numerics.sweeping.installation import is_library_module, is_library_path

SYSTEM_DIRECTORIES = ("/proc/", "/sys/")
"""They describe the machine, and differ at every read."""


class InputRecorder:
    """Collects the accesses from `trace_accesses`. Create it before the first cell of `trial`.

    With `is_remote`, the objects that were pickled by name are inputs too: this process has its own copies.

    Attributes
    ----------
    code_versions : tuple of CodeVersion
        For the caller of a remote process to compare with its own.
    """

    def __init__(self, trial: object, *, is_remote: bool) -> None:
        register_hooks()
        self.code_versions: tuple[CodeVersion, ...] = ()
        self._is_remote, self._working_directory = is_remote, Path.cwd()
        self._lock = threading.Lock()
        self._module_lock = threading.RLock()  # a concurrent cell waits until a module is fully recorded
        self._last_key: str | None = None
        self._pending: dict[Input, Path | None] = {}
        self._file_states: dict[Path, object] = {}
        self._written_files: set[Path] = set()
        self._written_directories: set[Path] = set()
        self._seen_objects = {"__main__:", "__mp_main__:"}
        self._missing_modules: set[str] = set()
        self._imported_modules: list[str] = []
        graph = ObjectGraph(trial)
        if is_remote and graph.references:
            self._add_objects(" ".join(sorted(graph.references)))
        self._add_dependencies(graph)

    def record_access(self, access: Access, name: str) -> None:
        if access == "import":
            if not is_library_module(name):
                self._imported_modules.append(name)
                # Hash a module when it is complete, and before the trial can change its values.
                if not is_nested_import():
                    self._add_imported_modules()
        elif access == "import_missing":
            if not (name in self._missing_modules or is_nested_import() or is_library_module(name)):
                self._missing_modules.add(name)
                with self._lock:
                    self._pending[Input("objects", f"{name}:", UNAVAILABLE)] = None
        elif access == "resolve":
            module_name = name.partition(":")[0]
            if module_name in sys.modules and not is_library_module(module_name):
                with suppress(AttributeError):  # pickle reports the missing name itself
                    self._add_objects(name)
        elif access == "read_tree":
            self.record_access("read_if_file", name)
            for directory, _, file_names in Path(name).walk(follow_symlinks=True) if name else ():
                self._add_path("directory", str(directory))
                for file_name in file_names:
                    self._add_path("file", str(directory / file_name))
        elif access == "write":
            self._written_files.add(Path(name).absolute())
        elif access == "write_tree":
            self._written_directories.add(Path(name).absolute())
        elif access != "read_if_file" or os.path.isfile(name):  # noqa: PTH113  (any text may be passed)
            self._add_path("directory" if access == "list" else "file", name)

    def build_input_record(self, *, has_failed: bool) -> InputRecord | None:
        """Return the record of the cell that just ended, or None if this process has used no input."""
        self._add_imported_modules()
        with self._lock:
            pending, self._pending, inputs = self._pending, {}, []
            for recorded, path in pending.items():
                if path and has_failed and recorded.digest == UNAVAILABLE:
                    self._file_states.pop(path, None)  # the other cells do not depend on its being missing
                elif not (path and self._is_output(path)):
                    inputs.append(recorded)
            previous_key = self._last_key
            if inputs:
                self._last_key = hashlib.sha256(json.dumps([previous_key, inputs]).encode()).hexdigest()
            return InputRecord(self._last_key, previous_key, tuple(inputs)) if self._last_key else None

    def _is_output(self, path: Path) -> bool:
        return path in self._written_files or not self._written_directories.isdisjoint([path, *path.parents])

    def _add_path(self, kind: InputKind, name: str) -> None:
        path = Path(name).absolute()
        if str(path).startswith(SYSTEM_DIRECTORIES) or self._is_output(path) or is_library_path(str(path)):
            return
        try:
            status = path.stat()
            state: object = kind, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except OSError:
            state = UNAVAILABLE
        if self._file_states.get(path) != state:
            # A relative name stays relative, so that it is validated in the working directory of a later run.
            name = name if Path.cwd() == self._working_directory else str(path)
            recorded = Input(kind, name, hash_path(kind, name))
            with self._lock:
                self._pending[recorded], self._file_states[path] = path, state

    def _add_imported_modules(self) -> None:
        with self._module_lock:
            while self._imported_modules:
                self._add_module(self._imported_modules.pop())

    def _add_module(self, name: str) -> None:
        if sys.modules.get(name) and not is_library_module(name):
            self._add_objects(f"{name}:")

    def _add_objects(self, name: str) -> None:
        with self._module_lock:
            if name in self._seen_objects:
                return
            self._seen_objects.add(name)
            graph = ObjectGraph.from_references(name)
            versions = (CodeVersion.from_graph(name, graph),) if self._is_remote else ()
            with self._lock:
                self._pending[Input("objects", name, graph.digest)] = None
                self.code_versions += versions
            self._add_dependencies(graph)

    def _add_dependencies(self, graph: ObjectGraph) -> None:
        for function in graph.caches:
            function.cache_clear()
        for file in sorted(graph.binary_files):
            self._add_path("file", file)
        prefixes = tuple(f"{name}." for name in graph.module_names)
        for name in sorted(sys.modules):
            if f"{name}.".startswith(prefixes):
                self._add_module(name)
