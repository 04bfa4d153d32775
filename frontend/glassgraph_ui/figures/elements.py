"""The nodes and edges of a scene, as Cytoscape takes them. `assets/graph_style.js` gives their classes a look."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from glassgraph.render import palette
from glassgraph.schema import Cell, ExplainedNode, ModelInfo, shown_cell

Element = dict[str, Any]
Scene = dict[str, Any]
"""`nodes` and `edges`, and a `hint` and a `note` to lay over them."""

_LABEL_LENGTH = 16


def class_look(name: str | None, classes: Sequence[str]) -> dict[str, Any]:
    """Return the colour and shape of the nodes that are predicted as a class."""
    return {"colour": palette.colour(name, classes), "shape": palette.shape(name, classes)}


def node_element(
    node: ExplainedNode,
    look: Mapping[str, Any],
    about: Sequence[str],
    classes: list[str],
    place: Sequence[float] | None,
) -> Element:
    """Return a node.

    Args:
        node: Whom it stands for.
        look: Its `colour`, `shape` and `size`, and its `label` if that is not the node's name.
        about: The last lines of its tooltip.
        classes: Its classes in the style sheet.
        place: Its x and y, unless the canvas has a place for it already.
    """
    name = node.name or node.id
    label = name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…"
    lines = [f"Node {node.id}" if name == node.id else f"{name} ({node.id})"]
    if node.predicted is not None:
        lines.append(f"Predicted {node.predicted} with everything kept")
    if node.label is not None:
        lines.append(f"Labelled {node.label}")
    tooltip = "\n".join([*lines, *about])
    fields = {"id": _element_id(node.id), "node": node.id, "name": name, "label": label, "about": tooltip}
    position = None if place is None else {"x": place[0], "y": place[1]}
    return {"data": fields | dict(look), "classes": classes, "position": position}


def edge_element(source: str, target: str, about: Sequence[str], classes: list[str], **fields: Any) -> Element:
    """Return an edge, with the lines of its tooltip and any further `fields`, such as its `width`."""
    # As `JSON.stringify` writes it, since the browser names the whole graph's edges.
    edge_id = json.dumps([source, target], ensure_ascii=False, separators=(",", ":"))
    ends = {"id": edge_id, "source": _element_id(source), "target": _element_id(target)}
    return {"data": ends | {"about": "\n".join(about)} | fields, "classes": classes}


def asked_edges(ends: tuple[str, str] | None, info: ModelInfo) -> list[Element]:
    """Return the explained edge or link, if the item is one. It lies beside any other edge between its ends."""
    if ends is None:
        return []
    classes = ["asked", "directed"] if info.data.has_arrows else ["asked"]
    edge = edge_element(*ends, [f"The {info.data.items.noun} in question"], classes)
    edge["data"]["id"] += " asked"
    return [edge]


def with_truth_bands(edges: Sequence[Element]) -> list[Element]:
    """Add a band under each pair of nodes that has a ground-truth edge. As an edge's own, it would cover its twin."""
    marked = {
        frozenset((one["data"]["source"], one["data"]["target"])): one for one in edges if "truth" in one["classes"]
    }
    bands = [
        {"data": one["data"] | {"id": f"band {one['data']['id']}"}, "classes": ["band", *{"atom"} & {*one["classes"]}]}
        for one in marked.values()
    ]
    return [*bands, *edges]


def value_lines(values: Mapping[str, Cell]) -> list[str]:
    """Write an edge's columns for its tooltip."""
    return [f"{column}: {shown_cell(cell)}" for column, cell in values.items()]


def names_of(nodes: Sequence[ExplainedNode]) -> dict[str, str]:
    """Return what each node is called, by its id."""
    return {node.id: node.name or node.id for node in nodes}


def _element_id(node: str) -> str:
    """With a prefix, so that no user's id can be taken for an edge's."""
    return f"n{node}"
