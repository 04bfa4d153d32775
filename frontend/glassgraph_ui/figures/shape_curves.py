"""A feature's curves, over the density of its data."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from glassgraph.render import palette
from glassgraph.schema import ShapeCurve, ShapeFunction, Sources, figure
from glassgraph_ui.figures.theme import GRID, INK, axis, escaped, themed

_MOST_WHOLE_TICKS = 12
_MOST_TAIL_TICKS = 7
_CATEGORY_LENGTH = 18


def shape_curves(
    shape: ShapeFunction,
    labels: Sequence[str],
    classes: Sequence[str],
    marked: Sources | None,
    small: bool = False,
    y_range: Sequence[float] | None = None,
) -> go.Figure:
    """Plot what a feature adds against its value.

    Args:
        shape: The feature's curves.
        labels: The classes whose curves are drawn; in regression, the target.
        classes: All classes, which decide the colours.
        marked: A node, or a graph's nodes, to put on the curves of the classes that it explains.
        small: Whether to spare the room of long titles.
        y_range: The contributions that the axis spans, so that figures side by side can share it.
    """
    curves = [curve for curve in shape.curves if curve.label in labels]
    colours = [palette.colour(curve.label, classes) if classes else palette.ACCENT for curve in curves]
    traces = [_density(shape)]
    if shape.kind != "category":
        opacity = 0.2 if len(curves) < 3 else 0.08
        traces += [_band(shape, curve, colour, opacity) for curve, colour in zip(curves, colours, strict=True)]
    traces += [_line(shape, curve, colour) for curve, colour in zip(curves, colours, strict=True)]
    if marked is not None:
        explained = (marked.explains.label, marked.explains.versus)
        pairs = zip(curves, colours, strict=True)
        traces += [_marks(shape, curve, colour, marked) for curve, colour in pairs if curve.label in explained]

    x_title = "" if small else escaped(shape.axis)
    y_title = "" if small else "contribution"
    margin = {"l": 38, "r": 8, "t": 4, "b": 24} if small else {"l": 64, "r": 12, "t": 8, "b": 46}
    return themed(
        traces,
        margin=margin,
        bargap=0.08,
        xaxis=axis(title={"text": x_title, "standoff": 8}, anchor="y2", showgrid=False, **_ticks(shape)),
        yaxis=axis(
            title={"text": y_title},
            domain=[0.18, 1],
            range=y_range,
            zeroline=True,
            zerolinecolor=GRID,
            zerolinewidth=2,
        ),
        yaxis2=axis(domain=[0, 0.14], visible=False),
    )


def shared_range(shapes: Sequence[ShapeFunction], labels: Sequence[str]) -> list[float]:
    """Return a span of contributions that holds zero and all of these curves."""
    curves = [curve for shape in shapes for curve in shape.curves if curve.label in labels]
    values = [0.0, *(value for curve in curves for value in curve.contribution)]
    margin = 0.1 * (max(values) - min(values)) or 1
    return [min(values) - margin, max(values) + margin]


def _positions(shape: ShapeFunction, values: Sequence[float]) -> list[float]:
    """Where values go on the axis. A heavy tail is drawn in."""
    if shape.knee is None:
        return list(values)
    return [float(position) for position in np.arcsinh((np.array(values) - shape.pivot) / shape.knee)]


def _ticks(shape: ShapeFunction) -> dict[str, Any]:
    if shape.kind == "category":
        names = [escaped(_shortened(name)) for name in shape.categories]
        return {"tickvals": shape.x, "ticktext": names, "automargin": True}
    if shape.kind == "whole" and (shape.knee is None or len(shape.x) <= _MOST_WHOLE_TICKS):
        if len(shape.x) > _MOST_WHOLE_TICKS:
            # Over so wide a span, Plotly's own ticks are whole.
            return {}
        values = shape.x
    elif shape.knee is not None:
        values = _powers_of_ten(shape, shape.knee)
    else:
        return {}
    return {"tickvals": _positions(shape, values), "ticktext": [figure(value) for value in values]}


def _shortened(name: str) -> str:
    return name if len(name) <= _CATEGORY_LENGTH else name[: _CATEGORY_LENGTH - 1] + "…"


def _powers_of_ten(shape: ShapeFunction, knee: float) -> list[float]:
    least_power = np.ceil(np.log10(knee))
    if shape.kind == "whole":
        least_power = max(least_power, 0)
    steps = 10.0 ** np.arange(least_power, 31)
    candidates = shape.pivot + np.concatenate([-steps[::-1], [0], steps])
    values = [float(value) for value in candidates if shape.x[0] <= value <= shape.x[-1]]
    if len(values) < 2:
        return [shape.x[0], shape.x[-1]]
    return values[:: len(values) // _MOST_TAIL_TICKS + 1]


def _density(shape: ShapeFunction) -> go.Bar:
    edges = _positions(shape, shape.density.edges)
    return go.Bar(
        x=[(low + high) / 2 for low, high in pairwise(edges)],
        width=[0.9 * (high - low) for low, high in pairwise(edges)],
        # By the square root, or the commonest value would flatten all others.
        y=[count**0.5 for count in shape.density.counts],
        customdata=shape.density.counts,
        marker={"color": palette.NEUTRAL, "opacity": 0.5},
        yaxis="y2",
        hovertemplate="%{customdata:,} in the data<extra></extra>",
    )


def _band(shape: ShapeFunction, curve: ShapeCurve, colour: str, opacity: float) -> go.Scatter:
    x = _positions(shape, shape.x)
    return go.Scatter(
        x=x + x[::-1],
        y=curve.upper + curve.lower[::-1],
        mode="none",
        fill="toself",
        fillcolor=colour,
        opacity=opacity,
        hoverinfo="skip",
    )


def _line(shape: ShapeFunction, curve: ShapeCurve, colour: str) -> go.Scatter:
    trace = go.Scatter(x=_positions(shape, shape.x), y=curve.contribution, **_hover(shape, curve, shape.x))
    if shape.kind == "continuous":
        return trace.update(mode="lines", line={"color": colour})
    if shape.kind == "whole":
        # Only the dots can occur. The line between them guides the eye.
        return trace.update(mode="lines+markers", line={"color": colour, "width": 1}, marker={"size": 6})
    spread = [upper - value for upper, value in zip(curve.upper, curve.contribution, strict=True)]
    errors = {"array": spread, "color": colour, "thickness": 1.5, "width": 0}
    return trace.update(mode="markers", marker={"color": colour, "size": 9, "symbol": "diamond"}, error_y=errors)


def _marks(shape: ShapeFunction, curve: ShapeCurve, colour: str, marked: Sources) -> go.Scatter:
    values = [reading.filtered_value for reading in marked.readings]
    contributions = [reading.contribution for reading in marked.readings]
    if marked.explains.versus is not None:
        # A reading is then a difference of two classes, and lies on neither curve.
        contributions = np.interp(values, shape.x, curve.contribution).tolist()
    marker = {"color": colour, "size": 12 if len(values) == 1 else 8, "line": {"color": INK, "width": 1.5}}
    return go.Scatter(
        x=_positions(shape, values),
        y=contributions,
        mode="markers",
        marker=marker,
        **_hover(shape, curve, values),
    )


def _hover(shape: ShapeFunction, curve: ShapeCurve, values: Sequence[float]) -> dict[str, Any]:
    if shape.kind == "category":
        texts = [escaped(shape.categories[round(value)]) for value in values]
    else:
        texts = [figure(value) for value in values]
    return {
        "name": escaped(curve.label),
        "customdata": texts,
        "hovertemplate": "%{y:+.3~f} at %{customdata}",
        "hoverlabel": {"namelength": -1},
    }
