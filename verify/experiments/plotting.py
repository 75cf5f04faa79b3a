"""Series for the experiments' figures, and their export as page-wide grids of panels in PNG and PDF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from numerics.runtime.atomic import open_atomically
from verify.experiments.estimators import Measurement
from verify.records import Figure, Scale, Series
from verify.report.figures import apply_style, draw_panel

type Style = Literal["line", "dashed", "points", "crosses"]

THEORY_COLOR = 7
"""The palette index of exact curves."""
PAGE_WIDTH = 7.0
PRINT_STYLE: dict[str, object] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "savefig.dpi": 250,
    "savefig.bbox": "tight",  # the layout reserves no space for a title wider than its panel
    "savefig.pad_inches": 0.04,
}


def make_interval_series(label: str, points: Mapping[float, Measurement], style: Style, color: int) -> Series:
    """Return points with error bars, or for a line style a curve with a band."""
    y, lower, upper = zip(*points.values(), strict=True)
    return Series(label, tuple(points), y, style, lower, upper, color=color)


def save_panels(stem: Path, panels: Sequence[Figure], column_count: int, scale: Scale | None) -> None:
    """Save the panels with one legend and one colour bar. Axes with the same label share their range."""
    import matplotlib.figure

    row_count = math.ceil(len(panels) / column_count)
    with apply_style(PRINT_STYLE):
        height = 0.5 + row_count * min(2.6, PAGE_WIDTH / column_count * 0.85)
        canvas = matplotlib.figure.Figure(figsize=(PAGE_WIDTH, height), layout="constrained")
        legend: dict[str, Any] = {}
        by_x: dict[str, Any] = {}
        by_y: dict[str, Any] = {}
        meshes = []
        for position, panel in enumerate(panels, 1):
            sharex, sharey = by_x.get(panel.x_label), by_y.get(panel.y_label)
            axes = canvas.add_subplot(row_count, column_count, position, sharex=sharex, sharey=sharey)
            by_x[panel.x_label] = by_y[panel.y_label] = axes
            handles, mesh = draw_panel(axes, asdict(replace(panel, scale=scale)))
            legend |= handles
            meshes += [mesh] if mesh else []
            axes.set(title=panel.title.replace("; ", "\n"), xlabel=panel.x_label, ylabel=panel.y_label)
            if not panel.series:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "not run", ha="center", transform=axes.transAxes)
        if meshes and scale:
            placement: dict[str, Any] = {"ax": [mesh.axes for mesh in meshes]}
            if row_count > 1:  # beside several rows, the bar would cover their titles
                placement = {"ax": canvas.axes, "location": "bottom", "shrink": 0.5}
            canvas.colorbar(meshes[0], label=scale.label, aspect=25, pad=0.02, **placement)
        if legend:
            max_ncols = max(1, 125 // (8 + max(map(len, legend))))
            ncols = math.ceil(len(legend) / math.ceil(len(legend) / max_ncols))
            canvas.set_figheight(height + 0.17 * (math.ceil(len(legend) / ncols) - 1))
            canvas.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=ncols)
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with open_atomically(stem.with_name(f"{stem.name}.{suffix}")) as file:
                canvas.savefig(file, format=suffix, metadata=metadata)
