"""The one explainer of every method that explains by edges."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.edges.counterfactual import EdgeRemovalSearch
from glassgraph.edges.explanations import explanations
from glassgraph.edges.kinds import Intrinsic, PostHoc
from glassgraph.edges.listing import RationaleLister
from glassgraph.edges.method import EdgeMethod
from glassgraph.edges.optional import AnswersAtOnce, Tracer, TracesMany, WholeGraphPass
from glassgraph.edges.scores import MOST_SCORED_ARCS, RationaleScorer, unscored
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.edges.smallest import smallest_rationale
from glassgraph.edges.trace import DeletionTracer, Floats, Trace
from glassgraph.edges.whole_graph import InOnePass, ItemByItem
from glassgraph.errors import InputError
from glassgraph.explainer import CurveLogits, Explainer, Request
from glassgraph.explainer.base import Quoted
from glassgraph.explainer.budgets import share_range
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, Subgraph, locate
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.decision import Verdict
from glassgraph.metrics.fidelity import RDT_DRAWS, entropy
from glassgraph.runtime.mapped import shared
from glassgraph.schema import (
    NODE_LIMIT,
    BudgetRange,
    Edits,
    Explanation,
    Fidelity,
    SmallestRationale,
)

_DEFAULT_BUDGETS = share_range("share of edges", default=0.5, steps=20)
_INTRINSIC = Intrinsic()
_ITEMS_AT_ONCE = 100


@final
class EdgeExplainer(Explainer):
    """Gives any predictor and ranker their rationales, controls, scores, budget paths, counterfactuals and sentences.

    Args:
        name: The model's name, for results and messages.
        graph: The graph to answer on. Its items are nodes or whole graphs.
        predictor: Runs the model under masks.
        ranker: Makes a mask for a budget.
        budgets: The budgets that the ranker takes. By default, a share from 0 to 1. A `GraphBound` has its own.
        kind: Whether the model answers from its rationale, or from every edge.
        sample: If a rationale is slow to find, how many test items stand for all in curves and whole-graph masks.

    Example:
        >>> explainer = EdgeExplainer("mine", graph, my_predictor, my_ranker)
        >>> Model.from_explainer(explainer).explain("17", budget=0.25).summary
    """

    def __init__(
        self,
        name: str,
        graph: Graph,
        predictor: Predictor,
        ranker: EdgeRanker,
        budgets: BudgetRange = _DEFAULT_BUDGETS,
        *,
        kind: Intrinsic | PostHoc = _INTRINSIC,
        sample: int | None = None,
    ) -> None:
        self.method = method = EdgeMethod(graph, predictor, ranker)
        super().__init__(name, graph, method.bound.budgets if method.bound else budgets)
        self.predictor = predictor
        self.ranker = ranker
        self.kind = kind
        self.sample = sample
        self.hops: int = predictor.hops
        self.post_hoc = isinstance(kind, PostHoc)
        self.capabilities = ("edges", "attention") if method.attention else ("edges",)
        self.message_graph = method.message_graph
        self.has_prediction = self.message_graph.has_prediction
        self.tracer: Tracer = method.offered(Tracer) or DeletionTracer(predictor, ranker, self.message_graph)
        self.all_items: InOnePass | ItemByItem
        if whole_graph := method.offered(WholeGraphPass):
            self.all_items = InOnePass(method, self.budget, whole_graph)
        else:
            self.all_items = ItemByItem(method, self.budget, sample)

        # These are made now, so that no item's explanation ever waits for a pass over the whole graph.
        self.full_logits: Tensor
        self._empty_logits: Tensor
        if at_once := method.offered(AnswersAtOnce):
            self.full_logits, self._empty_logits = at_once.full_and_empty()
        else:
            self.full_logits = shared("full", lambda: self.all_items.logits(self.budget.max))
            self._empty_logits = shared("empty", lambda: self.all_items.logits(0))
            self.shared_logits = {"full": self.full_logits, "empty": self._empty_logits}
        self.full_rows = self.full_logits.numpy()
        self.empty_rows = self._empty_logits.numpy()

    # Other graphs

    def on(self, graph: Graph) -> "EdgeExplainer":
        moved = self.method.on(graph)
        return EdgeExplainer(
            self.name, graph, moved.predictor, moved.ranker, self.budget, kind=self.kind, sample=self.sample
        )

    @property
    def reach(self) -> int | None:
        return None if self.method.reach is None else self.hops + self.method.reach

    def quoted_items(self, request: Request) -> Quoted:
        graph = self.graph
        if not graph.items.among(self.message_graph.centres(request.item).tolist()):
            return Quoted()
        at_budget = self.tracer.trace(request.item, request.budget)
        trace, _ = self.pruned(request, at_budget)
        lister = RationaleLister(trace, self.message_graph, self.cells, self.hops)
        listed = lister.listing(self.outcomes, request.include_dropped, request.limit or NODE_LIMIT).nodes
        neighbours = [graph.ids[node] for node in at_budget.nodes[at_budget.hops == 1].tolist()]
        # An arc's mask and attention are worked out at its receiver.
        receivers = [node.id for node in listed if request.include_dropped or node.hop < self.hops]
        return Quoted(read=receivers, named=[*(node.id for node in listed), *neighbours])

    # One item

    def explain(self, request: Request) -> Explanation:
        return next(explanations(self, request, [self.tracer.trace(request.item, request.budget)]))

    def explain_each(self, request: Request, items: Sequence[int]) -> Iterator[Explanation]:
        tracer: TracesMany | None = self.method.offered(TracesMany)
        if tracer is None or len(items) == 1:
            yield from super().explain_each(request, items)
            return
        for first in range(0, len(items), _ITEMS_AT_ONCE):
            yield from explanations(
                self, request, tracer.trace_each(items[first : first + _ITEMS_AT_ONCE], request.budget)
            )

    def nodes_read(self, item: int, budget: float) -> Positions:
        if self._reads_every_edge(budget):
            return self.method.around(item).nodes.numpy()
        return self.tracer.trace(item, budget).nodes

    @property
    def example_budget(self) -> float:
        """A rationale that is no part of the answer would have to be searched for, so none is asked for."""
        return self.kind.answering(self.budget.default, 0)

    def is_quick(self, item: int) -> bool:
        return self.tracer.is_quick(item)

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        return torch.from_numpy(np.stack([self.tracer.rationale_logits(item, budget) for budget in budgets]))

    def fidelity(self, request: Request) -> Fidelity:
        scores: dict[str, Any] = unscored(self.hops)
        around = self.message_graph.around(request.item, self.hops, MOST_SCORED_ARCS)
        if around.hops == self.hops and around.num_edges <= MOST_SCORED_ARCS:
            trace, smallest = self.pruned(request, self.tracer.trace(request.item, request.budget))
            is_pruned = smallest is not None and smallest.found
            scorer = self.scorer(around, trace)
            scores = {**scorer.scores(None if is_pruned else request.budget), "control_overlap": scorer.overlap}
            if scorer.overlaps_too_much:
                scores["deletions"] = scorer.deletions()
        node = self.graph.item_ids[request.item]
        return Fidelity(model=self.name, node=node, budget=request.budget, warnings=[], **scores)

    def focus(self, item: int, budget: float) -> tuple[float, float]:
        """Return a rationale's RDT-fidelity and entropy, without controls.

        The first is 1 where no feature varies, and NaN where it cannot be measured.
        """
        trace = self.tracer.trace(item, budget)
        around = self.method.around(item)
        weights = np.zeros((1, around.num_nodes), dtype=np.float32)
        weights[0, locate(trace.nodes, around.nodes.numpy())] = trace.importance
        importance = torch.from_numpy(weights)
        spread = float(entropy(importance))
        if self.graph.featureless:
            return 1, spread
        noisy = None
        if self.method.attention is not None:
            random = seeded(self.graph.ids[item])
            noisy = self.method.attention.logits_under_noise(around, budget, importance.expand(RDT_DRAWS, -1), random)
        if noisy is None:
            return np.nan, spread
        return int(self.verdict(trace.logits).holds(noisy).sum()) / RDT_DRAWS, spread

    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        return EdgeRemovalSearch(self.method, item, self.kind.answering(budget, self.budget.max), self.rule).run(most)

    # All items

    @property
    def empty_logits(self) -> Tensor:
        return self._empty_logits

    def logits(self, budget: float) -> Tensor:
        return self.full_logits if self._reads_every_edge(budget) else self.all_items.logits(budget)

    @cached_property
    def curve_rows(self) -> Tensor:
        return self.all_items.curve_rows()

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        return self.all_items.curve_logits(budgets)

    @property
    def total(self) -> int:
        return self.graph.num_edges

    def mask(self, budget: float) -> Tensor:
        """Return [E]: 1 for a retained edge and 0 for a dropped one."""
        return torch.stack(self.masks_by_direction(budget)).amax(0)

    def masks_by_direction(self, budget: float) -> list[Tensor]:
        """Return the mask [E] forward along the edges, and then the one backward if evidence flows that way too."""
        return self.message_graph.arcs.on_edges(self.all_items.mask(budget))

    def retained(self, budget: float) -> Tensor:
        """Return [2, kept]: the nodes that send evidence, and those that read it."""
        ends = self.message_graph.arcs.edge_index
        return ends[:, (self.all_items.mask(budget) > 0) & (ends[0] != ends[1])]

    def attention(self, budget: float) -> Tensor:
        """Return [layers, E], averaged over the heads. Of an edge's two directions, it is the one that gets more."""
        if self.method.attention is None:
            raise InputError(f"{self.name} has no attention. Ask for its mask, or for an explanation.")
        forward, *backward = self.message_graph.arcs.on_edges(self.method.attention.of_arcs(budget))
        if not backward:
            return forward
        return forward.where(forward.sum(0) >= backward[0].sum(0), backward[0])

    def edge_importance(self, budget: float) -> Tensor:
        """Return [E]: the edge-level explanation, which is the attention if there is any, and otherwise the mask."""
        return self.attention(budget).mean(0) if self.method.attention else self.mask(budget)

    def edge_ranking(self, budget: float) -> Tensor:
        """Return [E], by which the edges are ranked against ground truth."""
        if self.method.attention is None or self.method.attention.ranking is None:
            return self.edge_importance(budget)
        return torch.stack(self.message_graph.arcs.on_edges(self.method.attention.ranking)).amax(0)

    def importances(self, budget: float) -> Any:
        """Return all node-level explanations, as a SciPy CSR matrix [N, N] with a row for each node."""
        if self.method.attention:
            return self.method.attention.of_nodes(budget)
        nodes = self.graph.items.among(np.flatnonzero(self.has_prediction).tolist())
        if not nodes:
            raise InputError(f"{self.name} predicts for whole graphs, so its nodes have no rationales of their own.")
        num_nodes = self.graph.num_nodes
        traces = [self.tracer.trace(node, budget) for node in nodes]
        sizes = np.bincount(nodes, [len(trace.nodes) for trace in traces], num_nodes)
        starts = np.append(0, sizes.cumsum()).astype(np.int64)
        sources = np.concatenate([trace.nodes for trace in traces])
        importance = np.concatenate([trace.importance for trace in traces])
        return csr_array((importance, sources, starts), shape=(num_nodes, num_nodes))

    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        return self.method.attention.saliency(items, label, budget) if self.method.attention else {}

    # The parts of an explanation

    @cached_property
    def outcomes(self) -> Positions | Floats:
        """[N], each node's class or value with every edge."""
        return self.graph.task.verdicts(self.full_logits, self.rule).numpy()

    def pruned(self, request: Request, trace: Trace) -> tuple[Trace, SmallestRationale | None]:
        """Return the rationale to list in place of the budget's, and how the pruning went, if that was asked for."""
        if not request.smallest:
            return trace, None
        budgets = self.kind.answering(request.budget, self.budget.max), self.budget.max
        outcome, arcs = smallest_rationale(self.method, trace, self.answer(trace), budgets)
        return trace if arcs is None else self.tracer.trace_through(trace.item, arcs), outcome

    def _reads_every_edge(self, budget: float) -> bool:
        return self.kind.answering(budget, self.budget.max) >= self.budget.max

    def answer(self, trace: Trace) -> Verdict:
        """Return the verdict that the model gives for a rationale's item."""
        return self.verdict(self.kind.answering(trace.logits, self.full_rows[trace.item]))

    def scorer(self, around: Subgraph, trace: Trace) -> RationaleScorer:
        """Return what scores a rationale within its item's computation graph."""
        return RationaleScorer(self.method, around, trace, self.verdict(self.full_rows[trace.item]), self.budget.max)


def by_edges(explainer: Explainer) -> EdgeExplainer:
    """Return an explainer as one that keeps edges, or refuse if it does not declare that."""
    if not explainer.can("edges"):
        raise InputError(f"{explainer.name} uses every edge, so it has no mask or attention. Ask for an explanation.")
    return cast(EdgeExplainer, explainer)
