import csv
import functools
import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import numerics.sweeping.cells
import numerics.sweeping.fingerprint
import numerics.sweeping.sweeps
from numerics.sweeping.fingerprint import compute_fingerprint
from numerics.sweeping.inputs import InputValidator
from numerics.sweeping.store import open_store
from theory import InputError

sweep = functools.partial(numerics.sweeping.sweeps.sweep, progress=False)


def draw_sample(rng, **parameters):
    return {"x": rng.random()}


def get_samples(table):
    return [row["x"] for row in table]


def test_rows_follow_grid_order():
    table = sweep(lambda a, b, rng: {"text": b * a}, {"a": np.arange(1, 3), "b": "xy"}, repeats=2)
    assert table.columns == ("a", "b", "repeat", "text", "status", "error", "seconds")
    expected = [(1, 0, "xy"), (1, 1, "xy"), (2, 0, "xyxy"), (2, 1, "xyxy")]
    assert [(row["a"], row["repeat"], row["text"]) for row in table] == expected


def test_rng_depends_only_on_cell_and_seed():
    samples = get_samples(sweep(draw_sample, {"a": [1, 2, 3], "b": [0]}, repeats=2))
    assert len(set(samples)) == 6
    assert get_samples(sweep(draw_sample, iter([{"b": 0, "a": np.int8(3)}]))) == [samples[4]]
    assert not set(samples) & set(get_samples(sweep(draw_sample, {"a": [1, 2, 3], "b": [0]}, seed=1)))


def test_paired_cells_share_rng():
    x = get_samples(sweep(draw_sample, {"n": [1, 2], "method": ["a", "b"]}, paired=["method"]))
    assert x[0] == x[1] != x[2] == x[3]


def test_failed_cell_is_recorded_and_retried(tmp_path):
    def trial(name, rng):
        return {"size": len((tmp_path / name).read_text())}

    (tmp_path / "a").write_text("1")
    first = sweep(trial, {"name": ["a", "b"]}, store=tmp_path / "store")
    assert [(row["status"], row["size"]) for row in first] == [("ok", 1), ("failed", None)]
    assert list(first)[1]["error"].startswith("FileNotFoundError")
    (tmp_path / "b").write_text("22")
    second = sweep(trial, {"name": ["a", "b"]}, store=tmp_path / "store")
    assert (first.failed, second.failed, second.reused, second.computed) == (1, 0, 1, 1)


@pytest.mark.parametrize("result", [3.0, {"x": np.ones(2)}, {"status": 1}, {"a": 1}, {"x": 1j}])
def test_invalid_result_fails_the_cell(result):
    assert sweep(lambda a, rng: result, {"a": [1]}).failed == 1


def test_values_round_trip_through_store(tmp_path):
    values = {"a": 0.1, "b": math.inf, "c": 10**30, "d": "μ\n\0\ud800", "e": None, "f": True, "g": "1"}
    for reused in (0, 1):
        table = sweep(lambda rng: values, {}, store=tmp_path / "store")
        (row,) = table
        assert table.reused == reused
        assert repr({name: row[name] for name in values}) == repr(values)


def test_stale_result_is_not_reused(tmp_path, monkeypatch):
    def count_reused(trial=draw_sample, **options):
        return sweep(trial, {"a": [1, 2]}, store=tmp_path / "store", **options).reused

    assert (count_reused(), count_reused(), count_reused(repeats=3)) == (0, 2, 2)
    assert count_reused(seed=1) == count_reused(paired=["a"]) == count_reused(lambda a, rng: {"x": 1}) == 0
    for module in (numerics.sweeping.sweeps, numerics.sweeping.cells):
        monkeypatch.setattr(module, "compute_source_version", lambda: "sharpmin 99")
    assert count_reused() == 0


def test_package_upgrade_changes_fingerprint(tmp_path, monkeypatch):
    module, before = numerics.sweeping.fingerprint, compute_fingerprint(draw_sample)
    monkeypatch.setattr(module, "list_installed_versions", module.list_installed_versions.__wrapped__)
    (tmp_path / "solver.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    fingerprints = {before}
    for release in (1, 2):
        (tmp_path / "solver.dist-info/METADATA").write_text(f"Name: solver\nVersion: {release}\n")
        fingerprints.add(compute_fingerprint(draw_sample))
    assert len(fingerprints) == 3


def test_worker_with_other_version_fails_the_cell(monkeypatch):
    monkeypatch.setattr(numerics.sweeping.cells, "compute_source_version", lambda: "sharpmin 99")
    (row,) = sweep(draw_sample, {})
    assert "this worker has sharpmin 99" in row["error"]


@pytest.mark.parametrize(
    "source",
    [
        "def trial(): return VALUE",
        "def trial(a=VALUE): return a",
        "LIMIT = VALUE\ndef trial(): return [LIMIT for _ in 'a']",
        "def helper(): return VALUE or helper()\ndef trial(): return helper()",
        "def make(a): return lambda: a\ntrial = make(VALUE)",
        "import numpy\nA = numpy.zeros(5000)\nA[2500] = VALUE\ndef trial(): return A.sum()",
        "import functools\ntrial = functools.partial(max, VALUE)",
        "import functools\n@functools.cache\ndef helper(): return VALUE\ndef trial(): return helper()",
        "import numpy\n@numpy.errstate(all='ignore')\ndef trial(): return VALUE",
        "class A:\n    @property\n    def a(self): return VALUE\nclass B(A): pass\ndef trial(): return B().a",
        "class A:\n    def __call__(self): return self.a\ntrial = A()\ntrial.a = {'b': {VALUE}}",
        "def trial(): return trial.limit\ntrial.limit = VALUE",
        "LIMIT = VALUE\ndef trial(): return globals()['LIMIT']",
        "import types\nOPTIONS = types.MappingProxyType({'a': VALUE})\ndef trial(): return OPTIONS['a']",
        "import scipy.stats\nLAW = scipy.stats.norm(VALUE)\ndef trial(): return LAW.mean()",
        "import sympy\nx = sympy.Symbol('x')\ntrial = sympy.lambdify(x, x + VALUE)",
        "import threading\nLOCK = threading.Lock()\ndef trial(): return LOCK and VALUE",
    ],
)
def test_fingerprint_detects_edits_and_ignores_comments(source):
    def hash_source(text):
        namespace = {"__name__": "notebook"}
        exec(text, namespace)
        first = compute_fingerprint(namespace["trial"])
        assert compute_fingerprint(namespace["trial"]) == first
        return first

    original = source.replace("VALUE", "1")
    assert (
        hash_source(original)
        == hash_source("# a comment\n" + original)
        != hash_source(source.replace("VALUE", "2"))
    )


@pytest.mark.slow
def test_reuse_follows_imports_in_every_process(tmp_path):
    (tmp_path / "main.py").write_text(
        "import numerics\n"
        "def trial(rng):\n"
        "    from helper import f\n"
        "    return {'x': 'x' in {'x', 'y', 'z'} and numerics.nmse and f()}\n"
        "table = numerics.sweep(trial, {}, store='store', progress=False)\n"
        "print(table.reused, *(row['x'] for row in table), end='')"
    )
    (tmp_path / "helper.py").write_text("from tools.deep import f")
    (tmp_path / "tools").mkdir()

    def run_script(value, hash_seed):
        (tmp_path / "tools/deep.py").write_text(f"def f(): return {value}")
        (tmp_path / f"unrelated{hash_seed}.py").write_text(str(value))
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-B", "main.py"], env=environment, cwd=tmp_path)

    assert [run_script(1, "1"), run_script(1, "2"), run_script(2, "1")] == [b"0 1", b"1 1", b"0 2"]


def test_module_is_hashed_from_memory(tmp_path, monkeypatch):
    def trial(rng):
        from my_settings import LIMIT

        return {"x": LIMIT}

    def run_sweep():
        return get_samples(sweep(trial, {}, store=tmp_path / "store"))

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_settings.py").write_text("LIMIT = 1")
    assert run_sweep() == [1]
    (tmp_path / "my_settings.py").write_text("LIMIT = 22")
    assert run_sweep() == [1]  # Python has not read the file again
    sys.modules["my_settings"].LIMIT = 3
    assert run_sweep() == [3]
    del sys.modules["my_settings"]
    assert run_sweep() == [22]
    del sys.modules["my_settings"]


def test_store_of_release_0_1_is_migrated(tmp_path):
    def read_rows():
        with closing(sqlite3.connect(store)) as database:
            return database.execute(
                "SELECT key, parameters, repeat, result, error, seconds FROM cells"
            ).fetchall()

    store = shutil.copy(Path(__file__).with_name("store-0.1.0.sqlite"), tmp_path)
    before = read_rows()
    with open_store(store) as cell_store:
        assert cell_store.database.execute("PRAGMA user_version").fetchone() == (2,)
        validator = InputValidator(cell_store.load_record)
        outputs = {
            (json.loads(row[1])["a"], row[2]): cell_store.load_output(row[0], validator) for row in before
        }
    assert [key for key, output in sorted(outputs.items()) if output is None] == [(0, 0), (0, 1)]

    # The stored cells have another source version, so they are recomputed, from the same random numbers.
    def trial(a, rng):
        return {"x": rng.random() / a, "text": "μ", "far": math.inf, "nothing": None}

    table = sweep(trial, {"a": [0, 1, 2]}, repeats=2, seed=7, store=store)
    assert (table.reused, table.computed, table.failed) == (0, 6, 2)
    for row in list(table)[2:]:
        assert outputs[row["a"], row["repeat"]].values == {n: row[n] for n in ("x", "text", "far", "nothing")}
    assert set(before) < set(read_rows())


def test_csv_escapes_formulas(tmp_path):
    texts = ["=1+1", " @a", "-b", 'a,"b"\nc', "<script>"]
    sweep(lambda text, rng: {"=x": -1.5}, {"text": texts}).to_csv(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == ["'=1+1", "' @a", "'-b", *texts[3:]]
    assert {row["'=x"] for row in rows} == {"-1.5"}


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"a": []}, {}, "empty"),
        (3, {}, "dict of lists"),
        ([1], {}, "must be a dict"),
        ({"a": [1, 1]}, {}, "twice"),
        ({"a": [[1, 2]]}, {}, "a real number, str"),
        ({"b": [1]}, {}, "cannot be called with b, rng"),
        ({"seconds": [1]}, {}, "reserved"),
        ({"a": range(10**12)}, {}, "limit"),
        ({"a": [1]}, {"paired": ["b"]}, "not a parameter"),
        ({"a": [1]}, {"repeats": 0}, "repeats"),
        ({"a": [1]}, {"jobs": 0}, "jobs"),
        ({"a": [1]}, {"seed": -1}, "seed"),
        ({"a": [1]}, {"scheduler": ""}, "address"),
    ],
)
def test_invalid_arguments_are_rejected(grid, options, message):
    with pytest.raises(InputError, match=message):
        sweep(lambda a, rng: {}, grid, **options)


def test_foreign_file_is_not_modified(tmp_path):
    (tmp_path / "text").write_text("1,2\n" * 100)
    sweep(draw_sample, {}, store=tmp_path / "newer")
    for name, statement in [("other", "CREATE TABLE t (a)"), ("newer", "PRAGMA user_version = 3")]:
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    for name, message in [("text", "not a database"), ("other", "not a store"), ("newer", "format 3")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=message):
            sweep(draw_sample, {}, store=tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_progress_is_printed_to_stderr(capsys, tmp_path):
    for divisors in ([1], [0, 1, 2]):
        sweep(lambda a, rng: {"x": 1 / a}, {"a": divisors}, store=tmp_path / "store", progress="mine")
    out, err = capsys.readouterr()
    last_line = err.splitlines()[-1].partition(", took")[0]
    assert (out, last_line) == ("", "mine: 3 of 3 cells, 1 from the store, 1 failed")


@pytest.mark.parametrize("jobs", [1, 2])
def test_cell_has_one_blas_thread(jobs):
    def trial(rng):
        return {"x": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}

    with threadpoolctl.threadpool_limits(2):
        assert get_samples(sweep(trial, {}, repeats=4, jobs=jobs)) == [1] * 4
        assert trial(None) == {"x": 2}
