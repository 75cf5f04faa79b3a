"""WWY's guarantee for Algorithm 1: one perturbation does not give it, and a few chosen ones do."""

import itertools
from typing import Literal

import numpy as np

import numerics
import theory
from numerics.l1.subproblem import solve_row_subproblem
from theory.core.arrays import Floats
from theory.symbolic import K
from verify import (
    Choice,
    Claim,
    Dictionary,
    Equality,
    Exact,
    Frequency,
    Inequality,
    Integer,
    Mutant,
    Real,
    grid,
)
from verify.claims.shared import planar

BETA = [[1, 0], [0, 1], [1, 1], [1, -1]]
sample_ranges = {
    "K": Integer(2, 4),
    "s": Integer(1, K - 1),
    "n": Integer(20, 80),
    "D": Dictionary("K", condition=4),
}


def is_accepted_by_algorithm_1(
    mu: float, rho: float, perturb: Literal["gram", "atoms"], rng: np.random.Generator
) -> bool:
    D = theory.constant_collinearity(2, mu)
    return numerics.perturbation_test(D, BETA @ D.T, rho=rho, perturb=perturb, rng=rng).sharp


def is_stable_under_shifts(beta: Floats, D: Floats, shift: float, signs: tuple[int, ...]) -> bool:
    """Return whether e_k solves each subproblem when any one entry of M[k] is shifted by sign × shift."""
    M, e = D.T @ D, np.eye(len(D))
    return all(
        np.array_equal(solve_row_subproblem(beta, k, M[k] + sign * shift * e[h]), e[k])
        for k, h in itertools.permutations(range(len(D)), 2)
        for sign in signs
    )


printed = Claim(
    "wwy.single-perturbation",
    "One passed perturbation guarantees a sharp minimum",
    source="WWY, section 4.1, after Proposition 10",
    statement=r"""Perturb $M$ once, by a small enough $\rho$. If $I_k$ still minimises the perturbed
        subproblem (12) for every $k$, the dictionary is guaranteed to be a sharp local minimum.""",
    expected="fail",
    severity="wording",
    by_hand=r"""Take two atoms with inner product $\mu$, and the coefficients $(1, 0)$, $(0, 1)$, $(1, 1)$ and
        $(1, -1)$. For $|w| < 1$, either subproblem is
        $$3 + |w| + 3\sqrt{1 - 2\mu w + w^2} = 6 + |w| - 3\mu w + O(w^2).$$ So $w = 0$ is the minimiser when
        $|\mu| \le 1/3$, and a sharp one when $|\mu| < 1/3$. At $\mu = 1/3$ the dictionary is not sharp, yet
        it passes whenever the perturbation lowers $\mu$, however small $\rho$ is.""",
    notes=[
        r"The guarantee fails on the boundary $b = 1$, where one perturbation can be lucky at any $\rho$. "
        r"Proposition 10 stands: it asks for every $\tilde{M}$ near $M$.",
        r"The paper says that $\rho$ has to depend on the data. For a given dictionary with $b > 1$ a small "
        r"enough $\rho$ does reject, so such dictionaries do not count against it.",
    ],
    terms={
        "b": planar.compute_dual_norm,
        "passes": lambda beta, mu, shift: planar.compute_dual_norm(beta, mu + shift) <= 1,
    },
    checks=[
        Exact(
            "Where the shifted μ passes, the dual norm b is below 1",
            "b",
            "<",
            1,
            given="passes",
            cases=[
                {"beta": BETA, "mu": "1/3", "shift": "-1/1000"},
                {"beta": BETA, "mu": "1/3", "shift": "-1/1000000000"},
            ],
        ),
        Frequency(
            "Algorithm 1 never accepts these coefficients at μ = 1/3, where b = 1",
            is_accepted_by_algorithm_1,
            "<=",
            0,
            cases=grid(mu=["1/3"], rho=[0.01, 0.0001], perturb=["atoms", "gram"]),
            gap=0.1,
        ),
    ],
)

corrected = Claim(
    "wwy.single-perturbation.corrected",
    "Passing 2(K − 1) chosen perturbations of each row guarantees a sharp minimum",
    source="WWY, section 4.1, corrected",
    statement=r"""Suppose that for every $k$ and $h \ne k$, $I_k$ minimises the subproblem (12) both when
        $M_{k,h}$ is raised by $\rho$ and when it is lowered by $\rho$. Then the dictionary is a sharp local
        minimum. Conversely, a sharp local minimum passes all these tests once $\rho$ is small enough.""",
    hypotheses=[r"$0 < \rho \le 1 - |M_{k,h}|$."],
    notes=[
        r"The slopes of (12) at $I_k$ are affine in $\tilde{M}$, so the rows that pass form a convex set. It "
        "holds a neighbourhood of the true row if it holds these points, and Proposition 10 applies.",
        r"`certify` decides the same question with no $\rho$, by a linear program for each atom.",
    ],
    terms={
        "signs": (-1, 1),
        "shift": lambda rho: rho,
        "beta": lambda K, s, n, rng: numerics.sample(theory.SparseGaussian(K, s), n, rng=rng),
        "passes": is_stable_under_shifts,
        "b": lambda beta, D: numerics.certify(D, beta @ D.T, rtol=1e-4).dual_norm,
    },
    checks=[
        Exact(
            "In the plane, exactly",
            planar.compute_dual_norm,
            "<",
            1,
            names=("dual norm", "1"),
            given=lambda beta, mu, shift, signs: all(
                planar.compute_dual_norm(beta, mu + t * shift) <= 1 for t in signs
            ),
            cases=[{"beta": BETA, "mu": mu, "rho": "1/20"} for mu in ("17/60", "1/3", "7/20")],
        ),
        Inequality(
            "The largest dual norm b among dictionaries that pass",
            "b",
            "<",
            1,
            over=sample_ranges | {"rho": Real(0.01, 0.1)},
            given="passes",
            budget=120,
        ),
        Equality(
            "Dictionaries with b below 0.9 pass at ρ = 0.001",
            {"passes": "passes", "predicted": True},
            over=sample_ranges | {"rho": Choice(0.001)},
            given=lambda b: b.upper < 0.9,
        ),
    ],
    mutants=[Mutant("perturbations of one sign are enough", signs=(-1,)), Mutant("ρ = 0 will do", shift=0)],
)
