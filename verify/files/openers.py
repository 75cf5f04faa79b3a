"""One function for each format, which lists the variables of a file and leaves it open on `stack`."""

import bz2
import gzip
import io
import lzma
import re
import wave
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from theory.core.errors import InputError, format_install_command
from theory.core.warning_filters import ignore_warnings, raise_warnings
from verify.files.cells import UNSAVED_FORMULA, is_number, is_text, parse_number
from verify.files.hdf5 import open_hdf5
from verify.files.matlab import list_matlab_variables, list_octave_variables
from verify.files.stream import TextStream
from verify.files.table import Block, ReadOptions, Variable, Variables
from verify.files.text import MAX_HEAD_LINES, parse_table

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def open_text(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Open a table, or Matrix Market or Octave's format if the first lines indicate it."""
    file = stack.enter_context(DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb"))
    stream = TextStream(file, options.limits)
    head = next(remaining := iter(stream), "")
    blocks = chain([head], remaining)
    if head.lower().startswith("%%matrixmarket"):
        row_count, column_count, *stored = map(int, next(re.finditer(r"(?m)^\s*\d.*", head))[0].split())
        shape, entry_count = (row_count, column_count), min([row_count * column_count, *stored])
        stream.extend_limits(entry_count, entry_count)
        return {"": options.wrap_loader(shape, partial(_load_matrix_market, blocks))}
    lines = chain.from_iterable(block.split("\n") for block in blocks)
    if {"# name: ", "# type: "} <= {line[:8] for line in head.split("\n")[:20]}:
        return list_octave_variables(lines, stream, options)
    return {"": Variable(partial(parse_table, lines, options, None, stream.extend_limits))}


def _load_matrix_market(blocks: Iterator[str]) -> object:
    # SciPy can crash on a last line with no line break.
    content = b"".join(f"{block}\n".encode() for block in blocks)
    return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


def open_numpy(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Memory-map a .npy file, or read only the headers of a .npz file."""
    content = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(content, np.ndarray):
        return {"": options.wrap_loader(content.shape, lambda: np.asarray(content), content.dtype.kind)}
    if {"format", "shape", "data"} <= set(stack.enter_context(content)):
        shape = content["shape"].tolist()
        return {"sparse": options.wrap_loader(shape, partial(scipy.sparse.load_npz, path))}
    variables, npy = {}, np.lib.format
    for name in content:
        with content.zip.open(f"{name}.npy") as file:
            version = npy.read_magic(file)
            read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
        kind = "f" if dtype.hasobject else dtype.kind  # loading then reports that pickles are rejected
        variables[name] = options.wrap_loader(shape, partial(content.get, name), kind)
    return variables


def open_matlab(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Detect MATLAB's binary formats by their headers. `save -ascii` and Octave write text."""
    start = (file := stack.enter_context(path.open("rb"))).read(520)
    if b"\x89HDF" in (start[:4], start[512:516]):
        return open_hdf5(path, stack, options)
    is_binary = b"\0\0" in (start[:2], start[2:4]) or start[124:128] in (b"\0\1IM", b"\1\0MI")  # v4, or v5
    return list_matlab_variables(file, options) if is_binary else open_text(path, stack, options)


def open_workbook(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Convert each sheet to lines of text. A formula gives its saved value."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

    class Sheet(ReadOnlyWorksheet):  # type: ignore[misc]
        def _get_size(self) -> None:
            """The stored size can be wrong, and openpyxl parses the whole sheet if there is none."""

    class Reader(ExcelReader):  # type: ignore[misc]
        def read_worksheets(self) -> None:
            for sheet, relation in self.parser.find_sheets():
                self.wb._sheets.append(Sheet(self.wb, sheet.name, relation.target, self.shared_strings))

    def format_rows(sheet: ReadOnlyWorksheet) -> Iterator[str]:
        width, formulas = 0, enumerate(formula_reader.wb[sheet.title].values)
        for index, row in enumerate(sheet.values):
            sources = next(entries for i, entries in formulas if i == index) if None in row else row
            texts = [
                "" if source is None else UNSAVED_FORMULA if value is None else " ".join(str(value).split())
                for value, source in zip(row, sources, strict=True)
            ]
            quoted = ['"{}"'.format(text.replace('"', '""')) if '"' in text else text for text in texts]
            width = max(width, len(row))
            yield "\t".join(quoted + [""] * (width - len(row)))

    def has_numbers(sheet: ReadOnlyWorksheet) -> bool:
        cells = (cell for line in islice(format_rows(sheet), 1000) for cell in line.split("\t"))
        return len([*islice((c for c in cells if is_number(c) or c == UNSAVED_FORMULA), 2)]) == 2

    file = stack.enter_context(path.open("rb"))
    stack.enter_context(ignore_warnings())  # about styles and extensions
    value_reader, formula_reader = (Reader(file, read_only=True, data_only=flag) for flag in (True, False))
    max_bytes = 2**22 + 256 * min(options.limits.rows, options.limits.entries)
    for member in value_reader.archive.infolist():  # the strings of all sheets are loaded at once
        if member.filename.endswith("sharedStrings.xml") and member.file_size > max_bytes:
            raise InputError(f"its text cells take {member.file_size:,} bytes; the limit is {max_bytes:,}")
    value_reader.read()
    formula_reader.shared_strings, formula_reader.read_strings = value_reader.shared_strings, lambda: None
    formula_reader.read()
    return {
        sheet.title: Variable(partial(parse_table, format_rows(sheet), options, "\t"), has_numbers(sheet))
        for sheet in value_reader.wb.worksheets
    }


def open_wave(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Read the samples as they are stored, except that 8-bit sound is centred on 0."""
    stack.enter_context(ignore_warnings())  # about tags
    stack.enter_context(raise_warnings(message="Reached EOF"))
    try:
        samples = np.asarray(scipy.io.wavfile.read(path, mmap=True)[1])
    except ValueError:  # 24-bit samples cannot be mapped
        header = stack.enter_context(path.open("rb")).read(2**20)
        with suppress(wave.Error, EOFError), wave.open(io.BytesIO(b"RIFF" + header[4:])) as sound:
            frame_count, channel_count = sound.getnframes(), sound.getnchannels()
            frame_bytes = channel_count * sound.getsampwidth()
            if header.startswith(b"RF64"):  # as RIFF, but with the byte count of the samples in 64 bits
                frame_count = int.from_bytes(header[28:36], "little") // frame_bytes
            options.check_selected_shape((frame_count, channel_count))
        samples = scipy.io.wavfile.read(path)[1]
    load = partial(np.subtract, samples, 128, dtype=np.int16) if samples.dtype == np.uint8 else samples.view
    return {"": options.wrap_loader(samples.shape, load)}


def open_parquet(path: Path, stack: ExitStack, options: ReadOptions) -> Variables:
    """Read every column except times and text. The first of those, or else the index, names the rows."""
    try:
        import pandas
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(f"reading Parquet needs: {format_install_command('pandas', 'pyarrow')}") from None

    def is_label_column(column: pandas.Series) -> bool:
        texts = [str(cell).strip() for cell in column.dropna()[:100]] if column.dtype.kind == "O" else []
        has_text = is_text(texts, allow_dates=True) and not texts[0].startswith("{")  # not a struct
        return has_text or column.dtype.kind in "mM"

    def parse_cell(cell: object) -> Fraction | float:  # DECIMAL, or a number stored as text
        with suppress(InputError):
            return parse_number(str(cell).strip(), False, options.exact)
        return np.nan

    def load_frame() -> Block:
        frame = pandas.read_parquet(path)
        numbers, label_frame = frame.loc[:, [not flag for flag in is_label]], frame.loc[:, is_label]
        labels = frame.index if label_frame.empty else label_frame.iloc[:, 0]
        row_names = [*map(str, labels)] if labels.dtype.kind == "O" and len(frame) < MAX_HEAD_LINES else None
        for name in [name for name in numbers if numbers[name].dtype.kind not in "biuf"]:
            numbers[name] = numbers[name].astype(object).map(parse_cell)
        dtypes = {*map(str, numbers.dtypes)}
        dtype = "f4" if dtypes == {"float32"} else "O" if "object" in dtypes else "f8"
        values = numbers.to_numpy(dtype, na_value=np.nan)
        notes = [f"skipped the column {name!r}, which is not numeric" for name in label_frame]
        return Block(np.ma.array(values, mask=pandas.isna(values)), notes, (row_names, names))

    file = stack.enter_context(ParquetFile(path))
    sample = file.schema_arrow.empty_table().to_pandas()
    if file.metadata.num_rows and any(dtype.kind == "O" for dtype in sample.dtypes):
        sample = next(file.iter_batches(100)).to_pandas()
    is_label = [is_label_column(column) for _, column in sample.items()]
    names = [str(name) for name, flag in zip(sample, is_label, strict=True) if not flag]
    options.check_selected_shape((file.metadata.num_rows, len(names)), names)
    return {"": Variable(load_frame)}
