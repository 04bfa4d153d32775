"""The neighbours that a node's rationale rests on, by name and with their columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from glassgraph.data.tables.relations import relation
from glassgraph.edges.listing import RationaleLister
from glassgraph.edges.message_graph import NO_EDGE
from glassgraph.edges.method import EdgeMethod, Run
from glassgraph.edges.trace import Floats, Trace
from glassgraph.explainer.reasons import called, listed, witness
from glassgraph.graph.neighbourhood import Positions, locate
from glassgraph.metrics.decision import Verdict
from glassgraph.schema import Reason
from glassgraph.schema.rationale import BRIEF_REASONS

MOST_REASONS = 10
_LISTED_COLUMNS = 30
_NAMED_COLUMNS = 2
_UNUSUAL_DEVIATIONS = 2
# Weighing a neighbour takes a pass over the whole rationale, so all passes together read at most this many arcs.
_MOST_ARCS_READ = 200_000
# Float32 results that are nearer than this share of their size differ by the order of their sums alone.
_ROUNDING = 1e-5


def supports(method: EdgeMethod, traces: Sequence[Trace], verdicts: Sequence[Verdict]) -> list[Floats | None]:
    """Return how far each verdict weakens when each neighbour's arc is deleted from its rationale.

    Attention can rest on a neighbour that changes nothing, so this is the truer order of the reasons.

    Returns:
        For each, [neighbours] in log-odds or in the target's units. None if the rationale is too large.
    """
    runs = {row: run for row, trace in enumerate(traces) if (run := _deletions(method, trace))}
    logits = dict(zip(runs, method.logits_of(list(runs.values())), strict=True))
    # Margins from the same class are worked out together.
    alike: dict[int, list[int]] = defaultdict(list)
    if runs:
        own = torch.stack([verdicts[row].logits for row in runs])
        labels = verdicts[0].rule.labels(own).tolist() if verdicts[0].task.has_classes else runs
        for row, label in zip(runs, labels, strict=True):
            alike[label].append(row)

    found: list[Floats | None] = [None] * len(traces)
    for rows in alike.values():
        margins = verdicts[rows[0]].margins(torch.cat([logits[row] for row in rows])).numpy()
        for row in rows:
            own_logits = logits[row].numpy()
            kept, without, margins = margins[0], margins[1 : len(own_logits)], margins[len(own_logits) :]
            found[row] = _evened(kept - without, _ROUNDING * np.abs(own_logits).max())
    return found


def _deletions(method: EdgeMethod, trace: Trace) -> Run | None:
    """Return the rationale, and then the rationale without each neighbour's arc. A reason is a single node's."""
    message_graph = method.message_graph
    neighbours = trace.nodes[trace.hops == 1]
    if not 0 < len(neighbours) * len(trace.arcs) <= _MOST_ARCS_READ or trace.centres > 1:
        return None
    rationale = trace.subgraph or message_graph.along(trace.node, method.predictor.hops, trace.arcs)
    arcs = rationale.edges.numpy()
    source, target = message_graph.adjacency.source[arcs], message_graph.adjacency.target[arcs]
    deleted = np.append(-1, neighbours)[:, None]
    is_deleted = (target == trace.node) & (source == deleted)
    if message_graph.tied:
        is_deleted |= (source == trace.node) & (target == deleted)
    return Run(rationale, torch.from_numpy(trace.mask[locate(arcs, trace.arcs)] * ~is_deleted).float())


def _evened(weights: Floats, tolerance: float) -> Floats:
    """Make equal those `weights` that differ by rounding alone, so that it decides no order and no sign."""
    evened = weights.tolist()
    earlier = -np.inf
    for place in weights.argsort().tolist():
        if abs(evened[place]) <= tolerance:
            evened[place] = 0
        elif evened[place] - earlier <= tolerance:
            evened[place] = earlier
        earlier = evened[place]
    return np.array(evened, dtype=np.float64)


def reasons(lister: RationaleLister, weights: Floats | None, brief: bool) -> list[Reason]:
    """Describe the rationale's strongest neighbours.

    Args:
        lister: Holds the rationale.
        weights: [neighbours], by which they are ordered. By default, their importance.
        brief: Whether to give only the words of the first few.
    """
    trace = lister.trace
    cells = lister.cells
    graph = lister.message_graph.graph
    adjacency = lister.message_graph.adjacency
    is_neighbour = trace.hops == 1
    if weights is None:
        weights = _evened(trace.importance[is_neighbour], _ROUNDING)
    strongest = np.argsort(-weights, kind="stable")[: BRIEF_REASONS if brief else MOST_REASONS]
    neighbours = trace.nodes[is_neighbour][strongest]
    arriving = trace.arcs[adjacency.target[trace.arcs] == trace.node]
    arcs = arriving[locate(neighbours, adjacency.source[arriving])]
    texts = _texts(lister, neighbours, arcs)
    found = [Reason(text=text, weight=weight) for text, weight in zip(texts, weights[strongest].tolist(), strict=True)]
    if not brief:
        edges = lister.describe(arcs)
        for reason, node in zip(found, neighbours.tolist(), strict=True):
            striking = sorted(cells.striking(node, _LISTED_COLUMNS), key=lambda group: group.features.start)
            reason.nodes = [witness(graph, node, cells.values(node, striking), graph.ids[trace.node], edges)]
    return found


def _texts(lister: RationaleLister, neighbours: Positions, arcs: Positions) -> Iterator[str]:
    """Word some neighbours, and the `arcs` along which they send.

    An edge does not say which of a neighbour's columns mattered, so the text names its most unusual ones.
    """
    cells = lister.cells
    graph = lister.message_graph.graph
    words = relation(graph.reading)
    for node, edges in zip(neighbours.tolist(), lister.message_graph.edges_of(arcs).tolist(), strict=True):
        sides = zip(edges, ("in", "out"), (words.incoming, words.outgoing), strict=False)
        links = [side for side in sides if side[0] != NO_EDGE][: 2 if graph.directed else 1]
        facts = [listed(cells.values(node, cells.striking(node, _NAMED_COLUMNS, _UNUSUAL_DEVIATIONS)))]
        for edge, side, _ in links:
            # The count and the first total, which for payments is their sum.
            if totals := listed(cells.of_edge(edge, 2)):
                facts.append(totals if len(links) == 1 else f"{side}, {totals}")
        verb = " and ".join(verb for _, _, verb in links) if graph.directed else "is linked to"
        text = f"It {verb} {called(graph, node)}"
        yield f"{text} ({'; '.join(filter(None, facts))})" if any(facts) else text
