"""What gets a prediction: a graph's nodes, or the whole graphs of a set."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, final

from torch import Tensor

from glassgraph.schema import Unit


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
        return self.noun == "node"

    @abstractmethod
    def of_nodes(self, nodes: Tensor) -> Tensor:
        """Return the item that each of `nodes` [n] belongs to, as [n] on the same device."""

    @abstractmethod
    def nodes_of(self, item: int) -> range:
        """Return the positions of the nodes that one item is read from."""

    @abstractmethod
    def sum(self, values: Tensor) -> Tensor:
        """Add up the nodes' `values` [N, ...] within each item, which gives [I, ...]."""


@final
class Nodes(Items):
    """Each node is an item."""

    noun = "node"

    def of_nodes(self, nodes: Tensor) -> Tensor:
        return nodes

    def nodes_of(self, item: int) -> range:
        return range(item, item + 1)

    def sum(self, values: Tensor) -> Tensor:
        return values


@final
class Graphs(Items):
    """Each graph of a set is an item.

    Args:
        ids: [I], the graphs' own.
        membership: [N], ascending: the position of each node's graph.
    """

    noun = "graph"

    def __init__(self, ids: tuple[str, ...], membership: Tensor) -> None:
        super().__init__(ids)
        self.membership = membership

    def of_nodes(self, nodes: Tensor) -> Tensor:
        return self.membership.to(nodes.device)[nodes]

    def nodes_of(self, item: int) -> range:
        first, end = self.membership.numpy().searchsorted([item, item + 1])
        return range(first, end)

    def sum(self, values: Tensor) -> Tensor:
        sums = values.new_zeros(len(self), *values.shape[1:])
        return sums.index_add(0, self.membership.to(values.device), values)
