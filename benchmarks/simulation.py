"""Verdicts on random statistical and asymptotic statements, true and false by construction.

The statements are those of the property test, on seeds that neither the test nor any tuning has used.
"""

import runpy
from pathlib import Path

from timing import print_table

TEST_MODULE = runpy.run_path(str(Path(__file__).parents[1] / "tests/verify/engine/test_random_statements.py"))
FIRST_SEED = 3_000_000
PAIR_COUNTS = {
    "frequency": 300,
    "mean": 150,
    "limit": 1000,
    "noisy_limit": 100,
    "rate": 300,
    "boundary": 300,
}


def make_row(name, pair_count):
    make_checks = TEST_MODULE[f"make_{name}_checks"]
    true, false = TEST_MODULE["count_verdicts"](make_checks, range(FIRST_SEED, FIRST_SEED + pair_count))
    counts = [kind[verdict] for kind in (true, false) for verdict in ("pass", "inconclusive", "fail")]
    assert sum(counts) == 2 * pair_count
    return name.replace("_", " "), pair_count, *counts


if __name__ == "__main__":
    kinds, outcomes = ("true", "false"), ("pass", "undecided", "fail")
    verdicts = [f"{kind}: {outcome}" for kind in kinds for outcome in outcomes]
    print_table(["statements", "pairs", *verdicts], (make_row(*item) for item in PAIR_COUNTS.items()))
