"""Whether a classifier that never met a selector reads its rationales as the model does (Jethani et al. 2021)."""

from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.graph.task import Task
from glassgraph.metrics.decision import MOST_PROBABLE, Rule

PASS_MARK = 0.9
FEWEST_ITEMS = 30
"""A check on fewer items than this gives no verdict."""

# Two models' numbers are alike within this many standard deviations of the training targets.
_ALIKE_WITHIN = 0.5
_FEWEST_FLAGGED = 5


class Agreement(NamedTuple):
    """The `share` of so many `items` whose rationale the judge reads as the model does, and its standard `error`."""

    share: float
    items: int
    error: float

    @property
    def fails(self) -> bool:
        return self.items >= FEWEST_ITEMS and self.share < PASS_MARK

    @property
    def may_fail(self) -> bool:
        """Whether it could well fail on other items."""
        return self.items >= FEWEST_ITEMS and self.share - self.error < PASS_MARK


def agreement(own: Tensor, judged: Tensor, task: Task, rule: Rule = MOST_PROBABLE, spread: float = 1) -> Agreement:
    """Compare a model's verdicts on its rationales with the judge's. No label is read.

    Only the items count on which the two agree with every edge: on the others they differ whatever the selector does.
    If there is a class to find, the items that the model flags weigh as much as all the rest.

    Args:
        own: [2, n, C], the model's logits with every edge, and from the rationales.
        judged: [2, n, C], the judge's.
        task: What is predicted.
        rule: How logits become a class.
        spread: In regression, the standard deviation of the training targets.
    """
    verdicts = task.verdicts(own, rule)
    gaps = (verdicts - task.verdicts(judged, rule)).abs()
    is_counted, is_alike = gaps <= (0 if task.has_classes else _ALIKE_WITHIN * spread)
    groups = [is_alike[is_counted]]
    if task.positive is not None:
        is_flagged = verdicts[1] == task.positive
        by_verdict = [is_alike[is_counted & is_flagged], is_alike[is_counted & ~is_flagged]]
        if min(map(len, by_verdict)) >= _FEWEST_FLAGGED:
            groups = by_verdict
    shares = torch.stack([group.double().mean() for group in groups]).nan_to_num(0).cpu()
    variances = shares * (1 - shares) / shares.new_tensor([max(len(group), 1) for group in groups])
    return Agreement(float(shares.mean()), int(is_counted.sum()), float(variances.sum().sqrt()) / len(groups))
