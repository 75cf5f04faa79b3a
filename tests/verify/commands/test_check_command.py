"""The options of `sharpmin check` that belong to the theory."""

import numpy as np
import pytest


def test_tau_truncates_the_objective(run_json):
    output = run_json("check --K 8 --mu 3/5 --model sg:5 --tau 0.5 --plan")
    assert (output["verdict"], output["radius"], output["largest_s"]) == ("sharp", None, 6)
    assert output["dual_norm"]["value"] == pytest.approx(0.6 * 5**0.5 * 7 / 3 * (1 - np.exp(-1 / 8)))
    assert output["largest_tau"]["value"] == pytest.approx(0.8773, abs=1e-4)


def test_large_matrices_are_built_only_on_request(run_json, monkeypatch):
    command = "check --K 6 --mu 1/2 --model sg:5"
    monkeypatch.setattr("verify.commands.check.MAX_PRINTED_ATOMS", 5)
    full_output = run_json(f"{command} --matrices")
    assert np.shape(full_output["descent"]) == (6, 6)
    monkeypatch.delattr("numpy.outer")  # which the descent needs
    short_output = run_json(command)
    assert (short_output["descent"], short_output["dual_norm"]["witness"]) == (None, None)
    assert short_output["witness_row"] == full_output["dual_norm"]["witness"][full_output["worst_atom"]]


def test_tall_dictionary_is_read_from_selected_columns(run_json, tmp_path):
    (tmp_path / "D.csv").write_text("a,b,other\n1,0.6,7.5\n0,0,7.5\n0,0.8,7.5\n", encoding="utf-8")
    output = run_json("check D.csv --model sg:1 --columns a,b")
    assert output["dual_norm"]["value"] == pytest.approx(0.6)
