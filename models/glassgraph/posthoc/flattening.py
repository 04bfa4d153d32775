"""From the user's data to one flat Graph, and the tensors that a Graph has no place for."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple, final

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.assembly import assemble
from glassgraph.data.core.canonical import edge_keys
from glassgraph.data.core.features import as_scipy, from_scipy, settled
from glassgraph.data.core.splits import NONE, TEST, TRAIN, VAL
from glassgraph.errors import InputError
from glassgraph.posthoc.config import Layout, Level, NodeType
from glassgraph.posthoc.source import Source

# A node that is in several masks goes to the last of them.
_MASKS = {"test_mask": TEST, "val_mask": VAL, "train_mask": TRAIN}
_NO_SPLIT = (
    "The data has no test_mask, so all labelled items count as test items. "
    "If the model was trained on them, its scores here are too good."
)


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

    Args:
        source: The data.
        level: What the model predicts for.
        node_type: In a node task, the type of the nodes that it predicts for.

    Attributes:
        layout: Where each type lies.
        scored: [I], for each row of the model's output on the whole data, the position of its item.
    """

    def __init__(self, source: Source, level: Level, node_type: str) -> None:
        self.source = source
        self.level = level
        self.node_type = node_type
        self.layout = Layout(
            heterogeneous=source.heterogeneous,
            node_types=_node_types(source),
            edge_types=list(source.edges),
            link_type=source.link_type,
        )
        counts = [kind.count for kind in self.layout.node_types]
        self.starts = {name: sum(counts[:place]) for place, name in enumerate(source.nodes)}
        self.edge_index = torch.cat([self._flat(kind, store.edge_index) for kind, store in source.edges.items()], 1)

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

    def labels(self) -> Tensor | None:
        """Return [I], the labels of the rows of the model's output, if the data has any."""
        key = "edge_label" if self.level == "link" else "y"
        y = self._labelled_store().get(key)
        if y is None:
            return None
        y = torch.as_tensor(y, device="cpu")
        if y.numel() != len(self.scored):
            raise InputError(
                f"There must be one label for each {self.level}, and {key} has the shape {list(y.shape)}. "
                "To explain one of several targets, keep its column of the labels, and wrap a function that returns it."
            )
        return y.reshape(-1)

    def graph(self, name: str, num_classes: int, wording: Wording) -> Graph:
        """Return the Graph. With no classes, a number is predicted."""
        ids = self._ids()
        y, classes = self._targets(num_classes, wording.classes)
        split, warnings = self._split()
        is_set = self.level == "graph"
        if wording.names is not None and len(wording.names) != sum(kind.count for kind in self.layout.node_types):
            raise InputError(f"There are {len(wording.names):,} names. Give one for each node.")
        names = list(wording.names or ())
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
            membership=self.source.membership if is_set else None,
            graph_ids=[str(item) for item in range(self.num_items)] if is_set else (),
            names=names,
            # The verdict must be the model's own, so no threshold is chosen for a rare class.
            positive="",
        )
        # What a Graph itself warns of concerns training, which is over.
        return replace(graph, warnings=tuple(warnings))

    def tensors(self, wanted: set[str]) -> dict[str, Tensor]:
        """Return the edges as the data lists them, the links, and the `wanted` attributes other than `x`.

        The edges are sorted by their keys. Each attribute has one more row, for a node or an edge that is added later.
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
        by_owner = {f"node/{place}": source.node_attributes(kind) for place, kind in enumerate(source.nodes)}
        by_owner |= {f"edge/{place}": source.edge_attributes(kind) for place, kind in enumerate(source.edges)}
        for owner, attributes in by_owner.items():
            for key in sorted(wanted.intersection(attributes) - {"x"}):
                tensors[f"{owner}/{key}"] = _with_typical_row(attributes[key].to_dense())
        return tensors

    def _flat(self, edge_type: tuple[str, str, str], edge_index: Tensor) -> Tensor:
        offsets = [[self.starts[edge_type[0]]], [self.starts[edge_type[2]]]]
        return edge_index.as_subclass(Tensor).long() + torch.tensor(offsets, device="cpu")

    def _distinct_links(self) -> tuple[Tensor, Tensor]:
        """Return the distinct links [2, L], and which of them each column of `edge_label_index` is."""
        assert self.source.link_type is not None
        ends = self._flat(self.source.link_type, self._labelled_store().edge_label_index)
        if (ends[0] == ends[1]).any():
            raise InputError("edge_label_index joins a node to itself. Leave such links out.")
        distinct, places = ends.unique(dim=1, return_inverse=True)
        return distinct, places

    def _labelled_store(self) -> Any:
        return self.source.links if self.level == "link" else self.source.nodes[self.node_type]

    def _ids(self) -> list[str]:
        source = self.source
        if source.heterogeneous:
            ids = [f"{kind.name}:{row}" for kind in self.layout.node_types for row in range(kind.count)]
        elif source.num_graphs > 1:
            sizes = source.membership.bincount().tolist()
            ids = [f"{graph}:{row}" for graph, size in enumerate(sizes) for row in range(size)]
        else:
            ids = [str(row) for row in range(len(source.membership))]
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
        if len(blocks) == 1 and self.level != "link":
            return blocks[0]
        matrices = [as_scipy(x) if x.is_sparse_csr else csr_array(x.numpy()) for x in blocks]
        return from_scipy(block_diag([*matrices, csr_array((self.link_ends.shape[1], 0))], format="csr"))

    def _feature_names(self) -> list[str] | None:
        if not self.source.heterogeneous:
            return None
        kinds = self.layout.node_types
        return [f"{kind.name} feature {column}" for kind in kinds for column in range(prod(kind.shape))]

    def _targets(self, num_classes: int, named: list[str] | None) -> tuple[Tensor, list[str]]:
        """Return `y` and `classes` as a Graph holds them."""
        labels = self.labels()
        if named is not None and len(named) != num_classes:
            raise InputError(f"There are {len(named)} names of classes, and the model gives {num_classes} classes.")
        if not num_classes:
            y = torch.full((self.num_items,), torch.nan, device="cpu")
            return y if labels is None else y.index_put((self.scored,), labels.float()), []

        y = torch.full((self.num_items,), -1, device="cpu")
        if labels is not None:
            labels = labels.double().nan_to_num(nan=-1)
            if labels.max() >= num_classes or (labels != labels.round()).any():
                raise InputError(
                    f"The model gives {num_classes} classes, and the labels are not among 0 to {num_classes - 1}. "
                    'If it predicts a number, give output="numbers".'
                )
            y[self.scored] = labels.long()
        if named is None and self.level == "link" and num_classes == 2:
            named = ["no link", "link"]
        return y, named or [str(code) for code in range(num_classes)]

    def _split(self) -> tuple[Tensor, list[str]]:
        split = torch.full((self.num_items,), NONE, dtype=torch.int8, device="cpu")
        store = self._labelled_store()
        masks = {key: store[key] for key in _MASKS if key in store and len(store[key]) == len(self.scored)}
        if "test_mask" not in masks:
            split[self.scored] = TEST
        for key, mask in masks.items():
            # Of several splits, the first is taken.
            split[self.scored[mask.reshape(len(mask), -1)[:, 0].bool()]] = _MASKS[key]
        if masks or self.labels() is None:
            return split, []
        return split, [_NO_SPLIT]


def _node_types(source: Source) -> list[NodeType]:
    kinds = []
    first_feature = 0
    for name, store in source.nodes.items():
        x = store.get("x")
        kind = NodeType(name=name, count=store.num_nodes, first_feature=first_feature, shape=[0], dtype=None)
        if x is not None:
            kind.shape = list(x.shape[1:])
            kind.dtype = str(x.dtype).removeprefix("torch.")
        kinds.append(kind)
        first_feature += prod(kind.shape)
    return kinds


def _with_typical_row(values: Tensor) -> Tensor:
    """Append the median of `values` [n, ...], which is a value that the model has seen."""
    if not len(values):
        return values.new_zeros(1, *values.shape[1:])
    typical = values.double().median(0, keepdim=True).values
    return torch.cat([values, typical.to(values.dtype)])
