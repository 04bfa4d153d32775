"""Writing a model's predictions and its retained graph to files."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from glassgraph.errors import InputError, choices
from glassgraph.model import Model
from glassgraph.runtime.atomic import replacing
from glassgraph.schema import spreadsheet_text
from glassgraph.schema.interop import xml_text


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
    """Return a networkx DiGraph of the retained edges, with their `mask` and `importance`.

    Where nodes are predicted, it holds each of them with its `prediction`.
    """
    graph = nx.DiGraph()
    if model.graph.items.are_nodes:
        predictions = model.predict(budget)
        for node, predicted in zip(predictions["id"], predictions["prediction"], strict=True):
            graph.add_node(node, prediction=predicted)
    retained = model.mask(budget, retained_only=True)
    importances = retained.mask
    if model.explainer.can("attention"):
        importances = model.attention(budget, retained_only=True).importance
    for source, target, mask, importance in zip(
        retained.source, retained.target, retained.mask, importances, strict=True
    ):
        graph.add_edge(source, target, mask=mask, importance=importance)
    return graph


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as `as_csv` gives it."""
    write_atomically(path, lambda unfinished: unfinished.write_text(as_csv(table), encoding="utf-8", newline=""))


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Return a table as CSV, in which text that a spreadsheet would run as a formula stays text."""
    texts = table.select_dtypes(exclude="number").map(_inert_cell)
    return table.assign(**{str(name): texts[name] for name in texts}).to_csv(index=False, header=header)


def _inert_cell(cell: Any) -> Any:
    return spreadsheet_text(cell) if isinstance(cell, str) else cell


def write_atomically(path: Path, writer: Callable[[Path], object]) -> None:
    """Have `writer` fill a file beside `path`, and then rename that, so that a failure leaves an older file whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as unfinished:
            writer(unfinished)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
