"""How many false inequalities the search misses, beside Hypothesis and differential evolution.

python benchmarks/search.py [development|held-out] [method ...]
"""

import sys
from contextlib import suppress
from functools import partial

import hypothesis
import numpy as np
import scipy
from hypothesis import strategies
from hypothesis.extra.numpy import arrays
from search_cases import DEVELOPMENT, HELD_OUT
from timing import print_table

from verify import Claim, Inequality, Integer, Matrix, Real, Vector, run_claim

MAX_EVALUATIONS = 2000
SEED_COUNTS = {"sharpmin": 3, "Hypothesis": 1, "DE-15": 3, "DE-50": 3}
"""The number of seeds. A run of Hypothesis takes some thirty times as long as the others."""
DIMENSIONS = {"vector": 1, "matrix": 2}


class SearchFinished(BaseException):
    """The objective has found a counterexample, or has used up its evaluations."""


class Objective:
    """The sides of a problem, with a count of their evaluations. It stops every method by the same rule."""

    def __init__(self, problem):
        self.problem, self.evaluation_count, self.has_counterexample = problem, 0, False

    def evaluate_sides(self, values):
        self.evaluation_count += 1
        with np.errstate(all="ignore"):
            left, right = (float(side) for side in self.problem.sides(**values))
        if not np.isfinite([left, right]).all():
            left, right = 0.0, 1.0
        self.has_counterexample = left - right > 1e-7 * max(abs(left), abs(right))
        if self.has_counterexample or self.evaluation_count >= MAX_EVALUATIONS:
            raise SearchFinished
        return left, right

    def compute_score(self, values):
        """Return the score that the other methods maximize. Like sharpmin's, it is scale-invariant."""
        left, right = self.evaluate_sides(values)
        if left * right > 0:
            return float(np.sign(left) * (np.log(abs(left)) - np.log(abs(right))))
        return -1000.0 if left == right else -100 - np.log1p(right - left)


def run_sharpmin(objective, seed):
    kinds = {"integer": Integer, "real": Real}
    kinds |= {"vector": lambda *ends: Vector("n", *ends), "matrix": lambda *ends: Matrix("n", "n", *ends)}
    over = {name: kinds[kind](low, high) for name, (kind, low, high) in objective.problem.variables.items()}

    def evaluate_sides(n=None, z=None, w=None, A=None, B=None, p=None, q=None, x=None, y=None):
        values = {"n": n, "z": z, "w": w, "A": A, "B": B, "p": p, "q": q, "x": x, "y": y}
        return objective.evaluate_sides({name: values[name] for name in over})

    check = Inequality("search", lambda sides: sides[0], "<=", lambda sides: sides[1], over=over)
    run_claim(Claim("benchmark", "benchmark", terms={"sides": evaluate_sides}, checks=[check]), seed=seed)


def run_hypothesis(objective, seed):
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=MAX_EVALUATIONS,
        database=None,
        deadline=None,
        phases=["generate", "target"],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.data())
    def run_search(data):
        values = {}
        for name, (kind, low, high) in objective.problem.variables.items():
            if kind == "integer":
                strategy = strategies.integers(low, high)
            elif kind == "real":
                strategy = strategies.floats(low, high, exclude_min=True, exclude_max=True)
            else:
                entries = strategies.floats(low, high, allow_subnormal=False)
                strategy = arrays(float, (values["n"],) * DIMENSIONS[kind], elements=entries)
            values[name] = data.draw(strategy)
            if kind in DIMENSIONS and 0 < np.abs(values[name]).max() < 1e-30:
                values[name] = 0 * values[name]  # an underflow would count as a counterexample
        hypothesis.target(objective.compute_score(values))

    run_search()


def run_differential_evolution(objective, seed, population_size):
    """Allocate arrays at their largest size and crop them to n. Restart a run that converges."""
    variables, rng = objective.problem.variables, np.random.default_rng(seed)
    max_size = int(variables["n"].high) if "n" in variables else 1
    shapes = [(max_size,) * DIMENSIONS.get(kind, 0) for kind, _, _ in variables.values()]
    sizes = [int(np.prod(shape)) for shape in shapes]
    ends = [
        (low - 0.499, high + 0.499) if kind == "integer" else (low, high)
        for kind, low, high in variables.values()
    ]
    bounds = np.repeat(ends, sizes, axis=0)

    def compute_loss(flat):
        values, parts = {}, np.split(flat, np.cumsum(sizes)[:-1])
        for (name, (kind, _, _)), part, shape in zip(variables.items(), parts, shapes, strict=True):
            crop = (slice(values.get("n")),) * len(shape)
            values[name] = round(part[0]) if kind == "integer" else part.reshape(shape)[crop]
        return -objective.compute_score(values)

    while True:
        initial_population = rng.uniform(*bounds.T, (population_size, len(bounds)))
        generations = 2 * MAX_EVALUATIONS // (3 * population_size)  # the rest is for its L-BFGS-B polish
        scipy.optimize.differential_evolution(
            compute_loss, bounds, init=initial_population, maxiter=generations, tol=1e-6, rng=rng
        )


METHODS = {"sharpmin": run_sharpmin, "Hypothesis": run_hypothesis}
METHODS |= {f"DE-{n}": partial(run_differential_evolution, population_size=n) for n in (15, 50)}


def count_misses(problem, method):
    miss_count = 0
    for seed in range(SEED_COUNTS[method]):
        objective = Objective(problem)
        with suppress(SearchFinished):
            METHODS[method](objective, seed)
        miss_count += not objective.has_counterexample
    return miss_count


def iter_table_rows(problems, methods):
    totals = np.zeros(len(methods), int)
    for problem in problems:
        left, right = problem.sides(**problem.counterexample)
        assert left > right, f"{problem.name}: its counterexample has {left} <= {right}"
        miss_count = [count_misses(problem, method) for method in methods]
        totals += miss_count
        yield [problem.name, *miss_count]
    runs = [len(problems) * SEED_COUNTS[method] for method in methods]
    yield ["**all**", *(f"{total} of {n} ({total / n:.0%})" for total, n in zip(totals, runs, strict=True))]


if __name__ == "__main__":
    sets = {"development": DEVELOPMENT, "held-out": HELD_OUT}
    methods = [name for name in METHODS if name in sys.argv] or list(METHODS)
    for name in [name for name in sets if name in sys.argv] or sets:
        print_table([f"{name}: the false claim", *methods], iter_table_rows(sets[name], methods))
