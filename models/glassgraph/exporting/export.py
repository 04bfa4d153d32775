"""Writing a model's predictions and its retained graph to files."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.model import Model
from glassgraph.progress import Report, silent
from glassgraph.schema import signed, spreadsheet_text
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
    """A CSV of `Model.predict`. Returns the number of rows."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"Predictions are written as CSV, so the file's name must end in .csv, unlike {path.name!r}.")
    table = model.predict(budget)
    write_table(table, path)
    return len(table)


def reasons_table(model: Model, budget: float | None = None, report: Report = silent) -> pd.DataFrame:
    """A row for each node: its prediction, its summary, and its first three reasons in words."""
    ids, positive, rows = model.graph.item_ids, model.manifest.data.positive, []
    for name in ids:
        shown = model.explain(name, budget, reasons=True, limit=1)
        said, texts = shown.prediction, [reason.text for reason in shown.reasons]
        texts = texts or [f"{one.name} ({signed(one.contribution)})" for one in shown.features]
        row = {"id": name, "name": shown.name, "prediction": said.label if said.value is None else said.value}
        row |= {"probability": said.probabilities.get(said.label)}
        row |= {"risk": said.probabilities[positive]} if positive else {}
        row |= {f"reason_{k + 1}": texts[k] if k < len(texts) else "" for k in range(_REASONS)}
        rows.append(
            row | shown.model_dump(include={"own_features_decide", "beats_random"}) | {"summary": shown.summary}
        )
        report("Explaining", len(rows), len(ids))
    return pd.DataFrame(rows)


def write_retained(model: Model, path: Path, budget: float | None = None) -> int:
    """The retained directed edges, in the format that the suffix names. Returns their number."""
    suffix, known = path.suffix.lower(), [".csv", *_GRAPH_WRITERS]
    if suffix not in known:
        raise InputError(f"Cannot tell a format from the ending of {path.name!r}. {choices(suffix, known)}")
    if suffix == ".csv":
        page = model.mask(budget, retained_only=True)
        table = pd.DataFrame({"source": page.source, "target": page.target, "mask": page.mask})
        write_table(table, path)
        return len(table)
    graph = retained_graph(model, budget)
    write_atomically(path, lambda unfinished: _GRAPH_WRITERS[suffix](graph, unfinished))
    return int(graph.number_of_edges())


def retained_graph(model: Model, budget: float | None = None) -> Any:
    """A networkx DiGraph of every node with its `prediction`, and the retained edges with `mask` and `importance`."""
    page, predictions = model.attention(budget, retained_only=True), model.predict(budget)
    graph = nx.DiGraph()
    for node, predicted in zip(predictions["id"], predictions["prediction"], strict=True):
        graph.add_node(node, prediction=predicted)
    for source, target, mask, importance in zip(page.source, page.target, page.mask, page.importance, strict=True):
        graph.add_edge(source, target, mask=mask, importance=importance)
    return graph


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_atomically(path, lambda unfinished: unfinished.write_text(as_csv(table), encoding="utf-8", newline=""))


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run stays text."""
    texts = table.select_dtypes(exclude="number").map(lambda c: spreadsheet_text(c) if isinstance(c, str) else c)
    return table.assign(**{str(name): texts[name] for name in texts}).to_csv(index=False)


def write_atomically(path: Path, writer: Callable[[Path], object]) -> None:
    """Through a file beside it, so that a failure leaves an older file whole."""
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
