"""A run replaces the generated files as one set, and modifies no other file."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from theory import InputError
from verify import open_report, write_reports
from verify.records import CheckResult, Outcome, Report
from verify.report.storage import ReportDirectory, choose_replay_directory


def read_files(directory):
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


@pytest.fixture
def first_report(make_result):
    check = CheckResult("Table", Outcome.FAIL, None, "", [{"x": 1}])
    return Report(0, {}, [make_result("wwy.lemma-1", "fail", "fail", checks=[check])])


@pytest.fixture
def second_report(make_result):
    return Report(1, {}, [make_result("mine.other")])


@pytest.fixture
def output_path(tmp_path, monkeypatch, first_report):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    write_reports(first_report, tmp_path / "out")
    return tmp_path / "out"


def test_second_run_removes_generated_files_and_keeps_user_files(output_path, tmp_path, second_report):
    assert {"errata.md", "tables/wwy.lemma-1-1.tex"} <= set(read_files(output_path))
    user_files = {"notes.md": b"a", "tables/mine.tex": b"b", "tables/wwy.lemma-1-1.tex": b"edited"}
    for name, content in user_files.items():
        (output_path / name).write_bytes(content)
    write_reports(second_report, output_path)
    write_reports(second_report, tmp_path / "fresh")
    assert read_files(output_path) == read_files(tmp_path / "fresh") | user_files


@pytest.mark.parametrize(
    "name", ["report.md", "report.json", "errata.md", "tables/wwy.lemma-1-1.tex", "tables"]
)
def test_conflicting_user_file_is_detected_before_the_run(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name), ReportDirectory(tmp_path, ["wwy.lemma-1"]):
        pytest.fail("the run started")
    assert read_files(tmp_path) == {str(Path(name)): b"mine"}


@pytest.mark.parametrize("change", ["edit", "link", "directory"])
def test_modified_generated_file_is_not_replaced(output_path, second_report, change):
    page = output_path / "report.md"
    page.rename(output_path / "kept.md")
    if change == "edit":
        page.write_bytes((output_path / "kept.md").read_bytes() + b"My remark.\n")
    else:
        page.symlink_to("kept.md") if change == "link" else page.mkdir()
    before = read_files(output_path)
    with pytest.raises(InputError, match="has been changed"):
        write_reports(second_report, output_path)
    assert read_files(output_path) == before


@pytest.mark.slow
@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_failure_at_any_move_is_rolled_back(output_path, tmp_path, monkeypatch, second_report, error):
    before, move, failure_count = read_files(output_path), shutil.move, 0

    def move_or_raise(source, target):
        calls.append(source)
        if len(calls) == failure_count + 1:
            raise error
        move(source, target)

    monkeypatch.setattr(shutil, "move", move_or_raise)
    while True:
        calls = []
        try:
            write_reports(second_report, output_path)
            break
        except type(error):
            failure_count += 1
        assert read_files(output_path) == before
    assert failure_count > 12
    assert {open_report(path)["seed"] for path in tmp_path.glob("sharpmin-*.json")} == {1}  # rescue files


def test_user_directory_with_the_backup_prefix_is_kept(output_path, second_report):
    (directory := output_path / ".sharpmin-earlier-thursday").mkdir()
    (directory / "report.md").write_text("mine")
    write_reports(second_report, output_path)
    assert (directory / "report.md").read_text() == "mine"


def test_replaced_file_keeps_its_permissions(output_path, second_report):
    (output_path / "report.html").chmod(0o600)
    mode = (output_path / "report.html").stat().st_mode
    write_reports(second_report, output_path)
    assert (output_path / "report.html").stat().st_mode == mode


def test_experiment_files_are_replaced_with_the_report(tmp_path):
    for name in ("landscape", "recovery"):
        with ReportDirectory(tmp_path, [name], "experiments") as directory:
            (directory.staging_directory / "trials").mkdir()
            (directory.staging_directory / "trials" / f"{name}.csv").write_text("x\n")
            directory.write(Report(0, {}, [], kind="experiments"))
    assert [path.name for path in tmp_path.glob("trials/*")] == ["recovery.csv"]
    assert [path.name for path in tmp_path.glob(".*")] == [".sharpmin-files.json"]


@pytest.mark.parametrize("name", ["report.json", "report.md", "errata.md"])
def test_unlisted_file_of_version_0_1_is_never_replaced(tmp_path, monkeypatch, first_report, name):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (directory := tmp_path / "out").mkdir()
    files = {
        "report.json": (Path(__file__).parent / "released/0.1.0/claims.json").read_bytes(),
        "report.md": b"# Verification report\n\nMy remark.\n\n## Environment\n\n- python: 3.11.7\n",
        "errata.md": b"# Errata\n\nThe texts checked are these arXiv preprints. My remark.\n",
    }
    for existing_files in ({name: files[name]}, files):
        for file_name, content in existing_files.items():
            (directory / file_name).write_bytes(content)
        with pytest.raises(InputError, match="was not written by sharpmin"):
            write_reports(first_report, directory)
        assert read_files(directory) == existing_files


def test_manifest_of_format_1_identifies_the_files_to_replace(tmp_path, second_report):
    digest = hashlib.sha256(b"old").hexdigest()
    manifest = {"format": 1, "sha256": {"report.md": ["0" * 64, digest], "errata.md": [digest]}}
    (tmp_path / ".sharpmin-files.json").write_text(json.dumps(manifest))
    (tmp_path / "report.md").write_text("old")
    (tmp_path / "errata.md").write_text("old, and edited")
    write_reports(second_report, tmp_path)
    assert (tmp_path / "report.md").read_text().startswith("# Verification report")
    assert (tmp_path / "errata.md").read_text() == "old, and edited"


def test_file_edited_during_the_run_is_kept(output_path, second_report):
    with ReportDirectory(output_path, ["mine.other"]) as destination:
        (output_path / "report.md").write_text("edited")
        with pytest.raises(InputError, match=r"report\.md"):
            destination.write(second_report)
    assert (output_path / "report.md").read_text() == "edited"


KILLED_RUN = """
import os, shutil, sys
from verify.records import Report
from verify.report.storage import ReportDirectory

def move_then_exit(source, target):
    os.rename(source, target)
    os._exit(9)

shutil.move = move_then_exit
with ReportDirectory(sys.argv[1], []) as destination:
    destination.write(Report(5, {}, []))
"""


@pytest.mark.slow
def test_scratch_directories_are_removed_only_if_their_run_was_killed(output_path, second_report):
    with ReportDirectory(output_path, []) as live:
        (live.staging_directory / "trials").mkdir()
        (live.staging_directory / "trials/live.csv").write_text("x")
        assert subprocess.run([sys.executable, "-c", KILLED_RUN, output_path]).returncode == 9
        assert len(list(output_path.glob(".sharpmin-*/"))) == 3
        write_reports(second_report, output_path)
        assert list(output_path.glob(".sharpmin-*/")) == [live.staging_directory.parent]
        live.write(second_report)
    assert (output_path / "trials/live.csv").read_text() == "x"
    assert [path.name for path in output_path.glob(".*")] == [".sharpmin-files.json"]


@pytest.mark.parametrize(("max_bytes", "name", "rescue_count"), [(100, "json", 0), (4000, "html", 1)])
def test_failed_write_names_the_file_and_leaves_no_partial_rescue_file(
    output_path, tmp_path, capsys, second_report, max_bytes, name, rescue_count
):
    resource = pytest.importorskip("resource")
    before, limits = read_files(output_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as raised:
            write_reports(second_report, output_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.filename == str(output_path / f"report.{name}")
    assert read_files(output_path) == before
    rescue_files = set(tmp_path.iterdir()) - {output_path}
    seeds_and_modes = [(open_report(path)["seed"], path.stat().st_mode & 0o77) for path in rescue_files]
    assert seeds_and_modes == [(1, 0)] * rescue_count
    assert ("are kept in" if rescue_count else "neither could a copy") in capsys.readouterr().err


def test_manifest_paths_outside_the_directory_are_ignored(output_path, tmp_path, second_report):
    shutil.copy(output_path / "report.md", tmp_path / "outside.md")
    manifest = json.loads((output_path / ".sharpmin-files.json").read_text())
    manifest["sha256"]["../outside.md"] = manifest["sha256"]["report.md"]
    (output_path / ".sharpmin-files.json").write_text(json.dumps(manifest))
    write_reports(second_report, output_path)
    assert (tmp_path / "outside.md").exists()
    (output_path / ".sharpmin-files.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="later sharpmin"):
        write_reports(second_report, output_path)


@pytest.mark.parametrize("output_path", ["reports/latest", "reports/replay", "reports/../reports/replay"])
def test_replay_directory_differs_from_the_output_directory(output_path):
    assert Path(choose_replay_directory(Path(output_path))).resolve() != Path(output_path).resolve()
