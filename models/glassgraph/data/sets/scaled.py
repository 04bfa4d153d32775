"""Generated graphs of any size, for measuring time and memory."""

import numpy as np
import torch

from glassgraph.data.core.assembly import assemble
from glassgraph.data.core.graph import Graph

_HOMOPHILY = 0.7
_LARGEST_HUB = 250


def heavy_tailed(nodes: int, edges: int, features: int = 32, classes: int = 8, seed: int = 0) -> Graph:
    """About `edges` undirected edges, most within a class. Features alone tell the class only roughly.

    Expected degrees follow a power law with exponent 3, up to 250 times the mean, whatever the size.
    """
    random = np.random.default_rng(seed)
    y = np.sort(random.integers(classes, size=nodes))
    weight = np.minimum(1 + random.pareto(2, nodes), 2 * _LARGEST_HUB).cumsum()
    bounds = np.r_[0, weight][np.searchsorted(y, np.arange(classes + 1))]
    # In order, which the search is many times quicker for.
    source = np.searchsorted(weight, np.sort(random.random(edges)) * weight[-1])
    within, own = random.random(edges) < _HOMOPHILY, y[source]
    place = random.uniform(np.where(within, bounds[own], 0), np.where(within, bounds[own + 1], weight[-1]))
    target = np.searchsorted(weight, place)
    x = random.standard_normal((nodes, features), dtype=np.float32)
    x += (random.standard_normal((classes, features)) / features**0.5).astype(np.float32)[y]
    shuffle, apart = random.permutation(nodes), source != target
    back = shuffle.argsort()
    return assemble(
        f"heavy-tailed-{nodes}",
        [str(node) for node in range(nodes)],
        torch.from_numpy(shuffle[np.stack([source[apart], target[apart]])]),
        x=torch.from_numpy(x[back]),
        y=torch.from_numpy(y[back]),
        directed=False,
    )
