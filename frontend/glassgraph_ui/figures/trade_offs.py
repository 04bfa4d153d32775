"""One score against another, with a line for each method."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go

from glassgraph.render import palette
from glassgraph.schema import TradeOff, counted
from glassgraph_ui.figures.theme import axis, escaped, themed

_AXIS_TITLES = {
    "edges_removed": "edges removed",
    "requested_removed": "edges asked to be removed",
    "level": "SGAT's penalty",
    "accuracy": "test accuracy",
    "rdt_fidelity": "RDT-fidelity",
    "entropy": "entropy (nats)",
    "auc": "AUC against ground truth",
    "edge_accuracy": "edge accuracy",
}
_SHARES = ("edges_removed", "requested_removed", "accuracy", "edge_accuracy")


class Chart(NamedTuple):
    """A title, and the fields of `TradeOff` on the two axes."""

    title: str
    x: str
    y: str


CHARTS = (
    Chart("Accuracy", "edges_removed", "accuracy"),
    Chart("RDT-fidelity", "edges_removed", "rdt_fidelity"),
    Chart("Finding the ground truth", "edges_removed", "auc"),
    Chart("Edge accuracy", "edges_removed", "edge_accuracy"),
    Chart("Entropy", "edges_removed", "entropy"),
    Chart("Fidelity against accuracy", "accuracy", "rdt_fidelity"),
    Chart("Requested against achieved", "requested_removed", "edges_removed"),
    Chart("Sparsity from a penalty", "level", "edges_removed"),
)


def line_style(label: str, labels: Sequence[str]) -> dict[str, str]:
    """Return the colour and dash of a line. A variant, "method, variant", has its method's colour and is dotted."""
    method, _, variant = label.partition(",")
    methods = list(dict.fromkeys(other.partition(",")[0] for other in labels))
    return {"color": palette.colour(method, methods), "dash": "dot" if variant else "solid"}


def trade_off(chart: Chart, points: Sequence[TradeOff], labels: Sequence[str]) -> go.Figure | None:
    """Plot a chart, or return None if no point has both of its scores. `labels` are those of all data sets."""
    plotted = [point for point in points if _fits(point, chart)]
    if not plotted:
        return None
    lines = [
        _line(chart, [point for point in plotted if point.label == label], line_style(label, labels))
        for label in dict.fromkeys(point.label for point in plotted)
    ]
    return themed(lines, margin={"l": 58, "r": 12, "t": 6, "b": 42}, xaxis=_axis(chart.x), yaxis=_axis(chart.y))


def _fits(point: TradeOff, chart: Chart) -> bool:
    if chart.x == "level" and point.setting != "penalty":
        return False
    return getattr(point, chart.x) is not None and getattr(point, chart.y) is not None


def _line(chart: Chart, points: list[TradeOff], style: dict[str, str]) -> go.Scatter:
    order = "edges_removed" if chart.x == "accuracy" else chart.x
    points = sorted(points, key=lambda point: getattr(point, order) or 0)
    errors = None
    if chart.y == "accuracy":
        errors = {"array": [point.accuracy_deviation or 0 for point in points], "thickness": 1, "width": 0}
    return go.Scatter(
        x=[getattr(point, chart.x) for point in points],
        y=[getattr(point, chart.y) for point in points],
        error_y=errors,
        mode="lines+markers",
        line=style | {"width": 1.8},
        marker={"size": 6},
        hovertext=[escaped(f"{point.label}, {_setting(point)} ({counted(point.runs, 'run')})") for point in points],
        hovertemplate="%{hovertext}<br>%{y:.3f} at %{x:.3f}<extra></extra>",
    )


def _axis(field: str) -> dict[str, Any]:
    tick_format = ".1~%" if field in _SHARES else ""
    return axis(title={"text": _AXIS_TITLES[field], "standoff": 6}, tickformat=tick_format)


def _setting(point: TradeOff) -> str:
    if point.setting:
        return f"{point.setting} {point.level}"
    return f"budget {point.budget:g}"
