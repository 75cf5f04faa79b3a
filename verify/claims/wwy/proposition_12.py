"""WWY's Proposition 12: DL-BCD never raises the truncated objective."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numerics import LearningWarning, dl_bcd, sample
from theory import SparseGaussian
from theory.core.arrays import Array, Floats
from theory.core.warning_filters import ignore_warnings
from theory.symbolic import K
from verify import Claim, Derivation, Dictionary, Equality, Inequality, Integer, Mutant, Real, Vector
from verify.claims.proofs import instances, row_updates
from verify.claims.shared.common import attach_cross_checks
from verify.claims.shared.rows import compute_row_scales, update_inverse

SWEEP_COUNT = 3
problem_ranges = {
    "K": Integer(2, 5),
    "s": Integer(1, K - 1),
    "n": Integer(2 * K, 60),
    "noise": Real(0.001, 0.3),
    "tau": Real(0.1, 3),
    "D": Dictionary("K"),
}


def draw_noisy_signals(K: int, s: int, n: int, noise: float, rng: np.random.Generator) -> Floats:
    return sample(SparseGaussian(K, s), n, rng=rng) + noise * rng.standard_normal((n, K))


def record_objective_values(D: Floats, X: Floats, tau: float, f: Callable[[Array], float]) -> Floats:
    """Return f before and after each sweep, from its definition and not from the learner's history."""
    values = [f(np.linalg.inv(D))]
    for _ in range(SWEEP_COUNT):
        with ignore_warnings(LearningWarning):  # the claim covers every tau
            D = dl_bcd(X, tau=tau, init=D, max_sweeps=1).dictionary
        values.append(f(np.linalg.inv(D)))
    return np.array(values)


def evaluate_after_update(D: Floats, w: Floats, r: Floats, f: Callable[[Array], float]) -> float:
    Q = np.linalg.inv(D)
    return f(update_inverse(Q, 0, w @ Q, r))


def evaluate_truncated_subproblem(D: Floats, w: Floats, r: Floats, X: Floats, tau: float) -> Any:
    """Return Algorithm 2's convex function of w, plus τ for each coefficient that it omits."""
    beta = X @ np.linalg.inv(D).T
    is_small = np.abs(beta) < tau
    row_term = np.abs(beta @ w) @ is_small[:, 0]
    return row_term + r[1:] @ (np.abs(beta) * is_small).sum(axis=0)[1:] + tau * (~is_small).sum()


claim = Claim(
    "wwy.proposition-12",
    "DL-BCD never raises the truncated objective",
    source="WWY, Proposition 12",
    statement=r"""The iterates $D^{(t)}$ of Algorithm 2 with threshold $\tau$ satisfy
        $f(D^{(t+1)}) \le f(D^{(t)})$, where
        $$f(D) = \sum_{i=1}^n \sum_{j=1}^K \min(|(D^{-1} x^{(i)})_j|, \tau).$$""",
    hypotheses=[r"The update of row $j$ is $w^T Q$, as in Proposition 11; see wwy.algorithm-2."],
    notes=[
        "The proof covers the update of one row, under any law of the signals and so under that of a "
        "sample. It needs only that the update does not raise the subproblem. The first cross-check runs "
        "our implementation.",
        "The result holds for the threshold that the algorithm uses. The untruncated objective can rise.",
    ],
    depends=["wwy.proposition-11"],
    terms={
        "X": draw_noisy_signals,
        "w": lambda step: np.append(1, step),
        "r": lambda D, w: compute_row_scales(D[:, 0] @ D, w),
        "loss_tau": lambda tau: tau,
        "f": lambda X, loss_tau: lambda Q: np.minimum(np.abs(X @ Q.T), loss_tau).sum(),
        "values": record_objective_values,
        "before": lambda values: values[:-1],
        "after": lambda values: values[1:],
    },
    checks=attach_cross_checks(
        Derivation("The proof", row_updates.prove_proposition_12, draw=instances.ROW_UPDATES),
        Inequality(
            "Each sweep, on the worst problem found",
            "after",
            "<=",
            "before",
            over=problem_ranges,
            budget=30,
        ),
        Inequality(
            "The subproblem lies above f, for any step",
            evaluate_after_update,
            "<=",
            evaluate_truncated_subproblem,
            names=("after a step", "subproblem"),
            over=problem_ranges | {"step": Vector(K - 1, -3, 3)},
            budget=300,
        ),
        Equality(
            "It equals f where the step is zero",
            {"f": evaluate_after_update, "subproblem": evaluate_truncated_subproblem},
            over=problem_ranges | {"step": Vector(K - 1, 0, 0)},
        ),
    ),
    mutants=[
        Mutant("the untruncated objective never rises", loss_tau=np.inf),
        Mutant("each sweep gains at least 1%", before=lambda before: 0.99 * before),
    ],
)
