"""Reasons in the data's own terms, which both kinds of explanation share."""

from collections.abc import Mapping

from glassgraph.data import Graph
from glassgraph.schema import Cell, ExplainedEdge, Witness, shown_cell

NO_BETTER = "A random rationale of the same size does as well."
_FEW_FEATURES = 20


def is_readable(graph: Graph) -> bool:
    """Whether its columns mean something to a reader, which a bag of words known by number does not."""
    return graph.unit == "node" and (graph.reading is not None or 0 < len(graph.features) <= _FEW_FEATURES)


def witness(graph: Graph, node: int, values: dict[str, Cell], to: str, edges: list[ExplainedEdge]) -> Witness:
    """With those of `edges` that join it to the node `to`."""
    own = graph.ids[node]
    between = [edge for edge in edges if (edge.source, edge.target) in ((own, to), (to, own))]
    between = between if graph.directed else between[:1]
    return Witness(id=own, name=graph.names[node] if graph.names else None, values=values, edges=between)


def listed(values: Mapping[str, Cell]) -> str:
    return ", ".join(f"{column}: {shown_cell(cell)}" for column, cell in values.items())
