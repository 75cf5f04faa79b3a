import threading

from numerics.runtime import progress
from numerics.runtime.progress import Progress
from theory.core.progress import report_stage


def test_heartbeat_names_task_and_last_stage(monkeypatch):
    printed = threading.Event()
    monkeypatch.setattr(progress, "MIN_HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(
        Progress, "print_line", lambda _, line: line.endswith("s: a, row 2") and printed.set()
    )
    with progress.show_progress("a"):
        report_stage("row 1")
        report_stage("row 2")
        assert printed.wait(10)


def test_remaining_time_excludes_initial_items(capsys):
    meter = Progress(total_count=50, initial_count=10)
    meter.start_time = meter.last_print_time = meter.start_time - 3600
    meter.print_estimate(40, "task")
    assert "task, 0:20:0" in capsys.readouterr().err
