"""Lemmas 18 and 19: the objective to first order about the reference dictionary."""

from functools import partial

from sympy import Expr

from verify.claims.proofs.dictionaries import Quotient, assume_dictionary, is_tangent
from verify.claims.proofs.notation import D, D_star, I, K, alpha, epsilon, j, k, tau
from verify.claims.proofs.objectives import Objective, TruncatedObjective
from verify.proving.calculus import (
    Argument,
    E,
    Min,
    Reason,
    Sum,
    Term,
    array,
    facts,
    inner,
    inverse,
    named,
    norm,
    one_term,
    operator_norm,
    scalar,
    sign,
    substituted,
    summed,
    termwise,
)
from verify.proving.calculus.language.operators import threshold

law, pair = Objective(alpha), Quotient(D, D_star)
d, G, Delta, Lambda, lambdas = pair.d, pair.G, pair.Delta, pair.Lambda, pair.lambdas
X, y = norm(alpha), (Delta @ alpha)[k]
Lambda_term, Lambda_entry = E(norm(Lambda @ alpha, 1)), abs((Lambda @ alpha)[k])


def prove_lemma_18(proof: Argument, lower: Expr, factor: Expr) -> None:
    x, y = scalar("x"), scalar("y")
    tangent = proof.formula(lower, x=x, y=y)
    proof.conclude(tangent <= abs(x + y), by=[], label="lower bound")
    remainder = proof.formula(factor) * abs(y) * (abs(y) > abs(x))
    proof.conclude(abs(x + y) <= tangent + remainder, by=[], label="upper bound")


class DistanceLimit:
    """The distance `delta` from D* within which the remainder of Lemma 19 is at most ε ‖D - D*‖."""

    def __init__(self, law: Objective, epsilon: Term) -> None:
        self.rho = named(r"\rho", 1 + operator_norm(inverse(law.reference)))
        self.level = named(r"\ell", epsilon / (8 * K * self.rho))
        theta_k = threshold(norm(law.alpha), law.kink_distances[k], self.level)
        self.theta = named(r"\theta", array(theta_k, k), opaque=True)
        self.theta_0 = named(r"\theta_0", 1 / (1 + Sum(1 / self.theta)))
        self.delta = named(r"\delta", Min(self.theta_0 / (2 * self.rho), epsilon / (1 + law.m)))


def _expand_first_order(proof: Argument, law: Objective, sign_of_trace: int) -> tuple[Term, Reason]:
    """Return the first-order approximation T, and the line that writes it in terms of Δ."""
    unit_atoms = assume_dictionary(proof, D)
    assume_dictionary(proof, D_star)
    law.assume_loss_hypotheses(proof)
    B, linear_term = law.build_bias(D), law.build_linear_term(Delta)
    T = named("T", law.L_star + law.seminorm(G) + sign_of_trace * inner(B, G))
    row_formula = proof.step((G @ alpha)[k] == alpha[k] + y + lambdas[k] * alpha[k], by=[])
    equal_seminorms = proof.step(law.seminorm(G) == law.seminorm(Delta), by=termwise(k, E, by=row_formula))
    hollow = law.derive_zero_diagonal(proof, B, unit_atoms)
    tangency = proof.step(is_tangent(Delta, D), by=proof.cite("wwy.lemma-16", "part 1", D_prime=D_star))
    diagonal_sum = summed(B[j, j] * (1 + lambdas[j]) == 0, j, by=hollow)
    tangent_sum = summed(E(law.magnitudes[j]) * ((D.T @ D)[j] @ Delta[:, j]) == 0, j, by=tangency)
    trace_formula = proof.step(inner(B, G) == linear_term, by=[diagonal_sum, tangent_sum])
    expansion = law.L_star + law.seminorm(Delta) + linear_term
    return T, proof.conclude(T == expansion, by=[equal_seminorms, trace_formula], label="first order")


def _bound_lambda_term(proof: Argument) -> Reason:
    row_formula = proof.step((Lambda @ alpha)[k] == lambdas[k] * alpha[k], by=[])
    mean_formula = summed(Lambda_entry == -lambdas[k] * abs(alpha[k]), E, by=[lambdas, row_formula])
    m_bound = facts.below_maximum(E(abs(alpha)))
    entry_bound = proof.step(E(Lambda_entry) <= -lambdas[k] * law.m, by=[mean_formula, m_bound, lambdas])
    return proof.conclude(Lambda_term <= law.m * d**2 / 2, by=summed(entry_bound, k), label="the term in Λ")


def _bound_remainder(proof: Argument, law: Objective) -> tuple[Term, Reason, Reason]:
    """Return the remainder R_k from crossing a kink, and the lines that bound |y| by it and its total."""
    Lambda_bound = _bound_lambda_term(proof)
    proof.assume(epsilon > 0)
    limit, Y = DistanceLimit(law, epsilon), law.kink_distances[k]
    theta, theta_0, delta, rho, level = limit.theta, limit.theta_0, limit.delta, limit.rho, limit.level
    proof.step(rho >= 1, by=rho)
    proof.step(level > 0, by=level)
    convergence = facts.dominated_convergence(X, Y, level)
    positive_theta = proof.step(theta[k] > 0, by=[convergence, theta])
    sum_bound = proof.step(1 / theta[k] <= Sum(1 / theta), by=one_term(1 / theta[k], k, by=positive_theta))
    theta_range = proof.step(
        (theta_0 > 0) & (theta_0 <= 1) & (theta_0 <= theta[k]), by=[theta_0, sum_bound, positive_theta]
    )
    proof.conclude(delta > 0, by=[delta, theta_range], label="δ is positive")
    distance_bound = proof.assume(d <= delta)
    d_bounds = proof.step((2 * rho * d <= theta_0) & (law.m * d <= epsilon), by=[distance_bound, delta])
    image_bound = proof.step(
        norm(D_star @ Delta) <= d + d * norm(Delta),
        by=[
            facts.triangle(D @ Delta, (D_star - D) @ Delta),
            facts.stretch(D_star - D, Delta),
            proof.cite("wwy.lemma-16", "the residual", D_prime=D_star),
        ],
    )
    cancellation = substituted(facts.left_inverse(D_star), lambda X: norm(X @ Delta))
    inverse_bound = proof.step(
        norm(Delta) <= rho * norm(D_star @ Delta),
        by=[facts.stretch(inverse(D_star), D_star @ Delta), cancellation, rho],
    )
    reasons = [image_bound, inverse_bound, d_bounds, theta_range]
    Delta_bound = proof.conclude(norm(Delta) <= 2 * rho * d, by=reasons, label="the size of Δ")
    y_bound = proof.step(abs(y) <= norm(Delta) * X, by=[one_term(y**2, k), facts.stretch(Delta, alpha)])
    theta_bound = proof.step(norm(Delta) <= theta[k], by=[Delta_bound, d_bounds, theta_range])

    def build_tail_term(theta: Term) -> Term:
        return X * ((Y != 0) & (abs(Y) <= theta[k] * X))

    R, tail = named("R", array(2 * norm(Delta) * build_tail_term(theta), k)), E(build_tail_term(theta))
    kink_bound = proof.step(
        2 * abs(y) * ((Y != 0) & (abs(Y) <= abs(y))) <= R[k], by=[y_bound, theta_bound, R]
    )
    tail_bound = proof.step(
        tail <= level, by=[convergence, substituted(theta, lambda x: E(build_tail_term(x)))]
    )
    tail_sum = summed(2 * norm(Delta) * tail <= 2 * norm(Delta) * level, k, by=tail_bound)
    mean_bound = proof.step(E(Sum(R)) <= 2 * norm(Delta) * K * level, by=tail_sum)
    bounds = [mean_bound, Delta_bound, Lambda_bound, d_bounds]
    return R[k], kink_bound, proof.step(E(Sum(R)) + Lambda_term <= epsilon * d, by=[bounds, level])


def prove_lemma_19(proof: Argument, sign: int) -> None:
    T, expansion = _expand_first_order(proof, law, sign)
    L, loss, tangent = law.build_value(D), abs((G @ alpha)[k]), abs(alpha[k]) + law.build_loss_change(Delta)
    cite_lemma_18 = partial(proof.cite, "wwy.lemma-18", x=alpha[k], y=y)
    lower_bound = proof.step(abs(alpha[k] + y) >= tangent, by=cite_lemma_18("lower bound"))
    loss_bound = proof.step(loss >= tangent - Lambda_entry, by=lower_bound)
    proof.conclude(L >= T - Lambda_term, by=[summed(loss_bound, k, E), expansion], label="lower bound")
    R_k, kink_bound, remainder_bound = _bound_remainder(proof, law)
    upper_bound = proof.step(
        abs(alpha[k] + y) <= tangent + R_k, by=[cite_lemma_18("upper bound"), kink_bound]
    )
    loss_bound = proof.step(loss <= tangent + R_k + Lambda_entry, by=upper_bound)
    reasons = [summed(loss_bound, k, E), remainder_bound, expansion]
    proof.conclude(L <= T + epsilon * d, by=reasons, label="upper bound")


def prove_truncated_expansion(proof: Argument, sign_of_trace: int) -> None:
    law = TruncatedObjective(alpha)
    T, expansion = _expand_first_order(proof, law, sign_of_trace)
    R_k, kink_bound, remainder_bound = _bound_remainder(proof, law)
    L, loss = law.build_value(D), Min(abs((G @ alpha)[k]), tau)
    tangent = Min(abs(alpha[k]), tau) + law.build_loss_change(Delta)
    error_bound = proof.step(abs(Min(abs(alpha[k] + y), tau) - tangent) <= R_k, by=kink_bound)
    lower_bound = summed(proof.step(loss >= tangent - R_k - Lambda_entry, by=error_bound), k, E)
    upper_bound = summed(proof.step(loss <= tangent + R_k + Lambda_entry, by=error_bound), k, E)
    proof.conclude(L >= T - epsilon * d, by=[lower_bound, remainder_bound, expansion], label="lower bound")
    proof.conclude(L <= T + epsilon * d, by=[upper_bound, remainder_bound, expansion], label="upper bound")


def write_printed_lemma_19(proof: Argument) -> None:
    """Add lines (25) to (32) of the paper, with no reasons."""
    assume_dictionary(proof, D)
    assume_dictionary(proof, D_star)
    L, B = law.build_value(D), law.build_bias(D)
    sign_sum, zero_sum = Sum(sign(alpha[k]) * y, k), Sum((alpha[k] == 0) * abs(y), k)
    correlations = Sum(Delta[k, j] * E(alpha[j] * sign(alpha[k])), k, j)
    proof.step(L == E(norm(alpha - (I - G) @ alpha, 1)), label="25")
    proof.then("==", E(norm(alpha + (Delta + Lambda) @ alpha, 1)), label="26")
    proof.then(">=", E(norm(alpha + Delta @ alpha, 1)) - Lambda_term, label="27")
    proof.then(">=", E(norm(alpha, 1) + zero_sum - sign_sum) - Lambda_term, label="28")
    proof.then(">=", law.L_star + law.seminorm(Delta) - correlations - Lambda_term, label="29")
    proof.step(correlations == inner(B, Delta), label="31")
    proof.conclude(L >= law.L_star + law.seminorm(G) - inner(B, G) - Lambda_term, label="32")
