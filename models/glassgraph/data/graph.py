"""The one graph type that every method trains on and explains."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.schema import SPLITS, Reading, Split, Task, Unit, figure


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph in canonical form, on the CPU. `glassgraph.load_graph` and `data.assemble` make one.

    What is predicted, a node or in a graph task a whole graph, is called an item. There are I of them.

    Attributes:
        ids: [N], the user's own node ids.
        x: [N, D] float32, in the columns' own units. D is 0 for a graph without features.
        edge_index: [2, E], sources then targets, sorted by target and then source. It has no self-loop and
            no duplicate; an undirected edge stands in both directions.
        y: [I], the position of each item's class (-1 if unlabelled), or a float32 target (NaN if unlabelled).
        split: [I] int8, a position in `SPLITS`.
        edge_truth: [E] bool, the edges that a right explanation would use. Used for scoring only.
        membership: [N], ascending; in a graph task, the position of each node's graph in `graph_ids`.
        names: [N] or empty: what to call each node, such as an atom's element.
        catalogue: the name of the public data set that this is, which checkpoints then need not carry.
        fold: which of that data set's splits this is.
        reading: for a user's tables, the columns' roles and their encoders.
    """

    name: str
    ids: tuple[str, ...]
    x: Tensor
    edge_index: Tensor
    y: Tensor
    split: Tensor
    classes: tuple[str, ...]
    features: tuple[str, ...]
    directed: bool
    target: str = "label"
    edge_truth: Tensor | None = None
    membership: Tensor | None = None
    graph_ids: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    catalogue: str | None = None
    fold: int = 0
    reading: Reading | None = None
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"Graph({self.name!r}, nodes={self.num_nodes}, directed_edges={self.num_edges}, "
            f"features={len(self.features)}, classes={len(self.classes)}, task={self.task!r})"
        )

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """Directed edges: an undirected one counts twice."""
        return self.edge_index.shape[1]

    @property
    def task(self) -> Task:
        if self.membership is not None:
            return "graph-classification"
        return "node-regression" if self.y.is_floating_point() else "node-classification"

    @property
    def unit(self) -> Unit:
        return "node" if self.membership is None else "graph"

    @property
    def item_ids(self) -> tuple[str, ...]:
        return self.ids if self.membership is None else self.graph_ids

    @cached_property
    def labelled(self) -> Tensor:
        """[I] bool."""
        return ~self.y.isnan() if self.y.is_floating_point() else self.y >= 0

    def rows(self, split: Split) -> Tensor:
        """The positions of a split's labelled items."""
        return ((self.split == SPLITS.index(split)) & self.labelled).nonzero().squeeze(1)

    @cached_property
    def degree(self) -> Tensor:
        """[N, 1], or for a directed graph [N, 2]: edges in, then out."""
        source, target = self.edge_index
        ends = [target, source] if self.directed else [target]
        return torch.stack([end.bincount(minlength=self.num_nodes) for end in ends], dim=1)

    @cached_property
    def featureless(self) -> bool:
        """True if no column tells two nodes apart."""
        return bool((self.x == self.x[:1]).all())

    def position(self, item: str | int) -> int:
        """Where the node with this id (in a graph task, the graph) stands."""
        wanted = str(item)
        if wanted not in self._positions:
            raise NotFoundError(
                f"{self.name} has no {self.unit} with the id {wanted[:200]!r}. {choices(wanted, self.item_ids)}"
            )
        return self._positions[wanted]

    def class_position(self, name: str) -> int:
        if name not in self.classes:
            raise InputError(f"{self.name} has no class {name[:200]!r}. {choices(name, self.classes)}")
        return self.classes.index(name)

    def label(self, item: int) -> str | None:
        """An item's known class or value, if it has one."""
        if not self.labelled[item]:
            return None
        return self.classes[int(self.y[item])] if self.classes else figure(float(self.y[item]))

    def display_name(self, item: int) -> str | None:
        return self.names[item] if self.names and self.membership is None else None

    def outcome(self, logits: Tensor) -> str:
        """The class or value that logits [C] predict."""
        return self.classes[int(logits.argmax())] if self.classes else figure(float(logits[0]))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.item_ids)}

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of ids, features, edges, labels and split, whatever files they came from."""
        digest = hashlib.sha256(json.dumps([self.ids, self.directed, self.x.shape]).encode())
        for tensor in (self.x, self.edge_index, self.y, self.split, self.membership):
            if tensor is not None:
                digest.update(tensor.contiguous().numpy().reshape(-1).data)
        return digest.hexdigest()
