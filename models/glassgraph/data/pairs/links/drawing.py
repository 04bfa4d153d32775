"""Which pairs a model of links learns from and is scored on, and which links each of them may read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassgraph.data.pairs.links.walks import Flags, Floats, Positions
from glassgraph.errors import InputError
from glassgraph.graph.splits import TEST, TRAIN, VAL
from glassgraph.schema.messages import remedy

MOST_LINKS = 15_000
"""Of more links than this, a sample is trained and scored on. The rest are only read."""
FEWEST_DATES = 4
"""One date to read from, and one for each part."""
# In order of time, the shares of the links after which a window begins. Five are for training.
_WINDOWS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_TEST_SHARE = 0.2
_VAL_SHARE = 0.1


class Rows(NamedTuple):
    """A network's links as they were listed, with repeats.

    Attributes:
        ends: [2, R].
        days: [R], since 1970. Without dates they are all 0; a row that lacks its date has NaN.
    """

    ends: Positions
    days: Floats

    def take(self, rows: Flags) -> "Rows":
        return Rows(self.ends[:, rows], self.days[rows])


class Round(NamedTuple):
    """Some links and as many non-links, which are all read from the same rows.

    Attributes:
        part: A position in `SPLITS`.
        pairs: [2, n].
        is_link: [n].
        visible: [R], the rows that they read.
    """

    part: int
    pairs: Positions
    is_link: Flags
    visible: Flags


def pair_keys(pairs: Positions) -> Positions:
    """Return [n]: a number for each of `pairs` [2, n] that its reverse shares."""
    keys: Positions = pairs.min(0) << 32 | pairs.max(0)
    return keys


def _ends(keys: Positions) -> Positions:
    return np.stack(np.divmod(keys, 2**32))


class Drawing:
    """Splits the links, and draws non-links. All rows between two nodes, either way round, stay together.

    Args:
        rows: The links.
        sides: [N]: of two kinds of node, 0 for the first and 1 for the second, or -1 if unknown. All 0 for one kind.
        directed: Whether a pair differs from its reverse.
        seed: Of the split and the draws.
        taken: The `pair_keys` of any further pairs that must not be drawn.
    """

    def __init__(
        self, rows: Rows, sides: Positions, directed: bool, seed: int = 0, taken: Positions | None = None
    ) -> None:
        self.rows = rows
        self.sides = sides
        self.directed = directed
        # RandomState's stream is frozen, so a data set's fingerprint survives NumPy upgrades.
        self.random = np.random.RandomState(seed)
        self.keys, self.pair_of_row = np.unique(pair_keys(rows.ends), return_inverse=True)
        self.taken = self.keys if taken is None else np.append(self.keys, taken)
        self.rank = self.random.permutation(len(self.keys))
        self.first_day = np.full(len(self.keys), np.nan)
        np.fmin.at(self.first_day, self.pair_of_row, rows.days)

    def at_random(self) -> Iterator[Round]:
        """Split 70/10/20. Training and validation read the training links, and the test part reads both of those."""
        share = (self.rank + 0.5) / len(self.rank)
        parts = np.select([share < _TEST_SHARE, share < _TEST_SHARE + _VAL_SHARE], [TEST, VAL], TRAIN)
        for part, last_visible in ((TRAIN, TRAIN), (VAL, TRAIN), (TEST, VAL)):
            yield self.round(part, parts == part, (parts <= last_visible)[self.pair_of_row])

    def by_time(self) -> Iterator[Round]:
        """Split into windows, of which the last is the test part. Each reads only the rows from before it."""
        days = self.first_day[np.isfinite(self.first_day)]
        distinct = np.unique(days)
        if len(distinct) < FEWEST_DATES:
            text = f"A split by time takes {FEWEST_DATES} different dates, and the links have {len(distinct)}."
            raise InputError(text, remedy("Split at random", "time", ""))
        # Where many links share a date, each of the three parts still gets one of its own.
        latest = len(distinct) - np.array([3, 3, 3, 3, 3, 2, 1])
        earliest = np.array([1, 1, 1, 1, 1, 2, 3])
        starts = np.unique(distinct.searchsorted(np.quantile(days, _WINDOWS, method="higher")).clip(earliest, latest))
        starts = np.union1d(starts, starts[-1] - np.arange(3)) if len(starts) < 3 else starts
        bounds = [*distinct[starts], np.inf]
        parts = [TRAIN] * (len(starts) - 2) + [VAL, TEST]
        for part, start, end in zip(parts, bounds, bounds[1:], strict=False):
            in_window = (self.first_day >= start) & (self.first_day < end)
            yield self.round(part, in_window, self.rows.days < start, only_seen=True)

    def added_since(self, known: Positions, is_dated: bool) -> Round:
        """Test on the links whose `pair_keys` are not `known`: on a fifth of all links at most, the latest if dated."""
        new = np.flatnonzero(~np.isin(self.keys, known) & np.isfinite(self.first_day))
        new = new[np.lexsort([self.rank[new], -self.first_day[new]])][: round(_TEST_SHARE * len(self.keys))]
        is_tested = np.isin(np.arange(len(self.keys)), new)
        earlier = self.rows.days < self.first_day[new].min(initial=np.inf)
        return self.round(TEST, is_tested, earlier if is_dated else ~is_tested[self.pair_of_row], only_seen=is_dated)

    def round(self, part: int, is_chosen: Flags, visible: Flags, only_seen: bool = False) -> Round:
        """Return the links among some of the distinct pairs, and as many non-links.

        Args:
            only_seen: Whether to take only nodes that have a visible link. That a node will exist tells of the future.
        """
        can_be_end = self.sides >= 0
        if only_seen:
            can_be_end &= np.bincount(self.rows.ends[:, visible].ravel(), minlength=len(self.sides)) > 0
        listed = self.rows.ends[:, is_chosen[self.pair_of_row]]
        if not self.directed and not self.sides.any():
            listed = np.sort(listed, axis=0)
        listed = listed[:, can_be_end[listed].all(0)]
        links = _ends(np.unique(listed[0] << 32 | listed[1]))
        most = int(np.ceil(MOST_LINKS * is_chosen.mean()))
        links = links[:, self.random.permutation(links.shape[1])[:most]]
        others = self._non_links(links.shape[1], can_be_end)
        # A graph so dense that non-links run out keeps the two classes even.
        links = links[:, : others.shape[1]]
        pairs = np.hstack([links, others])
        order = np.lexsort(pairs[::-1])
        return Round(part, pairs[:, order], order < links.shape[1], visible)

    def _non_links(self, count: int, can_be_end: Flags) -> Positions:
        """Draw evenly from the pairs that can exist, that are never linked, and that were not drawn before."""
        sources = np.flatnonzero(can_be_end & (self.sides == 0))
        targets = np.flatnonzero(can_be_end & (self.sides == self.sides.max()))
        if not count:
            return np.zeros((2, 0), dtype=np.int64)
        # Where free pairs are scarce, training leaves the other parts their share.
        possible = len(sources) * len(targets) if self.sides.any() else len(sources) * (len(sources) - 1) // 2
        free = possible - int(can_be_end[_ends(self.keys)].all(0).sum())
        count = min(count, int(np.ceil(count * free / max(possible - free, 1))))
        tries = int(4 * count * possible / max(free, 1)) + 100
        drawn = np.stack([self.random.choice(sources, tries), self.random.choice(targets, tries)])
        keys = pair_keys(drawn)
        first = np.sort(np.unique(keys, return_index=True)[1])
        kept = first[(drawn[0] != drawn[1])[first] & ~np.isin(keys[first], self.taken)][:count]
        self.taken = np.append(self.taken, keys[kept])
        pairs: Positions = drawn[:, kept] if self.directed or self.sides.any() else np.sort(drawn[:, kept], axis=0)
        return pairs
