"""Views worth a first look. They illustrate a model; no score depends on them."""

import torch
from torch import Tensor

from glassgraph.explainer.base import Explainer, Request
from glassgraph.schema import Example

_MOST_EXAMPLES = 3
_CANDIDATES = 40
_READABLE_NODES = 25
# Around a hub every candidate is slow, and none is clear. The search ends once it has looked at so many nodes.
_MOST_NODES = 40_000


def pick_examples(explainer: Explainer) -> list[Example]:
    """Return a few test items of different kinds, each with as clear a picture as its kind offers."""
    graph = explainer.graph
    rows = graph.rows("test") if len(graph.rows("test")) else graph.rows("train")
    kinds = _kinds_of_verdict(explainer, rows) if graph.task.has_classes else _kinds_of_value(explainer, rows)
    picked: dict[int, Example] = {}
    for title, fitting in kinds.items():
        candidates = [item for item in fitting.tolist() if item not in picked][:_CANDIDATES]
        if candidates and len(picked) < _MOST_EXAMPLES:
            item = _clearest(explainer, candidates)
            picked[item] = Example(title=title, node=graph.item_ids[item], budget=explainer.budget.default)
    return list(picked.values())


def _clearest(explainer: Explainer, candidates: list[int]) -> int:
    clarity = {}
    nodes = 0
    for item in candidates:
        clarity[item], size = _clarity(explainer, item)
        nodes += size
        if nodes > _MOST_NODES:
            break
    return max(clarity, key=clarity.__getitem__)


def _clarity(explainer: Explainer, item: int) -> tuple[float, int]:
    """Return a score and the picture's size. The best rationale is all ground truth, and small but not trivial."""
    by_edges = explainer.can("edges")
    # One node's contributions make as clear a picture as another's.
    if not by_edges and len(explainer.graph.items.nodes_of(item)) == 1:
        return 0, 0
    # A post hoc rationale takes a search, which is too slow for so many candidates. They go by their size alone.
    budget = explainer.example_budget
    shown = explainer.explain(Request(item, budget, include_dropped=True, limit=_READABLE_NODES, reasons=by_edges))
    is_true = [edge.ground_truth for edge in shown.edges if edge.in_rationale]
    size = len(shown.nodes) + shown.omitted.nodes
    if by_edges:
        # A rationale of all that lies within reach shows no choice being made.
        shows_a_choice = shown.beats_random is True
        truth = is_true.count(True) - 3 * is_true.count(False)
        return 10 * shows_a_choice + truth - min(abs(size - 12), 30) / 10, size
    return 10 * any(is_true) - abs(size - 20), size


def _kinds_of_verdict(explainer: Explainer, rows: Tensor) -> dict[str, Tensor]:
    """Return the items of each kind, the surest first."""
    graph = explainer.graph
    rule = explainer.rule
    logits = explainer.logits(explainer.budget.default)[rows]
    sureness = logits.softmax(1).amax(1) if rule.positive is None else rule.risk(logits)
    order = sureness.argsort(descending=True, stable=True)
    rows = rows[order]
    predicted = rule.labels(logits[order])
    is_right = predicted == graph.y[rows]

    if rule.positive is not None:
        is_flagged = predicted == rule.positive
        is_positive = graph.y[rows] == rule.positive
        return {
            "A case that is found": rows[is_flagged & is_positive],
            "A false alarm": rows[is_flagged & ~is_positive],
            "A case that is missed": rows[~is_flagged & is_positive],
            "A correct prediction": rows[is_right],
        }

    in_pattern = torch.zeros_like(is_right)
    if graph.edge_truth is not None:
        in_pattern = torch.isin(rows, graph.items.of_nodes(graph.edge_index[0, graph.edge_truth]))
    needs_rationale = rule.labels(explainer.empty_logits[rows]) != predicted
    if explainer.can("edges"):
        in_pattern &= needs_rationale
    return {
        "A known pattern": rows[is_right & in_pattern],
        "The rationale decides": rows[is_right & needs_rationale],
        "A confident mistake": rows[~is_right],
        "A correct prediction": rows[is_right],
    }


def _kinds_of_value(explainer: Explainer, rows: Tensor) -> dict[str, Tensor]:
    predicted = explainer.full_logits[rows, 0]
    error = (predicted - explainer.graph.y[rows]).abs()
    return {
        "A low prediction": rows[predicted.argsort(stable=True)],
        "A high prediction": rows[predicted.argsort(descending=True, stable=True)],
        "The largest error": rows[error.argsort(descending=True, stable=True)],
    }
