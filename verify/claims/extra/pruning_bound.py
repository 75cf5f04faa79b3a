"""The two bounds that let the dual norm of a matrix skip most of its rows."""

import numpy as np

import theory
from theory import BernoulliType, Bracket, ExactSparse, Model
from theory.core.arrays import Floats
from theory.row_norms.base import StoppingRule
from theory.row_norms.jensen import compute_jensen_bound
from theory.symbolic import K
from verify import Choice, Claim, Equality, Inequality, Integer, Mutant, Real, Vector, grid

row_ranges = {
    "K": Integer(3, 8),
    "s": Integer(1, K - 1),
    "p": Real(0.01, 0.99),
    "law": Choice(theory.Gaussian(), theory.Laplace()),
    "model": Choice(ExactSparse, BernoulliType),
    "z": Vector(K - 1),
}
unequal_ranges = row_ranges | {"p": Vector("K", 0.02, 0.98), "model": Choice(BernoulliType)}
del unequal_ranges["s"]


def compute_row_dual_norm(model: Model, z: Floats) -> Bracket:
    """Return the dual norm of a first row z, in units of P(α_1 = 0, α_j ≠ 0) E|a_j|, with no pruning."""
    norm = model.given_zero(0).norm
    lower, upper, _ = norm.solve_dual(z * norm.unit_values, StoppingRule(1e-8))
    return Bracket.between(lower, upper, method=norm.method)


def compute_majorization_bound(model: Model, y: Floats, z: Floats) -> float:
    y_sums, z_sums = (np.sort(x * x)[::-1].cumsum() for x in (y, z))
    return float(compute_row_dual_norm(model, y).upper * np.sqrt(z_sums / y_sums).max())


claim = Claim(
    "extra.pruning-bound",
    "Two upper bounds on a row's dual norm, in linear time",
    source="Beyond the papers",
    statement=r"""Write row $k$ of a matrix as $z_j\,P(\alpha_k = 0, \alpha_j \ne 0)\,\mathbb{E}|a_j|$, and
        let $q_j$ be the chance that $\alpha_j \ne 0$, given that $\alpha_k = 0$ and that one other
        coefficient is nonzero. The row's dual norm is at most the least
        $\lambda \ge \|z\|_\infty$ with
        $$\sum_j \frac{q_j z_j^2}{\lambda^2 - (1 - q_j) z_j^2} \le 1.$$
        If the coefficients are exchangeable, it is also at most that of any other row $y$ times
        $\max_d \|z_{(d)}\|_2 / \|y_{(d)}\|_2$, where $z_{(d)}$ holds the $d$ largest entries.""",
    hypotheses=[
        "Independent Gaussian or Laplace amplitudes. The first bound is false for half-normal amplitudes and "
        "for random signs, so the library does not apply it to them in this form."
    ],
    notes=[
        r"Both rest on the row's norm being concave in $w^2$. The first then follows from Jensen's "
        r"inequality; the second from the squared dual norm being convex and symmetric in $z^2$.",
    ],
    terms={
        "amplitude": lambda law: law,
        "dual": compute_row_dual_norm,
        "Jensen": lambda model, z: compute_jensen_bound(z, model.given_zero(0).support.conditional_inclusion),
        "majorised": compute_majorization_bound,
    },
    checks=[
        *(
            Inequality(title, "dual", "<=", "Jensen", over=over, given=lambda z: z.any(), budget=150)
            for title, over in (
                ("The first bound", row_ranges),
                ("The first bound, with unequal chances", unequal_ranges),
            )
        ),
        Inequality(
            "The second bound",
            "dual",
            "<=",
            "majorised",
            over=row_ranges | {"y": Vector(K - 1)},
            given=lambda y, z: y.any() and z.any(),
            budget=120,
        ),
        Equality(
            "A constant row attains the first bound under SG(s)",
            {"dual": "dual", "Jensen": "Jensen"},
            cases=grid(K=[12], s=[2, 7], model=[theory.SparseGaussian], z=[[1] * 11]),
        ),
    ],
    mutants=[
        Mutant("first bound 0.1% lower", Jensen=lambda Jensen: 0.999 * Jensen),
        Mutant("second bound 0.1% lower", majorised=lambda majorised: 0.999 * majorised),
        Mutant("for half-normal amplitudes", amplitude=theory.HalfNormal()),
        Mutant("for random signs", amplitude=theory.Rademacher()),
    ],
)
