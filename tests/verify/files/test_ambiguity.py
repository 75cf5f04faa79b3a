"""A cell that could be data is read or reported, never dropped; an unambiguous file needs no option."""

import datetime
import io
import re
from fractions import Fraction
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy

from theory import InputError
from verify.files import Shape, matrix_writer, read
from verify.files.channels import align_channels
from verify.files.stream import BLOCK_BYTES, DETECTION_BYTES


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("shape", [Shape.VECTOR, Shape.SQUARE])
@pytest.mark.parametrize(
    ("text", "blank_lines"),
    [
        ("1\n2\n\n4\n", "3"),
        ("1\r\n  \r\n\r\n2\r\n\r\n4\r\n\r\n", "2-3,5"),
        ("z\n\n1\n2\n4", "2"),
        ("z,\n1,\n,\n2,\n4,", "3"),
        (",z\n,1\n,2\n,\n,4", "4"),
    ],
)
def test_blank_line_in_single_column_is_missing_entry(load_text, text, blank_lines, shape, exact):
    with pytest.raises(InputError, match=f"line {blank_lines[0]}, .*empty.*--skip-rows {blank_lines} "):
        load_text(text, shape, exact=exact)
    assert load_text(text, shape, exact=exact, skip_rows=blank_lines).values.ravel().tolist() == [1, 2, 4]


@pytest.mark.parametrize(
    "text",
    [
        "\n1\n2\n4\n\n\n",
        "Weights of run 3\n\n1\n2\n4",
        "2024 results\n\nweight\n1\n2\n4",
        "IL-6,1,2,4",
        "name,1st\na,1\nb,2\nc,4",
        "Trial 1\n1\n2\n4",
        "Exported 2024-01-31\n\n1\n2\n4",
        "1,2,4\n,,\n,,",
        "1\r\r\n2\r\r\n4\r\r\n",
        "a,1\n\nb,2\n,\nc,4",
        "# 7\n1 # first\n% seed 3\n2 % second\n4",
        "x =\n\n     1\n     2\n     4\n",
        "Exported,2024-01-31\n\nname,weight\na,1\nb,2\nc,4",
        "# seed 3\nname weight\na 1\n# checked twice\nb 2\nc 4",
        "name,weight\n#1,1\n#2,2\n#3,4",
        ",0\n#1,1\n#2,2\n#3,4",
        '"","x"\n"#1",1\n"% fat",2\n"c",4',
        "lot # 1,1\nmilk % fat,2\nc,4",
        *(f"{name}\n1\n2\n4" for name in ["x1", "NO2", "PM2.5", "area (m^2)", "log(x)", "gamma", "x[1]"]),
    ],
)
def test_unambiguous_vector_needs_no_option(load_text, text):
    assert load_text(text, Shape.VECTOR).values.tolist() == [1, 2, 4]


@pytest.mark.parametrize("entries", [[0, 0, 0, 1], [0, 1, 0], [0, 3, -4]])
def test_vector_may_begin_with_zero(load_text, entries):
    assert load_text("\n".join(map(str, entries)), Shape.VECTOR).values.tolist() == entries


@pytest.mark.slow
@pytest.mark.parametrize(
    "template", ["{}\n2\n3", "z\n{}\n2\n3", "{},2,3", "a,{}\nb,2\nc,3", "{0},{0}\n2,3\n4,5"]
)
@pytest.mark.parametrize(
    "cell",
    [
        *["sqrt(2)", "-sqrt(3)/2", "np.sqrt(2)", "Sqrt[2]", "exp(1)", "cos(pi/4)", "√2", "pi", "π/2", "2*pi"],
        *["1-Feb", "Jan-05", "01. Mrz", "Mai 25", "2024-02-01", "1/2/2024", "2024-02-01 00:00:00", "1:30"],
        *["$5", "½", "=1/3", "TRUE", "ca. 1.5"],
    ],
)
def test_formula_or_date_is_not_a_heading(load_text, cell, template):
    with pytest.raises(InputError, match=rf"line \d, column \d.*{re.escape(cell.split()[0])}.*--skip-rows"):
        load_text(template.format(cell), Shape.VECTOR)


@pytest.mark.slow
@pytest.mark.parametrize("template", ["{}\n2\n3", "{}\t2\t3", "a\t{}\nb\t2\nc\t3"])
@pytest.mark.parametrize(
    "cell",
    [
        *["=SUM(B1:B3)", "=PI()", "np.pi", "erf(1)", "tensor(1.5)", "x=1.5", "5 mm"],
        *["January 2", "March-24", "1-févr", "ene-24", "Err:502", "#NV", "#¡VALOR!", "<LOD", "n.d.", "−"],
    ],
)
def test_first_entry_is_not_a_name(load_text, cell, template):
    with pytest.raises(InputError, match=r"line 1, column \d.*--skip-rows 1"):
        load_text(template.format(cell), Shape.VECTOR)


@pytest.mark.parametrize("text", ["a,b\n1 kg,2\n2 kg,3\n7 kg,1", "a,b\n=A5,2\n=PI(),3\n=SUM(A5:A9),1"])
def test_column_of_quantities_or_formulas_is_not_words(load_text, text):
    with pytest.raises(InputError, match="line 2, column 1"):
        load_text(text, Shape.VECTOR)


@pytest.mark.parametrize("text", ["Run 3\n\na 1\nb 2\nc 4", "Samples,3\n\na,1\nb,2\nc,4"])
def test_title_that_fits_the_table_is_ambiguous(load_text, text):
    with pytest.raises(InputError, match=r"line 1, .*a title or data.*--skip-rows 1;"):
        load_text(text, Shape.VECTOR)
    assert load_text(text, Shape.VECTOR, skip_rows="1").values.tolist() == [1, 2, 4]
    assert load_text(text, Shape.VECTOR, skip_rows="none").values.tolist() == [3, 1, 2, 4]


def test_huge_cell_is_not_a_number(load_text):
    with pytest.raises(InputError, match=r"line 2, column 1: '1111.*is not a number"):
        load_text("1.5\n" + "1" * 200_000 + "\n2.5", Shape.VECTOR)


def test_date_in_sheet_is_not_a_heading(tmp_path):
    workbook = openpyxl.Workbook()
    for cell in [datetime.date(2024, 2, 1), 2, 3]:
        workbook.active.append([cell])
    workbook.save(tmp_path / "z.xlsx")
    with pytest.raises(InputError, match="line 1, column 1: '2024-02-01"):
        read(tmp_path / "z.xlsx", Shape.VECTOR)


@pytest.mark.parametrize("text", ["sqrt(2),1\nsqrt(3),2\npi,5", "1-Feb,0.5\n3-Apr,0.2"])
def test_column_of_formulas_or_dates_is_not_row_names(load_text, text):
    with pytest.raises(InputError, match="line 1, column 1"):
        load_text(text, Shape.SQUARE)


@pytest.mark.parametrize("heading", ["", ">> x\n\nx =\n\n"])
def test_matlab_scale_factor_is_applied(load_text, heading):
    column = heading + "   1.0e+03 *\n\n    1.0010\n   -0.0025\n         0\n"
    assert load_text(column, Shape.VECTOR).values.tolist() == [1001, -2.5, 0]
    matrix = load_text(heading + "   1.0e-04 *\n\n    0.1000    0.7000\n    0.3000    1.1000\n", exact=True)
    assert (matrix.values * 10**5).tolist() == [[1, 7], [3, 11]]
    assert matrix.values[0, 0] == Fraction(1, 10**5)


@pytest.mark.parametrize(
    "heading", ["1.0E+03*", "1.0e+003 *", "x = 1.0e+03 *", "x = 2×1\n10^3 ×", "Common scale factor is 1000"]
)
def test_other_scale_factor_spellings_are_applied(load_text, heading):
    assert load_text(f"{heading}\n\n   1.5\n   0.25\n", Shape.VECTOR).values.tolist() == [1500, 250]


def test_wrapped_display_is_rejected(load_text):
    with pytest.raises(InputError, match="line 3: 'Columns 1 through 3' marks wrapped rows"):
        load_text("x =\n\n  Columns 1 through 3\n\n 1.5 2.5 3.5\n\n  Columns 4 through 6\n\n 4.5 0.5 7.5\n")


def test_scale_factor_between_rows_is_an_error(load_text):
    with pytest.raises(InputError, match="line 3, column"):
        load_text("1.5\n2.5\n   1.0e+03 *\n3.5\n4.5\n6.5", Shape.VECTOR)


@pytest.mark.slow
@pytest.mark.parametrize("header", ["", "name,a,b\n", ",0,1\n"])
@pytest.mark.parametrize("name", ["#1", "% fat", "# of cells", "//x"])
@pytest.mark.parametrize("index", range(4))
def test_row_named_like_comment_is_ambiguous(load_text, header, name, index):
    rows, expected = ["p,1.5,2.5", "q,0.5,-1.5", "r,7.5,0.25"], [[1.5, 2.5], [0.5, -1.5], [7.5, 0.25]]
    text = header + "\n".join([*rows[:index], f"{name},3.5,4.5", *rows[index:]])
    line = index + 1 + bool(header)
    with pytest.raises(InputError, match=f"line {line}, .*comment or data.*--skip-rows {line};"):
        load_text(text)
    assert load_text(text, skip_rows=str(line)).values.tolist() == expected
    table = load_text(text, skip_rows="none")
    assert table.values.tolist() == [*expected[:index], [3.5, 4.5], *expected[index:]]
    assert table.row_names[index] == name


@pytest.mark.parametrize("text", ["a 1 2\n% fat 3 4\nb 5 7", "a,1,2\n#1,NaN,4\nb,5,7", "a,1,2\n#1,3,\nb,5,7"])
def test_malformed_row_named_like_comment_is_an_error(load_text, text):
    with pytest.raises(InputError, match="line 2, column"):
        load_text(text)


@pytest.mark.parametrize(
    "heading",
    ["1st,2nd", "Var(1),Var(2)", "ch[0],ch[1]", "dose 0.5,dose 1.5", "Jan,Feb", "Table 1.1\n", "2024-01-31"],
)
def test_heading_may_contain_digits(load_text, heading):
    assert load_text(f"{heading}\n1.5,2.5\n3.5,0.5\n1.5,1.5").values.shape == (3, 2)


@pytest.mark.parametrize("header", ["", "channel\ta\tb\n", "\tatom 1\tatom 2\n"])
@pytest.mark.parametrize("names", [["Ch 1", "Ch 2", "Ch 3"], ["dose 0.5", "dose 7", "dose 2.5"]])
def test_number_in_row_name_is_not_a_column(load_text, header, names):
    table = load_text(header + "{}\t0.6\t0.1\n{}\t0.8\t0.7\n{}\t0.3\t-0.5".format(*names), Shape.SQUARE)
    assert (table.values.tolist(), table.row_names) == ([[0.6, 0.1], [0.8, 0.7], [0.3, -0.5]], names)


def test_header_may_begin_like_comment(load_text):
    assert load_text("% fat,salt\n1.5,2.5\n3.5,0.5\n1.5,1.5").names == ["% fat", "salt"]
    dictionary = load_text(",p,q\nb,1.5,2\na,3,4.5", Shape.SQUARE, "D.csv")
    assert align_channels(dictionary, load_text("#a,b\n1.5,2.5\n3.5,0.5\n1.5,1.5")).values[:, 0].tolist() == [
        3,
        1.5,
    ]


COUNTS = np.random.default_rng(0).integers(5, 90, (30, 4))


@pytest.mark.parametrize("name", ["NO", "no", "No"])
def test_channel_named_no_is_data(load_text, name):
    table = load_text(pd.DataFrame(COUNTS, columns=[name, "NO2", "O3", "CO"]).to_csv(index=False))
    assert table.values.tolist() == COUNTS.tolist()


@pytest.mark.parametrize("name", ["ID", "obs", "index", "No."])
def test_index_name_needs_a_counter(load_text, name):
    frame = pd.DataFrame(COUNTS, columns=[name, "b", "c", "d"])
    with pytest.raises(InputError, match=r"may be row names or data.*--columns 2-4"):
        load_text(frame.to_csv(index=False))
    assert load_text(frame.to_csv(index=False), columns="all").values.tolist() == COUNTS.tolist()
    frame[name] = range(30)
    assert load_text(frame.to_csv(index=False)).values.tolist() == COUNTS[:, 1:].tolist()


@pytest.mark.parametrize(
    "text", ["0,1\n1,0\n0,1", "0,1\n0.6,0.0\n0.8,0.0", "0 1 2\n1.5 0.5 0.25\n0.5 2.5 1.5\n0.1 0.2 0.7"]
)
def test_first_row_of_tall_dictionary_is_not_dropped(load_text, text):
    with pytest.raises(InputError, match=r"line 1, .*column numbers or data.*--skip-rows 1;"):
        load_text(text, Shape.SQUARE)
    expected = np.loadtxt(text.replace(",", " ").splitlines()).tolist()
    assert load_text(text, Shape.SQUARE, skip_rows="none").values.tolist() == expected
    assert load_text(text, Shape.SQUARE, skip_rows="1").values.tolist() == expected[1:]


@pytest.mark.parametrize("text", ['"V1" "V2"\n"1" 0.6 0\n"2" 0.8 0\n"3" 0 1', ",0\n0,0.6\n1,0.8\n2,0.0"])
def test_row_numbers_are_not_an_atom(load_text, text):
    assert load_text(text, Shape.SQUARE).values[:, 0].tolist() == [0.6, 0.8, 0]


@pytest.mark.parametrize("suffix", [".npy", ".mat", ".csv"])
@pytest.mark.parametrize(("N", "K"), [(8, 3), (16, 4), (64, 8), (200, 2)])
def test_structured_dictionary_is_not_ambiguous(tmp_path, N, K, suffix):
    legendre = np.polynomial.legendre.legvander(np.linspace(-1, 1, N), K)
    unit = legendre / np.linalg.norm(legendre, axis=0)
    for D in (scipy.fft.dct(np.eye(N), norm="ortho", axis=0).T[:, :K], legendre, unit, unit[:, 1:]):
        matrix_writer(tmp_path / f"D{suffix}")(D)
        assert np.array_equal(read(tmp_path / f"D{suffix}", Shape.SQUARE).values, D)


def test_wavelengths_are_not_an_atom(load_text):
    text = io.StringIO()
    np.savetxt(text, np.c_[np.arange(400, 700, 10), COUNTS / 100])
    with pytest.raises(InputError, match="--columns 2-5"):
        load_text(text.getvalue(), Shape.SQUARE)


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".npy", ".npz", ".mat", ".xlsx"])
@pytest.mark.parametrize("names", [None, ["a", "b", "c"], ["1", "2", "3"]])
def test_single_atom_reads_back(tmp_path, suffix, names):
    D = np.array([[0.0], [0.6], [0.8]])
    matrix_writer(tmp_path / f"D{suffix}")(D, names)
    assert read(tmp_path / f"D{suffix}", Shape.SQUARE).values.tolist() == D.tolist()


ENCODINGS = ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_names_match_across_encodings(load_text, encoding):
    dictionary = load_text(",a,b\nFa\u0308,1.5,2\nFö,3,4.5\n€,5,6.5", Shape.SQUARE, "D.csv")
    data = load_text("Fö,€,Fä\n1.5,2,3\n4,5.5,6".encode(encoding))
    assert data.names == ["Fö", "€", "Fä"]
    assert align_channels(dictionary, data).values[:, 0].tolist() == [3, 5, 1.5]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["", "\r\n"])
def test_first_non_ascii_character_may_lie_far_into_file(load_text, encoding, line_end):
    padding = ("# " + "x" * 1000 + "\n") * (3 * BLOCK_BYTES // 2000)
    table = load_text(f"1.5,2.5,a\n3.5,0.5,b\n{padding}0.5,7.5,Fä{line_end}".encode(encoding))
    assert table.row_names == ["a", "b", "Fä"]


@pytest.mark.parametrize("shift", range(4))
def test_character_may_span_two_blocks(load_text, shift):
    assert load_text("# " + "x" * (BLOCK_BYTES - 6 + shift) + "\n€,b\n1.5,2\n3,4").names == ["€", "b"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_very_short_file_is_decoded(load_text, encoding):
    assert load_text("1,2".encode(encoding), Shape.VECTOR).values.tolist() == [1, 2]


def test_byte_outside_detected_encoding_is_kept(load_text):
    padding = ("# " + "x" * 1000 + "\n") * (DETECTION_BYTES // 1000)
    table = load_text(f"1.5,2.5,é\n{padding}".encode() + "3.5,0.5,Fä\n0.5,7.5,Fö".encode("cp1252"))
    assert table.row_names == ["é", r"F\xe4", r"F\xf6"]


def test_other_8_bit_encodings_keep_names_distinct(load_text):
    table = load_text("左,右,、\n1.5,2,3\n4,5.5,6".encode("shift_jis"))
    assert (table.values.tolist(), len({*table.names})) == ([[1.5, 2, 3], [4, 5.5, 6]], 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("separator", "mark"), [(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", ".")]
)
@pytest.mark.parametrize("size", [(3, 1), (1, 3), (2, 2), (4, 3)])
def test_corrupt_cell_never_yields_other_numbers(load_text, separator, mark, size):
    rng = np.random.default_rng(0)
    corruptions = ["sqrt(2)", "1-Feb", "2024-02-01", "NaN", "#REF!", "~1.5", "1.5x", "1'234.5", "(2.5)", "5%"]
    shape = Shape.VECTOR if 1 in size else Shape.SQUARE
    for has_header, has_names, corruption in product([False, True], [False, True], [None, *corruptions]):
        values = rng.uniform(-9, 9, size).round(2)
        cells = values.astype("U20")
        if corruption:
            cells.flat[rng.integers(cells.size)] = corruption
        rows = [[*"xyz"[: size[1]]]] * has_header + cells.tolist()
        lines = [separator.join([f"r{i}"] * has_names + row) for i, row in enumerate(rows)]
        text = "\n".join(lines).replace(".", mark)
        if corruption:
            with pytest.raises(InputError, match=r"line \d, column \d"):
                load_text(text, shape)
        elif (size[1], mark, has_header or has_names) != (1, ",", False):  # bare lines like 1,5 are ambiguous
            assert load_text(text, shape).values.ravel().tolist() == values.ravel().tolist(), text


def test_thousands_do_not_make_decimal_comma_a_separator(load_text):
    with pytest.raises(InputError, match=r"line 3, column 2: '1\.234,5' has a thousands separator"):
        load_text("a;1,5\nb;2,25\nc;1.234,5", Shape.VECTOR)
