"""Generated graphs of any size, for measuring time and memory."""

import numpy as np
import torch

from glassgraph.graph.assembly import assemble
from glassgraph.graph.graph import Graph
from glassgraph.graph.neighbourhood import Positions

_HOMOPHILY = 0.7
_LARGEST_HUB = 250


def heavy_tailed(nodes: int, edges: int, features: int = 32, classes: int = 8, seed: int = 0) -> Graph:
    """Generate an undirected graph in which most edges stay within a class, and features tell the class only roughly.

    Expected degrees follow a power law with exponent 3, up to 250 times the mean, whatever the size.

    Args:
        nodes: The number of nodes.
        edges: The number of edges that are drawn. Repeats and self-loops make it a little smaller.
        features: The number of features.
        classes: The number of classes.
        seed: Decides everything.
    """
    random = np.random.default_rng(seed)
    y = np.sort(random.integers(classes, size=nodes))
    ends = _drawn_edges(y, classes, edges, random)
    x = random.standard_normal((nodes, features), dtype=np.float32)
    class_means = random.standard_normal((classes, features)) / features**0.5
    x += class_means.astype(np.float32)[y]

    new_position = random.permutation(nodes)
    old_position = new_position.argsort()
    return assemble(
        f"heavy-tailed-{nodes}",
        [str(node) for node in range(nodes)],
        torch.from_numpy(new_position[ends]),
        x=torch.from_numpy(x[old_position]),
        y=torch.from_numpy(y[old_position]),
        directed=False,
    )


def _drawn_edges(y: Positions, classes: int, count: int, random: np.random.Generator) -> Positions:
    """Return [2, about count], for nodes that stand in the order of their classes `y`.

    Each node takes a stretch of a line, as long as its expected degree, and an end is a random point on that line.
    """
    stretch_ends = np.minimum(1 + random.pareto(2, len(y)), 2 * _LARGEST_HUB).cumsum()
    length = stretch_ends[-1]
    class_bounds = np.r_[0, stretch_ends][np.searchsorted(y, np.arange(classes + 1))]
    # The search is many times quicker for points in order.
    source = np.searchsorted(stretch_ends, np.sort(random.random(count)) * length)
    stays_in_class = random.random(count) < _HOMOPHILY
    low = np.where(stays_in_class, class_bounds[y[source]], 0)
    high = np.where(stays_in_class, class_bounds[y[source] + 1], length)
    target = np.searchsorted(stretch_ends, random.uniform(low, high))
    ends: Positions = np.stack([source, target])[:, source != target]
    return ends
