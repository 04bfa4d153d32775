"""Graphs and tables in JSON: networkx's, D3's, Cytoscape's, graphology's, Kumu's, the JSON Graph Format and Neo4j's.

They differ in little but their keys' names, so one reader takes them all. networkx's would need each one's exact keys.
"""

import json
import re
from typing import Any

from glassgraph.data.formats.graphs import Edge, graph_tables
from glassgraph.data.formats.table import Table, from_records, text_of
from glassgraph.errors import InputError
from glassgraph.graph.names import some
from glassgraph.schema.reading import LeftOut

Record = dict[str, Any]
_NODES = ("nodes", "vertices", "elements")
_EDGES = ("links", "edges", "connections", "relationships", "rels", "arcs")
_ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("startNode", "endNode"),
    ("_outV", "_inV"),
    ("start", "end"),
]
_IDS = ("id", "_id", "key", "name", "label")
_SETTINGS = ("directed", "multigraph", "options", "type")


def read_json(name: str, text: bytes) -> list[Table]:
    document = _document(name, text)
    if isinstance(document, list) and not any(map(_is_element, document)):
        # As pandas saves a table.
        if not document or not all(isinstance(record, dict) for record in document):
            raise InputError(f"{name} is a JSON list, but not of objects. Give nodes and edges as objects.")
        return [from_records(name, document, [], "record")]

    parts = _parts(document)
    node_key = next((key for key in _NODES if key in parts), None)
    edge_keys = [key for key, value in parts.items() if key != node_key and (key in _EDGES or _are_edges(value))]
    if node_key is None and not edge_keys:
        raise InputError(
            f"{name} is JSON, but has neither `nodes` nor `links` or `edges`. Its keys are {some(list(parts))}."
        )
    nodes = _records(name, parts.get(node_key or "", []))
    edges = [edge for key in edge_keys for edge in _records(name, parts[key])]
    if isinstance(parts.get("adjacency"), list):
        edge_keys.append("adjacency")
        edges += _adjacent(name, nodes, parts["adjacency"])

    unread = [key for key, value in parts.items() if value and key not in (node_key, *edge_keys, *_SETTINGS)]
    if not edges:
        _require_no_hidden_edges(name, nodes, [key for key in unread if isinstance(parts[key], list)])
    options = parts["options"] if isinstance(parts.get("options"), dict) else {}
    directed = parts.get("directed") is True or options.get("type") in ("directed", "mixed")
    left_out = [LeftOut(kind="key", name=key, reason="neither nodes nor edges") for key in unread]
    return graph_tables(name, *_linked(name, nodes, edges, directed), directed, left_out=left_out)


def _document(name: str, text: bytes) -> Any:
    """Return the document, or the list of those of JSON Lines."""
    try:
        if re.match(rb"\s*\{.*\}[ \t]*\n\s*\{", text):
            return [json.loads(line) for line in text.splitlines() if line.strip()]
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None


def _is_element(record: Any) -> bool:
    """Return whether this is a node or edge of Cytoscape or Neo4j, which list both together."""
    if not isinstance(record, dict):
        return False
    return isinstance(record.get("data"), dict) or (record.get("type") == "node" and "id" in record)


def _parts(document: Any) -> Record:
    """Return the document's keys, with those that hold the graph brought to the top."""
    parts = dict(document) if isinstance(document, dict) else {"elements": document}
    if isinstance(parts.get("graphs"), list) and len(parts["graphs"]) == 1:
        parts["graph"] = parts.pop("graphs")[0]
    for wrapper in ("graph", "data", "elements"):
        if isinstance(parts.get(wrapper), dict) and {"nodes", "vertices", *_EDGES} & set(parts[wrapper]):
            inner = parts.pop(wrapper)
            parts |= inner
    elements = parts.get("elements")
    if isinstance(elements, list) and "connections" not in parts and "nodes" not in parts:
        del parts["elements"]
        parts["nodes"] = [element for element in elements if not _is_edge(element)]
        parts["edges"] = [element for element in elements if _is_edge(element)]
        parts.setdefault("directed", any(edge.get("type") == "relationship" for edge in parts["edges"]))
    return parts


def _is_edge(element: Any) -> bool:
    if not isinstance(element, dict):
        return False
    if element.get("group") in ("nodes", "edges"):
        return bool(element["group"] == "edges")
    return element.get("type") != "node" and _are_edges([element.get("data", element)])


def _are_edges(listed: Any) -> bool:
    return isinstance(listed, list) and bool(listed) and isinstance(listed[0], dict) and bool(_ends_of(listed[0]))


def _ends_of(edge: Record) -> tuple[str, str] | None:
    return next((ends for ends in _ENDS if ends[0] in edge and ends[1] in edge), None)


def _records(name: str, listed: Any) -> list[Record]:
    """Return nodes or edges as flat records, with the attributes that many formats keep one level down."""
    if isinstance(listed, dict) and all(isinstance(record, dict) for record in listed.values()):
        listed = [{"id": key} | record for key, record in listed.items()]
    if not isinstance(listed, list):
        raise InputError(f"{name} must list its nodes and edges as arrays.")
    records = []
    for given in listed:
        if isinstance(given, list):
            record = dict(zip(("source", "target", "weight"), given, strict=False))
        elif not isinstance(given, dict):
            record = {"id": given}
        elif isinstance(given.get("data"), dict) and "id" not in given and not _ends_of(given):
            record = dict(given["data"])
        else:
            record = dict(given)
        if isinstance(record.get("labels"), list):
            record["labels"] = ";".join(map(text_of, record["labels"]))
        for wrapper in ("attributes", "properties", "metadata", "data"):
            if isinstance(record.get(wrapper), dict):
                record = record.pop(wrapper) | record
        records.append(record)
    return records


def _adjacent(name: str, nodes: list[Record], adjacency: list[Any]) -> list[Record]:
    """Return the edges of `networkx.adjacency_data`, which lists each node's neighbours."""
    if len(adjacency) != len(nodes):
        raise InputError(f"{name} has {len(nodes):,} nodes, but an `adjacency` list for {len(adjacency):,}.")
    return [
        neighbour | {"source": node.get("id"), "target": neighbour.get("id")}
        for node, neighbours in zip(nodes, adjacency, strict=True)
        for neighbour in _records(name, neighbours)
    ]


def _require_no_hidden_edges(name: str, nodes: list[Record], unread_lists: list[str]) -> None:
    ids = {text_of(node[key]) for node in nodes for key in _IDS if key in node}
    for node in nodes:
        for key, value in node.items():
            if isinstance(value, list) and value and all(isinstance(one, dict) or text_of(one) in ids for one in value):
                unread_lists.append(key)
    if unread_lists:
        raise InputError(
            f"{name} has no edges that can be read, but {unread_lists[0][:60]!r} may hold some. "
            "List them under `edges`, each with a `source` and a `target`, or remove that key."
        )


def _linked(
    name: str, nodes: list[Record], edges: list[Record], directed: bool
) -> tuple[list[tuple[Any, Record]], list[Edge]]:
    """Return the nodes with their ids, and the edges with their ends, which a file may give as ids or as positions."""
    ends = []
    for edge in edges:
        keys = _ends_of(edge)
        if keys is None:
            raise InputError(f"An edge of {name} has no `source` and `target`. Its keys are {some(list(edge))}.")
        # D3 replaces an end by its node once a layout has run.
        pair = [edge.pop(key) for key in keys]
        ends.append([end.get("id", end.get("index")) if isinstance(end, dict) else end for end in pair])

    named = {text_of(end) for pair in ends for end in pair}
    id_keys = [key for key in _IDS if nodes and all(key in node for node in nodes)]
    id_key = next((key for key in id_keys if any(text_of(node[key]) in named for node in nodes)), None)
    by_position = id_key is None and all(type(end) is int and 0 <= end < len(nodes) for pair in ends for end in pair)
    id_key = id_key or next((key for key in id_keys if key in ("id", "_id")), None)
    ids = [node.pop(id_key) if id_key else position for position, node in enumerate(nodes)]

    linked = []
    for pair, edge in zip(ends, edges, strict=True):
        source, target = [ids[end] for end in pair] if by_position else pair
        edge.pop("id", None)
        linked.append(Edge(source, target, edge, _is_directed(edge, directed)))
    return list(zip(ids, nodes, strict=True)), linked


def _is_directed(edge: Record, default: bool) -> bool:
    """Take an edge's own word on its direction out of its attributes."""
    if isinstance(edge.get("undirected"), bool):
        return not edge.pop("undirected")
    if isinstance(edge.get("directed"), bool):
        return bool(edge.pop("directed"))
    if edge.get("direction") in ("directed", "undirected", "mutual"):
        return bool(edge.pop("direction") == "directed")
    return default
