"""From white samples to the best fit: a start, a descent, and more of both while the model does not fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from numerics.learning.error_bounds import Trust, assess
from numerics.learning.local_variance import refined
from numerics.learning.mixing_model import NIL, Beliefs, Mixing
from numerics.learning.propagation import LEVEL, Descent, descend
from numerics.learning.separation.discrete_sources import dependence, has_levels, separation
from numerics.learning.separation.line_clustering import along_lines
from numerics.learning.separation.pairwise_dependence import untangle
from numerics.learning.separation.rotation import starts, very_sparse
from numerics.learning.source_distributions import Laws
from numerics.learning.whitening import Coordinates, White, single
from theory.core.arrays import Floats
from theory.core.errors import InputError

MAX_ESCAPES = 4
FIRST_SPREAD = 30.0
"""V at a start, where the sources have variance 1: vague, but nearly dependent atoms stay invertible."""
START_SAMPLES = 3000
"""A start on long data looks at this many samples, or at 100 for each atom if that is more."""
CLEAR_NOISE = 0.07
"""In nats for each coefficient: a gain that shows noise even among sources that are not determined."""
FAINT = 0.75
"""An atom that brings less than this share of the median one to the data may stand in for noise."""


@dataclass(frozen=True, eq=False)
class Optimum:
    """A descent, the trust in its atoms, and the samples that it was fitted to, in their coordinates.

    `plain` is False if those samples were selected or rescaled, so that others cannot simply be added.
    """

    descent: Descent
    trust: Trust
    coordinates: Coordinates
    samples: Floats
    plain: bool = True

    @property
    def loss(self) -> float:
        """Minus the mean log-likelihood of the samples as they were given."""
        r = len(self.descent.model.atoms)
        shortening = r * float(np.log(self.descent.beliefs.rows[r]).mean())
        return self.descent.losses[-1] + self.coordinates.log_volume - shortening


class AtomSearch:
    """The search for K atoms on the rows of X, which have that rank once centred.

    With `in_order`, neighbouring rows may tell of each other's loudness.
    """

    def __init__(self, X: Floats, rank: int, K: int, *, in_order: bool = False) -> None:
        self.X, self.K, self.in_order = X, K, in_order
        self.coordinates, self.white = Coordinates.of(X, rank)
        self.Z = self.coordinates.singles(X)

    def optima(self, init: Floats | None, rng: np.random.Generator) -> Iterator[Optimum]:
        """The optimum from the first start and then, if asked again, the best from further ones."""
        for descent, trust in self._best(rng) if init is None else [self._near(init)]:
            yield Optimum(descent, trust, self.coordinates, self.X)

    def _best(self, rng: np.random.Generator) -> Iterator[tuple[Descent, Trust]]:
        """The first descent, then the best. Starts are tried until the model fits or a loss recurs."""
        remaining = self._starts(self.white, rng)
        best, trust = self._with_or_without_noise(self._first(*next(remaining)), self._escape)
        yield best, trust
        while trust.may_be_false and (start := next(remaining, None)):
            trial = self._escape(self._descend(*start, rival=best.losses[-1]))
            gain = _gain(best, trial)
            if gain > 0:
                best, trust = self._judged(trial)
            # A worse start is only worth following by another if the best is mostly wrong.
            if gain < LEVEL * self.K and (gain > -LEVEL * self.K or trust.suspect <= 0.5):
                break
        yield self._plain_if_undetermined(best, trust)

    def _near(self, init: Floats) -> tuple[Descent, Trust]:
        """The descent from the given atoms, which keep their order."""
        atoms = self.coordinates.inverse @ init
        if np.linalg.matrix_rank(self.coordinates.basis @ atoms, tol=1e-12) < self.K:
            raise InputError("the atoms of init are dependent within the span of X")
        return self._plain_if_undetermined(
            *self._with_or_without_noise(self._descend(*self._placed(atoms)), lambda same: same)
        )

    def _placed(self, atoms: Floats) -> tuple[Floats, Floats]:
        """The atoms scaled to suit their sources, and the mean that puts each source's median at zero."""
        Y = single(np.linalg.pinv(atoms)) @ self.Z[:-1]
        centres = np.median(Y, axis=1)
        scales = np.sqrt(np.pi / 2) * np.abs(Y - single(centres)).mean(axis=1)
        return atoms * scales, atoms @ centres

    def _first(self, atoms: Floats, mean: Floats) -> Descent:
        """The descent from a rotation or, if that has a faint atom and they do better, from lines."""
        lengths = np.linalg.norm(self.coordinates.basis @ atoms, axis=0)
        faint = len(atoms) == self.K and lengths.min() < FAINT * np.median(lengths)
        lines = (
            along_lines(self.Z[:-1] - single(mean), atoms)
            if faint and very_sparse(self.white.samples)
            else None
        )
        if lines is None:
            return self._descend(atoms, mean)
        best = self._descend(lines, mean)
        if np.linalg.cond(best.model.atoms) < 2:  # these atoms are nearly a rotation themselves
            return best
        return min(best, self._descend(atoms, mean, rival=best.losses[-1]), key=lambda end: end.losses[-1])

    def _with_or_without_noise(
        self, noisy: Descent, escape: Callable[[Descent], Descent]
    ) -> tuple[Descent, Trust]:
        """The given descent or, if its atoms are in doubt and that is better, one with no noise.

        Noise can stand in for dependence between the sources, and no descent leads from that optimum to the
        one without. The noise must earn its parameters, at the price of the Bayesian information criterion.
        With two sources it can hide all of their dependence, and so leave no doubt.
        """
        best, trust = self._judged(escape(noisy))
        if (trust.may_be_false or trust.vague or self.K == 2) and len(best.model.atoms) == self.K:
            n = self.Z.shape[1]
            rival = best.losses[-1] + len(best.model.noise) * np.log(n) / (2 * n)
            trial = self._descend(best.model.atoms, best.model.mean, noisy=False, rival=rival)
            if trial.losses[-1] < rival and (not has_levels(best) or _gain(best, trial) > 0):
                return self._judged(escape(trial))
        return best, trust

    def _plain_if_undetermined(self, best: Descent, trust: Trust) -> tuple[Descent, Trust]:
        """The fit without noise, if half or more of the given atoms are suspect and the noise is not clear.

        Sources that cannot be told apart cannot be told from noise either. Their atoms then drift until they
        are nearly dependent, and no longer unmix the samples. An atom that was suspect stays so.
        """
        if not best.model.noisy or len(best.model.atoms) > self.K or trust.suspect < 0.5:
            return best, trust
        rival = best.losses[-1] + CLEAR_NOISE * self.K
        trial = self._descend(best.model.atoms, best.model.mean, noisy=False, rival=rival)
        if trial.losses[-1] > rival:
            return best, trust
        trial, own = self._judged(trial)
        determined, independent = own.determined & trust.determined, own.independent & trust.independent
        return trial, replace(own, determined=determined, independent=independent)

    def _judged(self, descent: Descent) -> tuple[Descent, Trust]:
        """The last stage of a descent that has won so far, and the trust in its atoms."""
        descent = refined(descent, self.coordinates) if self.in_order else descent
        return descent, assess(descent, self.coordinates)

    def _starts(self, white: White, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        """The starts within the K principal components of the data."""
        samples, axes = white.samples, np.eye(len(white.basis))
        if len(axes) > self.K:
            axes = np.linalg.svd(self.coordinates.basis @ white.basis)[2][: self.K].T
            samples = single(axes.T) @ samples
        if samples.shape[1] > 2 * (count := max(START_SAMPLES, 100 * self.K)):
            samples = samples.take(rng.choice(samples.shape[1], count, replace=False), axis=1)
        for W, modes in starts(samples, rng):
            atoms = white.basis @ axes @ W.T
            yield atoms, white.basis @ white.mean + atoms @ modes

    def _descend(self, atoms: Floats, mean: Floats, *, noisy: bool = True, rival: float = np.inf) -> Descent:
        """The noise starts high, since its estimate falls in a few steps but climbs slowly."""
        gains, basis = self.coordinates.noise_gains, self.coordinates.basis
        channels = self.coordinates.inverse / gains
        if len(atoms) > self.K:  # the mean variance of the principal components that were left out
            noise = np.mean(np.linalg.svd(basis, compute_uv=False)[self.K :] ** 2) * gains**2
        else:  # half of the variance in the direction that the noise fills most
            noise = np.full(len(gains), 0.5 * (self.K > 1) / np.linalg.norm(channels, 2) ** 2)
        noise = np.maximum(noisy * noise, NIL)
        model = Mixing(atoms, mean, channels, noise, np.full(self.K, FIRST_SPREAD), Laws.broad(self.K))
        return descend(Beliefs(self.Z, self.K), model, self.coordinates, rival)

    def _escape(self, best: Descent) -> Descent:
        """Unmix pairs of dependent sources and descend again, for as long as that lowers the loss."""
        for _ in range(MAX_ESCAPES):
            if (T := untangle(best.estimates)) is None:
                break
            atoms = best.model.atoms @ np.linalg.inv(T)
            trial = self._descend(atoms, best.model.mean, noisy=best.model.noisy, rival=best.losses[-1])
            if trial.losses[-1] > best.losses[-1] - LEVEL:
                break
            best = trial
        if has_levels(best):
            atoms = best.model.atoms @ np.linalg.inv(separation(best.estimates))
            trials = [self._descend(*self._placed(atoms), noisy=noisy) for noisy in (False, True)]
            return min(best, *trials, key=lambda descent: dependence(descent.estimates))
        return best


def _gain(best: Descent, trial: Descent) -> float:
    """By how much the trial is better, in nats a sample."""
    if has_levels(best) or has_levels(trial):
        return dependence(best.estimates) - dependence(trial.estimates)
    return best.losses[-1] - trial.losses[-1]
