"""Reading a vector or a matrix from a file, in whichever form it was saved."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from theory.core.errors import InputError
from theory.core.validation import validate_array
from verify.files.anomalies import find_anomalous_channels, find_anomalous_samples, find_axis, find_summaries
from verify.files.formats import load_block
from verify.files.table import Block, Limits, ReadOptions, Shape, Table, format_spans


def read(
    source: str | Path,
    shape: Shape = Shape.MATRIX,
    *,
    exact: bool = False,
    transpose: bool = False,
    columns: str | None = None,
    skip_rows: str | None = None,
    limits: Limits | None = None,
) -> Table:
    """Read the numbers of a file.

    Parameters
    ----------
    source : str or Path
        The file, or "file:name" for one of its variables or sheets.
    shape : Shape
        The expected kind of array. A vector may be one row or one column.
    exact : bool
        Whether text such as 3/10 or 0.1 becomes Fractions.
    transpose : bool
        Whether to swap rows and columns after reading.
    columns : str, optional
        The columns of the file that hold data, by name or by number from 1: "2-5,7", "Fz,Cz" or "all".
    skip_rows : str, optional
        The lines of the file to skip, by number from 1: "1-3,57" or "none".
    limits : Limits, optional
        The largest accepted table; by default, 10⁹ entries.

    Returns
    -------
    Table
        The numbers, with their names and a summary of what was skipped.

    Raises
    ------
    InputError
        If the file is wrong or ambiguous. The message names the position, and the option that resolves it.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from verify.files import read
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = (path := Path(directory, "x.csv")).write_text("time,a,b\\n0,1.5,2\\n1,3,4")
    ...     read(path, columns="a,b").values.tolist()
    [[1.5, 2.0], [3.0, 4.0]]
    """
    file, _, name = str(source).rpartition(":")
    has_name = Path(file).is_file() and not Path(source).exists()
    path = Path(file if has_name else source)
    limits = limits or Limits()
    limits = limits._replace(rows=limits.columns, columns=limits.rows) if transpose else limits
    options = ReadOptions(shape, exact, name if has_name else None, columns, skip_rows, limits)
    try:
        block = load_block(path, options)
        if block.values.ndim == 1 and shape is not Shape.MATRIX:
            block = replace(block, values=block.values[:, None])
        ndim = 1 if shape is Shape.VECTOR and block.values.ndim != 2 else 2
        validate_array("it", np.ma.getdata(block.values), ndim)
        is_bare_array = not block.positions and block.names[1] is None
        block = block if block.positions else _apply_selection(block, options)
        if shape is Shape.MATRIX or not is_bare_array:  # a program saved that vector or dictionary as it is
            _check_ambiguities(block, options, transpose, source)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__
    values, (row_names, names) = block.values, block.names
    if shape is Shape.VECTOR:
        if min(values.shape) > 1:
            size = "×".join(map(str, values.shape))
            raise InputError(f"{source} must be one row or one column; it is {size}. Select with --columns")
        values = values.ravel()
    if transpose:
        return Table(path, values.T, row_names, (*block.notes, "transposed"), names, block.quantization_step)
    return Table(path, values, names, block.notes, row_names, block.quantization_step)


def _apply_selection(block: Block, options: ReadOptions) -> Block:
    """Apply `columns` and `skip_rows` to an array, which is copied only if something is skipped."""
    values, (row_names, names) = block.values, block.names
    columns = options.parse_columns(values.shape[1], names)
    positions: list[Any] = [range(1, size + 1) for size in values.shape]
    if skipped := options.parse_skip_rows(len(values)):
        row_indices = np.delete(np.arange(len(values)), np.concatenate(skipped))
        values, positions[0] = values[row_indices], row_indices + 1
        row_names = row_names and [row_names[i] for i in map(int, row_indices)]
    if columns:
        values, positions[1] = values.take(columns, axis=1), [j + 1 for j in columns]
        names = names and [names[j] for j in columns]
    if np.ma.is_masked(values):
        i, j = np.unravel_index(np.ma.getmaskarray(values).argmax(), values.shape)
        raise InputError(
            f"line {positions[0][i]}, column {positions[1][j]}: the value is missing ({values.data[i, j]}). "
            f"Fill it in, or leave it out with --skip-rows {positions[0][i]} or --columns"
        )
    values = validate_array("the selection", values, 2)
    return replace(block, values=values, names=(row_names, names), positions=(positions[0], positions[1]))


def _find_ambiguities(block: Block, shape: Shape, transpose: bool) -> list[dict[int, str]]:
    """Return the reasons that rows, and then columns, may not be data, by index."""
    reasons = [dict(entries) for entries in block.ambiguities]
    axis = int(block.values.shape[0] == 1 if shape is Shape.VECTOR else transpose)
    samples = block.values.T if axis else block.values
    if shape is Shape.VECTOR and samples.shape[1] == 1:
        reasons[axis] |= find_summaries(samples, block.names[axis])
    elif shape is Shape.SQUARE and len(samples) != samples.shape[1]:  # atoms may have any pattern
        reasons[axis] |= find_summaries(samples, block.names[axis])
        reasons[1 - axis] |= find_axis(samples)
    elif len(samples) != samples.shape[1]:  # a square matrix has no extra rows or columns
        reasons[axis] |= find_anomalous_samples(samples, block.names[axis])
        start = next(i for i in range(len(samples) + 1) if i not in reasons[axis])
        body = samples[start : min((i for i in reasons[axis] if i > len(samples) / 2), default=None)]
        reasons[1 - axis] |= find_anomalous_channels(body, block.names[1 - axis])
    return reasons


def _check_ambiguities(block: Block, options: ReadOptions, transpose: bool, source: str | Path) -> None:
    """Raise InputError for rows or columns that may not be data, or warn if their option was given."""
    assert block.positions
    reasons = _find_ambiguities(block, options.shape, transpose)
    findings, skip_flags, keep_flags = [], [], []
    for axis, option in enumerate([options.skip_rows, options.columns]):
        messages = [f"{_describe_slice(block, axis, i)} {reasons[axis][i]}" for i in sorted(reasons[axis])]
        if messages and option is None:
            numbers = {block.positions[axis][i] for i in reasons[axis]}
            findings += messages
            spans = format_spans({*block.positions[1]} - numbers if axis else numbers)
            skip_flags += [f"--columns {spans}" if axis else f"--skip-rows {spans}"]
            keep_flags += ["--columns all" if axis else "--skip-rows none"]
        elif messages and option not in ("none", "all"):
            warnings.warn(f"{source}: {messages[0]}; it is read as data", stacklevel=3)
    if findings:
        summary = "; ".join(findings[:4]) + f"; and {len(findings) - 4} more" * (len(findings) > 4)
        advice = f"To leave that out, give {' '.join(skip_flags)}; if it is data, give {' '.join(keep_flags)}"
        raise InputError(f"{summary}. {advice}")


def _describe_slice(block: Block, axis: int, i: int) -> str:
    """Describe a row (`axis` 0) or column by its position, its name and its first entries."""
    assert block.positions
    entries = [f"{float(entry.real):g}" for entry in (block.values[:4, i] if axis else block.values[i, :4])]
    name = f" ({names[i]!r})" if (names := block.names[axis]) and names[i] else ""
    line, column = block.positions[0][0 if axis else i], block.positions[1][i if axis else 0]
    preview = (", " if axis else " ").join([*entries[:3], *["..."] * len(entries[3:])])
    return f"line {line}, column {column}: the {'column' if axis else 'row'}{name} {preview}"
