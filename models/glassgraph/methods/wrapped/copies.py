"""Many versions of one neighbourhood, each with other edges deleted, as one graph for one pass of the model."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from glassgraph.edges.message_graph import NO_EDGE, MessageGraph
from glassgraph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, Subgraph, locate

Flags = NDArray[np.bool_]


class Copies(NamedTuple):
    """A graph of r rows and m edges, each of which is a copy of one of a Graph's.

    Attributes:
        nodes: [r], the node of each row.
        batch: [r], the copy that it belongs to.
        edges: [m], positions among the Graph's edges.
        edge_index: [2, m], their ends as rows.
        centres: [K, c], the rows of each copy's centres.
    """

    nodes: Positions
    batch: Positions
    edges: Positions
    edge_index: Positions
    centres: Positions


def groups_of_graphs(graph: Graph, edges: Positions, most_rows: int) -> list[Copies]:
    """Cut a set of graphs, with some ascending `edges`, into groups of about `most_rows` nodes."""
    membership = graph.items.of_nodes(torch.arange(graph.num_nodes, device="cpu")).numpy()
    starts = np.flatnonzero(np.diff(membership, prepend=-1))
    starts = starts[np.diff(starts // most_rows, prepend=-1) > 0]
    ends = graph.edge_index.numpy()[:, edges]
    groups = []
    for first, end in pairwise([*starts.tolist(), len(membership)]):
        inside = slice(*ends[1].searchsorted([first, end]))
        batch = membership[first:end] - membership[first]
        no_centres = np.zeros((batch[-1] + 1, 0), dtype=np.int64)
        groups.append(Copies(np.arange(first, end), batch, edges[inside], ends[:, inside] - first, no_centres))
    return groups


def disjoint_copies(message_graph: MessageGraph, around: Subgraph, kept: Flags) -> Copies:
    """Return a copy of `around` for each row of `kept` [K, e], without what no longer reaches the centres."""
    is_needed, is_read = _reached(around, kept)
    edges = around.edges.numpy()
    ends = around.edge_index.numpy()
    if not message_graph.arcs.are_edges:
        # The model gets the edges behind the links, each once and in its true direction.
        behind = message_graph.edges_of(edges)
        links, _ = np.nonzero(behind != NO_EDGE)
        edges, first_of_each, places = np.unique(behind[behind != NO_EDGE], return_index=True, return_inverse=True)
        is_read = _any_by_group(is_read[:, links], places, len(first_of_each))
        ends = locate(message_graph.graph.edge_index.numpy()[:, edges], around.nodes.numpy())

    copy_of_row, node_of_row = np.nonzero(is_needed)
    rows = is_needed.cumsum().reshape(is_needed.shape) - 1
    copy_of_edge, edge = np.nonzero(is_read)
    return Copies(
        nodes=around.nodes.numpy()[node_of_row],
        batch=copy_of_row,
        edges=edges[edge],
        edge_index=rows[copy_of_edge, ends[:, edge]],
        centres=rows[:, : around.num_centres],
    )


def overlapping_copies(around: Subgraph, kept: Flags) -> Copies:
    """Return what gives the centres the same states as `disjoint_copies` does, in far fewer rows.

    A node that is d steps from the centres matters only up to layer `hops - d`. A copy needs a row of its own for it
    only if one of the copy's deletions reaches it by then. Otherwise the copy reads it from one shared, complete copy.
    This holds for a model in which nothing flows against an edge, not even a count of the edges that leave a node.
    """
    source, target = around.edge_index.numpy()
    is_needed, is_read = _reached(around, kept)

    is_own = np.zeros_like(is_needed)
    is_own[:, : around.num_centres] = True
    carries_change = ~kept
    for layer in range(1, around.hops):
        is_changed = _any_by_group(carries_change, target, around.num_nodes)
        still_matter = around.node_counts[around.hops - layer]
        is_own[:, :still_matter] |= is_changed[:, :still_matter]
        carries_change = carries_change | is_changed[:, source]
    is_own &= is_needed

    shared_rows = np.arange(around.num_nodes)
    copy_of_row, node_of_row = np.nonzero(is_own)
    rows = np.tile(shared_rows, (len(kept), 1))
    rows[copy_of_row, node_of_row] = around.num_nodes + np.arange(len(node_of_row))
    copy_of_edge, edge = np.nonzero(is_read & is_own[:, target])
    own_edge_index = rows[copy_of_edge, around.edge_index.numpy()[:, edge]]
    return Copies(
        nodes=around.nodes.numpy()[np.append(shared_rows, node_of_row)],
        batch=np.append(np.zeros_like(shared_rows), 1 + copy_of_row),
        edges=around.edges.numpy()[np.append(np.arange(around.num_edges), edge)],
        edge_index=np.hstack([around.edge_index.numpy(), own_edge_index]),
        centres=rows[:, : around.num_centres],
    )


def _reached(around: Subgraph, kept: Flags) -> tuple[Flags, Flags]:
    """Return the nodes [K, n] and the edges [K, e] on kept paths of at most `hops` steps into a centre."""
    source, target = around.edge_index.numpy()
    is_reached = np.zeros((len(kept), around.num_nodes), dtype=bool)
    is_reached[:, : around.num_centres] = True
    is_read = np.zeros_like(kept)
    for count in around.edge_counts:
        is_read[:, :count] = kept[:, :count] & is_reached[:, target[:count]]
        is_reached |= _any_by_group(is_read[:, :count], source[:count], around.num_nodes)
    return is_reached, is_read


def _any_by_group(flags: Flags, groups: Positions, num_groups: int) -> Flags:
    """Return [K, num_groups]: whether any of a group's `flags` [K, e] is set."""
    rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
    found = np.zeros((len(flags), num_groups), dtype=bool)
    found[rows, groups[columns]] = True
    return found
