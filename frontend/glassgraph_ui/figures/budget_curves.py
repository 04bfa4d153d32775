"""Accuracy and one node's confidence against the budget."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go

from glassgraph.schema import BudgetCurve, BudgetPath, BudgetRange
from glassgraph_ui import palette

# `--axis-left` and `--axis-right` in the style sheet put the slider on the same axis.
_MARGIN = {"l": 40, "r": 16, "t": 6, "b": 6}
_GRID = "rgba(138, 147, 163, 0.2)"


def budget_curves(
    stops: Sequence[float], allowed: BudgetRange, curve: BudgetCurve | None, path: BudgetPath | None, colour: str
) -> Any:
    """The x axis counts positions among `stops`, as the slider does."""

    def line(name: str, values: Mapping[float, float | None], **style: Any) -> Any:
        shown = [k for k, stop in enumerate(stops) if values.get(stop) is not None]
        return go.Scatter(
            x=shown,
            y=[values[stops[k]] for k in shown],
            customdata=[stops[k] for k in shown],
            name=escape(name),
            mode="lines",
            line=style,
            hovertemplate=f"%{{y:.1%}} at %{{customdata:{'.0%' if allowed.share else ','}}}",
        )

    lines = []
    if curve:
        lines.append(
            line(
                "at random",
                {p.budget: p.random_accuracy for p in curve.points},
                color=palette.NEUTRAL,
                dash="dot",
                width=1.5,
            )
        )
        lines.append(line("test accuracy", {p.budget: p.accuracy for p in curve.points}, color=palette.ACCENT, width=2))
    if path:
        lines.append(
            line("this node", {p.budget: p.full_label_probability for p in path.points}, color=colour, width=2)
        )
    lowest = min((value for trace in lines for value in trace.y), default=0)
    floor = 0.75 if lowest >= 0.75 else 0.5 if lowest >= 0.5 else 0
    layout = go.Layout(
        template="none",
        margin=_MARGIN,
        showlegend=False,
        hovermode="closest",
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        font={"size": 11, "color": palette.NEUTRAL, "family": "Inter, system-ui, sans-serif"},
        xaxis={"range": [0, len(stops) - 1], "visible": False, "fixedrange": True},
        yaxis={
            "range": [floor - 0.03 * (1 - floor), 1 + 0.05 * (1 - floor)],
            "tickvals": [floor, 1] if floor == 0.75 else [floor, (floor + 1) / 2, 1],
            "tickformat": ".0%",
            "ticklabelstandoff": 6,
            "gridcolor": _GRID,
            "zeroline": False,
            "fixedrange": True,
        },
    )
    return go.Figure(lines, layout)
