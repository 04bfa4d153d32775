"""Reading SQLite and DuckDB files, with the keys that they declare. Neither is written to.

A view is read only if it is among the `wanted` names, since most views repeat what the tables hold.
"""

import re
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from glassgraph.data.databases.joined_keys import JOINER
from glassgraph.data.databases.workspace import (
    MEMORY_LIMIT,
    NO_EXTENSIONS,
    DeclaredKey,
    RawTable,
    Source,
    Workspace,
    first_line,
    literal,
    quoted,
)
from glassgraph.data.questions import ask
from glassgraph.errors import InputError
from glassgraph.graph.limits import require_within
from glassgraph.schema.messages import note, remedy

_BATCH_ROWS = 50_000
VIEW_SECONDS = 120
"""A view is a program, which may never end. A table has no such limit."""
_UNUSED_VIEW = "it is a view, which is read only if it is named as the predicted table, in a key or in a time"


class Constraint(NamedTuple):
    """A primary key, which has no `target`, or a foreign key."""

    table: str
    columns: Sequence[str]
    target: str | None
    target_columns: Sequence[str]


def read_sqlite(path: Path, wanted: Collection[str], workspace: Workspace, encoding: str | None) -> Source:
    """Read a SQLite file. It stores whatever bytes it is given as text, so a cell may be in another `encoding`."""
    source = Source(path.name.split(".")[0])
    foreign: set[bool] = set()

    def decoded(cell: bytes) -> str:
        with suppress(UnicodeError):
            return cell.decode()
        # Western words have few accented letters in a row, and those of other scripts have nothing else.
        foreign.add(re.search(rb"[\x80-\xff]{3}", cell) is not None)
        return cell.decode(encoding or "cp1252", errors="replace")

    try:
        with closing(sqlite3.connect(_sqlite_uri(path), uri=True)) as connection:
            connection.text_factory = decoded
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN")
            listed = connection.execute(
                "SELECT name, type = 'view' FROM sqlite_master WHERE type IN ('table', 'view') "
                "AND substr(name, 1, 7) != 'sqlite_' AND (type = 'view' OR rootpage > 0) ORDER BY name"
            ).fetchall()
            constraints: list[Constraint] = []
            for name, is_view in tables_to_read(listed, wanted, source):
                with _within_time(name, is_view, connection.interrupt):
                    source.tables.append(_add_sqlite_table(connection, name, workspace))
                constraints += _sqlite_constraints(connection, name)
                if foreign and encoding is None:
                    _doubt_encoding(name, any(foreign), source)
                foreign.clear()
    except LookupError:
        raise InputError(f"There is no text encoding {str(encoding)[:60]!r}. Try cp1252 or cp1251.") from None
    except sqlite3.Error as error:
        raise InputError(f"{path.name} cannot be read as a SQLite database: {first_line(error)}.") from None
    declare(constraints, source)
    return source


def _doubt_encoding(table: str, is_other_script: bool, source: Source) -> None:
    text = f"Cells of {table!r} are not UTF-8"
    if is_other_script:
        scripts = {"cp1251": "Cyrillic", "cp932": "Japanese", "gb18030": "Chinese", "cp1252": "Western"}
        source.questions.append((table, ask(f"{text}.", "encoding", scripts)))
    else:
        source.notes.append(note(f"{text}, and are read as cp1252.", remedy("Name another encoding", "encoding")))


def _sqlite_uri(path: Path) -> str:
    """Even a read-only connection makes files beside a database in WAL mode, unless that is called immutable.

    It may be called so while it has no log, since then no program has it open.
    """
    with path.open("rb") as file:
        is_in_wal_mode = file.read(19)[18:] == b"\2"
    is_immutable = is_in_wal_mode and not Path(f"{path.resolve()}-wal").exists()
    return f"{path.resolve().as_uri()}?mode=ro{'&immutable=1' if is_immutable else ''}"


def _add_sqlite_table(connection: sqlite3.Connection, table: str, workspace: Workspace) -> RawTable:
    """A column of SQLite may hold values of any type, so all are read as text."""
    columns = [column[0] for column in connection.execute(f"SELECT * FROM {quoted(table)} LIMIT 0").description]
    cells = [
        f"CASE typeof({column}) WHEN 'blob' THEN hex(substr({column}, 1, 32)) ELSE CAST({column} AS TEXT) END"
        for column in map(quoted, columns)
    ]
    cursor = connection.execute(f"SELECT {', '.join(cells)} FROM {quoted(table)}")
    schema = pa.schema([(column, pa.string()) for column in columns])

    def batches() -> Iterator[pa.RecordBatch]:
        while rows := cursor.fetchmany(_BATCH_ROWS):
            arrays = [pa.array(values, pa.string()) for values in zip(*rows, strict=True)]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    return workspace.add(table, schema, batches())


def _sqlite_constraints(connection: sqlite3.Connection, table: str) -> list[Constraint]:
    def primary_key(name: str) -> list[str]:
        return [
            own for (own,) in connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [name])
        ]

    constraints = [Constraint(table, primary_key(table), None, [])]
    parts = connection.execute('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?)', [table]).fetchall()
    for key_id in sorted({part[0] for part in parts}):
        _, targets, columns, target_columns = zip(*(part for part in parts if part[0] == key_id), strict=True)
        named = target_columns if all(target_columns) else primary_key(targets[0])
        constraints.append(Constraint(table, columns, targets[0], named))
    return constraints


def read_duckdb(path: Path, wanted: Collection[str], workspace: Workspace) -> Source:
    """Read a DuckDB file, through a connection of its own from which no view or macro can reach a file or a host."""
    source = Source(path.name.split(".")[0])
    config: dict[str, Any] = {"memory_limit": MEMORY_LIMIT, "temp_directory": "", "allow_persistent_secrets": False}
    try:
        with duckdb.connect(config=NO_EXTENSIONS | config) as connection:
            connection.execute(f"ATTACH {literal(str(path.resolve()))} AS source (TYPE duckdb, READ_ONLY)")
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            connection.execute("SET enable_external_access = false; SET lock_configuration = true")
            listed = connection.execute(
                "SELECT table_name, table_type = 'VIEW', table_schema FROM information_schema.tables "
                "WHERE table_catalog = 'source' ORDER BY table_schema != 'main', table_schema, table_name"
            ).fetchall()
            schemas = _schema_of_each(listed, source)
            distinct = [(name, is_view) for name, is_view, schema in listed if schemas[name] == schema]
            for name, is_view in tables_to_read(distinct, wanted, source):
                with _within_time(name, is_view, connection.interrupt):
                    rows = connection.sql(f"SELECT * FROM source.{quoted(schemas[name])}.{quoted(name)}")
                    batches = pa.RecordBatchReader.from_stream(rows)
                    source.tables.append(workspace.add(name, batches.schema, batches))
            constraints = connection.execute(
                "SELECT schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names "
                "FROM duckdb_constraints() WHERE database_name = 'source' "
                "AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"
            ).fetchall()
    except duckdb.PermissionException:
        raise InputError(
            f"A view or macro of {path.name} reads a file or an address, which is not allowed. Store it as a table."
        ) from None
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as a DuckDB database: {first_line(error)}.") from None
    declare([Constraint(*row[1:]) for row in constraints if schemas[row[1]] == row[0]], source)
    return source


def _schema_of_each(listed: Iterable[Sequence[Any]], source: Source) -> dict[str, str]:
    """Of tables that share a name in several schemas, the first is read."""
    schemas: dict[str, str] = {}
    for name, _, schema in listed:
        if schemas.setdefault(name, schema) != schema:
            source.left_out[f"{schema}.{name}"] = f"the schema {schemas[name]!r} has a table of that name too"
    return schemas


@contextmanager
def _within_time(name: str, is_view: bool, interrupt: Callable[[], None]) -> Iterator[None]:
    """Interrupt the reading of a view once its time is up. The driver then raises an error of its own."""
    is_late = threading.Event()

    def stop() -> None:
        is_late.set()
        interrupt()

    timer = threading.Timer(VIEW_SECONDS, stop)
    if is_view:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if is_late.is_set():
            raise InputError(f"The view {name!r} takes over {VIEW_SECONDS} seconds. Store it as a table.") from None


def tables_to_read(
    listed: Sequence[tuple[str, bool]],
    wanted: Collection[str],
    source: Source,
) -> list[tuple[str, bool]]:
    """Choose among pairs of a name and whether it is a view's. The others are noted in `source`."""
    require_within("files", len(listed), f"{source.name}, counting each table as a file,")
    source.left_out |= {name: _UNUSED_VIEW for name, is_view in listed if is_view and name.casefold() not in wanted}
    return [(name, is_view) for name, is_view in listed if name not in source.left_out]


def declare(constraints: Iterable[Constraint], source: Source) -> None:
    """Record in `source` the keys, and the ids of one column."""
    tables = {table.name: table for table in source.tables}
    for table, columns, target, target_columns in constraints:
        if table not in tables:
            continue
        if target is None:
            if len(columns) == 1:
                tables[table].declared_id = columns[0]
        else:
            source.keys.append(DeclaredKey(table, JOINER.join(columns), target, JOINER.join(target_columns) or None))
