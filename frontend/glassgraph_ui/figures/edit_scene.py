"""The picture of the What-if page: the neighbourhood after the edits, in which a click on an edge edits it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import final

from glassgraph.render.placement import Places, place
from glassgraph.schema import Cell, EdgeRow, ExplainedNode, Explanation, ModelInfo, WhatIf
from glassgraph_ui.editing import Ends, PageEdits
from glassgraph_ui.figures import scene, supply_scene
from glassgraph_ui.figures.elements import Element, Scene, asked_edges, edge_element, names_of, value_lines
from glassgraph_ui.wording import edge_text

_HINT = "Click an edge to remove it, or a node to list its edges and values."
_ACTIONS = {"added": "Click to take it back", "removed": "Click to restore it"}


@final
@dataclass
class _Link:
    """What is drawn of an edge. The two directions of an undirected one share it, as they share their edits."""

    importance: float | None = None
    """None unless it is in the rationale."""
    values: Mapping[str, Cell] = field(default_factory=dict)


def edit_scene(
    outcome: WhatIf,
    own_edges: Sequence[EdgeRow],
    edits: PageEdits,
    info: ModelInfo,
    taken: Places,
    edited_names: Mapping[str, str],
) -> Scene:
    """Return the nodes of both answers, with the edges that were removed or added marked.

    Args:
        outcome: The answers before and after the edits.
        own_edges: Some of the explained node's edges. They are drawn even if the model pays them no heed.
        edits: The edits.
        info: The model's description.
        taken: The places that nodes have already.
        edited_names: The display names of the nodes that the edits touch, by id.
    """
    nodes = _nodes(outcome, own_edges, edits, edited_names)
    links = _links(outcome, own_edges, edits, info)
    links = {ends: link for ends, link in links.items() if nodes.keys() >= set(ends)}
    places = place(list(nodes), list(links), taken, outcome.after.ends)
    shown = outcome.after.model_copy(update={"nodes": list(nodes.values())})
    node_elements = [_node(node, shown, edits, info, places) for node in shown.nodes]
    names = names_of(shown.nodes)
    edge_elements = [_edge(ends, link, names, edits) for ends, link in links.items()]
    edge_elements += asked_edges(outcome.after.ends, info)
    note = ""
    if outcome.after.omitted.nodes:
        note = "More nodes are in reach. The list has every edge of a node."
    return {"nodes": node_elements, "edges": edge_elements, "note": note, "hint": _HINT}


def _nodes(
    outcome: WhatIf,
    own_edges: Sequence[EdgeRow],
    edits: PageEdits,
    edited_names: Mapping[str, str],
) -> dict[str, ExplainedNode]:
    nodes = {node.id: node for node in outcome.after.nodes}
    for node in outcome.before.nodes:
        unused = {"in_rationale": False, "importance": 0, "contribution": None}
        nodes.setdefault(node.id, node.model_copy(update=unused))
    for edge in own_edges:
        nodes.setdefault(edge.source, _bystander(edge.source, edge.source_name))
        nodes.setdefault(edge.target, _bystander(edge.target, edge.target_name))
    for ends in (*edits.removed, *edits.added):
        if any(end in nodes for end in ends):
            nodes |= {end: _bystander(end, edited_names.get(end)) for end in ends if end not in nodes}
    return nodes


def _bystander(node: str, name: str | None) -> ExplainedNode:
    return ExplainedNode(id=node, name=name, hop=1, importance=0, in_rationale=False, label=None, predicted=None)


def _links(outcome: WhatIf, own_edges: Sequence[EdgeRow], edits: PageEdits, info: ModelInfo) -> dict[Ends, _Link]:
    links = {ends: _Link() for ends in (*edits.removed, *edits.added)}
    for row in own_edges:
        links[edits.ends(row.source, row.target)] = _Link(values=row.values)
    for edge in (*outcome.before.edges, *outcome.after.edges):
        links[edits.ends(edge.source, edge.target)] = _Link(values=edge.values)
    if "edges" in info.capabilities:
        for edge in outcome.after.edges:
            link = links[edits.ends(edge.source, edge.target)]
            if edge.in_rationale:
                link.importance = max(edge.importance, link.importance or 0)
    return links


def _node(node: ExplainedNode, shown: Explanation, edits: PageEdits, info: ModelInfo, places: Places) -> Element:
    draw = scene.node_of if "edges" in info.capabilities else supply_scene.node_of
    element = draw(node, shown, info, places)
    if any(value.node == node.id for value in edits.edits.set_values):
        element["classes"].append("edited")
    return element


def _edge(ends: Ends, link: _Link, names: Mapping[str, str], edits: PageEdits) -> Element:
    source, target = ends
    status = edits.status(ends)
    classes = ["editable", "dropped" if link.importance is None else "rationale"]
    if status != "stored":
        classes.append(status)
    if edits.directed:
        classes.append("directed")
    about = [
        edge_text(names[source], names[target], edits.directed),
        *value_lines(link.values),
        _ACTIONS.get(status, "Click to remove it"),
    ]
    width = 1 + scene.edge_width(link.importance or 0)
    return edge_element(source, target, about, classes, width=width, step=json.dumps(edits.toggle_step(ends)))
