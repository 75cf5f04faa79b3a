"""The papers' laws of the coefficients, and the lines that compute their moments and seminorms."""

from dataclasses import replace
from functools import cached_property

from verify.claims.proofs.notation import D_star, I, K, j, k, p, s
from verify.claims.proofs.objectives import Objective
from verify.proving.calculus import (
    Argument,
    E,
    Reason,
    Sum,
    Term,
    bernoulli_support,
    binomial,
    delta,
    facts,
    gaussian,
    half_normal,
    implies,
    inner,
    laplace,
    named,
    norm,
    pi,
    sign,
    sqrt,
    substituted,
    summed,
    termwise,
    uniform_support,
)
from verify.proving.calculus.language.constructors import with_latex
from verify.proving.calculus.language.terms import as_term
from verify.proving.calculus.reasoning.inference_rules import derive_by_algebra

UNIFORM, BERNOULLI = uniform_support("xi", K, s), bernoulli_support("eta", K, p)
GAUSSIAN, HALF_NORMAL, LAPLACE = gaussian("g", K), half_normal("h", K), laplace("l", K)
N, kappa = binomial("N", K - 1, p), sqrt(2 / pi)
mean_root = E(sqrt(N))


class SparseLaw(Objective):
    """The law of α = ξ ∘ z, with a random support ξ and independent amplitudes z.

    Each cached property adds its line to `proof` on first access.
    """

    def __init__(self, proof: Argument, xi: Term, z: Term) -> None:
        # α is printed by name, while algebra operates on the product.
        name = named(r"\alpha", xi * z)
        super().__init__(replace(with_latex(name.latex, xi * z), definitions=name.definitions))
        self.proof, self.xi, self.z = proof, xi, z
        self.moments = facts.support_moments(xi)
        self.idempotent = derive_by_algebra("", xi[j] ** 2 == xi[j], self.moments)
        self.mean_amplitude = as_term(1) if z is LAPLACE else kappa
        """E|z_j|, for the named laws."""
        self.mean_abs = (s / K if xi is UNIFORM else p) * self.mean_amplitude
        """E|α_j|, for the named laws."""
        self.pair_probability = s * (K - s) / (K * (K - 1)) if xi is UNIFORM else p * (1 - p)
        """P(α_j ≠ 0, α_k = 0) for j ≠ k, for the named laws."""

    @cached_property
    def binary_support(self) -> Reason:
        return self.proof.step((self.xi[j] == 0) | (self.xi[j] == 1), by=self.idempotent)

    @cached_property
    def zero_indicator(self) -> Reason:
        nonzero = self.proof.step(self.z[k] != 0, by=facts.density(I[k], self.z))
        return self.proof.step((self.alpha[k] == 0) == 1 - self.xi[k], by=[self.binary_support, nonzero])

    @cached_property
    def mean_abs_formula(self) -> Reason:
        product = summed(abs(self.alpha[j]) == self.xi[j] * abs(self.z[j]), E)
        reasons = [product, facts.amplitude_moments(self.z), self.moments]
        return self.proof.step(E(abs(self.alpha[j])) == self.mean_abs, by=reasons)

    def integrate_amplitudes(self, w: Term) -> Term:
        """Return the mean of |⟨w, α⟩| given the support."""
        return E(abs(inner(w * self.xi, self.z)), self.z)

    def expand_seminorm(self, A: Term) -> Reason:
        """Add the line that gives the seminorm of A with the amplitudes averaged first."""
        return self.proof.step(
            self.seminorm(A) == Sum(E((1 - self.xi[k]) * self.integrate_amplitudes(A[k])), k),
            by=substituted(self.zero_indicator, lambda zero: Sum(E(abs((A @ self.alpha)[k]) * zero), k)),
        )

    def derive_pair_probability(self) -> Reason:
        """Add the line that gives the probability that ξ contains j and not k."""
        probability = E((1 - self.xi[k]) * self.xi[j])
        return self.proof.step(probability == self.pair_probability * (1 - delta(j, k)), by=self.moments)

    def bound_seminorm_by_rows(self, A: Term, hollow: Reason) -> Reason:
        """Bound the seminorm of A below by a multiple of Σ_k ‖A[k]‖, for Gaussian or Laplace amplitudes."""
        proof, xi, mean, q = self.proof, self.xi, self.mean_amplitude, self.pair_probability
        masked_norm, row_norm = norm(A[k] * xi), norm(A[k])
        row_term = (1 - xi[k]) * self.integrate_amplitudes(A[k])
        mask_bound = proof.step(masked_norm**2 <= row_norm**2, by=termwise(j, by=self.binary_support))
        sum_fact = (facts.laplace_mixture if self.z is LAPLACE else facts.gaussian_sum)(A[k] * xi, self.z)
        pointwise_bound = proof.step(
            row_norm * row_term >= mean * (1 - xi[k]) * masked_norm**2,
            by=[sum_fact, mask_bound, self.binary_support],
        )
        nonnegative = summed(row_term >= 0, E, by=self.binary_support)
        mean_square = E((1 - xi[k]) * masked_norm**2)
        entry_identity = A[k, j] ** 2 * E((1 - xi[k]) * xi[j]) == q * A[k, j] ** 2
        linear_in_support = substituted(
            xi[j] ** 2 == xi[j], lambda x: E((1 - xi[k]) * Sum(A[k, j] ** 2 * x, j)), by=self.moments
        )
        mean_square_formula = proof.step(
            mean_square == q * row_norm**2,
            by=[summed(entry_identity, j, by=[self.derive_pair_probability(), hollow]), linear_in_support],
        )
        mean_bound = proof.step(row_norm * E(row_term) >= mean * mean_square, by=summed(pointwise_bound, E))
        row_bound = proof.step(
            E(row_term) >= mean * q * row_norm, by=[mean_bound, mean_square_formula, nonnegative]
        )
        reasons = [self.expand_seminorm(A), summed(row_bound, k)]
        return proof.step(self.seminorm(A) >= mean * q * Sum(row_norm, k), by=reasons)

    def derive_bias_entries(self) -> tuple[Term, Reason]:
        """Return the inner product at which an entry of B* vanishes, and the line that gives the entries."""
        proof, xi, z, alpha = self.proof, self.xi, self.z, self.alpha
        center = (s - 1) / (K - 1) if z is HALF_NORMAL else as_term(0)
        correlation, M = E(alpha[j] * sign(alpha[k])), (D_star.T @ D_star)[j, k]
        sign_identity = sign(alpha[k]) == xi[k] * sign(z[k])
        independence = proof.step(
            correlation == E(xi[j] * xi[k]) * E(z[j] * sign(z[k])),
            by=substituted(sign_identity, lambda x: E(alpha[j] * x), by=self.binary_support),
        )
        correlation_formula = proof.step(
            implies(delta(j, k) == 0, correlation == self.mean_abs * center),
            by=[independence, facts.amplitude_moments(z), self.moments],
        )
        bias_definition = proof.step(self.B_star[k, j] == correlation - M * E(abs(alpha[j])), by=[])
        return center, proof.step(
            implies(delta(j, k) == 0, self.B_star[k, j] == self.mean_abs * (center - M)),
            by=[bias_definition, correlation_formula, self.mean_abs_formula],
        )

    def derive_regularity(self) -> None:
        """Add the lines that Assumption I holds, by Proposition 2."""
        if self.z is GAUSSIAN:
            citation = self.proof.cite("wwy.proposition-2", "SG" if self.xi is UNIFORM else "BG")
            lower_bound = self.proof.step(self.regularity >= kappa * self.pair_probability, by=citation)
        else:
            citation = self.proof.cite("wwy.proposition-2", "exact sparse", z=self.z)
            lower_bound = self.proof.step(self.regularity > 0, by=citation)
        self.proof.step(self.regularity > 0, by=lower_bound)


def assume_exact_sparse(proof: Argument, z: Term = GAUSSIAN) -> SparseLaw:
    """Assume 1 ≤ s < K, and return the law with s nonzero coefficients and the amplitudes z."""
    proof.step(K >= 2, by=proof.assume((s >= 1) & (s <= K - 1)))
    return SparseLaw(proof, UNIFORM, z)


def assume_bernoulli(proof: Argument) -> SparseLaw:
    """Assume K ≥ 2 and 0 < p < 1, and return the law BG(p)."""
    proof.assume(K >= 2)
    proof.assume((p > 0) & (p < 1))
    return SparseLaw(proof, BERNOULLI, GAUSSIAN)
