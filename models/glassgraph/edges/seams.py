"""The two things that a method supplies in order to be explained by edges."""

from typing import Protocol

from torch import Tensor

from glassgraph.graph.neighbourhood import Subgraph


class Predictor(Protocol):
    """A trained model that classifies one node from its surroundings, or predicts its value."""

    @property
    def hops(self) -> int:
        """How many steps away an edge can still change a node's logits."""

    def logits(self, around: Subgraph, masks: Tensor) -> Tensor:
        """Run the model once for each mask.

        Args:
            around: The computation graph of the node, which is its first.
            masks: [K, E], from 0 to 1. An edge whose mask is 0 must pass no message, since it may be left out of
                `around` altogether.

        Returns:
            [K, C], the node's logits. In regression C is 1, and the logit is the value.
        """


class EdgeRanker(Protocol):
    """A way to choose the edges that a budget retains."""

    def mask(self, around: Subgraph, budget: float) -> Tensor:
        """Choose among the edges of one node's computation graph.

        Args:
            around: The computation graph of the node, which is its first.
            budget: A count or a share, as the explainer's `BudgetRange` says. 0 retains nothing, and the range's
                maximum retains all that the model reads.

        Returns:
            [E], which is 1 for a retained edge and 0 for a dropped one. An edge may also be retained in part.
        """
