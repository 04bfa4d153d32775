"""The web app: a shell, and a page that is drawn from the URL."""

from collections.abc import Sequence

import dash_cytoscape
from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, ModelSummary
from glassgraph_ui import connection, relay, sections
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, Json
from glassgraph_ui.pages import (
    classes,
    compare,
    explore,
    explore_sections,
    features,
    model,
    molecule_what_if,
    trade_offs,
    unavailable,
    what_if,
    your_data,
)
from glassgraph_ui.panels import node_finder
from glassgraph_ui.panels.header import header
from glassgraph_ui.panels.parts import data

# The first screen: a model that needs no download and shows a pattern that anyone can recognise.
_FIRST_MODEL = "ba-shapes-mapselect-g"
_SECTIONS = (
    *explore_sections.SECTIONS,
    *what_if.SECTIONS,
    *molecule_what_if.SECTIONS,
    *features.SECTIONS,
    *classes.SECTIONS,
    *compare.SECTIONS,
    *model.SECTIONS,
    *trade_offs.SECTIONS,
)
_PAGES_OF_A_MODEL = {
    "explore": explore.page,
    "what-if": what_if.page,
    "features": features.page,
    "classes": classes.page,
    "model": model.page,
}


def create_app(
    api_url: str,
    public_api: str = "",
    prefix: str = "",
    token: str | None = None,
    read_only: bool = False,
) -> Dash:
    """Build the pages for a service.

    Args:
        api_url: Where the pages' own process reaches the API.
        public_api: Where a browser reaches the API; empty if that is where it reaches the pages.
        prefix: The path that a proxy serves the pages under.
        token: What the pages show to the API.
        read_only: Whether the pages may change nothing that is stored.

    Returns:
        A Dash app, whose `server` is a WSGI application.
    """
    api = Api(api_url, token, read_only)
    public_api = public_api.rstrip("/").removesuffix("/api/v1")
    # Cytoscape's export to SVG comes with its extra layouts.
    dash_cytoscape.load_extra_layouts()
    app = Dash(
        __name__,
        title="glassgraph",
        update_title="",
        suppress_callback_exceptions=True,
        requests_pathname_prefix=f"{prefix}/",
        routes_pathname_prefix="/",
    )
    app.index_string = app.index_string.replace("<html>", '<html lang="en">')
    app.index_string = app.index_string.replace("{%favicon%}", '<link rel="icon" href="assets/logo.svg">')
    app.layout = _shell(public_api, needs_token=bool(token))

    @app.callback(Output("page", "children"), Input("address", "data"), prevent_initial_call=True)
    def show_page(location: Json) -> Component:
        children = _page(api, Address.parse(location["query"]), public_api)
        # A new key makes React build the page afresh, so that nothing of the last one lingers.
        return html.Div(children, key=str(location["visit"]), className="page")

    _connect_scripts(app)
    sections.register(app.server, api, _SECTIONS)
    connection.register(app.server, api)
    relay.register(app.server, api)
    node_finder.register(app.server, api)
    your_data.register(app, api)
    unavailable.register(app, api)
    return app


def _shell(public_api: str, needs_token: bool) -> Component:
    page = html.Div(html.P("Loading…", className="notice"), id="page")
    settings = data(api=public_api, token="needed" if needs_token else "")
    return html.Div([dcc.Store(id="address"), connection.banner(), page], id="shell", **settings)


def _connect_scripts(app: Dash) -> None:
    """Tell `assets/state.js` when the app starts, when a page arrives, and when a control changes."""
    app.clientside_callback(ClientsideFunction("view", "start"), Output("address", "data"), Input("shell", "id"))
    app.clientside_callback(ClientsideFunction("view", "arrived"), Input("page", "children"), prevent_initial_call=True)
    # Dash starts a callback on a new page only if it has an output there.
    app.clientside_callback(ClientsideFunction("view", "mount"), Output("view", "clear_data"), Input("view", "data"))
    controls = Input({"part": ALL}, "value")
    app.clientside_callback(ClientsideFunction("view", "control"), controls, prevent_initial_call=True)


def _page(api: Api, address: Address, public_api: str) -> list[Component]:
    models: list[ModelSummary] = []
    try:
        models = api.models().models
        if address.page != "data" and address.model is None:
            address = address.replaced(model=_first_model(models))
        body = _body(api, address, models)
    except ApiError as error:
        body = unavailable.failed(error)
    return [header(models, address, public_api), body]


def _first_model(models: Sequence[ModelSummary]) -> str | None:
    best = min(models, key=lambda one: (one.status != "ready", one.name != _FIRST_MODEL), default=None)
    return None if best is None else best.name


def _body(api: Api, address: Address, models: Sequence[ModelSummary]) -> Component:
    if address.page == "data":
        return your_data.page(api, address)
    if address.page == "trade-offs":
        return trade_offs.page(api, address, models)
    if address.model is None:
        return unavailable.no_models()

    info = api.get(ModelInfo, address.model)
    if address.page == "features" and "shape-functions" not in info.capabilities:
        return unavailable.no_curves(info, models)
    if info.status != "ready":
        return unavailable.needs_data(info)
    if address.page == "classes" and not info.data.has_classes:
        return unavailable.no_classes(info)
    if address.page in ("compare", "models"):
        return compare.page(api, info, address, models)
    return _PAGES_OF_A_MODEL[address.page](api, info, address)
