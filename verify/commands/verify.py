"""`sharpmin verify`: run claims and write the reports."""

import shlex
import sys
from contextlib import closing, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from loky import cpu_count

from numerics.runtime.progress import Progress
from theory.core.errors import InputError
from verify.api import run_claims
from verify.claims.catalogue import select_claims
from verify.engine.runner import SavedPoints
from verify.records import Report, Result
from verify.report.console import format_progress_line, print_report
from verify.report.descriptions import get_exit_status
from verify.report.storage import ReportDirectory, choose_replay_directory, describe_environment, open_report
from verify.serialize import print_json
from verify.terminal import print_stderr

MAX_DEFAULT_JOBS = 8


def run(
    *ids: str,
    claims: Path | None = None,
    out: Path = Path("reports/latest"),
    seed: int = 0,
    thorough: bool = False,
    mutants: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    replay: Path | None = None,
    json: bool = False,
) -> int:
    """Check claims, and write report.html, report.md, report.tex, report.json and junit.xml.

    If statements of the papers are found false, errata.md describes them for the authors. Ctrl-C writes a
    partial report of the claims that have finished.

    Parameters
    ----------
    ids
        Ids or globs, such as wwy.theorem-4 or "wwy.corollary-*". By default every claim.
        The claims that they depend on run too.
    claims
        A Python file of your own claims, to run instead of the built-in ones.
    out
        The directory for the reports.
    seed
        The seed of every search and simulation.
    thorough
        Search and simulate ten times as much.
    mutants
        Also run the wrong variants of each claim that passes. A survivor gives exit status 1.
    jobs
        The number of processes; by default one for each core, up to 8. It changes no number.
    timeout
        Seconds for each claim; by default 600, or 6000 with --thorough. One that times out is inconclusive.
    replay
        An earlier report.json, whose counterexamples are tried first.
    json
        Print report.json instead of the table.
    """
    with redirect_stdout(sys.stderr):  # a file of claims may print, and stdout is for the report
        selection = select_claims(ids, claims)
    points = _load_counterexamples(replay) if replay else {}
    if _contains_report(out, replay):
        raise InputError(f"the reports would overwrite {replay}: give another directory with --out")
    if jobs is None:
        jobs = min(cpu_count(), MAX_DEFAULT_JOBS, max(len(selection) // 4, 1))  # workers start slowly
    pending = run_claims(
        selection, jobs=jobs, timeout=timeout, replay=points, seed=seed, thorough=thorough, mutants=mutants
    )
    options = ["--claims", str(claims)] * bool(claims) + ["--seed", str(seed)]
    options += ["--thorough"] * thorough + ["--mutants"] * mutants + ["--replay", str(replay)] * bool(replay)
    options += ["--timeout", f"{timeout:g}"] if timeout else []
    replay_out = choose_replay_directory(out)
    while _contains_report(Path(replay_out), replay) or Path(replay_out).resolve() == out.resolve():
        replay_out += "/again"

    def format_command(*patterns: str) -> str:
        return shlex.join(["sharpmin", "verify", *patterns, *options])

    results: dict[str, Result] = {}
    claim_ids, progress = [claim.id for claim in selection], Progress()
    with ReportDirectory(out, claim_ids) as directory:
        # After Ctrl-C, the claims that have finished are still reported.
        with suppress(KeyboardInterrupt), closing(pending), redirect_stdout(sys.stderr):
            for result in pending:
                replay_command = f"{format_command(result.id)} --out {shlex.quote(replay_out)}"
                results[result.id] = replace(result, replay=replay_command)
                progress.print_line(format_progress_line(result, len(results), len(claim_ids)))
        if not results:
            raise KeyboardInterrupt
        finished = [results[claim_id] for claim_id in claim_ids if claim_id in results]
        unfinished = [claim_id for claim_id in claim_ids if claim_id not in results]
        report = Report(seed, describe_environment(), finished, format_command(*ids), unfinished=unfinished)
        stored = directory.write(report)
    (print_json if json else print_report)(stored)
    print_stderr(f"Open {out / 'report.html'}; beside it are report.md, report.tex, report.json, junit.xml.")
    if unfinished:
        raise KeyboardInterrupt
    return get_exit_status(stored)


def _contains_report(directory: Path, report: Path | None) -> bool:
    return bool(report and report.resolve() in (directory.resolve(), (directory / "report.json").resolve()))


def _load_counterexamples(path: Path) -> dict[str, SavedPoints]:
    try:
        return {
            result["id"]: {
                c["title"]: c["counterexample"]["point"] for c in result["checks"] if c["counterexample"]
            }
            for result in open_report(path)["results"]
        }
    except KeyError, TypeError:
        raise InputError(f"{path} is damaged: its checks lack their titles or counterexamples") from None
