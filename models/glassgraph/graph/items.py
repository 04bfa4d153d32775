"""What gets a prediction: a graph's nodes, pairs of nodes, or the whole graphs of a set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, final

import numpy as np

from glassgraph.errors import InputError
from glassgraph.graph.arrays import as_tensor
from glassgraph.schema import Unit

if TYPE_CHECKING:
    from torch import Tensor


class Items(ABC):
    """The I things that a model predicts for, and the nodes that each is read from. `Graph.items` gives them.

    Code that depends on the kind of item asks here, so that a new kind is one more subclass.

    Args:
        ids: [I], the user's own.
        names: [I] or empty: what to call each.
    """

    noun: ClassVar[Unit]

    def __init__(self, ids: tuple[str, ...], names: tuple[str, ...] = ()) -> None:
        self.ids = ids
        self.names = names

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each item, by its id."""
        return dict(zip(self.ids, range(len(self)), strict=True))

    @property
    def are_nodes(self) -> bool:
        """Whether each item is one row of the Graph, as a node or a pair is."""
        return self.nodes is self

    @property
    def argument(self) -> str:
        """The argument that names an item in a question."""
        return "node" if self.are_nodes else self.noun

    def called(self, item: int) -> str:
        """Return what a sentence calls an item: its name, or else its id, as in "AC05244" and "node 17"."""
        name = (self.names and self.names[item]) or self.ids[item]
        return f"{self.noun} {name}" if name.isdecimal() else name

    @property
    @abstractmethod
    def nodes(self) -> Rows:
        """The graph's nodes, whether or not they are the items."""

    @abstractmethod
    def of_nodes(self, nodes: Tensor) -> Tensor:
        """Return the item that each of `nodes` [n] belongs to, as [n] on the same device."""

    @abstractmethod
    def nodes_of(self, item: int) -> range:
        """Return the positions of the nodes that one item is read from."""

    def among(self, nodes: list[int]) -> list[int]:
        """Return those of `nodes` that are items themselves, and so have a label and a prediction of their own."""
        return []

    def graph_id(self, item: int) -> str | None:
        """Return the id of an item's graph, if that is one of a set."""
        return None

    @abstractmethod
    def sum(self, values: Tensor) -> Tensor:
        """Add up the nodes' `values` [N, ...] within each item, which gives [I, ...]."""

    @abstractmethod
    def most_edges(self, targets: Tensor) -> int:
        """Return the most edges that one item could be read from, given the `targets` [e] of all edges."""

    @abstractmethod
    def completed(self, nodes: np.ndarray) -> np.ndarray:
        """Return the ascending `nodes` [n] with all others without which their items could not be cut out."""

    @abstractmethod
    def membership_among(self, nodes: Tensor) -> Tensor | None:
        """Return `Graph.membership` for the part that holds only the ascending `nodes` [n]."""

    @abstractmethod
    def check_edges(self, edge_index: np.ndarray) -> None:
        """Refuse edges [2, e] that cannot be among these items."""

    @abstractmethod
    def check_new_nodes(self, name: str) -> None:
        """Refuse new nodes, unless the graph of this `name` can take them."""


class Rows(Items):
    """Each row of `Graph.x` is an item."""

    @property
    def nodes(self) -> Rows:
        return self

    def of_nodes(self, nodes: Tensor) -> Tensor:
        return nodes

    def nodes_of(self, item: int) -> range:
        return range(item, item + 1)

    def among(self, nodes: list[int]) -> list[int]:
        return nodes

    def sum(self, values: Tensor) -> Tensor:
        return values

    def most_edges(self, targets: Tensor) -> int:
        return len(targets)

    def completed(self, nodes: np.ndarray) -> np.ndarray:
        return nodes

    def membership_among(self, nodes: Tensor) -> None:
        return None

    def check_edges(self, edge_index: np.ndarray) -> None:
        """Any two nodes can be linked."""

    def check_new_nodes(self, name: str) -> None:
        """A new node is a new item."""


@final
class Nodes(Rows):
    """Each node is an item."""

    noun = "node"


@final
class Edges(Rows):
    """Each row of a table of edges is an item, and is named by its ends. `data.pairs` has the network behind them."""

    noun = "edge"

    def called(self, item: int) -> str:
        return f"edge {self.ids[item]} ({self.names[item]})"


@final
class Links(Rows):
    """Each pair of nodes that may be linked is an item."""

    noun = "link"


@final
class Graphs(Items):
    """Each graph of a set is an item.

    Args:
        ids: [I], the graphs' own.
        membership: [N], ascending: the position of each node's graph.
        nodes: Those of all the graphs.
    """

    noun = "graph"

    def __init__(self, ids: tuple[str, ...], membership: np.ndarray, nodes: Rows) -> None:
        super().__init__(ids)
        self.membership = membership
        self._nodes = nodes

    @property
    def nodes(self) -> Rows:
        return self._nodes

    def of_nodes(self, nodes: Tensor) -> Tensor:
        return as_tensor(self.membership).to(nodes.device)[nodes]

    def nodes_of(self, item: int) -> range:
        first, end = self.membership.searchsorted([item, item + 1])
        return range(first, end)

    def graph_id(self, item: int) -> str:
        return self.ids[item]

    def sum(self, values: Tensor) -> Tensor:
        sums = values.new_zeros(len(self), *values.shape[1:])
        return sums.index_add(0, as_tensor(self.membership).to(values.device), values)

    def most_edges(self, targets: Tensor) -> int:
        return int(self.of_nodes(targets).bincount(minlength=1).max())

    def completed(self, nodes: np.ndarray) -> np.ndarray:
        items = np.unique(self.membership[nodes]).tolist()
        return np.array([node for item in items for node in self.nodes_of(item)], dtype=np.int64)

    def membership_among(self, nodes: Tensor) -> Tensor:
        positions: Tensor = as_tensor(self.membership)[nodes].unique_consecutive(return_inverse=True)[1]
        return positions

    def check_edges(self, edge_index: np.ndarray) -> None:
        source_graph, target_graph = self.membership[edge_index]
        if crossing := int((source_graph != target_graph).sum()):
            raise InputError(f"An edge cannot join nodes of different graphs, and {crossing:,} would.")

    def check_new_nodes(self, name: str) -> None:
        raise InputError(
            f"{name} is a set of graphs, so it takes no new nodes. Its models explain whole graphs: give a table with "
            "a column `smiles`, or a set in TU layout."
        )


def items_of(nodes: Rows, graph_ids: tuple[str, ...], membership: np.ndarray | None) -> Items:
    """Return what gets a prediction in a Graph with these fields."""
    return nodes if membership is None else Graphs(graph_ids, membership, nodes)


ROWS: dict[str, type[Rows]] = {kind.noun: kind for kind in (Nodes, Edges, Links)}
"""By their nouns."""
