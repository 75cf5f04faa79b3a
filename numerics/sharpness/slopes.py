"""The sample's slopes: the first-order change of the objective when one row of inv(D) changes.

Adding w_j times row j to row k changes it by z_k·w + ||Z_k w||_1. Z_k holds the coefficients of the samples
without atom k, and

    z_kj = Σ_i beta_ij sign(beta_ik) t_ik - M_kj Σ_i |beta_ij| t_ij,

where t is 1 for a coefficient below tau and 0 for one above it. A coefficient at tau is a kink: each
direction takes whichever of 0 and 1 gives the lower objective. Here t is ½ there, and `spread` is the rest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from numerics.data.blocks import Blocks
from numerics.data.coefficients import ARITHMETIC_ERROR, Coefficients
from numerics.data.linalg import compute_row_norms
from numerics.data.spurious_zeros import BIN_COUNT, bound_hidden_nonzeros
from theory.core.arrays import Floats, Indices, Mask

TINY = 1e-140


@dataclass(frozen=True)
class ScaledBlock:
    """A block of coefficients, with their zeros made exact and their columns divided by `Slopes.scales`."""

    values: Floats
    lengths: Floats
    is_zero: Mask
    is_precise: Mask
    kinks: Mask | None

    @cached_property
    def weights(self) -> Floats:
        """K×n: the inverse of a sample's length where it lacks the atom, and otherwise 0."""
        return np.asarray(self.is_zero / self.lengths)

    @property
    def magnitudes(self) -> Floats:
        return np.column_stack([np.abs(self.values), self.lengths])

    def multiply_rows(self, atoms: Indices, w: Floats) -> Floats:
        """Return Z_k w_k / lengths for each atom k, with zeros for the samples that are not in Z_k."""
        products: Floats = w @ self.values.T
        products *= self.weights if len(atoms) == len(self.weights) else self.weights[atoms]
        return products


class Slopes:
    """z and the terms that bound its error, from one pass over the coefficients.

    Columns are scaled to unit sum, which changes no ratio z_k·w / ||Z_k w||_1.

    Attributes
    ----------
    z, spread
        K×K. The kinks can move each entry of z by up to that of `spread`.
    costs
        For each j, the sum of |beta_ij| t_ij, not scaled.
    errors
        For each j, how far rounding can move entry j of z_k, or of Z_kᵀu for |u| <= 1.
    zero_counts, precise_zero_counts, hidden_counts
        For each atom: how many of the n samples lack it, how many of those are precise, and how many of the
        precise ones may have a nonzero that is hidden by the tolerance.
    """

    def __init__(
        self, coefficients: Blocks[Coefficients], M: Floats, tau: float, *, is_exact: bool = False
    ) -> None:
        K = len(M)
        self.M, self.tau, self.n = M, tau, 0
        self.zero_counts, sums, noise = np.zeros(K, dtype=int), np.zeros(K), np.zeros(K)
        signed, self.at_kinks = np.zeros((K, K)), np.zeros((K, K))
        histograms = np.zeros((K + 1, BIN_COUNT))
        for block in coefficients:
            beta = block.beta * ~block.is_zero.T
            signs = np.sign(beta)
            if (kinks := self._mark_kinks(block)) is not None:
                self.at_kinks += kinks.T @ np.abs(beta) / 2
            if tau < np.inf:
                signs *= np.abs(beta) < tau if kinks is None else np.where(kinks, 0.5, np.abs(beta) < tau)
            signed += signs.T @ beta
            sums += np.ones(len(beta)) @ np.abs(block.beta)
            noise += block.gains * block.noise.sum()
            self.zero_counts += np.count_nonzero(block.is_zero, axis=1)
            self.n += len(beta)
            if not is_exact:
                precise = block.select_rows(block.is_precise)
                histograms += np.vstack([precise.histogram, precise.length_histogram])
        self.hidden_counts = np.zeros(K) if is_exact else bound_hidden_nonzeros(histograms[:K], histograms[K])
        self.precise_zero_counts = histograms[:K, 0]
        self.scales = scales = np.maximum(sums, TINY)
        self.at_kinks /= scales
        self.costs = signed.diagonal()
        self.z = (signed - M * self.costs) / scales
        self.spread = self.at_kinks + np.abs(M) * self.at_kinks.diagonal()
        np.fill_diagonal(self.z, 0)
        np.fill_diagonal(self.spread, 0)
        self.errors = ARITHMETIC_ERROR + 2 * noise / scales * (sums > TINY)  # none for an unused atom
        self.rows = coefficients.map(self._scale_block)

    @classmethod
    def from_exact(cls, A: Floats, M: Floats, tau: float = np.inf) -> Slopes:
        """Compute the slopes of directly generated coefficients, whose zeros are exact."""
        blocks = Blocks.from_rows(len(A), len(M), lambda rows: Coefficients.from_exact(A[rows]))
        return cls(blocks, M, tau, is_exact=True)

    def _mark_kinks(self, block: Coefficients) -> Mask | None:
        """Return the n×K mask of nonzeros within their tolerance of tau, or None if there are none."""
        if self.tau == np.inf:
            return None
        tolerances = np.outer(block.noise, block.gains)
        kinks = (np.abs(np.abs(block.beta) - self.tau) <= tolerances) & ~block.is_zero.T
        return kinks if kinks.any() else None

    def _scale_block(self, block: Coefficients) -> ScaledBlock:
        values = block.beta / self.scales
        values *= ~block.is_zero.T
        lengths = np.maximum(compute_row_norms(values), TINY)
        return ScaledBlock(values, lengths, block.is_zero, block.is_precise, self._mark_kinks(block))

    @cached_property
    def column_sums(self) -> Floats:
        """Row k holds ||Z_k e_j||_1 for each j, and then the sum of the lengths of the rows of Z_k."""
        return np.asarray(sum(rows.is_zero @ rows.magnitudes for rows in self.rows))

    def estimate_hidden_fraction(self) -> Floats:
        """Estimate the largest fraction of ||Z_k w||_1 that is due to rows with hidden nonzeros.

        A row's fraction is largest when w is a single atom, or is parallel to the row. Either way the mean
        is weighted by the fraction itself, so that many short rows do not mask a few long ones.
        """
        K = len(self.z)
        if not self.hidden_counts.any():
            return np.zeros(K)
        squares = sum((rows.is_zero & rows.is_precise) @ rows.magnitudes**2 for rows in self.rows)
        fractions = squares / np.maximum(self.column_sums, TINY) ** 2
        return np.asarray(self.hidden_counts * (fractions[:, :K].max(axis=1) + np.sqrt(K) * fractions[:, K]))

    def compute_kink_gains(self, w: Floats) -> Floats:
        """Return, for each row w_k of w, the maximum that the kinks add to z_k·w_k."""
        gains: Floats = np.abs(self.M * w) @ self.at_kinks.diagonal()
        for rows in self.rows:
            if rows.kinks is not None:
                gains += (np.abs(rows.values @ w.T) * rows.kinks).sum(axis=0) / 2
        return gains
