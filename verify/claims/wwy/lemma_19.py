"""WWY's Lemma 19, the bounds on the objective behind Theorems 4 and 5: a wrong sign, and its correction."""

from typing import Any

import numpy as np
import sympy

import numerics
import theory
from theory import BernoulliGaussian, Model, SparseGaussian
from theory.core.arrays import Array, Floats
from verify import (
    Choice,
    Claim,
    Derivation,
    Dictionary,
    Exact,
    Inequality,
    Integer,
    Matrix,
    Mutant,
    Trend,
    grid,
)
from verify.claims.proofs import expansion, instances
from verify.claims.shared import common
from verify.claims.wwy import lemma_16, lemma_18


def build_correlated_model(K: int) -> Model:
    return theory.BernoulliType(K, np.linspace(0.3, 0.7, K), theory.Gaussian(0.5 + 0.5 * np.eye(K)))


gaussian_models = Choice(SparseGaussian, BernoulliGaussian, build_correlated_model)
pair_ranges = {"D_star": Dictionary("K"), "D": Dictionary("K")}
minimal_case = {"D_star": [[1, "4/5"], [0, "3/5"]], "D": [[1, "3/5"], [0, "4/5"]]}


def compute_exact_lower_bound(model: Model, D: Array, D_star: Array, sign: int, Lambda: Array) -> sympy.Expr:
    """Return the bound in exact numbers, for symmetric i.i.d. amplitudes: then B = (I - M) E|α_j|."""
    mean = model.support.get_inclusion(0) * model.amplitude.exact_mean_abs(0)
    A, B = sympy.Matrix(D).solve(sympy.Matrix(D_star)), mean * (sympy.eye(model.K) - D.T @ D)
    seminorm = theory.seminorm(model, np.array(A)).exact
    return model.K * mean + seminorm + sign * (B.T * A).trace() - mean * abs(Lambda).sum()


def compute_first_order_value(model: Model, D: Floats, D_star: Floats, sign: int) -> Any:
    """Return T, which the two bounds share. Its seminorm enumerates supports, while L uses quadrature."""
    A = np.linalg.solve(D, D_star)
    trace = np.vdot(theory.bias(model, D.T @ D), A)
    return model.mean_abs.sum() + theory.seminorm(model, A, method="cone").value + sign * trace


def compute_sample_lower_bound(alpha: Floats, D: Floats, D_star: Floats, sign: int, Lambda: Floats) -> Any:
    """Return the lower bound from the definitions, when α is uniform on the rows of `alpha`."""
    A, mean_abs = np.linalg.solve(D, D_star), abs(alpha).mean(axis=0)
    B = np.sign(alpha).T @ alpha / len(alpha) - D.T @ D * mean_abs
    seminorm = (abs(alpha @ A.T) * (alpha == 0)).mean(axis=0).sum()
    return mean_abs.sum() + seminorm + sign * np.vdot(B, A) - abs(Lambda) @ mean_abs


terms = {
    "D_star": lambda: common.build_triangular_dictionary(3, 0.4),
    "D": lambda D_star, distance: common.shift_dictionary(D_star, D_star.T, distance),
    "T": compute_first_order_value,
    "Lambda": lambda D, D_star: common.compute_lambda_diagonal(D, D_star),
    "L": lambda model, D, D_star: theory.population_objective(model, D, D_star),
    "bound": lambda model, T, Lambda: T - abs(Lambda) @ model.mean_abs,
}
remainder_check = Trend(
    "Both bounds together: (L − T) / ‖D − D*‖ tends to 0",
    lambda L, T, distance: (L.value - T) / distance,
    0,
    "distance",
    [0.01, 0.001, 0.0001],
    cases=grid(model=[SparseGaussian(3, 2), BernoulliGaussian(3, "1/2"), build_correlated_model(3)]),
    shrink=0.05,
)
STATEMENT = r"""Let $A = D^{-1}D^*$ and $M = D^T D$, take $\Lambda$ from Lemma 16, and let
    $$T = L(D^*) + |||A|||_\alpha SIGN \mathrm{tr}(B(\alpha, M)^T A).$$ Then
    $T - \mathbb{E}\|\Lambda\alpha\|_1 \le L(D) \le T + o(\|D - D^*\|_F)$."""

printed = Claim(
    "wwy.lemma-19",
    "Upper and lower bounds on the objective",
    source="WWY, Lemma 19",
    statement=STATEMENT.replace("SIGN", "-"),
    expected="fail",
    severity="proof",
    by_hand=r"""Take $K = 2$ and $SL(1)$, so that $\mathbb{E}|\alpha_j| = 1/2$ and $L(D^*) = 1$. Both
        dictionaries have the first atom $(1, 0)$. The second is $(4/5, 3/5)$ in $D^*$ and $(3/5, 4/5)$ in
        $D$. Then $A$ has the columns $(1, 0)$ and $(7/20, 3/4)$, so $L(D) = (1 + 7/20 + 3/4)/2 = 1.05$. The
        seminorm is $7/40$, the trace is $-(3/10)(7/20)$, and $\mathbb{E}\|\Lambda\alpha\|_1 = 1/50$. So the
        lower bound is $1 + 0.175 + 0.105 - 0.02 = 1.26$. With the other sign it is exactly $1.05$.""",
    notes=[
        "The sign slips in (28), where Lemma 18 gives a plus. Theorems 4 and 5 survive, because the dual "
        "norm bounds the trace with either sign."
    ],
    terms=terms | {"sign": -1},
    checks=[
        Exact(
            "The lower bound",
            "L",
            ">=",
            compute_exact_lower_bound,
            names=("L", "lower bound"),
            cases=[minimal_case | {"model": theory.SparseLaplace(2, 1)}],
        ),
        remainder_check,
        Derivation(
            "The printed proof of the lower bound", expansion.write_printed_lemma_19, draw=instances.DEFAULT
        ),
    ],
)

corrected = Claim(
    "wwy.lemma-19.corrected",
    "Upper and lower bounds on the objective, with the trace added",
    source="WWY, Lemma 19, corrected",
    statement=STATEMENT.replace("SIGN", "+"),
    hypotheses=[r"$\mathbb{E}\|\alpha\|_1 < \infty$."],
    notes=[
        "The lower bound holds for any law, so the second search chooses the law too. It is attained.",
        r"The proof writes $G$ for $A$. It states the $o(\cdot)$ by naming, for each $\epsilon$, a distance "
        r"$\delta$ that depends only on the law and on $D^*$.",
    ],
    slips=[
        r"In the printed proof, (37) and (38) need the factor $\mathbf{1}(\alpha_k \ne 0)$ that (39) has. "
        "Without it those terms are of first order.",
    ],
    terms=terms | {"sign": 1},
    checks=common.attach_cross_checks(
        Derivation(
            "The proof",
            expansion.prove_lemma_19,
            cites=[lemma_16.claim, lemma_18.claim],
            draw=instances.DEFAULT,
        ),
        Inequality(
            "The lower bound, under Gaussian models",
            "L",
            ">=",
            "bound",
            cases=[minimal_case | {"model": SparseGaussian(2, 1)}],
            over=common.MODEL_RANGES | {"model": gaussian_models} | pair_ranges,
            budget=300,
        ),
        Inequality(
            "The lower bound, under the worst law with up to eight outcomes",
            lambda alpha, D, D_star: numerics.objective(D, alpha @ D_star.T),
            ">=",
            compute_sample_lower_bound,
            names=("L", "lower bound"),
            over={"K": Integer(2, 4), "n": Integer(1, 8), "alpha": Matrix("n", "K")} | pair_ranges,
            given=lambda alpha: alpha.any(),
            budget=600,
        ),
        remainder_check,
    ),
    mutants=[
        Mutant("the printed sign", sign=-1),
        Mutant("without the trace", sign=0),
        Mutant("the term in Λ 1% smaller", Lambda=lambda Lambda: 0.99 * Lambda),
        Mutant("T 1% lower", T=lambda T: 0.99 * T),
    ],
)
