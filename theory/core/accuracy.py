"""The four accuracy options of every exact computation, and the construction of the resulting Bracket."""

import math
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from theory.core.arrays import Array, Expr
from theory.core.bracket import Bracket, Guarantee
from theory.core.errors import InputError, WideBracketWarning
from theory.core.validation import validate_integer, validate_number

METHODS = ("auto", "closed_form", "cone", "quadrature")
MAX_DIGITS = 1000


@dataclass(frozen=True)
class Request:
    """Validated options. `target_digits` is the number of significant decimal digits required.

    With a `threshold`, a dual norm is refined only until it is known to lie above or below that value.
    """

    method: str
    target_digits: float
    digits: int | None
    rigorous: bool
    threshold: float | None = None

    @classmethod
    def from_input(
        cls, method: str = "auto", rtol: float = 1e-9, digits: int | None = None, rigorous: bool = False
    ) -> Request:
        if method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
        if not (isinstance(rtol, float) and 1e-17 < rtol < 1):
            rtol = validate_number("rtol", rtol, 1e-17, 1)
        if digits is not None:
            digits = validate_integer("digits", digits, 1, MAX_DIGITS)
        if method == "cone" and (digits or rigorous):
            raise InputError("method='cone' works in floating point: digits and rigorous need another method")
        return cls(method, digits + 1 if digits else -math.log10(rtol), digits, bool(rigorous))

    @property
    def rtol(self) -> float:
        return float(10.0**-self.target_digits)

    @property
    def uses_balls(self) -> bool:
        return self.rigorous or self.digits is not None

    @property
    def prefers_exact(self) -> bool:
        """Whether exact arithmetic is worth its cost even for float input."""
        return self.uses_balls or self.method == "closed_form"

    def set_precision(self, *, always: bool = False, factor: int = 1) -> AbstractContextManager[None]:
        """Return a context with `factor` times the required ball precision; a no-op for floats."""
        if not (always or self.uses_balls):
            return nullcontext()
        from theory.core.rounding import set_target_digits

        return set_target_digits(self.target_digits, factor)

    def make_bracket(
        self, lower: Any, upper: Any, method: str, guarantee: str, witness: Array | None = None
    ) -> Bracket:
        """Make a Bracket from two floats, or from two balls rounded outwards."""
        if isinstance(lower, float) and isinstance(upper, float) and self.digits is None:
            lower, upper = float(lower), float(upper)
            return Bracket.between(lower, upper, method=method, witness=witness, guarantee=guarantee)
        from theory.core.rounding import round_outward, round_witness

        with self.set_precision(always=True):
            lower, upper, value = round_outward(lower, upper, as_mpmath=self.digits is not None)
            witness = round_witness(witness, as_mpmath=self.digits is not None)
        return Bracket(lower, upper, value, None, witness, method, guarantee)

    def make_exact_bracket(self, exact: Expr, witness: Array | None = None) -> Bracket:
        """Make the tightest Bracket that contains the SymPy number `exact`."""
        from theory.core.rounding import enclose_to_digits

        exact, ball = enclose_to_digits(exact, self.target_digits)
        return replace(self.make_bracket(ball, ball, "closed_form", Guarantee.EXACT, witness), exact=exact)

    def warn_if_wide(self, result: Bracket) -> Bracket:
        """Return `result`, after a warning if its relative width exceeds `rtol`."""
        if result.exact is None and not result.relative_width <= self.rtol:
            message = (
                f"the bracket [{float(result.lower):.12g}, {float(result.upper):.12g}] has a relative width "
                f"of {result.relative_width:.1e}, not {self.rtol:.1e}; its guarantee is {result.guarantee!r}"
            )
            warnings.warn(message, WideBracketWarning, stacklevel=3)
        return result
