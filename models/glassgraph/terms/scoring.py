"""Rationales of terms beside random ones. Removing a term takes its contribution away, so nothing runs again.

A control draws among the terms that contribute anything: one made of absent words would be too easy to beat.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from glassgraph.metrics import fidelity
from glassgraph.metrics.controls import CONTROLS, beside_controls, not_applicable, seeded
from glassgraph.metrics.decision import Rule
from glassgraph.schema import Score
from glassgraph.terms.rationale import Rationale, ranked, without_noise

_NOTHING_TO_DRAW = "There is no random control: the rationale holds every feature that contributes."


def shuffled(contributions: Tensor, random: torch.Generator) -> Tensor:
    """Return [..., K]: the positions of the terms that contribute in a random order, and then of the others."""
    keys = torch.rand(contributions.shape, generator=random, device="cpu")
    return (keys + (contributions == 0)).argsort(dim=-1)


def running_sums(by_class: Tensor, order: Tensor, budgets: Sequence[float]) -> Tensor:
    """Return [budgets, n, C]: the sums of `by_class` [n, K, C] over the first few terms of `order` [n, K]."""
    sums = by_class.gather(1, order.unsqueeze(-1).expand_as(by_class)).cumsum(1)
    sums = torch.cat([sums.new_zeros(len(sums), 1, sums.shape[2]), sums], dim=1)
    return sums[:, [min(int(budget), by_class.shape[1]) for budget in budgets]].transpose(0, 1)


def toward_prediction(by_class: Tensor, intercept: Tensor, rule: Rule) -> Tensor:
    """Return [n, K]: of the contributions [n, K, C], those to each item's predicted class."""
    labels = rule.labels(by_class.sum(1) + intercept)
    return without_noise(by_class[torch.arange(len(labels), device="cpu"), :, labels], intercept)


def scores(rationale: Rationale) -> dict[str, Score]:
    """Return a rationale's scores, for the class that it explains."""
    contribution = rationale.contribution
    random = seeded(rationale.graph.item_ids[rationale.request.item])
    orders = torch.cat([ranked(contribution)[None], shuffled(contribution.expand(CONTROLS, -1), random)])
    picks = orders[:, : len(rationale.chosen)]
    kept = rationale.by_class[picks].sum(1)
    sizes = contribution[picks].abs()

    measured = _verdict_scores(rationale, rationale.model.intercept + kept, rationale.logits - kept)
    measured["entropy"] = beside_controls(fidelity.entropy(sizes / sizes.sum(1, keepdim=True)))
    if len(rationale.chosen) == rationale.contributing:
        for score in measured.values():
            if score.value is not None:
                score.random = None
                score.note = " ".join(filter(None, [score.note, _NOTHING_TO_DRAW]))
    return measured | {"rdt_fidelity": not_applicable("it needs attention over nodes")}


def _verdict_scores(rationale: Rationale, alone: Tensor, without: Tensor) -> dict[str, Score]:
    """Score the logits [1 + K, C] from the rationale and each control alone, and from everything else."""
    full = rationale.logits
    rule = rationale.rule
    versus = rationale.request.versus
    if versus is not None:
        # Between two classes, the verdict is which of them leads.
        pair = [rationale.label, versus]
        return fidelity.class_scores(alone[:, pair], without[:, pair], full[pair], Rule(), label=0)
    if rationale.graph.task.has_classes:
        return fidelity.class_scores(alone, without, full, rule, rationale.label)
    return fidelity.verdict_scores(alone, without, full, rationale.graph.task, rule)
