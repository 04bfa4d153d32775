"""What stands in for a page when there is no model to show."""

from collections.abc import Sequence
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelInfo, ModelSummary
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.panels.parts import link, notice


def _card(title: str, *children: Any) -> Component:
    return html.Main(html.Section([html.H1(title), *children], className="card"), className="alone")


def no_models() -> Component:
    return _card("No models yet", link("Train one on your data", Address(page="data"), className="primary"))


def failed(error: ApiError) -> Component:
    if error.unreachable:
        retry = dcc.Interval(id="retry", interval=3000)
        return _card("The API is not answering", notice(str(error), "error"), html.P("This page keeps trying."), retry)
    return _card("This model cannot be shown", notice(str(error), "error"), html.P("Choose another one above."))


def no_curves(info: ModelInfo, models: Sequence[ModelSummary]) -> Component:
    others = [
        link(model.name, Address(page="features", model=model.name), className="chip")
        for model in models
        if "shape-functions" in model.capabilities
    ]
    why = f"{info.name} explains by links. Additive models have a curve for each feature"
    return _card(
        "This model has no curves", html.P(why + (":" if others else ".")), html.Div(others, className="chips")
    )


def no_classes(info: ModelInfo) -> Component:
    return _card("This model has no classes", html.P(f"{info.name} predicts a number, {info.data.target}."))


def needs_data(info: ModelInfo) -> Component:
    data = info.data
    return _card(
        f"{info.name} needs its data",
        html.P(
            f"It was trained on {data.name}, a public data set of {data.nodes:,} nodes that is not part of glassgraph."
        ),
        html.Button(f"Download {data.name}", id="download", value=info.name, className="primary"),
        html.Div(html.P(info.problem, className="muted"), id="download-status", role="status"),
        dcc.Store(id="downloaded"),
    )


def register(app: Dash, api: Api) -> None:
    for trigger in (Input("downloaded", "data"), Input("retry", "n_intervals")):
        app.clientside_callback(ClientsideFunction("view", "reload"), trigger, prevent_initial_call=True)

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
    def download(_: int, model: str) -> tuple[Component, bool]:
        try:
            api.download_data(model)
        except ApiError as error:
            return notice(str(error), "error"), False
        return notice("Downloaded."), True
