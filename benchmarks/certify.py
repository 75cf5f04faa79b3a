"""`certify` beside HiGHS, at scale, on wrong dictionaries and after ICA. Name sections to run only those.

No seed here was used to choose the certificate's constants.
"""

import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from functools import partial
from itertools import product
from math import inf
from pathlib import Path
from statistics import median

import certify_cases as cases
import numpy as np
from timing import print_table, time_call

import theory
from numerics import certify, nmse, objective, sample, sample_size, sharp_chance
from numerics.data.coefficients import Coefficients
from numerics.data.precision import infer_precision
from numerics.data.spurious_zeros import bound_hidden_nonzeros
from numerics.peers import PEERS
from numerics.problems import RECOVERED, random_problem

FIRST_SEED = 500_000
SECTIONS = {}


def register_table(section, *header):
    """Add the decorated generator of rows to a `section`, as a table with this `header`."""
    return lambda iter_rows: SECTIONS.setdefault(section, []).append((header, iter_rows))


def make_seeds(count):
    return range(FIRST_SEED, FIRST_SEED + count)


def make_collinear_case(K, s, n, fraction, seed=FIRST_SEED):
    """Return (D, A) with a coherence that is `fraction` of the population's boundary."""
    mu = fraction * (K - s) / (K - 1) / np.sqrt(s)
    return theory.constant_collinearity(K, mu), sample(theory.SparseGaussian(K, s), n, rng=seed)


@register_table("speed", "K", "n", "s", "dual norm", "certify, seconds", "HiGHS, seconds", "ratio")
def measure_speed():
    sizes = (20, 4, 1600, 3), (20, 10, 1600, 3), (50, 10, 5000, 1)
    for (K, s, n, count), fraction in product(sizes, (0.2, 0.8, 1.2)):
        times, highs_times, norms = [], [], []
        for seed in make_seeds(count):
            D, A = make_collinear_case(K, s, n, fraction, seed)
            times.append(time_call(partial(certify, D, A @ D.T), 7)[0])
            seconds, b = time_call(partial(cases.solve_with_highs, A, D.T @ D))
            highs_times.append(seconds)
            norms.append(b)
        yield K, n, s, *map(median, (norms, times, highs_times, np.divide(highs_times, times)))


@register_table("scale", "n, at K = 256", "verdict", "identified", "seconds", "ms a sample")
def measure_scale():
    for n in 12_500, 50_000:
        D, A = make_collinear_case(256, 25, n, 0.2)
        seconds, result = time_call(partial(certify, D, A @ D.T))
        yield n, result.verdict, result.identified, seconds, 1e3 * seconds / n


MEASURED_CALL = """
import resource, sys, time, numpy, numerics
result = numerics.certify(numpy.load(sys.argv[1]), numpy.load(sys.argv[2]), polish=True)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(result.verdict, result.identified, round(time.process_time()), round(peak / 1e9, 2))
"""


@register_table("memory", "X", "dtype", "noise", "verdict", "identified", "seconds", "peak, GB")
def measure_memory():
    """Measure the peak memory of a new process that loads a file of 1 GB and certifies it."""
    for K, s, dtype, noise in (20, 4, "float64", 0), (4, 2, "float32", 0), (50, 10, "float64", 0.01):
        n, rng = 10**9 // (K * np.dtype(dtype).itemsize), np.random.default_rng(FIRST_SEED)
        with tempfile.TemporaryDirectory() as directory, Path(directory, "X.npy").open("wb") as file:
            header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (n, K)}
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(100):
                D, A = make_collinear_case(K, s, n // 100, 0.5, rng)
                X = A @ D.T
                (rng.normal(X, noise) if noise else X).astype(dtype).tofile(file)
            file.flush()
            np.save(f"{directory}/D.npy", D)
            command = [sys.executable, "-c", MEASURED_CALL, f"{directory}/D.npy", file.name]
            yield f"{n:,}×{K}", dtype, noise, *subprocess.check_output(command, text=True).split()


AGREEMENT_COLUMNS = "number", "same verdict", "same value, to 1e-6", "descents", "that lower the objective"


@register_table("agreement", "cases", *AGREEMENT_COLUMNS)
def measure_agreement():
    counts = defaultdict(lambda: np.zeros(5, dtype=int))
    for seed in make_seeds(1000):
        D, A = cases.make_agreement_case(seed)
        X, b = A @ D.T, cases.solve_with_highs(A, D.T @ D)
        result, narrow = certify(D, X), certify(D, X, rtol=1e-6).dual_norm
        same_verdict = result.verdict == ("sharp" if b < 1 else "not_sharp")
        same_value = np.isclose([narrow.lower, narrow.upper], b, 1e-6, 1e-9).all()
        has_descent = result.descent is not None
        is_lower = has_descent and objective(result.descent, X) < objective(D, X)
        kind = "within 1e-4 of the boundary" if abs(b - 1) < 1e-4 else "other"
        counts["rank-deficient" if b == inf else kind] += 1, same_verdict, same_value, has_descent, is_lower
    return ([kind, *row] for kind, row in counts.items())


@register_table(
    "rounding", "stored as", "same verdict", "undecided, within 0.1 of 1", "undecided, farther", "opposite"
)
def measure_rounding():
    problems = [cases.make_agreement_case(seed) for seed in make_seeds(1000) if seed % 10]
    problems = [(D, A @ D.T, certify(D, A @ D.T, rtol=1e-2)) for D, A in problems]
    for name, quantize in list(cases.FORMATS.items())[1:]:
        outcomes = Counter()
        for D, X, exact in problems:
            verdict = certify(quantize(D), quantize(X)).verdict
            if verdict == "undecided":
                outcomes["near" if abs(exact.dual_norm.value - 1) < 0.1 else "far"] += 1
            else:
                outcomes["same" if verdict == exact.verdict else "opposite"] += 1
        yield name, *(outcomes[key] for key in ("same", "near", "far", "opposite"))


OUTCOMES = "same verdict", "undecided", "refused", "opposite"


@register_table("reversals", "problems", *OUTCOMES)
def measure_reversals():
    """Compare verdicts on rounded data with those from the true coefficients. Half round D as well."""
    formats, laws = cases.FORMATS | cases.COARSE_FORMATS, list(cases.AMPLITUDES)
    counts = {name: Counter() for name in [*laws, *formats, "all"]}
    for seed in make_seeds(10_000):
        law, format_name = laws[seed % len(laws)], list(formats)[seed // len(laws) % len(formats)]
        (D, A), quantize = cases.make_varied_case(seed, law), formats[format_name]
        truth = cases.bound_true_dual_norm(A, D.T @ D)
        try:
            verdict = certify(quantize(D) if seed % 2 else D, quantize(A @ D.T), descent=False).verdict
            is_wrong = truth.lower >= 1 if verdict == "sharp" else truth.upper < 1
            outcome = "undecided" if verdict == "undecided" else "opposite" if is_wrong else "same verdict"
        except theory.InputError:  # rounding lowered the rank
            outcome = "refused"
        for name in law, format_name, "all":
            counts[name][outcome] += 1
    return ([name, *(counter[outcome] for outcome in OUTCOMES)] for name, counter in counts.items())


@register_table(
    "hidden_nonzeros", "amplitudes", "problems", "with hidden nonzeros", "with more than allowed for"
)
def measure_hidden_nonzeros():
    """Count how often float32 hides more nonzeros of some atom than the certificate allows for."""
    for law in cases.AMPLITUDES:
        counts = np.zeros(2, dtype=int)
        for seed in make_seeds(300):
            D, A = cases.make_varied_case(seed, law)
            X = (A @ D.T).astype(np.float32).astype(float)
            A, X = A[X.any(axis=1)], X[X.any(axis=1)] / 2.0 ** np.ceil(np.log2(np.abs(X).max()))
            beta = Coefficients.from_samples(X, D, infer_precision(X))
            hidden = (beta.is_zero & (A.T != 0)).sum(axis=1)
            counts += hidden.any(), any(hidden > bound_hidden_nonzeros(beta.histogram, beta.length_histogram))
        yield law, 300, *counts


@register_table(
    "preprocessing", "noise, with", "tables", "identified", "after polishing", "with `trust_zeros`"
)
def measure_preprocessing():
    for step in cases.PREPROCESSING:
        counts = np.zeros(3, dtype=int)
        for seed in make_seeds(24):
            X, D = cases.make_preprocessed_case(seed, step)
            call = partial(certify, D, list(cases.FORMATS.values())[seed % 6](X), descent=False)
            counts += [call().identified, call(polish=True).identified, call(trust_zeros=True).identified]
        yield step, 24, *counts


def count_identified(make_case, count):
    """Return the case count, and how many wrong and how many true dictionaries are identified."""
    problems = map(make_case, make_seeds(count))
    return count, *np.sum([[certify(D, X).identified for D in (W, T)] for X, T, W in problems], axis=0)


@register_table("false_accepts", "data", "cases", "wrong dictionaries identified", "true ones identified")
def measure_false_accepts():
    formats, make_case = list(cases.FORMATS), cases.make_identification_case
    for name in formats:
        yield name, *count_identified(partial(make_case, format_name=name, transform="none"), 200)
    for name in list(cases.TRANSFORMS)[1:]:
        counts = count_identified(lambda seed, name=name: make_case(seed, formats[seed % 6], name), 240)
        yield f"every format, {name}", *counts
    for name in cases.GRID_TRANSFORMS:
        counts = count_identified(partial(cases.make_coarse_grid_case, transform=name), 200)
        yield f"noisy small integers, {name}", *counts
    yield "whole-number amplitudes", *count_identified(cases.make_discrete_case, 200)


@register_table(
    "false_accepts", "samples of the two-dimensional example", "with a spurious sharp minimum", "identified"
)
def measure_spurious_minima():
    results = [certify(D, X) for X, D in map(cases.make_two_dimensional_case, make_seeds(200))]
    yield len(results), sum(r.verdict == "sharp" for r in results), sum(r.identified for r in results)


@register_table(
    "polishing", "start", "K", "problems", "NMSE < 0.01 before", "< 1e-20 after", "identified", "median move"
)
def measure_polishing():
    sizes = (20, [4, 8, 10, 12, 14, 16] * 10), (50, [5, 10, 20, 25, 30, 35])
    for (K, sparsities), peer in product(sizes, ("fastica", "picard")):
        counts, distances = np.zeros(3, dtype=int), []
        for seed, s in enumerate(sparsities, FIRST_SEED):
            problem = random_problem(theory.SparseGaussian(K, s), snr=inf, rng=seed)
            start = PEERS[peer](problem.X, rng=seed)
            result = certify(start, problem.X, polish=True)
            before, after = nmse(start, problem.dictionary), nmse(result.dictionary, problem.dictionary)
            counts += before < RECOVERED, after < 1e-20, result.identified
            distances.append(result.moved or 0.0)
        yield peer, K, len(sparsities), *counts, median(distances)


@register_table(
    "planning", "K", "s", "b", "size for a chance of 0.9", "size drawn", "seconds", "chance at that size"
)
def measure_planning():
    """Run `sample_size` near the boundary, and check it at the full size where that is affordable."""
    for K, s, b, trials in (4, 2, 0.97, 400), (6, 2, 0.9999, 0), (10, 3, 0.999, 0):
        model, D = theory.SparseGaussian(K, s), make_collinear_case(K, s, 1, b)[0]
        seconds, size = time_call(partial(sample_size, model, D, rng=FIRST_SEED))
        check = "not run"
        if trials:
            chance = sharp_chance(model, D, size.value, trials=trials, rng=FIRST_SEED + 1)
            check = f"{chance.value:.2f} in [{chance.lower:.2f}, {chance.upper:.2f}]"
        yield K, s, str(b), f"{size.value:,}", f"{size.scaled_from or size.value:,}", seconds, check


if __name__ == "__main__":
    warnings.simplefilter("ignore", theory.WideBracketWarning)  # the table counts these
    for section in sys.argv[1:] or SECTIONS:
        for header, iter_rows in SECTIONS[section]:
            print_table(header, iter_rows())
