"""A pair of features as a heat map, under the density of its data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from glassgraph.render import palette
from glassgraph.schema import Sources
from glassgraph.schema.features import PairAxis, PairTable
from glassgraph_ui.figures.theme import INK, axis, escaped, themed

_MOST_TICKS = 8
_MOST_DOTS = 16
_NAME_LENGTH = 18


def pair_map(pair: PairTable, labels: Sequence[str], marked: Sources | None, small: bool = False) -> go.Figure:
    """Plot what a pair adds against both of its values. The cells are quantiles, and so are all drawn alike.

    Args:
        pair: The pair's table.
        labels: The class to draw, and any class that it is set against.
        marked: A node to put on the map.
        small: Whether to spare the room of titles and of the colours' scale.
    """
    first, second = pair.axes
    tables = {surface.label: np.array(surface.contribution) for surface in pair.surfaces}
    added = tables[labels[0]] - sum(tables[label] for label in labels[1:])
    counts = np.array(pair.counts)
    # Where there is no data an entry may be anything, so it does not set the scale.
    reach = float(np.abs(added[counts > 0]).max(initial=0)) or 1
    heat = go.Heatmap(
        z=added.T.tolist(),
        zmin=-reach,
        zmax=reach,
        colorscale=[[step / 2, palette.diverging(step - 1)] for step in range(3)],
        showscale=not small,
        colorbar={"thickness": 10, "outlinewidth": 0, "title": {"text": "contribution", "side": "right"}},
        text=[
            [f"{escaped(x)} × {escaped(y)}<br>{count:,} in the data" for x, count in zip(first.names, row, strict=True)]
            for y, row in zip(second.names, counts.T.tolist(), strict=True)
        ],
        hovertemplate="%{z:+.3~f} at %{text}<extra></extra>",
    )
    traces = [heat, _density(counts, 5 if small else 14)]
    for reading in marked.readings if marked else ():
        ring = {"size": 13, "color": "white", "line": {"color": INK, "width": 2.5}}
        x = [_position(first, reading.filtered_value)]
        y = [_position(second, reading.second_value or 0)]
        traces.append(go.Scatter(x=x, y=y, mode="markers", marker=ring, hoverinfo="skip"))
    return themed(
        traces, margin={"l": 8, "r": 8, "t": 4, "b": 8}, xaxis=_axis(first, small), yaxis=_axis(second, small)
    )


def _density(counts: np.ndarray, largest: int) -> go.Scatter:
    """Return a dot for each patch of cells, with an area that shows how many nodes lie there."""
    steps = [math.ceil(size / _MOST_DOTS) for size in counts.shape]
    starts = [np.arange(0, size, step) for size, step in zip(counts.shape, steps, strict=True)]
    patches = np.add.reduceat(np.add.reduceat(counts, starts[0], axis=0), starts[1], axis=1)
    middles = [(first + np.append(first[1:], size) - 1) / 2 for first, size in zip(starts, counts.shape, strict=True)]
    x, y = (middle[place] for middle, place in zip(middles, patches.nonzero(), strict=True))
    sizes = largest * np.sqrt(patches[patches > 0] / patches.max(initial=1))
    dots = {"size": sizes.clip(min=1.5).tolist(), "color": INK, "opacity": 0.3, "line": {"width": 0}}
    return go.Scatter(x=x.tolist(), y=y.tolist(), mode="markers", marker=dots, hoverinfo="skip")


def _position(along: PairAxis, value: float) -> float:
    return float(np.interp(value, along.x, range(len(along.x))))


def _axis(along: PairAxis, small: bool) -> dict[str, Any]:
    most = len(along.x) if along.is_named else _MOST_TICKS
    ticks = np.unique(np.linspace(0, len(along.x) - 1, 4 if small else most).round().astype(int)).tolist()
    return axis(
        title={"text": "" if small else escaped(along.title), "standoff": 8},
        range=[-0.5, len(along.x) - 0.5],
        tickvals=ticks,
        ticktext=[escaped(along.names[tick][:_NAME_LENGTH]) for tick in ticks],
        showgrid=False,
        automargin=True,
    )
