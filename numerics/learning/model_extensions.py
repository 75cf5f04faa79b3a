"""Two kinds of data that the plain model misses: those with a background, and proportions."""

from dataclasses import replace

import numpy as np

from numerics.learning.multistart import AtomSearch, Optimum
from numerics.learning.propagation import Descent
from numerics.learning.separation.discrete_sources import has_levels
from numerics.learning.source_distributions import bins_of
from numerics.learning.whitening import long_rows
from theory.core.arrays import Floats, Mask

FLATNESS = 0.15
"""Rows lie on a plane if they scatter about it by less than this share of its distance from the origin."""


def optimum(search: AtomSearch, init: Floats | None, rng: np.random.Generator) -> Optimum:
    """The best fit that the search finds.

    If the atoms are in doubt, the model gains a background: a class of Gaussian samples that owe
    nothing to the atoms. It is either the long samples, as outliers are, or the others, as silence is.
    """
    whole = search.optima(init, rng)
    found = next(whole)
    if found.trust.doubtful and len(search.X) > 10 * search.K:
        Z = found.coordinates.project(search.X)[:-1].T
        long = long_rows(Z)
        for background in long, ~long:
            if not background.any() or not _spans(Z[~background]):
                continue
            if found.trust.independent.mean() > 0.8 and _explained(found.descent, background):
                continue
            part = next(AtomSearch(search.X[~background], Z.shape[1], search.K).optima(init, rng))
            share = background.mean()
            loss = (1 - share) * (part.loss - np.log(1 - share))
            loss += share * (_compute_background_loss(found, background) - np.log(share))
            if not part.trust.doubtful and loss < found.loss:
                return replace(part, plain=False)
    return next(whole, found)


def _compute_background_loss(found: Optimum, background: Mask) -> float:
    """Minus the mean log-likelihood of the `background` samples under a Gaussian fitted to them.

    As in `found.loss`, each long sample has a scale of its own. Otherwise a few huge outliers would cost the
    background far more than they cost the fit that it is compared with.
    """
    r, rows = len(found.descent.model.atoms), found.descent.beliefs.rows
    log_scale = float(np.log(rows[r, background]).mean())
    return _entropy(rows[:r, background].T.astype(float)) + found.coordinates.log_volume - r * log_scale


def may_be_proportions(found: Optimum) -> bool:
    """Whether the samples lie on a plane off the origin, and the sources are one-sided or have levels."""
    X, Y = found.samples, found.descent.estimates
    if len(Y) == 1 or np.mean((X @ np.linalg.lstsq(X, np.ones(len(X)))[0] - 1) ** 2) > FLATNESS**2:
        return False
    one_sided = np.median(np.abs(Y.sum(axis=1)) - np.abs(Y).sum(axis=1) / 2) > 0
    return bool(one_sided) or has_levels(found.descent)


def proportions(
    X: Floats, rank: int, K: int, init: Floats | None, rng: np.random.Generator
) -> Optimum | None:
    """The fit of K atoms whose coefficients sum to a constant, or None if the rows of X are not of that kind.

    Such rows lie on a plane, where the differences of the atoms would pass for atoms. Giving each row a
    random length takes them off it and keeps their zeros. `rank` is that of the rows as they are.
    """
    *_, found = AtomSearch(X * rng.uniform(0.1, 1.9, (len(X), 1)), rank, K).optima(init, rng)
    shares = np.linalg.pinv(found.descent.model.atoms) @ found.coordinates.inverse @ X.T
    least = np.quantile(shares.T * np.sign(shares.sum(axis=1)), 0.02, axis=0)
    # If the plane is due to an offset, the fit is poor, or some shares do not start at zero.
    if found.trust.suspect < 0.5 and (np.abs(least) < shares.std(axis=1) / 2).all():
        return replace(found, samples=X, plain=False)
    return None


def _explained(descent: Descent, rows: Mask) -> bool:
    """Whether the fit describes these samples about as well as a Gaussian class of their own would.

    The class pays twice for its rarity, since sources that are loud together gain a little from one too.
    """
    logs = descent.model.laws.log_densities().take(bins_of(descent.estimates)).sum(axis=0)
    Z = descent.beliefs.rows[: len(descent.model.atoms), rows].T.astype(float)
    return bool(descent.losses[-1] + logs.mean() - logs[rows].mean() < _entropy(Z) - 2 * np.log(rows.mean()))


def _spans(Z: Floats) -> bool:
    """Whether there are enough rows to fit atoms to, in every direction."""
    return len(Z) > 10 * Z.shape[1] and bool(np.linalg.cond(Z - Z.mean(axis=0)) < 1e5)


def _entropy(Z: Floats) -> float:
    """That of a Gaussian fitted to the rows. One white sample is added, so that it cannot collapse."""
    centred, r = Z - Z.mean(axis=0), Z.shape[1]
    return (
        float(np.linalg.slogdet((centred.T @ centred + np.eye(r)) / len(Z))[1] + r * (1 + np.log(2 * np.pi)))
        / 2
    )
