"""How much of a prediction a rationale accounts for.

The functions here score several rationales of an item at once: the model's own, and then its K random controls.
"""

import torch
from torch import Tensor

from glassgraph.graph.features import dense_rows
from glassgraph.graph.task import Task
from glassgraph.metrics.controls import Measures, beside_controls, not_applicable
from glassgraph.metrics.decision import Rule
from glassgraph.schema import Score

RDT_DRAWS = 100
"""The draws of noise behind RDT-fidelity."""


def verdict_measures(
    alone: Tensor, without: Tensor, full: Tensor, task: Task, rule: Rule, labels: Tensor | None = None
) -> Measures:
    """Return the agreement, sufficiency and necessity of n items' rationales and of their controls.

    A rationale agrees if it alone decides for or against a class as everything does.

    Args:
        alone: [n, 1 + K, C], the logits from the rationale alone, and then from each of K controls alone.
        without: [n, 1 + K, C], the logits from everything but the rationale, and from everything but each control.
        full: [n, C], the logits from everything.
        task: For a numeric target there is no agreement, and the other two are gaps in its units.
        rule: How logits become a class.
        labels: [n], the classes to measure, if not the predicted ones.
    """
    full = full[:, None]
    if not task.has_classes:
        return {"sufficiency": -(alone - full)[..., 0].abs(), "necessity": (without - full)[..., 0].abs()}
    # The labels come from the logits, as the prediction's does. Rounded probabilities could fall across a threshold.
    predicted = rule.labels(full)
    labels = predicted if labels is None else labels[:, None]

    def probability(logits: Tensor) -> Tensor:
        return logits.softmax(2).take_along_dim(labels[..., None], 2)[..., 0]

    confidence = probability(full)
    return {
        "agreement": ((rule.labels(alone) == labels) == (predicted == labels)).float(),
        "sufficiency": probability(alone) - confidence,
        "necessity": confidence - probability(without),
    }


def verdict_scores(measures: Measures) -> dict[str, Score]:
    """Return the `verdict_measures` of a single item, each beside the mean of its controls."""
    if "agreement" in measures:
        return {name: beside_controls(values[0]) for name, values in measures.items()}
    return {
        "agreement": not_applicable("a number has no class to agree on"),
        "sufficiency": beside_controls(measures["sufficiency"][0], "Minus the gap that the rationale alone leaves."),
        "necessity": beside_controls(measures["necessity"][0], "How far it moves without the rationale."),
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
