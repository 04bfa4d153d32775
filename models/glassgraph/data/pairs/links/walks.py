"""What a graph's links say about pairs of nodes. A pair is always read as if it had no link of its own.

That one rule keeps a training link out of the graph that its columns come from, and lets a link that exists be
explained without itself.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

MOST_WALKS = (400, 400, 150)
"""Where a node has more walks of one, two or three steps, so many are followed, which bounds the work at hubs."""
_GOLDEN = (5**0.5 - 1) / 2


@final
class Links:
    """Who is linked to whom among N nodes. Two nodes are neighbours whichever way their link points.

    Args:
        ends: [2, R], a source and a target in each row. Rows may repeat, and none is a self-loop.
        count: N.
        is_recent: [R].

    Attributes:
        keys: [K], ascending: `node * N + neighbour`. A position among them is called a *slot*.
        starts: [N + 1], where each node's slots begin.
        flags: By name, [K]: whether a link leads `out` of the node or `in` to it, whether one is `recent`, and `any`.
        totals: By the same names, [N]: for how many of a node's neighbours that holds.
    """

    def __init__(self, ends: Positions, count: int, is_recent: Flags) -> None:
        self.count = count
        self.keys, slots = np.unique(ends * count + ends[::-1], return_inverse=True)
        owners, self.neighbours = np.divmod(self.keys, count)
        self.degree = np.bincount(owners, minlength=count)
        self.starts = np.append(0, self.degree.cumsum())
        marked = {"out": slots[0], "in": slots[1], "recent": slots[:, is_recent].ravel()}
        self.flags = {name: np.bincount(own, minlength=len(self.keys)) > 0 for name, own in marked.items()}
        self.flags["any"] = np.ones(len(self.keys), dtype=bool)
        self.totals = {name: np.bincount(owners[own], minlength=count) for name, own in self.flags.items()}

    def slots(self, nodes: Positions, others: Positions) -> Positions:
        """Return [n]: the slot of each of `others` among the neighbours of its node, or -1."""
        wanted = nodes * self.count + others
        if not len(self.keys):
            return np.full_like(wanted, -1)
        found = self.keys.searchsorted(wanted)
        return np.where(self.keys.take(found, mode="clip") == wanted, found, -1)

    def has(self, flag: str, slots: Positions) -> Flags:
        """Return [n]: one of the `flags` at these slots, and false at -1."""
        found = slots >= 0
        found[found] = self.flags[flag][slots[found]]
        return found

    def around(self, node: int) -> slice:
        """Return the slots of one node."""
        return slice(self.starts[node], self.starts[node + 1])


class Walks(NamedTuple):
    """T walks of one length. Those of one walker stand together, and their chances add up to 1.

    Attributes:
        walker: [T], the position among `Surroundings.origins` of the node that each begins at.
        nodes: [steps + 1, T], all that each passes.
        chance: [T], that a random walk takes it.
    """

    walker: Positions
    nodes: Positions
    chance: Floats


class Paths(NamedTuple):
    """T ways from one end of a pair, whose weights add up to one of that pair's columns.

    Attributes:
        pair: [T].
        nodes: [steps + 1, T]. A way that is shorter than the rest begins by repeating its first node.
        weight: [T].
        are_halves: Whether they stop where they meet those from the other end. Whole ones would be too many to list.
    """

    pair: Positions
    nodes: Positions
    weight: Floats
    are_halves: bool = False


@final
class Surroundings:
    """The walks from both ends of n pairs. Each is worked out when it is first needed.

    Args:
        links: The graph.
        pairs: [2, n].
        most_walks: Of each length, from each end.

    Attributes:
        origins: [2n], the first ends and then the second ones. `partners` holds the other end of each.
        degree: [2n], of the origins, without their partners.
    """

    def __init__(self, links: Links, pairs: Positions, most_walks: Sequence[int] = MOST_WALKS) -> None:
        self.links = links
        self.most_walks = most_walks
        self.pairs = pairs
        self.size = pairs.shape[1]
        self.origins = pairs.ravel()
        self.partners = pairs[::-1].ravel()
        self._own_slot = links.slots(self.origins, self.partners)
        self.degree = links.degree[self.origins] - (self._own_slot >= 0)
        self._paths: dict[str, Paths] = {}
        self._walks = {0: Walks(np.arange(2 * self.size), self.origins[None], np.ones(2 * self.size))}

    def once(self, name: str, find: Callable[["Surroundings"], Paths]) -> Paths:
        """Return what `find` gives, which is kept under this name."""
        if name not in self._paths:
            self._paths[name] = find(self)
        return self._paths[name]

    def total(self, flag: str) -> Positions:
        """Return [2, n]: `Links.totals` of both ends, without their own link."""
        totals: Positions = self.links.totals[flag][self.origins] - self.links.has(flag, self._own_slot)
        return totals.reshape(2, -1)

    def degree_at(self, walker: Positions, nodes: Positions) -> Positions:
        """Return [T]: the degrees of some nodes, without the own link of each walker's pair."""
        is_end = (nodes == self.origins[walker]) | (nodes == self.partners[walker])
        degrees: Positions = self.links.degree[nodes] - (is_end & (self._own_slot >= 0)[walker])
        return degrees

    def walks(self, steps: int) -> Walks:
        """Return the random walks of so many steps from each origin."""
        if steps not in self._walks:
            self._walks[steps] = self._extended(self.walks(steps - 1))
        return self._walks[steps]

    @cached_property
    def two_steps(self) -> Paths:
        """Through each common neighbour, from the first end to the second. Each weighs 1."""
        ends = self.pairs
        fewer, more = np.where(np.less_equal(*self.degree.reshape(2, -1)), ends, ends[::-1])
        pair, nth = _counted(self.links.degree[fewer])
        middle = self.links.neighbours[self.links.starts[fewer[pair]] + nth]
        is_common = self.links.slots(more[pair], middle) >= 0
        pair = pair[is_common]
        return Paths(pair, np.stack([ends[0, pair], middle[is_common], ends[1, pair]]), np.ones(len(pair)))

    def three_steps(self) -> Paths:
        """The path a-x-y-b weighs 1 / (d(x) d(y) √(d(a) d(b))). It is found from both ends, at half of that each."""
        walker, nodes, chance = self.walks(2)
        arrives = (nodes[2] != nodes[0]) & (self.links.slots(self.partners[walker], nodes[2]) >= 0)
        walker = walker[arrives]
        nodes = np.vstack([nodes[:, arrives], self.partners[walker]])
        balance = np.sqrt(self.degree[walker] / self.degree[self._opposite(walker)])
        return Paths(walker % self.size, nodes, balance * chance[arrives] / self.links.degree[nodes[2]] / 2)

    def four_steps(self) -> Paths:
        """The walks a-x-m-y-b whose middle is no end, weighed like those of three steps."""
        walker, nodes, chance = self.walks(2)
        middle = nodes[2]
        _, opposite = self._arrivals(walker, middle, chance)
        scale = np.sqrt(self.degree[walker] * self.degree[self._opposite(walker)])
        is_between = (middle != nodes[0]) & (middle != self.partners[walker])
        return self._halves(walker, nodes, is_between * scale * chance * opposite / self.links.degree[middle])

    def overlap(self) -> Paths:
        """The cosine between the chances of arriving at each node in two or three steps, each over √d(node)."""
        walker, nodes, chance = self.walks_of(2, 3)
        chance = chance / np.sqrt(self.degree_at(walker, nodes[-1]))
        own, opposite = self._arrivals(walker, nodes[-1], chance)
        lengths = np.sqrt(np.bincount(walker, chance * own, minlength=2 * self.size)).clip(min=1e-12)
        return self._halves(walker, nodes, chance * opposite / (lengths[walker] * lengths[self._opposite(walker)]))

    def walks_of(self, *lengths: int) -> Walks:
        """Return the `walks` of several lengths together, the shorter ones padded as in `Paths`."""
        walkers, nodes, chances = zip(*map(self.walks, lengths), strict=True)
        rows = np.arange(-max(lengths), 1)
        padded = [own[(rows + len(own) - 1).clip(min=0)] for own in nodes]
        return Walks(np.concatenate(walkers), np.hstack(padded), np.concatenate(chances))

    def _arrivals(self, walker: Positions, last: Positions, chance: Floats) -> tuple[Floats, Floats]:
        """Return two of [T]: the total chance at each walk's `last` node, from its own end and from the other."""
        places, at = np.unique(walker % self.size * self.links.count + last, return_inverse=True)
        place_and_end = 2 * at + (walker >= self.size)
        totals = np.bincount(place_and_end, chance, minlength=2 * len(places))
        return totals[place_and_end], totals[place_and_end ^ 1]

    def _halves(self, walker: Positions, nodes: Positions, weight: Floats) -> Paths:
        meets = weight > 0
        return Paths(walker[meets] % self.size, nodes[:, meets], weight[meets] / 2, are_halves=True)

    def _opposite(self, walker: Positions) -> Positions:
        opposite: Positions = (walker + self.size) % (2 * self.size)
        return opposite

    def _extended(self, walks: Walks) -> Walks:
        """Take one more step, along any link but the pair's own."""
        walker, nodes, chance = walks
        most = self.most_walks[len(nodes) - 1]
        last = nodes[-1]
        barred = np.where(last == self.origins[walker], self._own_slot[walker], -1)
        barred = np.where(last == self.partners[walker], self._own_slot[self._opposite(walker)], barred)
        choices = self.links.degree[last] - (barred >= 0)
        has_too_many = np.bincount(walker, choices, minlength=2 * self.size) > most

        every, nth = _counted(np.where(has_too_many[walker], 0, choices))
        # Evenly spaced points on each walker's chances pick the walks to go on with. A sequence of low discrepancy
        # picks their next nodes. So nothing is random, and a pair has the same columns alone as among others.
        crowded = np.flatnonzero(has_too_many[walker])
        draws = np.arange(most * int(has_too_many.sum()))
        drawn = crowded[chance[crowded].cumsum().searchsorted((draws + _GOLDEN) / most)]
        nth_drawn = ((draws % most + 1) * _GOLDEN % 1 * choices[drawn]).astype(np.int64)

        before = np.append(every, drawn)
        slots = self.links.starts[last[before]] + np.append(nth, nth_drawn)
        slots += (barred[before] >= 0) & (slots >= barred[before])
        chances = np.append(chance[every] / choices[every], np.full(len(drawn), 1 / most))
        return Walks(walker[before], np.vstack([nodes[:, before], self.links.neighbours[slots]]), chances)


def _counted(sizes: Positions) -> tuple[Positions, Positions]:
    """Return each position `sizes[k]` times, and beside it 0, 1, ... `sizes[k] - 1`."""
    owners = np.arange(len(sizes)).repeat(sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
