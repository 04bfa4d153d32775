"""From an edge table's columns to numbers that can be totalled over repeated edges."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from glassgraph.data.core.limits import require_within
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Column, distinct_names, key_of
from glassgraph.data.tables.encoding import Encoding, encoded
from glassgraph.data.tables.values import Values
from glassgraph.schema import EdgeColumn, Encoder

# Each one becomes a column on every edge, and two on every node.
_MOST_CATEGORIES = 12


def fit_edge_encoders(values: Values, columns: Sequence[Column], label: str | None) -> Encoding:
    """No label is read, so all rows are. A missing cell adds nothing to a total."""
    telling = {*names.LABELS[0], *names.FRAUD, key_of(label or "label")}
    barred = {column: "named like the label, which it may give away" for column in columns if column.key in telling}
    barred |= {column: "an id" for column in columns if column.key in (*names.IDS, "edgeid")}
    encoding = Encoding(values, columns, None, np.zeros(len(values.table), np.int8), _MOST_CATEGORIES, barred)
    for _, encoder in encoding.fitted:
        encoder.fill = None
    return encoding


def edge_columns(encoders: Sequence[Encoder]) -> list[EdgeColumn]:
    columns = [EdgeColumn(name="count", total="sum"), *(column for _, column in _totals(encoders))]
    unique = distinct_names(column.name for column in columns)
    return [column.model_copy(update={"name": name}) for column, name in zip(columns, unique, strict=True)]


def edge_rows(values: Values, fitted: Sequence[tuple[Column | None, Encoder]]) -> NDArray[np.float32]:
    """[rows, K], in the order of `edge_columns`."""
    picked = [feature for feature, _ in _totals([encoder for _, encoder in fitted])]
    require_within("cells of features", len(values.table) * (1 + len(picked)), values.table.name)
    x, _ = encoded(values, fitted)
    return np.hstack([np.ones((len(x), 1), dtype=np.float32), x[:, picked]])


def _totals(encoders: Sequence[Encoder]) -> Iterator[tuple[int, EdgeColumn]]:
    """Each with the position of the encoded feature that it totals."""
    features = ((encoder, name) for encoder in encoders for name in encoder.features)
    for position, (encoder, name) in enumerate(features):
        if encoder.kind == "date":
            yield position, EdgeColumn(name=f"last {name}", total="max", date=encoder)
        elif encoder.kind == "number":
            yield position, EdgeColumn(name=f"{name} (sum)", total="sum")
            yield position, EdgeColumn(name=f"{name} (max)", total="max")
        else:
            yield position, EdgeColumn(name=f"{name} (count)", total="sum")
