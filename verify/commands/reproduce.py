"""`sharpmin reproduce`: run the papers' experiments, draw their figures and write the reports."""

import shlex
from dataclasses import replace
from pathlib import Path

from loky import cpu_count

from numerics.sweeping.sweeps import MAX_JOBS
from theory.core.errors import InputError
from theory.core.validation import validate_integer, validate_number
from verify.engine.runner import MAX_SEED
from verify.experiments import EXPERIMENT_NAMES, run_experiment
from verify.experiments.context import ExperimentContext
from verify.experiments.learners import parse_peers
from verify.records import Report
from verify.report.console import print_report
from verify.report.descriptions import get_exit_status
from verify.report.storage import ReportDirectory, choose_replay_directory, describe_environment
from verify.serialize import print_json
from verify.terminal import print_stderr


def run(
    *names: str,
    full: bool = False,
    quick: bool = False,
    out: Path = Path("reports/latest/experiments"),
    store: Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    peers: str | None = None,
    hours: float | None = None,
    json: bool = False,
) -> int:
    """Redraw the papers' figures, and compare our numbers with the published ones.

    Parameters
    ----------
    names
        Any of landscape, running-time, sensitivity, sample-size, recovery, ranking, learning-time,
        boundaries, phase-diagram, random-dictionary and truncation. By default all of them.
    full
        Use the papers' grids and repetitions. With DL-BCD and the slow peers this is work for a cluster.
    quick
        Use toy sizes, to try out an installation or a cluster.
    out
        The directory for the reports, the figures and the tables of trials.
    store
        The file of finished cells, from which a run resumes. By default store.sqlite in --out.
    seed
        The seed of every simulation.
    jobs
        The number of processes; by default one for each core. It changes no trial, times aside.
    scheduler
        The address of a Dask scheduler, whose workers then run the cells.
    peers
        The learners to run, with commas between them: dl-bcd-0.5, dl-bcd-inf, em-big-amp, k-svd, spams,
        er-spud, learn, picard, fastica. By default all. NAME:5 keeps that learner to the default run's
        points, with 5 problems at each.
    hours
        The processor time that the ranking may take: by default 0.1, and 2 with --full.
    json
        Print report.json instead of the table.
    """
    for name in names:
        if name not in EXPERIMENT_NAMES:
            raise InputError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENT_NAMES)}")
    if full and quick:
        raise InputError("give --full or --quick, not both")
    context = ExperimentContext(
        out,
        "full" if full else "quick" if quick else "default",
        validate_integer("seed", seed, 0, MAX_SEED),
        store or out / "store.sqlite",
        cpu_count() if jobs is None else validate_integer("jobs", jobs, 1, MAX_JOBS),
        scheduler,
        None if peers is None else parse_peers(peers),
        None if hours is None else float(validate_number("hours", hours, 0, 10**6)),
    )
    options = ["--full"] * full + ["--quick"] * quick + ["--seed", str(seed)]

    def build_command(*selected: str) -> list[str]:
        """Return the command that repeats the `selected` experiments, with the options that affect them."""
        arguments, scope = ["sharpmin", "reproduce", *selected, *options], set(selected or EXPERIMENT_NAMES)
        arguments += ["--peers", peers] if peers and scope & {"recovery", "ranking", "learning-time"} else []
        return arguments + (["--hours", str(hours)] if hours and "ranking" in scope else [])

    with ReportDirectory(out, names or EXPERIMENT_NAMES, kind="experiments") as directory:
        results = [
            replace(result, replay=shlex.join([*build_command(name), "--out", choose_replay_directory(out)]))
            for name in dict.fromkeys(names or EXPERIMENT_NAMES)
            for result in run_experiment(name, replace(context, output_directory=directory.staging_directory))
        ]
        command = shlex.join(build_command(*names))
        report = Report(seed, describe_environment(), results, command, "experiments", toy=quick)
        stored = directory.write(report)
    (print_json if json else print_report)(stored)
    print_stderr(f"Open {out / 'report.html'}; figures are in {out / 'plates'}, trials in {out / 'trials'}.")
    return get_exit_status(stored)
