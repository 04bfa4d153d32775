"""Reading new rows with the encoders that a model was trained with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Table, key_of, text_of
from glassgraph.data.tables.edge_encoding import edge_rows
from glassgraph.data.tables.encoding import Encoded, encoded, matched
from glassgraph.errors import choices
from glassgraph.graph.arrays import as_tensor
from glassgraph.graph.columns import absent_at_zero
from glassgraph.graph.features import column_range
from glassgraph.graph.graph import Graph
from glassgraph.graph.names import some
from glassgraph.schema import Cell, Encoder, ReadOptions

if TYPE_CHECKING:
    from torch import Tensor

_plain_encoders: WeakKeyDictionary[Graph, list[Encoder]] = WeakKeyDictionary()


def encoders_of(graph: Graph) -> list[Encoder]:
    """Return a graph's encoders. One that came without tables has a column of numbers for each feature."""
    graph = graph.stored
    if graph.reading:
        return graph.reading.encoders
    if graph not in _plain_encoders:
        means = [0.0] * len(graph.features)
        if not graph.x.is_sparse_csr:
            means = graph.x.mean(0).where(~absent_at_zero(graph.x), 0).tolist()
        _plain_encoders[graph] = [
            Encoder(column=name, kind="number", features=[name], fill=mean or None)
            for name, mean in zip(graph.features, means, strict=True)
        ]
    return _plain_encoders[graph]


def node_rows(table: Table, like: Graph, notes: list[str], strict: bool, whole: bool = True) -> tuple[Tensor, Tensor]:
    """Return the own features [rows, D] of new nodes, and their blank cells [2, M].

    Args:
        table: The nodes' columns.
        like: The graph whose encoders are used.
        notes: Gains what was blank, unknown or out of range.
        strict: Whether a cell that does not fit its column is refused. Otherwise it is missing.
        whole: Whether the table is meant to have all columns, so that those which it lacks are remarked on.
    """
    features = new_node_rows(Values(table, ReadOptions(), notes, like.reading, strict), like, whole)
    return as_tensor(features.x), as_tensor(features.missing)


def new_node_rows(values: Values, like: Graph, whole: bool = True) -> Encoded:
    encoders = encoders_of(like)
    if whole:
        # Without tables, a column whose absence means 0, such as a word, is not missed.
        _note_absent(values, [encoder for encoder in encoders if like.reading or encoder.fill])
    features = encoded(values, encoders)
    if len(values.table) and encoders:
        known_lowest, known_highest = like.stored.value_range
        given = as_tensor(features.x)
        if not given.is_sparse_csr:
            # A blank cell holds a stand-in, which is no value of the user's.
            rows, blank_features = as_tensor(features.missing)
            given = given.index_put((rows, blank_features), known_lowest[blank_features])
        lowest, highest = column_range(given)
        is_beyond = ((lowest < known_lowest) | (highest > known_highest)).tolist()
        owners = [encoder for encoder in encoders for _ in encoder.features]
        beyond = [owners[at].features[0] for at in np.flatnonzero(is_beyond) if not owners[at].categories]
        if beyond:
            values.notes.append(f"Values lie outside the range that was trained on, in {some(beyond)}.")
    return features


def new_edge_rows(table: Table, like: Graph, notes: list[str], strict: bool) -> NDArray[np.float32]:
    """Return [rows, K], for a graph that has edge columns. The arguments are those of `node_rows`."""
    values = Values(table, ReadOptions(), notes, like.reading, strict)
    encoders = like.reading.edge_encoders if like.reading else []
    _note_absent(values, encoders)
    return edge_rows(values, encoders)


def carried_like(like: Graph, table: Table) -> dict[str, tuple[str, ...]]:
    """Return a new table's cells in the columns that `like` carries. One that it lacks is blank."""
    return {name: tuple(table.texts(name) if table.find(name) else [""] * len(table)) for name in like.carried}


def request_table(
    unit: str, records: Sequence[Mapping[str, Cell]], encoders: Sequence[Encoder], notes: list[str]
) -> Table:
    """Return the known columns of a request's records, which may spell a column in any letter case."""
    known = {encoder.column: encoder.column for encoder in encoders}
    known = {key_of(column): column for column in known} | known
    cells: dict[str, list[str]] = {}
    strange: dict[str, None] = {}
    for row, record in enumerate(records):
        for given, cell in record.items():
            column = known.get(given) or known.get(key_of(given))
            if column is None:
                strange[given[:200]] = None
            else:
                cells.setdefault(column, [""] * len(records))[row] = text_of(cell).strip()
    if strange:
        offer = choices(next(iter(strange)), [encoder.column for encoder in encoders])
        notes.append(f"The model reads no {unit} column {some(list(strange))}. {offer}")
    return Table("the request", pd.DataFrame(cells, pd.RangeIndex(1, len(records) + 1), dtype="str"), unit)


def _note_absent(values: Values, encoders: Sequence[Encoder]) -> None:
    absent = [one.column for one, column in zip(encoders, matched(values, encoders), strict=True) if column is None]
    if absent and len(values.table):
        values.notes.append(f"Columns that {values.table.name} lacks are read as missing: {some(absent, 30)}.")
