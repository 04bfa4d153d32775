"""What can be read of a node or an edge, and how a bound on it is said."""

from dataclasses import dataclass
from threading import Lock
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from glassgraph.analysis.patterns.scene import Scene, Values, features_of, is_among
from glassgraph.graph import Graph
from glassgraph.graph.cells import column_groups, decoded
from glassgraph.graph.neighbourhood import Positions
from glassgraph.schema import Encoder, counted, shown_cell
from glassgraph.schema.reading import OTHER

Source = Literal["feature", "blank", "edge", "degree", "predicted", "any"]


@dataclass(frozen=True)
class Column:
    """A number or a flag.

    Attributes:
        source: Where it is read: a feature, whether a feature is blank, an edge's column, the number of neighbours,
            whether a class is predicted, or nowhere, as every node has the flag `any`.
        position: That of the feature, the edge column or the class.
        title: What the user calls it.
        value: For a flag, the value of the user's column that it stands for. It is empty for a flag without a column.
        blank_at: The feature under which its blank cells are recorded.
    """

    source: Source
    position: int = 0
    title: str = ""
    value: str | None = None
    blank_at: int = 0

    @property
    def is_flag(self) -> bool:
        return self.value is not None

    def read(self, scene: Scene, nodes: Positions, edges: Positions | None = None) -> Values:
        """Return the values of some nodes [n], or of the `edges` [n] that lead to them. A blank is NaN."""
        graph = scene.graph
        if not len(nodes) or self.source == "any":
            return np.ones(len(nodes))
        if self.source == "edge":
            assert graph.edge_x is not None
            return graph.edge_x.numpy()[edges, self.position].astype(np.float64)
        if self.source == "degree":
            return np.asarray(graph.degree.numpy()[nodes].sum(1), dtype=np.float64)
        if self.source == "predicted":
            explainer = scene.explainer
            is_predicted = explainer.predicted[nodes] == self.position
            return np.where(explainer.has_prediction[nodes], is_predicted, np.nan)
        is_blank = np.zeros(len(nodes), dtype=bool)
        if graph.missing is not None:
            is_blank = is_among(nodes * len(graph.features) + self.blank_at, graph.missing_keys)
        if self.source == "blank":
            return is_blank.astype(np.float64)
        if self.position >= graph.own_features and self._date(graph):
            # There is no last date without an edge on that side, whose count is the side's first total.
            count = self.position - (self.position - graph.own_features) % len(graph.edge_columns)
            is_blank = scene.x[nodes, np.full(len(nodes), count)] == 0
        return np.where(is_blank, np.nan, scene.x[nodes, np.full(len(nodes), self.position)].astype(np.float64))

    def bounded(self, graph: Graph, sign: int, bound: float) -> str:
        """Say that `sign` times the value is `bound` or more, as in "is at most 400" or "is exchange"."""
        if not self.is_flag:
            return number_bound(sign, bound, self._date(graph))
        if self.source == "feature" and self._encoder(graph, "text"):
            return f"{'has' if sign > 0 else 'lacks'} the word “{self.value}”"
        if self.value in ("yes", ""):
            return f"is {('no', 'yes')[sign > 0] if self.value else int(sign > 0)}"
        return f"is {self.value}" if sign > 0 else f"is not {self.value}"

    def had(self, sign: int, bound: float) -> str | None:
        """Say the same as something that a node has, such as "at most 2 links", if there is no column to name."""
        if self.source == "degree":
            return f"at {'least' if sign > 0 else 'most'} {counted(round(sign * bound), 'link')}"
        return f"{'' if sign > 0 else 'no '}{self.title}" if self.value == "" else None

    def _date(self, graph: Graph) -> Encoder | None:
        if self.source == "edge":
            return graph.edge_columns[self.position].date
        if self.source == "feature" and self.position >= graph.own_features:
            return graph.edge_columns[(self.position - graph.own_features) % len(graph.edge_columns)].date
        return self._encoder(graph, "date")

    def _encoder(self, graph: Graph, kind: str) -> Encoder | None:
        encoders = graph.reading.encoders if graph.reading and self.source == "feature" else []
        return next((one for one in encoders if one.column == self.title and one.kind == kind), None)


ANY = Column("any", value="")
DEGREE = Column("degree", title="number of links")


def number_bound(sign: int, bound: float, date: Encoder | None = None) -> str:
    """Say that `sign` times a number is `bound` or more."""
    cell = shown_cell(decoded(np.float32(sign * bound), date))
    if date:
        return f"is {cell} or {'later' if sign > 0 else 'earlier'}"
    return f"is at {'least' if sign > 0 else 'most'} {cell}"


@cached(WeakKeyDictionary(), key=lambda graph: graph, lock=Lock())
def feature_columns(graph: Graph) -> list[Column]:
    """Return [D]: a column for each of the graph's features."""
    x = features_of(graph)
    is_flag = np.asarray((x != 0).sum(0) == (x == 1).sum(0))
    columns = []
    for title, features, encoder in column_groups(graph):
        values: list[str | None] = [None]
        if encoder and encoder.kind in ("category", "text"):
            values = [*encoder.categories, OTHER]
        elif encoder and encoder.kind == "boolean":
            values = ["yes"]
        elif not graph.reading and is_flag[features.start]:
            values = [""]
        pairs = zip(features, values, strict=False)
        columns += [Column("feature", feature, title, value, features.start) for feature, value in pairs]
    return columns


def blank_of(column: Column) -> Column:
    """Return the flag that says whether a feature's cell is blank."""
    return Column("blank", column.blank_at, column.title, "blank", column.blank_at)


def edge_columns(graph: Graph) -> list[Column]:
    titles = [f"last {one.date.column}" if one.date else one.name for one in graph.edge_columns]
    return [Column("edge", position, title) for position, title in enumerate(titles)]


def class_columns(graph: Graph) -> list[Column]:
    return [Column("predicted", position, "predicted class", name) for position, name in enumerate(graph.classes)]
