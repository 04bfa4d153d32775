"""Graphs that need no files."""

import random

import networkx as nx
import torch

from glassgraph.data.core.assembly import assemble
from glassgraph.data.core.graph import Graph
from glassgraph.data.core.splits import stratified_split

_HOUSE_EDGES = ((0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4))
_HOUSE_CLASSES = (1, 1, 2, 2, 3)


def ba_shapes(seed: int = 0, base: int = 300, houses: int = 80) -> Graph:
    """BA-Shapes (Ying et al., 2019): five-node houses hung on a Barabási-Albert graph, and 1% random edges.

    A node's class is its place in a house. There are no features; the houses' edges are the ground truth.
    """
    draw = random.Random(seed)
    graph = nx.barabasi_albert_graph(base, 5, seed=draw)
    for anchor in draw.sample(range(base), houses):
        first = len(graph)
        graph.add_edges_from(((first + u, first + v) for u, v in _HOUSE_EDGES), house=True)
        graph.add_edge(anchor, first)
    wanted = round(graph.number_of_edges() * 1.01)
    while graph.number_of_edges() < wanted:
        graph.add_edge(*draw.sample(range(len(graph)), 2))
    y = torch.tensor([0] * base + list(_HOUSE_CLASSES) * houses, device="cpu")
    return assemble(
        "ba-shapes",
        [str(node) for node in range(len(graph))],
        y.new_tensor(list(graph.edges)).T,
        y=y,
        split=stratified_split(y, val=0.1, test=0.1, seed=seed),
        classes=("base", "house middle", "house bottom", "house top"),
        directed=False,
        edge_truth=y.new_tensor([house for *_, house in graph.edges(data="house", default=False)]),
    )


def karate() -> Graph:
    """Zachary's karate club, labelled by the side that each member took. A member's feature is who they are."""
    graph = nx.karate_club_graph()
    classes = ("Mr. Hi", "Officer")
    y = torch.tensor([classes.index(club) for _, club in graph.nodes(data="club")], device="cpu")
    return assemble(
        "karate",
        [str(node) for node in graph],
        y.new_tensor(list(graph.edges)).T,
        x=torch.eye(len(graph), device="cpu"),
        y=y,
        classes=classes,
        features=[f"is member {node}" for node in graph],
        directed=False,
    )
