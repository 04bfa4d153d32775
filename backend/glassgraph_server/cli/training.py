"""The command that makes a checkpoint."""

from pathlib import Path
from typing import Annotated, Any

import typer

from glassgraph.errors import InputError
from glassgraph_server.cli.options import Device


def train(
    data: Annotated[list[str], typer.Argument(help="A catalogue name, such as ba-shapes or cora.")],
    model: Annotated[str, typer.Option(help="The method: mapselect-l, mapselect-g or gnamrff.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The checkpoint's folder.")],
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    directed: Annotated[
        bool | None, typer.Option("--directed/--undirected", help="Left out, the data decides.")
    ] = None,
    fold: Annotated[int, typer.Option(help="Which split, for a catalogue set that has several.")] = 0,
    seed: int = 0,
    recipe: Annotated[
        str | None, typer.Option(help="`paper` trains as published. Left out, the project's own.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting of the method; may repeat.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Train a model and save it as a checkpoint."""
    from glassgraph import checkpoint, load_graph
    from glassgraph.devices import choose_device
    from glassgraph.factory import train as train_model
    from glassgraph.methods import find_method
    from glassgraph_server.cli import printing

    given: dict[str, Any] = _parsed(settings or []) | ({"recipe": recipe} if recipe else {})
    method, place = find_method(model), choose_device(device)
    checkpoint.check_destination(out)
    graph = load_graph(*data, label=label, directed=directed, fold=fold)
    # Checked here as well, so that a key such as `seed` is refused as a setting and not taken for an argument.
    method.check_names(given)
    printing.warn(graph.warnings)
    typer.echo(f"Training {method.title} on {graph.name} ({graph.num_nodes:,} nodes), device: {place}", err=True)
    trained = train_model(graph, model, seed=seed, device=place, **given)
    trained.save(out)
    printing.trained(trained.info, out)


def _parsed(settings: list[str]) -> dict[str, Any]:
    """Values stay text: the method's configuration gives each its type."""
    pairs = [setting.partition("=") for setting in settings]
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise InputError(f"--set takes KEY=VALUE, such as epochs=300, not {wrong[0]!r}.")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}
