"""A few edits that would change a verdict: trying what an explainer finds, and putting it in words."""

from collections.abc import Callable

import numpy as np

from glassgraph.analysis.what_if import edited_explainer
from glassgraph.explainer.base import Explainer, Request
from glassgraph.graph import Graph
from glassgraph.graph.change import Change, edges_into
from glassgraph.schema import (
    Cell,
    Counterfactual,
    EdgeEnds,
    Edits,
    NewEdge,
    Prediction,
    counted,
    figure,
    shown_cell,
    verdict,
)

_WRITTEN_DECIMALS = 3


def search(
    explainer: Explainer, item: int, budget: float, given: Edits, most: int, change_of: Callable[[Edits], Change]
) -> Counterfactual:
    """Look for at most `most` edits that give an item another class, on top of the `given` ones."""
    graph = explainer.graph
    item_id = graph.item_ids[item]

    def with_edits(edits: Edits) -> tuple[Explainer, Prediction]:
        edited = edited_explainer(explainer, change_of(edits), [item_id])
        request = Request(edited.graph.position(item_id), budget, sources=False, brief=True)
        return edited, edited.explain(request).prediction

    start, before = with_edits(given)
    result = Counterfactual(
        model=explainer.name,
        node=item_id,
        budget=budget,
        found=False,
        summary=_nothing_found(explainer, before, most),
        edits=Edits(),
        given=given,
        combined=given,
        before=before,
        after=None,
    )
    found = start.counterfactual(start.graph.position(item_id), budget, most)
    if found is None:
        return result

    # Whatever the search believes, only a run on the edited graph counts.
    all_edits = combined(graph, given, found)
    _, after = with_edits(all_edits)
    if after.label != before.label:
        result.summary = (
            f"{described_edits(found, graph, item_id)} changes {verdict(before)} to {verdict(after)}. "
            "That is what the model would say, and not what would happen."
        )
        result.found = True
        result.edits = found
        result.combined = all_edits
        result.after = after
    return result


def combined(graph: Graph, given: Edits, found: Edits) -> Edits:
    """Return edits to the stored `graph` that amount to the `given` ones, and then those that were `found`."""

    def key(edge: EdgeEnds | NewEdge) -> tuple[str, ...]:
        ends = [str(edge.source), str(edge.target)]
        return tuple(ends if graph.directed else sorted(ends))

    removed_before = {key(edge) for edge in given.remove_edges}
    removed_now = {key(edge) for edge in found.remove_edges}
    stored = [edge for edge in found.remove_edges if key(edge) not in removed_before and _has_edge(graph, edge)]
    values = {(str(value.node), value.column): value for value in (*given.set_values, *found.set_values)}
    return Edits(
        remove_edges=[*given.remove_edges, *stored],
        add_edges=[edge for edge in given.add_edges if key(edge) not in removed_now],
        set_values=list(values.values()),
    )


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
        if value.node != node:
            column = f"{called(value.node)}’s {value.column}"
        elif "its" in value.column.split():
            # An aggregate of a database says whose it is, as in "share of its account's payments".
            column = f"the {value.column}"
        else:
            column = f"its {value.column}"
        settings.append(f"{column} to {_briefly(value.value)}")
    return f"Setting {', '.join(settings)}"


def _briefly(cell: Cell) -> str:
    """Round a long fraction, and say so. The edit itself keeps every digit."""
    text = shown_cell(cell)
    if isinstance(cell, float) and len(text.partition(".")[2]) > _WRITTEN_DECIMALS:
        return f"about {figure(cell)}"
    return text


def _nothing_found(explainer: Explainer, before: Prediction, most: int) -> str:
    if explainer.can("edges"):
        means = f"removing up to {counted(most, 'edge')}"
    else:
        means = f"changing up to {counted(most, 'value')}"
    return f"No way was found to change {before.label} by {means}. The search is greedy, so one may still exist."


def _has_edge(graph: Graph, edge: EdgeEnds) -> bool:
    incoming = edges_into(graph, np.array([graph.node_position(edge.target)]))
    return graph.node_position(edge.source) in graph.edge_index.numpy()[0, incoming]
