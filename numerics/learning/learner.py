"""The recommended learner. docs/learning-method.md has the mathematics of its stages."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from numerics.data.blocks import subsample_rows
from numerics.data.coefficients import Coefficients
from numerics.data.linalg import drop_zero_rows
from numerics.data.precision import Precision
from numerics.data.validation import Data, compute_rank, validate_data, validate_dictionary
from numerics.learning.error_bounds import WIDEST, Trust, angles_between, extend
from numerics.learning.fit import Fit, FittedModel, LearningWarning
from numerics.learning.mixing_model import Mixing
from numerics.learning.model_extensions import may_be_proportions, optimum, proportions
from numerics.learning.multistart import AtomSearch, Optimum
from numerics.learning.propagation import Descent
from numerics.learning.whitening import Coordinates, Singles
from numerics.simulation.sampling import make_generator
from numerics.zeros.duplicates import find_distinct_rows
from numerics.zeros.identification import is_identified
from numerics.zeros.polish import polish_affine, polish_dictionary
from theory.core.arrays import ArrayInput, Floats, Seed
from theory.core.errors import InputError
from theory.core.progress import report_stage
from theory.core.validation import validate_integer

SEARCH_ENTRIES = 2**22
"""The search looks at this many entries, or at 200 samples a channel. Longer data are then passed over."""
NARROW = 1e-4
"""The width of a source's zeros that single precision leaves on noiseless data."""
BROAD = 0.1
"""A source that is this wide at zero, where its standard deviation is 1, has no zeros to polish."""


def learn(
    X: ArrayInput,
    *,
    n_atoms: int | None = None,
    init: ArrayInput | None = None,
    refine: bool = True,
    rng: Seed = None,
) -> Fit:
    """Find the atoms of which the samples are mixtures, with an error bound for each.

    It fits x = mean + D a + noise by maximum likelihood. The noise is Gaussian, with its own level in each
    channel. The coefficients in a are independent, and each has its own law, which may be sparse,
    heavy-tailed, one-sided or light-tailed. On noiseless sparse data it ends on the exact dictionary.

    Parameters
    ----------
    X
        n×N, samples in rows. Keep them in time order, if they have one: the fit uses the low-variance
        intervals of each source, and the error bounds allow for correlation between neighbours.
    n_atoms
        The number K of atoms. By default it is the rank of the centred data at their precision, which is N
        for noisy data. It is one more if the rows are exact mixtures in proportions that sum to a constant.
    init
        An N×K dictionary to assess. The fit starts from its atoms and keeps their order and signs, and
        `Fit.moved` says how far each was from the fitted one.
    refine
        If False, the result holds the atoms of `init` themselves, and their errors include `moved`.
    rng
        The seed or generator of the starting point.

    Returns
    -------
    Fit
        Without `init`, the atoms come strongest first, signed so that one-sided coefficients are positive.
        `history` is minus the mean log-likelihood of the whitened samples. It is an approximation, and can
        rise a little in a sweep.

    Raises
    ------
    InputError
        If X is not a finite matrix with at least as many rows as columns, or has a lower rank than the
        number of atoms requested.

    Warns
    -----
    LearningWarning
        If an atom is not reliable, or the fit did not converge.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import learn, nmse
    >>> from numerics.problems import random_problem
    >>> from theory import SparseGaussian
    >>> noisy, clean = (random_problem(SparseGaussian(10, 5), snr=snr, rng=0) for snr in (100, np.inf))
    >>> fit = learn(noisy.X, rng=0)
    >>> nmse(fit.dictionary, noisy.dictionary) < 1e-4, bool(fit.reliable.all())
    (True, True)
    >>> nmse(learn(clean.X, rng=0).dictionary, clean.dictionary) < 1e-20
    True
    """
    if init is not None:
        init = validate_dictionary(init, name="init")
    elif not refine:
        raise InputError("refine=False needs init")
    data = validate_data(X, K=1) if init is None else validate_data(X, *init.shape)
    n, N = data.stored.shape
    if n < N:
        validate_data(X)  # refuses them, with the advice to transpose
    rng = make_generator(rng)
    part = subsample_rows(data.blocks, max(SEARCH_ENTRIES, 200 * N * N))
    count = _checked_count(n_atoms, init, N)
    found = _searched(_distinct(part), data.precision, count, init, rng, whole=len(part) == n)
    descent, trust, coordinates, mixing = found.descent, found.trust, found.coordinates, found.descent.model
    rank, K = mixing.atoms.shape
    widths, rounding = _widths_and_rounding(found, data.precision)
    if ((rounding > BROAD) & (widths < rounding / 5)).any():  # a source has found the grid of coarse data
        trust = replace(trust, determined=np.zeros(K, dtype=bool))
    exact = _exact(found, data.precision, widths, rounding) if rank == K else None
    if exact is None and len(part) < n and found.plain:
        mixing, trust = extend(descent, trust, coordinates, lambda: _blocks(data, coordinates))

    fit = _assembled(descent, mixing, trust, exact, coordinates, data.scale, init)
    if init is not None and not refine:
        fit = _unrefined(fit, init)
    if message := _warning(fit):
        warnings.warn(message, LearningWarning, stacklevel=2)
    return fit


def _distinct(X: Floats) -> Floats:
    """X without repeated rows, which would pass for a zero of every source. The ones keep x apart from -x."""
    rows = find_distinct_rows(np.column_stack([X, np.ones(len(X))]))
    return X if len(rows) == len(X) else X[rows]


def _checked_count(n_atoms: int | None, init: Floats | None, N: int) -> int | None:
    """The number of atoms that was asked for, if any."""
    K = None if n_atoms is None else validate_integer("n_atoms", n_atoms, 1, N)
    if init is None:
        return K
    if K not in (None, init.shape[1]):
        raise InputError(f"n_atoms is {K}, but init has {init.shape[1]} atoms")
    return int(init.shape[1])


def _searched(
    X: Floats,
    precision: Precision,
    K: int | None,
    init: Floats | None,
    rng: np.random.Generator,
    *,
    whole: bool,
) -> Optimum:
    """The best fit of K atoms, or of as many as the rank of X allows. X is all the data if `whole`."""
    # With a column of ones, an offset adds exactly one to the rank, and its rounding is allowed for.
    rank = compute_rank(np.column_stack([X, np.ones(len(X))]), precision) - 1
    if rank < 1:
        raise InputError(f"the rows of X are all the same at its precision ({precision.name})")
    found = (
        optimum(AtomSearch(X, rank, K or rank, in_order=whole), init, rng) if (K or rank) <= rank else None
    )
    if found is None or may_be_proportions(found):
        span = compute_rank(X, precision)
        if (K or span) <= span < len(X) / 3:
            found = proportions(X, span, K or span, init, rng) or found
    if found is None:
        raise InputError(
            f"X less its mean has rank {rank} at its precision ({precision.name}), so it cannot "
            f"determine {K} atoms"
        )
    return found


def _blocks(data: Data, coordinates: Coordinates) -> Iterator[Singles]:
    done = 0
    for block in data.blocks:
        done += len(block)
        report_stage(f"sample {done:,} of {len(data.stored):,}")
        yield coordinates.singles(_distinct(block))


def _widths_and_rounding(found: Optimum, precision: Precision) -> tuple[Floats, Floats]:
    """How sharp each source's law is, and how far the rounding of the data can move that source."""
    unmixing = np.linalg.pinv(found.coordinates.basis @ found.descent.model.atoms)
    typical_size = np.sqrt(np.mean(found.samples**2, keepdims=True)).ravel()
    rounding = np.linalg.norm(unmixing, axis=1) * precision.bound_errors(typical_size)
    return found.descent.signal.information**-0.5, rounding


def _exact(
    found: Optimum, precision: Precision, widths: Floats, rounding: Floats
) -> tuple[Floats, Floats, bool] | None:
    """The nearby atoms and mean under which the samples have exact zeros, and whether those identify them."""
    model, coordinates, X = found.descent.model, found.coordinates, found.samples
    if (widths > 30 * NARROW + 10 * rounding).all() or (widths > BROAD + 10 * rounding).any():
        return None
    D, mean = coordinates.basis @ model.atoms, coordinates.origin + coordinates.basis @ model.mean
    D, width = D / np.linalg.norm(D, axis=0), float(10 * widths.max())
    polished = polish_dictionary(D, X, precision, width=width)
    if polished is not None:
        X, precision = drop_zero_rows(X), precision.drop_if_coarse()
        coefficients = Coefficients.from_samples(X, polished, precision)
        return polished, 0 * mean, is_identified(X, precision, coefficients)
    affine = polish_affine(D, mean, X, precision, width=width)
    return None if affine is None else (*affine, False)


def _assembled(
    descent: Descent,
    mixing: Mixing,
    trust: Trust,
    exact: tuple[Floats, Floats, bool] | None,
    coordinates: Coordinates,
    scale: float,
    init: Floats | None,
) -> Fit:
    """The fit in the units of the data, with its atoms ordered and signed."""
    D, mean = coordinates.basis @ mixing.atoms, coordinates.origin + coordinates.basis @ mixing.mean
    lengths, Y = np.linalg.norm(D, axis=0), descent.estimates
    noise = np.sqrt(np.square(coordinates.basis @ mixing.channels) @ mixing.noise) * mixing.noisy
    D, converged = D / lengths, descent.converged
    if exact is not None:
        trust = replace(trust, sampling=trust.sampling + angles_between(D, exact[0]))
        (D, mean, identified), noise, converged = exact, 0 * noise, True
        if identified:
            every = np.ones(len(lengths), dtype=bool)
            trust = Trust(np.minimum(trust.sampling, np.degrees(NARROW)), 0 * lengths, every, every)
    if init is None:
        order, signs = np.argsort(-lengths * Y.std(axis=1)), np.copysign(1, Y.sum(axis=1, dtype=float))
    else:
        order, signs = np.arange(len(lengths)), np.copysign(1, np.sum(D * init, axis=0))
    reasons = tuple(np.array(trust.reasons)[order].tolist())
    return Fit(
        dictionary=np.ascontiguousarray((D * signs)[:, order]),
        history=tuple(map(float, descent.losses)),
        converged=converged,
        mean=mean * scale,
        noise=noise * scale,
        errors=trust.errors[order],
        reliable=np.array([not reason for reason in reasons]),
        reasons=reasons,
        moved=None if init is None else angles_between(init, D),
        model=FittedModel(mixing, coordinates, scale, order, (lengths * signs)[order]),
    )


def _unrefined(fit: Fit, init: Floats) -> Fit:
    """The fit with the given atoms in place of the fitted ones, and errors by the triangle inequality."""
    errors = np.minimum(fit.errors + angles_between(init, fit.dictionary), 90)
    far = np.where(errors > WIDEST, f"may be more than {WIDEST:g}° from the atom that fits", "").tolist()
    reasons = tuple(own or other for own, other in zip(fit.reasons, far, strict=True))
    return replace(
        fit, dictionary=init, errors=errors, reliable=fit.reliable & (errors <= WIDEST), reasons=reasons
    )


def _warning(fit: Fit) -> str:
    """What is in doubt, or nothing."""
    doubts = []
    for reason in dict.fromkeys(filter(None, fit.reasons)):
        atoms = [str(k) for k, own in enumerate(fit.reasons, 1) if own == reason]
        doubts.append(f"{'atom' if len(atoms) == 1 else 'atoms'} {', '.join(atoms)}: {reason}")
    if doubts:
        doubts[-1] += " (counting from 1)"
    if not fit.converged:
        sweeps, change = len(fit.history) - 1, np.ptp(fit.history[-2:])
        doubts.append(f"it did not converge (sweep {sweeps} moved the loss by {change:.2g})")
    return "the dictionary may be wrong: " + "; ".join(doubts) if doubts else ""
