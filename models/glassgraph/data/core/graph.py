"""The one graph type that every method trains on and explains."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from glassgraph.data.core.task import Classification, Regression, Task
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.schema import SPLITS, Chemistry, EdgeColumn, Reading, Split, Unit, figure


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A graph in canonical form, on the CPU. `glassgraph.load_graph` and `data.assemble` make one.

    What is predicted, a node or in a graph task a whole graph, is called an item. There are I of them.

    Attributes:
        ids: [N], the user's own node ids.
        x: [N, D] float32, in the columns' own units. D is 0 for a graph without features.
            It is in CSR layout if it came so and is large; `features.dense_rows` reads both.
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
        edge_x: [E, K] float32, the `edge_columns`. The last features of `x` are their totals at each node.
        missing: [2, M], the nodes and features whose cell was empty, and holds a stand-in.
        positive: the class to find, if one is rare or was named.
        smiles: [I] or empty: for molecules, what each was read from.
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
    edge_x: Tensor | None = None
    edge_columns: tuple[EdgeColumn, ...] = ()
    missing: Tensor | None = None
    positive: str | None = None
    smiles: tuple[str, ...] = ()
    chemistry: Chemistry | None = None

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
    def own_features(self) -> int:
        """How many features are the nodes' own, and no totals over their edges."""
        return len(self.features) - (1 + self.directed) * len(self.edge_columns)

    @cached_property
    def task(self) -> Task:
        """What is predicted. It is equal to its name, such as `"node-classification"`."""
        if self.y.is_floating_point():
            return Regression([self.target], self.membership)
        positive = None if self.positive is None else self.class_position(self.positive)
        return Classification(self.classes, self.membership, positive)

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
        return not self.x.values().any() if self.x.is_sparse_csr else bool((self.x == self.x[:1]).all())

    def dense_x(self, purpose: str) -> Tensor:
        """`x`, for the few things that cannot be done on sparse features."""
        if self.x.is_sparse_csr:
            raise InputError(f"{purpose} needs dense features, and those of {self.name} are large and sparse.")
        return self.x

    def position(self, item: str | int) -> int:
        """Where the node with this id (in a graph task, the graph) stands."""
        return self._found(item, self.positions, self.unit)

    def node_position(self, node: str | int) -> int:
        return self._found(node, self.node_positions, "node")

    def _found(self, item: str | int, among: dict[str, int], unit: Unit) -> int:
        wanted = str(item)
        if wanted not in among:
            raise NotFoundError(f"{self.name} has no {unit} with the id {wanted[:200]!r}. {choices(wanted, among)}")
        return among[wanted]

    def class_position(self, name: str) -> int:
        if name not in self.classes:
            raise InputError(f"{self.name} has no class {name[:200]!r}. {choices(name, self.classes)}")
        return self.classes.index(name)

    def label(self, item: int) -> str | None:
        """An item's known class or value, if it has one."""
        if not self.labelled.numpy()[item]:
            return None
        return self.classes[self.y.numpy()[item]] if self.classes else figure(float(self.y[item]))

    def display_name(self, item: int) -> str | None:
        return self.names[item] if self.names and self.membership is None else None

    def outcome(self, logits: Tensor) -> str:
        """The class or value that logits [C] predict."""
        return self.classes[int(logits.argmax())] if self.classes else figure(float(logits[0]))

    @cached_property
    def node_positions(self) -> dict[str, int]:
        return dict(zip(self.ids, range(self.num_nodes), strict=True))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the items, by id."""
        return self.node_positions if self.membership is None else {name: k for k, name in enumerate(self.graph_ids)}

    def unlabelled_like(self, other: "Graph") -> "Graph":
        """This graph's nodes and edges, with the task, classes and encoders of `other` and no label."""
        y = other.y.new_full((len(self.item_ids),), -1 if other.classes else torch.nan)
        shared = {name: getattr(other, name) for name in ("classes", "target", "positive", "reading")}
        return replace(self, y=y, split=torch.full_like(self.split, SPLITS.index("none")), **shared)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of ids, features, edges, labels and split, whatever files they came from."""
        digest = hashlib.sha256(json.dumps([self.ids, self.directed, self.x.shape]).encode())
        x = (self.x.crow_indices(), self.x.col_indices(), self.x.values()) if self.x.is_sparse_csr else (self.x,)
        for tensor in (*x, self.edge_index, self.y, self.split, self.membership, self.edge_x):
            if tensor is not None:
                digest.update(tensor.contiguous().numpy().reshape(-1).data)
        return digest.hexdigest()
