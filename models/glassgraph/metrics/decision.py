"""From scores to a class: the most probable one, or a positive class from a threshold up."""

from dataclasses import dataclass

import torch
from torch import Tensor

# With fewer positives to go by, a chosen threshold is mostly noise.
_FEWEST = 5


@dataclass(frozen=True)
class Rule:
    """`positive` is a class's position."""

    positive: int | None = None
    threshold: float = 0.5

    def labels(self, logits: Tensor) -> Tensor:
        """[...] from logits [..., C], or from the logarithms of probabilities."""
        if self.positive is None:
            return logits.argmax(-1)
        others = logits.index_fill(-1, logits.new_tensor(self.positive, dtype=torch.long), -torch.inf).argmax(-1)
        return others.where(self.risk(logits) < self.threshold, self.positive)

    def margin(self, logits: Tensor, label: int) -> Tensor:
        """[...]: in log-odds, how far logits [..., C] are from giving another class than `label`."""
        chosen = logits.new_tensor(label, dtype=torch.long)
        if self.positive is None:
            return logits[..., label] - logits.index_fill(-1, chosen, -torch.inf).amax(-1)
        rest = logits.index_fill(-1, chosen.new_tensor(self.positive), -torch.inf).logsumexp(-1)
        above = logits[..., self.positive] - rest - logits.new_tensor(self.threshold).logit(eps=1e-7)
        return above if label == self.positive else -above

    def risk(self, logits: Tensor) -> Tensor:
        """[...]: the probability of the positive class."""
        return logits.double().softmax(-1)[..., self.positive or 0]


MOST_PROBABLE = Rule()


def best_threshold(risk: Tensor, actual: Tensor) -> float:
    """The threshold with the highest F1 on these items [n], halfway in log-odds between the two that it parts."""
    if not _FEWEST <= int(actual.sum()) < len(actual):
        return 0.5
    risk, order = risk.double().sort(descending=True)
    found = actual[order].cumsum(0)
    f1 = 2 * found / (torch.ones_like(found).cumsum(0) + found[-1])
    last = int(f1[:-1].where(risk[:-1] > risk[1:], -1).argmax())
    return float(risk[last : last + 2].logit(eps=1e-12).mean().sigmoid())
