from pathlib import Path

import pytest

from verify.files import Shape, read


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load_text():
    """A function that writes a string or bytes to a file, and reads it."""

    def write_and_read(content, shape=Shape.MATRIX, name="x.csv", **options):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(name, shape, **options)

    return write_and_read
