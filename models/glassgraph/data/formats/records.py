"""A graph as records, which is what every graph format and networkx come down to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import networkx as nx

from glassgraph.data.core.limits import require_within
from glassgraph.data.formats.table import Table, from_records, text_of
from glassgraph.errors import InputError


class Tables(NamedTuple):
    """A node table and an edge table, with the names of the columns that join them.

    Attributes:
        key: None if nodes are known by their row numbers.
        directed: what the input says; None leaves it to whether every edge has its reverse.
    """

    nodes: Table | None
    key: str | None
    edges: Table | None
    ends: tuple[str, str]
    directed: bool | None
    notes: list[str]


@dataclass
class Records:
    name: str
    directed: bool = False
    nodes: list[dict[str, Any]] = field(default_factory=list)
    edges: list[dict[str, Any]] = field(default_factory=list)
    directions: list[bool | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_node(self, key: Any, attributes: Mapping[Any, Any]) -> None:
        self.nodes.append(_merged({"id": key}, attributes))

    def add_edge(self, source: Any, target: Any, attributes: Mapping[Any, Any], directed: bool | None = None) -> None:
        self.edges.append(_merged({"source": source, "target": target}, attributes))
        self.directions.append(directed)

    def tables(self) -> Tables:
        """Among directed edges, an undirected one is listed both ways."""
        require_within("nodes", len(self.nodes), self.name)
        one_way = [self.directed if own is None else own for own in self.directions]
        directed, edges = any(one_way) or (self.directed and not one_way), list(self.edges)
        if directed:
            mutual = (edge for edge, only in zip(self.edges, one_way, strict=True) if not only)
            edges += [edge | {"source": edge["target"], "target": edge["source"]} for edge in mutual]
        nodes = from_records(self.name, self.nodes, ["id"], "node") if self.nodes else None
        ends = "source", "target"
        return Tables(nodes, "id", from_records(self.name, edges, ends, "edge"), ends, directed, self.notes)


def _merged(keys: dict[str, Any], attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """An attribute that has a key's name is kept under another, unless it says the same."""
    own = {name: text_of(value) for name, value in keys.items()}
    rest = ((name, value) for name, value in attributes.items() if name not in own or text_of(value) != own[name])
    return own | {f"{name} (attribute)" if name in own else name: value for name, value in rest}


def from_networkx(graph: Any) -> Records:
    records = Records(str(graph.name or "graph"), nx.is_directed(graph))
    for node, attributes in graph.nodes(data=True):
        records.add_node(node, attributes)
    if len({node["id"].strip() for node in records.nodes}) < len(records.nodes):
        raise InputError("Written as text, a node of this graph has the same id as another, such as 7 and '7'.")
    for source, target, attributes in graph.edges(data=True):
        records.add_edge(source, target, attributes)
    return records
