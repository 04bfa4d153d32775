"""Writing a model's predictions and its retained graph to files."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.model import Model
from glassgraph.progress import Report, silent
from glassgraph.schema import Explanation, signed, spreadsheet_text
from glassgraph.schema.interop import xml_text

_REASONS = 3


def _write_node_link(graph: Any, path: Path) -> None:
    path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False), encoding="utf-8")


def _write_xml(generate: Callable[[Any], Iterable[str]], graph: Any, path: Path) -> None:
    path.write_text(xml_text("\n".join(generate(graph))), encoding="utf-8")


_GRAPH_WRITERS: dict[str, Callable[[Any, Path], None]] = {
    ".graphml": partial(_write_xml, nx.generate_graphml),
    ".gexf": partial(_write_xml, nx.generate_gexf),
    ".json": _write_node_link,
}


def write_predictions(model: Model, path: Path, budget: float | None = None) -> int:
    """Write the table of `Model.predict` as CSV, and return the number of its rows."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"Predictions are written as CSV, so the file's name must end in .csv, unlike {path.name!r}.")
    table = model.predict(budget)
    write_table(table, path)
    return len(table)


def reasons_table(model: Model, budget: float | None = None, report: Report = silent) -> pd.DataFrame:
    """Return a row for each node, with its prediction, its summary, and its first three reasons in words."""
    items = model.graph.item_ids
    rows = []
    for item in items:
        explanation = model.explain(item, budget, reasons=True, limit=1)
        rows.append(reasons_row(explanation, model.manifest.data.positive))
        report("Explaining", len(rows), len(items))
    return pd.DataFrame(rows)


def reasons_row(explanation: Explanation, positive: str | None) -> dict[str, Any]:
    """Return one row of `reasons_table`. If there is a `positive` class, its probability is the column `risk`."""
    prediction = explanation.prediction
    row: dict[str, Any] = {
        "id": explanation.node,
        "name": explanation.name,
        "prediction": prediction.label if prediction.value is None else prediction.value,
        "probability": prediction.probabilities.get(prediction.label),
    }
    if positive is not None:
        row["risk"] = prediction.probabilities[positive]

    reasons = [reason.text for reason in explanation.reasons]
    if not reasons:
        reasons = [f"{feature.name} ({signed(feature.contribution)})" for feature in explanation.features]
    for rank, reason in zip_longest(range(1, _REASONS + 1), reasons[:_REASONS], fillvalue=""):
        row[f"reason_{rank}"] = reason

    row["own_features_decide"] = explanation.own_features_decide
    row["beats_random"] = explanation.beats_random
    row["summary"] = explanation.summary
    return row


def write_retained(model: Model, path: Path, budget: float | None = None) -> int:
    """Write the retained directed edges in the format that the path's suffix names, and return their number."""
    suffix = path.suffix.lower()
    known = [".csv", *_GRAPH_WRITERS]
    if suffix not in known:
        raise InputError(f"Cannot tell a format from the ending of {path.name!r}. {choices(suffix, known)}")
    if suffix == ".csv":
        retained = model.mask(budget, retained_only=True)
        write_table(pd.DataFrame({"source": retained.source, "target": retained.target, "mask": retained.mask}), path)
        return len(retained.mask)
    graph = retained_graph(model, budget)
    write_atomically(path, partial(_GRAPH_WRITERS[suffix], graph))
    return int(graph.number_of_edges())


def retained_graph(model: Model, budget: float | None = None) -> Any:
    """Return a networkx DiGraph: every node with its `prediction`, and the retained edges' `mask` and `importance`."""
    graph = nx.DiGraph()
    predictions = model.predict(budget)
    for node, predicted in zip(predictions["id"], predictions["prediction"], strict=True):
        graph.add_node(node, prediction=predicted)
    retained = model.attention(budget, retained_only=True)
    edges = zip(retained.source, retained.target, retained.mask, retained.importance, strict=True)
    for source, target, mask, importance in edges:
        graph.add_edge(source, target, mask=mask, importance=importance)
    return graph


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as `as_csv` gives it."""
    write_atomically(path, lambda unfinished: unfinished.write_text(as_csv(table), encoding="utf-8", newline=""))


def as_csv(table: pd.DataFrame) -> str:
    """Return a table as CSV, in which text that a spreadsheet would run as a formula stays text."""
    texts = table.select_dtypes(exclude="number").map(_inert_cell)
    return table.assign(**{str(name): texts[name] for name in texts}).to_csv(index=False)


def _inert_cell(cell: Any) -> Any:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell


def write_atomically(path: Path, writer: Callable[[Path], object]) -> None:
    """Have `writer` fill a file beside `path`, and then rename that, so that a failure leaves an older file whole."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            writer(unfinished)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
