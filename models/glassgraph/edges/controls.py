"""Random rationales, which every score of a real one stands beside."""

import numpy as np
import torch
from torch import Tensor

from glassgraph.edges.message_graph import MessageGraph
from glassgraph.graph.neighbourhood import Subgraph
from glassgraph.metrics.controls import CONTROLS


def controls_of(
    message_graph: MessageGraph,
    around: Subgraph,
    mask: Tensor,
    random: torch.Generator,
    count: int = CONTROLS,
) -> Tensor:
    """Return `count` random rationales [K, e] of the size of `mask` [e]. Tied arcs are drawn together."""
    if not message_graph.tied:
        return random_rationales(around, mask[mask > 0], random, count)
    pairs = torch.from_numpy(message_graph.choices(around.edges.numpy()))
    arc_times = _arrival_times(around, random, count)
    times = arc_times.new_ones(count, len(pairs.unique()))
    times.scatter_reduce_(1, pairs.expand(count, -1), arc_times, "amin")
    chosen = _earliest(times, len(pairs[mask > 0].unique()))
    return torch.zeros_like(times).scatter_(1, chosen, 1)[:, pairs]


def random_rationales(around: Subgraph, values: Tensor, random: torch.Generator, count: int = CONTROLS) -> Tensor:
    """Draw masks that hold the same values as a rationale, on random edges that all reach the centre.

    A random set of edges would mostly be cut off from the centre, and make a control that is too easy to beat. So each
    edge gets a random time, which comes after that of an edge that leads on from it, and the earliest edges are taken.

    Args:
        around: The computation graph of one node.
        values: [m], the rationale's mask values.
        random: The source of the draws.
        count: K, how many to draw.

    Returns:
        [K, e].
    """
    times = _arrival_times(around, random, count)
    chosen = _earliest(times, len(values))
    shuffles = torch.rand(chosen.shape, generator=random, device="cpu").numpy().argsort(1)
    masks = np.zeros(times.shape, dtype=np.float32)
    masks[np.arange(count)[:, None], chosen.numpy()] = values.numpy()[shuffles]
    return torch.from_numpy(masks)


def _arrival_times(around: Subgraph, random: torch.Generator, count: int) -> Tensor:
    """Return [K, e], from 0 to 1: an edge's time comes after that of an edge that leads on from it to the centre."""
    times = torch.rand(count, around.num_edges, generator=random, device="cpu")
    bounds = (0, *around.edge_counts)
    for hop in range(1, around.hops):
        source, target = around.edge_index
        nearer = slice(bounds[hop - 1], bounds[hop])
        further = slice(bounds[hop], bounds[hop + 1])
        reached_at = times.new_ones(count, around.node_counts[hop])
        reached_at.scatter_reduce_(1, source[nearer].expand(count, -1), times[:, nearer], "amin")
        earliest = reached_at.index_select(1, target[further])
        times[:, further] = earliest + (1 - earliest) * times[:, further]
    return times


def _earliest(times: Tensor, count: int) -> Tensor:
    """Return the `count` earliest of each row of `times` [K, e], in order. Of equal times, the first is earlier."""
    # The bits of a float that is not negative sort as it does, so one key holds the time and the position.
    keys = times.numpy().view(np.int32).astype(np.int64) << 32 | np.arange(times.shape[1])
    if 0 < count < times.shape[1]:
        keys.partition(count - 1, axis=1)
    return torch.from_numpy(np.sort(keys[:, :count], axis=1) & 0xFFFFFFFF)
