"""`load_graph`: whatever the user has, as a Graph."""

import os
from typing import Any

import networkx as nx

from glassgraph.data import catalogue
from glassgraph.data.convert import from_networkx, from_pyg
from glassgraph.data.graph import Graph
from glassgraph.errors import InputError


def load_graph(source: Any, *more: Any, label: str | None = None, directed: bool | None = None, fold: int = 0) -> Graph:
    """Read a catalogue name, a PyG `Data` or a networkx graph.

    Args:
        label: the node attribute to predict, for a networkx graph.
        directed: whether edges have a direction. Left out, the source decides.
        fold: which split to use, where the source has several.
    """
    if more:
        raise InputError("Give one graph: a catalogue name, a PyG Data or a networkx graph.")
    if isinstance(source, Graph | str | os.PathLike):
        if label is not None or directed is not None:
            raise InputError("A catalogue set or a Graph has its own labels and direction: leave both out.")
        return source if isinstance(source, Graph) else catalogue.load(str(source).lower(), fold)
    if isinstance(source, nx.Graph):
        return from_networkx(source, label, directed)
    from torch_geometric.data import Data, HeteroData

    if isinstance(source, HeteroData):
        raise InputError("Graphs with several node or edge types are not supported: call .to_homogeneous() first.")
    if isinstance(source, Data):
        return from_pyg(source, fold=fold, directed=directed)
    raise InputError(
        f"Cannot read a graph from a {type(source).__name__}. Give a catalogue name, a PyG Data or a networkx graph."
    )
