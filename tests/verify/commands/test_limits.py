"""Oversized input is rejected while it is read, in every format."""

import gzip
import re
import struct
import tracemalloc
import wave
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy

from verify.commands.cli import main
from verify.files import Limits, Shape, read

ZEROS = np.broadcast_to(0.0, (10_000_000, 1))  # 80 MB once loaded
SPARSE = scipy.sparse.csc_array((20_000, 20_000))
MARKET = b"%%MatrixMarket matrix array real general\n"


@pytest.fixture(autouse=True)
def input_files(working_directory):
    np.save("I.npy", np.eye(2))


def assert_rejected(capsys, command, pattern, max_bytes=60e6):
    tracemalloc.start()
    try:
        assert main(command.split()) == 2
        assert tracemalloc.get_traced_memory()[1] < max_bytes
    finally:
        tracemalloc.stop()
    assert re.search(pattern, capsys.readouterr().err)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "head", "unit", "pattern"),
    [
        ("dual-norm x.gz --s 2", b"", b"1\n", "entries; the limit is 10,000"),
        ("dual-norm x.gz --s 2", b"", b"12,", "line 1 exceeds"),
        ("dual-norm x.gz --s 2", b"", b"\n", "no numbers in its first 20,000 lines"),
        ("dual-norm x.gz --s 2", b"1,2\n", b"\n", "lines without data"),
        ("dual-norm x.gz --s 2", b"1,2\n", b"#" + b"x" * 9999 + b"\n", "its text exceeds"),
        ("dual-norm x.gz --s 2", MARKET + b"50000000 1\n", b"1\n", "the limit is 10,000"),
        ("dual-norm x.gz --s 2", MARKET + b"5 1\n", b"1\n", "lines without data"),
        (
            "dual-norm x.gz --s 2",
            b"# name: x\n# type: matrix\n# rows: 50000000\n# columns: 1\n",
            b"1\n",
            "10,000",
        ),
        ("check x.gz --model sg:2", b"", b"1," * 20_000 + b"1\n", "columns; the limit is 10,000"),
        ("learn x.gz --json", b"a,1.5,2\nb,2,3.5\n", b"# x\n", "comment lines"),
        ("check x.gz --model sg:2", b"", b"1\n", "only one column"),
        ("check --gram x.gz --model sg:2", b"", b"1,2\n", "rows; the limit is 10,000"),
        ("certify x.gz I.npy", b"", b"1,2\n", "rows; the limit is 4,096"),
        ("certify I.npy x.gz --transpose", b"", b"1,2\n", "rows; the limit is 4,096"),
        ("learn x.gz --json", b"", b"1," * 4500 + b"1\n", "columns; the limit is 4,096.*--transpose"),
    ],
    ids=range(15),
)
def test_oversized_text_is_rejected(capsys, command, head, unit, pattern):
    Path("x.gz").write_bytes(gzip.compress(head) + 200 * gzip.compress(unit * (2**20 // len(unit))))
    assert_rejected(capsys, command, pattern, 150e6)


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("z", ZEROS.shape, "f8", chunks=True)


def save_wave(path):
    with wave.open(path, "wb") as sound:
        sound.setparams((1, 3, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(3 * 20_000_000))


def save_rf64(path):
    frame_count = 20_000_000
    sizes = struct.pack("<IQQQI", 28, 3 * frame_count + 72, 3 * frame_count, frame_count, 0)
    encoding = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 24_000, 3, 24)
    header = b"RF64\xff\xff\xff\xffWAVEds64" + sizes + b"fmt " + encoding + b"data\xff\xff\xff\xff"
    Path(path).write_bytes(header + bytes(3 * frame_count))


def save_workbook(path):
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for _ in range(11_000):
        sheet.append([1])
    workbook.save(path)


SAVERS = {
    "dense.npz": lambda path: np.savez_compressed(path, z=ZEROS),
    "sparse.npz": lambda path: scipy.sparse.save_npz(path, SPARSE),
    "dense.mat": lambda path: scipy.io.savemat(path, {"z": ZEROS}, do_compression=True),
    "struct.mat": lambda path: scipy.io.savemat(path, {"s": {"z": ZEROS}}, do_compression=True),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"S": SPARSE}),
    "range.mat": lambda path: Path(path).write_text("# name: r\n# type: range\n# base\n1 1e8 1\n"),
    "x.h5": save_hdf5,
    "x.parquet": lambda path: pd.DataFrame({"z": ZEROS[:, 0]}).to_parquet(path),
    "integers.wav": save_wave,
    "rf64.wav": save_rf64,
    "floats.wav": lambda path: scipy.io.wavfile.write(path, 8000, ZEROS),
    "x.xlsx": save_workbook,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVERS)
def test_oversized_array_is_rejected(capsys, name):
    SAVERS[name](name)
    assert_rejected(capsys, f"dual-norm {name} --s 2", "the limit is")


@pytest.mark.parametrize("name", ["x.csv", "x.npy"])
def test_limits_apply_to_selected_part(name):
    values = np.random.default_rng(0).standard_normal((12, 3))
    np.savetxt("x.csv", values)
    np.save("x.npy", values)
    vector = read(name, Shape.VECTOR, columns="2", skip_rows="11-", limits=Limits(entries=10))
    assert vector.values.tolist() == values[:10, 1].tolist()
    assert read(name, transpose=True, limits=Limits(3, 12)).values.tolist() == values.T.tolist()
