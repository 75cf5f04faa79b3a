"""A stored cell is reused if, and only if, the code and the data that produced it are unchanged."""

import gc
import importlib
import pickle
import random
import sqlite3
import subprocess
import sys
import sysconfig
import time
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

from numerics import sweep
from numerics.runtime import processes
from numerics.sweeping import executors, installation
from numerics.sweeping.fingerprint import compute_fingerprint
from numerics.sweeping.inputs import Input, InputRecord, InputValidator, hash_path
from theory import InputError

GRID = {"index": range(4)}
PRELUDE = """
import concurrent.futures, functools, glob, importlib, importlib.util, os, runpy, sqlite3, subprocess, sys
import pickle, tempfile, types
from pathlib import Path
import h5py, numpy as np
"""


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    unload_user_modules()


def unload_user_modules():
    for name in [name for name in sys.modules if name.startswith("user_")]:
        del sys.modules[name]


def write_file(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    importlib.invalidate_caches()


def define_trial(expression, setup=""):
    """Define a trial as a notebook does, with no file."""
    namespace = {"__name__": "notebook"}
    exec(f"{PRELUDE}\n{setup}\ndef trial(index, rng): return {{'x': float({expression})}}", namespace)
    return namespace["trial"]


def run_sweep(trial, **options):
    """Return the number of reused cells, and the set of results and errors."""
    table = sweep(trial, GRID, store="store", progress=False, **options)
    return table.reused, {row["error"] or row["x"] for row in table}


def write_data(value):
    write_file("data.txt", str(value))
    write_file(f"parts/{value}.txt", "")
    write_file("nested/value.txt", str(value))
    np.save("data.npy", [value])
    with h5py.File("new.h5", "w") as file:
        file["x"] = value
    Path("new.h5").replace("data.h5")


READ_TEXT = "Path('data.txt').read_text()"
DATA_READERS = {
    "pathlib": (READ_TEXT, ""),
    "loadtxt": ("np.loadtxt('data.txt')", ""),
    "memmap": ("np.load('data.npy', mmap_mode='r+')[0]", ""),
    "h5py": ("h5py.File('data' + '.h5')['x'][()]", ""),
    "open dataset": ("DATASET[()]", "DATASET = h5py.File('data.h5')['x']"),
    "listing": ("len(glob.glob('parts/*'))", ""),
    "thread": (
        "concurrent.futures.ThreadPoolExecutor().submit(load).result()",
        f"load = lambda: {READ_TEXT}",
    ),
    "functools cache": ("load()", f"load = functools.cache(lambda: {READ_TEXT})"),
    "filled functools cache": ("load()", f"load = functools.cache(lambda: {READ_TEXT}); load()"),
    "cached library function": ("load('data.txt')", "load = functools.cache(np.loadtxt); load('data.txt')"),
    "dict cache": (f"CACHE.get(0) or CACHE.setdefault(0, {READ_TEXT})", "CACHE = {}"),
    "subprocess": (
        "subprocess.check_output([sys.executable, '-ISc', CAT, 'data.txt'])",
        "CAT = 'import sys; print(open(sys.argv[1]).read())'",
    ),
    "subprocess option and cwd": (
        "subprocess.check_output([sys.executable, '-ISc', CAT, '--input=value.txt'], cwd='nested')",
        "CAT = 'import sys; print(open(sys.argv[1][8:]).read())'",
    ),
    "shell command": ("subprocess.check_output('sort data.txt', shell=True)", ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("reader", DATA_READERS)
def test_changed_data_make_every_cell_stale(reader):
    for value in (1, 2):
        write_data(value)
        assert run_sweep(define_trial(*DATA_READERS[reader])) == (0, {value})
        assert run_sweep(define_trial(*DATA_READERS[reader])) == (4, {value})


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_cache_filled_by_an_earlier_sweep_does_not_hide_a_change(jobs):
    trial = define_trial(*DATA_READERS["functools cache"])
    for value in (1, 2):
        write_data(value)
        assert run_sweep(trial, jobs=jobs) == (0, {value})
        assert run_sweep(trial) == (4, {value})
        trial(0, None)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["dataset/part=0/data.parquet", "dataset"])
def test_changed_parquet_file_makes_cells_stale(path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    trial = define_trial(f"parquet.read_table({path!r})['x'][0].as_py()", "from pyarrow import parquet")
    Path("dataset/part=0").mkdir(parents=True)
    for value in (1, 2):
        parquet.write_table(arrow.table({"x": [value]}), "dataset/part=0/data.parquet")
        assert (run_sweep(trial), run_sweep(trial)) == ((0, {value}), (4, {value}))


@pytest.mark.slow
@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
@pytest.mark.parametrize(
    ("connection", "setup"),
    [
        ("sqlite3.connect('data base')", ""),
        ("sqlite3.connect('file:data%20base?mode=ro', uri=True)", ""),
        ("DATABASE", "DATABASE = sqlite3.connect('data base')"),
        ("COPY", "COPY = sqlite3.connect(':memory:'); sqlite3.connect('data base').backup(COPY)"),
    ],
)
@pytest.mark.filterwarnings("ignore:unclosed database:ResourceWarning")
def test_changed_database_makes_cells_stale(connection, setup, journal_mode):
    with closing(sqlite3.connect("data base")) as writer:
        for value in (1, 2):
            writer.executescript(f"PRAGMA journal_mode = {journal_mode}; PRAGMA user_version = {value}")
            trial = define_trial(f"{connection}.execute('PRAGMA user_version').fetchone()[0]", setup)
            assert (run_sweep(trial), run_sweep(trial)) == ((0, {value}), (4, {value}))
    del trial
    gc.collect()  # closes the trials' connections while the filter applies


INDIRECT_REFERENCES = {
    "globals": ("globals()['get_' + NAME]()", "NAME = 'x'\ndef get_x(): return VALUE"),
    "eval": ("eval('_get()')", "def _get(): return VALUE"),
    "query": ("len(pd.DataFrame({'x': [0, 1]}).query('x < @LIMIT'))", "import pandas as pd\nLIMIT = VALUE"),
    "subclass": ("Base.__subclasses__()[0].x", "class Base: pass\nclass Child(Base): x = VALUE"),
    "metaclass": ("Owner.x", "class Meta(type): x = VALUE\nclass Owner(metaclass=Meta): pass"),
    "setter": (
        "setattr(owner := Owner(), 'x', 1) or owner.y",
        "class Owner: x = property(fset=lambda self, x: setattr(self, 'y', x * VALUE))",
    ),
    "ufunc": ("get(0)", "get = np.frompyfunc(lambda _: VALUE, 1, 1)"),
    "mapping proxy": ("METHODS['x']()", "METHODS = types.MappingProxyType({'x': lambda: VALUE})"),
    "dict view": ("next(iter(METHODS))()", "METHODS = {'x': lambda: VALUE}.values()"),
    "memoryview": ("BUFFER[0]", "BUFFER = memoryview(bytes([VALUE]))"),
    "long integer": ("NUMBER // 10**5000", "NUMBER = VALUE * 10**5000"),
}


@pytest.mark.parametrize("reference", INDIRECT_REFERENCES)
def test_changed_object_that_the_trial_reaches_indirectly_changes_the_fingerprint(reference):
    expression, setup = INDIRECT_REFERENCES[reference]
    trials = [define_trial(expression, setup.replace("VALUE", value)) for value in "112"]
    assert [trial(0, None)["x"] for trial in trials] == [1, 1, 2]
    first, same, changed = map(compute_fingerprint, trials)
    assert first == same != changed


def test_history_of_ipython_is_not_an_input_of_a_reflective_trial():
    trials = (define_trial("eval('1')", f"In = _i{count} = _ = {count}") for count in (1, 2))
    assert len(set(map(compute_fingerprint, trials))) == 1


@pytest.mark.slow
def test_computed_name_of_a_loaded_module_is_covered():
    script = """
import pickle, sys
import user_values
from numerics import sweep
class Model:
    def get(self): return user_values.VALUE
DATA = pickle.dumps(Model())
for trial in (
    lambda name, rng: {"x": __import__("user_" + name).VALUE},
    lambda name, rng: {"x": sys.modules["user_" + name].VALUE},
    lambda name, rng: {"x": pickle.loads(DATA).get()},
):
    print(*(row["x"] for row in sweep(trial, {"name": "values"}, store="store", progress=False)))
"""
    for value in (1, 2):
        write_file("user_values.py", f"VALUE = {value}")
        assert subprocess.check_output([sys.executable, "-Bc", script], text=True) == f"{value}\n" * 3


def test_changed_class_of_an_unpickled_object_makes_cells_stale():
    trial = define_trial("pickle.loads(Path('model').read_bytes()).get()")
    for value in (1, 2):
        unload_user_modules()
        write_file("user_model.py", f"class Model:\n    def get(self): return {value}")
        Path("model").write_bytes(pickle.dumps(importlib.import_module("user_model").Model()))
        assert (run_sweep(trial), run_sweep(trial)) == ((0, {value}), (4, {value}))


@pytest.mark.parametrize("statement", ["import user_local as module", "module = import_module('user_local')"])
def test_missing_module_is_an_input_and_the_rest_of_its_directory_is_not(statement):
    setup = f"""
from importlib import import_module
def load():
    try: {statement}
    except ImportError: return 0
    return module.VALUE
"""
    trial = define_trial("load()", setup)
    importlib.invalidate_caches()
    assert run_sweep(trial) == (0, {0})
    write_file("notes.txt", "")
    assert run_sweep(trial) == (4, {0})
    write_file("user_local.py", "VALUE = 1")
    assert run_sweep(trial) == (0, {1})


def test_missing_optional_file_is_an_input():
    setup = f"def load():\n    try: return {READ_TEXT}\n    except OSError: return 0"
    trial = define_trial("load()", setup)
    assert (run_sweep(trial), run_sweep(trial)) == ((0, {0}), (4, {0}))
    write_data(1)
    assert run_sweep(trial) == (0, {1})


def test_relative_path_is_compared_in_the_current_directory(tmp_path, monkeypatch):
    results = []
    for name, value in [("first", 1), ("copy", 1), ("other", 2)]:
        write_file(tmp_path / name / "data.txt", str(value))
        monkeypatch.chdir(tmp_path / name)
        table = sweep(define_trial(READ_TEXT), GRID, store=tmp_path / "store", progress=False)
        results.append((table.reused, {row["x"] for row in table}))
    assert results == [(0, {1}), (4, {1}), (0, {2})]


def test_files_that_the_trial_writes_are_not_inputs():
    setup = """
def use_scratch_files(index):
    np.save("scratch.npy", [index])
    with open("log", "a") as log, tempfile.TemporaryDirectory() as directory, tempfile.NamedTemporaryFile():
        print(np.load("scratch.npy"), file=log)
        h5py.File(directory + "/x.h5", "w").close()
        h5py.File(directory + "/x.h5").close()
    return 0 * len(Path("log").read_text())
"""
    trial = define_trial(f"use_scratch_files(index) or {READ_TEXT}", setup)
    write_data(1)
    assert run_sweep(trial) == (0, {1})
    Path("log").unlink()
    assert run_sweep(trial) == (4, {1})
    write_data(2)
    assert run_sweep(trial) == (0, {2})


@pytest.mark.slow
def test_reused_cells_equal_recomputed_ones_after_random_edits():
    generator, values, reused_count = random.Random(0), [0, 0, 0, 0], 0
    trial = define_trial(
        "load(index // 2) + load(index)", "load = functools.cache(lambda i: np.loadtxt(f'{i}'))"
    )
    for _ in range(30):
        values[generator.randrange(4)] = generator.randrange(3)
        for index, value in enumerate(values):
            write_file(str(index), str(value))
        indices = generator.sample(range(4), 3)
        table = sweep(trial, {"index": indices}, store="store", progress=False)
        assert [row["x"] for row in table] == [values[index // 2] + values[index] for index in indices]
        reused_count += table.reused
    assert reused_count


MODULE_LOADERS = {
    "import_module": ("importlib.import_module('user_' + NAME).get()", "NAME = 'plugin'"),
    "statement": ("load()", "def load():\n    from user_plugin import get\n    return get()"),
    "submodule": ("user_package.values.VALUE", "import user_package.values"),
    "relative": ("get()", "from user_package.lazy import get"),
    "run_path": ("runpy.run_path('user_package/values.py')['VALUE']", ""),
    "spec": (
        "load()",
        """
def load():
    spec = importlib.util.spec_from_file_location("unregistered", "user_package/values.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.VALUE
""",
    ),
}


def write_modules(value):
    write_file("user_package/__init__.py", "")
    write_file("user_package/values.py", f"VALUE = {value}")
    write_file("user_package/lazy.py", "def get():\n    from .values import VALUE\n    return VALUE")
    write_file(
        "user_plugin.py",
        "from user_package import values\n"
        "def get(): return values.VALUE\n"
        "def trial(index, rng): return {'x': get()}",
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_preloaded", [False, True])
@pytest.mark.parametrize("loader", MODULE_LOADERS)
def test_changed_module_makes_every_cell_stale(loader, is_preloaded):
    for value, reused_count in [(1, 0), (1, 4), (2, 0), (2, 4)]:
        unload_user_modules()
        write_modules(value)
        if is_preloaded:
            importlib.import_module("user_plugin")
        trial = define_trial(*MODULE_LOADERS[loader])
        assert (run_sweep(trial), run_sweep(trial)) == ((reused_count, {value}), (4, {value}))


@pytest.mark.parametrize("loader", ["import_module", "statement", "submodule"])
def test_module_older_than_its_source_does_not_store_results_for_the_new_source(loader):
    write_modules(1)
    importlib.import_module("user_plugin")
    write_modules(2)
    assert run_sweep(define_trial(*MODULE_LOADERS[loader])) == (0, {1})
    unload_user_modules()
    assert run_sweep(define_trial(*MODULE_LOADERS[loader])) == (0, {2})


@pytest.mark.slow
def test_new_interpreter_does_not_store_results_for_the_callers_older_module(monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    write_modules(1)
    trial = importlib.import_module("user_plugin").trial
    write_modules(2)
    _, (error,) = run_sweep(trial, jobs=2)
    assert "different versions of user_p" in error
    assert run_sweep(trial) == (0, {1})


@pytest.fixture
def scheduler(start_cluster):
    with start_cluster(n_workers=1, threads_per_worker=2) as cluster:
        yield cluster.scheduler_address


@pytest.mark.slow
def test_results_of_a_dask_worker_with_old_code_are_rejected(scheduler):
    def define_trials():
        by_name = importlib.import_module("user_plugin").trial
        return [by_name, *(define_trial(*MODULE_LOADERS[name]) for name in ("import_module", "statement"))]

    write_modules(1)
    for trial in define_trials():
        assert (run_sweep(trial, scheduler=scheduler), run_sweep(trial)) == ((0, {1}), (4, {1}))
    write_modules(2)
    unload_user_modules()
    for trial in define_trials():
        reused_count, errors = run_sweep(trial, scheduler=scheduler)
        assert reused_count == 0
        assert all("different versions of user_p" in error for error in errors)
        assert run_sweep(trial) == (0, {2})

    trial = define_trial(*DATA_READERS["dict cache"])
    for value in (1, 2):
        write_data(value)
        assert run_sweep(trial, scheduler=scheduler) == (0, {value})
        assert run_sweep(trial, scheduler=scheduler) == (4, {value})


@pytest.mark.slow
def test_worker_with_other_global_values_computes_cells_that_are_not_reused():
    write_file("user_state.py", "import os\nPID = os.getpid()\ndef trial(index, rng): return {'x': PID}")
    time.sleep(2)  # the start time of a process is known to within a second
    script = """
import os
from numerics import sweep
from numerics.runtime import processes
from user_state import trial
processes.CAN_FORK = False
for jobs in (2, 1):
    table = sweep(trial, {"index": 0}, store="store", jobs=jobs, progress=False)
    print(table.reused, table.failed, *(row["x"] == os.getpid() for row in table))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == "0 0 False\n0 0 True\n"
    assert "global variables of user_state differ" in result.stderr


def test_cell_is_stale_if_an_earlier_record_was_lost():
    write_data(1)
    inputs = (Input("file", "data.txt", hash_path("file", "data.txt")),)
    records = {"first": InputRecord("first", None, inputs), "third": InputRecord("third", "second", inputs)}
    validator = InputValidator(records.get)
    assert (validator.is_record_current("first"), validator.is_record_current("third")) == (True, False)


def test_version_of_sharpmin_is_unique_if_its_source_changed_after_the_import(monkeypatch):
    monkeypatch.setattr(installation, "IMPORT_TIME", float("inf"))
    unmodified = installation.compute_source_version.__wrapped__()
    monkeypatch.setattr(installation, "IMPORT_TIME", 1.0)
    assert (
        installation.compute_source_version.__wrapped__()
        == f"{unmodified} (modified since its import at 1.0)"
    )


def test_package_installed_in_any_directory_is_a_library_and_an_editable_one_is_not(tmp_path):
    write_file("solver-1.dist-info/RECORD", "solver/__init__.py,,\nsingle.py,,\n")
    write_file("editable-1.dist-info/RECORD", "editable.pth,,\n")
    names = ["solver/core.py", "single.py", "editable/core.py", "script.py"]
    assert [name for name in names if installation.is_library_path(str(tmp_path / name))] == names[:2]


@pytest.mark.slow
def test_libraries_from_a_pth_file_are_not_read(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "venv", "platbase": tmp_path / "venv"})
    directories = [installation.PACKAGE_PATHS[0].parent, Path(np.__file__).parents[1]]
    Path(paths["purelib"], "libraries.pth").write_text("\n".join(map(str, directories)))
    script = """
import numpy, scipy.linalg
from numerics import sweep
from numerics.sweeping.fingerprint import ObjectGraph
trial = lambda rng: {"x": scipy.linalg.norm(numpy.ones(4))}
table = sweep(trial, {}, store="store", progress=False)
print(*(row["x"] for row in table), ObjectGraph(trial).source_files)
"""
    output = subprocess.check_output([Path(paths["scripts"], "python"), "-c", script], text=True, timeout=600)
    assert output == "2.0 {'<string>'}\n"


def test_missing_dask_is_reported_with_an_install_command(monkeypatch):
    monkeypatch.setattr(executors, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'-m pip install "dask\[distributed\]"'):
        sweep(lambda rng: {}, {}, scheduler="tcp://127.0.0.1:0", progress=False)
