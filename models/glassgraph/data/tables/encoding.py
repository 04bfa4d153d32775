"""From columns to named features. Whatever is fitted, is fitted on the training rows; test labels are not read."""

from collections.abc import Mapping, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from glassgraph.data.core.assembly import some
from glassgraph.data.core.limits import require_within
from glassgraph.data.core.splits import TEST, TRAIN
from glassgraph.data.formats import names
from glassgraph.data.formats.table import Column, Flags, distinct_names
from glassgraph.data.tables.labels import Labels, one_to_one
from glassgraph.data.tables.values import Numbers, Values
from glassgraph.schema import Encoder, Kind

MOST_CATEGORIES = 50
_YEAR = 365.2425
# Dates that span less are counted in days, which float32 and readers can tell apart.
_LONG_SPAN = 30 * _YEAR
_FEW_ROWS = 10


@final
class Encoding:
    """Attributes:
    unused: why each column that was left out is no feature.
    """

    def __init__(
        self,
        values: Values,
        columns: Sequence[Column],
        labels: Labels | None,
        split: NDArray[np.int8],
        most_categories: int = MOST_CATEGORIES,
        barred: Mapping[Column, str] | None = None,
    ) -> None:
        """`barred` holds objections to columns, which count as this class's own do."""
        self.values, self.labels, self.split, self.most_categories = values, labels, split, most_categories
        table, options = values.table, values.options
        self.training: Flags = split == TRAIN if (split == TRAIN).any() else np.ones(len(split), dtype=bool)
        # The options name node and edge columns alike.
        ignored, self.codes = ({table.find(name) for name in named} for named in (options.ignore, options.categorical))
        wanted = None if options.features is None else {table.find(name) for name in options.features}
        self.fitted: list[tuple[Column, Encoder]] = []
        self.unused: dict[str, str] = {}
        for column in columns:
            if column in ignored or (wanted is not None and column not in wanted):
                self.unused[column.name] = "left out as asked"
            elif (why := (barred or {}).get(column) or self._objection(column)) and (
                wanted is None or column.distinct < 1
            ):
                self.unused[column.name] = why
            else:
                values.notes += [f"{column.name!r} is used as asked, though it is {why}."] if why else []
                self.fitted.append((column, self._fit(column)))
        unique = iter(distinct_names(name for _, encoder in self.fitted for name in encoder.features))
        for _, encoder in self.fitted:
            encoder.features = [next(unique) for _ in encoder.features]

    @property
    def features(self) -> list[str]:
        return [name for _, encoder in self.fitted for name in encoder.features]

    def note_unused(self, noun: str) -> None:
        for why in dict.fromkeys(self.unused.values()):
            columns = [column for column, own in self.unused.items() if own == why]
            self.values.notes.append(f"{noun} ({why}): {some(columns, 30)}.")

    def _kind(self, column: Column) -> tuple[Kind, Numbers | None]:
        if column in self.codes:
            return "category", None
        kind, numbers = self.values.parsed(column)
        is_code = kind == "number" and names.names_a_code(column.name) and self.values.options.features is None
        return ("category", None) if is_code and column.matches(r"^\d*$").all() else (kind, numbers)

    def _objection(self, column: Column) -> str | None:
        kind, numbers = self._kind(column)
        known = np.empty(0) if numbers is None else np.unique(numbers[np.isfinite(numbers)])
        if len(column.values) < 2 or (numbers is not None and len(known) < 2):
            return "constant" if column.filled else "empty"
        if kind == "category":
            repeated = int(column.counts[(column.counts > 1) & ~column.blank].sum())
            unique = not repeated or (column.distinct > _FEW_ROWS and repeated < column.filled / 2)
        else:
            whole = kind == "number" and len(known) == column.filled >= _FEW_ROWS and (known == known.round()).all()
            unique = whole and (np.ptp(known) + 1 == len(known) or names.names_a_serial(column.name))
        if unique:
            return "different for most nodes, like a name or a serial number"
        return "a copy of the label" if self._copies_label(column, numbers) else None

    def _copies_label(self, column: Column, numbers: Numbers | None) -> bool:
        if self.labels is None:
            return False
        y = self.labels.y.numpy()
        judged = (y >= 0 if self.labels.classes else np.isfinite(y) & (y.dtype.kind == "f")) & (self.split != TEST)
        rows = judged & ~(column.blank if numbers is None else np.isnan(numbers))[column.codes]
        y, codes = y[rows], column.codes[rows]
        if len(y) < max(4, judged.sum() / 2) or y.min() == y.max():
            return False
        if not self.labels.classes:
            x = None if numbers is None else numbers[codes]
            return x is not None and bool(np.ptp(x) > 0 and abs(np.corrcoef(x, y)[0, 1]) > 0.99999)
        if column.distinct > 2 * len(self.labels.classes):
            return False
        return one_to_one(codes, y)

    def _fit(self, column: Column) -> Encoder:
        kind, numbers = self._kind(column)
        if numbers is None:
            counts = np.bincount(column.codes[self.training], minlength=len(column.values)) * ~column.blank
            seen = sorted(
                (-count, text) for count, text in zip(counts.tolist(), column.values.to_pylist(), strict=True) if count
            )
            # A value that one node alone has would only identify that node.
            kept = sorted(text for count, text in seen[: self.most_categories] if count < -1 or len(seen) <= _FEW_ROWS)
            rest = ["(other)"] * (len(seen) > len(kept))
            if column.distinct > len(kept):
                fate = "share one feature" if rest else "are not in the training rows, and get no feature"
                self.values.notes.append(
                    f"Rare values of {column.name!r} that {fate}: {column.distinct - len(kept):,}."
                )
            features = [f"{column.name} = {text}" for text in kept + rest]
            return Encoder(column=column.name, kind=kind, features=features, categories=kept)
        cells = numbers[column.codes[self.training]]
        cells = cells[np.isfinite(cells)] if np.isfinite(cells).any() else numbers[np.isfinite(numbers)]
        encoder = Encoder(column=column.name, kind=kind, features=[column.name])
        if kind == "date" and len(cells):
            if np.ptp(cells) < _LONG_SPAN:
                encoder.origin = str(np.datetime64(int(np.floor(cells.min())), "D"))
            encoder.features = [f"{column.name} ({f'days since {encoder.origin}' if encoder.origin else 'year'})"]
        encoder.fill = float(_in_units(cells, encoder).clip(-1e30, 1e30).mean()) if len(cells) else 0
        return encoder


def encoded(
    values: Values, fitted: Sequence[tuple[Column | None, Encoder]]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The features [rows, D], and the rows and features [2, M] that hold a stand-in. A column may be absent."""
    rows, width, name = len(values.table), sum(len(encoder.features) for _, encoder in fitted), values.table.name
    require_within("encoded features", width, name)
    require_within("cells of features", rows * width, name)
    x, start, missing, filled = (
        np.zeros((width, rows), dtype=np.float32),
        0,
        [np.zeros((2, 0), np.int64)],
        dict[str, int](),
    )
    for column, encoder in fitted:
        if encoder.kind != "category":
            numbers = _in_units(values.read_as(column, encoder.kind), encoder)[column.codes] if column else np.nan
            x[start] = np.nan_to_num(numbers, nan=encoder.fill or 0).clip(-1e30, 1e30)
            if encoder.fill is not None and (gaps := np.flatnonzero(np.isnan(numbers) | np.zeros(rows, bool))).size:
                missing.append(np.stack([gaps, np.full_like(gaps, start)]))
                filled |= {column.name: len(gaps)} if column else {}
        elif column:
            places = {category: k for k, category in enumerate(encoder.categories)}
            other = len(places) if len(encoder.features) > len(places) else -1
            slots = [places.get(text, other if text else -1) for text in column.values.to_pylist()]
            slot = np.array(slots, dtype=np.int64)[column.codes]
            x[start + slot[slot >= 0], np.flatnonzero(slot >= 0)] = 1
        start += len(encoder.features)
    if filled:
        count = sum(filled.values())
        values.notes.append(f"Missing values filled with the training mean: {count:,}, in {some(list(filled))}.")
    return np.ascontiguousarray(x.T), np.hstack(missing)


def _in_units(numbers: Numbers, encoder: Encoder) -> Numbers:
    if encoder.kind != "date":
        return numbers
    return numbers - float(np.datetime64(encoder.origin, "D").astype(int)) if encoder.origin else 1970 + numbers / _YEAR
