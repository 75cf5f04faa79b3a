"""Rendering figures and the dependency graph, as SVG for the screen and as PDF for LaTeX."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from theory.core.arrays import Floats
from theory.core.warning_filters import ignore_warnings
from verify.report.cell_format import format_label
from verify.report.descriptions import JsonRecord
from verify.report.graph_layout import ARROW_Y, MIN_ROW_HEIGHT, GraphRow
from verify.report.outline import Outline
from verify.terminal import to_single_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_STYLE_LOCK = threading.RLock()

FOREGROUND, BACKGROUND, MUTED = "#1b1f24", "#ffffff", "#5a6370"
DARK_THEME_COLORS = {FOREGROUND: "#e4e7eb", BACKGROUND: "#15181d", MUTED: "#a3acb9", "#0072b2": "#4ea8e0"}
STATUS_COLORS = {
    "proved": ("#14693a", "#6fd39a"),
    "certified": ("#0a6674", "#5fd0df"),
    "numerical": ("#2455b8", "#94b8ff"),
    "statistical": ("#7440a8", "#cda9f5"),
    "pass": ("#14693a", "#6fd39a"),
    "erratum": ("#a3480a", "#f5a962"),
    "fail": ("#b3141f", "#ff9097"),
    "inconclusive": ("#6b5b00", "#d9c65e"),
}
"""The colour of each kind of evidence and verdict, in the light theme and in the dark theme."""
# Okabe and Ito's colours, which colour-blind readers can distinguish; the last is for theoretical curves.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c", FOREGROUND)
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sharpmin",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), FOREGROUND),
}
SERIES_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.8},
    "dashed": {"linewidth": 1.5, "linestyle": "--"},
    "points": {"linestyle": "", "marker": "o", "markersize": 4.5},
    "crosses": {"linestyle": "", "marker": "x", "markersize": 4.5},
}
WIDTH, HEIGHT = 4.3, 2.9
"""The size of a plot in inches, without its legend. It is narrow so that its text is legible on a phone."""
WIDTH_IN_CHARACTERS, MAX_X_LABEL_LENGTH, MAX_Y_LABEL_LENGTH = 52, 46, 34
MAX_MARKED_GRID_POINTS = 60
"""On a heat map with at most this many points, dots mark where it was measured."""


def render_figure(figure: JsonRecord) -> dict[str, bytes]:
    """Return the "svg" and "pdf" files of a figure. The title is omitted, since it is the caption."""
    with _create_canvas(WIDTH, HEIGHT, "constrained") as canvas:
        axes = canvas.subplots()
        handles, heat_map = draw_panel(axes, figure)
        axes.set_xlabel(_wrap_label(format_label(figure["x_label"]), MAX_X_LABEL_LENGTH))
        axes.set_ylabel(_wrap_label(format_label(figure["y_label"]), MAX_Y_LABEL_LENGTH))
        if heat_map:
            label = figure["scale"]["label"] if figure["scale"] else "shade"
            canvas.colorbar(heat_map, label=_wrap_label(label, MAX_Y_LABEL_LENGTH), aspect=25)
        if handles:
            labels = [_wrap_label(format_label(name), MAX_X_LABEL_LENGTH) for name in handles]
            ncols = max(1, min(3, WIDTH_IN_CHARACTERS // (6 + max(map(len, labels)))))
            line_count = sum(label.count("\n") + 1 for label in labels)
            canvas.set_figheight(HEIGHT + 0.2 * math.ceil(line_count / ncols))
            canvas.legend(
                [*handles.values()], labels, loc="outside lower center", ncols=ncols, columnspacing=1
            )
        canvas.get_layout_engine().execute(canvas)
        canvas.set_layout_engine(None)  # otherwise each format is drawn twice, to repeat the layout
        return _export_canvas(canvas)


def draw_panel(axes: Axes, figure: JsonRecord) -> tuple[dict[str, Any], Any]:
    """Draw a figure's series and ticks. Return the legend handles by label, and the heat map or None."""
    handles, heat_map = {}, None
    axes.set(xscale="log" if figure["log_x"] else "linear", yscale="log" if figure["log_y"] else "linear")
    for index, series in enumerate(figure["series"]):
        if series["style"] == "shaded":
            heat_map = _draw_heat_map(axes, series, figure["scale"] or {"red": 0, "blue": 1})
        else:
            handles[series["label"]] = _draw_curve(axes, series, index)
    handles.pop("", None)
    x, y = (np.array([v for series in figure["series"] for v in series[name]], float) for name in "xy")
    _clip_y_limits(axes, y[np.isfinite(y)])
    _configure_ticks(axes.xaxis, x[np.isfinite(x)])
    _configure_ticks(axes.yaxis, y[np.isfinite(y)])
    return handles, heat_map


def render_graph(rows: Sequence[GraphRow], outline: Outline) -> dict[str, bytes]:
    """Return the "svg" and "pdf" files of some rows of the dependency graph."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    width, height = 760, sum(MIN_ROW_HEIGHT + row.bend_height for row in rows)
    with _create_canvas(width / 96, height / 96) as canvas:
        axes = canvas.add_axes((0, 0, 1, 1), xlim=(-2, width - 2), ylim=(height, 0))
        axes.set_axis_off()
        bottom = 0
        for row in rows:
            top, result, color = bottom, row.result, STATUS_COLORS[outline.get_badge_color(row.result)][0]
            bend_middle, bend_end = top + row.bend_height / 2, top + row.bend_height
            y, bottom = bend_end + ARROW_Y, bend_end + MIN_ROW_HEIGHT
            for lane in row.lanes:
                style = {"color": STATUS_COLORS[outline.get_badge_color(lane.source)][0], "linewidth": 1.3}
                xs = [lane.entry_x, lane.entry_x, lane.x, lane.x, lane.x]
                ys = [top, bend_middle, bend_middle, bend_end, y if lane.is_last else bottom]
                path = Path(np.column_stack([xs, ys]), [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO])
                axes.add_patch(PathPatch(path, fill=False, ls=":" if lane.is_correction else "-", **style))
                if outline.get_original(lane.source):
                    halo = {"color": STATUS_COLORS["erratum"][0], "linewidth": 5, "alpha": 0.25, "zorder": 0}
                    axes.add_patch(PathPatch(path, fill=False, **halo))
                if lane.is_dependency:
                    axes.plot(lane.x, y, "o", markersize=4.5, zorder=3, **style)
            if dot_xs := [lane.x for lane in row.lanes if lane.is_dependency]:
                arrow_xs = [min(dot_xs), row.x - 4]
                axes.plot(arrow_xs, [y, y], ">-", markevery=[1], markersize=3.5, color=MUTED, linewidth=0.8)
            if row.exit_x is not None:
                axes.plot([row.exit_x] * 2, [y, bottom], color=color, linewidth=1.3)
            name = to_single_line(outline.get_name(result["id"]))
            name = textwrap.fill(name, 72, max_lines=1, placeholder="…")
            name += " ◆" * (result["id"] in outline.corrected_dependencies)
            box = {"boxstyle": "round,pad=0.3", "facecolor": BACKGROUND, "edgecolor": color}
            weight = "bold" if result["main"] else "normal"
            text = axes.text(row.x + 4, y, name, va="center", bbox=box, weight=weight, zorder=4)
            badge = outline.get_badge_text(result)
            text = axes.annotate(badge, (1, 0.5), (10, 0), text, "offset points", va="center", color=color)
            note = to_single_line(outline.describe_dependencies(result))
            if len(note) <= int(width - row.x) // 6 - len(name) - 25:
                axes.annotate(note, (1, 0.5), (6, 0), text, "offset points", va="center", color=MUTED, size=8)
        return _export_canvas(canvas)


@contextmanager
def apply_style(*overrides: Any) -> Iterator[None]:
    """Apply `STYLE` and `overrides`. Matplotlib's settings are process-wide, so the block holds a lock."""
    from matplotlib import style

    with _STYLE_LOCK, style.context(["default", STYLE, *overrides]):
        yield


@contextmanager
def _create_canvas(width: float, height: float, layout: str | None = None) -> Iterator[Any]:
    from matplotlib.figure import Figure

    with apply_style(), ignore_warnings(message="Glyph"):  # the viewer's fonts render the text of an SVG
        yield Figure(figsize=(width, height), layout=layout)  # type: ignore[arg-type]


def _export_canvas(canvas: Any) -> dict[str, bytes]:
    svg, pdf = io.BytesIO(), io.BytesIO()
    canvas.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    canvas.savefig(pdf, format="pdf", dpi=200, metadata={"CreationDate": None})
    rules = "".join(
        f'[style*="{attribute}: {light}"]{{{attribute}:{dark}!important}}'
        for light, dark in (DARK_THEME_COLORS | dict(STATUS_COLORS.values())).items()
        for attribute in ("fill", "stroke")
    )
    dark_theme = f"@media (prefers-color-scheme: dark){{{rules}image{{opacity:.6}}}}</style>"
    return {"svg": svg.getvalue().replace(b"</style>", dark_theme.encode(), 1), "pdf": pdf.getvalue()}


def _draw_curve(axes: Axes, series: JsonRecord, index: int) -> object:
    x, y, style = np.array(series["x"], float), np.array(series["y"], float), SERIES_STYLES[series["style"]]
    color = PALETTE[(index if series["color"] is None else series["color"]) % len(PALETTE)]
    if series["lower"] is not None and series["upper"] is not None:
        lower, upper = np.array(series["lower"], float), np.array(series["upper"], float)
        if "marker" in style:
            axes.vlines(x, lower, upper, color=color, linewidth=1)
        else:
            axes.fill_between(x, lower, upper, color=color, alpha=0.15, linewidth=0)
    if len(x) == 1:  # a line through one point is invisible
        style = {"marker": "o", "markersize": 3.5, **style}
    return axes.plot(x, y, color=color, **style)[0]


def _draw_heat_map(axes: Axes, series: JsonRecord, scale: JsonRecord) -> object:
    """Draw each point as a cell of a grid. Cells without a point stay blank."""
    from matplotlib.colors import LinearSegmentedColormap

    (x, column), (y, row) = (np.unique(np.array(series[name], float), return_inverse=True) for name in "xy")
    red, blue = float(scale["red"]), float(scale["blue"])
    values = np.full((len(y), len(x)), np.nan)
    values[row, column] = np.interp(np.array(series["shade"], float), [0, 1], [red, blue])
    if len(row) <= MAX_MARKED_GRID_POINTS:
        axes.plot(x[column], y[row], ".", color=MUTED, markersize=1.5)
    # Pale, so that curves are visible on top, but never white like a blank. The colour bar always ascends.
    colors = ["#ee9f8a", "#f6eec7", "#74aed4"]
    cmap = LinearSegmentedColormap.from_list("", colors if red < blue else colors[::-1])
    x_edges, y_edges, (low, high) = _compute_edges(x), _compute_edges(y), sorted([red, blue])
    return axes.pcolormesh(x_edges, y_edges, values, cmap=cmap, vmin=low, vmax=high, rasterized=True)


def _compute_edges(centers: Floats) -> Floats:
    radii = np.diff(centers) / 2 if len(centers) > 1 else np.array([0.5])
    return np.concatenate([centers[:1] - radii[0], centers[:-1] + radii, centers[-1:] + radii[-1]])


def _clip_y_limits(axes: Axes, values: Floats) -> None:
    """Cut off error bars and bands that extend far beyond the magnitude of `values`."""
    if values.size and axes.get_yscale() == "linear":
        limit = 2 * max(float(np.abs(values).max()), 1)
        low, high = axes.get_ylim()
        if low < -limit or high > limit:
            bottom = -limit if values.min() < 0 else 0
            axes.set_ylim(low if low >= -limit else bottom, min(high, limit))


def _configure_ticks(axis: Axis, values: Floats) -> None:
    from matplotlib import ticker

    if axis.get_scale() == "log":
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(ticker.NullFormatter())
        low, high = axis.get_view_interval()
        if high < 120 * low:  # the range has too few powers of ten
            steps = [1, 1.5, 2, 3, 5, 7] if high < 8 * low else [1, 2, 5] if high < 40 * low else [1, 3]
            axis.set_major_locator(ticker.LogLocator(subs=steps))
    elif (values == values.round()).all() and values.max(initial=0) > 1:
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1))


def _wrap_label(text: str, max_length: int) -> str:
    """Wrap `text` to at most four lines of about equal length."""
    text = to_single_line(text)
    balanced_length = len(text) // (1 + len(text) // (max_length + 1)) + 8
    return textwrap.fill(text, min(max_length, balanced_length), max_lines=4, placeholder="…")
