"""A column of the user's table by its name, whether the model reads it or only carries it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from glassgraph.analysis.snapshots import read_snapshot
from glassgraph.errors import NotFoundError, choices
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.graph.cells import Group
from glassgraph.schema import Cell
from glassgraph.schema.messages import remedy


def stored_columns(explainer: Explainer) -> list[str]:
    """Return the names of the columns that have a cell for each item. The label's is among them."""
    return list(dict.fromkeys([*explainer.graph.carried, *_read(explainer), explainer.graph.target]))


def column_cells(explainer: Explainer, column: str, items: Sequence[int]) -> list[Cell]:
    """Return a stored column's cells for some items, or raise NotFoundError with the names that there are."""
    graph = explainer.graph
    if column in graph.carried:
        return [graph.carried[column][item] for item in items]
    if group := _read(explainer).get(column):
        return [explainer.cells.value(item, group) for item in items]
    if column == graph.target:
        return [graph.label(item) for item in items]
    raise NotFoundError(
        f"{explainer.name} stores no column {column[:200]!r}. {choices(column, stored_columns(explainer))}",
        remedy("Give data that has it, or train the model again with it stored", "carry"),
    )


def snapshot_carrying(trained: Explainer, columns: Sequence[str], *sources: Any) -> Graph:
    """Read a snapshot for a model, and store those of some `columns` that it has and the model does not store."""
    training = trained.graph
    further = {column: ("",) * len(training.y) for column in columns if column not in stored_columns(trained)}
    graph = read_snapshot(replace(training, carried={**training.carried, **further}), *sources)
    lacking = {column for column in further if not any(graph.carried.get(column, ()))}
    return replace(graph, carried={column: cells for column, cells in graph.carried.items() if column not in lacking})


def _read(explainer: Explainer) -> dict[str, Group]:
    """Of a text, only the words that the model knows are stored, which is not the user's cell."""
    groups = explainer.cells.own_groups if explainer.graph.items.are_nodes else []
    return {one.column: one for one in groups if one.features and not (one.encoder and one.encoder.kind == "text")}
