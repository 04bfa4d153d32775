"""Predictions and test scores as the budget grows."""

from collections.abc import Callable, Sequence
from statistics import fmean

from torch import Tensor

from glassgraph.explainer.base import Explainer
from glassgraph.explainer.budgets import LARGE_EDGES
from glassgraph.metrics.performance import average_precision, quality
from glassgraph.schema import BudgetCurve, BudgetPath, CurvePoint, PathPoint

_EVERY_COUNT_UP_TO = 200


def budget_path(explainer: Explainer, item: int) -> BudgetPath:
    """Return one item's prediction at every budget, and the smallest from which the full prediction holds."""
    budgets = _budgets_of_a_path(explainer)
    logits = explainer.path_logits(item, budgets)
    path = [explainer.prediction(one) for one in logits]
    full = path[-1]
    differing = (~explainer.verdict(logits[-1]).holds(logits[:-1])).nonzero()
    holds_from = int(differing[-1]) + 1 if len(differing) else 0
    points = [
        PathPoint(
            budget=budget,
            label=prediction.label,
            confidence=prediction.probabilities.get(prediction.label),
            full_label_probability=prediction.probabilities.get(full.label),
            value=prediction.value,
        )
        for budget, prediction in zip(budgets, path, strict=True)
    ]
    return BudgetPath(
        model=explainer.name,
        node=explainer.graph.item_ids[item],
        full_label=full.label,
        holds_from=budgets[holds_from],
        points=points,
    )


def budget_curve(explainer: Explainer, budgets: Sequence[float]) -> BudgetCurve:
    """Return the test scores of the rationales alone at each of `budgets`, beside those of random ones."""
    measures = _measures(explainer)
    points = []
    for budget, tested in zip(budgets, explainer.curve_logits(budgets), strict=True):
        scores: dict[str, float | None] = {}
        for name, measure in measures.items():
            controls = [value for logits in tested.controls if (value := measure(logits)) is not None]
            scores[name] = measure(tested.logits)
            scores[f"random_{name}"] = fmean(controls) if controls else None
        points.append(CurvePoint(budget=budget, kept=tested.kept, **scores))
    scored = len(explainer.curve_rows)
    sample = scored if scored < len(explainer.graph.rows("test")) else None
    return BudgetCurve(model=explainer.name, sample=sample, total=explainer.total, points=points)


def _budgets_of_a_path(explainer: Explainer) -> list[float]:
    """The stops of the budget's range, and where that is cheap every small count between them."""
    allowed = explainer.budget
    if allowed.share or explainer.graph.num_edges > LARGE_EDGES:
        return sorted(set(allowed.stops))
    return sorted({*allowed.stops, *range(min(allowed.max, _EVERY_COUNT_UP_TO))})


def _measures(explainer: Explainer) -> dict[str, Callable[[Tensor], float | None]]:
    """Return, by their fields in `CurvePoint`, the functions that score the logits of the curve's rows."""
    graph = explainer.graph
    rule = explainer.rule
    rows = explainer.curve_rows
    measures: dict[str, Callable[[Tensor], float | None]] = {}
    measures[graph.task.quality_name] = lambda logits: quality(logits, graph, rule, rows)
    if rule.positive is not None:
        is_positive = graph.y[rows] == rule.positive
        measures["pr_auc"] = lambda logits: average_precision(rule.risk(logits), is_positive)
    return measures
