"""The neighbours that a node's rationale rests on, by name and with their columns."""

import numpy as np

from glassgraph.data.core.cells import Cells
from glassgraph.data.tables.relations import relation
from glassgraph.explainer.reasons import listed, witness
from glassgraph.mapselect.rationale import Rationale
from glassgraph.schema import ExplainedEdge, Reason, Witness

MOST_REASONS = 10
_COLUMNS = 30
# A sentence names up to this many of a neighbour's columns, if they lie this many standard deviations out.
_NAMED, _UNUSUAL = 2, 2


def reasons(rationale: Rationale, cells: Cells) -> list[Reason]:
    """Attention does not say which of a neighbour's columns mattered, so the text names its most unusual ones."""
    graph, centre = rationale.graph, rationale.graph.ids[rationale.nodes[0]]
    first = np.arange(1, 1 + len(rationale.neighbours))
    first = first[np.argsort(-rationale.importance[first], kind="stable")[:MOST_REASONS]]
    edges = rationale.described(rationale.own.links[np.isin(rationale.own.senders, rationale.nodes[first])])
    found = []
    for node, weight in zip(rationale.nodes[first].tolist(), rationale.importance[first].tolist(), strict=True):
        columns = sorted(cells.striking(node, _COLUMNS), key=lambda group: group.features.start)
        other = witness(graph, node, cells.values(node, columns), centre, edges)
        unusual = cells.values(node, cells.striking(node, _NAMED, _UNUSUAL) or cells.striking(node, 1))
        facts = [listed(unusual), *(_totals(edge, other) for edge in other.edges)]
        text = f"It {_verb(rationale, other)} {other.name or other.id}"
        found.append(
            Reason(text=text + f" ({'; '.join(filter(None, facts))})" * any(facts), weight=weight, nodes=[other])
        )
    return found


def _verb(rationale: Rationale, other: Witness) -> str:
    if not rationale.graph.directed:
        return "is linked to"
    words = relation(rationale.graph.reading)
    return " and ".join(words.outgoing if edge.target == other.id else words.incoming for edge in other.edges)


def _totals(edge: ExplainedEdge, other: Witness) -> str:
    """The count and the first total, which for payments is their sum."""
    way = ("out, " if edge.target == other.id else "in, ") * (len(other.edges) > 1)
    return way + listed(dict(list(edge.values.items())[:2])) if edge.values else ""
