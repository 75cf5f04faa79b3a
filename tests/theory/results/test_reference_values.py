"""Reference values computed independently, by enumerating supports at 60 digits or with a cone solver."""

import mpmath
import numpy as np
import pytest

import theory

SMALL_VECTORS = [
    (["1", "2", "3"], {"s": 2}, "3.1446132912374306622618974475337"),
    (["1/2", "-2/5", "3/10", "1/5", "1/10"], {"s": 3}, "0.58509399040442803102651614658595"),
    (["5", "4", "4", "3", "-2", "1", "1"], {"s": 4}, "6.4988756770935731093263742962008"),
    (["1", "1/10", "1/10", "0.01"], {"s": 2}, "1.0"),
    (["1", "2", "3"], {"p": "1/2"}, "3.0775776349164638696731702738716"),
    (["1/2", "-2/5", "3/10", "1/5", "1/10"], {"p": "3/10"}, "0.50928034066718850217603967628455"),
    (["1/2", "1/10"], {"p": "9/10"}, "0.50274073167911193264412593539648"),
    (["1/2", "1/10"], {"p": "1/2"}, "0.5"),
]
LARGE_VECTORS = [
    (99, {"s": 10}, 2.261435664),
    (255, {"s": 16}, 2.839341776),
    (999, {"s": 50}, 5.006107227),
    (99, {"p": 0.02}, 1.196170106),
    (999, {"p": 0.05}, 5.015707228),
]
M = [[1, 0.3, -0.2, 0.1], [0.3, 1, 0.25, 0], [-0.2, 0.25, 1, -0.15], [0.1, 0, -0.15, 1]]
UNEQUAL_MODELS = [
    (
        np.eye(4),
        [
            [0, -0.07180961, 0.07978846, -0.05585192],
            [-0.02393654, 0, -0.09973557, 0],
            [0.01595769, -0.05984134, 0, 0.08377788],
            [-0.00797885, 0, 0.05984134, 0],
        ],
        [0.333333, 0.428571, 0.502632, 0.502747],
    ),
    (
        [[1, 0.5, 0, 0], [0.5, 4, -1, 0], [0, -1, 1, 0.2], [0, 0, 0.2, 0.25]],
        [
            [0, -0.13165095, 0.07978846, -0.02792596],
            [-0.0179524, 0, -0.15957691, 0],
            [0.01595769, -0.23936537, 0, 0.09774086],
            [-0.00797885, 0, 0.17154518, 0],
        ],
        [0.305556, 0.571871, 1.000431, 1.433333],
    ),
]


@pytest.mark.parametrize("options", [{}, {"method": "quadrature"}, {"method": "cone"}, {"rigorous": True}])
@pytest.mark.parametrize(("z", "law", "value"), SMALL_VECTORS)
def test_small_vectors_to_nine_digits(z, law, value, options):
    bracket = theory.group_dual_norm(z, **law, **options)
    assert float(value) in bracket
    assert bracket.relative_width <= 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "quadrature"])
@pytest.mark.parametrize(("z", "law", "value"), SMALL_VECTORS)
def test_small_vectors_to_thirty_digits(z, law, value, method):
    bracket = theory.group_dual_norm(z, **law, digits=32, method=method)
    assert isinstance(bracket.value, mpmath.mpf)
    assert bracket.relative_width <= 1e-32
    with mpmath.workdps(50):
        assert abs(bracket.value / mpmath.mpf(value) - 1) < 1e-30


@pytest.mark.parametrize(("m", "law", "value"), LARGE_VECTORS)
def test_large_vectors(m, law, value):
    bracket = theory.group_dual_norm(np.sin(np.arange(1, m + 1)), **law)
    assert bracket.value == pytest.approx(value, rel=1e-9)
    assert bracket.relative_width <= 1e-9


@pytest.mark.parametrize(("cov", "B", "row_norms"), UNEQUAL_MODELS)
def test_unequal_probabilities_and_covariances(cov, B, row_norms):
    model = theory.BernoulliType(4, [0.1, 0.3, 0.5, 0.7], theory.Gaussian(cov))
    assert theory.bias(model, M) == pytest.approx(np.array(B), abs=1e-8)
    margins = theory.atom_margins(model, gram=M, rtol=1e-9)
    assert [1 - margin.value for margin in margins] == pytest.approx(row_norms, abs=1e-6)
    for options in ({}, {"method": "cone"}, {"digits": 20}):
        assert float(theory.dual_norm(model, B, **options)) == pytest.approx(max(row_norms), abs=1e-6)
    assert theory.identifiability(model, gram=M).worst_atom == 3
