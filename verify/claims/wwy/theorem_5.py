"""WWY's Theorem 5: a region in which no dictionary is better than the reference."""

import numpy as np
from sympy import sqrt

import theory
from numerics import sample
from numerics.problems import two_dimensional_model
from theory.core.arrays import Floats, Seed
from verify import Claim, Derivation, Expectation, Inequality, Mutant, Real
from verify.claims.extra import growth
from verify.claims.proofs import instances, local_minimum
from verify.claims.shared import common
from verify.claims.wwy import lemma_17

c_alpha, b_star, S, m = common.THEOREM_SYMBOLS
example_model = two_dimensional_model()
angle_ranges = {"first": Real(0, np.pi / 4), "second": Real(0, np.pi / 4)}


def rotate_atoms(first: float, second: float) -> Floats:
    """Return the identity with its two atoms rotated by the angles `first` and `second`."""
    return np.array([[np.cos(first), -np.sin(second)], [np.sin(first), np.cos(second)]])


def simulate_slopes(model: theory.Model, D: Floats, D_star: Floats, draws: int, rng: Seed) -> Floats:
    alpha = sample(model, draws, rng=rng)
    increases = np.abs(alpha @ np.linalg.solve(D, D_star).T) - np.abs(alpha)
    slopes: Floats = increases.sum(axis=1) / np.linalg.norm(D - D_star)
    return slopes


claim = Claim(
    "wwy.theorem-5",
    "No dictionary near a sharp reference is better than it",
    source="WWY, Theorem 5",
    main=True,
    statement=r"""If $b = |||B(\alpha, M^*)|||_\alpha^* < 1$, then $L(D) \ge L(D^*)$ for every dictionary with
        $\|D\|_2 \le 2\|D^*\|_2$ and $$\|D - D^*\|_F \le
        \frac{c_\alpha\,(1 - b)}{8\sqrt{2}\,\|D^*\|_2^2\,\max_j \mathbb{E}|\alpha_j|}.$$""",
    hypotheses=["Those of Theorem 4."],
    notes=[
        "One cross-check searches the two-dimensional example of the paper's section 3.2, where better "
        "dictionaries exist. Its tightest ratio is the theorem's radius over the distance to the nearest one "
        "found, and so says how much larger the true region is.",
    ],
    slips=[
        r"The printed proof has the wrong sign of Lemma 19, which does not matter because it bounds the size "
        r"of that term. One of its lines quotes the radius with $\|D^*\|_2$ for $\|D^*\|_2^2$.",
    ],
    terms={
        "model": example_model,
        "D_star": np.eye(2),
        "b": lambda model, D_star: theory.identifiability(model, D_star, rtol=1e-5).dual_norm.value,
        "region": c_alpha * (1 - b_star) / (8 * sqrt(2) * S**2 * m),
        "radius": lambda region, model, b, D_star: common.evaluate_formula(region, model, b, D_star),
        "D": lambda D_star, A, fraction, radius: common.shift_dictionary(D_star, A, fraction * radius),
        "slope": common.compute_secant_slope,
    },
    checks=common.attach_cross_checks(
        Derivation(
            "The proof",
            local_minimum.prove_theorem_5,
            cites=[growth.claim, lemma_17.claim],
            draw=instances.DEFAULT,
        ),
        Inequality(
            "The worst dictionary in the region",
            "slope",
            ">=",
            0,
            over=common.DIRECTION_RANGES | {"fraction": Real(0.1, 1)},
            # On both sides of b = 1, in the direction that opens the angle between the atoms.
            cases=[
                {
                    "model": theory.BernoulliGaussian(2, "1/2"),
                    "D_star": theory.constant_collinearity(2, mu),
                    "A": [[0, -1], [0, 0]],
                    "fraction": 1,
                }
                for mu in (0.45, 0.6)
            ],
            given=lambda A, b: A.any() and b < 0.95,
            budget=120,
        ),
        Inequality(
            "The nearest better dictionary lies outside the region",
            "radius",
            "<=",
            lambda first, second: np.linalg.norm(rotate_atoms(first, second) - np.eye(2)),
            names=("radius", "distance to a better dictionary"),
            over=angle_ranges,
            given=lambda model, first, second: (
                common.compute_secant_slope(model, rotate_atoms(first, second), np.eye(2)).upper < 0
            ),
            cases=[{"first": np.pi / 4, "second": np.pi / 4}],
            budget=120,
        ),
        Expectation(
            "Simulation gives the same slope at the edge of the region",
            "slope",
            simulate_slopes,
            cases=[
                {
                    "model": model,
                    "D_star": common.build_triangular_dictionary(3, 0.2),
                    "A": [[0, 1, 1], [-1, 0, 1], [1, 1, 0]],
                    "fraction": 1,
                }
                for model in (theory.SparseGaussian(3, 1), theory.BernoulliGaussian(3, "3/10"))
            ],
        ),
    ),
    mutants=[
        Mutant("radius 40 times larger, just past the true region", region=lambda region: 40 * region),
        Mutant("dual norm divided by 4", b=lambda b: b / 4),
        Mutant("without 8√2", region=lambda region: 8 * sqrt(2) * region),
        Mutant("without ‖D*‖²", region=lambda region: S**2 * region),
        Mutant("without 1 − b", region=lambda region: region / (1 - b_star)),
        Mutant("radius 30 times larger", region=lambda region: 30 * region),
    ],
)
