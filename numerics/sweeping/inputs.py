"""The files and modules that cells used, and whether those are unchanged in this process."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from numerics.sweeping.fingerprint import ObjectGraph
from numerics.sweeping.installation import is_modified_since

type InputKind = Literal["file", "directory", "objects"]

UNAVAILABLE = "unavailable"
"""The digest of an input that is missing or cannot be read."""


class Input(NamedTuple):
    """A file's content, a directory's listing, or importable objects as they are in memory.

    The `name` of objects is a list of "module:qualified.name", separated by spaces.
    """

    kind: InputKind
    name: str
    digest: str


class CodeVersion(NamedTuple):
    """Importable objects as one process holds them. `is_edited`: a source file is newer than the process."""

    name: str
    digest: str
    code_digest: str
    is_edited: bool

    @classmethod
    def from_graph(cls, name: str, graph: ObjectGraph) -> CodeVersion:
        start_time = psutil.Process().create_time()
        is_edited = any(is_modified_since(file, start_time) for file in graph.source_files)
        return cls(name, graph.digest, graph.code_digest, is_edited)


@dataclass(frozen=True, slots=True)
class InputRecord:
    """A node of a linked list: the inputs that a process used after those of the record `previous_key`."""

    key: str
    previous_key: str | None
    inputs: tuple[Input, ...]


def hash_path(kind: InputKind, path: str) -> str:
    """Return the SHA-256 of a regular file's content or of a directory's listing, or `UNAVAILABLE`."""
    try:
        if kind == "directory":
            names = sorted(os.fsencode(entry.name) for entry in Path(path).iterdir())
            return hashlib.sha256(b"/".join(names)).hexdigest()
        if not stat.S_ISREG(Path(path).stat().st_mode):  # reading a pipe would consume it
            return UNAVAILABLE
        digest = hashlib.sha256()
        # SQLite keeps recent transactions in a write-ahead log beside the database.
        for part in filter(os.path.isfile, (path, f"{path}-wal")):
            with Path(part).open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()
    except OSError:
        return UNAVAILABLE


class InputValidator:
    """Compares recorded inputs with this process's own. Each is read once, so use one for each sweep."""

    def __init__(self, load_record: Callable[[str], InputRecord | None]) -> None:
        self._load_record = load_record
        self._validity: dict[str | None, bool] = {None: True}
        self._hash_path = cache(hash_path)
        self._compute_code_version = cache(_compute_code_version)

    def is_record_current(self, key: str | None) -> bool:
        """Return whether the inputs of the record `key`, and of all its predecessors, are unchanged."""
        unchecked = []
        while key not in self._validity and (record := self._load_record(str(key))):
            unchecked.append(record)
            key = record.previous_key
        is_current = self._validity.get(key, False)  # a record is missing if its worker was lost
        for record in reversed(unchecked):
            is_current = is_current and all(map(self._is_input_unchanged, record.inputs))
            self._validity[record.key] = is_current
        return is_current

    def find_code_mismatches(self, remote_versions: Iterable[CodeVersion]) -> Iterator[tuple[str, bool]]:
        """Yield the name of each version that differs in this process, and whether an edit likely caused it.

        Objects may also differ with the same source, as a cache does that only one process has filled.
        """
        for remote in remote_versions:
            local = self._compute_code_version(remote.name)
            if local and local.digest != remote.digest:
                is_edited = local.is_edited or remote.is_edited
                yield remote.name, is_edited or local.code_digest != remote.code_digest

    def _is_input_unchanged(self, recorded: Input) -> bool:
        if recorded.kind != "objects":
            return self._hash_path(recorded.kind, recorded.name) == recorded.digest
        version = self._compute_code_version(recorded.name)
        return (version.digest if version else UNAVAILABLE) == recorded.digest


def _compute_code_version(name: str) -> CodeVersion | None:
    try:
        return CodeVersion.from_graph(name, ObjectGraph.from_references(name))
    except Exception, SystemExit:  # importing runs the user's code; the trial will report the error
        return None
