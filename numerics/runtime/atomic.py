"""Atomic writes: readers see the old content or the new, never a partial file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from numerics.runtime.scratch import PREFIX, create_scratch_directory


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block ends normally.

    Missing directories are created. After an error or Ctrl-C, `path` is unchanged. A new file gets the
    default permissions, a replaced one keeps its own, and a symbolic link is followed.
    """
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(f"{path} cannot be replaced: it is {'read-only' if target.is_file() else 'not a file'}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with create_scratch_directory(target.parent) as directory:
            yield (scratch_path := directory / "content")
            if target.exists():
                shutil.copymode(target, scratch_path)
            scratch_path.replace(target)
    except OSError as error:
        if error.errno and (error.filename in (None, str(target.parent)) or PREFIX in str(error.filename)):
            error.filename = os.fspath(path)  # the caller does not know the temporary path
        raise


@contextmanager
def open_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` if the block ends normally; see `replace_atomically`."""
    with replace_atomically(path) as scratch_path, scratch_path.open("xb") as file:
        yield file


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` by `content` atomically. A string is encoded as UTF-8."""
    with open_atomically(path) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
