"""The manual: its examples run, as do those of the last release, and its links and paths exist."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from verify.commands.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
RELEASED = sorted(ROOT.glob("tests/released_manual/*.md"))
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES + RELEASED if BLOCK.search(page.read_text("utf-8"))], ids=get_page_name
)
def test_examples_run(page, tmp_path, monkeypatch):
    """Python blocks, and the `sharpmin` lines of sh blocks, in order. Long runs go in console blocks."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    variables = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), variables)
        else:
            for line in re.findall(r"^sharpmin (.*)", text, re.MULTILINE):
                stated = re.search(r"# exit status (\d)", line)
                assert main(shlex.split(line, comments=True)) == (int(stated[1]) if stated else 0), line


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_link_targets_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$\$.*?\$\$|\$[^$]*\$", "x", page.read_text("utf-8"), flags=re.DOTALL)
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            text = target.read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
            assert heading in anchors or f'id="{heading}"' in text, heading


def test_no_hint_installs_sharpmin_by_name():
    """The project is not on PyPI, where that name would find nothing or another package."""
    directories = ("theory", "numerics", "verify", "examples", "benchmarks")
    sources = [path for directory in directories for path in (ROOT / directory).rglob("*.py")]
    pattern = re.compile(r"pip install [^`\n&]*sharpmin")
    assert [get_page_name(path) for path in PAGES + sources if pattern.search(path.read_text("utf-8"))] == []


def test_version_is_consistent():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0] == version


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_source_paths_exist(page):
    pattern = r"`((?:theory|numerics|verify|tests|benchmarks|examples)/[\w/.-]*)`"
    assert [path for path in re.findall(pattern, page.read_text("utf-8")) if not (ROOT / path).exists()] == []
