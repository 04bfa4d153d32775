"""One score against another, with a line for each method."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go

from glassgraph.schema import TradeOff
from glassgraph.schema.drawing import palette
from glassgraph_ui.figures.theme import axis, text, themed

_TITLES = {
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
LOOPLESS = ", self-loops in the budget"


class Chart(NamedTuple):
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


def look(label: str, labels: Sequence[str]) -> dict[str, str]:
    """A variant has its method's colour, and a broken line."""
    methods = list(dict.fromkeys(name.partition(",")[0] for name in labels))
    return {"color": palette.colour(label.partition(",")[0], methods), "dash": "dot" if "," in label else "solid"}


def trade_off(chart: Chart, points: Sequence[TradeOff], labels: Sequence[str]) -> Any | None:
    """None if no point has both scores."""
    fitting = [
        one for one in points if chart.x != "level" or (one.setting == "penalty" and isinstance(one.level, float))
    ]
    fitting = [one for one in fitting if None not in (getattr(one, chart.x), getattr(one, chart.y))]
    lines = []
    for label in dict.fromkeys(one.label for one in fitting):
        own = [one for one in fitting if one.label == label]
        own.sort(key=lambda one: getattr(one, "edges_removed" if chart.x == "accuracy" else chart.x) or 0)
        spread = [one.accuracy_deviation or 0 for one in own] if chart.y == "accuracy" else None
        lines.append(
            go.Scatter(
                x=[getattr(one, chart.x) for one in own],
                y=[getattr(one, chart.y) for one in own],
                error_y={"array": spread, "thickness": 1, "width": 0} if spread else None,
                mode="lines+markers",
                line=look(label, labels) | {"width": 1.8},
                marker={"size": 6},
                hovertext=[text(f"{label}, {_setting(one)} ({one.runs} runs)") for one in own],
                hovertemplate="%{hovertext}<br>%{y:.3f} at %{x:.3f}<extra></extra>",
            )
        )
    x, y = (
        axis(title={"text": _TITLES[name], "standoff": 6}, tickformat=".1~%" * (name in _SHARES)) for name in chart[1:]
    )
    return themed(lines, margin={"l": 58, "r": 12, "t": 6, "b": 42}, xaxis=x, yaxis=y) if lines else None


def _setting(point: TradeOff) -> str:
    return f"{point.setting} {point.level}" if point.setting else f"budget {point.budget:g}"
