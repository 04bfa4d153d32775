"""Rationales of terms beside random ones. Removing a term takes its contribution away, so nothing runs again.

A control draws among the terms that contribute anything: one made of absent words would be too easy to beat.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.neighbourhood import Positions
from glassgraph.metrics import fidelity
from glassgraph.metrics.controls import CONTROLS, Measures, beats_random, beside_controls, not_applicable, seeded
from glassgraph.metrics.decision import Rule
from glassgraph.schema import Score
from glassgraph.terms.rationale import Rationales, without_noise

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


def scores(rationales: Rationales) -> dict[str, Score]:
    """Return the scores of a single item's rationale, for the class that it explains."""
    rows = np.zeros(1, dtype=np.int64)
    picks = _picks(rationales, rows)
    sizes = (picks * torch.from_numpy(rationales.contribution[:, None, : picks.shape[2]]).abs())[0]
    measured = fidelity.verdict_scores(_measures(rationales, rows, picks))
    measured["entropy"] = beside_controls(fidelity.entropy(sizes / sizes.sum(1, keepdim=True).clamp(min=1e-300)))
    if rationales.sizes[0] == rationales.contributing[0]:
        for score in measured.values():
            if score.value is not None:
                score.random = None
                score.note = " ".join(filter(None, [score.note, _NOTHING_TO_DRAW]))
    return measured | {"rdt_fidelity": not_applicable("it needs attention over nodes")}


def against_random(rationales: Rationales) -> list[bool | None]:
    """Return whether each rationale beats its controls. One of nothing or of everything has no rival."""
    rows = np.flatnonzero((rationales.sizes > 0) & (rationales.sizes < rationales.contributing))
    outcomes = np.full(len(rationales.block), None)
    if len(rows):
        outcomes[rows] = beats_random(_measures(rationales, rows, _picks(rationales, rows))).tolist()
    return list(outcomes)


def _picks(rationales: Rationales, rows: Positions) -> Tensor:
    """Return [r, 1 + K, k]: which of their first k terms are in some rows' rationales, and in each control."""
    keys = np.full((len(rows), 1 + CONTROLS, rationales.contributing[rows].max()), np.inf, dtype=np.float32)
    keys[:, 0] = np.arange(keys.shape[2])
    # Each term that an item has draws a key, in the model's order, so the block's other rows change nothing.
    positions = rationales.positions[rows]
    is_term = positions >= 0
    places = positions.argsort(1).argsort(1) - (~is_term).sum(1, keepdims=True)
    by_row = rationales.block.items[rows].tolist(), is_term.sum(1).tolist(), rationales.contributing[rows].tolist()
    for own, own_places, item, terms, count in zip(keys, places, *by_row, strict=True):
        drawn = torch.rand(CONTROLS, terms, generator=seeded(rationales.graph.item_ids[item]), device="cpu")
        own[1:, :count] = drawn.numpy().take(own_places[:count], axis=1)
    sizes = rationales.sizes[rows]
    lowest = torch.from_numpy(keys).topk(sizes.max(), largest=False).indices
    is_taken = torch.from_numpy(np.arange(sizes.max()) < sizes[:, None, None]).double()
    return is_taken.new_zeros(keys.shape).scatter_(2, lowest, is_taken.expand_as(lowest))


def _measures(rationales: Rationales, rows: Positions, picks: Tensor) -> Measures:
    kept = picks @ rationales.by_class[rows, : picks.shape[2]]
    full = rationales.logits[rows]
    labels = rationales.labels[rows]
    alone, without = rationales.model.intercept + kept, full[:, None] - kept
    task = rationales.graph.task
    if (versus := rationales.request.versus) is None:
        return fidelity.verdict_measures(alone, without, full, task, rationales.rule, labels)
    # Between two classes, the verdict is which of them leads.
    pair = torch.stack([labels, torch.full_like(labels, versus)], 1)
    alone, without = (logits.take_along_dim(pair[:, None], 2) for logits in (alone, without))
    return fidelity.verdict_measures(alone, without, full.gather(1, pair), task, Rule(), torch.zeros_like(labels))
