"""Which items to train on, where there are so many that their design would not fit."""

from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.graph import Graph

# There are a quarter as many validation items as training items, at most.
_VALIDATION_SHARE = 4
# Rare classes together may add this share to a sample.
_FOR_RARE_CLASSES = 0.1


class Sample(NamedTuple):
    """Some training and validation items, in ascending order.

    Attributes:
        lift: [C], how many times likelier each class was to be drawn than a common one. That multiplies the odds
            of a model that is fitted to the sample, and changes nothing else (King and Zeng 2001).
    """

    training: Tensor
    validation: Tensor
    lift: Tensor


def sample(graph: Graph, most: int) -> Sample:
    """Draw about `most` training items, with more than their share of a rare class. One seed draws one sample."""
    training, validation = graph.rows("train"), graph.rows("val")
    classes = graph.y if graph.task.has_classes else torch.zeros_like(graph.y, dtype=torch.long)
    sizes = classes[training].bincount(minlength=max(len(graph.classes), 1))
    rate = min(most / len(training), 1)
    fewest = _FOR_RARE_CLASSES * most / len(sizes)
    lift = (fewest / sizes.clamp(min=1)).clamp(rate, 1) / rate
    random = torch.Generator().manual_seed(torch.initial_seed())

    def drawn(items: Tensor, rate: float) -> Tensor:
        if rate == 1:
            return items
        is_drawn = torch.rand(len(items), generator=random, device="cpu") < rate * lift[classes[items]]
        return items[is_drawn]

    # Validation is lifted alike, so that the model that suits one suits the other.
    validation_rate = min(most / _VALIDATION_SHARE / max(len(validation), 1), 1 / float(lift.max()))
    return Sample(drawn(training, rate), drawn(validation, validation_rate), lift)
