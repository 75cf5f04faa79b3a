"""Finding claims: the built-in ones, those in a user's file, and those that patterns select."""

import difflib
import fnmatch
import importlib
import os
import pkgutil
import re
import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import verify.claims
from theory.core.errors import InputError
from verify.engine.claim import Claim
from verify.engine.dependencies import ClaimGraph

_ID_PREFIXES = ("wwy", "wy", "extra")
_RESULT_NUMBER_PATTERN = re.compile(r"\w+, (?:Proposition|Theorem|Corollary|Lemma) (\d+)")


def builtin_claims() -> list[Claim]:
    """Return the claims that the modules of verify.claims define, by paper, numbered results first.

    Returns
    -------
    list of Claim
        The catalogue, in the order of the report.

    Examples
    --------
    >>> from verify import builtin_claims
    >>> "wwy.theorem-4" in [claim.id for claim in builtin_claims()]
    True
    """
    submodules = pkgutil.walk_packages(verify.claims.__path__, "verify.claims.")
    values = (value for module in submodules for value in vars(importlib.import_module(module.name)).values())
    return sorted(_collect_claims(values), key=_get_sort_key)


def load_claims(path: str | os.PathLike[str]) -> list[Claim]:
    """Run a Python file, and return the claims in its global variables, including those in lists and tuples.

    Parameters
    ----------
    path : str or path
        The file. It runs as a script does, and can import the modules in its directory.

    Returns
    -------
    list of Claim
        Its claims, in the order of its variables.

    Raises
    ------
    InputError
        If the file is missing, raises an error, defines no claim, or gives two claims one id.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from verify import load_claims
    >>> text = "from verify import Claim, Exact; c = Claim('mine', 'Order', checks=[Exact('a', 1, '<', 2)])"
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = Path(directory, "claims.py").write_text(text)
    ...     [claim.id for claim in load_claims(Path(directory, "claims.py"))]
    ['mine']
    """
    file = Path(path)
    if not file.is_file():
        raise InputError(f"{path} is not a file")
    if str(file.resolve().parent) not in sys.path:  # for sibling modules, as in a script
        sys.path.append(str(file.resolve().parent))
    try:
        variables = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        line_numbers = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        location = f"{path}, line {line_numbers[-1]}" if line_numbers else str(path)
        raise InputError(f"{location}: {type(error).__name__}: {error}") from error
    if claims := _collect_claims(variables.values()):
        return claims
    raise InputError(f"{path} defines no claim: assign each Claim(...) to a variable")


def select_claims(patterns: Iterable[str], path: Path | None = None) -> list[Claim]:
    """Return the claims that match any id or glob in `patterns` (all, if empty), and their dependencies.

    They come from the file `path`, or else the catalogue. Dependencies that are defined elsewhere come last.
    """
    claims = load_claims(path) if path else builtin_claims()
    ids, selected_ids = [claim.id for claim in claims], set()
    for pattern in patterns:
        matches = [claim_id for claim_id in ids if fnmatch.fnmatchcase(claim_id, pattern)]
        if not matches:
            similar_ids = difflib.get_close_matches(pattern, ids, cutoff=0)
            raise InputError(f"no claim matches {pattern!r}; the nearest are {', '.join(similar_ids)}")
        selected_ids.update(matches)
    selected = [claim for claim in claims if claim.id in selected_ids or not selected_ids]
    required = ClaimGraph(selected, claims, builtin_claims).claims
    index_by_id = {claim_id: index for index, claim_id in enumerate(ids)}
    return sorted(required, key=lambda claim: (index_by_id.get(claim.id, len(ids)), _get_sort_key(claim)))


def _collect_claims(values: Iterable[object]) -> list[Claim]:
    items = (item for value in values for item in (value if isinstance(value, list | tuple) else [value]))
    claims = list({id(item): item for item in items if isinstance(item, Claim)}.values())
    for claim_id, count in Counter(claim.id for claim in claims).items():
        if count > 1:
            raise InputError(f"{count} claims have the id {claim_id}")
    return claims


def _get_sort_key(claim: Claim) -> tuple[int, float, list[str]]:
    prefix, match = claim.id.partition(".")[0], _RESULT_NUMBER_PATTERN.match(claim.source)
    rank = _ID_PREFIXES.index(prefix) if prefix in _ID_PREFIXES else len(_ID_PREFIXES)
    return rank, int(match[1]) if match else float("inf"), claim.id.split(".")
