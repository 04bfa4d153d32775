"""A model's scores over its data set, at one budget."""

import torch
from torch import Tensor

from glassgraph.analysis.budget_curves import budget_curve
from glassgraph.edges import EdgeExplainer, by_edges
from glassgraph.explainer.base import Explainer, Request
from glassgraph.metrics import truth
from glassgraph.metrics.controls import CONTROLS, beside_controls, mean_score, seeded
from glassgraph.metrics.performance import performance
from glassgraph.metrics.sampling import scored_items
from glassgraph.runtime.progress import Report
from glassgraph.schema import Evaluation, Fidelity, Performance, RationaleScores, Score

_MOST_CENTRES = 300
_SCORED_BY_CLASS = ("agreement", "sufficiency", "necessity")


def evaluate(explainer: Explainer, recipe: str, budget: float, sample: int, report: Report) -> Evaluation:
    """Score the predictions on the test part, and the rationales on a sample of it.

    Args:
        explainer: The model on its graph.
        recipe: How it was trained.
        budget: The budget to score at.
        sample: How many items' rationales are scored.
        report: Is told the progress.
    """
    graph = explainer.graph
    items = scored_items(graph, sample)
    fidelities = []
    for item in items.tolist():
        fidelities.append(explainer.fidelity(Request(item, budget)))
        report("Scoring rationales", len(fidelities), len(items))
    mean_scores = {name: mean_score(getattr(one, name) for one in fidelities) for name in RationaleScores.model_fields}

    tested = performance(explainer.logits(budget), graph, explainer.rule)
    _add_class_scores(tested, fidelities, graph.y[items].tolist())
    at_budget, with_everything = budget_curve(explainer, [budget, explainer.budget.max]).points
    edges_retained = 1.0
    against_truth = {}
    if explainer.can("edges"):
        edges_retained = at_budget.kept / max(explainer.total, 1)
        against_truth = truth_scores(by_edges(explainer), budget)
    return Evaluation(
        model=explainer.name,
        recipe=recipe,
        data_fingerprint=graph.fingerprint,
        budget=budget,
        sample=len(items),
        full_accuracy=with_everything.accuracy,
        rationale_accuracy=at_budget.accuracy,
        random_accuracy=at_budget.random_accuracy,
        edges_retained=edges_retained,
        **dict(tested),
        **mean_scores,
        **against_truth,
    )


def _add_class_scores(tested: Performance, fidelities: list[Fidelity], labels: list[int]) -> None:
    for position, class_scores in enumerate(tested.classes):
        members = [one for one, label in zip(fidelities, labels, strict=True) if label == position]
        if members:
            for name in _SCORED_BY_CLASS:
                setattr(class_scores, name, mean_score(getattr(one, name) for one in members))


def truth_scores(explainer: EdgeExplainer, budget: float, centres: Tensor | None = None) -> dict[str, Score]:
    """Score the retained edges against the ground truth, if the graph has any.

    Args:
        explainer: The model on its graph.
        budget: The budget to score at.
        centres: AUC pools the subgraphs around these nodes. By default they are every fifth node on a ground-truth
            edge, which on BA-Shapes is one node of each house.
    """
    graph = explainer.graph
    is_true = graph.edge_truth
    if is_true is None or not is_true.any():
        return {}
    if centres is None:
        centres = graph.edge_index[:, is_true].unique()[::5][:_MOST_CENTRES]
    random = seeded()
    shuffles = [torch.randperm(len(is_true), generator=random, device="cpu") for _ in range(CONTROLS)]
    orders = torch.stack([torch.arange(len(is_true), device="cpu"), *shuffles])
    is_kept = (explainer.mask(budget) > 0)[orders]
    scores = {
        "precision": beside_controls(truth.precision(is_kept, is_true)),
        "recall": beside_controls(truth.recall(is_kept, is_true)),
        "edge_accuracy": beside_controls(truth.edge_accuracy(explainer.edge_importance(budget)[orders], is_true)),
    }
    areas = truth.subgraph_auc(explainer.edge_ranking(budget)[orders], is_true, graph.edge_index, centres)
    if areas is not None:
        scores["auc"] = beside_controls(areas)
    return scores
