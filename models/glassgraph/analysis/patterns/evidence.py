"""What some items' rationales hold, in the terms of measures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import product

import numpy as np

from glassgraph.analysis.patterns.columns import Column, class_columns
from glassgraph.analysis.patterns.measures import Around, Measure
from glassgraph.analysis.patterns.scene import Flags, Scene, Side, Values
from glassgraph.explainer.reasons import is_readable
from glassgraph.graph.neighbourhood import Positions

_MOST_KINDS_OF_NODE = 8


class Evidence(ABC):
    """Each kind of explanation says which measures are worth trying, and which of them a rationale draws on.

    Attributes:
        scene: The n items, with all links.
        verdicts: [n], the position of each one's verdict.
        is_explained: [n], those whose rationales are read. The others only count towards precision.
    """

    def __init__(self, scene: Scene, verdicts: Positions, is_explained: Flags) -> None:
        self.scene = scene
        self.verdicts = verdicts
        self.is_explained = is_explained
        self._values: dict[Measure, Values] = {}
        self._cited: dict[Measure, Values] = {}

    def values(self, measure: Measure) -> Values:
        """Return [n], as the graph has them."""
        if measure not in self._values:
            self._values[measure] = measure.read(self.scene)
        return self._values[measure]

    def cited(self, measure: Measure) -> Values:
        """Return [n]: the highest bound on a measure that each rationale bears out, or NaN if it bears out none."""
        if measure not in self._cited:
            self._cited[measure] = np.where(self.is_explained, self._in_rationales(measure), np.nan)
        return self._cited[measure]

    @abstractmethod
    def measures(self, wanted: Flags) -> Iterator[Measure]:
        """Yield the measures that may describe the rationales of the `wanted` items [n]."""

    @abstractmethod
    def _in_rationales(self, measure: Measure) -> Values: ...

    def _paths(self, steps: int) -> list[tuple[Side, ...]]:
        """Return the ways of one step, and of two if the model reads so far."""
        lengths = range(1, min(steps, 2) + 1) if self.scene.graph.num_edges else ()
        return [path for length in lengths for path in product(self.scene.sides, repeat=length)]

    def _predicted_classes(self) -> Iterator[Measure]:
        """Yield the shares of each class around an item, if there is nothing else that a reader could make sense of."""
        graph = self.scene.graph
        if self.scene.has_single_nodes and not is_readable(graph) and not graph.featureless:
            for path, column in product(self._paths(self.scene.explainer.hops or 0), class_columns(graph)):
                yield Around(path, column, "mean")

    def _linked_kinds(self, columns: list[Column]) -> Iterator[Measure]:
        """For items of several nodes, yield counts of one kind of node that are linked to one of another kind."""
        flags = [column for column in columns if column.is_flag][:_MOST_KINDS_OF_NODE]
        for path, at, column in product(self._paths(min(self.scene.explainer.hops or 0, 1)), flags, flags):
            yield Around(path, column, "count", at=at)
