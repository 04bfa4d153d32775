"""What a predictor or a ranker may offer besides, by having the members of one of these protocols.

Whatever neither offers is worked out from `Predictor.logits` and `EdgeRanker.mask`, or left out of the results.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.seams import EdgeRanker, Predictor
from glassgraph.edges.trace import Floats, Trace
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, Subgraph
from glassgraph.schema import BudgetRange


@runtime_checkable
class GraphBound(Protocol):
    """For a method that has worked something out for its graph, and must do so again for an edited or a newer one.

    Attributes:
        message_graph: The graph with the arcs along which the predictor passes messages.
        budgets: The budgets that the ranker takes on this graph.
        reach: How many steps beyond the computation graph the ranker looks. None means the whole graph.
    """

    message_graph: MessageGraph
    budgets: BudgetRange
    reach: int | None

    @property
    def warnings(self) -> Sequence[str]:
        """What a reader must know of every answer on this graph."""

    def on(self, graph: Graph) -> tuple[Predictor, EdgeRanker]:
        """Return the same method for another graph."""


@runtime_checkable
class ScoresEdges(Protocol):
    """For a ranker that can say which edges a counterfactual search should try first."""

    def scores(self, around: Subgraph) -> Tensor:
        """Return [e], highest for the edge that matters most."""


@runtime_checkable
class Tracer(Protocol):
    """A quicker way to one item's rationale than reading its whole computation graph."""

    def trace(self, item: int, budget: float) -> Trace:
        """Trace the arcs that the ranker retains at this budget."""

    def trace_through(self, item: int, arcs: Positions) -> Trace:
        """Trace these arcs, as if the ranker had retained them whole and dropped all others."""

    def rationale_logits(self, item: int, budget: float) -> Floats:
        """Return the logits [C] that `trace` would give."""

    def is_quick(self, item: int) -> bool:
        """Return whether a trace takes about a millisecond at most."""


@runtime_checkable
class TracesMany(Protocol):
    """For a Tracer that is quicker when it is given many items."""

    def trace_each(self, items: Sequence[int], budget: float) -> list[Trace]:
        """Return the `trace` of each."""


@runtime_checkable
class RunsMany(Protocol):
    """For a predictor that can read the computation graphs of many nodes in one run."""

    def logits_of_centres(self, around: Subgraph, masks: Tensor) -> Tensor:
        """Return the logits [centres, K, C] of a subgraph that has several centres, under `masks` [K, e]."""


@runtime_checkable
class AnswersAtOnce(Protocol):
    """A quicker way to all items' answers with every edge, and with none."""

    def full_and_empty(self) -> tuple[Tensor, Tensor]:
        """Return the two logits [I, C]."""


@runtime_checkable
class WholeGraphPass(Protocol):
    """For a method that makes one mask for the whole graph, so that one pass answers for every node."""

    def whole_mask(self, budget: float) -> Tensor:
        """Return the mask [L] of all arcs. It may lie on any device."""

    def whole_logits(self, mask: Tensor) -> Tensor:
        """Return the logits [N, C] of all nodes under `mask` [L]."""

    def centre_logits(self, around: Subgraph, mask: Tensor) -> Tensor:
        """Return the logits [centres, C] of a subgraph that has several centres, under `mask` [e]."""


@runtime_checkable
class Judged(Protocol):
    """For a method that can train a second predictor which never meets the ranker, as the audit's `judge` needs."""

    def judge(self, training: Graph) -> Callable[[Tensor], Tensor]:
        """Train it on that graph. The function gives its logits [I, C] on the method's graph under a mask [L]."""


@runtime_checkable
class Attention(Protocol):
    """For a predictor that attends to its neighbours, which gives node-level explanations and RDT-fidelity.

    Attributes:
        orders_reasons: Whether neighbours are ordered by their attention, and not by what deleting each does.
        ranking: [L], if something else says better than the attention which arcs matter most in the whole graph.
    """

    orders_reasons: bool
    ranking: Tensor | None

    def flow(self, around: Subgraph, masks: Tensor) -> Tensor:
        """Return [K, n]: under each of `masks` [K, e], the share of the centre's attention from each node."""

    def of_arcs(self, budget: float) -> Tensor:
        """Return the attention [layers, L] on all arcs, averaged over the heads."""

    def of_nodes(self, budget: float) -> Any:
        """Return every node's `flow`, as a SciPy CSR matrix [N, N]."""

    def saliency(self, nodes: Tensor, label: int, budget: float) -> dict[str, float]:
        """Return how far each feature speaks for a class, on average over `nodes` [n]."""

    def logits_under_noise(
        self, around: Subgraph, budget: float, weights: Tensor, random: torch.Generator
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
