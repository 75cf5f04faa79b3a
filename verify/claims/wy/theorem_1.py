"""WY's Theorem 1: the phase boundaries of the two Gaussian models, for any dictionary."""

from functools import partial

import numpy as np
from sympy import Symbol

from theory import BernoulliGaussian, Bracket, Model, SparseGaussian, group_dual_norm
from theory.core.arrays import Floats
from theory.symbolic import K, p, s
from verify import Choice, Claim, Dictionary, Equality, Integer, Mutant, Real
from verify.claims.shared import common


def compute_max_dual_norm(model: Model, D: Floats, method: str = "quadrature", divisor: float = 1) -> Bracket:
    """Return max_j |||M[-j, j]|||* / divisor."""
    s, p = getattr(model, "s", None), getattr(model, "p", None)
    columns = [np.delete(column, j) / divisor for j, column in enumerate(D.T @ D)]
    norms = [group_dual_norm(z, s=s, p=p, method=method) for z in columns]
    return Bracket.between(max(n.lower for n in norms), max(n.upper for n in norms), method=method)


routes = {
    "WY's ratio": lambda model, D_star, limit: compute_max_dual_norm(model, D_star, "cone", float(limit)),
    "WWY's b": common.compute_b_by_quadrature,
}
cases = [
    {"K": 4, "s": 3, "model": SparseGaussian, "limit": Symbol("limit_s")},
    {"K": 4, "p": "3/5", "model": BernoulliGaussian, "limit": Symbol("limit_p")},
]

claim = Claim(
    "wy.theorem-1",
    "The phase boundaries of the two Gaussian models, with reconstructed norms",
    source="WY, Theorem 1 (norms reconstructed)",
    statement=r"""Let $M_0 = D_0^T D_0$. Under $SG(s)$, and under $BG(p)$, $D_0$ is a local minimum of the
        population objective if, respectively,
        $$\max_j |||M_0[-j, j]|||_s^* < 1 - \frac{s-1}{K-1}, \qquad \max_j |||M_0[-j, j]|||_p^* < 1 - p.$$
        It is not one if the inequality is reversed.""",
    hypotheses=[
        "$s < K$ and $0 < p < 1$.",
        r"The norms are taken to be $|||w||| = \mathbb{E}\|w[S]\|_2 / P(j \in S)$, with $S$ the random "
        "support among $K - 1$ coordinates.",
    ],
    notes=[
        "The text checked is an excerpt, which gives the boundaries but does not define the norms. They are "
        "reconstructed from its remarks and from WWY. So a pass says that the theorem holds with these "
        "norms, and cannot confirm the definitions that Wu and Yu print.",
        "The left side over the right is the dual norm $b$ of WWY's Theorem 4. Since the norms come partly "
        "from WWY, that agreement tests only the right sides. The last two checks use the objective itself.",
    ],
    terms={
        "limit_s": 1 - (s - 1) / (K - 1),
        "limit_p": 1 - p,
        "D_star": lambda model, K, dual: common.fit_dictionary_to_norm(
            K, partial(compute_max_dual_norm, model), dual
        ),
    },
    checks=[
        Equality(
            "SG(s): WY's ratio by cones is WWY's b by quadrature",
            routes,
            over={
                "K": Integer(2, 4),
                "s": Integer(1, K - 1),
                "D_star": Dictionary("K"),
                "model": Choice(SparseGaussian),
                "limit": Choice(Symbol("limit_s")),
            },
            budget=3,
        ),
        Equality(
            "BG(p): WY's ratio by cones is WWY's b by quadrature",
            routes,
            over={
                "K": Integer(2, 4),
                "p": Real(0.1, 0.9),
                "D_star": Dictionary("K"),
                "model": Choice(BernoulliGaussian),
                "limit": Choice(Symbol("limit_p")),
            },
            budget=3,
        ),
        common.build_objective_boundary("dual", "limit", cases=cases),
        common.build_sample_boundary("dual", "limit", cases=cases),
    ],
    mutants=[
        Mutant("s/K in place of (s − 1)/(K − 1)", limit_s=1 - s / K),
        Mutant("BG boundary 5% higher", limit_p=lambda limit_p: 1.05 * limit_p),
        Mutant("SG boundary 5% lower", limit_s=lambda limit_s: 0.95 * limit_s),
    ],
)
