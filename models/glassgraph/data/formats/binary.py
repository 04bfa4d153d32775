"""Files whose cells have types: workbooks, Parquet and NumPy's arrays."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from glassgraph.data.formats.adjacency import from_lists, from_matrix, is_list
from glassgraph.data.formats.blobs import ZIP, Blob
from glassgraph.data.formats.delimited import without_stray_rows
from glassgraph.data.formats.heading import SAMPLE_ROWS, find_heading, is_comment, width_of
from glassgraph.data.formats.table import Table, from_frame, from_text, text_of
from glassgraph.errors import InputError
from glassgraph.graph.convert import from_arrays
from glassgraph.graph.graph import Graph
from glassgraph.graph.limits import require_within
from glassgraph.schema import ReadOptions

_DAMAGE = (ValueError, OSError, EOFError, LookupError, TypeError, MemoryError, zipfile.BadZipFile, zlib.error)
# The names under which published data sets keep what PyG calls x, y, edge_index and the masks.
_ARRAY_NAMES = {
    "x": ("node_features", "features", "node_feat", "feat", "attr_matrix", "attr", "attrs"),
    "y": ("node_labels", "labels", "label", "node_label", "target"),
    "edge_index": ("edges", "edge_list"),
    "adj": ("adj_matrix", "adjacency"),
    "train_mask": ("train_masks",),
    "val_mask": ("val_masks",),
    "test_mask": ("test_masks",),
}


def read_workbook(blob: Blob, options: ReadOptions) -> list[Table]:
    """Return a table for each sheet that is not empty."""
    try:
        if blob.content.startswith(ZIP):
            _require_compact(blob)
        book = CalamineWorkbook.from_filelike(io.BytesIO(blob.content))
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{blob.name} cannot be read as a spreadsheet ({error}). Save it as xlsx or CSV.") from None
    tables = []
    for title, cells in sheets.items():
        rows = [[text_of(cell) for cell in row] for row in cells]
        data = [row for row in rows if width_of(row) and not is_comment(row)]
        if data:
            margin = min(len(row) - width_of(row[::-1]) for row in data)
            tables.append(_sheet(f"{blob.name} sheet {title}", [row[margin:] for row in rows], options))
    return tables


def _sheet(name: str, rows: list[list[str]], options: ReadOptions) -> Table:
    if is_list(name, rows[:SAMPLE_ROWS], options):
        return from_lists(name, rows)
    heading = find_heading(name, rows[:SAMPLE_ROWS], options.header)
    body = rows[heading.start :]
    # Remarks beside a table become columns without a name.
    heading.names.extend([""] * (max(map(width_of, body), default=0) - len(heading.names)))
    columns = [pa.array([row[at] for row in body], pa.string()) for at in range(len(heading.names))]
    lines = range(heading.start + 1, len(rows) + 1)
    table = from_text(name, heading.names, columns, lines, unit="row", named=heading.named, notes=heading.notes)
    return without_stray_rows(table, heading)


def _require_compact(blob: Blob) -> None:
    """A sheet is held as a full rectangle, so one stray cell in the far corner would take all memory."""
    with zipfile.ZipFile(io.BytesIO(blob.content)) as archive:
        for sheet in (name for name in archive.namelist() if "worksheets/" in name):
            cells = re.findall(rb'[\s:]r=["\']([A-Z]{1,3})(\d{1,9})', archive.read(sheet))
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            height = max((int(row) for _, row in cells), default=0)
            require_within("cells in a sheet", width * height, blob.name)


def read_parquet(name: str, parts: Sequence[Blob]) -> Table:
    """Read one file, or the parts that Spark writes to a folder, with the index that pandas would give them."""
    try:
        files = [parquet.ParquetFile(pa.BufferReader(part.content)) for part in parts]
        groups = [file.metadata.row_group(at) for file in files for at in range(file.num_row_groups)]
        require_within("edges", sum(group.num_rows for group in groups), name)
        require_within("cells of features", sum(group.num_rows * group.num_columns for group in groups), name)
        require_within("bytes", sum(group.total_byte_size for group in groups), name)
        frames = [file.read().to_pandas(integer_object_nulls=True) for file in files]
    except InputError:
        raise
    except (pa.ArrowException, *_DAMAGE) as error:
        raise InputError(f"{name} cannot be read as Parquet ({error}).") from None
    # Spark takes the column that it partitions by out of the files, and writes it in the folders' names.
    for frame, part in zip(frames, parts, strict=True):
        column, _, value = part.folder.partition("=")
        if value and column not in frame:
            frame[column] = value.replace("__HIVE_DEFAULT_PARTITION__", "")
    return from_frame(pd.concat(frames, ignore_index=len(frames) > 1 and not any(frames[0].index.names)), name)


def read_npz(blob: Blob, fold: int, directed: bool | None) -> Graph | Table:
    """Read NumPy's arrays of a graph, or a sparse adjacency matrix that SciPy saved. No pickle is opened."""
    arrays: dict[str, Any] = {}
    try:
        with np.load(io.BytesIO(blob.content), allow_pickle=False) as archive:
            if "format" in archive and "shape" in archive:
                require_within("nodes", int(archive["shape"].max()), blob.name)
                return from_matrix(blob.name, _checked(scipy.sparse.load_npz(io.BytesIO(blob.content))))
            for key in archive:
                is_pickle = b"|O" in archive.zip.open(f"{key}.npy").read(40)
                arrays[key] = "a pickle" if is_pickle else archive[key]
        for prefix in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
            *parts, shape = (arrays.pop(prefix + part) for part in ("data", "indices", "indptr", "shape"))
            arrays[prefix.rstrip("._")] = _checked(scipy.sparse.csr_array(tuple(parts), shape=tuple(shape)))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{blob.name} cannot be read as NumPy's arrays ({error}).") from None

    for name, others in _ARRAY_NAMES.items():
        found = next((other for other in others if other in arrays), None)
        if found and name not in arrays:
            arrays[name] = arrays.pop(found)
            # These sets keep a row for each edge or split, where PyG keeps a column.
            is_edge_rows = name == "edge_index" and np.shape(arrays[name])[1:] == (2,)
            if is_edge_rows or found.endswith("masks"):
                arrays[name] = np.transpose(arrays[name])
    if "edge_index" not in arrays and "adj" not in arrays:
        raise InputError(f"{blob.name} has no array `edge_index`, `edges` or `adj`. It has: {', '.join(arrays)[:300]}.")
    if "edge_index" in arrays and directed is None and "node_features" in archive.files:
        # The sets of Platonov et al. (2023) are undirected, and list each edge once.
        directed = False
    return from_arrays(arrays, blob.name.split(".")[0], fold, directed=directed)


def _checked(matrix: Any) -> Any:
    """SciPy trusts a matrix's indices unless it is asked to check them."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
