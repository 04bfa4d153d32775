"""The commands that ask a checkpoint."""

from pathlib import Path
from typing import Annotated

import typer

import glassgraph
from glassgraph_server.cli.options import Budget, Device, Json, ModelName


def explain(
    model: ModelName,
    node: Annotated[str, typer.Option(metavar="ID", help="The node's own id.")],
    budget: Budget = None,
    include_dropped: Annotated[
        bool, typer.Option("--include-dropped", help="Add the rest of the neighbourhood.")
    ] = False,
    as_json: Json = False,
    device: Device = "auto",
) -> None:
    """Say why the model predicts what it does for one node."""
    from glassgraph_server.cli import printing

    loaded = glassgraph.load(model, device=device)
    explanation = loaded.explain(node, budget, include_dropped=include_dropped)
    if as_json:
        typer.echo(explanation.model_dump_json(indent=2))
    else:
        printing.explanation(loaded.info, explanation, loaded.fidelity(node, budget), loaded.budget_path(node))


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
