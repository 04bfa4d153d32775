"""What a method may offer beyond the two seams: attention, and faster ways to the same answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, final

import torch
from torch import Tensor

from glassgraph.edges.links import LinkedGraph
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.edges.trace import Tracer
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.schema import BudgetRange


class WholeGraphPass(Protocol):
    """For a ranker that makes one mask for the whole graph, so that one pass answers for every node."""

    def mask(self, budget: float) -> Tensor:
        """Return the mask [L] of all links."""

    def logits(self, mask: Tensor) -> Tensor:
        """Return the logits [N, C] of all nodes under `mask` [L]."""

    def centre_logits(self, around: Subgraph, mask: Tensor) -> Tensor:
        """Return the logits [centres, C] of a subgraph that has several centres, under `mask` [e]."""


class AttentionFlow(NamedTuple):
    """What K masks make of one node: its logits [K, C], and the share of attention [K, n] from each node around it."""

    logits: Tensor
    importance: Tensor


class Attention(Protocol):
    """For a predictor that attends to its neighbours, which gives node-level explanations and RDT-fidelity."""

    def flow(self, around: Subgraph, masks: Tensor) -> AttentionFlow:
        """Run the predictor under `masks` [K, e], and follow the attention back from the centre."""

    def of_links(self, mask: Tensor) -> Tensor:
        """Return the attention [layers, L] on all links under `mask` [L], averaged over the heads."""

    def of_nodes(self, mask: Tensor) -> tuple[Tensor, Any]:
        """Return all logits [N, C], and all node-level explanations as a SciPy CSR matrix [N, N]."""

    def logits_under_noise(
        self,
        around: Subgraph,
        budget: float,
        weights: Tensor,
        random: torch.Generator,
    ) -> Tensor | None:
        """Run the whole model K times, with each node's features mixed with noise.

        Args:
            around: The computation graph of the node.
            budget: The ranker's budget.
            weights: [K, n], the share of each node's own features that remains.
            random: The source of the noise.

        Returns:
            [K, C]. None if the ranker reads nodes beyond `around`, whose noise is not defined.
        """


@final
@dataclass(frozen=True)
class Extras:
    """Optional parts of an edge method. Each one that is left out has a plain form that needs the seams alone.

    Attributes:
        budgets: The budgets that the ranker takes, if they depend on the graph.
        linked: The graph's links, if messages do not simply follow its edges.
        tracer: A quicker way to one node's rationale.
        whole_graph: A quicker way to all nodes' answers.
        full_and_empty: A quicker way to all nodes' logits [N, C] with every edge, and with none.
        attention: The predictor's attention. With it, which needs `whole_graph`, the method declares "attention".
        saliency: From nodes [n], a class and a budget, how far each feature speaks for that class.
        edge_scores: [L], by which the ranker orders all links. A counterfactual search tries the highest first.
        ranks_by_scores: Whether those scores, and not the attention, say which edges matter most in the whole graph.
        moved: Makes the predictor, the ranker and the extras for another graph. It is needed if any of them holds
            something that was worked out for this one.
        also_reads: Phrases for whatever the predictor reads besides the retained edges and their nodes' own columns.
            If there is none, its rationales are sealed.
        reads_degrees: Whether that is each node's degree, or its totals over edges, in the whole graph.
        post_hoc: Whether the model answers from every edge, and the ranker only looks for a rationale afterwards.
        reasons_by_deletion: Whether neighbours are ordered by what deleting each does, and not by their importance.
        ranker_reach: How many steps beyond the computation graph the ranker looks. None means the whole graph.
        sample: If a rationale is slow to find, how many test items stand for all in curves and whole-graph masks.
        warnings: What a reader must know of every answer on this graph.
    """

    budgets: BudgetRange | None = None
    linked: LinkedGraph | None = None
    tracer: Tracer | None = None
    whole_graph: WholeGraphPass | None = None
    full_and_empty: Callable[[], tuple[Tensor, Tensor]] | None = None
    attention: Attention | None = None
    saliency: Callable[[Tensor, int, float], dict[str, float]] | None = None
    edge_scores: Tensor | None = None
    ranks_by_scores: bool = False
    moved: "Callable[[Graph], EdgeMethod] | None" = None
    also_reads: tuple[str, ...] = ("whatever else its predictor takes from the graph",)
    reads_degrees: bool = False
    post_hoc: bool = False
    reasons_by_deletion: bool = True
    ranker_reach: int | None = 0
    sample: int | None = None
    warnings: tuple[str, ...] = ()


class EdgeMethod(NamedTuple):
    """All that an `EdgeExplainer` needs of a method, for one graph."""

    predictor: Predictor
    ranker: EdgeRanker
    extras: Extras

    def on(self, graph: Graph) -> "EdgeMethod":
        """Return the same method for another graph."""
        if self.extras.moved is None:
            return self
        return self.extras.moved(graph)

    def logits(self, graph: Graph, node: int, budget: float) -> Tensor:
        """Return one node's logits [C] at a budget. `graph` is the one that this method is for."""
        around = (self.extras.linked or LinkedGraph(graph)).around(node, self.predictor.hops)
        return self.predictor.logits(around, self.ranker.mask(around, budget)[None])[0]
