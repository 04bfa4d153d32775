"""The outcome of a search for a change, in words."""

from glassgraph.data import Graph
from glassgraph.explainer.base import Explainer
from glassgraph.schema import Counterfactual, Edits, WhatIf, counted, shown_cell, verdict


def described_edits(edits: Edits, graph: Graph, node: str) -> str:
    def called(name: str | int) -> str:
        return graph.display_name(graph.node_position(name)) or str(name)

    join = " → " if graph.directed else " – "
    edges = ", ".join(called(edge.source) + join + called(edge.target) for edge in edits.remove_edges)
    values = ", ".join(
        f"{'its' if one.node == node else f'{called(one.node)}’s'} {one.column} to {shown_cell(one.value)}"
        for one in edits.set_values
    )
    return f"Removing {counted(len(edits.remove_edges), 'edge')} ({edges})" if edges else f"Setting {values}"


def outcome(explainer: Explainer, edits: Edits, tried: WhatIf, most: int) -> Counterfactual:
    """`tried` is the model's answer to the edits that were found."""
    shown, before, after = tried.before, tried.before.prediction, tried.after.prediction
    if tried.changed:
        summary = (
            f"{described_edits(edits, explainer.graph, shown.node)} changes {verdict(before)} to {verdict(after)}. "
            "That is what the model would say, and not what would happen."
        )
    else:
        verb, noun = ("removing", "edge") if explainer.can("edges") else ("changing", "value")
        summary = (
            f"No way was found to change {before.label} by {verb} up to {counted(most, noun)}. "
            "The search is greedy, so one may still exist."
        )
    return Counterfactual(
        model=shown.model,
        node=shown.node,
        budget=shown.budget,
        found=tried.changed,
        summary=summary,
        edits=edits if tried.changed else Edits(),
        before=before,
        after=after if tried.changed else None,
    )
