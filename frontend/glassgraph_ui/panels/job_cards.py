"""Training jobs: their place in the queue, their progress, and at the end their scores."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Job, Performance, counted, figure, percent, ranking
from glassgraph_ui.address import Address
from glassgraph_ui.panels.controls import command
from glassgraph_ui.panels.parts import aria, heading, link, notice, warnings
from glassgraph_ui.panels.scoreboard import scoreboard_panel

_BADGE_CLASSES = {"done": "badge good", "failed": "badge bad"}


def jobs_panel(jobs: Sequence[Job]) -> list[Component]:
    """Draw the queue in its order, and below it the jobs that have ended, the newest first.

    Args:
        jobs: The newest first. Of several jobs with one name, only the newest is drawn.
    """
    newest_by_name: dict[str, Job] = {}
    for job in jobs:
        newest_by_name.setdefault(job.request.name, job)
    queue = sorted((job for job in newest_by_name.values() if job.active), key=lambda job: job.created)
    ended = [job for job in newest_by_name.values() if not job.active]
    cards = [_card(job, jobs) for job in [*queue, *ended]]
    return [heading("Training"), *(cards or [notice("No job yet.")])]


def _card(job: Job, jobs: Sequence[Job]) -> Component:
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
        body = _outcome(job)
    title = [
        html.Strong(name, className="clip", title=name),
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


def _outcome(job: Job) -> list[Any]:
    if job.problem:
        return [notice(job.problem, "error")]
    if job.status != "done" or job.scores is None:
        return []
    parts: list[Any] = [html.P(_test_scores(job.scores))]
    if job.scoreboard:
        parts = scoreboard_panel(job.scoreboard)
    parts += warnings(job.scores.warnings)
    if job.served:
        parts.append(link("Explore", Address(model=job.request.name), className="primary"))
    else:
        parts.append(html.Small("The model that this job made has been deleted."))
    return parts


def _test_scores(scores: Performance) -> str:
    """The main score in a sentence, for a job that has no scoreboard."""
    if scores.rmse is not None and scores.baseline_rmse is not None:
        baseline = f"always answering the mean gives {figure(scores.baseline_rmse)}"
        return f"Test error (RMSE) {figure(scores.rmse)}; {baseline}."
    if scores.pr_auc is not None:
        return ranking(scores)
    if scores.accuracy is None or scores.majority_accuracy is None or scores.balanced_accuracy is None:
        return ""
    return (
        f"Test accuracy {percent(scores.accuracy)}, balanced {percent(scores.balanced_accuracy)}; "
        f"always answering the commonest class gives {percent(scores.majority_accuracy)}."
    )
