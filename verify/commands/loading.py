"""Reading a command's input files."""

import re
from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from numerics.data.validation import MAX_COLUMNS
from theory.core.errors import InputError
from verify.files import Limits, Shape, Table, read
from verify.terminal import print_stderr, print_stdout

DATA_LIMITS = Limits(columns=MAX_COLUMNS, single_column_rows=MAX_COLUMNS)


@Parameter(name="*")
@dataclass(frozen=True)
class Selection:
    """The options that select the rows and columns of a file.

    Parameters
    ----------
    columns
        The columns of the file to read, by name or by number from 1, such as 2-5,7 or Fz,Cz; or all.
    skip_rows
        The lines of the file to skip, by number from 1, such as 1-3,57; or none.
    """

    columns: str | None = None
    skip_rows: str | None = None


@Parameter(name="*")
@dataclass(frozen=True)
class DictionarySelection:
    """The same options for the dictionary, in a command that also reads data.

    Parameters
    ----------
    columns
        As --columns, for the dictionary's file.
    skip_rows
        As --skip-rows, for the dictionary's file.
    """

    columns: Annotated[str | None, Parameter(name="--dictionary-columns")] = None
    skip_rows: Annotated[str | None, Parameter(name="--dictionary-skip-rows")] = None


def load_table(
    source: str,
    shape: Shape,
    limits: Limits,
    selection: Selection | DictionarySelection | None,
    *,
    json: bool,
    exact: bool = False,
    transpose: bool = False,
) -> Table:
    """Read a file and print its summary, on stderr if stdout is reserved for JSON."""
    try:
        options = asdict(selection or Selection())
        table = read(source, shape, exact=exact, transpose=transpose, limits=limits, **options)
    except InputError as error:
        message = str(error)
        if shape is Shape.MATRIX and not transpose and re.search(r" columns; the limit is [\d,]+$", message):
            message += ". Samples go in rows: if yours are in columns, give --transpose"
        if isinstance(selection, DictionarySelection):
            message = re.sub(r" --(columns|skip-rows)\b", r" --dictionary-\1", message)
        raise InputError(message) from None
    (print_stderr if json else print_stdout)(table.summary)
    return table
