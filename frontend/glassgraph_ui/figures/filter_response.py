"""The filter's frequency response, in words that need no spectral theory."""

import plotly.graph_objects as go

from glassgraph.render import palette
from glassgraph.schema import FilterInfo
from glassgraph_ui.figures.theme import axis, themed

_FREQUENCY_WORDS = {0: "neighbours<br>agree", 1: "unrelated", 2: "neighbours<br>alternate"}


def filter_response(graph_filter: FilterInfo) -> go.Figure:
    """Plot how much of each pattern over the graph gets through the filter."""
    line = go.Scatter(
        x=graph_filter.frequency,
        y=graph_filter.response,
        mode="lines",
        line={"color": palette.ACCENT},
        hovertemplate="gain %{y:.2f} at frequency %{x:.2f}<extra></extra>",
    )
    return themed(
        [line],
        margin={"l": 44, "r": 32, "t": 4, "b": 38},
        xaxis=axis(tickvals=list(_FREQUENCY_WORDS), ticktext=list(_FREQUENCY_WORDS.values())),
        yaxis=axis(title={"text": "gain", "standoff": 4}, rangemode="tozero", nticks=4),
    )
