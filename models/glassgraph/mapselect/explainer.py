"""MapSelect behind the interface that all methods share."""

from collections.abc import Sequence
from functools import cached_property
from typing import final

import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.explainer import EdgeExplainer, Request
from glassgraph.explainer.budgets import count_range, share_range
from glassgraph.mapselect.config import MapSelectConfig
from glassgraph.mapselect.engine import Engine
from glassgraph.mapselect.module import MapSelect
from glassgraph.mapselect.rationale import Rationale
from glassgraph.mapselect.scoring import Scorer
from glassgraph.mapselect.summary import summarise
from glassgraph.metrics.controls import seeded
from glassgraph.schema import NODE_LIMIT, SPLITS, BudgetRange, DataInfo, Explanation, Fidelity

_SMALL_GRAPH_EDGES = 50_000


@final
class MapSelectExplainer(EdgeExplainer):
    def __init__(self, name: str, module: MapSelect, graph: Graph) -> None:
        super().__init__(name, graph, _budget_range(module.config, graph))
        self.local = module.config.scope == "local"
        self.engine = Engine(module, graph)
        self.scorer = Scorer(self.engine, graph)
        self.predicted = self.full_logits.argmax(1).numpy()
        # Now, so that no node's explanation ever waits for a pass over the whole graph.
        self._empty_logits = self.logits(0)

    @property
    def empty_logits(self) -> Tensor:
        return self._empty_logits

    def mask(self, budget: float) -> Tensor:
        return self.engine.whole_mask(budget).cpu()

    def attention(self, budget: float) -> Tensor:
        mask = self.engine.whole_mask(budget)
        retained = torch.stack([layer.edges.mean(-1) for layer in self.engine.whole_pass(mask).attention])
        return mask.new_zeros(len(retained), len(mask)).masked_scatter(mask > 0, retained).cpu()

    def logits(self, budget: float) -> Tensor:
        return self.engine.whole_pass(self.engine.whole_mask(budget)).logits.cpu()

    def random_logits(self, budget: float) -> Tensor:
        mask = self.engine.whole_mask(budget)
        return torch.stack([self.engine.whole_pass(mask[order]).logits for order in self._shuffles]).cpu()

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        near = self.engine.around(item)
        return self.engine.flow(near, torch.stack([self.engine.mask(near, budget) for budget in budgets])).logits

    def explain(self, request: Request) -> Explanation:
        item, budget = request.item, request.budget
        rationale = Rationale(self.engine, self.graph, item, budget)
        nodes, edges, omitted = rationale.listed(self.predicted, request.include_dropped, request.limit or NODE_LIMIT)
        budgeted, full, empty = map(
            self.prediction, (rationale.logits, self.full_logits[item], self.empty_logits[item])
        )
        return Explanation(
            model=self.name,
            node=self.graph.ids[item],
            name=self.graph.display_name(item),
            budget=budget,
            summary=summarise(rationale, self.predicted, budgeted, full, empty),
            prediction=budgeted,
            rationale_prediction=budgeted,
            full_prediction=full,
            empty_prediction=empty,
            label=self.graph.label(item),
            split=SPLITS[int(self.graph.split[item])],
            nodes=nodes,
            edges=edges,
            rationale=rationale.size,
            omitted=omitted,
        )

    def fidelity(self, item: int, budget: float) -> Fidelity:
        scores = self.scorer.scores(item, budget)
        return Fidelity(model=self.name, node=self.graph.ids[item], budget=budget, warnings=[], **scores)

    @cached_property
    def _shuffles(self) -> Tensor:
        """[K, E]: the edges in random orders; for a local budget, each node's edges among themselves."""
        # On a large graph one draw is already steady.
        draws = 3 if self.total <= _SMALL_GRAPH_EDGES else 1
        keys = torch.rand(draws, self.total, generator=seeded(), dtype=torch.float64, device="cpu")
        return (keys + self.local * self.graph.edge_index[1]).argsort(dim=1).to(self.engine.device)


def _budget_range(config: MapSelectConfig, graph: Graph) -> BudgetRange:
    if config.share:
        return share_range(
            "share of edges" if config.scope == "global" else "share of each node's edges", config.budget
        )
    return count_range("edges per node", int(config.budget), int(graph.degree[:, 0].max()))


def limits(config: MapSelectConfig, data: DataInfo) -> list[str]:
    """What a reader must know before trusting this model's explanations."""
    notes = [
        "The selector sees every edge before it drops some. The rationale is what the classifier read, "
        "not all that the model saw.",
        "A node's importance is the attention that flows from it. It is not a contribution to the score"
        + (", and it leaves out each node's direct path to itself." if config.root else "."),
    ]
    if config.structure or not data.features:
        notes.append(
            "Degrees count dropped edges too, so budget 0 already gets many nodes right: read the accuracy "
            "at 0 before crediting the rationale."
        )
    if config.scope == "local":
        notes.append("Every node keeps its own budget of edges, whether or not it needs them.")
    if config.recipe == "paper":
        notes.append("The paper's recipe trains at one budget, and can be poor at the others.")
    if data.name == "ba-shapes":
        notes.append("BA-Shapes is a sanity check and no more: ranking edges by low degree also finds its houses.")
    return notes
