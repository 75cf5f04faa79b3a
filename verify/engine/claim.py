"""A claim: a statement, the checks that test it, and wrong variants that those checks must reject."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, get_args

from theory.core.errors import InputError
from verify.engine.checks.base import RESERVED_NAMES, Check
from verify.engine.scope import Quantity
from verify.records import Severity

_ID_PATTERN = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


class Mutant:
    """A wrong variant of a claim: some of its terms, defined otherwise.

    Parameters
    ----------
    title : str
        What is wrong with this variant.
    **terms
        New definitions of some of the claim's terms. One that names its own term gets the original.

    Examples
    --------
    >>> from verify import Mutant
    >>> Mutant("5% up", c=lambda c: 1.05 * c)
    Mutant('5% up', changing c)
    """

    def __init__(self, title: str, /, **terms: Quantity) -> None:
        self.title, self.terms = title, terms

    def __repr__(self) -> str:
        return f"Mutant({self.title!r}, changing {', '.join(self.terms)})"


@dataclass(frozen=True)
class Claim:
    """A mathematical statement that a run can pass or fail.

    Prose may hold LaTeX between dollar signs. Everything else is plain text.

    Parameters
    ----------
    id : str
        A name of up to 100 letters, digits, dots and hyphens, by which the claim is selected.
    title : str
        The statement in a few words.
    checks : list of Check
        The ways in which it is tested. Their titles differ, and at least one is not a cross-check.
    source : str, optional
        Where it is stated, such as "WWY, Lemma 17".
    statement : str, optional
        The statement, as prose.
    hypotheses, notes : list of str, optional
        Its assumptions, and remarks for the reader, as prose.
    slips : list of str, optional
        Faults in the source's text that leave the statement standing, as prose.
    expected : {"pass", "fail"}, optional
        "fail" marks an erratum. It changes the report's wording and the exit status, never the verdict.
    by_hand : str, optional
        Prose that lets a reader follow an erratum's counterexample.
    terms : dict, optional
        The constants, formulas and intermediate results that the checks share and mutants change.
    mutants : list of Mutant, optional
        Wrong variants, which the checks must reject.
    depends : list of str or Claim, optional
        The claims that this one rests on, by id or as objects. The claims that a check cites are added.
        They run whenever this one does, and its evidence is never stronger than theirs. If one of them does
        not pass, this one cannot pass either.
    severity : {"result", "proof", "experiment", "misprint", "wording"}, optional
        What an erratum damages. On a claim that should pass, what its first slip damages.
    main : bool, optional
        Whether this is a main result, which the report's conclusion names.

    Raises
    ------
    InputError
        If a field is malformed. The message names the claim and the field.

    Examples
    --------
    >>> from verify import Claim, Inequality, Real, run_claim
    >>> check = Inequality("AM-GM", lambda x: 2 * x, "<=", lambda x: 1 + x**2, over={"x": Real(0, 3)})
    >>> run_claim(Claim("mine.am-gm", "AM-GM", checks=[check])).verdict.value
    'pass'
    """

    id: str
    title: str
    _: KW_ONLY
    checks: Sequence[Check]
    source: str = ""
    statement: str = ""
    hypotheses: Sequence[str] = ()
    notes: Sequence[str] = ()
    slips: Sequence[str] = ()
    expected: Literal["pass", "fail"] = "pass"
    by_hand: str = ""
    terms: Mapping[str, Quantity] = field(default_factory=dict)
    mutants: Sequence[Mutant] = ()
    depends: Sequence[str | Claim] = ()
    severity: Severity | None = None
    main: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.id, str) and _ID_PATTERN.fullmatch(self.id)):
            raise InputError(f"a claim's id may have letters, digits, dots and hyphens; got {self.id!r}")
        if message := next(self._iter_field_errors(), ""):
            raise InputError(f"{self.id}: {message}")

    @property
    def rests_on(self) -> list[tuple[str, Claim | None]]:
        """The id of each entry of `depends` and each claim that a check cites, with the object if given."""
        cited = (claim for check in self.checks for claim in getattr(check, "cites", ()))
        return [(x, None) if isinstance(x, str) else (x.id, x) for x in (*self.depends, *cited)]

    @property
    def dependency_ids(self) -> list[str]:
        """The ids of this claim's direct dependencies, without duplicates."""
        return list(dict.fromkeys(name for name, _ in self.rests_on))

    def _iter_field_errors(self) -> Iterator[str]:
        item_types = {"checks": Check, "mutants": Mutant, "hypotheses": str, "notes": str, "slips": str}
        for name, item_type in item_types.items():
            items = getattr(self, name)
            if not (isinstance(items, list | tuple) and all(isinstance(item, item_type) for item in items)):
                yield f"`{name}` must be a list of {item_type.__name__} objects"
        if self.expected not in ("pass", "fail"):
            yield f'`expected` must be "pass" or "fail"; got {self.expected!r}'
        for name in ("title", "source", "statement", "by_hand"):
            if not isinstance(getattr(self, name), str):
                yield f"`{name}` must be text; got {type(getattr(self, name)).__name__}"
        depends = self.depends
        if not (isinstance(depends, list | tuple) and all(isinstance(x, str | Claim) for x in depends)):
            yield "`depends` must be a list of ids or of Claim objects"
        if self.severity not in (None, *(severities := get_args(Severity.__value__))):
            yield f"`severity` must be one of {', '.join(severities)}; got {self.severity!r}"
        if self.severity and self.expected != "fail" and not self.slips:
            yield '`severity` classifies a fault, so it needs expected="fail" or `slips`'
        if not isinstance(self.main, bool):
            yield f"`main` must be True or False; got {self.main!r}"
        if all(check.cross_check for check in self.checks):
            yield "a claim needs a check that is not a cross-check"
        if len({check.title for check in self.checks}) < len(self.checks):
            yield "two checks have one title"
        if reserved := RESERVED_NAMES & set(self.terms):
            yield f"the runner defines {', '.join(sorted(reserved))}, so no term can have that name"
        for mutant in self.mutants:
            if not mutant.terms or not set(mutant.terms) <= set(self.terms):
                yield f"the mutant {mutant.title!r} must change some of the terms {list(self.terms)}"
