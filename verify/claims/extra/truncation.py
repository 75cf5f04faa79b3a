"""The slope of the truncated objective min(|β|, τ) at the true dictionary."""

import math
from collections.abc import Callable

import numpy as np
import scipy

import theory
from numerics import sample
from theory import Bracket, Model, NonNegativeSparseGaussian, SparseGaussian, SparseLaplace
from theory.core.arrays import Floats, Seed
from theory.symbolic import SG
from verify import Choice, Claim, Dictionary, Equality, Expectation, Integer, Matrix, Mutant, Real, grid
from verify.claims.shared.common import build_triangular_dictionary, normalize_columns

STEP_SIZE = 1e-6
DENSITIES: dict[type, Callable[[float], float]] = {
    SparseGaussian: lambda x: math.sqrt(2 / math.pi) * math.exp(-x * x / 2),
    NonNegativeSparseGaussian: lambda x: math.sqrt(2 / math.pi) * math.exp(-x * x / 2),
    SparseLaplace: lambda x: math.exp(-x),
}
"""The density of |a| under each model."""


def integrate_truncated_moment(model: Model, tau: float, power: int) -> float:
    """Return E |a|^power 1(|a| < τ), from the density."""
    return float(scipy.integrate.quad(lambda x: x**power * DENSITIES[type(model)](x), 0, tau)[0])


def compute_truncated_bias(K: int, s: int, D_star: Floats, mean_tau: float, sign_term: float) -> Floats:
    """Return B_τ as in the statement, for exactly s independent amplitudes."""
    B: Floats = s / K * ((s - 1) / (K - 1) * sign_term - D_star.T @ D_star * mean_tau) * (1 - np.eye(K))
    return B


def perturb_dictionary(D_star: Floats, A: Floats) -> Floats:
    """Return the dictionary D for which inv(D) D* is STEP_SIZE × A off its diagonal, to first order."""
    return normalize_columns(D_star @ np.linalg.inv(np.eye(len(A)) + STEP_SIZE * A))


def simulate_slopes(model: Model, D_star: Floats, A: Floats, tau: float, draws: int, rng: Seed) -> Floats:
    """Return the secant slope of each sample's loss over a step of STEP_SIZE along A."""
    alpha = sample(model, draws, rng=rng)
    beta = alpha @ np.linalg.solve(perturb_dictionary(D_star, A), D_star).T
    return np.asarray((np.minimum(abs(beta), tau) - np.minimum(abs(alpha), tau)).sum(axis=1) / STEP_SIZE)


def integrate_slope(model: Model, D_star: Floats, A: Floats, tau: float) -> Bracket:
    """Return that slope for the population objective, which uses no moment of the law."""
    before, after = (
        theory.population_objective(model, D, D_star, tau=tau, rtol=1e-10)
        for D in (D_star, perturb_dictionary(D_star, A))
    )
    return (after - before) / STEP_SIZE


def find_steepest_direction(model: Model, B: Floats) -> Floats:
    """Return the direction of seminorm 1 in which the stated slope is least, where it is 1 - b_τ."""
    witness = theory.dual_norm(model, B, rtol=1e-6).witness
    assert witness is not None
    return np.asarray(-witness / theory.seminorm(model, witness, rtol=1e-6).value)


claim = Claim(
    "extra.truncation",
    "Truncation shrinks the dual norm by a known factor",
    source="Beyond the papers",
    statement=r"""Let $L_\tau(D) = \mathbb{E} \sum_k \min(|(D^{-1}x)_k|, \tau)$, and let $A$ be the
        off-diagonal part of $D^{-1}D^*$. Then
        $$L_\tau(D) - L_\tau(D^*) = |||A|||_\alpha + \mathrm{tr}(B_\tau^T A) + o(\|A\|),$$
        with the seminorm of the plain objective and
        $$B_\tau[k, j] = \mathbb{E}\,\alpha_j\,\mathrm{sign}(\alpha_k)\,1(|\alpha_k| < \tau)
        - M_{jk}\,\mathbb{E}|\alpha_j|\,1(|\alpha_j| < \tau).$$
        So $D^*$ is a sharp local minimum of $L_\tau$ if $b_\tau = |||B_\tau|||^*_\alpha < 1$, and no local
        minimum if $b_\tau > 1$. For symmetric i.i.d. amplitudes,
        $b_\tau = b\;\mathbb{E}|a|\,1(|a| < \tau)/\mathbb{E}|a|$. For Gaussian ones the factor is
        $1 - e^{-\tau^2/2}$, which is 0.1175 at WWY's $\tau = 0.5$.""",
    hypotheses=[r"Those of Theorem 4, and $P(|\alpha_k| = \tau) = 0$ for every $k$."],
    notes=[
        r"The general formula for $B_\tau$ and the criterion are proved in the claims that this one rests "
        "on. These checks compare the formulas for each law, and the library, with simulation.",
        "The result is local. The truncated objective is not convex along lines, so neither the radius of "
        "Theorem 5 nor the uniqueness of Theorem 8 carries over.",
        r"Slopes are differences over a step of $10^{-6}$.",
    ],
    depends=["extra.truncation-theorem", "extra.truncation-factor"],
    terms={
        "D_star": theory.constant_collinearity,
        "mean": lambda model: integrate_truncated_moment(model, 40, 1),
        "P_tau": lambda model, tau: integrate_truncated_moment(model, tau, 0),
        "mean_tau": lambda model, tau: integrate_truncated_moment(model, tau, 1),
        "sign_term": lambda model, mean, P_tau: 0.0 if model.amplitude.symmetric else mean * P_tau,
        "B": compute_truncated_bias,
        "A": find_steepest_direction,
        "b_tau": lambda model, B: theory.dual_norm(model, B),
        "slope": lambda model, A, B: theory.seminorm(model, A).value + np.sum(B * A),
    },
    checks=[
        Expectation(
            "In the steepest direction the simulated slope is 1 − b_τ",
            lambda b_tau: 1 - b_tau.value,
            simulate_slopes,
            cases=[
                *grid(K=[8], s=[5], mu=[0.6], tau=[0.5, 2], model=[SparseGaussian]),
                *grid(K=[8], s=[5], mu=[0.6], tau=[3], model=[SparseLaplace]),
                *grid(K=[8], s=[7], mu=[0], tau=[0.8], model=[NonNegativeSparseGaussian]),
            ],
        ),
        Expectation(
            "So it is for a dictionary with unequal inner products",
            lambda b_tau: 1 - b_tau.value,
            simulate_slopes,
            cases=grid(
                K=[5],
                s=[4],
                D_star=[build_triangular_dictionary(5, 0.4)],
                tau=[3],
                model=[SparseGaussian, NonNegativeSparseGaussian],
            ),
        ),
        Equality(
            "The slope in any direction, from the objective itself",
            {"formula": "slope", "objective": integrate_slope},
            over={
                "K": Integer(3, 4),
                "s": Integer(1, lambda K: K - 1),
                "tau": Real(0.3, 3),
                "model": Choice(SparseGaussian, SparseLaplace, NonNegativeSparseGaussian),
                "D_star": Dictionary("K", condition=5),
                "A": Matrix("K", hollow=True),
            },
            budget=6,
            atol=1e-3,
        ),
        Equality(
            "The factor for Gaussian amplitudes",
            {
                "statement": "b_tau",
                "formula": SG.truncated.dual_norm,
                "library": lambda model, D_star, tau: (
                    theory.identifiability(model, D_star, tau=tau).dual_norm
                ),
            },
            cases=grid(K=[8], s=[2, 5], mu=[0.6], tau=[0.5, 2], model=[SparseGaussian]),
        ),
    ],
    mutants=[
        Mutant("no truncation in the second term", mean_tau=lambda mean: mean),
        Mutant("the factor P(|a| < τ)", mean_tau=lambda mean, P_tau: mean * P_tau),
        Mutant(
            "α_j truncated in the first term, in place of α_k",
            sign_term=lambda model, mean_tau: 0.0 if model.amplitude.symmetric else mean_tau,
        ),
        Mutant("the factor 2% larger", mean_tau=lambda mean_tau: 1.02 * mean_tau),
    ],
)
