"""Theorem 4 for the truncated objective, and the factor by which truncation multiplies b."""

from sympy import Expr

from verify.claims.proofs import growth
from verify.claims.proofs.dictionaries import assume_dictionary
from verify.claims.proofs.expansion import DistanceLimit
from verify.claims.proofs.growth import G_seminorm, d, m, trace_error
from verify.claims.proofs.local_minimum import prove_converse
from verify.claims.proofs.notation import D, D_star, K, alpha, epsilon, j, k
from verify.claims.proofs.objectives import (
    Objective,
    TruncatedObjective,
    assume_regularity,
    cite_constant_bounds,
    derive_hollow,
)
from verify.proving.calculus import Argument, E, delta, facts, implies, inner, scalar, summed
from verify.proving.calculus.language.operators import dual_witness, off_diagonal

law = TruncatedObjective(alpha)


def prove_truncated_theorem_4(proof: Argument, threshold: float) -> None:
    unit_atoms = assume_dictionary(proof, D_star)
    assume_regularity(proof, law)
    law.assume_loss_hypotheses(proof)
    cite_constant_bounds(proof, law)
    with proof.part("b is below 1"):
        trace_lines = growth.bound_trace_term(proof, law, assume_dictionary(proof, D))
        proof.assume(epsilon > 0)
        max_distance, increase = DistanceLimit(law, epsilon).delta, law.build_increase(D) + epsilon * d
        proof.conclude(
            max_distance > 0, by=proof.cite(law.expansion_id, "δ is positive"), label="δ is positive"
        )
        proof.assume(d <= max_distance)
        expansion = proof.cite(law.expansion_id, "lower bound")
        growth_bound = proof.step(
            increase >= (1 - law.b) * G_seminorm - trace_error, by=[expansion, trace_lines]
        )
        growth.prove_local_growth(proof, law.b, increase, growth_bound, 6 * m * d**2)
    prove_converse(proof, law, unit_atoms, threshold)


def prove_truncation_factor(proof: Argument, truncated_b: Expr) -> None:
    """Prove b_τ = κ b from two hypotheses on the moments, which i.i.d. symmetric amplitudes satisfy."""
    l1_law, kappa = Objective(alpha), scalar("kappa")
    B_tau, B = law.B_star, l1_law.B_star
    proof.assume(K >= 2)
    proof.assume(l1_law.regularity > 0)
    proof.assume(kappa >= 0)
    mean_ratio = proof.assume(E(law.magnitudes[j]) == kappa * E(l1_law.magnitudes[j]))
    is_uncorrelated = (E(alpha[j] * law.slopes[k]) == 0) & (E(alpha[j] * l1_law.slopes[k]) == 0)
    symmetry = proof.assume(implies(delta(j, k) == 0, is_uncorrelated))
    entry_ratio = proof.step(
        implies(delta(j, k) == 0, B_tau[k, j] == kappa * B[k, j]), by=[mean_ratio, symmetry, B_tau, B]
    )
    bounds = []
    for objective, other_bias, inequality in (
        (law, B, law.b <= kappa * l1_law.b),
        (l1_law, B_tau, law.b >= kappa * l1_law.b),
    ):
        bias = objective.B_star
        V, attained = (
            dual_witness(bias, alpha, f"V{objective.subscript}"),
            facts.dual_is_attained(bias, alpha),
        )
        V_off, V_entry, hollow = (
            off_diagonal(V),
            (1 - delta(j, k)) * V[k, j],
            derive_hollow(proof, V, attained),
        )
        entry_sum = summed(bias[k, j] * V[k, j] == (1 - delta(j, k)) * bias[k, j] * V[k, j], j, k, by=hollow)
        b_formula = proof.step(inner(bias, V_off) == objective.b, by=[entry_sum, attained])
        ratio_sum = summed(B_tau[k, j] * V_entry == kappa * B[k, j] * V_entry, j, k, by=entry_ratio)
        trace_ratio = proof.step(inner(B_tau, V_off) == kappa * inner(B, V_off), by=ratio_sum)
        duality = facts.duality(other_bias, V, alpha)
        bounds.append(proof.step(inequality, by=[b_formula, trace_ratio, duality, attained]))
    proof.conclude(law.b == proof.formula(truncated_b, b_star=l1_law.b), by=bounds)
