"""Files as DataFrames, and DataFrames as a Graph, for code that makes its own features."""

import os
from collections.abc import Sequence

import pandas as pd

from glassgraph.data.core.graph import Graph
from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.formats import parse
from glassgraph.data.formats.records import Tables
from glassgraph.data.formats.typed import from_frame
from glassgraph.data.tables.building import build, build_like
from glassgraph.data.tables.values import Values
from glassgraph.errors import InputError
from glassgraph.schema import ReadOptions


def read_frames(
    paths: Sequence[str | os.PathLike[str]], options: ReadOptions, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """Return each table of the files by its name. The index holds each row's line, and a blank cell is null."""
    tables = parse(gather(paths), options)
    if not isinstance(tables, list):
        raise InputError("Give tables, and not a graph file.")
    notes += [note for table in tables for note in table.notes]
    return {
        table.name: pd.DataFrame({one.name: one.texts() for one in table.columns}, table.lines).replace("", None)
        for table in tables
    }


def parsed_column(cells: pd.Series, table: str, options: ReadOptions, notes: list[str]) -> pd.Series:
    """Return a column as numbers, booleans or dates if that is what its text spells, and otherwise as it is."""
    own = from_frame(pd.DataFrame({"": range(len(cells)), str(cells.name): cells.to_numpy()}), table)
    kind, numbers = Values(own, options, notes).parsed(own.columns[1])
    if numbers is None:
        return cells
    parsed = pd.Series(numbers[own.columns[1].codes], cells.index, name=cells.name)
    if kind == "date":
        return pd.to_datetime((parsed * 86400).round(), unit="s")
    return parsed.astype("boolean") if kind == "boolean" else parsed


def graph_of_frames(name: str, nodes: pd.DataFrame, edges: pd.DataFrame | None, options: ReadOptions) -> Graph:
    """Build a Graph from nodes whose first column is the id, and edges whose first two are the ends."""
    return build(name, _joined(nodes, edges), options)


def snapshot_of_frames(like: Graph, name: str, nodes: pd.DataFrame, edges: pd.DataFrame | None) -> Graph:
    """Build a later snapshot from such frames, with the encoders and classes of `like`."""
    return build_like(like, name, _joined(nodes, edges))


def _joined(nodes: pd.DataFrame, edges: pd.DataFrame | None) -> Tables:
    node_table = from_frame(nodes.reset_index(drop=True), "nodes")
    if edges is None:
        return Tables(node_table, str(nodes.columns[0]), None, ("", ""), False, [])
    ends = str(edges.columns[0]), str(edges.columns[1])
    return Tables(node_table, str(nodes.columns[0]), from_frame(edges.reset_index(drop=True), "edges"), ends, False, [])
