"""What every Plotly figure shares. Its greys work on both the light and the dark page."""

from typing import Any

import plotly.graph_objects as go

from glassgraph.render import palette

GRID = "rgba(138, 147, 163, 0.2)"
INK = "#1C2230"
_CLEAR = "rgba(0,0,0,0)"


def axis(**settings: Any) -> dict[str, Any]:
    """Return the settings of an axis that cannot be zoomed, with any others."""
    return {"gridcolor": GRID, "zeroline": False, "fixedrange": True, "ticklabelstandoff": 6} | settings


def themed(traces: list[Any], **layout: Any) -> Any:
    """Return a figure of these traces on a clear ground. `layout` takes Plotly's layout settings."""
    shared = go.Layout(
        template="none",
        showlegend=False,
        hovermode="closest",
        font={"size": 11, "color": palette.NEUTRAL, "family": "Inter, system-ui, sans-serif"},
        paper_bgcolor=_CLEAR,
        plot_bgcolor=_CLEAR,
        **layout,
    )
    return go.Figure(traces, shared)


def escaped(text: str) -> str:
    """Keep a user's text as it is. Plotly would read tags, entities and `$` formulas in it."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("$", "&#36;")
