"""The definitions and hypotheses on dictionaries that the proofs share."""

from verify.claims.proofs.notation import I, i, j
from verify.proving.calculus import Argument, Reason, Term, array, diagonal, inverse, invertible, named, norm


class Quotient:
    """The terms of Lemma 16 for two dictionaries: inv(D) D′ = G = I + Λ + Δ, and d = ‖D - D′‖_F."""

    def __init__(self, D: Term, D_prime: Term) -> None:
        self.d = named("d", norm(D - D_prime))
        self.G = named("G", inverse(D) @ D_prime)
        self.atom_distance = norm(D[:, j] - D_prime[:, j])
        self.lambdas = named(r"\lambda", array(-(self.atom_distance**2) / 2, j))
        self.Lambda = named(r"\Lambda", diagonal(self.lambdas))
        self.Delta = named(r"\Delta", self.G - I - self.Lambda)
        self.cosine = D[:, j] @ D_prime[:, j]


def has_unit_atoms(D: Term) -> Term:
    return norm(D[:, j]) ** 2 == 1


def is_tangent(A: Term, D: Term) -> Term:
    return (D.T @ D)[j] @ A[:, j] == 0


def assume_dictionary(proof: Argument, D: Term) -> Reason:
    """Assume that D is a dictionary, and return the line that its atoms have length 1."""
    proof.assume(invertible(D))
    return proof.assume(has_unit_atoms(D))


def perturb_dictionary(D: Term, A: Term) -> tuple[Term, Term]:
    """Return D (I - A) with its columns scaled to length 1, and the column norms before the scaling."""
    norms = named("n", array(norm((D - D @ A)[:, j]), j), opaque=True)
    return named(r"\tilde{D}", array((D - D @ A)[i, j] / norms[j], i, j), opaque=True), norms
