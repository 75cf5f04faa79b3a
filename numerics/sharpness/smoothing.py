"""Newton's method for  max z·w / ||Z w||_1  when Z is too tall to fit in memory.

It minimises Σ_i l_i sqrt(v_i² + δ²) over w with z·w = 1 while δ shrinks, where l_i is the length of row i
and v = Z w / l. Unlike the interior-point method it stores no state per row, but needs more steps.
A step takes two passes over Z, and its linearised signs give a u with Zᵀu = z.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy

from numerics.sharpness.interior_point import factorize_normal_matrix
from theory.core.arrays import Floats

MAX_STEPS = 100
_STEP_FRACTIONS = 0.4 ** np.arange(8)  # of a Newton step, all tried in one pass


class Iterate(NamedTuple):
    """A w with `norm` = ||Z w||_1, and a u of which only `largest` = ||u||_inf and `image` = Zᵀu are kept."""

    w: Floats
    norm: float
    largest: float
    image: Floats


def iter_smoothed_path(
    blocks: Callable[[], Iterable[tuple[Floats, Floats]]], z: Floats, start: Floats
) -> Iterator[Iterate]:
    """Yield improving iterates from a `start` with z·start > 0. `blocks()` yields rows of Z and lengths.

    >>> Z = np.array([[1.0], [3.0]])
    >>> *_, last = iter_smoothed_path(lambda: [(Z, Z[:, 0])], np.array([2.0]), np.array([1.0]))
    >>> round(last.largest, 9), last.image.round(9).tolist()
    (0.5, [2.0])
    """
    w = start / (z @ start)
    smoothing = previous = 0.1 * float(np.linalg.norm(w)) / len(w) ** 0.5
    for _ in range(MAX_STEPS):
        H, gradient = np.zeros((len(w), len(w))), np.zeros(len(w))
        for Z, lengths in blocks():
            signs, weights = _linearize_signs(Z @ w / lengths, smoothing, previous)
            scaled = Z * np.sqrt(weights / lengths)[:, None]
            H, gradient = H + scaled.T @ scaled, gradient + signs @ Z
        if (factor := factorize_normal_matrix(H, z)) is None:
            return
        # The step solves H dw = t z - gradient and z·dw = 0, and t is close to gradient·w.
        t = float(gradient @ w)
        z_solution, dw = (scipy.linalg.lapack.dpotrs(factor, rhs)[0] for rhs in (z, t * z - gradient))
        shift = float(-(z @ dw) / (z @ z_solution))
        t, dw = t + shift, dw + shift * z_solution

        values, norms, largest, image = 0 * _STEP_FRACTIONS, 0 * _STEP_FRACTIONS, 0.0, 0 * z
        for Z, lengths in blocks():
            v, dv = Z @ w / lengths, Z @ dw / lengths
            signs, weights = _linearize_signs(v, smoothing, previous)
            u = (signs + weights * dv) / t
            largest, image = max(largest, np.abs(u).max(initial=0)), image + u @ Z
            trials = np.abs(v + np.outer(_STEP_FRACTIONS, dv))
            norms, values = norms + trials @ lengths, values + np.sqrt(trials**2 + smoothing**2) @ lengths
        best = values.argmin()
        w, bias = w + _STEP_FRACTIONS[best] * dw, values[best] - norms[best]
        yield Iterate(w, float(norms[best]), float(largest), image)
        if bias < 1e-13 * norms[best]:
            return
        previous = smoothing
        # Shrink δ once it, and not the distance from its minimum, dominates the gap between the bounds.
        if -gradient @ dw < 0.1 * bias and largest * t < 1 + bias / norms[best]:
            smoothing /= 5


def _linearize_signs(v: Floats, smoothing: float, previous: float) -> tuple[Floats, Floats]:
    """Return the smoothed signs and their slopes. After δ shrinks, the previous signs damp the step."""
    roots = np.sqrt(v * v + smoothing**2)
    signs = v / roots
    return signs, np.maximum(1 - signs * v / np.sqrt(v * v + previous**2), 0) / roots
