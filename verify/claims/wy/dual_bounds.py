"""WY's cheap bounds on their dual norms, and the vectors that attain them."""

import numpy as np
from sympy import sqrt, symbols

from theory import group_dual_bounds, group_dual_norm
from theory.core.arrays import Floats
from theory.symbolic import p, s
from verify import Claim, Equality, Exact, Inequality, Integer, Mutant, Real, Vector, grid

m = symbols("m")
vector_ranges = {"m": Integer(2, 9), "z": Vector("m")}
ranges_by_law = {
    "s-sparse": vector_ranges | {"s": Integer(1, m)},
    "Bernoulli": vector_ranges | {"p": Real(0.01, 0.99)},
}
sparse_cases = [{"z": [3, 0, 0, 0]} | law for law in ({"s": 1}, {"s": 3}, {"p": "1/5"})]
dense_cases = grid(m=[4, 9], s=[2, 3])
bernoulli_cases = grid(m=[2, 60], p=["1/100", "1/2", "9/10"])


def maximize_scaled_sum(z: Floats) -> float:
    """Return the largest ||z[T]||₁ / √|T| over subsets T."""
    return float((np.sort(np.abs(z))[::-1].cumsum() / np.sqrt(np.arange(1, len(z) + 1))).max())


claim = Claim(
    "wy.dual-bounds",
    "Cheap bounds on the dual norms",
    source="WY, the remarks on their bounds (reconstructed)",
    statement=r"""Sort $z \in \mathbb{R}^m$ by size, let $z_{(k)}$ be its $k$ largest entries, and let
        $\tau_m(d, s) = \mathbb{E}\sqrt{L}$ for a hypergeometric $L$. Then
        $$\frac{s}{m} \max_d \frac{\|z_{(d)}\|_1}{\tau_m(d, s)} \le |||z|||_s^* \le \|z_{(s)}\|_2,$$
        $$p \max_d \frac{\|z_{(d)}\|_1}{\mathbb{E}\sqrt{\mathrm{Bin}(d, p)}} \le |||z|||_p^*
        \le \|z_{(k)}\|_2, \qquad k = \lceil p(m-1) + 1 \rceil.$$
        The lower bounds are at least $\sqrt{q} \max_d \|z_{(d)}\|_1 / \sqrt{d}$, with $q = s/m$ or $p$.
        A vector with one entry attains all four bounds. A constant vector attains the first two, and has
        $\sqrt{pm} \le |||1|||_p^* \le \sqrt{pm + 1}$.""",
    notes=[
        "The excerpt checked lacks the lemmas themselves. These forms are reconstructed from its remarks and "
        "from WWY.",
    ],
    slips=[
        r"Remark (4) prints $\|z\|_1$ for $\|z[T]\|_1$ in one line. Its conclusion is not affected.",
    ],
    terms={
        "s": None,
        "p": None,
        "dual": lambda z, s, p: group_dual_norm(z, s=s, p=p, method="quadrature", rtol=1e-8),
        "exact": lambda z, s, p: group_dual_norm(z, s=s, p=p, method="closed_form"),
        "bounds": lambda z, s, p: group_dual_bounds(z, s=s, p=p),
        "lower": lambda bounds: bounds.lower,
        "upper": lambda bounds: bounds.upper,
        "simplest": lambda z, m, s, p: (p or s / m) ** 0.5 * maximize_scaled_sum(z),
        "z": lambda m: [1] * m,
    },
    checks=[
        *(
            Inequality(f"{law}: {title}", left, "<=", right, over=over, given=lambda z: z.any(), budget=90)
            for law, over in ranges_by_law.items()
            for title, left, right in (
                ("the lower bound", "lower", "dual"),
                ("the upper bound", "dual", "upper"),
                ("the simplest lower bound", "simplest", "lower"),
            )
        ),
        Equality(
            "Sparse and dense vectors attain the bounds",
            {"lower": "lower", "closed form": "exact", "upper": "upper"},
            cases=sparse_cases + dense_cases,
        ),
        Exact(
            "A constant vector has the norm √s",
            "exact",
            "==",
            sqrt(s),
            names=("dual norm", "√s"),
            cases=dense_cases,
        ),
        Exact(
            "A constant vector, from below",
            "exact",
            ">=",
            sqrt(p * m),
            names=("dual norm", "√(pm)"),
            cases=bernoulli_cases,
        ),
        Exact(
            "A constant vector, from above",
            "exact",
            "<=",
            sqrt(p * m + 1),
            names=("dual norm", "√(pm + 1)"),
            cases=bernoulli_cases,
        ),
    ],
    mutants=[
        Mutant("lower bounds 0.1% higher", lower=lambda lower: 1.001 * lower),
        Mutant("upper bounds 0.1% lower", upper=lambda upper: 0.999 * upper),
        Mutant("simplest bound 1% higher", simplest=lambda simplest: 1.01 * simplest),
        Mutant("remark (4) as misprinted", simplest=lambda z, m, s, p: (p or s / m) ** 0.5 * abs(z).sum()),
    ],
)
