"""Predictions against labels. scikit-learn is imported where it is used, since that takes a second."""

from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph import Graph
from glassgraph.metrics.calibration import calibration_error
from glassgraph.metrics.decision import MOST_PROBABLE, Rule, best_threshold
from glassgraph.schema import ClassScores, Performance, PrecisionAt

# Balanced accuracy within this share of the way from chance to perfect counts as chance.
_NEAR_CHANCE = 0.05
# All validation items together count as this much of one training item.
_TIE_BREAK = 0.01
_FEW_POSITIVES = 10
_DEPTHS = (10, 50, 100)
_HITS_AT = 100


def quality(logits: Tensor, graph: Graph, rule: Rule = MOST_PROBABLE, rows: Tensor | None = None) -> float | None:
    """Return the accuracy, or in regression R². It is None where it has no meaning.

    Args:
        logits: [T, C].
        graph: Holds the labels.
        rule: How logits become a class.
        rows: [T], the items. By default, the test part.
    """
    return graph.task.quality(logits, graph.y[graph.rows("test") if rows is None else rows], rule)


def performance(logits: Tensor, graph: Graph, rule: Rule = MOST_PROBABLE) -> Performance:
    """Score all items' `logits` [I, C] on the test part, beside the majority class or the mean."""
    rows = graph.rows("test")
    if not len(rows):
        return Performance(tested=0, warnings=["There are no labelled test rows, so accuracy is unknown."])
    if graph.task.has_classes:
        return _of_classes(logits[rows], graph.y[rows], graph, rule)
    return _of_values(logits[rows], graph.y[rows], graph)


def validated_rule(graph: Graph, logits: Tensor, labels: Tensor) -> Rule:
    """Choose how a model of a graph decides, from its `logits` [v, C] and the `labels` [v] of validation items."""
    positive = graph.task.positive
    if positive is None:
        return MOST_PROBABLE
    if graph.unit == "link":
        # Half of the pairs are links, and then F1 would reward calling nearly all of them so.
        return Rule(positive)
    return Rule(positive, best_threshold(Rule(positive).risk(logits), labels == positive))


def average_precision(scores: Tensor, actual: Tensor) -> float | None:
    """Return the area under the precision-recall curve of `scores` [n]. None if nothing is `actual` [n]."""
    from sklearn.metrics import average_precision_score

    if not actual.any():
        return None
    return float(average_precision_score(actual.numpy(), scores.numpy()))


def roc_auc(probabilities: Tensor, labels: Tensor) -> float | None:
    """Return the mean ROC-AUC of each class in `labels` [n] against the rest, from `probabilities` [n, C]."""
    from sklearn.metrics import roc_auc_score

    present = labels.unique().tolist()
    if len(present) < 2:
        return None
    return fmean(roc_auc_score((labels == label).numpy(), probabilities[:, label].numpy()) for label in present)


def rmse(predicted: Tensor, actual: Tensor) -> float:
    """Return the root of the mean squared error. Both are [n]."""
    from sklearn.metrics import root_mean_squared_error

    return float(root_mean_squared_error(actual.double().numpy(), predicted.double().numpy()))


def class_shares(graph: Graph) -> Tensor:
    """Return [C]: the classes' shares in training. Between classes that tie there, validation tips the balance."""
    held_out = graph.y[graph.rows("val")]
    votes = _training_labels(graph).bincount(minlength=len(graph.classes)).double()
    votes += _TIE_BREAK * held_out.bincount(minlength=len(graph.classes)) / max(len(held_out), 1)
    return votes / votes.sum()


def _training_labels(graph: Graph) -> Tensor:
    """A later snapshot may have no training part. Its test part then stands in."""
    rows = graph.rows("train")
    return graph.y[rows if len(rows) else graph.rows("test")]


def _of_values(logits: Tensor, labels: Tensor, graph: Graph) -> Performance:
    error = rmse(logits[:, 0], labels)
    error_of_the_mean = rmse(_training_labels(graph).mean().expand_as(labels), labels)
    warnings = []
    if error >= (1 - _NEAR_CHANCE / 2) * error_of_the_mean:
        warnings.append("The model does hardly better than always answering the mean, so its explanations mean little.")
    return Performance(
        tested=len(labels),
        r2=quality(logits, graph),
        rmse=error,
        baseline_rmse=error_of_the_mean,
        warnings=warnings,
    )


def _of_classes(logits: Tensor, labels: Tensor, graph: Graph, rule: Rule) -> Performance:
    probabilities = logits.double().softmax(1)
    classes = _class_scores(probabilities, rule.labels(logits), labels, graph)
    recalls = [scores.recall for scores in classes if scores.recall is not None]
    balanced_accuracy = fmean(recalls)
    chance = 1 / len(recalls)

    warnings = []
    if len(recalls) > 1 and balanced_accuracy <= chance + _NEAR_CHANCE * (1 - chance):
        warnings.append(
            f"Balanced accuracy is {balanced_accuracy:.0%}, about chance ({chance:.0%}). A model that ignores its "
            "input agrees with itself perfectly, so its fidelity scores mean nothing."
        )
    if rule.positive is not None and classes[rule.positive].support < _FEW_POSITIVES:
        positive = classes[rule.positive]
        warnings.append(f"The test part has only {positive.support} of {positive.name!r}, so its scores are rough.")

    majority = class_shares(graph).argmax()
    return Performance(
        tested=len(labels),
        accuracy=quality(logits, graph, rule),
        balanced_accuracy=balanced_accuracy,
        majority_accuracy=int((labels == majority).sum()) / len(labels),
        roc_auc=roc_auc(probabilities, labels),
        classes=classes,
        warnings=warnings,
        **_ranking(probabilities, labels, graph, rule),
    )


def _class_scores(probabilities: Tensor, predicted: Tensor, labels: Tensor, graph: Graph) -> list[ClassScores]:
    from sklearn.metrics import precision_recall_fscore_support

    precision, recall, _, support = precision_recall_fscore_support(
        labels.numpy(),
        predicted.numpy(),
        labels=np.arange(len(graph.classes)),
        zero_division=np.nan,
    )
    return [
        ClassScores(
            name=name,
            support=int(support[position]),
            precision=None if np.isnan(precision[position]) else precision[position],
            recall=None if np.isnan(recall[position]) else recall[position],
            pr_auc=average_precision(probabilities[:, position], labels == position),
        )
        for position, name in enumerate(graph.classes)
    ]


def _ranking(probabilities: Tensor, labels: Tensor, graph: Graph, rule: Rule) -> dict[str, Any]:
    if rule.positive is None:
        confidence, predicted = probabilities.max(1)
        return {"calibration_error": calibration_error(confidence, predicted == labels)}
    risk = probabilities[:, rule.positive]
    is_positive = labels == rule.positive
    num_positives = int(is_positive.sum())

    # Equal scores share their positives, so that the order of the rows does not matter.
    _, level, level_sizes = torch.unique(-risk, return_inverse=True, return_counts=True)
    found = (level.bincount(is_positive.double()) / level_sizes).repeat_interleave(level_sizes).cumsum(0)
    depths = sorted(k for k in {*_DEPTHS, num_positives} if 0 < k <= len(risk))
    return {
        "hits_at_100": _hits(risk[is_positive], risk[~is_positive]) if graph.unit == "link" else None,
        "positive": graph.classes[rule.positive],
        "threshold": rule.threshold,
        "pr_auc": average_precision(risk, is_positive),
        "prevalence": num_positives / len(labels),
        "precision_at": [PrecisionAt(k=k, precision=float(found[k - 1]) / k) for k in depths],
        "calibration_error": calibration_error(risk, is_positive),
    }


def _hits(links: Tensor, non_links: Tensor) -> float | None:
    """Return the share of the links' scores that lie above the 100th highest of the non-links'. A tie is a miss."""
    if len(non_links) < 2 * _HITS_AT or not len(links):
        return None
    return float((links > non_links.topk(_HITS_AT).values[-1]).double().mean())
