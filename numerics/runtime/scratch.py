"""Scratch directories. Those of a killed process are removed when another is created beside them.

The owner holds a lock on a file in its directory. The operating system releases it when the process ends.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PREFIX = ".sharpmin-new-"
LOCK_NAME = ".lock"


@contextmanager
def create_scratch_directory(parent: Path) -> Iterator[Path]:
    """Yield a new directory in `parent` that holds only its lock file, and remove it when the block ends."""
    while True:
        directory = parent / f"{PREFIX}{os.urandom(8).hex()}"
        try:
            directory.mkdir()
        except OSError as error:
            error.filename = str(parent)  # the caller does not know the temporary path
            raise
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, directory, ignore_errors=True)
            try:
                lock_file = stack.enter_context((directory / LOCK_NAME).open("ab"))
                _acquire_lock(lock_file)
            except FileNotFoundError, BlockingIOError:
                continue  # another process found the directory before it was locked, and is removing it
            except OSError:
                pass  # the file system has no locks, so no other process can acquire this one either
            _remove_abandoned_siblings(directory)
            yield directory
            return


def _remove_abandoned_siblings(directory: Path) -> None:
    owner_id = directory.stat().st_uid
    for sibling in directory.parent.glob(PREFIX + "[0-9a-f]" * 16):  # any other name is the user's
        with suppress(OSError):
            if sibling == directory or sibling.is_symlink() or sibling.stat().st_uid != owner_id:
                continue
            with (sibling / LOCK_NAME).open("ab") as lock_file:
                _acquire_lock(lock_file)
                if sys.platform == "win32":
                    lock_file.close()  # Windows cannot delete an open file
                shutil.rmtree(sibling)


def _acquire_lock(file: BinaryIO) -> None:
    """Lock `file`. Raise `BlockingIOError` if it is locked, and `FileNotFoundError` if it was deleted."""
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError as error:
            raise BlockingIOError(file.name) from error
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    if not os.path.samestat(os.fstat(file.fileno()), Path(file.name).stat()):
        raise FileNotFoundError(file.name)
