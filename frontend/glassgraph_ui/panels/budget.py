"""The slider, under its curves. Both run along the positions of the budget's stops."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import BudgetCurve, BudgetPath, BudgetRange, ModelInfo, percent
from glassgraph_ui.figures.budget_curves import budget_curves
from glassgraph_ui.panels.parts import aria, tools


def written(budget: float, allowed: BudgetRange) -> str:
    return f"{budget * 100:.4g}%" if allowed.share else f"{budget:,.0f}"


def panel(info: ModelInfo, stops: Sequence[float], budget: float) -> Component:
    allowed = info.budget
    marked = [k for k, stop in enumerate(stops) if not allowed.share or round(stop * 100, 6) % 10 == 0]
    marks = {str(k): written(stops[k], allowed) for k in marked[:: len(marked) // 26 + 1]}
    plot = dcc.Graph(
        id="curves",
        figure=budget_curves(stops, allowed, None, None, ""),
        config={"displayModeBar": False},
        responsive=True,
        style={"height": "100%"},
    )
    slider = dcc.Slider(
        0,
        len(stops) - 1,
        1,
        value=stops.index(budget),
        marks=marks,
        id="slider",
        updatemode="drag",
        allow_direct_input=False,
    )
    return html.Section(
        [
            html.Div(
                [html.H2("Budget"), html.Strong(id="budget-value"), html.Span(id="budget-caption", className="clip")],
                className="heading",
            ),
            html.Div("Loading the curves…", id="curve-legend", className="legend"),
            html.Div([plot, html.Div(html.Div(id="budget-marker"), className="axis")], className="plot"),
            html.Div(slider, className="slider"),
        ],
        className="card budget",
        **aria(label="Budget"),
    )


def labels(stops: Sequence[float], allowed: BudgetRange) -> list[str]:
    unit = {"share of edges": "of edges", "share of each node's edges": "of each node's edges"}.get(
        allowed.unit, allowed.unit
    )
    return [
        f"{written(stop, allowed)} {unit.replace('s', '', 1) if stop == 1 and unit.startswith('edges') else unit}"
        for stop in stops
    ]


def captions(curve: BudgetCurve) -> list[str]:
    """What each stop does to the whole graph."""
    return [
        f"{point.kept:,} of {curve.total:,} edges kept"
        + ("" if point.accuracy is None else f", test accuracy {percent(point.accuracy)}")
        + ("" if point.random_accuracy is None else f" (random {percent(point.random_accuracy)})")
        for point in curve.points
    ]


def legend(info: ModelInfo, path: BudgetPath | None, colour: str) -> list[Any]:
    def entry(kind: str, *children: Any, **style: str) -> Component:
        return html.Span([html.Span(className=f"line {kind}", style=style), *children], className="tag")

    entries = [entry("accuracy", "test accuracy"), entry("random", "at random", tools(info.name, "curve"))]
    if path:
        holds = "throughout" if path.holds_from == 0 else f"from {written(path.holds_from, info.budget)}"
        about = f"The probability of {path.full_label}, which is the verdict with everything kept"
        text = html.Span(f"this node: verdict holds {holds}", className="clip", title=about)
        entries.append(entry("", text, tools(info.name, "budget-path", node=path.node), borderColor=colour))
    return entries
