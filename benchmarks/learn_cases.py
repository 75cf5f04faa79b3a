"""Problems with a known dictionary for `learn`: mixed recordings and photographs, and ill-fitting data."""

import functools
import warnings
from pathlib import Path

import numpy as np
import scipy
import skimage
from picard import picard
from picard.densities import Tanh
from sklearn.datasets import load_sample_image
from sklearn.decomposition import FastICA

from numerics.data.linalg import normalize_columns

PHOTOGRAPHS = {
    "held out": ["cell", "clock", "hubble_deep_field", "retina", "stereo_motorcycle", "china", "flower"],
    "design": ["astronaut", "coffee", "grass", "rocket", "page", "gravel", "immunohistochemistry"],
}
SETTINGS = ["clean", "30 dB", "20 dB", "unequal noise", "offset"]


def load_sources(directory, subset, rng):
    """Load unmixed signals of variance 1, in columns.

    The development set is fixed: whole photographs, and the second half of the speech.
    The held-out one has random crops of other photographs, and a random half of each sound.
    """
    sounds = np.load(Path(directory) / "speech.npz")["S"].astype(float)
    pictures = map(_load_photograph, PHOTOGRAPHS[subset])
    if subset == "held out":
        sounds = np.column_stack([np.roll(sound, rng.integers(len(sound))) for sound in sounds.T])
        pictures = [_crop_image(picture, rng) for picture in pictures]
    speech = np.split(sounds, 2)[1]
    frames = speech[: len(speech) // 256 * 256].reshape(-1, 256, speech.shape[1])
    # Resampled, so that the steps of 8-bit pixels leave no exact zeros to find.
    images = np.stack([skimage.transform.resize(picture, (144, 144)) for picture in pictures], axis=-1)
    tiles = images.reshape(18, 8, 18, 8, -1).swapaxes(1, 2)
    signals = {
        "speech": speech,
        "speech, cosine transform": scipy.fft.dct(frames, axis=1, norm="ortho"),
        "photographs, differences": np.diff(images, axis=1),
        "photographs, cosine transform": scipy.fft.dctn(tiles, axes=(2, 3)).reshape(18 * 18, 64, -1)[:, 1:],
    }
    columns = {name: S.reshape(-1, S.shape[-1]) for name, S in signals.items()}
    return {name: S / S.std(axis=0) for name, S in columns.items()}


def load_pixel_differences(subset):
    """Return the differences of 8-bit pixels, many of which are exactly zero."""
    images = [skimage.util.img_as_ubyte(_load_photograph(name)[:144, :145]) for name in PHOTOGRAPHS[subset]]
    S = np.column_stack([np.diff(image.astype(float)).ravel() for image in images])
    return S / S.std(axis=0)


@functools.cache
def _load_photograph(name):
    """Load a photograph in greyscale. Two of them come with scikit-learn."""
    image = getattr(skimage.data, name)() if hasattr(skimage.data, name) else load_sample_image(f"{name}.jpg")
    image = image[0] if isinstance(image, tuple) else image
    return skimage.color.rgb2gray(image) if image.ndim == 3 else image


def _crop_image(image, rng):
    """Return a random square that spans half or more of the shorter side."""
    side = rng.integers(min(image.shape) // 2, min(image.shape))
    top, left = (rng.integers(length - side + 1) for length in image.shape)
    return image[top : top + side, left : left + side]


def draw_atoms(N, K, rng):
    return normalize_columns(rng.standard_normal((N, K)))


def mix_sources(S, setting, rng):
    """Return samples and their dictionary. Unequal noise is 15 to 35 dB down; the offset has 30 dB."""
    K = S.shape[1]
    D = draw_atoms(K, K, rng)
    X = S @ D.T
    decibels = {"clean": np.inf, "20 dB": 20, "unequal noise": rng.permutation(np.linspace(15, 35, K))}
    level = X.std() * 10 ** (-decibels.get(setting, 30) / 20)
    offset = 100 * X.std() * rng.standard_normal(K) * (setting == "offset")
    return X + level * rng.standard_normal(X.shape) + offset, D


def draw_sparse(rng, n=800, K=8, p=0.3):
    return rng.standard_normal((n, K)) * (rng.random((n, K)) < p)


def _add_noise(X, rng, level=0.01):
    return X + level * rng.standard_normal(X.shape)


def _filter_ar1(S, pole):
    """Apply a one-pole filter that preserves the variance of each column."""
    return scipy.signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], S, axis=0)


def _fill_forward(X, rng):
    rows = np.where(rng.random(X.shape) < 0.2, 0, np.arange(len(X))[:, None])
    return np.take_along_axis(X, np.maximum.accumulate(rows), axis=0)


def _mix_with_delays(D, rng):
    """Mix the sources with a delay of up to two samples in each channel."""
    S, lags = draw_sparse(rng), rng.integers(3, size=D.shape)
    return _add_noise(sum(np.roll(S, lag, axis=0) @ (D * (lags == lag)).T for lag in range(3)), rng)


def _mix_with_drift(D, rng):
    """Mix the sources with a dictionary that equals D only at the middle of the recording."""
    S = draw_sparse(rng)
    return _add_noise(S @ D.T + np.linspace(-0.6, 0.6, len(S))[:, None] * (S @ draw_atoms(8, 8, rng).T), rng)


def _with_sources(draw, noise=0.01):
    return lambda D, rng: _add_noise(draw(rng) @ D.T, rng, noise)


def _with_distortion(distort):
    return lambda D, rng: distort(_add_noise(draw_sparse(rng) @ D.T, rng), rng)


SHAPE = (800, 8)
WELL_SPECIFIED = {
    "sparse, 40 dB": _with_sources(draw_sparse),
    "sparse, 20 dB": _with_sources(lambda rng: draw_sparse(rng, 2000), 0.055),
    "unequal noise": _with_sources(lambda rng: draw_sparse(rng, 2000), np.geomspace(0.003, 0.1, 8)),
    "Laplace": _with_sources(lambda rng: rng.laplace(size=(3000, 8))),
    "many scales": _with_sources(lambda rng: rng.normal(size=(2000, 8)) * rng.lognormal(size=(2000, 8))),
    "one-sided": _with_sources(lambda rng: np.abs(draw_sparse(rng))),
    "uniform": _with_sources(lambda rng: rng.uniform(-1, 1, (3000, 8))),
    "runs of ten samples": _with_sources(
        lambda rng: _filter_ar1(rng.normal(size=(5000, 8)), 0.9) * (rng.random((500, 8)) < 0.4).repeat(10, 0)
    ),
}
"""Samples of an 8×8 dictionary D that the model describes."""
MISSPECIFIED = {
    "Gaussian sources": _with_sources(lambda rng: rng.normal(size=SHAPE)),
    "three Gaussian sources": _with_sources(
        lambda rng: np.hstack([draw_sparse(rng, K=5), rng.normal(size=(800, 3))])
    ),
    "slow Gaussian sources": _with_sources(lambda rng: _filter_ar1(rng.normal(size=SHAPE), 0.98)),
    "multivariate t": _with_sources(lambda rng: rng.normal(size=SHAPE) / np.sqrt(rng.chisquare(3, (800, 1)))),
    "sources active in pairs": _with_sources(
        lambda rng: rng.normal(size=SHAPE) * (draw_sparse(rng, K=4) != 0).repeat(2, 1)
    ),
    "Poisson sources": lambda D, rng: rng.poisson(10, SHAPE) @ D.T,
    "dense ±1 sources": lambda D, rng: rng.choice([-1, 1], SHAPE) @ D.T,
    "Poisson counts": lambda D, rng: rng.poisson((10 + 4 * draw_sparse(rng) @ D.T).clip(0)).astype(float),
    "forward-filled cells": _with_distortion(_fill_forward),
    "cells set to zero": _with_distortion(lambda X, rng: X * (rng.random(X.shape) > 0.2)),
    "clipping": _with_distortion(lambda X, rng: np.clip(X, -0.4, 0.4)),
    "saturation": _with_distortion(lambda X, rng: np.tanh(3 * X)),
    "coarse rounding": _with_distortion(lambda X, rng: np.round(1.5 * X)),
    "row medians removed": _with_distortion(lambda X, rng: X - np.median(X, axis=1, keepdims=True)),
    "heavy-tailed noise": _with_distortion(lambda X, rng: X + 0.05 * rng.standard_t(1.5, X.shape)),
    "correlated noise": _with_distortion(
        lambda X, rng: X + 0.2 * rng.normal(size=SHAPE) @ draw_atoms(8, 8, rng).T
    ),
    "strong noise": _with_distortion(lambda X, rng: _add_noise(X, rng, 0.3)),
    "too few samples": _with_distortion(lambda X, rng: X[:40]),
    "proportions, far from zero": _with_sources(lambda rng: rng.dirichlet([3] * 8, 800)),
    "centred proportions": _with_sources(lambda rng: rng.dirichlet([0.5] * 8, 800) - 1 / 8),
    "delays": _mix_with_delays,
    "a drifting dictionary": _mix_with_drift,
    "twelve atoms": _with_sources(lambda rng: draw_sparse(rng, K=12)),
}
"""Samples that the model does not describe, or that hardly determine D."""


def make_family_case(name, rng):
    """Return the samples of one of those families, and their dictionary."""
    D = draw_atoms(8, 12 if name == "twelve atoms" else 8, rng)
    return (WELL_SPECIFIED | MISSPECIFIED)[name](D, rng), D


def compute_angles(D_hat, D):
    """Return the angle in degrees from each estimated atom to the nearest true one."""
    cosines = np.abs(normalize_columns(D_hat).T @ D).max(axis=1)
    return np.degrees(np.arccos(np.minimum(cosines, 1)))


def _run_picard(X, seed, **options):
    with warnings.catch_warnings(action="ignore"):
        whitening, unmixing, _ = picard(X.T, ortho=False, random_state=seed, **options)
    return np.linalg.inv(unmixing @ whitening)


def _run_fastica(X, seed, contrast):
    with warnings.catch_warnings(action="ignore"):
        return FastICA(fun=contrast, random_state=seed).fit(X).mixing_


PEERS = {
    "Picard": lambda X, seed: _run_picard(X, seed, extended=False),
    "Picard, sharper density": lambda X, seed: _run_picard(X, seed, extended=False, fun=Tanh({"alpha": 4})),
    "extended Picard": lambda X, seed: _run_picard(X, seed, extended=True),
    "FastICA": lambda X, seed: _run_fastica(X, seed, "logcosh"),
    "FastICA, exp": lambda X, seed: _run_fastica(X, seed, "exp"),
}
