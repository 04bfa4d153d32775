"""Reading new tables with the encoders that a model was trained with."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from glassgraph.data.core.assembly import some
from glassgraph.data.core.columns import absent_at_zero
from glassgraph.data.core.graph import Graph
from glassgraph.data.formats.table import Column, Table, key_of, text_of
from glassgraph.data.tables.edge_encoding import edge_rows
from glassgraph.data.tables.encoding import encoded
from glassgraph.data.tables.values import Values
from glassgraph.errors import choices
from glassgraph.schema import Cell, Encoder, ReadOptions


def encoders_of(graph: Graph) -> list[Encoder]:
    """A graph that came without tables has a column of numbers for each feature."""
    if graph.reading:
        return graph.reading.encoders
    means = graph.dense_x("Adding or changing values").mean(0).where(~absent_at_zero(graph.x), 0).tolist()
    return [
        Encoder(column=name, kind="number", features=[name], fill=mean or None)
        for name, mean in zip(graph.features, means, strict=True)
    ]


def node_rows(
    table: Table, like: Graph, notes: list[str], strict: bool, whole: bool = True
) -> tuple[torch.Tensor, torch.Tensor]:
    """The own features [rows, D] of a node table, and where cells were missing [2, M].

    With `strict`, a cell that does not fit its column is refused; otherwise it is missing, and noted.
    Unless the table is meant to be `whole`, the columns that it lacks are not remarked on.
    """
    values = Values(table, ReadOptions(), notes, like.reading, strict)
    fitted = _matched(values, encoders_of(like))
    # Without tables, a column whose absence means 0, such as a word, is not missed.
    _note_absent(values, [one for found, one in fitted if whole and not found and (like.reading or one.fill)])
    rows, missing = encoded(values, fitted)
    own, x = like.x[:, : like.own_features], torch.from_numpy(rows)
    beyond = ((x < own.amin(0)) | (x > own.amax(0))).any(0).nonzero().squeeze(1).tolist() if len(x) else []
    if beyond:
        notes.append(
            f"Values lie outside the range that was trained on, in {some([like.features[k] for k in beyond])}."
        )
    return x, torch.from_numpy(missing)


def new_edge_rows(table: Table, like: Graph, notes: list[str], strict: bool) -> NDArray[np.float32]:
    """[rows, K], for a graph that has edge columns."""
    values = Values(table, ReadOptions(), notes, like.reading, strict)
    fitted = _matched(values, like.reading.edge_encoders if like.reading else [])
    _note_absent(values, [encoder for found, encoder in fitted if not found])
    return edge_rows(values, fitted)


def _note_absent(values: Values, absent: Sequence[Encoder]) -> None:
    if absent and len(values.table):
        columns = some([encoder.column for encoder in absent], 30)
        values.notes.append(f"Columns that {values.table.name} lacks are read as missing: {columns}.")


def _matched(values: Values, encoders: Sequence[Encoder]) -> list[tuple[Column | None, Encoder]]:
    """Each encoder with its column."""
    table, wanted = values.table, {encoder.column for encoder in encoders}
    exact = {column.name: column for column in table.columns}
    near = {column.key: column for column in table.columns if column.name not in wanted and column.key}
    pairs = [(exact.get(one.column) or near.get(key_of(one.column)), one) for one in encoders]
    for column, encoder in pairs:
        if column and encoder.kind == "category":
            unknown = sorted(set(column.values.to_pylist()) - {"", *encoder.categories})
            fate = "as (other)" if len(encoder.features) > len(encoder.categories) else "as none of the known ones"
            values.notes += [f"Unknown values of {column.name!r} are read {fate}: {some(unknown)}."] * bool(unknown)
    return pairs


def request_table(
    unit: str, records: Sequence[Mapping[str, Cell]], encoders: Sequence[Encoder], notes: list[str]
) -> Table:
    """The records' known columns. A record may spell a column in any letter case."""
    known = {encoder.column: encoder.column for encoder in encoders}
    known = {key_of(column): column for column in known} | known
    cells: dict[str, list[Any]] = {}
    strange: dict[str, None] = {}
    for row, record in enumerate(records):
        for given, cell in record.items():
            if (column := known.get(given) or known.get(key_of(given))) is None:
                strange[given[:200]] = None
            else:
                cells.setdefault(column, [""] * len(records))[row] = text_of(cell)
    if strange:
        offer = choices(next(iter(strange)), [encoder.column for encoder in encoders])
        notes.append(f"The model reads no {unit} column {some(list(strange))}. {offer}")
    columns = [Column.of(title, pa.array(texts, pa.string())).composed() for title, texts in cells.items()]
    return Table("the request", columns, np.arange(1, len(records) + 1), unit=unit)
