"""The dependency graph of claims, and limiting a result to what its dependencies support."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter

from theory.core.errors import InputError
from verify.engine.claim import Claim
from verify.records import CheckResult, Evidence, Outcome, Result


class ClaimGraph:
    """The `claims`, followed by their transitive dependencies.

    An id resolves to one of `claims` or `among`, or to a claim that these reference as an object, or else to
    one from `load_fallback`. `dependencies[i]` has the indices of the direct dependencies of claim i, and
    `order` is a topological order of the indices.
    """

    def __init__(
        self, claims: Sequence[Claim], among: Sequence[Claim], load_fallback: Callable[[], list[Claim]]
    ) -> None:
        for claim in (*claims, *among):
            if not isinstance(claim, Claim):
                raise InputError(f"expected a Claim; got {type(claim).__name__}")
        self.claims, self.dependencies = list(claims), dict[int, list[int]]()
        indices = {claim.id: index for index, claim in enumerate(claims)}
        known_claims, load_fallback = _collect_referenced_claims([*claims, *among]), cache(load_fallback)
        for index, claim in enumerate(self.claims):  # the list grows as dependencies are resolved
            for name, reference in claim.rests_on:
                matches = [other for other in known_claims if other.id == name]
                matches += [reference] if reference else []
                matches = matches or [other for other in load_fallback() if other.id == name]
                if not matches:
                    ids = [other.id for other in (*known_claims, *load_fallback())]
                    suggestions = ", ".join(difflib.get_close_matches(name, ids))
                    hint = suggestions and f"; the nearest are {suggestions}"
                    raise InputError(f"{claim.id} depends on {name!r}, but no claim has that id{hint}")
                if name not in indices:
                    indices[name] = len(self.claims)
                    self.claims.append(matches[0])
                if any(other is not self.claims[indices[name]] for other in matches):
                    raise InputError(f"{claim.id} depends on {name}, but two different claims have that id")
            self.dependencies[index] = [indices[name] for name in claim.dependency_ids]
        try:
            self.order = list(TopologicalSorter(self.dependencies).static_order())
        except CycleError as error:
            cycle = " -> ".join(self.claims[index].id for index in reversed(error.args[1]))
            raise InputError(f"these claims depend on each other in a cycle: {cycle}") from None


def _collect_referenced_claims(stack: list[Claim]) -> list[Claim]:
    """Return the claims in `stack` and those that they reference as objects in `depends` or `cites`."""
    visited: dict[int, Claim] = {}
    while stack:
        if id(claim := stack.pop()) not in visited:
            visited[id(claim)] = claim
            stack += [reference for _, reference in claim.rests_on if reference]
    return list(visited.values())


def find_weakest_evidence(kinds: Iterable[Evidence | None]) -> Evidence | None:
    """Return the weakest of `kinds`. None, for an untested argument, is weaker than any."""
    kinds = list(kinds)
    return None if None in kinds else Evidence.weakest(filter(None, kinds))


def apply_dependency_results(result: Result, dependencies: Sequence[Result]) -> Result:
    """Limit the `result` of a claim's own checks by the final results of its direct `dependencies`.

    Its evidence is no stronger than theirs. If one of them did not pass, a pass becomes inconclusive, since
    the claim may still be true for another reason. A counterexample still refutes the claim.
    """
    unproved = [other for other in dependencies if other.verdict != Outcome.PASS]
    unsupported = list(dict.fromkeys(name for other in unproved for name in (other.id, *other.unsupported)))
    if unproved and result.verdict == Outcome.PASS:
        phrases = {Outcome.FAIL: "is false", Outcome.ERROR: "ended in an error"}
        causes = [f"{other.id}, which {phrases.get(other.verdict, 'is undecided')}" for other in unproved]
        summary = f"Its own checks pass, but it rests on {', and on '.join(causes)}."
        checks = [*result.checks, CheckResult("What it rests on", Outcome.INCONCLUSIVE, None, summary)]
        result = replace(result, verdict=Outcome.INCONCLUSIVE, evidence=None, checks=checks)
    kinds = [item.evidence if item.verdict == Outcome.PASS else Evidence.NUMERICAL for item in dependencies]
    return replace(result, evidence=find_weakest_evidence([result.evidence, *kinds]), unsupported=unsupported)
