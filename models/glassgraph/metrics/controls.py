"""Scores beside their random controls."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from zlib import crc32

import torch
from torch import Tensor

from glassgraph.schema import percent, signed
from glassgraph.schema.scores import MARGIN, Fidelity, Score

Measures = dict[str, Tensor]
"""By name, [n, 1 + K]: for each of n items, that of its rationale and then those of K random ones."""

CONTROLS = 20
"""Random rationales behind each control."""
_VERDICT_SCORES = ("agreement", "sufficiency", "necessity")
_NAMED_DELETIONS = 8


def seeded(name: str = "") -> torch.Generator:
    """Return a CPU generator of its own for each name, so that no score depends on what was asked before."""
    return torch.Generator("cpu").manual_seed(crc32(name.encode(errors="replace")))


def beside_controls(values: Tensor, note: str | None = None) -> Score:
    """Make a score of `values` [1 + K]: that of the model's rationale, and then those of K random ones."""
    return Score(value=float(values[0]), random=float(values[1:].double().mean()), note=note)


def not_applicable(why: str) -> Score:
    """Return a score without a value, whose note gives the clause `why`."""
    return Score(value=None, random=None, note=f"Not applicable: {why}.")


def leads(measures: Measures) -> Tensor:
    """Return [measures, n]: how far each rationale is ahead of the mean of its controls."""
    values = torch.stack([one.double() for one in measures.values()])
    return values[..., 0] - values[..., 1:].mean(-1)


def beats_random(measures: Measures) -> Tensor:
    """Return [n] bool: whether a rationale accounts for more of the prediction than its controls, by any measure."""
    return (leads(measures) > MARGIN).any(0)


def ties(scores: Mapping[str, Score]) -> list[Score]:
    """Return those of agreement, sufficiency and necessity that neither beat their control nor clearly lose to it."""
    compared = [scores[name] for name in _VERDICT_SCORES if scores[name].random is not None]
    return [score for score in compared if abs((score.value or 0) - (score.random or 0)) <= MARGIN]


def note_overlap(fidelity: Fidelity) -> None:
    """Where the controls are too much like the rationale, say so at each score that ties with them."""
    tied = ties(dict(fidelity))
    if not fidelity.overlaps_too_much:
        return
    note = f"A random rationale overlaps this one by {percent(fidelity.control_overlap or 0)}, so a tie tells nothing."
    if len(tied) == len(_VERDICT_SCORES):
        fidelity.warnings.append(note)
    if fidelity.deletions:
        each = [f"{one.source}–{one.target} {signed(-one.fall)}" for one in fidelity.deletions[:_NAMED_DELETIONS]]
        note += f" The change without each single edge, the largest first: {', '.join(each)}."
    for score in tied:
        score.note = " ".join(filter(None, [score.note, note]))


def mean_score(scores: Iterable[Score]) -> Score:
    """Return the mean over the scores that have a control, or if none has one, over those that apply."""
    listed = list(scores)
    if not listed:
        return not_applicable("there is nothing to score")
    applying = [score for score in listed if score.value is not None]
    paired = [score for score in applying if score.random is not None]
    if not applying:
        return listed[0]
    averaged = paired or applying
    return Score(
        value=fmean(score.value or 0 for score in averaged),
        random=fmean(score.random or 0 for score in paired) if paired else None,
        note=averaged[0].note,
    )
