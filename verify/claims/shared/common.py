"""Ranges, routes and constructions that several claims use. No claim is defined here."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

import numerics
import theory
from theory import Bracket, Model, Verdict
from theory.core.arrays import Array, Floats, Seed
from theory.results.regularity import compute_regularity_floor
from theory.routes.rows import drop_diagonal
from theory.symbolic import K, s
from verify import Boundary, Choice, Dictionary, Integer, Matrix, Range, Real
from verify.engine.checks.base import Check

THEOREM_SYMBOLS = sympy.symbols("c_alpha b_star S m")
"""The regularity constant, the dual norm of B*, ‖D*‖₂ and the largest E|α_j|."""
SPARSITY_RANGES: dict[str, Range] = {"s": Integer(1), "K": Integer(s + 1)}
"""Every 1 <= s < K, in the order that a proof needs."""
MODEL_RANGES: dict[str, Range] = {
    "K": Integer(2, 5),
    "s": Integer(1, K - 1),
    "p": Real(0.05, 0.95),
    "model": Choice(
        theory.SparseGaussian,
        theory.BernoulliGaussian,
        theory.SparseLaplace,
        theory.NonNegativeSparseGaussian,
    ),
}
REFERENCE_RANGES = MODEL_RANGES | {"D_star": Dictionary("K", condition=8)}
DIRECTION_RANGES = REFERENCE_RANGES | {"A": Matrix("K", hollow=True)}
"""A model, a reference dictionary and a direction in which to perturb it."""
PAIR_RANGES = {"K": Integer(2, 5), "D": Dictionary("K"), "D_prime": Dictionary("K", condition=200)}
"""Two dictionaries. The second may be nearly singular, where bounds on inv(D) D′ are tight."""

SAMPLE_COUNT = 3000
STEP_SIZE = 1e-4


def attach_cross_checks(proof: Check | list[Check], *cross_checks: Check) -> list[Check]:
    """Return the checks in `proof`, which cover the whole statement, then the others as cross-checks."""
    proofs = proof if isinstance(proof, list) else [proof]
    return proofs + [replace(check, cross_check=True) for check in cross_checks]


def normalize_columns(D: Array) -> Floats:
    normalized: Floats = D / np.linalg.norm(D, axis=0)
    return normalized


def build_triangular_dictionary(K: int, max_coherence: float) -> Floats:
    """Return a dictionary whose atoms have unequal inner products of both signs, up to `max_coherence`."""
    pattern = np.triu(np.cos(np.arange(K * K).reshape(K, K) ** 2 - 1.0), 1)
    return np.linalg.cholesky(np.eye(K) + max_coherence * (pattern + pattern.T)).T


def fit_dictionary_to_norm(K: int, compute_norm: Callable[[Floats], Bracket], target: float) -> Floats:
    """Return a triangular dictionary D with compute_norm(D) = target, for a norm of its inner products."""
    initial_norm = compute_norm(build_triangular_dictionary(K, 0.1)).value
    return build_triangular_dictionary(K, 0.1 * target / initial_norm)


def build_tangent(D_prime: Floats, direction: Floats, size: float) -> Floats:
    """Return the A of norm `size` with M′[j,] A_j = 0 whose off-diagonal part is along `direction`."""
    A: Floats = direction - np.diag(np.diag(D_prime.T @ D_prime @ direction))
    return size * A / np.linalg.norm(A)


def shift_dictionary(D_star: Floats, A: Floats, distance: float) -> Floats:
    """Return the dictionary with unit atoms just under `distance` from D* along the direction D* A."""
    tangent = D_star @ A
    tangent -= D_star * (D_star * tangent).sum(axis=0)
    return normalize_columns(D_star + distance / np.linalg.norm(tangent) * tangent)


def compute_coherence(D_star: Floats) -> Any:
    """Return the largest absolute inner product of two atoms."""
    return np.abs(drop_diagonal(D_star.T @ D_star)).max()


def has_acute_angles(D: Floats, D_prime: Floats) -> bool:
    """Return whether ⟨D_j, D′_j⟩ >= 0 for every j."""
    return bool(((D * D_prime).sum(axis=0) >= 0).all())


def compute_lambda_diagonal(D: Array, D_prime: Array) -> Array:
    """Return the diagonal of Λ in WWY's Lemma 16, in floats or in exact numbers."""
    diagonal: Array = -((D - D_prime) ** 2).sum(axis=0) / 2
    return diagonal


def sum_support_norms(z: Array, support_size: int) -> float | sympy.Expr:
    """Return Σ ||z[S]||₂ over all S of `support_size` entries, by enumeration; exactly if z is exact."""
    root = sympy.sqrt if z.dtype == object else math.sqrt
    return sum(root(sum(squares)) for squares in itertools.combinations((z * z).tolist(), int(support_size)))


def integrate_support_norm(model: Model, z: Floats) -> float:
    """Return E[||z[S]||₂ | α_1 = 0] under a Gaussian model, from the seminorm of a matrix with one row."""
    A = np.zeros((model.K, model.K))
    A[0, 1:] = z
    seminorm = theory.seminorm(model, A, method="quadrature").value
    return float(seminorm / model.absence[0]) * math.sqrt(math.pi / 2)


def evaluate_formula(formula: sympy.Expr, model: Model, b: float, D_star: Floats) -> float:
    """Evaluate a formula in THEOREM_SYMBOLS for one model and dictionary."""
    values = compute_regularity_floor(model), b, np.linalg.norm(D_star, 2), model.mean_abs.max()
    return float(_compile_formula(formula)(*values))


@functools.cache
def _compile_formula(formula: sympy.Expr) -> Any:
    return sympy.lambdify(THEOREM_SYMBOLS, formula, "math")


def compute_b_by_quadrature(model: Model, D_star: Floats) -> Bracket:
    """Return b = |||B(α, M*)|||*."""
    return theory.identifiability(model, D_star, method="quadrature").dual_norm


def compute_b_by_cones(model: Model, D_star: Floats) -> Bracket:
    return theory.dual_norm(model, theory.bias(model, D_star.T @ D_star), method="cone")


def compute_exact_b(model: Model, mu: sympy.Expr) -> Bracket:
    """Return b for constant collinearity, in closed form if mu is exact."""
    return theory.identifiability(model, gram=theory.constant_gram(model.K, mu)).dual_norm


def certify_random_sample(model: Model, D_star: Floats, rng: Seed) -> Verdict:
    """Run the exact test of sharpness on simulated signals. It shares no formula with the theory."""
    return numerics.certify(D_star, numerics.sample(model, SAMPLE_COUNT, rng=rng) @ D_star.T).verdict


def compute_secant_slope(model: Model, D: Floats, D_star: Floats) -> Bracket:
    """Return (L(D) - L(D*)) / ||D - D*||_F, from the population objective."""
    objective, distance = theory.population_objective(model, D, D_star), np.linalg.norm(D - D_star)
    lower, upper = (np.array([objective.lower, objective.upper]) - model.mean_abs.sum()) / distance
    return Bracket.between(lower, upper, method=objective.method)


def compute_directional_slope(model: Model, D_star: Floats, A: Floats) -> Bracket:
    """Return the secant slope over a step of STEP_SIZE from D* along D* A."""
    return compute_secant_slope(model, shift_dictionary(D_star, A, STEP_SIZE), D_star)


def classify_witness_slope(model: Model, D_star: Floats) -> Verdict:
    """Return the verdict from the sign of the slope along the matrix that attains the dual norm."""
    witness = compute_b_by_quadrature(model, D_star).witness
    assert witness is not None
    slope = compute_directional_slope(model, D_star, witness)
    return Verdict.SHARP if slope.lower > 0 else Verdict.NOT_SHARP if slope.upper < 0 else Verdict.UNDECIDED


def build_objective_boundary(variable: str, limit: str, **options: Any) -> Boundary:
    """Return the check of a phase boundary against the exact objective, 1% to either side."""
    title = "The objective rises inside the boundary and falls outside"
    return Boundary(title, variable, limit, classify_witness_slope, margin=0.01, **options)


def build_sample_boundary(variable: str, limit: str, *, margin: float = 0.3, **options: Any) -> Boundary:
    """Return the cross-check of a phase boundary against samples, whose transition is gradual and inside."""
    sizes = {case["K"] for case in options["cases"]}
    title = f"Sharpness of samples of {SAMPLE_COUNT:,} signals, K = {', '.join(map(str, sorted(sizes)))}"
    return Boundary(title, variable, limit, certify_random_sample, margin=margin, cross_check=True, **options)
