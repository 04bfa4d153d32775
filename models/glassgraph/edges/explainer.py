"""The one explainer of every method that explains by edges."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast, final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from glassgraph.edges import sentences
from glassgraph.edges.counterfactual import EdgeRemovalSearch
from glassgraph.edges.extras import EdgeMethod, Extras
from glassgraph.edges.links import LinkedGraph
from glassgraph.edges.listing import RationaleLister
from glassgraph.edges.reasons import reasons, support
from glassgraph.edges.scores import MOST_SCORED_LINKS, RationaleScorer, unscored
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.edges.smallest import smallest_rationale
from glassgraph.edges.trace import DeletionTracer, Floats, Trace, Tracer
from glassgraph.edges.whole_graph import AllNodes, InOnePass, NodeByNode
from glassgraph.errors import InputError
from glassgraph.explainer import CurveLogits, Explainer, Request
from glassgraph.explainer.base import Quoted
from glassgraph.explainer.budgets import share_range
from glassgraph.explainer.reasons import NO_BETTER
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, locate
from glassgraph.metrics.controls import seeded
from glassgraph.metrics.fidelity import RDT_DRAWS, entropy
from glassgraph.runtime.mapped import shared
from glassgraph.schema import NODE_LIMIT, SPLITS, BudgetRange, Edits, Explanation, Fidelity, Reason, SmallestRationale

_DEFAULT_BUDGETS = share_range("share of edges", default=0.5, steps=20)
_NO_EXTRAS = Extras()
# In a larger computation graph, the check against random rationales would hold up the answer.
_MOST_CHECKED_LINKS = 20_000


@final
class EdgeExplainer(Explainer):
    """Gives any predictor and ranker their rationales, controls, scores, budget paths, counterfactuals and sentences.

    Args:
        name: The model's name, for results and messages.
        graph: The graph to answer on. Its items are nodes or whole graphs.
        predictor: Runs the model under masks.
        ranker: Makes a mask for a budget.
        budgets: The budgets that the ranker takes. By default, a share from 0 to 1.
        extras: Attention and fast paths, if the method has any.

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
        extras: Extras = _NO_EXTRAS,
    ) -> None:
        super().__init__(name, graph, extras.budgets or budgets)
        self.method = EdgeMethod(predictor, ranker, extras)
        self.predictor = predictor
        self.ranker = ranker
        self.extras = extras
        self.hops: int = predictor.hops
        self.post_hoc = extras.post_hoc
        self.capabilities = ("edges",) if extras.attention is None else ("edges", "attention")
        self.linked = extras.linked or LinkedGraph(graph)
        self.has_prediction = self.linked.has_prediction
        self.tracer: Tracer = extras.tracer or DeletionTracer(predictor, ranker, self.linked)

        self.all_nodes: AllNodes
        if extras.whole_graph is None:
            self.all_nodes = NodeByNode(predictor, ranker, self.linked, self.budget, extras.sample)
        else:
            self.all_nodes = InOnePass(predictor, ranker, self.linked, self.budget, extras.whole_graph)
        # These are made now, so that no node's explanation ever waits for a pass over the whole graph.
        if extras.full_and_empty is None:
            self.full_logits = shared("full", lambda: self.all_nodes.logits(self.budget.max))
            self._empty_logits = shared("empty", lambda: self.all_nodes.logits(0))
        else:
            self.full_logits, self._empty_logits = extras.full_and_empty()
        self._full_rows = self.full_logits.numpy()
        self._empty_rows = self._empty_logits.numpy()

    # Other graphs

    def on(self, graph: Graph) -> "EdgeExplainer":
        predictor, ranker, extras = self.method.on(graph)
        return EdgeExplainer(self.name, graph, predictor, ranker, self.budget, extras)

    @property
    def reach(self) -> int | None:
        if self.extras.ranker_reach is None:
            return None
        return self.hops + self.extras.ranker_reach

    def quoted_items(self, request: Request) -> Quoted:
        graph = self.graph
        if not graph.items.are_nodes:
            return Quoted()
        at_budget, trace, _ = self._rationale(request)
        lister = RationaleLister(trace, self.linked, self.cells, self.hops)
        listed = lister.listing(self._outcomes, request.include_dropped, request.limit or NODE_LIMIT).nodes
        neighbours = [graph.ids[node] for node in at_budget.nodes[at_budget.hops == 1].tolist()]
        # A link's mask and attention are worked out at its receiver.
        receivers = [node.id for node in listed if request.include_dropped or node.hop < self.hops]
        return Quoted(read=receivers, named=[*(node.id for node in listed), *neighbours])

    # One node

    def explain(self, request: Request) -> Explanation:
        graph = self.graph
        item = request.item
        at_budget, trace, smallest = self._rationale(request)
        lister = RationaleLister(trace, self.linked, self.cells, self.hops)
        listing = lister.listing(self._outcomes, request.include_dropped, request.limit or NODE_LIMIT)
        # A verdict that comes from the rationale comes from all of the budget's, however few of its edges are listed.
        described = trace if self.post_hoc else at_budget
        verdicts = self._verdicts(described)
        given_reasons, named_reasons = self._reasons(lister) if request.reasons else ([], [])
        beats_random = self._beats_random(trace) if request.reasons else None

        also_reads = self.extras.also_reads
        writer = sentences.Summary(described, self.linked, verdicts, self.predicted, self.rule)
        if self.post_hoc:
            summary = writer.post_hoc(named_reasons)
            sealed = False
            sealed_note = sentences.POST_HOC_SEAL_NOTE
        else:
            summary = writer.from_rationale(named_reasons, self.extras)
            sealed, sealed_note = sentences.seal_note(at_budget, graph, also_reads, listing.omitted_from_rationale)
        if smallest is not None:
            summary.append(smallest.note)
        if beats_random is False:
            summary.append(NO_BETTER)

        return Explanation(
            model=self.name,
            node=graph.item_ids[item],
            graph=None if graph.items.are_nodes else graph.item_ids[item],
            name=graph.display_name(item),
            budget=request.budget,
            summary=" ".join(summary),
            prediction=verdicts.full if self.post_hoc else verdicts.rationale,
            rationale_prediction=self.prediction(trace.logits),
            full_prediction=verdicts.full,
            empty_prediction=verdicts.empty,
            label=graph.label(item),
            split=SPLITS[graph.split.numpy()[item]],
            nodes=listing.nodes,
            edges=listing.edges,
            rationale=lister.size,
            omitted=listing.omitted,
            reasons=given_reasons,
            own_features_decide=verdicts.empty_agrees,
            beats_random=beats_random,
            sealed=sealed,
            sealed_note=sealed_note,
            smallest=smallest,
            post_hoc=self.post_hoc,
            post_hoc_note=sentences.POST_HOC_NOTE if self.post_hoc else None,
            warnings=[*self.extras.warnings, *sentences.blank_columns(self.cells, item)],
        )

    def nodes_read(self, item: int, budget: float) -> Positions:
        if self.post_hoc:
            return self.linked.around(item, self.hops).nodes.numpy()
        return self.tracer.trace(item, budget).nodes

    def is_quick(self, item: int) -> bool:
        return self.tracer.is_quick(item)

    def path_logits(self, item: int, budgets: Sequence[float]) -> Tensor:
        return torch.from_numpy(np.stack([self.tracer.logits(item, budget) for budget in budgets]))

    def fidelity(self, request: Request) -> Fidelity:
        scores = unscored(self.hops)
        around = self.linked.around(request.item, self.hops, MOST_SCORED_LINKS)
        if around.hops == self.hops and around.num_edges <= MOST_SCORED_LINKS:
            _, trace, smallest = self._rationale(request)
            is_pruned = smallest is not None and smallest.found
            scores = RationaleScorer(self, around, trace).scores(None if is_pruned else request.budget)
        node = self.graph.item_ids[request.item]
        return Fidelity(model=self.name, node=node, budget=request.budget, warnings=[], **scores)

    def focus(self, item: int, budget: float) -> tuple[float, float]:
        """Return a rationale's RDT-fidelity and entropy, without controls.

        The first is 1 where no feature varies, and NaN where it cannot be measured.
        """
        trace = self.tracer.trace(item, budget)
        around = self.linked.around(item, self.hops)
        weights = np.zeros((1, around.num_nodes), dtype=np.float32)
        weights[0, locate(trace.nodes, around.nodes.numpy())] = trace.importance
        importance = torch.from_numpy(weights)
        spread = float(entropy(importance))
        if self.graph.featureless:
            return 1, spread
        noisy = None
        if self.extras.attention is not None:
            random = seeded(self.graph.ids[item])
            noisy = self.extras.attention.logits_under_noise(around, budget, importance.expand(RDT_DRAWS, -1), random)
        if noisy is None:
            return np.nan, spread
        return int(self.verdict(trace.logits).holds(noisy).sum()) / RDT_DRAWS, spread

    def counterfactual(self, item: int, budget: float, most: int) -> Edits | None:
        if self.post_hoc:
            budget = self.budget.max
        return EdgeRemovalSearch(self.method, self.linked, item, budget, self.rule).run(most)

    # All nodes

    @property
    def empty_logits(self) -> Tensor:
        return self._empty_logits

    def logits(self, budget: float) -> Tensor:
        if self.post_hoc:
            return self.full_logits
        return self.all_nodes.logits(budget)

    def random_logits(self, budget: float) -> Tensor:
        return self.all_nodes.random_logits(budget)

    @cached_property
    def curve_rows(self) -> Tensor:
        return self.all_nodes.test_nodes()

    def curve_logits(self, budgets: Sequence[float]) -> Iterator[CurveLogits]:
        return self.all_nodes.curve_logits(budgets)

    def mask(self, budget: float) -> Tensor:
        return torch.stack(self.masks_by_direction(budget)).amax(0)

    def masks_by_direction(self, budget: float) -> list[Tensor]:
        return self.linked.links.on_edges(self.all_nodes.mask(budget))

    def retained(self, budget: float) -> Tensor:
        ends = self.linked.links.edge_index
        return ends[:, (self.all_nodes.mask(budget) > 0) & (ends[0] != ends[1])]

    def attention(self, budget: float) -> Tensor:
        if self.extras.attention is None or self.extras.whole_graph is None:
            raise InputError(f"{self.name} has no attention. Ask for its mask, or for an explanation.")
        of_links = self.extras.attention.of_links(self.extras.whole_graph.mask(budget))
        forward, *backward = self.linked.links.on_edges(of_links)
        if not backward:
            return forward
        return forward.where(forward.sum(0) >= backward[0].sum(0), backward[0])

    @property
    def total(self) -> int:
        return self.graph.num_edges

    def edge_importance(self, budget: float) -> Tensor:
        return self.attention(budget).mean(0) if self.can("attention") else self.mask(budget)

    def edge_ranking(self, budget: float) -> Tensor:
        if self.extras.edge_scores is None or not self.extras.ranks_by_scores:
            return self.edge_importance(budget)
        return torch.stack(self.linked.links.on_edges(self.extras.edge_scores)).amax(0)

    def importances(self, budget: float) -> tuple[Tensor, Any]:
        if self.extras.attention is not None and self.extras.whole_graph is not None:
            return self.extras.attention.of_nodes(self.extras.whole_graph.mask(budget))
        if not self.graph.items.are_nodes:
            raise InputError(f"{self.name} predicts for whole graphs, so its nodes have no rationales of their own.")
        num_nodes = self.graph.num_nodes
        nodes = np.flatnonzero(self.has_prediction)
        traces = [self.tracer.trace(node, budget) for node in nodes.tolist()]
        sizes = np.bincount(nodes, [len(trace.nodes) for trace in traces], num_nodes)
        starts = np.append(0, sizes.cumsum()).astype(np.int64)
        sources = np.concatenate([trace.nodes for trace in traces])
        importance = np.concatenate([trace.importance for trace in traces])
        logits = self.full_logits.clone()
        logits[nodes] = torch.from_numpy(np.stack([trace.logits for trace in traces]))
        return logits, csr_array((importance, sources, starts), shape=(num_nodes, num_nodes))

    def feature_weights(self, items: Tensor, label: int, budget: float) -> dict[str, float]:
        if self.extras.saliency is None:
            return {}
        return self.extras.saliency(items, label, budget)

    # The parts of an explanation

    @cached_property
    def _outcomes(self) -> Positions | Floats:
        """[N], each node's class or value with every edge."""
        return self.predicted if self.graph.task.has_classes else self._full_rows[:, 0]

    def _rationale(self, request: Request) -> tuple[Trace, Trace, SmallestRationale | None]:
        """Return the budget's rationale, the one to list, and how pruning the first to the second went."""
        trace = self.tracer.trace(request.item, request.budget)
        if not request.smallest:
            return trace, trace, None
        verdict = self.verdict(self._full_rows[request.item] if self.post_hoc else trace.logits)
        budget = self.budget.max if self.post_hoc else request.budget
        outcome, links = smallest_rationale(self.method, self.linked, trace, verdict, (budget, self.budget.max))
        return trace, trace if links is None else self.tracer.trace_through(request.item, links), outcome

    def _verdicts(self, trace: Trace) -> sentences.Verdicts:
        item = self.linked.item_of(trace.node)
        full_logits = self._full_rows[item]
        empty_logits = self._empty_rows[item]
        rationale = self.prediction(trace.logits)
        full = self.prediction(full_logits)
        empty = self.prediction(empty_logits)
        if self.graph.task.has_classes:
            answer = full if self.post_hoc else rationale
            return sentences.Verdicts(
                rationale, full, empty, full.label == rationale.label, empty.label == answer.label
            )
        full_agrees = bool(self.verdict(trace.logits).holds(torch.tensor(full_logits, device="cpu")))
        verdict = self.verdict(full_logits if self.post_hoc else trace.logits)
        empty_agrees = bool(verdict.holds(torch.tensor(empty_logits, device="cpu")))
        return sentences.Verdicts(rationale, full, empty, full_agrees, empty_agrees)

    def _reasons(self, lister: RationaleLister) -> tuple[list[Reason], list[str]]:
        """Return the reasons, and the sentences that the summary has for the strongest."""
        trace = lister.trace
        if not self.graph.items.are_nodes or trace.node in self.linked.ends:
            return [], []
        weights = None
        if self.extras.reasons_by_deletion:
            verdict = self.verdict(self._full_rows[trace.node] if self.post_hoc else trace.logits)
            weights = support(trace, self.linked, self.predictor, verdict)
        found = reasons(lister, weights)
        if weights is None and self.extras.attention is None:
            return found, []
        return found, sentences.name_reasons(found, by_deletion=weights is not None)

    def _beats_random(self, trace: Trace) -> bool | None:
        """A rationale of nothing or of everything has no rival."""
        around = self.linked.around(self.linked.item_of(trace.node), self.hops, _MOST_CHECKED_LINKS)
        if around.hops < self.hops or not 0 < len(trace.links) < around.num_edges <= _MOST_CHECKED_LINKS:
            return None
        return RationaleScorer(self, around, trace).beats_random()


def by_edges(explainer: Explainer) -> EdgeExplainer:
    """Return an explainer as one that keeps edges, or refuse if it does not declare that."""
    if not explainer.can("edges"):
        raise InputError(f"{explainer.name} uses every edge, so it has no mask or attention. Ask for an explanation.")
    return cast(EdgeExplainer, explainer)
