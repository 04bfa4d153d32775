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
from glassgraph.graph.assembly import assemble
from glassgraph.graph.canonical import edge_keys
from glassgraph.graph.features import as_scipy, from_scipy, settled
from glassgraph.graph.splits import NONE
from glassgraph.methods.wrapped.config import Level
from glassgraph.methods.wrapped.labels import Labels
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
    """Lays the data out flat: the nodes type by type, and then a node for each link that the model scores.

    If whole graphs are predicted, the nodes are then put in the order of their graphs.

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
        self.order = membership.argsort(stable=True) if level == "graph" else torch.arange(sum(counts), device="cpu")
        self.membership = membership[self.order]
        self.edge_index = torch.cat([self._flat(kind, store.edge_index) for kind, store in source.edges.items()], 1)
        if not self.edge_index.numel():
            raise InputError("The data has no edges, so there are none to explain the model by.")

        self.link_ends = self.edge_index[:, :0]
        self.num_items = sum(counts)
        if level == "link":
            self.link_ends, places = self._distinct_links()
            self.scored = self.num_items + places
            self.num_items += self.link_ends.shape[1]
        elif level == "graph":
            self.num_items = source.num_graphs
            self.scored = torch.arange(self.num_items, device="cpu")
        else:
            self.scored = self.starts[node_type] + torch.arange(source.nodes[node_type].num_nodes, device="cpu")

    def graph(self, name: str, labels: Labels, num_classes: int, wording: Wording) -> Graph:
        """Return the Graph. With no classes, a number is predicted."""
        ids = self._ids()
        targets, classes = labels.targets(num_classes, wording.classes)
        y = targets.new_full((self.num_items,), -1 if num_classes else torch.nan).index_put((self.scored,), targets)
        split = labels.split.new_full((self.num_items,), NONE).index_put((self.scored,), labels.split)
        is_set = self.level == "graph"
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
            membership=self.membership if is_set else None,
            graph_ids=[str(item) for item in range(self.num_items)] if is_set else (),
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
        if source.heterogeneous and self.level == "graph":
            tensors["node_order"] = self.order
        owners: dict[Any, str] = {kind: f"node/{place}" for place, kind in enumerate(source.nodes)}
        owners |= {kind: f"edge/{place}" for place, kind in enumerate(source.edges)}
        attributes = source.attributes()
        if self.level != "graph" and source.num_graphs > 1:
            attributes["batch"] = source.membership
        for key in sorted(wanted.intersection(attributes)):
            for owner, value in attributes[key].items():
                if key == "x" and (value.layout != torch.strided or torch.equal(value.float().to(value.dtype), value)):
                    continue
                value = value.to_dense()
                if owner is not None:
                    tensors[f"{owners[owner]}/{key}"] = _with_typical_row(value)
                elif self.level == "graph":
                    by_graph = torch.atleast_1d(value).unflatten(0, (source.num_graphs, -1))
                    tensors[f"graph/{key}"] = _with_typical_row(by_graph)
                else:
                    tensors[f"constant/{key}"] = value
        return tensors

    def _flat(self, edge_type: tuple[str, str, str], edge_index: Tensor) -> Tensor:
        offsets = [[self.starts[edge_type[0]]], [self.starts[edge_type[2]]]]
        return self.order.argsort()[edge_index.as_subclass(Tensor).long() + torch.tensor(offsets, device="cpu")]

    def _distinct_links(self) -> tuple[Tensor, Tensor]:
        """Return the distinct links [2, L], and which of them each column of `edge_label_index` is."""
        assert self.layout.link_type is not None
        assert self.source.links is not None
        ends = self._flat(self.layout.link_type, self.source.links.edge_label_index)
        if (ends[0] == ends[1]).any():
            raise InputError("edge_label_index joins a node to itself. Leave such links out.")
        distinct, places = ends.unique(dim=1, return_inverse=True)
        return distinct, places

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
        blocks = []
        for kind in self.layout.node_types:
            x = self.source.nodes[kind.name].get("x")
            if x is None:
                x = torch.zeros(kind.count, 0, device="cpu")
            x = settled(x)
            if not x.is_sparse_csr:
                x = x.reshape(kind.count, prod(kind.shape)).float()
                if not x.isfinite().all():
                    raise InputError("x holds NaN or infinity. Fill those cells as the model expects them.")
            blocks.append(x)
        if not self.source.heterogeneous and self.level != "link":
            return blocks[0]
        matrices = [as_scipy(x) if x.is_sparse_csr else csr_array(x.numpy()) for x in blocks]
        joined = block_diag([*matrices, csr_array((self.link_ends.shape[1], 0))], format="csr")
        return from_scipy(joined[self.order.numpy()] if self.level == "graph" else joined)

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
