"""The precision at which an array was stored, inferred from its values alone."""

from dataclasses import dataclass, replace

import numpy as np

from theory.core.arrays import Array, Floats
from theory.core.validation import EPS

MAX_ROUNDING_LEVEL = 1e-3
"""Values whose rounding level exceeds this fraction, such as 0, 1 and 0.6, may be treated as exact."""

_MAX_SAMPLED_ENTRIES = 4096
# Multiples of the golden ratio cannot alias with the column count.
_SAMPLE_POSITIONS = np.arange(_MAX_SAMPLED_ENTRIES) * 0.6180339887498949 % 1
_MAX_DIGITS = 14  # a longer decimal is indistinguishable from a binary number in float64 arithmetic
_FLOAT32_ROUNDOFF = 2.0**-24
_FLOAT16_ROUNDOFF = 2.0**-11


@dataclass(frozen=True)
class Precision:
    """Storing an entry x changed it by at most `relative` |x| + `absolute`.

    `level` is that bound as a fraction of the nonzero entries' root mean square. `name` is for messages.
    """

    name: str
    relative: float
    absolute: float
    level: float

    @classmethod
    def from_relative_error(cls, name: str, relative: float) -> Precision:
        return cls(name, relative, 0.0, relative)

    @classmethod
    def from_grid(cls, step: float, nonzeros: Floats, relative: float = 4 * EPS) -> Precision:
        """Return the precision of integer multiples of `step`, up to a `relative` error."""
        largest = np.abs(nonzeros).max()
        rms = float(largest * np.sqrt(np.mean((nonzeros / largest) ** 2)))
        return cls(f"steps of {step:.6g}", relative, step / 2, step / 2 / rms)

    @property
    def is_binary(self) -> bool:
        """Whether this is an arithmetic format, whose values may have been rounded many times."""
        return self.name.startswith("float")

    def bound_errors(self, values: Floats) -> Floats:
        """Bound the rounding error of each entry of `values`."""
        return self.relative * np.abs(values) + self.absolute

    def drop_if_coarse(self) -> Precision:
        """Return this precision, or float64 if the values have so few digits that they count as exact."""
        return self if self.level <= MAX_ROUNDING_LEVEL else FLOAT64


FLOAT64 = Precision.from_relative_error("float64", EPS / 2)


def infer_precision(values: Array, known_step: float | None = None) -> Precision:
    """Return the coarsest format that represents `values`: binary, significant digits, or a fixed step.

    The dtype is ignored, so the result is invariant under conversion to float64 or to text. At most 4,096
    entries are examined, spread over the array. `known_step` is the spacing of packed integers, whose grid
    need not pass through 0.

    >>> x = np.random.default_rng(0).normal(size=100)
    >>> [infer_precision(v).name for v in (x, x.astype("f4").astype("f8"), x.round(5), np.rint(99 * x))]
    ['float64', 'float32', 'steps of 1e-05', 'steps of 1']
    >>> infer_precision(np.array([float(f"{v:.6g}") for v in x])).name
    '6 significant digits'
    """
    x = _sample_magnitudes(values)
    if not x.size:
        return FLOAT64
    mantissas = np.frexp(x)[0]
    binary = FLOAT64
    for name, unit in ("float32", _FLOAT32_ROUNDOFF), ("float16", _FLOAT16_ROUNDOFF):
        if _are_integers(mantissas / unit, 0.0):
            binary = Precision.from_relative_error(name, unit)
    # Decimals read into float32 are decimals only to float32's accuracy.
    rtol = 4 * EPS if binary is FLOAT64 else _FLOAT32_ROUNDOFF
    decades = 10.0 ** np.floor(np.log10(x * (1 + rtol)))
    digits, step = _count_digits(x / decades, rtol), max(_find_grid_step(x, rtol) or 0, known_step or 0)
    resolution = np.maximum(decades * 10.0 ** (1 - digits) if digits else 1e-11 * x, step or 0)
    is_float32 = binary is not FLOAT64 or _is_printed_float32(x, resolution)
    if is_float32 and binary is FLOAT64 and (digits or _MAX_DIGITS) >= 7:
        binary = Precision.from_relative_error("float32", 2 * _FLOAT32_ROUNDOFF)
    if step and binary is not FLOAT64:
        binary = replace(binary, absolute=step / 2)

    # Of the formats that fit, the one with the widest spacing is the least likely to fit by accident.
    decade = float(np.exp(np.log(decades).mean()))
    spacings = {binary: 3 * binary.relative * decade}
    if digits:
        relative = 5 * 10.0**-digits
        text = Precision.from_relative_error(f"{digits} significant digits", relative + rtol)
        spacings[text] = relative * decade
    if step:
        relative = 4 * _FLOAT32_ROUNDOFF if is_float32 else rtol  # the grid may hide that they were float32
        spacings[Precision.from_grid(step, x, relative)] = 0.501 * step
    return max(spacings, key=spacings.__getitem__)


def _sample_magnitudes(values: Array) -> Floats:
    """Return the sorted magnitudes of nonzero entries spread over `values`, without copying the array."""
    if values.size <= _MAX_SAMPLED_ENTRIES:
        entries = values.ravel()
    else:
        entries = values[np.unravel_index((_SAMPLE_POSITIONS * values.size).astype(np.intp), values.shape)]
        if np.count_nonzero(entries) < 64:
            chunks = np.array_split(values, min(1 + values.size // 2**20, len(values)))
            count = _MAX_SAMPLED_ENTRIES // len(chunks) + 1
            entries = np.concatenate([chunk[chunk != 0][:count] for chunk in chunks])
    x = np.sort(np.abs(entries.astype(np.float64)))
    return x[(x > 1e-300) & (x < 1e308)]


def _are_integers(x: Floats, rtol: float) -> bool:
    """Return whether the positive numbers `x` are integers to within `rtol`."""
    return all((np.abs(part - np.rint(part)) <= rtol * part).all() for part in (x[-16:], x))


def _count_digits(significands: Floats, rtol: float) -> int | None:
    """Return the minimum number of significant digits that represents numbers in [1, 10), if any."""
    max_digits = _MAX_DIGITS if rtol < _FLOAT32_ROUNDOFF else 6
    if not _are_integers(significands * 10.0 ** (max_digits - 1), rtol):
        return None
    return next(k for k in range(1, max_digits + 1) if _are_integers(significands * 10.0 ** (k - 1), rtol))


def _find_grid_step(x: Floats, rtol: float) -> float | None:
    """Return the step of a grid through 0 that contains the sorted `x`: their least gap, or a power of 10."""
    gaps = np.diff(x, prepend=0.0)
    distinct = np.flatnonzero(gaps > 8 * rtol * x[-1])
    gap = gaps[distinct].min()
    # This step comes from the largest value, so it must be checked against the others.
    steps = [x[-1] / np.rint(x[-1] / gap)]
    # The last decimals are below the binary resolution of large values, but not of a few dozen small ones.
    finest = 8 * rtol * max(x[distinct[:48][-1]], 1e-6 * x[-1])
    powers = range(int(np.floor(np.log10(gap) + 0.01)), int(np.floor(np.log10(finest))), -1)
    if powers and _are_integers(x / 10.0 ** powers[-1], 2 * rtol):  # the finest grid contains all the others
        steps += [10.0**power for power in powers]
    return next((float(step) for step in steps if _are_integers(x / step, 2 * rtol)), None)


def _is_printed_float32(x: Floats, resolution: Floats) -> bool:
    """Return whether `x` are float32 values, printed to `resolution` or with the shortest representation."""
    if not 1e-37 < x[0] <= x[-1] < 1e38:
        return False
    if (np.abs(x.astype(np.float32) - x) <= 0.51 * resolution + EPS * x).all():
        return True
    return all(float(str(np.float32(value))) == value for value in x[:: 1 + len(x) // 64])
