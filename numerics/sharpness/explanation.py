"""The `reason` of a certificate. Nothing here affects the verdict."""

import numpy as np

from numerics.data.coefficients import Coefficients
from numerics.data.spurious_zeros import BINS_PER_OCTAVE, bound_hidden_nonzeros
from numerics.sharpness.row_programs import SampleNorm
from numerics.sharpness.slopes import Slopes
from numerics.zeros.identification import ZeroPattern
from theory.core.bracket import Verdict

OUTSIDE_SPAN = (
    "No exact zeros: at this precision ({precision}) the samples do not lie in the span of the {K} atoms, so "
    "no coefficients reproduce them. The data are noisy, or the dictionary is approximate or lacks atoms."
)
_REMEDIES = "An approximate dictionary can be polished, and such rounding can be stated as the precision."


def has_exact_zeros(slopes: Slopes) -> bool:
    """Return whether at least half of the atoms have more zeros than chance explains."""
    return bool(np.mean(slopes.precise_zero_counts > slopes.hidden_counts) >= 0.5)


def explain_verdict(
    norm: SampleNorm, slopes: Slopes, subsample: Coefficients, evidence: ZeroPattern, precision: str
) -> str:
    """Return the cause and the consequence of the verdict. `subsample` has some or all of the samples."""
    bracket, identified = norm.dual_norm, evidence is ZeroPattern.SIGNIFICANT
    verdict = Verdict.of(bracket)
    if verdict is Verdict.SHARP:
        cause = f"A sharp local minimum: the dual norm is at most {_format_upper_bound(bracket.upper)}."
    elif verdict is Verdict.UNDECIDED:
        cause = (
            f"Too close to call: at this precision ({precision}) the dual norm is only known to lie in "
            f"[{bracket.lower:.6g}, {bracket.upper:.6g}], which holds 1.{_explain_width(norm, slopes)}"
        )
    elif cluster_size := _find_near_zero_cluster(subsample, norm.atom, identified):
        return (
            f"No exact zeros: at this precision ({precision}) many coefficients just miss being zero, by "
            f"up to {cluster_size:.0e} of their sample's length. The data are noisy, or the dictionary is "
            "approximate, or the numbers were rounded more than their digits show. "
            + (evidence.value if identified else _REMEDIES)
        )
    elif not identified and not has_exact_zeros(slopes):
        return (
            f"No exact zeros: at this precision ({precision}) the coefficients vanish no more often than by "
            "chance. The data are noisy or not sparse, or the dictionary is approximate or wrong."
        )
    else:
        cause = _explain_not_sharp(norm, slopes)
    return f"{cause} {evidence.value}"


def _format_upper_bound(bound: float) -> str:
    """Round an upper bound below 1 up to the minimum number of digits, from three, that keep it below 1."""
    rounded = (float(np.ceil(bound * 10**digits) / 10**digits) for digits in range(3, 16))
    return str(next((value for value in rounded if value < 1), bound))


def _explain_width(norm: SampleNorm, slopes: Slopes) -> str:
    """Describe what widened the bracket, if it is more than the rounding of the sums."""
    k = int((slopes.hidden_counts / np.maximum(slopes.zero_counts, 1)).argmax())
    if slopes.spread.any():
        return " Some coefficients lie at tau, where the objective has a kink: another tau avoids them."
    if slopes.hidden_counts[k]:
        return (
            f" Up to {slopes.hidden_counts[k]:,.0f} of the {slopes.zero_counts[k]:,} zeros of atom {k + 1} "
            "(counting from 1) may be nonzeros too small for this precision."
        )
    if norm.dual_norm.upper == np.inf:
        return " The numbers are too approximate. If they are exact, state the precision as 0."
    return ""


def _find_near_zero_cluster(coefficients: Coefficients, k: int, identified: bool) -> float | None:
    """Return the relative size of a cluster of small nonzero coefficients of atom k, or None.

    A cluster exists if a wider tolerance would add more zeros than chance explains. If the zeros identify the
    atom, a cluster counts only if the current tolerance lies inside it.
    """
    counts = coefficients.histogram[k, 1:]
    cutoffs = 1 + np.flatnonzero(counts[: 2 * BINS_PER_OCTAVE] if identified else counts)
    if not len(cutoffs):
        return None
    shifted = np.lib.stride_tricks.sliding_window_view(np.append(counts, 0 * counts), len(counts))[cutoffs]
    zeros = counts.cumsum()[cutoffs - 1]
    excess = zeros - bound_hidden_nonzeros(np.column_stack([zeros, shifted]))
    sizes = 2 ** (cutoffs / BINS_PER_OCTAVE) * coefficients.gains[k]
    sizes *= np.median(coefficients.noise / np.maximum(coefficients.lengths, 1e-150))
    excess[sizes > 0.03] = 0
    return float(sizes[(excess >= 0.9 * excess.max()).argmax()]) if excess.max() > 0 else None


def _explain_not_sharp(norm: SampleNorm, slopes: Slopes) -> str:
    k, K, w = norm.atom, len(slopes.M), norm.dual_norm.witness
    atom = f"atom {k + 1} (counting from 1)"
    if norm.degenerate:
        return (
            f"Too few samples lack {atom}: there are {slopes.zero_counts[k]:,} of {slopes.n:,}, and they do "
            f"not span the other {K - 1} atoms. More samples help, unless this atom is inexact or always in "
            "use."
        )
    assert w is not None
    seminorm, squares = 0.0, 0.0
    for rows in slopes.rows:
        changes = rows.values @ (w * slopes.scales)
        seminorm, squares = seminorm + np.abs(changes) @ rows.is_zero[k], squares + changes @ changes
    # Maximising over K - 1 directions adds about this much sampling error to the dual norm, in quadrature.
    sampling_error = np.sqrt((K - 1) * squares) / seminorm
    bound_text = f"the dual norm is at least {np.floor(norm.dual_norm.lower * 1000) / 1000:.6g}, not below 1"
    if slopes.spread[k].any() and slopes.z[k] @ (w * slopes.scales) < seminorm:
        return f"Some coefficients lie at tau, where the objective has a kink: at {atom} {bound_text}."
    if norm.dual_norm.value**2 - sampling_error**2 < 1:
        return f"Probably too few samples: at {atom} {bound_text}, but sampling error can account for that."
    if -(slopes.M[k] * slopes.costs) @ w / seminorm > norm.dual_norm.value / 2:
        return f"For coefficients this dense, {atom} is too coherent with the others: {bound_text}."
    return f"The coefficients of {atom} are too correlated with the others, or too one-sided: {bound_text}."
