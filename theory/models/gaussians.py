"""Centred Gaussian amplitudes with any covariance, and mixtures of them."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from theory.core.arrays import Array, ArrayInput, Exact, Expr, Floats, Indices
from theory.core.entries import Entries, to_sympy
from theory.core.errors import InputError
from theory.core.validation import EPS, validate_array, validate_number, validate_square_matrix
from theory.models.amplitudes import Amplitude, BiasMoments
from theory.row_norms.base import Norm
from theory.row_norms.concave import ConcaveQuadrature
from theory.row_norms.enumeration import MAX_TERMS, ROOT_2_OVER_PI, EnumeratedGaussian
from theory.supports.base import Support

if TYPE_CHECKING:
    from theory.row_norms.ball_quadrature import BallLaw


def _evaluate_characteristic(t: Floats) -> tuple[Floats, Floats]:
    minus_t = -t
    exponent = minus_t * t
    exponent /= 2
    phi = np.exp(np.maximum(exponent, -300, out=exponent), out=exponent)  # subnormal numbers would be slow
    minus_t *= phi
    return phi, minus_t


def _validate_covariance(cov: object, K: int | None) -> Entries:
    C = validate_square_matrix("cov", cov, K)
    if (np.diag(C) <= 0).any():
        raise InputError("cov must have a positive diagonal")
    stds = np.sqrt(np.diag(C))
    R = C / stds / stds[:, None]
    if np.abs(R - R.T).max() > 1e-12:
        raise InputError("cov must be symmetric")
    if np.count_nonzero(R) > len(R) and (low := np.linalg.eigvalsh(R)[0]) < -10 * len(R) ** 2 * EPS:
        raise InputError(f"cov must be positive semidefinite; its correlations have the eigenvalue {low:.3g}")
    return Entries.from_input("cov", cov, 2)


class GaussianMixture(Amplitude):
    """N(0, covs[i]) with probability weights[i]. All amplitudes of a sample come from one component.

    Diagonal covariances work at any size; otherwise supports are listed.

    Parameters
    ----------
    weights : array_like
        Positive numbers that sum to 1.
    covs : sequence of array_like
        A K×K positive semidefinite matrix for each weight.

    Raises
    ------
    InputError
        If the weights or the covariances are not valid.

    Examples
    --------
    >>> import numpy as np
    >>> from theory import GaussianMixture
    >>> GaussianMixture(["1/2", "1/2"], [np.eye(2), 9 * np.eye(2)]).exact_mean_abs(0)
    2*sqrt(2)/sqrt(pi)
    """

    is_gaussian = has_exact_combinations = True

    def __init__(self, weights: ArrayInput, covs: Any) -> None:
        entries = validate_array("weights", weights, 1).tolist()
        exact = [validate_number("each weight", entry, 0, 1, closed=True) for entry in entries]
        if abs(sum(exact) - 1) > 1e-9:
            raise InputError(f"the weights must sum to 1; they sum to {float(sum(exact)):.9g}")
        if not hasattr(covs, "__len__") or len(covs) != len(exact):
            raise InputError(f"{len(exact)} weights need a list of {len(exact)} covariance matrices")
        self.weights = [weight / sum(exact) for weight in exact]
        self.size = len(validate_square_matrix("cov", covs[0]))
        self._covs = [_validate_covariance(cov, self.size) for cov in covs]
        self._stds: Floats = np.sqrt([np.diag(cov.floats) for cov in self._covs])
        self.symmetric = all(np.count_nonzero(cov.floats) == self.size for cov in self._covs)

    def __repr__(self) -> str:
        return f"GaussianMixture({len(self.weights)} components, {self.size}×{self.size})"

    def _get_stds(self, K: int) -> Floats:
        """Return the standard deviations, one row per component."""
        return np.ones((1, K)) if self.iid else self._stds

    def _get_exact_covariance(self, component: int, k: int, j: int) -> Expr:
        if self.iid:
            return to_sympy(int(k == j))
        cov = self._covs[component]
        return to_sympy((cov.get_exact_entry(k, j) + cov.get_exact_entry(j, k)) / 2)

    @cached_property
    def _correlation_roots(self) -> list[Floats]:
        components = zip(self._covs, self._stds, strict=True)
        spectra = (np.linalg.eigh(cov.floats / stds / stds[:, None]) for cov, stds in components)
        return [V * np.sqrt(values * (values > len(values) * EPS * values[-1])) for values, V in spectra]

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        values = rng.standard_normal(shape)
        if not self.iid:
            components = rng.choice(len(self.weights), size=shape[0], p=np.array(self.weights, dtype=float))
            for i, stds in enumerate(self._stds):
                normal = values[rows := components == i]
                values[rows] = stds * (normal if self.symmetric else normal @ self._correlation_roots[i].T)
        return values

    def _compute_truncated_scales(self, K: int, tau: float | Exact) -> Floats:
        """Compute E|a_j| 1(|a_j| < τ) / sqrt(2/π), one row per component."""
        stds = self._get_stds(K)
        return np.asarray(-stds * np.expm1(-0.5 * np.minimum(float(tau) / stds, 40) ** 2))

    def mean_abs(self, K: int, tau: float | Exact = math.inf) -> Floats:
        weights = ROOT_2_OVER_PI * np.array(self.weights, dtype=float)
        return np.asarray(weights @ self._compute_truncated_scales(K, tau))

    def sign_moments(self, K: int, tau: float | Exact = math.inf) -> Floats:
        """Return E a_j sign(a_k), using E[a_j | a_k] = a_k C[k, j] / C[k, k] within each component."""
        if self.symmetric:
            return np.broadcast_to(0.0, (K, K))
        factors = self._compute_truncated_scales(K, tau) / self._stds / self._stds
        components = zip(self.weights, self._covs, factors, strict=True)
        terms = [float(weight) * cov.floats * factor[:, None] for weight, cov, factor in components]
        return np.asarray(ROOT_2_OVER_PI * np.sum(terms, axis=0))

    def _truncate_bias_moments(self, tau: Exact) -> BiasMoments:
        return BiasMoments(
            partial(self.mean_abs, tau=tau),
            partial(self.sign_moments, tau=tau),
            lambda j: self.exact_sign_moment(j, j, tau),
            partial(self.exact_sign_moment, tau=tau),
        )

    def _sum_over_components(self, term: Callable[[int], Expr]) -> Expr:
        """Return sqrt(2/π) times the weighted mean of term(i) over the components i."""
        import sympy

        return sympy.sqrt(2 / sympy.pi) * sum(to_sympy(w) * term(i) for i, w in enumerate(self.weights))

    def exact_mean_abs(self, j: int) -> Expr:
        return self.exact_combination([1], [j])

    def exact_sign_moment(self, k: int, j: int, tau: float | Exact = math.inf) -> Expr:
        import sympy

        def compute_term(i: int) -> Expr:
            variance = self._get_exact_covariance(i, k, k)
            truncation = 1 if tau == math.inf else 1 - sympy.exp(-(to_sympy(tau) ** 2) / (2 * variance))
            return self._get_exact_covariance(i, k, j) / sympy.sqrt(variance) * truncation

        return self._sum_over_components(compute_term)

    def exact_sum(self, l: Expr) -> Expr:
        import sympy

        return sympy.sqrt(2 * l / sympy.pi)

    def exact_combination(self, w: list[Expr], atoms: list[int]) -> Expr:
        import sympy

        terms, C = list(zip(w, atoms, strict=True)), self._get_exact_covariance
        return self._sum_over_components(
            lambda i: sympy.sqrt(sympy.expand(sum(u * v * C(i, k, j) for u, k in terms for v, j in terms)))
        )

    def covariances(self, atoms: Indices, *, exact: bool = False) -> list[tuple[Any, Array]]:
        weights, C = enumerate(self.weights), self._get_exact_covariance
        if exact:
            return [(w, np.array([[C(i, k, j) for j in atoms] for k in atoms])) for i, w in weights]
        if self.iid:
            return [(1.0, np.eye(len(atoms)))]
        return [(float(w), self._covs[i].floats[np.ix_(atoms, atoms)]) for i, w in weights]

    def ball_law(self) -> BallLaw | None:
        from theory.row_norms.ball_quadrature import GAUSSIAN

        return GAUSSIAN if self.symmetric else None

    def exact_variances(self, atoms: Indices) -> list[tuple[Exact, list[Expr]]]:
        return [(w, [self._get_exact_covariance(i, j, j) for j in atoms]) for i, w in enumerate(self.weights)]

    def norm(self, support: Support, atoms: Indices) -> Norm:
        K = self.size or atoms[-1] + 1
        mean_abs, phi = self.mean_abs(K)[atoms], _evaluate_characteristic
        if not self.symmetric:
            return EnumeratedGaussian(support, self.covariances(atoms), mean_abs)
        components = [(float(w), x[atoms]) for w, x in zip(self.weights, self._get_stds(K), strict=True)]
        return ConcaveQuadrature(support, phi, components, mean_abs, mean_abs, is_gaussian=True)

    def listed_terms(self, support: Support) -> int:
        return 0 if self.symmetric else len(self.weights) * support.count_subsets()

    def can_cancel(self, support: Support) -> bool:
        if self.symmetric:
            return False
        size, roots = support.sizes[-1], self._correlation_roots
        min_rank = min(np.count_nonzero(root.any(axis=0)) for root in roots)
        if min_rank < size or min_rank == support.m:
            return bool(min_rank < size)
        if support.count_subsets() > MAX_TERMS:
            raise InputError(f"a singular cov needs its supports listed, and the limit is {MAX_TERMS:,}")
        members = np.nonzero(next(support.iter_masks()))[1].reshape(-1, size)
        blocks = ((root @ root.T)[members[:, :, None], members[:, None, :]] for root in roots)
        return any((np.linalg.matrix_rank(block) < size).any() for block in blocks)

    def spans(self, atoms: Indices) -> bool:
        import sympy

        if not all(cov.is_exact for cov in self._covs):
            return False
        total = sum(cov for _, cov in self.covariances(atoms, exact=True))
        return bool(sympy.Matrix(total).to_DM().rank() == len(atoms))


class Gaussian(GaussianMixture):
    """Centred Gaussian amplitudes.

    Parameters
    ----------
    cov : array_like, optional
        A K×K positive semidefinite matrix. By default the amplitudes are independent and standard.

    Raises
    ------
    InputError
        If `cov` is not a covariance with a positive diagonal.

    Examples
    --------
    >>> from theory import Gaussian
    >>> Gaussian().symmetric, Gaussian([[2, 1], [1, 2]]).symmetric
    (True, False)
    """

    def __init__(self, cov: ArrayInput | None = None) -> None:
        if cov is None:
            self.weights, self.iid, self.symmetric = [1], True, True
        else:
            super().__init__([1], [cov])

    def __repr__(self) -> str:
        return "Gaussian()" if self.iid else f"Gaussian({self.size}×{self.size} covariance)"

    def __eq__(self, other: object) -> bool:
        return self is other or (self.iid and isinstance(other, Gaussian) and other.iid)

    def __hash__(self) -> int:
        return hash(self.size)
