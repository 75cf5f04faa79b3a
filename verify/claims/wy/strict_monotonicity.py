"""WY's remark that the dual norm rises strictly with the density: false as printed, and its correction."""

from sympy import Expr

from theory import Bracket, group_dual_norm
from theory.core.arrays import Array
from theory.routes.rows import drop_diagonal
from theory.symbolic import K
from verify import Claim, Exact, Inequality, Integer, Mutant, Real, Vector

block_gram = [[1, "1/2", 0, 0], ["1/2", 1, 0, 0], [0, 0, 1, "1/2"], [0, 0, "1/2", 1]]
dense_gram = [[entry or "1/10" for entry in row] for row in block_gram]


def compute_max_dual_norm(M: Array, **law: Expr) -> Bracket:
    """Return max_j |||M[-j, j]|||*, exactly."""
    norms = [group_dual_norm(z, **law, method="closed_form") for z in drop_diagonal(M)]
    return max(norms, key=lambda norm: norm.exact)


printed = Claim(
    "wy.strict-monotonicity",
    "The dual norm increases strictly with the density",
    source="WY, the roles of collinearity and sparsity",
    statement=r"""If the upper triangle of $M_0$ has at least two nonzero entries, then
        $\max_j |||M_0[-j, j]|||_s^*$ is strictly increasing in $s$. The same holds in $p$.""",
    expected="fail",
    severity="wording",
    by_hand=r"""Take $K = 4$ and $M_{12} = M_{34} = 1/2$, with the other inner products zero. Each
        $M_0[-j, j]$ has one nonzero entry, so by the paper's own remark (3) its dual norm is $1/2$ for every
        $s$ and every $p$.""",
    notes=[
        "The norm can stay constant. The conclusion that the authors draw, that sparser coefficients allow "
        "more collinearity, stands.",
        "Asking for two nonzero entries in one column does not mend it. With $1/10$ in place of every zero "
        "above, the norm is still $1/2$ at both $s = 1$ and $s = 2$.",
    ],
    checks=[
        Exact(
            "From s to s + 1",
            lambda M, s: compute_max_dual_norm(M, s=s),
            "<",
            lambda M, s: compute_max_dual_norm(M, s=s + 1),
            names=("dual norm at s", "dual norm at s + 1"),
            cases=[{"M": block_gram, "s": 1}, {"M": block_gram, "s": 2}, {"M": dense_gram, "s": 1}],
        ),
        Exact(
            "From p to 2p",
            lambda M, p: compute_max_dual_norm(M, p=p),
            "<",
            lambda M, p: compute_max_dual_norm(M, p=2 * p),
            names=("dual norm at p", "dual norm at 2p"),
            cases=[{"M": block_gram, "p": "1/4"}, {"M": dense_gram, "p": "1/4"}],
        ),
    ],
)

column_ranges = {"K": Integer(3, 9), "z": Vector(K - 1)}

corrected = Claim(
    "wy.strict-monotonicity.corrected",
    "The dual norm never decreases with the density",
    source="WY, the roles of collinearity and sparsity, corrected",
    statement=r"""For every vector $z$, $|||z|||_s^*$ is non-decreasing in $s$, and $|||z|||_p^*$ in $p$. So
        is the largest of them over the columns of $M_0$.""",
    terms={"gain": 1},
    checks=[
        Inequality(
            "From s to s + 1",
            lambda z, s, gain: group_dual_norm(gain * z, s=s),
            "<=",
            lambda z, s: group_dual_norm(z, s=s + 1),
            names=("dual norm at s", "dual norm at s + 1"),
            over=column_ranges | {"s": Integer(1, K - 2)},
            budget=90,
        ),
        Inequality(
            "From p to a larger q",
            lambda z, p, gain: group_dual_norm(gain * z, p=p),
            "<=",
            lambda z, q: group_dual_norm(z, p=q),
            names=("dual norm at p", "dual norm at q"),
            over=column_ranges | {"p": Real(0.01, 0.98), "q": Real("p", 0.99)},
            budget=90,
        ),
    ],
    mutants=[Mutant("a rise of at least 0.01%", gain=1.0001)],
)
