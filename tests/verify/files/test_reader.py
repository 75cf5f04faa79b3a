"""Common variants of a file give the same numbers as a plain CSV, or an error that names the cause."""

import io
import pickle
import re
from fractions import Fraction

import hdf5storage
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from theory import InputError
from verify.files import Shape, matrix_writer, read, require_other_file
from verify.files.table import MAX_BYTES

X = np.random.default_rng(0).standard_normal((7, 3)).round(6)
FRAME = pd.DataFrame(X, columns=["a", "b b", "μ"])
CSV = "".join(",".join(map(repr, row)) + "\n" for row in X.tolist())
LINES = CSV.splitlines()
SEMICOLONS = CSV.replace(",", ";")


def format_with_savetxt(X, **options):
    text = io.StringIO()
    np.savetxt(text, X, **options)
    return text.getvalue()


def add_row_names(template, separator):
    return "".join(
        template.format(i) + separator + line.replace(",", separator) + "\n"
        for i, line in enumerate(LINES, 1)
    )


FORMS = {
    "commas": CSV,
    "commas and spaces": CSV.replace(",", ", "),
    "tabs": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", "   "),
    "tabs and spaces": "\n".join(line.replace(",", " ", 1).replace(",", "\t") for line in LINES),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and tabs": CSV.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "trailing separators": CSV.replace("\n", ",\n") + ",,,\n,,,\n",
    "offset": ",,,\n" + "".join(f",{line}\n" for line in ["a,b,c", *LINES]),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": FRAME.to_csv(sep="\t").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CSV).encode("utf-16-be"),
    "Windows-1252": ("größe,b,c\n" + CSV).encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "blank lines": "\n" + CSV.replace("\n", "\n  \n"),
    "comments": "# 1,2,3\n% by hand\n" + CSV.replace("\n", " # checked\n", 2) + "# the end",
    "code fence": f"```csv\n{CSV}```\n",
    "title": "Run 3; site 12, north\n\n" + CSV,
    "title over spaces": "Two words\n" + CSV.replace(",", " "),
    "long title over spaces": "More words than columns, by far\n" + CSV.replace(",", " "),
    "details and header": "sep=;\nExported;2024-01-31 10:00\nSamples;7\n\na;b;c\nmV;mV;mV\n" + SEMICOLONS,
    "no units": "a,b,c\n-,-,-\n" + CSV,
    "header": FRAME.to_csv(index=False),
    "typeset minus": CSV.replace("-", "−"),
    "Fortran": format_with_savetxt(X).replace("e", "D"),
    "savetxt": format_with_savetxt(X, header="a b c"),
    "MATLAB -ascii": format_with_savetxt(X, fmt="%16.7e", delimiter=""),
    "MATLAB -ascii -tabs": format_with_savetxt(X, fmt="%15.7e\t", delimiter=""),
    "pandas": pd.DataFrame(X).to_csv(),
    "pandas, no index": pd.DataFrame(X).to_csv(index=False),
    "pandas, spaces": pd.DataFrame(X).to_csv(sep=" "),
    "pandas, printed": pd.DataFrame(X).to_string(),
    "pandas, named columns": FRAME.to_csv(),
    "pandas, shuffled index": FRAME.set_axis([9, 4, 4, 0, 7, 1, 30]).to_csv(),
    "pandas, named index": pd.DataFrame(X).to_csv(index_label="id"),
    "pandas, dates": pd.DataFrame(X, index=pd.date_range("2024-01-01", periods=7)).to_csv(),
    "pandas, odd names": FRAME.set_axis(["1a", "2", "c", "NA", "5%", "f", "g"]).to_csv(),
    "pandas, words and no header": FRAME.set_axis(list("abcdefg")).to_csv(header=False),
    "a column of notes": FRAME.assign(note=["ok", "", "", "again, 2 times", "", "", ""]).to_csv(index=False),
    "row numbers under #": "#,a,b,c\n" + add_row_names("{}", ","),
    "R write.csv": '"","V1","V2","V3"\n' + add_row_names('"{}"', ","),
    "R write.csv2": '"";"V1";"V2";"V3"\n' + add_row_names('"{}"', ";").replace(".", ","),
    "R write.table": '"V1" "V2" "V3"\n' + add_row_names('"{}"', " "),
    "R write.table, names": '"V1" "V2" "V3"\n' + add_row_names('"site {}"', " "),
}


@pytest.mark.slow
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_text_variants_give_the_same_values(load_text, form, exact):
    assert load_text(FORMS[form], exact=exact).values.astype(float).tolist() == X.tolist()


@pytest.mark.parametrize("name", ["X.CSV", "x.txt", "x.dat", "x", "ascii.mat", "[red]<script>:x.csv"])
def test_text_file_may_have_any_name(load_text, name):
    assert load_text(CSV, name=name).values.tolist() == X.tolist()


def test_summary_lists_skipped_lines_and_columns(load_text):
    table = load_text("Title\n# remark\n" + FRAME.to_csv(sep=";", decimal=","))
    assert table.names == ["a", "b b", "μ"]
    assert table.summary.endswith(
        "x.csv: 7×3; skipped the heading on lines 1, 3; skipped the comment on line 2; "
        "skipped the row names in column 1; decimal commas"
    )
    assert load_text("1\n\n2\n", Shape.VECTOR, skip_rows="2").summary.endswith(
        "2 entries; skipped the lines 2"
    )


@pytest.mark.parametrize(
    ("text", "shape", "expected"),
    [
        ("0,1\n1,0", Shape.SQUARE, [[0, 1], [1, 0]]),
        ("Swap\n0,1\n1,0", Shape.SQUARE, [[0, 1], [1, 0]]),
        (",0,1\n0,1,0\n1,0,1", Shape.SQUARE, [[1, 0], [0, 1]]),
        ("Two words\n1 0 0\n2 1 0\n3 0 1", Shape.SQUARE, [[1, 0, 0], [2, 1, 0], [3, 0, 1]]),
        ("id,a,b\n1,1,0\n2,0,1\n3,0,0", Shape.SQUARE, [[1, 0], [0, 1], [0, 0]]),
        ("1,2,3\n4,5,6", Shape.MATRIX, [[1, 2, 3], [4, 5, 6]]),
        ("0.0,1.0,2.0\n0.5,0.5,0.5", Shape.MATRIX, [[0, 1, 2], [0.5, 0.5, 0.5]]),
        ("0,1,2", Shape.VECTOR, [0, 1, 2]),
        ("z\n0\n0.5", Shape.VECTOR, [0, 0.5]),
        (",0,1\n0,0.5,2.5", Shape.VECTOR, [0.5, 2.5]),
        (",,\n,1,2", Shape.VECTOR, [1, 2]),
        ("name,run 1\n,kg\na,1\nb,2", Shape.VECTOR, [1, 2]),
        ("z,1,2", Shape.VECTOR, [1, 2]),
        ("3,4", Shape.VECTOR, [3, 4]),
        ("0,1,2\n3,4,5", Shape.VECTOR, [3, 4, 5]),
        ("z\n1\n2\n3\n4\n5\n6", Shape.VECTOR, [1, 2, 3, 4, 5, 6]),
        ("1\n0.5\n0.25", Shape.VECTOR, [1, 0.5, 0.25]),
        ("0\n0.5\n2", Shape.VECTOR, [0, 0.5, 2]),
        (",0\n0,5\n1,7", Shape.VECTOR, [5, 7]),
        (pd.Series([0.5, 2]).to_csv(), Shape.VECTOR, [0.5, 2]),
        ('"x"\n"1" 0.5\n"2" 2', Shape.VECTOR, [0.5, 2]),
        ("z\n0,5\n1,25", Shape.VECTOR, [0.5, 1.25]),
        ("-0,5\n1,25", Shape.VECTOR, [-0.5, 1.25]),
        ("0,5\n2\n1,25", Shape.VECTOR, [0.5, 2, 1.25]),
    ],
)
def test_expected_shape_resolves_ambiguity(load_text, text, shape, expected):
    assert load_text(text, shape).values.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.O,2,3\n" + CSV, "line 1, column 1: '1.O' is not a number"),
        ("a,b,c\n1,x,3\n" + CSV, "line 2, column 2 ('b'): 'x' is not a number"),
        ("x,y,0.5\n" + CSV, "line 1, column 1: 'x' is not a number"),
        ("t,440,550\n" + CSV, "line 1, column 1: 't' is not a number. If this line is a title or a header"),
        ("1.5 2.5 3.5\n" + CSV, "line 1, column 1"),
        ("1.5,2.5\n" + CSV, "line 1, column 3: the row ends after 2 of 3"),
        ("a,b\n1,\n0,0.8\n1,2", "line 2, column 2 ('b'): the cell is empty"),
        ("1.5,x\n" + CSV, "line 1, column 2: 'x' is not a number"),
        (",2.5,3.5\n" + CSV, "line 1, column 1: the cell is empty"),
        (",1,2\n" + CSV, "line 1, column 1: the cell is empty"),
        ("NA,NA,NA\n" + CSV, "line 1, column 1: 'NA' is not a finite number"),
        ("#N/A,2,3\n" + CSV, "line 1, column 1: '#N/A' is not a finite number"),
        (CSV + "#DIV/0!,2,3", "line 8, column 1: '#DIV/0!'"),
        (CSV + "1,2,3,4\n" + CSV, "line 8, column 4: '4' lies outside the 3 columns"),
        (CSV + "1,nan,3", "line 8, column 2: 'nan' is not a finite number"),
        (CSV + "1,1e999,3", "line 8, column 2: '1e999' is not a number in the range"),
        (CSV + "1,2,(1+2j)", "line 8, column 3: '(1+2j)' is a complex number"),
        (CSV + "Total,1,2", "line 8, column 1: 'Total' is not a number"),
        (CSV + '1,"1,234.5",3', "line 8, column 2: '1,234.5' has a thousands separator"),
        (SEMICOLONS + "1;2,5;3", "line 8, column 2: '2,5' does not have the decimal point"),
        ("1,234;5\n6;7", "line 1, column 1: the comma in '1,234' may mark decimals or thousands"),
        ("1.5%,2,3\n2.5%,4,5", "line 1, column 1: '1.5%' is not a number"),
        ("a,b,c\n1,2,\n3,4,", "line 2, column 3 ('c'): the cell is empty"),
        ("r1,0.5\n" + add_row_names("r{}", ","), "line 1, column 3: the row ends after 1 of 3"),
        ("0,1,2\n3,4,5\n6,7,8", "line 1, column 1: the row 0 1 2 may be column numbers or data"),
        ("1,2,3\n" + CSV, "line 1, column 1: the row 1 2 3 may be column numbers or data"),
        (FRAME.to_csv(header=False), "line 1, column 1: the column 0, 1, 2, ... may be row names or data"),
        (FRAME.set_axis(np.arange(7) / 2).to_csv(), "line 2, column 1: the column 0, 0.5, 1, ... may be"),
        ("a,b,c\n", "there are no numbers"),
        ("\n# nothing\n", "there are no numbers"),
        ("", "the file is empty"),
        (pickle.dumps(X), "this is not text"),
    ],
)
def test_invalid_or_ambiguous_text_is_located(load_text, text, message):
    with pytest.raises(InputError, match=re.escape("x.csv: " + message)):
        load_text(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.O\n2\n3", "line 1, column 1: '1.O' is not a number"),
        ("ca. 1.5\n2\n3", "line 1, column "),
        ("a,about 1.5\nb,2\nc,3", "line 1, column 2: 'about 1.5' is not a number"),
        ("name,z\na,tbd\nb,2\nc,3", "line 2, column 2 ('z'): 'tbd' is not a number"),
        ("z\n-\n2\n3", "line 2, column 1 ('z'): '-' is not a finite number"),
        ("0\n0.5\n0.25", "may be column numbers or data"),
        ("1,2\n3,4", "'1,2' may be two numbers, or one with a decimal comma"),
        (
            pd.Series([1, np.nan, 2], name="z").to_csv(index=False),
            "line 3, column 1 ('z'): the cell is empty",
        ),
        ('""\n1\n2', "line 1, column 1: the cell is empty"),
        ('z\n""\n1\n2', "line 2, column 1 ('z'): the cell is empty"),
        (",z\n0,1\n1,\n2,3", "line 3, column 2 ('z'): the cell is empty"),
        ("1.5;\n;\n2.5;", "line 2, column 1: the cell is empty"),
        (",0.1,2", "line 1, column 1: the cell is empty"),
        ("0.1,x,2", "line 1, column 2: 'x' is not a number"),
        ("0.1,2,x", "line 1, column 3: 'x' is not a number"),
        ("Two words\n1 2 3", "may be row names or data"),
        ("a,\nb,1\nc,2", "line 1, column 2: the cell is empty"),
        ("a 0,5\nb 1,5", "the comma may separate cells or mark decimals"),
        (CSV, "must be one row or one column; it is 7×3"),
    ],
)
def test_vector_entry_is_never_dropped(load_text, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_text(text, Shape.VECTOR)


@pytest.mark.slow
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_any_corrupt_cell_is_an_error(load_text, separator):
    for i, j in np.ndindex(3, 3):
        for typo in ("x", "1.2.3", "O.5", "", "NaN", "#REF!", "(2)", "1e"):
            rows = X[:3].astype(str)
            rows[i, j] = typo
            with pytest.raises(InputError, match=f"line {i + 1}, column "):
                load_text("\n".join(separator.join(row) for row in rows))


@pytest.mark.slow
def test_last_row_of_long_file_is_validated(load_text):
    data = np.random.default_rng(1).standard_normal((2500, 50))
    text = pd.DataFrame(data).to_csv(sep=";", decimal=",")
    assert np.array_equal(load_text(text).values, data)
    with pytest.raises(InputError, match="line 2502, column 52: '1' lies outside"):
        load_text(text + "2500" + ";1" * 51)


def test_exact_text_stays_exact(load_text):
    assert load_text("3/10, 0.1, -2e-3, 7", Shape.VECTOR, exact=True).values.tolist() == [
        Fraction(3, 10), Fraction(1, 10), Fraction(-1, 500), 7
    ]  # fmt: skip
    assert load_text("3/10, 0.1", Shape.VECTOR).values.tolist() == [0.3, 0.1]


SAVERS = {
    "x.npz": lambda path, variables: np.savez(path, **variables),
    "v5.mat": lambda path, variables: scipy.io.savemat(path, variables),
    "v73.mat": lambda path, variables: hdf5storage.savemat(str(path), variables, store_python_metadata=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_variable_is_detected_or_selected(tmp_path, name):
    path = tmp_path / name
    SAVERS[name](path, {"X": X, "K": np.float64(3)})
    assert read(path.rename(tmp_path / name.upper())).values.tolist() == X.tolist()
    SAVERS[name](path, {"X": X, "z": X[0]})
    assert read(f"{path}:X").values.tolist() == X.tolist()
    assert read(f"{path}:z", Shape.VECTOR).values.tolist() == X[0].tolist()
    with pytest.raises(InputError, match="the variables 'X', 'z': select one"):
        read(path)
    with pytest.raises(InputError, match="no variable 'Y'; it has 'X', 'z'"):
        read(f"{path}:Y")


def test_sparse_matlab_matrix_is_read(tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"X": scipy.sparse.csc_array(X)})
    assert read(tmp_path / "x.mat").values.tolist() == X.tolist()


def test_single_precision_is_kept(tmp_path):
    np.save(tmp_path / "x.npy", X.astype(np.float32))
    assert read(tmp_path / "x.npy").values.dtype == np.float32


def test_pickles_are_never_loaded(tmp_path, load_text):
    np.save(tmp_path / "objects.npy", X.astype(object))
    np.savez(tmp_path / "objects.npz", X=X.astype(object))
    for name in ("objects.npy", "objects.npz"):
        with pytest.raises(InputError, match="pickles are never loaded"):
            read(tmp_path / name)
    with pytest.raises(InputError, match="pickles are never loaded"):
        load_text(pickle.dumps(X), name="x.npy")


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".xlsx"])
def test_truncated_file_is_rejected(tmp_path, load_text, suffix):
    matrix_writer(tmp_path / f"x{suffix}")(X)
    with pytest.raises(InputError, match="damaged"):
        load_text((tmp_path / f"x{suffix}").read_bytes()[:-60], name=f"x{suffix}")


def test_oversized_file_is_rejected_before_reading(tmp_path):
    with (tmp_path / "x.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)  # a hole, which takes no disk space
    with pytest.raises(InputError, match="the limit is 8 GiB"):
        read(tmp_path / "x.csv")


@pytest.mark.parametrize("options", [{}, {"index": False}, {"startrow": 2, "startcol": 1}])
@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X)])
def test_workbooks_from_pandas(tmp_path, frame, options):
    frame.to_excel(tmp_path / "x.xlsx", **options)
    assert read(tmp_path / "x.xlsx").values.tolist() == X.tolist()


def test_sheet_is_detected_or_selected(tmp_path):
    path, workbook = tmp_path / "x.xlsx", openpyxl.Workbook()
    workbook.active.append(["Notes on run", 3])
    for row in [[None], [0.1], ["3/10"], [2]]:
        (workbook["z"] if "z" in workbook else workbook.create_sheet("z")).append(row)
    workbook.save(path)
    assert read(path, Shape.VECTOR, exact=True).values.tolist() == [Fraction(1, 10), Fraction(3, 10), 2]
    workbook.copy_worksheet(workbook["z"])["A3"] = None
    workbook.save(path)
    with pytest.raises(InputError, match="the sheets 'z', 'z Copy': select one"):
        read(path, Shape.VECTOR)
    with pytest.raises(InputError, match="line 3, column 1: the cell is empty"):
        read(f"{path}:z Copy", Shape.VECTOR)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".txt", ".npy", ".npz", ".mat", ".xlsx", ".NPY"])
def test_written_matrix_round_trips_exactly(tmp_path, suffix):
    D = np.random.default_rng(2).standard_normal((6, 6))
    D[0] = range(6)
    matrix_writer(tmp_path / f"D{suffix}")(D)
    assert [path.name for path in tmp_path.iterdir()] == [f"D{suffix}"]
    assert read(tmp_path / f"D{suffix}").values.tolist() == D.tolist()


def test_input_is_detected_through_links(tmp_path):
    source = tmp_path / "x.csv"
    source.write_text(CSV)
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("x.csv", "soft.csv", "hard.csv", "new/../x.csv"):
        with pytest.raises(InputError, match="never overwritten"):
            require_other_file(tmp_path / name, source)
