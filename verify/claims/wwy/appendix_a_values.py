"""The dense two-dimensional examples of WWY's Appendix A: both objectives are wrong by a factor of 2."""

import numpy as np
from sympy import Expr, exp, factor, integrate, oo, pi, sqrt, symbols

import theory
from theory.core.arrays import Array
from verify import Claim, Equality, Exact, Mutant, Real, Symbolic, grid

t = symbols("t")
cosine, sine = (1 - t**2) / (1 + t**2), 2 * t / (1 + t**2)
"""With t = tan(θ/2) in (0, 1), both are rational."""
u = cosine + sine
angle_ranges = {"t": Real(0, 1)}
x, a, b = symbols("x a b", positive=True)


def integrate_gaussian_row(a: Expr, b: Expr) -> Expr:
    """Return E|a z₁ ± b z₂| for Gaussians: the sum is Gaussian, with standard deviation sqrt(a² + b²)."""
    return sqrt(factor(a**2 + b**2)) * 2 * integrate(x * exp(-(x**2) / 2), (x, 0, oo)) / sqrt(2 * pi)


def integrate_laplace_objective() -> Expr:
    """Return L(D) for Laplace variables, as the sum of E|a z₁ ± b z₂| over the two rows (a, ±b) of D.

    For exponential X and Y, |a z₁ ± b z₂| is a X + b Y with probability 1/2, else |a X - b Y|. The mean of
    the latter is b - a + 2 E (a X - b Y)₊, and E (a X - b Y)₊ = a P(a X > b Y) because X is memoryless.
    """
    probability = integrate(exp(-x * (1 + b / a)), (x, 0, oo))
    row_mean = ((a + b) + (b - a + 2 * a * probability)) / 2
    return row_mean.subs({a: cosine, b: sine}) + row_mean.subs({a: sine, b: cosine})


def compute_objective(model: theory.Model, D: Array) -> theory.Bracket:
    return theory.population_objective(model, D, np.eye(2, dtype=int))


dense_models = {"gaussian": theory.SparseGaussian(2, 2), "laplace": theory.SparseLaplace(2, 2)}
terms = {
    "cosine": cosine,
    "sine": sine,
    "D": lambda cosine, sine: np.array([[cosine, sine], [sine, -cosine]]),
}
STATEMENT = r"""Let $K = 2$, $D^* = I$, and let no coefficient be zero. Let $D$ have the atoms
    $(\cos\theta, \sin\theta)$ and $(\sin\theta, -\cos\theta)$, with $0 \le \theta \le \pi/2$, and let
    $u = \sin\theta + \cos\theta$. """

printed = Claim(
    "wwy.appendix-a-values",
    "The objective of orthogonal dictionaries without sparsity",
    source="WWY, Appendix A, after Corollary 14",
    statement=STATEMENT
    + r"Then $L(D) = \sqrt{2/\pi}$ for Gaussian coefficients, and $L(D) = 2(u + 1/u)$ for Laplace ones.",
    expected="fail",
    severity="misprint",
    by_hand=r"""At $\theta = 0$ the objective is $\mathbb{E}|\alpha_1| + \mathbb{E}|\alpha_2|$. That is
        $2\sqrt{2/\pi}$ for standard Gaussians, twice the printed value. It is 2 for standard Laplace
        variables, half the printed 4.""",
    notes=[
        "Each value is out by a factor of 2. The conclusions drawn from them stand: the Gaussian objective "
        "is constant, and the Laplace one is least at the reference.",
    ],
    terms=terms | {"gaussian": sqrt(2 / pi), "laplace": 2 * (u + 1 / u)},
    checks=[
        Exact(
            f"{law.title()} coefficients, t = tan(θ/2)",
            compute_objective,
            "==",
            law,
            names=("objective", law),
            cases=grid(t=[0], model=[model]),
        )
        for law, model in dense_models.items()
    ],
)

corrected = Claim(
    "wwy.appendix-a-values.corrected",
    "The objective of orthogonal dictionaries without sparsity, rescaled",
    source="WWY, Appendix A, after Corollary 14, corrected",
    statement=STATEMENT
    + r"""Then $L(D) = 2\sqrt{2/\pi}$ for Gaussian coefficients. For Laplace ones $L(D) = u + 1/u$, which is
        least at $\theta = 0$ and $\theta = \pi/2$.""",
    notes=[
        r"The checks use $t = \tan(\theta/2)$. The proofs cover the open interval, and continuity its ends.",
        "The minimum is not sharp: without zeros the seminorm vanishes.",
    ],
    terms=terms | {"gaussian": 2 * sqrt(2 / pi), "laplace": u + 1 / u},
    checks=[
        Symbolic(
            "Gaussian coefficients",
            lambda: 2 * integrate_gaussian_row(cosine, sine),
            "==",
            "gaussian",
            names=("integral", "formula"),
            over=angle_ranges,
        ),
        Symbolic(
            "Laplace coefficients",
            integrate_laplace_objective,
            "==",
            "laplace",
            names=("laplace objective", "laplace"),
            over=angle_ranges,
        ),
        Symbolic("Between the ends the Laplace objective exceeds 2", "laplace", ">", 2, over=angle_ranges),
        *(
            Equality(
                f"{law.title()} coefficients, numerically",
                {"formula": law, "objective": compute_objective},
                cases=grid(t=[0, "1/5", "1/2", 1], model=[model]),
                cross_check=True,
            )
            for law, model in dense_models.items()
        ),
    ],
    mutants=[
        Mutant("the printed Gaussian value", gaussian=printed.terms["gaussian"]),
        Mutant("the printed Laplace value", laplace=printed.terms["laplace"]),
        Mutant("the sign of 1/u flipped", laplace=u - 1 / u),
    ],
)
