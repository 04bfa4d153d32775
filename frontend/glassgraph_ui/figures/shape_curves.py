"""A feature's curves, over the density of its data."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from glassgraph.schema import ShapeFunction, Sources, figure
from glassgraph.schema.drawing import palette
from glassgraph_ui.figures.theme import GRID, axis, text, themed


def shape_curves(
    shape: ShapeFunction, labels: Sequence[str], classes: Sequence[str], marked: Sources | None, small: bool = False
) -> Any:
    """The curves of `labels`. `marked` puts a node, or a graph's nodes, on the classes that it explains."""
    bands, lines, marks = [], [], []
    along, ticks = _scale(shape)
    grid = along(shape.x)
    on = () if marked is None else (marked.explains.label, marked.explains.versus)
    for curve in (curve for curve in shape.curves if curve.label in labels):
        colour, name = palette.colour(curve.label, classes) if classes else palette.ACCENT, text(curve.label)
        outline = {"x": grid + grid[::-1], "y": curve.upper + curve.lower[::-1]}
        faint = 0.2 if len(labels) < 3 else 0.08
        bands.append(
            go.Scatter(**outline, mode="none", fill="toself", fillcolor=colour, opacity=faint, hoverinfo="skip")
        )
        hover = {"name": name, "hovertemplate": "%{y:+.3~f} at %{customdata:,.4~r}", "hoverlabel": {"namelength": -1}}
        lines.append(
            go.Scatter(x=grid, customdata=shape.x, y=curve.contribution, mode="lines", line={"color": colour}, **hover)
        )
        if marked and curve.label in on:
            x = [reading.filtered_value for reading in marked.readings]
            exact = [reading.contribution for reading in marked.readings]
            y = exact if marked.explains.versus is None else np.interp(x, shape.x, curve.contribution).tolist()
            dot = {"color": colour, "size": 11 if len(x) == 1 else 8, "line": {"color": "#1C2230", "width": 1.5}}
            marks.append(go.Scatter(x=along(x), customdata=x, y=y, mode="markers", marker=dot, **hover))
    edges, counts = along(shape.density.edges), shape.density.counts
    density = go.Bar(
        x=[(low + high) / 2 for low, high in pairwise(edges)],
        # By the square root, or the commonest value would flatten all others.
        y=[count**0.5 for count in counts],
        customdata=counts,
        marker={"color": palette.NEUTRAL, "opacity": 0.5},
        yaxis="y2",
        hovertemplate="%{customdata:,} nodes<extra></extra>",
    )
    title = ("filtered value" + (", unitless" if shape.units == "unitless" else "")) if small else text(shape.axis)
    return themed(
        [density, *bands, *lines, *marks],
        margin={"l": 38, "r": 8, "t": 4, "b": 36} if small else {"l": 64, "r": 12, "t": 8, "b": 46},
        bargap=0.08,
        xaxis=axis(title={"text": title, "standoff": 8}, anchor="y2", showgrid=False, **ticks),
        yaxis=axis(
            domain=[0.18, 1],
            zeroline=True,
            zerolinecolor=GRID,
            zerolinewidth=2,
            title={"text": "" if small else "contribution"},
        ),
        yaxis2=axis(domain=[0, 0.14], visible=False),
    )


def _scale(shape: ShapeFunction) -> tuple[Callable[[Sequence[float]], list[float]], dict[str, Any]]:
    """Where values go on the axis, and its ticks. A heavy tail is drawn in, and keeps its own units."""
    if (knee := shape.knee) is None:
        return list, {}

    def along(values: Sequence[float]) -> list[float]:
        return [float(place) for place in np.arcsinh((np.array(values) - shape.pivot) / knee)]

    steps = 10.0 ** np.arange(np.ceil(np.log10(knee)), 31)
    marks = [value for value in (shape.pivot + np.r_[-steps[::-1], 0, steps]) if shape.x[0] <= value <= shape.x[-1]]
    marks = marks[:: len(marks) // 7 + 1] if len(marks) > 1 else [shape.x[0], shape.x[-1]]
    return along, {"tickvals": along(marks), "ticktext": [figure(value) for value in marks]}
