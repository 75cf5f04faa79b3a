"""DL-BCD (WWY Algorithm 2): block coordinate descent on the rows of inv(D)."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np

from numerics.data.linalg import normalize_columns
from numerics.data.validation import validate_data, validate_dictionary
from numerics.l1.loss import compute_truncated_l1, validate_threshold
from numerics.l1.subproblem import compute_row_scales, solve_row_subproblem, update_row
from numerics.learning.fit import Fit, LearningWarning
from numerics.learning.separation import rotation
from numerics.learning.whitening import whiten
from numerics.simulation.sampling import make_generator
from theory.core.arrays import ArrayInput, Floats, NumberInput, Seed
from theory.core.validation import validate_integer, validate_number

MAX_SWEEPS = 500


def dl_bcd(
    X: ArrayInput,
    *,
    tau: NumberInput = 0.5,
    init: ArrayInput | None = None,
    restarts: int = 0,
    max_sweeps: int | None = None,
    tol: float = 1e-4,
    rng: Seed = None,
) -> Fit:
    """Minimise `objective(D, X, tau=tau)` over unit atoms, one row of inv(D) at a time.

    This is the paper's learner. To recover a dictionary, `learn` is faster and more accurate.

    Parameters
    ----------
    X
        n×K, samples in rows.
    tau
        The level, in the units of X, at which the coefficients are truncated. `math.inf` gives plain ℓ1.
    init
        The K×K start, atoms in columns. By default it is the rotation that `learn` starts from.
    restarts
        Further runs, each from a new default start. The run with the least objective is returned.
    max_sweeps
        The maximum number of passes over the K rows in a run. By default 500, with a warning if reached.
    tol
        A run ends when a sweep lowers the objective by less than this fraction. On noiseless data, 1e-12
        ends on a sharp minimum to about 12 digits.
    rng
        A seed or a generator, for the default starts.

    Returns
    -------
    Fit
        Its `history`, the objective at the start and after each sweep, never rises.

    Raises
    ------
    InputError
        If an entry is not a finite real number, X or `init` has rank below K, or an option is out of range.

    Warns
    -----
    LearningWarning
        If the default limit on sweeps is reached, or tau is below nearly every coefficient.

    Examples
    --------
    >>> from numerics import dl_bcd, nmse
    >>> from numerics.problems import random_problem
    >>> from theory import SparseGaussian
    >>> problem = random_problem(SparseGaussian(10, 3), rng=0)
    >>> fit = dl_bcd(problem.X, rng=0)
    >>> fit.converged, fit.history[-1] < fit.history[0], nmse(fit.dictionary, problem.dictionary) < 0.01
    (True, True, True)
    """
    data = validate_data(X)
    K = data.values.shape[1]
    level = validate_threshold(tau) / data.scale
    run_count = 1 + validate_integer("restarts", restarts, 0, 10_000)
    limit = MAX_SWEEPS if max_sweeps is None else validate_integer("max_sweeps", max_sweeps, 1, 1_000_000)
    tol = float(validate_number("tol", tol, 0, 1))
    starts = _iter_default_starts(data.values, make_generator(rng))
    if init is not None:
        starts = itertools.chain([validate_dictionary(init, K, name="init", tall=False)], starts)

    fits = (_run_descent(D, data.values, level, limit, tol) for D in itertools.islice(starts, run_count))
    best = min(fits, key=lambda fit: fit.history[-1])
    if max_sweeps is None and not best.converged:
        decrease = 1 - best.history[-1] / best.history[-2]
        message = (
            f"DL-BCD did not converge: sweep {limit} lowered the objective by the fraction {decrease:.2g}"
        )
        warnings.warn(message, LearningWarning, stacklevel=2)
    if best.history[-1] > 0.97 * K * level:
        message = f"tau = {tau} is below nearly every coefficient, so the objective hardly depends on D"
        warnings.warn(f"{message}; the data reach {data.scale:.1g} or more", LearningWarning, stacklevel=2)
    return Fit(best.dictionary, tuple(value * data.scale for value in best.history), best.converged)


def _iter_default_starts(X: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    whitened = whiten(X)
    while True:
        for W, _ in rotation.starts(whitened.samples, rng):
            yield normalize_columns(whitened.basis @ W.T)


class _TruncatedSums:
    """For each row of beta, the sum of its magnitudes below tau, updated without a pass over beta.

    A row that is only rescaled keeps its order, so a search in its sorted magnitudes finds the new sum.
    """

    def __init__(self, beta: Floats, tau: float) -> None:
        self.tau, self.scales = tau, np.ones(len(beta))
        self.sorted = np.sort(np.abs(beta), axis=1)
        self.partial_sums = np.cumsum(np.pad(self.sorted, ((0, 0), (1, 0))), axis=1)
        self.sums = self._compute_sums()

    def update_row(self, k: int, row: Floats, scales: Floats) -> None:
        """Multiply the rows by `scales`, and replace row k."""
        self.scales *= scales
        self.scales[k], self.sorted[k] = 1, np.sort(np.abs(row))
        np.cumsum(self.sorted[k], out=self.partial_sums[k, 1:])
        self.sums = self._compute_sums()

    def _compute_sums(self) -> Floats:
        counts = list(map(np.ndarray.searchsorted, self.sorted, self.tau / self.scales, strict=True))
        return np.asarray(self.scales * self.partial_sums[np.arange(len(counts)), counts])


def _run_descent(D: Floats, X: Floats, tau: float, max_sweeps: int, tol: float) -> Fit:
    """Run block coordinate descent from D.

    Coefficients above tau are left out of the subproblem, which makes it an upper bound on the objective
    that is tight at the current D. A step replaces one row of beta and rescales the rest.
    """
    # The rows' total suboptimality stays below `tol`, and a decrease within rounding error is never taken.
    rtol = max(tol / (2 * len(D)), 1e-14)
    beta = np.linalg.inv(D) @ X.T
    history, costs = [compute_truncated_l1(beta, tau) / len(X)], _TruncatedSums(beta, tau)
    for _ in range(max_sweeps):
        for k in range(len(D)):
            m = np.clip(D[:, k] @ D, -1, 1)
            w = solve_row_subproblem(
                beta.compress(np.abs(beta[k]) < tau, axis=1).T, k, m, costs.sums, rtol=rtol
            )
            if np.count_nonzero(w) > 1:
                scales = compute_row_scales(w, k, m)
                beta[k] = w @ beta
                beta *= scales[:, None]
                costs.update_row(k, beta[k], scales)
                D = update_row(D, k, w)
        history.append(compute_truncated_l1(beta, tau) / len(X))
        if converged := history[-2] - history[-1] <= tol * history[-1]:
            break
    return Fit(D, tuple(history), converged)
