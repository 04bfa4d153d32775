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
_POSTGRES_TABLES = """
SELECT c.relname::text, c.relkind IN ('v', 'm', 'f'), n.nspname::text, has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
    AND n.nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid)
ORDER BY 1
"""
_POSTGRES_CONSTRAINTS = """
SELECT own.relname::text,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)),
    target.relname::text,
    ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey))
FROM pg_constraint k JOIN pg_class own ON own.oid = k.conrelid LEFT JOIN pg_class target ON target.oid = k.confrelid
WHERE k.contype IN ('p', 'f') AND k.conparentid = 0 AND pg_table_is_visible(own.oid)
    AND (target.oid IS NULL OR pg_table_is_visible(target.oid))
ORDER BY k.conname
"""


def read_postgres(url: str, wanted: Collection[str], workspace: Workspace) -> Source:
    """Read the tables on a PostgreSQL connection's search path, in one read-only transaction."""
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

    cursor.execute("SET LOCAL TimeZone = 'UTC'")
    cursor.execute("SET LOCAL DateStyle = 'ISO'")
    source = Source(rows("SELECT current_database()::text")[0][0])
    schemas = {}
    readable = []
    for name, is_view, schema, is_permitted in rows(_POSTGRES_TABLES):
        schemas[name] = schema
        if is_permitted:
            readable.append((name, is_view))
        else:
            source.left_out[name] = "this user may not read it"
    for name, _ in tables_to_read(readable, wanted, source):
        relation = f"{quoted(schemas[name])}.{quoted(name)}"
        rows(f"SELECT * FROM {relation} LIMIT 0")
        cells = ", ".join(f"{quoted(column[0])}::text" for column in cursor.description)
        cursor.execute(f"SELECT {cells} FROM {relation}")
        batches = cursor.fetch_record_batch()
        source.tables.append(workspace.add(name, batches.schema, batches))
    declare([Constraint(*row) for row in rows(_POSTGRES_CONSTRAINTS)], source)
    return source
