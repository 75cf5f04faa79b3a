"""The public functions that run claims. They give the engine the catalogue, to resolve built-in ids."""

import math
from collections.abc import Generator, Mapping, Sequence

from theory.core.errors import InputError
from theory.core.validation import validate_integer, validate_number
from verify.claims.catalogue import builtin_claims
from verify.engine.claim import Claim
from verify.engine.dependencies import ClaimGraph
from verify.engine.runner import MAX_CLAIMS, ClaimRunner, SavedPoints
from verify.records import Result

MAX_JOBS = 256
DEFAULT_TIMEOUT = 600
"""Seconds for one claim; ten times as many in a thorough run."""


def run_claim(
    claim: Claim,
    *,
    seed: int = 0,
    thorough: bool = False,
    mutants: bool = False,
    replay: SavedPoints | None = None,
    among: Sequence[Claim] = (),
) -> Result:
    """Run one claim and its dependencies, in this process and with no timeout.

    Parameters
    ----------
    claim : Claim
        The claim to run.
    seed : int, optional
        The random numbers of a check depend only on this, the claim's id and the check's title.
    thorough : bool, optional
        Search and simulate ten times as much.
    mutants : bool, optional
        If the claim's checks pass, also run its wrong variants.
    replay : dict, optional
        Counterexamples to try first: the `point` of each, by the title of its check.
    among : list of Claim, optional
        Claims of your own that `depends` names by id. Any other id must be that of a built-in claim.

    Returns
    -------
    Result
        The verdict, its evidence, and the result of each check. A check that raises gives an "error".

    Raises
    ------
    InputError
        If the seed is out of range, a dependency is unknown, or the dependencies form a cycle.

    Examples
    --------
    >>> from verify import Claim, Exact, run_claim
    >>> lemma = Claim("lemma", "A false lemma", checks=[Exact("Compare", 3, "<", 2)])
    >>> theorem = Claim("theorem", "A theorem", checks=[Exact("Compare", 1, "<", 2)], depends=[lemma])
    >>> result = run_claim(theorem)
    >>> result.verdict.value, result.unsupported
    ('inconclusive', ['lemma'])
    """
    graph = ClaimGraph([claim], among, builtin_claims)
    return ClaimRunner({claim.id: replay or {}}, seed, thorough, mutants).run_serially(graph, cache={})


def run_claims(
    claims: Sequence[Claim],
    *,
    jobs: int = 1,
    timeout: float | None = None,
    seed: int = 0,
    thorough: bool = False,
    mutants: bool = False,
    replay: Mapping[str, SavedPoints] | None = None,
    among: Sequence[Claim] = (),
) -> Generator[Result]:
    """Run claims and their dependencies, each once and in a worker process with a timeout.

    Parameters
    ----------
    claims : list of Claim
        At most 1,000, counting their dependencies.
    jobs : int, optional
        The number of worker processes. It changes no number.
    timeout : float, optional
        Seconds for each claim: by default 600, or 6,000 if `thorough`. `math.inf` sets no limit.
    seed, thorough, mutants, among : optional
        As for `run_claim`.
    replay : dict, optional
        For each claim's id, what `run_claim` takes as `replay`.

    Returns
    -------
    generator of Result
        The results as they finish, each after its dependencies. A check that times out is
        inconclusive, and one whose process dies is an error. Closing the generator stops the workers.

    Raises
    ------
    InputError
        If an option is out of range, a dependency is unknown, or the dependencies form a cycle.

    Examples
    --------
    >>> from verify import Claim, Exact, run_claims
    >>> lemma = Claim("lemma", "A lemma", checks=[Exact("Compare", 1, "<", 2)])
    >>> theorem = Claim("theorem", "A theorem", checks=[Exact("Compare", 1, "<", 3)], depends=[lemma])
    >>> [(result.id, result.verdict.value) for result in run_claims([theorem])]
    [('lemma', 'pass'), ('theorem', 'pass')]
    """
    graph = ClaimGraph(list(claims), among, builtin_claims)
    if (count := len(graph.claims)) > MAX_CLAIMS:
        raise InputError(f"a run takes at most {MAX_CLAIMS} claims, to keep its error level; got {count}")
    if timeout is None:
        timeout = DEFAULT_TIMEOUT * (10 if thorough else 1)
    elif timeout != math.inf:
        timeout = float(validate_number("timeout", timeout, 0, math.inf))
    runner = ClaimRunner(replay or {}, seed, thorough, mutants)
    return runner.run_in_parallel(graph, validate_integer("jobs", jobs, 1, MAX_JOBS), timeout)
