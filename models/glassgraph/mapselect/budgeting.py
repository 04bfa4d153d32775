"""From a score for every link to the mask that a budget makes of them."""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from glassgraph.mapselect.config import AttentionConfig
from glassgraph.mapselect.links import Links
from glassgraph.ops import sparsemap_budget
from glassgraph.ops.sorting import in_order
from glassgraph.ops.sparse import SparseRows

TRAINING_TEMPERATURE = 0.1
SERVING_TEMPERATURE = 1e-3
ROUNDING = 1e-6
"""Served masks this near to 0 or 1 are rounding, and must not count as a retained or a shared edge."""


def window_threshold(reference: Tensor | np.ndarray, budget: float) -> float:
    """The projection's threshold for a share of the ascending scores `reference`, from the few at its boundary."""
    mass = budget * len(reference)
    pivot = float(reference[-max(math.ceil(mass), 1)])
    # Scores more than 1 above the last one that fits are kept whole, and those 1 below it are dropped.
    if isinstance(reference, Tensor):
        first, last = torch.searchsorted(reference, reference.new_tensor([pivot - 1, pivot + 1])).tolist()
        gaps = reference[first:last].cpu().numpy() - pivot
    else:
        first, last = reference.searchsorted((pivot - 1, pivot + 1)).tolist()
        gaps = reference[first:last] - pivot
    # The mass that a threshold keeps is piecewise linear in it, with kinks at each score and 1 below.
    kinks, sums = np.sort(np.concatenate([gaps - 1, gaps])), np.concatenate([[0], gaps.cumsum()])
    low, high = gaps.searchsorted(kinks), gaps.searchsorted(kinks + 1)
    kept = sums[high] - sums[low] - kinks * (high - low) + (len(reference) - first - high)
    at = min(max(int((kept >= mass - 1e-9).sum()) - 1, 0), len(kinks) - 2)
    along = min(max((kept[at] - mass) / (kept[at] - kept[at + 1] or 1), 0), 1)
    return max(pivot + float(kinks[at] + along * (kinks[at + 1] - kinks[at])), 0)


class Budgeting(nn.Module, ABC):
    """Attributes:
    reference: for a global budget, the training graph's scores in ascending order. A budget's threshold
        always comes from them, so that a node's answer depends on its surroundings alone.
    reads: the inputs that it projects: the selector's own, or the classifier's.
    keeps_the_highest: whether the mask is the projection of the scores, and nothing more.
    """

    reference: Tensor
    reads = "selector"
    keeps_the_highest = True

    def __init__(self, edges: int, config: AttentionConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("reference", torch.zeros(edges if config.scope == "global" else 0).double())

    @abstractmethod
    def project(self, x: Tensor | SparseRows) -> Tensor:
        """[N, D] to [N, P], in the dtype of `x`; linear in `x`."""

    @abstractmethod
    def scores(
        self,
        projected: Tensor,
        edge_index: Tensor,
        temperature: float = SERVING_TEMPERATURE,
        attributes: Tensor | None = None,
    ) -> Tensor:
        """What the projection takes, [E, ...], from `projected` [N, ..., P]: already divided by the temperature."""

    def mask(self, scores: Tensor, target: Tensor, budget: float) -> Tensor:
        """[E, ...] from `scores` [E, ...]. For a local budget, `target` [E] must hold all edges into its nodes."""
        if budget == 0 or not len(scores):
            return scores * 0
        if budget >= self.everything:
            return scores * 0 + 1
        if self.config.scope == "local":
            batch = scores[0].numel()
            group = (target[:, None] * batch + torch.arange(batch, device=target.device)).flatten()
            sizes = group.bincount().double()
            budgets = sizes * budget if self.config.relative else sizes.clamp(max=float(budget))
            if bool((budgets >= sizes).all()):
                return scores * 0 + 1
            mask = sparsemap_budget(scores.flatten(), group, budgets)
            mask = mask.where((budgets < sizes)[group], 1).view(scores.shape)
        elif self.training:
            mask = sparsemap_budget(scores, None, budget * len(scores))
        else:
            mask = (scores - self.threshold(budget)).clamp(0, 1)
        return mask if self.training else mask.where(mask > ROUNDING, 0).where(mask < 1 - ROUNDING, 1)

    def is_settled(self, budget: float) -> bool:
        """Whether the mask is the same whatever the features are."""
        return False

    @property
    def everything(self) -> int:
        """A budget that cuts nothing."""
        return 1 if self.config.share else 2**31

    def threshold(self, budget: float) -> Tensor:
        """The score above which a global budget keeps an edge."""
        return self.reference.new_tensor(window_threshold(self.reference, budget) if len(self.reference) else 0)

    @torch.no_grad()
    def calibrate(
        self, projected: Tensor, edge_index: Tensor, attributes: Tensor | None = None, links: Links | None = None
    ) -> None:
        """Fix what is measured on the training graph, and leave training mode."""
        self.eval()
        if len(self.reference):
            scores = self.scores(projected, edge_index, attributes=attributes)
            self.reference.copy_(in_order((links or Links(edge_index)).counted(scores)))
