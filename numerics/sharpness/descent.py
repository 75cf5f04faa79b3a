"""A line search from a descent direction to a dictionary with a lower objective."""

import numpy as np

from numerics.data.blocks import Blocks
from numerics.data.coefficients import Coefficients
from numerics.data.linalg import invert_transposed
from numerics.l1.subproblem import compute_row_scales, update_row
from numerics.sharpness.row_programs import SampleNorm
from numerics.sharpness.slopes import Slopes
from theory.core.arrays import Floats
from theory.core.validation import EPS

_STEP_SIZES = 0.25 ** np.arange(1, 26).reshape(5, 5)  # one pass over the data tries a row of these


def find_lower_dictionary(
    D: Floats, coefficients: Blocks[Coefficients], slopes: Slopes, norm: SampleNorm
) -> Floats | None:
    """Update one row of inv(D) against the witness, shrinking the step while that lowers the objective.

    Return None if no step lowers the objective by more than rounding.
    """
    k, direction = norm.atom, norm.dual_norm.witness
    assert direction is not None
    gain = np.linalg.norm(invert_transposed(D), axis=0).max()
    best, best_change = None, -16 * EPS * float(gain * slopes.scales.sum())
    for steps in _STEP_SIZES:
        candidates = np.eye(len(direction))[k] - steps[:, None] * direction
        by_block = [[_compute_change(block.beta, w, k, slopes) for w in candidates] for block in coefficients]
        for w, change in zip(candidates, np.sum(by_block, axis=0), strict=True):
            if change < best_change:
                best, best_change = w, change
            elif best is not None:
                return update_row(D, k, best)
    return None if best is None else update_row(D, k, best)


def _compute_change(beta: Floats, w: Floats, k: int, slopes: Slopes) -> float:
    """Return the change in the objective of these samples when row k of inv(D) becomes wᵀ inv(D)."""
    before = np.abs(beta)
    after = before * compute_row_scales(w, k, slopes.M[k])
    after[:, k] = np.abs(beta @ w)
    if slopes.tau < np.inf:
        after, before = np.minimum(after, slopes.tau), np.minimum(before, slopes.tau)
    return float(np.subtract(after, before, out=after).sum())
