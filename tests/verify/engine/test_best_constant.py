"""`best_constant`, against constants that are known in closed form."""

import math

import numpy as np
import pytest
from numpy.linalg import norm

from theory import InputError
from verify import Integer, Real, Vector, best_constant

VECTORS = {"K": Integer(2, 4), "z": Vector("K")}


def two_norm(z):
    return norm(z)


def test_wirtinger_constant_is_found_at_each_size():
    def difference_norm(z):
        return norm(np.diff(np.r_[0, z, 0]))

    over = {"K": Integer(1), "z": Vector("K")}
    best = best_constant(two_norm, difference_norm, over=over, along={"K": [3, 9]}, budget=450)
    for K, constant in best.along.items():
        assert constant.value == pytest.approx(1 / (2 * np.sin(np.pi / (2 * K + 2))), rel=1e-6)
        z = constant.instance["z"]
        assert two_norm(z) / difference_norm(z) == pytest.approx(constant.value)
    assert (best.instance["K"], float(best)) == (9, best.along[9].value)


@pytest.mark.parametrize("library", [np, math])
def test_rounding_does_not_increase_constant(library):
    best = best_constant(lambda x: 1 - library.cos(x), lambda x: x**2, over={"x": Real(0, 1)}, budget=600)
    assert best.value == pytest.approx(0.5, rel=1e-4)
    assert best.value < 0.5 * (1 + 1e-5)


def test_search_respects_hypothesis_and_is_reproducible():
    def run_search():
        return best_constant(lambda z: norm(z, 1), two_norm, over=VECTORS, given=lambda K: K < 4, budget=150)

    assert run_search().value == run_search().value == pytest.approx(3**0.5)


def test_constant_is_infinite_if_right_side_vanishes():
    assert best_constant(two_norm, lambda z: abs(z[0]), over=VECTORS, budget=150).value == math.inf


@pytest.mark.parametrize(
    "options",
    [{"along": "z"}, {"along": "n"}, {"along": "K", "over": VECTORS | {"K": Integer(1)}}, {"given": False}],
)
def test_invalid_options_raise_input_error(options):
    with pytest.raises(InputError):
        best_constant(two_norm, two_norm, **{"over": VECTORS, "budget": 9} | options)
