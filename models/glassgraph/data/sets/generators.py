"""Small graphs that need no files: three with planted motifs, and the karate club.

The motif graphs are those of Ying et al. (2019). They have no features, so a node's class can be told from the edges
alone. The edges inside the motifs are the ground truth.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import torch

from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import stratified_split


class Motif(NamedTuple):
    """A small pattern to plant. Its node 0 is joined to the base graph.

    Attributes:
        edges: Its edges, between nodes that are numbered from 0.
        labels: The class of each of its nodes. Class 0 is that of the base graph.
    """

    edges: Sequence[tuple[int, int]]
    labels: Sequence[int]


HOUSE = Motif(edges=[(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4)], labels=[1, 1, 2, 2, 3])
CYCLE = Motif(edges=list(nx.cycle_graph(6).edges), labels=[1] * 6)
GRID = Motif(edges=list(nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3)).edges), labels=[1] * 9)


def ba_shapes(seed: int = 0, base: int = 300, houses: int = 80) -> Graph:
    """Generate BA-Shapes: five-node houses on a Barabási-Albert graph, and 1% random edges.

    Args:
        seed: Decides the base graph, where the houses stand, the random edges and the split.
        base: The number of nodes in the base graph.
        houses: The number of houses.

    Returns:
        A graph in which a node's class is its place in a house.
    """
    generator = random.Random(seed)
    network = nx.barabasi_albert_graph(base, 5, seed=generator)
    classes = ("base", "house middle", "house bottom", "house top")
    return _planted("ba-shapes", network, HOUSE, houses, 0.01, classes, generator, seed)


def tree_cycles(seed: int = 0) -> Graph:
    """Generate Tree-Cycles: 60 six-node cycles on a binary tree, and 1% random edges, placed and split by `seed`."""
    return _planted(
        "tree-cycles", nx.balanced_tree(2, 8), CYCLE, 60, 0.01, ("tree", "cycle"), random.Random(seed), seed
    )


def tree_grid(seed: int = 0) -> Graph:
    """Generate Tree-Grid: 80 grids of nine nodes on a binary tree, and 10% random edges, placed and split by `seed`."""
    return _planted("tree-grid", nx.balanced_tree(2, 8), GRID, 80, 0.1, ("tree", "grid"), random.Random(seed), seed)


def karate() -> Graph:
    """Return Zachary's karate club, labelled by the side that each member took. A member's feature is who they are."""
    network = nx.karate_club_graph()
    classes = ("Mr. Hi", "Officer")
    labels = [classes.index(club) for _, club in network.nodes(data="club")]
    return assemble(
        "karate",
        [str(node) for node in network],
        torch.tensor(list(network.edges), device="cpu").T,
        x=torch.eye(len(network), device="cpu"),
        y=torch.tensor(labels, device="cpu"),
        classes=classes,
        features=[f"is member {node}" for node in network],
        directed=False,
    )


def _planted(
    name: str,
    network: nx.Graph,
    motif: Motif,
    copies: int,
    noise: float,
    classes: tuple[str, ...],
    generator: random.Random,
    seed: int,
) -> Graph:
    """Join `copies` of a motif to different nodes of `network`, and add a share `noise` of random edges."""
    labels = [0] * len(network)
    for anchor in generator.sample(range(len(network)), copies):
        first = len(network)
        network.add_edges_from(((first + u, first + v) for u, v in motif.edges), planted=True)
        network.add_edge(anchor, first)
        labels.extend(motif.labels)
    wanted = round(network.number_of_edges() * (1 + noise))
    while network.number_of_edges() < wanted:
        network.add_edge(*generator.sample(range(len(network)), 2))

    y = torch.tensor(labels, device="cpu")
    is_planted = [planted for _, _, planted in network.edges(data="planted", default=False)]
    return assemble(
        name,
        [str(node) for node in range(len(network))],
        y.new_tensor(list(network.edges)).T,
        y=y,
        split=stratified_split(y.numpy(), val=0.1, test=0.1, seed=seed),
        classes=classes,
        directed=False,
        edge_truth=y.new_tensor(is_planted),
    )
