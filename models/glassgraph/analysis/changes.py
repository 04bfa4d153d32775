"""Questions about an edited graph, asked of the part of it that decides the answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgraph.analysis import arguments
from glassgraph.data.edits import change_of
from glassgraph.explainer.base import Explainer, Request
from glassgraph.graph import Graph
from glassgraph.graph.change import Change, edges_into, reads_at_most
from glassgraph.runtime.progress import Report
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

MOST_EDGES_FOR_QUOTES = 50_000
"""The predictions that an explanation quotes for other nodes are worked out again if that reads so few edges."""

QUOTES_ARE_HELD = (
    "The verdict and its rationale follow the edits. What is predicted for the outermost listed nodes is from before "
    "them, since working that out again would take a large part of the graph."
)

_WRITTEN_DECIMALS = 3


def explaining(
    explainer: Explainer,
    change: Change,
    items: Sequence[str],
    budget: float,
    options: dict[str, Any],
    report: Report,
) -> Explainer:
    """Return an explainer that explains some items as `explainer` would on the edited graph.

    An explanation also gives the attention of the nodes that it lists, and what is predicted for them. Which those
    are shows only once the rationale is known, so the part is cut a second time, wide enough for them as well. Where
    the predictions alone would make it too wide, the stored ones are quoted, and the `change` gains a warning.

    Args:
        explainer: The model on the stored graph.
        change: The edits.
        items: The ids of the items, which may be new nodes.
        budget: The budget that they will be explained at.
        options: The other arguments that `Model.explain` will be given.
        report: Is told the progress.
    """
    edited = _edited(explainer, change, items)
    if edited.graph.num_nodes >= explainer.graph.num_nodes + len(change.new):
        return edited
    exact = set(items)
    named: set[str] = set()
    for done, item in enumerate(items, start=1):
        quoted = edited.quoted_items(arguments.request(edited, edited.graph.position(item), budget, **options))
        exact.update(quoted.read)
        named.update(quoted.named)
        report("Finding the surroundings", done, len(items))

    held = sorted(named - exact)
    stored_positions = np.array([explainer.graph.position(item) for item in held], dtype=np.int64)
    if reads_at_most(explainer.graph, stored_positions, explainer.reach or 0, MOST_EDGES_FOR_QUOTES):
        exact.update(held)
        held = []
    if len(exact) > len(items):
        edited = _edited(explainer, change, list(exact))
    if held:
        positions = [edited.graph.position(item) for item in held]
        edited.predicted[positions] = explainer.predicted[stored_positions]
        edited.full_logits.numpy()[positions] = explainer.full_logits.numpy()[stored_positions]
        change.warnings.append(QUOTES_ARE_HELD)
    return edited


def search(explainer: Explainer, item: int, budget: float, given: Edits, most: int) -> Counterfactual:
    """Look for at most `most` edits that give an item another class, on top of the `given` ones."""
    graph = explainer.graph
    item_id = graph.item_ids[item]

    def with_edits(edits: Edits) -> tuple[Explainer, Prediction]:
        edited = _edited(explainer, change_of(graph, edits), [item_id])
        request = Request(edited.graph.position(item_id), budget, limit=1, sources=False)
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


def _edited(explainer: Explainer, change: Change, items: Sequence[str]) -> Explainer:
    """Return an explainer that gives `items` their own logits and rationales on the edited graph."""
    if not change.touched:
        return explainer
    edited = explainer.edited(change, items)
    edited.rule = explainer.rule
    edited.target_spread = explainer.target_spread
    return edited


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
        name = graph.display_name(graph.node_position(node_id)) if graph.items.are_nodes else None
        return name or str(node_id)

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
