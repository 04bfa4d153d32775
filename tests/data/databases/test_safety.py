"""SQLite, DuckDB and a real PostgreSQL server: read alike, never written to, and reaching nothing else."""

import logging
import socket
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import networkx as nx
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import glassgraph
from glassgraph.data.databases import engines
from glassgraph.data.databases.answers import source_rows
from glassgraph.data.inspection import preview
from glassgraph.data.loading import load_like
from glassgraph.errors import GlassgraphError, InputError
from glassgraph.schema import ReadOptions
from glassgraph_server import cli
from glassgraph_server.app import create_app
from glassgraph_server.settings import Settings
from tests.data.databases.stores import shop_statements, write_duckdb, write_sqlite

PEOPLE = """peo"ple'; DROP TABLE x; --"""
HOSTILE = shop_statements(PEOPLE, "s.a?l$1es", 'a") FROM t0; --', "it's'); --")


@pytest.fixture(scope="module")
def shop(postgres):
    postgres.run("postgres", "CREATE DATABASE shop")
    postgres.run("shop", *shop_statements())
    return postgres


@pytest.fixture
def listener():
    """A port of this test's own, at which nothing may arrive."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(BlockingIOError):
            server.accept()


def check_hostile_shop(graph):
    total = """total a") FROM t0; -- of its s.a?l$1es"""
    share = "share of its s.a?l$1es with purpose = it's'); --"
    assert [(key.column, key.target, key.origin) for key in graph.reading.database.keys] == [
        ("who", PEOPLE, "declared")
    ]
    # Person 2 was asked on 3 March, and bought as numbers 1, 41, 81, 121 and 161, of which 41 and 161 came later.
    assert graph.x[1, graph.features.index(total)] == 7.25 + 17.25 + 47.25
    assert [row[0] for row in source_rows(graph, "2", share, 0, 9).rows] == ["121", "1", "81"]


@pytest.mark.parametrize("write", [write_sqlite, write_duckdb])
def test_a_files_names_stay_text_and_it_is_not_written_to(write, tmp_path):
    path = write(tmp_path / "it's?#.db", *HOSTILE)
    before = path.read_bytes()
    check_hostile_shop(glassgraph.load_graph(path, table=PEOPLE, label="stayed"))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_servers_names_stay_text(postgres):
    postgres.run("postgres", "CREATE DATABASE odd")
    postgres.run("odd", *HOSTILE)
    check_hostile_shop(glassgraph.load_graph(postgres.url("odd"), table=PEOPLE, label="stayed"))


def test_a_sqlite_file_with_a_log_is_read_whole_and_left_alone(tmp_path):
    path = write_sqlite(tmp_path / "shop.db", "PRAGMA journal_mode = WAL", *shop_statements())
    assert glassgraph.load_graph(path, label="stayed").num_nodes == 40
    assert list(tmp_path.iterdir()) == [path]
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO people VALUES (41, '2024-04-01', 'no')")
        assert glassgraph.load_graph(tmp_path, table="people", label="stayed").num_nodes == 41


def test_a_server_cannot_be_made_to_write(shop):
    shop.run(
        "shop",
        "CREATE TABLE IF NOT EXISTS traces (n INTEGER)",
        "CREATE FUNCTION leave_trace() RETURNS INTEGER AS 'INSERT INTO traces VALUES (1) RETURNING n' LANGUAGE sql",
        "CREATE VIEW writing AS SELECT leave_trace() AS n",
    )
    with pytest.raises(InputError, match="read-only transaction"):
        glassgraph.load_graph(shop.url("shop"), table="writing")
    assert shop.run("shop", "SELECT count(*) FROM traces") == [(0,)]


def test_the_password_is_in_no_checkpoint_log_or_output(shop, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    # As typed, with its bare @ and /.
    url = shop.url("shop", shop.password)
    arguments = ["train", url, "--table", "people", "--label", "stayed", "--model", "gnamrff", "--out", str(tmp_path)]
    result = CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    model = glassgraph.load(tmp_path).on(url)
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    written += (result.output + caplog.text + model.info.model_dump_json()).encode()
    for secret in (shop.password, quote(shop.password, safe=""), shop.socket_folder):
        assert secret.encode() not in written


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        (["postgresql://owner:hunter2@/shop?host={folder}"], "password authentication failed"),
        (["postgresql://owner:hunter2@x/y@/shop?host={folder}"], "password authentication failed"),
        (["postgres://owner@/shop?host={folder}&password=hunter2"], "password authentication failed"),
        (["postgresql+psycopg://owner:hunter2%zz@/shop?host={folder}/none"], "cannot be read"),
        (["postgresql://owner:hunter2@/shop?host={folder}&colour=red"], "colour"),
        (["postgresql://owner:hunter2@/shop?host={folder}", "more.csv"], "alone"),
        (["host={folder} user=owner password=hunter2"], "only PostgreSQL"),
        (["mysql://owner:hunter2@/shop?host={folder}"], "only PostgreSQL"),
    ],
)
def test_the_password_is_in_no_message(shop, sources, cause):
    with pytest.raises(GlassgraphError, match=cause) as caught:
        glassgraph.load_graph([source.format(folder=shop.socket_folder) for source in sources], table="people")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_an_address_given_to_a_model_of_a_graph_is_not_quoted(shop):
    graph = glassgraph.load_graph(nx.path_graph(3))
    with pytest.raises(InputError, match="not on a database") as caught:
        load_like(graph, shop.url("shop", "hunter2"))
    assert "hunter2" not in str(caught.value)


def test_a_duckdb_files_views_and_macros_reach_no_file(tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("word\nswordfish\n")
    path = write_duckdb(
        tmp_path / "shop.duckdb",
        *shop_statements(),
        f"CREATE VIEW by_view AS FROM read_csv('{secret}')",
        f"CREATE MACRO peek() AS TABLE FROM read_text('{secret}')",
        "CREATE VIEW by_macro AS FROM peek()",
        "CREATE VIEW harmless AS FROM people",
    )
    shown = preview([path], ReadOptions(table="people", label="stayed"))
    assert shown.problem is None
    assert "'by_macro', 'by_view'" in " ".join(shown.inspection.warnings)
    assert glassgraph.load_graph(path, table="harmless", label="stayed").num_nodes == 40
    for view in ("by_view", "by_macro"):
        shown = preview([path], ReadOptions(table=view))
        assert "reads a file or an address" in shown.problem
        assert "swordfish" not in shown.model_dump_json()


def test_a_duckdb_files_views_reach_no_address(tmp_path, listener):
    # A view is checked when it is made, so the address is put in afterwards, through a macro.
    (tmp_path / "local.csv").write_text("word\nhere\n")
    path = write_duckdb(
        tmp_path / "shop.duckdb",
        f"CREATE MACRO place() AS '{tmp_path / 'local.csv'}'",
        "CREATE VIEW remote AS FROM read_csv(place())",
        f"CREATE OR REPLACE MACRO place() AS 'http://{listener}/words.csv'",
    )
    assert "reads a file or an address" in preview([path], ReadOptions(table="remote")).problem


def test_a_sqlite_files_views_load_no_code(tmp_path):
    path = write_sqlite(tmp_path / "shop.db", f"CREATE VIEW loading AS SELECT load_extension('{tmp_path}/none') AS n")
    with pytest.raises(InputError, match=r"unsafe use of load_extension|no such function"):
        glassgraph.load_graph(path, table="loading")


@pytest.mark.parametrize("write", [write_sqlite, write_duckdb])
def test_a_view_that_never_ends_is_stopped(write, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "VIEW_SECONDS", 0.1)
    counting = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT 1 FROM numbers) SELECT max(n) FROM numbers"
    with pytest.raises(InputError, match="The view 'endless' takes over"):
        glassgraph.load_graph(write(tmp_path / "shop.db", f"CREATE VIEW endless AS {counting}"), table="endless")


def test_no_client_can_name_an_address_or_a_path(tmp_path, tmp_path_factory, listener):
    private = write_sqlite(tmp_path / "private.db", *shop_statements("private_people"))
    own = write_sqlite(tmp_path / "own.db", *shop_statements())
    app = create_app(Settings(checkpoints=tmp_path_factory.mktemp("home"), device="cpu"))
    with TestClient(app, base_url="http://testserver/api/v1") as client:
        for named in (f"postgresql://owner@{listener}/shop", str(private)):
            files = [("files", (named, named.encode())), ("files", ("own.db", own.read_bytes()))]
            upload = client.post("uploads", files=files[:1]).json()["id"]
            shown = client.post(f"uploads/{upload}/preview", json={"table": named, "key": [f"a.b={named}"]})
            assert shown.json()["problem"]
            assert "private_people" not in shown.text
            job = client.post("jobs", json={"upload": named, "method": "gnamrff", "name": "stolen"})
            assert job.status_code == 404

        upload = client.post("uploads", files=files[1:]).json()["id"]
        shown = client.post(f"uploads/{upload}/preview").json()
        assert shown["question"]["option"] == "table"
        assert [table["rows"] for table in shown["database"]["tables"]] == [40, 200]
        assert client.post(f"uploads/{upload}/preview", json={"label": "stayed"}).json()["inspection"]["nodes"] == 40


def test_a_path_is_never_an_address(listener):
    """The service hands its uploads on as paths, whatever they are called."""
    assert "no file or folder" in preview([Path(f"postgresql://owner@{listener}/shop")], ReadOptions(table="t")).problem


@pytest.mark.parametrize("write", [write_sqlite, write_duckdb])
def test_a_damaged_file_is_refused(write, tmp_path):
    path = write(tmp_path / "shop.db", *shop_statements())
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"shop\.db cannot be read"):
        glassgraph.load_graph(path, table="people")
