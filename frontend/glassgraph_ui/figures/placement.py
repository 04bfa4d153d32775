"""Where a neighbourhood's nodes go. A node that has a place keeps it."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np

EDGE_LENGTH = 100
_LEAST_GAP = 0.6
_RIGID_UP_TO = 8
Places = Mapping[str, Sequence[float]]


def place(nodes: Sequence[str], links: Sequence[tuple[str, str]], taken: Places) -> dict[str, list[float]]:
    """Positions for `nodes`, of which the first is the explained one."""
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(links)
    places = {node: complex(*at) for node, at in taken.items()} if nodes[0] in taken else _fresh(graph, nodes[0])
    steps = nx.single_source_shortest_path_length(graph, nodes[0])
    for node in sorted((node for node in nodes if node not in places), key=lambda node: steps.get(node, np.inf)):
        anchor = next((places[other] for other in graph[node] if other in places), places[nodes[0]])
        places[node] = _free_spot(anchor, list(places.values()))
    return {node: [round(places[node].real, 1), round(places[node].imag, 1)] for node in nodes}


def _fresh(graph: "nx.Graph[str]", centre: str) -> dict[str, complex]:
    """Distances on the page follow those in the graph, which gives small patterns their familiar shapes."""
    reached = nx.node_connected_component(graph, centre)
    if len(reached) == 1:
        return {centre: 0j}
    inside = np.array([node in reached for node in graph])
    nodes = [node for node in graph if node in reached]
    distances = nx.floyd_warshall_numpy(graph)[inside][:, inside]
    # Small rings are held rigid, or the rest of the neighbourhood would pull them out of shape.
    stiffness = np.ones_like(distances)
    for block in nx.biconnected_components(graph):
        if 2 < len(block) <= _RIGID_UP_TO:
            members = [node in block for node in nodes]
            stiffness[np.ix_(members, members)] = 50
    points = _separated(_stress_layout(distances, stiffness)) * EDGE_LENGTH
    places = dict(zip(nodes, (points - points[0]).tolist(), strict=True))
    turn = _upright(graph, centre, places)
    return {node: at * turn for node, at in places.items()}


def _stress_layout(distances: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Stress majorisation from classical scaling, as complex numbers. Kamada-Kawai often folds a square."""
    size = len(distances)
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    start = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    points = (start + np.random.RandomState(0).normal(scale=0.05, size=(size, 2))) @ np.array([1j, 1])
    weights = np.divide(stiffness, distances**2, where=distances > 0, out=np.zeros_like(distances))
    inverse = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    for _ in range(400):
        apart = points[:, None] - points
        points = inverse @ (weights * distances * apart / np.abs(apart).clip(1e-9)).sum(1)
    spread: np.ndarray = points
    return spread


def _separated(points: np.ndarray) -> np.ndarray:
    """A hub's neighbours all want the same ring. Pushed apart, each has room for its label."""
    for _ in range(60):
        apart = points[:, None] - points
        gap = np.abs(apart).clip(1e-9)
        points = points + 0.4 * (apart / gap * (_LEAST_GAP - gap).clip(0)).sum(1)
    return points


def _upright(graph: "nx.Graph[str]", centre: str, places: Mapping[str, complex]) -> complex:
    """The turn that puts the nearest roof, a two-edged corner of a triangle, on top. Else the long side stays level."""
    for node in nx.single_source_shortest_path_length(graph, centre):
        if graph.degree[node] == 2 and graph.has_edge(*graph[node]) and len(graph) <= 20:
            up = places[node] - sum(places[other] for other in graph[node]) / 2
            return -1j * abs(up) / up if up else 1
    return 1


def _free_spot(anchor: complex, others: Sequence[complex]) -> complex:
    """The roomiest of a few rings of spots around the anchor, nearer rings preferred."""
    radii = np.repeat([1, 1.4, 1.8, 2.4, 3], 24) * EDGE_LENGTH
    spots = anchor + radii * np.exp(2j * np.pi * np.arange(len(radii)) / 24.2)
    room = np.abs(spots[:, None] - np.array(others)).min(1).clip(max=_LEAST_GAP * EDGE_LENGTH)
    return complex(spots[np.argmax(room - radii / 20)])
