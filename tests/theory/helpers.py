"""Inputs and assertions that several test files share."""

import numpy as np

import theory


class ShiftedLaplace(theory.IidAmplitude):
    """A custom law, neither symmetric nor one-sided: 1/2 plus a standard Laplace variable."""

    moments = theory.Moments(mean=0.5, absolute=0.5 + np.exp(-0.5), sign=1 - np.exp(-0.5), difference=1.5)

    def draw(self, shape, rng):
        return rng.laplace(0.5, size=shape)

    def characteristic(self, t):
        phi = np.exp(0.5j * t) / (1 + t * t)
        return phi, phi * (0.5j - 2 * t / (1 + t * t))


def make_first_row_matrix(*entries, dtype=float):
    A = np.zeros((len(entries) + 1,) * 2, dtype=dtype)
    A[0, 1:] = entries
    return A


def make_random_dictionary(K, noise, seed):
    D = np.eye(K) + noise * np.random.default_rng(seed).standard_normal((K, K))
    return D / np.linalg.norm(D, axis=0)


def solve_each_row(model, X, **options):
    return [theory.dual_norm(model, X * mask[:, None], **options) for mask in np.eye(len(X), dtype=bool)]


def assert_overlap(*brackets):
    assert max(b.lower for b in brackets) <= min(b.upper for b in brackets), brackets
