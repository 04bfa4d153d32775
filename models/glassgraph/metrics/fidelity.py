"""How much of a prediction a rationale accounts for.

Each function scores K rationales of one item, by the class probabilities [K, C] that they lead to,
against the probabilities [C] with everything kept.
"""

import torch
from torch import Tensor

from glassgraph.data.core.features import dense_rows
from glassgraph.metrics.decision import MOST_PROBABLE, Rule

RDT_DRAWS = 100


def agreement(alone: Tensor, full: Tensor, rule: Rule = MOST_PROBABLE) -> Tensor:
    """[K]: 1 where the rationale alone gives the full prediction's label."""
    return (rule.labels(alone.log()) == rule.labels(full.log())).float()


def sufficiency(alone: Tensor, full: Tensor, rule: Rule = MOST_PROBABLE) -> Tensor:
    """[K]: the change in that label's probability with the rationale alone."""
    return (alone - full)[:, rule.labels(full.log())]


def necessity(without: Tensor, full: Tensor, rule: Rule = MOST_PROBABLE) -> Tensor:
    """[K]: the fall in that label's probability with everything but the rationale."""
    return -sufficiency(without, full, rule)


def entropy(importance: Tensor) -> Tensor:
    """[K]: the entropy, in nats, of K distributions [K, n]."""
    entropies: Tensor = torch.special.entr(importance).sum(-1)
    return entropies.clamp(min=0)


def noise_rows(x: Tensor, count: int, random: torch.Generator) -> Tensor:
    """[count, D]: RDT-fidelity's noise. Each cell is drawn from its column of `x` [N, D]."""
    if x.is_sparse_csr:
        # Each column shuffles the same sample of rows, which spares drawing from the whole matrix cell by cell.
        x = dense_rows(x, torch.randint(len(x), (count,), generator=random, device="cpu"))
    return x.gather(0, torch.randint(len(x), (count, x.shape[1]), generator=random, device="cpu"))
