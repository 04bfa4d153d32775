"""Whole graphs as a table of nodes and a table of edges, and the formats that networkx reads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glassgraph.data.formats.table import Flags, Table, from_records, text_of
from glassgraph.errors import InputError
from glassgraph.graph.limits import require_within
from glassgraph.schema.reading import LeftOut

ENDS = ("source", "target")
DRAWING = "for drawing only"
_ESCAPE = "escaped__"
Attributes = Mapping[Any, Any]
# networkx's parsers report a malformed file in all these ways, and as a NetworkXError.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError, StopIteration)


class Edge(NamedTuple):
    source: Any
    target: Any
    attributes: Attributes
    directed: bool


def graph_tables(
    name: str, nodes: Sequence[tuple[Any, Attributes]], edges: Sequence[Edge], directed: bool, **about: Any
) -> list[Table]:
    """Return the table of nodes, unless there are none, and the table of edges.

    Args:
        name: The file's name.
        nodes: Each one's id and attributes.
        edges: Each says whether it is directed.
        directed: Whether the graph is, if it has no edges.
        about: Further fields of the table of edges.
    """
    require_within("nodes", len(nodes), name)
    rows = [_row({"source": edge.source, "target": edge.target}, edge.attributes) for edge in edges]
    edge_table = from_records(name, rows, ENDS, "edge", ends=ENDS, directed=directed, **about)
    if edges:
        is_directed = np.array([edge.directed for edge in edges])
        edge_table = with_directions(edge_table, is_directed[edge_table.lines - 1])
    if not nodes:
        return [edge_table]
    rows = [_row({"id": node}, attributes) for node, attributes in nodes]
    return [from_records(name, rows, ["id"], "node", key="id"), edge_table]


def with_directions(edges: Table, is_directed: Flags) -> Table:
    """Return a table with declared ends as directed if any row is. Its undirected rows then stand both ways."""
    if edges.ends is None or is_directed.all() or not is_directed.any():
        return replace(edges, directed=bool(is_directed.any()))
    source, target = edges.ends
    both = edges.frame.astype({source: "str", target: "str"})
    reverses = both[~is_directed].rename(columns={source: target, target: source})
    return replace(edges, frame=pd.concat([both, reverses]), directed=True)


def _row(keys: dict[str, Any], attributes: Attributes) -> dict[Any, Any]:
    """An attribute that has a key's name is kept under another, unless it says the same."""
    row = dict(keys)
    for title, value in attributes.items():
        if title not in keys:
            row[title] = list(value) if isinstance(value, tuple) else value
        elif text_of(value) != text_of(keys[title]):
            row[f"{title} (attribute)"] = value
    return row


def from_networkx(graph: Any, name: str | None = None) -> list[Table]:
    if len({text_of(node).strip() for node in graph}) < len(graph):
        raise InputError("Written as text, a node of this graph has the same id as another, such as 7 and '7'.")
    directed = graph.is_directed()
    edges = [Edge(source, target, attributes, directed) for source, target, attributes in graph.edges(data=True)]
    return graph_tables(name or str(graph.name or "graph"), list(graph.nodes(data=True)), edges, directed)


def read_gml(name: str, text: str) -> list[Table]:
    import networkx as nx

    try:
        graph = nx.parse_gml(_strict_gml(text))
    except (nx.NetworkXError, *_MALFORMED) as error:
        hint = " It may be cut short." if "EOF" in str(error) else ""
        raise InputError(f"{name} cannot be read as GML ({str(error)[:200]}).{hint}") from None
    nodes = _gml_blocks(graph, "node")
    edges = _gml_blocks(graph, "edge")
    drawn = {title for block in nodes + edges for title, value in block.items() if isinstance(value, dict)}
    left_out = _removed(sorted(drawn), nodes + edges)

    # A GML id is a mere number. Where labels tell the nodes apart they are the user's ids, as networkx writes them.
    ids = [text_of(node.pop("id", None)) for node in nodes]
    pairs = [[text_of(edge.pop(end, None)) for end in ENDS] for edge in edges]
    if len({text_of(node.get("label")) for node in nodes} - {""}) == len(set(ids)) == len(nodes) > 0:
        labels = {number: text_of(node.pop("label")) for number, node in zip(ids, nodes, strict=True)}
        ids = list(labels.values())
        pairs = [[labels.get(end, f"id {end}") for end in pair] for pair in pairs]
    directed = graph.is_directed()
    linked = [Edge(source, target, edge, directed) for (source, target), edge in zip(pairs, edges, strict=True)]
    return graph_tables(name, list(zip(ids, nodes, strict=True)), linked, directed, left_out=left_out)


def _strict_gml(text: str) -> str:
    """Rewrite what ordinary files have, and networkx would refuse or misread."""
    text = re.sub(r"(?ims)\A.*?^\s*graph\s*\[", "graph [ ", text)
    # Gephi leaves words unquoted.
    text = re.sub(r"(?m)^(\s*\w+[ \t]+)([^\W\d][^\s\[\]]*)[ \t]*$", r'\1"\2"', text)
    # igraph writes 1e-05, which networkx would read as 1.
    text = re.sub(r'("[^"]*")|(?<=\s)([+-]?\d+)([eE][+-]?\d+)', lambda at: at[1] or f"{at[2]}.0{at[3]}", text)
    # networkx takes no key that begins with _. Under other names, nodes and edges come back as they are written:
    # an edge may repeat, or name a node that is not there, and keeps the order of its ends.
    renamed = r'("[^"]*")|(?<=[\s\[\]])(_\w*(?=\s)|(?:node|edge)(?=\s*\[))'
    return re.sub(renamed, lambda at: at[1] or _ESCAPE + at[2], text)


def _gml_blocks(graph: Any, kind: str) -> list[dict[str, Any]]:
    found = graph.graph.get(_ESCAPE + kind, [])
    blocks = found if isinstance(found, list) else [found]
    return [{title.removeprefix(_ESCAPE): value for title, value in block.items()} for block in blocks]


def read_pajek(name: str, text: str) -> list[Table]:
    """networkx reads one section of edges with one to a line, so it is given each section in turn, in that form."""
    import networkx as nx

    sections: dict[str, list[str]] = {}
    heading = ""
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line.startswith("*"):
            heading = line.split()[0].lower()
            count = re.match(r"(?i)\*vertices\s+(\d{1,18})", line)
            sections.setdefault(heading, [count[1]] if count else [])
        elif not line.startswith("%"):
            sections.setdefault(heading, []).append(line)
    unknown = sorted(set(sections) - {"*network", "*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist"})
    if unknown:
        raise InputError(f"{name} has the Pajek section {unknown[0][:40]!r}, which is not read. Export it as GraphML.")

    edges = []
    try:
        size, *listed = sections["*vertices"]
        require_within("nodes", int(size), name)
        described = {line.split()[0]: line for line in listed if len(line.split()) > 1}
        lines = [described.get(str(number), f"{number} {number}") for number in range(1, int(size) + 1)]
        vertices = [f"*vertices {size}", *lines]
        nodes = dict(nx.parse_pajek(vertices).nodes(data=True))
        for kind in ("*edges", "*arcs"):
            lists = [line.split() for line in sections.get(f"{kind}list", [])]
            pairs = [*sections.get(kind, []), *(f"{row[0]} {target}" for row in lists for target in row[1:])]
            graph = nx.parse_pajek([*vertices, "*arcs", *pairs])
            edges += [Edge(u, v, attributes, kind == "*arcs") for u, v, attributes in graph.edges(data=True)]
    except InputError:
        raise
    except (nx.NetworkXError, *_MALFORMED) as error:
        raise InputError(f"{name} cannot be read as Pajek ({error!r}).") from None
    if len(nodes) < int(size):
        raise InputError(f"{name} gives two Pajek vertices the same label. Make the labels distinct, or remove them.")
    for attributes in nodes.values():
        del attributes["id"]
    drawn = [title for title in ("x", "y", "shape") if any(title in attributes for attributes in nodes.values())]
    return graph_tables(name, list(nodes.items()), edges, False, left_out=_removed(drawn, list(nodes.values())))


def read_edgelist(name: str, text: str) -> Table:
    """Read what `networkx.write_edgelist` writes: two ends, and then the attributes as a Python dictionary."""
    import networkx as nx

    try:
        graph = nx.parse_edgelist(text.split("\n"), create_using=nx.MultiDiGraph)
    except (nx.NetworkXError, *_MALFORMED) as error:
        raise InputError(f"{name} cannot be read as an edge list of networkx ({error}).") from None
    return replace(from_networkx(graph, name)[-1], directed=False)


def _removed(titles: Sequence[str], every: Sequence[dict[str, Any]]) -> list[LeftOut]:
    for attributes in every:
        for title in titles:
            attributes.pop(title, None)
    return [LeftOut(kind="key", name=title, reason=DRAWING) for title in titles]
