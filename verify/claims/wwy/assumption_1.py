"""The consequence that WWY draw from Assumption I: the Frobenius norm bounds the dual norm."""

import numpy as np

import theory
from theory.results.regularity import compute_regularity_floor
from verify import Claim, Derivation, Inequality, Matrix, Mutant
from verify.claims.proofs import instances, regularity
from verify.claims.shared.common import MODEL_RANGES

claim = Claim(
    "wwy.assumption-1",
    "Regularity bounds the dual norm",
    source="WWY, section 2.1, after Assumption I",
    statement=r"""If the seminorm is $c_\alpha$-regular, then $|||X|||_\alpha^* \le \|X\|_F / c_\alpha$.""",
    notes=[
        "The proof of Theorem 5 uses this. A matrix with one entry attains it.",
        r"Where $c_\alpha$ is not known, the search uses a lower bound on it.",
    ],
    terms={
        "X_norm": lambda X: np.linalg.norm(X),
        "factor": 1,
        "bound": lambda factor, model, X_norm: factor * X_norm / compute_regularity_floor(model),
        "dual_norm": lambda model, X: theory.dual_norm(model, X),
    },
    checks=[
        Derivation("The proof", regularity.prove_dual_norm_bound, draw=instances.DEFAULT),
        Inequality(
            "The worst matrix, under four models",
            "dual_norm",
            "<=",
            "bound",
            cases=[
                {"model": theory.SparseGaussian(3, 2), "X": [[0, 1, entry], [0, 0, 0], [0, 0, 0]]}
                for entry in (0, 1)
            ],
            over=MODEL_RANGES | {"X": Matrix("K")},
            budget=90,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("bound 1% lower", factor=0.99),
        Mutant("the largest entry in place of the Frobenius norm", X_norm=lambda X: abs(X).max()),
    ],
)
