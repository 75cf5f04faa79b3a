"""Propositions 11 and 12 and Algorithm 2: changing one row of the inverse dictionary."""

from sympy import Expr

from verify.claims.proofs.dictionaries import assume_dictionary
from verify.claims.proofs.notation import D, I, K, i, j, k, tau
from verify.proving.calculus import (
    Argument,
    E,
    Min,
    Reason,
    Sum,
    array,
    delta,
    facts,
    implies,
    index,
    inverse,
    invertible,
    named,
    norm,
    random,
    substituted,
    summed,
    vector,
)

h, v, x = index("h", K), vector("v", K), random("x", K, moments=1)
u = named("u", array((1 - delta(h, k)) * v[h], h))
"""w is e_k + u: any vector whose entry k is 1."""
N = named("N", array(D[i, h] - u[h] * D[i, k], i, h))
scales = named("r", array(norm(N[:, h]), h), opaque=True)
Q = named("Q", array(scales[h] * (inverse(D)[h, i] + delta(h, k) * (u @ inverse(D))[i]), h, i), opaque=True)
beta = named(r"\beta", inverse(D) @ x)
new_beta = beta[h] + delta(h, k) * (u @ beta)
"""w · β for h = k, and β_h for the other h."""


def prove_proposition_11(proof: Argument, r: Expr) -> None:
    assume_dictionary(proof, D)
    m, N_h, r_h, D_inverse = D[:, k] @ D[:, h], N[:, h], scales[h], inverse(D)
    r_definition = proof.step(r_h**2 == norm(N_h) ** 2, by=scales)
    norm_expansion = proof.step(
        norm(N_h) ** 2 == norm(D[:, h]) ** 2 - 2 * u[h] * m + u[h] ** 2 * norm(D[:, k]) ** 2, by=[]
    )
    r_formula = proof.step(r_h**2 == 1 - 2 * u[h] * m + u[h] ** 2, by=[r_definition, norm_expansion])
    u_definition = proof.step(u[h] == (1 - delta(h, k)) * v[h], by=[])
    linearity = proof.step(D_inverse[h] @ N_h == (D_inverse @ D)[h, h] - u[h] * (D_inverse @ D)[h, k], by=[])
    left_inverse = proof.step(D_inverse @ D == I, by=facts.left_inverse(D))
    unit_product = proof.step(D_inverse[h] @ N_h == 1, by=[linearity, u_definition, left_inverse])
    proof.step(r_h > 0, by=[unit_product, facts.cauchy_schwarz(D_inverse[h], N_h), r_definition])
    proof.conclude(r_h == proof.formula(r, w_h=u[h], m=m), by=r_formula, label="the factors")

    D_new = named("{D'}", array(N[i, h] / r_h, i, h), opaque=True)
    scaling = proof.step(D_new[i, h] * r_h == N[i, h], by=D_new)
    square_sum = summed((D_new[i, h] * r_h) ** 2 == N[i, h] ** 2, i, by=scaling)
    scaled_norm = proof.step(r_h**2 * norm(D_new[:, h]) ** 2 == norm(N_h) ** 2, by=square_sum)
    unit_atoms = proof.step(norm(D_new[:, h]) ** 2 == 1, by=[scaled_norm, r_definition])
    row = D_inverse[h, j] + delta(h, k) * (u @ D_inverse)[j]
    Q_entries = proof.step(Q[h, j] == r_h * row, by=Q)
    entry_product = proof.step(D_new[i, h] * Q[h, j] == N[i, h] * row, by=[scaling, Q_entries])
    matrix_product = proof.step(D_new @ Q == D @ D_inverse, by=summed(entry_product, h))
    inverse_of_D = facts.has_inverse(D_new, Q).given(matrix_product, facts.right_inverse(D))
    proof.step(invertible(D_new), by=inverse_of_D)
    substitution = substituted(inverse(D_new) == Q, lambda X: X @ D_new, by=inverse_of_D)
    cancellation = proof.step(Q @ D_new == I, by=[substitution, facts.left_inverse(D_new)])
    inverse_of_Q = facts.has_inverse(Q, D_new).given(cancellation)
    proof.conclude(invertible(Q), by=inverse_of_Q, label="Q is invertible")
    equal_norms = substituted(inverse(Q) == D_new, lambda X: norm(X[:, h]) ** 2, by=inverse_of_Q)
    proof.conclude(norm(inverse(Q)[:, h]) ** 2 == 1, by=[equal_norms, unit_atoms], label="unit atoms")


def _derive_new_magnitude(proof: Argument) -> Reason:
    row_formula = proof.step((Q @ x)[h] == scales[h] * new_beta, by=substituted(Q, lambda X: (X @ x)[h]))
    return proof.step(abs((Q @ x)[h]) == scales[h] * abs(new_beta), by=row_formula)


def prove_algorithm_2(proof: Argument) -> None:
    assume_dictionary(proof, D)
    proposition_11 = proof.cite("wwy.proposition-11", "unit atoms")
    proof.conclude(norm(inverse(Q)[:, h]) ** 2 == 1, by=proposition_11, label="unit atoms")
    mean_sum = summed(_derive_new_magnitude(proof), h, E)
    subproblem = Sum(scales[h] * E(abs(new_beta)), h)
    proof.conclude(E(norm(Q @ x, 1)) == subproblem, by=mean_sum, label="the objective")


def prove_proposition_12(proof: Argument) -> None:
    """Prove descent: the subproblem at e_k sums the coefficients below τ, so its minimum is at most that."""
    assume_dictionary(proof, D)
    old, new, is_small = abs(beta[h]), abs(new_beta), abs(beta[h]) < tau
    subproblem, initial_value = Sum(scales[h] * E(new * is_small), h), Sum(E(old * is_small), h)
    old_loss, new_loss = Min(old, tau), Min(abs((Q @ x)[h]), tau)
    f_old, f_new = Sum(E(old_loss), h), Sum(E(new_loss), h)
    loss_bound = proof.step(
        new_loss - old_loss <= scales[h] * new * is_small - old * is_small, by=_derive_new_magnitude(proof)
    )
    majorization = proof.step(f_new - f_old <= subproblem - initial_value, by=summed(loss_bound, h, E))
    proof.conclude(implies(subproblem <= initial_value, f_new <= f_old), by=majorization, label="descent")
    with proof.part("the subproblem at w = e_k"):
        zero_v = proof.assume(v[h] == 0)
        zero_u = proof.step(u[h] == 0, by=[zero_v, u])
        equal_norms = summed(N[i, h] ** 2 == D[i, h] ** 2, i, by=[zero_u, N])
        unit_scales = proof.step(scales[h] == 1, by=[scales, equal_norms])
        zero_change = proof.step(u @ beta == 0, by=summed(u[h] * beta[h] == 0, h, by=zero_u))
        equal_sums = summed(scales[h] * new * is_small == old * is_small, h, E, by=[unit_scales, zero_change])
        proof.conclude(subproblem == initial_value, by=equal_sums, label="the start")
