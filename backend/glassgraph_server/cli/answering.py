"""The commands that ask a checkpoint: `explain`, `predict`, `export` and `evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.cli.loading import MoreData, Snapshot, load_model
from glassgraph_server.cli.options import Budget, Device, Json, ModelName, RayAddress

Node = Annotated[str | None, typer.Option(metavar="ID", help="The node's own id, or its name.")]
WholeGraph = Annotated[str | None, typer.Option(metavar="ID", help="In a graph task, the graph's id.")]
Smiles = Annotated[str | None, typer.Option(metavar="TEXT", help="A new molecule, in place of --graph.")]
Label = Annotated[str | None, typer.Option(metavar="CLASS", help="Explain this class (additive models).")]
Versus = Annotated[str | None, typer.Option(metavar="CLASS", help="Rather than this class.")]
IncludeDropped = Annotated[bool, typer.Option("--include-dropped", help="Add the rest of the neighbourhood.")]
Smallest = Annotated[bool, typer.Option("--smallest", help="The fewest edges found that keep the verdict.")]
Every = Annotated[bool, typer.Option("--all", help="A row with the verdict and the reasons of every node or graph.")]
Html = Annotated[bool, typer.Option("--html", help="A report in one file: to --out, or a name after it.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .json, .csv, .graphml, .svg or .html file; with --all, also .parquet."),
]

_SECONDS_BETWEEN_LINES = 10


def explain(
    model: ModelName,
    node: Node = None,
    graph: WholeGraph = None,
    budget: Budget = None,
    label: Label = None,
    versus: Versus = None,
    include_dropped: IncludeDropped = False,
    as_json: Json = False,
    device: Device = "auto",
    smiles: Smiles = None,
    every: Every = False,
    out: Out = None,
    as_html: Html = False,
    data: Snapshot = None,
    more: MoreData = None,
    smallest: Smallest = False,
    ray_address: RayAddress = None,
) -> None:
    """Say why the model predicts what it does for one node or graph, or for all."""
    from glassgraph_server.cli import printing

    if every:
        if as_html or any(given is not None for given in (node, graph, smiles, label, versus)):
            raise InputError("--all explains every prediction as a table, and stands in place of an id.")
        _explain_all(load_model(model, device, data, more), budget, smallest, ray_address, out, as_json)
        return
    if ray_address:
        raise InputError("--ray-address goes with --all.")
    if as_html and more and not out and more[-1].lower().endswith((".html", ".htm")):
        out = Path(more.pop())

    loaded = load_model(model, device, data, more)
    item = _item(loaded, node, graph, smiles)
    options: dict[str, Any] = {"label": label, "versus": versus, "smallest": smallest}
    form = _form(out, as_json, as_html)
    if form not in (None, "json"):
        _emit(loaded.explain_as(str(form), item, budget, **options), out)
        return
    explanation = loaded.explain(item, budget, include_dropped=include_dropped, **options)
    if form == "json":
        _emit(explanation.model_dump_json(indent=2) + "\n", out)
        return
    printing.explanation(loaded.info, explanation, loaded.fidelity(item, budget, **options), loaded.budget_path(item))


def predict(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="id, prediction, and p_<class> for each class.")],
    budget: Budget = None,
    device: Device = "auto",
    data: Snapshot = None,
    more: MoreData = None,
) -> None:
    """Write every node's prediction."""
    from glassgraph.render.files import write_table

    table = load_model(model, device, data, more).predict(budget)
    write_table(out, [table])
    typer.echo(f"Wrote {len(table):,} predictions to {out}")


def export(
    context: typer.Context,
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .graphml, .gexf or .json.")],
    budget: Budget = None,
    device: Device = "auto",
    data: Snapshot = None,
) -> None:
    """Write the graph that a budget retains."""
    edges = load_model(model, device, data, context.args).export(out, budget)
    typer.echo(f"Wrote {edges:,} retained directed edges to {out}")


def evaluate(
    context: typer.Context,
    model: ModelName,
    budget: Budget = None,
    sample: Annotated[int, typer.Option(help="Test nodes behind the rationale scores.")] = 300,
    as_json: Json = False,
    device: Device = "auto",
    data: Snapshot = None,
) -> None:
    """Score the predictions beside plain models', and the rationales beside random ones.

    They are scored on the test part. In a later snapshot, every label that training did not have is a part of that.
    """
    from glassgraph_server.cli import printing

    loaded = load_model(model, device, data, context.args)
    evaluation = loaded.evaluate(budget, sample=sample, progress=None)
    if as_json:
        typer.echo(evaluation.model_dump_json(indent=2))
        return
    printing.evaluation(loaded.info, evaluation, loaded.scoreboard(budget))


def _item(loaded: "glassgraph.Model", node: str | None, graph: str | None, smiles: str | None) -> str:
    """Return the id of the one item that the flags name."""
    from glassgraph.schema import SMILES_ID

    unit = loaded.graph.unit
    named = [("node", node), ("graph", graph), ("graph", None if smiles is None else SMILES_ID + smiles)]
    given = [(kind, item) for kind, item in named if item is not None]
    if len(given) != 1 or given[0][0] != unit:
        raise InputError(f"{loaded.name} explains {unit}s. Say which with --{unit} ID.")
    return given[0][1]


def _form(out: Path | None, as_json: bool, as_html: bool) -> str | None:
    """Return the format that is asked for, or None for text in the terminal."""
    if as_html:
        return "html"
    if as_json:
        return "json"
    return None if out is None else out.suffix.lower().removeprefix(".")


def _explain_all(
    loaded: "glassgraph.Model",
    budget: float | None,
    smallest: bool,
    ray_address: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    from glassgraph import cluster
    from glassgraph.render import files
    from glassgraph.runtime.progress import reporting
    from glassgraph_server.cli import printing

    with reporting(None if out else False, printing.progress_lines(_SECONDS_BETWEEN_LINES)) as report:
        blocks = cluster.explained_blocks(loaded, budget, smallest, ray_address, report)
        if out is None:
            for piece in files.table_pieces(blocks, "json" if as_json else "csv"):
                typer.echo(piece, nl=False)
            return
        files.write_table(out, blocks, "json" if as_json else None)
    typer.echo(f"Wrote {out}", err=True)


def _emit(text: str, out: Path | None) -> None:
    from glassgraph.render.files import write_text

    if out is None:
        typer.echo(text, nl=False)
        return
    write_text(out, [text])
    typer.echo(f"Wrote {out}", err=True)
