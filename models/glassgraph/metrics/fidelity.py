"""How much of a prediction a rationale accounts for.

The functions here score K rationales of one item at once: usually the model's own, and then its random controls.
"""

import torch
from torch import Tensor

from glassgraph.graph.features import dense_rows
from glassgraph.graph.task import Task
from glassgraph.metrics.controls import beside_controls, not_applicable
from glassgraph.metrics.decision import Rule
from glassgraph.schema import Score

RDT_DRAWS = 100
"""The draws of noise behind RDT-fidelity."""


def verdict_scores(alone: Tensor, without: Tensor, full: Tensor, task: Task, rule: Rule) -> dict[str, Score]:
    """Return a rationale's agreement, sufficiency and necessity, each beside the mean of its controls.

    Args:
        alone: [1 + K, C], the logits from the rationale alone, and then from each of K controls alone.
        without: [1 + K, C], the logits from everything but the rationale, and from everything but each control.
        full: [C], the logits from everything.
        task: For a numeric target, the scores are gaps in its units.
        rule: How logits become a class.
    """
    if not task.has_classes:
        gap_alone = (alone - full)[:, 0].abs()
        gap_without = (without - full)[:, 0].abs()
        return {
            "agreement": not_applicable("a number has no class to agree on"),
            "sufficiency": beside_controls(-gap_alone, "Minus the gap that the rationale alone leaves."),
            "necessity": beside_controls(gap_without, "How far it moves without the rationale."),
        }
    return class_scores(alone, without, full, rule, int(rule.labels(full)))


def class_scores(alone: Tensor, without: Tensor, full: Tensor, rule: Rule, label: int) -> dict[str, Score]:
    """Return the scores of `verdict_scores` for the class `label`, which need not be the predicted one.

    A rationale agrees if it alone decides for or against that class as everything does.
    """
    # The labels come from the logits, as the prediction's does. Rounded probabilities could fall across a threshold.
    agrees = (rule.labels(alone) == label) == (rule.labels(full) == label)
    confidence = full.softmax(0)[label]
    return {
        "agreement": beside_controls(agrees.float()),
        "sufficiency": beside_controls(alone.softmax(1)[:, label] - confidence),
        "necessity": beside_controls(confidence - without.softmax(1)[:, label]),
    }


def entropy(importance: Tensor) -> Tensor:
    """Return [K]: the entropy, in nats, of K distributions [K, n]."""
    entropies: Tensor = torch.special.entr(importance).sum(-1)
    return entropies.clamp(min=0)


def noise_rows(x: Tensor, count: int, random: torch.Generator) -> Tensor:
    """Return RDT-fidelity's noise [count, D], in which each cell is drawn from its column of `x` [N, D]."""
    if x.is_sparse_csr:
        # Each column shuffles the same sample of rows, which spares drawing from the whole matrix cell by cell.
        x = dense_rows(x, torch.randint(len(x), (count,), generator=random, device="cpu"))
    drawn_rows = torch.randint(len(x), (count, x.shape[1]), generator=random, device="cpu")
    return x.gather(0, drawn_rows)
