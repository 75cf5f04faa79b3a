"""check, dual-norm, recheck, certify and learn, against closed forms and planted dictionaries."""

import dataclasses
import json
import subprocess
import sys
import warnings
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import numerics
import theory
from verify.commands.cli import COMMANDS, main
from verify.files import read
from verify.serialize import to_json, to_jsonable

D = theory.constant_collinearity(4, 0.1) + np.triu(np.full((4, 4), 0.05))
D /= np.linalg.norm(D, axis=0)
X = numerics.sample(theory.SparseGaussian(4, 2), 400, rng=0) @ D.T


@pytest.fixture(autouse=True)
def input_files(working_directory):
    np.savetxt("D.csv", D, delimiter=",")
    np.savetxt("X.csv", X, delimiter=",", header="a,b,c,d", comments="")
    Path("z.csv").write_text("3/10, 0.1, -2, 1.5, 0")


def get_field_names(cls):
    return {field.name for field in dataclasses.fields(cls)}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_json(capsys, name):
    assert main([name, "--help"]) == 0
    assert "--json" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("command", ["--help", "check D.csv --model sg:2", "certify D.csv X.csv"])
def test_small_commands_load_no_heavy_library(command):
    code = "import sys, verify.commands.cli as c; assert not c.main(); print(*sys.modules, file=sys.stderr)"
    process = subprocess.run(
        [sys.executable, "-c", code, *command.split()], capture_output=True, text=True, check=True
    )
    heavy = {"cvxpy", "sympy", "matplotlib", "sklearn", "pandas", "openpyxl", "h5py", "scipy.stats", "loky"}
    assert not heavy & set(process.stderr.split())


@pytest.mark.parametrize(
    ("mu", "verdict", "exact"),
    [("0.3", "sharp", "9/10"), ("1/3", "not_sharp", "1"), ("-1/10", "sharp", "3/10")],
)
def test_check_is_exact_for_constant_collinearity(run_json, mu, verdict, exact):
    output = run_json(f"check --K 10 --mu {mu} --model sg:4")  # b = |mu| sqrt(s) (K - 1) / (K - s)
    assert set(output) == get_field_names(theory.Identifiability) | {"descent", "witness_row"}
    assert (output["verdict"], output["dual_norm"]["exact"]) == (verdict, exact)


def test_gram_matrix_in_text_is_exact(run_json):
    Path("M.csv").write_text("1;0,4\n2/5;1")
    output = run_json("check --gram M.csv --model bg:0.6")  # b = |mu| / (1 - p)
    assert (output["verdict"], output["dual_norm"]["exact"]) == ("not_sharp", "1")


@pytest.mark.parametrize(
    ("model_option", "model"),
    [
        ("sg:2", theory.SparseGaussian(4, 2)),
        ("bg:0.2", theory.BernoulliGaussian(4, "1/5")),
        ("abs-sg:2", theory.NonNegativeSparseGaussian(4, 2)),
        ("SL:2", theory.SparseLaplace(4, 2)),
    ],
)
def test_model_option_selects_the_model(run_json, model_option, model):
    output = run_json(f"check D.csv --model {model_option}")["dual_norm"]["value"]
    assert output == pytest.approx(theory.identifiability(model, D).dual_norm.value, rel=1e-12)


def test_check_computes_many_digits_from_exact_text(run_json):
    Path("D.csv").write_text("1 0.6\n0 0.8")
    output = run_json("check D.csv --model bg:1/10 --digits 30")["dual_norm"]
    assert (output["lower"], output["upper"]) == ("0." + "6" * 30, "0." + "6" * 29 + "7")


def test_plan_reports_margins_and_boundaries(run_json, capsys):
    output = run_json("check --K 10 --mu 0.3 --model sg:4 --plan")
    assert [margin["exact"] for margin in output["margins"]] == ["1/10"] * 10
    assert (output["largest_s"], output["critical_mu"]["upper"]["exact"]) == (4, "1/3")
    Path("D.csv").write_text("1 0.6 0\n0 0.8 0\n0 0 1")
    assert main(["check", "D.csv", "--model", "bg:0.2", "--plan"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Read D.csv: 3×3", "verdict sharp", "margin of atom 1 0.2500"} <= set(lines)
    assert "largest p in [0.399999, 0.400001]" in lines


def test_dual_norm_takes_text_exactly(run_json):
    Path("z.csv").write_text("z\n0.1\n1/10\n1e-1")
    output = run_json("dual-norm z.csv --s 2 --digits 40")
    assert set(output) == get_field_names(theory.Bracket) | {"bounds"}
    assert Decimal(output["lower"]) ** 2 <= Decimal("0.02") <= Decimal(output["upper"]) ** 2
    assert output["value"] == "0.1414213562373095048801688724209698078570"
    assert output["bounds"]["lower"] <= float(output["value"]) <= output["bounds"]["upper"]


@pytest.mark.parametrize("options", ["--s 2", "--s 1", "--s 5", "--p 0.3 --rigorous", "--p 3/10 --digits 30"])
def test_saved_witness_confirms_its_value(run_json, options):
    value = run_json(f"dual-norm z.csv {options} --witness w.json")["value"]
    output = run_json("recheck w.json")
    assert output["verdict"] == "confirmed"
    assert float(output["value"]) == pytest.approx(float(value), rel=1e-8)


def test_recheck_detects_an_edited_file(run_json, capsys):
    run_json("dual-norm z.csv --s 3 --witness w.json")
    stored = json.loads(Path("w.json").read_text())

    def edit_witness(**changes):
        Path("w.json").write_text(json.dumps(stored | changes))

    edit_witness(value=str(float(stored["value"]) * 1.00001))
    assert run_json("recheck w.json", 1)["verdict"] == "refuted"
    edit_witness(witness=[1, 1, -1, 1, 1])
    assert run_json("recheck w.json", 3)["verdict"] == "inconclusive"
    for changes in [
        {"schema": 2},
        {"format": "other"},
        {"z": None},
        {"witness": [1]},
        {"s": [2]},
        {"digits": "x"},
    ]:
        edit_witness(**changes)
        assert main(["recheck", "w.json"]) == 2
        assert capsys.readouterr().err.startswith("error: w.json")
    assert main(["recheck", "z.csv"]) == 2
    assert "line 1, column 2" in capsys.readouterr().err


def test_certify_exits_0_for_any_verdict_and_polishes(run_json):
    output = run_json("certify D.csv X.csv")
    assert set(output) == get_field_names(numerics.Certificate) | {"channels", "atoms"}
    assert (output["verdict"], output["identified"]) == ("sharp", True)
    np.save("near.npy", D + 1e-3 * np.random.default_rng(0).standard_normal((4, 4)))
    output = run_json("certify near.npy X.csv")
    assert (output["verdict"], output["dual_norm"]["upper"]) == ("not_sharp", "inf")
    assert run_json("certify near.npy X.csv --polish --out polished.mat")["identified"]
    assert np.allclose(read("polished.mat").values, D, atol=1e-12)


def test_learn_saves_and_certifies_the_planted_dictionary(run_json):
    output = run_json("learn X.csv --out learned.csv")
    assert set(output) == get_field_names(numerics.Fit) - {"model"} | {"channels", "certificate"}
    assert read("learned.csv").values.tolist() == output["dictionary"]
    assert numerics.nmse(output["dictionary"], D) < 1e-20
    assert (output["certificate"]["verdict"], output["certificate"]["identified"]) == ("sharp", True)


def test_warning_is_one_line(capsys, monkeypatch):
    def warn_and_return(*_, **__):
        warnings.warn("the bracket is wide", theory.WideBracketWarning, stacklevel=1)
        return theory.Bracket(1.0, 2.0, 1.5)

    monkeypatch.setattr("verify.commands.dual_norm.group_dual_norm", warn_and_return)
    assert main(["dual-norm", "z.csv", "--s", "2"]) == 0
    captured = capsys.readouterr()
    assert captured.err == "warning: the bracket is wide\n"
    assert "1.5 in [1, 2]" in captured.out


def test_json_encodes_special_numbers_as_strings():
    import sympy

    values = [np.float32(0.5), np.int64(3), 2**60, -np.inf, np.nan, Fraction(1, 3), sympy.sqrt(2), np.True_]
    assert to_json(values) == '[0.5, 3, "1152921504606846976", "-inf", "nan", "1/3", "sqrt(2)", true]'
    with mpmath.workdps(50):
        third = mpmath.mpf(1) / 3
    assert abs(Fraction(to_jsonable(third)) - Fraction(1, 3)) < 1e-50
    fields = to_jsonable(theory.Bracket(third, third, third), 3)
    assert (fields["lower"], fields["value"], fields["upper"]) == ("0.333", "0.333", "0.334")
