"""From encoded features back to the columns that people know."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from glassgraph.data.core.graph import Graph
from glassgraph.schema import Cell, Encoder


class Group(NamedTuple):
    """A column, and the features that it became. A total over edges has no encoder, unless it is a date."""

    column: str
    features: range
    encoder: Encoder | None


def as_written(number: np.floating | float) -> int | float:
    """With the fewest digits that give the same float32, so that 35.2 does not show as 35.20000076."""
    short = float(str(np.float32(number)))
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def decoded(number: np.floating, encoder: Encoder | None) -> Cell:
    if encoder is None or encoder.kind == "number":
        return as_written(number)
    if encoder.kind == "boolean":
        return bool(number >= 0.5)
    if encoder.origin:
        return str(np.datetime64(encoder.origin, "D") + int(np.floor(number)))
    return str(np.datetime64(round((float(number) - 1970) * 365.2425), "D"))


@final
class Cells:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.groups = graph, list[Group]()
        start = 0
        for encoder in graph.reading.encoders if graph.reading else ():
            self.groups.append(Group(encoder.column, range(start, start := start + len(encoder.features)), encoder))
        for k in range(start, len(graph.features)):
            total = graph.edge_columns[(k - start) % len(graph.edge_columns)] if graph.edge_columns else None
            date = total.date if total else None
            name = graph.features[k].replace(date.features[0], date.column) if date else graph.features[k]
            self.groups.append(Group(name, range(k, k + 1), date))

    @cached_property
    def x(self) -> np.ndarray:
        return self.graph.dense_x("Showing or changing values").numpy()

    @cached_property
    def own_groups(self) -> list[Group]:
        """The node table's columns, without the totals over edges."""
        return [group for group in self.groups if group.features.start < self.graph.own_features]

    def value(self, node: int, group: Group) -> Cell:
        """None for a missing cell, whatever the model was given in its place."""
        first, encoder = group.features.start, group.encoder
        if encoder and encoder.kind == "category":
            flags = self.x[node, first : group.features.stop]
            return [*encoder.categories, "(other)"][int(flags.argmax())] if flags.any() else None
        if self._is_missing(node, first):
            return None
        return decoded(self.x[node, first], encoder)

    def striking(self, node: int, most: int, beyond: float = -1) -> list[Group]:
        """The node's own columns that lie over `beyond` standard deviations from the mean, the farthest first."""
        own, (mean, deviation) = self.graph.own_features, self._usual
        far = np.abs(self.x[node, :own] - mean) / deviation
        scores = [(far[g.features.start : g.features.stop].max(initial=0), g) for g in self.own_groups]
        return [group for score, group in sorted(scores, key=lambda pair: -pair[0])[:most] if score > beyond]

    def values(self, node: int, groups: Sequence[Group]) -> dict[str, Cell]:
        return {group.column: self.value(node, group) for group in groups}

    def of_edge(self, edge: int) -> dict[str, Cell]:
        graph = self.graph
        if graph.edge_x is None:
            return {}
        return {
            f"last {column.date.column}" if column.date else column.name: decoded(number, column.date)
            for column, number in zip(graph.edge_columns, graph.edge_x.numpy()[edge], strict=True)
        }

    def _is_missing(self, node: int, feature: int) -> bool:
        graph = self.graph
        if feature >= graph.own_features:
            # Without an edge on that side, whose count comes first, there is no last date.
            column = (feature - graph.own_features) % len(graph.edge_columns)
            return graph.edge_columns[column].date is not None and not self.x[node, feature - column]
        key = node * len(graph.features) + feature
        return bool(key in self._missing[np.searchsorted(self._missing, key) :][:1])

    @cached_property
    def _missing(self) -> np.ndarray:
        nodes, features = np.zeros((2, 0), int) if self.graph.missing is None else self.graph.missing.numpy()
        return np.sort(nodes * len(self.graph.features) + features)

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        own = self.x[:: len(self.x) // 100_000 + 1, : self.graph.own_features].astype(np.float64)
        return own.mean(0), own.std(0).clip(1e-30)
