"""The distance of a dictionary or a model from the boundary of identifiability."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, Exact, NumberInput
from theory.core.bracket import Bracket, Guarantee
from theory.core.entries import to_sympy
from theory.core.errors import InputError
from theory.core.ordering import compute_sign
from theory.core.validation import MAX_TAU, validate_tau
from theory.dictionaries.gram import Geometry
from theory.models.amplitudes import Amplitude
from theory.models.gaussians import Gaussian
from theory.models.model import BernoulliType, ExactSparse, Model, validate_amplitude, validate_model
from theory.results.biases import BiasProblem

ROOT_RTOL = 1e-7


def _compute_dual_norm(
    model: Model, geometry: Geometry, tau: Exact, rtol: float, threshold: float | None = None
) -> Bracket:
    request = replace(Request.from_input(rtol=rtol), threshold=threshold)
    return BiasProblem.from_geometry(model, geometry, request, tau).solve_max()[0]


def _make_root_bracket(lower: float, upper: float, guarantee: str) -> Bracket:
    guarantee = Guarantee.weakest(guarantee, Guarantee.FLOATING_POINT)
    return Bracket.between(float(lower), float(upper), method="root", guarantee=guarantee)


def _find_crossing(b: Callable[..., Bracket], inside: float, outside: float, guarantee: str) -> Bracket:
    """Bracket a parameter at which b(parameter, rtol) crosses 1, with a definite verdict at each end."""
    xtol, rtol = 1e-12 * abs(outside - inside), ROOT_RTOL / 100
    root = scipy.optimize.brentq(lambda x: b(x, 1e-9).value - 1, inside, outside, xtol=xtol, rtol=rtol)
    for width in ROOT_RTOL * 10.0 ** np.arange(7):
        inner, outer = root + width * (inside - root), root + width * (outside - root)
        if b(inner, 1e-10).upper < 1 <= b(outer, 1e-10).lower:
            inside, outside = inner, outer
            break
    return _make_root_bracket(min(inside, outside), max(inside, outside), guarantee)


def _find_last_crossing(
    b: Callable[..., Bracket], limit: float, grid: Iterable[float], guarantee: str
) -> Bracket:
    """Scan `grid`, which decreases from `limit`, until b(parameter, rtol) < 1, and bracket that crossing."""
    outside = limit
    for point in grid:
        dual_norm = b(point, 1e-8, threshold=1)  # a grid point at the root is on neither side of it
        if dual_norm.upper < 1 - 1e-8:
            if outside == limit:
                return _make_root_bracket(point, limit, guarantee)
            return _find_crossing(b, point, outside, guarantee)
        if dual_norm.lower > 1 + 1e-8:
            outside = point
    return _make_root_bracket(0.0, outside, guarantee)


def atom_margins(
    model: Model,
    D: ArrayInput | None = None,
    *,
    gram: ArrayInput | None = None,
    normalize: bool = False,
    tau: NumberInput = math.inf,
    rtol: float = 1e-6,
) -> list[Bracket]:
    """Compute 1 - b_k for each atom, with b_k the dual norm of row k of B. D is sharp if all are positive.

    Parameters
    ----------
    model, D, gram, normalize, tau
        As for `identifiability`.
    rtol : float, default 1e-6
        The relative width of the bracket on each b_k.

    Returns
    -------
    list of Bracket
        One for each atom.

    Raises
    ------
    InputError
        If the dictionary does not fit the model.

    Examples
    --------
    >>> from theory import SparseGaussian, atom_margins
    >>> [m.exact for m in atom_margins(SparseGaussian(3, 1), gram=[[1, "1/2", 0], ["1/2", 1, 0], [0, 0, 1]])]
    [1/2, 1/2, 1]
    """
    request = Request.from_input(rtol=rtol)
    geometry = Geometry.from_input(D, gram, validate_model(model).K, normalize=normalize)
    problem = BiasProblem.from_geometry(model, geometry, request, validate_tau(tau))
    groups = problem.rows.group_equivalent(range(row_count := len(problem.rows.Z)))
    distinct, margins = replace(problem, rows=problem.rows.select_rows([group[0] for group in groups])), {}
    for group, b in zip(groups, distinct.solve_all(), strict=True):
        margin = 1 - b if b.exact is None else request.make_exact_bracket(1 - b.exact)
        margins.update(dict.fromkeys(group, margin))
    return [margins[k % row_count] for k in range(model.K)]


def largest_s(
    D: ArrayInput | None = None,
    amplitude: Amplitude | None = None,
    *,
    gram: ArrayInput | None = None,
    normalize: bool = False,
    tau: NumberInput = math.inf,
) -> int:
    """Find the largest s at which D is certainly sharp under ExactSparse(K, s, amplitude).

    For symmetric amplitudes every smaller s is sharp too. For others that need not be so.

    Parameters
    ----------
    D, gram, normalize, tau
        As for `identifiability`.
    amplitude : Amplitude, default Gaussian()
        The law of the nonzero coefficients.

    Returns
    -------
    int
        0 if D is sharp at no s.

    Raises
    ------
    InputError
        If the dictionary is not valid, or the law needs more supports listed than the limit allows.

    Examples
    --------
    >>> from theory import constant_gram, largest_s
    >>> largest_s(gram=constant_gram(20, "1/5"))
    8
    """
    geometry = Geometry.from_input(D, gram, None, normalize=normalize)
    K, law, tau = geometry.K, validate_amplitude(amplitude or Gaussian()), validate_tau(tau)

    def is_sharp(s: int) -> bool:
        model = ExactSparse(K, s, law)
        return model.assumption_i and bool(_compute_dual_norm(model, geometry, tau, 1e-10, 1).upper < 1)

    if not law.symmetric:
        return next(filter(is_sharp, range(K - 1, 0, -1)), 0)
    low, high = 0, 1  # exponential search avoids large s, which costs most
    while high < K and is_sharp(high):
        low, high = high, 2 * high if ExactSparse(K, min(2 * high, K), law).is_listable else high + 1
    return low + bisect.bisect(range(low + 1, min(high, K)), False, key=lambda s: not is_sharp(s))


def largest_p(
    D: ArrayInput | None = None,
    amplitude: Amplitude | None = None,
    *,
    gram: ArrayInput | None = None,
    normalize: bool = False,
    tau: NumberInput = math.inf,
) -> Bracket:
    """Find the p above which D is not sharp under BernoulliType(K, p, amplitude).

    For symmetric amplitudes every smaller p is sharp. For others it is the last crossing at steps of 0.02.

    Parameters
    ----------
    D, gram, normalize, tau
        As for `identifiability`.
    amplitude : Amplitude, default Gaussian()
        The law of the nonzero coefficients.

    Returns
    -------
    Bracket
        D is sharp at its lower end, unless that is 0, and not at its upper end.

    Raises
    ------
    InputError
        If the dictionary is not valid, or the law needs more supports listed than the limit allows.

    Examples
    --------
    >>> from theory import constant_gram, largest_p
    >>> round(largest_p(gram=constant_gram(2, "3/5")).value, 6)
    0.4
    """
    geometry = Geometry.from_input(D, gram, None, normalize=normalize)
    K, law, tau = geometry.K, validate_amplitude(amplitude or Gaussian()), validate_tau(tau)
    geometry = replace(geometry, entry_error=max(geometry.entry_error, 1e-16))  # trial values of p are floats
    guarantee = BernoulliType(K, 0.5, law).law.norm.guarantee
    grid = [0.5, 0.1, 0.01] if law.symmetric else np.arange(49, 0, -1) / 50

    def compute_b(p: float, rtol: float, threshold: float | None = None) -> Bracket:
        return _compute_dual_norm(BernoulliType(K, p, law), geometry, tau, rtol, threshold)

    return _find_last_crossing(compute_b, 1.0, (1 - 1e-6, *grid, 1e-4, 1e-9), guarantee)


def largest_tau(
    model: Model, D: ArrayInput | None = None, *, gram: ArrayInput | None = None, normalize: bool = False
) -> Bracket:
    """Find the τ above which D is not a sharp minimum of the objective truncated at τ.

    For symmetric amplitudes every smaller τ is sharp. For others it is the last crossing on a grid with eight
    steps to each doubling of τ, and a smaller τ need not be sharp.

    Parameters
    ----------
    model, D, gram, normalize
        As for `identifiability`.

    Returns
    -------
    Bracket
        Infinite if D is sharp with no truncation. Otherwise D is sharp at its lower end, unless that is 0,
        and not at its upper end.

    Raises
    ------
    InputError
        If the dictionary does not fit the model, or the law has no truncated moments.

    Examples
    --------
    >>> from theory import SparseGaussian, constant_gram, largest_tau
    >>> f"{largest_tau(SparseGaussian(8, 5), gram=constant_gram(8, 0.6)):.4f}"
    '0.8773'
    """
    geometry = Geometry.from_input(D, gram, validate_model(model).K, normalize=normalize)
    K, law, guarantee = model.K, model.amplitude, model.law.norm.guarantee
    if not model.assumption_i:
        return _make_root_bracket(0.0, 0.0, Guarantee.FLOATING_POINT)
    if (untruncated := _compute_dual_norm(model, geometry, math.inf, 1e-9, threshold=1)).upper < 1:
        return _make_root_bracket(math.inf, math.inf, untruncated.guarantee)
    geometry = replace(geometry, entry_error=max(geometry.entry_error, 1e-16))  # trial values of τ are floats
    # Start where truncation is negligible. A multiple of π does not coincide with a point mass of the law.
    mean_abs = law.mean_abs(K)
    start = math.pi * float(mean_abs.max())
    while 2 * start < MAX_TAU and (law.bias_moments(start).mean_abs(K) < mean_abs * (1 - 1e-9)).any():
        start *= 2
    grid = np.exp2(np.arange(math.log2(start), -math.log2(MAX_TAU), -1 if law.symmetric else -1 / 8))
    return _find_last_crossing(partial(_compute_dual_norm, model, geometry), math.inf, grid, guarantee)


def critical_mu(model: Model, *, side: str = "upper", tau: NumberInput = math.inf) -> Bracket:
    """Find an end of the interval of μ in which the dictionary of constant collinearity μ is sharp.

    Parameters
    ----------
    model, tau
        As for `identifiability`.
    side : {"upper", "lower"}
        Which end. The interval is cut to (-1/(K-1), 1), where such dictionaries exist.

    Returns
    -------
    Bracket
        Exact where a closed form applies.

    Raises
    ------
    InputError
        If no μ gives a sharp dictionary.

    Examples
    --------
    >>> from theory import SparseGaussian, critical_mu
    >>> critical_mu(SparseGaussian(10, 4)).exact
    1/3
    """
    if side not in ("upper", "lower"):
        raise InputError(f"side must be 'upper' or 'lower'; got {side!r}")
    K, request, tau = validate_model(model).K, Request.from_input(), validate_tau(tau)
    if not model.assumption_i:
        raise InputError(f"{model!r} breaks Assumption I, so no μ makes a dictionary sharp")

    def compute_b(mu: Exact, rtol: float) -> Bracket:
        return _compute_dual_norm(model, Geometry.from_collinearity(K, mu), tau, rtol)

    sign, limit = (1, to_sympy(1)) if side == "upper" else (-1, to_sympy(-1) / (K - 1))
    moments = model.amplitude.bias_moments(tau)
    if (model.law.exchangeable or model.amplitude.symmetric) and moments.mean_abs(K).all():
        # Here b = |μ - center| × slope, and one evaluation gives the slope.
        center = to_sympy(model.support.get_conditional_inclusion(0)) * moments.exact_sign_moment(0, 1)
        center /= moments.exact_mean_abs(1)
        is_feasible = -1 < center * (K - 1) < K - 1  # so that some μ is sharp
        if is_feasible and (slope := compute_b(center - 1, 1e-9)).exact:
            root = center + sign / slope.exact
            if (comparison := compute_sign(root - limit)) is not None:
                result = request.make_exact_bracket(root if comparison == -sign else limit)
                return replace(result, guarantee=slope.guarantee)
    guarantee = Guarantee.weakest(model.law.norm.guarantee, Guarantee.FLOATING_POINT)
    if compute_b(float(limit), 1e-9).lower <= 1:
        return replace(request.make_exact_bracket(limit), method="root", guarantee=guarantee)
    best = scipy.optimize.minimize_scalar(
        lambda mu: compute_b(mu, 1e-4).value, bounds=(-1 / (K - 1), 1), options={"xatol": 1e-3 / K}
    )
    if not compute_b(best.x, 1e-9).upper < 1:
        raise InputError(f"no μ makes constant collinearity sharp under {model!r}: min b = {best.fun:.4g}")
    return _find_crossing(compute_b, best.x, float(limit), guarantee)
