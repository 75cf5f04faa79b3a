"""Theorems 4 and 5: when the reference dictionary is a sharp local minimum, and in which region."""

from sympy import Expr

from verify.claims.proofs.curves import Perturbation
from verify.claims.proofs.dictionaries import assume_dictionary
from verify.claims.proofs.growth import G_seminorm, N, b, d, increase, law, m, pair
from verify.claims.proofs.notation import D, D_star, S, alpha, c, epsilon, j, t
from verify.claims.proofs.objectives import Objective, assume_regularity, cite_constant_bounds
from verify.proving.calculus import Argument, Reason, facts, named, norm, one_term, sqrt
from verify.proving.calculus.language.operators import dual_witness


def prove_theorem_4(proof: Argument, threshold: float, rate: Expr) -> None:
    unit_atoms = assume_dictionary(proof, D_star)
    assume_regularity(proof, law)
    cite_constant_bounds(proof, law)
    with proof.part("b is below 1"):
        proof.assume(b < threshold)
        sharpness = proof.formula(rate, c_alpha=c, b_star=b, S=S)
        radius = named("r", c * (1 - b) / (3 * S * m))
        proof.conclude((sharpness > 0) & (radius > 0), by=radius, label="the sharpness is positive")
        assume_dictionary(proof, D)
        distance_bound = proof.assume(d <= radius)
        proof.step(3 * S * m * d <= c * (1 - b), by=[distance_bound, radius])
        rate_bound = proof.step(sharpness * d <= c * (1 - b) * d / S, by=[])
        growth_bound = proof.cite("extra.growth", "nearby")
        proof.conclude(increase >= sharpness * d - 6 * m * d**2, by=[growth_bound, rate_bound], label="sharp")
    prove_converse(proof, law, unit_atoms, threshold)


def prove_converse(proof: Argument, law: Objective, unit_atoms: Reason, threshold: float) -> None:
    """Prove that if b ≥ threshold, the objective has no positive slope in the direction that attains b."""
    b, B_star = law.b, law.B_star
    with proof.part("b is at least 1"):
        b_bound = proof.assume(b >= threshold)
        V, attained = dual_witness(B_star, alpha), facts.dual_is_attained(B_star, alpha)
        hollow = proof.step(V[j, j] == 0, by=attained)
        proof.step(norm(V) > 0, by=[attained, facts.cauchy_schwarz(B_star, V), b_bound])
        curve = Perturbation(law, V)
        curve_bound = curve.bound_increase(proof, hollow, unit_atoms)
        slope_bound = proof.step(
            curve.increase <= t * (1 - b) + epsilon * curve.d, by=[curve_bound, attained]
        )
        proof.conclude(curve.increase <= epsilon * curve.d, by=[slope_bound, b_bound], label="not sharp")
        epsilon_bound = proof.assume(epsilon * S * norm(curve.U) < b - 1)
        proof.conclude(curve.increase < 0, by=[slope_bound, epsilon_bound], label="not a minimum")


def prove_theorem_5(proof: Argument, region: Expr) -> None:
    unit_star = assume_dictionary(proof, D_star)
    assume_regularity(proof, law)
    cite_constant_bounds(proof, law)
    proof.assume(b < 1)
    unit_atoms = assume_dictionary(proof, D)
    N_bound = proof.assume(N <= 2 * S)
    in_region = proof.assume(d <= proof.formula(region, c_alpha=c, b_star=b, S=S, m=m))
    distance_bound = proof.step(8 * sqrt(2) * S**2 * m * d <= c * (1 - b), by=in_region)
    d_bound = proof.step(d <= 1, by=distance_bound)
    cosine_law = proof.step(pair.atom_distance**2 == 2 - 2 * pair.cosine, by=[unit_atoms, unit_star])
    proof.step(pair.cosine >= 0, by=[cosine_law, one_term(pair.atom_distance**2, j), d_bound])
    lemma_17 = proof.cite("wwy.lemma-17", "the lemma", D_prime=D_star)
    seminorm_bound = proof.step(4 * sqrt(2) * S**2 * G_seminorm >= c * d, by=[lemma_17, N_bound])
    bias_bound = proof.step(m * (N + S) * d / c <= (1 - b) / 2, by=[distance_bound, N_bound])
    growth_bound = proof.cite("extra.growth", "anywhere")
    lower_bound = proof.step(
        increase >= (1 - b) * G_seminorm / 2 - m * d**2 / 2, by=[growth_bound, bias_bound]
    )
    remainder_bound = proof.step((1 - b) * G_seminorm >= 2 * m * d**2, by=[seminorm_bound, distance_bound])
    proof.conclude(increase >= 0, by=[lower_bound, remainder_bound], label="the theorem")
