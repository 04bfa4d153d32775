"""From columns to named features, by encoders that are fitted already."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from glassgraph.data.columns.column import Column, Numbers
from glassgraph.data.columns.lists import word_flags
from glassgraph.data.columns.values import Values
from glassgraph.data.formats.table import Positions
from glassgraph.graph.arrays import Matrix
from glassgraph.graph.cells import DAYS_IN_A_YEAR
from glassgraph.graph.features import settled
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import some
from glassgraph.schema import Encoder
from glassgraph.schema.reading import OTHER

LARGEST = 1e30
"""Numbers are held within float32's range."""


class Encoded(NamedTuple):
    """A table's features.

    Attributes:
        x: [rows, D], sparse if it has words and is large. A blank or unknown category sets no flag.
        missing: [2, M], the row and the column's first feature of each blank cell.
        unknown: By column, how often each value occurs that its encoder does not know.
    """

    x: Matrix
    missing: Positions
    unknown: dict[str, dict[str, int]]


def encoded(values: Values, encoders: Sequence[Encoder]) -> Encoded:
    """Encode a table, and count its blank and unknown cells in warnings. A column that it lacks is blank."""
    rows = len(values.table)
    width = sum(len(encoder.features) for encoder in encoders if encoder.kind != "text")
    require_within("encoded features", width, values.table.name)
    require_within("cells of features", rows * width, values.table.name)
    blocks: list[Any] = [np.zeros((rows, 0), np.float32)]
    missing = [np.zeros((2, 0), np.int64)]
    unknown = {}
    filled: Counter[str] = Counter()
    unset: Counter[str] = Counter()
    start = 0
    for encoder, column in zip(encoders, matched(values, encoders), strict=True):
        is_blank = np.ones(rows, dtype=bool) if column is None else column.blank[column.codes]
        if encoder.kind == "text" and column:
            block = word_flags(column.texts, encoder.categories)[column.codes]
        elif encoder.kind == "text":
            block = scipy.sparse.csr_array((rows, len(encoder.features)), dtype=np.float32)
        elif encoder.kind == "category":
            block = np.zeros((rows, len(encoder.features)), np.float32)
            if column:
                flags, unknown[encoder.column] = _flags(column, encoder, values.notes)
                has_flag = np.flatnonzero(flags >= 0)
                block[has_flag, flags[has_flag]] = 1
        else:
            numbers = np.full(rows, np.nan)
            if column:
                numbers = in_units(values.read_as(column, encoder.kind, encoder.date_format), encoder)[column.codes]
            block = np.nan_to_num(numbers, nan=encoder.fill or 0).clip(-LARGEST, LARGEST).astype(np.float32)[:, None]
            is_blank = np.isnan(numbers) & (encoder.fill is not None)

        blanks = np.flatnonzero(is_blank)
        if len(blanks) and encoder.features:
            missing.append(np.stack([blanks, np.full_like(blanks, start)]))
            if column and not encoder.blanks_expected:
                counted = unset if encoder.fill is None else filled
                counted[column.name] = len(blanks)
        blocks.append(block)
        start += len(encoder.features)

    if filled:
        values.notes.append(f"Missing values filled with the training mean: {filled.total():,}, in {some([*filled])}.")
    if unset:
        values.notes.append(f"Blank cells, which count as no category or word: {unset.total():,}, in {some([*unset])}.")
    if any(encoder.kind == "text" for encoder in encoders):
        x = settled(scipy.sparse.hstack([scipy.sparse.csr_array(block) for block in blocks], format="csr"))
    else:
        x = np.hstack(blocks)
    return Encoded(x, np.hstack(missing), {name: found for name, found in unknown.items() if found})


def matched(values: Values, encoders: Sequence[Encoder]) -> list[Column | None]:
    """Return each encoder's column, which may be spelled in another way unless it is another encoder's own."""
    exact = {encoder.column for encoder in encoders}
    columns = []
    for encoder in encoders:
        name = values.table.find(encoder.column)
        is_own = name == encoder.column or name not in exact
        columns.append(values.columns[name] if name and is_own else None)
    return columns


def in_units(numbers: Numbers, encoder: Encoder) -> Numbers:
    """Return a column's numbers as its feature holds them. Only dates change."""
    if encoder.kind != "date":
        return numbers
    if encoder.origin:
        return numbers - float(np.datetime64(encoder.origin, "D").astype(int))
    return 1970 + numbers / DAYS_IN_A_YEAR


def _flags(column: Column, encoder: Encoder, notes: list[str]) -> tuple[Positions, dict[str, int]]:
    """Return the position of each row's flag, or -1; and how often each unknown value occurs."""
    other = len(encoder.categories) if len(encoder.features) > len(encoder.categories) else -1
    exact = dict.fromkeys([OTHER, *(encoder.rare or ())] if other >= 0 else [], other)
    exact |= {category: position for position, category in enumerate(encoder.categories)}
    flags = column.looked_up(exact)
    flags[column.blank] = -1

    is_unknown = (flags < 0) & ~column.blank
    if encoder.rare is None and other >= 0:
        # The rare values were too many to list, so a new one cannot be told from them.
        return np.where(is_unknown, other, flags)[column.codes], {}
    unknown = dict(zip(column.texts[is_unknown], column.counts[is_unknown].tolist(), strict=True))
    if unknown:
        notes.append(
            f"Unknown values of {column.name!r}, which are not in the training rows, count as no category: "
            f"{sum(unknown.values()):,} cells, of {some([text[:60] for text in unknown])}."
        )
    return flags[column.codes], unknown
