"""`sharpmin verify` and `sharpmin list` on a user's file."""

import json
import shlex

import pytest

from verify import open_report
from verify.commands.cli import main

CLAIMS_SOURCE = """
from verify import Claim, Inequality, Integer, Mutant, Real, Vector

print("output of the claims file")

def make_claim(name, check, **options):
    return Claim(f"mine.{name}", "[red]title", checks=[check], terms={"c": 1}, **options)

below = Inequality("below", "x", "<=", "c", over={"x": Real(0, 1)}, budget=30)
false = Inequality("false", lambda z: sum(z), "<=", "c", over={"K": Integer(1, 9), "z": Vector("K")})
claims = [
    make_claim("true", below, mutants=[Mutant("lower", c=0.9)]),
    make_claim("loose", below, mutants=[Mutant("higher", c=2)]),
    make_claim("erratum", false, expected="fail"),
    make_claim("no-erratum", below, expected="fail"),
    make_claim("false", false),
    make_claim("tie", Inequality("tie", 1.0, "<", 1.0)),
    make_claim("crash", Inequality("crash", lambda: 1 / 0, "<", 1)),
]
"""


@pytest.fixture(autouse=True)
def claims_file(tmp_path):
    (tmp_path / "my claims.py").write_text(CLAIMS_SOURCE)


def run_verify(arguments):
    return main(["verify", "--claims", "my claims.py", *arguments.split()])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("mine.true mine.erratum --mutants", 0),
        ("mine.loose", 0),
        ("mine.loose --mutants", 1),
        ("mine.no-erratum", 1),
        ("mine.false", 1),
        ("mine.crash", 1),
        ("mine.t*", 3),
        ("mine.tie mine.false", 1),
    ],
)
def test_exit_status(tmp_path, capsys, arguments, status):
    assert run_verify(arguments) == status
    assert "[red]title" in capsys.readouterr().out
    written = {path.name for path in (tmp_path / "reports/latest").iterdir()}
    assert written >= {"report.html", "report.md", "report.json", "junit.xml"}


@pytest.mark.slow
def test_stdout_has_only_json_and_replay_command_reproduces_result(tmp_path, capsys):
    run_verify("--json --seed 5 --jobs 1")
    output = capsys.readouterr()
    assert "[7/7]" in output.err
    result = json.loads(output.out)["results"][4]
    main([*shlex.split(result["replay"])[1:], "--json"])
    assert json.loads(capsys.readouterr().out)["results"][0]["checks"] == result["checks"]
    assert len(open_report(tmp_path / "reports/latest")["results"]) == 7


@pytest.mark.slow
def test_nested_replay_overwrites_neither_report(capsys):
    run_verify("mine.false --out reports/replay")
    run_verify("mine.false --replay reports/replay")
    assert main(shlex.split(open_report("reports/latest")["results"][0]["replay"])[1:]) == 1


def test_conflicting_file_is_reported_before_any_claim_runs(tmp_path, capsys):
    (tmp_path / "report.md").write_text("mine")
    assert run_verify("--out .") == 2
    assert "[1/7]" not in capsys.readouterr().err
    assert (tmp_path / "report.md").read_text() == "mine"


@pytest.mark.slow
def test_saved_counterexample_is_tried_first(capsys):
    run_verify("mine.false --json --out old")
    saved = json.loads(capsys.readouterr().out)["results"][0]["counterexample"]
    run_verify("mine.false --json --replay old/report.json --seed 9")
    [result] = json.loads(capsys.readouterr().out)["results"]
    assert result["counterexample"] == saved
    assert "after 1 instance" in result["checks"][0]["summary"]
    assert run_verify("mine.false --replay old/report.json --out old") == 2


def test_damaged_report_is_not_replayed(tmp_path, capsys):
    (tmp_path / "old.json").write_text('{"schema": 1, "results": [{"id": "mine.false", "checks": [{}]}]}')
    assert run_verify("--replay old.json") == 2
    assert "damaged" in capsys.readouterr().err


def test_thorough_searches_ten_times_as_much(capsys):
    run_verify("mine.true --thorough --json")
    assert "among 300 instances" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (CLAIMS_SOURCE, "mine.ture", "the nearest are mine.true"),
        (CLAIMS_SOURCE, "--seed -1", "seed must be"),
        (CLAIMS_SOURCE, "--jobs 0", "jobs must be"),
        (CLAIMS_SOURCE, "--timeout 0", "timeout must"),
        (CLAIMS_SOURCE, "--timeout nan", "timeout must"),
        (CLAIMS_SOURCE + "again = make_claim('true', below)", "", "2 claims have the id mine.true"),
        ("x = 1", "", "defines no claim"),
        ("x = 1\nx / 0", "", "line 2: ZeroDivisionError"),
        ("x = (", "", "SyntaxError"),
    ],
)
def test_invalid_input_gives_one_message(tmp_path, capsys, content, arguments, message):
    (tmp_path / "my claims.py").write_text(content)
    assert run_verify(arguments) == 2
    assert message in capsys.readouterr().err


def test_list_filters_by_glob(run_json):
    listed = run_json("list --claims 'my claims.py' mine.*erratum")["claims"]
    expected = [("mine.erratum", "fail"), ("mine.no-erratum", "fail")]
    assert [(claim["id"], claim["expected"]) for claim in listed] == expected
