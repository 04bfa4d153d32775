"""A model class by class: what it confuses, whom it listens to, and which features it goes by."""

import torch
from torch import Tensor

from glassgraph.edges import by_edges
from glassgraph.errors import InputError
from glassgraph.explainer.base import Explainer
from glassgraph.metrics.controls import seeded
from glassgraph.schema import SPLITS, ClassProfile, ClassSummary, Split, WeightedFeature

_SAMPLE = 100
_FEATURES = 5
MOST_CLASSES = 100


def class_summary(explainer: Explainer, budget: float, split: Split | None) -> ClassSummary:
    """Summarise the items of one split, or with None those of all, by the class that is predicted at `budget`."""
    graph = explainer.graph
    num_classes = len(graph.classes)
    if not 0 < num_classes <= MOST_CLASSES:
        raise InputError(
            f"A summary is made of up to {MOST_CLASSES} classes, and {explainer.name} has {num_classes or 'none'}."
        )
    predicted = explainer.rule.labels(explainer.logits(budget))
    in_split = torch.ones_like(graph.labelled) if split is None else graph.split == SPLITS.index(split)
    has_prediction = torch.from_numpy(explainer.has_prediction)
    in_split = in_split & has_prediction
    known = in_split & graph.labelled

    def pair_counts(rows: Tensor, columns: Tensor) -> Tensor:
        return (rows * num_classes + columns).bincount(minlength=num_classes**2).view(num_classes, num_classes)

    def senders_by_class(budget: float) -> list[dict[str, float] | None]:
        # Only a sender that is predicted for has a class.
        if not explainer.can("edges") or not graph.items.are_nodes:
            return [None] * num_classes
        links = by_edges(explainer).retained(budget)
        senders, receivers = predicted[links[:, has_prediction[links[0]] & in_split[links[1]]]]
        if not len(senders) and not has_prediction.all():
            return [None] * num_classes
        return [_shares(counts, graph.classes) for counts in pair_counts(receivers, senders)]

    retained_from = senders_by_class(budget)
    all_from = senders_by_class(explainer.budget.max)
    profiles = []
    for position, name in enumerate(graph.classes):
        members = (in_split & (predicted == position)).nonzero().squeeze(1)
        profile = ClassProfile(
            name=name,
            predicted=len(members),
            retained_from=retained_from[position],
            all_from=all_from[position],
            features=_top_features(explainer, members, position, budget),
        )
        profiles.append(profile)

    confusion = pair_counts(graph.y[known], predicted[known]).tolist()
    return ClassSummary(
        model=explainer.name,
        budget=budget,
        split=split,
        confusion=confusion,
        budget_confusion=confusion,
        feature_measure="contribution" if explainer.can("shape-functions") else "gradient × input",
        classes=profiles,
    )


def _top_features(explainer: Explainer, members: Tensor, label: int, budget: float) -> list[WeightedFeature]:
    if not len(members):
        return []
    sample = members[torch.randperm(len(members), generator=seeded(), device="cpu")[:_SAMPLE]]
    weights = explainer.feature_weights(sample, label, budget)
    ranked = sorted(weights, key=lambda name: -weights[name])[:_FEATURES]
    return [WeightedFeature(name=name, weight=weights[name]) for name in ranked if weights[name] > 0]


def _shares(counts: Tensor, classes: tuple[str, ...]) -> dict[str, float]:
    return {name: count / int(counts.sum()) for name, count in zip(classes, counts.tolist(), strict=True) if count}
