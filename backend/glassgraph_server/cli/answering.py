"""The commands that ask a checkpoint."""

from pathlib import Path
from typing import Annotated

import typer

import glassgraph
from glassgraph.errors import InputError
from glassgraph_server.cli.options import Budget, Device, Json, ModelName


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
) -> None:
    """Say why the model predicts what it does for one node or graph."""
    from glassgraph_server.cli import printing

    loaded = glassgraph.load(model, device=device)
    item = node if loaded.graph.unit == "node" else graph
    if item is None or (node is not None and graph is not None):
        raise InputError(f"{loaded.name} explains {loaded.graph.unit}s. Say which with --{loaded.graph.unit} ID.")
    explanation = loaded.explain(item, budget, include_dropped=include_dropped, label=label, versus=versus)
    if as_json:
        typer.echo(explanation.model_dump_json(indent=2))
    else:
        printing.explanation(loaded.info, explanation, loaded.fidelity(item, budget), loaded.budget_path(item))


def predict(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="id, prediction, and p_<class> for each class.")],
    budget: Budget = None,
    device: Device = "auto",
) -> None:
    """Write every node's prediction."""
    from glassgraph.export import write_predictions

    rows = write_predictions(glassgraph.load(model, device=device), out, budget)
    typer.echo(f"Wrote {rows:,} predictions to {out}")


def export(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .graphml, .gexf or .json.")],
    budget: Budget = None,
    device: Device = "auto",
) -> None:
    """Write the graph that a budget retains."""
    from glassgraph.export import write_retained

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
