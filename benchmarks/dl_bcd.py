"""`dl_bcd` beside the same algorithm with SciPy's BFGS for the rows: the same starts and stopping rule.

BFGS gets the exact gradient and, as in the paper's Appendix D, at most 100 iterations. One row of the
table cuts it off after 10: that no longer solves the subproblem, but the sweeps compensate.
"""

import math
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from timing import print_table, time_call

from numerics import dl_bcd, nmse
from numerics.l1.subproblem import solve_row_subproblem
from numerics.problems import RECOVERED, random_problem
from theory import SparseGaussian


def solve_with_bfgs(beta, k, m, costs, rtol, max_iterations):
    others = np.arange(len(m)) != k
    y, Z, m, c = beta[:, k].copy(), np.ascontiguousarray(beta[:, others]), m[others], costs[others]

    def evaluate_objective(v):
        r, scales = y + Z @ v, np.sqrt((v - m) ** 2 + 1 - m * m)
        return np.abs(r).sum() + c @ scales, np.sign(r) @ Z + c * (v - m) / scales

    result = minimize(evaluate_objective, 0 * m, jac=True, method="BFGS", options={"maxiter": max_iterations})
    return np.insert(result.x, k, 1)


def run_default(X, seed):
    return dl_bcd(X, rng=seed).dictionary


def run_random_start(X, seed):
    """Run as the authors do: tau = ∞ first."""
    start = np.random.default_rng(seed).standard_normal((X.shape[1],) * 2)
    return dl_bcd(X, init=dl_bcd(X, tau=math.inf, init=start).dictionary).dictionary


def compare_solvers(name, run, K, sparsities, repeats, snr, max_iterations=100):
    times, errors = ([], []), ([], [])
    bfgs = partial(solve_with_bfgs, max_iterations=max_iterations)
    for seed, s in enumerate(sparsities * repeats, start=31000):
        problem = random_problem(SparseGaussian(K, s), snr=snr, rng=[seed, 1])
        for index, solver in enumerate([solve_row_subproblem, bfgs]):
            with patch("numerics.learning.bcd.solve_row_subproblem", solver):
                seconds, D = time_call(partial(run, problem.X, seed))
            times[index].append(seconds)
            errors[index].append(nmse(D, problem.dictionary))
    return [
        name,
        len(times[0]),
        " / ".join(str(np.less(values, RECOVERED).sum()) for values in errors),
        " / ".join(f"{median(values):.0e}" for values in errors),
        " / ".join(f"{median(values):.3f}" for values in times),
        median(times[1]) / median(times[0]),
    ]


CASES = [
    ("K = 20, the paper's protocol", run_default, 20, [4, 8, 10, 12, 14, 16], 1, 100),
    ("the same, BFGS cut off at 10 iterations", run_default, 20, [4, 8, 10, 12, 14, 16], 1, 100, 10),
    ("K = 20, noiseless", run_default, 20, [4, 8, 12], 1, math.inf),
    ("K = 50", run_default, 50, [10, 25], 2, 100),
    ("K = 10, random start", run_random_start, 10, [2, 4, 6], 1, 100),
]

if __name__ == "__main__":
    run_default(random_problem(SparseGaussian(5, 2), rng=0).X, 0)  # loads the modules
    print("Each cell is dl_bcd / BFGS.")
    header = ["problems", "number", "recovered", "median NMSE", "median seconds", "times faster"]
    print_table(header, (compare_solvers(*case) for case in CASES))
