"""The neighbours that a node's rationale rests on, by name and with their columns."""

import numpy as np
import torch

from glassgraph.data.tables.relations import relation
from glassgraph.edges.listing import RationaleLister
from glassgraph.edges.message_graph import MessageGraph
from glassgraph.edges.seams import Predictor
from glassgraph.edges.trace import Floats, Trace
from glassgraph.explainer.reasons import listed, witness
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import locate
from glassgraph.metrics.decision import Verdict
from glassgraph.schema import ExplainedEdge, Reason, Witness

MOST_REASONS = 10
_LISTED_COLUMNS = 30
_NAMED_COLUMNS = 2
_UNUSUAL_DEVIATIONS = 2
# Weighing a neighbour takes a pass over the whole rationale, so all passes together read at most this many arcs.
_MOST_ARCS_READ = 200_000


def support(trace: Trace, message_graph: MessageGraph, predictor: Predictor, verdict: Verdict) -> Floats | None:
    """Return how far the verdict weakens when each neighbour's arc is deleted from the rationale.

    Attention can rest on a neighbour that changes nothing, so this is the truer order of the reasons.

    Returns:
        [neighbours], in log-odds or in the target's units. None if the rationale is too large.
    """
    neighbours = trace.nodes[trace.hops == 1]
    if not 0 < len(neighbours) * len(trace.arcs) <= _MOST_ARCS_READ:
        return None
    rationale = message_graph.along(trace.node, predictor.hops, trace.arcs)
    mask = torch.from_numpy(trace.mask[locate(rationale.edges.numpy(), trace.arcs)]).float()
    source, target = rationale.nodes[rationale.edge_index]
    is_deleted = (target == trace.node) & (source == torch.from_numpy(neighbours)[:, None])
    if message_graph.tied:
        is_deleted |= (source == trace.node) & (target == torch.from_numpy(neighbours)[:, None])
    margins = verdict.margins(predictor.logits(rationale, torch.cat([mask[None], mask * ~is_deleted])))
    return (margins[0] - margins[1:]).numpy()


def reasons(lister: RationaleLister, weights: Floats | None) -> list[Reason]:
    """Describe the rationale's strongest neighbours.

    An edge does not say which of a neighbour's columns mattered, so the text names its most unusual ones.

    Args:
        lister: Holds the rationale.
        weights: [neighbours], by which they are ordered. By default, their importance.
    """
    trace = lister.trace
    cells = lister.cells
    graph = lister.message_graph.graph
    adjacency = lister.message_graph.adjacency
    if weights is None:
        weights = trace.importance[trace.hops == 1]
    strongest = np.argsort(-weights, kind="stable")[:MOST_REASONS]
    neighbours = trace.nodes[trace.hops == 1][strongest]
    is_theirs = (adjacency.target[trace.arcs] == trace.node) & np.isin(adjacency.source[trace.arcs], neighbours)
    edges = lister.describe(trace.arcs[is_theirs])

    found = []
    for node, weight in zip(neighbours.tolist(), weights[strongest].tolist(), strict=True):
        striking = cells.striking(node, _LISTED_COLUMNS)
        values = cells.values(node, sorted(striking, key=lambda group: group.features.start))
        other = witness(graph, node, values, graph.ids[trace.node], edges)
        unusual = cells.striking(node, _NAMED_COLUMNS, _UNUSUAL_DEVIATIONS) or striking[:1]
        facts = [listed({group.column: values[group.column] for group in unusual})]
        facts += [_totals(edge, other) for edge in other.edges]
        text = f"It {_verb(graph, other)} {other.name or other.id}"
        if any(facts):
            text += f" ({'; '.join(filter(None, facts))})"
        found.append(Reason(text=text, weight=weight, nodes=[other]))
    return found


def _verb(graph: Graph, other: Witness) -> str:
    if not graph.directed:
        return "is linked to"
    words = relation(graph.reading)
    return " and ".join(words.outgoing if edge.target == other.id else words.incoming for edge in other.edges)


def _totals(edge: ExplainedEdge, other: Witness) -> str:
    """Give the count and the first total, which for payments is their sum."""
    totals = listed(dict(list(edge.values.items())[:2]))
    if not totals or len(other.edges) == 1:
        return totals
    return f"out, {totals}" if edge.target == other.id else f"in, {totals}"
