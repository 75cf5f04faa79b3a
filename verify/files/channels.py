"""Matching the rows of a dictionary to the columns of data by their names."""

from collections import Counter
from dataclasses import replace
from unicodedata import normalize

from theory.core.errors import InputError
from verify.files.cells import is_counter
from verify.files.table import Table, format_list


def align_channels(dictionary: Table, data: Table) -> Table:
    """Return `dictionary` with its rows in the order of the columns of `data`.

    They are matched by position if one side has no names or only a counter, or if the two have no name in
    common. Case and a leading comment mark are ignored. A partial or repeated match raises InputError.
    The result has a note if its rows were reordered or no name matched.

    >>> import numpy as np
    >>> D = Table("D.csv", np.array([[1, 2], [3, 4]]), None, [], row_names=["b", "a"])
    >>> align_channels(D, Table("X.csv", np.ones((9, 2)), ["a", "b"], [])).values.tolist()
    [[3, 4], [1, 2]]
    """
    rows, columns = (
        [normalize("NFKC", name).casefold().lstrip("#% ") for name in names or ()]
        for names in (dictionary.row_names, data.names)
    )
    if not rows or not columns or rows == columns or (is_counter(rows) and {*rows} != {*columns}):
        return dictionary
    if not {*rows} & {*columns} - {""}:
        return replace(dictionary, notes=["no name in common, so channels are matched by position"])
    if sorted(rows) != sorted({*columns}) or len(rows) != len(columns):
        unmatched = [repr(name) for name, count in Counter(rows + columns).items() if count != 2]
        raise InputError(
            f"the rows of {dictionary.path} and the columns of {data.path} do not have the same names, once "
            f"each: see {format_list(unmatched, 6) or 'the repeated ones'}. Correct the names, or select "
            "the columns of the data with --columns"
        )
    values = dictionary.values[[rows.index(name) for name in columns]]
    return replace(dictionary, values=values, row_names=data.names, notes=["channels are matched by name"])
