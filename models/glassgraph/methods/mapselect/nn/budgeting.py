"""From a score for every arc to the mask that a budget makes of them."""

import math
from abc import ABC, abstractmethod
from typing import Literal

import torch
from torch import Tensor, nn

from glassgraph.edges.message_graph import Arcs
from glassgraph.methods.mapselect.nn.classifier import Classifier
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.ops import budget_threshold, sparsemap_budget
from glassgraph.ops.sorting import in_order
from glassgraph.ops.sparse import SparseRows

TRAINING_TEMPERATURE = 0.1
SERVING_TEMPERATURE = 1e-3
ROUNDING = 1e-6
"""Served masks this near to 0 or 1 are rounding, and must not count as a retained or a shared edge."""

# Served scores that agree to this many decimals are a tie, whatever order their terms were added in.
TIE_DECIMALS = 5
_UNLIMITED_COUNT = 2**31


class Budgeting(nn.Module, ABC):
    """Scores the arcs, and projects the scores onto a budget with SparseMAP.

    A `hard_mask` is the projection's limit of zero temperature, where an arc is kept whole or not at all.
    Under a local budget, a tie then goes to the sender that stands first in the graph. Under a global one, arcs that
    tie at the boundary are all dropped.

    Args:
        num_budgeted: How many arcs of the training graph a global budget is a share of.
        config: The model's settings.

    Attributes:
        reference: For a global budget, the training graph's scores in ascending order. A budget's threshold always
            comes from them, so that a node's answer depends on its surroundings alone.
        reads: Whose inputs `project` takes: the selector's own, or the classifier's.
        keeps_the_highest: Whether the mask is the projection of the scores, and nothing more.
        is_learned: Whether the scores are trained to say which arcs matter.
        reads_positions: Whether an arc's score depends on where its ends stand in the graph.
        encoder: A network whose embedding of each node, with every edge, the scores read too. Most have none.
    """

    reference: Tensor
    reads: Literal["selector", "classifier"] = "selector"
    keeps_the_highest = True
    is_learned = False
    reads_positions = False
    encoder: Classifier | None

    def __init__(self, num_budgeted: int, config: AttentionConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = None
        size = num_budgeted if config.scope == "global" else 0
        self.register_buffer("reference", torch.zeros(size, dtype=torch.float64))

    @abstractmethod
    def project(self, x: Tensor | SparseRows) -> Tensor:
        """Map the nodes' inputs [N, D] to [N, P], in the dtype of `x`. This step is affine."""

    def project_context(self, embedding: Tensor) -> Tensor:
        """Return what the encoder's `embedding` [N, ..., F] adds to the projection, if there is an encoder."""
        raise NotImplementedError

    @abstractmethod
    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float | Tensor = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        """Score the arcs.

        Args:
            projected: [N, ..., P], from `project`.
            edge_index: [2, E].
            temperature: The lower it is, the nearer to 0 and 1 the mask will be.
            attributes: [E, A], the arcs' columns.

        Returns:
            [E, ...], already divided by the temperature.
        """

    def mask(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        """Project `scores` [E, ...] onto a budget.

        Args:
            scores: From `scores`.
            target: [E], each arc's receiver. For a local budget, all arcs into these nodes must be there.
            budget: A count or a share, as the settings say.

        Returns:
            [E, ...], from 0 to 1.
        """
        if budget == 0 or not len(scores):
            return scores * 0
        if budget >= self.everything:
            return scores * 0 + 1
        if self.training:
            if self.config.scope == "local":
                return self._local_projection(scores, target, budget)
            return sparsemap_budget(scores, None, budget * len(scores))
        if self.config.hard_mask:
            if self.config.scope == "local":
                return self._local_top(scores, target, budget)
            return (scores > self.threshold(budget)).to(scores.dtype)
        if self.config.scope == "local":
            mask = self._local_projection(scores, target, budget)
        else:
            mask = (scores - self.threshold(budget)).clamp(0, 1)
        return mask.where(mask > ROUNDING, 0).where(mask < 1 - ROUNDING, 1)

    def is_settled(self, budget: float) -> bool:
        """Return whether the mask at this budget is the same whatever the features are."""
        return False

    @property
    def everything(self) -> int:
        """A budget that cuts nothing."""
        return 1 if self.config.share else _UNLIMITED_COUNT

    def threshold(self, budget: float) -> float:
        """Return the score above which a global budget keeps an arc."""
        if not 0 < budget < 1:
            return -math.inf if budget else math.inf
        reference = self.reference
        count = reference.shape[0]
        if not count:
            return 0.0
        if self.config.hard_mask:
            kept = math.floor(budget * count + ROUNDING)
            return float(reference[-min(kept + 1, count)]) + math.pow(10, -TIE_DECIMALS)
        return projection_threshold(reference, budget)

    @torch.no_grad()
    def calibrate(self, projected: Tensor, arcs: Arcs, attributes: Tensor | None) -> None:
        """Fix what is measured on the training graph, and leave training mode.

        Args:
            projected: [N, P], from `project`.
            arcs: The graph's arcs.
            attributes: [L, A], their columns.
        """
        self.eval()
        if len(self.reference):
            scores = self.scores(projected, arcs.edge_index, attributes=attributes)
            self.reference.copy_(in_order(arcs.budgeted(scores)))

    def _local_projection(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        """Each receiver in each batch position is a group with a budget of its own."""
        batch = scores[0].numel()
        group = (target[:, None] * batch + torch.arange(batch, device=target.device)).flatten()
        sizes = group.bincount().double()
        budgets = sizes * budget if self.config.relative else sizes.clamp(max=float(budget))
        binds = budgets < sizes
        if not binds.any():
            return scores * 0 + 1
        mask = sparsemap_budget(scores.flatten(), group, budgets)
        return mask.where(binds[group], 1).view(scores.shape)

    def _local_top(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        sizes = target.bincount()
        allowed: Tensor | float = budget
        if self.config.relative:
            allowed = (sizes.double() * budget + 0.5).floor()[target].view(-1, *[1] * (scores.dim() - 1))
        elif sizes.max() <= budget:
            return torch.ones_like(scores)
        return (ranks_by_receiver(scores, target) < allowed).to(scores.dtype)


def ranks_by_receiver(scores: Tensor, target: Tensor) -> Tensor:
    """Rank each receiver's arcs from the highest score down. Of tied arcs, the earlier one ranks first.

    Args:
        scores: [E, ...].
        target: [E], in ascending order.

    Returns:
        [E, ...], where 0 marks a receiver's best arc.
    """
    batch_axes = [1] * (scores.dim() - 1)
    by_score = scores.round(decimals=TIE_DECIMALS).argsort(dim=0, descending=True, stable=True)
    order = by_score.gather(0, target[by_score].argsort(dim=0, stable=True))
    target = target.contiguous()
    places = torch.arange(len(target), device=target.device) - torch.searchsorted(target, target)
    return torch.empty_like(order).scatter_(0, order, places.view(-1, *batch_axes).expand_as(order))


def projection_threshold(ascending: Tensor, share: float) -> float:
    """Return SparseMAP's threshold for a `share` of the `ascending` scores, from the few scores at its boundary."""
    mass = share * len(ascending)
    pivot = float(ascending[-max(math.ceil(mass), 1)])
    # Scores more than 1 above the last one that fits are kept whole, and those 1 below it are dropped.
    first, end = torch.searchsorted(ascending, ascending.new_tensor([pivot - 1, pivot + 1])).tolist()
    # With one of the dropped scores among them, the budget binds there as it does on all.
    return float(budget_threshold(ascending[max(first - 1, 0) : end], None, mass - (len(ascending) - end)))
