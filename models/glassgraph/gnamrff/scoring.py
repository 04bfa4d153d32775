"""Rationales of features beside random ones. Removing a feature takes its contribution away, so nothing runs again.

A control draws among the features that contribute anything: one made of absent words would be too easy to beat.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from glassgraph.gnamrff.rationale import Rationale, ranked
from glassgraph.metrics import fidelity
from glassgraph.metrics.controls import CONTROLS, beside_controls, not_applicable, seeded
from glassgraph.metrics.decision import MOST_PROBABLE, Rule
from glassgraph.schema import Score


def shuffled(contributions: Tensor, random: torch.Generator) -> Tensor:
    """[..., D]: the features that contribute in a random order, then the others."""
    keys = torch.rand(contributions.shape, generator=random, device="cpu")
    return (keys + (contributions == 0)).argsort(dim=-1)


def running(each: Tensor, order: Tensor, budgets: Sequence[float]) -> Tensor:
    """[budgets, n, C]: the sums of `each` [n, D, C] over the first few features of `order` [n, D]."""
    sums = each.gather(1, order.unsqueeze(-1).expand_as(each)).cumsum(1)
    sums = torch.cat([torch.zeros_like(sums[:, :1]), sums], dim=1)
    return sums[:, [min(int(budget), each.shape[1]) for budget in budgets]].transpose(0, 1)


def toward_prediction(each: Tensor, bias: Tensor, rule: Rule = MOST_PROBABLE) -> Tensor:
    """[n, D]: the contributions [n, D, C] to each item's predicted class."""
    label = rule.labels(each.sum(1) + bias)
    return each.gather(2, label.view(-1, 1, 1).expand(-1, each.shape[1], 1)).squeeze(2)


def scores(rationale: Rationale) -> dict[str, Score]:
    graph, size, added = rationale.graph, len(rationale.chosen), rationale.contribution
    random = seeded(graph.item_ids[rationale.request.item])
    picks = torch.cat([ranked(added)[None], shuffled(added.expand(CONTROLS, -1), random)])[:, :size]
    kept = rationale.each[picks].sum(1)
    alone, without, full = rationale.engine.bias + kept, rationale.logits - kept, rationale.logits
    sizes = added[picks].abs()
    shared = {
        "entropy": beside_controls(fidelity.entropy(sizes / sizes.sum(1, keepdim=True))),
        "rdt_fidelity": not_applicable("it needs attention over nodes"),
    }
    if not graph.classes:
        return shared | {
            "agreement": not_applicable("a number has no class to agree on"),
            "sufficiency": beside_controls(
                -(alone - full)[:, 0].abs(), "Minus the gap that the rationale alone leaves."
            ),
            "necessity": beside_controls((without - full)[:, 0].abs(), "How far it moves without the rationale."),
        }
    alone, without, full = alone.softmax(1), without.softmax(1), full.softmax(0)
    return shared | {
        "agreement": beside_controls(fidelity.agreement(alone, full, rationale.rule)),
        "sufficiency": beside_controls(fidelity.sufficiency(alone, full, rationale.rule)),
        "necessity": beside_controls(fidelity.necessity(without, full, rationale.rule)),
    }
