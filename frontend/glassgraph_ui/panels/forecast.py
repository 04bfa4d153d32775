"""A question about the future: its cut-offs, its backtest, and one entity's predictions over time."""

import plotly.graph_objects as go
from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import ModelInfo
from glassgraph.schema.databases import Forecast, date_words
from glassgraph.schema.forecasts import Backtest, History
from glassgraph.schema.score_table import SCORE_TITLES
from glassgraph_ui.figures.theme import axis, themed
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.parts import aria, changes, heading, plot, table

_DATES_OFFERED = 3


def is_forecast(info: ModelInfo) -> bool:
    """Say whether a model answers a question about the future."""
    return bool(info.data.reading and info.data.reading.forecast)


def cut_offs(forecast: Forecast) -> Component:
    """Say the question back, with the rows and the answers at each cut-off."""
    parts = [
        html.H1(forecast.words, id="label-read"),
        html.Small(forecast.answers_words),
        _scrolling(table(*forecast.table()), "The cut-offs"),
    ]
    return html.Div(parts)


def backtest_panel(backtest: Backtest, info: ModelInfo) -> list[Component]:
    """Draw the scores at each test cut-off."""
    return [
        heading(f"{SCORE_TITLES[backtest.score]} at each test cut-off", tools(info.name, "backtest")),
        _scrolling(table(*backtest.table()), "The backtest"),
        html.P(backtest.summary),
    ]


def history_panel(history: History, info: ModelInfo, node: str | None) -> list[Component]:
    """Plot an entity's predictions, and offer the latest dates. `node` is its row that is being explained."""
    shown = next((point for point in history.points if point.node == node), history.points[-1])
    buttons = [
        html.Button(
            date_words(point.date),
            className="chip",
            **aria(pressed=str(point is shown).lower()),
            **changes(node=point.node),
        )
        for point in history.points[-_DATES_OFFERED:]
    ]
    what = "Chance of yes" if info.data.has_classes else "Prediction"
    key = "At a filled dot, the answer was yes." if info.data.has_classes else "The dots are what came true."
    return [
        heading(f"{what} over time", tools(info.name, "history", node=history.entity)),
        plot(_figure(history, info, date_words(shown.date)), "history-curve"),
        html.Small(f"{key} The model was fitted on the dotted stretch. Explain it as of:"),
        html.Div(buttons, className="chips dates"),
    ]


def _figure(history: History, info: ModelInfo, shown: str) -> go.Figure:
    points = history.points
    dates = [date_words(point.date) for point in points]
    values = [point.value for point in points]
    fitted = sum(point.split == "train" for point in points)
    form = ".0%" if info.data.has_classes else ",.3~r"

    def line(part: slice, dash: str) -> go.Scatter:
        style = {"color": palette.ACCENT, "width": 2, "dash": dash}
        return go.Scatter(x=dates[part], y=values[part], mode="lines", line=style, hoverinfo="skip")

    dots = go.Scatter(
        x=dates,
        y=values if info.data.has_classes else [point.label and float(point.label) for point in points],
        customdata=[[point.value, point.label or "not known yet"] for point in points],
        mode="markers",
        marker={
            "color": palette.ACCENT,
            "size": 8,
            "symbol": ["circle-open" if point.label in ("no", None) else "circle" for point in points],
        },
        hovertemplate=f"%{{x}}: %{{customdata[0]:{form}}}<br>Came true: %{{customdata[1]}}<extra></extra>",
    )
    mark = {"type": "line", "x0": shown, "x1": shown, "yref": "paper", "y0": 0, "y1": 1}
    return themed(
        [line(slice(fitted + 1), "dot"), line(slice(fitted, None), "solid"), dots],
        margin={"l": 42, "r": 12, "t": 6, "b": 24},
        xaxis=axis(type="date", nticks=4),
        yaxis=axis(tickformat=form, nticks=4, range=[-0.06, 1.06] if info.data.has_classes else None),
        shapes=[mark | {"line": {"color": palette.NEUTRAL, "width": 1, "dash": "dash"}}],
    )


def _scrolling(content: Component, label: str) -> Component:
    return html.Div(content, className="cut-offs", tabIndex=0, role="group", **aria(label=label))
