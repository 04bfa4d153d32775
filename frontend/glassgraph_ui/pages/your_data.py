"""The Your data page: upload, see how it is read, correct that, train, and open the result."""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component
from pydantic import ValidationError

from glassgraph.schema import Job, JobRequest, Jobs, Methods, Preview, ReadOptions, Upload, Uploads
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.pages.context import Json
from glassgraph_ui.panels import guesses, holdings, preview
from glassgraph_ui.panels.parts import aria, heading, notice

_UPLOAD = State("upload", "data")
# What each button of the page asks of the API.
_COMMANDS = {
    "cancel": ("POST", "jobs/{}/cancel"),
    "dismiss": ("DELETE", "jobs/{}"),
    "delete-upload": ("DELETE", "uploads/{}"),
    "delete-model": ("DELETE", "models/{}"),
}


def page(api: Api, address: Address) -> Component:
    uploads = api.call(Uploads, "GET", "uploads")
    chosen = next((upload for upload in uploads.uploads if upload.id == address.upload), None)
    reading = [
        html.Div([heading("Correct a guess"), html.Div(guesses.controls())], id="guesses"),
        html.Div(notice("Reading the files…"), id="preview"),
        preview.training_form(),
    ]
    gone = notice("That upload is no longer there.", "warning") if address.upload and not chosen else None
    stores = [dcc.Store(id=name) for name in ("command", "outcome", "listed", "started")]
    return html.Main(
        [
            *stores,
            dcc.Store(id="upload", data=chosen.id if chosen else None),
            dcc.Interval(id="poll", interval=1000),
            html.Section(holdings.uploads(uploads, address.upload), className="card finder", **aria(label="Uploads")),
            html.Section(
                reading if chosen else [gone, *preview.welcome()], className="card reading", **aria(label="Preview")
            ),
            html.Section(
                [html.Div(id="command-problem"), html.Div(id="jobs"), html.Div(id="own-models")],
                className="card answer",
            ),
        ],
        className="explore your-data",
    )


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(ClientsideFunction("view", "open"), Input("outcome", "data"), prevent_initial_call=True)
    _register_reading(app, api)

    @app.callback(
        Output("outcome", "data"),
        Output("command-problem", "children"),
        Input("command", "data"),
        _UPLOAD,
        prevent_initial_call=True,
    )
    def obey(command: Json, current: str | None) -> tuple[Any, Any]:
        verb, target = command["verb"], command["target"]
        try:
            if verb == "example":
                return Address(page="data", upload=api.call(Upload, "POST", "uploads/example").id).link, None
            api.command(*_COMMANDS[verb], target)
        except ApiError as error:
            return no_update, notice(str(error), "error")
        # The list of uploads and the model chooser are drawn with the page.
        again = Address(page="data", upload=None if target == current else current).link
        return again if verb.startswith("delete") else no_update, None

    shown = Output("jobs", "children"), Output("own-models", "children"), Output("listed", "data")

    @app.callback(*shown, Input("poll", "n_intervals"), Input("started", "data"), State("listed", "data"))
    def follow(_: int, __: str, listed: list[str] | None) -> tuple[Any, ...]:
        """A list is drawn again only if it changed, so that it does not move under the pointer."""
        try:
            jobs, models = api.call(Jobs, "GET", "jobs"), api.models()
        except ApiError as error:
            return notice(str(error), "error"), no_update, None
        own = [model for model in models.models if model.own]
        now = [
            jobs.model_dump_json() + str([model.name for model in own]),
            str([(model.name, model.status) for model in own]),
        ]
        panels = holdings.jobs(jobs.jobs, own), holdings.models(own)
        return *(no_update if listed and listed[k] == now[k] else panel for k, panel in enumerate(panels)), now


def _register_reading(app: Dash, api: Api) -> None:
    values, names = Input({"guess": ALL}, "value"), State({"guess": ALL}, "id")
    offered = Output({"guess": ALL}, "options"), Output({"guess": ALL}, "placeholder")

    @app.callback(
        Output("preview", "children"),
        *offered,
        Output("method", "options"),
        Output("method", "value"),
        Output("train", "disabled"),
        values,
        names,
        State("method", "value"),
        _UPLOAD,
    )
    def read(chosen: list[Any], ids: list[Json], method: str | None, upload: str) -> tuple[Any, ...]:
        try:
            shown = api.call(Preview, "POST", f"uploads/{upload}/preview", _options(ids, chosen))
            methods = [one for one in api.call(Methods, "GET", "methods").methods if not one.baseline]
        except ApiError as error:
            shown, methods = Preview(problem=str(error)), []
        able = [one.name for one in methods if shown.inspection and shown.inspection.task in one.tasks]
        choices, placeholders = zip(*(guesses.offer(one["guess"], shown) for one in ids), strict=True)
        method = method if method in able else next(iter(able), None)
        return preview.preview(shown), choices, placeholders, preview.method_options(methods, able), method, not able

    chosen_values = State({"guess": ALL}, "value")
    form = State("method", "value"), State("model-name", "value"), chosen_values, names, _UPLOAD

    @app.callback(
        Output("started", "data"),
        Output("train-problem", "children"),
        Input("train", "n_clicks"),
        *form,
        prevent_initial_call=True,
    )
    def train(
        _: int, method: str, name: str | None, chosen: list[Any], ids: list[Json], upload: str
    ) -> tuple[Any, Any]:
        try:
            name = (name or "").strip() or _free_name(api, upload, method)
            request = JobRequest(upload=upload, method=method, name=name, options=_options(ids, chosen))
            return api.call(Job, "POST", "jobs", request).id, None
        except ValidationError:
            return no_update, notice(
                "A name has up to 80 letters and digits, with spaces, dots or hyphens inside.", "error"
            )
        except ApiError as error:
            return no_update, notice(str(error), "error")


def _options(ids: list[Json], values: list[Any]) -> ReadOptions:
    return guesses.options({one["guess"]: value for one, value in zip(ids, values, strict=True)})


def _free_name(api: Api, upload: str, method: str) -> str:
    files = next((one.files for one in api.call(Uploads, "GET", "uploads").uploads if one.id == upload), [])
    active = (job.request.name for job in api.call(Jobs, "GET", "jobs").jobs if job.active)
    return preview.free_name(files, method, {*active, *(model.name for model in api.models().models)})
