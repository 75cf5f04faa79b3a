"""The probability that a sample makes the true dictionary a sharp minimum, and the required sample size."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import scipy

from numerics.sharpness.row_programs import bound_sample_dual_norm
from numerics.sharpness.slopes import Slopes
from numerics.simulation.sampling import make_generator, sample
from theory.core.arrays import ArrayInput, Floats, Seed
from theory.core.bracket import Verdict
from theory.core.errors import InputError
from theory.core.validation import validate_integer, validate_number
from theory.dictionaries.atoms import require_full_rank, validate_unit_atoms
from theory.models.model import Model, validate_model
from theory.results.boundaries import atom_margins
from theory.results.theorems import identifiability

MAX_TRIALS = 10**6
MAX_ENTRIES = 20_000_000
"""`sample_size` draws no sample with more coefficients."""

_BATCH_SIZE = 10
_MIN_SIZE_FACTOR, _MIN_PAIR_COUNT = 32, 200  # the conditions for extrapolation: see `_find_base_size`


@dataclass(frozen=True)
class SharpChance:
    """How often simulated samples made a dictionary a sharp minimum. `float()` gives `value`.

    Attributes
    ----------
    value
        The fraction of the samples that were sharp.
    lower, upper
        Clopper and Pearson's interval for the probability.
    trials
        The number of samples.
    undecided
        How many lay on the boundary to within rounding. The interval allows for either outcome.
    confidence
        The confidence level of the interval.

    Examples
    --------
    >>> from theory import SparseGaussian
    >>> float(sharp_chance(SparseGaussian(3, 1), np.eye(3), 2, trials=5, rng=0))  # an atom is never seen
    0.0
    """

    value: float
    lower: float
    upper: float
    trials: int
    undecided: int
    confidence: float

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class SampleSize:
    """How many samples make a dictionary a sharp minimum with a given probability. `int()` gives `value`.

    Attributes
    ----------
    value
        The estimated number of samples.
    lower, upper
        An approximate interval for it.
    chance
        The probability that was requested.
    trials
        The number of simulated samples behind the estimate.
    confidence
        The confidence level of the interval.
    scaled_from
        None, or the size of the smaller samples from which the result was extrapolated.

    Examples
    --------
    >>> int(SampleSize(110, 100, 125, chance=0.9, trials=400, confidence=0.95))
    110
    """

    value: int
    lower: int
    upper: int
    chance: float
    trials: int
    confidence: float
    scaled_from: int | None = None

    def __int__(self) -> int:
        return self.value


def compute_binomial_lower_bound(successes: int, trials: int, tail: float) -> float:
    """Return the success probability below which at least `successes` have a probability under `tail`."""
    return float(scipy.special.betaincinv(successes, trials - successes + 1, tail)) if successes else 0.0


def compute_binomial_interval(
    min_successes: int, max_successes: int, trials: int, confidence: float
) -> tuple[float, float]:
    """Return the Clopper–Pearson interval when the number of successes is known only to lie in a range.

    >>> [round(end, 4) for end in compute_binomial_interval(0, 0, 10, 0.95)]
    [0.0, 0.3085]
    """
    tail = (1 - confidence) / 2
    lower = compute_binomial_lower_bound(min_successes, trials, tail)
    return lower, 1 - compute_binomial_lower_bound(trials - max_successes, trials, tail)


def sharp_chance(
    model: Model,
    D: ArrayInput,
    n: int,
    *,
    trials: int = 200,
    confidence: float = 0.95,
    normalize: bool = False,
    rng: Seed = None,
) -> SharpChance:
    """Estimate the probability that D is a sharp minimum of n noiseless samples x = D a, with a from `model`.

    Each trial draws coefficients and decides as `certify` does.

    Parameters
    ----------
    model
        The law of the coefficients.
    D
        N×K with K ≤ N, atoms in columns.
    n
        The number of samples in a trial.
    trials
        The number of trials.
    confidence
        The confidence level of the interval.
    normalize
        Scale the atoms to unit length. Otherwise they must have it.
    rng
        A seed or a generator.

    Returns
    -------
    SharpChance

    Raises
    ------
    InputError
        If D does not fit the model or has rank below K, or a number is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import sharp_chance
    >>> from theory import BernoulliGaussian
    >>> sharp_chance(BernoulliGaussian(3, 0.3), np.eye(3), 200, trials=20, rng=0).value
    1.0
    """
    M, rng = _compute_gram(model, D, normalize), make_generator(rng)
    trials = validate_integer("trials", trials, 1, MAX_TRIALS)
    confidence = float(validate_number("confidence", confidence, 0, 1))
    verdicts = [_decide_sharpness(sample(model, n, rng=rng), M) for _ in range(trials)]
    sharp, undecided = verdicts.count(Verdict.SHARP), verdicts.count(Verdict.UNDECIDED)
    lower, upper = compute_binomial_interval(sharp, sharp + undecided, trials, confidence)
    return SharpChance(sharp / trials, lower, upper, trials, undecided, confidence)


def sample_size(
    model: Model,
    D: ArrayInput,
    chance: float = 0.9,
    *,
    trials: int | None = None,
    confidence: float = 0.95,
    normalize: bool = False,
    rng: Seed = None,
) -> SampleSize:
    """Estimate the number of noiseless samples at which D is a sharp local minimum with probability `chance`.

    After a rough search, samples are drawn at sizes near the answer, and a logistic curve in log n is fitted
    to their verdicts. The interval is the fit's profile-likelihood one, so it is approximate. `sharp_chance`
    checks a size exactly. Close to the boundary, very large sizes are extrapolated from smaller ones, so
    the time stops growing. That tends to overstate the size by a few per cent.

    Parameters
    ----------
    model
        The law of the coefficients.
    D
        N×K with K ≤ N, atoms in columns.
    chance
        The target probability, from 0.0001 to 0.9999.
    trials
        The number of samples drawn near the answer. By default 400, or enough to see the rarer outcome 40
        times.
    confidence
        The confidence level of the interval.
    normalize
        Scale the atoms to unit length. Otherwise they must have it.
    rng
        A seed or a generator.

    Returns
    -------
    SampleSize

    Raises
    ------
    InputError
        If D is not shown to be sharp for infinitely many samples, the samples to simulate would have over
        20 million coefficients, D does not fit the model, or a number is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import sample_size
    >>> from theory import SparseGaussian
    >>> size = sample_size(SparseGaussian(4, 1), np.eye(4), 0.5, rng=0)  # until every atom has been seen
    >>> size.lower <= 7 <= size.upper
    True
    """
    M, rng = _compute_gram(model, D, normalize), make_generator(rng)
    chance = float(validate_number("chance", chance, 0.0001, 0.9999, closed=True))
    min_probability = min(chance, 1 - chance)  # this outcome determines the location of the curve
    if trials is None:
        trials = max(400, round(40 / min_probability))
    trials = validate_integer("trials", trials, max(100, round(10 / min_probability)), MAX_TRIALS)
    confidence = float(validate_number("confidence", confidence, 0, 1))
    population = identifiability(model, D, normalize=normalize, rtol=1e-4)
    if population.verdict is not Verdict.SHARP:
        raise InputError(f"D is not shown to be sharp even for infinitely many samples: {population.reason}")

    simulation, n = _Simulation(model, M, 1 - float(population.dual_norm.upper), rng), model.K
    while simulation.count_sharp_samples(n, _BATCH_SIZE) < chance * _BATCH_SIZE:
        n *= 2
    curve = _LogisticLikelihood(n, chance)
    for batch, start in enumerate(range(0, trials, _BATCH_SIZE)):
        # Alternate sides, close enough that the shape of the curve hardly matters.
        size = max(round(curve.estimate_size(shift=0.7 * (-1) ** batch)), 1)
        count = min(_BATCH_SIZE, trials - start)
        curve.add_observation(size, simulation.count_sharp_samples(size, count), count)
    lower, upper = curve.compute_interval(confidence)
    value = int(np.ceil(curve.estimate_size()))
    return SampleSize(value, int(lower), int(np.ceil(upper)), chance, trials, confidence, simulation.base)


def _compute_gram(model: Model, D: ArrayInput, normalize: bool) -> Floats:
    atoms = validate_unit_atoms(D, validate_model(model).K, normalize=normalize, tall=True)
    require_full_rank(atoms)
    return np.asarray(atoms.T @ atoms)


def _decide_sharpness(A: Floats, M: Floats, limits: Floats | None = None) -> Verdict:
    """Decide sharpness from coefficients A. D enters only through M, so no signals need to be formed.

    With `limits`, each b_k is compared with limits[k] and not with 1.
    """
    slopes = Slopes.from_exact(A, M)
    if limits is not None:
        slopes.z /= limits[:, None]
    return Verdict.of(bound_sample_dual_norm(slopes).dual_norm)


class _Simulation:
    """Trials at any size n, drawn at a smaller size `base` once that is large enough to extrapolate from.

    In large samples, the distance of b_k from its population value shrinks as 1/√n. So a sample of size n
    stays within the margin 1 - b_k as often as one of size `base` stays within √(n / base) times as much.
    `gap` is a lower bound on the least margin.
    """

    def __init__(self, model: Model, M: Floats, gap: float, rng: np.random.Generator) -> None:
        self.model, self.M, self.gap, self.rng = model, M, gap, rng
        self.base: int | None = None

    @cached_property
    def margins(self) -> Floats:
        margins = atom_margins(self.model, gram=self.M, rtol=max(self.gap / 100, 1e-9))
        return np.maximum([float(margin) for margin in margins], self.gap)

    def count_sharp_samples(self, n: int, count: int) -> int:
        if self.base is None:
            self._find_base_size(n)
        size = min(n, self.base or n)
        limits = None if size == n else 1 + self.margins * (np.sqrt(n / size) - 1)
        draws = (sample(self.model, size, rng=self.rng) for _ in range(count))
        return sum(_decide_sharpness(A, self.M, limits) is Verdict.SHARP for A in draws)

    def _find_base_size(self, n: int) -> None:
        """Set `base`, if size n can be extrapolated from a smaller size.

        Every pair of atoms must be seen often, together and apart, for the sums to be nearly Gaussian. And
        maximising over K - 1 directions adds about K / (n q²) to b_k, where a fraction q of the samples lack
        atom k. That must be small beside the fluctuation, which is about 1 / (q √n).
        """
        K = self.model.K
        if n * K > MAX_ENTRIES:
            raise InputError(f"the search reached {n:,} samples of {K} atoms, too many to simulate")
        if n > _MIN_SIZE_FACTOR * K * K:
            support = (sample(self.model, n, rng=self.rng) != 0).astype(float)
            joint = support.T @ support / n
            exclusive = (joint.diagonal() - joint)[~np.eye(K, dtype=bool)]
            min_frequency, q = min(joint.min(), exclusive.min()), 1 - joint.diagonal().max()
            if min_frequency > 0:
                base = max(_MIN_PAIR_COUNT / min_frequency, _MIN_SIZE_FACTOR * (K / q) ** 2)
                self.base = int(base) if base < n else None


class _LogisticLikelihood:
    """The likelihood, on a grid, of  logit P(sharp) = logit(chance) + slope (log n - log size)."""

    def __init__(self, initial_size: int, chance: float) -> None:
        self.log_sizes = np.log(initial_size) + np.linspace(-3, 3, 1201)[:, None]
        self.slopes = np.geomspace(0.5, 40, 30)
        self.logit = np.log(chance / (1 - chance))
        self.log_likelihood = np.zeros((len(self.log_sizes), len(self.slopes)))
        # A weak prior, which guides the first trials and does not affect the interval.
        self.prior = -((self.log_sizes - np.log(initial_size / 1.4)) ** 2) - np.log(self.slopes / 5) ** 2

    def add_observation(self, n: int, successes: int, trials: int) -> None:
        logits = self.logit + self.slopes * (np.log(n) - self.log_sizes)
        self.log_likelihood += successes * logits - trials * np.logaddexp(0, logits)

    def estimate_size(self, shift: float = 0.0) -> float:
        """Return the most likely size, or the one at which the logit is higher by `shift`."""
        i, j = np.unravel_index((self.log_likelihood + self.prior).argmax(), self.prior.shape)
        return float(np.exp(self.log_sizes[i, 0] + shift / self.slopes[j]))

    def compute_interval(self, confidence: float) -> tuple[float, float]:
        profile = self.log_likelihood.max(axis=1)
        cutoff = NormalDist().inv_cdf((1 - confidence) / 2) ** 2 / 2
        sizes = np.exp(self.log_sizes[profile >= profile.max() - cutoff, 0])
        return min(float(sizes[0]), self.estimate_size()), max(float(sizes[-1]), self.estimate_size())
