"""WWY's Proposition 10: sharpness can be tested one row at a time, and by perturbing M."""

import itertools

import numpy as np
import scipy

from numerics import certify, sample
from theory.core.arrays import Floats
from theory.symbolic import K
from verify import Claim, Dictionary, Equality, Integer, Mutant, Real
from verify.arithmetic.variables import Case
from verify.claims.shared.common import MODEL_RANGES
from verify.claims.shared.rows import evaluate_subproblem

STEP_SIZE = 1e-7
sample_ranges = {"K": Integer(2, 4), "p": Real(0.2, 0.7), "n": Integer(3 * K, 8 * K), "D": Dictionary("K")}


def build_three_signal_case(b: float) -> Case:
    """Return a sample whose dual norm at the identity is b."""
    return {"D": [[1, 0], [0, 1]], "beta": [[1, 0], [0, 1], [b, b]]}


def are_subproblems_sharp(beta: Floats, M: Floats) -> bool:
    """Test statement 2. The slope of (11) at I_k is linear between the edges on which K - 2 zeros persist."""
    identity = np.eye(len(M))
    for k, I_k in enumerate(identity):
        normals = [*beta[beta[:, k] == 0], *np.delete(identity, k, axis=0)]
        systems = [[I_k, *subset] for subset in itertools.combinations(normals, len(M) - 2)]
        edges = np.linalg.svd(systems).Vh[:, -1] * (1 - I_k)
        steps = STEP_SIZE * np.vstack([edges, -edges])
        values = evaluate_subproblem(beta, k, M[k], I_k + steps)
        if values.min() - evaluate_subproblem(beta, k, M[k], I_k) < 1e-6 * STEP_SIZE:
            return False
    return True


def is_stable_under_perturbation(beta: Floats, M: Floats, rho: float) -> bool:
    """Test statement 3: zero is a subgradient of (12) at I_k. That is convex in M̃, so corners suffice."""
    for k in range(len(M)):
        beta_others = np.delete(beta, k, axis=1)
        zero_rows = np.vstack([beta_others[beta[:, k] == 0], np.zeros(len(M) - 1)])
        for corner in itertools.product([-rho, rho], repeat=len(M) - 1):
            M_tilde = np.delete(M[k], k) + corner
            gradient = np.sign(beta[:, k]) @ beta_others - M_tilde * abs(beta_others).sum(axis=0)
            if scipy.optimize.lsq_linear(zero_rows.T, gradient, (-1, 1), method="bvls").cost > 1e-20:
                return False
    return True


claim = Claim(
    "wwy.proposition-10",
    "Three equivalent tests of sharpness",
    source="WWY, Proposition 10",
    statement=r"""For a dictionary $D$, let $\beta = D^{-1}x$, $M = D^T D$ and, for $w$ with $w_k = 1$,
        $$f_k(w; M) = \mathbb{E}|\beta^T w| + \sum_{h \ne k} \sqrt{(w_h - M_{kh})^2 + 1 - M_{kh}^2}\;
        \mathbb{E}|\beta_h|.$$ These are equivalent. (1) $D$ is a sharp local minimum of the sample objective.
        (2) For every $k$, $I_k$ is a sharp minimum of $f_k(\cdot; M)$. (3) For some $\rho > 0$, every $k$ and
        every $\tilde M$ within $\rho$ of $M$ in each entry, $I_k$ is a minimum of $f_k(\cdot; \tilde M)$.""",
    hypotheses=[r"$\beta$ holds the coefficients under $D$, and expectations are means over the sample."],
    slips=[r"The paper prints $\alpha$ in $f_k$. Its proof and Algorithm 1 use $\beta$."],
    notes=[
        "Statement 1 is decided by the sample certificate, 2 by slopes of $f_k$, and 3 by its subgradients "
        r"at $\rho = 10^{-6}$.",
        "The paper also calls $f_k$ strongly convex: see wwy.strong-convexity.",
    ],
    terms={
        "beta": lambda model, n, rng: sample(model, n, rng=rng),
        "M": lambda D: D.T @ D,
        "rho": 1e-6,
    },
    checks=[
        Equality(
            "The three statements agree, on sharp samples and on others",
            {
                "statement 1": lambda D, beta: certify(D, beta @ D.T).verdict,
                "statement 2": are_subproblems_sharp,
                "statement 3": is_stable_under_perturbation,
            },
            cases=[
                {"D": [[1, "3/5"], [0, "4/5"]], "beta": [[1, 0], [0, 1], [2, 2]]},
                build_three_signal_case(0.99),
                build_three_signal_case(1.01),
            ],
            over=MODEL_RANGES | sample_ranges,
            given=lambda beta: np.linalg.matrix_rank(beta) == beta.shape[1],
            budget=60,
        ),
        Equality(
            "On the boundary, where the objective has slope 0, neither 2 nor 3 holds",
            {
                "statement 2": are_subproblems_sharp,
                "statement 3": is_stable_under_perturbation,
                "statement 1": False,
            },
            cases=[build_three_signal_case(1)],
        ),
    ],
    mutants=[
        Mutant("the sign of M flipped", M=lambda M: -M),
        Mutant("no perturbation is needed: ρ = 0", rho=0),
        Mutant("a fixed ρ = 0.01 always serves", rho=0.01),
    ],
)
