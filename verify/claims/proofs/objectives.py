"""The objective and its truncated form as terms, with the seminorm, the matrix B and their shared lines."""

from functools import partial

from verify.claims.proofs.notation import D_star, K, S, c, j, k, tau
from verify.proving.calculus import (
    Argument,
    E,
    Min,
    Reason,
    Sum,
    Term,
    array,
    delta,
    implies,
    inverse,
    maximum,
    named,
    norm,
    sign,
    summed,
)
from verify.proving.calculus.language import operators


class Objective:
    """The terms of the objective for the coefficients `alpha` and the reference dictionary `reference`.

    `slopes` has the derivative of the loss at each coefficient, and `magnitudes` its product with the
    coefficient. `kink_distances` has numbers whose absolute values are the distances to the next point where
    that derivative changes, or else 0.
    """

    expansion_id, curve_id = "wwy.lemma-19.corrected", "extra.first-order"
    """The claims that give this objective to first order, near the reference and along a curve."""
    subscript = ""

    def __init__(self, alpha: Term, reference: Term = D_star) -> None:
        self.alpha, self.reference = alpha, reference
        self.slopes, self.magnitudes, self.kink_distances = self._differentiate_loss()
        self.seminorm = partial(operators.seminorm, alpha=alpha)
        self.dual_norm = partial(operators.dual_norm, alpha=alpha)
        self.regularity = operators.regularity(alpha)
        self.m = named("m", maximum(E(abs(alpha))))
        self.L_star = named(f"L{self.subscript}({reference.latex})", E(self._build_loss(alpha)))
        self.B_star = self.build_bias(reference, f"{{B^*{self.subscript}}}")
        self.b = named(f"b{self.subscript}", self.dual_norm(self.B_star))

    def _differentiate_loss(self) -> tuple[Term, Term, Term]:
        return sign(self.alpha), abs(self.alpha), self.alpha

    def _build_loss(self, coefficients: Term) -> Term:
        return norm(coefficients, 1)

    def assume_loss_hypotheses(self, proof: Argument) -> None:
        """Add the hypotheses that the loss needs. The l1 loss needs none."""

    def build_value(self, D: Term) -> Term:
        """Return L(D)."""
        loss = self._build_loss(inverse(D) @ self.reference @ self.alpha)
        return named(f"L{self.subscript}({D.latex})", E(loss))

    def build_increase(self, D: Term) -> Term:
        """Return L(D) - L(D*)."""
        return self.build_value(D) - self.L_star

    def build_bias(self, D: Term, name: str = "B") -> Term:
        entry = E(self.alpha[j] * self.slopes[k]) - (D.T @ D)[j, k] * E(self.magnitudes[j])
        return named(name, array(entry, k, j))

    def build_linear_term(self, A: Term) -> Term:
        """Return the part of the objective's first-order change that is linear in A."""
        return E(self.slopes @ (A @ self.alpha))

    def build_loss_change(self, A: Term) -> Term:
        """Return the first-order change in the loss of coefficient k, when α becomes α + A α."""
        y = (A @ self.alpha)[k]
        return abs(y) * (self.alpha[k] == 0) + y * self.slopes[k]

    def derive_zero_diagonal(self, proof: Argument, B: Term, unit_atoms: Reason) -> Reason:
        equal_means = summed(self.alpha[j] * self.slopes[j] == self.magnitudes[j], E)
        return proof.step(B[j, j] == 0, by=[equal_means, unit_atoms])


class TruncatedObjective(Objective):
    """The terms of the objective for the loss min(|x|, τ)."""

    expansion_id, curve_id = "extra.truncation-expansion", "extra.truncation-first-order"
    subscript = r"_\tau"

    def _differentiate_loss(self) -> tuple[Term, Term, Term]:
        magnitude = abs(self.alpha)
        kink_distances = Min(magnitude + tau * (self.alpha == 0), abs(magnitude - tau))
        return sign(self.alpha) * (magnitude < tau), magnitude * (magnitude < tau), kink_distances

    def _build_loss(self, coefficients: Term) -> Term:
        return Sum(Min(abs(coefficients), tau))

    def assume_loss_hypotheses(self, proof: Argument) -> None:
        proof.assume(tau > 0)
        proof.assume(abs(self.alpha[k]) != tau)


def assume_regularity(proof: Argument, law: Objective) -> None:
    """Add Assumption I, with the constant c."""
    proof.assume(K >= 2)
    proof.assume(c > 0)
    proof.assume(law.regularity >= c)


def cite_constant_bounds(proof: Argument, law: Objective) -> None:
    """Add the line that c ≤ m and ‖D*‖₂ ≥ 1."""
    proof.step((c <= law.m) & (S >= 1), by=proof.cite("extra.growth", "c is at most m"))


def derive_hollow(proof: Argument, V: Term, by: Reason) -> Reason:
    """Add the line V[j, j] = 0 with the reason `by`, and return its restatement for the entry V[k, j]."""
    return proof.step(implies(delta(j, k) == 1, V[k, j] == 0), by=proof.step(V[j, j] == 0, by=by))
