"""The open upload of the Your data page: how it is read, the corrections to that, and the form that trains on it."""

from typing import Any

from dash import ALL, Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component
from pydantic import ValidationError

from glassgraph.schema import Job, JobRequest, Jobs, MethodInfo, Methods, Preview, ReadOptions, Upload
from glassgraph.schema.jobs import MODEL_NAME_RULE
from glassgraph.schema.options import OPTIONS
from glassgraph_ui.client import Api, ApiError
from glassgraph_ui.panels import guesses, preview, question_form, training_form
from glassgraph_ui.panels.guesses import Correction
from glassgraph_ui.panels.parts import aria, notice

_EVERY_CONTROL = {"guess": ALL}


def panels(api: Api, upload: Upload, read_only: bool) -> list[Component]:
    """Lay out an upload. The callbacks below fill in its preview."""
    controls = [*guesses.controls(upload.options), html.Div(id="corrections", className="chips")]
    return [
        dcc.Store(id="upload", data=upload.id),
        dcc.Store(id="read-only", data=read_only),
        # The controls' values when they were last saved.
        dcc.Store(id="saved", data=_as_corrections(upload.options)),
        # Set after an outage.
        dcc.Store(id="preview-again"),
        # Why each method cannot train on the upload as it is read. None if no method can.
        dcc.Store(id="unfit-methods"),
        html.Div(controls, id="guesses", role="group", **aria(label="Correct a guess")),
        html.Div(notice("Reading the files…"), id="preview", tabIndex=0),
        training_form.training_form(_methods(api)),
    ]


def register(app: Dash, api: Api) -> None:
    """Add the callbacks to the app."""
    _register_reading(app, api)
    _register_training(app, api)
    question_form.register(app)


def _register_reading(app: Dash, api: Api) -> None:
    @app.callback(
        Output("preview", "children"),
        Output("corrections", "children"),
        Output(_EVERY_CONTROL, "options"),
        Output(_EVERY_CONTROL, "placeholder"),
        Output({"guess-field": ALL}, "className"),
        Output("unfit-methods", "data"),
        Output(_EVERY_CONTROL, "value"),
        Output("saved", "data"),
        Output({"setting": "increasing"}, "options"),
        Output({"setting": "decreasing"}, "options"),
        Input(_EVERY_CONTROL, "value"),
        Input("preview-again", "data"),
        State("upload", "data"),
        State("read-only", "data"),
        State("saved", "data"),
    )
    def show_preview(
        values: list[Correction], _again: int, upload_id: str, read_only: bool, saved: dict[str, Correction]
    ) -> tuple[Any, ...]:
        here = corrections = _corrections(values)
        unfit = None
        try:
            stored = _as_corrections(api.get(Upload, None, f"uploads/{upload_id}").options)
            corrections = {option: _merged(here[option], saved[option], stored[option]) for option in here}
            options = guesses.read_options(corrections)
            if not read_only:
                api.call(Upload, "PUT", f"uploads/{upload_id}/options", options)
                saved = corrections
            result = api.call(Preview, "POST", f"uploads/{upload_id}/preview", options)
            if result.inspection and result.inspection.task and not result.questions and not read_only:
                unfit = training_form.unfit_methods(_methods(api), result.inspection)
        except ApiError as error:
            result = Preview(problem=str(error))
        kind = guesses.data_kind(result, corrections)
        return (
            preview.preview_panel(result, corrections),
            guesses.corrections_made(corrections),
            [guesses.offered(option, result, correction, kind) for option, correction in corrections.items()],
            [guesses.placeholder(option, result) for option in corrections],
            [guesses.place(option, result, kind) for option in corrections],
            unfit,
            [no_update if corrections[option] == here[option] else corrections[option] for option in here],
            saved,
            *[training_form.ordered_columns(result.inspection)] * 2,
        )


def _as_corrections(options: ReadOptions) -> dict[str, Correction]:
    return {option: guesses.as_correction(getattr(options, option)) for option in OPTIONS}


def _merged(here: Correction, saved: Correction, stored: Correction) -> Correction:
    """Make the change from `saved` to `here` in what is `stored`, which another tab may have corrected meanwhile."""
    if isinstance(stored, list):
        now = list(here or [])
        before = list(saved or [])
        kept = [value for value in stored if value in now or value not in before]
        return kept + [value for value in now if value not in before and value not in kept]
    return stored if here == saved else here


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
        setting_values: list[str | list[str] | None],
        known_settings: dict[str, list[str]],
        values: list[Correction],
        upload_id: str,
    ) -> Component | None:
        name = (name or "").strip()
        try:
            request = JobRequest(
                upload=upload_id,
                method=method,
                name=name or _automatic_name(api, upload_id, method),
                options=guesses.read_options(_corrections(values)),
                settings=training_form.chosen_settings(setting_values, known_settings[method]),
            )
            if not _is_queued(api, request, is_named=bool(name)):
                api.call(Job, "POST", "jobs", request)
        except ValidationError:
            return notice(MODEL_NAME_RULE, "error")
        except ApiError as error:
            return notice(str(error), "error")
        return None


def _active_jobs(api: Api) -> list[Job]:
    return [job for job in api.call(Jobs, "GET", "jobs").jobs if job.active]


def _automatic_name(api: Api, upload_id: str, method: str) -> str:
    files = api.call(Upload, "GET", f"uploads/{upload_id}").files
    taken = {job.request.name for job in _active_jobs(api)}
    taken |= {model.name for model in api.models().models}
    return training_form.free_name(files, method, taken)


def _is_queued(api: Api, request: JobRequest, is_named: bool) -> bool:
    """Tell whether the same work is in the queue, where an impatient first click has put it."""
    ignored = set() if is_named else {"name"}
    work = request.model_dump(exclude=ignored)
    return any(job.request.model_dump(exclude=ignored) == work for job in _active_jobs(api))


def _methods(api: Api) -> list[MethodInfo]:
    """The methods that the page offers, with the one that chooses among the others first."""
    methods = [method for method in api.call(Methods, "GET", "methods").methods if not method.baseline]
    return sorted(methods, key=lambda method: not method.chooses)


def _corrections(values: list[Correction]) -> dict[str, Correction]:
    return dict(zip(guesses.CONTROLS, values, strict=True))
