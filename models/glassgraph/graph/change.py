"""Edits to a graph, applied to the part of it that a question needs, at a cost that the rest does not add to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import final

import numpy as np
import torch
from torch import Tensor

from glassgraph.graph.arrays import spans
from glassgraph.graph.edge_columns import with_totals
from glassgraph.graph.features import select_rows, stack_rows
from glassgraph.graph.graph import Graph
from glassgraph.graph.neighbourhood import Positions, is_among, unseen


@final
class Change:
    """Edits that are yet to be applied to `graph`, which itself never changes.

    Args:
        graph: The stored graph.
        apply: Returns an edited copy of any part of `graph` that holds the touched nodes. Its second argument is
            a list to which it adds warnings.
        touched: The ids of all nodes that the edits name, new ones included.
        linked: The ids of the ends of added edges.
        new: The ids of added nodes.

    Attributes:
        warnings: What was missing, unknown or out of range in the edits, once they have been applied.
    """

    def __init__(
        self,
        graph: Graph,
        apply: Callable[[Graph, list[str]], Graph],
        touched: Iterable[str],
        linked: Iterable[str] = (),
        new: Iterable[str] = (),
    ) -> None:
        self.graph = graph
        self.touched = list(dict.fromkeys(touched))
        self.linked = list(dict.fromkeys(linked))
        self.new = list(new)
        self.warnings: list[str] = []
        self._apply = apply

    def whole(self) -> Graph:
        """Return an edited copy of the whole graph."""
        return replace(self._edit(self.graph), origin=self.graph.stored)

    def around(self, ids: Sequence[str], steps: int) -> Graph:
        """Return a part that holds all nodes within `steps` of some items in the edited graph, and the touched ones.

        Steps go along edges in either direction. A node at the rim has lost edges, but like every node it has the
        features, the totals and the `degree` that it has in the whole graph. In a set of graphs, the part is made of
        whole graphs. Nodes keep their order, and new ones come last.

        Args:
            ids: The items at the centre.
            steps: How far the part reaches.
        """
        graph = self.graph
        touched = self._stored_positions(self.touched)
        new = set(self.new)
        centres = [node for name in ids if name not in new for node in graph.items.nodes_of(graph.position(name))]
        reached = _union(
            within_steps(graph, np.array(centres, dtype=np.int64), steps),
            within_steps(graph, self._stored_positions(self.linked), steps - 1),
            # Totals are worked out again from a touched node's edges, so all of those are needed.
            within_steps(graph, touched, 1 if graph.edge_columns else 0),
        )
        nodes = graph.items.completed(reached)
        before = induced(graph, nodes)
        after = self._edit(before)
        if graph.edge_columns:
            after = _with_stored_totals(after, before, np.searchsorted(nodes, touched))
        return after

    def few_near(self, ids: Sequence[str], steps: int, reach: int, most_edges: int) -> list[str] | None:
        """Return ids among which are all nodes within `steps` of some nodes in the edited graph, if those are few.

        They are few if at most so many edges end within a further `reach` of them.
        """
        centres = self._stored_positions([*ids, *self.linked])
        if not reads_at_most(self.graph, centres, steps + reach, most_edges):
            return None
        return [*self.new, *_pick(self.graph.ids, within_steps(self.graph, centres, steps))]

    def _edit(self, graph: Graph) -> Graph:
        warnings: list[str] = []
        edited = self._apply(graph, warnings)
        self.warnings = warnings
        return edited

    def _stored_positions(self, ids: Iterable[str]) -> Positions:
        """Look up the ids that are stored. One that is neither stored nor new is refused."""
        new = set(self.new)
        stored = [name for name in ids if name in self.graph.node_positions or name not in new]
        return np.array([self.graph.node_position(name) for name in stored], dtype=np.int64)


def edges_into(graph: Graph, nodes: Positions) -> Positions:
    """Return the positions of the edges whose target is one of `nodes`."""
    target = graph.edge_index.numpy()[1]
    first = target.searchsorted(nodes)
    return spans(first, target.searchsorted(nodes + 1) - first)


def edges_out_of(graph: Graph, nodes: Positions) -> Positions:
    """Return the positions of the edges whose source is one of `nodes`."""
    order, starts = graph.edges_by_source
    edges: Positions = order[spans(starts[nodes], starts[nodes + 1] - starts[nodes])]
    return edges


def within_steps(graph: Graph, centres: Positions, steps: int) -> Positions:
    """Return, ascending, the nodes at most `steps` from any of `centres`, along edges in either direction."""
    return _union(*_rings(graph, centres, steps))


def reads_at_most(graph: Graph, centres: Positions, steps: int, edges: int) -> bool:
    """Return whether at most so many `edges` end within `steps` of `centres`. It never reads many more to find out."""
    incoming = graph.degree.numpy()[:, 0]
    counts = accumulate(int(incoming[ring].sum()) for ring in _rings(graph, centres, steps))
    return all(count <= edges for count in counts)


def _rings(graph: Graph, centres: Positions, steps: int) -> Iterator[Positions]:
    """Yield the nodes that are 0, 1, ... `steps` steps from the nearest of `centres`."""
    source, target = graph.edge_index.numpy()
    reached = _union(centres)
    ring = reached
    yield ring
    for _ in range(steps):
        neighbours = source[edges_into(graph, ring)]
        if graph.directed:
            neighbours = np.append(neighbours, target[edges_out_of(graph, ring)])
        ring = unseen(neighbours, reached)
        reached = np.concatenate([reached, ring])
        yield ring


def induced(graph: Graph, nodes: Positions) -> Graph:
    """Return the graph of `nodes` [n], which ascend, and of all edges among them. Its `origin` is the stored graph."""
    edges = edges_into(graph, nodes)
    part = _select(graph, nodes, edges[is_among(graph.edge_index.numpy()[0, edges], nodes)])
    return replace(part, cut_degree=graph.degree[nodes] - part.degree)


def of_edges(graph: Graph, edges: Positions, node: int | Positions) -> Graph:
    """Return what is left when all but some `edges` [e], which ascend, are really deleted.

    It holds their ends and one more `node`, or several. Degrees and totals are those of the edges that are left.
    """
    nodes = np.union1d(graph.edge_index.numpy()[:, edges], node)
    return with_totals(_select(graph, nodes, edges))


def _select(graph: Graph, nodes: Positions, edges: Positions) -> Graph:
    # Only the entries of `nodes` are touched, so the rest of this table takes neither time nor memory.
    new_positions = np.empty(graph.num_nodes, dtype=np.int64)
    new_positions[nodes] = np.arange(len(nodes))
    edge_index = new_positions[graph.edge_index.numpy()[:, edges]]
    items = graph.items.of_nodes(torch.from_numpy(nodes)).unique_consecutive()
    return replace(
        graph,
        ids=_pick(graph.ids, nodes),
        names=_pick(graph.names, nodes),
        x=select_rows(graph.x, torch.from_numpy(nodes)),
        missing=_missing_among(graph, nodes),
        edge_index=torch.from_numpy(edge_index),
        edge_x=None if graph.edge_x is None else graph.edge_x[edges],
        edge_truth=None if graph.edge_truth is None else graph.edge_truth[edges],
        y=graph.y[items],
        split=graph.split[items],
        membership=graph.items.membership_among(torch.from_numpy(nodes)),
        graph_ids=_pick(graph.graph_ids, items.numpy()),
        smiles=_pick(graph.smiles, items.numpy()),
        carried={column: _pick(cells, items.numpy()) for column, cells in graph.carried.items()},
        catalogue=None,
        cut_degree=None,
        origin=graph.stored,
    )


def _union(*groups: Positions) -> Positions:
    nodes = np.concatenate(groups)
    return unseen(nodes, nodes[:0])


def _pick(texts: tuple[str, ...], positions: Positions) -> tuple[str, ...]:
    """Select from a Graph's tuple of texts, which may be empty."""
    if not texts:
        return ()
    return tuple(map(texts.__getitem__, positions.tolist()))


def _missing_among(graph: Graph, nodes: Positions) -> Tensor | None:
    """Return the `missing` cells [2, m] of `nodes`, by their positions among `nodes`."""
    if graph.missing is None:
        return None
    keys = graph.missing_keys
    width = len(graph.features)
    first = np.searchsorted(keys, nodes * width)
    counts = np.searchsorted(keys, (nodes + 1) * width) - first
    rows = np.arange(len(nodes)).repeat(counts)
    return torch.from_numpy(np.stack([rows, keys[spans(first, counts)] % width]))


def _with_stored_totals(after: Graph, before: Graph, touched: Positions) -> Graph:
    """Undo the recount of totals at untouched nodes, which in a part may lack some of their edges."""
    untouched = np.delete(np.arange(before.num_nodes), touched)
    rows = np.arange(after.num_nodes)
    rows[untouched] = after.num_nodes + untouched
    return replace(after, x=select_rows(stack_rows(after.x, before.x), torch.from_numpy(rows)))
