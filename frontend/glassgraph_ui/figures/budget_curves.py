"""Accuracy and one node's confidence against the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from glassgraph.schema import BudgetCurve, BudgetPath, BudgetRange, CurvePoint
from glassgraph.schema.drawing import palette
from glassgraph_ui.figures.theme import axis, themed

# `--axis-left` and `--axis-right` in the style sheet put the slider on the same axis.
_MARGIN = {"l": 40, "r": 16, "t": 6, "b": 6}


def measured(point: CurvePoint) -> tuple[str, float | None, float | None]:
    """The score that suits the task, by name, with its control. With a rare class, accuracy says nothing."""
    if point.pr_auc is not None:
        return "PR-AUC", point.pr_auc, point.random_pr_auc
    return (
        ("accuracy", point.accuracy, point.random_accuracy) if point.r2 is None else ("R²", point.r2, point.random_r2)
    )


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
            name=name,
            mode="lines",
            line=style,
            hovertemplate=f"%{{y:.1%}} at %{{customdata:{'.0%' if allowed.share else ','}}}",
        )

    lines = []
    if curve:
        random = {p.budget: measured(p)[2] for p in curve.points}
        lines.append(line("at random", random, color=palette.NEUTRAL, dash="dot", width=1.5))
        tested = {p.budget: measured(p)[1] for p in curve.points}
        lines.append(line("on the test split", tested, color=palette.ACCENT, width=2))
    if path:
        lines.append(
            line("this prediction", {p.budget: p.full_label_probability for p in path.points}, color=colour, width=2)
        )
    lowest = min((value for trace in lines for value in trace.y), default=0)
    floor = 0.75 if lowest >= 0.75 else 0.5 if lowest >= 0.5 else 0
    ticks = [floor, 1] if floor == 0.75 else [floor, (floor + 1) / 2, 1]
    return themed(
        lines,
        margin=_MARGIN,
        xaxis=axis(range=[0, len(stops) - 1], visible=False),
        yaxis=axis(range=[floor - 0.03 * (1 - floor), 1 + 0.05 * (1 - floor)], tickvals=ticks, tickformat=".0%"),
    )
