"""The test score and one item's confidence against the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from glassgraph.render import palette
from glassgraph.schema import BudgetCurve, BudgetPath, CurvePoint, ModelInfo
from glassgraph_ui.figures.theme import axis, themed

# `--axis-left` and `--axis-right` in the style sheet put the slider on the same axis.
_MARGIN = {"l": 40, "r": 16, "t": 6, "b": 6}


def tested_score(point: CurvePoint, info: ModelInfo) -> float | None:
    """Return the score that suits the task. With a rare class, accuracy would say nothing."""
    score: float | None = getattr(point, info.data.score_name)
    return score


def random_score(point: CurvePoint, info: ModelInfo) -> float | None:
    """Return the same score for a random choice of the same size."""
    score: float | None = getattr(point, f"random_{info.data.score_name}")
    return score


def budget_curves(stops: Sequence[float], info: ModelInfo, curve: BudgetCurve, path: BudgetPath) -> go.Figure:
    """Plot the random control, the test score and the item's confidence.

    Args:
        stops: The slider's budgets. The x axis counts positions among them, as the slider does.
        info: The model's description.
        curve: The scores on the test split.
        path: The item's predictions.
    """

    def line(name: str, values: Mapping[float, float | None], **style: Any) -> go.Scatter:
        positions = [position for position, stop in enumerate(stops) if values.get(stop) is not None]
        budget_format = ".0%" if info.budget.share else ","
        return go.Scatter(
            x=positions,
            y=[values[stops[position]] for position in positions],
            customdata=[stops[position] for position in positions],
            name=name,
            mode="lines",
            line=style,
            hovertemplate=f"%{{y:.1%}} at %{{customdata:{budget_format}}}",
        )

    random = {point.budget: random_score(point, info) for point in curve.points}
    tested = {point.budget: tested_score(point, info) for point in curve.points}
    confidence = {point.budget: point.full_label_probability for point in path.points}
    lines = [
        line("at random", random, color=palette.NEUTRAL, dash="dot", width=1.5),
        line("on the test split", tested, color=palette.ACCENT, width=2),
        line("this prediction", confidence, color=palette.colour(path.full_label, info.data.classes), width=2),
    ]
    lowest = min((value for trace in lines for value in trace.y), default=0)
    floor = max(level for level in (0, 0.5, 0.75) if level <= max(lowest, 0))
    span = 1 - floor
    return themed(
        lines,
        margin=_MARGIN,
        xaxis=axis(range=[0, len(stops) - 1], visible=False),
        yaxis=axis(range=[floor - 0.03 * span, 1 + 0.05 * span], tickvals=[floor, 1], tickformat=".0%"),
    )
