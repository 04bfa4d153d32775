"""The Your data page: upload files, see how they are read, correct that, train, and open the result."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Jobs, ModelInfo, Uploads
from glassgraph_ui.page import Page
from glassgraph_ui.pages import reading
from glassgraph_ui.panels import holdings, job_cards, preview
from glassgraph_ui.panels.parts import card, notice
from glassgraph_ui.sections import Content
from glassgraph_ui.view import View


def around(view: View, uploads: Uploads, centre: Component) -> Component:
    """Return the page's frame: the uploads, the `centre`, and the jobs and models."""
    models = [
        html.Div(holdings.models_heading(uploads.read_only), className="says"),
        html.Div(id="own-models", className="scroll"),
    ]
    children = [
        card(holdings.uploads_panel(uploads, view.address), "Uploads", "finder"),
        centre,
        card(html.Div(id="jobs"), "Training", "answer", scrolls=True),
        card(models, "Your models", "own-models"),
    ]
    return html.Main(children, className="explore your-data")


def _frame(view: View) -> Component:
    uploads = view.api.get(Uploads, None, "uploads")
    upload = next((upload for upload in uploads.uploads if upload.id == view.address.upload), None)
    centre: list[Any] = [preview.welcome(uploads.read_only)]
    if upload is not None:
        centre = reading.panels(view.api, upload, uploads.read_only)
    elif view.address.upload:
        centre.insert(0, notice("That upload is no longer there.", "warning"))
    return around(view, uploads, card(centre, "Preview", "reading"))


PAGE = Page("data", "Your data", _frame, has_model=False)


@PAGE.section("jobs", "own-models", timing="polled")
def _jobs_and_models(view: View) -> Content:
    models = [model for model in view.api.models().models if model.own]
    read_only = view.api.get(Uploads, None, "uploads").read_only
    jobs = view.api.get(Jobs, None, "jobs").jobs
    thresholds = {job.id: view.api.get(ModelInfo, job.request.name).threshold for job in jobs if job.served}
    return {
        "jobs": job_cards.jobs_panel(jobs, thresholds),
        "own-models": holdings.models_panel(models, view.address, read_only),
    }
