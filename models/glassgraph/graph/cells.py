"""From encoded features back to the columns that people know."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from glassgraph.graph.features import dense_rows
from glassgraph.graph.graph import Graph
from glassgraph.schema import Cell, Encoder
from glassgraph.schema.reading import OTHER

DAYS_IN_A_YEAR = 365.2425


class Group(NamedTuple):
    """A column, and the features that it became. A total over edges has no encoder, unless it is a date."""

    column: str
    features: range
    encoder: Encoder | None


def as_written(number: np.floating | float) -> int | float:
    """Return a float32 with the fewest digits that give it again, so that 35.2 does not show as 35.20000076."""
    shortest = float(number)
    if not (shortest.is_integer() and abs(shortest) < 2**24):
        shortest = float(str(np.float32(number)))
    if shortest.is_integer() and abs(shortest) < 1e15:
        return int(shortest)
    return shortest


def decoded(number: np.floating, encoder: Encoder | None) -> Cell:
    """Return the cell of a number, boolean or date column that one feature's value stands for."""
    if encoder is None or encoder.kind == "number":
        return as_written(number)
    if encoder.kind == "boolean":
        return bool(number >= 0.5)
    if encoder.origin:
        return str(np.datetime64(encoder.origin, "D") + int(np.floor(number)))
    days_since_1970 = round((float(number) - 1970) * DAYS_IN_A_YEAR)
    return str(np.datetime64(days_since_1970, "D"))


def column_groups(graph: Graph) -> list[Group]:
    """Return a graph's columns in the order of its features: the node table's, then the totals over edges."""
    groups = []
    start = 0
    for encoder in graph.reading.encoders if graph.reading else ():
        end = start + len(encoder.features)
        groups.append(Group(encoder.column, range(start, end), encoder))
        start = end

    for feature in range(start, len(graph.features)):
        name = graph.features[feature]
        date = None
        if feature >= graph.own_features:
            date = graph.edge_columns[_edge_column_of(graph, feature)].date
        if date:
            name = name.replace(date.features[0], date.column)
        groups.append(Group(name, range(feature, feature + 1), date))
    return groups


def carried_cells(graph: Graph, item: str) -> dict[str, str]:
    """Return the cells of the item with this id in the columns that no model reads. What is no item has none."""
    position = graph.positions.get(item)
    return {} if position is None else {column: cells[position] for column, cells in graph.carried.items()}


@final
class Cells:
    """Reads a graph's values as they stood in the user's tables.

    Attributes:
        groups: All columns, as `column_groups` gives them.
        own_groups: The node table's columns, without the totals over edges.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._is_sparse = graph.x.is_sparse_csr
        self._own_features = graph.own_features
        self._edge_x = None if graph.edge_x is None else graph.edge_x.numpy()
        self.groups = column_groups(graph)
        self.own_groups = [group for group in self.groups if group.features.start < graph.own_features]

    @cached_property
    def x(self) -> np.ndarray:
        """[N, D], for a graph whose features are dense."""
        return self.graph.dense_x("Showing or changing values").numpy()

    def row(self, node: int) -> np.ndarray:
        """Return one node's features [D], whether the graph's are dense or sparse."""
        if self._is_sparse:
            return dense_rows(self.graph.x, self.graph.edge_index.new_tensor([node]))[0].numpy()
        row: np.ndarray = self.x[node]
        return row

    def value(self, node: int, group: Group) -> Cell:
        """Return a node's cell in one column. A missing cell is None, whatever the model was given in its place."""
        return self._cell(node, self.row(node), group)

    def values(self, node: int, groups: Sequence[Group]) -> dict[str, Cell]:
        """Return a node's cells in these columns, by column name."""
        row = self.row(node)
        return {group.column: self._cell(node, row, group) for group in groups}

    def striking(self, node: int, most: int, beyond: float = -1) -> list[Group]:
        """Return the own columns in which a node is most unusual, the farthest from the mean first.

        Args:
            node: Its position.
            most: The most columns to return.
            beyond: After the first, leave out those that are no more than this many standard deviations from the mean.
        """
        groups = self._own_groups_with_features
        if not groups:
            return []
        mean, deviation, starts = self._moments
        by_column = np.maximum.reduceat(np.abs(self.row(node)[: len(mean)] - mean) / deviation, starts)
        first, *further = (-by_column).argsort(kind="stable")[:most].tolist()
        return [groups[first], *(groups[position] for position in further if by_column[position] > beyond)]

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each own feature's mean and standard deviation, and where each column's features start."""
        mean, deviation = self.graph.stored.value_moments
        return mean, deviation.clip(1e-30), np.array([group.features.start for group in self._own_groups_with_features])

    def of_edge(self, edge: int, most: int | None = None) -> dict[str, Cell]:
        """Return an edge's cells by column name, as totals over its repeats: all, or the first few."""
        if self._edge_x is None:
            return {}
        cells = {}
        for column, number in zip(self.graph.edge_columns[:most], self._edge_x[edge], strict=False):
            name = f"last {column.date.column}" if column.date else column.name
            cells[name] = decoded(number, column.date)
        return cells

    @cached_property
    def _own_groups_with_features(self) -> list[Group]:
        return [group for group in self.own_groups if group.features]

    def _cell(self, node: int, row: np.ndarray, group: Group) -> Cell:
        first = group.features.start
        encoder = group.encoder
        if self._is_missing(node, row, first):
            return None
        if encoder and encoder.kind == "category":
            flag = int(row[first : group.features.stop].argmax())
            if not row[first + flag]:
                return None
            return encoder.categories[flag] if flag < len(encoder.categories) else OTHER
        if encoder and encoder.kind == "text":
            return " ".join(encoder.categories[word] for word in row[first : group.features.stop].nonzero()[0])
        return decoded(row[first], encoder)

    def _is_missing(self, node: int, row: np.ndarray, feature: int) -> bool:
        if feature >= self._own_features:
            # Without an edge on that side, whose count is the side's first total, there is no last date.
            edge_column = _edge_column_of(self.graph, feature)
            return self.graph.edge_columns[edge_column].date is not None and not row[feature - edge_column]
        keys = self._missing_keys
        key = node * len(row) + feature
        position = bisect_left(keys, key)
        return position < len(keys) and keys[position] == key

    @cached_property
    def _missing_keys(self) -> memoryview:
        """For one key, Python's search of this view is several times quicker than NumPy's."""
        return self.graph.missing_keys.data


def _edge_column_of(graph: Graph, feature: int) -> int:
    """Return the position of the edge column that a feature is a total of."""
    return (feature - graph.own_features) % len(graph.edge_columns)
