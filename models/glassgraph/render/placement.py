"""The node layout of the pages and the exports.

Points in the plane are complex numbers here, so that a difference is a vector and a product is a rotation.
"""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

EDGE_LENGTH = 100
"""The length that `place` aims at for an edge, in pixels."""

Places = Mapping[str, Sequence[float]]
Points = NDArray[np.complex128]

# In edge lengths.
_LEAST_GAP = 0.6
_RIGID_RING_NODES = 8
_UPRIGHT_NODES = 20
_EXACT_NODES = 150
_MOST_SAMPLED_EDGES = 20_000


def place(
    nodes: Sequence[str], links: Sequence[tuple[str, str]], taken: Places, ends: tuple[str, str] | None = None
) -> dict[str, list[float]]:
    """Lay out a neighbourhood, so that distances in the picture follow those in the graph.

    Args:
        nodes: The ids to place. The first is the explained node.
        links: The edges among them, in any direction.
        taken: The places of an earlier picture. If it had the first node, every node keeps its place.
        ends: Those of an explained pair. They stand well apart, the first on top, with room between them.

    Returns:
        Each node's x and y in pixels, with y growing downwards.
    """
    centre = nodes[0]
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(links)
    if centre in taken:
        places = {node: complex(*point) for node, point in taken.items()}
    elif ends and ends[0] != ends[1]:
        places = _place_pair(graph, *ends)
    else:
        places = _place_component(graph, centre)

    steps = nx.single_source_shortest_path_length(graph, centre)
    unplaced = [node for node in nodes if node not in places]
    for node in sorted(unplaced, key=lambda node: steps.get(node, np.inf)):
        placed_neighbours = [neighbour for neighbour in graph[node] if neighbour in places]
        anchor = placed_neighbours[0] if placed_neighbours else centre
        places[node] = _free_spot(places[anchor], list(places.values()))
    return {node: [round(places[node].real, 1), round(places[node].imag, 1)] for node in nodes}


def place_all(num_nodes: int, edge_index: NDArray[np.int64]) -> NDArray[np.float64]:
    """Lay out a whole graph of up to a few thousand nodes.

    A small graph is laid out as a neighbourhood is. In a larger one, distances cannot all be kept, and trying gives
    a hairball; so only neighbours are kept close, which shows its communities.

    Args:
        num_nodes: N.
        edge_index: [2, E], in any direction.

    Returns:
        [N, 2], from 0 to 1.
    """
    if num_nodes <= _EXACT_NODES:
        graph = nx.empty_graph(num_nodes)
        graph.add_edges_from(edge_index.T.tolist())
        points = _keep_distances(graph)
    else:
        pairs = np.unique(np.sort(edge_index, axis=0), axis=1)
        points = _unfold(_keep_neighbours(num_nodes, pairs), pairs)
    positions = _as_pairs(points)
    positions -= positions.min(0)
    positions /= max(positions.max(), 1e-9)
    return positions


def _place_component(graph: "nx.Graph[str]", centre: str, rigid: Sequence[str] = ()) -> dict[str, complex]:
    """Place the nodes that `centre` can reach, with `centre` at 0. The `rigid` ones keep their distances exactly."""
    reached = nx.node_connected_component(graph, centre)
    component = graph.copy()
    component.remove_nodes_from([node for node in graph if node not in reached])
    points = _keep_distances(component, rigid) * EDGE_LENGTH
    places = dict(zip(component, (points - points[list(component).index(centre)]).tolist(), strict=True))
    rotation = _upright_rotation(graph, centre, places)
    return {node: point * rotation for node, point in places.items()}


def _place_pair(graph: "nx.Graph[str]", source: str, target: str) -> dict[str, complex]:
    """A node that is not drawn holds the two apart, and keeps their common neighbours off the line between them."""
    spaced = graph.copy()
    spaced.remove_edges_from([(source, target)])
    middle = "+".join(graph)
    nx.add_path(spaced, [source, middle, target])
    places = _place_component(spaced, middle, rigid=[source, middle, target])
    along = places[target] - places[source]
    return {node: point * 1j * abs(along) / along for node, point in places.items()}


def _keep_distances(graph: nx.Graph, rigid: Sequence[str] = ()) -> Points:
    """Return a point per node, with edges of length about 1. This gives small patterns their familiar shapes."""
    if len(graph) == 1:
        return np.zeros(1, dtype=complex)
    distances = nx.floyd_warshall_numpy(graph)
    unreachable = np.isinf(distances)
    distances[unreachable] = distances[~unreachable].max() + 1
    # Small rings are held rigid, or the rest of the neighbourhood would pull them out of shape.
    stiffness = np.ones_like(distances)
    for block in [set(rigid)] if rigid else nx.biconnected_components(graph):
        if 2 < len(block) <= _RIGID_RING_NODES:
            members = [node in block for node in graph]
            stiffness[np.ix_(members, members)] = 50
    return _separate(_majorise_stress(distances, stiffness))


def _majorise_stress(distances: NDArray[np.float64], stiffness: NDArray[np.float64]) -> Points:
    """Run stress majorisation from classical scaling. Kamada-Kawai, the usual choice, often folds a square."""
    size = len(distances)
    centring = np.eye(size) - 1 / size
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    start = eigenvectors[:, -2:] * np.sqrt(eigenvalues[-2:].clip(0))
    jitter = np.random.RandomState(0).normal(scale=0.05, size=(size, 2))
    points: Points = (start + jitter) @ np.array([1j, 1])

    weights = np.divide(stiffness, distances**2, where=distances > 0, out=np.zeros_like(distances))
    inverse_laplacian = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    for _ in range(400):
        apart = points[:, None] - points
        points = inverse_laplacian @ (weights * distances * apart / np.abs(apart).clip(1e-9)).sum(1)
    return points


def _separate(points: Points) -> Points:
    """Push close points apart. A hub's neighbours all want the same ring, and each needs room for its label."""
    for _ in range(60):
        apart = points[:, None] - points
        gap = np.abs(apart).clip(1e-9)
        points = points + 0.4 * (apart / gap * (_LEAST_GAP - gap).clip(0)).sum(1)
    return points


def _upright_rotation(graph: "nx.Graph[str]", centre: str, places: Mapping[str, complex]) -> complex:
    """Return the rotation that puts the nearest roof, a triangle's corner with no other edge, on top."""
    if len(graph) > _UPRIGHT_NODES:
        return 1
    for node in nx.single_source_shortest_path_length(graph, centre):
        if graph.degree[node] == 2 and graph.has_edge(*graph[node]):
            upwards = places[node] - sum(places[corner] for corner in graph[node]) / 2
            return -1j * abs(upwards) / upwards if upwards else 1
    return 1


def _free_spot(anchor: complex, others: Sequence[complex]) -> complex:
    """Return the roomiest spot on a few rings around the anchor, with nearer rings preferred."""
    radii = np.repeat([1, 1.4, 1.8, 2.4, 3], 24) * EDGE_LENGTH
    spots = anchor + radii * np.exp(2j * np.pi * np.arange(len(radii)) / 24.2)
    room = np.abs(spots[:, None] - np.array(others)).min(1).clip(max=_LEAST_GAP * EDGE_LENGTH)
    return complex(spots[np.argmax(room - radii / 20)])


def _keep_neighbours(num_nodes: int, pairs: NDArray[np.int64]) -> Points:
    """Embed the nodes as UMAP does: edges attract, and randomly drawn nodes repel. `pairs` is [2, P]."""
    random = np.random.RandomState(0)
    if pairs.shape[1] > _MOST_SAMPLED_EDGES:
        pairs = pairs[:, random.choice(pairs.shape[1], _MOST_SAMPLED_EDGES, replace=False)]
    source, target = np.hstack([pairs, pairs[::-1]])
    degree = np.bincount(source, minlength=num_nodes).clip(min=1)
    points: Points = random.normal(size=(num_nodes, 2)) @ np.array([1, 1j])

    # Repulsion starts weak, so that communities can gather before they push each other away.
    schedule = zip(np.linspace(1, 0.05, 600), np.geomspace(0.02, 0.5, 600), strict=True)
    for step, repulsion in schedule:
        along = points[target] - points[source]
        pull = _sum_at(source, along / (1 + np.abs(along)), num_nodes) / degree
        away = points[:, None] - points[random.randint(num_nodes, size=(num_nodes, 8))]
        squared = np.abs(away) ** 2
        push = (away / ((0.1 + squared) * (1 + squared))).sum(1)
        points = points + step * (pull + repulsion * push - 0.001 * points)
    return points


def _unfold(points: Points, pairs: NDArray[np.int64]) -> Points:
    """Open up the small patterns that the embedding squeezes into points, and leave the rest in place."""
    size = len(points)
    positions = _as_pairs(points - points.mean())
    positions = positions / positions.std(0).clip(1e-9) * [1.25, 0.8] * 0.55 * np.sqrt(size)
    jitter = np.random.RandomState(0).normal(scale=0.02, size=(size, 2))
    points = (positions + jitter) @ np.array([1, 1j])

    short = pairs[:, np.abs(points[pairs[0]] - points[pairs[1]]) < 2]
    source, target = np.hstack([short, short[::-1]])
    degree = np.bincount(source, minlength=size).clip(min=1)
    for step in np.geomspace(0.5, 0.05, 200):
        first, second = KDTree(_as_pairs(points)).query_pairs(2.2, output_type="ndarray").T
        apart = points[first] - points[second]
        push = 0.25 * apart * (2.2 / np.abs(apart).clip(1e-6) - 1)
        apart = points[source] - points[target]
        spring = 2.5 * apart * (0.8 / np.abs(apart).clip(1e-6) - 1)
        force = _sum_at(first, push, size) - _sum_at(second, push, size) + _sum_at(source, spring, size) / degree
        points = points + step * force / np.abs(force).clip(min=1)
    return np.asarray(points, dtype=np.complex128)


def _sum_at(nodes: NDArray[np.int64], vectors: Points, num_nodes: int) -> Points:
    sums = np.zeros(num_nodes, dtype=complex)
    np.add.at(sums, nodes, vectors)
    return sums


def _as_pairs(points: Points) -> NDArray[np.float64]:
    return np.column_stack([points.real, points.imag])
