"""The two kinds of rationale: one that the model answers from, and one that is looked for after its answer."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar, final

import numpy as np

from glassgraph.edges.sentences import Summary
from glassgraph.schema import counted

Value = TypeVar("Value")


@final
@dataclass(frozen=True)
class Intrinsic:
    """The model answers from the edges that the budget retains.

    Attributes:
        also_reads: Phrases for whatever the predictor reads besides the retained edges and their nodes' own columns.
            If there is none, its rationales are sealed.
        without_edges: What a node is judged by when no edge is retained, as in "its own features". None if nothing.
    """

    also_reads: tuple[str, ...] = ("whatever else its predictor takes from the graph",)
    without_edges: str | None = "other inputs"
    post_hoc_note: ClassVar[str | None] = None

    def answering(self, of_rationale: Value, of_every_edge: Value) -> Value:
        """Of two alternatives, such as budgets or logits, return the one that fits what the model answers from."""
        return of_rationale

    def summary(self, at_budget: Summary, listed: Summary, reasons: list[str]) -> list[str]:
        """The verdict comes from all of the budget's rationale, however few of its edges are listed."""
        return at_budget.from_rationale(reasons, self.without_edges)

    def seal(self, at_budget: Summary, unlisted_edges: int) -> tuple[bool, str]:
        """Return whether the answer comes from the listed rationale alone, and a sentence on what it comes from."""
        trace = at_budget.trace
        has_columns = at_budget.graph.own_features > 0
        others = list(self.also_reads)
        if partial_edges := np.count_nonzero(trace.mask < 1):
            others.append(f"the weights of {counted(int(partial_edges), 'partly kept edge')}")
        if unlisted_edges:
            others.append(f"{counted(unlisted_edges, 'retained edge')} that the list leaves out")
        if others:
            return False, f"Besides the edges shown, the verdict also read {' and '.join(others)}."
        if not len(trace.arcs):
            read = "this node’s own columns" if has_columns else "the fact that no edge is kept"
            return True, f"The verdict was computed from {read}, and from nothing else."
        columns = " and from their nodes’ own columns," if has_columns else ""
        return True, (
            f"The verdict was computed from the retained edges, each in the direction in which it is kept,{columns} "
            "and from nothing else."
        )


@final
class PostHoc:
    """The model answers from every edge, and the ranker looks for a rationale afterwards."""

    post_hoc_note = (
        "This explanation is post hoc. The model read every edge; these were chosen afterwards, and checked by "
        "deleting the others and running it again. It may never have seen so few edges in training, "
        "so compare with the random control."
    )

    def answering(self, of_rationale: Value, of_every_edge: Value) -> Value:
        return of_every_edge

    def summary(self, at_budget: Summary, listed: Summary, reasons: list[str]) -> list[str]:
        return listed.post_hoc(reasons)

    def seal(self, at_budget: Summary, unlisted_edges: int) -> tuple[bool, str]:
        return False, "The verdict was computed from every edge, and not from those shown alone."
