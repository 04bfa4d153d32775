"""Each node's links from the highest score down, so that a budget takes the first few and never touches the rest."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from glassgraph.graph.neighbourhood import Positions, spans
from glassgraph.methods.mapselect.classifier.budgeting import ROUNDING, TIE_DECIMALS
from glassgraph.methods.mapselect.classifier.frozen import FrozenModel
from glassgraph.ops.sorting import by_group
from glassgraph.runtime.mapped import shared

SELF_LOOP = -1


class Inboxes(NamedTuple):
    """What some nodes read. Each has a run of entries: its own self-loop, and then its retained links.

    Attributes:
        nodes: [n].
        starts: [n], where each node's entries begin. `sizes` says how many it has.
        links: [m], each entry's link, or `SELF_LOOP`. `senders` and `mask` run along with it.
    """

    nodes: Positions
    starts: Positions
    sizes: Positions
    links: Positions
    senders: Positions
    mask: NDArray[np.float32]

    def part(self, start: int, stop: int) -> "Inboxes":
        """Return the inboxes of `nodes[start:stop]`."""
        first = self.starts[start]
        entries = slice(first, self.starts[stop - 1] + self.sizes[stop - 1])
        return Inboxes(
            self.nodes[start:stop],
            self.starts[start:stop] - first,
            self.sizes[start:stop],
            self.links[entries],
            self.senders[entries],
            self.mask[entries],
        )


Choice = Callable[[Positions], Inboxes]
"""Gives the inboxes of any nodes, under one budget."""


@final
class RankedLinks:
    """A quicker way to `FrozenModel.mask` for a few nodes, which the tests compare it with.

    Attributes:
        links: [N + L]: for each node `SELF_LOOP`, and then its links. `scores` and `senders` run along with it.
        starts: [N + 1], where each node's entries begin. `sizes` [N] says how many it has.
        by_rank: Whether the order of the scores is all that a budget goes by.
    """

    def __init__(self, model: FrozenModel) -> None:
        self.model = model
        self.selector = model.module.selector
        self.config = model.module.config
        link_starts = model.linked.adjacency.starts
        self.starts = link_starts + np.arange(len(link_starts))
        self.sizes = np.diff(self.starts)
        source, target = model.linked.links.edge_index

        def ranked() -> Tensor:
            if self.config.sealed:
                order = by_group(model.scores.round(decimals=TIE_DECIMALS), target, stable=True)
            else:
                order = by_group(model.scores, target)
            return torch.from_numpy(np.insert(order.numpy(), link_starts[:-1], SELF_LOOP))

        self.links = shared("ranked", ranked).numpy()
        self.scores = shared("ranked-scores", lambda: self._along_entries(model.scores, np.inf)).numpy()
        self.senders = shared("senders", lambda: self._along_entries(source, np.arange(len(self.sizes)))).numpy()
        self.by_rank = self.selector.keeps_the_highest and model.is_open is None and not self.config.relative
        self._threshold = lru_cache(256)(self.selector.threshold)

    def within(self, budget: float) -> Choice:
        """Return the choice that a budget makes."""
        if not self.by_rank:
            return partial(self._by_selector, budget)
        if self.config.scope == "local" or budget == 0:
            return partial(self._first_few, int(budget))
        return partial(self._above, self._threshold(budget) if budget < 1 else -np.inf)

    def only(self, links: Positions) -> Choice:
        """Return the choice that retains these links whole, and no other."""

        def choose(nodes: Positions) -> Inboxes:
            entries = spans(self.starts[nodes], self.sizes[nodes])
            return self._retained(nodes, entries, np.isin(self.links[entries], links).astype(np.float32))

        return choose

    def _first_few(self, count: int, nodes: Positions) -> Inboxes:
        first = self.starts[nodes]
        sizes = self.sizes[nodes]
        taken = np.minimum(sizes, count + 1)
        if not self.config.sealed:
            # Scores that lie close together at the boundary share a slot.
            last = (first + taken - 1)[taken < sizes]
            if len(last) and (self.scores[last] - np.maximum(self.scores[last + 1], 0)).min() < 1:
                return self._by_selector(count, nodes)
        entries = spans(first, taken)
        mask = np.ones(len(entries), dtype=np.float32)
        return Inboxes(nodes, taken.cumsum() - taken, taken, self.links[entries], self.senders[entries], mask)

    def _above(self, threshold: float, nodes: Positions) -> Inboxes:
        entries = spans(self.starts[nodes], self.sizes[nodes])
        excess = self.scores[entries] - threshold
        excess[excess > (0 if self.config.sealed else 1 - ROUNDING)] = 1
        return self._retained(nodes, entries, excess)

    def _by_selector(self, budget: float, nodes: Positions) -> Inboxes:
        sizes = self.sizes[nodes]
        entries = spans(self.starts[nodes], sizes)
        links = self.links[entries]
        is_link = links != SELF_LOOP
        receivers = torch.from_numpy(np.arange(len(nodes)).repeat(sizes - 1))
        mask = np.ones(len(entries))
        mask[is_link] = self.model.mask_of_links(torch.from_numpy(links[is_link]), receivers, budget).numpy()
        return self._retained(nodes, entries, mask)

    def _retained(self, nodes: Positions, entries: Positions, mask: NDArray[np.floating]) -> Inboxes:
        """Of all the `entries` of `nodes`, keep the self-loops and those whose `mask` is above 0."""
        sizes = self.sizes[nodes]
        starts = sizes.cumsum() - sizes
        mask[starts] = 1
        is_kept = mask > ROUNDING
        entries = entries[is_kept]
        sizes = np.add.reduceat(is_kept, starts, dtype=np.int64)
        mask = mask[is_kept].astype(np.float32)
        return Inboxes(nodes, sizes.cumsum() - sizes, sizes, self.links[entries], self.senders[entries], mask)

    def _along_entries(self, of_links: Tensor, of_loops: float | Positions) -> Tensor:
        values = of_links.numpy()
        entries = values[self.links] if len(values) else np.empty(len(self.links), values.dtype)
        entries[self.starts[:-1]] = of_loops
        return torch.from_numpy(entries)
