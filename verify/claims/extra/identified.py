"""The criterion behind `identified`: zeros that depend on no single sample identify the true dictionary."""

from itertools import combinations

import numpy as np
from flint import fmpz_mat

from numerics import certify, sample
from theory import BernoulliGaussian
from theory.core.arrays import Array, Floats
from verify import Claim, Exact, Frequency, Mutant


def compute_exact_rank(rows: Array) -> int:
    return int(fmpz_mat(rows.tolist()).rank())


def count_false_hyperplanes(A: Array, removed_count: int) -> int:
    """Count the hyperplanes other than a_k = 0 that their samples span with any `removed_count` removed."""
    K, planes = A.shape[1], set()
    for spanning_rows in combinations(A.tolist(), K - 1):
        basis, nullity = fmpz_mat(list(spanning_rows)).nullspace()
        normal = np.array([int(basis[j, 0]) for j in range(K)], dtype=object)
        if nullity == 1 and np.count_nonzero(normal) > 1:
            planes.add(tuple(np.flatnonzero(A @ normal == 0).tolist()))
    subsets_by_plane = (combinations(plane, len(plane) - removed_count) for plane in planes)
    return sum(all(compute_exact_rank(A[list(x)]) == K - 1 for x in subsets) for subsets in subsets_by_plane)


def draw_problem(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Draw X, D*, and a dictionary that mixes two atoms so that one more sample has a zero."""
    K = int(rng.integers(2, 5))
    A, D_star = sample(BernoulliGaussian(K, 0.5), 100 * K, rng=rng), np.linalg.qr(rng.normal(size=(K, K)))[0]
    a_1, a_2 = A[np.abs(A[:, :2]).min(axis=1).argmax(), :2]
    D_mixed = D_star.copy()
    D_mixed[:, 1] += a_1 / a_2 * D_star[:, 0]
    return A @ D_star.T, D_star, D_mixed


def simulate_storage(X: Floats, rng: np.random.Generator) -> Floats:
    """Return X with small noise or none, repeated with either sign, and rounded to 5 to 16 decimals."""
    decimals = int(rng.integers(5, 17))
    noisy = rng.normal(X, rng.choice([0, 0.1]) * 10.0**-decimals)
    return np.vstack([noisy, -noisy, noisy][: rng.integers(1, 4)]).round(decimals)


claim = Claim(
    "extra.identified",
    "Zeros that rest on no single sample identify the dictionary",
    source="Beyond the papers",
    statement=r"""Let $Z_k$ hold the rows of $X D^{-\top}$ whose entry $k$ is zero. Almost surely, every
        dictionary $D$ whose $Z_k$ all have rank $K - 1$, also after any one row is removed, is $D^*$ up to
        the order and signs of its atoms. It need not be a minimum of the $\ell_1$ objective.""",
    hypotheses=[
        r"The samples $x = D^* \alpha$ are independent and noiseless.",
        r"Given its support, the nonzero entries of $\alpha$ have a joint density.",
    ],
    notes=[
        "The first check lists every hyperplane that the samples span, in exact arithmetic, with random "
        "60-bit integers for amplitudes. The others test the floating-point rule of numerics.certify, which "
        "also has to withstand rounding, noise and repeats.",
    ],
    terms={
        "removed_count": 1,
        "amplitudes": lambda n, K, rng: rng.integers(1, 2**60, (n, K)),
        "A": lambda n, K, amplitudes, rng: (amplitudes * (rng.random((n, K)) < 0.6)).astype(object),
        "problem": draw_problem,
        "X": lambda problem, rng: simulate_storage(problem[0], rng),
        "is_accepted": lambda: lambda certificate: certificate.identified,
    },
    checks=[
        Exact(
            "No false hyperplane passes, in exact arithmetic",
            count_false_hyperplanes,
            "==",
            0,
            names=("false hyperplanes", "0"),
            cases=[{"K": K, "n": n} for K, n in [(2, 40), (3, 12), (3, 30), (4, 16), (5, 13)]],
        ),
        Frequency(
            "A wrong dictionary is not identified from stored data",
            lambda is_accepted, problem, X: is_accepted(certify(problem[2], X)),
            "<=",
            0,
            gap=0.1,
        ),
        Frequency(
            "The true dictionary is identified from the same data",
            lambda is_accepted, problem, X: is_accepted(certify(problem[1], X)),
            ">=",
            0.99,
            gap=0.2,
        ),
    ],
    mutants=[
        Mutant("rank alone, with no row removed", removed_count=0),
        Mutant("amplitudes 1 and 2, which have no density", amplitudes=lambda amplitudes: 1 + amplitudes % 2),
        Mutant("every sample twice", A=lambda A: np.vstack([A, -A])),
        Mutant(
            "a finite dual norm in place of the rule",
            is_accepted=lambda: lambda certificate: certificate.dual_norm.upper < np.inf,
        ),
    ],
)
