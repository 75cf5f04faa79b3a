"""Inference of whether values with few digits were rounded or are exact.

A dictionary with four decimals may be a rounded copy, or the one from which the data were computed. Small
integers may be counts, or the output of a coarse instrument. Rounding destroys exact zeros, so if those are
present, the values are treated as exact.
"""

from dataclasses import dataclass, replace

import numpy as np

from numerics.data.coefficients import Coefficients
from numerics.data.precision import FLOAT64, MAX_ROUNDING_LEVEL, Precision, infer_precision
from numerics.data.spurious_zeros import bound_hidden_nonzeros
from numerics.zeros.visible import mark_visible_atoms
from theory.core.arrays import Floats

ONE_DIGIT_LEVEL = 0.04
"""A dictionary with a coarser precision has entries of one digit, like 0, 1 and 0.6, and is exact."""

MAX_SMALL_COUNT = 16
"""A table with at most this many rows is handwritten. One with at most this many steps contains counts."""


@dataclass(frozen=True, eq=False)
class RoundingModel:
    """A dictionary, as `given` and with unit `atoms`, and the precisions assumed for it and for the data."""

    given: Floats
    atoms: Floats
    D_precision: Precision
    X_precision: Precision

    @property
    def coarsest(self) -> Precision:
        return max(self.X_precision, self.D_precision, key=lambda precision: precision.level)

    def solve_coefficients(self, X: Floats) -> Coefficients:
        """Solve for the coefficients of nonzero samples, with the tolerances of this model."""
        scales = np.abs(self.atoms).max(axis=0) / np.abs(self.given).max(axis=0)
        errors = 0.0 if self.D_precision == FLOAT64 else self.D_precision.bound_errors(self.given) * scales
        return Coefficients.from_samples(X, self.atoms, self.X_precision, errors)

    def refine_dictionary_precision(self, X: Floats) -> RoundingModel:
        """Return this model, or one with an exact dictionary if the samples X show that it is exact."""
        exact = replace(self, D_precision=FLOAT64)
        if self.D_precision == FLOAT64 or self.D_precision.level > ONE_DIGIT_LEVEL:
            return exact
        tight, loose = exact.solve_coefficients(X), self.solve_coefficients(X)
        informative = loose.noise > 100 * tight.noise  # elsewhere a sample's own rounding covers that of D
        if not informative.any():
            return self
        tight, loose = tight.select_rows(informative), loose.select_rows(informative)
        zeros, near_zeros = tight.is_zero.sum(axis=1), (loose.is_zero & ~tight.is_zero).sum(axis=1)
        allowed = bound_hidden_nonzeros(loose.histogram, loose.length_histogram)
        return exact if ((near_zeros < zeros) & (near_zeros <= allowed)).all() else self

    def refine_data_precision(self, X: Floats, n: int, *, trust_zeros: bool) -> RoundingModel:
        """Return this model, or the exact one if X is coarse and its exact zeros outnumber its near zeros.

        X contains nonzero rows from a table of n. Zeros that are visible in the cells are preserved and
        created by rounding to a grid, so they are no evidence.
        """
        if self.X_precision.level <= MAX_ROUNDING_LEVEL:
            return self
        exact = replace(self, D_precision=FLOAT64, X_precision=FLOAT64)
        tight, loose = exact.solve_coefficients(X), self.solve_coefficients(X)
        near_zeros = (loose.tolerance_ratios <= 0.25) & ~tight.is_zero
        if (tight.is_zero.sum(axis=1) <= near_zeros.sum(axis=1)).any():
            return self
        step = 2 * self.X_precision.absolute
        is_fine_grid = n > MAX_SMALL_COUNT and 0 < step * MAX_SMALL_COUNT < np.abs(X).max()
        return self if is_fine_grid and not trust_zeros and mark_visible_atoms(tight).all() else exact


def infer_dictionary_precision(given: Floats, known_step: float | None) -> Precision:
    precision = infer_precision(given, known_step)
    # Entries such as 1.000 and 0.004 have one significant digit each, but together they show three decimals.
    if precision.relative > ONE_DIGIT_LEVEL:
        for decimals in range(15):
            if np.array_equal(given.round(decimals), given):
                return Precision.from_grid(10.0**-decimals, given[given != 0])
    return precision
