"""The coefficients of data under a dictionary, and which of them are zero at the data's precision."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from numerics.data.linalg import compute_row_norms, drop_zero_rows, invert_transposed
from numerics.data.precision import Precision
from numerics.data.spurious_zeros import build_ratio_histograms
from theory.core.arrays import Floats, Indices, Mask
from theory.core.validation import EPS

ARITHMETIC_ERROR = 64 * EPS
"""The relative error of forming the data in float64, writing them with 15 digits, and inverting D."""

MAX_RELATIVE_TOLERANCE = 1e-2
"""The zeros of a sample are uninformative if its tolerance exceeds this fraction of its length."""


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The solutions beta of x = atoms @ beta, one row for each nonzero sample x.

    Rounding moved beta[i, k] by at most its *tolerance*, noise[i] gains[k].
    """

    atoms: Floats
    beta: Floats
    noise: Floats
    gains: Floats

    @classmethod
    def from_samples(
        cls, X: Floats, D: Floats, precision: Precision, D_errors: Floats | float = 0.0
    ) -> Coefficients:
        """Solve for the coefficients, by least squares if D is tall. `D_errors` bounds the rounding of D.

        An error e in a sample moves coefficient k by inv(D)[k] · e, and an error Δ in D acts as e = Δ beta.
        """
        inverse = invert_transposed(D)
        beta = X @ inverse
        noise = ARITHMETIC_ERROR * compute_row_norms(beta) + bound_rounding_errors(X, precision)
        if np.any(D_errors):
            worst_case = np.abs(beta) @ np.linalg.norm(D_errors, axis=0)
            noise += np.minimum(worst_case, 4 * compute_row_norms(beta * np.max(D_errors, axis=0)))
        return cls(D, beta, noise, np.linalg.norm(inverse, axis=0))

    @classmethod
    def from_exact(cls, A: Floats) -> Coefficients:
        """Wrap coefficients that were generated directly, for which only an exact zero is a zero."""
        A = drop_zero_rows(A)
        return cls(np.eye(A.shape[1]), A, np.full(len(A), 1e-200), np.ones(A.shape[1]))

    def select_rows(self, rows: Mask | Indices | slice) -> Coefficients:
        """Select some of the samples. `rows` must be in order and without duplicates."""
        noise = self.noise[rows]
        return self if len(noise) == len(self.noise) else replace(self, beta=self.beta[rows], noise=noise)

    def can_reproduce(self, X: Floats) -> bool:
        """Return whether the samples X of these coefficients lie in the atoms' span, up to rounding."""
        N, K = self.atoms.shape
        if N == K:
            return True
        basis = np.linalg.qr(self.atoms)[0]
        return bool((np.abs(X - X @ basis @ basis.T) <= self.noise[:, None]).all())

    @cached_property
    def tolerance_ratios(self) -> Floats:
        """|beta| in units of its tolerance, transposed: K×n."""
        ratios = np.abs(self.beta.T, order="C")
        ratios /= self.noise
        ratios /= self.gains[:, None]
        return ratios

    @cached_property
    def is_zero(self) -> Mask:
        """K×n: whether atom k is absent from sample i."""
        return self.tolerance_ratios <= 1

    @cached_property
    def lengths(self) -> Floats:
        return compute_row_norms(self.beta)

    @cached_property
    def relative_tolerance(self) -> Floats:
        """Each sample's largest tolerance as a fraction of its length."""
        return self.noise * float(self.gains.max()) / np.maximum(self.lengths, 1e-150)

    @cached_property
    def is_precise(self) -> Mask:
        """Whether each sample's tolerance is small enough for its zeros to be informative."""
        return self.relative_tolerance <= MAX_RELATIVE_TOLERANCE

    @cached_property
    def histogram(self) -> Floats:
        """The tolerance ratios of each atom, for `bound_hidden_nonzeros`."""
        ratios = self.tolerance_ratios
        return build_ratio_histograms(ratios, ratios == ratios.max(axis=0))

    @cached_property
    def length_histogram(self) -> Floats:
        """The sample lengths, which are at most about 1 in validated data, for `bound_hidden_nonzeros`."""
        return np.asarray(build_ratio_histograms(2 + 2.0**48 * self.lengths[None])[0])


def bound_rounding_errors(X: Floats, precision: Precision) -> Floats:
    """Bound v · e for each sample's rounding error e, over unit vectors v that are fixed in advance.

    For text that is the smaller of the worst case and four times the largest entry's bound, which is at
    least 6.9 standard deviations. Binary data have been through arithmetic in their format as well.
    """
    if precision.is_binary:
        return np.asarray(4 * (precision.relative * compute_row_norms(X) + precision.absolute))
    errors = precision.bound_errors(X)
    return np.asarray(np.minimum(compute_row_norms(errors), 4 * errors.max(axis=1)))
