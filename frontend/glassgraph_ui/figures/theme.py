"""What every Plotly figure shares. Its greys work on both the light and the dark page."""

from typing import Any

import plotly.graph_objects as go

from glassgraph.schema.drawing import palette

GRID = "rgba(138, 147, 163, 0.2)"
_CLEAR = "rgba(0,0,0,0)"


def axis(**settings: Any) -> dict[str, Any]:
    return {"gridcolor": GRID, "zeroline": False, "fixedrange": True, "ticklabelstandoff": 6} | settings


def themed(traces: list[Any], **layout: Any) -> Any:
    font = {"size": 11, "color": palette.NEUTRAL, "family": "Inter, system-ui, sans-serif"}
    plain = {"template": "none", "showlegend": False, "hovermode": "closest", "font": font}
    return go.Figure(traces, go.Layout(paper_bgcolor=_CLEAR, plot_bgcolor=_CLEAR, **plain, **layout))


def text(users: str) -> str:
    """Plotly reads tags, entities and `$` formulas in its labels."""
    return users.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("$", "&#36;")
