import os

import pytest

from numerics.runtime.atomic import open_atomically, write_atomically


def test_new_file_has_default_permissions(tmp_path):
    (tmp_path / "plain").write_text("")
    write_atomically(tmp_path / "new" / "file", "μ")
    assert (tmp_path / "new" / "file").read_bytes() == "μ".encode()
    assert (tmp_path / "new" / "file").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_replaced_file_keeps_permissions_and_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)


def test_interrupted_write_keeps_old_content(tmp_path):
    def write_and_interrupt():
        with open_atomically(tmp_path / "file") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


@pytest.mark.parametrize("create_special", [os.mkdir, os.mkfifo])
def test_special_file_is_not_replaced(tmp_path, create_special):
    create_special(tmp_path / "special")
    with pytest.raises(OSError, match="special cannot be replaced: it is not a file"):
        write_atomically(tmp_path / "special", "text")
