"""The dual norm against the cone program: one vector, whole dictionaries, and Wu and Yu's τ.

Name some of the tables to run only those: vectors, jobs, dictionaries, widths, taus.
"""

import sys
import tracemalloc
import warnings
from functools import partial
from itertools import combinations
from statistics import median

import cvxpy
import numpy as np
import scipy
from scipy.linalg import cholesky, toeplitz
from timing import print_table, time_call

import theory
from theory import BernoulliGaussian, NonNegativeSparseGaussian, SparseGaussian, SparseLaplace

rng = np.random.default_rng(2027)


def solve_cone_program(z, s=None, p=None):
    """Solve the baseline: one vectorised constraint per support size, with Clarabel at its defaults."""
    m, w, norm = len(z), cvxpy.Variable(len(z)), 0
    for size in [s] if p is None else range(1, m + 1):
        members = np.array(list(combinations(range(m), size)))
        weight = m / s / len(members) if p is None else p ** (size - 1) * (1 - p) ** (m - size)
        norm += weight * cvxpy.sum(cvxpy.norm(w[members], axis=1))
    return cvxpy.Problem(cvxpy.Maximize(z @ w), [norm <= 1]).solve(solver=cvxpy.CLARABEL)


def time_baseline(repeats=1):
    return time_call(lambda: solve_cone_program(rng.standard_normal(15), s=7), repeats)[0]


def time_vectors():
    """Yield median times over random vectors, the widest bracket, and the baseline's largest error."""
    for name, m, law in ("m = 15, s = 7", 15, {"s": 7}), ("m = 13, p = 0.3", 13, {"p": 0.3}):
        results = []
        for z in rng.standard_normal((9, m)):
            seconds, b = time_call(partial(theory.group_dual_norm, z, **law), repeats=5)
            baseline, value = time_call(partial(solve_cone_program, z, **law))
            results.append((seconds, baseline, b.relative_width, abs(value / b.value - 1)))
        (seconds, baseline), (width, error) = np.median(results, axis=0)[:2], np.max(results, axis=0)[2:]
        yield name, baseline, 1000 * seconds, round(baseline / seconds), width, error


def draw_dictionary(K):
    D = rng.standard_normal((K, K))
    return D / np.linalg.norm(D, axis=0)


DICTIONARIES = {
    "random": draw_dictionary,
    "constant": lambda K: theory.constant_collinearity(K, 0.05),
    "banded": lambda K: cholesky(toeplitz(np.r_[1, 0.3, 0.1, 0.05, np.zeros(K - 4)])),
    "block": lambda K: cholesky(np.kron(np.eye(K // 8), 0.8 * np.eye(8) + 0.2)),
    "decaying": lambda K: cholesky(toeplitz(0.8 ** np.arange(K))),
}


def time_dictionaries():
    baseline = time_baseline(repeats=3)
    gaussian_models = [BernoulliGaussian(1000, 0.05), SparseGaussian(256, 16)]
    gaussian_models += [BernoulliGaussian(2000, 0.02), SparseGaussian(1000, 50)]
    cases = [(model, kind) for model in gaussian_models for kind in DICTIONARIES]
    other_models = [SparseLaplace(50, 8), NonNegativeSparseGaussian(50, 8)]
    cases += [(model, kind) for model in other_models for kind in ("random", "constant")]
    laws = [theory.Gamma(0.3), theory.Gamma(2), theory.Beta(2, 3)]
    cases += [(theory.ExactSparse(50, 8, law), "random") for law in laws]
    cases += [(SparseLaplace(1000, 50), "random")]
    for model, kind in cases:
        job = partial(theory.identifiability, model, DICTIONARIES[kind](model.K))
        seconds, result = time_call(job)
        tracemalloc.start()
        job()
        peak_mb = tracemalloc.get_traced_memory()[1] // 10**6
        tracemalloc.stop()
        width = result.dual_norm.relative_width
        yield model, kind, result.verdict, width, seconds, seconds / baseline, peak_mb


def time_jobs():
    """Time each large job next to its own baseline, since the machine's speed can drift."""
    half_normal, signs = NonNegativeSparseGaussian, theory.ExactSparse(15, 6, theory.Rademacher())
    jobs = [
        ("3,000 vectors, m = 15, s = 7", (3000, 15), partial(theory.group_dual_norms, s=7)),
        ("120 digits, m = 30, p = 3/10", 30, partial(theory.group_dual_norm, p="3/10", digits=120)),
    ]
    for label, function, model in [
        ("SG(50)", theory.atom_margins, SparseGaussian(1000, 50)),
        ("half-normal, s = 10", theory.identifiability, half_normal(200, 10)),
        ("half-normal, s = 10", theory.identifiability, half_normal(1000, 10)),
        ("random signs, s = 6", theory.identifiability, signs),
        ("half-normal, s = 5", theory.atom_margins, half_normal(100, 5)),
    ]:
        jobs.append((f"{label}, K = {model.K}", (model.K, model.K), partial(function, model, normalize=True)))
    largest_s = partial(theory.largest_s, amplitude=theory.HalfNormal(), normalize=True)
    for label, shape, job in [*jobs, ("half-normal, K = 100", (100, 100), largest_s)]:
        baseline = time_baseline()
        times = [time_call(partial(job, rng.standard_normal(shape)))[0] for _ in range(3)]
        yield (
            f"`{job.func.__name__}`, {label}",
            median(times),
            median(times) / baseline,
            max(times) / baseline,
        )


def measure_widths():
    """Yield the relative width that each law reaches, on 12 random rows under both kinds of support."""
    cov = np.cov(rng.standard_normal((8, 12)))
    laws = [theory.Gaussian(), theory.Laplace(), theory.HalfNormal(), theory.Rademacher()]
    laws += [theory.Gaussian(cov), theory.GaussianMixture([0.3, 0.7], [cov, np.eye(8)])]
    laws += [theory.Gamma(shape) for shape in (0.3, 2, 1000)]
    laws += [theory.ScipyAmplitude(scipy.stats.t(4)), theory.Beta(2, 3), theory.Beta(1, 1)]
    singular_laws = [theory.Beta(0.5, 0.5), theory.Beta(5, 0.5)]
    for law, rtol in [*((law, 1e-9) for law in laws), *((law, 1e-6) for law in singular_laws)]:
        models = [theory.ExactSparse(8, s, law) for s in range(2, 8)]
        models += [theory.BernoulliType(8, p, law) for p in rng.uniform(0.05, 0.95, 6)]
        times, widths = [], []
        with warnings.catch_warnings(action="ignore", category=theory.WideBracketWarning):
            for model in models:
                X = np.outer(np.eye(8)[0], rng.standard_normal(8))
                seconds, bracket = time_call(partial(theory.dual_norm, model, X, rtol=rtol))
                times.append(seconds)
                widths.append(bracket.relative_width)
        yield law, rtol, median(widths), max(widths), median(times), max(times)


def time_taus():
    d, l = np.arange(2001), np.arange(1001)
    seconds, actual = time_call(lambda: theory.tau(2000, d, 1000), repeats=5)
    baseline, expected = time_call(lambda: scipy.stats.hypergeom.pmf(l, 2000, d[:, None], 1000) @ np.sqrt(l))
    yield baseline, seconds, round(baseline / seconds), np.abs(actual[1:] / expected[1:] - 1).max()


if __name__ == "__main__":
    tables = sys.argv[1:] or ["vectors", "jobs", "dictionaries", "widths", "taus"]
    solve_cone_program(np.ones(3), s=2)  # the first calls load the solver and the libraries
    theory.identifiability(NonNegativeSparseGaussian(4, 2), draw_dictionary(4), rigorous=True)
    if "vectors" in tables:
        header = ["vector", "cone program (s)", "sharpmin (ms)", "times faster", "widest bracket"]
        print_table([*header, "cone program's error"], time_vectors())
    if "jobs" in tables:
        print_table(["job", "seconds", "in cone programs", "slowest, in cone programs"], time_jobs())
    if "dictionaries" in tables:
        header = ["model", "dictionary", "verdict", "width", "seconds", "in cone programs"]
        print_table([*header, "peak arrays (MB)"], time_dictionaries())
    if "widths" in tables:
        header = ["law, K = 8", "asked", "median width", "widest", "median seconds", "slowest"]
        print_table(header, measure_widths())
    if "taus" in tables:
        header = ["τ: SciPy (s)", "sharpmin (s)", "times faster", "largest relative difference"]
        print_table(header, time_taus())
