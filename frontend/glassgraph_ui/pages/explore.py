"""The Explore page: pick a node, move the budget, see why."""

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import BudgetRange, ModelInfo, Result
from glassgraph_ui.address import Address
from glassgraph_ui.panels import budget, graph, node_list, trust
from glassgraph_ui.panels.parts import aria, notice


class Context(Result):
    """What stays the same for as long as the page does. The browser holds it, and sends it with each request."""

    info: ModelInfo
    node: str
    stops: list[int | float]
    labels: list[str]


def page(info: ModelInfo, address: Address) -> Component:
    allowed, example = info.budget, next(iter(info.examples), None)
    wanted = allowed.default if address.budget is None else address.budget
    start = _usable(wanted, allowed)
    stops = sorted({*allowed.stops, start})
    # Feature names can run to thousands, and this page does not need them.
    slim = info.model_copy(update={"data": info.data.model_copy(update={"features": []})})
    node = address.node or (example.node if example else "")
    context = Context(info=slim, node=node, stops=stops, labels=budget.labels(stops, allowed))
    moved = f"The link's budget, {wanted:g}, is not one of this model's. The slider starts at {start:g}."
    answer = [
        notice(moved, "warning") if start != wanted else None,
        html.Div(notice("Loading…"), id="verdict", **aria(live="polite")),
        html.Div(id="scores"),
        html.Div(id="reasons"),
        html.Div(trust.about(info)),
    ]
    stores = ("ask", "scene", "settled", "picked", "offset", "captions", "wants-backdrop", "backdrop")
    return html.Main(
        [
            dcc.Store(id="context", data=context.model_dump(mode="json")),
            *(dcc.Store(id=name) for name in stores),
            node_list.panel(info, address),
            graph.panel(info, address),
            budget.panel(info, stops, start),
            html.Section(answer, className="card answer", tabIndex=0, **aria(label="Explanation")),
        ],
        className="explore",
    )


def _usable(wanted: float, allowed: BudgetRange) -> float:
    inside = min(max(wanted, 0), allowed.max)
    return inside if allowed.share else round(inside)
