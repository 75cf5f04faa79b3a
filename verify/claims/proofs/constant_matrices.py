"""Lemma 15 and its generalisation: the dual norm of a matrix that is constant off its diagonal."""

from sympy import Expr

from verify.claims.proofs import models
from verify.claims.proofs.models import N, SparseLaw, kappa, mean_root
from verify.claims.proofs.notation import J, K, alpha, c, j, k, p, s
from verify.claims.proofs.objectives import Objective, derive_hollow
from verify.proving.calculus import (
    Argument,
    E,
    Reason,
    Sum,
    Term,
    array,
    delta,
    facts,
    gamma,
    implies,
    inner,
    matrix,
    named,
    pi,
    scalar,
    sign,
    sqrt,
    substituted,
    summed,
)
from verify.proving.calculus.language.operators import dual_witness, off_diagonal


def _build_sign_product(alpha_j: Term, alpha_k: Term, total: Term) -> Term:
    return alpha_j * sign(total) * (alpha_k == 0)


def prove_constant_matrix_lemma(proof: Argument, pairs: Expr) -> None:
    """Compute the dual norm with the sign of Σ α as the test function for every row."""
    law, x, X = Objective(alpha), scalar("x"), matrix("X", K)
    total, h, mask = Sum(alpha), law.seminorm(J), 1 - delta(j, k)
    g = named("g", array(E(_build_sign_product(alpha[j], alpha[k], total)), k, j))
    proof.assume(K >= 2)
    proof.assume(law.regularity > 0)
    constant_g = proof.assume(K * (K - 1) * mask * g[k, j] == mask * Sum(mask * g[k, j], j, k))
    constant_X = proof.assume(implies(delta(j, k) == 0, X[k, j] == x))

    g_diagonal = proof.step(g[k, k] == 0, by=summed(_build_sign_product(alpha[k], alpha[k], total) == 0, E))
    row_sums = summed(total * sign(total) * (alpha[k] == 0) == abs(total) * (alpha[k] == 0), k, E)
    g_sum = proof.step(Sum(mask * g[k, j], j, k) == h, by=[row_sums, summed(g_diagonal, k)])
    g_entries = proof.step(K * (K - 1) * g[k, j] == mask * h, by=[constant_g, g_sum, g_diagonal])

    V, attained = dual_witness(X, alpha), facts.dual_is_attained(X, alpha)
    signed_row = _build_sign_product((V @ alpha)[k], alpha[k], total)
    row_bounds = [summed(y <= abs((V @ alpha)[k]) * (alpha[k] == 0), k, E) for y in (signed_row, -signed_row)]
    trace_bound = proof.step(abs(inner(V, g)) <= 1, by=[row_bounds, attained])
    hollow = derive_hollow(proof, V, attained)
    entry_sum = summed(K * (K - 1) * V[k, j] * g[k, j] == h * V[k, j], j, k, by=[g_entries, hollow])
    trace_formula = proof.step(K * (K - 1) * inner(V, g) == h * Sum(V), by=entry_sum)
    witness_trace = summed(X[k, j] * V[k, j] == x * V[k, j], j, k, by=[constant_X, hollow])
    dual_formula = proof.step(law.dual_norm(X) == x * Sum(V), by=[witness_trace, attained])
    product = law.dual_norm(X) * h
    upper_bound = proof.step(product <= abs(x) * K * (K - 1), by=[trace_bound, trace_formula, dual_formula])
    masked_sum = summed(mask * X[k, j] == mask * x, j, k, by=constant_X)
    X_sum = proof.step(inner(X, off_diagonal(J)) == x * K * (K - 1), by=masked_sum)
    reasons = [upper_bound, X_sum, facts.duality(X, J, alpha)]
    proof.conclude(product == abs(x) * proof.formula(pairs), by=reasons, label="the dual norm")


def _derive_seminorm_of_ones(proof: Argument, model: SparseLaw) -> Reason:
    xi, z, h = model.xi, model.z, model.seminorm(J)
    if z is models.HALF_NORMAL:
        nonnegative_sum = substituted(abs(inner(xi, z)) == inner(xi, z), lambda x: E(x, z))
        z_mean = proof.step(E(z[j]) == kappa, by=[summed(abs(z[j]) == z[j], E), facts.amplitude_moments(z)])
        row_mean = kappa * s
        reasons = [nonnegative_sum, summed(xi[j] * E(z[j]) == xi[j] * kappa, j, by=z_mean), model.moments]
    elif z is models.LAPLACE:
        row_mean = 2 * gamma(s + "1/2") / (sqrt(pi) * gamma(s))
        reasons = [facts.laplace_sum(xi, z, s).given(model.moments)]
    else:
        row_mean = kappa * sqrt(s if xi is models.UNIFORM else Sum(xi))
        reasons = [facts.gaussian_sum(xi, z), summed(model.idempotent, j), model.moments]
    row_formula = proof.step(model.integrate_amplitudes(J[k]) == row_mean, by=reasons)
    row_sum = substituted(row_formula, lambda x: Sum(E((1 - xi[k]) * x), k))
    if xi is models.UNIFORM:
        support_size = summed(Sum(xi) * row_mean == s * row_mean, E, by=model.moments)
        return proof.step(h == (K - s) * row_mean, by=[model.expand_seminorm(J), row_sum, support_size])
    masked_root = E((1 - xi[k]) * sqrt(Sum(xi)))
    binomial_law = summed(masked_root == (1 - p) * mean_root, k, by=facts.binomial_count(xi, N, sqrt))
    root_sum = proof.step(Sum(masked_root, k) == K * (1 - p) * mean_root, by=binomial_law)
    expansion = proof.step(h == kappa * Sum(masked_root, k), by=[model.expand_seminorm(J), row_sum])
    return proof.step(h == kappa * K * (1 - p) * mean_root, by=[root_sum, expansion])


def derive_constant_dual_norm(
    proof: Argument, model: SparseLaw, X: Term, x: Term, *by: Reason
) -> list[Reason]:
    """Return two lines that give the dual norm of X, whose off-diagonal entries equal x by the lines `by`."""
    exchangeable = facts.exchangeable([model.xi, model.z], _build_sign_product)
    lemma = proof.cite("extra.constant-matrix", alpha=model.alpha, X=X, x=x).given(exchangeable, *by)
    dual_formula = proof.step(model.dual_norm(X) * model.seminorm(J) == abs(x) * K * (K - 1), by=lemma)
    return [dual_formula, _derive_seminorm_of_ones(proof, model)]


def prove_lemma_15(proof: Argument, formula: Expr) -> None:
    model = models.assume_exact_sparse(proof)
    proof.assume(c > 0)
    model.derive_regularity()
    dual_norm_lines = derive_constant_dual_norm(proof, model, c * J, c)
    proof.conclude(model.dual_norm(c * J) == proof.formula(formula), by=dual_norm_lines, label="the lemma")
