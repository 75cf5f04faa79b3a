"""An anomalous row or column raises an error whose suggested options work; valid data are accepted."""

import re
import shlex
from itertools import batched

import numpy as np
import pandas as pd
import pytest

from theory import InputError
from verify.files import Shape, read

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 4)).round(5)
COUNTS = rng.integers(0, 4000, (200, 4))
FRAME = pd.DataFrame(X, columns=list("abcd"), index=[f"s{i}" for i in range(40)])
PLAIN = FRAME.reset_index(drop=True)


def format_csv(*blocks):
    return pd.DataFrame(np.vstack(blocks)).to_csv(index=False, header=False)


def insert_column(position, name, column, frame=PLAIN):
    frame = frame.copy()
    frame.insert(position, name, column)
    return frame.to_csv(index=False)


def read_with_hints(path, shape=Shape.MATRIX, **options):
    """Yield the values that each of the two suggestions in the error message gives."""
    with pytest.raises(InputError) as error:
        read(path, shape, **options)
    hints = re.search(r"leave that out, give (.*); if it is data, give (.*)", str(error.value)).groups()
    for words in map(shlex.split, hints):
        selection = {key[2:].replace("-", "_"): value for key, value in batched(words, 2, strict=True)}
        yield read(path, shape, **options, **selection).values.astype(float)


ANOMALIES = {
    "named total": pd.concat([FRAME, FRAME.agg(["sum"]).set_axis(["Total"])]).to_csv(),
    "total in another language": pd.concat([FRAME, FRAME.agg(["sum"]).set_axis(["Gesamt"])]).to_csv(),
    "mean and deviation": pd.concat([FRAME, FRAME.agg(["mean", "std"]).round(2)]).to_csv(),
    "describe": pd.concat([FRAME, FRAME.describe()]).to_csv(),
    "subtotal": pd.concat([FRAME[:20], FRAME[:20].agg(["sum"]).set_axis(["Subtotal"]), FRAME[20:]]).to_csv(),
    "nameless total": format_csv(X, X.sum(axis=0)),
    "nameless total on top": format_csv(X.sum(axis=0), X),
    "nameless rounded mean and deviation": format_csv(X, X.mean(axis=0).round(3), X.std(axis=0).round(3)),
    "wavelengths": "sample,400,450,500,550\n" + FRAME.to_csv(header=False),
    "uneven wavelengths": format_csv([[412.5, 443.1, 490.2, 665.0]], X),
    "frequencies": format_csv([[0.1, 0.2, 0.3, 0.4]], X),
    "sentinel": format_csv(X, [[-9999] * 4]),
    "time": insert_column(0, "time", np.arange(40) / 256),
    "rounded time": insert_column(0, "t", (np.arange(40) / 256).round(3)),
    "uneven time, last": insert_column(4, "when", 1.7e9 + rng.random(40).cumsum()),
    "time within trials": insert_column(0, "t", np.tile(np.arange(20) / 8, 2)),
    "coarse clock": insert_column(0, "t", (np.arange(40) / 25).round(1)),
    "classes": insert_column(4, "class", rng.integers(0, 3, 40)),
    "sorted classes": insert_column(0, "y", np.repeat([0, 1], 20)),
    "doses": insert_column(2, "dose", np.tile([0.5, 1.5], 20)),
    "one subject": insert_column(0, "subject", 7),
    "ages": insert_column(1, "age", rng.integers(20, 90, 40)),
    "total column": insert_column(4, "all", X.sum(axis=1)),
    "time and total": pd.concat([(f := PLAIN.assign(t=np.arange(40) / 8)), f.agg(["sum"])]).to_csv(
        index=False
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", ANOMALIES)
def test_first_hint_removes_anomaly_and_second_keeps_it(tmp_path, case):
    (tmp_path / "x.csv").write_text(ANOMALIES[case])
    filtered, unfiltered = read_with_hints(tmp_path / "x.csv")
    assert filtered.tolist() == X.tolist()
    assert unfiltered.size > X.size


@pytest.mark.parametrize(
    "text",
    [
        "400,450,500,550\n" + format_csv(COUNTS),
        insert_column(4, "label", rng.integers(0, 4, 200), pd.DataFrame(COUNTS, columns=list("abcd"))),
        format_csv(COUNTS, COUNTS.sum(axis=0)),
    ],
    ids=["header", "labels", "total"],
)
def test_anomalies_among_integers(tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    assert next(read_with_hints(tmp_path / "x.csv")).tolist() == COUNTS.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "name,weight\na,1.5\nb,2.25\nc,3\nTotal,6.75",
        "a,1.5\nb,2.25\nc,3\nSumme,6.75",
        "a,1.5\nb,2.25\nc,3\nMean,2.25\nSD,0.75",
        "1.5\n2.25\n3\n6.75",
        "a,b,c,Total\n1.5,2.25,3,6.75",
    ],
)
def test_summary_in_vector_is_detected(tmp_path, text):
    (tmp_path / "z.csv").write_text(text)
    assert next(read_with_hints(tmp_path / "z.csv", Shape.VECTOR, exact=True)).tolist() == [1.5, 2.25, 3]


def test_time_column_is_detected_in_arrays_and_transposed_data(tmp_path):
    timed = np.c_[np.arange(40) / 10, X]
    np.save(tmp_path / "x.npy", timed)
    assert next(read_with_hints(tmp_path / "x.npy")).tolist() == X.tolist()
    (tmp_path / "x.csv").write_text(format_csv(timed.T))
    assert next(read_with_hints(tmp_path / "x.csv", transpose=True)).tolist() == X.tolist()


@pytest.mark.parametrize("period", [2, 3, 4])
def test_periodic_labels_are_detected_in_long_table(tmp_path, period):
    data = np.random.default_rng(2).standard_normal((500 * period - 1, 3))
    np.save(tmp_path / "x.npy", np.c_[data, np.arange(len(data)) % period])
    assert next(read_with_hints(tmp_path / "x.npy")).tolist() == data.tolist()


def test_anomaly_that_remains_after_selection_warns(tmp_path):
    (tmp_path / "x.csv").write_text("1.5 Hz\n" + ANOMALIES["nameless total"])
    with pytest.warns(UserWarning, match="line 42.*is the total of the others"):
        read(tmp_path / "x.csv", skip_rows="1")


@pytest.mark.slow
def test_valid_table_is_accepted(tmp_path):
    rng = np.random.default_rng(1)
    for _ in range(40):
        n, K = rng.choice([30, 300]), rng.choice([2, 3, 6, 20])
        A = rng.standard_normal((n, K)) * (rng.random((n, K)) < 0.4)
        D = rng.standard_normal((K, K))
        for data in [
            A,
            np.abs(A @ D).round(3),
            (1000 * A @ D).round() + 2048,
            A @ D * 10.0 ** rng.integers(-6, 6, K) + rng.integers(0, 300, K),
            A @ D - (A @ D).mean(axis=0),
            rng.standard_t(2, (n, K)),
            rng.poisson(3, (n, K)),
        ]:
            np.save(tmp_path / "x.npy", data)
            assert read(tmp_path / "x.npy").values.shape == (n, K)


@pytest.mark.parametrize(
    "text", ["1,2,3", "1,1,1,1,1", "1,2,3,6", "1e9,1,2,3,1,2,3", "1,2,3,4,5,6,7", "1,-1,0,0"]
)
def test_regular_vector_is_accepted(tmp_path, text):
    (tmp_path / "z.csv").write_text(text)
    assert read(tmp_path / "z.csv", Shape.VECTOR).values.tolist() == list(map(float, text.split(",")))


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx"])
def test_columns_by_name_number_and_range(tmp_path, name):
    frame = PLAIN.assign(note=["?", 1.5] * 20)
    getattr(frame, "to_csv" if name == "x.csv" else "to_excel")(tmp_path / name)
    table = read(tmp_path / name, columns="d, 2-3", skip_rows="2,40-")
    assert (table.values.tolist(), table.names) == (X[1:-2, [3, 0, 1]].tolist(), ["d", "a", "b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "e"}, "'e' is not one column: give a number from 1 to 4, or one of the names 'a', "),
        ({"columns": "0"}, "'0' is not one column"),
        ({"columns": "3-9"}, "'3-9' is not one column"),
        ({"columns": "a,1"}, "one column twice"),
        ({"skip_rows": "42"}, "must be rows of the file"),
        ({"skip_rows": "0"}, "must be rows of the file"),
        ({"skip_rows": "3-1"}, "must be rows of the file"),
        ({"skip_rows": "1-"}, "there are no numbers"),
    ],
)
def test_invalid_selection_is_rejected(tmp_path, options, message):
    PLAIN.to_csv(tmp_path / "x.csv", index=False)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "x.csv", **options)


def test_missing_cell_cannot_shift_selected_columns(tmp_path):
    (tmp_path / "x.txt").write_text("1.5 2.5 3.5\n4.5     6.5\n7.5 8.5 9.5")
    with pytest.raises(InputError, match="line 2, column 3: the row ends"):
        read(tmp_path / "x.txt", columns="1-2")
