"""Lemmas 16 and 17: the quotient of two dictionaries."""

from sympy import Expr

from verify.claims.proofs import dictionaries
from verify.claims.proofs.dictionaries import Quotient, assume_dictionary, has_unit_atoms, is_tangent
from verify.claims.proofs.notation import A, D, D_prime, I, K, alpha, c, i, j, k, ones
from verify.claims.proofs.objectives import Objective, assume_regularity
from verify.proving.calculus import (
    Argument,
    Reason,
    Sum,
    diagonal,
    facts,
    inverse,
    invertible,
    named,
    norm,
    one_term,
    operator_norm,
    sqrt,
    substituted,
    summed,
)
from verify.proving.calculus.language.operators import off_diagonal

pair = Quotient(D, D_prime)
d, G, Lambda, Delta = pair.d, pair.G, pair.Lambda, pair.Delta
lambdas, cosine, d_j = pair.lambdas, pair.cosine, pair.atom_distance


def _assume_dictionary_pair(proof: Argument) -> tuple[list[Reason], Reason]:
    """Return the lines that D and D′ have unit atoms, and the line that D G = D′."""
    unit_atoms = [assume_dictionary(proof, D), proof.assume(has_unit_atoms(D_prime))]
    proof.step(operator_norm(D) >= 1, by=facts.stretch(D, I[:, j]))
    cancellation = substituted(facts.right_inverse(D), lambda X: X @ D_prime)
    return unit_atoms, proof.step(D_prime == D @ G, by=cancellation)


def prove_lemma_16(proof: Argument, half: Expr, root_two: Expr) -> None:
    unit_atoms, quotient = _assume_dictionary_pair(proof)
    R = named("R", D_prime - D - D @ Lambda)
    residual = proof.step(D @ Delta == R, by=quotient)
    projection = substituted(residual, lambda X: D[:, j] @ X[:, j])
    proof.conclude(is_tangent(Delta, D), by=[projection, unit_atoms], label="part 1")

    entry_bound = proof.step(-lambdas[j] <= d**2 / 2, by=one_term(d_j**2, j))
    square_sum = summed(lambdas[j] ** 2 <= -lambdas[j] * d**2 / 2, j, by=[entry_bound, lambdas])
    trace_formula = proof.step(Sum(lambdas) == -(d**2) / 2)
    proof.step(norm(Lambda) ** 2 <= d**4 / 4, by=square_sum)
    proof.conclude(norm(Lambda) <= proof.formula(half) * d**2, label="part 2, upper bound")
    reasons = [facts.cauchy_schwarz(lambdas, ones), trace_formula]
    proof.conclude(d**2 / (2 * sqrt(K)) <= norm(Lambda), by=reasons, label="part 2, lower bound")

    sine_formula = proof.step(norm(R[:, j]) ** 2 == 1 - cosine**2, by=unit_atoms)
    cosine_law = proof.step(d_j**2 == 2 - 2 * cosine, by=unit_atoms)
    proof.step(
        norm(R) ** 2 <= d**2, by=summed(norm(R[:, j]) ** 2 <= d_j**2, j, by=[sine_formula, cosine_law])
    )
    equal_norms = substituted(residual, norm)
    residual_bound = proof.conclude(norm(D @ Delta) <= d, by=equal_norms, label="the residual")
    cancellation = substituted(facts.left_inverse(D), lambda X: norm(X @ Delta))
    reasons = [facts.stretch(inverse(D), D @ Delta), cancellation, residual_bound]
    proof.conclude(norm(Delta) <= operator_norm(inverse(D)) * d, by=reasons, label="part 3, upper bound")
    acute_angle = proof.assume(cosine >= 0)
    column_sum = summed(d_j**2 <= 2 * norm(R[:, j]) ** 2, j, by=[sine_formula, cosine_law, acute_angle])
    distance_bound = proof.step(d**2 <= 2 * norm(D @ Delta) ** 2, by=[column_sum, equal_norms])
    proof.conclude(
        d / (proof.formula(root_two) * operator_norm(D)) <= norm(Delta),
        by=[distance_bound, facts.stretch(D, Delta)],
        label="part 3, lower bound",
    )


def prove_lemma_17(proof: Argument, root_two: Expr) -> None:
    unit_atoms, quotient = _assume_dictionary_pair(proof)
    law, N, G_off = Objective(alpha), operator_norm(D), off_diagonal(G)
    r = G_off[:, j]
    column_formula = proof.step(D @ r == D_prime[:, j] - G[j, j] * D[:, j], by=quotient)
    norm_formula = proof.step(
        norm(D @ r) ** 2 == 1 - 2 * G[j, j] * cosine + G[j, j] ** 2,
        by=[substituted(column_formula, lambda x: norm(x) ** 2), unit_atoms],
    )
    sine_bound = proof.step(1 - cosine**2 <= N**2 * norm(r) ** 2, by=[norm_formula, facts.stretch(D, r)])
    cosine_law = proof.step(d_j**2 == 2 - 2 * cosine, by=unit_atoms)
    column_bound = d_j**2 * (1 - d**2 / 4) <= N**2 * norm(r) ** 2
    local_bound = summed(column_bound, j, by=[sine_bound, cosine_law, one_term(d_j**2, j)])
    proof.conclude(d**2 * (1 - d**2 / 4) <= N**2 * norm(G_off) ** 2, by=local_bound, label="nearby")
    acute_angle = proof.assume(cosine >= 0)
    assume_regularity(proof, law)
    column_sum = summed(d_j**2 <= 2 * N**2 * norm(r) ** 2, j, by=[sine_bound, cosine_law, acute_angle])
    distance_bound = proof.step(d**2 <= 2 * N**2 * norm(G_off) ** 2, by=column_sum)
    regularity = proof.step(law.seminorm(G) >= c * norm(G_off), by=facts.regular(G, alpha))
    lower_bound = c * d / (proof.formula(root_two) * N**2)
    proof.conclude(law.seminorm(G) >= lower_bound, by=[distance_bound, regularity], label="the lemma")


def prove_lemma_16_4(proof: Argument, order: int) -> None:
    unit_prime, a = assume_dictionary(proof, D_prime), named("a", norm(A))
    tangency = proof.assume(is_tangent(A, D_prime))
    proof.assume(a < 1)
    (D, n), P = dictionaries.perturb_dictionary(D_prime, A), D_prime - D_prime @ A
    u, U = norm((D_prime @ A)[:, j]) ** 2, named("U", norm(D_prime @ A) ** 2)
    pair, N, H = Quotient(D, D_prime), named("N", diagonal(n)), named("H", inverse(I - A))
    Y, lambdas, S = named("Y", A @ H), pair.lambdas, operator_norm(D_prime)

    pythagoras = proof.step(norm(P[:, j]) ** 2 == 1 + u, by=[unit_prime, tangency])
    n_formula = proof.step(n[j] ** 2 == 1 + u, by=[pythagoras, n])
    proof.step(n[j] >= 1, by=n_formula)
    scaling = proof.step(D[i, j] * n[j] == P[i, j], by=D)
    square_sum = summed((D[i, j] * n[j]) ** 2 == P[i, j] ** 2, i, by=scaling)
    scaled_norm = proof.step(n[j] ** 2 * norm(D[:, j]) ** 2 == 1 + u, by=[square_sum, pythagoras])
    unit_atoms = proof.conclude(has_unit_atoms(D), by=[scaled_norm, n_formula], label="unit atoms")
    product_sum = summed(D[i, j] * n[j] * D_prime[i, j] == P[i, j] * D_prime[i, j], i, by=scaling)
    cosine_formula = proof.step(n[j] * pair.cosine == 1, by=[product_sum, unit_prime, tangency])
    lambda_formula = proof.step(lambdas[j] == pair.cosine - 1, by=[unit_atoms, unit_prime])
    column_formulas = [lambda_formula, cosine_formula, n_formula]

    proof.step(invertible(I - A), by=facts.neumann(A))
    D_inverse = N @ H @ inverse(D_prime)
    proof.step(D @ N == P, by=scaling)
    cancellations = [
        substituted(D @ N == P, lambda X: X @ H @ inverse(D_prime)),
        substituted(facts.right_inverse(I - A), lambda X: D_prime @ X @ inverse(D_prime)),
        facts.right_inverse(D_prime),
    ]
    inverse_formula = facts.has_inverse(D, D_inverse).given(proof.step(D @ D_inverse == I, by=cancellations))
    proof.conclude(invertible(D), by=inverse_formula, label="invertible")
    G_expansion = substituted(inverse(D) == D_inverse, lambda X: X @ D_prime, by=inverse_formula)
    cancellation = substituted(facts.left_inverse(D_prime), lambda X: N @ H @ X)
    G_formula = proof.step(pair.G == N @ H, by=[G_expansion, cancellation])
    H_series = proof.step(H == I + Y, by=facts.right_inverse(I - A))
    Y_series = proof.step(Y == A + A @ Y, by=substituted(H_series, lambda X: A @ X))
    e = named("e", n - 1 - lambdas)
    error, R_1, R_2, R_3 = pair.Delta - A, diagonal(e), (N - I) @ Y, A @ Y
    error_split = proof.step(
        error == R_1 + R_2 + R_3, by=[G_formula, Y_series, substituted(H_series, lambda X: N @ X)]
    )

    u_bound = proof.step(u <= U, by=one_term(u, j))
    e_range = proof.step((e[j] >= 0) & (e[j] <= u), by=column_formulas)
    proof.step(norm(R_1) ** 2 <= U**2, by=summed(e[j] ** 2 <= U * u, j, by=[e_range, u_bound]))
    R_1_bound = proof.step(norm(R_1) <= U)
    n_bound = proof.step((n[j] - 1) ** 2 <= U**2, by=[n_formula, u_bound])
    entry_sum = summed((n[j] - 1) ** 2 * Y[j, k] ** 2 <= U**2 * Y[j, k] ** 2, j, k, by=n_bound)
    proof.step(norm(R_2) ** 2 <= U**2 * norm(Y) ** 2, by=entry_sum)
    R_2_bound = proof.step(norm(R_2) <= U * norm(Y))
    R_3_bound = proof.step(norm(R_3) <= a * norm(Y), by=facts.stretch(A, Y))
    Y_triangle = [substituted(Y_series, norm), facts.triangle(A, A @ Y)]
    Y_bound = proof.step(norm(Y) * (1 - a) <= a, by=[Y_triangle, R_3_bound])
    triangles = [substituted(error_split, norm), facts.triangle(R_1 + R_2, R_3), facts.triangle(R_1, R_2)]
    error_bound = proof.step(
        norm(error) <= U + (U + a) * norm(Y), by=[triangles, R_1_bound, R_2_bound, R_3_bound]
    )
    U_bound = proof.step(S**2 * a**2 >= U, by=facts.stretch(D_prime, A))
    max_error = (1 + S**2) * a**order / (1 - a)
    proof.conclude(norm(error) <= max_error, by=[error_bound, Y_bound, U_bound], label="the error")
    distance_bound = proof.step(pair.d**2 <= U, by=summed(-2 * lambdas[j] <= u, j, by=column_formulas))
    proof.conclude(pair.d <= S * a, by=[distance_bound, U_bound], label="the distance")
