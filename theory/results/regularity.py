"""The regularity constant: the largest c with |||A||| >= c ||A||_F for every A with zero diagonal."""

import heapq

import numpy as np
import scipy

from theory.core.accuracy import Request
from theory.core.arrays import Floats
from theory.core.bracket import Bracket
from theory.core.entries import to_sympy
from theory.core.ordering import find_max_index
from theory.models.model import Model, validate_model
from theory.routes.rows import build_one_row_matrix
from theory.row_norms.base import Norm

MAX_OPTIMIZED_SIZE = 40
"""The maximum K at which the witness is improved by an optimiser."""


def _compute_row_floors(model: Model) -> Floats:
    """Compute P(α_k = 0) min_j P(j in S) floor_j for each distinct row k; E ||w[S]|| is concave in w²."""
    norms = enumerate(model.given_zero(k).norm for k in range(model.distinct_row_count))
    return np.array([model.absence[k] * (norm.support.inclusion * norm.floor).min() for k, norm in norms])


def compute_regularity_floor(model: Model) -> float:
    """Return a proven lower bound on the regularity constant; the constant itself where that is known."""
    return float(_compute_row_floors(model).min()) * (1 - 1e-14)


def _minimize_on_sphere(norm: Norm, use_optimizer: bool) -> tuple[float, Floats]:
    """Return an upper bound on f(w), and w, for a unit w at which f is small."""

    def evaluate_objective(v: Floats) -> tuple[float, Floats]:
        w = v / np.linalg.norm(v)
        g = norm.compute_gradient(w, 1e-4 * norm.unit_values.min(), 1e-5).g
        return float(g @ w), (g - (g @ w) * w) / np.linalg.norm(v)

    m, order = norm.support.m, np.argsort(norm.unit_values)
    starts = np.zeros((4, m))
    starts[:3, order[0]] = 1
    starts[1:3, order[1]] = -1, 1
    starts[3] = (-1.0) ** np.arange(m)
    candidates = list(starts)
    if use_optimizer:
        for v in starts[1:] + 0.01 * np.sin(1 + np.arange(m)):  # perturbed off the symmetric saddle points
            result = scipy.optimize.minimize(evaluate_objective, v, jac=True, options={"maxiter": 30})
            candidates.append(result.x)
    units = [v / np.linalg.norm(v) for v in candidates]
    return min(((norm.enclose_value(w, 1e-8)[1], w) for w in units), key=lambda pair: pair[0])


def _minimize_over_single_entries(model: Model) -> Bracket | None:
    """Return the minimum seminorm of a matrix whose only entry is 1, or None if two cannot be compared."""
    # At [k, j] it is P(α_k = 0) times a factor of j alone, so one of the two least likely zeros attains it.
    exchangeable, candidates = model.law.exchangeable, {}
    for k in [0] if exchangeable else heapq.nlargest(2, range(model.K), key=model.support.get_inclusion):
        law, absence = model.given_zero(k), 1 - model.support.get_inclusion(k)
        for j, atom in enumerate(law.atoms[: 1 if exchangeable else None].tolist()):
            probability = to_sympy(absence * law.support.get_inclusion(j))
            candidates[k, j] = probability * model.amplitude.exact_mean_abs(atom)
    if (index := find_max_index([-value for value in candidates.values()])) is None:
        return None
    k, j = list(candidates)[index]
    witness = build_one_row_matrix(k, np.eye(1, model.K - 1, j)[0])
    return model.closed_form(Request.from_input(), candidates[k, j], witness)


def regularity_constant(model: Model) -> Bracket:
    """Compute the constant of WWY's Assumption I. The witness, of unit Frobenius norm, attains `upper`.

    For independent Gaussian or Laplace amplitudes, and when two coefficients never co-occur, a matrix with
    one entry attains it and the result is exact. Otherwise `lower` is proven and `upper` comes from a search.

    Parameters
    ----------
    model : Model
        The law of the coefficients.

    Returns
    -------
    Bracket
        On the largest c with |||A||| >= c ||A||_F for every A with zero diagonal.

    Raises
    ------
    InputError
        If the law needs more supports listed than the limit allows.

    Examples
    --------
    >>> from theory import BernoulliGaussian, regularity_constant
    >>> regularity_constant(BernoulliGaussian(5, "1/2")).exact
    sqrt(2)/(4*sqrt(pi))
    """
    norm = validate_model(model).given_zero(0).norm
    has_closed_form = norm.is_concave or norm.support.sizes[-1] == 1 or not model.absence.all()
    if has_closed_form and (result := _minimize_over_single_entries(model)):
        return result
    model.require_listable()
    rows, use_optimizer = np.argsort(_compute_row_floors(model))[:8], model.K <= MAX_OPTIMIZED_SIZE
    minima = {k: _minimize_on_sphere(model.given_zero(k).norm, use_optimizer) for k in rows}
    k = min(minima, key=lambda k: model.absence[k] * minima[k][0])
    lower, upper = compute_regularity_floor(model), float(model.absence[k] * minima[k][0])
    witness = build_one_row_matrix(k, minima[k][1])
    return Bracket.between(lower, upper, method="search", witness=witness, guarantee=norm.guarantee)
