"""What the service keeps for the user: uploads and models."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ModelSummary, Upload, Uploads
from glassgraph_ui.address import Address
from glassgraph_ui.client import route
from glassgraph_ui.panels.controls import NEW_UPLOAD, command
from glassgraph_ui.panels.parts import aria, clipped, data, heading, link, notice

_MOST_FILES_LISTED = 30


def uploads_panel(uploads: Uploads, address: Address) -> list[Component]:
    """Draw the drop zone and the list of uploads. The open one lists its files."""
    limit = html.Small(f"A new upload, of up to {uploads.most_bytes // 2**20:,} MB")
    look: Any = {"id": "drop", "className": "dropping", "disabled": uploads.read_only}
    text = [html.Strong("Drop files here, or choose them"), limit]
    zone = [
        command(text, "POST", "uploads", body="files", then=NEW_UPLOAD, **look, **data(limit=str(uploads.most_bytes)))
    ]
    if uploads.read_only:
        zone.append(notice("This service is read-only, so nothing can be uploaded or trained.", "warning"))
    rows = [
        (_open_upload if upload.id == address.upload else _upload_row)(upload, address, uploads.read_only)
        for upload in uploads.uploads
    ]
    listed = html.Div(rows or notice("None yet."), className="scroll")
    return [html.Div(zone, className="stack says"), heading("Uploads"), listed]


def _upload_row(upload: Upload, address: Address, read_only: bool) -> Component:
    files = ", ".join(upload.files)
    details = html.Small(f"{upload.created:%d %b %H:%M} UTC, {_size(upload.bytes)}")
    opened = Address(page="data", upload=upload.id)
    opener = link([html.Div(files, className="clip"), details], opened, className="clip", title=files)
    then = Address(page="data") if upload.id == address.upload else address
    delete = None if read_only else _delete(f"uploads/{upload.id}", ", ".join(upload.files[:3]), then)
    return html.Div(html.Div([opener, html.Span(delete, className="tools")], className="holding"), className="says")


def _open_upload(upload: Upload, address: Address, read_only: bool) -> Component:
    path = f"uploads/{upload.id}/files"
    rows: list[Component] = []
    for file_id, name in list(zip(upload.file_ids, upload.files, strict=True))[-_MOST_FILES_LISTED:]:
        parts = [clipped(name)]
        if len(upload.files) > 1 and not read_only:
            parts.append(html.Span(_delete(f"{path}/{file_id}", name, address, "Remove"), className="tools push"))
        rows.append(html.Div(parts, className="file"))
    if len(upload.files) > _MOST_FILES_LISTED:
        rows.insert(0, html.Small(f"{len(upload.files) - _MOST_FILES_LISTED:,} earlier files, and:"))
    look: Any = {"id": "add-files", "className": "dropping", "disabled": read_only}
    rows.append(command("Add files", "POST", path, body="files", then=address.link, **look))
    children = [_upload_row(upload, address, read_only), html.Div(rows, className="files says")]
    return html.Div(children, className="open-upload")


def _size(count: int) -> str:
    if count >= 2**20:
        return f"{count / 2**20:,.1f} MB"
    return f"{max(count // 1024, 1)} kB"


def models_heading(read_only: bool) -> Component:
    """Draw the heading of the user's models, with the control that imports one."""
    about = "Bring in a model that Download gave, from this service or another"
    look: Any = {"id": "import-model", "disabled": read_only, "title": about} | aria(label="Import a model")
    importer = command("Import", "PUT", "models/{id}/archive", body="archive", then="?page=data&manage={id}", **look)
    return heading("Your models", html.Span(importer, className="tools"))


def models_panel(models: Sequence[ModelSummary], address: Address, read_only: bool) -> list[Component]:
    """List the models that lie in the service's own folder."""
    return [_model_row(model, address, read_only) for model in models] or [notice("None yet.")]


def _model_row(model: ModelSummary, address: Address, read_only: bool) -> Component:
    opener = link(model.name, Address(model=model.name), className="clip", title=model.name)
    manage = link(
        "Manage",
        Address(page="data", manage=model.name),
        title="Newer data, drift and the decision threshold",
        **aria(label=f"Manage {model.name}"),
    )
    download = html.A(
        "Download",
        href=f"relay/{route(model.name, 'archive')}",
        download=f"{model.name}.zip",
        **aria(label=f"Download {model.name}"),
    )
    tools: list[Any] = [manage, download]
    if not read_only:
        then = Address(page="data", upload=address.upload) if model.name == address.model else address
        tools.append(_delete(route(model.name), model.name, then))
    details = html.Div(
        [html.Small(model.title or model.status), html.Span(tools, className="tools")], className="heading"
    )
    return html.Div([opener, details], className="own-model says")


def _delete(path: str, name: str, then: Address, verb: str = "Delete") -> Component:
    question = f"{verb} {name}? This cannot be undone."
    return command(verb, "DELETE", path, then=then.link, question=question, **aria(label=f"{verb} {name}"))
