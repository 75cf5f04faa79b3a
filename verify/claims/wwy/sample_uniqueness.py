"""WWY's remark after Theorem 9: false as worded, and a condition that identifies the reference."""

import numpy as np
import sympy

import numerics
import theory
from numerics.problems import two_dimensional_model
from theory.core.arrays import Array, Floats
from theory.core.validation import EPS
from verify import Claim, Exact, Frequency, Mutant, grid
from verify.claims.shared import planar

shared_terms = {
    "model": two_dimensional_model(),
    "X": lambda model, n, rng: numerics.sample(model, n, rng=rng),
    "spurious": planar.find_spurious_minima,
}


def draw_bounded_signals(n: int, p: float, rng: np.random.Generator) -> Floats:
    """Draw signals with Bernoulli(p) supports and amplitudes that are uniform from -1 to 1."""
    return rng.uniform(-1, 1, (n, 2)) * (rng.random((n, 2)) < p)


def compute_sample_b(D: Array, X: Array) -> sympy.Expr:
    return planar.compute_dual_norm(X @ np.array(sympy.Matrix(D).inv().T), D[:, 0] @ D[:, 1])


def count_min_zeros(D: Floats, X: Floats) -> int:
    """Count the nonzero signals along each atom, to within rounding, and return the smaller count."""
    distances = abs(X[:, :1] * D[1] - X[:, 1:] * D[0])
    return int((distances < 10 * EPS * np.hypot(*X.T)[:, None]).sum(axis=0).min())


printed = Claim(
    "wwy.sample-uniqueness",
    "A sample has no other sharp minimum than the reference dictionary",
    source="WWY, the remark after Theorem 9",
    statement=r"""Under the hypotheses of Theorem 9, if the sample size $n$ is larger than $O(K \ln K)$, no
        dictionary other than $D^*$ with $\|D^{-1}\|_2 \le \rho$ is a sharp local minimum of the objective of
        the sample, $\frac{1}{n}\sum_i \|D^{-1}x^{(i)}\|_1$.""",
    expected="fail",
    severity="wording",
    by_hand=r"""Let $D^* = I$, with the signals $(1, 0)$, $(0, 1)$, $(3/5, 4/5)$ and $(-4/5, 3/5)$, and take
        the last two as the atoms of $D$. Turning either atom by a small angle $t$ costs $|t|$ on the signal
        that lay along it, and changes the sum for the first two signals by only
        $\pm(4/5 - 3/5)\,t$. So $D$ is a sharp local minimum, and for the same reason so is $D^*$. The
        inequality is strict, so it survives any small change in the amplitudes: such samples have positive
        probability. Here $\|D^{-1}\|_2 = 1$. Nor does a large sample help: with $n = 2000$, Bernoulli(0.7)
        supports and amplitudes uniform from $-1$ to $1$, most samples have such a minimum.""",
    notes=[
        r"The remark leaves out the theorem's condition that the sharpness be at least $\epsilon$. A sample "
        "often has other sharp minima, but they are slight. Theorems 8 and 9 stand.",
        "Section 4 goes on to say that an algorithm which finds a sharp minimum has found the reference. It "
        "says so under mild conditions and for certain models, so that sentence is no erratum. The corrected "
        "claim gives such a condition for a sample.",
    ],
    terms=shared_terms | {"X": draw_bounded_signals},
    checks=[
        Exact(
            "At another dictionary than the reference, the dual norm b is at least 1",
            compute_sample_b,
            ">=",
            1,
            names=("b", "1"),
            cases=[
                {
                    "X": [[1, 0], [0, 1], ["3/5", "4/5"], ["-4/5", "3/5"]],
                    "_reference": [[1, 0], [0, 1]],
                    "D": [["3/5", "-4/5"], ["4/5", "3/5"]],
                }
            ],
        ),
        Frequency(
            "With bounded amplitudes, at most one large sample in ten has a second sharp minimum",
            lambda spurious, rho: any(np.linalg.norm(np.linalg.inv(D), 2) <= rho for D, _ in spurious),
            "<=",
            0.1,
            cases=grid(n=[2000], p=[0.7], rho=[2]),
        ),
    ],
)

corrected = Claim(
    "wwy.sample-uniqueness.corrected",
    "A sharp minimum that rests on no single signal is the reference dictionary",
    source="WWY, the remark after Theorem 9, corrected",
    statement=r"""Almost surely, a sharp local minimum $D$ of a sample is $D^*$ if, for every $k$, the signals
        with $\beta_k = 0$ still span a hyperplane after any one of them is removed.""",
    hypotheses=["Independent noiseless signals, from a Bernoulli type or exact sparse model."],
    notes=[
        "The signals that lie by accident in another hyperplane than the true ones are almost surely "
        "independent of the rest, so each is needed to span it. The field `identified` of a certificate is "
        "this test, with allowances for rounding.",
        "Only $K = 2$ is tried here, because there every sharp minimum can be listed. The condition then "
        "asks for two signals along each atom. See `extra.identified` for larger $K$.",
    ],
    terms=shared_terms | {"min_count": 2},
    checks=[
        Frequency(
            "No spurious sharp minimum meets the condition",
            lambda spurious, X, min_count: any(count_min_zeros(D, X) >= min_count for D, _ in spurious),
            "<=",
            0,
            cases=[{"n": 200}, {"n": 10, "model": theory.BernoulliGaussian(2, "7/10")}],
            gap=0.05,
        ),
        Frequency(
            "The reference meets it",
            lambda X, min_count: count_min_zeros(np.eye(2), X) >= min_count,
            ">=",
            0.99,
            cases=grid(n=[200]),
        ),
    ],
    mutants=[Mutant("one signal along each atom is enough, as printed", min_count=1)],
)
