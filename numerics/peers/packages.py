"""Peers that run in their own packages."""

import numpy as np

from numerics.data.linalg import normalize_columns
from theory.core.arrays import Floats
from theory.core.warning_filters import ignore_warnings


def run_picard(X: Floats, rng: np.random.Generator) -> Floats:
    """Run maximum-likelihood ICA, with the settings that suit sparse sources of mean zero best."""
    from picard import picard
    from picard.densities import Tanh

    density, seed = Tanh({"alpha": 4}), _draw_seed(rng)
    with ignore_warnings(UserWarning):  # only the result is evaluated
        whitening, unmixing, _ = picard(
            X.T, fun=density, ortho=False, extended=False, centering=False, random_state=seed
        )
    return np.asarray(np.linalg.inv(unmixing @ whitening), dtype=float)


def run_fastica(X: Floats, rng: np.random.Generator) -> Floats:
    """Run scikit-learn's FastICA with the contrast exp(-y²/2), its best for sparse sources."""
    from sklearn.decomposition import FastICA

    with ignore_warnings(UserWarning):
        return np.asarray(FastICA(fun="exp", random_state=_draw_seed(rng)).fit(X).mixing_)


def run_spams(
    X: Floats, rng: np.random.Generator, *, penalty: float | None = None, iterations: int = 1000
) -> Floats:
    """Minimise ½‖x - Da‖² + penalty ‖a‖₁ online, starting from K of the samples.

    The defaults are those of Wang, Wu and Yu's Appendix D: 1000 batches and a penalty of 0.1/√K.
    """
    from spams import trainDL

    K = X.shape[1]
    samples = rng.permutation(X[X.any(axis=1)]).T
    D = trainDL(
        np.asfortranarray(samples),
        D=np.asfortranarray(normalize_columns(samples[:, :K])),
        lambda1=0.1 / np.sqrt(K) if penalty is None else penalty,
        iter=iterations,
        mode=2,
        batchsize=512,
        numThreads=1,
        verbose=False,
    )
    return np.asarray(D)


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))
