"""The Compare page: two models on one node, and the trade-offs of all methods."""

from collections.abc import Sequence
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import Explanation, ModelInfo, ModelSummary, TradeOffs
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, item
from glassgraph_ui.figures import pair, trade_offs
from glassgraph_ui.panels import sides
from glassgraph_ui.panels.parts import aria, field, heading, link, notice, plot, route_tools, tools

_PAIR = {
    "model": "first-model",
    "other": "second-model",
    "node": "pair-node",
    "budget": "first-budget",
    "other_budget": "second-budget",
}
_SCOPES = {"all": "All", "local": "Local", "global": "Global", "loops": "Self-loops"}


def page(api: Api, address: Address, models: Sequence[ModelSummary]) -> Component:
    views = {"compare": "Two models", "trade-offs": "Trade-offs"}
    marks = {name: aria(current="true") if name == address.page else {} for name in views}
    switch = [link(title, address.model_copy(update={"page": name}), **marks[name]) for name, title in views.items()]
    controls, body = _pair(address, models) if address.page == "compare" else _curves(api, address, models)
    toolbar = html.Div([html.Div(switch, className="segments"), *controls], className="toolbar controls")
    return html.Main(html.Section([toolbar, body], className="card wide", **aria(label="Compare")), className="single")


def _pair(address: Address, models: Sequence[ModelSummary]) -> tuple[list[Component], Component]:
    ready = [model for model in models if model.status == "ready"]
    first = next((model for model in ready if model.name == address.model), next(iter(ready), None))
    if first is None:
        return [], notice("No model is ready to be compared.")
    names = [model.name for model in sorted(ready, key=lambda model: (model.dataset != first.dataset, model is first))]
    node = address.node or next((example.node for example in first.examples), "")

    def side(which: str, title: str, model: str, budget: float | None) -> list[Component]:
        number = dcc.Input(
            id=f"{which}-budget", value="" if budget is None else f"{budget:g}", placeholder="default", debounce=0.3
        )
        return [
            field(title, dcc.Dropdown(names, model, id=f"{which}-model", clearable=False), "model"),
            field("Budget", number, "short"),
        ]

    controls = [
        field("Node", dcc.Input(id="pair-node", value=node, debounce=0.3)),
        *side("first", "Left", first.name, address.budget),
        *side("second", "Right", address.other if address.other in names else names[0], address.other_budget),
    ]
    return [*controls, dcc.Store(id="pair-parts", data=list(_PAIR))], html.Div(
        notice("Loading…"), id="pair", className="fills"
    )


def _curves(api: Api, address: Address, models: Sequence[ModelSummary]) -> tuple[list[Component], Component]:
    sets = list(dict.fromkeys(one.data for one in api.call(TradeOffs, "GET", "trade-offs").points if one.scope))
    own = next((model.dataset for model in models if model.name == address.model), None)
    chosen = next((name for name in (address.data, own, *sets) if name in sets), None)
    options: Any = [{"value": value, "label": label} for value, label in _SCOPES.items()]
    controls = [
        field("Data set", dcc.Dropdown(sets, chosen, id="curve-data", clearable=False)),
        dcc.RadioItems(options, address.scope, id="curve-scope", className="segments"),
        dcc.Store(id="curve-parts", data=["data", "scope"]),
    ]
    return controls, html.Div(notice("Loading…"), id="trade-offs", className="fills")


def register(app: Dash, api: Api) -> None:
    chosen, curves = (
        [Input(name, "value") for name in _PAIR.values()],
        [Input(f"curve-{name}", "value") for name in ("data", "scope")],
    )
    for store, inputs in {"pair-parts": chosen, "curve-parts": curves}.items():
        app.clientside_callback(ClientsideFunction("view", "remembered"), *inputs, State(store, "data"))

    @app.callback(Output("pair", "children"), *chosen)
    def two_models(first: str, second: str, node: str | None, *budgets: str | None) -> Any:
        if not node:
            return notice("Type a node's id.")
        try:
            infos = [api.get(ModelInfo, name) for name in (first, second)]
            queries: list[dict[str, Any]] = [
                item(info, node) | {"budget": budget or None, "include_dropped": True}
                for info, budget in zip(infos, budgets, strict=True)
            ]
            asked = list(zip(infos, queries, strict=True))
            shown = [
                api.get(Explanation, info.name, "explanation", **query, limit=_most(info)) for info, query in asked
            ]
        except ApiError as error:
            return notice(str(error), "error")
        titles: list[Component] = [
            heading(f"{info.title}, {info.recipe} recipe", tools(info.name, "explanation", **query))
            for info, query in asked
        ]
        classes = [info.data.classes for info in infos]
        figure = pair.pair(shown, classes, infos[0].data.directed)
        return [
            sides.verdicts(titles, shown, classes),
            plot(figure, "pair-picture", zooms=True),
            sides.overlap_note(*shown),
        ]

    @app.callback(Output("trade-offs", "children"), *curves)
    def show_curves(data: str | None, scope: str) -> Any:
        try:
            everything = [one for one in api.call(TradeOffs, "GET", "trade-offs").points if one.scope]
        except ApiError as error:
            return notice(str(error), "error")
        labels, points = (
            list(dict.fromkeys(one.label for one in everything)),
            [one for one in everything if one.data == data],
        )
        twins = {
            one.label.removesuffix(trade_offs.LOOPLESS) for one in points if one.label.endswith(trade_offs.LOOPLESS)
        }
        if scope == "loops":
            points = [one for one in points if one.label.removesuffix(trade_offs.LOOPLESS) in twins]
        else:
            points = [
                one
                for one in points
                if scope in ("all", one.scope)
                and not one.label.endswith(trade_offs.LOOPLESS)
                and not one.label.endswith("splits")
            ]
        if not points:
            return notice("There are no such results for this data set. `glassgraph sweep` makes more.")
        key = [_key(label, trade_offs.look(label, labels)) for label in dict.fromkeys(one.label for one in points)]
        drawn = [(chart, trade_offs.trade_off(chart, points, labels)) for chart in trade_offs.CHARTS]
        charts = [
            html.Div([heading(chart.title), plot(figure, f"chart-{k}")], className="chart")
            for k, (chart, figure) in enumerate(drawn)
            if figure
        ]
        numbers = route_tools("trade-offs", data=data)
        note = html.Small(
            "Means over seeds; bars are one standard deviation. Without edges fidelity is 1: read it with accuracy."
        )
        return [
            html.Div([*key, numbers], className="chips legend"),
            note,
            html.Div(charts, className="charts scroll", tabIndex=0),
        ]


def _most(info: ModelInfo) -> int:
    return 150 if info.data.unit == "graph" else pair.NODES_DRAWN if "edges" in info.capabilities else 12


def _key(label: str, look: dict[str, str]) -> Component:
    style = {"borderColor": look["color"], "borderTopStyle": "dotted" if look["dash"] == "dot" else "solid"}
    return html.Span([html.Span(className="line rationale", style=style), label], className="tag")
