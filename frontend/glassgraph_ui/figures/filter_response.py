"""The filter's frequency response, in words that need no spectral theory."""

from typing import Any

import plotly.graph_objects as go

from glassgraph.schema import FilterInfo
from glassgraph.schema.drawing import palette
from glassgraph_ui.figures.theme import axis, themed


def filter_response(info: FilterInfo) -> Any:
    line = go.Scatter(
        x=info.frequency,
        y=info.response,
        mode="lines",
        line={"color": palette.ACCENT},
        hovertemplate="gain %{y:.2f} at frequency %{x:.2f}<extra></extra>",
    )
    words = ["neighbours<br>agree", "unrelated", "neighbours<br>alternate"]
    return themed(
        [line],
        margin={"l": 44, "r": 32, "t": 4, "b": 38},
        xaxis=axis(tickvals=[0, 1, 2], ticktext=words),
        yaxis=axis(title={"text": "gain", "standoff": 4}, rangemode="tozero", nticks=4),
    )
