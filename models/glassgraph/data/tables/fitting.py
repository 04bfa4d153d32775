"""Choosing the columns that become features, and fitting their encoders. No label of the test rows is read."""

from collections.abc import Mapping, Sequence
from typing import Literal, final

import numpy as np
from numpy.typing import NDArray

from glassgraph.data.columns import names
from glassgraph.data.columns.column import FEW_VALUES, Column, Numbers
from glassgraph.data.columns.lists import is_bag, named_columns, vocabulary
from glassgraph.data.columns.values import Values, format_note
from glassgraph.data.tables.encoding import LARGEST, in_units
from glassgraph.data.tables.labels import Labels, one_to_one
from glassgraph.graph.cells import DAYS_IN_A_YEAR
from glassgraph.graph.names import distinct_names, some
from glassgraph.graph.splits import NONE, TEST, TRAIN
from glassgraph.schema import Encoder, Kind
from glassgraph.schema.reading import OTHER, LeftOut

_IDENTIFIES = "different for most nodes, like a name or a serial number"
# Each category of an edge becomes a column on every edge, and two on every node.
_MOST_CATEGORIES = {"node column": 50, "edge column": 12}
_MOST_LISTED_RARE = 10_000
# Dates that span less are counted in days, which float32 and readers can tell apart.
_LONG_SPAN = 30 * DAYS_IN_A_YEAR


@final
class Fitting:
    """The encoders of one table.

    Args:
        values: The table.
        part: What its columns are called in messages.
        labels: The rows' labels. Edges have none.
        split: [rows]. With None, every row is a training row.

    Attributes:
        encoders: One for each column that is used, once `fit` has run.
        left_out: The others, each with the reason.
    """

    def __init__(
        self,
        values: Values,
        part: Literal["node column", "edge column"],
        labels: Labels | None = None,
        split: NDArray[np.int8] | None = None,
    ) -> None:
        self.values = values
        self.part = part
        self.labels = labels
        self.split = np.full(len(values.table), TRAIN, np.int8) if split is None else split
        self.is_training = (self.split == TRAIN) | ~(self.split == TRAIN).any()
        # Nodes without a label are neighbours of training nodes, so their categories and words can be learned too.
        self.is_seen = self.is_training | (self.split == NONE)
        self.codes = named_columns(values.table, values.options.categorical)
        self.texts = named_columns(values.table, values.options.text if part == "node column" else ())
        self.encoders: list[Encoder] = []
        self.left_out: list[LeftOut] = []

    def fit(self, columns: Sequence[Column], objections: Mapping[str, str | None]) -> None:
        """Fit or leave out each column.

        Args:
            columns: Those that have no other role.
            objections: Where the caller has judged a column already: by its name, the reason against it, or None.
        """
        options = self.values.options
        ignored = named_columns(self.values.table, options.ignore)
        wanted = named_columns(self.values.table, options.features or ()) | self.texts
        allowed = named_columns(self.values.table, options.allow)
        for column in columns:
            if column.name in ignored or (options.features is not None and column.name not in wanted):
                self._leave_out(column, "left out as asked", None)
            elif not column.filled:
                self._leave_out(column, "empty", None)
            elif column.name in self.texts or self._is_bag(column):
                self._fit_words(column)
            else:
                objection = objections[column.name] if column.name in objections else self._objection(column)
                self._fit_value(column, objection, column.name in wanted or column.name in allowed)
        unique = iter(distinct_names(name for encoder in self.encoders for name in encoder.features))
        for encoder in self.encoders:
            encoder.features = [next(unique) for _ in encoder.features]

    def _fit_value(self, column: Column, objection: str | None, is_wanted: bool) -> None:
        if objection and not is_wanted:
            option = None if objection == "constant" else "features"
            is_prose = objection == _IDENTIFIES and column.is_text and column.matches(r".*\pL \pL.*").mean() > 0.3
            self._leave_out(column, objection, "text" if is_prose and self.part == "node column" else option)
            return
        if objection:
            self.values.notes.append(f"{column.name!r} is used as asked, though it is {objection}.")
        kind, numbers, date_format = self.values.as_feature(column)
        encoder = self._categories(column) if numbers is None else self._number(column, kind, numbers)
        encoder.date_format = date_format
        self.encoders.append(encoder)
        if date_format:
            self.values.notes.append(format_note(column.name, date_format))

    def _leave_out(self, column: Column, reason: str, option: str | None) -> None:
        self.left_out.append(LeftOut(kind=self.part, name=column.name, reason=reason, option=option))

    def _is_bag(self, column: Column) -> bool:
        return self.part == "node column" and column.name not in self.codes and is_bag(column)

    def _objection(self, column: Column) -> str | None:
        kind, numbers, _ = self.values.as_feature(column)
        if numbers is None:
            is_constant = len(column.values) < 2
            identifies = column.identifies
        else:
            known = np.unique(numbers[np.isfinite(numbers)])
            is_constant = len(known) < 2
            is_whole = kind == "number" and len(known) == column.filled >= FEW_VALUES and (known == known.round()).all()
            identifies = is_whole and (np.ptp(known) + 1 == len(known) or names.names_a_serial(column.name))
        if is_constant:
            return "constant"
        if identifies:
            return _IDENTIFIES
        if numbers is None and column.distinct > 2 and names.names_a_secret(column.name):
            return "named like a secret, or a person's address or number"
        return "a copy of the label" if self._copies_label(column, numbers) else None

    def _copies_label(self, column: Column, numbers: Numbers | None) -> bool:
        if self.labels is None:
            return False
        is_judged = self.labels.is_known & (self.split != TEST)
        is_blank = column.blank if numbers is None else np.isnan(numbers)
        rows = is_judged & ~is_blank[column.codes]
        y = self.labels.y[rows]
        codes = column.codes[rows]
        if len(y) < max(4, is_judged.sum() / 2) or y.min() == y.max():
            return False
        if self.labels.classes:
            return column.distinct <= 2 * len(self.labels.classes) and one_to_one(codes, y)
        if numbers is None or not np.ptp(numbers[codes]):
            return False
        return bool(abs(np.corrcoef(numbers[codes], y)[0, 1]) > 0.99999)

    def _categories(self, column: Column) -> Encoder:
        counts = np.bincount(column.codes[self.is_seen], minlength=len(column.values))
        found = column.spellings(counts, merge=True)
        if len(found) < column.distinct:
            merged = sorted(set(column.texts) - {"", *found["text"]})
            self.values.notes.append(f"Values of {column.name!r} are merged across letter case: {some(merged)}.")

        seen = found[found["count"] > 0]
        # A value that one node alone has would only identify that node.
        common = seen[seen["count"] > 1] if len(seen) > FEW_VALUES else seen
        kept = sorted(common["text"].head(_MOST_CATEGORIES[self.part]))
        features = [f"{column.name} = {text}" for text in kept]
        rare = []
        if len(seen) > len(kept):
            rare = sorted(set(found["text"]) - set(kept))
            features.append(f"{column.name} = {OTHER}")
            self.values.notes.append(f"Rare values of {column.name!r} that share one feature: {len(rare):,}.")
        listed = rare if len(rare) <= _MOST_LISTED_RARE else None
        return Encoder(column=column.name, kind="category", features=features, categories=kept, rare=listed)

    def _number(self, column: Column, kind: Kind, numbers: Numbers) -> Encoder:
        cells = numbers[column.codes[self.is_training]]
        cells = cells[np.isfinite(cells)] if np.isfinite(cells).any() else numbers[np.isfinite(numbers)]
        encoder = Encoder(column=column.name, kind=kind, features=[column.name], fill=0)
        if not len(cells):
            return encoder
        if kind == "date" and np.ptp(cells) < _LONG_SPAN:
            encoder.origin = str(np.datetime64(int(np.floor(cells.min())), "D"))
            encoder.features = [f"{column.name} (days since {encoder.origin})"]
        elif kind == "date":
            encoder.features = [f"{column.name} (year)"]
        encoder.fill = float(in_units(cells, encoder).clip(-LARGEST, LARGEST).mean())
        return encoder

    def _fit_words(self, column: Column) -> None:
        is_prose = column.name in self.texts
        if not is_prose:
            self.values.notes.append(f"{column.name!r} holds lists of whole numbers. Each number is read as a word.")
        # In prose, a word of one row alone would only identify that row.
        words = vocabulary(column.texts.iloc[column.codes[self.is_seen]], least_rows=2 if is_prose else 1)
        if not words:
            self._leave_out(column, "no word of it occurs in two training rows", None)
            return
        features = [f"{column.name}: {word}" for word in words]
        self.encoders.append(Encoder(column=column.name, kind="text", features=features, categories=words))
