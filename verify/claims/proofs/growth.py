"""The lower bound on the objective's growth away from the reference, which Theorems 4 and 5 share."""

from sympy import Expr

from verify.claims.proofs.dictionaries import Quotient, assume_dictionary
from verify.claims.proofs.notation import D, D_star, I, S, alpha, c, i, j, k, l
from verify.claims.proofs.objectives import Objective, assume_regularity, cite_constant_bounds
from verify.proving.calculus import (
    Argument,
    E,
    Reason,
    Term,
    array,
    delta,
    facts,
    inner,
    named,
    norm,
    operator_norm,
    summed,
)
from verify.proving.calculus.language.operators import off_diagonal, top_vector

law, pair = Objective(alpha), Quotient(D, D_star)
d, G, b, m = pair.d, pair.G, law.b, law.m
N, increase, G_seminorm, G_off = operator_norm(D), law.build_increase(D), law.seminorm(G), off_diagonal(G)
trace_error = m * (N + S) * d * norm(G_off)
"""A bound on the change in ⟨B, G⟩ when B is taken at D in place of D*."""


def prove_growth_bound(proof: Argument, second_order: int) -> None:
    assume_dictionary(proof, D_star)
    assume_regularity(proof, law)
    S_bound = proof.step(S >= 1, by=facts.stretch(D_star, I[:, j]))
    E_kj = array(delta(i, k) * delta(l, j), i, l)
    row_formula = proof.step((E_kj @ alpha)[i] == delta(i, k) * alpha[j], by=[])
    row_bound = abs((E_kj @ alpha)[i]) * (alpha[i] == 0) <= delta(i, k) * abs(alpha[j])
    entry_bound = proof.step(
        law.seminorm(E_kj) <= E(abs(alpha[j])), by=summed(row_bound, i, E, by=row_formula)
    )
    c_bound = proof.step(
        c * (1 - delta(j, k)) <= m * (1 - delta(j, k)),
        by=[facts.regular(E_kj, alpha), entry_bound, facts.below_maximum(E(abs(alpha)))],
    )
    proof.conclude((c <= m) & (S >= 1), by=[summed(c_bound, j, k), S_bound], label="c is at most m")

    trace_lines = bound_trace_term(proof, law, assume_dictionary(proof, D))
    regularity = proof.step(G_seminorm >= c * norm(G_off), by=facts.regular(G, alpha))
    lemma_19 = [proof.cite(law.expansion_id, label) for label in ("lower bound", "the term in Λ")]
    growth_bound = proof.step(
        increase >= (1 - b) * G_seminorm - trace_error - m * d**2 / 2, by=[lemma_19, trace_lines]
    )
    rate = 1 - b - m * (N + S) * d / c
    proof.conclude(
        increase >= rate * G_seminorm - m * d**2 / 2, by=[growth_bound, regularity], label="anywhere"
    )
    prove_local_growth(proof, law.b, increase, growth_bound, second_order * m * d**2)


def bound_trace_term(proof: Argument, law: Objective, unit_atoms: Reason) -> list[Reason]:
    """Return two lines that bound ⟨B, G⟩ from below, by the dual norm of B* and the norm of B - B*."""
    B, B_star, M_change = law.build_bias(D), law.B_star, D.T @ D - D_star.T @ D_star
    gram_bound = proof.step(
        norm(M_change) <= (N + S) * d,
        by=[
            facts.triangle(D.T @ (D - D_star), (D - D_star).T @ D_star),
            facts.stretch(D, D - D_star, transposed=True),
            facts.stretch(D_star, D - D_star, transposed=True),
        ],
    )
    B_change, magnitude = B - B_star, law.magnitudes[j]
    entry_formula = proof.step(B_change[k, j] == -M_change[j, k] * E(magnitude), by=[])
    mean_bound = proof.step(
        E(magnitude) <= m, by=[summed(magnitude <= abs(alpha[j]), E), facts.below_maximum(E(abs(alpha)))]
    )
    square_sum = summed(
        B_change[k, j] ** 2 <= m**2 * M_change[j, k] ** 2, j, k, by=[entry_formula, mean_bound]
    )
    square_bound = proof.step(norm(B_change) ** 2 <= m**2 * norm(M_change) ** 2, by=square_sum)
    bias_bound = proof.step(norm(B_change) <= m * (N + S) * d, by=[gram_bound, square_bound])
    hollow = summed(B[j, j] * G[j, j] == 0, j, by=law.derive_zero_diagonal(proof, B, unit_atoms))
    trace_split = proof.step(inner(B, G) == inner(B_star, G_off) + inner(B_change, G_off), by=hollow)
    reasons = [facts.duality(B_star, G, alpha), facts.cauchy_schwarz(B_change, G_off), bias_bound]
    return [trace_split, proof.then(">=", -law.b * G_seminorm - trace_error, by=reasons)]


def prove_local_growth(
    proof: Argument, b: Term, increase: Term, growth_bound: Reason, remainder: Term
) -> None:
    """Conclude increase ≥ c (1 - b) d / S - remainder near the reference, from the line `growth_bound`."""
    distance_bound = proof.assume(3 * S * m * d <= c * (1 - b))
    d_bound = proof.step((3 * d <= 1) & (b <= 1), by=distance_bound)
    v = top_vector(D)
    triangle_bound = proof.step(
        N <= S + d,
        by=[
            facts.stretch_is_attained(D),
            facts.triangle(D_star @ v, (D - D_star) @ v),
            facts.stretch(D_star, v),
            facts.stretch(D - D_star, v),
        ],
    )
    N_bound = proof.step(N <= S * (1 + d), by=triangle_bound)
    lemma_17 = proof.cite("wwy.lemma-17", "nearby", D_prime=D_star)
    sine_bound = proof.step(N * norm(G_off) >= d * (1 - d / 2), by=[lemma_17, d_bound])
    G_bound = proof.step(S * norm(G_off) >= d * (1 - 2 * d), by=[sine_bound, N_bound, d_bound])
    kappa = named(r"\kappa", c * (1 - b) - 3 * S * m * d)
    error_bound = proof.step(trace_error <= 3 * S * m * d * norm(G_off), by=[N_bound, d_bound])
    reasons = [growth_bound, facts.regular(G, alpha), error_bound]
    linear_bound = proof.step(increase >= kappa * norm(G_off) - m * d**2 / 2, by=[reasons, kappa, d_bound])
    kappa_range = proof.step((kappa >= 0) & (kappa <= m), by=[kappa, distance_bound])
    rate_bound = proof.step(S * kappa * norm(G_off) >= kappa * d - 2 * m * d**2, by=[G_bound, kappa_range])
    rate = c * (1 - b) * d / S
    proof.conclude(increase >= rate - remainder, by=[linear_bound, rate_bound, kappa], label="nearby")


def prove_improved_sharpness(proof: Argument, formula: Expr) -> None:
    assume_dictionary(proof, D_star)
    assume_regularity(proof, law)
    cite_constant_bounds(proof, law)
    assume_dictionary(proof, D)
    proof.assume(3 * S * m * d <= c * (1 - b))
    sharpness = proof.formula(formula, c_alpha=c, b_star=b, S=S)
    proof.conclude(increase >= sharpness * d - 6 * m * d**2, by=proof.cite("extra.growth", "nearby"))
