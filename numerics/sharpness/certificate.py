"""A certificate of whether a dictionary is a sharp minimum of the sample objective, and the true one."""

import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from numerics.data.blocks import subsample_rows
from numerics.data.linalg import drop_zero_rows
from numerics.data.precision import FLOAT64, Precision
from numerics.data.validation import validate_data, validate_dictionary
from numerics.l1.loss import validate_threshold
from numerics.sharpness.descent import find_lower_dictionary
from numerics.sharpness.explanation import OUTSIDE_SPAN, explain_verdict, has_exact_zeros
from numerics.sharpness.precision_inference import RoundingModel, infer_dictionary_precision
from numerics.sharpness.row_programs import bound_sample_dual_norm
from numerics.sharpness.slopes import Slopes
from numerics.zeros.identification import ZeroPattern, classify_zeros
from numerics.zeros.polish import polish_dictionary
from theory.core.arrays import ArrayInput, Floats, NumberInput
from theory.core.bracket import Bracket, Guarantee, Verdict
from theory.core.errors import WideBracketWarning
from theory.core.validation import validate_number, validate_real_array

MAX_SUBSAMPLE_ENTRIES = 2**22
"""Polishing and `identified` use evenly spaced samples with this many entries, or on 32 N samples."""
_POLISH_FAILED = " Polishing found no dictionary with exact zeros nearby, so this one was judged as given."


@dataclass(frozen=True, eq=False)
class Certificate:
    """The result of `certify`.

    Attributes
    ----------
    verdict
        Whether `dictionary` is a sharp local minimum of the objective: "sharp", "not_sharp" or "undecided".
    dual_norm
        The sample's dual norm, which is below 1 exactly when it is. Infinite when the samples without some
        atom do not span the others, or when the atoms do not span the samples.
    identified
        Whether the zeros show that this is the dictionary that generated the data, minimum or not. False
        means "not shown".
    dictionary
        The dictionary that was certified, with unit atoms, and polished if that was requested.
    worst_atom
        The column, counted from 0, with the largest lower bound on the dual norm.
    descent
        A nearby dictionary with a lower objective. None unless the verdict is "not_sharp" and the decrease
        is above rounding.
    precision
        The relative rounding error allowed for in a typical entry of the data or the dictionary.
    reason
        The cause of the verdict, in plain words.
    moved
        The largest distance that polishing moved an atom. None if it was not requested or found no zeros.
    exact_zeros
        Whether the coefficients vanish more often than chance allows. If they do not, as on noisy data, the
        certificate says nothing about how good the dictionary is.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import certify
    >>> result = certify(np.eye(2), [[1, 0], [0, 1], [1, 0], [0, 1], [1, 1]], rtol=1e-9)
    >>> str(result.verdict), round(result.dual_norm.value, 6), result.descent
    ('sharp', 0.5, None)
    """

    verdict: Verdict
    dual_norm: Bracket
    identified: bool
    dictionary: Floats = field(repr=False)
    worst_atom: int
    descent: Floats | None = field(repr=False)
    precision: float
    reason: str
    moved: float | None = None
    exact_zeros: bool = True


def certify(
    D: ArrayInput,
    X: ArrayInput,
    *,
    polish: bool = False,
    rtol: float | None = None,
    precision: float | None = None,
    tau: NumberInput = math.inf,
    trust_zeros: bool = False,
    descent: bool = True,
) -> Certificate:
    """Decide whether D is a sharp local minimum of the ℓ1 objective on X, and whether it generated X.

    The objective is Σ min(|beta|, tau) over all the coefficients beta that solve x = D beta, with the atoms
    at unit length. Rounding can hide small nonzero coefficients. The answer allows for so many that the
    probability of more is 1e-3 for the whole call, under the model in docs/certificate-method.md.

    Parameters
    ----------
    D
        N×K with K ≤ N, atoms in columns, of any length.
    X
        n×N, samples in rows. It is read in blocks, and not copied.
    polish
        First refine an approximate D to the exact dictionary nearby, if the data have one.
    rtol
        The target relative width of `dual_norm`. By default work stops once the verdict is known.
    precision
        The relative rounding error of the entries of X and D, or 0 for exact numbers. By default it is
        inferred from their values.
    tau
        The level, in the units of X, at which the coefficients are truncated. By default there is none.
    trust_zeros
        Count zeros that are visible in the cells of X as evidence for `identified`. Pass True only if no
        preprocessing, such as clipping, filling gaps or removing medians, can have made them.
    descent
        False skips the search for a lower dictionary when the verdict is "not_sharp".

    Returns
    -------
    Certificate

    Raises
    ------
    InputError
        If an entry is not a finite real number, the shapes do not fit, D or X has rank below K, or an option
        is out of range.

    Warns
    -----
    WideBracketWarning
        If the bracket could not be made as narrow as `rtol`.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import certify
    >>> rng = np.random.default_rng(0)
    >>> A = rng.normal(size=(200, 3)) * (rng.random((200, 3)) < 0.3)
    >>> D = np.eye(3) + 0.1 * rng.normal(size=(3, 3))
    >>> certificate = certify(D, A @ D.T)
    >>> str(certificate.verdict), certificate.identified
    ('sharp', True)
    >>> certify(D + 0.01, A @ D.T).reason[:14]
    'No exact zeros'
    >>> certify(D + 0.01, A @ D.T, polish=True).identified
    True
    """
    atoms = validate_dictionary(D)
    rtol = None if rtol is None else float(validate_number("rtol", rtol, 0, 1))
    stated, tau = None if precision is None else _validate_precision(precision), validate_threshold(tau)
    data = validate_data(X, *atoms.shape)
    samples = data.blocks.map(drop_zero_rows)
    subset = subsample_rows(samples, max(MAX_SUBSAMPLE_ENTRIES, 32 * len(atoms) ** 2))
    X_precision = stated or data.precision

    moved, note = None, _POLISH_FAILED if polish else ""
    if polish and (polished := polish_dictionary(atoms, subset, X_precision)) is not None:
        moved = float(np.linalg.norm(polished - atoms, axis=0).max())
        note = f" Polishing moved the atoms by at most {moved:.2g}."
        rounding = RoundingModel(polished, polished, FLOAT64, X_precision)
    elif stated:
        rounding = RoundingModel(validate_real_array("D", D, 2), atoms, stated, stated)
    else:
        given = validate_real_array("D", D, 2)
        D_precision = infer_dictionary_precision(given, getattr(D, "quantization_step", None))
        rounding = RoundingModel(given, atoms, D_precision, X_precision).refine_dictionary_precision(subset)
    atoms = rounding.atoms

    N, K = atoms.shape
    if N > K and not all(rounding.solve_coefficients(rows).can_reproduce(rows) for rows in samples):
        return _certify_outside_span(rounding, moved, note)
    subset_beta = rounding.solve_coefficients(subset)
    evidence = classify_zeros(subset, X_precision, subset_beta, trust_zeros=trust_zeros)
    if not stated:
        refined = rounding.refine_data_precision(subset, len(data.stored), trust_zeros=trust_zeros)
        if refined is not rounding:
            rounding, subset_beta = refined, refined.solve_coefficients(subset)

    if rounding.X_precision.absolute:  # on a grid, a row of zeros may be a sample of small norm
        samples = data.blocks
    coefficients = samples.map(
        lambda rows: subset_beta if rows is subset else rounding.solve_coefficients(rows)
    )
    slopes = Slopes(coefficients, atoms.T @ atoms, tau / data.scale)
    norm = bound_sample_dual_norm(slopes, rtol, exact_kinks=rounding.coarsest == FLOAT64)
    verdict, identified = Verdict.of(norm.dual_norm), evidence is ZeroPattern.SIGNIFICANT
    _warn_if_wide(norm.dual_norm, rtol, rounding.coarsest)
    needs_descent = descent and verdict is Verdict.NOT_SHARP
    return Certificate(
        verdict=verdict,
        dual_norm=norm.dual_norm,
        identified=identified,
        dictionary=atoms,
        worst_atom=norm.atom,
        descent=find_lower_dictionary(atoms, coefficients, slopes, norm) if needs_descent else None,
        precision=rounding.coarsest.level,
        reason=explain_verdict(norm, slopes, subset_beta, evidence, rounding.coarsest.name) + note,
        moved=moved,
        exact_zeros=identified or has_exact_zeros(slopes),
    )


def _validate_precision(precision: float) -> Precision:
    if np.isscalar(precision) and precision == 0:
        return FLOAT64
    relative = float(validate_number("precision, if not 0,", precision, 0, 1))
    return Precision.from_relative_error(f"relative error {relative:.2g}", relative)


def _certify_outside_span(rounding: RoundingModel, moved: float | None, note: str) -> Certificate:
    """Certify a tall dictionary that cannot represent the samples, and so has no finite objective."""
    return Certificate(
        verdict=Verdict.NOT_SHARP,
        dual_norm=Bracket(math.inf, math.inf, math.inf, method="span", guarantee=Guarantee.FLOATING_POINT),
        identified=False,
        dictionary=rounding.atoms,
        worst_atom=0,
        descent=None,
        precision=rounding.coarsest.level,
        reason=OUTSIDE_SPAN.format(precision=rounding.coarsest.name, K=rounding.atoms.shape[1]) + note,
        moved=moved,
        exact_zeros=False,
    )


def _warn_if_wide(dual_norm: Bracket, rtol: float | None, precision: Precision) -> None:
    if rtol is not None and dual_norm.relative_width > rtol and dual_norm.upper > 1e-9:
        warnings.warn(
            f"the dual norm has relative width {dual_norm.relative_width:.2g}, not {rtol:.2g}: "
            f"no narrower bracket was found at this precision ({precision.name})",
            WideBracketWarning,
            stacklevel=3,
        )
