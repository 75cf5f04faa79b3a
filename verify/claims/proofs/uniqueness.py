"""Lemma 20 and Theorem 8: no other dictionary is a sharp local minimum."""

from functools import partial

from verify.claims.proofs.curves import Perturbation
from verify.claims.proofs.dictionaries import assume_dictionary
from verify.claims.proofs.notation import D, D_star, I, K, alpha, epsilon, j, k, l
from verify.claims.proofs.objectives import Objective
from verify.proving.calculus import (
    Argument,
    E,
    Sum,
    Term,
    delta,
    diagonal,
    facts,
    implies,
    inner,
    inverse,
    matrix,
    named,
    norm,
    one_term,
    substituted,
    summed,
    termwise,
    vector,
)
from verify.proving.calculus.language.operators import off_diagonal
from verify.proving.calculus.reasoning.inference_rules import derive_by_algebra


def _choose_descent_direction(law: Objective, Z: Term) -> Perturbation:
    """Return the perturbation along whichever of ±Z does not increase the objective to first order."""
    Z_sign = named(r"\varsigma", 2 * (inner(law.B_star, Z) >= 0) - 1, opaque=True)
    return Perturbation(law, named("V", Z_sign * Z))


def prove_lemma_20(proof: Argument) -> None:
    """Prove the contrapositive, with D* for the dictionary and α for its coefficients.

    If α 1(α_k = 0) lies in a subspace of dimension K - 2, a normal to it is row k of such a matrix Z.
    """
    law, Z = Objective(alpha), matrix("Z", K)
    unit_atoms = assume_dictionary(proof, D_star)
    hollow = proof.assume(Z[j, j] == 0)
    nonzero = proof.assume(norm(Z) > 0)
    orthogonality = proof.assume(implies(alpha[k] == 0, (Z @ alpha)[k] == 0))
    curve = _choose_descent_direction(law, Z)
    V, Z_sign = curve.V, curve.V.definitions[-2]
    sign_range = proof.step(
        ((Z_sign == 1) | (Z_sign == -1)) & (Z_sign * inner(law.B_star, Z) >= 0), by=Z_sign
    )
    norm_formula = proof.step(norm(V) ** 2 == Z_sign**2 * norm(Z) ** 2, by=[])
    proof.step(norm(V) > 0, by=[norm_formula, sign_range, nonzero])
    row_formula = proof.step((V @ alpha)[k] == Z_sign * (Z @ alpha)[k], by=[])
    zero_seminorm = proof.step(law.seminorm(V) == 0, by=termwise(k, E, by=[row_formula, orthogonality]))
    trace_bound = proof.step(inner(law.B_star, V) >= 0, by=sign_range)
    curve_bound = curve.bound_increase(proof, proof.step(V[j, j] == 0, by=hollow), unit_atoms)
    reasons = [curve_bound, zero_seminorm, trace_bound]
    proof.conclude(curve.increase <= epsilon * curve.d, by=reasons, label="not sharp")


def prove_theorem_8(proof: Argument, assumption_ii: bool) -> None:
    """Apply Lemma 20 to the off-diagonal part of G diag(x) G⁻¹, for any vector x with distinct entries."""
    law, x = Objective(alpha), vector("x", K)
    assume_dictionary(proof, D_star)
    assume_dictionary(proof, D)
    G, H = named("G", inverse(D) @ D_star, opaque=True), named("H", inverse(D_star) @ D, opaque=True)
    no_cancellation = implies((G @ alpha)[k] == 0, G[k, l] * alpha[l] == 0)
    assumptions = [proof.assume(no_cancellation, label="Assumption II")] if assumption_ii else []
    pair_product = (1 - delta(j, l)) * G[k, j] ** 2 * G[k, l] ** 2
    mixed_row = proof.assume(Sum(pair_product, j, k, l) > 0, label="a row of G has two nonzero entries")
    distinct_entries = proof.assume(implies(delta(j, l) == 0, x[j] != x[l]))

    quotient = proof.step(
        D_star == D @ G,
        by=[substituted(G, lambda X: D @ X), substituted(facts.right_inverse(D), lambda X: X @ D_star)],
    )
    substitutions = [substituted(H, lambda X: X @ G), substituted(quotient, lambda X: inverse(D_star) @ X)]
    left_inverse = proof.step(H @ G == I, by=[substitutions, facts.left_inverse(D_star)])
    beta, Y = named(r"\beta", G @ alpha), named("Y", G @ diagonal(x) @ H, opaque=True)
    Z = named("Z", off_diagonal(Y))
    similarity = proof.step(
        G @ diagonal(x) == Y @ G,
        by=[substituted(Y, lambda X: X @ G), substituted(left_inverse, lambda X: G @ diagonal(x) @ X)],
    )
    entry_formula = proof.step((Z @ G)[k, l] == G[k, l] * (x[l] - Y[k, k]), by=similarity)
    zero_terms = summed((beta[k] == 0) * (Z @ G)[k, l] * alpha[l] == 0, l, by=[entry_formula, assumptions])
    orthogonality = proof.step((beta[k] == 0) * (Z @ beta)[k] == 0, by=zero_terms)
    proof.step(implies(beta[k] == 0, (Z @ beta)[k] == 0), by=orthogonality)

    is_zero = norm(Z) == 0
    zero_sum = summed(is_zero * Z[k, j] * G[j, l] == 0, j, by=one_term(Z[k, j] ** 2, k, j))
    zero_product = proof.step(is_zero * (Z @ G)[k, l] == 0, by=zero_sum)
    x_l_formula = proof.step(
        implies(is_zero & (G[k, l] != 0), x[l] == Y[k, k]), by=[zero_product, entry_formula]
    )
    x_j_formula = derive_by_algebra("", implies(is_zero & (G[k, j] != 0), x[j] == Y[k, k]))
    zero_pairs = summed(is_zero * pair_product == 0, j, k, l, by=[x_l_formula, distinct_entries, x_j_formula])
    no_mixed_row = proof.step(is_zero * Sum(pair_product, j, k, l) == 0, by=zero_pairs)
    proof.step(norm(Z) > 0, by=[no_mixed_row, mixed_row])

    curve = _choose_descent_direction(Objective(beta, D), Z)
    cite_lemma_20 = partial(proof.cite, "wwy.lemma-20", D_star=D, alpha=beta, Z=Z)
    curve.cite_feasibility(proof, cite_lemma_20)
    equal_objectives = [
        substituted(quotient, lambda X: E(norm(inverse(curve.D) @ X @ alpha, 1))),
        substituted(G, lambda X: E(norm(X @ alpha, 1))),
    ]
    increase, lemma_20 = law.build_value(curve.D) - law.build_value(D), cite_lemma_20("not sharp")
    proof.conclude(increase <= epsilon * curve.d, by=[lemma_20, equal_objectives], label="not sharp")
