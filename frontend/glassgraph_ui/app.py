"""The web app: a shell, and a page that is drawn from the URL."""

from typing import Any

import dash_cytoscape
from dash import ClientsideFunction, Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, ModelSummary, NodePage
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.pages import classes, compare, explore, explore_callbacks, features, unavailable, what_if, your_data
from glassgraph_ui.panels.header import header
from glassgraph_ui.panels.parts import data
from glassgraph_ui.relay import relay

# The first screen: a model that needs no download and shows a pattern that anyone can recognise.
_FIRST_MODEL = "ba-shapes-mapselect-g"


def create_app(
    api_url: str, public_api: str = "", prefix: str = "", token: str | None = None, read_only: bool = False
) -> Dash:
    """`public_api` is where a browser reaches the API; empty if that is where it reaches the pages.

    `prefix` is the path that a proxy serves the pages under, and `token` is what they show to the API.
    """
    api = Api(api_url, token, read_only)
    # For its export to SVG.
    dash_cytoscape.load_extra_layouts()
    app = Dash(
        __name__,
        title="glassgraph",
        update_title="",
        suppress_callback_exceptions=True,
        requests_pathname_prefix=f"{prefix}/",
        routes_pathname_prefix="/",
    )
    app.index_string = app.index_string.replace("<html>", '<html lang="en">').replace(
        "{%favicon%}", '<link rel="icon" href="assets/logo.svg">'
    )
    public = public_api.rstrip("/").removesuffix("/api/v1")
    shell = [dcc.Store(id="address"), html.Div(html.P("Loading…", className="notice"), id="page")]
    app.layout = html.Div(shell, id="shell", **data(api=public, token="needed" if token else ""))
    app.clientside_callback(ClientsideFunction("view", "address"), Output("address", "data"), Input("shell", "id"))

    @app.callback(Output("page", "children"), Input("address", "data"), prevent_initial_call=True)
    def show(location: dict[str, Any]) -> Component:
        # A new key makes React build the page afresh, so that nothing of the last one lingers.
        return html.Div(
            _page(api, Address.parse(location["query"]), public), key=str(location["visit"]), className="page"
        )

    explore_callbacks.register(app, api)
    features.register(app, api)
    compare.register(app, api)
    what_if.register(app, api)
    your_data.register(app, api)
    unavailable.register(app, api)
    relay(app.server, api)
    return app


def _page(api: Api, address: Address, public_api: str) -> list[Component]:
    models: list[ModelSummary] = []
    try:
        models = api.models().models
        if address.page == "data":
            return [header(models, address, public_api), your_data.page(api, address)]
        if models and not address.model:
            address.model = min(models, key=lambda model: (model.status != "ready", model.name != _FIRST_MODEL)).name
        if address.page in ("compare", "trade-offs"):
            body = compare.page(api, address, models)
        else:
            body = _body(api, address.model, address, models) if address.model else unavailable.no_models()
    except ApiError as error:
        body = unavailable.failed(error)
    return [header(models, address, public_api), body]


def _body(api: Api, model: str, address: Address, models: list[ModelSummary]) -> Component:
    info = api.get(ModelInfo, model)
    if address.page == "features" and "shape-functions" not in info.capabilities:
        return unavailable.no_curves(info, models)
    if info.status != "ready":
        return unavailable.needs_data(info)
    if address.page == "classes":
        return classes.page(api, info, address) if info.data.classes else unavailable.no_classes(info)
    if address.page == "what-if":
        return what_if.page(api, info, address)
    if not address.node and address.predicted:
        # A cell of the confusion matrix opens on the first of its nodes.
        cell = address.model_dump(include={"label", "predicted", "split"})
        address.node = next((row.id for row in api.get(NodePage, model, "nodes", **cell, limit=1).nodes), None)
    return (features.page if address.page == "features" else explore.page)(info, address)
