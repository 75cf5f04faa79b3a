"""Sweeps whose workers or caller are killed."""

import csv
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from numerics import sweep
from numerics.runtime import processes
from theory import InputError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")]

GRID = {"a": range(12)}


def drop_timings(rows):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in rows]


def make_crashing_trial(flag):
    """Return a trial that, if the file `flag` exists, deletes it and kills its process at a = 5."""

    def trial(a, rng):
        if a == 5 and flag.exists():
            flag.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"x": float((rng.standard_normal((20, 20)) @ rng.standard_normal(20)).sum())}

    return trial


@pytest.mark.parametrize("fork", sorted({processes.CAN_FORK, False}))
def test_workers_match_serial_run_after_a_crash(tmp_path, monkeypatch, fork):
    monkeypatch.setattr(processes, "CAN_FORK", fork)
    trial = make_crashing_trial(tmp_path / "flag")
    serial = drop_timings(sweep(trial, GRID))
    (tmp_path / "flag").touch()
    assert drop_timings(sweep(trial, GRID, jobs=2)) == serial
    assert not (tmp_path / "flag").exists()


def test_cell_that_always_crashes_is_the_only_failure():
    table = sweep(lambda a, rng: os._exit(1) if a == 5 else {}, GRID, jobs=2)
    assert [row["a"] for row in table if row["status"] == "failed"] == [5]


def test_dask_matches_serial_run_after_a_crash(tmp_path, start_cluster):
    trial = make_crashing_trial(tmp_path / "flag")
    serial = drop_timings(sweep(trial, GRID)), drop_timings(sweep(trial, {"a": [0]}, repeats=80))
    with start_cluster(n_workers=2, threads_per_worker=1) as cluster:
        address = cluster.scheduler_address
        nodes = [psutil.Process(node.pid) for node in cluster.workers.values()] + [psutil.Process()]
        listening = {c.laddr.ip for node in nodes for c in node.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        pids = sweep(lambda rng: {"pid": os.getpid()}, {}, repeats=20, scheduler=address)
        assert len({row["pid"] for row in pids} - {os.getpid()}) == 2
        assert drop_timings(sweep(trial, {"a": [0]}, repeats=80, scheduler=address)) == serial[1]
        (tmp_path / "flag").touch()
        assert drop_timings(sweep(trial, GRID, scheduler=address)) == serial[0]
        assert not (tmp_path / "flag").exists()


def test_unreachable_scheduler_is_reported():
    dask = pytest.importorskip("dask")
    pytest.importorskip("distributed")
    with socket.socket() as unused_socket, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused_socket.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot connect to a Dask scheduler"):
            sweep(lambda rng: {}, {}, scheduler=f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}")


SCRIPT = """
import os, signal, sys, time
from pathlib import Path
from numerics import sweep

def trial(a, rng):
    if Path("flag").exists() and len(Path("log").read_text().split()) >= 10:
        time.sleep(1)  # cells that have finished reach the store
        os.killpg(0, signal.SIGKILL)
    with open("log", "a") as log:
        print(a, file=log)
    return {"x": rng.random()}

sweep(trial, {"a": range(30)}, store=sys.argv[1], jobs=int(sys.argv[2])).to_csv("table.csv")
"""


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_killed_run_resumes_without_repeating_cells(tmp_path, jobs):
    def run_script(store, jobs):
        command = [sys.executable, "-c", SCRIPT, store, jobs]
        return subprocess.run(command, cwd=tmp_path, start_new_session=True).returncode

    def read_table():
        with (tmp_path / "table.csv").open() as file:
            return drop_timings(csv.DictReader(file))

    log = tmp_path / "log"
    assert run_script("reference", "1") == 0
    expected = read_table()
    (tmp_path / "table.csv").unlink()
    log.write_text("")
    (tmp_path / "flag").touch()
    assert run_script("store", jobs) == -signal.SIGKILL
    assert 10 <= len(log.read_text().split()) < 30
    (tmp_path / "flag").unlink()
    assert run_script("store", jobs) == 0
    assert sorted(map(int, log.read_text().split())) == list(range(30))
    assert read_table() == expected
