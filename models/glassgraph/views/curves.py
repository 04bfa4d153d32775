"""Predictions and test scores as the budget grows."""

from collections.abc import Callable, Sequence
from statistics import fmean

from torch import Tensor

from glassgraph.budgets import LARGE_EDGES
from glassgraph.explainer.base import Explainer
from glassgraph.metrics.performance import average_precision, quality
from glassgraph.schema import BudgetCurve, BudgetPath, CurvePoint, PathPoint

_EVERY_COUNT_UP_TO = 200
# In regression a prediction holds if it is this near to the full one, in standard deviations of the target.
_NEAR = 0.1


def budget_path(explainer: Explainer, item: int) -> BudgetPath:
    allowed, graph = explainer.budget, explainer.graph
    counts = () if allowed.share or graph.num_edges > LARGE_EDGES else range(min(allowed.max, _EVERY_COUNT_UP_TO))
    budgets = sorted({*allowed.stops, *counts})
    path = [explainer.prediction(logits) for logits in explainer.path_logits(item, budgets)]
    full = path[-1]
    margin = _NEAR * explainer.target_spread
    differs = [said.label != full.label if graph.classes else abs(said.logit - full.logit) > margin for said in path]
    return BudgetPath(
        model=explainer.name,
        node=graph.item_ids[item],
        full_label=full.label,
        holds_from=budgets[max((k + 1 for k, changed in enumerate(differs) if changed), default=0)],
        points=[
            PathPoint(
                budget=budget,
                label=said.label,
                confidence=said.probabilities.get(said.label),
                full_label_probability=said.probabilities.get(full.label),
                value=said.value,
            )
            for budget, said in zip(budgets, path, strict=True)
        ],
    )


def budget_curve(explainer: Explainer, budgets: Sequence[float]) -> BudgetCurve:
    graph, rule, points = explainer.graph, explainer.rule, []
    rows = explainer.curve_rows
    measures: dict[str, Callable[[Tensor], float | None]] = {
        "accuracy" if graph.classes else "r2": lambda logits: quality(logits, graph, rule, rows)
    }
    if rule.positive is not None:
        actual = graph.y[rows] == rule.positive
        measures["pr_auc"] = lambda logits: average_precision(rule.risk(logits), actual)
    for budget, tested in zip(budgets, explainer.tested(budgets), strict=True):
        scores: dict[str, float | None] = {}
        for name, measure in measures.items():
            controls = [value for logits in tested.controls if (value := measure(logits)) is not None]
            scores |= {name: measure(tested.logits), f"random_{name}": fmean(controls) if controls else None}
        points.append(CurvePoint(budget=budget, kept=tested.kept, **scores))
    sample = len(rows) if len(rows) < len(graph.rows("test")) else None
    return BudgetCurve(model=explainer.name, sample=sample, total=explainer.total, points=points)
