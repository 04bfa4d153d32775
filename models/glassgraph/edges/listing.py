"""From a Trace to the nodes and edges that an Explanation lists."""

from typing import NamedTuple, final

import numpy as np

from glassgraph.edges.message_graph import NO_EDGE, MessageGraph
from glassgraph.edges.trace import Floats, Trace
from glassgraph.graph.cells import Cells
from glassgraph.graph.neighbourhood import Positions, locate
from glassgraph.schema import EDGE_LIMIT, ExplainedEdge, ExplainedNode, Flow, Size

_FLOWS: tuple[Flow, Flow] = ("forward", "backward")
# Dropped nodes are listed from no further away than this many arcs reach.
_MOST_CONTEXT_ARCS = 1_000_000
# The edges among a larger neighbourhood's outermost nodes are not counted, since that would read one step more.
_MOST_COUNTED_ARCS = 200_000


class Listing(NamedTuple):
    """What an Explanation lists.

    Attributes:
        omitted: What the limit left out of the nodes and edges.
        omitted_from_rationale: How many of the rationale's own edges are among those left out.
    """

    nodes: list[ExplainedNode]
    edges: list[ExplainedEdge]
    omitted: Size
    omitted_from_rationale: int


class _Direction(NamedTuple):
    """One direction in which an edge is read. Of two, the one that counts for more compares as the larger."""

    in_rationale: bool
    importance: float
    mask: float
    attention: list[float]
    flow: Flow


@final
class RationaleLister:
    """Lists one rationale.

    Args:
        trace: The rationale.
        message_graph: The graph that it lies in.
        cells: Reads the edges' columns.
        hops: The predictor's depth.
    """

    def __init__(self, trace: Trace, message_graph: MessageGraph, cells: Cells, hops: int) -> None:
        self.trace = trace
        self.message_graph = message_graph
        self.cells = cells
        self.hops = hops
        # All nodes of a whole graph are listed, and only those on a retained edge are its rationale.
        self._bystanders: set[int] = set()
        self._nodes = len(trace.nodes) - 1
        if not message_graph.graph.items.are_nodes:
            touched = np.union1d(message_graph.adjacency.source[trace.arcs], message_graph.adjacency.target[trace.arcs])
            self._bystanders = set(np.setdiff1d(trace.nodes, touched).tolist())
            self._nodes = len(touched)

    @property
    def size(self) -> Size:
        """The whole rationale's size, without the explained node."""
        return Size(nodes=self._nodes, edges=self.message_graph.count_edges(self.trace.arcs))

    def listing(self, predicted: Positions | Floats, include_dropped: bool, limit: int) -> Listing:
        """List the rationale, the most important nodes first.

        Args:
            predicted: [N], each node's class or value with every edge.
            include_dropped: Whether to add the nearest other nodes, and every edge among the listed nodes.
            limit: The most nodes to list.
        """
        trace = self.trace
        adjacency = self.message_graph.adjacency
        chosen = self._most_important(limit)
        nodes = trace.nodes[chosen].tolist()
        hops = trace.hops[chosen].tolist()
        importance = trace.importance[chosen].tolist()
        arcs = np.sort(trace.arcs)
        total = Size(nodes=len(trace.nodes) - 1, edges=len(self.message_graph.distinct_edges(trace.arcs)))
        rationale_edges = total.edges

        if include_dropped:
            dropped_nodes, dropped_hops, total = self._dropped_nodes(room=limit - len(nodes))
            nodes += dropped_nodes
            hops += dropped_hops
            arcs = np.sort(adjacency.edges_among(np.array(nodes)))
        elif len(nodes) < len(trace.nodes):
            arcs = arcs[np.isin(adjacency.source[arcs], nodes) & np.isin(adjacency.target[arcs], nodes)]

        edges = self.describe(self._in_listing_order(arcs))
        return Listing(
            nodes=self._describe_nodes(nodes, hops, importance, predicted),
            edges=edges,
            omitted=Size(nodes=total.nodes + 1 - len(nodes), edges=max(total.edges - len(edges), 0)),
            omitted_from_rationale=rationale_edges - sum(edge.in_rationale for edge in edges),
        )

    def describe(self, arcs: Positions) -> list[ExplainedEdge]:
        """Describe the graph's edges behind some arcs.

        An edge that is read in both directions shows the numbers of the direction that counts for more.
        """
        graph = self.message_graph.graph
        directions_by_edge = self._directions(arcs)
        edges = list(directions_by_edge)
        ends = graph.edge_index.numpy()[:, edges].T.tolist()
        truths = [None] * len(edges) if graph.edge_truth is None else graph.edge_truth.numpy()[edges].tolist()
        described = []
        for edge, (source, target), ground_truth in zip(edges, ends, truths, strict=True):
            directions = directions_by_edge[edge]
            main = max(directions)
            described.append(
                ExplainedEdge(
                    source=graph.ids[source],
                    target=graph.ids[target],
                    mask=main.mask,
                    attention=main.attention,
                    importance=main.importance,
                    in_rationale=main.in_rationale,
                    ground_truth=ground_truth,
                    flow="both" if _is_read_both_ways(directions) else main.flow,
                    values=self.cells.of_edge(edge),
                )
            )
        return described

    def _directions(self, arcs: Positions) -> dict[int, list[_Direction]]:
        """Gather the arcs' values under the edges that they follow."""
        in_rationale = set(self.trace.arcs.tolist())
        values = self.trace.values(arcs)
        rows = zip(
            arcs.tolist(),
            self.message_graph.edges_of(arcs).tolist(),
            values.importance.tolist(),
            values.mask.tolist(),
            values.attention.tolist(),
            strict=True,
        )
        directions: dict[int, list[_Direction]] = {}
        for arc, edges, importance, mask, attention in rows:
            for edge, flow in zip(edges, _FLOWS, strict=False):
                if edge != NO_EDGE:
                    direction = _Direction(arc in in_rationale, importance, mask, attention, flow)
                    directions.setdefault(edge, []).append(direction)
        return directions

    def _describe_nodes(
        self,
        nodes: list[int],
        hops: list[int],
        importance: list[float],
        predicted: Positions | Floats,
    ) -> list[ExplainedNode]:
        """Describe `nodes`. The first are the rationale's, and only those have an `importance`."""
        graph = self.message_graph.graph
        items = graph.items.among(nodes)
        labels = self._texts(items, graph.y.numpy(), graph.labelled.numpy())
        predictions = self._texts(items, predicted, self.message_graph.has_prediction)
        described = []
        for place, node in enumerate(nodes):
            in_rationale = place < len(importance) and node not in self._bystanders
            described.append(
                ExplainedNode(
                    id=graph.ids[node],
                    name=graph.names[node] if graph.names else None,
                    hop=hops[place],
                    importance=importance[place] if in_rationale else 0,
                    in_rationale=in_rationale,
                    label=labels.get(node),
                    predicted=predictions.get(node),
                )
            )
        return described

    def _texts(self, items: list[int], values: np.ndarray, is_given: np.ndarray) -> dict[int, str]:
        """Write the class or the number in `values` [I] for each of `items` that has one."""
        label_text = self.message_graph.graph.task.label_text
        rows = zip(items, values[items].tolist(), is_given[items].tolist(), strict=True)
        return {item: label_text(value) for item, value, given in rows if given}

    def _most_important(self, limit: int) -> Positions:
        """Return at most `limit` places in the trace's nodes: the explained node, then the others by importance."""
        trace = self.trace
        chosen = np.arange(len(trace.nodes)) if len(trace.nodes) <= limit else self._connected_order()[:limit]
        others = chosen[1:]
        chosen[1:] = others[np.argsort(-trace.importance[others], kind="stable")]
        return chosen

    def _connected_order(self) -> Positions:
        """Order the trace's nodes by importance, but so that any first few are connected to the explained node."""
        trace = self.trace
        adjacency = self.message_graph.adjacency
        source = locate(adjacency.source[trace.arcs], trace.nodes)
        target = locate(adjacency.target[trace.arcs], trace.nodes)
        rank = trace.importance.copy()
        # A node ranks at least as high as anything that it passes on.
        for hop in reversed(range(1, self.hops)):
            passed_on = (trace.hops[target] == hop) & (source != 0)
            np.maximum.at(rank, target[passed_on], rank[source[passed_on]])
        rank[0] = np.inf
        return np.lexsort((trace.hops, -rank))

    def _dropped_nodes(self, room: int) -> tuple[list[int], list[int], Size]:
        """Return the nearest `room` nodes outside the rationale, their steps, and the whole neighbourhood's size."""
        trace = self.trace
        adjacency = self.message_graph.adjacency
        around = self.message_graph.around(trace.item, self.hops, _MOST_CONTEXT_ARCS)
        nodes = around.nodes.numpy()
        is_outside = ~np.isin(nodes, trace.nodes)
        outside = nodes[is_outside]
        hops = around.distances[is_outside]

        order = outside[:0]
        if room > 0:
            # At the same distance, a node that some other node listens to is the more telling one.
            receivers = nodes[: around.node_counts[-2]]
            is_silent = ~np.isin(outside, trace.retained_senders(receivers))
            order = np.lexsort((is_silent, hops))[:room]

        is_countable = adjacency.count_into(nodes).sum() <= _MOST_COUNTED_ARCS
        arcs = adjacency.edges_among(nodes) if is_countable else around.edges.numpy()
        total = Size(nodes=len(outside) + len(trace.nodes) - 1, edges=len(self.message_graph.distinct_edges(arcs)))
        return outside[order].tolist(), hops[order].tolist(), total

    def _in_listing_order(self, arcs: Positions) -> Positions:
        """Put the arcs into the explained node first. If there are too many, the rationale's take precedence."""
        is_further = self.message_graph.adjacency.target[arcs] != self.trace.node
        ordered: Positions = arcs[is_further.argsort(kind="stable")]
        if len(ordered) > EDGE_LIMIT:
            is_outside = ~np.isin(ordered, self.trace.arcs)
            ordered = ordered[is_outside.argsort(kind="stable")[:EDGE_LIMIT]]
        return ordered


def _is_read_both_ways(directions: list[_Direction]) -> bool:
    """For an edge of the rationale, both directions must be in it. For any other, both must be retained."""
    if len(directions) < 2:
        return False
    if any(direction.in_rationale for direction in directions):
        return all(direction.in_rationale for direction in directions)
    return all(direction.mask > 0 for direction in directions)
