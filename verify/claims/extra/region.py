"""How conservative the region of WWY's Theorem 5 is, in the paper's own two-dimensional example."""

import numpy as np

import theory
from verify import Claim, Inequality, Mutant, Real
from verify.claims.shared.common import compute_secant_slope
from verify.claims.wwy.theorem_5 import example_model, rotate_atoms

IDENTITY = np.eye(2)


def compute_polar_slope(distance: float, direction: float) -> theory.Bracket:
    """Return the secant slope from I to where the atoms have moved by distance × (cos, sin)(direction)."""
    chords = distance * np.array([np.cos(direction), np.sin(direction)])
    return compute_secant_slope(example_model, rotate_atoms(*2 * np.arcsin(chords / 2)), IDENTITY)


claim = Claim(
    "extra.region",
    "Theorem 5's radius is conservative by a factor of 33 in the two-dimensional example",
    source="Beyond the papers",
    statement=r"""In the example of WWY's section 3.2, Theorem 5 gives the radius $0.029$. In fact
        $L(D) > L(I)$ whenever $0 < \|D - I\|_F \le 0.949$, and a rotation at the distance $0.951$ is better
        than $I$.""",
    terms={
        "inner_radius": 0.949,
        "outer_radius": 0.951,
        "radius": lambda: theory.identifiability(example_model, IDENTITY).radius,
        "factor": lambda inner_radius, radius: round(inner_radius / radius),
    },
    checks=[
        Inequality(
            "No better dictionary inside",
            lambda inner_radius, fraction, direction: compute_polar_slope(inner_radius * fraction, direction),
            ">",
            0,
            names=("slope", "0"),
            over={"fraction": Real(0.01, 1), "direction": Real(-np.pi, np.pi)},
            cases=[{"fraction": 1, "direction": np.pi / 4}],
            budget=300,
        ),
        Inequality(
            "A better one just outside",
            lambda outer_radius: compute_polar_slope(outer_radius, np.pi / 4),
            "<",
            0,
            names=("slope", "0"),
        ),
        Inequality("The ratio of the radii", "factor", "==", 33),
    ],
    mutants=[Mutant("safe to 0.951", inner_radius=0.951), Mutant("better at 0.949", outer_radius=0.949)],
)
