"""Finding a column that alone gives the label away, as one does that was written after the outcome.

A column's cells are put into a few bins. Each part of the split is then predicted from the bins of the other parts, so
rows that the split keeps together cannot vouch for each other.
"""

from collections.abc import Collection, Iterator
from typing import Any, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glassgraph.data.columns.column import Column, Numbers
from glassgraph.data.columns.lists import named_columns
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Flags, Positions
from glassgraph.data.tables.edge_encoding import totals
from glassgraph.graph.arrays import is_sparse
from glassgraph.graph.cells import column_groups
from glassgraph.graph.graph import Graph
from glassgraph.graph.splits import NONE, TRAIN
from glassgraph.schema.messages import Answer, Question

_TOO_ACCURATE = 0.975
# An honest cause can explain most of a number, as the floor area does a rent.
_TOO_WELL_EXPLAINED = 0.995
_STRAY_SHARE = 0.02
_FEWEST_ROWS = 100
_FEWEST_OF_A_CLASS = 10
_MOST_ROWS = 5000
_MOST_CLASSES = 50
_MOST_CODES = 50


def leak_questions(graph: Graph, allowed: Collection[str]) -> list[Question]:
    """Ask about each node or edge column of a graph of tables that tells its label, unless it is `allowed`."""
    rows = _judged_rows(graph)
    if not len(rows):
        return []
    judge = _ClassJudge(graph, rows) if graph.classes else _NumberJudge(graph, rows)
    questions: dict[str, Question] = {}
    for column, cells, are_categories in _columns(graph, rows):
        if column not in allowed and column not in questions and (evidence := judge.evidence(cells, are_categories)):
            questions[column] = _question(column, evidence)
    return list(questions.values())


def later_edge_questions(graph: Graph, dates: Column, nodes: Values, edges: Values, ends: Positions) -> list[Question]:
    """Ask if the nodes are split by their `dates`, and an edge column shows that training would read later edges.

    Args:
        graph: It was built from the tables `nodes` and `edges`.
        dates: The column of `nodes` that splits them.
        ends: [2, n], the nodes at the ends of each row of `edges`.
    """
    is_training = graph.arrays.split == TRAIN
    last_day = np.floor(nodes.read_as(dates, "date")[dates.codes][is_training].max(initial=-np.inf))
    allowed = named_columns(edges.table, edges.options.allow)
    columns = [edges[one.column] for one in graph.reading.edge_encoders if one.kind == "date"] if graph.reading else []
    if any(column.name in allowed for column in columns):
        return []
    for column in columns:
        is_later = (edges.read_as(column, "date")[column.codes] >= last_day + 1) & is_training[ends].any(0)
        if is_later.any():
            text = (
                f"The split by {dates.name!r} trains on the rows up to {np.datetime64(int(last_day), 'D')}, but by "
                f"{column.name!r}, {is_later.sum():,} of their edges came later. So the test score would be no "
                f"forecast, unless you give only the edges up to that day."
            )
            answer = Answer(
                option="allow", value=column.name, description="Keep the later edges: the score is no forecast"
            )
            at_random = Answer(value="", description="Split at random instead", option="split")
            return [Question(text=text, option="allow", candidates=[answer, at_random], blocking=False)]
    return []


def _question(column: str, evidence: str) -> Question:
    text = f"{column!r} {evidence}, so it may have been written after the outcome."
    candidates = [
        Answer(option="ignore", value=column, description=f"Leave {column} out"),
        Answer(value=column, description=f"Keep {column}: it is known beforehand", option="allow"),
    ]
    return Question(text=text, option="ignore", candidates=candidates, blocking=False)


def _judged_rows(graph: Graph) -> Positions:
    """Return a sample of the labelled rows, with enough of each class in it; or none, if they are too few to tell."""
    rows = np.flatnonzero(graph.arrays.labelled & (graph.arrays.split != NONE))
    if len(rows) < _FEWEST_ROWS:
        return rows[:0]
    rows = np.random.RandomState(0).permutation(rows)
    if not graph.classes:
        return rows[:_MOST_ROWS]
    y = graph.arrays.y[rows]
    sizes = pd.Series(y).value_counts().head(_MOST_CLASSES)
    classes = sizes.index[sizes >= _FEWEST_OF_A_CLASS]
    if len(classes) < 2:
        return rows[:0]
    return np.concatenate([rows[y == one][: _MOST_ROWS // len(classes)] for one in classes])


def _columns(graph: Graph, rows: Positions) -> Iterator[tuple[str, Numbers, bool]]:
    """Yield a column's name, its cells as the model reads them with NaN for a blank, and whether they are categories.

    An edge column comes once for each of its totals, and for each side.
    """
    arrays = graph.arrays
    x = arrays.x[rows].tocsc() if is_sparse(arrays.x) else arrays.x[rows]
    nodes, features = np.zeros((2, 0), np.int64) if arrays.missing is None else arrays.missing
    # The nodes that are not among the rows share the last place.
    place = np.full(graph.num_nodes, len(rows))
    place[rows] = np.arange(len(rows))
    is_blank = np.zeros((len(graph.features), len(rows) + 1), dtype=bool)
    is_blank[features, place[nodes]] = True
    for column, own, encoder in column_groups(graph):
        if not own or own.start >= graph.own_features or encoder is None:
            continue
        cells = np.zeros(len(rows))
        if encoder.kind == "category":
            cells += _dense(x[:, own.start : own.stop]) @ np.arange(1, len(own) + 1)
        elif encoder.kind != "text":
            cells += _dense(x[:, own.start : own.stop])[:, 0]
        cells[is_blank[own.start, :-1]] = np.nan
        yield column, cells, encoder.kind == "category"

    if graph.reading and graph.edge_columns:
        by_side = _dense(x[:, graph.own_features :]).reshape(len(rows), -1, len(graph.edge_columns))
        # The first total is the count of the edges, which is no column.
        for position, total in enumerate(totals(graph.reading.edge_encoders), 1):
            sides = by_side[:, :, position]
            both = sides.sum(1) if total.column.total == "sum" else sides.max(1)
            for cells in (both, *sides.T) if graph.directed else (both,):
                yield total.source, cells, False


def _dense(block: Any) -> Numbers:
    return np.asarray(block if isinstance(block, np.ndarray) else block.toarray(), dtype=float)


@final
class _ClassJudge:
    """Scores columns against the classes of some `rows` of a graph."""

    def __init__(self, graph: Graph, rows: Positions) -> None:
        self.label = graph.target
        self.parts = graph.arrays.split[rows]
        present, self.y, self.sizes = np.unique(graph.arrays.y[rows], return_inverse=True, return_counts=True)
        self.classes = [graph.classes[position] for position in present]

    def evidence(self, cells: Numbers, are_categories: bool) -> str | None:
        """Say how the cells [rows] give the label away, if they do."""
        is_blank = np.isnan(cells)
        if is_blank.any() and (evidence := self._evidence_of_blanks(is_blank)):
            return evidence
        values, codes = np.unique(cells, return_inverse=True)
        accuracy = self._balanced_accuracy(codes) if are_categories or len(values) <= _MOST_CODES else 0
        if not are_categories and len(values) > 2:
            accuracy = max(accuracy, self._balanced_accuracy(np.where(is_blank, 0, 1 + self._intervals(codes))))
        if accuracy < _TOO_ACCURATE:
            return None
        return f"alone tells {self.label!r} with a balanced accuracy of {accuracy:.0%}"

    def _evidence_of_blanks(self, is_blank: Flags) -> str | None:
        """Among several classes, it is enough that the blanks mark one."""
        blank = np.bincount(self.y, is_blank) / self.sizes
        blank_elsewhere = (blank.sum() - blank) / (len(blank) - 1)
        for state, lead in (("filled", blank_elsewhere - blank), ("blank", blank - blank_elsewhere)):
            if (1 + lead.max()) / 2 >= _TOO_ACCURATE:
                return f"is {state} where {self.label!r} is {self.classes[lead.argmax()]!r}, and hardly anywhere else"
        return None

    def _intervals(self, codes: Positions) -> Positions:
        """Cut ascending codes at both ends of the interval that best holds each class."""
        shares = self._class_shares(codes, int(codes.max()) + 1).cumsum(0)
        lead = shares - shares.mean(1, keepdims=True)
        return np.searchsorted(np.union1d(lead.argmin(0), lead.argmax(0)), codes)

    def _class_shares(self, bins: Positions, size: int) -> Numbers:
        """Return [size, C]: the share of each class that lies in each bin."""
        width = len(self.classes)
        return np.asarray(np.bincount(bins * width + self.y, minlength=size * width).reshape(size, -1) / self.sizes)

    def _balanced_accuracy(self, bins: Positions) -> float:
        shares = self._class_shares(*_by_part(bins, self.parts)).reshape(-1, NONE, len(self.classes))
        guesses = _of_other_parts(shares).argmax(2, keepdims=True)
        return float(np.take_along_axis(shares, guesses, 2).sum() / len(self.classes))


@final
class _NumberJudge:
    """Scores columns against the numeric target of some `rows` of a graph."""

    def __init__(self, graph: Graph, rows: Positions) -> None:
        self.label = graph.target
        self.parts = graph.arrays.split[rows]
        self.y = graph.arrays.y[rows].astype(float)

    def evidence(self, cells: Numbers, are_categories: bool) -> str | None:
        """Say how the cells [rows] give the label away, if they do."""
        guesses = self._means_elsewhere(np.unique(cells, return_inverse=True)[1]) if are_categories else cells
        pairs = np.stack([guesses, self.y])[:, np.isfinite(guesses)]
        if pairs.shape[1] < len(self.y) / 2:
            return None
        # By ranks, the logarithm of the target is a copy too.
        ranks = pd.DataFrame(pairs.T).rank().to_numpy().T
        misses = np.abs(ranks[0] - ranks[1]) if _correlation(ranks) > 0 else np.abs(ranks.sum(0) - ranks.shape[1] - 1)
        is_typical = misses <= np.quantile(misses, 1 - _STRAY_SHARE)
        share = max(_correlation(both[:, is_typical]) ** 2 for both in (pairs, ranks))
        return f"alone tells {self.label!r} almost exactly" if share >= _TOO_WELL_EXPLAINED else None

    def _means_elsewhere(self, bins: Positions) -> Numbers:
        """Return each row's mean target among the rows of its bin in the other parts."""
        cells, size = _by_part(bins, self.parts)
        sums = _of_other_parts(np.bincount(cells, self.y, size).reshape(-1, NONE))
        counts = _of_other_parts(np.bincount(cells, minlength=size).reshape(-1, NONE))
        return np.asarray(sums / counts.clip(min=1)).ravel()[cells]


def _correlation(pair: Numbers) -> float:
    return float(np.asarray(np.corrcoef(pair))[0, 1]) if np.ptp(pair, axis=1).all() else 0


def _by_part(bins: Positions, parts: Positions) -> tuple[Positions, int]:
    """Number each pair of a bin and a part, and count them. The bins that one part alone has become one."""
    pooled = int(bins.max()) + 1
    is_held = np.bincount(bins * NONE + parts, minlength=pooled * NONE).reshape(-1, NONE) > 0
    bins = np.where(is_held.sum(1)[bins] > 1, bins, pooled)
    return bins * NONE + parts, (pooled + 1) * NONE


def _of_other_parts(sums: NDArray[Any]) -> NDArray[Any]:
    """Turn sums [bins, parts, ...] into those of the other parts."""
    others: NDArray[Any] = sums.sum(1, keepdims=True) - sums
    return others
