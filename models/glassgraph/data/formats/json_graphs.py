"""Node-link JSON (networkx, D3) and Cytoscape JSON."""

import json
from typing import Any

from glassgraph.data.formats.records import Records
from glassgraph.data.formats.table import text_of
from glassgraph.errors import InputError

_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"))


def read_json(name: str, content: bytes) -> Records:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    top = document if isinstance(document, dict) else {"elements": document}
    parts = top.get("elements", top if "nodes" in top else top.get("graph"))
    if isinstance(parts, list):
        elements = _objects(name, parts)
        parts = {
            kind: [one for one in elements if ("source" in one) == (kind == "edges")] for kind in ("nodes", "edges")
        }
    if not isinstance(parts, dict) or not ({"nodes", "edges", "links"} & set(parts)):
        raise InputError(
            f"{name} is JSON, but has neither `nodes` with `links` or `edges`, nor Cytoscape's `elements`."
        )
    records = Records(name, top.get("directed", parts.get("directed")) is True)
    nodes, edges = _objects(name, parts.get("nodes", [])), _objects(name, parts.get("links", parts.get("edges", [])))
    ends = next((pair for pair in _ENDS if edges and set(pair) <= set(edges[0])), _ENDS[0])
    # D3 replaces an end by its node once a layout has run.
    pairs = [[_id_of(edge.pop(end, None)) for end in ends] for edge in edges]
    named = {text_of(end) for pair in pairs for end in pair}
    keys = [key for key in ("id", "key", "name") if nodes and all(key in node for node in nodes)]
    key = next((key for key in keys if named & {text_of(node[key]) for node in nodes}), None)
    by_position = (
        key is None
        and bool(pairs)
        and all(type(end) is int and 0 <= end < len(nodes) for pair in pairs for end in pair)
    )
    key = key or ("id" if "id" in keys else None)
    ids = [node.pop(key) if key else position for position, node in enumerate(nodes)]
    for own, node in zip(ids, nodes, strict=True):
        records.add_node(own, node)
    for (source, target), edge in zip(pairs, edges, strict=True):
        edge.pop("id", None)
        records.add_edge(*((ids[source], ids[target]) if by_position else (source, target)), attributes=edge)
    return records


def _objects(name: str, listed: Any) -> list[dict[str, Any]]:
    """Each with the attributes that Cytoscape and others keep one level down."""
    if not isinstance(listed, list):
        raise InputError(f"{name} must list its nodes and edges as arrays.")
    objects = []
    for one in listed:
        if isinstance(one, dict):
            inner: dict[str, Any] = next(
                (one[key] for key in ("attributes", "properties") if isinstance(one.get(key), dict)), {}
            )
            outer = {key: value for key, value in one.items() if value is not inner}
            objects.append(
                dict(one["data"]) if isinstance(one.get("data"), dict) and "id" not in one else inner | outer
            )
        else:
            objects.append(dict(zip(_ENDS[0], one, strict=False)) if isinstance(one, list) else {"id": one})
    return objects


def _id_of(end: Any) -> Any:
    return end.get("id", end.get("index")) if isinstance(end, dict) else end
