"""Sources that share out a total, as proportions do.

The samples then fill a simplex. Any of its corners can serve as the mean, with the edges from there as atoms,
and the sources of each such fit look sparse. Their sum gives them away, since it runs up against the total.
"""

import numpy as np

from numerics.learning.whitening import Singles, mean_products, single

TRADE_OFF = 1 / 3
"""The sum of sources that trade off has less than this share of the variance that independent ones give."""
CLEAR = 3
"""In standard errors: a skew that is not due to chance."""


def share_a_total(Y: Singles, runs: int) -> bool:
    """Whether the K×n sources trade off against each other, or are skewed one way and their sum the other.

    The sum of independent sources keeps their skew. If it meets a limit instead, what it leaves over is one
    more source. The sum's weights bring it nearest to a constant, and `runs` of samples give its errors.
    """
    if len(Y) == 1:
        return False
    Y = Y - Y.mean(axis=1, keepdims=True)
    Y /= single(np.copysign(np.sqrt(np.vecdot(Y, Y) / Y.shape[1]) + 1e-20, np.vecdot(Y * Y, Y)))
    edges = np.quantile(Y[:, :: -(-Y.shape[1] // 1000)], 0.02, axis=1)
    weights = np.maximum(np.linalg.lstsq(mean_products(Y, Y), -edges)[0], 1e-9)
    total = weights.astype(np.float32) @ Y[:, : Y.shape[1] // runs * runs]
    if total.var() < TRADE_OFF * weights @ weights:
        return True
    total /= total.std()
    # An odd function that is bounded but for its linear part, which only takes out the error of the mean.
    skews = (total * (8**-0.5 - np.exp(-total * total / 2))).reshape(runs, -1).mean(axis=1)
    return bool(skews.mean() < -CLEAR * skews.std() / np.sqrt(runs))
