"""The slider, under its curves. Both run along the positions of the budget's stops."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import BudgetCurve, BudgetPath, BudgetRange, CurvePoint, ModelInfo, percent
from glassgraph_ui.client import item
from glassgraph_ui.figures.budget_curves import budget_curves, measured
from glassgraph_ui.panels.parts import aria, plot, tools


def written(budget: float, allowed: BudgetRange) -> str:
    return f"{budget * 100:.4g}%" if allowed.share else f"{budget:,.0f}"


def panel(info: ModelInfo, stops: Sequence[float], budget: float) -> Component:
    allowed = info.budget
    marked = [k for k, stop in enumerate(stops) if not allowed.share or round(stop * 100, 6) % 10 == 0]
    marks = {str(k): written(stops[k], allowed) for k in marked[:: len(marked) // 26 + 1]}
    curves = plot(budget_curves(stops, allowed, None, None, ""), "curves")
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
            html.Div([curves, html.Div(html.Div(id="budget-marker"), className="axis")], className="plot"),
            html.Div(slider, className="slider"),
        ],
        className="card budget",
        **aria(label="Budget"),
    )


def labels(stops: Sequence[float], allowed: BudgetRange) -> list[str]:
    if allowed.share:
        return [f"{written(stop, allowed)} {allowed.unit.removeprefix('share ')}" for stop in stops]
    return [f"{stop:,.0f} {allowed.unit.replace('s', '', 1) if stop == 1 else allowed.unit}" for stop in stops]


def captions(curve: BudgetCurve, info: ModelInfo) -> list[str]:
    """What each stop does to the whole data set."""

    def caption(point: CurvePoint) -> str:
        kept = f"{point.kept:,} of {curve.total:,} " + (
            "edges kept" if "edges" in info.capabilities else "features alone"
        )
        name, value, random = measured(point)
        if value is None or random is None:
            return kept
        shown = [percent(one) if name == "accuracy" else f"{one:z.2f}" for one in (value, random)]
        return f"{kept}, test {name} {shown[0]} (random {shown[1]})"

    return [caption(point) for point in curve.points]


def legend(info: ModelInfo, path: BudgetPath | None, colour: str) -> list[Any]:
    def entry(kind: str, *children: Any, **style: str) -> Component:
        return html.Span([html.Span(className=f"line {kind}", style=style), *children], className="tag")

    tested = "test PR-AUC" if info.scores.pr_auc else "test accuracy" if info.data.classes else "test R²"
    entries = [entry("accuracy", tested), entry("random", "at random", tools(info.name, "curve"))]
    if path:
        holds = "throughout" if path.holds_from == 0 else f"from {written(path.holds_from, info.budget)}"
        about = f"With everything kept the verdict is {path.full_label}. The line, if any, is its probability."
        text = html.Span(f"this {info.data.unit}: verdict holds {holds}", className="clip", title=about)
        numbers = tools(info.name, "budget-path", **item(info, path.node))
        entries.append(entry("" if info.data.classes else "none", text, numbers, borderColor=colour))
    return entries
