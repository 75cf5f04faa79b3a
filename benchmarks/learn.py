"""`learn` beside Picard, FastICA and SPAMS on the problems of WWY section 5.4, and on noiseless data.

Every learner has one call on each problem. Only seeds 13035 and 13077 were looked at in its design.
With --quick, the peers and the noiseless test get only the first quarter of the problems, and SPAMS none.
"""

import math
import sys
import warnings
from functools import partial
from statistics import median

import numpy as np
from timing import print_table, time_call

from numerics import certify, learn, nmse
from numerics.learning.fit import LearningWarning
from numerics.peers import PEERS
from numerics.problems import RECOVERED, random_problem
from theory import BernoulliGaussian, NonNegativeSparseGaussian, SparseGaussian, SparseLaplace

QUICK = "--quick" in sys.argv
SPARSITIES = [4, 8, 10, 12, 14, 16]
GAUSSIAN = [SparseGaussian(20, s) for s in SPARSITIES]
CASES = {
    "K = 20, the paper's protocol": (GAUSSIAN * 20, 100),
    "100 dB": (GAUSSIAN * 8, 1e5),
    "Laplace": ([SparseLaplace(20, s) for s in SPARSITIES] * 8, 100),
    "Bernoulli": ([BernoulliGaussian(20, s / 20) for s in SPARSITIES] * 8, 100),
    "non-negative": ([NonNegativeSparseGaussian(20, s) for s in SPARSITIES] * 8, 100),
    "K = 50": ([SparseGaussian(50, 5 * s // 2) for s in SPARSITIES] * 3, 100),
    "K = 100": ([SparseGaussian(100, 5 * s) for s in SPARSITIES] * 2, 100),
}
LEARNERS = {
    "learn": lambda X, rng: learn(X, rng=rng).dictionary,
    "Picard": PEERS["picard"],
    "FastICA": PEERS["fastica"],
}


def run_whitened_spams(X, rng):
    """Run SPAMS on whitened data. On raw data, with the paper's penalty, it is worse and 10 times slower."""
    root = np.linalg.cholesky(X.T @ X / len(X))
    return root @ PEERS["spams"](X @ np.linalg.inv(root).T, rng=rng, penalty=0.6, iterations=300)


def make_problems(models, snr):
    return [random_problem(model, snr=snr, rng=[seed, 1]) for seed, model in enumerate(models, start=13000)]


def compare_learners(name, cases, learners):
    """Yield a row for each learner. They alternate on each problem, to see the same machine load."""
    seconds, errors = ({label: [] for label in learners} for _ in range(2))
    shared_count = max(len(SPARSITIES), len(cases) // 4) if QUICK else len(cases)
    for seed, problem in enumerate(cases):
        for label, learner in learners.items():
            if label == "learn" or seed < shared_count:
                time, D = time_call(partial(learner, problem.X, rng=seed))
                seconds[label].append(time)
                errors[label].append(nmse(D, problem.dictionary))
    for label, values in errors.items():
        recovered = f"{sum(error < RECOVERED for error in values)}/{len(values)}"
        ratio = median(seconds[label][:shared_count]) / median(seconds["learn"][:shared_count])
        yield name, label, recovered, f"{median(values):.0e}", ratio


def measure_noiseless(name, models):
    cases = make_problems(models[: max(len(SPARSITIES), len(models) // 4)] if QUICK else models, math.inf)
    errors, identified = [], 0
    for seed, problem in enumerate(cases):
        D = learn(problem.X, rng=seed).dictionary
        errors.append(nmse(D, problem.dictionary))
        identified += certify(D, problem.X).identified
    return name, len(cases), sum(e < RECOVERED for e in errors), sum(e < 1e-20 for e in errors), identified


def iter_rows():
    for name, case in CASES.items():
        yield from compare_learners(name, make_problems(*case), LEARNERS)
    if PEERS["spams"].installed and not QUICK:  # too slow for the full protocol
        learners = {"learn": LEARNERS["learn"], "SPAMS": run_whitened_spams}
        problems = make_problems(GAUSSIAN * 4, 100)
        yield from compare_learners("K = 20, four problems for each s", problems, learners)


if __name__ == "__main__":
    warnings.simplefilter("ignore", LearningWarning)
    list(compare_learners("loads the modules", make_problems(GAUSSIAN[:1], 100), LEARNERS))
    names = ["K = 20, the paper's protocol", "Laplace", "Bernoulli", "non-negative", "K = 50"]
    header = ["noiseless problems", "number", "recovered", "NMSE below 1e-20", "identified"]
    print_table(header, (measure_noiseless(name, CASES[name][0]) for name in names))
    print_table(["problems", "learner", "recovered", "median NMSE", "time over learn's"], iter_rows())
