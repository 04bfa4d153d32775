"""Views worth a first look. They illustrate a model; no score depends on them."""

import torch
from torch import Tensor

from glassgraph.explainer.base import Explainer, Request
from glassgraph.schema import Example

_CANDIDATES = 40
_READABLE = 25


def pick_examples(explainer: Explainer) -> list[Example]:
    graph, budget = explainer.graph, explainer.budget.default
    rows = graph.rows("test") if len(graph.rows("test")) else graph.rows("train")

    def clarity(item: int) -> float:
        """Most for a rationale that is all ground truth, in a picture that is small but not trivial."""
        shown = explainer.explain(
            Request(item, budget, include_dropped=True, limit=_READABLE, sources=graph.unit == "graph")
        )
        marks = [edge.ground_truth for edge in shown.edges if edge.in_rationale]
        size = len(shown.nodes) + shown.omitted.nodes
        if explainer.can("edges"):
            return marks.count(True) - 3 * marks.count(False) - abs(size - 12) / 10
        return 0 if graph.unit == "node" else 10 * any(marks) - abs(size - 20)

    picked: dict[int, Example] = {}
    for title, fitting in (_of_classes if graph.classes else _of_values)(explainer, rows).items():
        if len(picked) < 3 and (items := [item for item in fitting.tolist() if item not in picked]):
            item = max(items[:_CANDIDATES], key=clarity)
            picked[item] = Example(title=title, node=graph.item_ids[item], budget=budget)
    return list(picked.values())


def _of_classes(explainer: Explainer, rows: Tensor) -> dict[str, Tensor]:
    graph = explainer.graph
    logits, rule = explainer.logits(explainer.budget.default)[rows], explainer.rule
    order = (logits.softmax(1).amax(1) if rule.positive is None else rule.risk(logits)).argsort(
        descending=True, stable=True
    )
    rows, predicted = rows[order], rule.labels(logits[order])
    right = predicted == graph.y[rows]
    marked = rows[:0] if graph.edge_truth is None else graph.edge_index[0, graph.edge_truth]
    marked = marked if graph.membership is None else graph.membership[marked]
    if rule.positive is not None:
        found, actual = predicted == rule.positive, graph.y[rows] == rule.positive
        return {
            "A case that is found": rows[found & actual],
            "A false alarm": rows[found & ~actual],
            "A case that is missed": rows[~found & actual],
            "A correct prediction": rows[right],
        }
    return {
        "A known pattern": rows[right & torch.isin(rows, marked)],
        "The rationale decides": rows[right & (rule.labels(explainer.empty_logits[rows]) != predicted)],
        "A confident mistake": rows[~right],
        "A correct prediction": rows[right],
    }


def _of_values(explainer: Explainer, rows: Tensor) -> dict[str, Tensor]:
    predicted = explainer.full_logits[rows, 0]
    error = (predicted - explainer.graph.y[rows]).abs()
    return {
        "A low prediction": rows[predicted.argsort(stable=True)],
        "A high prediction": rows[predicted.argsort(descending=True, stable=True)],
        "The largest error": rows[error.argsort(descending=True, stable=True)],
    }
