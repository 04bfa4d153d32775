"""Reading a PostgreSQL server. Its address is used here and nowhere else, and its password enters no message."""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa

from glassgraph.data.databases.engines import Constraint, declare, tables_to_read
from glassgraph.data.databases.workspace import Source, Workspace, first_line, quoted
from glassgraph.errors import InputError

_CONNECT_SECONDS = 15
# The tables on the search path, and those that declared keys join to them. Off the path, a name that is taken gets
# its schema before it.
_READ = """
WITH RECURSIVE reached(oid) AS (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid)
    UNION
    SELECT CASE WHEN k.conrelid = reached.oid THEN k.confrelid ELSE k.conrelid END
    FROM reached JOIN pg_constraint k ON reached.oid IN (k.conrelid, k.confrelid)
    WHERE k.contype = 'f' AND k.conparentid = 0
), read AS (
    SELECT c.oid, c.relkind, c.relname, n.nspname, has_schema_privilege(n.oid, 'USAGE') AS is_open,
        CASE WHEN pg_table_is_visible(c.oid) OR count(*) OVER (PARTITION BY c.relname) = 1 THEN c.relname::text
        ELSE n.nspname || '.' || c.relname END AS name
    FROM reached JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
)
"""
_POSTGRES_TABLES = f"""{_READ}
SELECT name, relkind IN ('v', 'm', 'f'), nspname::text, relname::text, is_open AND has_table_privilege(oid, 'SELECT')
FROM read ORDER BY 1
"""
_POSTGRES_CONSTRAINTS = f"""{_READ}
SELECT own.name,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)
        ORDER BY array_position(k.conkey, attnum)),
    target.name,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)
        ORDER BY array_position(k.confkey, attnum))
FROM pg_constraint k JOIN read own ON own.oid = k.conrelid LEFT JOIN read target ON target.oid = k.confrelid
WHERE k.contype IN ('p', 'f') AND k.conparentid = 0
ORDER BY k.conname
"""


def read_postgres(url: str, wanted: Collection[str], workspace: Workspace) -> Source:
    """Read the tables on the search path and those that keys join to them, in one read-only transaction."""
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise InputError("Reading from PostgreSQL needs its driver: pip install adbc-driver-postgresql") from None
    address, secrets = _postgres_address(url)
    try:
        with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute("SET default_transaction_read_only = on")
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            return _read_postgres_tables(cursor, wanted, workspace)
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        message = str(error)
    # Raised out here, so that the driver's error, which may quote the address, is not attached to it.
    for secret in secrets:
        message = message.replace(secret, "***")
    cause = first_line(Exception(re.sub(r"^[A-Z_]+: (\[libpq\] )?", "", message)))
    raise InputError(f"The PostgreSQL database cannot be read: {cause}.")


def _postgres_address(url: str) -> tuple[str, list[str]]:
    """Return the URL as libpq wants it, and every spelling of its password, the longest first.

    A password that holds a bare `@` or `/` is escaped, or libpq would take a part of it for the host, and quote that.
    """
    rest = url.partition("://")[2]
    secrets = re.findall(r"[?&](?:ssl)?password=([^&]+)", rest)
    login = re.fullmatch(r"([^:/?]*):(?!\d+/[^@]*\?)(.*)@([^@]*)", rest, re.DOTALL)
    if login:
        user, password, place = login.groups()
        escaped = quote(unquote(password), safe="")
        secrets += [password, escaped]
        rest = f"{quote(unquote(user), safe='')}:{escaped}@{place}"
    if "connect_timeout=" not in rest:
        rest += f"{'&' if '?' in rest else '?'}connect_timeout={_CONNECT_SECONDS}"
    spellings = {*secrets, *map(unquote, secrets)} - {""}
    return f"postgresql://{rest}", sorted(spellings, key=len, reverse=True)


def _read_postgres_tables(cursor: Any, wanted: Collection[str], workspace: Workspace) -> Source:
    def rows(query: str) -> list[Any]:
        cursor.execute(query)
        return list(cursor.fetchall())

    name, zone = rows("SELECT current_database()::text, current_setting('TimeZone')")[0]
    source = Source(name, zone=zone)
    cursor.execute("SET LOCAL TimeZone = 'UTC'")
    cursor.execute("SET LOCAL DateStyle = 'ISO'")
    relations = {}
    readable = []
    for name, is_view, schema, table, is_permitted in rows(_POSTGRES_TABLES):
        relations[name] = f"{quoted(schema)}.{quoted(table)}"
        if is_permitted:
            readable.append((name, is_view))
        else:
            source.left_out[name] = "this user may not read it"
    for name, _ in tables_to_read(readable, wanted, source):
        relation = relations[name]
        rows(f"SELECT * FROM {relation} LIMIT 0")
        cells = ", ".join(f"{quoted(column[0])}::text" for column in cursor.description)
        cursor.execute(f"SELECT {cells} FROM {relation}")
        batches = cursor.fetch_record_batch()
        source.tables.append(workspace.add(name, batches.schema, batches))
    declare([Constraint(*row) for row in rows(_POSTGRES_CONSTRAINTS)], source)
    return source
