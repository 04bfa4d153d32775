"""The Your data page: upload files, see how they are read, correct that, train, and open the result."""

import hashlib
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component
from pydantic import ValidationError

from glassgraph.schema import Job, JobRequest, Jobs, MethodInfo, Methods, Preview, Upload, Uploads
from glassgraph.schema.jobs import MODEL_NAME_RULE
from glassgraph_ui.address import Address
from glassgraph_ui.client import Api, ApiError, route
from glassgraph_ui.pages import upkeep
from glassgraph_ui.panels import guesses, holdings, job_cards, preview, training_form
from glassgraph_ui.panels.guesses import Correction
from glassgraph_ui.panels.holdings import refilled_panel
from glassgraph_ui.panels.parts import aria, card, notice
from glassgraph_ui.upload_relay import add_upload_routes

_EVERY_CONTROL = {"guess": ALL}
_POLL_MILLISECONDS = 1000
_STORES = (
    "command",  # The last click on a command button.
    "link-to-open",  # Where that command leads.
    "drawn",  # What the lists of jobs and models were last drawn from.
    "started",  # The last job that this page started.
    "unfit-methods",  # Why each method cannot train on the upload as it is read. None if no method can.
)


def page(api: Api, address: Address) -> Component:
    """Lay out the page. Its callbacks fill in the preview, the jobs and the models."""
    uploads = api.call(Uploads, "GET", "uploads")
    upload = next((upload for upload in uploads.uploads if upload.id == address.upload), None)
    managed = None if upload else address.manage
    if upload is not None:
        centre = _reading_panels(upload, _methods(api))
    elif managed:
        centre = upkeep.panels(api, managed, uploads.read_only)
    elif address.upload:
        centre = [notice("That upload is no longer there.", "warning"), preview.welcome(uploads.read_only)]
    else:
        centre = [preview.welcome(uploads.read_only)]
    results = [
        html.Div(id="command-problem"),
        html.Div(id="jobs"),
        html.Div([*holdings.models_heading(uploads.read_only), html.Div(id="own-models")]),
    ]
    return html.Main(
        [
            *(dcc.Store(id=name) for name in _STORES),
            dcc.Store(id="upload", data=upload.id if upload else None),
            dcc.Store(id="managed", data=managed),
            dcc.Store(id="read-only", data=uploads.read_only),
            dcc.Interval(id="poll", interval=_POLL_MILLISECONDS),
            card(holdings.uploads_panel(uploads, address.upload), "Uploads", "finder"),
            card(centre, "Upkeep of a model" if managed else "Preview", "reading"),
            card(results, "Jobs and models", "answer"),
        ],
        className="explore your-data",
    )


def _reading_panels(upload: Upload, methods: list[MethodInfo]) -> list[Component]:
    controls = [*guesses.controls(upload.options), html.Div(id="corrections", className="chips")]
    return [
        html.Div(controls, id="guesses", role="group", **aria(label="Correct a guess")),
        *refilled_panel("preview", "Reading the files…", tabIndex=0),
        training_form.training_form(methods),
    ]


def register(app: Dash, api: Api) -> None:
    """Add the page's callbacks and routes to the app."""
    add_upload_routes(app.server, api)
    _register_commands(app, api)
    _register_polling(app, api)
    _register_reading(app, api)
    _register_training(app, api)
    upkeep.register(app, api)


def _register_commands(app: Dash, api: Api) -> None:
    app.clientside_callback(
        ClientsideFunction("view", "open"), Input("link-to-open", "data"), prevent_initial_call=True
    )

    @app.callback(
        Output("link-to-open", "data"),
        Output("command-problem", "children"),
        Input("command", "data"),
        State("upload", "data"),
        State("managed", "data"),
        prevent_initial_call=True,
    )
    def run_command(click: dict[str, str], upload_id: str | None, managed: str | None) -> tuple[Any, Any]:
        current = Address(page="data", upload=upload_id, manage=managed)
        try:
            following = _run_command(api, click["command"], click["target"], current)
        except ApiError as error:
            return no_update, notice(str(error), "error")
        if following is None:
            return no_update, None
        return following.link, None


def _run_command(api: Api, command: str, target: str, current: Address) -> Address | None:
    """Return the view to open afterwards, or None if the page's polling will show the change."""
    match command:
        case "cancel":
            api.command("POST", "jobs/{}/cancel", target)
            return None
        case "restart":
            api.command("POST", "jobs/{}/restart", target)
            return None
        case "dismiss":
            # Earlier jobs of that name go too, or one of them would take the dismissed card's place.
            for job in api.call(Jobs, "GET", "jobs").jobs:
                if job.request.name == target and not job.active:
                    api.command("DELETE", "jobs/{}", job.id)
            return None
        case "example":
            return Address(page="data", upload=api.call(Upload, "POST", "uploads/example").id)
        case "remove-file":
            api.command("DELETE", f"uploads/{current.upload}/files/{{}}", target)
        case "delete-upload":
            api.command("DELETE", "uploads/{}", target)
            if target == current.upload:
                return Address(page="data")
        case "delete-model":
            api.command("DELETE", "models/{}", target)
            if target == current.manage:
                return Address(page="data")
        case "drop-snapshot":
            api.command("DELETE", "models/{}/snapshot", target)
        case "save-threshold" if current.manage:
            api.request("PUT", route(current.manage, "threshold"), json={"value": float(target)})
    return current


def _register_polling(app: Dash, api: Api) -> None:
    @app.callback(
        Output("jobs", "children"),
        Output("own-models", "children"),
        Output("drawn", "data"),
        Input("poll", "n_intervals"),
        Input("started", "data"),
        State("drawn", "data"),
        State("read-only", "data"),
    )
    def show_jobs_and_models(
        _ticks: int, _job: str, drawn: dict[str, str] | None, read_only: bool
    ) -> tuple[Any, Any, Any]:
        """A list is drawn again only if it has changed, so that it does not move under the pointer."""
        try:
            jobs = api.call(Jobs, "GET", "jobs")
            models = [model for model in api.models().models if model.own]
        except ApiError as error:
            return notice(str(error), "error"), no_update, None
        current = {"jobs": _digest(jobs), "models": _digest(models)}
        drawn = drawn or {}
        if current == drawn:
            return no_update, no_update, no_update
        jobs_panel: Any = no_update
        if current["jobs"] != drawn.get("jobs"):
            jobs_panel = job_cards.jobs_panel(jobs.jobs)
        models_panel: Any = no_update
        if current["models"] != drawn.get("models"):
            models_panel = holdings.models_panel(models, read_only)
        return jobs_panel, models_panel, current


def _register_reading(app: Dash, api: Api) -> None:
    @app.callback(
        Output("preview", "children"),
        Output("corrections", "children"),
        Output(_EVERY_CONTROL, "options"),
        Output(_EVERY_CONTROL, "placeholder"),
        Output({"guess-field": ALL}, "className"),
        Output("unfit-methods", "data"),
        Input(_EVERY_CONTROL, "value"),
        Input("preview-again", "data"),
        State("upload", "data"),
        State("read-only", "data"),
    )
    def show_preview(values: list[Correction], _again: int, upload_id: str, read_only: bool) -> tuple[Any, ...]:
        corrections = _corrections(values)
        options = guesses.read_options(corrections)
        unfit = None
        try:
            if not read_only:
                api.call(Upload, "PUT", f"uploads/{upload_id}/options", options)
            result = api.call(Preview, "POST", f"uploads/{upload_id}/preview", options)
            if result.inspection and result.inspection.task and not result.questions and not read_only:
                unfit = training_form.unfit_methods(_methods(api), result.inspection)
        except ApiError as error:
            result = Preview(problem=str(error))
        return (
            preview.preview_panel(result, corrections),
            guesses.corrections_made(corrections),
            [guesses.offered(option, result, correction) for option, correction in corrections.items()],
            [guesses.placeholder(option, result) for option in corrections],
            [guesses.place(option, result) for option in corrections],
            unfit,
        )


def _register_training(app: Dash, api: Api) -> None:
    @app.callback(
        Output("train", "disabled"),
        Output("method-problem", "children"),
        Input("method", "value"),
        Input("unfit-methods", "data"),
    )
    def check_method(method: str, unfit: dict[str, str] | None) -> tuple[bool, Component | None]:
        """A method stays chosen even while it does not fit, since the next correction may make it fit again."""
        if unfit is None:
            return True, None
        if method in unfit:
            return True, notice(unfit[method], "warning")
        return False, None

    @app.callback(
        Output({"setting-field": ALL}, "hidden"),
        Input("method", "value"),
        State("method-settings", "data"),
    )
    def offer_settings(method: str, known: dict[str, list[str]]) -> list[bool]:
        return [name not in known[method] for name in training_form.SETTINGS]

    @app.callback(
        Output("started", "data"),
        Output("train-problem", "children"),
        Input("train", "n_clicks"),
        State("method", "value"),
        State("model-name", "value"),
        State({"setting": ALL}, "value"),
        State("method-settings", "data"),
        State(_EVERY_CONTROL, "value"),
        State("upload", "data"),
        prevent_initial_call=True,
    )
    def train(
        _clicks: int,
        method: str,
        name: str | None,
        setting_values: list[str | None],
        known_settings: dict[str, list[str]],
        values: list[Correction],
        upload_id: str,
    ) -> tuple[Any, Any]:
        name = (name or "").strip()
        try:
            request = JobRequest(
                upload=upload_id,
                method=method,
                name=name or _automatic_name(api, upload_id, method),
                options=guesses.read_options(_corrections(values)),
                settings=training_form.chosen_settings(setting_values, known_settings[method]),
            )
            job = _same_job(api, request, is_named=bool(name)) or api.call(Job, "POST", "jobs", request)
        except ValidationError:
            return no_update, notice(MODEL_NAME_RULE, "error")
        except ApiError as error:
            return no_update, notice(str(error), "error")
        return job.id, None


def _active_jobs(api: Api) -> list[Job]:
    return [job for job in api.call(Jobs, "GET", "jobs").jobs if job.active]


def _automatic_name(api: Api, upload_id: str, method: str) -> str:
    files = api.call(Upload, "GET", f"uploads/{upload_id}").files
    taken = {job.request.name for job in _active_jobs(api)}
    taken |= {model.name for model in api.models().models}
    return training_form.free_name(files, method, taken)


def _same_job(api: Api, request: JobRequest, is_named: bool) -> Job | None:
    """Find the same work in the queue, where an impatient first click has put it."""
    ignored: Any = {}
    if not is_named:
        ignored["name"] = True
    work = request.model_dump(exclude=ignored)
    return next((job for job in _active_jobs(api) if job.request.model_dump(exclude=ignored) == work), None)


def _methods(api: Api) -> list[MethodInfo]:
    """The methods that the page offers, with the one that chooses among the others first."""
    methods = [method for method in api.call(Methods, "GET", "methods").methods if not method.baseline]
    return sorted(methods, key=lambda method: not method.chooses)


def _corrections(values: list[Correction]) -> dict[str, Correction]:
    return dict(zip(guesses.CONTROLS, values, strict=True))


def _digest(listing: object) -> str:
    return hashlib.sha256(repr(listing).encode()).hexdigest()
