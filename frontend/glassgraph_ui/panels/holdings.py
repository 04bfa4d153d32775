"""What the service keeps for the user: uploads and models. `assets/your_data.js` handles the buttons."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from dash import dcc, html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary, Upload, Uploads
from glassgraph_ui.address import Address
from glassgraph_ui.panels.parts import aria, data, heading, link, notice

_MOST_FILES_LISTED = 30


def command_button(text: str, command: str, target: str, name: str, question: str | None = None) -> Component:
    """Draw a button that sends a command to the page's server.

    Args:
        text: What the button says.
        command: What to do.
        target: The id of what it is done to.
        name: What that is called, for a screen reader.
        question: What the user must confirm first, if anything.
    """
    attributes = data(command=command, target=target) | aria(label=f"{text} {name}")
    if question:
        attributes |= data(confirm=question)
    return html.Button(text, **attributes)


def refilled_panel(panel: str, waiting: str, **properties: Any) -> list[Component]:
    """Draw a panel that a callback fills, and that callback's input, `<panel>-again`, which is set after an outage."""
    content = html.Div(notice(waiting), id=panel, **data(refill=""), **properties)
    return [content, dcc.Store(id=f"{panel}-again")]


def uploads_panel(uploads: Uploads, open_upload: str | None) -> list[Component]:
    """Draw the drop zone and the list of uploads. The open one lists its files."""
    limit = html.Small(f"A new upload, of up to {uploads.most_bytes // 2**20:,} MB")
    drop_zone = html.Button(
        [html.Strong("Drop files here, or choose them"), limit],
        id="drop",
        className="dropping",
        disabled=uploads.read_only,
        **data(send="upload/new", limit=str(uploads.most_bytes)),
    )
    locked = None
    if uploads.read_only:
        locked = notice("This service is read-only, so nothing can be uploaded or trained.", "warning")
    rows = [
        _open_upload(upload, uploads.read_only) if upload.id == open_upload else _upload_row(upload, uploads.read_only)
        for upload in uploads.uploads
    ]
    return [
        drop_zone,
        html.Div(locked, id="upload-status", role="status"),
        heading("Uploads"),
        html.Div(rows or notice("None yet."), className="scroll"),
    ]


def _upload_row(upload: Upload, read_only: bool) -> Component:
    files = ", ".join(upload.files)
    details = html.Small(f"{upload.created:%d %b %H:%M} UTC, {_size(upload.bytes)}")
    opener = link(
        [html.Div(files, className="clip"), details],
        Address(page="data", upload=upload.id),
        className="clip",
        title=files,
    )
    if read_only:
        return html.Div(opener, className="holding")
    delete = _delete_button("delete-upload", upload.id, ", ".join(upload.files[:3]))
    return html.Div([opener, html.Span(delete, className="tools")], className="holding")


def _open_upload(upload: Upload, read_only: bool) -> Component:
    rows: list[Component] = []
    for file_id, name in list(zip(upload.file_ids, upload.files, strict=True))[-_MOST_FILES_LISTED:]:
        parts = [html.Span(name, className="clip", title=name)]
        if len(upload.files) > 1 and not read_only:
            remove = command_button("Remove", "remove-file", str(file_id), name, f"Remove {name} from this upload?")
            parts.append(html.Span(remove, className="tools push"))
        rows.append(html.Div(parts, className="file"))
    if len(upload.files) > _MOST_FILES_LISTED:
        rows.insert(0, html.Small(f"{len(upload.files) - _MOST_FILES_LISTED:,} earlier files, and:"))
    add = html.Button(
        "Add files",
        id="add-files",
        className="dropping",
        disabled=read_only,
        **data(send=f"upload/files?upload={upload.id}"),
    )
    return html.Div(
        [_upload_row(upload, read_only), html.Div([*rows, add], className="files")], className="open-upload"
    )


def _size(count: int) -> str:
    if count >= 2**20:
        return f"{count / 2**20:,.1f} MB"
    return f"{max(count // 1024, 1)} kB"


def models_heading(read_only: bool) -> list[Component]:
    """Draw the heading of the user's models, with the control that imports one."""
    importer = html.Button(
        "Import",
        id="import-model",
        disabled=read_only,
        title="Bring in a model that Download gave, from this service or another",
        **data(send="upload/archive", status="import-status"),
        **aria(label="Import a model"),
    )
    return [heading("Your models", html.Span(importer, className="tools")), html.Div(id="import-status", role="status")]


def models_panel(models: Sequence[ModelSummary], read_only: bool) -> list[Component]:
    """List the models that lie in the service's own folder."""
    return [_model_row(model, read_only) for model in models] or [notice("None yet.")]


def _model_row(model: ModelSummary, read_only: bool) -> Component:
    opener = link(model.name, Address(model=model.name), className="clip", title=model.name)
    manage = link(
        "Manage",
        Address(page="data", manage=model.name),
        title="Newer data, drift and the decision threshold",
        **aria(label=f"Manage {model.name}"),
    )
    download = html.A(
        "Download",
        href=f"numbers/archive?{urlencode({'model': model.name})}",
        download=f"{model.name}.zip",
        **aria(label=f"Download {model.name}"),
    )
    tools: list[Any] = [manage, download]
    if not read_only:
        tools.append(_delete_button("delete-model", model.name, model.name))
    details = html.Div(
        [html.Small(model.title or model.status), html.Span(tools, className="tools")], className="heading"
    )
    return html.Div([opener, details], className="own-model")


def _delete_button(command: str, target: str, name: str) -> Component:
    return command_button("Delete", command, target, name, f"Delete {name}? This cannot be undone.")
