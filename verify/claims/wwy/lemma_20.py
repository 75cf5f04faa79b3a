"""WWY's Lemma 20: at a sharp minimum, the signals without any one atom span all the others."""

import numpy as np

import theory
from numerics import objective
from theory.core.arrays import Floats
from theory.symbolic import K
from verify import Claim, Derivation, Dictionary, Inequality, Integer, Matrix, Mutant, Real
from verify.claims.extra import first_order
from verify.claims.proofs import instances, uniqueness
from verify.claims.shared import common

STEP_SIZE = 1e-5
SLOPE_TOLERANCE = 100 * STEP_SIZE
"""An upper bound on the second-order part of a secant slope over STEP_SIZE."""


def extract_zero_outcomes(beta: Floats) -> Floats:
    """Return the outcomes of β 1(β_1 = 0), without their first coordinate."""
    return np.where(beta[:, :1] == 0, beta[:, 1:], 0.0)


def build_neighbors(D: Floats, w: Floats) -> list[Floats]:
    """Return the two dictionaries in which β_1 changes by ± STEP_SIZE w · β[1:]."""
    A = np.zeros_like(D)
    A[0, 1:] = w
    return [common.shift_dictionary(D, sign * A, STEP_SIZE) for sign in (1, -1)]


def compute_sample_slope(D: Floats, beta: Floats) -> float:
    """Return the smaller slope along ±w, for the w most nearly orthogonal to the outcomes with β_1 = 0."""
    X, w = beta @ D.T, np.linalg.svd(extract_zero_outcomes(beta)).Vh[-1]
    return (min(objective(neighbor, X) for neighbor in build_neighbors(D, w)) - objective(D, X)) / STEP_SIZE


def compute_population_slope(model: theory.Model, D_star: Floats, mixing: float) -> float:
    """Return that slope for β_1 = α_1 + mixing α_2, so that β_2 vanishes wherever β_1 does."""
    D = D_star.copy()
    D[:, 1] -= mixing * D[:, 0]
    D /= np.linalg.norm(D, axis=0)
    points = [D, *build_neighbors(D, np.eye(len(D) - 1)[0])]
    values = [theory.population_objective(model, point, D_star, rtol=1e-10).value for point in points]
    return float(min(values[1:]) - values[0]) / STEP_SIZE


claim = Claim(
    "wwy.lemma-20",
    "A necessary condition for a sharp minimum",
    source="WWY, Lemma 20",
    statement=r"""If $D$ is a sharp local minimum and $\beta = D^{-1}x$, then for no $k$ does
        $\beta\,\mathbf{1}(\beta_k = 0)$ lie in a subspace of dimension $K - 2$.""",
    notes=[
        r"The proof shows the contrapositive, and writes $D^*$ for $D$ and $\alpha$ for $\beta$. If the "
        "vector lies in such a subspace, it has a normal whose entry $k$ is zero, and that is row $k$ of "
        "the matrix $Z$.",
        "The cross-checks test the same on the objective itself. Where the vector lies in such a "
        "subspace, they move the dictionary both ways along a normal to it, and one of the two slopes must "
        "not be positive. Slopes are differences over a step of $10^{-5}$, so up to $10^{-3}$ counts as "
        "zero.",
    ],
    hypotheses=[r"$\mathbb{E}\|\alpha\|_1 < \infty$."],
    terms={
        "beta": lambda outcomes: np.round(2 * outcomes),
        "dimension": lambda D: len(D) - 2,
        "mixing": 1,
    },
    checks=common.attach_cross_checks(
        Derivation(
            "The proof", uniqueness.prove_lemma_20, cites=[first_order.claim], draw=instances.DEGENERATE
        ),
        Inequality(
            "The worst law with up to eight outcomes",
            compute_sample_slope,
            "<=",
            0,
            names=("sample slope", "0"),
            cases=[{"D": [[1, 0], [0, 1]], "beta": [[1, 0], [0, 1]]}],
            over={
                "K": Integer(2, 4),
                "n": Integer(K, 8),
                "outcomes": Matrix("n", "K"),
                "D": Dictionary("K", condition=4),
            },
            given=lambda beta, dimension: (
                beta.any() and np.linalg.matrix_rank(extract_zero_outcomes(beta)) <= dimension
            ),
            atol=SLOPE_TOLERANCE,
            budget=450,
        ),
        Inequality(
            "The worst dictionary with one mixed atom, under four models",
            compute_population_slope,
            "<=",
            0,
            names=("population slope", "0"),
            cases=[{"model": theory.SparseGaussian(3, 1), "D_star": np.eye(3)}],
            over=common.REFERENCE_RANGES | {"mixing": Real(0.2, 2)},
            atol=SLOPE_TOLERANCE,
            budget=60,
        ),
    ),
    mutants=[
        Mutant("dimension K − 1 in place of K − 2", dimension=lambda dimension: dimension + 1),
        Mutant("the reference itself is not sharp", mixing=0),
    ],
)
