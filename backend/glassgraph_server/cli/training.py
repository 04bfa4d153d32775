"""The commands that read data: `inspect`, `train` and `example`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.cli.options import Device, Json


def _column(flag: str, purpose: str) -> Any:
    return typer.Option(flag, metavar="COL", help=purpose)


Data = Annotated[
    list[str], typer.Argument(help="Tables of nodes and edges, a graph file, a folder, or a catalogue name.")
]
Label = Annotated[str | None, _column("--label", "The column to predict.")]
Id = Annotated[str | None, _column("--id", "The nodes' ids.")]
Name = Annotated[str | None, _column("--name", "What to call a node on pages.")]
Split = Annotated[str | None, _column("--split", "train, val or test for each node; or a date, to split by time.")]
Positive = Annotated[str | None, typer.Option(metavar="CLASS", help="The class to find. Left out, a rare one of two.")]
Smiles = Annotated[str | None, _column("--smiles", "Makes the table one of molecules.")]
Hydrogens = Annotated[bool | None, typer.Option("--hydrogens/--no-hydrogens", help="Whether they are nodes.")]
Source = Annotated[str | None, _column("--source", "Where an edge starts.")]
Target = Annotated[str | None, _column("--target", "Where an edge ends.")]
Truth = Annotated[str | None, _column("--ground-truth", "Marks the edges of a right explanation.")]
Features = Annotated[list[str] | None, _column("--feature", "Use this column, and none that is not named so.")]
Ignore = Annotated[list[str] | None, _column("--ignore", "Leave this column out; may repeat.")]
Categorical = Annotated[list[str] | None, _column("--categorical", "Its numbers are codes; may repeat.")]
Directed = Annotated[bool | None, typer.Option("--directed/--undirected", help="Left out, the file decides.")]
Task = Annotated[str | None, typer.Option(help="classification or regression.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether tables name their columns.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: . or ,")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]
Fold = Annotated[int, typer.Option(help="Which split, for a catalogue set that has several.")]


def inspect(
    context: typer.Context,
    data: Data,
    as_json: Json = False,
    label: Label = None,
    id: Id = None,
    name: Name = None,
    split: Split = None,
    source: Source = None,
    target: Target = None,
    ground_truth: Truth = None,
    features: Features = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    directed: Directed = None,
    task: Task = None,
    header: Header = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    fold: Fold = 0,
    positive: Positive = None,
    smiles: Smiles = None,
    hydrogens: Hydrogens = None,
) -> None:
    """Say how the input is read. Every guess has a flag that overrides it; '' means no column."""
    from glassgraph.data.inspection import inspect as inspected
    from glassgraph_server.cli import printing

    inspection = inspected(_graph(context))
    if as_json:
        typer.echo(inspection.model_dump_json(indent=2))
    else:
        printing.inspection(inspection)


def train(
    context: typer.Context,
    data: Data,
    model: Annotated[
        str,
        typer.Option(help="mapselect-l, mapselect-g or gnamrff; or gat, top-k, entmax, neuralsparse, sgat, dropedge."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The checkpoint's folder.")],
    seed: int = 0,
    recipe: Annotated[str | None, typer.Option(help="`paper` trains as published. Left out, our own.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting of the method; may repeat.")
    ] = None,
    device: Device = "auto",
    label: Label = None,
    id: Id = None,
    name: Name = None,
    split: Split = None,
    source: Source = None,
    target: Target = None,
    ground_truth: Truth = None,
    features: Features = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    directed: Directed = None,
    task: Task = None,
    header: Header = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    fold: Fold = 0,
    positive: Positive = None,
    smiles: Smiles = None,
    hydrogens: Hydrogens = None,
) -> None:
    """Train a model and save it as a checkpoint. The data is read as by `inspect`."""
    from glassgraph.devices import choose_device
    from glassgraph.methods import find_method
    from glassgraph.storage import checkpoint
    from glassgraph_server.cli import printing

    given: dict[str, Any] = _parsed(settings or []) | ({"recipe": recipe} if recipe else {})
    method, place = find_method(model), choose_device(device)
    # Checked here as well, so that a key such as `seed` is refused as a setting and not taken for an argument.
    method.check_names(given)
    checkpoint.check_destination(out)
    graph = _graph(context)
    method.check_graph(graph)
    printing.warn(graph.warnings)
    typer.echo(f"Training {method.title} on {graph.name} to predict {graph.target!r}, device: {place}", err=True)
    trained = glassgraph.train(graph, model, seed=seed, device=place, **given)
    trained.save(out)
    printing.trained(trained.info, out)


def example(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    kind: Annotated[str, typer.Option(help="shops, transfers or molecules.")] = "shops",
) -> None:
    """Write generated tables to try glassgraph on."""
    from glassgraph.data.sets.example import example_tables

    tables = {folder / name: text for name, text in example_tables(kind).items()}
    if taken := [path for path in tables if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in tables.items():
            path.write_text(text, encoding="utf-8")
            typer.echo(f"Wrote {path}")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None


def _graph(context: typer.Context) -> "glassgraph.Graph":
    """The reading flags carry the names of `ReadOptions`' fields."""
    from glassgraph.schema import ReadOptions

    flags = context.params
    options = {name: flags[name] for name in ReadOptions.model_fields if flags[name] not in ((), [])}
    return glassgraph.load_graph(*flags["data"], fold=flags["fold"], **options)


def _parsed(settings: list[str]) -> dict[str, Any]:
    """Values stay text: the method's configuration gives each its type."""
    pairs = [setting.partition("=") for setting in settings]
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise InputError(f"--set takes KEY=VALUE, such as epochs=300, not {wrong[0]!r}.")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}
