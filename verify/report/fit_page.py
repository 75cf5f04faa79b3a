"""A fit as a table of its atoms, and as a self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from numerics import Fit
from numerics.data.blocks import make_strided_slice
from numerics.runtime.atomic import write_atomically
from theory.core.arrays import Array, Floats

BIN_COUNT = 61
MAX_HISTOGRAM_ENTRIES = 2**20
"""The histograms use evenly spaced samples with about this many entries at most."""


def build_atom_rows(fit: Fit, names: Sequence[str] | None) -> list[dict[str, str]]:
    """Return a table row for each atom, as cells by heading. `names` are those of the channels."""
    channels, rows = _list_channel_names(fit, names), []
    for k, atom in enumerate(fit.dictionary.T):
        row = {"atom": str(k + 1), "largest in": channels[int(np.abs(atom).argmax())]}
        if fit.moved is not None:
            row["from the fit"] = _format_degrees(fit.moved[k])
        reliable = "yes" if fit.reliable[k] else f"no: {fit.reasons[k]}"
        rows.append(row | {"error": _format_degrees(fit.errors[k]), "reliable": reliable})
    return rows


def write_fit_page(path: Path, fit: Fit, X: Array, *, names: Sequence[str] | None, source: str) -> None:
    """Write the page for a fit of `learn` to the samples X, which were read from the file named `source`."""
    import jinja2  # slow to import, and build_atom_rows does not need it

    assert fit.model is not None
    samples = X[make_strided_slice(X.size / MAX_HISTOGRAM_ENTRIES, X.shape[1])].astype(float)
    histograms = fit.model.histograms(samples, BIN_COUNT)
    scale = np.abs(samples).max()  # prevents the squares from overflowing
    deviations = np.std(samples / scale, axis=0) * scale
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("fit.html.jinja").render(
        source=source,
        n=len(X),
        fit=fit,
        rows=build_atom_rows(fit, names),
        entry_bounds=list(map(_bound_atom_entries, fit.dictionary.T, fit.errors, strict=True)),
        histograms=[_scale_histogram(*histogram, len(samples)) for histogram in histograms],
        channels=_list_channel_names(fit, names),
        noise_ratios=np.divide(fit.noise, deviations, out=np.zeros_like(deviations), where=deviations > 0),
        noise_bars=fit.noise / (fit.noise.max() or 1),
    )
    write_atomically(path, page)


def _list_channel_names(fit: Fit, names: Sequence[str] | None) -> list[str]:
    return [" ".join(name.split()) for name in names or (f"channel {i + 1}" for i in range(len(fit.mean)))]


def _format_degrees(angle: float) -> str:
    return f"{angle:.0f}°" if angle >= 20 else f"{angle:.1f}°" if angle >= 1 else f"{angle:.2g}°"


def _bound_atom_entries(atom: Floats, error: float) -> list[tuple[float, float, float]]:
    """Return each entry of a unit atom, with its minimum and maximum within `error` degrees of the atom."""
    angles = np.arccos(np.clip(atom, -1, 1))
    low, high = (np.cos(np.clip(angles + sign * np.radians(error), 0, np.pi)) for sign in (1, -1))
    return list(zip(atom.tolist(), low.tolist(), high.tolist(), strict=True))


def _scale_histogram(edges: Floats, observed: Floats, fitted: Floats, n: int) -> dict[str, object]:
    """Map frequencies to heights from 0 to 1, on a logarithmic scale from half a sample to all n."""
    observed, fitted = (np.log(np.maximum(2 * n * part, 1)) / np.log(2 * n) for part in (observed, fitted))
    decades = np.log10(2 * n)
    ticks = [(f"{10.0**-power:g}", 1 - power / decades) for power in range(int(decades) + 1)]
    zero_x = -edges[0] / (edges[-1] - edges[0])
    return {"observed": observed, "fitted": fitted, "ticks": ticks, "edges": edges, "zero_x": zero_x}
