"""The outcome of a search for a change."""

import numpy as np

from glassgraph.data import Graph
from glassgraph.data.core.change import edges_into
from glassgraph.explainer.base import Explainer
from glassgraph.schema import (
    Counterfactual,
    EdgeEnds,
    Edits,
    Explanation,
    NewEdge,
    Prediction,
    counted,
    shown_cell,
    verdict,
)


def combined(graph: Graph, given: Edits, found: Edits) -> Edits:
    """Return edits to the stored `graph` that amount to the `given` ones, and then those that were `found`."""

    def key(edge: EdgeEnds | NewEdge) -> tuple[str, ...]:
        ends = [str(edge.source), str(edge.target)]
        return tuple(ends if graph.directed else sorted(ends))

    removed_before = {key(edge) for edge in given.remove_edges}
    removed_now = {key(edge) for edge in found.remove_edges}
    stored = [edge for edge in found.remove_edges if key(edge) not in removed_before and _has_edge(graph, edge)]
    return Edits(
        remove_edges=[*given.remove_edges, *stored],
        add_edges=[edge for edge in given.add_edges if key(edge) not in removed_now],
        set_values=[*given.set_values, *found.set_values],
    )


def outcome(
    explainer: Explainer,
    before: Explanation,
    after: Prediction,
    given: Edits,
    found: Edits,
    most: int,
) -> Counterfactual:
    """Say what a search came to.

    Args:
        explainer: The model on the stored graph.
        before: The answer with the `given` edits, which the search started from.
        after: The answer with the `found` edits as well.
        most: How many edits the search was allowed.
    """
    result = Counterfactual(
        model=before.model,
        node=before.node,
        budget=before.budget,
        found=False,
        summary=_nothing_found(explainer, before.prediction, most),
        edits=Edits(),
        given=given,
        combined=given,
        before=before.prediction,
        after=None,
    )
    if after.label != before.prediction.label:
        action = described_edits(found, explainer.graph, before.node)
        result.summary = (
            f"{action} changes {verdict(before.prediction)} to {verdict(after)}. "
            "That is what the model would say, and not what would happen."
        )
        result.found = True
        result.edits = found
        result.combined = combined(explainer.graph, given, found)
        result.after = after
    return result


def described_edits(edits: Edits, graph: Graph, node: str) -> str:
    """Begin a sentence with the removals, or else the values, in `edits`. Those of `node` are called "its"."""

    def called(node_id: str | int) -> str:
        return graph.display_name(graph.node_position(node_id)) or str(node_id)

    if edits.remove_edges:
        link = " → " if graph.directed else " – "
        edges = ", ".join(called(edge.source) + link + called(edge.target) for edge in edits.remove_edges)
        return f"Removing {counted(len(edits.remove_edges), 'edge')} ({edges})"
    settings = []
    for value in edits.set_values:
        whose = "its" if value.node == node else f"{called(value.node)}’s"
        settings.append(f"{whose} {value.column} to {shown_cell(value.value)}")
    return f"Setting {', '.join(settings)}"


def _nothing_found(explainer: Explainer, before: Prediction, most: int) -> str:
    if explainer.can("edges"):
        means = f"removing up to {counted(most, 'edge')}"
    else:
        means = f"changing up to {counted(most, 'value')}"
    return f"No way was found to change {before.label} by {means}. The search is greedy, so one may still exist."


def _has_edge(graph: Graph, edge: EdgeEnds) -> bool:
    incoming = edges_into(graph, np.array([graph.node_position(edge.target)]))
    return graph.node_position(edge.source) in graph.edge_index.numpy()[0, incoming]
