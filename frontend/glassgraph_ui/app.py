"""The web app: a shell, and a page that is drawn from the URL."""

from dataclasses import replace
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo
from glassgraph_ui import relay, sections
from glassgraph_ui.address import Address, PageName
from glassgraph_ui.client import Api, ApiError, Json, route
from glassgraph_ui.pages import PAGES, reading
from glassgraph_ui.panels.controls import command
from glassgraph_ui.panels.header import header
from glassgraph_ui.panels.parts import data, link, notice
from glassgraph_ui.view import View

# The first screen: a model that needs no download and shows a pattern that anyone can recognise.
_FIRST_MODEL = "ba-shapes-mapselect-g"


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
    page = html.Div(notice("Loading…"), id="page")
    settings = data(api=public_api, token="needed" if token else "")
    app.layout = html.Div([dcc.Store(id="address"), page], id="shell", **settings)

    @app.callback(Output("page", "children"), Input("address", "data"), prevent_initial_call=True)
    def show_page(location: Json) -> Component:
        children = _page(View(api, Address.parse(location["query"])), public_api)
        # A new key makes React build the page afresh, so that nothing of the last one lingers.
        return html.Div(children, key=str(location["visit"]), className="page")

    _connect_scripts(app)
    functions = [draw for page in PAGES for draw in (*page.forms, *(section.draw for section in page.sections))]
    sections.register(app.server, api, functions)
    relay.register(app.server, api)
    reading.register(app, api)
    return app


def _connect_scripts(app: Dash) -> None:
    """Tell `assets/state.js` when the app starts, when a page arrives, and when a control changes."""
    app.clientside_callback(ClientsideFunction("view", "start"), Output("address", "data"), Input("shell", "id"))
    app.clientside_callback(ClientsideFunction("view", "arrived"), Input("page", "children"), prevent_initial_call=True)
    # Dash starts a callback on a new page only if it has an output there.
    app.clientside_callback(ClientsideFunction("view", "mount"), Output("view", "clear_data"), Input("view", "data"))
    controls = Input({"part": ALL}, "value")
    app.clientside_callback(ClientsideFunction("view", "control"), controls, prevent_initial_call=True)


def _page(view: View, public_api: str) -> list[Component]:
    try:
        view.models = view.api.models().models
        view.address = view.address.replaced(model=view.address.manage or view.address.model)
        if view.address.model is None and view.models:
            first = min(view.models, key=lambda model: (model.status != "ready", model.name != _FIRST_MODEL))
            view.address = view.address.replaced(model=first.name)
        view.model_info = _described(view)
        body = _body(view)
    except ApiError as error:
        title = "The API is not answering" if error.unreachable else "This model cannot be shown"
        body = [_stand_in(title, notice(str(error), "error"))]
    current = next(page.tab for page in PAGES if page.name == view.address.page)
    return [header(view, _tabs(view), current, public_api), *body]


def _described(view: View) -> ModelInfo | None:
    """A page that is not about the model needs it only for the tabs, and so is shown even if it is damaged."""
    try:
        return view.api.get(ModelInfo, view.address.model) if view.address.model else None
    except ApiError:
        if view.address.manage or any(page.has_model for page in PAGES if page.name == view.address.page):
            raise
        return None


def _tabs(view: View) -> dict[str, PageName]:
    tabs: dict[str, PageName] = {}
    for page in PAGES:
        if page.tab not in tabs and (view.model_info or not page.has_model) and page.applies(view):
            tabs[page.tab] = page.name
    return tabs


def _body(view: View) -> list[Component]:
    pages = [page for page in PAGES if page.name == view.address.page]
    if pages[0].has_model:
        if view.model_info is None:
            train = link("Train one on your data", Address(page="data"), className="primary")
            return [_stand_in("No models yet", train)]
        if view.info.status != "ready":
            return [_needs_data(view)]
    started = replace(view, address=pages[0].start(view), link=view.address)
    page = next((page for page in pages if page.applies(started)), None)
    if page is None:
        reason = f"{pages[0].tab} is for {pages[0].needs}. Choose another page or another model above."
        return [_stand_in(f"{view.info.name} has no such page", html.P(reason))]
    return [page.state(started), page.frame(started)]


def _needs_data(view: View) -> Component:
    info = view.info
    name = info.data.name
    reason = f"It was trained on {name}, a public data set of {info.data.nodes:,} nodes that is not part of glassgraph."
    download = command(
        f"Download {name}", "POST", route(info.name, "data"), then=view.address.link, className="primary"
    )
    return _stand_in(f"{info.name} needs its data", html.P(reason), download, html.P(info.problem, className="muted"))


def _stand_in(title: str, *children: Any) -> Component:
    return html.Main(html.Section([html.H1(title), *children], className="card"), className="alone")
