"""G-NAMRFF behind the interface that all methods share."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import final

import torch
from torch import Tensor

from glassgraph.budgets import count_range
from glassgraph.data import Graph
from glassgraph.data.core.neighbourhood import Adjacency
from glassgraph.explainer import AdditiveExplainer, Request, Tested
from glassgraph.gnamrff import scoring, shapes
from glassgraph.gnamrff.config import GNAMRFFConfig
from glassgraph.gnamrff.counterfactual import values_to_change
from glassgraph.gnamrff.engine import Engine
from glassgraph.gnamrff.module import GNAMRFF
from glassgraph.gnamrff.rationale import Rationale, ranked
from glassgraph.gnamrff.reasons import reasons
from glassgraph.gnamrff.summary import summarise
from glassgraph.metrics.controls import beats_random, seeded
from glassgraph.reasons import NO_BETTER
from glassgraph.schema import SPLITS, DataInfo, Edits, Explanation, Fidelity, FilterInfo, ShapeFunction, Size, Sources

_RANDOM_DRAWS = 3
_MOST_ITEMS = 50_000


@final
class GNAMRFFExplainer(AdditiveExplainer):
    def __init__(self, name: str, module: GNAMRFF, graph: Graph) -> None:
        most = len(module.features)
        super().__init__(name, graph, count_range("features", min(module.config.budget, most), most))
        self.engine, self.adjacency = Engine(module, graph), Adjacency(graph)

    def on(self, graph: Graph) -> "GNAMRFFExplainer":
        return GNAMRFFExplainer(self.name, self.engine.module, graph)

    @property
    def features(self) -> Sequence[str]:
        return self.engine.module.features

    @property
    def empty_logits(self) -> Tensor:
        return self.engine.bias.expand_as(self.engine.logits)

    def logits(self, budget: float) -> Tensor:
        return self.engine.logits

    def tested(self, budgets: Sequence[float]) -> Iterator[Tested]:
        bias, random = self.engine.bias, seeded()
        parts = [bias.new_zeros(1 + _RANDOM_DRAWS, len(budgets), 0, len(bias))]
        for each in self.engine.all_contributions(self.curve_rows):
            added = scoring.toward_prediction(each, bias, self.rule)
            orders = [ranked(added), *(scoring.shuffled(added, random) for _ in range(_RANDOM_DRAWS))]
            parts.append(torch.stack([bias + scoring.running(each, order, budgets) for order in orders]))
        for budget, logits in zip(budgets, torch.cat(parts, dim=2).unbind(1), strict=True):
            yield Tested(logits[0], logits[1:], min(int(budget), self.total))

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        each, bias = self.engine.contributions(item)[None], self.engine.bias
        return bias + scoring.running(each, ranked(scoring.toward_prediction(each, bias, self.rule)), budgets)[:, 0]

    def explain(self, request: Request) -> Explanation:
        graph, item, rationale = self.graph, request.item, self._rationale(request)
        sources = rationale.sources(self.name, self.adjacency) if request.sources else None
        nodes, edges, omitted = (sources.nodes, sources.edges, sources.omitted) if sources else ([], [], Size())
        full, alone, empty = map(self.prediction, (rationale.logits, rationale.alone, self.engine.bias))
        others = sum(node.in_rationale and (node.hop > 0 or graph.unit == "graph") for node in nodes)
        traced = sources is not None and graph.unit == "node"
        given = reasons(rationale, self.cells, self.adjacency) if request.reasons and traced else []
        decide = self.prediction(rationale.own_logits).label == full.label if traced and graph.classes else None
        better = None
        if request.reasons and 0 < len(rationale.chosen) < rationale.contribution.count_nonzero():
            better = beats_random(scoring.scores(self._rationale(Request(item, request.budget))))
        summary = summarise(rationale, sources, full, alone, given)
        summary += " Its own features alone already give this verdict." * bool(decide and request.reasons)
        return Explanation(
            model=self.name,
            node=graph.item_ids[item],
            graph=graph.item_ids[item] if graph.unit == "graph" else None,
            name=graph.display_name(item),
            budget=request.budget,
            summary=summary + f" {NO_BETTER}" * (better is False),
            prediction=full,
            rationale_prediction=alone,
            full_prediction=full,
            empty_prediction=empty,
            label=graph.label(item),
            split=SPLITS[int(graph.split[item])],
            nodes=nodes,
            edges=edges,
            rationale=Size(nodes=others + omitted.nodes, features=len(rationale.chosen)),
            omitted=omitted,
            explains=rationale.explains,
            features=rationale.features,
            intercept=rationale.intercept,
            remainder=rationale.remainder,
            reasons=given,
            own_features_decide=decide,
            beats_random=better,
        )

    def _rationale(self, request: Request) -> Rationale:
        return Rationale(self.engine, self.graph, request, self.rule, self.cells)

    def sources(self, request: Request, feature: int | None) -> Sources:
        return self._rationale(request).sources(self.name, self.adjacency, feature)

    def fidelity(self, item: int, budget: float) -> Fidelity:
        scores = scoring.scores(self._rationale(Request(item, budget)))
        return Fidelity(model=self.name, node=self.graph.item_ids[item], budget=budget, warnings=[], **scores)

    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        return values_to_change(self._rationale(Request(item, budget)), self.cells, most)

    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        total = torch.stack([each[..., label].sum(0) for each in self.engine.all_contributions(items)]).sum(0)
        return dict(zip(self.features, (total / len(items)).tolist(), strict=True))

    def shape_function(self, feature: int) -> ShapeFunction:
        return shapes.shape_function(self.engine, self.graph, self.name, feature)

    @cached_property
    def curve_rows(self) -> Tensor:
        rows = self.graph.rows("test")
        return rows[:: len(rows) // (_MOST_ITEMS // 10) + 1]

    @cached_property
    def importance(self) -> Tensor:
        items = torch.arange(0, len(self.graph.item_ids), len(self.graph.item_ids) // _MOST_ITEMS + 1, device="cpu")
        total = torch.zeros_like(self.engine.weight[:, 0])
        for each in self.engine.all_contributions(items):
            total += each.abs().sum(0)
        return total / len(items)

    @cached_property
    def filter(self) -> FilterInfo:
        return shapes.filter_info(self.engine, self.graph, self.name)


def limits(config: GNAMRFFConfig, data: DataInfo) -> list[str]:
    """What a reader must know before trusting this model's explanations."""
    notes = [
        "Contributions are exact for this model, which says what it learned and not what causes what. "
        "Features that move together can share their credit in any way.",
        "A curve reads a feature after it is mixed with the neighbours', and means little where there is no data.",
    ]
    if config.filter != "mean":
        notes.append("This filter is no average, so filtered values are unitless.")
    if data.directed and not config.directed:
        notes.append("The direction of edges is not used: evidence flows both ways.")
    if data.edge_columns:
        notes.append("Edge columns count only through their totals at each node. Every neighbour weighs the same.")
    if data.chemistry:
        hydrogens = "Hydrogens are atoms too." if data.chemistry.explicit_hydrogens else "Hydrogens are left out."
        notes.insert(
            0,
            "The model sees elements, and which atoms are bonded. It cannot see bond orders, aromaticity, charges, "
            f"isotopes or stereochemistry. {hydrogens}",
        )
    elif data.unit == "graph":
        notes.append(
            "The model sees what each node is and what is near it. It does not see the kinds of edges or bonds."
        )
    return notes
