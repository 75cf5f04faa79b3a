"""WWY's Lemma 17: the seminorm of inv(D) D′ grows with the distance between the dictionaries."""

import numpy as np
from numpy.linalg import norm
from sympy import sqrt

import theory
from theory.results.regularity import compute_regularity_floor
from verify import Claim, Derivation, Inequality, Mutant
from verify.claims.proofs import decomposition, instances
from verify.claims.shared import common

extremal_case = {
    "model": theory.SparseGaussian(2, 1),
    "D": [[1, 0], [0, 1]],
    "D_prime": [[1, "39999/40001"], [0, "400/40001"]],
}

claim = Claim(
    "wwy.lemma-17",
    "The seminorm bounds the distance between dictionaries",
    source="WWY, Lemma 17",
    statement=r"""If the seminorm is $c_\alpha$-regular, then
        $$|||D^{-1}D'|||_\alpha \ge \frac{c_\alpha}{\sqrt{2}\,\|D\|_2^2}\,\|D - D'\|_F.$$""",
    hypotheses=[r"$\langle D_j, D'_j\rangle \ge 0$ for every $j$."],
    notes=[
        "The constant cannot be improved: take $D = I$, and turn one atom nearly onto another. For nearby "
        r"dictionaries the $\sqrt{2}$ is not needed, which is why Theorem 4's sharpness is not attained.",
        r"Where $c_\alpha$ is not known, the searches use a lower bound on it.",
    ],
    terms={
        "root_two": sqrt(2),
        "bound": lambda root_two, model, D, D_prime: (
            compute_regularity_floor(model) * norm(D - D_prime) / (float(root_two) * norm(D, 2) ** 2)
        ),
        "seminorm": lambda model, D, D_prime: theory.seminorm(model, np.linalg.solve(D, D_prime)),
        "hypothesis": common.has_acute_angles,
    },
    checks=[
        Derivation("The proof", decomposition.prove_lemma_17, draw=instances.DEFAULT),
        Inequality(
            "The worst pair of dictionaries, under four models",
            "seminorm",
            ">=",
            "bound",
            cases=[extremal_case, extremal_case | {"D_prime": [[1, 0], [0, -1]]}],
            over=common.PAIR_RANGES | common.MODEL_RANGES,
            given="hypothesis",
            budget=450,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("constant 1% larger", root_two=sqrt(2) * 100 / 101),
        Mutant("without the hypothesis on the signs", hypothesis=True),
    ],
)
