"""Type aliases for arrays and numbers. They are evaluated lazily, so SymPy is not imported."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import sympy

type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Array = NDArray[Any]
"""Real, complex, or objects such as balls and SymPy numbers."""
type Seed = int | np.random.Generator | np.random.SeedSequence | None
type Expr = sympy.Expr
type Exact = Fraction | sympy.Expr
type NumberInput = float | str | Exact
type ArrayInput = ArrayLike | sympy.MatrixBase
