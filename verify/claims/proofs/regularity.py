"""Assumptions I and II, and Propositions 2 and 3, which state that the papers' models satisfy them."""

from sympy import Expr

from verify.claims.proofs.models import SparseLaw, assume_bernoulli, assume_exact_sparse
from verify.claims.proofs.notation import K, alpha, c, j, k, l
from verify.claims.proofs.objectives import Objective, assume_regularity, derive_hollow
from verify.proving.calculus import (
    Argument,
    E,
    Sum,
    bernoulli_support,
    delta,
    facts,
    implies,
    matrix,
    norm,
    one_term,
    random,
    substituted,
    summed,
    vector,
    with_density,
)
from verify.proving.calculus.language.operators import dual_witness, off_diagonal, weakest_direction
from verify.proving.calculus.reasoning.inference_rules import derive_by_algebra


def _prove_positive_regularity(proof: Argument, model: SparseLaw, label: str) -> None:
    """Prove that if the unit matrix W of least seminorm had seminorm 0, each of its entries would be 0."""
    xi, alpha, W = model.xi, model.alpha, weakest_direction(model.alpha)
    attained, is_zero = facts.regularity_is_attained(alpha), model.regularity == 0
    row, probability = abs((W @ alpha)[k]) * (alpha[k] == 0), E((1 - xi[k]) * xi[j])
    zero_row = proof.step(
        implies(is_zero, row == 0), by=[attained, one_term(E(row), k), facts.zero_mean(row)]
    )
    zero_on_support = proof.step(
        implies(is_zero & (xi[k] == 0), Sum((W[k] * xi) ** 2) == 0),
        by=[zero_row, facts.density(W[k] * xi, model.z)],
    )
    binary_support = [model.binary_support, derive_by_algebra("", (xi[k] == 0) | (xi[k] == 1))]
    zero_entry = proof.step(
        is_zero * W[k, j] ** 2 * (1 - xi[k]) * xi[j] == 0,
        by=[zero_on_support, one_term((W[k, j] * xi[j]) ** 2, j), binary_support],
    )
    zero_mean = proof.step(is_zero * W[k, j] ** 2 * probability == 0, by=summed(zero_entry, E))
    linearity = proof.step(probability == E(xi[j]) - E(xi[j] * xi[k]), by=[])
    positivity = proof.step(implies(delta(j, k) == 0, probability > 0), by=[linearity, model.moments])
    hollow = derive_hollow(proof, W, attained)
    zero_sum = summed(is_zero * W[k, j] ** 2 == 0, j, k, by=[zero_mean, positivity, hollow])
    zero_norm = proof.step(is_zero * norm(W) ** 2 == 0, by=zero_sum)
    proof.conclude(model.regularity > 0, by=[zero_norm, attained], label=label)


def bound_regularity_constant(proof: Argument, model: SparseLaw, constant: Expr, label: str) -> None:
    """Conclude that the regularity constant is at least `constant`, for Gaussian or Laplace amplitudes."""
    W, attained = weakest_direction(model.alpha), facts.regularity_is_attained(model.alpha)
    seminorm_bound = model.bound_seminorm_by_rows(W, proof.step(W[j, j] == 0, by=attained))
    unit_norm = proof.step(norm(W) == 1, by=attained)
    row_sum_bound = summed(norm(W[k]) ** 2 <= norm(W[k]), k, by=[one_term(norm(W[k]) ** 2, k), unit_norm])
    reasons = [seminorm_bound, row_sum_bound, attained]
    proof.conclude(model.regularity >= proof.formula(constant), by=reasons, label=label)


def prove_proposition_2(proof: Argument, c_s: Expr, c_p: Expr) -> None:
    q, z = vector("q", K), with_density("z", K)
    with proof.part("exact sparse models"):
        _prove_positive_regularity(proof, assume_exact_sparse(proof, z), "exact sparse")
    with proof.part("sparse Gaussian coefficients"):
        bound_regularity_constant(proof, assume_exact_sparse(proof), c_s, "SG")
    with proof.part("Bernoulli type models"):
        proof.assume(K >= 2)
        proof.assume((q[j] > 0) & (q[j] < 1))
        _prove_positive_regularity(
            proof, SparseLaw(proof, bernoulli_support("zeta", K, q), z), "Bernoulli type"
        )
    with proof.part("Bernoulli-Gaussian coefficients"):
        bound_regularity_constant(proof, assume_bernoulli(proof), c_p, "BG")


def prove_proposition_3(proof: Argument) -> None:
    """Prove Assumption II for any support that is independent of the amplitudes."""
    weights, xi, z = vector("c", K), random("xi", K, bounded=True), with_density("z", K, moments=0)
    alpha, w = xi * z, weights * xi
    no_cancellation = implies(weights @ alpha == 0, weights[l] * alpha[l] == 0)
    proof.conclude(no_cancellation, by=[facts.density(w, z), one_term(w[l] ** 2, l)])


def prove_dual_norm_bound(proof: Argument, factor: float) -> None:
    law, X = Objective(alpha), matrix("X", K)
    assume_regularity(proof, law)
    V, attained = dual_witness(X, alpha), facts.dual_is_attained(X, alpha)
    hollow = proof.step(off_diagonal(V) == V, by=proof.step(V[j, j] == 0, by=attained))
    V_bound = proof.step(c * norm(V) <= 1, by=[facts.regular(V, alpha), substituted(hollow, norm), attained])
    upper_bound = proof.formula(factor) * norm(X) / c
    proof.conclude(law.dual_norm(X) <= upper_bound, by=[attained, facts.cauchy_schwarz(X, V), V_bound])
