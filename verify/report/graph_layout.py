"""Layout of the dependency graph, like a directory tree, so that it fits a page of any width.

Each claim has a row below all its dependencies. A vertical line descends from each claim that has dependents,
and a horizontal arrow runs from that line to each of them. Lengths are in CSS pixels.
"""

from collections.abc import Iterator
from typing import NamedTuple

from verify.report.descriptions import JsonRecord
from verify.report.outline import Outline

MIN_ROW_HEIGHT, ARROW_Y = 29, 17
BEND_HEIGHT = 56  # added above a row in which lines shift to the left
LANE_SPACING, MAX_LANES_WIDTH = 14.0, 160.0
LINE_INSET = 6.0  # from the left edge of a box to its line


class Lane(NamedTuple):
    """The segment, within one row, of the line from `source`. It enters at `entry_x` and continues at `x`."""

    source: JsonRecord
    entry_x: float
    x: float
    is_dependency: bool
    is_last: bool
    is_correction: bool
    """Whether it leads from an erratum to its corrected form, which does not depend on it."""


class GraphRow(NamedTuple):
    """A claim's row. Its box starts at `x`, and its own line, if it has one, descends at `exit_x`."""

    result: JsonRecord
    x: float
    lanes: list[Lane]
    exit_x: float | None

    @property
    def bend_height(self) -> int:
        return BEND_HEIGHT if any(lane.entry_x != lane.x for lane in self.lanes) else 0


def compute_graph_layout(outline: Outline) -> list[GraphRow]:
    """Return the rows of the graph. Claims without an edge are omitted."""
    sources = {result["id"]: _list_edge_sources(outline, result) for result in outline.results}
    order = list(_sort_topologically(outline, sources))
    last_row = {source: index for index, claim_id in enumerate(order) for source in sources[claim_id]}
    lane_ids = [[name for name in order[:i] if last_row.get(name, 0) >= i] for i in range(len(order))]
    spacing = min(LANE_SPACING, MAX_LANES_WIDTH / max([1, *map(len, lane_ids)]))
    rows, entry_xs = [], dict[str, float]()
    for index, claim_id in enumerate(order):
        xs = {source: entry_xs[source] for source in lane_ids[index]}
        if max(xs.values(), default=0) > MAX_LANES_WIDTH:  # lines stay straight as long as they fit
            xs = {source: LINE_INSET + spacing * i for i, source in enumerate(xs)}
        lanes = [
            Lane(
                outline.by_id[source],
                entry_xs[source],
                x,
                is_dependency=source in sources[claim_id],
                is_last=last_row[source] == index,
                is_correction=outline.by_id[source] in outline.errata and source not in outline.dependents,
            )
            for source, x in xs.items()
        ]
        margins = {True: LANE_SPACING, False: LANE_SPACING - LINE_INSET}
        box_x = max((lane.x + margins[lane.is_dependency] for lane in lanes), default=0)
        exit_x = box_x + LINE_INSET if last_row.get(claim_id, 0) > index else None
        rows.append(GraphRow(outline.by_id[claim_id], box_x, lanes, exit_x))
        entry_xs = xs | {claim_id: box_x + LINE_INSET}
    return rows


def _list_edge_sources(outline: Outline, result: JsonRecord) -> list[str]:
    """Return the ids of a result's dependencies; for a corrected form with dependents, also its erratum."""
    sources = [claim_id for claim_id in result["depends"] if claim_id in outline.by_id]
    if (original := outline.get_original(result)) and result["id"] in outline.dependents:
        sources.append(original["id"])
    return sources


def _sort_topologically(outline: Outline, sources: dict[str, list[str]]) -> Iterator[str]:
    """Yield ids in depth-first postorder, main results first, which keeps the lines short."""
    visited = set()
    for root in sorted(outline.results, key=lambda result: not result["main"]):
        stack = [(root["id"], False)] if sources[root["id"]] else []
        while stack:
            claim_id, is_expanded = stack.pop()
            if is_expanded:
                yield claim_id
            elif claim_id not in visited:
                visited.add(claim_id)
                stack += [(claim_id, True), *((source, False) for source in reversed(sources[claim_id]))]
