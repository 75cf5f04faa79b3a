"""Runs that time out, crash or are interrupted: finished results are kept, and no process remains."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from verify import Claim, Exact, Mutant, open_report, run_claims
from verify.commands.cli import main

pytestmark = pytest.mark.slow

CLAIMS_SOURCE = """
import itertools, pathlib, subprocess, sys
from verify import Claim, Exact

def loop_forever():
    pathlib.Path("started").touch()
    return sum(itertools.repeat(0))  # one call into C, which sees no signal and lets no thread run

def spawn_child():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    pathlib.Path("child").write_text(str(child.pid))
    return child.wait()

def make_claim(name, left):
    return Claim(name, name, checks=[Exact("first", 0, "<", 1), Exact("second", left, "<", 1)])

claims = list(map(make_claim, ["quick", "stuck", "spawns", "later"], [0, loop_forever, spawn_child, 0]))
"""


@pytest.fixture(autouse=True)
def claims_file(tmp_path):
    (tmp_path / "mine.py").write_text(CLAIMS_SOURCE)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_timed_out_claim_is_inconclusive_and_named(tmp_path, capsys):
    before = set(psutil.Process().children())
    assert main(["verify", "--claims", "mine.py", "--jobs", "1", "--timeout", "1.5"]) == 3
    results = open_report("reports/latest")["results"]
    assert [result["verdict"] for result in results] == ["pass", "inconclusive", "inconclusive", "pass"]
    assert [check["verdict"] for check in results[1]["checks"]] == ["pass", "inconclusive"]
    output = capsys.readouterr().out
    assert "stuck: inconclusive" in output
    assert "time limit" in output
    assert wait_until(lambda: has_exited(int((tmp_path / "child").read_text())))
    new_children = set(psutil.Process().children()) - before
    assert all("resource_tracker" in str(child.cmdline()) for child in new_children)


def test_refutation_survives_timeout_and_timed_out_mutant_is_named():
    def sleep_long():
        time.sleep(60)

    refuted = Claim("a", "a", checks=[Exact("false", 2, "<", 1), Exact("slow", sleep_long, "<", 1)])
    mutated = Claim(
        "b", "b", checks=[Exact("c", "c", "<", 1)], terms={"c": 0}, mutants=[Mutant("m", c=sleep_long)]
    )
    results = {r.id: r for r in run_claims([refuted, mutated], jobs=2, timeout=1.5, mutants=True)}
    assert (results["a"].verdict, results["b"].verdict) == ("fail", "inconclusive")
    assert results["b"].checks[-1].title == "The mutant 'm'"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("termination", ["Ctrl-C", "SIGKILL"])
def test_workers_exit_with_parent_and_ctrl_c_reports_finished_claims(tmp_path, termination):
    script = (
        "import signal, sys; from verify.commands.cli import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "verify", "--claims", "mine.py", "--jobs", "1"]
    parent, descendants = (
        subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True),
        [],
    )
    try:
        assert wait_until((tmp_path / "started").exists)
        descendants = psutil.Process(parent.pid).children(recursive=True)
        assert descendants
        if termination == "Ctrl-C":
            os.killpg(parent.pid, signal.SIGINT)  # as a terminal does
        else:
            parent.kill()
        errors = parent.communicate(timeout=120)[1]
        assert wait_until(lambda: all(has_exited(process.pid) for process in descendants))
    finally:
        for process in (parent, *descendants):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    if termination == "Ctrl-C":
        report = open_report("reports/latest")
        assert (parent.returncode, "Traceback" in errors) == (130, False)
        assert [result["id"] for result in report["results"]] == ["quick"]
        assert report["unfinished"] == ["stuck", "spawns", "later"]
