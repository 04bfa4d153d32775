"""Putting tables into the places that a database is read from."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

import duckdb


@dataclass
class Server:
    """The PostgreSQL server that the tests start."""

    socket_folder: str
    password: str = "s3cr@t/word"

    def url(self, database="postgres", password=None):
        return f"postgresql://owner:{password or quote(self.password, safe='')}@/{database}?host={self.socket_folder}"

    def run(self, database, *statements):
        """Return the rows of the last statement, if it is a query."""
        from adbc_driver_postgresql import dbapi

        with dbapi.connect(self.url(database), autocommit=True) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if statements[-1].startswith("SELECT") else None


def write_folder(folder, tables, ending=".csv", **options):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}{ending}", index=False, **options)
    return folder


def write_sqlite(path, *statements):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(statements))
    return path


def write_duckdb(path, *statements):
    with duckdb.connect(path) as connection:
        connection.execute(";".join(statements))
    return path


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def shop_statements(people="people", sales="sales", amount="amount", kind="gift"):
    """Return SQL that all three engines take. No name hints at the key, so it must be read from its declaration."""
    people, sales, amount, kind = quoted(people), quoted(sales), quoted(amount), kind.replace("'", "''")
    persons = [f"({n}, '2024-03-{n % 28 + 1:02}', '{'yes' if n % 3 else 'no'}')" for n in range(1, 41)]
    purchases = [
        f"({n}, {n % 40 + 1}, '2024-0{n % 3 + 1}-{n % 27 + 1:02} 10:30:00', {n * 7 % 50}.25, "
        f"'{kind if n % 7 else 'own'}')"
        for n in range(1, 201)
    ]
    return [
        f"CREATE TABLE {people} (nr INTEGER PRIMARY KEY, asked DATE, stayed TEXT)",
        f"CREATE TABLE {sales} (nr INTEGER PRIMARY KEY, who INTEGER REFERENCES {people} (nr), "
        f"paid TIMESTAMP, {amount} NUMERIC(8, 2), purpose TEXT)",
        f"INSERT INTO {people} VALUES {', '.join(persons)}",
        f"INSERT INTO {sales} VALUES {', '.join(purchases)}",
    ]
