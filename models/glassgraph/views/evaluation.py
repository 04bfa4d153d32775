"""A model's scores over its data set, at one budget."""

import torch
from torch import Tensor

from glassgraph.explainer.base import Explainer, ExplainsByEdges
from glassgraph.metrics import truth
from glassgraph.metrics.controls import CONTROLS, beside_controls, mean_score, seeded
from glassgraph.metrics.performance import performance
from glassgraph.metrics.sampling import scored_items
from glassgraph.progress import Report
from glassgraph.schema import Evaluation, RationaleScores, Score
from glassgraph.views.curves import budget_curve

_MOST_CENTRES = 300


def evaluate(explainer: Explainer, recipe: str, budget: float, sample: int, report: Report) -> Evaluation:
    graph = explainer.graph
    items = scored_items(graph, sample)
    scored = []
    for item in items.tolist():
        scored.append(explainer.fidelity(item, budget))
        report("Scoring rationales", len(scored), len(items))
    tested = performance(explainer.logits(budget), graph, explainer.rule)
    for code, scores in enumerate(tested.classes):
        if members := [one for one, y in zip(scored, graph.y[items].tolist(), strict=True) if y == code]:
            for name in ("agreement", "sufficiency", "necessity"):
                setattr(scores, name, mean_score(getattr(one, name) for one in members))
    point, full = budget_curve(explainer, [budget, explainer.budget.max]).points
    edges = explainer.can("edges")
    return Evaluation(
        model=explainer.name,
        recipe=recipe,
        budget=budget,
        sample=len(items),
        full_accuracy=full.accuracy,
        rationale_accuracy=point.accuracy,
        random_accuracy=point.random_accuracy,
        edges_retained=point.kept / max(explainer.total, 1) if edges else 1,
        **dict(tested),
        **{name: mean_score(getattr(one, name) for one in scored) for name in RationaleScores.model_fields},
        **(truth_scores(explainer.by_edges(), budget) if explainer.can("edges") else {}),
    )


def truth_scores(explainer: ExplainsByEdges, budget: float, centres: Tensor | None = None) -> dict[str, Score]:
    """Against ground-truth edges, if there are any. AUC pools the subgraphs around `centres`.

    Left out, they are every fifth node on a ground-truth edge: on BA-Shapes, one node of each house.
    """
    graph, marked = explainer.graph, explainer.graph.edge_truth
    if marked is None or not marked.any():
        return {}
    if centres is None:
        centres = graph.edge_index[:, marked].unique()[::5][:_MOST_CENTRES]
    random = seeded()
    shuffles = [torch.randperm(len(marked), generator=random, device="cpu") for _ in range(CONTROLS)]
    orders = torch.stack([torch.arange(len(marked), device="cpu"), *shuffles])
    kept, weights = (explainer.mask(budget) > 0)[orders], explainer.edge_importance(budget)[orders]
    scores = {
        "precision": beside_controls(truth.precision(kept, marked)),
        "recall": beside_controls(truth.recall(kept, marked)),
        "edge_accuracy": beside_controls(truth.edge_accuracy(weights, marked)),
    }
    areas = truth.subgraph_auc(weights, marked, graph.edge_index, centres)
    return scores if areas is None else scores | {"auc": beside_controls(areas)}
