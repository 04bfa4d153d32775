"""Some items with the links around them: all of those, or only the ones that their rationales hold."""

from functools import cached_property
from typing import Any, Literal, NamedTuple, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from glassgraph.explainer import Explainer
from glassgraph.graph import Graph
from glassgraph.graph.arrays import spans
from glassgraph.graph.neighbourhood import Positions

Side = Literal["nearby", "outgoing", "incoming"]
Values = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Step(NamedTuple):
    """The links on one side of some places, in the order of those.

    Attributes:
        starts: The places, ascending.
        row: [l], the position among them of the one that each link is at.
        place: [l], its other end.
        edge: [l], its position in the graph.
    """

    starts: Positions
    row: Positions
    place: Positions
    edge: Positions

    def total(self, values: Values) -> Values:
        """Add up the links' `values` [l] at each of the `starts`, without NaN."""
        return np.bincount(self.row, np.nan_to_num(values), len(self.starts)).astype(np.float64)


@final
class Scene:
    """A *place* is a node as one item's rationale has it, `owner * N + node`. If all share their links, the owner is 0.

    Args:
        explainer: The model on its graph.
        items: [n], their positions.
        centres: For each, the nodes that its prediction is read from.
        kept: If not all links count, the ascending `link_keys` of those that do.
        owners: [n], whose links each item has.
    """

    def __init__(
        self,
        explainer: Explainer,
        items: Positions,
        centres: list[Any],
        kept: Positions | None = None,
        owners: Positions | None = None,
    ) -> None:
        self.explainer = explainer
        self.graph = explainer.graph
        self.items = items
        self.centres = centres
        self.kept = kept
        self.item_row = np.arange(len(items)).repeat([len(nodes) for nodes in centres])
        self.nodes = np.array([node for nodes in centres for node in nodes], dtype=np.int64)
        self._places = self.nodes if owners is None else owners[self.item_row] * self.graph.num_nodes + self.nodes
        self._source, self._target = self.graph.edge_index.numpy()
        self._walks: dict[tuple[Side, ...], tuple[Step, Positions]] = {}
        self._ways_back: dict[tuple[Side, ...], Positions] = {}
        self._neighbours: dict[tuple[int, bool], set[int]] = {}

    @property
    def has_single_nodes(self) -> bool:
        """Whether each item is read from one node."""
        return len(self.nodes) == len(self.items)

    @property
    def sides(self) -> list[Side]:
        return ["outgoing", "incoming"] if self.graph.directed else ["nearby"]

    def walk(self, path: tuple[Side, ...]) -> tuple[Step, Positions]:
        """Return a path's last step, and for each end of the step before, or else each centre, where that starts."""
        if path not in self._walks:
            places = self.walk(path[:-1])[0].place if path[:-1] else self._places
            distinct, inverse = np.unique(places, return_inverse=True)
            self._walks[path] = self._step(distinct, path[-1]), inverse
        return self._walks[path]

    def ways_back(self, path: tuple[Side, ...]) -> Positions:
        """For each link of the first of two steps, return the link of the second that leads back, or -1."""
        if path not in self._ways_back:
            first, _ = self.walk(path[:1])
            second, inverse = self.walk(path)
            nodes = self.graph.num_nodes
            links = pd.Index(second.row * nodes + second.place % nodes)
            self._ways_back[path] = links.get_indexer(pd.Index(inverse * nodes + first.starts[first.row] % nodes))
        return self._ways_back[path]

    def neighbours(self, node: int, outgoing: bool) -> set[int]:
        """Return the nodes that one node's edges lead to, or else come from, in the whole graph."""
        key = node, outgoing and self.graph.directed
        if key not in self._neighbours:
            if key[1]:
                order, starts = self.graph.edges_by_source
                others = self._target[order[starts[node] : starts[node + 1]]]
            else:
                others = self._source[self._target.searchsorted(node) : self._target.searchsorted(node + 1)]
            self._neighbours[key] = set(others.tolist())
        return self._neighbours[key]

    @cached_property
    def x(self) -> Any:
        return features_of(self.graph)

    def _step(self, places: Positions, side: Side) -> Step:
        owners, nodes = np.divmod(places, self.graph.num_nodes)
        if side == "outgoing":
            order, starts = self.graph.edges_by_source
            sizes = starts[nodes + 1] - starts[nodes]
            edges = order[spans(starts[nodes], sizes)]
        else:
            first = self._target.searchsorted(nodes)
            sizes = self._target.searchsorted(nodes + 1) - first
            edges = spans(first, sizes)
        rows = np.arange(len(places)).repeat(sizes)
        if self.kept is not None:
            is_kept = is_among(link_keys(self.graph.num_edges, owners[rows], edges, side == "outgoing"), self.kept)
            rows, edges = rows[is_kept], edges[is_kept]
        others = (self._target if side == "outgoing" else self._source)[edges]
        return Step(places, rows, owners[rows] * self.graph.num_nodes + others, edges)


def features_of(graph: Graph) -> Any:
    """Return [N, D], as a NumPy or a SciPy array."""
    x = graph.x
    if not x.is_sparse_csr:
        return x.numpy()
    return csr_array((x.values().numpy(), x.col_indices().numpy(), x.crow_indices().numpy()), shape=tuple(x.shape))


def link_keys(num_edges: int, owner: Positions | int, edges: Positions, backward: bool) -> Positions:
    """Return a number for each of an owner's `edges`, as read by their targets, or `backward` by their sources."""
    keys: Positions = (owner * num_edges + edges) * 2 + backward
    return keys


def is_among(wanted: Positions, ascending: Positions) -> Flags:
    """Return `np.isin`, at a cost that hardly grows with the second list."""
    found: Flags = ascending.searchsorted(wanted, "right") > ascending.searchsorted(wanted)
    return found


def highest(values: Values, rows: Positions, count: int, rank: int = 1) -> Values:
    """Return [count]: the highest of the `values` in each of the ascending `rows`, or that of a `rank`, or else NaN."""
    top = np.full(count, np.nan)
    if len(rows):
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        top[rows[starts]] = np.fmax.reduceat(values, starts)
    if rank == 1:
        return top
    tops = np.flatnonzero(values == top[rows])
    rest = values.copy()
    rest[tops[np.diff(rows[tops], prepend=-1) > 0]] = np.nan
    return highest(rest, rows, count, rank - 1)
