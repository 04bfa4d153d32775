"""Numbers that can be read of an item. A condition of a pattern says that one of them reaches a bound.

An upper bound is a lower one on the negative, so a measure has a sign. NaN reaches no bound.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, final

import numpy as np

from glassgraph.analysis.patterns.columns import ANY, Column, number_bound
from glassgraph.analysis.patterns.scene import Scene, Side, Values, highest
from glassgraph.data.tables.relations import relation
from glassgraph.graph import Graph
from glassgraph.schema import Sketch, SketchNode

_MOST_DRAWN = 3


class Measure(ABC):
    @abstractmethod
    def read(self, scene: Scene) -> Values:
        """Return [n], a number for each of the scene's items."""

    @abstractmethod
    def words(self, scene: Scene, bound: float) -> str:
        """Say that the measure reaches a bound, as a clause."""

    def sketch(self, scene: Scene, bound: float) -> Sketch | None:
        """Return the nodes or atoms to draw. Without any, the condition is drawn as a range of values."""
        return None

    @property
    def is_falling(self) -> bool:
        """Whether its bounds are upper ones."""
        return getattr(self, "sign", 1) < 0

    @property
    def appeal(self) -> float:
        """How much more a rule may miss for the sake of having this measure, if over 1, or must gain, if under."""
        return 1

    @property
    def form(self) -> Hashable:
        """Measures of the same form have the same drawing but for its captions. None if there are no such others."""
        return None


@final
@dataclass(frozen=True)
class Own(Measure):
    """A column of the item itself. Of an item of several nodes: how many have a flag, or their highest number."""

    column: Column
    sign: int = 1

    def read(self, scene: Scene) -> Values:
        values = self.sign * self.column.read(scene, scene.nodes)
        if scene.has_single_nodes:
            return values
        if self.column.is_flag:
            return np.bincount(scene.item_row, np.nan_to_num(values), len(scene.items)).astype(np.float64)
        return highest(values, scene.item_row, len(scene.items))

    def words(self, scene: Scene, bound: float) -> str:
        if scene.has_single_nodes:
            if had := self.column.had(self.sign, bound):
                return f"it has {had}"
            return f"{self.column.title} {self.column.bounded(scene.graph, self.sign, bound)}"
        if self.column.is_flag:
            return f"it has {_nodes(scene.graph, self.sign * bound, self.sign, self.column)}"
        return f"it has {_nodes(scene.graph, 1, 1, self.column, self.sign, bound)}"


@final
@dataclass(frozen=True)
class Around(Measure):
    """A column of the nodes one or two steps from an item, or of the edges to them.

    Attributes:
        path: The side of each step.
        how: `count` those with a flag, take the `highest` after the sign, or the `mean`. Over two steps, a count is
            that of the neighbours which lead on to such a node.
        rank: Which of the highest: 2 is the second.
        at: For an item of several nodes, a flag of the node that the path starts from.
    """

    path: tuple[Side, ...]
    column: Column
    how: Literal["count", "highest", "mean"]
    sign: int = 1
    rank: int = 1
    at: Column = ANY

    def read(self, scene: Scene) -> Values:
        step, inverse = scene.walk(self.path)
        values = self.column.read(scene, step.place % scene.graph.num_nodes, step.edge)
        if self.how == "highest":
            values = self.sign * values
        known = (~np.isnan(values)).astype(np.float64)
        if len(self.path) > 1:
            values, known = self._beyond(scene, values, known)
            step, inverse = scene.walk(self.path[:1])

        if self.how == "highest":
            values = highest(values, step.row, len(step.starts), self.rank)
        else:
            values = self.sign * step.total(values)
        if self.how == "mean":
            values = values / np.where(step.total(known) > 0, step.total(known), np.nan)
        at_centres = np.where(self.at.read(scene, scene.nodes) > 0, values[inverse], np.nan)
        return highest(at_centres, scene.item_row, len(scene.items))

    def _beyond(self, scene: Scene, values: Values, known: Values) -> tuple[Values, Values]:
        """Bring the second step's `values`, and how many are `known`, onto the links of the first.

        The way back to the item is left out. It would let a rule read the very verdict that it is to reproduce.
        """
        second, inverse = scene.walk(self.path)
        back = scene.ways_back(self.path)
        own = np.append(values, np.nan)[back]
        known = second.total(known)[inverse] - ~np.isnan(own)
        if self.how == "highest":
            top, next_best = (highest(values, second.row, len(second.starts), rank)[inverse] for rank in (1, 2))
            return np.where(own == top, next_best, top), known
        totals = second.total(values)[inverse] - np.nan_to_num(own)
        return totals if self.how == "mean" else totals.clip(max=1), known

    def in_rationale(self, values: Values, kept: Scene) -> Values:
        """Return `values`, lowered to the highest bound that is met by a link of each item's rationale."""
        if self.how == "highest":
            return np.minimum(values, replace(self, rank=1).read(kept))
        return np.where(replace(self, how="count").read(kept) > 0, values, np.nan)

    def words(self, scene: Scene, bound: float) -> str:
        graph = scene.graph
        if self.how == "mean":
            return self._mean_words(graph, bound)
        count, sign = self._how_many(bound)
        test = (1, 1.0) if self.how == "count" else (self.sign, bound)
        if len(self.path) == 1:
            others = _nodes(graph, count, sign, self.column, *test)
        else:
            is_one = count <= 1
            onward = _verb(graph, self.path[1]) if is_one else f"each of which {_verb(graph, self.path[1])}"
            others = f"{_nodes(graph, count, sign, ANY)}{' that' if is_one else ','} {onward} "
            others += re.sub("^an?", "another", _nodes(graph, 1, 1, self.column, *test))
        subject = "it" if scene.has_single_nodes else f"it has {_nodes(graph, 1, 1, self.at)} that"
        return f"{subject} {_verb(graph, self.path[0])} {others}"

    def sketch(self, scene: Scene, bound: float) -> Sketch | None:
        count, sign = self._how_many(bound)
        if sign < 0 or (self.how == "mean" and not self.column.is_flag):
            return None
        graph = scene.graph
        test = (1, 1.0) if self.column.is_flag else (self.sign, bound)
        nodes = [SketchNode(is_item=scene.has_single_nodes, caption=_caption(graph, self.at, 1, 1))]
        edges = []
        for _ in range(2 if self.how == "mean" else min(int(count), _MOST_DRAWN)):
            near = 0
            for side in self.path:
                edges.append((len(nodes), near) if side == "incoming" else (near, len(nodes)))
                near = len(nodes)
                nodes.append(SketchNode())
            nodes[-1].caption = _caption(graph, self.column, *test)
        return Sketch(nodes=nodes, edges=edges, directed=graph.directed)

    @property
    def appeal(self) -> float:
        return 0.95 ** (len(self.path) - 1)

    @property
    def form(self) -> Hashable:
        return (self.path, self.at) if self.how == "count" and self.sign > 0 and self.column != ANY else None

    def _how_many(self, bound: float) -> tuple[float, int]:
        """Return the number of neighbours that the condition speaks of, and 1 if that is the least, or -1."""
        if self.how == "highest":
            return self.rank, 1
        return self.sign * bound, self.sign

    def _mean_words(self, graph: Graph, bound: float) -> str:
        words = relation(graph.reading)
        holders = [{"outgoing": words.targets, "incoming": words.sources}.get(side, "neighbours") for side in self.path]
        whose = "its " + "’ other ".join(holders)
        column = self.column
        if not column.is_flag:
            return f"the mean {column.title} of {whose} {column.bounded(graph, self.sign, bound)}"
        share = f"at {'least' if self.sign > 0 else 'most'} {abs(100 * bound):.4g}%"
        return f"the {column.title} {column.bounded(graph, 1, 1)} for {'all' if bound >= 1 else share} of {whose}"


def _verb(graph: Graph, side: Side) -> str:
    words = relation(graph.reading)
    return {"outgoing": words.outgoing, "incoming": words.incoming}.get(side, "is linked to")


def _nodes(graph: Graph, count: float, direction: int, column: Column, sign: int = 1, bound: float = 1) -> str:
    """Write "at least 2 nodes where kind is exchange", or with a `direction` of -1 "at most"."""
    noun = "atom" if graph.smiles else "node"
    many = f"{number_bound(direction, direction * count).removeprefix('is ')} {noun}{'' if count == 1 else 's'}"
    if direction > 0 and count == 1:
        many = "an atom" if graph.smiles else "a node"
    elif not count:
        many = f"no {noun}"
    if column == ANY:
        return many
    if had := column.had(sign, bound):
        return f"{many} with {had}"
    whose = "by a link where" if column.source == "edge" else "where"
    return f"{many} {whose} {column.title} {column.bounded(graph, sign, bound)}"


def _caption(graph: Graph, column: Column, sign: int, bound: float) -> str:
    if column.is_flag:
        return column.title if column.value in ("", "yes") else str(column.value)
    return column.had(sign, bound) or f"{column.title} {column.bounded(graph, sign, bound).removeprefix('is ')}"
