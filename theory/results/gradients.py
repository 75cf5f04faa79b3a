"""The gradient of the dual norm b with respect to the dictionary."""

import math

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, Floats, NumberInput
from theory.core.errors import InputError
from theory.core.validation import validate_tau
from theory.dictionaries.gram import Geometry
from theory.models.model import Model, validate_model
from theory.results.biases import BiasProblem, compute_truncated_mean_abs


def dual_norm_gradient(
    model: Model, D: ArrayInput, *, normalize: bool = False, tau: NumberInput = math.inf
) -> Floats:
    """Compute the gradient in D of the dual norm b, along dictionaries with unit atoms.

    With A the witness of b, a change of D changes b by tr(Aᵀ dB) / |||A|||. Where several atoms tie for the
    largest dual norm, or the witness is not unique, b has a kink and this is one of its subgradients.

    Parameters
    ----------
    model, D, normalize, tau
        As for `identifiability`. With `normalize`, the gradient is taken at the rescaled dictionary.

    Returns
    -------
    ndarray
        The shape of D. Each column is orthogonal to its atom.

    Raises
    ------
    InputError
        If the dictionary does not fit the model, or the model breaks Assumption I, so that b has no gradient.

    Examples
    --------
    >>> import numpy as np
    >>> from theory import SparseGaussian, dual_norm_gradient, identifiability
    >>> model, D = SparseGaussian(2, 1), np.array([[1, 0.6], [0, 0.8]])
    >>> better = D - 0.1 * dual_norm_gradient(model, D)
    >>> [f"{identifiability(model, X, normalize=True).dual_norm:.3f}" for X in (D, better)]
    ['0.600', '0.465']
    """
    geometry = Geometry.from_input(D, None, validate_model(model).K, normalize=normalize)
    request, atoms, tau = Request.from_input(), geometry.to_dictionary(), validate_tau(tau)
    if not model.assumption_i:
        raise InputError(f"{model!r} breaks Assumption I, so its dual norm has no gradient")
    b, k = BiasProblem.from_geometry(model, geometry, request, tau).solve_max()
    if b.witness is None or b.lower == 0:  # b is at its minimum
        return np.zeros(atoms.shape)
    w = b.witness / np.abs(b.witness).max()
    seminorm = model.absence[k] * np.mean(model.given_zero(k).norm.enclose_value(w, request.rtol))
    mean_abs = compute_truncated_mean_abs(model, model.amplitude.bias_moments(tau))
    gram_gradient = -np.insert(w, k, 0) * mean_abs / seminorm
    gradient: Floats = np.outer(atoms[:, k], gram_gradient)
    gradient[:, k] = atoms @ gram_gradient
    gradient -= atoms * (atoms * gradient).sum(axis=0)
    return gradient
