"""Zeros that can be seen in the cells of a table, without any dictionary.

Preprocessing works on cells. A dead band, dropouts, clipping, imputing and removing medians all leave many
samples with a cell at zero, or with two cells in a fixed ratio. Those samples span a hyperplane exactly as
the samples without an atom do, whatever the data were before. Such a hyperplane is detected by its
coefficient, which can be computed from one or two cells.
"""

import numpy as np

from numerics.data.coefficients import Coefficients
from numerics.data.linalg import compute_row_norms
from theory.core.arrays import Floats, Mask
from theory.core.validation import EPS

_DETERMINANT_TOLERANCE = 64 * EPS  # bounds the rounding error of a Gram determinant of unit vectors


def mark_visible_atoms(coefficients: Coefficients) -> Mask:
    """Mark the atoms whose coefficient is determined by one or two cells, to within twice the tolerance.

    With two atoms any two cells give both coefficients, so there only their sum and difference count.

    >>> from numerics.data.precision import FLOAT64
    >>> D = np.linalg.inv([[1, 0, 0], [0, 2, -1], [1, 2, 3]])
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> mark_visible_atoms(Coefficients.from_samples(X, D, FLOAT64)).tolist()
    [True, True, False]
    """
    K, lengths = len(coefficients.gains), coefficients.lengths
    sizes = np.sqrt(np.mean((coefficients.beta / lengths[:, None]) ** 2, axis=0)) + EPS
    squared_tolerances = (2 * np.median(coefficients.noise / lengths) * coefficients.gains / sizes) ** 2
    # Row i says how cell i depends on the coefficients, each in units of its typical size.
    cells = coefficients.atoms * sizes
    if K == 2:
        i, j = np.triu_indices(len(cells), 1)
        cells = np.vstack([cells, cells[i] + cells[j], cells[i] - cells[j]])
    cells = cells[compute_row_norms(cells) > 0]
    cells /= compute_row_norms(cells)[:, None]
    by_one_cell: Mask = (1 - cells**2 <= squared_tolerances + _DETERMINANT_TOLERANCE).any(axis=0)
    return by_one_cell if K == 2 else by_one_cell | _mark_visible_from_pairs(cells, squared_tolerances)


def _mark_visible_from_pairs(cells: Floats, squared_tolerances: Floats) -> Mask:
    """For each k, return whether the plane of some two of the unit rows is within the tolerance of e_k."""
    cosines = cells @ cells.T
    i, j = np.nonzero(np.triu(1 - cosines**2 > 1e4 * _DETERMINANT_TOLERANCE, 1))
    cosines = cosines[i, j]
    # The squared distance is the Gram determinant of e_k and the two rows over that of the rows alone.
    areas = 1 - cosines**2
    determinants = (areas - (a[i] - cosines * a[j]) ** 2 - areas * a[j] ** 2 for a in cells.T)
    limits = (tolerance * areas + _DETERMINANT_TOLERANCE for tolerance in squared_tolerances)
    return np.array([(value <= limit).any() for value, limit in zip(determinants, limits, strict=True)])
