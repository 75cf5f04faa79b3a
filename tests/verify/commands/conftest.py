import json
import shlex

import pytest

from verify.commands.cli import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_json(capsys):
    """A function that runs a command with --json, asserts its exit status, and returns the parsed stdout."""

    def run_command(command, expected_status=0):
        capsys.readouterr()
        assert main([*shlex.split(command), "--json"]) == expected_status
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run_command
