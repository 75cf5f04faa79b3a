"""Bounds on b from the inner products of any dictionary's atoms, under the two Gaussian models."""

from sympy import Expr

from verify.claims.proofs.models import N, SparseLaw, assume_bernoulli, assume_exact_sparse, kappa, mean_root
from verify.claims.proofs.notation import D_star, I, J, K, i, j, k, l, mu, p, s
from verify.claims.proofs.objectives import derive_hollow
from verify.proving.calculus import (
    Argument,
    E,
    Reason,
    Sum,
    Term,
    array,
    delta,
    facts,
    implies,
    inner,
    norm,
    scalar,
    sqrt,
    substituted,
    summed,
)
from verify.proving.calculus.language.operators import dual_witness, off_diagonal

M = D_star.T @ D_star
M_off = off_diagonal(M)


def _expand_b_at_witness(proof: Argument, model: SparseLaw) -> tuple[Term, Reason, Reason, Reason]:
    """Return the witness V of b, and the lines that V is hollow, that |||V||| = 1, and that give b by M."""
    model.derive_regularity()
    V, attained = dual_witness(model.B_star, model.alpha), facts.dual_is_attained(model.B_star, model.alpha)
    hollow = derive_hollow(proof, V, attained)
    entry_identity = model.B_star[k, j] * V[k, j] == -model.mean_abs * M_off[j, k] * V[k, j]
    gram_entries = proof.step(M_off[j, k] == (1 - delta(j, k)) * M[j, k], by=[])
    b_value = -model.mean_abs * Sum(M_off[j, k] * V[k, j], j, k)
    trace_formula = proof.step(
        inner(model.B_star, V) == b_value,
        by=summed(entry_identity, j, k, by=[model.derive_bias_entries()[1], hollow, gram_entries]),
    )
    b_formula = proof.step(model.b == b_value, by=[trace_formula, attained])
    return V, hollow, proof.step(model.seminorm(V) == 1, by=attained), b_formula


def prove_coherence_condition(proof: Argument, limit: Expr) -> None:
    model = assume_exact_sparse(proof)
    gram_bound = proof.assume(abs(M_off[j, k]) <= mu)
    V, hollow, unit_seminorm, b_formula = _expand_b_at_witness(proof, model)
    xi, q, l1_norm = model.xi, model.pair_probability, Sum(abs(V[k, j]), j, k)
    proof.step(mu >= 0, by=gram_bound)
    trace_bound = summed(-M_off[j, k] * V[k, j] <= mu * abs(V[k, j]), j, k, by=gram_bound)
    linearity = proof.step(Sum(mu * abs(V[k, j]), j, k) == mu * l1_norm, by=[])
    b_bound = proof.step(model.b * K <= s * kappa * mu * l1_norm, by=[b_formula, trace_bound, linearity])
    row_bound = proof.step(
        Sum(abs(V[k, j]) * xi[j], j) <= sqrt(s) * norm(V[k] * xi),
        by=[
            facts.cauchy_schwarz(abs(V[k]) * xi, xi),
            summed(abs(V[k, j]) * xi[j] ** 2 == abs(V[k, j]) * xi[j], j, by=model.idempotent),
            summed(model.idempotent, j),
            model.moments,
        ],
    )
    row_term = (1 - xi[k]) * model.integrate_amplitudes(V[k])
    pointwise_bound = proof.step(
        kappa * (1 - xi[k]) * Sum(abs(V[k, j]) * xi[j], j) <= sqrt(s) * row_term,
        by=[row_bound, facts.gaussian_sum(V[k] * xi, model.z), model.binary_support],
    )
    masked_entry = abs(V[k, j]) * E((1 - xi[k]) * xi[j])
    masked_sum = summed(masked_entry == abs(V[k, j]) * q, j, k, by=[model.derive_pair_probability(), hollow])
    mean_bound = proof.step(
        kappa * Sum(masked_entry, j, k) <= sqrt(s) * model.seminorm(V),
        by=[summed(pointwise_bound, k, E), substituted(model.expand_seminorm(V), lambda x: sqrt(s) * x)],
    )
    sum_formula = proof.step(Sum(masked_entry, j, k) == q * l1_norm, by=masked_sum)
    l1_bound = proof.step(kappa * q * l1_norm <= sqrt(s), by=[mean_bound, unit_seminorm, sum_formula])
    mu_bound = proof.conclude(model.b <= mu / proof.formula(limit), by=[b_bound, l1_bound], label="the bound")
    proof.conclude(implies(mu < proof.formula(limit), model.b < 1), by=mu_bound, label="the condition")


def prove_gribonval_schnass(proof: Argument, GS_limit: Expr) -> None:
    model = assume_bernoulli(proof)
    gamma, column = scalar("gamma"), M_off[:, k]
    with proof.part("any dictionary"):
        column_bound = proof.assume(norm(column) <= gamma)
        V, _, unit_seminorm, b_formula = _expand_b_at_witness(proof, model)
        seminorm_bound = model.bound_seminorm_by_rows(V, proof.step(V[j, j] == 0))
        proof.step(gamma >= 0, by=column_bound)
        row_reasons = [facts.cauchy_schwarz(column, V[k]), column_bound]
        row_bounds = summed(-(column @ V[k]) <= gamma * norm(V[k]), k, by=row_reasons)
        trace_bound = proof.step(-Sum(column @ V[k], k) <= gamma * Sum(norm(V[k]), k), by=row_bounds)
        reasons = [b_formula, trace_bound, seminorm_bound, unit_seminorm]
        proof.conclude(model.b <= gamma / (1 - p), by=reasons, label="the bound")
    with proof.part("constant collinearity"):
        proof.assume(mu > 0)
        gram_formula = proof.assume((1 - mu) * I + mu * J == M)
        norm_formula = proof.step(
            norm(column) ** 2 == mu**2 * (K - 1),
            by=substituted(gram_formula, lambda X: norm(off_diagonal(X)[:, k]) ** 2),
        )
        limit, corollary_limit = proof.formula(GS_limit), (1 - p) / sqrt(1 + p * (K - 2))
        proof.conclude((norm(column) < 1 - p) == (mu < limit), by=norm_formula, label="their boundary")
        proof.conclude(implies(K >= 3, limit < corollary_limit), by=[], label="it is below Corollary 13's")


def prove_outlier_effect(proof: Argument, SG: Expr) -> None:
    model = assume_bernoulli(proof)
    with proof.part("the two boundaries"):
        assume_exact_sparse(proof)
        equal_density = proof.assume(p * K == s)
        moment_facts = [facts.cauchy_schwarz_in_mean(sqrt(N), 1), facts.binomial_moments(N)]
        jensen_bound = proof.step(mean_root**2 <= p * (K - 1), by=moment_facts)
        root_bound = proof.step(mean_root < sqrt(s), by=[jensen_bound, equal_density])
        BG = (1 - p) * mean_root / (p * (K - 1))
        proof.conclude(BG < proof.formula(SG), by=[root_bound, equal_density], label="the boundaries")
    with proof.part("one inner product"):
        model.derive_regularity()
        alpha, xi, z, B_star = model.alpha, model.xi, model.z, model.B_star
        E_kj = array(delta(i, k) * delta(l, j), i, l)
        row_formula = proof.step((E_kj @ alpha)[i] == delta(i, k) * alpha[j], by=[])
        single_row = abs((E_kj @ alpha)[i]) * (alpha[i] == 0) == delta(i, k) * abs(alpha[j]) * (alpha[i] == 0)
        support_identity = abs(alpha[j]) * (alpha[k] == 0) == (1 - xi[k]) * xi[j] * abs(z[j])
        support_mean = summed(support_identity, E, by=[model.zero_indicator, model.binary_support])
        independence = proof.step(
            model.seminorm(E_kj) == E((1 - xi[k]) * xi[j]) * E(abs(z[j])),
            by=[summed(single_row, i, E, by=row_formula), support_mean],
        )
        seminorm_formula = proof.step(
            model.seminorm(E_kj) == kappa * model.pair_probability * (1 - delta(j, k)),
            by=[independence, model.derive_pair_probability(), facts.amplitude_moments(z)],
        )
        bias_entry = proof.step(inner(B_star, off_diagonal(E_kj)) == (1 - delta(j, k)) * B_star[k, j], by=[])
        proof.conclude(
            implies(delta(j, k) == 0, model.b * (1 - p) >= abs(M[j, k])),
            by=[
                facts.duality(B_star, E_kj, alpha),
                bias_entry,
                seminorm_formula,
                model.derive_bias_entries()[1],
            ],
            label="one inner product",
        )
