"""The reference dictionary of WWY's section 5.1: its formula lacks a factor."""

import sympy
from sympy import Expr, Rational, sqrt

import theory
from verify import Claim, Exact, Integer, Mutant, Symbolic, grid
from verify.claims.shared.common import compute_exact_b

half = Rational(1, 2)


def compute_squared_atom_norms(K: int, diagonal: Expr) -> sympy.Matrix:
    D = (diagonal * sympy.eye(K) + half * sympy.ones(K)) ** half
    return (D.T * D).diagonal().expand()


def compute_gram_entries(K: Expr, diagonal: Expr) -> list[Expr]:
    """Return the entries on and off the diagonal of DᵀD, for the root D = a I + c 11ᵀ."""
    a = sqrt(diagonal)
    c = (sqrt(diagonal + K * half) - a) / K
    return [(a + c) ** 2 + (K - 1) * c**2, 2 * (a + c) * c + (K - 2) * c**2]


printed = Claim(
    "wwy.section-5-1",
    "The dictionary of the timing experiment",
    source="WWY, section 5.1",
    statement=r"""$D^* = (I + 0.5 \cdot 11^T)^{1/2}$ is the dictionary of constant collinearity
        $\mu = 0.5$.""",
    expected="fail",
    severity="misprint",
    by_hand=r"""Its Gram matrix is $I + 0.5 \cdot 11^T$, whose diagonal is $3/2$. So the atoms have length
        $\sqrt{3/2}$, and it is not a feasible dictionary. Scaled to length 1, they have collinearity
        $1/3$.""",
    notes=[r"This is a misprint: section 3.1 has the factor $1 - \mu$ on $I$."],
    terms={"diagonal": 1},
    checks=[
        Exact(
            "The atoms have length 1",
            compute_squared_atom_norms,
            "==",
            1,
            names=("squared lengths", "1"),
            cases=grid(K=[2, 3]),
        )
    ],
)

corrected = Claim(
    "wwy.section-5-1.corrected",
    "The dictionary of the timing experiment, with unit atoms",
    source="WWY, section 5.1, corrected",
    statement=r"""$D^* = (0.5\,I + 0.5 \cdot 11^T)^{1/2}$ is the dictionary of constant collinearity
        $\mu = 0.5$. Under $BG(0.7)$ it is not a local minimum at $K = 5$, 20 and 50, which span the sizes of
        the experiment.""",
    notes=[r"Nor is the printed matrix with its atoms scaled, which has $\mu = 1/3$."],
    terms={"diagonal": half, "p": Rational(7, 10), "model": theory.BernoulliGaussian},
    checks=[
        Symbolic(
            "Its Gram matrix",
            compute_gram_entries,
            "==",
            lambda: [1, half],
            names=("Gram entries", "intended entries"),
            over={"K": Integer(2)},
        ),
        Exact(
            "The dual norm b exceeds 1",
            compute_exact_b,
            ">",
            1,
            names=("exact b", "1"),
            cases=grid(mu=["1/2", "1/3"], K=[5, 20, 50]),
        ),
    ],
    mutants=[
        Mutant("the printed matrix", diagonal=1),
        Mutant("the same holds at p = 0.3", p=Rational(3, 10)),
    ],
)
