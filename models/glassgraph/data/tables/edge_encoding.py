"""From an edge table's columns to numbers that can be totalled over repeated edges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from glassgraph.data.columns import names
from glassgraph.data.columns.column import Column
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Table, key_of
from glassgraph.data.tables.encoding import encoded
from glassgraph.data.tables.ends import paired_columns
from glassgraph.data.tables.fitting import Fitting
from glassgraph.data.tables.labels import one_to_one
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import distinct_names
from glassgraph.schema import EdgeColumn, Encoder


class Total(NamedTuple):
    """The `column` on every edge that totals one encoded `feature` of the table's column `source`."""

    source: str
    feature: int
    column: EdgeColumn


def fit_edge_encoders(values: Values, edges: Table, label: str | None) -> Fitting:
    """Fit the columns in `values`, which are those of `edges` that have no role. A blank adds nothing to a total."""
    paired = {name for pair in paired_columns(edges) for name in pair}
    objections = {}
    for name, column in values.columns.items():
        if column.key in (*names.LABELS, *names.FRAUD, key_of(label or "label")):
            objections[name] = "named like the label, which it may give away"
        elif column.key in (*names.IDS, "edgeid", "networkxkey", "suid"):
            objections[name] = "an id"
        elif (name in paired or values.parsed(column).kind == "category") and _is_alias(column, edges):
            objections[name] = "another name for an end"
    fitting = Fitting(values, "edge column")
    fitting.fit(list(values.columns.values()), objections)
    for encoder in fitting.encoders:
        encoder.fill = None
    return fitting


def edge_columns(encoders: Sequence[Encoder]) -> list[EdgeColumn]:
    columns = [EdgeColumn(name="count", total="sum"), *(total.column for total in totals(encoders))]
    unique = distinct_names(column.name for column in columns)
    return [column.model_copy(update={"name": name}) for column, name in zip(columns, unique, strict=True)]


def edge_rows(values: Values, encoders: Sequence[Encoder]) -> NDArray[np.float32]:
    """Return [rows, K], in the order of `edge_columns`."""
    totalled = [total.feature for total in totals(encoders)]
    require_within("cells of features", len(values.table) * (1 + len(totalled)), values.table.name)
    x = encoded(values, encoders).x
    return np.hstack([np.ones((len(x), 1), dtype=np.float32), x[:, totalled]])


def _is_alias(column: Column, edges: Table) -> bool:
    """The first rows are enough to tell."""
    ends = (pd.factorize(edges[end].head(100_000), use_na_sentinel=False)[0] for end in edges.ends or ())
    return 2 < column.distinct < len(edges) and any(one_to_one(column.codes[: len(end)], end) for end in ends)


def totals(encoders: Sequence[Encoder]) -> Iterator[Total]:
    """Yield the totals of the encoded columns, in the order in which they follow the count."""
    features = ((encoder, name) for encoder in encoders for name in encoder.features)
    for position, (encoder, name) in enumerate(features):
        if encoder.kind == "date":
            columns = [EdgeColumn(name=f"last {name}", total="max", date=encoder)]
        elif encoder.kind == "number":
            columns = [EdgeColumn(name=f"{name} (sum)", total="sum"), EdgeColumn(name=f"{name} (max)", total="max")]
        else:
            columns = [EdgeColumn(name=f"{name} (count)", total="sum")]
        yield from (Total(encoder.column, position, column) for column in columns)
