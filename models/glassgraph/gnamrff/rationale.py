"""One item's features by their contribution, and the nodes that supplied them."""

from functools import cached_property
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.cells import Cells
from glassgraph.data.core.neighbourhood import Adjacency
from glassgraph.errors import InputError
from glassgraph.explainer import Request
from glassgraph.gnamrff.engine import Engine, as_typed
from glassgraph.gnamrff.sources import Supply, Walks, shares_of
from glassgraph.metrics.decision import MOST_PROBABLE, Rule
from glassgraph.schema import (
    EDGE_LIMIT,
    NODE_LIMIT,
    CurveReading,
    Explained,
    ExplainedEdge,
    ExplainedFeature,
    ExplainedNode,
    Size,
    Sources,
)

# A few steps reach most of a graph, so unless more are asked for, a node lists only its main suppliers.
_SUPPLIERS = 20


def ranked(contributions: Tensor) -> Tensor:
    """[..., D]: the features by absolute contribution, largest first."""
    return contributions.abs().argsort(dim=-1, descending=True, stable=True)


@final
class Rationale:
    """Attributes:
    each: [D, C], the features' contributions to every class; `contribution` [D], to what is explained.
    chosen: the rationale's features, largest first. One that contributes nothing is never among them.
    """

    def __init__(
        self, engine: Engine, graph: Graph, request: Request, rule: Rule = MOST_PROBABLE, cells: Cells | None = None
    ) -> None:
        self.engine, self.graph, self.request, self.rule, self.cells = engine, graph, request, rule, cells
        self.each = engine.contributions(request.item)
        self.logits = engine.bias + self.each.sum(0)
        label = int(rule.labels(self.logits)) if request.label is None else request.label
        if request.versus == label:
            raise InputError(f"{graph.classes[label]!r} cannot be explained against itself. Choose another `versus`.")
        self.contrast = torch.zeros_like(self.logits)
        self.contrast[label] = 1
        if request.versus is not None:
            self.contrast[request.versus] = -1
        self.contribution = self.each @ self.contrast
        self.chosen = ranked(self.contribution)[: min(int(request.budget), int(self.contribution.count_nonzero()))]
        self.explains = Explained(
            label=graph.classes[label] if graph.classes else graph.target,
            versus=None if request.versus is None else graph.classes[request.versus],
            value=float(self.logits @ self.contrast),
        )

    @property
    def intercept(self) -> float:
        return float(self.engine.bias @ self.contrast)

    @property
    def remainder(self) -> float:
        return float(self.contribution.index_fill(0, self.chosen, 0).sum())

    @property
    def alone(self) -> Tensor:
        """[C]: the logits with every other feature at its baseline."""
        return self.engine.bias + self.each[self.chosen].sum(0)

    @cached_property
    def walks(self) -> Walks:
        return Walks(self.engine, self.request.item)

    @property
    def own_logits(self) -> Tensor:
        """[C], for a node: the intercept, and the parts of all contributions that it supplied itself."""
        engine, item, module = self.engine, self.request.item, self.engine.module
        weights = torch.from_numpy(self.walks.weights[:, self.walks.source == item]).expand(-1, module.width)
        own = (
            (weights * (engine.encoded[item] - module.centre[: module.width])).flatten()
            * engine.factors(item)
            / module.spread
        )
        return engine.bias + (own / engine.z[item]).where(engine.z[item] != 0, 0) @ self.each

    @cached_property
    def features(self) -> list[ExplainedFeature]:
        engine, chosen, span = self.engine, self.chosen, self.engine.nodes(self.request.item)
        values = as_typed(engine.columns[span][:, chosen % engine.module.width].double().mean(0))
        filtered = engine.shown(engine.z[span][:, chosen].mean(0), chosen)
        rows = zip(*(part.tolist() for part in (chosen, values, filtered, self.contribution[chosen])), strict=True)
        return [
            ExplainedFeature(name=engine.module.features[k], value=value, filtered_value=near, contribution=added)
            for k, value, near, added in rows
        ]

    def sources(self, model: str, adjacency: Adjacency, feature: int | None = None) -> Sources:
        """Of one feature, or else of the rationale's."""
        engine, graph, whole = self.engine, self.graph, self.graph.unit == "graph"
        features = self.chosen if feature is None else self.chosen.new_tensor([feature])
        supply = Supply(engine, self.request.item, features, self.contrast, self.walks)
        local = supply.chosen(self.request.limit or (NODE_LIMIT if whole else _SUPPLIERS), whole)
        nodes, importance = supply.nodes[local], shares_of(np.abs(supply.contribution))
        rest, total = np.delete(supply.contribution, local), float(self.contribution[features].sum())
        return Sources(
            model=model,
            node=graph.item_ids[self.request.item],
            explains=self.explains,
            features=[engine.module.features[k] for k in features.tolist()],
            contribution=total,
            nodes=[
                self._node(node, supply.hop[k], importance[k], supply.contribution[k])
                for k, node in zip(local.tolist(), nodes.tolist(), strict=True)
            ],
            edges=self.edges_among(adjacency, nodes),
            remainder=rest.sum() if supply.walks.complete else total - supply.contribution[local].sum(),
            complete=supply.walks.complete,
            omitted=Size(nodes=len(rest) if whole else np.count_nonzero(rest)),
            by_distance=supply.by_distance.tolist(),
            influence=supply.influence.tolist(),
            readings=[] if feature is None else self._readings(feature),
        )

    def _node(self, node: int, hop: int, importance: float, contribution: float) -> ExplainedNode:
        graph, is_item = self.graph, self.graph.unit == "node"
        return ExplainedNode(
            id=graph.ids[node],
            name=graph.names[node] if graph.names else None,
            hop=hop,
            importance=importance,
            contribution=contribution,
            in_rationale=bool(contribution),
            label=graph.label(node) if is_item else None,
            predicted=self._outcome(self.engine.logits[node]) if is_item else None,
        )

    def _outcome(self, logits: Tensor) -> str:
        return self.graph.classes[int(self.rule.labels(logits))] if self.graph.classes else self.graph.outcome(logits)

    def edges_among(self, adjacency: Adjacency, nodes: np.ndarray) -> list[ExplainedEdge]:
        return [self._edge(adjacency, edge) for edge in adjacency.edges_among(nodes)[:EDGE_LIMIT].tolist()]

    def _edge(self, adjacency: Adjacency, edge: int) -> ExplainedEdge:
        graph = self.graph
        return ExplainedEdge(
            source=graph.ids[adjacency.source[edge]],
            target=graph.ids[adjacency.target[edge]],
            mask=1,
            attention=[],
            importance=0,
            in_rationale=True,
            ground_truth=None if graph.edge_truth is None else bool(graph.edge_truth[edge]),
            flow="both" if graph.directed else "forward",
            values=self.cells.of_edge(edge) if self.cells else {},
        )

    def _readings(self, feature: int) -> list[CurveReading]:
        engine, span = self.engine, self.engine.nodes(self.request.item)
        z = engine.z[span, feature]
        added = engine.cosines.features(z) @ (engine.weight[feature] @ self.contrast)
        rows = zip(self.graph.ids[span], engine.shown(z, feature).tolist(), added.tolist(), strict=True)
        return [CurveReading(node=node, filtered_value=value, contribution=part) for node, value, part in rows][
            :NODE_LIMIT
        ]
