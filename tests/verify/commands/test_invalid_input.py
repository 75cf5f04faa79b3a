"""Invalid input gives the same error from Python and from the command line."""

import re
import shlex
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import numerics
import theory
from theory import InputError
from verify.commands.cli import main

MODEL = theory.SparseGaussian(4, 2)
D = np.eye(4) + 0.15 * np.random.default_rng(0).standard_normal((4, 4))
D /= np.linalg.norm(D, axis=0)
X = numerics.sample(MODEL, 300, rng=1) @ D.T
Z = np.array([1.0, -2, 3])

DATA_FUNCTIONS = {
    "certify": lambda X: numerics.certify(D, X),
    "learn": lambda X: numerics.learn(X, rng=0),
    "dl_bcd": lambda X: numerics.dl_bcd(X, rng=0),
    "perturbation_test": lambda X: numerics.perturbation_test(D, X, rho=0.01, threshold=1e-6, rng=0),
}
DATA_COMMANDS = ["certify D.npy X.npy", "learn X.npy --out learned.csv"]
DICTIONARY_FUNCTIONS = {
    "certify": lambda D: numerics.certify(D, X),
    "identifiability": lambda D: theory.identifiability(MODEL, D),
    "objective": lambda D: numerics.objective(D, X),
    "dl_bcd": lambda D: numerics.dl_bcd(X, init=D),
}
DICTIONARY_COMMANDS = ["certify D.npy X.npy", "check D.npy --model sg:2"]


def save_arrays(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)


@pytest.fixture(autouse=True)
def input_files(working_directory):
    save_arrays(D=D, X=X, z=Z)


@pytest.fixture
def assert_rejected(capsys):
    """A function that asserts exit status 2, one line that matches `pattern`, and no modified file."""

    def run_and_check(command, pattern):
        before = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
        assert main(shlex.split(command)) == 2
        (message,) = capsys.readouterr().err.splitlines()
        assert re.search(f"^error: .*{pattern}", message)
        assert {path: path.stat().st_mtime_ns for path in Path().iterdir()} == before

    return run_and_check


def replace_entry(array, entry):
    copy = array.astype(np.result_type(array, entry))
    copy[2, 1] = entry
    return copy


CENTRED = X - X.mean(axis=1, keepdims=True)
BAD_DATA = {
    "NaN": (replace_entry(X, np.nan), "nan at row 3, column 2"),
    "inf": (replace_entry(X, -np.inf), "-inf at row 3, column 2"),
    "complex": (replace_entry(X, 1j), "complex number at row 3, column 2"),
    "no samples": (X[:0], r"empty: its shape is \(0, 4\)"),
    "samples in columns": (X[:60].T, r"Samples go in rows.*X\.T.*--transpose"),
    "means removed": (CENTRED, "rank 3 of 4"),
    "means removed, then float32": (CENTRED.astype(np.float32), "rank 3 of 4"),
    "zero column": (X * [1, 1, 0, 1], "column 3 of X is all zero"),
}
BAD_DICTIONARIES = {
    "NaN": (replace_entry(D, np.nan), "nan at row 3, column 2"),
    "complex": (replace_entry(D, 1j), "complex number at row 3, column 2"),
    "atoms in rows": (D.T, r"unit rows but not unit columns.*\.T.*--transpose-dictionary"),
    "singular": (D[:, [0, 1, 2, 2]], "rank 3 of 4"),
    "wide": (D[:3], "is 3×4"),
}


def list_data_cases(callers):
    """Pair each caller with each invalid array, except that `learn` finds the rank of deficient data."""
    deficient = ("means removed", "zero column")
    cases = product(callers, BAD_DATA)
    return [(f, case) for f, case in cases if not (f.startswith("learn") and case.startswith(deficient))]


@pytest.mark.parametrize(("function", "case"), list_data_cases(DATA_FUNCTIONS))
def test_bad_data_in_python(function, case):
    data, pattern = BAD_DATA[case]
    with pytest.raises(InputError, match=pattern):
        DATA_FUNCTIONS[function](data)


@pytest.mark.parametrize(("command", "case"), list_data_cases(DATA_COMMANDS))
def test_bad_data_in_a_file(assert_rejected, command, case):
    data, pattern = BAD_DATA[case]
    save_arrays(X=data)
    assert_rejected(command, pattern)


@pytest.mark.parametrize("function", DICTIONARY_FUNCTIONS)
@pytest.mark.parametrize("case", BAD_DICTIONARIES)
def test_bad_dictionaries_in_python(function, case):
    dictionary, pattern = BAD_DICTIONARIES[case]
    with pytest.raises(InputError, match=pattern):
        DICTIONARY_FUNCTIONS[function](dictionary)


@pytest.mark.parametrize("command", DICTIONARY_COMMANDS)
@pytest.mark.parametrize("case", BAD_DICTIONARIES)
def test_bad_dictionaries_in_a_file(assert_rejected, command, case):
    dictionary, pattern = BAD_DICTIONARIES[case]
    save_arrays(D=dictionary)
    assert_rejected(command, pattern)


def test_empty_cell_is_located(assert_rejected):
    rows = X.tolist()
    rows[2][1] = None
    with pytest.raises(InputError, match="None at row 3, column 2"):
        numerics.learn(rows)
    pd.DataFrame(rows).to_csv("X.csv", index=False)
    assert_rejected("certify D.npy X.csv", "X.csv: line 4, column 2 .*the cell is empty")


def test_zero_column_is_named(assert_rejected):
    frame = pd.DataFrame(X * [1, 1, 0, 1], columns=["a", "b", "dead [red]", "d"])
    frame.to_csv("X.csv")
    pattern = re.escape("column 3 ('dead [red]') of X is all zero")
    for function in DATA_FUNCTIONS.keys() - {"learn"}:
        with pytest.raises(InputError, match=pattern):
            DATA_FUNCTIONS[function](frame)
    assert_rejected("certify D.npy X.csv", pattern)


def test_mismatched_shapes_are_rejected(assert_rejected):
    for call, pattern in [
        (lambda: numerics.certify(np.eye(3), X), "X is 300×4, but the dictionary is 3×3"),
        (lambda: numerics.nmse(np.eye(3), D), "3×3.*4"),
        (lambda: theory.identifiability(MODEL, np.eye(3)), "3×3, but K = 4"),
    ]:
        with pytest.raises(InputError, match=pattern):
            call()
    save_arrays(D=np.eye(3))
    assert_rejected("certify D.npy X.npy", "X is 300×4, but the dictionary is 3×3")


def test_suggested_transpose_options_work(run_json):
    commands = ["certify D.npy X.npy", "check D.npy --model sg:2", "learn X.npy"]
    expected = [run_json(command) for command in commands]
    save_arrays(D=D.T, X=X.T)
    options = ["--transpose --transpose-dictionary", "--transpose-dictionary", "--transpose"]
    assert [run_json(" ".join(pair)) for pair in zip(commands, options, strict=True)] == expected


def test_atoms_without_unit_norm(assert_rejected, run_json):
    scaled = D * [1, 2, 1e-3, 50]
    b = theory.identifiability(MODEL, D).dual_norm.value
    assert numerics.nmse(scaled, D) < 1e-28
    assert np.allclose(numerics.certify(scaled, X).dictionary, D)
    with pytest.raises(InputError, match=r"column 4 of D has length 50.*normalize=True"):
        theory.identifiability(MODEL, scaled)
    assert theory.identifiability(MODEL, scaled, normalize=True).dual_norm.value == pytest.approx(b)
    save_arrays(D=scaled)
    assert_rejected("check D.npy --model sg:2", "column 4 of D has length 50.*--normalize")
    assert run_json("check D.npy --model sg:2 --normalize")["dual_norm"]["value"] == pytest.approx(b)
    assert run_json("certify D.npy X.npy")["verdict"] == "sharp"


@pytest.fixture(scope="module")
def reference_dual_norm():
    return numerics.certify(D, X, rtol=1e-7).dual_norm.value


def open_memory_map(X):
    save_arrays(mapped=X)
    return np.load("mapped.npy", mmap_mode="r")


EQUIVALENT_DATA = {
    "zero rows": lambda X: np.vstack([np.zeros((5, 4)), X, np.zeros((50, 4))]),
    "duplicated rows": lambda X: np.vstack([X, X]),
    "1e100": lambda X: X * 1e100,
    "1e-100": lambda X: X * 1e-100,
    "integers": lambda X: (X * 1e12).round().astype(np.int64),
    "float32": lambda X: X.astype(np.float32),
    "Fortran order": np.asfortranarray,
    "memory map": open_memory_map,
    "DataFrame": pd.DataFrame,
    "lists": np.ndarray.tolist,
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::theory.WideBracketWarning")  # float32 allows no narrow bracket
@pytest.mark.parametrize("form", EQUIVALENT_DATA)
def test_equivalent_data_give_the_same_result(run_json, reference_dual_norm, form):
    data = EQUIVALENT_DATA[form](X)
    certificate = numerics.certify(D, data, rtol=1e-3)
    assert (certificate.verdict, certificate.identified) == ("sharp", True)
    assert certificate.dual_norm.value == pytest.approx(reference_dual_norm, rel=1e-3)
    assert numerics.nmse(numerics.learn(data, rng=0).dictionary, D) < 1e-12
    save_arrays(X=data)
    assert run_json("certify D.npy X.npy")["verdict"] == "sharp"
    learned = run_json("learn X.npy")
    assert numerics.nmse(learned["dictionary"], D) < 1e-12
    assert (learned["certificate"]["verdict"], learned["certificate"]["identified"]) == ("sharp", True)


@pytest.mark.parametrize("style", ["%.6g", "%.6f", "%.5e"])
@pytest.mark.parametrize(("mu", "verdict"), [(0.1, "sharp"), (0.7, "not_sharp")])
def test_six_digits_keep_the_verdict(run_json, mu, verdict, style):
    dictionary = theory.constant_collinearity(4, mu) @ np.diag([1, -1, 1, 1])
    data = numerics.sample(MODEL, 1000, rng=2) @ dictionary.T
    assert numerics.certify(dictionary, data).verdict == verdict
    np.savetxt("D.txt", dictionary, fmt=style)
    np.savetxt("X.txt", data, fmt=style)
    rounded = numerics.certify(np.loadtxt("D.txt"), np.loadtxt("X.txt"))
    assert (rounded.verdict, rounded.identified) == (verdict, True)
    assert run_json("certify D.txt X.txt")["verdict"] == verdict
    assert run_json("check D.txt --model sg:2")["verdict"] == verdict


CODE = "__import__('pathlib').Path('evaluated').touch()"


@pytest.mark.parametrize(
    ("call", "command", "pattern"),
    [
        (lambda: theory.SparseGaussian(4, 5), "check D.npy --model sg:5", "from 1 to 4"),
        (lambda: theory.SparseLaplace(4, 1.5), "check D.npy --model sl:1.5", "from 1 to 4"),
        (lambda: theory.BernoulliGaussian(4, 1.5), "check D.npy --model bg:1.5", r"in \(0, 1\]"),
        (lambda: theory.group_dual_norm(Z, s=0), "dual-norm z.npy --s 0", "from 1 to 3"),
        (lambda: theory.group_dual_norm(Z, s=1.5), "dual-norm z.npy --s 1.5", "must be an integer"),
        (lambda: theory.group_dual_norm(Z, p="-1/2"), "dual-norm z.npy --p -1/2", r"in \(0, 1\]"),
        (lambda: theory.group_dual_norm(Z, p="0,3"), "dual-norm z.npy --p 0,3", r"in \(0, 1\].*0\.3"),
        (lambda: theory.group_dual_norm(Z, p=CODE), f'dual-norm z.npy --p "{CODE}"', r"in \(0, 1\]"),
        (lambda: theory.constant_gram(4, CODE), f'check --K 4 --mu "{CODE}" --model sg:2', r"in \(-1/3, 1\)"),
        (lambda: theory.constant_collinearity(4, 1), "check --K 4 --mu 1 --model sg:2", r"in \(-1/3, 1\)"),
        (lambda: theory.constant_gram(4, "-1/3"), "check --K 4 --mu -1/3 --model sg:2", r"in \(-1/3, 1\)"),
    ],
)
def test_parameters_out_of_range(assert_rejected, call, command, pattern):
    with pytest.raises(InputError, match=pattern):
        call()
    assert_rejected(command, pattern)
    assert not Path("evaluated").exists()


def test_limits_are_checked_before_allocation(assert_rejected):
    for name, shape in {"long": (300_000_000, 4), "wide": (20_000, 20_000)}.items():
        np.lib.format.open_memmap(f"{name}.npy", "w+", np.int8, shape)  # holes, which take no disk space
    calls = [
        lambda: theory.SparseGaussian(10**9, 2),
        lambda: theory.constant_collinearity(10**6, 0),
        lambda: theory.group_dual_norm(Z, s=2, digits=10**9),
        lambda: theory.identifiability(MODEL, np.load("wide.npy", mmap_mode="r")),
        lambda: numerics.sample(MODEL, 10**12, rng=0),
        lambda: numerics.learn(np.load("long.npy", mmap_mode="r")),
    ]
    commands = [
        "check --K 1000000 --mu 0 --model sg:2",
        "check wide.npy --model sg:2",
        "dual-norm z.npy --s 2 --digits 1000000000",
        "certify D.npy long.npy",
        "learn wide.npy --out learned.csv",
    ]
    tracemalloc.start()
    try:
        for call in calls:
            with pytest.raises(InputError, match=r"\d,\d{3}|K = 4"):
                call()
        for command in commands:
            assert_rejected(command, r"\d,\d{3}")
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_arguments_are_not_modified():
    def freeze_array(array):
        copy = array.copy()
        copy.flags.writeable = False  # NumPy then raises at any write
        return copy

    dictionary, data = freeze_array(D), freeze_array(X)
    for function in DATA_FUNCTIONS.values():
        function(data)
    for function in DICTIONARY_FUNCTIONS.values():
        function(dictionary)
    numerics.certify(dictionary, data, polish=True)
    numerics.nmse(dictionary, dictionary)
    theory.group_dual_norm(dictionary[0], s=2)
    theory.dual_norm(MODEL, theory.bias(MODEL, freeze_array(D.T @ D)))
    assert np.array_equal(dictionary, D)
    assert np.array_equal(data, X)


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("learn X.npy --out X.npy", "never overwritten"),
        ("certify D.npy X.npy --polish --out ./D.npy", "never overwritten"),
        ("dual-norm z.npy --s 2 --witness z.npy", "never overwritten"),
        ("learn X.npy --out D.pickle", "end its name in one of .csv"),
        ("learn X.npy --out X.npy/D.csv", "X.npy: "),
        ("learn X.npy", "--out FILE or --json"),
        ("learn X.npy --out D.csv --seed -1", "seed must be an integer from 0"),
        ("certify D.npy missing.csv", "missing.csv: No such file"),
        ("certify D.npy .", "Is a directory"),
        ("certify D.npy", "DATA"),
        ("certify D.npy X.npy --shine", "--shine"),
        ("check D.npy --model gaussian", "a form like sg:4"),
        ("check D.npy --K 4 --mu 0 --model sg:2", "give one of these"),
        ("check --K 4 --model sg:2", "both --K and --mu"),
        ("dual-norm z.npy", "exactly one of s"),
        ("dual-norm D.npy --s 2", "one row or one column; it is 4×4"),
        ("cetrify", "certify"),
    ],
)
def test_bad_usage_and_bad_files(assert_rejected, command, pattern):
    assert_rejected(command, pattern)


def test_ctrl_c_keeps_the_old_output(capsys, monkeypatch):
    def write_and_interrupt(file, *_, **__):
        file.write(b"half")
        raise KeyboardInterrupt

    Path("learned.npz").write_text("old")
    before = set(Path().iterdir())
    monkeypatch.setattr(np, "savez", write_and_interrupt)
    assert main(["learn", "X.npy", "--out", "learned.npz"]) == 130
    assert capsys.readouterr().err == "interrupted\n"
    assert (set(Path().iterdir()), Path("learned.npz").read_text()) == (before, "old")


def test_control_characters_in_file_name_are_escaped(capsys):
    name = "=[red]<script>|\x1b[2J.npy"
    escaped = name.replace("\x1b", "\\x1b")
    assert main(["check", name, "--model", "sg:2"]) == 2
    assert escaped in capsys.readouterr().err
    np.save(name, D)
    assert main(["check", name, "--model", "sg:2"]) == 0
    assert f"Read {escaped}: 4×4" in capsys.readouterr().out
