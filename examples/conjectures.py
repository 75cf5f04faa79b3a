"""Two conjectures about Wu and Yu's dual norm: the first is true and the second is false.

sharpmin verify --claims examples/conjectures.py --mutants
pytest examples/conjectures.py
"""

import numpy as np

from theory import group_dual_norm
from verify import Claim, Inequality, Integer, Mutant, Vector, as_tests

over = {"m": Integer(1, 8), "s": Integer(1, "m"), "z": Vector("m")}


def dual_norm(z, s):
    return group_dual_norm(z, s=s)


upper = Claim(
    "mine.upper",
    "The dual norm is at most √s times the largest entry",
    statement=r"For every $z \in \mathbb{R}^m$ and $s \le m$, $$|||z|||_s^* \le \sqrt{s}\,\|z\|_\infty.$$",
    terms={"dual": dual_norm, "bound": lambda z, s: np.sqrt(s) * np.abs(z).max()},
    checks=[Inequality("Search over vectors", "dual", "<=", "bound", over=over, budget=300)],
    mutants=[Mutant("1% tighter", bound=lambda bound: 0.99 * bound)],
)

mean = Claim(
    "mine.mean",
    "The dual norm is at most √s times the root mean square",
    statement=r"For every $z \in \mathbb{R}^m$ and $s \le m$, $$|||z|||_s^* \le \sqrt{s/m}\,\|z\|_2.$$",
    terms={"dual": dual_norm, "bound": lambda z, s, m: (s * (z @ z) / m) ** 0.5},
    checks=[Inequality("Search over vectors", "dual", "<=", "bound", over=over, budget=300)],
)

test_conjectures = as_tests(upper, mean, mutants=True)
