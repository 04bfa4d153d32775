"""Tables whose cells have types: spreadsheets, Parquet and DataFrames."""

import io
import re
import zipfile
import zlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from glassgraph.data.core.limits import require_within
from glassgraph.data.formats.blobs import ZIP, Blob
from glassgraph.data.formats.delimited import read_rows
from glassgraph.data.formats.table import Table, from_arrays, text_of
from glassgraph.errors import InputError


def _require_compact(blob: Blob) -> None:
    """A sheet is held as a full rectangle, so one stray cell in the far corner would take all memory."""
    with zipfile.ZipFile(io.BytesIO(blob.content)) as archive:
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            cells = re.findall(rb'[\s:]r=["\']([A-Z]{1,3})(\d{1,9})', archive.read(name))
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            height = max((int(row) for row in {row for _, row in cells}), default=0)
            require_within("cells in a sheet", width * height, blob.name)


def read_workbook(blob: Blob, header: bool | None) -> list[Table]:
    try:
        if blob.content.startswith(ZIP):
            _require_compact(blob)
        book = CalamineWorkbook.from_filelike(io.BytesIO(blob.content))
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{blob.name} cannot be read as a spreadsheet ({error}). Save it as xlsx or CSV.") from None
    tables = []
    for title, cells in sheets.items():
        margin = min(
            (next(k for k, cell in enumerate(row) if cell != "") for row in cells if set(row) - {""}), default=None
        )
        if margin is not None:
            rows = ([text_of(cell) for cell in row[margin:]] for row in cells)
            tables.append(read_rows(f"{blob.name} sheet {title}", rows, header, unit="row"))
    return tables


def read_parquet(blob: Blob) -> Table:
    try:
        file = parquet.ParquetFile(pa.BufferReader(blob.content))
        about = file.metadata
        require_within("edges", about.num_rows, blob.name)
        require_within("cells of features", about.num_rows * about.num_columns, blob.name)
        require_within("bytes", sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)), blob.name)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{blob.name} cannot be read as Parquet ({error}).") from None
    # pandas stores its index last, where it would not be taken for the id.
    index = [
        name for name in (table.schema.pandas_metadata or {}).get("index_columns", []) if name in table.column_names
    ]
    named = [(name, cells) for name, cells in zip(table.column_names, table.columns, strict=True)]
    named.sort(key=lambda pair: pair[0] not in index)
    return _from_typed(blob.name, [("" if name.startswith("__index_level") else name, cells) for name, cells in named])


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """An index that is more than row numbers becomes the first column."""
    columns = [(str(title), frame.iloc[:, at]) for at, title in enumerate(frame.columns)]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        columns[:0] = [
            (str(title or ""), frame.index.get_level_values(at).to_series())
            for at, title in enumerate(frame.index.names)
        ]
    elif not isinstance(frame.index, pd.RangeIndex):
        columns.append(("index", frame.index.to_series()))
    if not columns:
        raise InputError(f"{name} has no columns.")
    return _from_typed(name, [(title, _arrow(series)) for title, series in columns])


def _arrow(series: "pd.Series[Any]") -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(
            [None if missing else text_of(cell) for cell, missing in zip(series, series.isna(), strict=True)]
        )


def _from_typed(name: str, columns: list[tuple[str, Any]]) -> Table:
    texts = [part for title, cells in columns for part in _as_text(title, cells)]
    names, arrays = zip(*texts, strict=True)
    return from_arrays(name, names, arrays, np.arange(1, len(arrays[0]) + 1), unit="row")


def _as_text(title: str, cells: Any) -> list[tuple[str, Any]]:
    """A column of equally long lists of numbers, such as embeddings, becomes several."""
    inner = getattr(cells.type, "value_type", None)
    if (
        inner is not None
        and not pa.types.is_dictionary(cells.type)
        and (pa.types.is_floating(inner) or pa.types.is_integer(inner))
    ):
        lengths = pc.list_value_length(cells).drop_null().unique().to_pylist()
        if len(lengths) == 1 and lengths[0]:
            return [(f"{title} {k}", pc.list_element(cells, k).cast(pa.string())) for k in range(lengths[0])]
    try:
        # A float that is a whole number may be an id, which must not turn into 1e+10.
        if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
            cells = cells.cast(pa.int64())
        return [(title, cells.cast(pa.string()))]
    except pa.ArrowException:
        return [(title, pa.array([text_of(cell) for cell in cells.to_pylist()], pa.string()))]
