"""`learn` on real recordings beside Picard and FastICA, and the coverage of its error bounds.

    python benchmarks/learn_real.py DIRECTORY [mixtures] [exact_zeros] [recordings] [bounds]

DIRECTORY holds speech.npz (S: unmixed recordings), eeg.npz (X, at 128 Hz) and foetal_ecg.npz (X, at 250 Hz),
with samples in rows. No seed here was used in the design of the learner. The sounds, the EEG and the ECG
were, and so was one of the two sets of photographs.
"""

import sys
import warnings
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import learn_cases as cases
import numpy as np
import scipy
from timing import print_table, time_call

from numerics import LearningWarning, learn, nmse

FIRST_SEED = 9100
SEEDS = range(FIRST_SEED, FIRST_SEED + 6)
gmean = scipy.stats.gmean


def run_learn(X, seed):
    return learn(X, rng=seed).dictionary


def assess_atoms(fit, D):
    """Return the true angle, the bound and the reliability of each atom, in rows."""
    return np.array([cases.compute_angles(fit.dictionary, D), fit.errors, fit.reliable])


def measure_mixtures(directory):
    for subset in cases.PHOTOGRAPHS:
        print(f"\n{subset}")
        _measure_subset(directory, subset)


def _measure_subset(directory, subset):
    """Alternate the learners on each problem, and compare with the best peer for each source and setting."""
    errors, seconds, atoms = defaultdict(list), defaultdict(float), []
    for seed in SEEDS:
        kinds = cases.load_sources(directory, subset, np.random.default_rng(seed))
        for (i, (kind, S)), (j, setting) in product(enumerate(kinds.items()), enumerate(cases.SETTINGS)):
            X, D = cases.mix_sources(S, setting, np.random.default_rng([i, j, seed]))
            time, fit = time_call(partial(learn, X, rng=seed))
            seconds["learn"] += time
            atoms.append(assess_atoms(fit, D))
            row = [nmse(fit.dictionary, D)]
            for name, peer in cases.PEERS.items():
                time, D_hat = time_call(partial(peer, X, seed))
                seconds[name] += time
                row.append(nmse(D_hat, D))
            errors[setting, kind].append(row)
    gains = {key: gmean(rows)[1:].min() / gmean(rows)[0] for key, rows in errors.items()}
    by_setting = {setting: [gains[setting, kind] for kind in kinds] for setting in cases.SETTINGS}
    by_setting["all"] = gmean(list(by_setting.values())).tolist()
    print_table(["setting", *kinds, "all"], ([name, *row, gmean(row)] for name, row in by_setting.items()))
    ratios = ([name, time / seconds["learn"]] for name, time in seconds.items())
    print_table(["learner", "time over learn's"], ratios)
    true, bound, reliable = np.hstack(atoms)
    row = [len(true), reliable.mean(), (true <= bound)[reliable == 1].mean(), reliable[true < 2].mean()]
    row.append(f"{int(reliable[true > 15].sum())} of {np.sum(true > 15)}")
    header = ["atoms", "reliable", "covered, of the reliable", "reliable, of those within 2°", "over 15° off"]
    print_table(header, [row])


def measure_exact_zeros(_):
    S = cases.load_pixel_differences("design")
    problems = [cases.mix_sources(S, "clean", np.random.default_rng(seed)) for seed in SEEDS]
    learners = {"learn": run_learn, "Picard": cases.PEERS["Picard, sharper density"]}
    rows = ([name, gmean([nmse(f(X, FIRST_SEED), D) for X, D in problems])] for name, f in learners.items())
    print_table(["clean differences of 8-bit pixels", "NMSE"], rows)


def compute_information_gain(D, X):
    """Return the mutual information between the channels of X that unmixing by D removes, in bits."""
    W, entropy = np.linalg.inv(D), partial(scipy.stats.differential_entropy, method="vasicek")
    return (entropy(X).sum() - entropy(X @ W.T).sum() + np.linalg.slogdet(W)[1]) / np.log(2)


def detect_foetal_beat(D, X):
    """Return the largest autocorrelation of a squared source at the foetal heart's period."""
    power = np.linalg.solve(D, (X - X.mean(axis=0)).T) ** 2
    power -= power.mean(axis=1, keepdims=True)
    covariances = [np.vecdot(power[:, lag:], power[:, :-lag]) for lag in range(105, 121)]
    return np.max(covariances / np.vecdot(power, power))


def measure_recordings(directory):
    ecg, eeg = (np.load(Path(directory) / name)["X"].astype(float) for name in ("foetal_ecg.npz", "eeg.npz"))
    high_pass = scipy.signal.butter(4, 1, "highpass", fs=128, output="sos")
    halves = np.array_split(scipy.signal.sosfiltfilt(high_pass, eeg, axis=0), 2)
    learners = {"learn": run_learn}
    learners |= {name: cases.PEERS[name] for name in ("Picard", "extended Picard", "FastICA")}

    def make_row(name, learner):
        beats = [detect_foetal_beat(learner(ecg, FIRST_SEED + seed), ecg) for seed in range(10)]
        bits = [
            np.mean([compute_information_gain(learner(train, FIRST_SEED + seed), test) for seed in range(5)])
            for train, test in (halves, halves[::-1])
        ]
        return name, f"{sum(beat > 0.5 for beat in beats)}/10", min(beats), *(f"{b:.2f}" for b in bits)

    header = ["learner", "foetal heart found", "least autocorrelation", "EEG bits, second half", "first half"]
    print_table(header, (make_row(*item) for item in learners.items()))


def measure_bounds(_):
    def assess_family(name, count):
        rngs = (np.random.default_rng([FIRST_SEED + i, len(name)]) for i in range(count))
        problems = (cases.make_family_case(name, rng) for rng in rngs)
        return np.hstack([assess_atoms(learn(X, rng=FIRST_SEED), D) for X, D in problems])

    stats = {name: assess_family(name, 15) for name in cases.WELL_SPECIFIED}
    stats["all"] = np.hstack(list(stats.values()))
    rows = ([name, len(a), np.mean(a <= b), np.median(b / a), r.mean()] for name, (a, b, r) in stats.items())
    print_table(["inside the model", "atoms", "covered", "median bound over error", "reliable"], rows)
    stats = {name: assess_family(name, 5) for name in cases.MISSPECIFIED}
    stats["all"] = np.hstack(list(stats.values()))
    rows = ([name, len(a), np.sum(a > 15), int(r[a > 15].sum())] for name, (a, _, r) in stats.items())
    print_table(["ill-fitting data", "atoms", "more than 15° off", "of those, called reliable"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", LearningWarning)
    learn(cases.make_family_case("Laplace", np.random.default_rng(0))[0], rng=0)  # loads the modules
    for section in measure_mixtures, measure_exact_zeros, measure_recordings, measure_bounds:
        if section.__name__.removeprefix("measure_") in sys.argv[2:] or len(sys.argv) == 2:
            section(sys.argv[1])
