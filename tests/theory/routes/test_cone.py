"""The cone route has its own reduction to rows, so it can check the one that the other routes share."""

import numpy as np
import pytest

import theory
from theory import BernoulliGaussian, SparseGaussian
from theory.supports.bernoulli import BernoulliSupport
from theory.supports.uniform import UniformSupport

FAULTS = [
    (SparseGaussian, 3, lambda self, k: UniformSupport(self.m - 1, self.s - 1)),
    (BernoulliGaussian, "2/5", lambda self, k: BernoulliSupport(self.m - 1, (self.p[0] / 2,))),
]


@pytest.mark.parametrize("function", [theory.dual_norm, theory.seminorm])
@pytest.mark.parametrize(("family", "sparsity", "fault"), FAULTS)
def test_cone_route_ignores_faulty_conditional_law(monkeypatch, function, family, sparsity, fault):
    def compute_value(method):
        return function(family(5, sparsity), np.ones((5, 5)), method=method, rtol=1e-6).value

    expected = compute_value("closed_form")
    monkeypatch.setattr(type(family(5, sparsity).support), "condition_on_absent", fault)
    assert compute_value("cone") == pytest.approx(expected, rel=1e-6)
    assert compute_value("quadrature") != pytest.approx(expected, rel=0.05)
