"""What a Model asks of a database. For any other graph, `attach_source_rows` and `new_rows` change nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from glassgraph.data.databases.key_graph import as_nodes_and_edges
from glassgraph.data.databases.rows import MOST_ROWS, carried_tables
from glassgraph.errors import InputError
from glassgraph.graph.cells import Cells
from glassgraph.graph.graph import Graph
from glassgraph.schema import NewEdge, NewNode, Reason
from glassgraph.schema.databases import SourceRows


class NewRows(NamedTuple):
    """New rows of the predicted table, as the nodes and edges that they are in the graph.

    Attributes:
        attach: Gives the reasons of a new row, which is named by its id, their source rows.
    """

    nodes: Sequence[NewNode]
    edges: Sequence[NewEdge]
    warnings: Sequence[str] = ()
    attach: Callable[[str, Sequence[Reason]], None] = lambda node, reasons: None


def check_page(offset: int, limit: int) -> None:
    """Refuse a page of source rows that is out of bounds."""
    if offset < 0 or not 1 <= limit <= MOST_ROWS:
        raise InputError(f"The offset must be 0 or more, and the limit from 1 to {MOST_ROWS:,}.")


def source_rows(graph: Graph, node: str, column: str, offset: int, limit: int) -> SourceRows:
    """Return a page of the rows that a column of a predicted row was worked out from."""
    with carried_tables(graph.stored) as tables:
        return tables.source_rows(node, column, offset, limit)


def attach_source_rows(graph: Graph, node: str, reasons: Sequence[Reason]) -> None:
    """Give each reason of a stored row its first source rows. A value that a what-if has changed has none."""
    stored = graph.stored
    if not stored.source_tables or not reasons or node not in stored.node_positions:
        return
    if graph is not stored:
        cells = Cells(stored)
        values = cells.values(stored.node_position(node), cells.own_groups)
        reasons = [reason for reason in reasons if values.get(reason.column or "") == reason.value]
    with carried_tables(stored) as tables:
        tables.attach(node, reasons)


@contextmanager
def new_rows(graph: Graph, nodes: Sequence[NewNode], edges: Sequence[NewEdge]) -> Iterator[NewRows]:
    """Follow the keys among the new nodes' values: to work out their aggregates, or in a graph of keys to link them."""
    database = graph.reading.database if graph.reading else None
    warnings: list[str] = []
    if database is None or not nodes:
        yield NewRows(nodes, edges)
    elif not database.dated:
        linked, links = as_nodes_and_edges(graph, database, nodes)
        yield NewRows(linked, [*edges, *links])
    elif edges:
        raise InputError("A new row of a database takes no edges. Give its keys among its values.")
    else:
        with carried_tables(graph.stored) as tables:
            yield NewRows(tables.add(nodes, warnings), [], warnings, tables.attach)
