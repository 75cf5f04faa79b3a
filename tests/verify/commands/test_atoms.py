"""`learn` and `certify` on noisy data: the table of atoms, the page, and progress."""

from pathlib import Path

import numpy as np
import pytest

from numerics import nmse
from numerics.problems import random_problem
from theory import SparseGaussian
from verify.commands.cli import main

NAMES = ["Fz", "<b>Cz</b>", "Pz", "Oz"]
PROBLEM = random_problem(SparseGaussian(4, 2), n=1000, snr=30, rng=0)


@pytest.fixture(autouse=True)
def input_files(working_directory):
    np.savetxt("X.csv", PROBLEM.X, delimiter=",", header=",".join(NAMES), comments="")
    np.save("D.npy", PROBLEM.dictionary + np.outer(PROBLEM.dictionary[:, 0], [0, 0, 0, 0.6]))


def test_learn_prints_atom_table_and_writes_page(capsys):
    assert main(["learn", "X.csv", "--report", "fit.html"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split() == ["atom", "largest", "in", "error", "reliable"]
    assert all(line.split()[1] in NAMES and line.endswith("yes") for line in lines[2:6])
    assert any("exact test does not apply" in line for line in lines[6:])
    page = Path("fit.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), page.count('class="whisker"'), page.count('class="law"')) == (8, 16, 4)
    assert "&lt;b&gt;Cz" in page
    assert "<b>" not in page
    assert "nan" not in page


def test_certify_flags_the_perturbed_atom(capsys, run_json):
    output = run_json("certify D.npy X.csv")
    assert output["atoms"]["reliable"] == [True, True, True, False]
    assert output["channels"] == NAMES
    assert main(["certify", "D.npy", "X.csv"]) == 0
    assert "no: may be more than 7.5°" in capsys.readouterr().out.splitlines()[6]


def test_fewer_atoms_than_channels(run_json):
    X = PROBLEM.coefficients[:, :2] @ PROBLEM.dictionary[:, :2].T
    np.save("flat.npy", X)
    assert nmse(run_json("learn flat.npy --out tall.npy")["dictionary"], PROBLEM.dictionary[:, :2]) < 1e-20
    assert run_json("certify tall.npy flat.npy")["identified"]
    assert main(["learn", "X.csv", "--n-atoms", "1", "--out", "one.npy"]) == 0
    assert np.load("one.npy").shape == (4, 1)


def test_report_path_must_be_html(capsys):
    assert main(["learn", "X.csv", "--report", "D.npy"]) == 2
    assert "must end in .html" in capsys.readouterr().err
    assert np.load("D.npy").shape == (4, 4)


def test_long_fit_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr("numerics.runtime.progress.MIN_HEARTBEAT_SECONDS", 1e-3)
    assert main(["learn", "X.csv", "--json"]) == 0
    assert " s: fitting" in capsys.readouterr().err
