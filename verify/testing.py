"""Claims as pytest tests."""

from collections.abc import Callable
from typing import Any

from verify.claims.catalogue import builtin_claims
from verify.engine.claim import Claim
from verify.engine.dependencies import ClaimGraph
from verify.engine.runner import ClaimRunner
from verify.records import Outcome, Result


def as_tests(*claims: Claim, **options: Any) -> Callable[[Claim], None]:
    """A pytest function with one test for each claim: assign it to a name that starts with `test_`.

    A test passes if the verdict is the expected one and no mutant survives. A claim that several others
    depend on runs once.

    Parameters
    ----------
    *claims : Claim
        The claims. They may name each other in `depends`.
    **options
        The options of `run_claim`, such as `mutants=True`.

    Returns
    -------
    function
        A test function, parametrised by the claims.

    Examples
    --------
    >>> from verify import Claim, Exact, as_tests
    >>> test_claims = as_tests(Claim("mine.order", "Order", checks=[Exact("Compare", 1, "<", 2)]))
    """
    import pytest

    among, replay = [*claims, *options.pop("among", ())], options.pop("replay", None)
    cache: dict[int, tuple[Claim, Result]] = {}

    @pytest.mark.parametrize("claim", claims, ids=[claim.id for claim in claims])
    def test_claim(claim: Claim) -> None:
        graph = ClaimGraph([claim], among, builtin_claims)
        result = ClaimRunner({claim.id: replay or {}}, **options).run_serially(graph, cache)
        errors = [f"the mutant {m.title!r} survives ({m.verdict})" for m in result.mutants if not m.rejected]
        if result.verdict != result.expected:
            errors.append(f"{claim.id}: {result.verdict}, expected {result.expected}")
            errors += [
                f"{check.title}: {check.traceback or check.summary} {check.counterexample or ''}"
                for check in result.checks
                if check.verdict != Outcome.PASS
            ]
        if errors:
            pytest.fail("\n".join(errors), pytrace=False)

    return test_claim
