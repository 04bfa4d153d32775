"""The temporary DuckDB database in which all joins and aggregates are done. It can open no file and no address.

Users' names never enter its SQL. A table is `raw0` as it was read and `t0` once it is typed, and its columns are
`c0`, `c1` and so on, by their position. Users' values enter as parameters, or through `literal`.
"""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, final

import duckdb
import pyarrow as pa

from glassgraph.data.columns.column import Column
from glassgraph.data.formats.table import Table
from glassgraph.data.questions import AmbiguousInputError
from glassgraph.errors import CapacityError, InputError
from glassgraph.graph.limits import require_within
from glassgraph.graph.names import distinct_names
from glassgraph.schema.messages import remedy

Connection = duckdb.DuckDBPyConnection

MEMORY_LIMIT = "2GB"
"""What DuckDB may hold in memory. The rest goes to the workspace's folder."""
MOST_ROWS = 100_000_000
"""Of one table."""
_SAMPLE_ROWS = 20_000
NO_EXTENSIONS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass
class RawTable:
    """A table as it was read: every cell is text or null, and `rowid` counts its rows from 0.

    Attributes:
        sample: Evenly spaced rows, from which the columns' kinds are guessed.
    """

    name: str
    relation: str
    columns: list[str]
    rows: int
    sample: Table
    declared_id: str | None = None
    _cells: dict[str, Column] = field(default_factory=dict)

    def sql(self, column: str) -> str:
        """Return what a column is called in SQL."""
        return f"c{self.columns.index(column)}"

    def cells(self, column: str) -> Column:
        """Return a column of the sample."""
        if column not in self._cells:
            self._cells[column] = Column(self.sample, column)
        return self._cells[column]


@dataclass(frozen=True)
class DeclaredKey:
    """A foreign key of the source. Without `target_column`, it points to the target's primary key."""

    table: str
    column: str
    target: str
    target_column: str | None


@dataclass
class Source:
    """All that was read from a database.

    Attributes:
        name: What to call it. It holds no address.
        left_out: Why each file or view was not read.
        notes: Other things that the user should know.
        zone: The time zone of its server.
        questions: What must be asked before a table can be used, with that table's name.
        ends: For a table that came alone, the columns of whose values a table of entities was made.
    """

    name: str
    tables: list[RawTable] = field(default_factory=list)
    keys: list[DeclaredKey] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    zone: str | None = None
    questions: list[tuple[str, AmbiguousInputError]] = field(default_factory=list)
    ends: list[str] = field(default_factory=list)


@final
class Workspace:
    """A database that spills to a temporary folder, which is deleted on `close`, or else when it is dropped.

    Args:
        most_bytes: How much may be added to it in all.
    """

    def __init__(self, most_bytes: float = math.inf) -> None:
        self._bytes_left = most_bytes
        folder = tempfile.mkdtemp(prefix="glassgraph-")
        config = NO_EXTENSIONS | {"memory_limit": MEMORY_LIMIT, "temp_directory": folder}
        self.connection = duckdb.connect(config=config)
        self.close = weakref.finalize(self, _discard, self.connection, folder)
        self.connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        self.connection.execute("SET python_enable_replacements = false; SET enable_external_access = false")
        self._num_tables = 0

    def add(self, name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> RawTable:
        """Store a table as text. It comes in batches, so that it is never in memory as a whole."""
        self._num_tables += 1
        return store_as_text(self.connection, f"raw{self._num_tables}", name, schema, self._counted(batches))

    def _counted(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            self._bytes_left -= batch.nbytes
            if self._bytes_left < 0:
                raise CapacityError("The tables are too large for this purpose.")
            yield batch


def store_as_text(
    connection: Connection,
    relation: str,
    name: str,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
) -> RawTable:
    """Store a table as the `relation`, which only this connection sees."""
    require_within("columns", len(schema), f"The table {name!r}")
    if not schema.names:
        raise InputError(f"The table {name!r} has no columns.")
    positional = [f"c{position}" for position in range(len(schema))]
    connection.execute(f"CREATE TEMP TABLE {relation} ({', '.join(f'{own} VARCHAR' for own in positional)})")
    # MySQL and PostgreSQL write a missing cell as \N.
    cells = ", ".join(rf"nullif(nullif(trim({own}::VARCHAR), ''), '\N')" for own in positional)
    rows = 0
    for batch in batches:
        rows += len(batch)
        if rows > MOST_ROWS:
            raise InputError(f"The table {name!r} has over {MOST_ROWS:,} rows, which is the limit. Use a part.")
        with registered(connection, pa.Table.from_arrays(batch.columns, positional)) as incoming:
            connection.execute(f"INSERT INTO {relation} SELECT {cells} FROM {incoming}")
    columns = distinct_names(schema.names)
    return RawTable(name, relation, columns, rows, as_table(name, columns, sample_of(connection, relation, rows)))


def sample_of(connection: Connection, relation: str, rows: int) -> pa.Table:
    """Return evenly spaced rows of a table that has so many."""
    # An odd step does not fall in with rows that alternate.
    return fetch(connection, f"SELECT * FROM {relation} WHERE rowid % {rows // _SAMPLE_ROWS | 1} = 0")


def as_table(name: str, columns: Sequence[str], texts: pa.Table) -> Table:
    """Return rows of text as a table whose columns can be judged and parsed."""
    frame = texts.to_pandas().fillna("").astype("str").set_axis(columns, axis="columns")
    return Table(name, frame.set_axis(range(1, len(frame) + 1)), unit="sampled row", typed=True, decimal=None)


@contextmanager
def registered(connection: Connection, table: pa.Table) -> Iterator[str]:
    """Yield the name under which SQL can read an Arrow table."""
    connection.register("incoming", table)
    try:
        yield "incoming"
    finally:
        connection.unregister("incoming")


@contextmanager
def temporary_workspace(most_bytes: float = math.inf) -> Iterator[Workspace]:
    """Yield a workspace for one reading."""
    workspace = Workspace(most_bytes)
    try:
        yield workspace
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        raise CapacityError(
            f"The joins need more memory or temporary disk space than there is ({first_line(error)}). "
            "Set TMPDIR to a larger disk.",
            remedy("Leave columns out", "ignore"),
        ) from None
    finally:
        workspace.close()


def one_row(connection: Connection, query: str, parameters: Sequence[Any] = ()) -> tuple[Any, ...]:
    """Run a query that gives exactly one row."""
    (row,) = connection.execute(query, parameters).fetchall()
    return row


def fetch(connection: Connection, query: str) -> pa.Table:
    """Run a query, and return all its rows."""
    return pa.table(connection.sql(query))


def literal(text: str) -> str:
    """Write text as a string of SQL."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def quoted(name: str) -> str:
    """Write a name as an identifier of SQL, for SQLite, DuckDB and PostgreSQL alike."""
    return '"' + name.replace('"', '""') + '"'


def first_line(error: Exception) -> str:
    """Return a driver's message without the query and the hints that follow it."""
    return str(error).strip().split("\n")[0][:300].rstrip(".")


def _discard(connection: Connection, folder: str) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)
