"""`sharpmin list`: show claims without running them."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from verify.claims.catalogue import select_claims
from verify.report.console import print_table
from verify.serialize import print_json

FIELDS = ("id", "title", "source", "expected", "statement", "hypotheses", "severity", "main")


def run(*ids: str, claims: Path | None = None, json: bool = False) -> None:
    """List the claims.

    Parameters
    ----------
    ids
        Ids or globs. By default every claim. The claims that they depend on are listed too.
    claims
        A Python file of your own claims, to list instead of the built-in ones.
    json
        Print one JSON object, with the statements too.
    """
    with redirect_stdout(sys.stderr):  # a file of claims may print
        selection = select_claims(ids, claims)
    if json:
        rows = [{key: getattr(c, key) for key in FIELDS} | {"depends": c.dependency_ids} for c in selection]
        print_json({"claims": rows})
    else:
        print_table(("claim", "expected", "title"), [(c.id, c.expected, c.title) for c in selection])
