"""EM-BiG-AMP for dictionary learning (Parker, Schniter and Cevher, 2014): our implementation.

The model is X = A Dᵀ + noise, with standard normal entries in D, Bernoulli–Gaussian entries in A and white
Gaussian noise. Bilinear approximate message passing, with a variance for every entry and adaptive damping,
estimates D and A; expectation maximisation learns the three parameters of the model between its runs.
Starting values, damping limits and tolerances are the defaults of its authors' package.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theory.core.arrays import Floats

MIN_STEP, MAX_STEP = 0.05, 0.5
MIN_ITERATIONS = 30
TOLERANCE = 1e-8
MIN_FLOAT32_TOLERANCE = 1e-5
"""A round whose tolerance is at least this, 100 times the rounding of float32, runs faster in float32."""


@dataclass(frozen=True)
class Prior:
    """A coefficient is nonzero with probability `rate`, and then has `variance`. `noise` is a variance."""

    rate: float
    variance: float
    noise: float


class Belief(NamedTuple):
    """Posterior means and variances of a factor's entries, and their divergence from the prior.

    `active` is each entry's probability of being nonzero.
    """

    mean: Floats
    variance: Floats
    divergence: float = np.inf
    active: Floats | float = 1.0


class Messages(NamedTuple):
    """The damped quantities: the scaled residual, its precision, and the means of the two factors."""

    residual: Floats
    precision: Floats
    D: Floats
    A: Floats


def run_em_big_amp(
    X: Floats, rng: np.random.Generator, *, rounds: int = 20, iterations: int = 1500
) -> Floats:
    """Return the posterior mean of D after at most `rounds` EM updates of at most `iterations` steps."""
    K = X.shape[1]
    X = X / np.sqrt(np.mean(X**2))
    prior = Prior(rate=0.1, variance=100 / 101 / (0.1 * K), noise=1 / 101)
    # Each round keeps the dictionary and resets the coefficients.
    initial_A = Belief(np.zeros_like(X), np.full_like(X, 10 * prior.variance))
    D = Belief(_choose_initial_atoms(X, rng), np.full((K, K), 10.0))
    fitted, snr, previous_snr = np.zeros_like(X), 100.0, 100.0
    for round_ in range(1, rounds + 1):
        tolerance = float(np.clip(1 / snr, TOLERANCE, 1e-4))
        D, A = run_big_amp(X, prior, D, initial_A, tolerance, iterations)
        previous, fitted = fitted, A.mean @ D.mean.T
        change = np.sum((fitted - previous) ** 2) / np.sum(fitted**2)
        is_snr_stable = abs(np.log10(snr / previous_snr)) < 0.1
        converged = change < TOLERANCE or (change < tolerance / 10 and is_snr_stable)
        noise = max(float(np.mean((X - fitted) ** 2)), 1e-20)
        previous_snr, snr = snr, float(np.mean(fitted**2)) / noise
        if converged or round_ == rounds:
            # The posterior variance of A Dᵀ enters only the last update of the noise: earlier it is unstable.
            spread = A.mean**2 @ D.variance.T + A.variance @ (D.mean**2 + D.variance).T
            noise += float(np.mean(spread * prior.noise / (spread + prior.noise)))
        rate = float(np.clip(np.mean(A.active), 1e-9, 1 - 1e-9))
        prior = Prior(rate, float(np.mean(A.mean**2 + A.variance)) / rate, noise)
        if converged:
            break
    return run_big_amp(X, prior, D, initial_A, tolerance, iterations)[0].mean


def run_big_amp(
    X: Floats, prior: Prior, D: Belief, A: Belief, tolerance: float, iterations: int
) -> tuple[Belief, Belief]:
    """Pass messages from the beliefs D and A until A Dᵀ changes by less than `tolerance`.

    A step is accepted if its cost is below the larger of the last two: the beliefs' divergence from the
    prior plus the expected negative log-likelihood. Otherwise it is retried at half the length.
    """
    dtype = np.float32 if tolerance >= MIN_FLOAT32_TOLERANCE else np.float64
    X, D, A = X.astype(dtype), _cast_belief(D, dtype), _cast_belief(A, dtype)
    zero = np.zeros_like(X)
    messages = Messages(zero, zero, D.mean, A.mean)
    fitted, linear, total = zero, zero, zero
    costs: deque[float] = deque(maxlen=2)
    step, damping = MIN_STEP, 1.0
    for iteration in range(iterations):
        new_fit = A.mean @ D.mean.T
        new_linear = A.mean**2 @ D.variance.T + A.variance @ (D.mean**2).T
        new_total = _damp_update(total, new_linear + A.variance @ D.variance.T, damping)
        new_linear = _damp_update(linear, new_linear, damping)
        error = X - new_fit
        cost = D.divergence + A.divergence + (np.vdot(error, error) + new_total.sum()) / (2 * prior.noise)
        if not costs or cost < max(costs) or step <= MIN_STEP:
            converged = np.linalg.norm(new_fit - fitted) < tolerance * np.linalg.norm(new_fit)
            accepted, fitted, linear, total, origin = (D, A), new_fit, new_linear, new_total, messages
            if converged and iteration + 1 >= MIN_ITERATIONS:
                break
            costs.append(float(cost))
            step = min(1.1 * step, MAX_STEP)
            precision = 1 / (total + prior.noise)
            target = Messages((error + origin.residual * linear) * precision, precision, D.mean, A.mean)
        else:
            step = max(step / 2, MIN_STEP)
        damping = step if iteration else 1.0
        messages = Messages(*(_damp_update(a, b, damping) for a, b in zip(origin, target, strict=True)))
        residual, weights = messages.residual, messages.precision
        D_observed = _compute_pseudo_observation(messages.D, messages.A, A.variance, residual.T, weights.T)
        A_observed = _compute_pseudo_observation(messages.A, messages.D, D.variance, residual, weights)
        D, A = compute_gaussian_posterior(*D_observed), compute_sparse_posterior(*A_observed, prior)
    return _cast_belief(accepted[0], np.float64), _cast_belief(accepted[1], np.float64)


def _cast_belief(belief: Belief, dtype: type) -> Belief:
    return belief._replace(mean=belief.mean.astype(dtype), variance=belief.variance.astype(dtype))


def _damp_update(old: Floats, new: Floats, step: float) -> Floats:
    return old + step * (new - old)


def _compute_pseudo_observation(
    factor: Floats, other: Floats, other_variance: Floats, residual: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """Return a pseudo-observation of each entry of one factor, and the variance of its error."""
    variance = 1 / np.maximum(precision @ other**2, 1e-6)
    gain = np.maximum(1 - variance * (precision @ other_variance), 0)
    return gain * factor + variance * (residual @ other), variance


def compute_gaussian_posterior(observed: Floats, error: Floats) -> Belief:
    """Return the posterior of standard normal entries observed with errors of variance `error`."""
    mean, variance = observed / (1 + error), error / (1 + error)
    return Belief(mean, variance, float(np.sum(mean**2 + variance - 1 - np.log(variance))) / 2)


def compute_sparse_posterior(observed: Floats, error: Floats, prior: Prior) -> Belief:
    """Return the posterior of Bernoulli–Gaussian entries observed with errors of variance `error`."""
    spread = error / (prior.variance + error)
    slab = (1 - spread) * observed
    # The log likelihood ratio of a nonzero. Past 60 the probability is 1 to working precision.
    evidence = (np.log(spread) + slab * observed / error) / 2
    capped = np.minimum(evidence, 60)
    odds = prior.rate * np.exp(capped)
    normaliser = 1 - prior.rate + odds
    active = odds / normaliser
    mean = active * slab
    variance = active * (prior.variance * spread + (slab - mean) * slab)
    # E log(posterior / prior): the slab's own divergence when active, and that of the activity indicator.
    slab_divergence = (slab**2 / prior.variance + spread - 1 - np.log(spread)) / 2
    divergence = np.vdot(active, slab_divergence + capped) - np.log(normaliser).sum()
    return Belief(mean, variance, float(divergence), active)


def _choose_initial_atoms(X: Floats, rng: np.random.Generator) -> Floats:
    """Choose K unit samples that are not nearly parallel or dependent. Random atoms fill any shortfall."""
    K = X.shape[1]
    D: Floats = rng.standard_normal((K, K)) / np.sqrt(K)
    max_condition, count = 10 * np.linalg.cond(X), 0
    for sample in rng.permutation(X[X.any(axis=1)]):
        atoms = np.column_stack([D[:, :count], sample / np.linalg.norm(sample)])
        if np.all(np.abs(atoms[:, -1] @ atoms[:, :-1]) < 0.9) and np.linalg.cond(atoms) < max_condition:
            count += 1
            D[:, :count] = atoms
            if count == K:
                break
    return D
