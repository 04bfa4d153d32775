"""The one graph type that every method trains on and explains."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.graph.arrays import Arrays, TensorField, as_tensor
from glassgraph.graph.features import column_moments, column_range
from glassgraph.graph.items import ROWS, Items, items_of
from glassgraph.graph.task import Classification, Regression, Task
from glassgraph.schema import SPLITS, Chemistry, EdgeColumn, Forecast, Pairing, Reading, Split, Unit

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Graph:
    """A graph in canonical form, on the CPU. `glassgraph.load_graph` makes one.

    It has N nodes with D features, and E directed edges. What gets a prediction, a node or in a set of graphs a
    whole graph, is called an *item*, and there are I of them. Its tensors may be given as NumPy arrays too.

    Attributes:
        ids: [N], the user's own node ids.
        x: [N, D] float32, in the columns' own units. D is 0 for a graph without features. It is in CSR layout if it
            came so and is large; `features.dense_rows` reads both layouts.
        edge_index: [2, E], sources then targets, sorted by target and then source. It has no self-loop and no
            duplicate, and an undirected edge stands in both directions.
        y: [I], the position of each item's class (-1 if unlabelled), or a float32 target (NaN if unlabelled).
        split: [I] int8, a position in `SPLITS`.
        classes: The names of the classes. It is empty for a numeric target.
        features: [D], the names of the features.
        target: The name of what is predicted.
        edge_truth: [E] bool, the edges that a right explanation would use. It is used for scoring only.
        membership: [N], ascending. In a set of graphs, the position of each node's graph in `graph_ids`.
        names: [N] or empty: what to call each node, such as an atom's element.
        catalogue: The name of the public data set that this is, which checkpoints then need not carry.
        fold: Which of that data set's splits this is.
        reading: For a user's tables, the columns' roles and their encoders.
        warnings: What was repaired or left out when the graph was read.
        edge_x: [E, K] float32, the `edge_columns`. The last features of `x` are their totals at each node.
        missing: [2, M], the nodes and features whose cell was empty, and holds a stand-in.
        positive: The class to find, if one is rare or was named.
        smiles: [I] or empty: for molecules, what each was read from.
        unknown_categories: For a later snapshot: by column, how often each value occurs that training did not know.
        unreadable_rows: How many rows were left out since they hold no molecule that can be read.
        source_tables: For a database or for pairs, the tables as the bytes of Parquet files, each [bytes] uint8.
        carried: By column, [I] texts that are stored and shown with the items. No model reads them.
        held_out_x: [I, D]. For links, `x` as it is without the links that the item's part is tested on. See `held_out`.
        cut_degree: For a part of a graph, the edges of each node that lead out of the part, in the shape of `degree`.
        origin: For a part or an edited copy of a graph, that graph.
    """

    name: str
    ids: tuple[str, ...]
    x: TensorField[Tensor] = TensorField()
    edge_index: TensorField[Tensor] = TensorField()
    y: TensorField[Tensor] = TensorField()
    split: TensorField[Tensor] = TensorField()
    classes: tuple[str, ...]
    features: tuple[str, ...]
    directed: bool
    target: str = "label"
    edge_truth: TensorField[Tensor | None] = TensorField(optional=True)
    membership: TensorField[Tensor | None] = TensorField(optional=True)
    graph_ids: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    catalogue: str | None = None
    fold: int = 0
    reading: Reading | None = None
    warnings: tuple[str, ...] = ()
    edge_x: TensorField[Tensor | None] = TensorField(optional=True)
    edge_columns: tuple[EdgeColumn, ...] = ()
    missing: TensorField[Tensor | None] = TensorField(optional=True)
    positive: str | None = None
    smiles: tuple[str, ...] = ()
    chemistry: Chemistry | None = None
    unknown_categories: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    unreadable_rows: int = 0
    source_tables: tuple[np.ndarray, ...] = ()
    carried: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    held_out_x: TensorField[Tensor | None] = TensorField(optional=True)
    cut_degree: Tensor | None = None
    origin: Graph | None = None

    def __repr__(self) -> str:
        sizes = f"nodes={self.num_nodes}, directed_edges={self.num_edges}"
        if network := self.pairing:
            sizes = f"pairs={self.num_nodes}, nodes={network.nodes}, edges={network.edges}"
        return (
            f"Graph({self.name!r}, {sizes}, "
            f"features={len(self.features)}, classes={len(self.classes)}, task={self.task!r})"
        )

    @property
    def arrays(self) -> Arrays:
        """Its tensors as NumPy arrays, which need no torch."""
        return Arrays(vars(self))

    def replace(self, **changes: Any) -> Graph:
        """Return a copy with other values in some fields. Unlike `dataclasses.replace`, this makes no tensor."""
        return Graph(**{own.name: vars(self)[own.name] for own in fields(self)} | changes)

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of all the data that can change an answer, whatever files it came from.

        It leaves out the name of the label's column, and the letter case of the features' names.
        """
        encoders = [*self.reading.encoders, *self.reading.edge_encoders] if self.reading else []
        described = {
            "tensors": self.tensor_hash,
            "columns": [[name.casefold() for name in self.features], self.classes],
            "dates count from": [encoder.origin for encoder in encoders if encoder.origin],
            "texts": [self.graph_ids, self.names, self.smiles, self.carried],
            "not read": [self.unknown_categories, self.unreadable_rows],
        }
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        truth = np.zeros(0, dtype=bool) if self.edge_truth is None else self.edge_truth.numpy()
        for array in (self.missing_keys, truth, *self.source_tables):
            digest.update(hashlib.sha256(np.ascontiguousarray(array).data).digest())
        return digest.hexdigest()

    def known_as(self, fingerprint: str) -> Graph:
        """Return this graph under the fingerprint that it was stored with. A changed copy gets one of its own."""
        named = copy(self)
        vars(named)["fingerprint"] = fingerprint
        return named

    @cached_property
    def tensor_hash(self) -> str:
        """A SHA-256 of ids, features, edges, labels and split, by which a published data set is recognised."""
        digest = hashlib.sha256(json.dumps([self.ids, self.directed, self.x.shape]).encode())
        features = [self.x]
        if self.x.is_sparse_csr:
            features = [self.x.crow_indices(), self.x.col_indices(), self.x.values()]
        for tensor in (*features, self.edge_index, self.y, self.split, self.membership, self.edge_x, self.held_out_x):
            if tensor is not None:
                digest.update(tensor.contiguous().numpy().reshape(-1).data)
        return digest.hexdigest()

    @property
    def stored(self) -> Graph:
        """The graph that this one was cut or edited from, or else itself. Whole-graph statistics come from there."""
        return self.origin or self

    @cached_property
    def held_out(self) -> Graph:
        """The graph to train and score on. It is this one, unless `x` was worked out from what the labels tell."""
        if self.held_out_x is None or self.origin is not None:
            return self
        return self.replace(x=self.held_out_x, held_out_x=None).known_as(self.fingerprint)

    # Nodes and edges

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """The number of directed edges, in which an undirected one counts twice."""
        return int(vars(self)["edge_index"].shape[1])

    @cached_property
    def degree(self) -> Tensor:
        """[N, 1]; or for a directed graph [N, 2], the edges in and then the edges out.

        In a part of a graph, it is the degree in the whole.
        """
        source, target = self.arrays.edge_index
        ends = [target, source] if self.directed else [target]
        degree = as_tensor(np.stack([np.bincount(end, minlength=self.num_nodes) for end in ends], axis=1))
        if self.cut_degree is not None:
            degree[: len(self.cut_degree)] += self.cut_degree
        return degree

    @cached_property
    def edges_by_source(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges' positions [E] in the order of their sources, and where each node's begin in that order [N + 1]."""
        source = self.edge_index[0].numpy()
        starts = np.append(0, np.bincount(source, minlength=self.num_nodes).cumsum())
        return np.argsort(source, kind="stable"), starts

    @property
    def node_positions(self) -> dict[str, int]:
        """The position of each node, by its id."""
        return self.items.nodes.positions

    def node_position(self, node: str | int) -> int:
        """Return the position of the node with this id, or raise NotFoundError with similar ids."""
        return self._look_up(node, self.node_positions, self.items.nodes.noun)

    # Features

    @property
    def own_features(self) -> int:
        """How many features are the nodes' own columns. The rest are totals over their edges."""
        sides = 2 if self.directed else 1
        return len(self.features) - sides * len(self.edge_columns)

    @cached_property
    def featureless(self) -> bool:
        """Whether no feature tells two nodes apart. For a part, that is said of the whole."""
        if self.origin is not None:
            return self.origin.featureless
        if self.x.is_sparse_csr:
            return not self.x.values().any()
        return bool((self.x == self.x[:1]).all())

    @cached_property
    def word_features(self) -> Tensor:
        """[D] bool: the features that are words of a text column. Each is 1 where the word occurs, and else 0."""
        encoders = self.reading.encoders if self.reading else []
        is_word = [encoder.kind == "text" for encoder in encoders for _ in encoder.features]
        is_word += [False] * (len(self.features) - len(is_word))
        return as_tensor(np.array(is_word, dtype=bool))

    def dense_x(self, purpose: str) -> Tensor:
        """Return `x` for one of the few things that need dense features, or refuse by naming that `purpose`."""
        if self.x.is_sparse_csr:
            raise InputError(f"{purpose} needs dense features, and those of {self.name} are large and sparse.")
        return self.x

    @cached_property
    def value_range(self) -> tuple[Tensor, Tensor]:
        """The lowest and the highest value of each own feature, as two of [own_features]."""
        lowest, highest = column_range(self.x)
        return lowest[: self.own_features], highest[: self.own_features]

    @cached_property
    def value_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each own feature, as two of [own_features]."""
        mean, deviation = column_moments(self.x)
        return mean[: self.own_features], deviation[: self.own_features]

    @cached_property
    def missing_keys(self) -> np.ndarray:
        """[M], ascending: `node * D + feature` for each cell that is `missing`."""
        if self.missing is None:
            return np.zeros(0, dtype=np.int64)
        nodes, features = self.missing.numpy()
        return np.sort(nodes * len(self.features) + features)

    # Items and their labels

    @cached_property
    def items(self) -> Items:
        """What gets a prediction."""
        rows = ROWS[self.pairing.kind if self.pairing else "node"](self.ids, self.names)
        return items_of(rows, self.graph_ids, self.arrays.membership)

    @property
    def pairing(self) -> Pairing | None:
        """The network behind the items, if those are pairs of nodes. Each is then a row, and no edge joins them."""
        return self.reading.pairs if self.reading else None

    @cached_property
    def task(self) -> Task:
        """What is predicted. It is equal to its name, such as `"node-classification"`."""
        if self.arrays.y.dtype.kind == "f":
            return Regression([self.target], self.items.noun)
        positive = None if self.positive is None else self.class_position(self.positive)
        return Classification(self.classes, self.items.noun, positive)

    @property
    def forecast(self) -> Forecast | None:
        """The question about the future, if it was read for one. Its labelled items are then of past cut-offs."""
        return self.reading.forecast if self.reading else None

    @property
    def unit(self) -> Unit:
        """The word for an item."""
        return self.task.unit

    @property
    def item_ids(self) -> tuple[str, ...]:
        """[I]."""
        return self.items.ids

    @property
    def positions(self) -> dict[str, int]:
        """The position of each item, by its id."""
        return self.items.positions

    def position(self, item: str | int) -> int:
        """Return the position of the item with this id, or raise NotFoundError with similar ids."""
        return self._look_up(item, self.positions, self.unit)

    def display_name(self, item: int) -> str | None:
        """Return what to call an item, if the data says."""
        names = self.items.names
        return names[item] if names else None

    @cached_property
    def labelled(self) -> Tensor:
        """[I] bool."""
        return as_tensor(self.arrays.labelled)

    def rows(self, split: Split) -> Tensor:
        """Return the positions of a split's labelled items."""
        return as_tensor(self.arrays.rows(split))

    def label(self, item: int) -> str | None:
        """Return an item's known class or value as text, if it has one."""
        if not self.labelled.numpy()[item]:
            return None
        return self.task.label_text(self.y.numpy()[item])

    def class_position(self, name: str) -> int:
        if name not in self.classes:
            raise InputError(f"{self.name} has no class {name[:200]!r}. {choices(name, self.classes)}")
        return self.classes.index(name)

    def unlabelled_like(self, other: Graph) -> Graph:
        """Return this graph's nodes and edges with the task, classes and encoders of `other`, and no label."""
        return self.replace(
            y=np.full_like(self.arrays.y, other.task.missing_label, other.arrays.y.dtype),
            split=np.full_like(self.arrays.split, SPLITS.index("none")),
            classes=other.classes,
            target=other.target,
            positive=other.positive,
            reading=other.reading,
        )

    def _look_up(self, item: str | int, positions: dict[str, int], unit: Unit) -> int:
        wanted = str(item)
        if wanted not in positions and self.forecast:
            text = f"There is no answer for {wanted[:200]!r}. {self.forecast.answers_words}"
            raise NotFoundError(f"{text} {choices(wanted, positions)}")
        if wanted not in positions:
            raise NotFoundError(f"{self.name} has no {unit} with the id {wanted[:200]!r}. {choices(wanted, positions)}")
        return positions[wanted]
