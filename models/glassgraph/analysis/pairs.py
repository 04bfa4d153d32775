"""Answers about a pair of nodes: its contributions as a subgraph, its edits, and pairs that are not stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from glassgraph.analysis.listing import matching
from glassgraph.data.edits import edited
from glassgraph.data.pairs.network import Evidence, Link, Network
from glassgraph.errors import InputError, NotFoundError, choices
from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.graph.change import Change
from glassgraph.graph.splits import NONE
from glassgraph.schema import (
    EdgePage,
    EdgeRow,
    Edits,
    End,
    EndPage,
    ExplainedEdge,
    ExplainedNode,
    Explanation,
    NewValue,
    Reading,
    Size,
    SourceRows,
    Sources,
    Witness,
)
from glassgraph.terms import by_terms

EDGES_OF_A_COLUMN = 5
"""So many are drawn and listed for each column, unless one feature is asked about."""
_MOST_NODES = 20
_WITNESSES = 3


def draw(network: Network, explainer: Explainer, shown: Explanation, limit: int | None) -> None:
    """Give a pair's explanation the nodes and edges that its contributions came from."""
    weights = {feature.name: feature.contribution for feature in shown.features}
    evidence = _evidence(network, explainer, shown.node, weights, EDGES_OF_A_COLUMN)
    nodes, edges = _subgraph(network, explainer, shown.node, weights, evidence)
    shown.nodes, shown.edges = _first(nodes, edges, limit)
    count = _count(nodes, evidence)
    shown.rationale.nodes = count - len(set(network.ends(shown.node)))
    shown.rationale.edges = len(edges)
    shown.omitted = Size(nodes=count - len(shown.nodes), edges=len(edges) - len(shown.edges))
    for reason in shown.reasons:
        found = evidence[reason.column or ""]
        reason.rows = found.rows
        others = [node for node in found.nodes if node not in network.ends(shown.node)]
        reason.nodes = [
            Witness(id=node, name=network.name(node), edges=[one for one in edges if node in (one.source, one.target)])
            for node in sorted(others, key=found.nodes.__getitem__, reverse=True)[:_WITNESSES]
        ]


def trace(
    network: Network, explainer: Explainer, traced: Sources, weights: Mapping[str, float], limit: int | None
) -> None:
    """Let the network's nodes be the sources of a pair's contributions, which are `weights` by their terms' names."""
    most = (limit or _MOST_NODES) if len(weights) == 1 else EDGES_OF_A_COLUMN
    evidence = _evidence(network, explainer, traced.node, weights, most)
    nodes, edges = _subgraph(network, explainer, traced.node, weights, evidence)
    traced.ends = network.ends(traced.node)
    traced.nodes, traced.edges = _first(nodes, edges, limit)
    traced.remainder = sum(weights.values()) - sum(node.contribution or 0 for node in traced.nodes)
    traced.omitted = Size(nodes=_count(nodes, evidence) - len(traced.nodes), edges=len(edges) - len(traced.edges))
    hops = [node.hop for node in nodes]
    by_distance = np.bincount(hops, [node.contribution or 0 for node in nodes], minlength=3)
    for term, weight in weights.items():
        read = [evidence[column] for column in _columns(explainer, term)]
        for found in (one for one in read if one.slight):
            by_distance[1:] += weight / len(read) * np.array(found.rest) / sum([*found.nodes.values(), *found.rest])
    traced.by_distance = by_distance.tolist()
    traced.influence = np.bincount(hops, [node.importance for node in nodes], minlength=3).tolist()


def _count(nodes: list[ExplainedNode], evidence: Mapping[str, Evidence]) -> int:
    """Count the nodes of a subgraph together with the suppliers that are too slight to be in it."""
    return len({node.id for node in nodes}.union(*(found.slight for found in evidence.values())))


def _columns(explainer: Explainer, term: str) -> list[str]:
    terms = by_terms(explainer).frozen.terms
    return [feature.column for feature in terms.listed[terms.names.index(term)].features]


def _evidence(
    network: Network, explainer: Explainer, item: str, weights: Mapping[str, float], most: int
) -> dict[str, Evidence]:
    """Return it by column. A value that a what-if has set by hand came from nowhere."""
    columns = dict.fromkeys(column for term in weights for column in _columns(explainer, term))
    return {one: Evidence() if (item, one) in network.given else network.evidence(item, one, most) for one in columns}


def _subgraph(
    network: Network, explainer: Explainer, item: str, weights: Mapping[str, float], evidence: Mapping[str, Evidence]
) -> tuple[list[ExplainedNode], list[ExplainedEdge]]:
    """Share each term's contribution among the suppliers of its columns. The ends come first, then the largest."""
    ends = dict.fromkeys(network.ends(item), 1.0)
    supplied: dict[str, float] = defaultdict(float)
    links: dict[str, Link] = {}
    for term, weight in weights.items():
        columns = _columns(explainer, term)
        for column in columns:
            suppliers = evidence[column].nodes or ends
            unit = weight / len(columns) / (sum(suppliers.values()) + sum(evidence[column].rest))
            for node, share in suppliers.items():
                supplied[node] += unit * share
            links |= {repr(link): link for link in evidence[column].edges}

    pairs = [(link.source, link.target) for link in links.values()]
    drawn = dict.fromkeys([*ends, *supplied, *(node for pair in pairs for node in pair)])
    beside = {node for pair in pairs if not ends.keys().isdisjoint(pair) for node in pair}
    total = sum(map(abs, supplied.values())) or 1
    nodes = [
        ExplainedNode(
            id=node,
            name=network.name(node),
            hop=0 if node in ends else 1 if node in beside else 2,
            importance=abs(supplied[node]) / total,
            contribution=supplied[node],
            in_rationale=True,
            label=None,
            predicted=None,
        )
        for node in sorted(drawn, key=lambda node: -np.inf if node in ends else -abs(supplied[node]))
    ]
    edges = [
        ExplainedEdge(
            source=source,
            target=target,
            mask=1,
            attention=[],
            importance=0,
            in_rationale=True,
            ground_truth=None,
            values=dict(values),
        )
        for source, target, values in links.values()
    ]
    return nodes, edges


def _first(
    nodes: list[ExplainedNode], edges: list[ExplainedEdge], limit: int | None
) -> tuple[list[ExplainedNode], list[ExplainedEdge]]:
    nodes = nodes[: limit or _MOST_NODES]
    listed = {node.id for node in nodes}
    return nodes, [edge for edge in edges if edge.source in listed and edge.target in listed]


def source_rows(network: Network, item: str, column: str, offset: int, limit: int) -> SourceRows:
    """Return a page of the edges that a column of a pair was worked out from."""
    known = [encoder.column for encoder in (network.graph.reading or Reading()).encoders]
    if column not in known:
        raise NotFoundError(f"The model reads no column {column[:200]!r}. {choices(column, known)}")
    found = network.evidence(item, column, offset + limit).rows
    if found is None:
        raise InputError(f"{column!r} is worked out from no rows of a table. Ask for its sources instead.")
    return found.model_copy(update={"rows": found.rows[offset:], "offset": offset})


def ends(network: Network | None, q: str, window: slice) -> EndPage:
    """List the nodes of the network that have the text `q` in their id or name, with exact matches first."""
    if network is None:
        raise InputError("Only edges and links have ends. The nodes of this model are its items, which `nodes` lists.")
    directory = network.directory
    found = matching(np.arange(len(directory)), [cells.str.casefold() for _, cells in directory.items()], q)
    nodes = [
        End(id=node, name=name or None, values=network.cells(node))
        for node, name in directory.iloc[found[window]].to_numpy()
    ]
    return EndPage(total=len(found), offset=window.start, nodes=nodes)


def node_edges(network: Network, node: str, q: str, window: slice) -> EdgePage:
    """List the edges at a node of the network whose other end has the text `q` in its id or name."""
    wanted = q.strip().casefold()

    def fits(link: Link) -> bool:
        other = link.target if link.source == node else link.source
        return wanted in f"{other}\n{network.name(other) or ''}".casefold()

    links = [link for link in network.edges_at(node) if fits(link)]
    rows = [
        EdgeRow(
            source=source,
            target=target,
            source_name=network.name(source),
            target_name=network.name(target),
            values=dict(values),
        )
        for source, target, values in links[window]
    ]
    return EdgePage(node=node, total=len(links), offset=window.start, edges=rows)


def change_of(network: Network, graph: Graph, item: str, edits: Edits) -> tuple[Change, Network]:
    """Return edits as a change of one pair's row in `graph`, and the network after them.

    A value that is set in one of the pair's own columns holds, whatever the other edits would make of it.
    """
    columns = {encoder.column for encoder in (graph.reading or Reading()).encoders}
    by_hand = [one for one in edits.set_values if str(one.node) == item and one.column in columns]
    others = [one for one in edits.set_values if one not in by_hand]
    notes: list[str] = []
    after = network.edited(item, edits.model_copy(update={"set_values": others}), notes)
    after = after.with_given([(item, one.column) for one in by_hand])
    before = network.values(item)
    moved = [
        NewValue(node=item, column=column, value=value)
        for column, value in after.values(item).items()
        if column in columns and value != before[column]
    ]

    def apply(part: Graph, warnings: list[str]) -> Graph:
        warnings += notes
        return edited(part, Edits(set_values=[*moved, *by_hand]), warnings)

    return Change(graph, apply, [item] if edits != Edits() else []), after


def unstored_rows(network: Network, items: Sequence[str]) -> Graph:
    """Return a Graph of only these pairs, without labels. All of the model's columns must be computed numbers."""
    graph = network.graph
    encoders = (graph.reading or Reading()).encoders
    numbers = network.numbers(items)
    is_blank = np.isnan(numbers)
    fills = np.array([encoder.fill or 0 for encoder in encoders], np.float32)
    return graph.replace(
        ids=tuple(items),
        names=network.names(items),
        x=np.where(is_blank, fills, numbers),
        missing=np.stack(is_blank.nonzero()) if is_blank.any() else None,
        y=graph.y.new_full((len(items),), graph.task.missing_label),
        split=graph.split.new_full((len(items),), NONE),
        carried=dict.fromkeys(graph.carried, ("",) * len(items)),
        origin=graph,
    )
