"""Tables of text. Each column lists its distinct values once, so that all parsing is done on those."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from glassgraph.data.core.limits import require_within
from glassgraph.errors import InputError, choices

Flags = NDArray[np.bool_]
Codes = NDArray[np.integer[Any]]
_MANY_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Column:
    """`values` is an Arrow array of distinct, trimmed strings, and `codes` [rows] points into it."""

    name: str
    codes: Codes
    values: Any

    @classmethod
    def of(cls, name: str, cells: Any) -> Self:
        """From an Arrow array of strings, in which null is an empty cell."""
        if len(cells) >= _MANY_ROWS and (counted := _as_small_integers(cells)):
            return cls(name, *counted)
        encoded = pc.dictionary_encode(cells.fill_null("") if cells.null_count else cells)
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        column = cls(name, encoded.indices.to_numpy(), encoded.dictionary.cast(pa.string()))
        return column.respelled(pc.utf8_trim(column.values, " \t\r\n\u00a0\u200b\ufeff"))

    def respelled(self, values: Any) -> Self:
        """With another text for each value. Those that are now alike become one."""
        if values.equals(self.values):
            return self
        again = pc.dictionary_encode(values)
        return replace(self, codes=again.indices.to_numpy()[self.codes], values=again.dictionary)

    def composed(self) -> Self:
        """An accented letter can be saved in two ways, which look alike and mean the same."""
        if pc.all(pc.string_is_ascii(self.values)).as_py() is not False:
            return self
        return self.respelled(pa.array([normalize("NFC", text) for text in self.values.to_pylist()], pa.string()))

    @cached_property
    def key(self) -> str:
        return key_of(self.name)

    @cached_property
    def blank(self) -> Flags:
        """[values]: the empty one."""
        empty: Flags = pc.binary_length(self.values).to_numpy() == 0
        return empty

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.codes, minlength=len(self.values))

    @property
    def filled(self) -> int:
        return int(self.counts[~self.blank].sum())

    @property
    def distinct(self) -> int:
        return int((~self.blank).sum())

    def matches(self, pattern: str) -> Flags:
        """[values], in any letter case."""
        found: Flags = pc.match_substring_regex(self.values, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
        return found

    def texts(self, rows: Any = slice(None)) -> list[str]:
        cells: list[str] = self.values.take(self.codes[rows]).to_pylist()
        return cells

    def take(self, rows: Any) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column(self.name, codes, self.values.take(used))

    def positions_in(self, ids: Any) -> Codes:
        """[values]: where each stands in the Arrow array `ids`, or -1."""
        found: Codes = pc.index_in(self.values, value_set=ids).fill_null(-1).to_numpy()
        return found


@dataclass(frozen=True, eq=False)
class Table:
    """Attributes:
    lines: [rows], where each row stands in its file, counted in `unit`.
    named: whether the columns' names are the file's own.
    decimal: the decimal mark that the file's format suggests, if any.
    """

    name: str
    columns: list[Column]
    lines: Codes
    unit: str = "line"
    named: bool = True
    decimal: str | None = "."
    comments: str = ""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int | np.integer[Any]) -> str:
        return f"{self.name} {self.unit} {self.lines[row]}"

    def find(self, name: str) -> Column | None:
        """By its exact name, or else ignoring letter case and punctuation."""
        exact = (column for column in self.columns if column.name == name)
        near = (column for column in self.columns if column.key == key_of(name) != "")
        return next(exact, None) or next(near, None)

    def column(self, name: str) -> Column:
        if found := self.find(name):
            return found
        raise InputError(f"{self.name} has no column {name[:200]!r}. {choices(name, [c.name for c in self.columns])}")

    def texts(self, name: str) -> list[str]:
        return self.column(name).texts()

    def take(self, rows: Any) -> "Table":
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])

    def without_empty_rows(self) -> "Table":
        if not all(column.blank.any() for column in self.columns):
            return self
        empty = np.ones(len(self), dtype=bool)
        for column in self.columns:
            empty &= column.blank[column.codes]
        return self.take(~empty) if empty.any() else self


def _as_small_integers(cells: Any) -> tuple[Codes, Any] | None:
    """Codes and values without hashing, which is several times quicker, if every cell is a plain small number."""
    try:
        if cells.null_count or not pc.all(pc.ascii_is_decimal(cells)).as_py():
            return None
        numbers = np.asarray(pc.cast(cells, pa.int32()))
    except pa.ArrowInvalid:
        return None
    if numbers.max() > 4 * len(numbers):
        return None
    counts = np.bincount(numbers)
    present = np.flatnonzero(counts)
    values = pa.array(present).cast(pa.string())
    # 007 is not 7, and shows as text that is longer than its number.
    if pc.binary_length(values).to_numpy() @ counts[present] != pc.sum(pc.binary_length(cells)).as_py():
        return None
    return (np.cumsum(counts > 0, dtype=np.int32) - 1).take(numbers), values


def key_of(name: str) -> str:
    """`Source_ID`, `source id` and `sourceId` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def distinct_names(names: Iterable[str]) -> list[str]:
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.strip() or f"column {position}"
        while name in taken:
            name += f" (column {position})"
        taken[name] = None
    return list(taken)


def from_arrays(name: str, names: Sequence[str], arrays: Sequence[Any], lines: Codes, **about: Any) -> Table:
    require_within("columns", len(names), name)
    # Arrow and NumPy let go of the interpreter, so long columns gain from threads.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list((pool.map if len(lines) >= _MANY_ROWS else map)(Column.of, distinct_names(names), arrays))
    return Table(name, columns, lines, **about).without_empty_rows()


def from_records(name: str, records: Sequence[Mapping[str, Any]], first: Sequence[str], unit: str) -> Table:
    """A row for each mapping. The columns `first` always exist, and a list of numbers becomes several columns."""
    rows = [dict(_spread(record)) for record in records]
    names = list(dict.fromkeys([*first, *(key for row in rows for key in row)]))
    require_within("columns", len(names), name)
    require_within("cells of features", len(names) * len(rows), name)
    arrays = [pa.array([text_of(row.get(key)) for row in rows], pa.string()) for key in names]
    return from_arrays(name, names, arrays, np.arange(1, len(rows) + 1), unit=unit)


def _spread(record: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, given in record.items():
        value = given.tolist() if hasattr(given, "tolist") else given
        if isinstance(value, list | tuple) and value and all(isinstance(part, int | float) for part in value):
            yield from ((f"{key} {k}", part) for k, part in enumerate(value))
        else:
            yield str(key), value


def text_of(value: Any) -> str:
    """A typed cell as it would stand in a CSV file."""
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def from_frame(frame: Any, name: str) -> Table:
    from glassgraph.data.formats import typed

    return typed.from_frame(frame, name)
