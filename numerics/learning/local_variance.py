"""How loud each coefficient is likely to be, given its neighbours in time.

Real sources are quiet for a while and then loud. Where a source is known to be quiet, it shows an error of
the atoms far better than its values alone would. Write log |y| = v + e, where v is the log of the loudness
and e the log of a Gaussian's size. The loudness is the best linear prediction of v from the log sizes a few
lags before and after. A steady Gaussian source with a memory has related sizes too, but only through e: their
covariance is π²/8 times the squared covariance of the signs. That part is left out.
"""

from dataclasses import replace

import numpy as np
import scipy

from numerics.learning.mixing_model import Mixing
from numerics.learning.propagation import FIRST_WIDTH, Descent, descend
from numerics.learning.source_distributions import Laws, bins_of, histograms
from numerics.learning.whitening import Coordinates, Singles, mean_products, single
from theory.core.arrays import Floats, Indices

MOST_LAGS = 8
LEAST, SIGNIFICANT = 0.04, 4
"""The least correlation at a lag that is used, and the standard errors by which it must be exceeded."""
TRENDS = 12
"""Changes slower than this many half cycles over all the samples are a trend."""
FLOOR = 0.02
"""Sizes below this share of a source's mean size count alike."""
NOISE = 30
"""Loudness is told only above this many times the variance of the noise. Expectation propagation takes the
sources' errors to be unrelated, which they are not when several are known to have sunk into the noise."""
WORTHWHILE = 1.05
"""The least factor by which loudness must be able to lower the atoms' squared errors."""
MIXING_STEP = 0.02
"""The step of a finite difference in the mixing of two sources: about a degree."""
MOST_ROUNDS = 2
SETTLED = 0.003
"""The loudness is predicted again after a descent that moved a source by this share of its variance."""


def refined(descent: Descent, coordinates: Coordinates) -> Descent:
    """The descent carried on with each coefficient measured against its loudness, if that can help.

    The result keeps the losses of the given descent, and has laws for the coefficients as they are. So it
    can be compared with other descents, and serves for samples in any order. The given one is spent.
    """
    Y, K = descent.estimates, len(descent.estimates)
    if not len(lags := telling_lags(Y)):
        return descent
    scales = loudness(Y, lags, descent.model.leftover)
    errors = np.square(coordinates.basis @ descent.model.atoms).sum(axis=0) / descent.signal.information
    if errors.sum() < WORTHWHILE * errors @ (1 / np.mean(1 / np.square(scales), axis=1)):
        return descent
    result = descent
    for _ in range(MOST_ROUNDS):
        laws = Laws.broad(K).refit(histograms(bins_of(Y / scales)), np.full(K, FIRST_WIDTH))
        result = descend(result.beliefs, replace(result.model, laws=laws), coordinates, scales=scales)
        Y, moves, noise = result.estimates, result.estimates - Y, result.model.leftover
        if (np.vecdot(moves, moves) < SETTLED * np.vecdot(Y, Y) + Y.shape[1] * noise / 2).all():
            break
        scales = loudness(Y, lags, noise)
    ratio = _measure_curvature_ratio(Y, result.model, lags)
    model = replace(result.model, laws=descent.model.laws.refit(histograms(bins_of(Y)), noise / 2))
    return replace(
        result,
        model=model,
        losses=descent.losses,
        converged=descent.converged,
        lags=lags,
        curvature_ratio=ratio,
    )


def _measure_curvature_ratio(Y: Singles, model: Mixing, lags: Indices) -> float:
    """The slope of the scores when the scales are predicted anew, over their slope at fixed scales.

    A descent holds the scales fixed. Where neighbours have correlated values, as repeated samples do, a
    coefficient's scale grows with its own error and hides part of it. The ratio is measured by a finite
    difference, with a little of another source mixed into each.
    """
    step = np.float32(MIXING_STEP) * np.roll(Y, 1, axis=0)
    scales, new_scales = (loudness(values, lags, model.leftover) for values in (Y, Y + step))

    def compute_gradient(values: Singles, scales: Singles) -> Floats:
        scaled = values / scales
        scores = model.laws.score(scaled, bins_of(scaled))[0] / scales
        return np.asarray(np.vecdot(scores, step), dtype=float)

    start = compute_gradient(Y, scales)
    fixed, free = (compute_gradient(Y + step, chosen) - start for chosen in (scales, new_scales))
    return float(np.clip(np.median(free / (fixed + 1e-300)), 0.01, 1))


def telling_lags(Y: Singles) -> Indices:
    """The lags at which the loudness of the K×n sources is most correlated. Independent samples have none.

    A trend does not count. Rows that were sorted have one, and their neighbours then tell of a mixture.
    """
    K, n = Y.shape
    logs, signs = _logs_and_signs(Y)
    trends = np.cos(single(np.pi / n * np.arange(1, TRENDS)) * np.arange(0.5, n, dtype=np.float32))
    variance = np.vdot(logs, logs) / n + 1e-20
    logs -= mean_products(logs, 2 * trends).astype(np.float32) @ trends
    size = scipy.fft.next_fast_len(n, real=True)
    spectra = scipy.fft.rfft(np.vstack([logs, signs]), size)
    covariances = scipy.fft.irfft(spectra * spectra.conj(), size)[:, 1 : n // 8 + 1] / n
    slow = _slow(covariances[:K], covariances[K:]).sum(axis=0) / variance
    lags = np.flatnonzero(slow > LEAST + SIGNIFICANT / np.sqrt(n * K))
    strongest: Indices = 1 + lags[np.argsort(-slow[lags])[:MOST_LAGS]]
    return strongest


def loudness(Y: Singles, lags: Indices, noise: Floats) -> Singles:
    """The scale of each entry of Y, with a mean square of 1 in each row. Y has noise of that variance."""
    n, reach = Y.shape[1], lags.max()
    logs, signs = _logs_and_signs(Y)
    agreement = np.column_stack([np.vecdot(signs[:, lag:], signs[:, :-lag]) for lag in lags]) / n
    padded, around = np.zeros(n + 2 * reach, np.float32), np.empty((len(lags), n), np.float32)
    for row, agrees in zip(logs, agreement, strict=True):
        padded[reach:-reach] = row
        for lag, out in zip(lags, around, strict=True):
            np.add(padded[reach - lag :][:n], padded[reach + lag :][:n], out=out)
        # The weights predict 2 v. With a negative one, loud neighbours would make a coefficient seem quiet.
        root = np.linalg.cholesky(mean_products(around, around) + 1e-3 * np.eye(len(lags)))
        target = np.linalg.solve(root, 4 * _slow(around @ row / (2 * n), agrees))
        np.matmul(scipy.optimize.nnls(root.T, target)[0].astype(np.float32), around, out=row)
    squares = np.exp(logs, out=logs)
    squares /= squares.mean(axis=1, keepdims=True)
    squares += single(NOISE * noise)
    squares /= squares.mean(axis=1, keepdims=True)
    return np.sqrt(squares, out=squares)


def _logs_and_signs(Y: Singles) -> tuple[Singles, Singles]:
    """Both centred. The signs are those about the median, so that a one-sided source has both."""
    medians = np.median(Y[:, :: -(-Y.shape[1] // 500)], axis=1, keepdims=True)
    logs, signs = np.abs(Y), np.copysign(np.float32(1), Y - medians)
    logs += FLOOR * logs.mean(axis=1, keepdims=True) + 1e-20
    np.log(logs, out=logs)
    logs -= logs.mean(axis=1, keepdims=True)
    signs -= signs.mean(axis=1, keepdims=True)
    return logs, signs


def _slow(of_logs: Singles, of_signs: Singles) -> Singles:
    """The covariance of the log loudness, from those of the log sizes and of the signs."""
    slow: Singles = of_logs - np.float32(np.pi**2 / 8) * of_signs * of_signs
    return slow
