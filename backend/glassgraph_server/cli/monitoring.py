"""The commands that look after a model in use: `drift` and `threshold`."""

from typing import Annotated

import typer

from glassgraph.errors import InputError
from glassgraph_server.cli.loading import Snapshot, load_model
from glassgraph_server.cli.options import Device, Json, ModelName


def drift(
    context: typer.Context,
    model: ModelName,
    data: Snapshot = None,
    as_json: Json = False,
    device: Device = "auto",
) -> None:
    """Say how a newer snapshot differs from the training data, in its columns and in what is predicted."""
    from glassgraph_server.cli import printing

    if not data:
        raise InputError("Give the newer snapshot's files with --data.")
    loaded = load_model(model, device, data, context.args)
    report = loaded.drift()
    if as_json:
        typer.echo(report.model_dump_json(indent=2))
        return
    printing.drift(report, loaded.graph.unit)


def threshold(
    context: typer.Context,
    model: ModelName,
    value: Annotated[float | None, typer.Option(help="The probability from which an item is flagged.")] = None,
    precision: Annotated[float | None, typer.Option(help="The share of alerts to be right on validation.")] = None,
    alerts: Annotated[int | None, typer.Option(help="The most items to flag.")] = None,
    save: Annotated[bool, typer.Option("--save", help="Decide by it from now on.")] = False,
    as_json: Json = False,
    device: Device = "auto",
    data: Snapshot = None,
) -> None:
    """Show the decision threshold, or choose another. With --data, the alerts are counted on that snapshot."""
    from glassgraph.storage import checkpoint
    from glassgraph_server.cli import printing

    folder = checkpoint.locate(model)
    if save and folder.parent == checkpoint.shipped_folder():
        raise InputError(f"{model} is shipped with glassgraph, so it is not changed. Copy {folder}, and use the copy.")
    loaded = load_model(model, device, data, context.args)
    chosen = loaded.threshold(value, precision=precision, alerts=alerts)
    if save:
        changed = loaded.trained.with_threshold(chosen.threshold)
        checkpoint.replace_manifest(folder, changed.manifest, loaded.manifest)
        chosen.in_use = True
    if as_json:
        typer.echo(chosen.model_dump_json(indent=2))
        return
    printing.threshold(chosen, loaded.graph.unit)
