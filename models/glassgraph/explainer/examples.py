"""Views worth a first look. They illustrate a model; no score depends on them."""

from glassgraph.explainer.base import Explainer
from glassgraph.schema import Example

_CANDIDATES = 40
_READABLE = 25


def pick_examples(explainer: Explainer) -> list[Example]:
    graph, budget = explainer.graph, explainer.budget.default
    rows = graph.rows("test") if len(graph.rows("test")) else graph.rows("train")
    confidence, predicted = explainer.logits(budget)[rows].softmax(1).max(1)
    order = confidence.argsort(descending=True, stable=True)
    rows, predicted = rows[order], predicted[order]
    right = predicted == graph.y[rows]
    needs_rationale = right & (explainer.empty_logits[rows].argmax(1) != predicted)

    def clarity(item: int) -> float:
        """Most for a rationale that is all ground truth, in a neighbourhood that is small but not trivial."""
        shown = explainer.explain(item, budget, include_dropped=True, limit=_READABLE)
        marks = [edge.ground_truth for edge in shown.edges if edge.in_rationale]
        return marks.count(True) - 3 * marks.count(False) - abs(len(shown.nodes) + shown.omitted.nodes - 12) / 10

    kinds = [
        ("A known pattern, found", right if graph.edge_truth is not None else right & False),
        ("The rationale decides", needs_rationale),
        ("A confident mistake", ~right),
        ("A correct prediction", right),
    ]
    picked: dict[int, Example] = {}
    for title, fits in kinds:
        if len(picked) < 3 and (items := [item for item in rows[fits].tolist() if item not in picked]):
            item = max(items[:_CANDIDATES], key=clarity)
            picked[item] = Example(title=title, node=graph.item_ids[item], budget=budget)
    return list(picked.values())
