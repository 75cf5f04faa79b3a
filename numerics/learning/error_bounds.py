"""How far each atom can be trusted: a bound on its angle that allows for chance and for a wrong model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from numerics.learning.fisher_scoring import Scoring, Signal
from numerics.learning.mixing_model import Mixing, infer
from numerics.learning.propagation import Descent
from numerics.learning.separation.compositional import share_a_total
from numerics.learning.separation.discrete_sources import unmixed, with_levels
from numerics.learning.separation.pairwise_dependence import contrasts, misfits
from numerics.learning.source_distributions import bins_of
from numerics.learning.whitening import Coordinates, Singles
from theory.core.arrays import Floats, Mask

RUNS = 32
"""The samples are cut into this many consecutive runs, and only the runs are taken to be independent."""
CONFIDENCE = 0.95
WIDEST = 7.5
"""The largest bound, in degrees, of a reliable atom: half of the angle at which an atom is plainly wrong."""
BIAS = 5
"""The squared bias of an atom for each unit of its `misfits`, over the squared error that is predicted."""
PLAIN_MISFIT = 0.008
"""The `misfits` for each sample, a sum of squared correlations, at which the model plainly does not fit."""
FEW_USES = 12
"""An atom that fewer samples use is not determined."""
MAX_PASSES = 3


@dataclass(frozen=True, eq=False)
class Trust:
    """What is known about the error of each atom.

    Attributes
    ----------
    sampling, bias
        The parts of its bound, in degrees, that are due to chance and to dependence between the sources.
    determined
        Whether its source can be told from a mixture with another by more than chance.
    independent
        Whether its source is near enough to independent of the others for the bound to mean anything.
    """

    sampling: Floats
    bias: Floats
    determined: Mask
    independent: Mask

    @property
    def suspect(self) -> float:
        """The share of the atoms that suggest a false optimum or a wrong model."""
        return float(np.mean(~(self.determined & self.independent)))

    @property
    def may_be_false(self) -> bool:
        """Whether another descent could do better. One undetermined pair among many is no sign of that."""
        return not self.independent.all() or int(np.sum(~self.determined)) > (2 if len(self.bias) > 4 else 0)

    @property
    def vague(self) -> bool:
        """Whether most atoms have wide bounds."""
        return bool(np.median(self.errors) > WIDEST)

    @property
    def doubtful(self) -> bool:
        """Whether any atom is suspect, or most have wide bounds."""
        return bool(self.suspect) or self.vague

    @property
    def errors(self) -> Floats:
        """The whole bound in degrees."""
        return np.where(self.determined, np.minimum(np.hypot(self.sampling, self.bias), 90), 90)

    @property
    def reasons(self) -> list[str]:
        """Why each atom is not reliable; empty for one that is."""
        causes = {
            "not determined by the data": ~self.determined,
            "the model does not fit": ~self.independent,
            f"uncertain by more than {WIDEST:g}°": self.errors > WIDEST,
        }
        return [next((text for text, holds in causes.items() if holds[k]), "") for k in range(len(self.bias))]


def assess(descent: Descent, coordinates: Coordinates) -> Trust:
    """The trust in the atoms of a descent, as directions in the data."""
    K, n = descent.estimates.shape
    count = min(RUNS, n)
    runs = descent.beliefs.moments(descent.model, count) * (count / n)
    sampling, predicted, unfinished = _sampling_errors(
        descent.model, descent.signal, coordinates.basis, runs, n
    )
    misfit = misfits(descent, count)
    # By chance alone the evidence grows with K, since a source is the best of K free directions.
    chance = 18 + K / 4
    luck = chance / np.maximum(contrasts(descent, 2 * chance), 1)
    levels = with_levels(descent)
    luck[levels & (n > FEW_USES * K)] = 0  # their laws miss what tells them apart, so entropies judge them
    firm = np.maximum(1 - luck, 1e-2)  # the part of the curvature that is luck steadies nothing
    sampling = sampling / (descent.curvature_ratio * np.sqrt(firm))
    bias = predicted * np.sqrt(BIAS * misfit / firm)
    determined = (luck < 1) & ~_rare(descent.estimates)
    determined &= np.minimum(sampling, WIDEST) < _gaps(coordinates.basis @ descent.model.atoms)
    if K > 1 and levels.any():  # a mixed source shifts the atoms of all that are in it
        determined &= unmixed(descent.estimates).all()
    independent = misfit < PLAIN_MISFIT * n
    if not _from_the_origin(descent, coordinates) and share_a_total(descent.estimates, count):
        independent[:] = False
    return Trust(np.hypot(sampling, unfinished), bias, determined, independent)


def _gaps(D: Floats) -> Floats:
    """The angle in degrees from each atom to the nearest other. One whose bound is wider may be a copy."""
    units = D / np.linalg.norm(D, axis=0)
    cosines = np.abs(units.T @ units) - np.eye(D.shape[1])
    gaps: Floats = np.degrees(np.arccos(np.minimum(cosines.max(axis=1), 1)))
    return gaps


def _from_the_origin(descent: Descent, coordinates: Coordinates) -> bool:
    """Whether the fit's mean is the data's origin and far from their average: a corner that stands out."""
    mean, average = descent.model.mean, descent.beliefs.rows[: len(descent.model.mean)].mean(axis=1)
    offset = mean + coordinates.inverse @ coordinates.origin
    return bool(np.linalg.norm(offset) < np.linalg.norm(average - mean) / 4)


def _rare(Y: Singles) -> Mask:
    """Whether each source stands out in only a few samples, which then hold most of its energy.

    Its atom can bend to take in the other sources of those samples, and no other sample would show it.
    """
    sizes = np.sort(np.abs(Y), axis=1)
    few = sizes[:, -FEW_USES:]
    alone = few[:, 0] < 10 * sizes[:, Y.shape[1] // 2] + 1e-4 * few[:, -1]
    rare: Mask = alone & (np.vecdot(few, few) > 0.8 * np.vecdot(sizes, sizes))
    return rare


def extend(
    descent: Descent, trust: Trust, coordinates: Coordinates, blocks: Callable[[], Iterable[Singles]]
) -> tuple[Mixing, Trust]:
    """From a fit to some samples, take Newton steps on all of them, which `blocks` yields in order.

    So near the optimum, one step is nearly as good as a descent, and it needs no memory of the samples.
    """
    model, signal = descent.model, descent.signal
    for _ in range(MAX_PASSES):
        sums: list[Floats] = []
        n = 0
        for Z in blocks():
            beliefs = infer(model, Z)
            Y = beliefs.estimates(model)[0]
            beliefs.update(model, Y, model.laws.score(Y, bins_of(Y))[0], signal.information)
            sums.extend(beliefs.moments(model, 4))
            n += Z.shape[1]
        count = min(RUNS, len(sums))
        runs = np.array([part.sum(axis=0) for part in np.array_split(np.array(sums), count)]) * (count / n)
        sampling, _, step_size = _sampling_errors(model, signal, coordinates.basis, runs, n)
        scoring = Scoring(model, signal, n, ridge=0.02)
        step, shift, changes = scoring.ascent(runs.mean(axis=0), coordinates.noise_gains)
        model = model.stepped(step, shift - step @ signal.centre, changes)
        if np.median(step_size / sampling) < 2:
            break
    return model, replace(trust, sampling=np.hypot(sampling, step_size / 2))


def _sampling_errors(
    model: Mixing, signal: Signal, basis: Floats, runs: Floats, n: int
) -> tuple[Floats, Floats, Floats]:
    """Three angles for each atom: its bound from n samples, the model's own bound, and the step still due.

    `runs` holds the means of the moments over equal runs of those samples. Each run would move the atoms by
    its own step, and the scatter of these steps is a sandwich estimate of the error. It misses an atom that
    only a few runs use, so the steps for moments that are drawn from the model serve as a floor.
    """
    count, N = len(runs), len(model.noise)
    scoring = Scoring(model, signal, n, ridge=0.002)
    first, second = scoring.split(runs)
    steps = scoring.step(first, second, np.zeros(N))[0]
    step = steps.mean(axis=0)
    observed = _angles((steps - step) / np.sqrt(count - 1), model.atoms, basis)

    draw = np.random.default_rng(0).standard_normal
    first, second = draw(first.shape) * np.sqrt(scoring.power / n), draw(second.shape) / np.sqrt(2 * n)
    steps = scoring.step(first, second + second.mT, draw((count, N)), dependent=False)[0]
    predicted = _angles(steps, model.atoms, basis)
    # Sources that are loud together flatten the likelihood by more than the step allows for.
    others = np.median(signal.variances, axis=0) if len(signal.plain) > 2 else signal.plain
    observed *= np.sqrt(np.clip(signal.plain / (others + 1e-300), 1, 4))
    return (
        np.maximum(observed, predicted),
        predicted,
        angles_between(basis @ model.atoms, basis @ (model.atoms + step)),
    )


def angles_between(D: Floats, other: Floats) -> Floats:
    """The angle in degrees between the lines of matching columns."""
    D, other = D / np.linalg.norm(D, axis=0), other / np.linalg.norm(other, axis=0)
    cosines = np.sum(D * other, axis=0)
    angles: Floats = np.degrees(np.arctan2(np.linalg.norm(other - cosines * D, axis=0), np.abs(cosines)))
    return angles


def _angles(draws: Floats, atoms: Floats, basis: Floats) -> Floats:
    """The quantile of each atom's angle, from G×r×K draws of the atoms' errors, in degrees.

    A squared angle is a weighted sum of chi-squares with estimated weights. It is matched to an F law by the
    number of directions that the errors spread over, and the number of draws that carry their variance.
    """
    atoms, errors = (basis @ atoms).T, (basis @ draws).transpose(2, 0, 1)
    lengths = np.linalg.norm(atoms, axis=1)[:, None, None]
    units = atoms[:, None] / lengths
    errors = (errors - errors @ units.mT * units) / lengths
    products = errors @ errors.mT + 1e-150
    squares, G = products.diagonal(axis1=1, axis2=2), len(draws)
    own, total = np.sum(squares**2, axis=1), squares.sum(axis=1)
    directions = np.clip((total**2 - own) / (np.sum(products**2, axis=(1, 2)) - own + 1e-300), 1, len(basis))
    carriers = total**2 / own * (directions + 2)
    quantiles = scipy.special.fdtri(directions, carriers, CONFIDENCE)
    angles: Floats = np.degrees(np.sqrt(total / G * quantiles))
    return np.minimum(angles, 90)
