"""WWY's Theorems 4 and 5 applied to one model and one dictionary."""

import math
from collections.abc import Callable
from dataclasses import InitVar, dataclass
from functools import cached_property, partial

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import ArrayInput, Exact, Floats, NumberInput
from theory.core.bracket import Bracket, Verdict
from theory.core.validation import validate_tau
from theory.dictionaries.gram import Geometry
from theory.models.model import Model, validate_model
from theory.results.biases import BiasProblem, compute_truncated_mean_abs
from theory.results.dual_norms import with_matrix_witness
from theory.results.regularity import compute_regularity_floor


@dataclass(frozen=True, eq=False)
class Identifiability:
    """Whether D is a sharp local minimum of the population objective.

    Attributes
    ----------
    verdict : Verdict
        "sharp", "not_sharp" or "undecided".
    dual_norm : Bracket
        b = |||B|||*, which decides the verdict. Its witness is a K×K matrix with one nonzero row.
    worst_atom : int
        The row of B in which b is attained, counted from 0.
    sharpness : float or None
        When D is sharp, the rate of Theorem 4: c (1 - b) / (√2 ||D||₂²), with c the regularity constant.
    radius : float or None
        When D is sharp, the radius of Theorem 5. That theorem does not cover a truncated objective.
    unique : bool
        Whether Theorem 8 applies too, so that no other sharp minimum exists. It does not cover a truncated
        objective either.
    reason : str
        The verdict in words.
    descent : ndarray or None
        When b > 1, a nearby dictionary with a strictly lower objective. It is computed when first read, and
        is None if the decrease is too small to be shown in floating point.

    Examples
    --------
    >>> from theory import SparseGaussian, constant_collinearity, identifiability
    >>> result = identifiability(SparseGaussian(4, 3), constant_collinearity(4, 0.5))
    >>> str(result.verdict), result.sharpness, result.descent.shape
    ('not_sharp', None, (4, 4))
    """

    verdict: Verdict
    dual_norm: Bracket
    worst_atom: int
    sharpness: float | None
    radius: float | None
    unique: bool
    reason: str
    find_descent: InitVar[Callable[[], Floats | None] | None] = None

    def __post_init__(self, find_descent: Callable[[], Floats | None] | None) -> None:
        vars(self)["_find_descent"] = find_descent

    @cached_property
    def descent(self) -> Floats | None:
        """A nearby dictionary with a strictly lower objective, or None."""
        find_descent = vars(self)["_find_descent"]
        return find_descent() if find_descent else None


def _find_better_dictionary(model: Model, geometry: Geometry, tau: Exact, k: int, w: Floats) -> Floats | None:
    """Replace row k of inv(D) by vᵀ inv(D), for v = e_k - t w, and restore unit atoms.

    t is reduced until a bound on the change in the objective stops improving. The other coefficients are only
    rescaled, and their terms are concave in the scale, so tangents bound them.
    """
    M, norm = (geometry.expand_gram() if k else geometry.M).floats[k], model.law.norm
    mean_abs = compute_truncated_mean_abs(model, model.amplitude.bias_moments(tau))
    e_k = np.eye(1, model.K, k)[0]

    def enclose_term(v: Floats) -> tuple[float, float]:
        if tau == math.inf:
            return norm.enclose_value(v, 1e-13 if norm.is_concave else 1e-9)
        return norm.enclose_truncated_value(v, float(tau), 1e-9)

    initial = mean_abs[k] if tau == math.inf else enclose_term(e_k)[0]
    best_change, best_step = -1e-12 * mean_abs.sum(), None
    for t in 0.25 ** np.arange(1, 16) / np.linalg.norm(w):
        step = -t * w
        growth = step * (step - 2 * M)
        change = enclose_term(e_k + step)[1] - initial + mean_abs @ (growth / (1 + np.sqrt(1 + growth)))
        if change < best_change:
            best_change, best_step = change, step
        elif best_step is not None:
            break
    if best_step is None:
        return None
    D = geometry.to_dictionary()
    updated: Floats = np.outer(D[:, k], -best_step)
    updated += D
    updated /= np.sqrt(np.einsum("ij,ij->j", updated, updated))
    return updated


def _describe_verdict(model: Model, verdict: Verdict, b: Bracket, k: int, tau: Exact) -> str:
    if not model.assumption_i:
        return (
            "the model breaks Assumption I: its seminorm vanishes in some direction, so no minimum is sharp"
        )
    if verdict is Verdict.UNDECIDED:
        return "the bracket on the dual norm contains 1; exact input or more digits may settle it"
    if verdict is Verdict.NOT_SHARP:
        outcome = "is not a local minimum" if b.lower > 1 else "is not a sharp minimum"
        return f"the dual norm is at least 1 at atom {k + 1} (counting from 1), so the dictionary {outcome}"
    if tau != math.inf:
        return "the dual norm is below 1; the truncated objective may have other sharp minima"
    if not model.assumption_ii:
        return "the dual norm is below 1; the model breaks Assumption II, so other sharp minima may exist"
    return "the dual norm is below 1, and no other dictionary is a sharp minimum"


def identifiability(
    model: Model,
    D: ArrayInput | None = None,
    *,
    gram: ArrayInput | None = None,
    normalize: bool = False,
    tau: NumberInput = math.inf,
    method: str = "auto",
    rtol: float = 1e-9,
    digits: int | None = None,
    rigorous: bool = False,
) -> Identifiability:
    """Decide whether D, or a dictionary with the Gram matrix `gram`, is a sharp local minimum under `model`.

    The objective is E Σ_k min(|β_k|, tau), where β holds a signal's coefficients in the dictionary tried.
    With fewer atoms than dimensions, the dictionaries tried are those with the same span as D. Floats carry
    their rounding into the bracket, so only exact input settles a case on the boundary.

    Parameters
    ----------
    model : Model
        The law of the K coefficients.
    D : array_like, optional
        An N×K dictionary with K <= N. Its columns, the atoms, are independent and have unit length.
    gram : array_like, optional
        DᵀD, instead of D.
    normalize : bool, default False
        Rescale the atoms to unit length, where they would otherwise be rejected.
    tau : number, default inf
        Where the objective is truncated. Infinity gives the l1 objective of the papers.
    method, rtol, digits, rigorous
        As for `dual_norm`.

    Returns
    -------
    Identifiability
        The verdict, the dual norm b, and what follows from them.

    Raises
    ------
    InputError
        If the dictionary does not fit the model, or the requested route does not apply to the law.

    Examples
    --------
    >>> from theory import BernoulliGaussian, constant_gram, identifiability
    >>> model, gram = BernoulliGaussian(2, "1/2"), constant_gram(2, "3/5")
    >>> result = identifiability(model, gram=gram)
    >>> str(result.verdict), result.dual_norm.exact
    ('not_sharp', 6/5)
    >>> result = identifiability(model, gram=gram, tau="1/2")
    >>> str(result.verdict), f"{result.dual_norm:.3f}"
    ('sharp', '0.141')
    """
    request, tau = Request.from_input(method, rtol, digits, rigorous), validate_tau(tau)
    geometry = Geometry.from_input(D, gram, validate_model(model).K, normalize=normalize)
    problem = BiasProblem.from_geometry(model, geometry, request, tau)
    b, k = problem.solve_max()
    if digits or b.upper - b.lower > 6 * problem.input_error:  # width caused by the input is not a failure
        request.warn_if_wide(b)
    verdict = Verdict.of(b) if model.assumption_i else Verdict.NOT_SHARP
    sharpness = radius = find_descent = None
    if verdict is Verdict.SHARP:
        c = compute_regularity_floor(model)
        sharpness = c * float(1 - b.upper) / (math.sqrt(2) * geometry.max_eigenvalue)
        radius = sharpness / (8 * float(model.mean_abs.max())) if tau == math.inf else None
    elif b.lower > 1 and b.witness is not None and model.is_listable:
        w = np.insert(b.witness.astype(float), k, 0)
        find_descent = partial(_find_better_dictionary, model, geometry, tau, k, w)
    unique = verdict is Verdict.SHARP and tau == math.inf and model.assumption_ii
    b, reason = with_matrix_witness(b, k), _describe_verdict(model, verdict, b, k, tau)
    return Identifiability(verdict, b, k, sharpness, radius, unique, reason, find_descent)
