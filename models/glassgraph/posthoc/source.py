"""The user's `Data`, `HeteroData` or list of graphs, as they gave it."""

from collections.abc import Iterable
from typing import Any, final

import torch
from torch import Tensor

from glassgraph.errors import InputError, choices
from glassgraph.posthoc.calling import LINKS, Values
from glassgraph.posthoc.config import ONLY_NODE_TYPE, EdgeType

_ONLY_EDGE_TYPE = (ONLY_NODE_TYPE, "to", ONLY_NODE_TYPE)
_NO_ARGUMENTS = {"y", "batch", "ptr", "edge_index", "edge_label", "edge_label_index"}


@final
class Source:
    """One view of all three kinds of data, in which a plain graph has one type of node and one of edge.

    Attributes:
        data: On the CPU. A list of graphs has become one `Batch`.
        nodes: Each node type's attributes.
        edges: Each edge type's attributes.
        membership: [N], each node's graph.
        num_graphs: How many graphs there are.
        link_type: The edge type that has an `edge_label_index`, if one has.
    """

    def __init__(self, data: Any) -> None:
        from torch_geometric.data import HeteroData

        self.data = _as_one_data(data)
        self.heterogeneous = isinstance(self.data, HeteroData)
        self.nodes: dict[str, Any] = {ONLY_NODE_TYPE: self.data}
        self.edges: dict[EdgeType, Any] = {_ONLY_EDGE_TYPE: self.data}
        if self.heterogeneous:
            self.nodes = dict(self.data.node_items())
            self.edges = dict(self.data.edge_items())
        with_links = [kind for kind, store in self.edges.items() if "edge_label_index" in store]
        if len(with_links) > 1:
            raise InputError("Several edge types have an edge_label_index. Keep it on the one that the model scores.")
        self.link_type = with_links[0] if with_links else None
        self.links = self.edges[with_links[0]] if with_links else None
        self.edges = {kind: store for kind, store in self.edges.items() if "edge_index" in store}
        self._check()

        self.membership = torch.zeros(self.data.num_nodes, dtype=torch.long, device="cpu")
        if not self.heterogeneous and self.data.batch is not None:
            self.membership = self.data.batch
        self.num_graphs = int(self.membership.max()) + 1

    def node_attributes(self, node_type: str) -> dict[str, Tensor]:
        """Return the tensors that have a row for each node of a type, `x` among them."""
        store = self.nodes[node_type]
        found = _with_rows(store, store.num_nodes)
        return {key: value for key, value in found.items() if self.heterogeneous or not self._is_of_edges(key)}

    def edge_attributes(self, edge_type: EdgeType) -> dict[str, Tensor]:
        """Return the tensors that have a row for each edge of a type."""
        store = self.edges[edge_type]
        found = _with_rows(store, store.edge_index.shape[1])
        return {key: value for key, value in found.items() if self.heterogeneous or self._is_of_edges(key)}

    def values(self) -> Values:
        """Return copies of all that the model could take, straight from the data."""
        by_key: dict[str, dict[Any, Any]] = {}
        for node_type, store in self.nodes.items():
            batch = self.membership.new_zeros(store.num_nodes) if self.heterogeneous else self.membership
            for key, value in (self.node_attributes(node_type) | {"batch": batch}).items():
                by_key.setdefault(key, {})[node_type] = value.clone()
            by_key.setdefault("num_nodes", {})[node_type] = store.num_nodes
        for edge_type, store in self.edges.items():
            for key, value in (self.edge_attributes(edge_type) | {"edge_index": store.edge_index}).items():
                by_key.setdefault(key, {})[edge_type] = value.clone()
        if self.links is not None:
            by_key[LINKS] = {self.link_type: self.links.edge_label_index.clone()}
        return for_model(by_key, self.heterogeneous)

    def predicted_type(self, named: str | None) -> str:
        """Return the node type that the model predicts for: the `named` one, or else the one that has labels."""
        if named is not None:
            if named not in self.nodes:
                raise InputError(f"The data has no node type {named!r}. {choices(named, self.nodes)}")
            return named
        labelled = [node_type for node_type, store in self.nodes.items() if "y" in store]
        if len(labelled) == 1:
            return labelled[0]
        if len(self.nodes) > 1 and self.links is None:
            raise InputError(f"Say which nodes the model predicts for, with node_type. {choices('', self.nodes)}")
        return next(iter(self.nodes))

    def _is_of_edges(self, key: str) -> bool:
        return key != "x" and bool(self.data.is_edge_attr(key))

    def _check(self) -> None:
        if not self.edges:
            raise InputError("The data has no edge_index. Edges in another form, such as adj_t, cannot be deleted.")
        if not any(store.edge_index.numel() for store in self.edges.values()):
            raise InputError("The data has no edges, so there are none to explain the model by.")
        try:
            self.data.validate(raise_on_error=True)
        except ValueError as error:
            # PyG also objects to a node type without edges, which does no harm.
            if "isolated" not in str(error):
                raise InputError(f"The data is not a valid graph: {error}") from None


def for_model(by_key: dict[str, dict[Any, Any]], heterogeneous: bool) -> Values:
    """Return attributes by type as the model takes them, which for a plain graph is without the dictionaries."""
    if heterogeneous:
        return dict(by_key)
    return {key: next(iter(by_type.values())) for key, by_type in by_key.items()}


def _as_one_data(data: Any) -> Any:
    from torch_geometric.data import Batch, Data, Dataset, HeteroData
    from torch_geometric.loader import DataLoader

    if isinstance(data, HeteroData) and not isinstance(data, Batch):
        return data.clone().detach().cpu()
    if isinstance(data, Data):
        return data.clone().detach().cpu()
    # A loader may shuffle, and a graph's id is its position.
    if isinstance(data, DataLoader):
        data = data.dataset
    graphs: list[Any] = []
    if isinstance(data, Dataset | Iterable) and not isinstance(data, Batch):
        for part in data:
            graphs += part.to_data_list() if isinstance(part, Batch) else [part]
    if len(graphs) == 1 and isinstance(graphs[0], Data | HeteroData):
        return _as_one_data(graphs[0])
    if not graphs or not all(isinstance(graph, Data) for graph in graphs):
        raise InputError(
            f"Give a PyG Data, one HeteroData, or a list or Dataset of Data, not this {type(data).__name__}."
        )
    return Batch.from_data_list(graphs).detach().cpu()


def _with_rows(store: Any, rows: int) -> dict[str, Tensor]:
    found = {}
    for key, value in store.to_dict().items():
        if isinstance(value, Tensor) and value.shape[:1] == (rows,) and key not in _NO_ARGUMENTS:
            found[key] = value
    return found
