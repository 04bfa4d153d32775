"""Predictions against labels."""

from statistics import fmean
from typing import Any

from torch import Tensor

from glassgraph.data import Graph
from glassgraph.metrics.calibration import calibration_error
from glassgraph.metrics.decision import MOST_PROBABLE, Rule
from glassgraph.schema import ClassScores, Performance, PrecisionAt

# Balanced accuracy within this share of the way from chance to perfect counts as chance.
_NEAR_CHANCE = 0.05
_FEW_POSITIVES = 10


def quality(logits: Tensor, graph: Graph, rule: Rule = MOST_PROBABLE, rows: Tensor | None = None) -> float | None:
    """Accuracy, or in regression R², from the test items' logits [T, C]. None where it has no meaning."""
    labels = graph.y[graph.rows("test") if rows is None else rows]
    if not len(labels):
        return None
    if graph.classes:
        return int((rule.labels(logits) == labels).sum()) / len(labels)
    variance = float(labels.double().var(correction=0))
    return 1 - _rmse(logits[:, 0], labels) ** 2 / variance if variance else None


def _rmse(predicted: Tensor, labels: Tensor) -> float:
    return float((predicted.double() - labels).square().mean().sqrt())


def _of_values(logits: Tensor, graph: Graph) -> Performance:
    labels = graph.y[graph.rows("test")]
    error, baseline = _rmse(logits[:, 0], labels), _rmse(graph.y[graph.rows("train")].mean(), labels)
    useless = "The model does hardly better than always answering the mean, so its explanations mean little."
    warnings = [useless] if error >= (1 - _NEAR_CHANCE / 2) * baseline else []
    return Performance(
        tested=len(labels), r2=quality(logits, graph), rmse=error, baseline_rmse=baseline, warnings=warnings
    )


def performance(logits: Tensor, graph: Graph, rule: Rule = MOST_PROBABLE) -> Performance:
    """On the test split, from logits [I, C], beside the majority class."""
    rows, size = graph.rows("test"), len(graph.classes)
    if not len(rows):
        return Performance(tested=0, warnings=["There are no labelled test rows, so accuracy is unknown."])
    if not size:
        return _of_values(logits[rows], graph)
    labels, chances = graph.y[rows], logits[rows].double().softmax(1)
    confusion = (labels * size + rule.labels(logits[rows])).bincount(minlength=size * size).view(size, size)
    counts = zip(confusion.diag().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist(), strict=True)
    classes = [
        ClassScores(
            name=name,
            support=actual,
            precision=right / called if called else None,
            recall=right / actual if actual else None,
            pr_auc=average_precision(chances[:, code], labels == code),
        )
        for code, (name, (right, actual, called)) in enumerate(zip(graph.classes, counts, strict=True))
    ]
    recalls = [scores.recall for scores in classes if scores.recall is not None]
    balanced, chance = fmean(recalls), 1 / len(recalls)
    warnings = []
    if len(recalls) > 1 and balanced <= chance + _NEAR_CHANCE * (1 - chance):
        warnings.append(
            f"Balanced accuracy is {balanced:.0%}, about chance ({chance:.0%}). A model that ignores its input "
            "agrees with itself perfectly, so its fidelity scores mean nothing."
        )
    if rule.positive is not None and (found := classes[rule.positive].support) < _FEW_POSITIVES:
        warnings.append(f"The test part has only {found} of {graph.classes[rule.positive]!r}, so its scores are rough.")
    majority = graph.y[graph.rows("train")].bincount(minlength=size).argmax()
    return Performance(
        tested=len(rows),
        accuracy=quality(logits[rows], graph, rule),
        balanced_accuracy=balanced,
        majority_accuracy=int((labels == majority).sum()) / len(rows),
        classes=classes,
        warnings=warnings,
        **_ranking(chances, labels, graph, rule),
    )


def average_precision(scores: Tensor, actual: Tensor) -> float | None:
    """The area under the precision-recall curve of `scores` [n], in steps. Equal scores count as one threshold."""
    if not actual.any():
        return None
    _, level, sizes = (-scores).unique(return_inverse=True, return_counts=True)
    found = level.bincount(actual.double())
    return float((found * found.cumsum(0) / sizes.cumsum(0)).sum() / found.sum())


def _ranking(chances: Tensor, labels: Tensor, graph: Graph, rule: Rule) -> dict[str, Any]:
    if rule.positive is None:
        confidence, predicted = chances.max(1)
        return {"calibration_error": calibration_error(confidence, predicted == labels)}
    risk, actual = chances[:, rule.positive], labels == rule.positive
    _, level, sizes = (-risk).unique(return_inverse=True, return_counts=True)
    # Equal scores share their positives, so that the order of the rows does not matter.
    found = (level.bincount(actual.double()) / sizes).repeat_interleave(sizes).cumsum(0)
    depths = sorted(k for k in {10, 50, 100, int(actual.sum())} if 0 < k <= len(risk))
    return {
        "positive": graph.classes[rule.positive],
        "threshold": rule.threshold,
        "pr_auc": average_precision(risk, actual),
        "prevalence": int(actual.sum()) / len(actual),
        "precision_at": [PrecisionAt(k=k, precision=float(found[k - 1]) / k) for k in depths],
        "calibration_error": calibration_error(risk, actual),
    }
