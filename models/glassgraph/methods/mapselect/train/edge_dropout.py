"""Random ways to drop arcs in training, so that a classifier copes with whatever a budget leaves it."""

import torch
from torch import Tensor

from glassgraph.methods.mapselect.nn.budgeting import ranks_by_receiver
from glassgraph.methods.mapselect.nn.config import AttentionConfig
from glassgraph.methods.mapselect.train.batches import Batch

PERIOD = 10
_MOST_ARCS_PER_NODE = 4


def at_a_random_rate(batch: Batch, by_pairs: bool = False) -> Batch:
    """Drop each arc with one chance, which is itself random. With `by_pairs`, both directions go together."""
    rate = torch.rand((), device=batch.arcs.device)
    draws = _pair_draws(batch) if by_pairs else torch.rand(len(batch.arcs), device=rate.device)
    return batch.only(draws > rate)


def a_few_per_node(batch: Batch) -> Batch:
    """Keep one to four random arcs into each node, as a local budget would."""
    allowed = torch.randint(1, _MOST_ARCS_PER_NODE + 1, (), device=batch.arcs.device)
    draws = torch.rand(len(batch.arcs), device=batch.arcs.device)
    return batch._replace(multiplicity=None).only(ranks_by_receiver(draws, batch.edge_index[1]) < allowed)


def with_nodes_cut_off(batch: Batch) -> Batch:
    """Drop all arcs at a random share of the nodes. Half of the time, that is all of them."""
    share = 2 * torch.rand((), device=batch.arcs.device)
    is_connected = torch.rand(len(batch.nodes), device=share.device) > share
    return batch.only(is_connected[batch.edge_index].all(0))


def for_sealed_step(batch: Batch, step: int, config: AttentionConfig) -> Batch:
    """Of every ten steps, leave four whole, drop arcs at random in three, and cut nodes off in three.

    The last kind makes *no evidence* give what a node's own columns say, or else the classes' shares. Without it, the
    absence of edges becomes a signal of its own, and an empty rationale "explains" a verdict.
    """
    turn = step % PERIOD
    if turn in (1, 4, 7):
        if config.scope == "local" and step % 2:
            return a_few_per_node(batch)
        return at_a_random_rate(batch, by_pairs=config.scope == "global")
    if turn in (2, 5, 8):
        return with_nodes_cut_off(batch)
    return batch


def _pair_draws(batch: Batch) -> Tensor:
    """Return uniform draws [e] that are equal for the two directions between two nodes."""
    of_nodes = 1 + torch.rand(len(batch.nodes), dtype=torch.float64, device=batch.arcs.device)
    return (of_nodes[batch.edge_index].prod(0) * 1e6).frac()
