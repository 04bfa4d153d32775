"""The one table of edges and the one of nodes in what was given, each with its ids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from glassgraph.data.columns import names
from glassgraph.data.formats.table import Table, as_text, is_blank, key_of
from glassgraph.data.tables.ends import sure_ends
from glassgraph.data.tables.ids import positions_in
from glassgraph.data.tables.joining import Joined
from glassgraph.data.tables.linking import linked
from glassgraph.errors import InputError
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import distinct_names
from glassgraph.schema import ReadOptions
from glassgraph.schema.messages import remedy


def tables_of(name: str, found: Graph | list[Table]) -> list[Table]:
    """Refuse an input that is no table."""
    if isinstance(found, Graph):
        raise InputError(f"{name} has no table of edges, whose column the label of an edge would be.")
    return found


def given_edge_id(found: Sequence[Table], options: ReadOptions) -> str | None:
    """The option that names the ids is the edges', if only their table has that column."""
    holders = [table for table in found if options.id and table.find(options.id)]
    is_of_edges = holders and all(len(found) == 1 or sure_ends(table, options) for table in holders)
    return options.id if is_of_edges else None


def edges_and_nodes(joined: Joined, edge_id: str | None, notes: list[str]) -> tuple[Table, Table]:
    """Return the edges and the nodes, each with its `key`, and named as options call them."""
    if joined.edges is None or not len(joined.edges):
        raise InputError(
            "There are no edges to predict.",
            remedy("If the rows of a table are edges, name where they start", "source"),
            remedy("Name where they end", "target"),
        )
    notes += joined.notes
    edges = _with_ids(joined.edges, edge_id)
    links = linked(Joined(_with_all_ends(joined.nodes, edges, notes), edges), ReadOptions(ground_truth=""), notes)
    ids = pd.array(links.ids, dtype="str")
    ends = {end: ids[positions] for end, positions in zip(edges.ends or (), links.ends, strict=True)}
    key = links.roles.get("id") or distinct_names([*links.nodes.columns, "id"])[-1]
    nodes = replace(links.nodes, frame=links.nodes.frame.assign(**{key: ids}), key=key)
    edge_name, node_name = _stems(joined)
    return replace(links.edges, name=edge_name, frame=links.edges.frame.assign(**ends)), replace(nodes, name=node_name)


def _stems(joined: Joined) -> list[str]:
    """The edges and the nodes are named by their files, up to the first dot, if they have one each."""
    stems = [_stem(table) for table in (joined.edges, joined.nodes) if table is not None and " or " not in table.name]
    if joined.edges is None or " or " in joined.edges.name:
        stems.insert(0, "edges")
    if stems[0].startswith("DataFrame") or len(set(stems)) < len(stems):
        return ["edges", "nodes"]
    return distinct_names([*stems, "nodes"])[:2]


def _stem(table: Table) -> str:
    return table.name.split(".")[0]


def _with_ids(edges: Table, given: str | None) -> Table:
    """An edge has its own id, or else the number of its row, counted before any row is left out."""

    def tells_apart(column: str) -> bool:
        return edges[column].is_unique and not is_blank(edges[column]).any()

    if given:
        if not tells_apart(given):
            raise InputError(f"{given!r} repeats or has blanks in {edges.name}, so it cannot be the edges' id.")
        return replace(edges, key=edges.column(given))
    free = [column for column in edges.columns if column not in (edges.ends or ())]
    named = [column for column in free if key_of(column) in names.IDS or names.names_an_id(column)]
    if edges.columns[0] in free and as_text(edges[free[0]].head(100)).str.fullmatch(r"[A-Za-z]+[_#-]?\d+").all():
        named.append(free[0])
    if key := next(filter(tells_apart, named), None):
        return replace(edges, key=key)
    key = distinct_names([*edges.columns, "row"])[-1]
    return replace(edges, key=key, frame=edges.frame.assign(**{key: np.arange(1, len(edges) + 1)}))


def _with_all_ends(nodes: Table | None, edges: Table, notes: list[str]) -> Table | None:
    """An edge to a node that is not listed still gets a prediction. If hardly any is, the ids do not match."""
    if nodes is None or nodes.key is None:
        return nodes
    unlisted = [edges[end][positions_in(nodes[nodes.key], edges[end]) < 0] for end in edges.ends or ()]
    others = pd.concat(map(as_text, unlisted)).drop_duplicates()
    others = others[others != ""]
    if others.empty or 2 * sum(map(len, unlisted)) > 3 * len(edges):
        return nodes
    notes.append(f"Nodes that {nodes.name} lacks have blank columns: {len(others):,}, such as {others.iloc[0][:60]!r}.")
    whole = pd.concat([nodes.frame.apply(as_text), others.to_frame(nodes.key)]).fillna("")
    return replace(nodes, frame=whole)


def node_places(text: str, nodes: Table, found: list[Table]) -> list[str]:
    """The tables of nodes have become one. An option may still name each, or one of its columns."""
    stem, _, column = text.partition(".")
    table = next((table for table in found if _stem(table) == stem and table.find(column or table.columns[0])), nodes)
    if stem not in (_stem(table), "nodes"):
        return [text]
    places = [f"{nodes.name}.{own}" for name in ([column] if column else table.columns) if (own := nodes.find(name))]
    return places or [text]
