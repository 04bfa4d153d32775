"""The evidence of a model that keeps edges: the shapes of its rationales, and the columns of their nodes and links."""

from collections.abc import Iterator
from functools import cached_property
from typing import final

import networkx as nx
import numpy as np

from glassgraph.analysis.patterns import columns
from glassgraph.analysis.patterns.columns import ANY, DEGREE, Column
from glassgraph.analysis.patterns.evidence import Evidence
from glassgraph.analysis.patterns.measures import Around, Measure, Own
from glassgraph.analysis.patterns.scene import Flags, Scene, Side, Values, link_keys
from glassgraph.analysis.patterns.shapes import Shape, common_shapes
from glassgraph.edges import EdgeExplainer
from glassgraph.edges.message_graph import NO_EDGE
from glassgraph.edges.whole_graph import InOnePass
from glassgraph.graph.features import column_moments
from glassgraph.graph.neighbourhood import Positions
from glassgraph.runtime.progress import Report

_TELLING_FEATURES = 12
_RATIONALES_FOR_SHAPES = 60
# Shapes are looked for among so many of a rationale's arcs, the nearest to the item.
_MOST_ARCS = 150
_SEARCHED_RATIONALES = 200
_TRACED_RATIONALES = 1000
# One rationale is traced in about the time that the mask of so many edges takes.
_EDGES_PER_TRACE = 5000


def most_rationales(explainer: EdgeExplainer) -> int | None:
    """Return how many rationales are read, if they do not all come from one pass over the graph."""
    if isinstance(explainer.all_items, InOnePass):
        return None
    return explainer.sample or (_SEARCHED_RATIONALES if explainer.post_hoc else _TRACED_RATIONALES)


@final
class EdgeEvidence(Evidence):
    """A node's own columns are part of each of its rationales."""

    def __init__(
        self,
        explainer: EdgeExplainer,
        budget: float,
        items: Positions,
        verdicts: Positions,
        is_explained: Flags,
        report: Report,
    ) -> None:
        self.explainer = explainer
        message_graph = explainer.message_graph
        centres = [message_graph.centres(item).tolist() for item in items.tolist()]
        super().__init__(Scene(explainer, items, centres), verdicts, is_explained)

        # The retained arcs of each owner. One mask serves all items, but a few are not worth a pass over the graph.
        self._arcs: dict[int, Positions] = {}
        if most_rationales(explainer) is None and len(items) > 1 + explainer.graph.num_edges // _EDGES_PER_TRACE:
            self._owners = np.zeros_like(items)
            self._arcs[0] = np.flatnonzero(explainer.all_items.mask(budget).numpy())
        else:
            self._owners = np.arange(len(items))
            rows = np.flatnonzero(is_explained).tolist()
            for done, row in enumerate(rows, start=1):
                self._arcs[row] = np.sort(explainer.tracer.trace(int(items[row]), budget).arcs)
                report("Reading rationales", done, len(rows))
        keys = [
            link_keys(explainer.graph.num_edges, owner, edges[edges != NO_EDGE], bool(backward))
            for owner, arcs in self._arcs.items()
            for backward, edges in enumerate(message_graph.edges_of(arcs).T)
        ]
        self.kept = Scene(explainer, items, centres, np.sort(np.concatenate(keys)), self._owners)
        self._rationales: dict[int, nx.DiGraph] = {}

    def measures(self, wanted: Flags) -> Iterator[Measure]:
        scene = self.scene
        graph = scene.graph
        rows = np.flatnonzero(wanted)
        spread = rows[:: len(rows) // _RATIONALES_FOR_SHAPES + 1].tolist()
        others = [scene.centres[row] for row in np.flatnonzero(self.verdicts != self.verdicts[rows[0]])]
        yield from common_shapes(scene, [(scene.centres[row], self._rationale(row)) for row in spread], others)
        yield from self._predicted_classes()

        if scene.has_single_nodes:
            own = self._telling(scene.nodes[wanted])
            own += [columns.blank_of(column) for column in own if graph.missing is not None]
            yield from (Own(column, sign) for column in own for sign in (1, -1) if sign > 0 or column.value != "")
        else:
            yield from self._linked_kinds(self._telling(self._ends(wanted, (scene.sides[-1],))))
        for path in self._paths(self.explainer.hops):
            others = [ANY, *self._telling(self._ends(wanted, path)), *columns.edge_columns(graph)]
            for column in [*others, DEGREE] if graph.featureless else others:
                if column.is_flag:
                    yield Around(path, column, "count")
                else:
                    ranks = (1, 2) if len(path) == 1 else (1,)
                    yield from (Around(path, column, "highest", sign, rank) for sign in (1, -1) for rank in ranks)

    def _in_rationales(self, measure: Measure) -> Values:
        values = self.values(measure)
        if isinstance(measure, Around):
            return measure.in_rationale(values, self.kept)
        if isinstance(measure, Shape):
            values = values.copy()
            for row in np.flatnonzero((values > 0) & self.is_explained).tolist():
                values[row] = measure.is_in(self._rationale(row), self.scene.centres[row])
        return values

    def _rationale(self, row: int) -> nx.DiGraph:
        """Return the edges of an item's rationale. An undirected one stands in both directions."""
        if row not in self._rationales:
            message_graph = self.explainer.message_graph
            adjacency = message_graph.adjacency
            retained = self._arcs[int(self._owners[row])]
            ring = self.scene.centres[row]
            seen = set(ring)
            arcs: list[int] = []
            for _ in range(self.explainer.hops):
                bounds = [retained.searchsorted(adjacency.starts[node : node + 2]) for node in ring]
                arriving = [arc for first, end in bounds for arc in retained[first:end].tolist()]
                arriving = arriving[: _MOST_ARCS - len(arcs)]
                arcs += arriving
                ring = sorted(set(adjacency.source[arriving].tolist()) - seen)
                seen.update(ring)
            edges = message_graph.distinct_edges(np.array(arcs, dtype=np.int64))
            ends = self.scene.graph.edge_index.numpy()[:, edges].T
            self._rationales[row] = rationale = nx.DiGraph()
            rationale.add_edges_from((ends if self.scene.graph.directed else np.vstack([ends, ends[:, ::-1]])).tolist())
        return self._rationales[row]

    def _ends(self, wanted: Flags, path: tuple[Side, ...]) -> Positions:
        """Return the nodes at the end of a path in the rationales of the `wanted` items."""
        is_reached = wanted[self.kept.item_row]
        for length in range(1, len(path) + 1):
            step, inverse = self.kept.walk(path[:length])
            is_reached = np.isin(step.row, inverse[is_reached])
        ends: Positions = step.place[is_reached] % self.scene.graph.num_nodes
        return ends

    def _telling(self, nodes: Positions) -> list[Column]:
        """Return the columns in which some nodes differ most from the graph's others."""
        if not len(nodes) or self.scene.graph.featureless:
            return []
        features, mean, deviation = self._features
        weights = np.bincount(nodes, minlength=self.scene.graph.num_nodes).astype(np.float32) / len(nodes)
        difference = (weights @ self.scene.x - mean) / deviation.clip(1e-30)
        # Of many flags, such as words, only those that are there can be what a rationale holds.
        distance = np.where([column.is_flag for column in features], difference, np.abs(difference))
        farthest = np.argsort(-distance, kind="stable")
        most = _TELLING_FEATURES * (2 if len(features) <= 2 * _TELLING_FEATURES else 1)
        return [features[feature] for feature in farthest[deviation[farthest] > 0][:most]]

    @cached_property
    def _features(self) -> tuple[list[Column], np.ndarray, np.ndarray]:
        return columns.feature_columns(self.scene.graph), *column_moments(self.scene.graph.x)
