"""The Features page: what an additive model learned about each column."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import FeaturePage, FilterInfo, ModelInfo, ShapeFunction, Sources
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, item
from glassgraph_ui.figures import supply_scene
from glassgraph_ui.pages.context import Context, Json, held_info
from glassgraph_ui.panels import feature_panels, trust
from glassgraph_ui.panels.parts import aria, class_choice, notice, search_box

_HELD = State("features-context", "data")
_CLASS = Input("curve-class", "value")


def page(info: ModelInfo, address: Address) -> Component:
    context, unit = Context.of(info, address), info.data.unit
    toolbar = [
        class_choice("curve-class", info.data.classes, address.explains, "All classes"),
        html.Label([f"Mark {unit}", dcc.Input(id="marked", value=context.node, debounce=0.3)], className="tag push"),
    ]
    listing = [
        search_box("feature-search", "Find a feature", address.q),
        html.Div(notice("Loading…"), id="feature-rows"),
    ]
    side = [html.Div(id="marked-graph"), html.Div(notice("Loading…"), id="reach"), html.Div(trust.about(info))]
    return html.Main(
        [
            context.store("features-context"),
            dcc.Store(id="feature", data=address.feature),
            dcc.Store(id="drawn-feature"),
            html.Section(listing, className="card finder", **aria(label="Features")),
            html.Section(
                [html.Div(toolbar, className="toolbar"), html.Div(notice("Loading…"), id="shape")],
                className="card drawing",
                **aria(label="Shape function"),
            ),
            html.Section(side, className="card answer", tabIndex=0, **aria(label="The model's reach")),
        ],
        className="explore features",
    )


def register(app: Dash, api: Api) -> None:
    chosen = Input("feature", "data"), _CLASS, Input("marked", "value")
    search = Input("feature-search", "value")
    app.clientside_callback(
        ClientsideFunction("view", "features"),
        Output("feature", "clear_data"),
        *chosen,
        search,
        Input("drawn-feature", "data"),
    )

    @app.callback(Output("feature-rows", "children"), search, _CLASS, _HELD)
    def list_features(q: str | None, label: str | None, held: Json) -> Any:
        info = held_info(held)
        try:
            return feature_panels.rows(api.get(FeaturePage, info.name, "features", q=q, label=label), info)
        except ApiError as error:
            return notice(str(error), "error")

    @app.callback(
        Output("shape", "children"), Output("marked-graph", "children"), Output("drawn-feature", "data"), *chosen, _HELD
    )
    def show_feature(feature: str | None, label: str | None, node: str | None, held: Json) -> tuple[Any, ...]:
        info, sources, problem = held_info(held), None, None
        try:
            feature = feature or api.get(FeaturePage, info.name, "features", label=label, limit=1).features[0].name
            shape = api.get(ShapeFunction, info.name, "shape-function", feature=feature)
        except ApiError as error:
            return notice(str(error), "error"), None, feature
        try:
            if node:
                query = item(info, node) | {"feature": feature, "label": label, "limit": supply_scene.nodes_drawn(info)}
                sources = api.get(Sources, info.name, "sources", **query)
        except ApiError as error:
            problem = notice(str(error), "error")
        molecule = feature_panels.molecule(sources, info) if sources and info.data.unit == "graph" else None
        return [problem, *feature_panels.shape(shape, label, sources, info)], molecule, feature

    @app.callback(Output("reach", "children"), Input("features-context", "data"))
    def show_reach(held: Json) -> Any:
        try:
            return feature_panels.reach(api.get(FilterInfo, held_info(held).name, "filter"))
        except ApiError as error:
            return notice(str(error), "error")
