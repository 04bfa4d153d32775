"""GML. networkx's reader refuses repeated edges and text beyond ASCII, both of which real files have."""

import html
import re
from typing import Any

from glassgraph.data.formats.records import Records
from glassgraph.errors import InputError

START = re.compile(rb"^\s*graph\s*\[", re.M | re.I)
_TOKEN = re.compile(r'"[^"]*"|#[^\n]*|[\[\]]|[^\s\[\]"]+')
Pairs = list[tuple[str, Any]]


def read_gml(name: str, text: str) -> Records:
    graph = next(
        (value for key, value in _parsed(name, text) if key.lower() == "graph" and isinstance(value, list)), []
    )
    nodes, edges = (
        [_fields(v) for key, v in graph if key == kind and isinstance(v, list)] for kind in ("node", "edge")
    )
    records = Records(name, ("directed", "1") in graph)
    # A GML id is a mere number. Where labels tell the nodes apart they are the user's ids, as networkx writes them.
    labels = {node.get("id"): node.get("label") for node in nodes}
    known = labels if all(labels.values()) and len(set(labels.values())) == len(nodes) else {}
    for node in nodes:
        key = node.pop("id", None)
        records.add_node(node.pop("label") if known else key, node)
    for edge in edges:
        source, target = edge.pop("source", None), edge.pop("target", None)
        records.add_edge(known.get(source, source), known.get(target, target), edge)
    return records


def _fields(pairs: Pairs) -> dict[str, str]:
    """Nested blocks, such as `graphics`, are drawing instructions."""
    return {key: value for key, value in pairs if isinstance(value, str)}


def _parsed(name: str, text: str) -> Pairs:
    open_blocks: list[Pairs] = [[]]
    key = None
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token.startswith("#"):
            continue
        if token == "]" and key is None and len(open_blocks) > 1:
            open_blocks.pop()
        elif token == "]" or (key is None and token == "["):
            raise InputError(f"{name} line {text.count(chr(10), 0, found.start()) + 1} has a stray {token}.")
        elif key is None:
            key = token
        else:
            value: Any = [] if token == "[" else html.unescape(token.strip('"'))
            open_blocks[-1].append((key, value))
            open_blocks += [value] * (token == "[")
            key = None
    if len(open_blocks) > 1:
        raise InputError(f"{name} ends inside a [ block: it may be cut short.")
    return open_blocks[0]
