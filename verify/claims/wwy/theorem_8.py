"""WWY's Theorem 8: in the population, no dictionary but the reference is a sharp local minimum."""

import numpy as np

import numerics
import theory
from theory import Bracket, Model, Verdict
from theory.core.arrays import Floats, Seed
from verify import Choice, Claim, Derivation, Equality, Inequality, Integer, Matrix, Mutant
from verify.claims.proofs import instances, uniqueness
from verify.claims.shared.common import REFERENCE_RANGES, attach_cross_checks, normalize_columns
from verify.claims.wwy import lemma_20

STEP_SIZE = 1e-4
candidate_ranges = REFERENCE_RANGES | {
    "K": Integer(2, 4),
    "model": Choice(
        theory.BernoulliGaussian,
        theory.SparseGaussian,
        theory.SparseLaplace,
        theory.NonNegativeSparseGaussian,
    ),
    "Z": Matrix("K", low=-2, high=2),
}
rotated_case = {
    "model": lambda amplitude: theory.BernoulliType(2, "1/2", amplitude),
    "D_star": [[1, 0], [0, 1]],
    "Z": [[1, 1], [-1, 1]],
}
reference_case = {"model": theory.SparseGaussian(2, 1), "D_star": [[1, 0], [0, 1]], "Z": [[1, 0], [0, 1]]}


def build_mixed_dictionary(D_star: Floats, C: Floats) -> Floats:
    """Return the dictionary whose coefficients are C α, up to the scale of each."""
    return normalize_columns(D_star @ np.linalg.inv(C))


def estimate_slope_jump(model: Model, D_star: Floats, C: Floats) -> Bracket:
    """Return the sum of the two one-sided slopes of log L, as one entry in the densest row of C changes.

    At a sharp minimum both slopes are positive in every direction that moves the dictionary. The second
    difference of L is jump × step + curvature × step², so two step sizes isolate the jump.
    """
    k = np.count_nonzero(C, axis=1).argmax()
    change = np.zeros_like(C)
    change[k, np.flatnonzero(C[k])[0]] = STEP_SIZE
    if np.count_nonzero(C[k]) == 1:  # changing the only nonzero entry would not move the dictionary
        change = np.roll(change, 1, axis=1)
    dictionaries = [build_mixed_dictionary(D_star, C + t * change) for t in range(-2, 3)]
    L = [theory.population_objective(model, D, D_star) for D in dictionaries]
    weights = np.array([-1, 4, -6, 4, -1]) / (2 * STEP_SIZE * L[2].value)
    bounds = np.sort(weights * np.array([(x.lower, x.upper) for x in L]).T, axis=0)
    return Bracket.between(*bounds.sum(axis=1), method=L[2].method)


def certify_on_sample(model: Model, D_star: Floats, C: Floats, rng: Seed) -> Verdict:
    X = numerics.sample(model, 2000, rng=rng) @ D_star.T
    return numerics.certify(build_mixed_dictionary(D_star, C), X).verdict


claim = Claim(
    "wwy.theorem-8",
    "No other dictionary is a sharp local minimum",
    source="WWY, Theorem 8",
    main=True,
    statement=r"""Up to the order and signs of the atoms, no dictionary other than $D^*$ is a sharp local
        minimum of $L(D) = \mathbb{E}\|D^{-1}x\|_1$. So $D^*$ is the only one, or there is none.""",
    hypotheses=[
        r"Assumption II: almost surely, $\sum_l c_l\alpha_l = 0$ only if every term is zero. The theorem "
        r"does not repeat it, but needs it: with $K = 2$, $p = 1/2$ and amplitudes $\pm 1$, the dictionary "
        r"at $45^\circ$ is a second sharp minimum.",
        r"$\mathbb{E}\|\alpha\|_1 < \infty$.",
    ],
    notes=[
        "A dictionary differs from $D^*$ by more than order and signs exactly when some row of $G = "
        "D^{-1}D^*$ has two nonzero entries. The proof starts from that, and $x$ is any vector with "
        "distinct entries.",
        r"The rivals in the cross-checks have coefficients $C\alpha$, where $C$ is $Z$ rounded to whole "
        "numbers, so that their coefficients have as many exact zeros as possible. A random dictionary "
        "would have none.",
        r"The kink is the sum of the two one-sided slopes of $\log L$ in the direction that the proof names. "
        r"It comes from differences over a step of $10^{-4}$, so its limit is $0.001$, not $0$.",
    ],
    slips=[
        "Where the printed proof cites Assumption I, it uses Assumption II.",
    ],
    terms={
        "assumption_ii": True,
        "amplitude": theory.Gaussian(),
        "C": lambda Z: Z.round(),
        "is_mixed": lambda C: np.count_nonzero(C) > len(C),
        "is_candidate": lambda C, is_mixed: is_mixed and abs(np.linalg.det(C)) > 0.5,
    },
    checks=attach_cross_checks(
        Derivation("The proof", uniqueness.prove_theorem_8, cites=[lemma_20.claim], draw=instances.DISTANT),
        Inequality(
            "The objective has no kink along some line through a rival",
            estimate_slope_jump,
            "<=",
            0.001,
            names=("kink", "0.001"),
            cases=[rotated_case, reference_case],
            over=candidate_ranges,
            given="is_candidate",
            budget=240,
        ),
        Equality(
            "The exact test rejects a rival that is chosen before the sample is drawn",
            {"found": certify_on_sample, "predicted": Verdict.NOT_SHARP},
            cases=[rotated_case],
            over=candidate_ranges,
            given="is_candidate",
            budget=60,
        ),
    ),
    mutants=[
        Mutant("without Assumption II: amplitudes ±1", assumption_ii=False, amplitude=theory.Rademacher()),
        Mutant("the reference is no exception", is_mixed=True),
    ],
)
