"""Training jobs: their place in the queue, their progress, and at the end their scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Job, counted
from glassgraph_ui.address import Address
from glassgraph_ui.panels.controls import command
from glassgraph_ui.panels.parts import aria, heading, link, notice, warnings
from glassgraph_ui.panels.scoreboard import scoreboard_panel

_BADGE_CLASSES = {"done": "badge good", "failed": "badge bad"}


def jobs_panel(jobs: Sequence[Job], thresholds: Mapping[str, float | None]) -> list[Component]:
    """Draw the queue in its order, and below it the jobs that have ended, the newest first.

    Args:
        jobs: The newest first. Of several jobs with one name, only the newest is drawn.
        thresholds: The present threshold of each job's model, by the job's id.
    """
    newest_by_name: dict[str, Job] = {}
    for job in jobs:
        newest_by_name.setdefault(job.request.name, job)
    queue = sorted((job for job in newest_by_name.values() if job.active), key=lambda job: job.created)
    ended = [job for job in newest_by_name.values() if not job.active]
    cards = [_card(job, jobs, thresholds.get(job.id)) for job in [*queue, *ended]]
    return [heading("Training"), *(cards or [notice("No job yet.")])]


def _card(job: Job, jobs: Sequence[Job], threshold: float | None) -> Component:
    name = job.request.name

    def button(text: str, method: str, *paths: str) -> Component:
        return command(text, method, *paths, **aria(label=f"{text} {name}"))

    if job.active:
        actions = [button("Cancel", "POST", f"jobs/{job.id}/cancel")]
        body = _progress(job)
    else:
        # Earlier jobs of that name go too, or one of them would take the dismissed card's place.
        alike = [f"jobs/{other.id}" for other in jobs if other.request.name == name and not other.active]
        actions = [button("Dismiss", "DELETE", *alike)]
        if job.status != "done":
            actions.insert(0, button("Start again", "POST", f"jobs/{job.id}/restart"))
        body = _outcome(job, threshold)
    title = [
        html.Strong(name),
        html.Span(job.status, className=_BADGE_CLASSES.get(job.status, "badge")),
        html.Span(actions, className="tools push"),
    ]
    return html.Div([html.Div(title, className="heading"), *body], className="job says", key=job.id)


def _progress(job: Job) -> list[Any]:
    if job.status == "queued" and job.ahead:
        return [html.Small(f"Waiting for {counted(job.ahead, 'job')} before it")]
    if not job.total:
        return [html.Progress(), html.Small(f"{job.stage}…")]
    bar = html.Progress(value=str(job.done), max=job.total)
    return [bar, html.Small(f"{job.stage}: {job.done:,} of {job.total:,}")]


def _outcome(job: Job, threshold: float | None) -> list[Any]:
    if job.problem:
        return [notice(job.problem, "error")]
    if job.status != "done" or job.scores is None:
        return []
    if not job.served:
        return [html.Small("The model that this job made has been deleted.")]
    scores = link("its Model page", Address(page="model", model=job.request.name))
    if threshold != job.scores.threshold:
        parts: list[Any] = [html.P(["Its threshold has been changed since. Its present scores are on ", scores, "."])]
    elif job.scoreboard is None:
        parts = [
            html.P(["It is trained and saved. Its comparison with plain models did not finish; ", scores, " runs it."])
        ]
    else:
        parts = [*scoreboard_panel(job.scoreboard), *warnings(job.scores.warnings)]
    return [*parts, link("Explore", Address(model=job.request.name), className="primary")]
