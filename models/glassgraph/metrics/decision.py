"""From logits to a verdict: the most probable class, a positive class from a threshold up, or a value."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import torch
from torch import Tensor

from glassgraph.graph.task import Task

VALUE_TOLERANCE = 0.1
"""A predicted value holds within this many standard deviations of the training targets."""
KEPT_PROBABILITY = 0.95
"""A class is as sure as it was while it has this share of its probability."""

# With fewer positives to go by, a chosen threshold is mostly noise.
_FEWEST_POSITIVES = 5


@final
@dataclass(frozen=True)
class Rule:
    """How logits become a class. Everything that names a model's class goes through its rule.

    Attributes:
        positive: The position of the class to find. Without one, the most probable class is predicted.
        threshold: The probability from which the positive class is predicted.

    Example:
        >>> Rule(positive=1, threshold=0.2).labels(torch.tensor([1.0, 0.0]))
        tensor(1)
    """

    positive: int | None = None
    threshold: float = 0.5

    def labels(self, logits: Tensor) -> Tensor:
        """Return the classes [...] for `logits` [..., C], which may also be the logarithms of probabilities."""
        if self.positive is None:
            return logits.argmax(-1)
        if logits.shape[-1] == 2:
            return torch.where(self.risk(logits) < self.threshold, 1 - self.positive, self.positive)
        best_of_the_rest = _without(logits, self.positive).argmax(-1)
        return best_of_the_rest.where(self.risk(logits) < self.threshold, self.positive)

    def margin(self, logits: Tensor, label: int) -> Tensor:
        """Return [...]: in log-odds, how far `logits` [..., C] are from giving another class than `label`."""
        if self.positive is None:
            return logits[..., label] - _without(logits, label).amax(-1)
        others = _without(logits, self.positive)
        log_odds = logits[..., self.positive] - others.logsumexp(-1)
        above_threshold = log_odds - logits.new_tensor(self.threshold).logit(eps=1e-7)
        if label == self.positive:
            return above_threshold
        lead = logits[..., label] - _without(others, label).amax(-1)
        return lead.minimum(-above_threshold)

    def risk(self, logits: Tensor) -> Tensor:
        """Return [...]: the probability of the positive class under `logits` [..., C]."""
        return logits.double().softmax(-1)[..., self.positive or 0]


MOST_PROBABLE = Rule()


@final
@dataclass(frozen=True, eq=False)
class Verdict:
    """What a model said of one item, against which other logits for that item can be held.

    A class holds if the rule gives it again. A value holds within `VALUE_TOLERANCE` times `target_spread`.

    Attributes:
        task: What is predicted.
        rule: How logits become a class.
        target_spread: In regression, the standard deviation of the training targets.
        logits: [C].
    """

    task: Task
    rule: Rule
    target_spread: float
    logits: Tensor

    @cached_property
    def label(self) -> int:
        """The position of the class, which in regression is 0."""
        return int(self.rule.labels(self.logits))

    def holds(self, other_logits: Tensor) -> Tensor:
        """Return [...] bool: whether `other_logits` [..., C] give the same verdict."""
        if self.task.has_classes:
            return self.rule.labels(other_logits) == self.label
        return self.margins(other_logits) >= 0

    def is_as_sure(self, other_logits: Tensor) -> Tensor:
        """Return [...] bool: whether the verdict `holds`, and a class also keeps `KEPT_PROBABILITY` of its own."""
        if not self.task.has_classes:
            return self.holds(other_logits)
        least = KEPT_PROBABILITY * self.logits.double().softmax(-1)[self.label]
        return self.holds(other_logits) & (other_logits.double().softmax(-1)[..., self.label] >= least)

    def margins(self, other_logits: Tensor) -> Tensor:
        """Return [...]: how safely `other_logits` [..., C] give the same verdict. Below 0 they give another.

        For a class this is in log-odds, and for a value in the target's units.
        """
        return self.task.margins(self.logits, other_logits, self.rule, VALUE_TOLERANCE * self.target_spread)


def best_threshold(risk: Tensor, actual: Tensor) -> float:
    """Return the threshold with the highest F1.

    Args:
        risk: [n], each item's probability of the positive class.
        actual: [n] bool, whether it belongs to that class.
    """
    if not _FEWEST_POSITIVES <= int(actual.sum()) < len(actual):
        return 0.5
    risk, order = risk.double().sort(descending=True)
    found = actual[order].cumsum(0)
    flagged = torch.ones_like(found).cumsum(0)
    f1 = 2 * found / (flagged + found[-1])
    can_cut = risk[:-1] > risk[1:]
    last_flagged = int(f1[:-1].where(can_cut, -1).argmax())
    return _cut_after(risk, last_flagged)


def threshold_for_precision(risk: Tensor, actual: Tensor, precision: float) -> float | None:
    """Return the lowest threshold from which at least a share `precision` of the flagged items is positive.

    The first two arguments are those of `best_threshold`. Returns None if no threshold is that precise.
    """
    risk, order = risk.double().sort(descending=True)
    found = actual[order].double().cumsum(0)
    flagged = torch.ones_like(found).cumsum(0)
    can_cut = risk.diff(append=risk.new_tensor([-1])) < 0
    cuts = (can_cut & (found / flagged >= precision)).nonzero()
    if not len(cuts):
        return None
    return _cut_after(risk, int(cuts[-1]))


def threshold_for_alerts(risk: Tensor, alerts: int) -> float | None:
    """Return the lowest threshold that flags at most `alerts` of the items whose probabilities are `risk` [n].

    Returns None if more items than that share the highest probability.
    """
    risk = risk.double().sort(descending=True).values
    can_cut = risk.diff(append=risk.new_tensor([-1])) < 0
    cuts = can_cut[:alerts].nonzero()
    if not len(cuts):
        return None
    return _cut_after(risk, int(cuts[-1]))


def _cut_after(descending_risk: Tensor, last_flagged: int) -> float:
    """Return the threshold that lies halfway, in log-odds, between one item and the next."""
    if last_flagged + 1 == len(descending_risk):
        return 0.0
    above, below = descending_risk[last_flagged : last_flagged + 2].tolist()
    halfway = float(descending_risk[last_flagged : last_flagged + 2].logit(eps=1e-12).mean().sigmoid())
    # Next to 0 and 1, rounding leaves no room between the two.
    return halfway if below < halfway <= above else float(above)


def _without(logits: Tensor, label: int) -> Tensor:
    """Return `logits` [..., C] with one class made impossible."""
    others = logits.clone()
    others[..., label] = -torch.inf
    return others
