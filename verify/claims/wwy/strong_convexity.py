"""WWY's section 4 calls the subproblem strongly convex. It is so only on bounded sets."""

from typing import Any

import numpy as np
import sympy
from sympy import diff, oo, sqrt, symbols

from theory.core.arrays import Array, Floats
from theory.symbolic import K
from verify import Claim, Exact, Inequality, Integer, Matrix, Mutant, Real, Symbolic, Vector, grid
from verify.claims.shared.rows import evaluate_subproblem

t, m, R = symbols("t m R")
root = sqrt((t - m) ** 2 + 1 - m**2)
bounded_ranges = {"m": Real(-1, 1), "R": Real(0), "t": Real(-R, R)}


def compute_quadratic_growth(m: sympy.Expr, beta: Array) -> sympy.Expr:
    """Return the limit of f(1, t) / t². Strong convexity with modulus σ makes it at least σ / 2."""
    w_2 = sympy.Dummy(positive=True)
    return sympy.limit(evaluate_subproblem(beta, 0, np.array([1, m]), np.array([1, w_2])) / w_2**2, w_2, oo)


def compute_midpoint_gap(beta: Floats, inner: Floats, u: Floats, v: Floats) -> Any:
    points = np.insert([u, v, (u + v) / 2], 0, 1, axis=1)
    return evaluate_subproblem(beta, 0, np.append(1, inner), points) @ [0.5, 0.5, -1]


def bound_midpoint_gap(beta: Floats, inner: Floats, u: Floats, v: Floats, modulus: sympy.Expr) -> Any:
    moduli = sympy.lambdify((m, R), modulus)(inner, np.maximum(abs(u), abs(v)))
    return abs(beta[:, 1:]).mean(axis=0) * moduli @ (u - v) ** 2 / 8


printed = Claim(
    "wwy.strong-convexity",
    "The subproblem is strongly convex",
    source="WWY, section 4 and Proposition 10",
    statement=r"""On the set $w_k = 1$, the function $$f(w) = \mathbb{E}|\beta^T w| + \sum_{h \ne k}
        \sqrt{(w_h - m_h)^2 + 1 - m_h^2}\;\mathbb{E}|\beta_h|$$ is strongly convex.""",
    expected="fail",
    severity="wording",
    by_hand=r"""A strongly convex function grows at least quadratically. Each square root is at most
        $|w_h| + 1$, so $f$ grows only linearly, whatever the data. For $K = 2$, $m = 0$ and the two samples
        $(1, 0)$ and $(0, 1)$, $2f(1, t) = 1 + |t| + \sqrt{1 + t^2}$, and $f(1, t)/t^2 \to 0$.""",
    notes=["This is a slip of wording. No argument in the paper needs more than the corrected form."],
    checks=[
        Exact(
            "f grows quadratically",
            compute_quadratic_growth,
            ">",
            0,
            names=("quadratic growth", "0"),
            cases=grid(m=[0, "1/2"], beta=[[[1, 0], [0, 1]]]),
        ),
    ],
)

corrected = Claim(
    "wwy.strong-convexity.corrected",
    "The subproblem is strongly convex on bounded sets",
    source="WWY, section 4 and Proposition 10, corrected",
    statement=r"""The subproblem $f$ is strictly convex. Where every $|w_h| < R$, it is strongly convex with
        the modulus $$\min_{h \ne k} \frac{(1 - m_h^2)\,\mathbb{E}|\beta_h|}{(1 + R)^3}.$$""",
    hypotheses=[r"$|m_h| < 1$ and $\mathbb{E}|\beta_h| > 0$ for $h \ne k$."],
    notes=[
        "The first term of $f$ is a mean of absolute values of linear functions, so it is convex. The others "
        "are multiples of $r(t) = ((t - m)^2 + 1 - m^2)^{1/2}$, each in its own variable. SymPy proves "
        "$r'' = (1 - m^2)/r^3$ and $r \\le 1 + R$."
    ],
    terms={
        "numerator": 1 - m**2,
        "max_root": 1 + R,
        "modulus": lambda numerator, max_root: numerator / max_root**3,
    },
    checks=[
        Symbolic(
            "The second derivative",
            diff(root, t, 2) * root**3,
            "==",
            "numerator",
            names=("r″ r³", "numerator"),
            over=bounded_ranges,
        ),
        Symbolic("Its numerator is positive", "numerator", ">", 0, over=bounded_ranges),
        Symbolic(
            "Its denominator is bounded",
            root**2,
            "<=",
            lambda max_root: max_root**2,
            names=("r²", "(1 + R)²"),
            over=bounded_ranges,
        ),
        Inequality(
            "The whole function at a midpoint, for the worst data",
            compute_midpoint_gap,
            ">=",
            bound_midpoint_gap,
            names=("midpoint gap", "promised gap"),
            over={
                "K": Integer(2, 4),
                "beta": Matrix(4, "K"),
                "inner": Vector(K - 1, -0.99, 0.99),
                "u": Vector(K - 1, -3, 3),
                "v": Vector(K - 1, -3, 3),
            },
            budget=150,
            cross_check=True,
        ),
    ],
    mutants=[
        Mutant("without the factor 1 − m²", numerator=1),
        Mutant("R in place of 1 + R", max_root=R),
        Mutant("a modulus that does not depend on R", max_root=1),
    ],
)
