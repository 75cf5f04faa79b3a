"""Dispatching on a file's extension, and selecting one of its variables."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

import verify.files.openers as openers
from theory.core.errors import InputError
from verify.files.hdf5 import open_hdf5
from verify.files.table import MAX_BYTES, Block, ReadOptions, Variables

CHANNELS_VARIABLE = "D_channels"
"""The variable that names the rows of a dictionary D."""

_FORMATS: dict[str, tuple[str, Callable[[Path, ExitStack, ReadOptions], Variables]]] = {
    **dict.fromkeys(
        [".npy", ".npz"], ("a NumPy file of numbers (pickles are never loaded)", openers.open_numpy)
    ),
    ".mat": ("a MAT file", openers.open_matlab),
    **dict.fromkeys([".xlsx", ".xlsm"], ("an Excel workbook", openers.open_workbook)),
    **dict.fromkeys([".h5", ".hdf5"], ("an HDF5 file", open_hdf5)),
    ".wav": ("a WAV file of uncompressed sound", openers.open_wave),
    ".parquet": ("a Parquet file", openers.open_parquet),
}
_UNSUPPORTED_FORMATS = {
    "save it as .xlsx or .csv in a spreadsheet program": ".xls .xlsb .ods .numbers",
    "load it in R, and save it with write.csv": ".rds .rda .rdata",
    "load it with pandas, and save it with to_csv": ".json .jsonl .xml .html .feather .pkl .pickle .sav .dta",
    "convert it to .wav, as with ffmpeg": ".mp3 .flac .ogg .m4a .aiff",
    "load it with MNE, and save get_data().T with numpy.save": ".edf .bdf .fif .set .vhdr",
    "unpack it first": ".zip .tar .tgz .7z .zst",
    "load it with a library for that format, and save the matrix with numpy.save": (
        ".arff .svm .libsvm .hb .rb .rua .nc .fits .nii .pt .pgm .ppm .pbm .ply .obj .off .vtk .yaml .toml"
    ),
}


def load_block(path: Path, options: ReadOptions) -> Block:
    """Load the variable `options.name`, or else the only one that is a vector or matrix."""
    kind = "sheet" if path.suffix.lower() in (".xlsx", ".xlsm") else "variable"
    with open_variables(path, options) as variables:
        name = _select_variable(kind, variables, path, options.name)
        block, has_channels = variables[name].load(), name == "D" and CHANNELS_VARIABLE in variables
    if block.values.dtype.kind not in "biufc" and not variables[name].is_candidate:  # Fractions are objects
        raise InputError(f"its values have type {block.values.dtype}, not numbers")
    if has_channels:
        with open_variables(path, ReadOptions(name=CHANNELS_VARIABLE)) as variables:
            cells = variables[CHANNELS_VARIABLE].load().values.flat
            channels = ["".join(map(str, np.ravel(cell))) for cell in cells]
        if block.values.shape[:1] == (len(channels),):
            block = replace(block, names=(channels, None))
    return replace(block, notes=[f"{kind} {name!r}"] * bool(name) + [*block.notes])


@contextmanager
def open_variables(path: Path, options: ReadOptions) -> Iterator[Variables]:
    """Yield the variables of a file, which stays open until the block ends."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"it takes {size / 2**30:,.1f} GiB; the limit is {MAX_BYTES // 2**30} GiB")
    if not size and path.is_file():
        raise InputError("the file is empty")
    suffix = (path.with_suffix("") if path.suffix.lower() in openers.DECOMPRESSORS else path).suffix.lower()
    for advice, suffixes in _UNSUPPORTED_FORMATS.items():
        if suffix in suffixes.split():
            raise InputError(f"{suffix} files are not read: {advice}")
    kind, opener = _FORMATS.get(path.suffix.lower(), ("text", openers.open_text))
    try:
        with ExitStack() as stack:
            yield opener(path, stack, options)
    except InputError, MemoryError, PermissionError, IsADirectoryError:
        raise
    except Exception as error:  # each library has many exceptions for a damaged file; report a single one
        raise InputError(f"it is damaged, or is not {kind}") from error


def _select_variable(kind: str, variables: Variables, path: Path, name: str | None) -> str:
    if name is not None:
        if "" in variables or name.lstrip("/") not in variables:
            available = ", ".join(map(repr, filter(None, variables))) or "none"
            raise InputError(f"there is no {kind} {name!r}; it has {available}")
        return name.lstrip("/")
    names = [key for key, variable in variables.items() if not key or variable.is_candidate]
    if not names:
        raise InputError(f"no {kind} in it is a vector or matrix of numbers")
    if len(names) > 1:
        available = ", ".join(map(repr, names))
        raise InputError(f"it has the {kind}s {available}: select one, as in {path}:{names[0]}")
    return names[0]
