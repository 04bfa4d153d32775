"""Channels: the ways in which a column is mixed over the graph. Each gives every column a feature of its own.

| Filter | Undirected | Directed |
| --- | --- | --- |
| `mean`, `symmetric` | one mixture of the node and those around it | own; outgoing; incoming |
| `hops` | own; 1, 2, ... steps away | own; 1, 2, ... steps outgoing; the same incoming |

On a directed graph a flag is counted over the neighbours and not averaged, since one flagged neighbour says as much
among fifty others as among two. Further channels may each give a `summaries.Summary` of some columns.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from glassgraph.ops.graph_filter import apply_filter, powers, shift_operator, step_operator
from glassgraph.terms.settings import Side, TermSettings
from glassgraph.terms.summaries import Summary, clustering, summarised


class Place(NamedTuple):
    """Whose values a channel reads.

    Attributes:
        side: The node alone, those near it, or those that its edges lead to or come from.
        steps: How far away they are. None if the filter's taps mix several distances.
        summary: What it reads of them, if not their mean.
    """

    side: Side
    steps: int | None
    summary: Summary | None = None

    @property
    def includes_own(self) -> bool:
        """Whether the node's own value is read, other than by a walk that turns back."""
        return self in (OWN, MIXED) or self.summary == "difference"

    @property
    def counts_flags(self) -> bool:
        return self.side in ("outgoing", "incoming") and self.steps in (None, 1) and not self.summary


OWN = Place("own", 0)
MIXED = Place("nearby", None)


def places_of(config: TermSettings, directed: bool) -> list[Place]:
    """Return the place of each channel. The first is the one that includes the node's own value."""
    sides: list[Side] = ["outgoing", "incoming"] if directed else ["nearby"]
    if config.filter == "hops":
        return [OWN, *(Place(side, steps) for steps in range(1, config.R + 1) for side in sides)]
    if directed:
        return [OWN, *(Place(side, None) for side in sides)]
    return [MIXED if config.R else OWN]


class Channel(NamedTuple):
    """A linear filter `H = first @ sum_h taps[h] shift^h` on one graph.

    Attributes:
        place: Whose values it reads. At a single distance, the taps are fixed so that H takes that many steps.
        first: Sparse [N, N], the step to the neighbours. None is the identity.
        shift: Sparse [N, N], a further step. None if H is the identity.
        clustering: [N, 1], if that is what the place reads.
    """

    place: Place
    first: Tensor | None
    shift: Tensor | None
    clustering: Tensor | None = None

    def filtered(self, x: Tensor, taps: Tensor, flags: Tensor | None) -> Tensor:
        """Return `H x` [N, d] for the model's `taps`, counting the `flags` [d] where the place does."""
        if self.shift is None:
            return x
        return self._first_step(apply_filter(self.shift, x, taps_at(self.place, taps)), flags)

    def summarised(self, x: Tensor, centre: Tensor) -> Tensor:
        """Return [N, d]: the place's summary of `x` [N, d], less its `centre` [d]. Without neighbours, it is 0."""
        assert self.first is not None
        assert self.place.summary is not None
        neighbours = self.first.crow_indices().diff()
        if self.clustering is not None:
            read = self.clustering
        else:
            receiver = torch.repeat_interleave(neighbours)
            source = self.first.col_indices()
            columns = x.double().split(1, dim=1)
            read = torch.cat([summarised(self.place.summary, one, one[source], receiver) for one in columns], dim=1)
        return (read - centre) * (neighbours > 0)[:, None]

    def by_tap(self, x: Tensor, taps: Tensor, flags: Tensor | None) -> Iterator[Tensor]:
        """Yield what each of the `taps` multiplies, as [N, d]. For taps that sum to 1, that adds up to `filtered`."""
        if self.shift is None or self.place.steps is not None:
            yield from [self.filtered(x, taps, flags)] * len(taps)
            return
        for power in powers(self.shift, x, len(taps)):
            yield self._first_step(power, flags)

    def _first_step(self, x: Tensor, flags: Tensor | None) -> Tensor:
        if self.first is None:
            return x
        return (self.first @ x).mul_(self.scale(flags))

    def scale(self, flags: Tensor | None) -> Tensor:
        """Return what the first step's means [N, d] are multiplied by: 0 without neighbours, and for a count those."""
        assert self.first is not None
        neighbours = self.first.crow_indices().diff()[:, None]
        if flags is None or not self.place.counts_flags:
            return neighbours > 0
        return neighbours.where(flags, neighbours > 0)


def all_filtered(
    channels: list[Channel], x: Tensor, centres: Sequence[Tensor], taps: Tensor, flags: Tensor | None
) -> Iterator[Tensor]:
    """Yield each channel's `filtered` of `x` [N, d] less its centre [d]. A step goes on from the one before it."""
    centred = x - centres[0]
    walked: dict[Side, Tensor] = {}
    for channel, centre in zip(channels, centres, strict=False):
        side, steps, _ = channel.place
        offset = centre - centres[0]
        if not steps or channel.shift is None:
            yield channel.filtered(centred - offset if offset.any() else centred, taps, flags)
        else:
            # Where a node has neighbours, the first step is like any other.
            walked[side] = channel.shift @ walked.get(side, centred)
            yield (walked[side] - offset).mul_(channel.scale(flags))


def taps_at(place: Place, taps: Tensor) -> Tensor:
    """Return a channel's taps: the model's, or for a single distance those that pick it."""
    if place.steps is None:
        return taps
    return torch.cat([taps.new_zeros(max(place.steps - 1, 0)), taps.new_ones(1)])


def channels_of(
    places: list[Place],
    edge_index: Tensor,
    links: Tensor,
    nodes: int,
    averages: bool,
    self_loops: bool,
    degree: Tensor | None = None,
) -> list[Channel]:
    """Build the channels on a graph.

    Args:
        places: Where each reads.
        edge_index: [2, E].
        links: [2, L], the edges in both directions.
        nodes: N.
        averages: Whether a step is a mean, or is normalised symmetrically.
        self_loops: Whether a step of the mixed channel can stay in place.
        degree: [N], if the graph is part of a larger one: the degrees there.
    """
    steps: dict[Side, tuple[Tensor, Tensor]] = {}
    channels = []
    for place in places:
        if place == OWN:
            channels.append(Channel(place, None, None))
        elif place == MIXED:
            channels.append(Channel(place, None, shift_operator(links, nodes, averages, self_loops, degree)))
        else:
            if place.side not in steps:
                edges = {"nearby": links, "outgoing": edge_index.flip(0), "incoming": edge_index}[place.side]
                # A walk that reaches a dead end stays there. A node that has no first step gets the centre.
                steps[place.side] = step_operator(edges, nodes), shift_operator(edges, nodes, True, False)
            first, shift = steps[place.side]
            channels.append(
                Channel(place, first, shift, clustering(first)[:, None] if place.summary == "clustering" else None)
            )
    return channels


def side_by_side(blocks: list[Tensor]) -> Tensor:
    """Join the channels' blocks [N, d, ...] along their second axis, without copying a single one."""
    if len(blocks) == 1:
        return blocks[0]
    return torch.cat(blocks, dim=1)
