"""What the service keeps for the user: uploads, jobs and models. `assets/your_data.js` handles the buttons."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Job, ModelSummary, Performance, Uploads, figure, percent, ranking
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, data, heading, link, notice

_BADGES = {"done": "good", "failed": "bad"}


def _button(text: str, verb: str, target: str, name: str, confirm: bool = False) -> Component:
    question = data(confirm=f"Delete {name}? This cannot be undone.") if confirm else {}
    return html.Button(text, **data(command=verb, target=target), **aria(label=f"{text} {name}"), **question)


def uploads(held: Uploads, current: str | None) -> list[Component]:
    drop = html.Button(
        [html.Strong("Drop files here, or choose them"), html.Small(f"Up to {held.most_bytes // 2**20:,} MB")],
        id="drop",
        disabled=held.read_only,
        **data(limit=str(held.most_bytes)),
    )
    rows = [
        html.Div(
            [
                link(
                    [
                        html.Div(", ".join(one.files), className="clip"),
                        html.Small(f"{one.created:%d %b %H:%M} UTC, {_size(one.bytes)}"),
                    ],
                    Address(page="data", upload=one.id),
                    className="clip",
                    title=", ".join(one.files),
                ),
                html.Span(
                    _button("Delete", "delete-upload", one.id, ", ".join(one.files[:3]), confirm=True),
                    className="tools",
                ),
            ],
            className="holding chosen" if one.id == current else "holding",
        )
        for one in held.uploads
    ]
    locked = notice("This service is read-only, so nothing can be uploaded or trained.", "warning")
    status = html.Div(locked if held.read_only else None, id="upload-status", role="status")
    return [drop, status, heading("Uploads"), html.Div(rows or notice("None yet."), className="scroll")]


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MB" if count >= 2**20 else f"{max(count // 1024, 1)} kB"


def jobs(listed: Sequence[Job], own: Sequence[ModelSummary]) -> list[Component]:
    served = {model.name for model in own}
    return [
        heading("Training"),
        *([_job(job, job.request.name in served) for job in listed] or [notice("No job yet.")]),
    ]


def _job(job: Job, served: bool) -> Component:
    name = job.request.name
    status = html.Span(job.status, className=f"badge {_BADGES.get(job.status, '')}")
    action = _button("Cancel", "cancel", job.id, name) if job.active else _button("Dismiss", "dismiss", job.id, name)
    parts: list[Any] = [
        html.Div(
            [html.Strong(name, className="clip"), status, html.Span(action, className="tools push")],
            className="heading",
        )
    ]
    if job.active:
        steps = f": {job.done:,} of {job.total:,}" if job.total else "…"
        parts += [
            html.Progress(value=str(job.done) if job.total else None, max=job.total or 1),
            html.Small(job.stage + steps),
        ]
    elif job.problem:
        parts.append(notice(job.problem, "error"))
    elif job.status == "done" and job.scores:
        parts += [html.P(_result(job.scores)), *(notice(warning, "warning") for warning in job.scores.warnings)]
        parts.append(link("Explore", Address(model=name), className="primary") if served else None)
    return html.Div(parts, className="job", key=job.id)


def _result(scores: Performance) -> str:
    if scores.rmse is not None and scores.baseline_rmse is not None:
        return (
            f"Test error (RMSE) {figure(scores.rmse)}; always answering the mean gives {figure(scores.baseline_rmse)}."
        )
    if scores.pr_auc is not None:
        return ranking(scores)
    if scores.accuracy is None or scores.majority_accuracy is None or scores.balanced_accuracy is None:
        return ""
    return (
        f"Test accuracy {percent(scores.accuracy)}, balanced {percent(scores.balanced_accuracy)}; "
        f"always answering the commonest class gives {percent(scores.majority_accuracy)}."
    )


def models(own: Sequence[ModelSummary]) -> list[Component]:
    rows: list[Component] = [
        html.Div(
            [
                link(
                    [html.Div(one.name, className="clip"), html.Small(one.title or one.status)],
                    Address(model=one.name),
                    className="clip",
                ),
                html.Span(
                    [
                        html.A(
                            "Download",
                            href=f"numbers/archive?{urlencode({'model': one.name})}",
                            download=f"{one.name}.zip",
                            **aria(label=f"Download {one.name}"),
                        ),
                        _button("Delete", "delete-model", one.name, one.name, confirm=True),
                    ],
                    className="tools",
                ),
            ],
            className="holding",
        )
        for one in own
    ]
    return [heading("Your models"), *(rows or [notice("None yet.")])]
