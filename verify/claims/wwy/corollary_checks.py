"""The checks that the corollaries on constant collinearity share. No claim is defined here."""

from collections.abc import Callable, Mapping

from theory.symbolic import Family
from verify import Claim, Derivation, Range, Real, Symbolic, grid
from verify.claims.extra import constant_matrix
from verify.claims.proofs import instances
from verify.claims.shared import common
from verify.claims.wwy import proposition_2, theorem_4

SPARSE_RANGES = common.SPARSITY_RANGES | {"mu": Real(0, 1)}
TWO_ROUTES = {"formula": "b", "quadrature": common.compute_b_by_quadrature}
THREE_ROUTES = TWO_ROUTES | {"cones": common.compute_b_by_cones}
SPARSE_SAMPLE_BOUNDARY = common.build_sample_boundary(
    "mu", "limit", cases=grid(K=[8], s=[2, 4]), diagram=grid(K=[8], s=range(1, 8)), within=(0, 1), along="s"
)
"""The cross-check against samples for a symmetric exact sparse model, whose boundary is the term `limit`."""


def build_proof(write: Callable[..., None], cited_claim: Claim) -> Derivation:
    """Return the proof of a corollary, which cites Lemma 15, Proposition 2, Theorem 4 and `cited_claim`."""
    cites = [constant_matrix.claim, proposition_2.claim, theorem_4.claim, cited_claim]
    return Derivation("The proof", write, cites=cites, draw=instances.COLLINEAR)


def build_condition_check(family: Family, over: Mapping[str, Range] = SPARSE_RANGES) -> Symbolic:
    """Return the check that the term `b` is the library's dual norm for `family`."""
    return Symbolic(
        "The condition is b < 1", family.dual_norm, "==", "b", names=("dual norm", "b"), over=over
    )


def build_formula_checks(family: Family, over: Mapping[str, Range] = SPARSE_RANGES) -> list[Symbolic]:
    """Return the checks that the terms `b`, `sharpness` and `radius` are the library's formulas."""
    checks = [build_condition_check(family, over)]
    for term, theorem in (("sharpness", "Theorem 4's"), ("radius", "Theorem 5's")):
        title, names = f"The {term} is {theorem}", (f"{theorem} {term}", f"stated {term}")
        checks.append(Symbolic(title, getattr(family, term), "==", term, names=names, over=over))
    return checks
