"""The commands that read data: `inspect`, `train` and `example`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.cli.options import Device, Json
from glassgraph_server.cli.reading_flags import given_options, with_reading_flags

Data = Annotated[
    list[str],
    typer.Argument(help="Tables of nodes and edges, a graph file, a folder, a database, or a catalogue name."),
]
Fold = Annotated[int, typer.Option(help="Which split, for a catalogue set that has several.")]
MethodName = Annotated[
    str,
    typer.Option(
        help="mapselect-l, mapselect-g or gnamrff; auto, which trains those that fit and keeps the best on "
        "validation; or one of gat, top-k, entmax, neuralsparse, sgat and dropedge."
    ),
]
Recipe = Annotated[str | None, typer.Option(help="`paper` trains as published. Left out, our own.")]
Increasing = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="For gnamrff: more of this column never lowers the score. May repeat."),
]
Decreasing = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="For gnamrff: more of this column never raises the score. May repeat."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting of the method. May repeat."),
]


@with_reading_flags
def inspect(data: Data, as_json: Json = False, fold: Fold = 0, **reading: Any) -> None:
    """Say how the input is read. Every guess has a flag that overrides it; '' means no column."""
    from glassgraph.data import inspection
    from glassgraph.data.loading import load_with_questions
    from glassgraph_server.cli import databases, printing

    options = given_options(reading)
    try:
        graph, questions = load_with_questions(data, fold, options)
    except InputError as problem:
        databases.show_unread(data, options, problem, as_json)
        return
    result = inspection.inspect(graph, questions)
    if as_json:
        typer.echo(result.model_dump_json(indent=2))
        return
    if graph.reading and graph.reading.database:
        databases.print_schema(graph.reading.database.as_given())
    if graph.forecast:
        printing.forecast(graph.forecast)
    printing.inspection(result)


@with_reading_flags
def train(
    data: Data,
    model: MethodName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The checkpoint's folder.")],
    seed: int = 0,
    recipe: Recipe = None,
    assignments: Assignments = None,
    increasing: Increasing = None,
    decreasing: Decreasing = None,
    device: Device = "auto",
    fold: Fold = 0,
    **reading: Any,
) -> None:
    """Train a model and save it as a checkpoint. The data is read as by `inspect`."""
    from glassgraph.methods import auto, find_method
    from glassgraph.runtime.devices import choose_device
    from glassgraph.storage import checkpoint
    from glassgraph_server.cli import printing

    settings = _parse_settings(assignments or [])
    if recipe:
        settings["recipe"] = recipe
    for name, columns in (("increasing", increasing), ("decreasing", decreasing)):
        if columns:
            settings[name] = [*columns, settings[name]] if name in settings else columns

    # What can be refused without the data is refused before it is read.
    method = None if model == auto.AUTO else find_method(model)
    chosen_device = choose_device(device)
    if method is None:
        auto.check_settings(settings)
    else:
        method.check_names(settings)
    checkpoint.check_destination(out)

    graph = glassgraph.load_graph(*data, fold=fold, **given_options(reading))
    title = "the methods that fit"
    if method is not None:
        method.check_graph(graph)
        title = method.title
    printing.warn(graph.warnings)
    if graph.forecast:
        typer.echo(graph.forecast.words, err=True)
    typer.echo(f"Training {title} on {graph.name} to predict {graph.target!r}, device: {chosen_device}", err=True)
    trained = glassgraph.train(graph, model, seed=seed, device=chosen_device, **settings)
    trained.save(out)
    printing.trained(trained.info, out)

    # The model is saved by now, so stopping this loses nothing.
    typer.echo("Training plain models on the same split, to compare", err=True)
    printing.scoreboard(trained.scoreboard())
    if graph.forecast:
        printing.backtest(trained.backtest())


def example(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")],
    kind: Annotated[str, typer.Option(help="shops, transfers, payments, molecules, database or orders.")] = "shops",
) -> None:
    """Write generated tables to try glassgraph on."""
    from glassgraph.data.sets.example import example_tables

    tables = {folder / name: text for name, text in example_tables(kind).items()}
    for path in tables:
        if path.exists():
            raise InputError(f"{path} exists already. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in tables.items():
            path.write_text(text, encoding="utf-8")
            typer.echo(f"Wrote {path}")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None


def _parse_settings(assignments: list[str]) -> dict[str, Any]:
    """Split each KEY=VALUE. The values stay text, since the method's configuration gives each its type."""
    settings = {}
    for assignment in assignments:
        key, equals_sign, value = assignment.partition("=")
        if not equals_sign:
            raise InputError(f"--set takes KEY=VALUE, such as epochs=300, not {assignment!r}.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return settings
