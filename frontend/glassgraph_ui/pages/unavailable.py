"""What stands in for a page that cannot be shown."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, ModelSummary
from glassgraph_ui.address import Address, PageName
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.panels.parts import data, link, notice


def no_models() -> Component:
    """Point a service without models to the page that trains one."""
    return _card("No models yet", link("Train one on your data", Address(page="data"), className="primary"))


def failed(error: ApiError) -> Component:
    """Say why the page could not be drawn."""
    if error.unreachable:
        # The mark has the page drawn again when the service is back.
        return _card("The API is not answering", html.Div(notice(str(error), "error"), **data(retry="")))
    return _card("This model cannot be shown", notice(str(error), "error"), html.P("Choose another one above."))


def no_curves(info: ModelInfo, models: Sequence[ModelSummary]) -> Component:
    """Stand in for the Features page, and offer the models that have one."""
    additive = [model for model in models if "shape-functions" in model.capabilities]
    reason = f"{info.name} explains by edges. An additive model has a curve for each feature."
    return _card("This model has no curves", html.P(reason), model_links(additive, "features"))


def no_classes(info: ModelInfo) -> Component:
    """Stand in for the Classes page of a regression."""
    return _card("This model has no classes", html.P(f"{info.name} predicts a number, {info.data.target}."))


def nothing_to_compare(info: ModelInfo) -> Component:
    """Stand in for the Compare page of the only model of its data."""
    reason = f"{info.name} is the only model of {info.data.name}. Train another on the same data to compare the two."
    links = [
        link("Train a model", Address(page="data"), className="chip action"),
        link("Trade-offs of all methods", Address(page="trade-offs", model=info.name), className="chip action"),
    ]
    return _card("There is nothing to compare it with", html.P(reason), html.Div(links, className="chips"))


def needs_data(info: ModelInfo) -> Component:
    """Offer to download the public data set that a model was trained on."""
    name = info.data.name
    reason = f"It was trained on {name}, a public data set of {info.data.nodes:,} nodes that is not part of glassgraph."
    return _card(
        f"{info.name} needs its data",
        html.P(reason),
        html.Button(f"Download {name}", id="download", value=info.name, className="primary"),
        html.Div(html.P(info.problem, className="muted"), id="download-status", role="status"),
        dcc.Store(id="downloaded"),
    )


def model_links(models: Iterable[ModelSummary], page: PageName) -> Component:
    """Return a link to that page of each model."""
    links = [link(model.name, Address(page=page, model=model.name), className="chip") for model in models]
    return html.Div(links, className="chips")


def register(app: Dash, api: Api) -> None:
    """Connect the button of `needs_data`."""
    reload_page = ClientsideFunction("view", "reload")
    app.clientside_callback(reload_page, Input("downloaded", "data"), prevent_initial_call=True)

    @app.callback(
        Output("download-status", "children"),
        Output("downloaded", "data"),
        Input("download", "n_clicks"),
        State("download", "value"),
        running=[
            (Output("download", "disabled"), True, False),
            (Output("download", "className"), "primary working", "primary"),
        ],
        prevent_initial_call=True,
    )
    def download(_clicks: int, model: str) -> tuple[Component, bool]:
        try:
            api.download_data(model)
        except ApiError as error:
            return notice(str(error), "error"), False
        return notice("Downloaded."), True


def _card(title: str, *children: Any) -> Component:
    return html.Main(html.Section([html.H1(title), *children], className="card"), className="alone")
