"""Files as DataFrames, and DataFrames as a Graph, for code that makes its own features."""

import os
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from glassgraph.data.formats.blobs import gather
from glassgraph.data.formats.files import read_blobs
from glassgraph.data.formats.table import as_text, from_frame
from glassgraph.data.tables.building import build, build_like
from glassgraph.data.tables.joining import Joined
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.schema import ReadOptions


def read_frames(
    paths: Sequence[str | os.PathLike[str]], options: ReadOptions, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """Return each table of the files as text, by its name. The index holds each row's line, and a blank is null."""
    tables = read_blobs(gather(paths), options.model_copy(update={"layout": "table"}))
    if isinstance(tables, Graph) or any(table.ends for table in tables):
        raise InputError("Give tables, and not a graph file.")
    notes += [note for table in tables for note in table.notes]
    return {table.name: table.frame.apply(as_text).replace("", None) for table in tables}


def graph_of_frames(name: str, nodes: pd.DataFrame, edges: pd.DataFrame | None, options: ReadOptions) -> Graph:
    """Build a Graph from nodes whose first column is the id, and edges whose first two are the ends."""
    return build(name, _joined(nodes, edges), options)


def snapshot_of_frames(like: Graph, name: str, nodes: pd.DataFrame, edges: pd.DataFrame | None) -> Graph:
    """Build a later snapshot from such frames, with the encoders and classes of `like`."""
    return build_like(like, name, _joined(nodes, edges))


def _joined(nodes: pd.DataFrame, edges: pd.DataFrame | None) -> Joined:
    node_table = from_frame(nodes.reset_index(drop=True), "nodes")
    node_table = replace(node_table, key=node_table.columns[0])
    if edges is None:
        return Joined(node_table, None)
    edge_table = from_frame(edges.reset_index(drop=True), "edges")
    return Joined(node_table, replace(edge_table, ends=(edge_table.columns[0], edge_table.columns[1])))
