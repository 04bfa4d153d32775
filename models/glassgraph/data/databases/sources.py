"""Telling what kind of database was given, and reading it into a workspace."""

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from glassgraph.data.databases.engines import read_duckdb, read_sqlite
from glassgraph.data.databases.postgres import read_postgres
from glassgraph.data.databases.workspace import RawTable, Source, Workspace, first_line
from glassgraph.data.formats.delimited import DECIMALS, delimiter_of
from glassgraph.data.formats.heading import SAMPLE_ROWS
from glassgraph.data.tables.frames import read_frames
from glassgraph.errors import InputError, NotFoundError
from glassgraph.graph.limits import require_within
from glassgraph.schema import ReadOptions

# Whatever may hold a password counts, so that no message quotes it as the name of a missing file.
_ADDRESS = re.compile(
    r"(?i)\s*(jdbc:)?(postgres|mysql|mariadb|mssql|oracle|sqlite|duckdb)[\w+]*://|\w+://[^/]*:.*@|.*\bpassword\s*="
)
_POSTGRES = re.compile(r"(?i)\s*postgres(ql)?(\+\w+)?://")
_DELIMITED = re.compile(r"(?i)\.(csv|tsv|psv|tab|txt|asc|dat)(\.gz)?$")
_NO_TABLE = re.compile(r"(?i)^(\.|~\$|licen[cs]e|readme|citation)|\.(md|pdf|png|jpe?g|svg|html?|py|ipynb|sql|wal)$")
_BLOCK_BYTES = 2**23
_BATCH_ROWS = 200_000


def is_address(source: Any) -> bool:
    """Say whether a source is the URL of a database. A `Path` never is, and the service passes on nothing else."""
    return isinstance(source, str) and _ADDRESS.match(source) is not None


def holds_database_file(source: Any) -> bool:
    """Say whether a source is a SQLite or DuckDB file, or a folder with one and no other table."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source).expanduser()
    if not os.path.isdir(path) or not os.access(path, os.R_OK):  # noqa: PTH112 - Path.is_dir raises on a long name
        return engine_of(path) is not None
    files = [file for file in path.iterdir() if not _NO_TABLE.search(file.name)]
    return any(all(file.name.startswith(own.name) for file in files) and engine_of(own) for own in files)


def engine_of(path: Path) -> str | None:
    """Return "sqlite" or "duckdb" if a path is such a file, by its content."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 - Path.is_file raises on a long name
        return None
    with path.open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start else None


def read_source(sources: Sequence[Any], options: ReadOptions, views: Collection[str], workspace: Workspace) -> Source:
    """Read a URL, a database file, a mapping of names to DataFrames, or files and folders of tables.

    Args:
        views: The names, in lower case, of the views to read beside the tables.
    """
    if any(map(is_address, sources)):
        if len(sources) > 1:
            raise InputError("Give the address of a database alone, without files beside it.")
        if not _POSTGRES.match(sources[0]):
            raise InputError(
                "Of servers, only PostgreSQL is read, at postgresql://user@host/database. "
                "Give a SQLite or DuckDB file by its path, and export the tables of any other as CSV or Parquet."
            )
        return read_postgres(sources[0].strip(), views, workspace)
    if len(sources) == 1 and isinstance(sources[0], Mapping):
        return Source("database", _add_frames(sources[0].items(), workspace))
    if len(sources) == 1 and isinstance(sources[0], pd.DataFrame):
        return Source("edges", _add_frames([("edges", sources[0])], workspace))
    if not sources or not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError(
            "A database is a folder of tables, their files, a SQLite or DuckDB file, a postgresql:// URL, "
            "or a dict from the tables' names to DataFrames."
        )
    return _read_files([Path(source).expanduser() for source in sources], options, views, workspace)


def _read_files(paths: Sequence[Path], options: ReadOptions, views: Collection[str], workspace: Workspace) -> Source:
    files = [file for path in paths for file in _files_at(path)]
    require_within("files", len(files), "The input")
    databases = [file for file in files if engine_of(file)]
    if len(databases) > 1:
        raise InputError(f"Give one database, not both {databases[0].name} and {databases[1].name}.")
    source = Source(paths[0].resolve().name.split(".")[0] if len(paths) == 1 else options.table or "database")
    if databases and engine_of(databases[0]) == "sqlite":
        source = read_sqlite(databases[0], views, workspace, options.encoding)
    elif databases:
        source = read_duckdb(databases[0], views, workspace)
    # SQLite keeps its logs beside the database, under the same name with an ending such as -wal.
    files = [file for file in files if not any(file.name.startswith(database.name) for database in databases)]
    for file, name in zip(files, _table_names(files), strict=True):
        source.tables += _read_file(file, name, options, workspace, source.notes)

    names = [table.name for table in source.tables]
    if not names:
        raise InputError(f"{source.name} holds no table.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Several tables are called {repeated[0]!r}, since a table is named by its file, up to the first dot. "
            "Rename or join them."
        )
    return source


def _table_names(files: Sequence[Path]) -> list[str]:
    """A table is named by its file, up to the first dot. A schema in front, as in `dbo.orders.csv`, is passed over."""
    names = [re.sub(r"(?i)(\.\w+)(\.(gz|bz2|xz|zst|zip))?$", "", file.name).split(".") for file in files]
    while len({parts[0] for parts in names}) < len(names) and all(
        parts[1:] and parts[1][:1].isalpha() for parts in names
    ):
        names = [parts[1:] for parts in names]
    return [parts[0] for parts in names]


def _files_at(path: Path) -> list[Path]:
    """A folder that holds Parquet parts, as Spark writes them, counts as one file."""
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        raise NotFoundError(f"There is no file or folder {str(path)!r}.")
    if not path.is_dir() or any(path.glob("part-*.parquet")):
        return [path]
    inside = [entry for entry in sorted(path.iterdir()) if not _NO_TABLE.search(entry.name)]
    return [file for entry in inside if not entry.is_dir() or not entry.is_symlink() for file in _files_at(entry)]


def _read_file(path: Path, name: str, options: ReadOptions, workspace: Workspace, notes: list[str]) -> list[RawTable]:
    """The formats that large tables come in are streamed. The rest, and untidy text, are read as any table is."""
    if path.is_file() and path.suffix.lower() == ".parquet":
        try:
            with parquet.ParquetFile(path) as file:
                return [workspace.add(name, file.schema_arrow, _capped(file.iter_batches(_BATCH_ROWS), path))]
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path.name} cannot be read as Parquet ({first_line(error)}).") from None
    if path.is_file() and _DELIMITED.search(path.name) and options.header is not False:
        # Ragged lines, a title above the heading and an unknown encoding all need the whole file at hand.
        with suppress(pa.ArrowException, OSError, UnicodeError, LookupError):
            return [_stream_delimited(name, path, options.encoding or "utf-8", workspace)]
    frames = read_frames([path], ReadOptions(encoding=options.encoding, header=options.header), notes)
    names = [re.sub(r"^.*\.\w+ sheet ", "", title) if " sheet " in title else title.split(".")[0] for title in frames]
    if len(frames) == 1 and path.suffix.lower() != ".zip":
        names = [name]
    return _add_frames(zip(names, (frame.reset_index(drop=True) for frame in frames.values()), strict=True), workspace)


def _stream_delimited(name: str, path: Path, encoding: str, workspace: Workspace) -> RawTable:
    with pa.input_stream(path) as stream:
        lines = stream.read(2**16).decode(encoding, errors="ignore").splitlines()[:SAMPLE_ROWS]
    parsing = csv.ParseOptions(delimiter=delimiter_of(lines, path.name), newlines_in_values=True)
    columns = csv.read_csv(io.BytesIO(f"{''.join(lines[:1])}\n".encode()), parse_options=parsing).column_names
    if parsing.delimiter == " " or sum(map(bool, columns)) < max(2, len(columns) - 1):
        raise pa.ArrowInvalid("The first line is a title, or the columns may be padded.")
    reading = csv.ReadOptions(block_size=_BLOCK_BYTES, encoding=encoding)
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()))
    with csv.open_csv(path, reading, parsing, as_text) as batches:
        table = workspace.add(name, batches.schema, _capped(batches, path))
    table.sample = replace(table.sample, decimal=DECIMALS.get(parsing.delimiter))
    return table


def _capped(batches: Iterable[pa.RecordBatch], path: Path) -> Iterator[pa.RecordBatch]:
    """Refuse a file that unpacks to far more than it holds, once that is past the limit for any input."""
    excess = -20 * path.stat().st_size
    for batch in batches:
        excess += batch.nbytes
        require_within("bytes", excess, f"Unpacked, {path.name}")
        yield batch


def _add_frames(frames: Iterable[tuple[Any, Any]], workspace: Workspace) -> list[RawTable]:
    tables = []
    for name, frame in frames:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"The table {str(name)[:200]!r} is a {type(frame).__name__}, and must be a DataFrame.")
        whole = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        columns = [_as_arrow(cells) for _, cells in whole.items()]
        table = pa.Table.from_arrays(columns, [str(title) for title in whole.columns])
        tables.append(workspace.add(str(name), table.schema, table.to_batches(_BATCH_ROWS)))
    return tables


def _as_arrow(cells: "pd.Series[Any]") -> pa.Array:
    """pandas holds whole numbers with a gap among them as floats, and an id must not turn into 7.0."""
    if pd.api.types.is_float_dtype(cells) and (cells.dropna().abs() < 2**53).all() and not (cells.dropna() % 1).any():
        cells = cells.astype("Int64")
    return pa.array(cells.astype("string"))
