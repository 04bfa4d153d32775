"""Working out an edge's columns from the other edges. `History.spans` is the one place that keeps it from its future.

A join would pair each edge of a hub with all the earlier ones. Here the edges of a node, or of a pair, lie together in
the order of time, so that the ones which an edge sees are a span, and their total is a difference of running totals.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glassgraph.data.pairs.edges.common_neighbours import count_common
from glassgraph.graph.arrays import spans
from glassgraph.graph.cells import DAYS_IN_A_YEAR
from glassgraph.schema import EdgeAggregate, EdgeTables, Scope

Positions = NDArray[np.int64]
Numbers = NDArray[np.float64]
_Keyed = Literal["source", "target", "end", "pair"]

_DAY = 86_400e6
"""Times are microseconds, which a float holds exactly."""
_SCOPES: dict[Scope, tuple[_Keyed, tuple[int, ...]]] = {
    # What the edges are looked up by, and which ends of the asking edge make that key.
    "from source": ("source", (0,)),
    "to source": ("target", (0,)),
    "at source": ("end", (0,)),
    "from target": ("source", (1,)),
    "to target": ("target", (1,)),
    "at target": ("end", (1,)),
    "along": ("pair", (0, 1)),
    "back": ("pair", (1, 0)),
}


def cell_column(name: str) -> str:
    """Return what a frame of edges or nodes calls one of the user's columns, so that it clashes with no other."""
    return f"={name}"


def known_column(name: str) -> str:
    """Return the column of the last moment that each date of one of the user's columns may mean."""
    return f"known {name}"


class Spans(NamedTuple):
    """For each of n asking edges, positions in an index: where its key's edges `start`, and those that it sees."""

    edges: "_Index"
    start: Positions
    first: Positions
    end: Positions


class _Reads(NamedTuple):
    """What an aggregate takes of each edge: 1, a column's number, or whether it is of a category.

    Attributes:
        among: The edges that count for a category. One whose outcome is blank has no say in its share.
    """

    column: str | None
    category: str | None
    among: Literal["all", "filled", "members"]

    @classmethod
    def of(cls, aggregate: EdgeAggregate) -> "_Reads":
        if aggregate.function != "share":
            return cls(aggregate.column, aggregate.category, "members")
        return cls(aggregate.column, aggregate.category, "filled" if aggregate.is_outcome else "all")


class _Series(NamedTuple):
    """The m edges of an index that count for an aggregate.

    Attributes:
        before: For each position in the index, how many of them come before it.
        rows: [m].
        by_key: Their numbers, grouped by key.
        running: [m + 1], the running totals of those, and a spare 0.
    """

    before: Positions
    rows: Positions
    by_key: Any
    running: Numbers


@final
class _Index:
    """Edges in the order of a key, and then of time.

    Args:
        keys: [m], one or two for each edge.
        rows: [m], the edges that have them.
        ranks: [m], their places among the `moments` different times.
    """

    def __init__(self, keys: Positions, rows: Positions, ranks: Positions, moments: int) -> None:
        self.keys, groups = np.unique(keys, return_inverse=True)
        self._width = moments + 1
        places = groups * self._width + ranks
        order = np.lexsort((rows, places))
        self.rows = rows[order]
        self.groups = groups[order]
        self._places = places[order]

    def positions(self, keys: Positions, ranks: Positions | int) -> Positions:
        """Return where the edges of each key begin that have at least this rank. An unknown key has none."""
        groups = self.keys.searchsorted(keys)
        is_known = self.keys.searchsorted(keys, "right") > groups
        return self._places.searchsorted(groups * self._width + ranks * is_known)


@final
class History:
    """A table of edges, with what each of them may see of the others.

    Args:
        tables: How they were read.
        edges: Has `source` and `target`, the user's columns under `cell_column`, and if dated `dated` and `known`.
        nodes: Has `id` for every end, and the user's columns likewise.

    Attributes:
        ends: [2, E], positions in `nodes`.
    """

    def __init__(self, tables: EdgeTables, edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
        self.tables = tables
        self.edges = edges
        self.nodes = nodes
        self.ids = pd.Index(nodes["id"].to_numpy(object), dtype=object)
        self.ends = np.stack([pd.Index(nodes["id"]).get_indexer(edges[end]) for end in ("source", "target")])
        self._is_dated = tables.database.dated
        self._unit = _DAY if tables.unit == "day" else 1e6
        # Without dates, every edge happened at one moment and is asked about after it.
        self._dated = self._known = np.zeros(len(edges))
        self._now = self._dated + 1
        if self._is_dated:
            self._dated, self._known = _microseconds(edges["dated"]), _microseconds(edges["known"])
            self._now = np.nan_to_num(self._dated, nan=-np.inf)
        self._seen = np.flatnonzero(~np.isnan(self._dated))
        self._dates, firsts = np.unique(self._dated[self._seen], return_index=True)
        self._known_dates = self._known[self._seen][firsts]
        self._columns: dict[str, Any] = {}
        self._indices: dict[_Keyed, _Index] = {}

    # What an edge sees

    def spans(self, asked: Positions, scope: Scope, days: int | None, is_outcome: bool) -> Spans:
        """Find the edges of a scope that were known strictly before each `asked` one. Without dates, that is all.

        Args:
            days: Only those that are dated at most so long before.
            is_outcome: Only those whose outcome was known too.
        """
        keyed, ends = _SCOPES[scope]
        keys = self._keys(self.sides(asked)[list(ends)])
        return self._spans(keyed, keys, self._now[asked], days, is_outcome)

    def _spans(self, keyed: _Keyed, keys: Positions, now: Numbers, days: int | None, is_outcome: bool) -> Spans:
        index = self._index(keyed)
        start = index.positions(keys, 0)
        end = index.positions(keys, self._known_dates.searchsorted(now - self._delay if is_outcome else now))
        if days is None:
            return Spans(index, start, start, end)
        first = index.positions(keys, self._dates.searchsorted(now - days * self._unit))
        return Spans(index, start, np.minimum(first, end), end)

    def sides(self, asked: Positions) -> Positions:
        """Return [2, n]: the source and the target. Without a direction, the end that had more edges comes first."""
        ends = self.ends[:, asked]
        if self.tables.directed:
            return ends
        found = [self._spans("end", end, self._now[asked], None, False) for end in ends]
        first, second = (own.end - own.first for own in found)
        ids = self.ids.to_numpy()
        is_turned = (first < second) | ((first == second) & (ids[ends[0]] > ids[ends[1]]))
        return np.where(is_turned, ends[::-1], ends)

    @property
    def times(self) -> np.ndarray:
        """[E]: each edge's date, or its step."""
        return self.edges["dated"].to_numpy("M8[us]") if self.tables.unit == "day" else self._dated / self._unit

    def has_outcome(self, rows: Positions, asked: int) -> NDArray[np.bool_]:
        """Return which of these edges' outcomes the `asked` one may know."""
        return np.asarray(self._known[rows] + self._delay < self._now[asked])

    def edges_at(self, nodes: Positions) -> Positions:
        """Return, ascending, the edges at some nodes that any edge could see."""
        found = self._spans("end", nodes, np.full(len(nodes), np.inf), None, False)
        return np.unique(found.edges.rows[spans(found.first, found.end - found.first)])

    @property
    def _delay(self) -> float:
        after = self.tables.database.known_after
        return np.inf if after is None else after.total_seconds() * 1e6

    def _keys(self, ends: Positions) -> Positions:
        """Turn one node [1, n], or two [2, n], into keys [n]."""
        if len(ends) == 2 and not self.tables.directed:
            ends = np.sort(ends, axis=0)
        return np.asarray(ends[0] * len(self.nodes) + ends[1] if len(ends) == 2 else ends[0])

    def _index(self, keyed: _Keyed) -> _Index:
        if keyed not in self._indices:
            rows = self._seen
            ends = self.ends[:, rows]
            keys = self._keys(ends) if keyed == "pair" else ends[int(keyed == "target")]
            if keyed == "end":
                is_no_loop = ends[0] != ends[1]
                keys, rows = np.append(keys, ends[1, is_no_loop]), np.append(rows, rows[is_no_loop])
            self._indices[keyed] = _Index(keys, rows, self._dates.searchsorted(self._dated[rows]), len(self._dates))
        return self._indices[keyed]

    # Columns

    def compute(self, aggregates: Sequence[EdgeAggregate], asked: Positions) -> pd.DataFrame:
        """Return a column for each aggregate, and a row for each `asked` edge.

        Without any edge to see, a count or a total is 0, and everything else is missing.
        """
        columns: dict[str, Any] = {}
        spans_of = lru_cache(16)(partial(self.spans, asked))
        series_of = lru_cache(2)(self._series)
        for one in aggregates:
            if one.function == "value":
                columns[one.name] = self._value(one, asked)
            elif one.scope == "common":
                columns[one.name] = self._common_neighbours(asked)
            else:
                found = spans_of(one.scope, one.days, one.is_outcome)
                columns[one.name] = self._summary(one, asked, found, series_of(found.edges, _Reads.of(one)))
        return pd.DataFrame(columns, index=range(len(asked)))

    def _value(self, aggregate: EdgeAggregate, asked: Positions) -> Any:
        """Read a cell of an end, or of the edge itself. A date is an age, and is blank until it has passed."""
        frame, rows = self.edges, asked
        if aggregate.scope != "own":
            frame, rows = self.nodes, self.sides(asked)[int(aggregate.scope == "target")]
        name = aggregate.column or ""
        cells = frame[cell_column(name)].iloc[rows]
        if known_column(name) not in frame:
            return cells.to_numpy()
        if not self._is_dated:
            return 1970 + _microseconds(cells) / _DAY / DAYS_IN_A_YEAR
        now = self._now[asked]
        has_passed = _microseconds(frame[known_column(name)].iloc[rows]) < now
        return np.where(has_passed, (now - _microseconds(cells)) / _DAY, np.nan)

    def _numbers(self, reads: _Reads, rows: Positions) -> Numbers:
        """Return what each of some edges brings to an aggregate, or NaN if it does not count."""
        if reads.column is None:
            return np.ones(len(rows))
        cells = self._cells(reads.column)
        if reads.category is None:
            return np.asarray(cells[rows], dtype=float)
        codes = cells.codes[rows]
        is_member = codes == (cells.categories.get_loc(reads.category) if reads.category in cells.categories else -2)
        counts = {"all": True, "filled": codes >= 0, "members": is_member}[reads.among]
        return np.where(counts, is_member, np.nan)

    def _cells(self, column: str) -> Any:
        """Return a column of the edges as an array of numbers, or as a Categorical."""
        if column not in self._columns:
            cells = self.edges[cell_column(column)]
            self._columns[column] = cells.to_numpy() if cells.dtype.kind == "f" else pd.Categorical(cells)
        return self._columns[column]

    def _series(self, index: _Index, reads: _Reads) -> _Series:
        numbers = self._numbers(reads, index.rows)
        counts = ~np.isnan(numbers)
        by_key = pd.Series(numbers[counts]).groupby(index.groups[counts], sort=False)
        # Each key has running totals of its own, so that not even a rounding error comes from elsewhere.
        running = np.append(by_key.cumsum(), 0)
        return _Series(np.append(0, counts.cumsum()), index.rows[counts], by_key, running)

    def _summary(self, aggregate: EdgeAggregate, asked: Positions, found: Spans, series: _Series) -> Numbers:
        start, first, end = (series.before[positions] for positions in (found.start, found.first, found.end))

        def taken(values: Any, positions: Positions) -> Numbers:
            return np.where(end > first, np.append(values, np.nan)[positions], np.nan)

        match aggregate.function:
            case "min":
                return taken(series.by_key.cummin(), end - 1)
            case "max":
                return taken(series.by_key.cummax(), end - 1)
            case "last":
                return taken(series.by_key.obj, end - 1)
            case "since last":
                return (self._now[asked] - taken(self._dated[series.rows], end - 1)) / self._unit
            case "since first":
                return (self._now[asked] - taken(self._dated[series.rows], first)) / self._unit

        totals = np.where(end > first, series.running[end - 1] - (first > start) * series.running[first - 1], 0)
        counts = (end - first).astype(float)
        if not self._is_dated:
            own = self._numbers(_Reads.of(aggregate), asked)
            own[~self._is_in_own_span(aggregate.scope, asked)] = np.nan
            counts -= ~np.isnan(own)
            totals -= np.nan_to_num(own)
        means = totals / np.where(counts > 0, counts, np.nan)
        return np.asarray({"count": counts, "sum": totals}.get(aggregate.function, means))

    def _is_in_own_span(self, scope: Scope, asked: Positions) -> NDArray[np.bool_]:
        is_loop = self.ends[0, asked] == self.ends[1, asked]
        return np.asarray(is_loop | (scope not in ("to source", "from target", "back")))

    def rows_behind(self, aggregate: EdgeAggregate, asked: int) -> Positions:
        """Return the edges that one edge's aggregate was worked out from. Those that decide it come first."""
        index, _, (first,), (end,) = self.spans(
            np.array([asked]), aggregate.scope, aggregate.days, aggregate.is_outcome
        )
        rows: Positions = index.rows[first:end][::-1]
        numbers = self._numbers(_Reads.of(aggregate), rows)
        counts = ~np.isnan(numbers) & (rows != asked)
        rows, numbers = rows[counts], numbers[counts]
        if aggregate.function in ("min", "max", "share"):
            rows = rows[np.argsort(numbers if aggregate.function == "min" else -numbers, kind="stable")]
        return np.asarray(rows[::-1] if aggregate.function == "since first" else rows)

    # Common neighbours

    def paths_behind(self, asked: int) -> tuple[Positions, Positions]:
        """Return the neighbours [c] that one edge's ends had in common, and the first edges [c, 2] to each."""
        ends = self.ends[:, asked]
        found = self._spans("end", ends, self._now[[asked, asked]], None, False)
        rows = [found.edges.rows[first:end] for first, end in zip(found.first, found.end, strict=True)]
        others = [self.ends[:, own].sum(0) - end for own, end in zip(rows, ends, strict=True)]
        common, first, second = np.intersect1d(*others, return_indices=True)
        is_third = (common != ends[0]) & (common != ends[1]) & (ends[0] != ends[1])
        return common[is_third], np.stack([rows[0][first], rows[1][second]], axis=1)[is_third]

    def _common_neighbours(self, asked: Positions) -> Numbers:
        ranks = self._dates.searchsorted(self._dated[self._seen])
        known = self._known_dates.searchsorted(self._now[asked])
        return count_common(self.ends[:, self._seen], ranks, self.ends[:, asked], known)


def _microseconds(times: "pd.Series[Any]") -> Numbers:
    stamps = times.to_numpy("M8[us]")
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))
