"""Positions in the plane for a whole graph, or for its best-connected part."""

from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import networkx as nx
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_matrix, diags_array
from scipy.spatial import KDTree
from torch import Tensor

from glassgraph.data.core.graph import Graph
from glassgraph.data.sets.public import cache_folder

# More than this makes a browser's canvas lag behind the slider.
MOST_NODES = 3000
MOST_EDGES = 16_000
_FEW_NODES = 150


class Drawing(NamedTuple):
    """Ascending positions of the drawn nodes [n] and edges [e], and the nodes' places [n, 2] from 0 to 1."""

    nodes: Tensor
    edges: Tensor
    positions: Tensor


def draw(graph: Graph) -> Drawing:
    nodes = graph.degree.sum(1).argsort(descending=True, stable=True)[:MOST_NODES].sort().values
    edges = torch.isin(graph.edge_index, nodes).all(0).nonzero().squeeze(1)
    ends = torch.searchsorted(nodes, graph.edge_index[:, edges]).numpy()
    if len(edges) > MOST_EDGES:
        # Drawn by pair, so that both directions of an edge stay together.
        _, pair = np.unique(ends.min(0) * len(nodes) + ends.max(0), return_inverse=True)
        edges = edges[np.sort(np.argsort(np.random.RandomState(0).rand(len(pair))[pair], kind="stable")[:MOST_EDGES])]
    return Drawing(nodes, edges, torch.from_numpy(_cached_positions(len(nodes), ends)))


def _cached_positions(size: int, ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """The cache only saves seconds, so one that cannot be read or written is no error."""
    path = cache_folder() / "layouts" / f"{size}-{sha256(ends.tobytes()).hexdigest()[:32]}.npy"
    with suppress(OSError, ValueError, EOFError):
        stored: NDArray[np.float64] = np.load(path)
        if stored.shape == (size, 2) and np.isfinite(stored).all():
            return stored
    positions = _few(size, ends) if size <= _FEW_NODES or not ends.size else _many(size, ends)
    positions -= positions.min(0)
    positions /= max(positions.max(), 1e-9)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, positions)
    return positions


def _few(size: int, ends: NDArray[np.int64]) -> NDArray[np.float64]:
    shape = nx.empty_graph(size)
    shape.add_edges_from(ends.T.tolist())
    placed = nx.spring_layout(shape, seed=0, iterations=200) if ends.size else nx.random_layout(shape, seed=0)
    return np.array([placed[node] for node in range(size)], dtype=np.float64)


def _many(size: int, ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """t-SNE with the edges as affinities. Springs are slower, and give a hairball."""
    from openTSNE import TSNE
    from openTSNE.affinity import PrecomputedAffinities

    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
    links = ((links + links.T) > 0).astype(float)
    rows = diags_array(1 / np.maximum(links.sum(1), 1)) @ links
    affinities = PrecomputedAffinities(csr_matrix((rows + rows.T) / (2 * rows.sum())), normalize=False)
    start = np.random.RandomState(0).normal(scale=1e-4, size=(size, 2))
    places = np.array(TSNE(random_state=0, n_iter=300).fit(affinities=affinities, initialization=start), np.float64)
    return _unfolded(places, np.stack(links.nonzero()))


def _unfolded(places: NDArray[np.float64], ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """t-SNE squeezes small patterns into points. Short-range forces open them up, and leave the rest in place."""
    size = len(places)
    spread = (places - places.mean(0)) / places.std(0).clip(1e-9) * [1.25, 0.8] * 0.55 * np.sqrt(size)
    points = (spread + np.random.RandomState(0).normal(scale=0.02, size=(size, 2))) @ np.array([1, 1j])
    short = ends[:, np.abs(points[ends[0]] - points[ends[1]]) < 2]
    pull = 1 / np.bincount(short[0], minlength=size)[short[0]]
    for step in np.geomspace(0.5, 0.05, 200):
        near = KDTree(np.column_stack([points.real, points.imag])).query_pairs(2.2, output_type="ndarray").T
        force = np.zeros(size, dtype=complex)
        apart = points[near[0]] - points[near[1]]
        push = 0.25 * apart * (2.2 / np.abs(apart).clip(1e-6) - 1)
        np.add.at(force, near.ravel(), np.concatenate([push, -push]))
        apart = points[short[0]] - points[short[1]]
        np.add.at(force, short[0], 2.5 * pull * apart * (0.8 / np.abs(apart).clip(1e-6) - 1))
        points += step * force / np.abs(force).clip(min=1)
    return np.column_stack([points.real, points.imag])
