"""The objective along a curve of dictionaries, from which a minimum is shown not to be sharp."""

from collections.abc import Callable
from functools import partial

from verify.claims.proofs import dictionaries
from verify.claims.proofs.dictionaries import Quotient, has_unit_atoms, is_tangent
from verify.claims.proofs.expansion import DistanceLimit
from verify.claims.proofs.notation import A, D_star, I, K, S, alpha, epsilon, j, k, t
from verify.claims.proofs.objectives import Objective, TruncatedObjective
from verify.proving.calculus import (
    Argument,
    E,
    Min,
    Reason,
    Term,
    array,
    delta,
    diagonal,
    facts,
    inner,
    invertible,
    named,
    norm,
    one_term,
    operator_norm,
    substituted,
    summed,
    termwise,
)


class StepLimit:
    """The norm `a_0` of a tangent A up to which the objective follows its first order within ε ‖D - D*‖."""

    def __init__(self, law: Objective) -> None:
        distance_limit, S = DistanceLimit(law, epsilon / 2), operator_norm(law.reference)
        self.C, self.Gamma = named("C", 2 * (1 + S**2)), named(r"\Gamma", K * E(norm(law.alpha)))
        self.delta, self.rho = distance_limit.delta, distance_limit.rho
        error_limit = epsilon / (1 + 8 * self.rho * self.Gamma * self.C)
        self.a_0 = named("a_0", Min(Min(1 / (2 * self.C), self.delta / S), error_limit), opaque=True)


def prove_curve_bound(proof: Argument, sign_of_trace: int) -> None:
    _bound_objective_on_curve(proof, Objective(alpha), sign_of_trace)


def prove_truncated_curve_bound(proof: Argument, sign_of_trace: int) -> None:
    _bound_objective_on_curve(proof, TruncatedObjective(alpha), sign_of_trace)


def _bound_objective_on_curve(proof: Argument, law: Objective, sign_of_trace: int) -> None:
    law.assume_loss_hypotheses(proof)
    dictionaries.assume_dictionary(proof, D_star)
    proof.step(S >= 1, by=facts.stretch(D_star, I[:, j]))
    proof.assume(epsilon > 0)
    limit = StepLimit(law)
    a, a_0, C, Gamma, delta, rho = (
        named("a", norm(A)),
        limit.a_0,
        limit.C,
        limit.Gamma,
        limit.delta,
        limit.rho,
    )
    D, _ = dictionaries.perturb_dictionary(D_star, A)
    pair = Quotient(D, D_star)
    d, Delta, error = pair.d, pair.Delta, norm(pair.Delta - A)
    cite_lemma_16 = partial(proof.cite, "wwy.lemma-16-4.corrected", D_prime=D_star)
    cite_expansion = partial(proof.cite, law.expansion_id, D=D, epsilon=epsilon / 2)

    constant_bounds = proof.step((rho >= 1) & (C >= 4), by=[rho, C])
    positive_delta = proof.step(delta > 0, by=cite_expansion("δ is positive", D=D_star))
    proof.conclude(a_0 > 0, by=[a_0, positive_delta, constant_bounds], label="a₀ is positive")
    tangency = proof.assume(is_tangent(A, D_star))
    small_step = proof.assume(a <= a_0)
    step_bounds = proof.step(
        (2 * C * a <= 1) & (S * a <= delta) & (8 * rho * Gamma * C * a <= epsilon),
        by=[small_step, a_0, constant_bounds],
    )
    proof.step(8 * a <= 1, by=[step_bounds, constant_bounds])
    proof.conclude(has_unit_atoms(D), by=cite_lemma_16("unit atoms"), label="unit atoms")
    proof.conclude(invertible(D), by=cite_lemma_16("invertible"), label="invertible")
    d_upper_bound = proof.conclude(d <= S * a, by=cite_lemma_16("the distance"), label="near")
    proof.step(d <= delta, by=[d_upper_bound, step_bounds])
    error_bound = proof.step(error <= C * a**2, by=[cite_lemma_16("the error"), C])
    reasons = [facts.triangle(Delta, A - Delta), cite_expansion("the size of Δ"), error_bound, step_bounds]
    d_lower_bound = proof.conclude(a <= 4 * rho * d, by=reasons, label="far")

    y = ((Delta - A) @ alpha)[k]
    row_bound = proof.step(
        abs(y) <= error * norm(alpha), by=[one_term(y**2, k), facts.stretch(Delta - A, alpha)]
    )
    loss_bound = proof.step(
        law.build_loss_change(Delta) <= law.build_loss_change(A) + error * norm(alpha), by=row_bound
    )
    linear_term, trace = law.build_linear_term(A), inner(law.B_star, A)
    lipschitz_bound = proof.step(
        law.seminorm(Delta) + law.build_linear_term(Delta) <= law.seminorm(A) + linear_term + Gamma * error,
        by=summed(loss_bound, k, E),
    )
    remainder_bound = proof.step(
        Gamma * error <= epsilon * d / 2, by=[error_bound, d_lower_bound, step_bounds]
    )
    zero_sum = summed(E(law.magnitudes[j]) * ((D_star.T @ D_star)[j] @ A[:, j]) == 0, j, by=tangency)
    trace_formula = proof.step(linear_term == trace, by=zero_sum)
    expansion = [cite_expansion("upper bound"), proof.cite(law.expansion_id, "first order", D=D)]
    proof.conclude(
        law.build_increase(D) <= law.seminorm(A) + sign_of_trace * trace + epsilon * d,
        by=[expansion, lipschitz_bound, remainder_bound, trace_formula],
        label="the objective",
    )


class Perturbation:
    """The dictionary D that a step of t against V gives from the reference, for V with zero diagonal."""

    def __init__(self, law: Objective, V: Term) -> None:
        self.law, self.V, self.M = law, V, law.reference.T @ law.reference
        self.v = named("v", array(self.M[j] @ V[:, j], j), opaque=True)
        self.U = named("U", diagonal(self.v) - V)
        self.A = named("A", t * self.U, opaque=True)
        self.D, _ = dictionaries.perturb_dictionary(law.reference, self.A)
        self.d, self.a_0 = Quotient(self.D, law.reference).d, StepLimit(law).a_0
        self.increase = law.build_increase(self.D)
        self.is_near = (self.d > 0) & (self.d <= t * operator_norm(law.reference) * norm(self.U))

    def _assume_small_step(self, proof: Argument, positive_limit: Reason) -> Reason:
        proof.assume(epsilon > 0)
        proof.conclude(self.a_0 > 0, by=positive_limit, label="a₀ is positive")
        proof.assume(t > 0)
        return proof.assume(t * norm(self.U) <= self.a_0)

    def cite_feasibility(self, proof: Argument, cite_label: Callable[[str], Reason]) -> None:
        """Repeat the hypotheses and conclusions of `bound_increase`, citing a claim that has them."""
        self._assume_small_step(proof, cite_label("a₀ is positive"))
        for label, statement in (
            ("D has unit atoms", has_unit_atoms(self.D)),
            ("D is invertible", invertible(self.D)),
            ("D is near, and differs", self.is_near),
        ):
            proof.conclude(statement, by=cite_label(label), label=label)

    def bound_increase(self, proof: Argument, hollow: Reason, unit_atoms: Reason) -> Reason:
        """Prove that D is a dictionary near the reference if V ≠ 0, and return the bound on L(D) - L(D*)."""
        law, M, V, U, A, v = self.law, self.M, self.V, self.U, self.A, self.v
        alpha, B_star = law.alpha, law.B_star
        cite_curve = partial(proof.cite, law.curve_id, D_star=law.reference, alpha=alpha)
        small_step = self._assume_small_step(proof, cite_curve("a₀ is positive"))
        cite_curve = partial(cite_curve, A=A)
        square_formula = proof.step(
            norm(A) ** 2 == t**2 * norm(U) ** 2, by=substituted(A, lambda X: norm(X) ** 2)
        )
        norm_formula = proof.step(norm(A) == t * norm(U), by=square_formula)
        proof.step(norm(A) <= self.a_0, by=[norm_formula, small_step])
        tangency = proof.step(is_tangent(U, law.reference), by=[v, unit_atoms])
        scaling = proof.step(
            M[j] @ A[:, j] == t * (M[j] @ U[:, j]), by=substituted(A, lambda X: M[j] @ X[:, j])
        )
        proof.step(is_tangent(A, law.reference), by=[scaling, tangency])
        proof.conclude(has_unit_atoms(self.D), by=cite_curve("unit atoms"), label="D has unit atoms")
        proof.conclude(invertible(self.D), by=cite_curve("invertible"), label="D is invertible")
        U_entries = proof.step(U[k, j] == delta(k, j) * v[j] - V[k, j], by=[])
        proof.step(norm(U) > 0, by=summed(V[k, j] ** 2 <= U[k, j] ** 2, k, j, by=[U_entries, hollow]))
        distance_bounds = [cite_curve("far"), cite_curve("near"), norm_formula]
        proof.conclude(self.is_near, by=distance_bounds, label="D is near, and differs")
        row_formula = proof.step(
            (A @ alpha)[k] == t * (v[k] * alpha[k] - (V @ alpha)[k]),
            by=substituted(A, lambda X: (X @ alpha)[k]),
        )
        seminorm_formula = proof.step(
            law.seminorm(A) == t * law.seminorm(V), by=termwise(k, E, by=row_formula)
        )
        zero_diagonal = law.derive_zero_diagonal(proof, B_star, unit_atoms)
        zero_sum = summed(t * B_star[j, j] * v[j] == 0, j, by=zero_diagonal)
        trace_formula = proof.step(
            inner(B_star, A) == -t * inner(B_star, V), by=[substituted(A, partial(inner, B_star)), zero_sum]
        )
        return proof.step(
            self.increase <= t * (law.seminorm(V) - inner(B_star, V)) + epsilon * self.d,
            by=[cite_curve("the objective"), seminorm_formula, trace_formula],
        )
