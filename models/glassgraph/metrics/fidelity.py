"""How much of a prediction a rationale accounts for.

Each function scores K rationales of one item, by the class probabilities [K, C] that they lead to,
against the probabilities [C] with everything kept.
"""

import torch
from torch import Tensor

RDT_DRAWS = 100


def agreement(alone: Tensor, full: Tensor) -> Tensor:
    """[K]: 1 where the rationale alone gives the full prediction's label."""
    return (alone.argmax(-1) == full.argmax()).float()


def sufficiency(alone: Tensor, full: Tensor) -> Tensor:
    """[K]: the change in that label's probability with the rationale alone."""
    return alone[:, full.argmax()] - full.max()


def necessity(without: Tensor, full: Tensor) -> Tensor:
    """[K]: the fall in that label's probability with everything but the rationale."""
    return full.max() - without[:, full.argmax()]


def entropy(importance: Tensor) -> Tensor:
    """[K]: the entropy, in nats, of K distributions [K, n]."""
    entropies: Tensor = torch.special.entr(importance).sum(-1)
    return entropies.clamp(min=0)


def noise_rows(x: Tensor, count: int, random: torch.Generator) -> Tensor:
    """[count, D]: RDT-fidelity's noise. Each cell is drawn from its column of `x` [N, D]."""
    return x.gather(0, torch.randint(len(x), (count, x.shape[1]), generator=random, device="cpu"))
