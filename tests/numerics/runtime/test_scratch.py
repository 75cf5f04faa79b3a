import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from numerics.runtime import scratch
from numerics.runtime.atomic import write_atomically
from numerics.runtime.scratch import create_scratch_directory

KILLED_WRITE = """
import os, sys
from numerics.runtime.atomic import open_atomically
with open_atomically(sys.argv[1]) as file:
    os._exit(9)
"""


def test_next_write_removes_the_scratch_file_of_a_killed_write(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITE, tmp_path / "first"]).returncode == 9
    assert len(list(tmp_path.iterdir())) == 1
    write_atomically(tmp_path / "second", "text")
    assert list(tmp_path.iterdir()) == [tmp_path / "second"]


def test_directory_without_lock_file_is_removed_but_no_user_directory_file_or_link(tmp_path):
    abandoned, link, file = (f".sharpmin-new-{index:016x}" for index in range(3))
    (tmp_path / abandoned / "trials").mkdir(parents=True)
    (tmp_path / ".sharpmin-new-notes").mkdir()
    (tmp_path / link).symlink_to(".sharpmin-new-notes")
    (tmp_path / file).touch()
    with create_scratch_directory(tmp_path):
        pass
    assert {path.name for path in tmp_path.rglob("*")} == {".sharpmin-new-notes", link, file}


def test_concurrent_writers_keep_each_others_scratch_files(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: write_atomically(tmp_path / str(index), str(index)), range(200)))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        str(i): str(i) for i in range(200)
    }


def test_nothing_is_removed_on_a_file_system_without_locks(tmp_path, monkeypatch):
    def raise_unsupported(file):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(scratch, "_acquire_lock", raise_unsupported)
    with create_scratch_directory(tmp_path) as first, create_scratch_directory(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}


def test_error_names_the_parent_directory(tmp_path):
    with pytest.raises(FileNotFoundError) as error, create_scratch_directory(tmp_path / "missing"):
        pass
    assert error.value.filename == str(tmp_path / "missing")
