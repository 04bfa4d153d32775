"""From the user's data to one flat Graph, and the tensors that a Graph has no place for."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple, final

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.graph import Graph
from glassgraph.graph.arrays import as_array
from glassgraph.graph.assembly import assemble
from glassgraph.graph.canonical import edge_keys
from glassgraph.graph.features import from_scipy
from glassgraph.graph.splits import NONE
from glassgraph.methods.wrapped.labels import Labels
from glassgraph.methods.wrapped.levels import Level
from glassgraph.methods.wrapped.source import Source


class Wording(NamedTuple):
    """What the user calls things. Each is as in `glassgraph.wrap`."""

    classes: list[str] | None
    features: list[str] | None
    names: list[str] | None

    @classmethod
    def of(cls, *given: Iterable[Any] | None) -> "Wording":
        """Take the three as lists, arrays or columns of a table."""
        return cls(*(None if words is None else [str(word) for word in words] for words in given))


@final
class Flattener:
    """Lays the data out flat: the nodes graph by graph and type by type, and then one for each link that is scored.

    Args:
        source: The data.
        level: What the model predicts for.
        node_type: In a node task, the type of the nodes that it predicts for.

    Attributes:
        scored: [I], for each row of the model's output on the whole data, the position of its item.
    """

    def __init__(self, source: Source, level: Level, node_type: str) -> None:
        self.source = source
        self.level = level
        self.layout = source.layout
        counts = [kind.count for kind in self.layout.node_types]
        self.starts = {name: sum(counts[:place]) for place, name in enumerate(source.nodes)}
        membership = torch.cat([*source.membership.values()])
        self.membership, self.order = membership.sort(stable=True)
        self.edge_index = torch.cat([self._flat(kind, store.edge_index) for kind, store in source.edges.items()], 1)
        if not self.edge_index.numel():
            raise InputError("The data has no edges, so there are none to explain the model by.")

        links = self._flat(self.layout.link_type or self.layout.edge_types[0], source.link_index)
        if (links[0] == links[1]).any():
            raise InputError("edge_label_index joins a node to itself. Leave such links out.")
        self.link_ends, places = links.unique(dim=1, return_inverse=True)
        nodes = self.order.argsort()[self.starts[node_type] :][: source.nodes[node_type].num_nodes]
        self.scored = level.items_of_rows(nodes, len(self.order) + places, self.membership.unique())
        link_nodes = len(self.order) + torch.arange(self.link_ends.shape[1], device="cpu")
        self.order_with_links = torch.cat([self.order, link_nodes])

    def graph(self, name: str, labels: Labels, num_classes: int, wording: Wording) -> Graph:
        """Return the Graph. With no classes, a number is predicted."""
        ids = self._ids()
        grouping = self.level.grouping(self.membership, self.source.num_graphs)
        num_items = len(grouping.get("graph_ids", ids))
        targets, classes = labels.targets(num_classes, wording.classes)
        y = targets.new_full((num_items,), -1 if num_classes else torch.nan).index_put((self.scored,), targets)
        split = labels.split.new_full((num_items,), NONE).index_put((self.scored,), labels.split)
        if wording.names is not None and len(wording.names) != sum(kind.count for kind in self.layout.node_types):
            raise InputError(f"There are {len(wording.names):,} names. Give one for each node.")
        names = [wording.names[node] for node in self.order.tolist()] if wording.names else []
        if names:
            names += [" → ".join(names[end] for end in ends) for ends in self.link_ends.T.tolist()]

        # The model gets its self-loops and repeated edges all the same, so the Graph need not warn of them.
        _, first_of_each = np.unique(edge_keys(self.edge_index.numpy()), return_index=True)
        distinct = torch.from_numpy(first_of_each)
        distinct = distinct[self.edge_index[0, distinct] != self.edge_index[1, distinct]]
        truth = None if self.source.heterogeneous else self.source.data.get("edge_mask")
        graph = assemble(
            name,
            ids,
            self.edge_index[:, distinct],
            x=self._x(),
            y=y,
            split=split,
            classes=classes,
            features=wording.features or self._feature_names(),
            target="label" if num_classes else "value",
            edge_truth=None if truth is None else truth[distinct] > 0,
            **grouping,
            names=names,
            # The verdict must be the model's own, so no threshold is chosen for a rare class.
            positive="",
        )
        # What a Graph itself warns of concerns training, which is over.
        return replace(graph, warnings=tuple(labels.warnings))

    def tensors(self, wanted: set[str]) -> dict[str, Tensor]:
        """Return the edges as the data lists them, the links, and the `wanted` attributes.

        The edges are sorted by their keys. Each attribute has one more row, for a node, an edge or a graph that is
        added later. `x` is in the Graph, and is here too only where float32 would round it.
        """
        source = self.source
        sizes = torch.tensor([store.edge_index.shape[1] for store in source.edges.values()], device="cpu")
        keys = torch.from_numpy(edge_keys(self.edge_index.numpy()))
        order = keys.argsort(stable=True)
        tensors = {
            "edge_keys": keys[order],
            "edge_types": torch.repeat_interleave(sizes)[order],
            "edge_rows": torch.cat([torch.arange(size, device="cpu") for size in sizes.tolist()])[order],
            "link_ends": self.link_ends,
        }
        if source.heterogeneous and source.num_graphs > 1:
            tensors["node_order"] = self.order_with_links
        owners: dict[Any, str] = {kind: f"node/{place}" for place, kind in enumerate(source.nodes)}
        owners |= {kind: f"edge/{place}" for place, kind in enumerate(source.edges)}
        attributes = self.level.attributes(source)
        for key in sorted(wanted.intersection(attributes)):
            for owner, value in attributes[key].items():
                if key == "x" and (value.layout != torch.strided or torch.equal(value.float().to(value.dtype), value)):
                    continue
                value = value.to_dense()
                if owner is None:
                    place, value = self.level.graph_attribute(value, source.num_graphs)
                else:
                    place = owners[owner]
                tensors[f"{place}/{key}"] = value if place == "constant" else _with_typical_row(value)
        return tensors

    def _flat(self, edge_type: tuple[str, str, str], edge_index: Tensor) -> Tensor:
        offsets = [[self.starts[edge_type[0]]], [self.starts[edge_type[2]]]]
        return self.order.argsort()[edge_index.as_subclass(Tensor).long() + torch.tensor(offsets, device="cpu")]

    def _ids(self) -> list[str]:
        source = self.source
        ids = []
        for name, membership in source.membership.items():
            kind = f"{name}:" if source.heterogeneous else ""
            for graph, size in enumerate(membership.bincount().tolist()):
                prefix = f"{graph}:{kind}" if source.num_graphs > 1 else kind
                ids += [f"{prefix}{row}" for row in range(size)]
        ids = [ids[node] for node in self.order.tolist()]
        return ids + [f"{ids[start]}->{ids[end]}" for start, end in self.link_ends.T.tolist()]

    def _x(self) -> Tensor:
        """Return [N, D], in which each type of node has columns of its own."""
        blocks: list[Tensor] = []
        for kind in self.layout.node_types:
            x = self.source.nodes[kind.name].get("x")
            if x is None:
                x = torch.zeros(kind.count, 0, device="cpu")
            if x.layout != torch.strided:
                x = from_scipy(as_array(x))
            if not x.is_sparse_csr:
                x = x.reshape(kind.count, prod(kind.shape)).float()
                if not x.isfinite().all():
                    raise InputError("x holds NaN or infinity. Fill those cells as the model expects them.")
            blocks.append(x)
        if not self.source.heterogeneous and not self.link_ends.numel():
            return blocks[0]
        matrices = [csr_array(as_array(x)) for x in blocks]
        joined = block_diag([*matrices, csr_array((self.link_ends.shape[1], 0))], format="csr")
        return from_scipy(joined[self.order_with_links.numpy()])

    def _feature_names(self) -> list[str] | None:
        if not self.source.heterogeneous:
            return None
        kinds = self.layout.node_types
        return [f"{kind.name} feature {column}" for kind in kinds for column in range(prod(kind.shape))]


def _with_typical_row(values: Tensor) -> Tensor:
    """Append the median of `values` [n, ...], which is a value that the model has seen."""
    if not len(values):
        return values.new_zeros(1, *values.shape[1:])
    typical = values.double().median(0, keepdim=True).values
    return torch.cat([values, typical.to(values.dtype)])
