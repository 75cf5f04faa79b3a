"""Installed outside the checkout, with the dependencies available, `sharpmin verify` writes its reports."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PACKAGES = ("theory", "numerics", "verify")
pytestmark = pytest.mark.slow


def run_command(*command, cwd, **variables):
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(source):
    run_command(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def create_git_url(source):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Sources"]):
        run_command("git", *settings, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("make_requirement", [build_wheel, create_git_url])
def test_installed_package_writes_reports(tmp_path, make_requirement):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--no-cache-dir"]
    run_command(
        sys.executable,
        "-m",
        "pip",
        "install",
        *offline,
        "--target",
        site,
        make_requirement(source),
        cwd=tmp_path,
    )

    installed = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    code = "; ".join(f"import {package}; print({package}.__file__)" for package in PACKAGES)
    module_paths = run_command(sys.executable, "-c", code, **installed).splitlines()
    assert [Path(path).parents[1] for path in module_paths] == [site] * len(PACKAGES)

    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert run_command(site / "bin" / "sharpmin", "--version", **installed).strip() == version

    run_command(site / "bin" / "sharpmin", "verify", "wwy.corollary-13", **installed)
    reports = tmp_path / "reports" / "latest"
    assert all((reports / name).stat().st_size for name in ("report.html", "report.md", "junit.xml"))
    (result,) = json.loads((reports / "report.json").read_text(encoding="utf-8"))["results"]
    assert (result["verdict"], result["expected"]) == ("fail", "fail")
