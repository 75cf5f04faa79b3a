"""The variables of MATLAB's binary formats and of Octave's text."""

import io
import math
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import scipy

from theory.core.arrays import Array
from theory.core.errors import InputError
from verify.files.cells import parse_number
from verify.files.stream import TextStream
from verify.files.table import NON_NUMERIC, ReadOptions, Variable, Variables

MAX_STRUCT_BYTES = 2**26
"""A struct is loaded whole, so it may exceed the size of the largest accepted array only by this."""
_OCTAVE_TYPES = r"(float |diagonal )?matrix|(double_)?range|scalar|bool|(sq_)?string"


def list_matlab_variables(file: BinaryIO, options: ReadOptions) -> Variables:
    """List the variables of a v4 to v7 file, with one for each field of a struct."""

    def load_variable(name: str) -> Any:
        return scipy.io.loadmat(file, variable_names=[name], spmatrix=False)[name]

    def make_variable(shape: tuple[int, ...], load: Callable[[], Any], kind: str) -> Variable:
        if len(shape) > 2:  # such as a 1×N×K slice
            return options.wrap_loader([size for size in shape if size != 1], lambda: load().squeeze(), kind)
        return options.wrap_loader(shape, load, kind)

    def flatten_struct(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
        if type(value) is np.ndarray and value.size == 1 and value.dtype.hasobject:  # a struct or a cell
            for field in value.dtype.names or [None]:
                field_name, content = (f"{name}.{field}", value[field]) if field else (name, value)
                yield from flatten_struct(field_name, content.item())
        elif value is None:
            yield name, NON_NUMERIC
        else:
            yield name, make_variable(value.shape, lambda: value, value.dtype.kind)

    variables: Variables = {}
    limits = options.limits
    max_bytes = MAX_STRUCT_BYTES + 8 * min(limits.entries, limits.rows * limits.columns)
    for name, shape, matlab_class, byte_count in list(_read_variable_headers(file)):
        is_container = matlab_class == "struct" or (matlab_class, shape) == ("cell", (1, 1))
        if is_container and (options.name or name).split(".")[0] == name:
            if byte_count > max_bytes:
                raise InputError(
                    f"the {matlab_class} {name!r} takes {byte_count:,} bytes; the limit is {max_bytes:,}. "
                    "Save the array as a variable of its own, or save the file with -v7.3"
                )
            variables.update(flatten_struct(name, load_variable(name)))
        elif not name.startswith("__"):
            kind = "f" if re.fullmatch(r"double|single|u?int\d+|logical|sparse", matlab_class) else "O"
            variables[name] = make_variable(shape, partial(load_variable, name), kind)
    return variables


def _read_variable_headers(file: BinaryIO) -> Iterator[tuple[str, tuple[int, ...], str, int]]:
    """Yield the name, shape, class and uncompressed size of each variable, reading only its start."""
    if scipy.io.matlab.matfile_version(file)[0] == 0:  # type: ignore[arg-type]  # the stub omits files
        yield from ((*variable, 0) for variable in scipy.io.whosmat(file))
        return
    header = file.read(128)
    tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
    while start := file.read(4096):
        data_type, size = tag.unpack_from(start)
        file.seek(tag.size + size - len(start), io.SEEK_CUR)
        start = start[: tag.size + size]
        if data_type == 15:  # miCOMPRESSED
            start = zlib.decompressobj().decompress(start[tag.size :], 4096)
        variable: Any = ("an object", (), "object")
        with suppress(TypeError):  # SciPy cannot list MATLAB's strings and tables
            variable = scipy.io.whosmat(io.BytesIO(header + start))[0]
        yield *variable, tag.unpack_from(start)[1]


def list_octave_variables(lines: Iterable[str], stream: TextStream, options: ReadOptions) -> Variables:
    """List the plain matrices in Octave's text format."""

    def load_matrix(rows: list[str], shape: tuple[int, int], is_diagonal: bool) -> Array:
        if options.exact:
            values = np.array([[parse_number(cell, False, True) for cell in row.split()] for row in rows])
        else:
            values = np.loadtxt(rows, ndmin=2)
        return (np.diag(values.ravel()) if is_diagonal else values).reshape(shape)

    variables: Variables = {}
    fields, rows = {"name": "", "type": ""}, list[str]()
    for line in lines:
        if match := re.fullmatch(r"# (name|type|rows|columns|ndims): (?:global )?(.*)", line):
            fields[match[1]] = match[2]
        name, kind, key = fields["name"], fields["type"], match and match[1]
        if key == "name":
            variables[name], rows = NON_NUMERIC, []
        elif key == "ndims" or (key == "type" and not re.fullmatch(_OCTAVE_TYPES, kind)):
            raise InputError(f"Octave's text for this {kind} is not read: save the file with save -v7")
        elif key == "columns" and "matrix" in kind:
            shape = int(fields["rows"]), int(fields["columns"])
            if options.name in (None, name):
                options.check_selected_shape(shape)
            stream.extend_limits(shape[0], math.prod(shape))
            load = partial(load_matrix, rows, shape, "diagonal" in kind)
            variables[name] = options.wrap_loader(shape, load)
        elif line.strip() and line[0] != "#" and options.name in (None, name):
            rows.append(line)
            if kind.endswith("range"):
                base, limit, step = map(float, line.split()[:3])
                count = math.floor((limit - base) / step + 1e-9) + 1
                variables[name] = options.wrap_loader((count,), partial(_expand_range, base, step, count))
    return variables


def _expand_range(base: float, step: float, count: int) -> Array:
    return base + step * np.arange(count)
