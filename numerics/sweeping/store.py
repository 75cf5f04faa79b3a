"""Finished cells in one SQLite file, whose transactions survive a crash of the process."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from numerics.sweeping.cells import Cell, TrialOutput
from numerics.sweeping.inputs import Input, InputRecord, InputValidator
from theory.core.errors import InputError

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"shmn")

_MIGRATIONS = (
    [
        "CREATE TABLE cells ("
        "key TEXT PRIMARY KEY, parameters TEXT, repeat INTEGER, result TEXT, error TEXT, seconds REAL)",
        f"PRAGMA application_id = {APPLICATION_ID}",
    ],
    [
        "ALTER TABLE cells ADD COLUMN record_key TEXT",
        "CREATE TABLE input_records (key TEXT PRIMARY KEY, previous_key TEXT, inputs TEXT)",
    ],
)
"""The statements at index n turn format n into format n + 1. An empty database has format 0."""


@dataclass(frozen=True)
class Store:
    database: sqlite3.Connection

    def load_output(self, key: str, validator: InputValidator) -> TrialOutput | None:
        """Return the saved output, unless its inputs changed or it is a failure, which may be transient."""
        query = "SELECT result, seconds, record_key FROM cells WHERE key = ? AND error IS NULL"
        row = self.database.execute(query, [key]).fetchone()
        is_current = row and validator.is_record_current(row[2])
        return TrialOutput(json.loads(row[0]), None, row[1]) if is_current else None

    def load_record(self, key: str) -> InputRecord | None:
        query = "SELECT previous_key, inputs FROM input_records WHERE key = ?"
        row = self.database.execute(query, [key]).fetchone()
        return InputRecord(key, row[0], tuple(map(Input._make, json.loads(row[1])))) if row else None

    def save_output(self, key: str, cell: Cell, output: TrialOutput) -> None:
        error = output.error and output.error.encode(errors="backslashreplace").decode()
        if (record := output.record) and record.inputs:
            self.database.execute(
                "INSERT OR IGNORE INTO input_records VALUES (?, ?, ?)",
                [record.key, record.previous_key, json.dumps(record.inputs)],
            )
        parameters, values = json.dumps(cell.parameters), json.dumps(output.values)
        row = key, parameters, cell.repeat, values, error, output.seconds, record and record.key
        self.database.execute("INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)", row)


@contextmanager
def open_store(path: str | os.PathLike[str] | None) -> Iterator[Store]:
    """Open or create the store at `path`, or a temporary one for None. No other kind of file is modified."""
    if path is not None:
        path = Path(path).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path or "", isolation_level=None, timeout=60)) as database:
            if _read_version(database, path) < FORMAT_VERSION:
                database.execute("BEGIN IMMEDIATE")
                # Another process may have migrated the store before this one acquired the lock.
                for statement in chain(*_MIGRATIONS[_read_version(database, path) :]):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                database.execute("COMMIT")
            # With a write-ahead log, saving a cell does not wait for the disk.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            yield Store(database)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path or 'a temporary file'} cannot be used as the store: {error}") from error


def _read_version(database: sqlite3.Connection, path: str | os.PathLike[str] | None) -> int:
    query = "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_master)"
    application_id, version, table_count = database.execute(query).fetchone()
    if not table_count and not application_id:
        return 0
    if application_id != APPLICATION_ID:
        raise InputError(f"{path} is a database, but not a store of sweeps")
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(f"{path} is a store of format {version}; this release reads 1 to {FORMAT_VERSION}")
    return int(version)
