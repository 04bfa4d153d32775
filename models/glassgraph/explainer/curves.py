"""Predictions and accuracy as the budget grows."""

from statistics import fmean

from glassgraph.explainer.base import Explainer
from glassgraph.metrics.performance import accuracy
from glassgraph.schema import BudgetPath, CurvePoint, PathPoint

_EVERY_COUNT_UP_TO = 200


def budget_path(explainer: Explainer, item: int) -> BudgetPath:
    allowed, classes = explainer.budget, explainer.graph.classes
    counts = () if allowed.share else range(min(allowed.max, _EVERY_COUNT_UP_TO))
    budgets = sorted({*allowed.stops, *counts})
    probabilities = explainer.path_logits(item, budgets).double().softmax(1)
    confidence, label = probabilities.max(1)
    full = int(label[-1])
    rows = zip(budgets, label.tolist(), confidence.tolist(), probabilities[:, full].tolist(), strict=True)
    changed = (label != full).nonzero()
    return BudgetPath(
        model=explainer.name,
        node=explainer.graph.item_ids[item],
        full_label=classes[full],
        holds_from=budgets[int(changed[-1]) + 1 if len(changed) else 0],
        points=[
            PathPoint(budget=budget, label=classes[best], confidence=top, full_label_probability=share)
            for budget, best, top, share in rows
        ],
    )


def curve_point(explainer: Explainer, budget: float) -> CurvePoint:
    graph = explainer.graph
    drawn = [accuracy(logits, graph) for logits in explainer.random_logits(budget)]
    controls = [value for value in drawn if value is not None]
    return CurvePoint(
        budget=budget,
        accuracy=accuracy(explainer.logits(budget), graph),
        random_accuracy=fmean(controls) if controls else None,
        kept=explainer.kept(budget),
    )
