"""A model class by class: what it confuses, whom it listens to, and which features it goes by."""

import torch
from torch import Tensor

from glassgraph.errors import InputError
from glassgraph.explainer.base import Explainer
from glassgraph.metrics.controls import seeded
from glassgraph.schema import SPLITS, ClassProfile, ClassSummary, Split, WeightedFeature

_SAMPLE = 100
_FEATURES = 5
MOST_CLASSES = 100


def class_summary(explainer: Explainer, budget: float, split: Split | None) -> ClassSummary:
    graph, size = explainer.graph, len(explainer.graph.classes)
    if not 0 < size <= MOST_CLASSES:
        raise InputError(
            f"A summary is made of up to {MOST_CLASSES} classes, and {explainer.name} has {size or 'none'}."
        )
    predicted = torch.from_numpy(explainer.predicted)
    inside = torch.ones_like(graph.labelled) if split is None else graph.split == SPLITS.index(split)
    known = inside & graph.labelled
    confusion = (graph.y[known] * size + predicted[known]).bincount(minlength=size * size).view(size, size)
    flows: list[Tensor] = []
    if explainer.can("edges"):
        for ends in map(explainer.by_edges().retained, (budget, explainer.budget.max)):
            senders, receivers = predicted[ends[:, inside[ends[1]]]]
            flows.append((receivers * size + senders).bincount(minlength=size * size).view(size, size))
    profiles = []
    for code, name in enumerate(graph.classes):
        members = (inside & (predicted == code)).nonzero().squeeze(1)
        sample = members[torch.randperm(len(members), generator=seeded(), device="cpu")[:_SAMPLE]]
        weights = explainer.feature_weights(sample, code, budget) if len(sample) else {}
        top = sorted((pair for pair in weights.items() if pair[1] > 0), key=lambda pair: -pair[1])[:_FEATURES]
        retained, everything = [_shares(flow[code], graph.classes) for flow in flows] or (None, None)
        features = [WeightedFeature(name=feature, weight=weight) for feature, weight in top]
        profiles.append(
            ClassProfile(
                name=name, predicted=len(members), retained_from=retained, all_from=everything, features=features
            )
        )
    return ClassSummary(
        model=explainer.name,
        budget=budget,
        split=split,
        confusion=confusion.tolist(),
        feature_measure="gradient × input" if flows else "contribution",
        classes=profiles,
    )


def _shares(counts: Tensor, classes: tuple[str, ...]) -> dict[str, float]:
    return {name: count / int(counts.sum()) for name, count in zip(classes, counts.tolist(), strict=True) if count}
