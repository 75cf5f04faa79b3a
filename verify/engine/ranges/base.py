"""The base class of ranges: sets of values that a search can sample, mutate and shrink."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from theory.core.arrays import Floats
from verify.arithmetic.variables import Arithmetic, convert_numbers, format_variable
from verify.engine.scope import Quantity, Scope, get_free_names


class EmptyRangeError(Exception):
    """The range is empty at the values of the earlier variables."""


class RangeTooLargeError(EmptyRangeError):
    """The range's arrays are too large to search at the values of the earlier variables."""


class Range(ABC):
    """The values that a variable runs over. Subclass it to make a range of your own.

    Only `draw` is required. With `fit` and `moved` as well, the search can optimize towards a
    counterexample, and with `simpler` it can shrink one. If it depends on earlier variables, define `at`.

    These methods work on *raw* values: numbers and NumPy arrays, which a report stores as JSON. `value`
    turns a raw value into what the claim's functions see.

    Attributes
    ----------
    discrete : bool
        Whether the values are sizes or options. The search starts from several, and shrinks them first.

    Examples
    --------
    >>> import numpy as np
    >>> from verify import Claim, Inequality, Range, run_claim
    >>> class Decreasing(Range):
    ...     def draw(self, rng):
    ...         return self.fit(rng.random(5))
    ...
    ...     def fit(self, raw):
    ...         return -np.sort(-np.clip(raw, 0, 1))
    ...
    ...     def moved(self, raw, step, rng):
    ...         return raw + step * rng.standard_normal(5)
    >>> last, mean = (lambda z: z[-1]), (lambda z: z.mean())
    >>> check = Inequality("The last is least", last, "<=", mean, over={"z": Decreasing()}, budget=100)
    >>> run_claim(Claim("mine.last", "The last entry", checks=[check])).verdict.value
    'pass'
    """

    discrete: ClassVar[bool] = False

    def at(self, scope: Scope) -> Self:
        """Return this range resolved at the earlier variables; `scope.of("K")` is the value of K."""
        return self

    @abstractmethod
    def draw(self, rng: Generator) -> Any:
        """Return a random raw value."""

    def fit(self, raw: Any) -> Any:
        """Return a raw value in the range that is close to `raw`, and equals it if it is in the range.

        `raw` may come from `moved`, from a saved report as a list, or from the range at other sizes.
        """
        return np.asarray(raw) if isinstance(raw, list) else raw

    def moved(self, raw: Any, step: float, rng: Generator) -> Any:
        """Return a random neighbour at a relative distance of about `step`, perhaps outside the range."""
        return self.draw(rng)

    def simpler(self, raw: Any) -> Iterator[Any]:
        """Yield raw values that are simpler than `raw`, the simplest first."""
        return iter(())

    def value(self, raw: Any, arithmetic: Arithmetic) -> Any:
        """Return what the claim's functions receive. `arithmetic` converts a float to the type in use."""
        is_indices = isinstance(raw, np.ndarray) and raw.dtype.kind in "iub"
        return raw if is_indices else convert_numbers(raw, arithmetic)

    def cell(self, raw: Any, value: object) -> object:
        """Return the table cell for a raw value and the value computed from it."""
        return format_variable(raw)

    def explore(self, rng: Generator) -> Any:
        """Return a random raw value that is unusual: at an end, far out, or with a special structure."""
        return self.draw(rng)

    def resized(self, raw: Any, rng: Generator) -> Any:
        """Adapt a raw value from before the earlier variables changed to this range."""
        can_fit = type(self).fit is not Range.fit or type(self).at is Range.at
        return self.fit(raw) if can_fit else self.draw(rng)

    def is_far(self, raw: Any) -> bool:
        """Return whether `raw` is so large, or so near an end, that a correct side may fail numerically."""
        return False

    def coordinates(self, raw: Any) -> tuple[Floats, float] | None:
        """Return smooth coordinates of `raw` and a bound on their magnitudes, or None if it has none."""
        return None

    def from_coordinates(self, coordinates: Floats) -> Any:
        """Return the raw value that has these coordinates."""
        raise NotImplementedError

    def mentions(self) -> set[str]:
        """Return the names that some values of the range read, even if a short search never draws those."""
        return set()

    def declared(self) -> str:
        """Describe the range, for a report."""
        return type(self).__name__

    def searched(self, raws: Sequence[Any]) -> str:
        """Describe the part of the range that `raws` cover."""
        return f"{len({np.asarray(raw).tobytes() for raw in raws}):,} different values"


def format_quantity(quantity: Quantity) -> str:
    """Format an end or a size without evaluating it."""
    if callable(quantity) and not hasattr(quantity, "free_symbols"):
        return f"a function of {', '.join(sorted(get_free_names(quantity)))}"
    if isinstance(quantity, float):
        return f"{quantity:.15g}".replace("inf", "∞")
    return str(quantity)
