"""Writing a matrix at full precision, in the format that the file's extension names."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import scipy

from numerics.runtime.atomic import open_atomically
from theory.core.arrays import Floats
from theory.core.errors import InputError
from verify.files.cells import is_row_name
from verify.files.formats import CHANNELS_VARIABLE, open_variables
from verify.files.table import ReadOptions, format_list
from verify.files.text import CHANNELS_COMMENT, COMMENT_PATTERN


class _Writer(Protocol):
    def __call__(self, D: Floats, names: Sequence[str] | None = None) -> None: ...


def matrix_writer(path: Path) -> _Writer:
    """Check that a dictionary can be saved, before it is computed.

    Parameters
    ----------
    path : Path
        The file. Its extension selects the format.

    Returns
    -------
    callable
        `write(D, names=None)`, which saves the matrix as D, with its row names if the format allows it.

    Raises
    ------
    InputError
        If the extension is unknown, or the file exists and has other variables or sheets.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import numpy as np
    >>> from verify.files import matrix_writer
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     matrix_writer(Path(directory, "D.csv"))(np.eye(2), ["left", "right"])
    ...     print(Path(directory, "D.csv").read_text(), end="")
    # channels: ["left", "right"]
    1.0,0.0
    0.0,1.0
    """
    if (save := _FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"cannot tell the format of {path}: end its name in one of {', '.join(_FORMATS)}")
    _check_no_other_variables(path)

    def write_matrix(D: Floats, names: Sequence[str] | None = None) -> None:
        _check_no_other_variables(path)
        with open_atomically(path) as file:
            save(file, D, list(names or ()))

    return write_matrix


def require_other_file(output: Path | None, *sources: Path) -> None:
    """Reject an output that is the same file as an input, also through a link.

    Parameters
    ----------
    output : Path or None
        The file that would be written.
    *sources : Path
        The files that were read.

    Raises
    ------
    InputError
        If they are the same file.

    Examples
    --------
    >>> from pathlib import Path
    >>> from verify.files import require_other_file
    >>> require_other_file(Path("learned.csv"), Path.cwd())
    """
    if output and output.resolve().exists() and any(map(output.resolve().samefile, sources)):
        raise InputError(f"{output} is an input file, which is never overwritten: choose another name")


def _check_no_other_variables(path: Path) -> None:
    """Raise InputError if `path` has other variables: rewriting it can lose objects, charts and digits."""
    if not path.is_file() or path.suffix.lower() == ".npy":
        return
    with path.open("rb") as file:
        if not any(mark in file.peek(512) for mark in (b"\0", b"# name: ")):
            return
    try:
        with open_variables(path, ReadOptions()) as variables:
            lost_names = [repr(name) for name in variables if name not in ("", "D", CHANNELS_VARIABLE)]
    except InputError:
        lost_names = ["something that cannot be read"]
    if lost_names:
        raise InputError(f"{path} has {format_list(lost_names)}, which would be lost: choose another name")


def _write_text(file: BinaryIO, D: Floats, names: list[str], separator: str) -> None:
    """Write `names` in a comment, which NumPy skips, with their separators escaped."""
    if names:
        escapes = {ord(","): r"\u002c", ord(";"): r"\u003b"}
        items = ", ".join(json.dumps(name, ensure_ascii=False).translate(escapes) for name in names)
        file.write(f"{CHANNELS_COMMENT}[{items}]\n".encode())
    file.writelines((separator.join(map(repr, row)) + "\n").encode() for row in D.tolist())


def _build_variables(D: Floats, names: list[str], dtype: type) -> dict[str, Any]:
    return {"D": D} | ({CHANNELS_VARIABLE: np.array(names, dtype=dtype)} if names else {})


def _write_workbook(file: BinaryIO, D: Floats, names: list[str]) -> None:
    import openpyxl

    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "D"
    has_comment_mark = any(COMMENT_PATTERN.match(word) for name in names for word in name.split())
    are_labels = all(name.isprintable() and is_row_name(name) for name in names)
    if margin := int(bool(names) and are_labels and not has_comment_mark):
        sheet.append([None, *(f"atom {k + 1}" for k in range(D.shape[1]))])
        for i, name in enumerate(names):
            sheet.cell(i + 2, 1, name).data_type = "s"  # never a formula
    for (i, j), number in np.ndenumerate(D):
        # Given a float, openpyxl would write 16 digits, one too few.
        sheet.cell(i + 1 + margin, j + 1 + margin, repr(float(number))).data_type = "n"
    workbook.save(file)


_FORMATS: dict[str, Callable[[Any, Floats, list[str]], None]] = {
    ".csv": partial(_write_text, separator=","),
    ".tsv": partial(_write_text, separator="\t"),
    ".txt": partial(_write_text, separator=" "),
    ".npy": lambda file, D, names: np.save(file, D),
    ".npz": lambda file, D, names: np.savez(file, **_build_variables(D, names, str)),
    ".mat": lambda file, D, names: scipy.io.savemat(file, _build_variables(D, names, object)),
    ".xlsx": _write_workbook,
}
