"""Every range yields only its members, in floats and exact numbers, and a search accepts a custom range."""

import json

import numpy as np
import pytest
import sympy
from numpy.linalg import norm

from theory import InputError
from verify import (
    Claim,
    Frame,
    Inequality,
    Integer,
    Matrix,
    Orthogonal,
    PositiveSemidefinite,
    Range,
    Real,
    Simplex,
    Sphere,
    Subset,
    Vector,
    run_claim,
)
from verify.arithmetic.variables import to_exact
from verify.engine.scope import Scope
from verify.serialize import to_json


def run_check(check, **options):
    return run_claim(Claim("test", "test", checks=[check]), **options).checks[0]


def compute_coherence(A):
    return abs(np.triu(A.T @ A, 1)).max()


MEMBERSHIP_TESTS = [
    (Sphere("K"), lambda K, v: v.shape == (K,) and np.isclose(norm(v), 1)),
    (Simplex("K"), lambda K, v: v.shape == (K,) and v.min() >= 0 and np.isclose(v.sum(), 1)),
    (Subset("K"), lambda K, v: v.tolist() == sorted(set(v) & set(range(K)))),
    (Subset("K", 2), lambda K, v: len(set(np.arange(K)[v])) == len(v) == 2),
    (Orthogonal("K"), lambda K, v: np.allclose(v @ v.T, np.eye(K))),
    (Orthogonal("K", 2), lambda K, v: v.shape == (K, 2) and np.allclose(v.T @ v, np.eye(2))),
    (PositiveSemidefinite("K"), lambda K, v: np.allclose(v, v.T) and np.linalg.eigvalsh(v)[0] > -1e-12),
    (PositiveSemidefinite("K", 1), lambda K, v: v.shape == (K, K) and np.linalg.matrix_rank(v) <= 1),
    (
        Frame("K", 7, 0.5),
        lambda K, v: np.allclose(norm(v, axis=0), np.ones(7)) and compute_coherence(v) < 0.5 + 1e-12,
    ),
    (Vector("K", 2, 3), lambda K, v: 2 <= v.min() <= v.max() <= 3),
    (Matrix("K", 2, -5, 1), lambda K, v: v.shape == (K, 2) and -5 <= v.min() <= v.max() <= 1),
    (Real("K"), lambda K, v: K < v < np.inf),
    (Real(-1, lambda K: 1 / K), lambda K, v: -1 < v < 1 / K),
    (Integer(high="K"), lambda K, v: isinstance(v, int) and v <= K),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "is_member"), MEMBERSHIP_TESTS, ids=[values.declared() for values, _ in MEMBERSHIP_TESTS]
)
def test_search_stays_in_range(values, is_member):
    flags = []

    def record_membership(K, v):
        if np.asarray(v).dtype != object:  # not the recheck in interval arithmetic
            flags.append(bool(is_member(K, v)))
        return 3 + np.sin(np.sum(v) + K)

    over = {"K": Integer(1, 6), "v": values}
    result = run_check(Inequality("member", record_membership, "<=", 5, over=over, budget=120))
    assert (result.verdict, set(flags), len(flags) > 30) == ("pass", {True}, True), result.summary


@pytest.mark.parametrize(
    ("values", "identity"),
    [
        (Sphere(3), lambda v: [v @ v - 1]),
        (Simplex(3), lambda v: [v.sum() - 1]),
        (Orthogonal(3), lambda v: (v.T @ v - np.eye(3, dtype=int)).flat),
        (Frame(2, 3), lambda v: (v * v).sum(axis=0) - 1),
    ],
)
def test_exact_values_satisfy_constraint(values, identity):
    resolved = values.at(Scope([]))
    raw = resolved.fit(resolved.draw(np.random.default_rng(1)).round(1))
    assert {sympy.simplify(entry) for entry in identity(resolved.value(raw, to_exact))} == {0}


@pytest.mark.slow
def test_frame_reaches_low_coherence():
    """Two orthonormal bases of dimension 16 have 1/4, which no random frame comes near."""
    over = {"A": Frame(16, 32, coherence=0.25)}
    assert run_check(Inequality("met", compute_coherence, "<=", 0.25, over=over, budget=9)).verdict == "pass"
    infeasible = {"A": Frame(2, 3, coherence=0.4)}
    result = run_check(Inequality("none", compute_coherence, "<=", 1, over=infeasible, budget=3))
    assert result.verdict == "inconclusive"


def test_subset_counterexample_replays_from_json():
    over = {"K": Integer(1, 9), "S": Subset("K"), "v": Simplex("K")}
    check = Inequality("mass", lambda S, v: v[S].sum(), "<=", lambda S, K: len(S) / K, over=over)
    original = run_check(check).counterexample
    assert (original.values["K"], len(original.values["S"])) == (2, 1)
    replayed = run_check(check, seed=1, replay={"mass": json.loads(to_json(original.point))})
    assert replayed.counterexample.values == original.values


class UnitVectors(Range):
    """A minimal subclass, with only `at` and `draw`."""

    def __init__(self, length):
        self.length = length

    def at(self, scope):
        return UnitVectors(scope.of(self.length))

    def draw(self, rng):
        z = rng.standard_normal(self.length)
        return z / norm(z)


def test_search_supports_minimal_range_subclass():
    def check_bound(left, bound):
        over = {"K": Integer(2, 5), "z": UnitVectors("K")}
        return run_check(Inequality("custom", left, "<=", bound, over=over, budget=90))

    # Its vectors are rounded, so in exact arithmetic half of them are longer than 1.
    assert check_bound(lambda z: z @ z - 1, 0).verdict == "pass"
    assert check_bound(lambda z, K: z @ z + len(z) - K, 1).verdict == "pass"
    assert check_bound(lambda z: abs(z).sum(), 1.9).verdict == "fail"


def test_array_range_rejects_infinite_end():
    with pytest.raises(InputError, match="finite ends"):
        Vector(3, 0, np.inf)
