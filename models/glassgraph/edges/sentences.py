"""A rationale in plain words. Every clause is read off the numbers beside it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, final

import numpy as np

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.trace import Trace
from glassgraph.explainer.reasons import opening, what_and_how_sure
from glassgraph.graph.cells import Cells
from glassgraph.graph.names import some
from glassgraph.graph.neighbourhood import Positions
from glassgraph.metrics.decision import Rule
from glassgraph.schema import BudgetRange, Prediction, Reason, counted

_NAMED_CLASSES = 3
_NAMED_EDGES = 4


class Verdicts(NamedTuple):
    """What is predicted for a node from its rationale, from every edge, and from none."""

    rationale: Prediction
    full: Prediction
    empty: Prediction
    full_agrees: bool
    empty_agrees: bool


@final
class Summary:
    """Writes who is predicted to be what, how surely, from what, and what would be said without it.

    Args:
        trace: The rationale.
        message_graph: The graph.
        verdicts: What is predicted.
        predicted: [N], each node's class with every edge.
        rule: How logits become a class.
    """

    def __init__(
        self, trace: Trace, message_graph: MessageGraph, verdicts: Verdicts, predicted: Positions, rule: Rule
    ) -> None:
        self.trace = trace
        self.message_graph = message_graph
        self.graph = message_graph.graph
        self.verdicts = verdicts
        self.predicted = predicted
        self.rule = rule
        self.neighbours = trace.nodes[trace.hops == 1]
        self.noun = "incoming neighbour" if self.graph.directed and message_graph.arcs.backward is None else "neighbour"

    def from_rationale(self, reasons: list[str], own: str | None) -> list[str]:
        """Return the sentences for a model that answers from its rationale.

        Args:
            reasons: From `name_reasons`.
            own: What a node is judged by when no edge is retained, if anything.
        """
        verdicts = self.verdicts
        sentences = [opening(self.graph, self.trace.item, verdicts.rationale, self.rule)]
        if not len(self.neighbours):
            sentences.append(self._no_neighbour(own))
        else:
            sentences.append(f"The model read {self._nodes_read()}.")
            sentences += self._partly_kept()
            sentences += self._reasons_and_verdict_without_edges(reasons, own)
        if not verdicts.full_agrees:
            sentences.append(f"With every edge the verdict is different: {self._said(verdicts.full)}.")
        return sentences

    def post_hoc(self, reasons: list[str]) -> list[str]:
        """Return the sentences for a model that answers from every edge. `reasons` are from `name_reasons`."""
        verdicts = self.verdicts
        sentences = [opening(self.graph, self.trace.item, verdicts.full, self.rule)]
        if not len(self.trace.arcs):
            says = "is also" if verdicts.empty_agrees else "would be"
            return [*sentences, f"Without any edge, the verdict {says} {self._said(verdicts.empty)}."]
        says = "still says" if verdicts.full_agrees else "says instead"
        sentences.append(f"Left with only {self._edges_kept()}, it {says} {self._said(verdicts.rationale)}.")
        return sentences + self._reasons_and_verdict_without_edges(reasons, own=None)

    def _edges_kept(self) -> str:
        """Count the rationale's edges, and name those whose deletion from it does most."""
        graph = self.graph
        arcs = self.trace.arcs
        _, first_of_each = np.unique(self.message_graph.pair_keys(arcs), return_index=True)
        arcs = arcs[first_of_each]
        strongest = arcs[np.argsort(-self.trace.values(arcs).importance, kind="stable")[:_NAMED_EDGES]]
        edges = self.message_graph.edges_of(strongest).max(axis=1)
        join = " → " if graph.directed else " – "
        ends = graph.edge_index.numpy()[:, edges].T.tolist()
        named = [join.join((graph.names or graph.ids)[node] for node in pair) for pair in ends]
        if len(arcs) > len(named):
            named.append(f"{len(arcs) - len(named):,} more")
        return f"{counted(len(arcs), 'edge')} ({', '.join(named)})"

    def _said(self, prediction: Prediction) -> str:
        return what_and_how_sure(self.graph, prediction)

    def _no_neighbour(self, own: str | None) -> str:
        total = self.message_graph.count_neighbours(self.trace.node)
        why = f"it has {counted(total, self.noun)}, and none is kept" if total else f"it has no {self.noun}s"
        if own is None:
            return f"No neighbour was used: {why}. This is what the model says when it has nothing to go by."
        return f"No neighbour was used: {why}. The verdict comes from its {own} alone."

    def _nodes_read(self) -> str:
        trace = self.trace
        phrase = _how_many(len(self.neighbours), self.message_graph.count_neighbours(trace.node), self.noun)
        if self.graph.task.has_classes:
            classes = Counter(self.graph.classes[code] for code in self.predicted[self.neighbours].tolist())
            phrase += f" ({_classes(classes)})"
        further = len(trace.nodes) - 1 - len(self.neighbours)
        if further:
            distance = "one step further" if trace.hops[-1] == 2 else "further away"
            phrase += f" and {counted(further, 'node')} {distance}"
        return phrase

    def _partly_kept(self) -> list[str]:
        trace = self.trace
        if trace.mask.min(initial=1) == 1:
            return []
        is_own = self.message_graph.adjacency.target[trace.arcs] == trace.node
        count = int(np.count_nonzero(is_own & (trace.mask < 1)))
        if not count:
            return []
        if count == 1:
            return ["One of these links lies at the limit of the budget, so it counts only in part."]
        return [f"{count:,} of these links compete for what is left of the budget, so each counts only in part."]

    def _reasons_and_verdict_without_edges(self, reasons: list[str], own: str | None) -> list[str]:
        """Where no edge is needed, no neighbour is named, lest it be taken for the cause."""
        said = self._said(self.verdicts.empty)
        if not self.verdicts.empty_agrees:
            if own is None:
                return [*reasons, f"Without any edge, the verdict would be {said}."]
            return [*reasons, f"Its {own} alone would give {said}."]
        if own is None:
            return [f"The verdict does not need these links: without any, it is also {said}."]
        gives = "gives" if own == "own degree" else "give"
        return [f"Its {own} alone already {gives} {said}, so the verdict does not need these links."]


def name_reasons(reasons: Sequence[Reason], by_deletion: bool) -> list[str]:
    """Return a sentence on each of the two strongest neighbours, if they speak for the verdict.

    Args:
        reasons: The strongest first. Each text begins with "It".
        by_deletion: Whether their weights say what deleting each does. Otherwise they are attention.
    """
    facts = [reason.text.removeprefix("It ") for reason in reasons if reason.weight > 0]
    first = "The strongest reason among its links is that" if by_deletion else "Most attention goes to the fact that"
    return [f"{lead} it {fact}." for lead, fact in zip((first, "The next is that"), facts, strict=False)]


def misread(allowed: BudgetRange, budget: float) -> list[str]:
    """Return a warning if the judge failed at this budget in training, and else nothing."""
    if not allowed.is_misread(budget):
        return []
    return [
        f"At budget {budget:g} the rationales fail the judge: a classifier that never met the selector reads over a "
        "tenth of them otherwise. The verdict may rest on which edges were chosen, and not on what they show."
    ]


def blank_columns(cells: Cells, item: int) -> list[str]:
    """Return a warning if a node from a table has blank cells or unknown categories, and else nothing."""
    if cells.graph.reading is None or not cells.graph.items.among([item]):
        return []
    values = cells.values(item, [group for group in cells.own_groups if group.features])
    blank = [column for column, cell in values.items() if cell is None]
    return [f"Blank or unknown, so the model read a stand-in: {some(blank)}."] if blank else []


def _how_many(kept: int, total: int, kind: str) -> str:
    if kept < total:
        return f"{kept:,} of its {total:,} {kind}s"
    if total == 1:
        return f"its only {kind}"
    if total == 2:
        return f"both of its {kind}s"
    return f"all {total:,} of its {kind}s"


def _classes(counts: Counter[str]) -> str:
    if len(counts) == 1:
        ((name, count),) = counts.items()
        quantifier = {1: "", 2: "both "}.get(count, "all ")
        return f"{quantifier}predicted {name}"
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    named = len(ranked) if len(ranked) == _NAMED_CLASSES + 1 else _NAMED_CLASSES
    parts = [f"{count:,} {name}" for name, count in ranked[:named]]
    if rest := sum(count for _, count in ranked[named:]):
        parts.append(f"{rest:,} of other classes")
    return f"predicted {', '.join(parts)}"
