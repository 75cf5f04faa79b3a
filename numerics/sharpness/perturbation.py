"""The perturbation test for a sharp local minimum (WWY Algorithm 1)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from numerics.data.linalg import compute_row_norms
from numerics.data.validation import validate_data, validate_dictionary
from numerics.l1.subproblem import solve_row_subproblem
from numerics.simulation.sampling import make_generator
from theory.core.arrays import ArrayInput, Floats, Seed
from theory.core.errors import InputError
from theory.core.validation import validate_number


@dataclass(frozen=True)
class PerturbationResult:
    """The outcome of one random perturbation.

    Attributes
    ----------
    sharp
        The algorithm's answer, `distance < threshold`. It is evidence, not proof: see `certify`.
    distance
        The paper's r, the largest ||w - e_k||² over the atoms k.
    worst_atom
        The k that attains it, counted from 0.

    Examples
    --------
    >>> perturbation_test(np.eye(2), [[1, 0], [0, 1], [2, 2]], rng=0).sharp
    False
    """

    sharp: bool
    distance: float
    worst_atom: int


def _perturb_gram(D: Floats, rho: float, method: str, rng: np.random.Generator) -> Floats:
    """Return DᵀD after the perturbation that `perturbation_test` describes for this `method`."""
    noise = rng.standard_normal(D.shape)
    if method == "atoms":
        perturbed = D + np.sqrt(rho) * noise
        return np.asarray(perturbed.T @ perturbed)
    np.fill_diagonal(noise, 0)
    return np.asarray(D.T @ D + rho * noise / compute_row_norms(noise)[:, None])


def perturbation_test(
    D: ArrayInput,
    X: ArrayInput,
    *,
    rho: float = 0.01,
    threshold: float = 1e-6,
    rng: Seed = None,
    perturb: Literal["gram", "atoms"] = "gram",
) -> PerturbationResult:
    """Perturb M = DᵀD at random, and test whether e_k still solves the problem in each row of inv(D):

        minimise  Σ_i |beta_i · w| + Σ_{h ≠ k} sqrt((w_h - M_kh)² + 1 - M_kh²) Σ_i |beta_ih|,  w_k = 1.

    A rho that is too large rejects sharp minima, and a single perturbation can by chance accept a point
    that is not one. `certify` decides the same question exactly, with no parameter.

    Parameters
    ----------
    D
        K×K, atoms in columns, of any length.
    X
        n×K, samples in rows.
    rho
        The size of the perturbation.
    threshold
        The paper's T. Its default and that of rho are from the paper's section 5.3.
    rng
        A seed or a generator.
    perturb
        "gram" adds a vector of length rho to each row of M, as the authors' code does. "atoms" adds
        N(0, rho I) to each atom, as their paper prints, which is far larger for the same rho. Either way
        the entries are clipped to [-1, 1], outside which the square root can fail.

    Returns
    -------
    PerturbationResult

    Raises
    ------
    InputError
        If an entry is not a finite real number, the shapes do not fit, D or X has rank below K, or an option
        is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from numerics import perturbation_test
    >>> X = [[1.0, 0], [0, 1], [1, 1], [-1, 1]]
    >>> perturbation_test(np.eye(2), X, rng=0)
    PerturbationResult(sharp=True, distance=0.0, worst_atom=0)
    """
    atoms = validate_dictionary(D, tall=False)
    rho = float(validate_number("rho", rho, 0, 100))
    threshold = float(validate_number("threshold", threshold, 0, 100))
    if perturb not in ("gram", "atoms"):
        raise InputError(f"perturb must be 'gram' or 'atoms'; got {perturb!r}")
    beta = validate_data(X, len(atoms)).values @ np.linalg.inv(atoms.T)
    M = np.clip(_perturb_gram(atoms, rho, perturb, make_generator(rng)), -1, 1)
    costs = np.abs(beta).sum(axis=0)
    distances = [np.sum(np.delete(solve_row_subproblem(beta, k, m, costs), k) ** 2) for k, m in enumerate(M)]
    worst = int(np.argmax(distances))
    return PerturbationResult(bool(distances[worst] < threshold), float(distances[worst]), worst)
