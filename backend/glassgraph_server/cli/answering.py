"""The commands that ask a checkpoint."""

from pathlib import Path
from typing import Annotated

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.cli.options import Budget, Device, Json, ModelName

Snapshot = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="PATH", help="A newer snapshot of the graph, or other molecules; may repeat."),
]
# So that `--data nodes.csv edges.csv` works as people will write it.
MoreData = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def _loaded(model: str, device: str, data: list[str] | None, more: list[str] | None) -> "glassgraph.Model":
    from glassgraph_server.cli import printing

    if more and not data:
        raise InputError(f"{more[0]!r} is one argument too many. To use other data, put --data before it.")
    loaded = glassgraph.load(model, device=device)
    if data:
        loaded = loaded.on([*data, *(more or ())])
        printing.warn(loaded.graph.warnings)
    return loaded


def _explain_all(loaded: "glassgraph.Model", budget: float | None, out: Path | None, as_json: bool) -> None:
    from glassgraph.exporting.export import as_csv, reasons_table
    from glassgraph.progress import reporting

    with reporting(None) as report:
        table = reasons_table(loaded, budget, report)
    _emit(table.to_json(orient="records", force_ascii=False) + "\n" if as_json else as_csv(table), out)


def _emit(text: str, out: Path | None) -> None:
    from glassgraph.exporting.export import write_atomically

    if out is None:
        typer.echo(text, nl=False)
    else:
        write_atomically(out, lambda path: path.write_text(text, encoding="utf-8", newline=""))
        typer.echo(f"Wrote {out}", err=True)


def explain(
    model: ModelName,
    node: Annotated[str | None, typer.Option(metavar="ID", help="The node's own id.")] = None,
    graph: Annotated[str | None, typer.Option(metavar="ID", help="In a graph task, the graph's id.")] = None,
    budget: Budget = None,
    label: Annotated[str | None, typer.Option(metavar="CLASS", help="Explain this class (additive models).")] = None,
    versus: Annotated[str | None, typer.Option(metavar="CLASS", help="Rather than this class.")] = None,
    include_dropped: Annotated[
        bool, typer.Option("--include-dropped", help="Add the rest of the neighbourhood.")
    ] = False,
    as_json: Json = False,
    device: Device = "auto",
    smiles: Annotated[str | None, typer.Option(metavar="TEXT", help="A new molecule, in place of --graph.")] = None,
    every: Annotated[bool, typer.Option("--all", help="A row of reasons for every node, as CSV.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .json, .csv, .graphml, .svg or .html file.")
    ] = None,
    as_html: Annotated[
        bool, typer.Option("--html", help="A report in one file: to --out, or a name after it.")
    ] = False,
    data: Snapshot = None,
    more: MoreData = None,
) -> None:
    """Say why the model predicts what it does for one node or graph, or for all."""
    from glassgraph.exporting.reports import render
    from glassgraph.schema import SMILES_ID
    from glassgraph_server.cli import printing

    asked = [name for name in (node, graph, smiles) if name is not None]
    if every and (asked or label or versus or as_html):
        raise InputError("--all explains every prediction as a table, and stands in place of an id.")
    if as_html and more and not out and more[-1].lower().endswith((".html", ".htm")):
        out = Path(more.pop())
    loaded = _loaded(model, device, data, more)
    if every:
        return _explain_all(loaded, budget, out, as_json)
    item = node if loaded.graph.unit == "node" else graph if smiles is None else SMILES_ID + smiles
    if item is None or len(asked) > 1:
        raise InputError(f"{loaded.name} explains {loaded.graph.unit}s. Say which with --{loaded.graph.unit} ID.")
    if as_html or (out and not as_json and out.suffix.lower() != ".json"):
        suffix = out.suffix.lower()[1:] if out and not as_html else "html"
        return _emit(render(loaded, suffix, item, budget, label=label, versus=versus), out)
    explanation = loaded.explain(item, budget, include_dropped=include_dropped, label=label, versus=versus)
    if as_json or out:
        _emit(explanation.model_dump_json(indent=2) + "\n", out)
    else:
        printing.explanation(loaded.info, explanation, loaded.fidelity(item, budget), loaded.budget_path(item))
    return None


def predict(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="id, prediction, and p_<class> for each class.")],
    budget: Budget = None,
    device: Device = "auto",
    data: Snapshot = None,
    more: MoreData = None,
) -> None:
    """Write every node's prediction."""
    from glassgraph.exporting.export import write_predictions

    rows = write_predictions(_loaded(model, device, data, more), out, budget)
    typer.echo(f"Wrote {rows:,} predictions to {out}")


def export(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .graphml, .gexf or .json.")],
    budget: Budget = None,
    device: Device = "auto",
) -> None:
    """Write the graph that a budget retains."""
    from glassgraph.exporting.export import write_retained

    edges = write_retained(glassgraph.load(model, device=device), out, budget)
    typer.echo(f"Wrote {edges:,} retained directed edges to {out}")


def evaluate(
    model: ModelName,
    budget: Budget = None,
    sample: Annotated[int, typer.Option(help="Test nodes behind the rationale scores.")] = 300,
    as_json: Json = False,
    device: Device = "auto",
) -> None:
    """Score predictions and rationales on the test split, beside random ones."""
    from glassgraph_server.cli import printing

    loaded = glassgraph.load(model, device=device)
    evaluation = loaded.evaluate(budget, sample=sample, progress=None)
    if as_json:
        typer.echo(evaluation.model_dump_json(indent=2))
    else:
        printing.evaluation(loaded.info, evaluation)
