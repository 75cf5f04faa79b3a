"""The learners of WWY section 5.4, with ours and two from ICA, and the trial that runs one on a problem."""

import math
from collections.abc import Callable

import numpy as np

from numerics import dl_bcd, learn, nmse
from numerics.peers import PEERS
from numerics.peers.peer import INSTALL_COMMAND
from numerics.problems import RECOVERED, random_problem
from theory import SparseGaussian
from theory.core.arrays import Floats
from theory.core.errors import InputError
from theory.core.warning_filters import ignore_warnings
from verify.experiments.comparison import MAJORITY, check_range, make_row
from verify.experiments.context import ExperimentContext
from verify.experiments.estimators import Measurement
from verify.records import Outcome, Row

TAUS = {"dl-bcd-0.5": 0.5, "dl-bcd-inf": math.inf}
SLOW = ("em-big-amp", "k-svd", "spams", "er-spud")
FAST = ("learn", "picard", "fastica")
LABELS = {"dl-bcd-0.5": "DL-BCD, τ = 0.5", "dl-bcd-inf": "DL-BCD, τ = ∞", "learn": "sharpmin's learn"} | {
    name: peer.label for name, peer in PEERS.items()
}
LEARNERS = (*TAUS, *SLOW, *FAST)
BEST, SECOND = "dl-bcd-0.5", "em-big-amp"
RANKED = [
    *((BEST, other) for other in (*SLOW, "dl-bcd-inf")),
    *((SECOND, other) for other in (*SLOW[1:], "dl-bcd-inf")),
]
"""The paper says that the first learner of each pair recovers more dictionaries than the second."""
RANKING = (
    "On Gaussian dictionaries with SG($s$) coefficients, DL-BCD with $\\tau = 0.5$ recovers the dictionary "
    "most often, and EM-BiG-AMP comes second."
)
MAX_STARTS, MAX_SWEEPS = 3, 100
"""Appendix D's limits on the outer and the inner loop of DL-BCD."""
TOLERANCE = 1e-8
"""DL-BCD is slow on plateaus, and the default tolerance of `dl_bcd` would cost it some recoveries."""
MAX_PROBLEMS = 1000

SET_UPS = {"printed": (100, 100), "authors": (100_000, 40)}
"""The ratio of signal to noise, and n/K. The text says a ratio of 100; the authors' code has 100 dB."""
SET_UP_TITLES = {
    "printed": "a signal-to-noise ratio of 100 and n = 100K, as printed",
    "authors": "100 dB and n = 40K, as in the authors' code",
}
NOTES = [
    "The paper ran MATLAB programs. Here SPAMS, Picard and FastICA run in their own packages, and the rest, "
    "DL-BCD included, are our implementations: a difference from the paper may be a difference of programs.",
    "Settings are those of Appendix D: DL-BCD has up to three starts, the others have one, and K-SVD is told "
    "$s$. As in the authors' code, DL-BCD starts at random and runs $\\tau = \\infty$ before $\\tau = 0.5$. "
    "That code chooses among the starts by Algorithm 1, and we by the objective. It runs to the limit of "
    "rounding; we stop when a sweep gains less than $10^{-8}$ of the objective.",
]


def parse_peers(text: str) -> dict[str, int | None]:
    """Parse `--peers` into learner names, each with its maximum number of problems or None.

    >>> parse_peers("learn, spams:3")
    {'learn': None, 'spams': 3}
    """
    peers: dict[str, int | None] = {}
    for entry in text.split(","):
        name, colon, count = entry.strip().partition(":")
        if name not in LEARNERS:
            raise InputError(f"there is no peer {name!r}; the peers are {', '.join(LEARNERS)}")
        if name in peers:
            raise InputError(f"--peers names {name} twice")
        if colon and not (count.isdecimal() and len(count) < 10 and 1 <= int(count) <= MAX_PROBLEMS):
            raise InputError(f"the number after {name}: must be from 1 to {MAX_PROBLEMS}; got {count!r}")
        peers[name] = int(count) if colon else None
    if all(name in PEERS and not PEERS[name].installed for name in peers):
        raise InputError(f"none of these peers is installed; install them with {INSTALL_COMMAND}")
    return peers


def prepare_learner(learner: str, set_up: str, K: int, s: int, rng: np.random.Generator) -> Callable[[], Row]:
    """Draw a problem, and return the function that runs one learner on it."""
    snr, samples_per_atom = SET_UPS[set_up]
    problem = random_problem(SparseGaussian(K, s), samples_per_atom * K, snr=snr, rng=rng)

    def run_learner() -> Row:
        D, start_count = _learn_dictionary(learner, problem.X, s, rng)
        error = nmse(D, problem.dictionary)
        return {"nmse": error, "recovered": error < RECOVERED, "starts": start_count}

    return run_learner


def run_recovery_trial(
    learner: str, set_up: str, K: int, s: int, problem: int, rng: np.random.Generator
) -> Row:
    """Run one learner on a problem. The index `problem` only selects the random stream."""
    return prepare_learner(learner, set_up, K, s, rng)()


def _learn_dictionary(learner: str, X: Floats, s: int, rng: np.random.Generator) -> tuple[Floats, int]:
    """Return the learned dictionary, and the number of starts."""
    if learner in PEERS:
        return PEERS[learner](X, s=s, rng=rng), 1
    with ignore_warnings(UserWarning):  # only the result is evaluated
        if learner == "learn":
            return learn(X, rng=rng).dictionary, 1
        return run_authors_dl_bcd(X, TAUS[learner], rng)


def run_authors_dl_bcd(X: Floats, tau: float, rng: np.random.Generator) -> tuple[Floats, int]:
    """Run DL-BCD from random rotations, first with τ = ∞. The third start is skipped if the first two agree.

    The default start of `dl_bcd` is already an ICA solution, which would bias the comparison.
    """
    K, fits = X.shape[1], []
    for _ in range(MAX_STARTS):
        D = np.linalg.qr(rng.standard_normal((K, K))).Q
        for level in dict.fromkeys([math.inf, tau]):
            fit = dl_bcd(X, tau=level, init=D, max_sweeps=MAX_SWEEPS, tol=TOLERANCE)
            D = fit.dictionary
        fits.append(fit)
        if len(fits) > 1 and nmse(fits[0].dictionary, D) < RECOVERED / 10:
            break
    return min(fits, key=lambda fit: fit.history[-1]).dictionary, len(fits)


def compare_learners(
    pair: tuple[str, str], outcomes: list[tuple[bool, bool]], rate: Measurement, context: ExperimentContext
) -> Row:
    """Return the table row of a sign test. It has a verdict only if the paper ranks this `pair`.

    `outcomes` says which of the two recovered each shared problem, and `rate` is the first one's win rate.
    """
    quantity, judged = f"{LABELS[pair[0]]} against {LABELS[pair[1]]}", pair in RANKED
    if reason := context.get_skip_reason(pair[0]) or context.get_skip_reason(pair[1]):
        return make_row(quantity, reason) | ({"verdict": Outcome.INCONCLUSIVE} if judged else {})
    row = check_range(quantity, rate, "the first is better", MAJORITY) if judged else make_row(quantity, rate)
    a, b = np.array(outcomes, dtype=bool).reshape(-1, 2).T
    if a.size and (a == b).all():
        row["ours"] = "no difference"
    return row | {"recovered": f"{a.sum():,} and {b.sum():,} of {len(a):,}"}
