"""The user's `Data`, `HeteroData` or list of graphs, as they gave it."""

from collections.abc import Iterable, Iterator
from copy import copy
from math import prod
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.errors import InputError, choices
from glassgraph.graph.canonical import edge_keys
from glassgraph.methods.wrapped.calling import LINKS, STRUCTURE, Values, graph_sizes
from glassgraph.methods.wrapped.config import ONLY_NODE_TYPE, EdgeType, Layout, NodeType

_ONLY_EDGE_TYPE = (ONLY_NODE_TYPE, "to", ONLY_NODE_TYPE)
_NO_ATTRIBUTES = STRUCTURE - {"x"} | {"edge_label"}
_MATRICES = ("adj_t", "adj")


@final
class Source:
    """One view of all three kinds of data, in which a plain graph has one type of node and one of edge.

    Attributes:
        data: On the CPU. A list of graphs has become one `Batch`.
        nodes: Each node type's attributes.
        edges: Each edge type's attributes.
        membership: For each node type, the graph [n] of each node.
        num_graphs: How many graphs there are.
        links: The attributes of the edge type that has an `edge_label_index`, if one has.
        link_index: [2, L], those links.
        of_edges: Which of the `ambiguous` attributes are taken to have a row for each edge.
        layout: Where each type will lie in the flat Graph.
        has_edge_index: False if the edges came only as a matrix.
    """

    def __init__(self, data: Any) -> None:
        from torch_geometric.data import HeteroData

        self._given = _as_one_data(data)
        self.data = copy(self._given)
        self.heterogeneous = isinstance(self.data, HeteroData)
        self.nodes: dict[str, Any] = {ONLY_NODE_TYPE: self.data}
        self.edges: dict[EdgeType, Any] = {_ONLY_EDGE_TYPE: self.data}
        if self.heterogeneous:
            self.nodes = dict(self.data.node_items())
            self.edges = dict(self.data.edge_items())
        with_links = [kind for kind, store in self.edges.items() if "edge_label_index" in store]
        if len(with_links) > 1:
            raise InputError("Several edge types have an edge_label_index. Keep it on the one that the model scores.")
        link_type = with_links[0] if with_links else None
        self.links: Any = self.edges[link_type] if link_type else {}
        self.link_index = self.links.get(LINKS, torch.zeros(2, 0, dtype=torch.long, device="cpu"))
        self.has_edge_index = any("edge_index" in store for store in self.edges.values())
        matrices = {key: layout for store in self.edges.values() for key, layout in _unpack_matrices(store).items()}
        self.edges = {kind: store for kind, store in self.edges.items() if "edge_index" in store}
        self._check()
        self.of_edges = {key for key in self.ambiguous() if "edge" in key}

        self.membership: dict[str, Tensor] = {}
        for name, store in self.nodes.items():
            one_graph = torch.zeros(store.num_nodes, dtype=torch.long, device="cpu")
            self.membership[name] = store.get("batch", one_graph)
        self.num_graphs = int(torch.cat([*self.membership.values()]).max()) + 1
        self.layout = Layout(
            heterogeneous=self.heterogeneous,
            node_types=_node_types(self.nodes),
            edge_types=list(self.edges),
            link_type=link_type,
            matrices=matrices,
        )

    def attributes(self) -> Values:
        """Return the tensors that have a row for each node or edge of a type, or as many rows for each graph."""
        found: Values = {}
        for owner, key, value in self._items():
            if isinstance(value, Tensor) and key not in _NO_ATTRIBUTES and self._has_rows(owner, value):
                found.setdefault(key, {})[owner] = value
        return found

    def ambiguous(self) -> set[str]:
        """Return the attributes whose rows could be the nodes' or the edges', since there are as many of each."""
        if self.heterogeneous or self.data.num_nodes != self.data.edge_index.shape[1]:
            return set()
        known = {*STRUCTURE, *_NO_ATTRIBUTES, *_MATRICES, "y"}
        return {key for key in self.data.node_attrs() + self.data.edge_attrs() if key not in known}

    def values(self) -> Values:
        """Return all that the model could take, straight from the data."""
        values: Values = {}
        for owner, key, value in self._items():
            values.setdefault(key, {})[owner] = value
        return values | graph_sizes(self.membership, self.num_graphs)

    def alone(self, graph: int) -> Values:
        """Return the `values` of one graph of a set."""
        from torch_geometric.data import Batch

        return Source(Batch.from_data_list([self._given.get_example(graph)])).values()

    def predicted_type(self, named: str | None, is_node_task: bool = False) -> str:
        """Return the node type that the model predicts for: the `named` one, or else the one that has labels."""
        if named is not None:
            if named not in self.nodes:
                raise InputError(f"The data has no node type {named!r}. {choices(named, self.nodes)}")
            return named
        labelled = [node_type for node_type, store in self.nodes.items() if "y" in store]
        if len(labelled) == 1:
            return labelled[0]
        may_be_for_graphs = self.num_graphs > 1 or "y" in self.data.stores[0]
        if len(self.nodes) > 1 and not self.layout.link_type and (is_node_task or not may_be_for_graphs):
            raise InputError(f"Say which nodes the model predicts for, with node_type. {choices('', self.nodes)}")
        return next(iter(self.nodes))

    def _items(self) -> Iterator[tuple[Any, str, Any]]:
        """Yield each attribute's type of node or edge (None for the whole graph), its name and its value."""
        for store in self.data.stores:
            for key, value in store.items():
                if isinstance(value, int | float) and key != "num_nodes":
                    value = torch.from_numpy(np.asarray(value))
                yield store._key if self.heterogeneous else self._plain_owner(key), key, value

    def _plain_owner(self, key: str) -> str | EdgeType | None:
        if key in self.ambiguous():
            return _ONLY_EDGE_TYPE if key in self.of_edges else ONLY_NODE_TYPE
        if key in ("edge_index", LINKS, *self.layout.matrices) or (key != "x" and self.data.is_edge_attr(key)):
            return _ONLY_EDGE_TYPE
        return ONLY_NODE_TYPE if self.data.is_node_attr(key) else None

    def _has_rows(self, owner: Any, value: Tensor) -> bool:
        if owner is None:
            return self.num_graphs == 1 or (value.dim() > 0 and len(value) % self.num_graphs == 0)
        if owner in self.nodes:
            return value.shape[:1] == (self.nodes[owner].num_nodes,)
        return owner in self.edges and value.shape[:1] == self.edges[owner].edge_index.shape[1:]

    def _check(self) -> None:
        if not self.edges:
            raise InputError("The data has no edges: neither an edge_index, nor a sparse tensor adj_t or adj.")
        try:
            self.data.validate(raise_on_error=True)
        except ValueError as error:
            # PyG also objects to a node type without edges, which does no harm.
            if "isolated" not in str(error):
                raise InputError(f"The data is not a valid graph: {error}") from None


def _as_one_data(data: Any) -> Any:
    from torch_geometric.data import Batch, Data, Dataset, HeteroData
    from torch_geometric.loader import DataLoader

    if isinstance(data, Data | HeteroData):
        return data.clone().detach().cpu()
    # A loader may shuffle, and a graph's id is its position.
    if isinstance(data, DataLoader):
        data = data.dataset
    graphs: list[Any] = []
    if isinstance(data, Dataset | Iterable):
        for part in data:
            graphs += part.to_data_list() if isinstance(part, Batch) else [part]
    if not graphs or not all(isinstance(graph, Data | HeteroData) for graph in graphs):
        raise InputError(
            f"Give a PyG Data or HeteroData, or a list or Dataset of them, not this {type(data).__name__}."
        )
    return _as_one_data(graphs[0]) if len(graphs) == 1 else Batch.from_data_list(graphs).detach().cpu()


def _unpack_matrices(store: Any) -> dict[str, Any]:
    """Replace a sparse matrix by `edge_index` and its entries, in that order. Return its layout by its name."""
    layouts = {}
    for key in _MATRICES:
        matrix = store.get(key)
        if not isinstance(matrix, Tensor) or matrix.layout == torch.strided:
            continue
        entries = matrix.to_sparse_coo().coalesce()
        ends = entries.indices().flip(0) if key == "adj_t" else entries.indices()
        if "edge_index" not in store:
            store.edge_index = ends
        own, listed = edge_keys(ends.numpy()), edge_keys(store.edge_index.numpy())
        if not np.array_equal(np.sort(own), np.sort(listed)):
            raise InputError(f"edge_index and {key} hold different edges. Delete the one that the model does not read.")
        store[key] = entries.values()[own.argsort()[listed.argsort().argsort()]]
        layouts[key] = str(matrix.layout).removeprefix("torch.")
    return layouts


def _node_types(stores: dict[str, Any]) -> list[NodeType]:
    kinds = []
    first_feature = 0
    for name, store in stores.items():
        x = store.get("x")
        kind = NodeType(name=name, count=store.num_nodes, first_feature=first_feature, shape=[0], dtype=None)
        if x is not None:
            kind.shape = list(x.shape[1:])
            kind.dtype = str(x.dtype).removeprefix("torch.")
        kinds.append(kind)
        first_feature += prod(kind.shape)
    return kinds
