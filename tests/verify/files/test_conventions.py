"""Values whose meaning a binary format defines: packing, missing values, links, decimals and structs."""

import json
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy

import numerics
import theory
from theory import InputError
from theory.core.errors import format_install_command
from verify.commands.cli import main
from verify.files import Shape, read

X = np.random.default_rng(0).standard_normal((9, 3)).round(3)


def save_dataset(path, values, fillvalue=None, **attributes):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=values, fillvalue=fillvalue).attrs.update(attributes)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"_FillValue": -9999},
        {"missing_value": [-1e4, -9999.0]},
        {"FillValue": -9999},
        {"fill_value": -9999.0},
        {"valid_range": [-5000, 5000]},
        {"valid_min": -5000},
        {"fillvalue": -9999},
        {"_FillValue": -9999, "scale_factor": 1, "add_offset": 0.0, "valid_max": 5000},
    ],
)
def test_fill_value_is_missing(attributes, dtype):
    stored = (1000 * X).astype(dtype)
    stored[4, 1] = -9999
    save_dataset("x.h5", stored, **attributes)
    with pytest.raises(InputError, match=r"line 5, column 2: the value is missing \(-9999.*--skip-rows 5"):
        read("x.h5")
    assert read("x.h5", skip_rows="5").values.tolist() == np.delete(stored, 4, axis=0).tolist()
    assert read("x.h5", columns="1,3").values.dtype == dtype


def test_packed_values_are_unpacked():
    attributes = {"scale_factor": np.float32([0.5]), "add_offset": 10, "_FillValue": np.int8(-1)}
    save_dataset("x.h5", np.int8([-2, 0, 100]), **attributes)
    assert read("x.h5", Shape.VECTOR).values.tolist() == [9, 10, 60]
    save_dataset("x.h5", np.int8([-2, 0, -1]), _Unsigned="true", **attributes)
    assert read("x.h5", Shape.VECTOR, skip_rows="3").values.tolist() == [137, 10]
    with pytest.raises(InputError, match="line 3, column 1: the value is missing"):
        read("x.h5", Shape.VECTOR)


@pytest.mark.parametrize("dtype", ["i2", "i4"])
@pytest.mark.parametrize(("mu", "verdict"), [(0.1, "sharp"), (0.7, "not_sharp")])
def test_certify_uses_precision_of_packed_data(capsys, mu, verdict, dtype):
    D = theory.constant_collinearity(4, mu) @ np.diag([1, -1, 1, 1])
    data = numerics.sample(theory.SparseGaussian(4, 2), 1000, rng=2) @ D.T
    scale, offset = np.ptp(data) / (2 * np.iinfo(dtype).max), (data.max() + data.min()) / 2
    save_dataset(
        "x.h5", np.rint((data - offset) / scale).astype(dtype), scale_factor=scale, add_offset=offset
    )
    assert np.abs(read("x.h5").values - data).max() <= 0.501 * scale
    np.save("D.npy", D)
    assert main(["certify", "D.npy", "x.h5", "--json"]) == 0
    certificate = json.loads(capsys.readouterr().out)
    assert (certificate["verdict"], certificate["identified"]) == (verdict, True)


@pytest.mark.parametrize("dtype", ["i2", "i4"])
@pytest.mark.parametrize(("mu", "verdict"), [(0.1, "sharp"), (0.7, "not_sharp")])
def test_certify_uses_precision_of_packed_dictionary(capsys, mu, verdict, dtype):
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0]
    D = rotation @ theory.constant_collinearity(4, mu)
    scale, offset = np.ptp(D) / (2 * np.iinfo(dtype).max), (D.max() + D.min()) / 2
    save_dataset("D.h5", np.rint((D - offset) / scale).astype(dtype), scale_factor=scale, add_offset=offset)
    np.save("x.npy", numerics.sample(theory.SparseGaussian(4, 2), 1000, rng=2) @ D.T)
    assert main(["certify", "D.h5", "x.npy", "--json"]) == 0
    certificate = json.loads(capsys.readouterr().out)
    assert (certificate["verdict"], certificate["identified"]) == (verdict, True)


@pytest.mark.parametrize("valid_range", [np.int16([0, 100]), np.float32([10, 60])])
def test_valid_range_has_units_of_its_dtype(valid_range):
    save_dataset("x.h5", np.int16([2, 90, 101]), scale_factor=0.5, add_offset=10, valid_range=valid_range)
    assert read("x.h5", Shape.VECTOR, skip_rows="3").values.tolist() == [11, 55]
    with pytest.raises(InputError, match="line 3, column 1: the value is missing"):
        read("x.h5", Shape.VECTOR)


def test_links_are_followed():
    save_dataset("source.h5", X)
    with h5py.File("x.h5", "w") as file:
        file["run/data"] = X
        file["hard"], file["soft"] = file["run/data"], h5py.SoftLink("/run/data")
        file["latest"], file["run/root"] = h5py.SoftLink("/run"), h5py.SoftLink("/")
        file["dangling"] = h5py.SoftLink("/nothing")
    with h5py.File("external.h5", "w") as file:
        file["link"] = h5py.ExternalLink("source.h5", "/X")
    for source in ["x.h5", "x.h5:soft", "x.h5:hard", "x.h5:run/data", "x.h5:/latest/data", "external.h5"]:
        assert read(source).values.tolist() == X.tolist()


@pytest.mark.parametrize("name", ["link", "raw", "virtual"])
def test_data_outside_directory_are_rejected(name):
    save_dataset("source.h5", X)
    X.tofile("source.bin")
    Path("inner").mkdir()
    with h5py.File("inner/x.h5", "w") as file:
        file["link"] = h5py.ExternalLink("../source.h5", "/X")
        file.create_dataset("raw", X.shape, "f8", external="source.bin")
        layout = h5py.VirtualLayout(X.shape, "f8")
        layout[:] = h5py.VirtualSource("../source.h5", "X", X.shape)
        file.create_virtual_dataset("virtual", layout)
    with pytest.raises(InputError, match=r"source\.(h5|bin), which is not a file under"):
        read(f"inner/x.h5:{name}")


@pytest.mark.parametrize("convert", [Decimal, str])
def test_parquet_decimals_and_numbers_as_text_are_data(convert):
    frame = pd.DataFrame(
        {"site": list("abcdefghi"), "a": X[:, 0], "b": [convert(f"{x:.3f}") for x in X[:, 1]]}
    )
    frame.assign(day=pd.date_range("2024-01-01", periods=9)).to_parquet("x.parquet")
    table = read("x.parquet")
    assert (table.values.tolist(), table.names) == (X[:, :2].tolist(), ["a", "b"])
    exact = read("x.parquet", Shape.VECTOR, columns="b", exact=True)
    assert exact.values.tolist() == [Fraction(f"{x:.3f}") for x in X[:, 1]]


@pytest.mark.parametrize("column", [[Decimal(1), None, Decimal(2)], ["1", "x", "2"], [1.5, None, 2.5]])
def test_parquet_column_with_missing_value_is_not_dropped(column):
    pd.DataFrame({"a": X[:3, 0], "b": column}).to_parquet("x.parquet")
    with pytest.raises(InputError, match="line 2, column 2: the value is missing"):
        read("x.parquet")


def test_8_bit_sound_is_centred():
    scipy.io.wavfile.write("x.wav", 8000, np.uint8([0, 128, 255]))
    assert read("x.wav", Shape.VECTOR).values.tolist() == [-128, 0, 127]


def test_parquet_hint_names_libraries(monkeypatch):
    pd.DataFrame(X).rename(columns=str).to_parquet("x.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError) as error:
        read("x.parquet")
    assert str(error.value).endswith(format_install_command("pandas", "pyarrow"))


@pytest.mark.parametrize("do_compression", [False, True])
def test_matlab_containers_keep_shapes(do_compression):
    cell = np.empty((1, 1), object)
    cell[0, 0] = X
    variables = {"s": {"atom": X[:, :1], "empty": {}, "note": "text"}, "c": cell, "slice": X[None]}
    scipy.io.savemat("x.mat", variables, do_compression=do_compression)
    assert read("x.mat:s.atom", Shape.SQUARE).values.tolist() == X[:, :1].tolist()
    assert read("x.mat:c").values.tolist() == read("x.mat:slice").values.tolist() == X.tolist()
