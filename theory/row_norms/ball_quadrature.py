"""The gradient of E|w · α| by quadrature in ball arithmetic, with a proven bound on the rule's error.

For y = w · α + ε Z, the integrand of g_j is F(t) = E[a_j sin(t y) | j in S]. It is analytic in a sector,
which bounds the error of the trapezoid rule in log t. docs/mathematics.md derives each of these bounds.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import flint
import numpy as np

from theory.core.arrays import Array, Indices
from theory.core.balls import set_working_digits, to_ball, to_balls
from theory.supports.base import Support

SECTOR_ANGLE = 0.75
"""The bounds on a law hold for |arg t| <= SECTOR_ANGLE, just inside the sector where exp(-t²/2) decays."""
MAX_SQUARINGS = 24
"""Squaring a ball doubles its relative radius, so an exponential is recomputed after this many."""
MAX_CHUNK_SIZE = 50_000
"""The maximum number of balls in one call of the support's kernel."""


class BallLaw(NamedTuple):
    """A law of amplitudes with E|a|^n <= n! for every n, with the bounds that ball arithmetic needs.

    `evaluate(v, t, period)` is φ and -φ' at every product of a v and a t; if the law is `symmetric`, -φ' is
    divided by that product. The nodes t grow by √2 every `period` columns, unless that is 0.

    In the sector, |φ| <= `max_phi` and |φ'| <= `max_slope`. `tail(u)` bounds the sum of step × |φ'| over the
    nodes beyond u, and is below δ from about `cutoff(δ)` on. `cost` is multiplications per value.
    """

    evaluate: Callable[[Array, Array, int], tuple[Array, Array]]
    symmetric: bool
    max_phi: int
    max_slope: int
    tail: Callable[[Any], Any]
    cutoff: Callable[[float], float]
    cost: int


def _evaluate_gaussian(v: Array, t: Array, period: int) -> tuple[Array, Array]:
    period = period or len(t)
    x = np.empty((len(v), len(t)), dtype=object)
    x[:, :period] = np.exp((v * v / -2)[:, None] * (t[:period] * t[:period]))
    for start in range(period, len(t), period):
        previous = x[:, start - period : min(start, len(t) - period)]
        x[:, start : start + period] = previous * previous
    return x, x


def _evaluate_laplace(v: Array, t: Array, period: int) -> tuple[Array, Array]:
    x = to_ball(1) / (to_ball(1) + (v * v)[:, None] * (t * t))
    return x, x * (x + x)


def _evaluate_half_normal(v: Array, t: Array, period: int) -> tuple[Array, Array]:
    mean = (2 / flint.arb.pi()).sqrt()

    def evaluate_point(u: Any) -> tuple[Any, Any]:
        exponent = u * u / -2
        phi = flint.acb(exponent.exp(), mean * u * exponent.hypgeom_1f1(1, 1.5))
        return phi, u * phi - flint.acb(0, mean)

    x, y = np.frompyfunc(evaluate_point, 1, 2)(v[:, None] * t)
    return x, y


def _bound_gaussian_tail(u: Any) -> Any:
    return (u * u / -2).exp() if u >= 1 else flint.arb.pos_inf()


GAUSSIAN = BallLaw(
    _evaluate_gaussian, True, 1, 3, _bound_gaussian_tail, lambda x: math.sqrt(-2 * math.log(x)), 1
)
LAPLACE = BallLaw(_evaluate_laplace, True, 1, 2, lambda u: 1 / u**3, lambda x: x ** (-1 / 3), 6)
HALF_NORMAL = BallLaw(_evaluate_half_normal, False, 3, 6, lambda u: 2 / u**2, lambda x: (x / 2) ** -0.5, 60)


@lru_cache(maxsize=64)
def _build_interpolation_rule(count: int, period: int, digits: int) -> tuple[Array, Array]:
    """Return nodes and weights that replace all the nodes with t <= 1, by interpolating F / t in t²."""
    with set_working_digits(digits + 2 * count):  # the coefficients of the polynomials cancel
        step = to_ball(2).log() / (2 * period)
        squares = [(1 + flint.arb.cos_pi_fmpq(flint.fmpq(2 * i + 1, 2 * count))) / 2 for i in range(count)]
        moments = [step / (1 - (-(2 * r + 1) * step).exp()) for r in range(count)]
        nodal = flint.arb_poly.from_roots(squares)
        # Lagrange's weight at y_i is the integral of nodal(y) / (y - y_i), divided by nodal'(y_i).
        integral = flint.arb_poly((nodal * flint.arb_poly(moments[::-1])).coeffs()[count:])
        derivative, t = nodal.derivative(), np.sqrt(np.array(squares))
        return t, np.array([integral(y) / derivative(y) for y in squares]) / t


class _Rule(NamedTuple):
    """The nodes `start` × 2^(k / (2 period)) for 0 < k <= node_count, and `interpolated_count` below them."""

    start: Any
    period: int
    node_count: int
    interpolated_count: int
    error: Array


def _build_rule(
    law: BallLaw, support: Support, v: Array, active: Indices, noise: Any, tolerance: float
) -> _Rule:
    """Build a rule for each F_j, with an error bound near `tolerance`. `noise` is ε > 0."""
    sizes, budget, pi = np.abs(v), tolerance / 4, flint.arb.pi()
    bandwidth = (sum(sorted(size.upper() for size in sizes)[-support.sizes[-1] :]) + noise).upper()
    max_product: Any = 1
    if law.max_phi > 1:
        products = support.compute_leave_one_out(to_balls(np.full((len(v), 1), law.max_phi)), active, to_ball)
        max_product = max(product.upper() for product in products.ravel())
    length = (2 * bandwidth / noise / to_ball(2 * SECTOR_ANGLE).cos().sqrt()).log() + 1
    mass = 2 * (2 + law.max_slope * max_product * length)
    period = math.ceil(math.log(2) * float((mass / budget).log()) / (4 * math.pi * SECTOR_ANGLE))
    step, start = to_ball(2).log() / (2 * period), 1 / (4 * bandwidth)
    aliasing = mass / (2 * pi * SECTOR_ANGLE / step).expm1()

    interpolated_count = math.ceil(math.log(200 / budget) / math.log(64))
    interpolation_error = (interpolated_count + 1) * (1 + step) / to_ball(64) ** interpolated_count

    noise_cutoff, min_size = math.sqrt(-2 * math.log(budget)) / float(noise), min(map(float, sizes))
    end = min(noise_cutoff, law.cutoff(budget) / min_size if min_size else math.inf)
    node_count = max(math.ceil(math.log(end / float(start)) / float(step)), 1)
    max_t = start * (step * node_count).exp()
    noise_tail = ((noise * max_t) ** 2 / -2).exp() / (noise * max_t) ** 2
    tails = [min(noise_tail.upper(), law.tail(x * max_t).upper()) if x > 0 else noise_tail for x in sizes]
    error = aliasing + interpolation_error + np.array(tails)
    return _Rule(start, period, node_count, interpolated_count, error)


def enclose_gradient(law: BallLaw, support: Support, v: Array, noise: Any, tolerance: float) -> Array:
    """Enclose the gradient of E|v · α + noise Z| in balls with radii near `tolerance` × P(j in S)."""
    active = np.flatnonzero([not (law.symmetric and x.is_zero()) for x in v])
    g, v = to_balls(np.zeros(support.m)), v[active]
    rule = _build_rule(law, support, v, active, noise, tolerance)
    step, per_node = to_ball(2).log() / (2 * rule.period), len(v) * min(len(v), support.kernel_width)
    chunk_size = min(max(MAX_CHUNK_SIZE // per_node, 1), MAX_SQUARINGS * rule.period)

    def sum_integrand(nodes: Array, weights: Array, period: int) -> Any:
        total = 0
        for chunk in (slice(start, start + chunk_size) for start in range(0, len(nodes), chunk_size)):
            t = nodes[chunk] * rule.start
            x, y = law.evaluate(v, t, period)
            smoothed = weights[chunk] * np.exp(noise * noise / -2 * t * t)
            values = y * support.compute_leave_one_out(x, active, to_ball)
            total += values @ (smoothed * t if law.symmetric else smoothed)
        return total

    nodes = np.exp(step * np.arange(1, rule.node_count + 1).astype(object))
    total = sum_integrand(*_build_interpolation_rule(rule.interpolated_count, rule.period, flint.ctx.dps), 0)
    total += sum_integrand(nodes, np.full(rule.node_count, step), rule.period)
    total = total * v if law.symmetric else np.array([entry.real for entry in total])
    inclusion = to_balls([support.get_inclusion(j) for j in active.tolist()])
    g[active] = (total + rule.error * flint.arb(0, 1)) * inclusion * (2 / flint.arb.pi())
    return g
