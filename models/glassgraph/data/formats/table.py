"""What every format is read into: a DataFrame, with where it came from and what its format declares."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api import types

from glassgraph.errors import InputError, choices
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import distinct_names
from glassgraph.schema.reading import LeftOut

Flags = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]
_SPACES = " \t\r\n\u00a0\u200b\ufeff"


@dataclass(frozen=True, eq=False)
class Table:
    """One table of the input.

    Attributes:
        frame: Its index says where each row stands in the file, counted in `unit`. A column of text is trimmed, and
            a blank in it is the empty string.
        named: Whether the columns' names are the file's own.
        typed: Whether the format has a null of its own, so that the text "NA" is a value.
        decimal: The decimal mark that the format suggests.
        key: The column of ids, if the format declares it.
        ends: The columns of an edge's ends, if the format declares them.
        spaces: For `key` and `ends`, the kind of thing that their ids name, if the format declares it.
        directed: What the format says of the edges. None leaves it to whether every edge has its reverse.
        listed: The ids of all nodes, where a list of edges gives them, since some may have no edge.
        by_position: Whether those ids are only the numbers of a matrix's rows.
        notes: Warnings for the user.
        left_out: The parts of the input that did not get into any table.
    """

    name: str
    frame: pd.DataFrame
    unit: str = "line"
    named: bool = True
    typed: bool = False
    decimal: str | None = "."
    key: str | None = None
    ends: tuple[str, str] | None = None
    spaces: Mapping[str, str] = field(default_factory=dict)
    directed: bool | None = False
    listed: Sequence[str] = ()
    by_position: bool = False
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> pd.Series:
        return self.frame[self.column(name)]

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @property
    def lines(self) -> Positions:
        return self.frame.index.to_numpy()

    def place(self, row: int | np.integer[Any]) -> str:
        """Return where a row stands, such as "nodes.csv line 7"."""
        return f"{self.name} {self.unit} {self.frame.index[int(row)]}"

    def find(self, name: str) -> str | None:
        """Return the column of exactly this name, or else the one that differs in letter case and punctuation."""
        if name in self.frame.columns:
            return name
        return self._by_key.get(key_of(name))

    def column(self, name: str) -> str:
        """Return what `find` does, or refuse by offering the columns that there are."""
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.name} has no column {name[:200]!r}. {choices(name, self.columns)}")
        return found

    def named_as(self, keys: Iterable[str]) -> list[str]:
        """Return the columns whose names, as `key_of` writes them, are among `keys`, in the order of `keys`."""
        return [self._by_key[key] for key in keys if key in self._by_key]

    def texts(self, name: str) -> list[str]:
        cells: list[str] = pa.array(as_text(self[name])).to_pylist()
        return cells

    def take(self, rows: Any) -> "Table":
        """Return the rows at these positions, or under this mask."""
        return replace(self, frame=self.frame.iloc[rows])

    def without(self, columns: Iterable[str]) -> "Table":
        return replace(self, frame=self.frame.drop(columns=list(columns)))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key_of(name): name for name in reversed(self.columns) if key_of(name)}


def key_of(name: str) -> str:
    """Return a name in the form in which `Source_ID`, `source id` and `sourceId` are alike."""
    return re.sub(r"[\W_]+", "", name.casefold())


def text_of(value: Any) -> str:
    """Return a typed cell as it would stand in a CSV file."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and np.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value).encode(errors="replace").decode()


def as_text(cells: pd.Series) -> pd.Series:
    """Return a column of any dtype as text."""
    if cells.dtype == "str":
        return cells
    if types.is_integer_dtype(cells) or types.is_bool_dtype(cells):
        text = pa.array(cells).cast(pa.large_string()).to_pandas()
        return pd.Series(text.fillna("").array, cells.index, name=cells.name, dtype="str")
    codes, values = pd.factorize(cells)
    spelled = pd.array([*map(text_of, values), ""], dtype="str")
    return pd.Series(spelled.take(codes), cells.index, name=cells.name)


def is_blank(cells: pd.Series) -> Flags:
    blank = cells == "" if cells.dtype == "str" else cells.isna()
    return blank.to_numpy(dtype=bool)


def matches(cells: pd.Series, pattern: str) -> Flags:
    """Return whether each cell's whole text fits a regular expression, in any letter case."""
    found = pc.match_substring_regex(pa.array(as_text(cells)), f"^(?s:{pattern})$", ignore_case=True)
    return np.asarray(found, dtype=bool)


def from_text(name: str, names: Sequence[str], columns: Sequence[Any], lines: Any, **about: Any) -> Table:
    """Make a table of Arrow arrays of text. `about` holds further fields of `Table`."""
    return _table(name, names, [_trimmed_or_whole(cells) for cells in columns], lines, **about)


def from_records(
    name: str, records: Sequence[Mapping[Any, Any]], first: Sequence[str], unit: str, **about: Any
) -> Table:
    """Make a table with a row for each mapping. The columns `first` always exist."""
    names = list(dict.fromkeys([*first, *(key for record in records for key in record)]))
    require_within("columns", len(names), name)
    require_within("cells of features", len(names) * len(records), name)
    columns = [pa.array([text_of(record.get(key)) for record in records], pa.string()) for key in names]
    return from_text(name, list(map(str, names)), columns, range(1, len(records) + 1), unit=unit, **about)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Make a table of a user's DataFrame. An index that is more than the rows' numbers becomes a column."""
    columns = [(str(title), cells) for title, cells in frame.items()]
    if any(frame.index.names) or not types.is_integer_dtype(frame.index):
        levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
        columns[:0] = [(str(level.name or ""), level.to_series()) for level in levels]
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        columns.append(("index", frame.index.to_series()))
    if not columns:
        raise InputError(f"{name} has no columns.")
    columns = [part for title, cells in columns for part in _places(title, cells)]
    names = [title for title, _ in columns]
    arrays = [_in_a_known_dtype(cells) for _, cells in columns]
    return _table(name, names, arrays, range(1, len(frame) + 1), unit="row", typed=True)


def _places(title: str, cells: pd.Series) -> list[tuple[str, pd.Series]]:
    """Split a column of equally long arrays of floats, such as embeddings, without turning them into text first."""
    if cells.dtype != object or not all(isinstance(cell, np.ndarray) and cell.dtype.kind == "f" for cell in cells):
        return [(title, cells)]
    if [len(shape) for shape in {cell.shape for cell in cells}] != [1]:
        return [(title, cells)]
    return [(f"{title} {at}", pd.Series(place)) for at, place in enumerate(np.stack(list(cells), axis=1))]


def _table(name: str, names: Sequence[str], arrays: Sequence[Any], lines: Any, **about: Any) -> Table:
    require_within("columns", len(names), name)
    frame = pd.DataFrame(dict(zip(distinct_names(names), arrays, strict=True)), pd.Index(lines), copy=False)
    is_empty = np.ones(len(frame), dtype=bool)
    for _, cells in frame.items():
        is_empty &= is_blank(cells)
        if not is_empty.any():
            return Table(name, frame, **about)
    return Table(name, frame[~is_empty], **about)


def _trimmed_or_whole(text: Any) -> Any:
    """Return whole numbers, which are quicker to join, if that loses nothing: 007 is not 7."""
    if not text.null_count and all(pc.all(pc.ascii_is_decimal(part)).as_py() for part in (text[:100], text)):
        lengths = pc.binary_length(text)
        is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1))
        if not pc.any(is_padded).as_py() and pc.max(lengths).as_py() < 19:
            return np.asarray(text.cast(pa.int64()))
    text = text.fill_null("")
    # Trimming copies the text, so a long column of plain ASCII without a space is spared it.
    letters = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in getattr(text, "chunks", [text]))
    if any(chunk.min(initial=127) <= ord(" ") for chunk in letters):
        text = pc.utf8_trim(text, _SPACES)
    return pd.array(text, dtype="str")


def _in_a_known_dtype(cells: pd.Series) -> Any:
    """Keep NumPy's numbers and booleans, dates and categories. Everything else becomes text."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "bif":
        return cells.to_numpy()
    if types.is_datetime64_any_dtype(cells):
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None).array
    if isinstance(cells.dtype, pd.CategoricalDtype) and types.is_numeric_dtype(cells.cat.categories):
        return cells.cat.remove_unused_categories().array
    if isinstance(cells.dtype, pd.StringDtype):
        return _trimmed_or_whole(pa.array(cells, pa.large_string()))
    return _trimmed_or_whole(pa.array([text_of(cell) for cell in cells], pa.large_string()))
