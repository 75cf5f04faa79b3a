"""Arrays that store their exact entries alongside their floats."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from theory.core.arrays import Array, Exact, Expr, Floats
from theory.core.validation import to_exact_number, validate_array, validate_real_array


def to_sympy(value: object) -> Expr:
    """Convert an int, a Fraction, a float or a SymPy number to an exact SymPy number."""
    import sympy

    number = to_exact_number("a number", value)
    return sympy.Rational(number.numerator, number.denominator) if isinstance(number, Fraction) else number


@dataclass(frozen=True, eq=False)
class Entries:
    """An input array, in floats and exactly.

    Two entries are exactly equal when their `codes` are, which identifies duplicate rows without exact
    arithmetic. `is_exact` is True if no entry was a float.
    """

    floats: Floats
    codes: Array
    table: list[Exact] | None
    is_exact: bool

    @classmethod
    def from_input(cls, name: str, value: object, ndim: int) -> Entries:
        array = validate_array(name, value, ndim)
        floats = validate_real_array(name, array, ndim).copy()
        if array.dtype.kind != "O":
            is_exact = array.dtype.kind in "biu"
            # Integers and long doubles have more bits than `floats`.
            codes = array.real * 1 if is_exact or array.real.itemsize > floats.itemsize else floats
            return cls(floats, codes, None, is_exact)
        entries = array.ravel().tolist()
        objects = dict(zip(map(id, entries), entries, strict=True))
        table: dict[Exact, int] = {}
        code_by_id = {
            key: table.setdefault(to_exact_number(name, x), len(table)) for key, x in objects.items()
        }
        codes = np.array([code_by_id[key] for key in map(id, entries)]).reshape(array.shape)
        is_exact = not any(isinstance(entry, float | np.floating) and entry % 1 for entry in objects.values())
        return cls(floats, codes, list(table), is_exact)

    def decode_entry(self, code: Any) -> Any:
        """Return the int, float, Fraction or SymPy number for an item of `codes.tolist()`."""
        if self.table is not None:
            return self.table[code]
        return code if isinstance(code, int | float) else to_exact_number("an entry", code)

    def get_exact_entry(self, *index: int) -> Exact:
        return to_exact_number("an entry", self.decode_entry(self.codes[index].item()))

    def to_sympy_matrix(self) -> Any:
        import sympy

        return sympy.Matrix(*self.floats.shape, lambda i, j: to_sympy(self.get_exact_entry(int(i), int(j))))
