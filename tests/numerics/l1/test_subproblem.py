"""The problem in one row of inv(D), against a cone program and against the objective itself."""

import cvxpy as cp
import numpy as np
import pytest

from numerics import objective
from numerics.l1.subproblem import compute_row_scales, solve_row_subproblem, update_row


def make_instance(seed):
    """Draw coefficients with exact zeros, so that the start is a kink. Every third seed adds noise."""
    rng = np.random.default_rng(seed)
    K, n = rng.integers(2, 8), rng.choice([3, 20, 150])
    beta = rng.normal(size=(n, K)) * (rng.random((n, K)) < rng.uniform(0.3, 0.9))
    beta += 0.01 * rng.normal(size=(n, K)) * (seed % 3 == 0)
    D = np.eye(K) + rng.uniform(0, 1) * rng.normal(size=(K, K))
    D /= np.linalg.norm(D, axis=0)
    k = rng.integers(K)
    return beta, k, np.clip(D[:, k] @ D, -1, 1), D


def build_objective(beta, k, m, w):
    """Build the function of Proposition 10, for numbers or for a cvxpy variable."""
    others = [h for h in range(len(m)) if h != k]
    lengths = [cp.norm(cp.hstack([w[h] - m[h], np.sqrt(1 - m[h] ** 2)])) for h in others]
    return cp.norm1(beta @ w) + cp.hstack(lengths) @ np.abs(beta).sum(axis=0)[others]


def solve_with_cvxpy(beta, k, m):
    w = cp.Variable(len(m))
    return cp.Problem(cp.Minimize(build_objective(beta, k, m, w)), [w[k] == 1]).solve(solver="CLARABEL")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_minimum_matches_cone_program(seed):
    beta, k, m, _ = make_instance(seed)
    w = solve_row_subproblem(beta, k, m)
    assert w[k] == 1
    expected = solve_with_cvxpy(beta, k, m)
    assert build_objective(beta, k, m, w).value == pytest.approx(expected, rel=1e-7, abs=1e-7)


def test_unit_correlations_match_linear_program():
    beta, m = np.random.default_rng(0).normal(size=(30, 4)), np.array([1.0, -1, 1, 0.5])
    value = build_objective(beta, 0, m, solve_row_subproblem(beta, 0, m)).value
    assert value == pytest.approx(solve_with_cvxpy(beta, 0, m), rel=1e-7)


@pytest.mark.parametrize("m", [0.1, 0.33, 0.3334, 0.4, 0.9])
def test_solution_leaves_kink_iff_objective_decreases(m):
    """Here f(v) = 3 + |v| + 3 sqrt((v - m)² + 1 - m²) near 0, so 0 is the minimiser up to m = 1/3."""
    beta = np.array([[1.0, 0], [0, 1], [1, 1], [-1, 1]])
    expected = max(m - np.sqrt((1 - m * m) / 8), 0)
    w = solve_row_subproblem(beta, 0, np.array([1, m]))
    assert w[1] == pytest.approx(expected, abs=1e-6 * (expected > 0))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_solution_is_scale_invariant(scale):
    beta, k, m, _ = make_instance(3)
    expected = solve_row_subproblem(beta, k, m)
    np.testing.assert_allclose(solve_row_subproblem(scale * beta, k, m), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_row_update_matches_proposition_11_and_subproblem_value(seed):
    beta, k, m, D = make_instance(seed)
    w = np.random.default_rng(seed).normal(size=len(m))
    w[k] = 1
    updated, Q = update_row(D, k, w), np.linalg.inv(D)
    Q[k] = w @ Q
    Q *= compute_row_scales(w, k, m)[:, None]
    np.testing.assert_allclose(Q @ updated, np.eye(len(m)), atol=1e-10)
    assert len(beta) * objective(updated, beta @ D.T) == pytest.approx(build_objective(beta, k, m, w).value)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("rtol", [1e-5, 1e-12])
def test_subsampled_hessian_reaches_same_minimum(noise, rtol):
    """At this n the Hessian is subsampled. One atom is rare, and the lengths span four decades."""
    rng = np.random.default_rng(1)
    beta = rng.normal(size=(1500, 5)) * (rng.random((1500, 5)) < [0.6, 0.6, 0.6, 0.6, 0.005])
    beta = rng.normal(beta, noise) * 10 ** rng.uniform(-2, 2, (1500, 1))
    m = np.array([1, 0.7, -0.6, 0.1, 0.9])
    value = build_objective(beta, 0, m, solve_row_subproblem(beta, 0, m, rtol=rtol)).value
    assert value == pytest.approx(solve_with_cvxpy(beta, 0, m), rel=max(3 * rtol, 1e-7))
