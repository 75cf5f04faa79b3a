"""Maximum likelihood from one start. A sweep refits the laws, then the beliefs, then the other parameters."""

from dataclasses import dataclass, replace

import numpy as np

from numerics.learning.fisher_scoring import Scoring, Signal
from numerics.learning.mixing_model import NIL, Beliefs, Mixing
from numerics.learning.source_distributions import Laws, bins_of, histograms
from numerics.learning.whitening import Coordinates, Singles, single
from theory.core.arrays import Floats, Indices
from theory.core.progress import report_stage

MAX_SWEEPS = 200
FIRST_WIDTH = 0.03
"""The least variance of a law's components in the first sweep, where the sources have variance 1."""
LONGEST_STEP = 0.3
"""The most that an atom moves in a sweep, as a fraction of its length."""
LEVEL = 2.5e-3
"""In nats for each coefficient: losses this close count as the same."""
SMALL_STEP = 0.15
"""The mean square of a step that no longer matters, in units of the atoms' squared standard error."""
INEQUALITY, FAINT = 30.0, 0.01
"""The first limit on a channel's noise variance over the median, for noise under that share of the data."""


@dataclass(frozen=True, eq=False)
class Descent:
    """The state at the end of a descent.

    Attributes
    ----------
    model, beliefs, signal
        The parameters, and what was inferred under them.
    estimates, scores
        K×n: the coefficients, freed of as much noise as the other coefficients show, and psi of each.
    losses
        Minus the approximate mean log-likelihood at each sweep.
    converged
        Whether the descent stopped on its tolerance.
    lags
        Those from which the loudness of the coefficients was predicted, if it was.
    curvature_ratio
        The part of the descent's curvature that remains when the loudness changes with the atoms.
    """

    model: Mixing
    beliefs: Beliefs
    signal: Signal
    estimates: Singles
    scores: Singles
    losses: list[float]
    converged: bool
    lags: Indices | None = None
    curvature_ratio: float = 1.0


def descend(
    beliefs: Beliefs,
    model: Mixing,
    coordinates: Coordinates,
    rival: float = np.inf,
    scales: Singles | None = None,
) -> Descent:
    """Fit the model to the samples that `beliefs` holds, unless the loss cannot beat `rival`.

    With `scales`, the laws are those of the coefficients over their scales. Such a descent carries on from
    another, and its loss is compared with none, so it stops as soon as its steps are small.
    """
    K, n = beliefs.R.shape
    pace, noise_gains = _Pace(n, coordinates.basis), coordinates.noise_gains
    inverse = None if scales is None else 1 / scales
    noise_factor = 1 if inverse is None else np.vecdot(inverse, inverse) / n
    Y, gaussian_loss = beliefs.estimates(model, cautious=True)
    width, leftover = np.full(K, FIRST_WIDTH), np.zeros(K)
    losses: list[float] = []
    recentred, lowered, inequality, caution = False, False, INEQUALITY, 1.0
    best: tuple[Descent, Singles] | None = None
    while True:
        scaled = Y if inverse is None else Y * inverse
        bins = bins_of(scaled)
        counts, narrowest = histograms(bins), width + noise_factor * leftover / 2
        laws = model.laws.refit(counts, narrowest)
        if inverse is None and not recentred and (peaks := laws.peaks(counts, narrowest)).any():
            # A law has narrow components only at zero, so zero must be where its source is densest.
            Y -= single(peaks)
            beliefs.R -= single(peaks)
            laws = Laws(np.where(peaks[:, None] == 0, laws.weights, Laws.broad(K).weights))
            model = replace(model, mean=model.mean + model.atoms @ peaks, laws=laws)
            width, recentred = np.maximum(width, np.square(peaks / 8)), True
            continue
        losses.append(gaussian_loss + float(laws.losses(counts).sum()))
        report_stage(f"sweep {len(losses)}")

        psi, slope = laws.score(scaled, bins)
        if inverse is not None:
            psi *= inverse
            slope *= inverse * inverse
        information = fisher_information(psi, slope)
        beliefs.update(model, Y, psi, information)
        model = replace(model, laws=laws).with_information(information, leftover)
        signal = Signal.of(beliefs.R, Y, psi, information)
        tolerance = LEVEL * K * (1 if model.noisy else 0.1)  # without noise the loss is exact
        converged = _settled(losses, pace.size, tolerance) or (inverse is not None and pace.size < 0.3)
        if converged and lowered and (leftover * information).max() > 0.02:  # the limit on the noise matters
            converged, inequality = False, inequality * INEQUALITY
        if best is None or losses[-1] < min(losses) + tolerance:
            best = Descent(model, beliefs, signal, Y, psi, losses.copy(), False), beliefs.R.copy()
        if converged or len(losses) > MAX_SWEEPS or _beaten(losses, rival):
            beliefs.R[:] = best[1]  # a descent that has lost its way returns to its best sweep
            return replace(best[0], converged=converged)

        scoring = Scoring(model, signal, n, ridge=0.02)
        step, shift, changes = scoring.ascent(beliefs.moments(model)[0] / n, noise_gains)
        overshot = len(losses) > 1 and losses[-1] > losses[-2] + 2 * tolerance
        caution = max(caution / 2, 0.25) if overshot else min(1.25 * caution, 1)
        step = caution * pace.adjust(step, scoring)
        # A law that is narrower than the error of its source would capture some zeros and lose the others.
        crosstalk = model.white_atoms.T @ model.whitener @ step / model.precisions[:, None]
        np.fill_diagonal(crosstalk, 0)
        width = (crosstalk**2 @ scoring.power).clip(width / 100, FIRST_WIDTH)
        model = model.stepped(step, min(pace.stride, 1) * shift - step @ signal.centre, changes)
        model, lowered = _evened(model, noise_gains, inequality)
        leftover, recentred = model.leftover, False
        Y, gaussian_loss = beliefs.estimates(model, cautious=True)


def fisher_information(psi: Singles, slope: Singles) -> Floats:
    """The mean of psi' for each source, which makes R uncorrelated with the noise.

    It is also the mean of psi² if the law fits. If not, it can stray far below, and would throw R far off.
    """
    total = np.maximum(slope.sum(axis=1), 0.8 * np.vecdot(psi, psi)).astype(float)
    information: Floats = total / psi.shape[1] + 1e-9
    return information


class _Pace:
    """Lengthens the steps while they keep their direction, and shortens them while they alternate.

    `size` is the mean square of the last step over that of the atoms' errors, both in the units of the data.
    """

    def __init__(self, n: int, basis: Floats) -> None:
        self.n, self.basis, self.stride, self.size = n, basis, 1.0, np.inf
        self.last: Floats | None = None

    def adjust(self, step: Floats, scoring: Scoring) -> Floats:
        model, weights = scoring.model, np.sqrt(scoring.power)
        new = model.whitener @ step * weights
        if self.last is not None:
            old = model.whitener @ self.last * weights
            left = float(np.vdot(new, old) / (np.vdot(old, old) + 1e-300))
            self.stride = min(max(self.stride / max(1 - left, 0.5), 0.25), 1.5)
        moves = np.square(self.basis @ step * weights).sum(axis=0)
        self.last, self.size = step, self.n * float(moves.mean() / np.square(self.basis @ model.root).sum())
        lengths = np.sqrt(np.square(step).sum(axis=0) / np.square(model.atoms).sum(axis=0))
        adjusted: Floats = step * self.stride / np.maximum(lengths / LONGEST_STEP, 1)
        return adjusted


def _evened(model: Mixing, gains: Floats, inequality: float) -> tuple[Mixing, bool]:
    """The model with no faint noise over `inequality` times the median level, and whether any was lowered.

    While the errors of the atoms fall, what is left of them can pass for noise in one channel. That noise
    would then keep the errors, and the errors the noise.
    """
    ceiling = inequality * np.sort(model.noise / gains**2)[(len(gains) - 1) // 2] * gains**2
    high = (model.noise > np.maximum(ceiling, NIL)) & (model.noise < FAINT)
    if not high.any():
        return model, False
    return replace(model, noise=np.where(high, np.maximum(ceiling, NIL), model.noise)), True


def _settled(losses: list[float], size: float, tolerance: float) -> bool:
    """Whether the loss is level and the last step was small, or the loss has only jittered for six sweeps."""
    if len(losses) > 3 and size < SMALL_STEP and abs(losses[-1] - losses[-2]) < tolerance:
        return True
    return len(losses) > 8 and min(losses[-6:]) > min(losses[:-6]) - tolerance / 10


def _beaten(losses: list[float], rival: float) -> bool:
    """Whether ten more sweeps at the pace of the last two would leave the loss above the rival's."""
    return len(losses) > 3 and min(*losses, losses[-1] - 5 * abs(losses[-3] - losses[-1])) > rival
