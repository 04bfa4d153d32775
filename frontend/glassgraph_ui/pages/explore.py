"""The Explore page: pick a node, move the budget, see why."""

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import BudgetRange, ModelInfo
from glassgraph_ui.address import Address
from glassgraph_ui.pages.context import Context
from glassgraph_ui.panels import budget, graph, node_list, trust
from glassgraph_ui.panels.parts import aria, notice


def page(info: ModelInfo, address: Address) -> Component:
    allowed, edges = info.budget, "edges" in info.capabilities
    wanted = allowed.default if address.budget is None else address.budget
    start = _usable(wanted, allowed)
    stops = sorted({*allowed.stops, start})
    moved = f"The link's budget, {wanted:g}, is not one of this model's. The slider starts at {start:g}."
    answer = [
        notice(moved, "warning") if start != wanted else None,
        html.Div(notice("Loading…"), id="verdict", **aria(live="polite")),
        None if edges else html.Div(id="detail"),
        html.Div(id="scores"),
        html.Div(id="reasons") if edges else None,
        html.Div(id="exports"),
        html.Div(trust.about(info)),
    ]
    stores = ("settled", "picked", "offset", "captions", "wants-backdrop", "backdrop")
    return html.Main(
        [
            Context.of(info, address, stops=stops, labels=budget.labels(stops, allowed)).store("context"),
            *(dcc.Store(id=name) for name in stores),
            node_list.panel(info, address),
            graph.edges_panel(info, address) if edges else graph.additive_panel(info, address),
            budget.panel(info, stops, start),
            html.Section(answer, className="card answer", tabIndex=0, **aria(label="Explanation")),
        ],
        className="explore" if edges else "explore additive",
    )


def _usable(wanted: float, allowed: BudgetRange) -> float:
    inside = min(max(wanted, 0), allowed.max)
    return inside if allowed.share else round(inside)
