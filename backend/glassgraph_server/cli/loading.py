"""Opening the model that a command asks, on its training graph or on a newer snapshot."""

from typing import Annotated

import typer

import glassgraph
from glassgraph.errors import InputError

Snapshot = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="PATH", help="A newer snapshot of the graph, or other molecules; may repeat."),
]
# So that `--data nodes.csv edges.csv` works as people will write it.
MoreData = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def load_model(model: str, device: str, data: list[str] | None, more: list[str] | None) -> "glassgraph.Model":
    """Load a checkpoint, and move it to the files of `--data` if there are any. Their warnings are printed."""
    from glassgraph_server.cli import printing

    if more and not data:
        raise InputError(f"{more[0]!r} is one argument too many. To use other data, put --data before it.")
    loaded = glassgraph.load(model, device=device)
    if data:
        loaded = loaded.on([*data, *(more or ())])
        printing.warn(loaded.graph.warnings)
    return loaded
