"""Cross-checks between the four descriptions of a user's law: moments, φ, φ' and a sampler.

Where two disagree, a third determines which of them is reported as wrong.
"""

import math
from typing import Any, NoReturn

import numpy as np

from theory.core.arrays import Array, Floats
from theory.core.errors import InputError
from theory.row_norms.grids import estimate_aliasing

FORMULA_TOLERANCE = 1e-6
"""The maximum difference of two formulas, relative to E|a|. A smaller error in a moment widens brackets."""
SAMPLE_SIZE = 100_000
MAX_STANDARD_ERRORS = 6.0
LOG_STEP = 1 / 1024
MOMENT_LABELS = {"mean": "E a", "absolute": "E|a|", "sign": "E sign(a)", "difference": "E|a - a'|"}


def _is_mean_different(values: Array, expected: Any) -> bool:
    """Test whether the sample mean differs significantly from `expected`. Rare values can add 1/n each."""
    n = values.size
    limit = MAX_STANDARD_ERRORS * values.std() / math.sqrt(n) + 30 * np.abs(values).max() / n
    return bool(abs(values.mean() - expected) > limit)


class _LawChecker:
    def __init__(self, law: Any) -> None:
        self.law = law
        self.declared = self._validate_moments()
        self.unit = self.declared[1]
        self.sample = self._draw_sample()
        self.t = np.exp(np.arange(-28, 28, LOG_STEP)) / self.unit
        self.phi, self.slope = self._evaluate_characteristic(self.t)
        # Use the sample's scale, since the declared one may be wrong.
        probes = np.array([0.3, 0.8, 2, 5]) / np.median(np.abs(self.sample))
        pairs = zip(probes, self._evaluate_characteristic(probes)[0], strict=True)
        self.phi_fits_sample = not any(_is_mean_different(np.exp(1j * t * self.sample), y) for t, y in pairs)

    def raise_error(self, message: str) -> NoReturn:
        """Raise InputError. `message` starts with the name of the law's member that is wrong."""
        raise InputError(f"{type(self.law).__name__}.{message}")

    def _validate_moments(self) -> list[float]:
        """Return the moments as floats. A symmetric law may omit `difference`, which is then NaN."""
        try:
            *required, difference = self.law.moments
            is_omitted = difference is None and self.law.symmetric
            values = [float(moment) for moment in (*required, math.nan if is_omitted else difference)]
        except TypeError, ValueError:
            self.raise_error("moments must be a theory.Moments of four real numbers")
        if len(values) != 4 or not np.isfinite(values[: 4 - is_omitted]).all() or values[1] <= 0:
            self.raise_error(f"moments must be four finite numbers with E|a| > 0; got {self.law.moments}")
        return values

    def _draw_sample(self) -> Floats:
        shape = (SAMPLE_SIZE // 2, 2)
        sample, repeated = (np.asarray(self.law.draw(shape, np.random.default_rng(0))) for _ in range(2))
        if sample.shape != shape or sample.dtype.kind not in "fiu" or not np.isfinite(sample).all():
            self.raise_error(f"draw must return finite real numbers in the requested shape, here {shape}")
        if (sample != repeated).any():
            self.raise_error("draw must take its randomness from rng alone: one seed gave two samples")
        values, counts = np.unique(sample, return_counts=True)
        if len(modes := values[(counts > SAMPLE_SIZE / 100) & ((values == 0) | (np.abs(values) > 1e-300))]):
            self.raise_error(f"draw returns {modes[0]:g} repeatedly, but the law must have a density")
        ranks = np.sign(np.abs(sample) - np.median(np.abs(sample))), np.sign(sample - np.median(sample))
        if any(_is_mean_different(rank.prod(axis=1), rank.mean() ** 2) for rank in ranks):
            self.raise_error("draw must return independent amplitudes, but its columns are dependent")
        return sample.astype(float)

    def _evaluate_characteristic(self, t: Floats) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            result = self.law.characteristic(t[None])
        if len(result) != 2 or any(np.shape(array) != (1, len(t)) for array in result):
            self.raise_error("characteristic must return φ and φ', each shaped like t, which can be a matrix")
        if not (finite := np.isfinite(np.array(result)).all(axis=(0, 1))).all():
            self.raise_error(f"characteristic must be finite, and is not at t = {t[finite.argmin()]:.3g}")
        return result[0][0], result[1][0]

    def check_characteristic(self) -> None:
        evaluate, prefix = self._evaluate_characteristic, "characteristic has a wrong"
        (phi_0,), (slope_0,) = evaluate(np.zeros(1))
        if abs(phi_0 - 1) > FORMULA_TOLERANCE or np.abs(self.phi).max() > 1 + FORMULA_TOLERANCE:
            self.raise_error(f"{prefix} φ: φ(0) must be 1 and |φ| at most 1; φ(0) = {phi_0:.6g}")
        if np.abs(evaluate(-self.t[::16])[0] - self.phi[::16].conj()).max() > FORMULA_TOLERANCE:
            self.raise_error(f"{prefix} φ: φ(-t) must be the conjugate of φ(t)")
        # φ' is integrated over short intervals, on both sides of 0, which loses no digits.
        nodes, weights = np.polynomial.legendre.leggauss(8)
        t = np.outer([1, -1], np.geomspace(1e-3, 100, 60) / self.unit).ravel()
        radius = np.minimum(np.abs(t) / 50, 0.01 / self.unit)
        slope = weights @ evaluate((t + radius * nodes[:, None]).ravel())[1].reshape(8, -1) / 2
        secant = (evaluate(t + radius)[0] - evaluate(t - radius)[0]) / (2 * radius)
        if (errors := np.abs(slope - secant) / self.unit).max() > FORMULA_TOLERANCE:
            name, k = "φ'" if self.phi_fits_sample else "φ", errors.argmax()
            detail = f"at t = {t[k]:.3g}, φ' = {slope[k]:.6g}, but the slope of its φ is {secant[k]:.6g}"
            self.raise_error(f"{prefix} {name}: {detail}")
        slopes_near_0 = self.slope[self.t * self.unit < 1e-11]
        if np.abs(slopes_near_0 - slope_0).max() > 100 * FORMULA_TOLERANCE * self.unit:
            self.raise_error(f"{prefix} φ' near t = 0; use a series where its formula cancels")

    def check_moments(self) -> float:
        """Return the relative error of the declared moments, as far as φ can detect one."""
        integrands = np.array([-self.slope.real, self.phi.imag, -2 * (self.slope * self.phi.conj()).real])
        integrands = 2 / math.pi * integrands
        mean = float(self._evaluate_characteristic(np.zeros(1))[1][0].imag)
        values = [mean, *(LOG_STEP * integrands.sum(axis=1))]
        tails = 200 * np.abs(integrands[:, -round(1 / LOG_STEP) :]).max(axis=1) + 2 * np.abs(integrands[:, 0])
        margins = [0.0, *(2 * estimate_aliasing(integrands, LOG_STEP) + tails)]
        a, max_error = self.sample, 0.0
        samples = a, np.abs(a), np.sign(a), np.abs(a[:, 0] - a[:, 1])
        moments = zip(MOMENT_LABELS.items(), self.declared, values, margins, samples, strict=True)
        for (name, label), declared, value, margin, sample in moments:
            scale = 1.0 if name == "sign" else self.unit
            error = (abs(declared - value) - margin) / scale
            if error > FORMULA_TOLERANCE:
                if not self.phi_fits_sample and not _is_mean_different(sample, declared):
                    detail = f"it gives {label} = {value:.9g}, but the moments have {declared:.9g}"
                    self.raise_error(f"characteristic has a wrong φ: {detail}")
                self.raise_error(f"moments.{name} is {declared:.9g}, but φ gives {label} = {value:.9g}")
            if error > 1e-12:
                max_error = max(max_error, error + 2 * margin / scale)
        return max_error

    def check_flags(self) -> None:
        mean, absolute, sign, _ = self.declared
        if self.law.symmetric and np.abs(self.phi.imag).max() > 1e-9:
            self.raise_error("symmetric is True, but φ is not real, so the law is not symmetric about 0")
        if self.law.one_sided and max(abs(abs(mean) / absolute - 1), abs(abs(sign) - 1)) > 1e-12:
            self.raise_error("one_sided is True, but the moments show amplitudes of both signs")

    def check_sampler(self, has_truncated_moments: bool) -> None:
        sizes = np.abs(self.sample)
        if not self.phi_fits_sample:
            self.raise_error(
                f"draw does not follow φ and the moments: its sample has E a = {self.sample.mean():.4g} and "
                f"E|a| = {sizes.mean():.4g}, not {self.declared[0]:.4g} and {self.unit:.4g}"
            )
        for tau in np.quantile(sizes, [0.3, 0.8]) if has_truncated_moments else ():
            absolute, sign = self.law.truncated_moments(float(tau))
            samples = sizes * (sizes < tau), np.sign(self.sample) * (sizes < tau)
            if any(map(_is_mean_different, samples, (absolute, sign), strict=True)):
                self.raise_error(f"truncated_moments does not agree with the sampler at tau = {tau:.3g}")


def check_law_consistency(law: object, has_truncated_moments: bool) -> float:
    """Return the relative error of an `IidAmplitude`'s moments, or raise InputError for a wrong member."""
    checker = _LawChecker(law)
    checker.check_characteristic()
    error = checker.check_moments()
    checker.check_flags()
    checker.check_sampler(has_truncated_moments)
    return error
