"""WWY's Lemma 16, parts 1 to 3: the first-order and second-order parts of inv(D) D′."""

from typing import Any

import numpy as np
from numpy.linalg import norm
from sympy import Rational, sqrt

from verify import Claim, Derivation, Equality, Inequality, Mutant
from verify.claims.proofs import decomposition, instances
from verify.claims.shared import common

search_options: dict[str, Any] = {"over": common.PAIR_RANGES, "budget": 450}
identity = [[1, 0], [0, 1]]
both_rotated = {"K": 2, "D": identity, "D_prime": [[0, 1], [1, 0]]}
one_rotated = {"K": 2, "D": identity, "D_prime": [[1, "200/10001"], [0, "9999/10001"]]}

claim = Claim(
    "wwy.lemma-16",
    "The decomposition of the quotient of two dictionaries",
    source="WWY, Lemma 16, parts 1 to 3",
    statement=r"""For dictionaries $D$ and $D'$, let $\Lambda$ be diagonal with
        $\Lambda_{jj} = -\|D_j - D'_j\|_2^2 / 2$, and let $\Delta = D^{-1}D' - I - \Lambda$, $M = D^T D$ and
        $d = \|D - D'\|_F$. Then (1) $M[j,]\,\Delta_j = 0$ for every $j$;
        $$(2) \quad \frac{d^2}{2\sqrt{K}} \le \|\Lambda\|_F \le \frac{d^2}{2}; \qquad
        (3) \quad \frac{d}{\sqrt{2}\,\|D\|_2} \le \|\Delta\|_F \le \|D^{-1}\|_2\,d.$$""",
    hypotheses=[
        r"For part 3, $\langle D_j, D'_j\rangle \ge 0$ for every $j$. Only its lower bound needs this."
    ],
    notes=[
        "The searches show that none of the four constants can be improved.",
    ],
    slips=[
        "Parts 2 and 3 print $D^*$ for $D'$ in places.",
    ],
    terms={
        "half": Rational(1, 2),
        "root_two": sqrt(2),
        "lambdas": common.compute_lambda_diagonal,
        "Lambda": lambda lambdas: np.diag(lambdas),
        "Delta": lambda K, D, D_prime, Lambda: np.linalg.solve(D, D_prime) - np.eye(K) - Lambda,
        "d": lambda D, D_prime: norm(D - D_prime),
        "‖Λ‖": lambda Lambda: norm(Lambda),
        "‖Δ‖": lambda Delta: norm(Delta),
        "lower_2": lambda K, d: d**2 / (2 * np.sqrt(K)),
        "upper_2": lambda half, d: float(half) * d**2,
        "lower_3": lambda root_two, D, d: d / (float(root_two) * norm(D, 2)),
        "upper_3": lambda D, d: norm(np.linalg.inv(D), 2) * d,
    },
    checks=common.attach_cross_checks(
        Derivation("The proof", decomposition.prove_lemma_16, draw=instances.DEFAULT),
        Equality(
            "Part 1, on random pairs",
            {"M Δ, on the diagonal": lambda D, Delta: np.diag(D.T @ D @ Delta), "0": 0},
            over=common.PAIR_RANGES,
        ),
        Inequality("Part 2, lower bound", "lower_2", "<=", "‖Λ‖", cases=[both_rotated], **search_options),
        Inequality("Part 2, upper bound", "‖Λ‖", "<=", "upper_2", cases=[one_rotated], **search_options),
        Inequality(
            "Part 3, lower bound",
            "lower_3",
            "<=",
            "‖Δ‖",
            cases=[both_rotated],
            given=common.has_acute_angles,
            **search_options,
        ),
        Inequality("Part 3, upper bound", "‖Δ‖", "<=", "upper_3", cases=[one_rotated], **search_options),
    ),
    mutants=[
        Mutant("the sign of Λ flipped", lambdas=lambda lambdas: -lambdas),
        Mutant("Λ without its 1/2", lambdas=lambda lambdas: 2 * lambdas),
        Mutant("part 2: lower bound 1% higher", lower_2=lambda lower_2: 1.01 * lower_2),
        Mutant("part 2: upper bound 1% lower", half=Rational(99, 200)),
        Mutant("part 3: lower bound 1% higher", root_two=sqrt(2) * 100 / 101),
        Mutant("part 3: upper bound 1% lower", upper_3=lambda upper_3: 0.99 * upper_3),
    ],
)
