"""Predictions against labels."""

from statistics import fmean

from torch import Tensor

from glassgraph.data import Graph
from glassgraph.schema import ClassScores, Performance

# Balanced accuracy within this share of the way from chance to perfect counts as chance.
_NEAR_CHANCE = 0.05


def quality(logits: Tensor, graph: Graph) -> float | None:
    """Accuracy, or in regression R², from the test items' logits [T, C]. None where it has no meaning."""
    labels = graph.y[graph.rows("test")]
    if not len(labels):
        return None
    if graph.classes:
        return int((logits.argmax(1) == labels).sum()) / len(labels)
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


def performance(logits: Tensor, graph: Graph) -> Performance:
    """On the test split, from logits [I, C], beside the majority class."""
    rows, size = graph.rows("test"), len(graph.classes)
    if not len(rows):
        return Performance(tested=0, warnings=["There are no labelled test rows, so accuracy is unknown."])
    if not size:
        return _of_values(logits[rows], graph)
    labels = graph.y[rows]
    confusion = (labels * size + logits[rows].argmax(1)).bincount(minlength=size * size).view(size, size)
    counts = zip(confusion.diag().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist(), strict=True)
    classes = [
        ClassScores(
            name=name,
            support=actual,
            precision=right / called if called else None,
            recall=right / actual if actual else None,
        )
        for name, (right, actual, called) in zip(graph.classes, counts, strict=True)
    ]
    recalls = [scores.recall for scores in classes if scores.recall is not None]
    balanced, chance = fmean(recalls), 1 / len(recalls)
    warnings = []
    if len(recalls) > 1 and balanced <= chance + _NEAR_CHANCE * (1 - chance):
        warnings.append(
            f"Balanced accuracy is {balanced:.0%}, about chance ({chance:.0%}). A model that ignores its input "
            "agrees with itself perfectly, so its fidelity scores mean nothing."
        )
    majority = graph.y[graph.rows("train")].bincount(minlength=size).argmax()
    return Performance(
        tested=len(rows),
        accuracy=quality(logits[rows], graph),
        balanced_accuracy=balanced,
        majority_accuracy=int((labels == majority).sum()) / len(rows),
        classes=classes,
        warnings=warnings,
    )
