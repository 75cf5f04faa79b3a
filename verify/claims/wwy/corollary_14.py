"""WWY's Corollary 14: constant collinearity under sparse Laplace coefficients."""

import math

import scipy
from sympy import Rational, diff, exp, expand_func, gamma, integrate, oo, pi, sqrt, symbols

import theory
from numerics import sample
from theory.symbolic import SL, K, mu, s
from verify import Claim, Equality, Expectation, Integer, Mutant, Real, Symbolic, grid
from verify.claims.extra import growth
from verify.claims.proofs import collinearity
from verify.claims.shared import common
from verify.claims.wwy import corollary_checks

r, u = symbols("r u", positive=True)
half = Rational(1, 2)
# The half x < y of the quadrant in the variables x = r u and y = r (1 - u), whose Jacobian is r.
x, y = r * u, r * (1 - u)
radial, angular = r ** (2 * s) * exp(-r), (u * (1 - u)) ** s / s


def integrate_printed_formula(s: int) -> float:
    def evaluate_integrand(x: float, y: float) -> float:
        return float((y - x) * (x * y) ** (s - 1) * math.exp(-x - y) / math.gamma(s) ** 2)

    return 2 * float(scipy.integrate.dblquad(evaluate_integrand, 0, 80, 0, lambda y: y, epsabs=1e-10)[0])


claim = Claim(
    "wwy.corollary-14",
    "The phase boundary for sparse Laplace coefficients",
    source="WWY, Corollary 14 (Appendix A)",
    statement=r"""Under $SL(s)$, the dictionary of constant collinearity $\mu$ is a sharp local minimum if
        $$\frac{\mu\,s\,(K-1)}{(K-s)\,J_s} < 1, \qquad
        J_s = \int_0^\infty \int_0^\infty \frac{|y-x|\,(xy)^{s-1} e^{-x-y}}{\Gamma(s)^2}\,dx\,dy.$$
        For $s > 1$ this boundary lies above the Gaussian one.""",
    hypotheses=[r"$0 < \mu < 1$ and $s < K$."],
    notes=[
        "The proof finds $b$ exactly, so the condition is necessary too.",
        r"The integral is $J_s = 2\,\Gamma(s + 1/2) / (\sqrt{\pi}\,\Gamma(s))$. The ratio of the Laplace "
        r"boundary to the Gaussian one is $J_s / \sqrt{s}$, which is 1 at $s = 1$ and increases.",
    ],
    terms={
        "J": 2 * gamma(s + half) / (sqrt(pi) * gamma(s)),
        "limit": lambda J: (K - s) * J / (s * (K - 1)),
        "b": lambda limit: mu / limit,
        "model": theory.SparseLaplace,
        "D_star": theory.constant_collinearity,
    },
    checks=common.attach_cross_checks(
        [
            corollary_checks.build_proof(collinearity.prove_corollary_14, growth.claim),
            Symbolic(
                "With x = ru and y = r(1 − u), the integrand separates",
                r * (y - x) * (x * y) ** (s - 1) * exp(-x - y),
                "==",
                radial * diff(angular, u),
                names=("integrand", "product of the two factors"),
                over={"s": Integer(1), "r": Real(0), "u": Real(0, half)},
            ),
            Symbolic(
                "The two factors integrate to the closed form",
                lambda: 2 * integrate(radial, (r, 0, oo)) * angular.subs(u, half) / gamma(s) ** 2,
                "==",
                "J",
                names=("integral", "J"),
                over={"s": Integer(1)},
            ),
            Symbolic(
                "At s = 1 the boundary is the Gaussian one",
                lambda J: J.subs(s, 1),
                "==",
                1,
                names=("J at s = 1", "1"),
            ),
            Symbolic(
                "J² / s increases with s",
                lambda J, s: expand_func(J.subs(s, s + 1) / J) ** 2 * s / (s + 1),
                ">",
                1,
                names=("ratio of consecutive values", "1"),
                over={"s": Integer(1)},
            ),
        ],
        corollary_checks.build_condition_check(SL),
        Equality(
            "The printed integral, numerically",
            {"closed form": "J", "integral": integrate_printed_formula},
            cases=grid(s=[1, 2, 7]),
        ),
        Equality(
            "Two routes to b",
            corollary_checks.TWO_ROUTES,
            over={"K": Integer(2, 10), "s": Integer(1, K - 1), "mu": Real(0.01, 0.99)},
            budget=6,
        ),
        common.build_objective_boundary("mu", "limit", cases=grid(K=[6], s=[2, 5])),
        Expectation(
            "J is the mean size of a sum of s Laplace variables",
            "J",
            lambda s, draws, rng: abs(sample(theory.SparseLaplace(s, s), draws, rng=rng).sum(axis=1)),
            cases=grid(s=[2, 5]),
        ),
        corollary_checks.SPARSE_SAMPLE_BOUNDARY,
    ),
    mutants=[
        Mutant("the Gaussian boundary", J=sqrt(s)),
        Mutant("integral without its factor 2", J=lambda J: J / 2),
        Mutant("boundary 5% higher", limit=lambda limit: 1.05 * limit),
    ],
)
