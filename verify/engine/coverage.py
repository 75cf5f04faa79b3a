"""Reports of the values that a search covered, compared with the declared ranges."""

from collections import Counter

from verify.engine.counterexample_search import TOO_COSTLY, CounterexampleSearch
from verify.engine.ranges.scalars import Integer
from verify.records import Row


def build_coverage_rows(search: CounterexampleSearch, used_names: set[str]) -> list[Row]:
    """Return a row for each variable: its range, the part that was searched, and the skipped instances."""
    rows = []
    for name, domain in search.ranges.items():
        raws = [finding.point[name] for finding in search.findings]
        text = domain.searched(raws) if raws else "nothing"
        text += "" if name in used_names else "; nothing read this variable"
        skipped = [x for x in search.skipped if name in x.extreme_names]
        for reason, count in Counter(x.reason for x in skipped).most_common(2):
            extremes = [x.point[name] for x in skipped if x.reason == reason]
            location = f"at {extremes[0]:,.6g}" if len(set(extremes)) == 1 else domain.searched(extremes)
            text += f"; {count:,} left out because {reason} ({location})"
        rows.append({"variable": name, "declared": domain.declared(), "searched": text})
    return rows


def describe_search_limits(search: CounterexampleSearch) -> str:
    """Return sentences, to append to the summary of a pass, on the parts of the ranges that were skipped."""
    text, over_cost_limit = "", [x for x in search.skipped if x.reason == TOO_COSTLY]
    for name, domain in search.ranges.items():
        sizes = [x.point[name] for x in over_cost_limit if name in x.extreme_names]
        if isinstance(domain, Integer) and sizes:
            largest = max((finding.point[name] for finding in search.findings), key=abs)
            text += f" The search reached {name} = {largest:,}; at {max(sizes, key=abs):,} {TOO_COSTLY}."
    if undecided := search.undecidable_points:
        names = ", ".join(dict.fromkeys(name for x in undecided for name in x.extreme_names))
        reason = Counter(x.reason for x in undecided).most_common(1)[0][0]
        text += f" At some extreme values of {names}, {reason}; those were left out."
    return text
