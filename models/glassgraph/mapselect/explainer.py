"""MapSelect behind the interface that all methods share."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from glassgraph.data import Graph
from glassgraph.data.core.features import dense_rows
from glassgraph.data.core.mapped import shared
from glassgraph.data.core.neighbourhood import locate
from glassgraph.explainer import EdgeExplainer, Request, Tested
from glassgraph.explainer.budgets import LARGE_EDGES, count_range, share_range
from glassgraph.explainer.reasons import NO_BETTER
from glassgraph.mapselect.config import AttentionConfig
from glassgraph.mapselect.counterfactual import edges_to_remove
from glassgraph.mapselect.engine import Engine
from glassgraph.mapselect.module import MaskedAttention
from glassgraph.mapselect.rationale import Rationale
from glassgraph.mapselect.reader import Reader
from glassgraph.mapselect.reasons import reasons
from glassgraph.mapselect.scoring import Scorer
from glassgraph.mapselect.summary import summarise
from glassgraph.metrics.controls import beats_random, seeded
from glassgraph.metrics.fidelity import RDT_DRAWS, entropy
from glassgraph.schema import NODE_LIMIT, SPLITS, BudgetRange, DataInfo, Edits, Explanation, Fidelity

_SMALL_GRAPH_EDGES = 50_000
_CHECKED_UP_TO = 20_000
_QUICK_UP_TO = 500
_CURVE_SAMPLE = 200


@final
class MapSelectExplainer(EdgeExplainer):
    def __init__(self, name: str, module: MaskedAttention, graph: Graph) -> None:
        self.engine = Engine(module, graph)
        super().__init__(
            name, graph, _budget_range(module.config, int(np.diff(self.engine.adjacency.starts).max()), graph.num_edges)
        )
        self.local = module.config.scope == "local"
        self.scorer = Scorer(self.engine, graph)
        # Now, so that no node's explanation ever waits for a pass over the whole graph.
        self._empty_logits, self.full_logits = (
            shared("empty", lambda: self.logits(0)),
            shared("full", lambda: self.logits(self.budget.max)),
        )
        self.reader = Reader(self.engine)
        self._rows = self.full_logits.numpy(), self._empty_logits.numpy()

    @property
    def empty_logits(self) -> Tensor:
        return self._empty_logits

    def mask(self, budget: float) -> Tensor:
        return torch.stack(self.ways(budget)).amax(0)

    def ways(self, budget: float) -> list[Tensor]:
        return self.engine.links.ways(self.engine.whole_mask(budget).cpu())

    def retained(self, budget: float) -> Tensor:
        ends = self.engine.links.edge_index
        return ends[:, (self.engine.whole_mask(budget).cpu() > 0) & (ends[0] != ends[1])]

    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        return edges_to_remove(self.engine, self.graph, item, budget, self.rule, most)

    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        """Gradient times input, of the class's lead over the mean class, with the mask held."""
        engine, graph, near = self.engine, self.graph, self.engine.adjacency.around(items.numpy())
        inputs = engine.module.inputs.for_classifier(dense_rows(graph.x, near.nodes), graph.degree[near.nodes])
        with torch.enable_grad():
            projected = engine.module.classifier.first.project(inputs.requires_grad_())
            logits = engine.run(near, engine.mask(near, budget)[:, None], projected[:, None]).logits[:, 0]
            (slopes,) = torch.autograd.grad((logits[:, label] - logits.mean(1)).mean(), inputs)
        weights, own = (slopes * inputs.detach()).sum(0), len(graph.features)
        return {"degree": float(weights[own:].sum())} | dict(zip(graph.features, weights[:own].tolist(), strict=True))

    def attention(self, budget: float) -> Tensor:
        mask = self.engine.whole_mask(budget)
        retained = torch.stack([layer.edges.mean(-1) for layer in self.engine.whole_pass(mask).attention])
        forward, *rest = self.engine.links.ways(
            mask.new_zeros(len(retained), len(mask)).masked_scatter(mask > 0, retained).cpu()
        )
        return forward.where(forward.sum(0) >= rest[0].sum(0), rest[0]) if rest else forward

    def logits(self, budget: float) -> Tensor:
        return self.engine.whole_pass(self.engine.whole_mask(budget)).logits.cpu()

    def random_logits(self, budget: float) -> Tensor:
        mask = self.engine.whole_mask(budget)
        return torch.stack([self.engine.whole_pass(mask[order]).logits for order in self._shuffles]).cpu()

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        reader, node, cuts = self.reader, np.array([item]), map(self.reader.cut, budgets)
        paths = (reader.read(reader.kept(node, *asked), *asked).logits for asked in zip(budgets, cuts, strict=True))
        return torch.from_numpy(np.concatenate(list(paths)))

    def explain(self, request: Request) -> Explanation:
        item, budget = request.item, request.budget
        rationale = Rationale(self.reader, self.graph, item, budget, self.cells)
        given = reasons(rationale, self.cells) if request.reasons else []
        better = self._beats_random(rationale, item) if request.reasons else None
        nodes, edges, omitted = rationale.listed(self.predicted, request.include_dropped, request.limit or NODE_LIMIT)
        budgeted, full, empty = map(self.prediction, (rationale.logits, self._rows[0][item], self._rows[1][item]))
        return Explanation(
            model=self.name,
            node=self.graph.ids[item],
            name=self.graph.display_name(item),
            budget=budget,
            summary=summarise(rationale, self.predicted, budgeted, full, empty, given)
            + f" {NO_BETTER}" * (better is False),
            prediction=budgeted,
            rationale_prediction=budgeted,
            full_prediction=full,
            empty_prediction=empty,
            label=self.graph.label(item),
            split=SPLITS[self.graph.split.numpy()[item]],
            nodes=nodes,
            edges=edges,
            rationale=rationale.size,
            omitted=omitted,
            reasons=given,
            own_features_decide=empty.label == budgeted.label,
            beats_random=better,
        )

    def _within_two_steps(self, item: int) -> int:
        """How many links the node's computation graph has."""
        reader = self.reader
        senders = reader.senders[reader.firsts[item] : reader.firsts[item + 1]]
        # A self-loop that competes for the budget puts the node among its own senders again.
        senders = senders if self.engine.links.loops is None else np.unique(senders)
        return int(reader.sizes[senders].sum()) - len(senders)

    def is_quick(self, item: int) -> bool:
        return (
            self.reader.plain
            and self.reader.sizes[item] <= _QUICK_UP_TO
            and self._within_two_steps(item) <= _QUICK_UP_TO
        )

    def importances(self, budget: float) -> tuple[Tensor, Any]:
        return self.engine.importance(budget)

    def tested(self, budgets: Sequence[float]) -> Iterator[Tested]:
        rows = self.curve_rows
        if len(rows) == len(self.graph.rows("test")):
            yield from super().tested(budgets)
            return
        engine, near = self.engine, self.engine.adjacency.around(rows.numpy())
        keys = torch.rand(len(near.edges), generator=seeded(), dtype=torch.float64, device="cpu")
        order = (keys + self.local * near.edge_index[1]).argsort()
        for budget in budgets:
            mask = engine.mask(near, budget)
            own, random = (
                engine.run(near.only(one > 0), one[one > 0, None]).logits[:, 0] for one in (mask, mask[order])
            )
            yield Tested(own, random[None], self._kept_about(budget))

    def _kept_about(self, budget: float) -> int:
        """Without a pass over all edges: ties are not counted."""
        if self.budget.share:
            return round(budget * self.total)
        return min(int(np.minimum(self.reader.sizes - 1, budget).sum()), self.total)

    @cached_property
    def curve_rows(self) -> Tensor:
        rows = self.graph.rows("test")
        if self.total <= LARGE_EDGES:
            return rows
        return rows[torch.randperm(len(rows), generator=seeded(), device="cpu")[:_CURVE_SAMPLE]]

    def _beats_random(self, rationale: Rationale, item: int) -> bool | None:
        """A rationale of nothing or of everything has no rival, and a hub's would hold up the answer."""
        if not 0 < len(rationale.used) < self._within_two_steps(item) <= _CHECKED_UP_TO:
            return None
        return beats_random(self.scorer.scores(item, rationale.budget, self.rule, noisy=False))

    def fidelity(self, item: int, budget: float) -> Fidelity:
        scores = self.scorer.scores(item, budget, self.rule)
        return Fidelity(model=self.name, node=self.graph.ids[item], budget=budget, warnings=[], **scores)

    def focus(self, item: int, budget: float) -> tuple[float, float]:
        """RDT-fidelity and entropy alone, without controls. Where no feature varies, the first is 1."""
        rationale, near = Rationale(self.reader, self.graph, item, budget), self.engine.around(item)
        weights = np.zeros(len(near.nodes), dtype=np.float32)
        weights[locate(rationale.nodes, near.nodes.numpy())] = rationale.importance
        share, label = torch.from_numpy(weights)[None], self.rule.labels(torch.from_numpy(rationale.logits))
        if self.graph.featureless:
            return 1, float(entropy(share))
        drawn = self.scorer.drawn_logits(near, budget, share.expand(RDT_DRAWS, -1), seeded(self.graph.ids[item]))
        return int((self.rule.labels(drawn) == label).sum()) / RDT_DRAWS, float(entropy(share))

    @cached_property
    def _shuffles(self) -> Tensor:
        """[K, E]: the edges in random orders; for a local budget, each node's edges among themselves."""
        # On a large graph one draw is already steady.
        target = self.engine.links.edge_index[1]
        draws = 3 if len(target) <= _SMALL_GRAPH_EDGES else 1
        keys = torch.rand(draws, len(target), generator=seeded(), dtype=torch.float64, device="cpu")
        return (keys + self.local * target).argsort(dim=1).to(self.engine.device)


def _budget_range(config: AttentionConfig, most_links: int, edges: int) -> BudgetRange:
    if config.share:
        return share_range(
            "share of edges" if config.scope == "global" else "share of each node's edges",
            config.budget,
            100 if edges <= LARGE_EDGES else 20,
        )
    return count_range("edges per node", int(config.budget), most_links)


def limits(config: AttentionConfig, data: DataInfo) -> list[str]:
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
    if data.edge_columns:
        notes.append("A node's own features include the totals of its edges' columns, also those of dropped edges.")
    if data.directed and not config.both_ways:
        notes.append(
            "Evidence flows from source to target only, so nothing is learned from an outgoing edge's far end."
        )
    if config.scope == "local":
        notes.append("Every node keeps its own budget of edges, whether or not it needs them.")
    if config.recipe == "paper":
        notes.append("The paper's recipe trains at one budget, and can be poor at the others.")
    if data.name == "ba-shapes":
        notes.append("BA-Shapes is a sanity check and no more: ranking edges by low degree also finds its houses.")
    return notes
