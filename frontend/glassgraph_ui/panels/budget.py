"""Budget sliders, and the curves above one. Both run along the positions of the budget's stops."""

import json
from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.render import palette
from glassgraph.schema import BudgetCurve, BudgetPath, BudgetRange, CurvePoint, ModelInfo, counted, percent
from glassgraph_ui.client import Json
from glassgraph_ui.figures.budget_curves import random_score, tested_score
from glassgraph_ui.panels.audit import misread_marks
from glassgraph_ui.panels.downloads import tools
from glassgraph_ui.panels.legend import line_key
from glassgraph_ui.panels.parts import aria, card, data
from glassgraph_ui.wording import budget_label, budget_text

_MOST_MARKS = 14


def slider(allowed: BudgetRange, budget: float | None, part: str = "budget", above: Sequence[Any] = ()) -> Component:
    """Return a slider under its value. `assets/slider.js` adds the control, and connects it to the state.

    Args:
        allowed: The model's budgets.
        budget: Where it starts, if not at the default. That becomes a stop if it is none.
        part: The part of the state that it sets.
        above: Anything that goes between the value and the slider.
    """
    start = allowed.default if budget is None else budget
    stops = sorted({*allowed.stops, start})
    title = [html.H2("Budget"), html.Strong(className="budget-value")]
    if above:
        title.append(html.Span(id="budget-caption", className="clip"))
    track = html.Div(
        [html.Div(className="range"), _marks(stops, allowed), misread_marks(stops, allowed)], className="slider"
    )
    labels = [budget_label(stop, allowed) for stop in stops]
    return html.Div(
        [html.Div(title, className="heading"), *above, track],
        className="budget",
        **data(slider=part, stops=json.dumps(stops), labels=json.dumps(labels)),
    )


def curves_card(allowed: BudgetRange, budget: float | None) -> Component:
    """Return the slider under the panels `curve-legend` and `curves`."""
    legend = html.Div("Loading the curves…", id="curve-legend", className="legend")
    marker = html.Div(html.Div(className="budget-marker"), className="axis")
    curves = html.Div([html.Div(id="curves"), marker], className="plot")
    return card(slider(allowed, budget, above=[legend, curves]), "Budget", "budget-card")


def captions(curve: BudgetCurve, info: ModelInfo) -> list[str]:
    """Say for each stop what it does to the whole data set."""
    return [_caption(point, curve, info) for point in curve.points]


def curve_legend(info: ModelInfo, path: BudgetPath, item: Json) -> list[Component]:
    """Name the curves, and say from which budget the verdict on `item` holds."""
    holds = "throughout" if path.holds_from == 0 else f"from {budget_text(path.holds_from, info.budget)}"
    verdict = html.Span(
        f"this {info.data.items.noun}: verdict holds {holds}",
        className="clip",
        title=f"With everything kept the verdict is {path.full_label}. The line, if any, is its probability.",
    )
    colour = palette.colour(path.full_label, info.data.classes)
    return [
        line_key("accuracy", f"test {info.data.score_title}"),
        line_key("random", "at random", tools(info.name, "curve")),
        line_key("" if info.data.classes else "none", verdict, tools(info.name, "budget-path", **item), colour=colour),
    ]


def _marks(stops: Sequence[float], allowed: BudgetRange) -> Component:
    positions = list(range(len(stops)))
    if allowed.share:
        positions = [position for position in positions if round(stops[position] * 100, 6) % 10 == 0]
    stride = len(positions) // _MOST_MARKS + 1
    marked = [*positions[:-stride:stride], positions[-1]]
    last = max(len(stops) - 1, 1)
    marks = [html.Span(budget_text(stops[mark], allowed), style={"left": f"{mark / last:.2%}"}) for mark in marked]
    return html.Div(marks, className="marks", **aria(hidden="true"))


def _caption(point: CurvePoint, curve: BudgetCurve, info: ModelInfo) -> str:
    clauses = []
    # A post hoc rationale belongs to one item, so there is no count for the whole graph.
    if not info.post_hoc:
        kept = "edges kept" if "edges" in info.capabilities else "features alone"
        clauses.append(f"{point.kept:,} of {curve.total:,} {kept}")
    score = tested_score(point, info)
    random = random_score(point, info)
    if score is not None and random is not None:
        write = percent if info.data.score_name == "accuracy" else "{:z.2f}".format
        scores = f"{info.data.score_title} {write(score)} (random {write(random)})"
        if curve.sample is None:
            clauses.append(f"test {scores}")
        else:
            clauses.append(f"{scores} from the rationales of {counted(curve.sample, f'test {info.data.items.noun}')}")
    return ", ".join(clauses)
