"""The options and names of the reader, as the commands use them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import numerics
import theory
from verify.commands.cli import main
from verify.files import read

NAMES = ["Fz", "Cz", "Pz", "Oz"]
D = theory.constant_collinearity(4, 0.1) + np.triu(np.full((4, 4), 0.05))
D /= np.linalg.norm(D, axis=0)
X = pd.DataFrame(numerics.sample(theory.SparseGaussian(4, 2), 400, rng=0) @ D.T, columns=NAMES)


@pytest.fixture(autouse=True)
def input_files(working_directory):
    pd.DataFrame(D, index=NAMES).to_csv("D.csv")
    X.to_csv("X.csv", index=False)


@pytest.fixture
def run_with_hint(capsys, run_json):
    """A function that expects a command to fail, and repeats it with the options that its error suggests."""

    def run_twice(command):
        assert main(command.split()) == 2
        options = capsys.readouterr().err.partition("leave that out, give ")[2].partition(";")[0]
        return run_json(f"{command} {options}")

    return run_twice


def test_total_row_is_skipped(run_with_hint):
    Path("z.csv").write_text("name,weight\na,1.5\nb,2.25\nc,3\nTotal,6.75\n")
    expected = theory.group_dual_norm([1.5, 2.25, 3], s=2).value
    assert run_with_hint("dual-norm z.csv --s 2")["value"] == pytest.approx(expected)


@pytest.mark.slow
def test_wavelength_header_is_skipped(run_with_hint):
    rows = X.set_axis([f"s{i}" for i in range(len(X))]).to_csv(header=False)
    Path("X.csv").write_text("sample,400,450,500,550\n" + rows)
    assert run_with_hint("certify D.csv X.csv")["verdict"] == "sharp"


def test_time_and_label_columns_are_skipped_and_names_are_saved(run_with_hint):
    X.assign(time=np.arange(len(X)) / 250, label=np.arange(len(X)) % 3).to_csv("X.csv", index=False)
    assert numerics.nmse(run_with_hint("learn X.csv --out learned.csv")["dictionary"], D) < 1e-12
    assert read("learned.csv").row_names == NAMES


@pytest.mark.parametrize("command", ["certify D.csv X.csv", "check D.csv --model sg:2"])
def test_dictionary_file_has_selection_options(run_with_hint, command):
    np.savetxt("D.csv", np.vstack([D, D.sum(axis=0)]), delimiter=",")
    assert run_with_hint(command)["verdict"] == "sharp"


def test_channels_in_another_order_are_matched_by_name(capsys):
    X[["Pz", "Fz", "Oz", "Cz"]].to_csv("X.csv", index=False)
    assert main(["certify", "D.csv", "X.csv", "--json"]) == 0
    captured = capsys.readouterr()
    assert (json.loads(captured.out)["verdict"], "matched by name" in captured.err) == ("sharp", True)


def test_memory_error_is_one_line(capsys, monkeypatch):
    monkeypatch.setattr("verify.commands.loading.read", lambda *_, **__: np.empty(2**58))
    assert main(["certify", "D.csv", "X.csv"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: out of memory: Unable to allocate")
